"""What a step is. Its numbers are slots, so that a page can fill them again as inputs change."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..layout.picture import printable
from ..traces import numbers
from . import tex
from .notation import Hole, Piece, pieces, placed
from .symbols import Name, Slot, Term, evaluate

MAX_SPELLED = 6  # an array of more numbers is shown by its range


class Equation(NamedTuple):
    """An equation: `sides` joined by =, and then a `note`, such as the shapes of a product.

    `role` is "value" (forward), "local" (derivative), "chain" (rule), "sum" (at a fork) or
    "more" (lines were left out). `result` is the number that the line works out.
    """

    role: str
    result: Slot | None
    sides: tuple[Term, ...]
    note: str = ""
    sign: str = "="

    def pieces(self) -> list[Piece]:
        return [piece for side in self.sides for piece in (f" {self.sign} ", *pieces(side))][1:]

    def cells(self, precision: int = 2, latex: bool = False) -> list[str]:
        """Each side with its numbers put in, unless it only repeats the side before."""
        sides = [filled(pieces(side, latex), precision, latex) for side in self.sides]
        return [side for side, _ in groupby(sides)]

    def __str__(self) -> str:
        return (f" {self.sign} ".join(self.cells()) + f"   {self.note}").rstrip()


class Sentence(NamedTuple):
    """Words, names and slots. It applies if `when`, a term of slots and gates, is not 0."""

    parts: tuple[Term, ...]
    when: Term = 1.0

    def pieces(self) -> list[Piece]:
        return [piece for part in self.parts for piece in pieces(part)]

    def __str__(self) -> str:
        return filled(self.pieces())


@dataclass(frozen=True)
class Step:
    """One move of a pass. `kind` is "inputs", "forward", "seed", "backward" or "fork".

    `gate`, `wires` and `branches` are the ids of what it lights up in the circuit, and `reveals`
    has the numbers that are known from this step on. The first of `sentences` that applies is said.
    """

    kind: str
    title: Sentence
    lines: tuple[Equation, ...]
    sentences: tuple[Sentence, ...] = ()
    gate: str | None = None
    wires: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    reveals: tuple[Slot, ...] = ()

    @property
    def sentence(self) -> Sentence:
        return next((s for s in self.sentences if evaluate(s.when)), Sentence(()))

    def __str__(self) -> str:
        return "\n".join(filter(None, map(str, (self.title, *self.lines, self.sentence))))

    def __repr__(self) -> str:
        return f"<Step {self.kind}: {self.title}>"


def shown(number: Any, precision: int = 2) -> str:
    """A number as a line shows it: 3 when it is exactly 3, and 3.00 when it is only near.

    >>> shown(3.0), shown(3.001), shown(np.array([1.0, -0.5]))
    ('3', '3.00', '[1, −0.5]')
    """
    if isinstance(number, float) or np.size(number) == 1:
        return _one(number if isinstance(number, float) else np.asarray(number).item(), precision)
    if 0 < np.size(number) <= MAX_SPELLED:
        return f"[{', '.join(shown(row, precision) for row in number)}]"
    return f"[{numbers.summary(number, precision)}]"


@lru_cache(maxsize=1024)  # each number is in several lines
def _one(number: float, precision: int) -> str:
    return numbers.short(number, precision, trim=round(number, precision) == number)


def filled(parts: Iterable[Piece], precision: int = 2, latex: bool = False) -> str:
    """Pieces as one text, with the circuit's present numbers in the holes."""

    text = ""
    for part in parts:
        if isinstance(part, Hole):
            part = placed(shown(part.slot.number, precision), part.place, latex)
        elif isinstance(part, Name):
            part = part.latex if latex else part.text
        text += part
    return text


def quoted(text: str) -> Name:
    """A user's own words, such as a group's name, which no format may read as markup."""
    return Name(printable(text), tex.text(printable(text)))
