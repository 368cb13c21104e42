"""A step's card as runs of text, each in the colour of the wire that it speaks of."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..circuit.circuit import Circuit
from ..layout.picture import SCRIPTS, printable
from ..traces.tex import Tex, tex
from .model import Equation, Step
from .notation import Hole, Piece, pieces
from .storyboard import is_forward, tone
from .symbols import Name

# A name with a space or a slash in it stands in brackets.
_FRACTION = re.compile(r"(∂.+?)/(∂\(.*?\)(?= via | \(|$)|∂\S+)(.*)")


class Run(NamedTuple):
    piece: Piece
    tone: str  # "" for plain ink


def phase(step: Step, circuit: Circuit | None = None) -> str:
    if is_forward(step):
        return "Forward pass"
    if step.kind == "update":
        return "Update"
    return "Forward mode" if circuit and circuit.forward_from else "Backward pass"


def runs(parts: Iterable[Piece], step: Step) -> list[Run]:
    found: list[Run] = []
    for part in parts:
        if not isinstance(part, str):
            found.append(Run(part, tone(part.slot, step) if part.slot else ""))
        elif found and isinstance(found[-1].piece, str):
            found[-1] = Run(found[-1].piece + printable(part), "")
        else:
            found.append(Run(printable(part), ""))
    return found


def sides(line: Equation, step: Step) -> list[list[Run]]:
    return [runs(pieces(side), step) for side in line.sides]


def fraction(piece: Name | Hole) -> tuple[str, str, str] | None:
    """∂f/∂x via q as its top, its bottom and the rest. None for any other name."""
    is_derivative = isinstance(piece, Name) and piece.slot and piece.slot.kind != "value"
    found = is_derivative and _FRACTION.fullmatch(piece.text)  # pyright: ignore
    return (found[1], found[2], found[3].strip()) if found else None


def scripts(name: str) -> tuple[str, str, str] | None:
    """A typeset name as its letter, its superscript and its subscript, each in plain text.

    >>> scripts(viz.tex("W_{hh}^{(1)}")), scripts("W_hh")
    (('W', '(1)', 'hh'), None)
    """
    found = SCRIPTS.search(name.latex) if isinstance(name, Tex) else None
    if not found or not found.start() or found.end() < len(found.string):
        return None
    marks = {found.string[found.start(at) - 1]: tex(found[at]) for at in (1, 2) if found[at]}
    letter = tex(found.string[: found.start()])
    return letter, marks.get("^", ""), marks.get("_", "")
