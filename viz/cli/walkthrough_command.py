"""`gradwire walkthrough`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from ..page.walkthrough import walkthrough
from .typed import (
    add_formula,
    add_network,
    add_output,
    add_theme,
    add_view,
    chosen,
    network_of,
    root_of,
    view_of,
)

PURPOSE = "make a page to step through, or slides"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    kinds = ".html, or the steps as .pdf, .tex, .pptx, .gif, or numbered .svg or .png"
    add_output(parser, kinds, "walkthrough.html")
    add_view(parser)
    add_network(parser)
    parser.add_argument("--rate", type=float, help="the network's learning rate (default: 0.5)")
    add_theme(parser)
    option = parser.add_argument_group("slides").add_argument
    option("--title", metavar="TEXT", help="the heading of each slide (default: the formula)")
    option(
        "--steps", type=_steps, metavar="FIRST-LAST", help="as the slides number them, as in 4-9"
    )
    option("--aspect", choices=["16:9", "4:3"], help="their shape (default: 16:9)")


def _steps(typed: str) -> range:
    """4-9 is six steps, and 4 is one."""
    found = re.fullmatch(r"\s*(\d+)\s*(?:(?:[-–:]|\.\.)\s*(\d+)\s*)?", typed)
    steps = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not steps:
        raise ArgumentTypeError(f"give the first and last step, as in 4-9, not {typed.strip()!r}")
    return steps


def run(options: Namespace) -> None:
    if options.rate is not None and not options.network:
        raise ValueError("--rate is for the update that ends a network's steps; add --network")
    root = network_of(options, **chosen(options, "rate")) if options.network else root_of(options)
    walk = walkthrough(root, **chosen(options, "theme"), **view_of(options))
    path = walk.save(options.output, **chosen(options, "title", "steps", "aspect"))
    numbered = path.suffix.lower() in (".svg", ".png")
    print(f"Wrote {path} and the frames after it" if numbered else f"Wrote {path}")
