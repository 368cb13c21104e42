"""`gradwire mistakes`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import viz
from .typed import add_formula, add_output, root_of

PURPOSE = "replay three classic mistakes"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(parser, "a picture (.svg, .png, .pdf) or .txt")


def run(options: Namespace) -> None:
    found = viz.mistakes(root_of(options, needs_numbers=True))
    if options.output:
        print("Wrote", found.save(options.output))
    else:
        print(found)
