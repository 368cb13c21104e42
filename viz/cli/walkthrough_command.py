"""`gradwire walkthrough`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import viz
from .typed import add_formula, add_output, root_of

PURPOSE = "make a page to step through"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(
        parser, ".html, or the steps as .pdf, .gif, or numbered .svg or .png", "walkthrough.html"
    )


def run(options: Namespace) -> None:
    path = viz.walkthrough(root_of(options)).save(options.output)
    print(
        "Wrote",
        f"{path} and the frames after it" if path.suffix.lower() in (".svg", ".png") else path,
    )
