"""`gradwire playground`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..playground.playground import write_playground
from ..playground.runtime import FOLDER
from .typed import add_output

PURPOSE = "write a page on which students try their own circuits, with nothing to install"


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "an .html file", "index.html")
    option = parser.add_argument
    option("--examples", type=Path, metavar="FILE", help="your own examples, as TOML")
    option("--title", default="gradwire", metavar="TEXT", help="the heading (default: gradwire)")
    offline = "a local copy of Pyodide, to make a site that needs no internet"
    option("--runtime", type=Path, metavar="DIR", help=offline)


def run(options: Namespace) -> None:
    path = Path(options.output)
    write_playground(path, options.examples, options.runtime, options.title)
    if options.runtime:
        print(f"Wrote {path} and {path.parent / FOLDER}")
        print(f'To serve them: python -m http.server --directory "{path.parent}"')
    else:
        print(f"Wrote {path}")
