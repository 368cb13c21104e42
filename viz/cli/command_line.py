"""`main`: finds the command, runs it, and turns a failure into one line.

A command is one module, with a `PURPOSE`, `add_arguments(parser)` and `run(options)`, which may
give an exit status.
"""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ..lessons.encoding import SPELLED_OUT
from . import (
    check_command,
    demo_command,
    draw_command,
    explain_command,
    grade_command,
    mistakes_command,
    playground_command,
    walkthrough_command,
    worksheet_command,
)

COMMANDS = {
    "draw": draw_command,
    "explain": explain_command,
    "walkthrough": walkthrough_command,
    "worksheet": worksheet_command,
    "grade": grade_command,
    "mistakes": mistakes_command,
    "check": check_command,
    "playground": playground_command,
    "demo": demo_command,
}

_EXAMPLES = """examples:
  gradwire demo
  gradwire draw "(x+y)*z" x=-2 y=5 z=-4 -o circuit.svg
  gradwire explain "q = x*y; f = q + max(q, z)" x=3 y=-4 z=2
  gradwire explain "a = σ(w*x+b); L = (a-y)^2" --detail names
  gradwire walkthrough "1/(1+e^-(w*x+b))" w=2 x=-1 b=3 -o page.html
  gradwire worksheet --count 30 --seed 1 -o class.pdf
  gradwire grade class-key.csv entries/ -o marks.csv
  gradwire check my_engine.py
  gradwire playground -o index.html"""


class _CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: Any) -> None:  # pyright: ignore
        from importlib.metadata import version

        print(f"gradwire {version('gradwire')}")
        parser.exit()


def _parsers() -> tuple[_CommandParser, dict[str, _CommandParser]]:
    top = _CommandParser(
        "gradwire",
        description="Backpropagation you can see: draw and explain the circuit of a formula.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for name, module in COMMANDS.items():
        sentence = f"{module.PURPOSE[0].upper()}{module.PURPOSE[1:]}."
        module.add_arguments(commands.add_parser(name, help=module.PURPOSE, description=sentence))
    return top, dict(commands.choices)


def _shielded(words: Sequence[str], parser: _CommandParser) -> list[str]:
    """A space in front keeps a formula such as -x^2 from being read as an option."""
    options = parser._option_string_actions
    return [
        f" {word}" if word[:1] == "-" and word[:2] != "--" and word not in options else word
        for word in words
    ]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status: 0, 2 for bad input, or 1 for another failure."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # ∂f/∂x prints as df/dx if it must
            stream.reconfigure(errors=SPELLED_OUT)
    top, parsers = _parsers()
    try:
        try:
            if not words or words[0] in ("-h", "--help", "help", "--version"):
                top.parse_args(["--version" if words[:1] == ["--version"] else "--help"])
            if words[0] not in parsers:
                top.error(f"{words[0]!r} is not a command; start with one of {', '.join(parsers)}")
            parser = parsers[words[0]]
            options = parser.parse_intermixed_args(_shielded(words[1:], parser))
            return COMMANDS[words[0]].run(options) or 0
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
