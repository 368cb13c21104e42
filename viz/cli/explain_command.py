"""`gradwire explain`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import viz
from ..lessons.limits import MAX_WIRES, open_circuit
from .typed import add_formula, add_output, root_of

PURPOSE = "write out both passes, step by step"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(parser, ".txt, .md or .tex")
    option = parser.add_argument
    option("--format", choices=["text", "markdown", "latex"], help="what to print (default: text)")
    option("--paths", metavar="INPUT", help="list the paths from this input instead")
    option("--precision", type=int, default=2, metavar="N", help="decimals to show (default: 2)")


def run(options: Namespace) -> None:
    if options.output and options.format:
        raise ValueError("give -o, whose suffix picks the format, or --format, but not both")
    root, precision = root_of(options), options.precision
    if options.paths:
        lesson = viz.paths(root, options.paths, precision=precision)
    else:
        lesson = viz.Explanation(open_circuit(viz.trace(root), "explain", MAX_WIRES), precision)
    if options.output:
        print("Wrote", lesson.save(options.output))
    else:
        print(lesson if options.format in (None, "text") else getattr(lesson, options.format))
