"""What the command line takes."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import commands, terminal

_EXAMPLES = """examples:
  gradwire demo
  gradwire draw "(x+y)*z" x=-2 y=5 z=-4 -o circuit.svg
  gradwire explain "q = x*y; f = q + max(q, z)" x=3 y=-4 z=2
  gradwire walkthrough "1/(1+e^-(w*x+b))" w=2 x=-1 b=3 -o page.html
  gradwire worksheet --count 30 --seed 1 -o class.pdf"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: Any) -> None:  # pyright: ignore
        from importlib.metadata import version

        print(f"gradwire {version('gradwire')}")
        parser.exit()


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    top = _Parser(
        "gradwire",
        description="Backpropagation you can see: draw and explain the circuit of a formula.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, purpose: str, output: str, default: str | None = None) -> Any:
        parser = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        if name != "demo":
            words = 'a formula and its inputs, as in "x*y" x=2 y=-3; - reads standard input'
            parser.add_argument("words", nargs="*", metavar="FORMULA", help=words)
        output += f" (default: {default})" if default else ""
        parser.add_argument("-o", "--output", metavar="PATH", default=default, help=output)
        return parser.add_argument

    option = command(
        "draw", "draw a circuit and print its numbers", ".svg, .png, .pdf or .dot", "circuit.svg"
    )
    option("--values-only", action="store_true", help="leave out the gradients")
    option("--local", action="store_true", help="show the local derivatives at the gates")
    option("--widths", action="store_true", help="draw wires wider where gradients are larger")
    option("--vertical", action="store_true", help="draw from top to bottom")
    option("--precision", type=int, metavar="N", help="decimals to show")

    option = command("explain", "write out both passes, step by step", ".txt, .md or .tex")
    option("--format", choices=["text", "markdown", "latex"], help="what to print (default: text)")
    option("--paths", metavar="INPUT", help="list the paths from this input instead")
    option("--precision", type=int, default=2, metavar="N", help="decimals to show (default: 2)")

    pages = ".html, or the steps as .pdf, .gif, or numbered .svg or .png"
    command("walkthrough", "make a page to step through", pages, "walkthrough.html")

    sheets = ".pdf, .html, .svg or .png"
    option = command("worksheet", "make exercises with answer keys", sheets, "worksheet.pdf")
    option("--with-key", action="store_true", help="one file; as .html, a quiz that checks entries")
    option("--blanks", choices=["both", "values", "gradients"], default="both", help="what to ask")
    option("--count", type=int, metavar="N", help="with no formula: how many (default: 1)")
    option("--seed", type=int, metavar="N", help="the same seed gives the same exercises")
    option("--size", type=int, metavar="N", help="gates in each exercise (default: 4)")
    option("--gates", metavar="LIST", help='gates to choose from (default: "+ - * max")')

    command("mistakes", "replay three classic mistakes", "a picture (.svg, .png, .pdf) or .txt")
    command("demo", "write the worked circuits", "a folder", "gradwire-demo")
    return top, dict(commands.choices)


def _shielded(words: Sequence[str], parser: _Parser) -> list[str]:
    """A space in front keeps a formula such as -x^2 from being read as an option."""
    options = parser._option_string_actions
    return [
        f" {word}" if word[:1] == "-" and word[:2] != "--" and word not in options else word
        for word in words
    ]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status: 0, 2 for bad input, or 1 for another failure."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    terminal.prepare()
    top, parsers = _parsers()
    try:
        try:
            if not words or words[0] in ("-h", "--help", "help", "--version"):
                top.parse_args(["--version" if words[:1] == ["--version"] else "--help"])
            if words[0] not in parsers:
                top.error(f"{words[0]!r} is not a command; start with one of {', '.join(parsers)}")
            parser = parsers[words[0]]
            options = parser.parse_intermixed_args(_shielded(words[1:], parser))
            getattr(commands, words[0])(options)
            return 0
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:  # the reader has all it wants, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, ImportError, RuntimeError) as error:
        print(f"gradwire: {' '.join(str(error).split())}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
