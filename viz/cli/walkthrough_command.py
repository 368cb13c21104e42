"""`gradwire walkthrough`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..page.walkthrough import walkthrough
from .typed import add_formula, add_output, add_theme, add_view, chosen, root_of, view_of

PURPOSE = "make a page to step through, or slides"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    kinds = ".html, or the steps as .pdf, .tex, .pptx, .gif, or numbered .svg or .png"
    add_output(parser, kinds, "walkthrough.html")
    add_view(parser)
    add_theme(parser)


def run(options: Namespace) -> None:
    walk = walkthrough(root_of(options), **chosen(options, "theme"), **view_of(options))
    path = walk.save(options.output)
    numbered = path.suffix.lower() in (".svg", ".png")
    print(f"Wrote {path} and the frames after it" if numbered else f"Wrote {path}")
