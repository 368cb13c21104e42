"""`gradwire explain`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..lessons.explain import explain
from ..lessons.paths import paths
from .typed import add_formula, add_output, add_view, chosen, root_of, view_of

PURPOSE = "write out both passes, step by step"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(parser, ".txt, .md or .tex")
    add_view(parser)
    option = parser.add_argument
    option("--format", choices=["text", "markdown", "latex"], help="what to print (default: text)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--paths", metavar="INPUT", help="list the paths from this input instead")
    instead("--table", action="store_true", help="write the two-column evaluation trace instead")


def run(options: Namespace) -> None:
    if options.output and options.format:
        raise ValueError("give -o, whose suffix picks the format, or --format, but not both")
    if options.paths and options.forward_from:
        raise ValueError("the paths are the same in both modes; leave out --forward-from")
    if options.paths:
        root = root_of(options, needs_numbers=True)
        lesson = paths(root, options.paths, **chosen(options, "detail", "precision"))
    else:
        lesson = explain(root_of(options), open=True, table=options.table, **view_of(options))
    if options.output:
        print("Wrote", lesson.save(options.output))
    else:
        print(lesson if options.format in (None, "text") else getattr(lesson, options.format))
