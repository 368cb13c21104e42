"""What a step is. Its numbers are slots, so that a page can fill them again as inputs change."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..layout.picture import printable
from ..traces import escapes, numbers
from .encoding import Printed
from .notation import FREE, Piece, pieces, placed
from .symbols import Call, Name, NumberSlot, Term, Worked, evaluate

MAX_SPELLED = 16  # an array of more numbers is shown by its range
MAX_ROW = 6  # and so is one with a longer row
MAX_DIGITS = 17  # tell any two floats apart


@dataclass(unsafe_hash=True)
class Equation(Printed):
    """An equation: `sides` joined by =, and then a `note`, such as the shapes of a product.

    `role` is "value" (forward), "local" (derivative), "chain" (rule), "sum" (at a fork) or
    "more" (lines were left out). `result` is the number that the line works out.
    """

    role: str
    result: NumberSlot | Worked | None
    sides: tuple[Term, ...]
    note: str = ""
    sign: str = "="
    precision: int = 2
    given: bool = False  # it states an input, which is shown as it was typed

    def pieces(self) -> list[Piece]:
        return [piece for side in self.sides for piece in (f" {self.sign} ", *pieces(side))][1:]

    def digits(self, precision: int) -> list[int]:
        """The precision for each side: more than was asked for where the line would not add up.

        So 123456 − 123450 = 6 never reads as 1.2e5 − 1.2e5 = 6.
        """
        digits = [precision] * len(self.sides)
        worked = self.sides[-2] if len(self.sides) > 2 else None
        if self.result is None or not (self.given or type(worked) is Call):
            return digits
        result = self.result.number
        if not (isinstance(result, float) and math.isfinite(result)):
            return digits
        if self.given and float(f"{result:.7g}") == result:
            return [_first(precision, lambda more: _read(result, more) == result)] * len(digits)
        if type(worked) is Call and self.sides[-1:] == (self.result,):
            wanted, unit = _read(result, precision), _last_place(result, precision)
            digits[-2] = _first(
                precision, lambda more: not abs(_from_shown(worked, more) - wanted) > unit
            )
        return digits

    def cells(self, precision: int | None = None, latex: bool = False) -> list[str]:
        """Each side with its numbers put in, unless it only repeats the side before."""
        digits = self.digits(self.precision if precision is None else precision)
        cells: list[str] = []
        for side, precision in zip(self.sides, digits):
            if type(side) is Name:
                cell = side.latex if latex else side.text
            elif type(side) is NumberSlot:
                cell = placed(shown(side.number, precision), FREE, latex)
            else:
                cell = filled(pieces(side, latex), precision, latex)
            if not cells or cell != cells[-1]:
                cells.append(cell)
        return cells

    @property
    def text(self) -> str:
        return (f" {self.sign} ".join(self.cells()) + f"   {self.note}").rstrip()


@dataclass(unsafe_hash=True)
class Sentence(Printed):
    """Words, names and slots. It applies if `when`, a term of slots and gates, is not 0."""

    parts: tuple[Term, ...]
    when: Term = 1.0

    def pieces(self) -> list[Piece]:
        return [piece for part in self.parts for piece in pieces(part)]

    @property
    def text(self) -> str:
        return filled(self.pieces())

    def then(self, *parts: Term) -> Sentence:
        return replace(self, parts=(*self.parts, *parts)) if parts else self


@dataclass(unsafe_hash=True)
class Step(Printed):
    """One move of a pass. `kind` is "inputs", "forward", "seed", "backward", "fork", or in
    forward mode "tangent".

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
    reveals: tuple[NumberSlot, ...] = ()

    @property
    def sentence(self) -> Sentence:
        for sentence in self.sentences:
            if evaluate(sentence.when):
                return sentence
        return Sentence(())

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (x.text for x in (self.title, *self.lines, self.sentence))))

    def __repr__(self) -> str:
        return f"<Step {self.kind}: {self.title}>"


def is_spelled(array: Any) -> bool:
    """Whether a line has room for each of these numbers."""
    size = np.size(array)
    return size <= MAX_ROW or (size <= MAX_SPELLED and max(np.shape(array)) <= MAX_ROW)


def shown(number: Any, precision: int = 2) -> str:
    """A number as a line shows it: 3 when it is exactly 3, and 3.00 when it is only near.

    >>> shown(3.0), shown(3.001), shown(np.array([1.0, -0.5])), shown(None)
    ('3', '3.00', '[1, −0.5]', '?')
    """
    if isinstance(number, float):
        return _one(number, precision)
    if number is None:
        return "?"
    if np.size(number) == 1:
        return _one(float(np.asarray(number).item()), precision)
    if isinstance(number, np.ndarray) and number.size and is_spelled(number):
        return f"[{', '.join(shown(row, precision) for row in number)}]"
    return f"[{numbers.summary(number, precision)}]"


@lru_cache(maxsize=4096)  # each number is in several lines
def _one(number: float, precision: int) -> str:
    if 1e5 <= abs(number) < 10 ** min(precision + 3, 15):  # an exponent would be no shorter
        decimals = max(precision - len(str(int(abs(number)))), 0)
        return f"{number:.{decimals}f}".replace("-", "−")
    return numbers.short(number, precision, trim=round(number, precision) == number)


@lru_cache(maxsize=4096)
def _read(number: float, precision: int) -> float:
    """What a reader takes the number for."""
    return float(_one(number, precision).replace("−", "-"))


def _last_place(number: float, precision: int) -> float:
    """One unit in the last digit that is shown, and a little for rounding."""
    digits, _, exponent = _one(number, precision).replace("−", "-").partition("e")
    decimals = len(digits.partition(".")[2])
    if exponent or abs(number) < 1e5:  # zeros at the end may have been left out
        decimals = max(decimals, precision - bool(exponent))
    return 1.000001 * 10.0 ** max(int(exponent or 0) - decimals, -300)


def _from_shown(term: Term, precision: int) -> float:
    """What a reader gets from the numbers that are shown, or nan if it cannot be worked out."""
    if type(term) is Call:
        if (rule := term.operation.rule) is None or term.settings:
            return math.nan
        return rule(*[_from_shown(x, precision) for x in term.operands])
    number = term.number if isinstance(term, (NumberSlot, Worked)) else None
    if isinstance(number, float):
        return _read(number, precision)
    return term if isinstance(term, float) else math.nan


def _first(precision: int, enough: Callable[[int], bool]) -> int:
    return next(filter(enough, range(precision, MAX_DIGITS + 1)), precision)


def filled(parts: Iterable[Piece], precision: int = 2, latex: bool = False) -> str:
    """Pieces as one text, with the circuit's present numbers in the holes."""
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        elif isinstance(part, Name):
            text += part.latex if latex else part.text
        else:
            text += placed(shown(part.slot.number, precision), part.place, latex)
    return text


def quoted(text: str) -> Name:
    """A user's own words, such as a group's name, which no format may read as markup."""
    return Name(printable(text), escapes.text(printable(text)))
