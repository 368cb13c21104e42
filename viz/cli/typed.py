"""What several commands take: a formula with its inputs, an output, and the options of a view."""

from __future__ import annotations

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from ..formulas.formula import formula
from ..formulas.tokens import MAX_LENGTH, MissingInputs
from ..networks.network import Network, network

_FILE = re.compile(r"\S+\.(?:svg|png|pdf|gif|dot|html|md|tex|txt|py|csv|pptx)", re.IGNORECASE)


def add_formula(parser: ArgumentParser) -> None:
    words = 'a formula and its inputs, as in "x*y" x=2 y=-3; - reads standard input'
    parser.add_argument("words", nargs="*", metavar="FORMULA", help=words)


def add_output(parser: ArgumentParser, kinds: str, default: str | None = None) -> None:
    words = f"{kinds} (default: {default})" if default else kinds
    parser.add_argument("-o", "--output", metavar="PATH", default=default, help=words)


def add_view(parser: ArgumentParser) -> None:
    option = parser.add_argument
    stages = '"names" takes all the gates between two named values as one (default: gates)'
    option("--detail", choices=["gates", "names"], help=stages)
    option("--forward-from", metavar="INPUT", help="forward mode: derivatives by this input")
    option("--precision", type=int, metavar="N", help="decimals to show (default: 2)")


def add_network(parser: ArgumentParser) -> None:
    words = "show the formula as a neural network: neurons, with the weights on the edges"
    parser.add_argument("--network", action="store_true", help=words)


def add_theme(parser: ArgumentParser) -> None:
    words = "auto follows the reader's dark mode (default: light, but auto for a page)"
    parser.add_argument("--theme", choices=["light", "dark", "auto"], help=words)


def chosen(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given, so that the others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def view_of(options: Namespace) -> dict[str, Any]:
    return chosen(options, "detail", "forward_from", "precision")


def root_of(options: Namespace, needs_numbers: bool = False) -> Any:
    """A formula in which no input has a value gives formulas, unless the command needs numbers."""
    text = _text(options.words)
    try:
        return formula(text)
    except MissingInputs as error:
        if needs_numbers or not error.all_missing:
            raise
    return formula(text, numbers=False)


def network_of(options: Namespace, **settings: Any) -> Network:
    if not options.words:
        raise ValueError("--network needs a formula, with a number for each input and weight")
    for name in "detail", "forward_from", "local", "widths", "vertical":
        if getattr(options, name, None):
            raise ValueError(f"--{name.replace('_', '-')} is for circuits; leave out --network")
    return network(root_of(options, needs_numbers=True), **settings)


def _text(words: Sequence[str]) -> str:
    """Rejoins what the shell cut at spaces. A word such as x=2 is whole; `x`, `=`, `2` are not."""
    text = previous = ""
    for word in map(str.strip, words):
        if _FILE.fullmatch(word):
            raise ValueError(
                f"{word} is a file's name; write to it with -o FILE, or read with - < FILE"
            )
        if word == "-" and not text:
            word = sys.stdin.buffer.read(4 * MAX_LENGTH + 4).decode("utf-8") + "\n"
        whole = "=" in previous.rstrip("=") and word.strip("+-*/^")
        in_data = text.rpartition("\n")[2].split()[:1] == ["data"] and ";" not in previous
        text += ("\n" if word == "data" or (whole and not in_data) else " ") + word
        previous = word
    return text
