"""Which numbers of a picture are asked for, and how those that stay are written."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..layout.labels import MOST_NUMBERS
from ..layout.picture import Text
from ..lessons.storyboard import Storyboard
from ..lessons.symbols import NumberSlot
from ..traces import numbers


class NumberPlace(NamedTuple):
    """The text at `at` among a picture's shapes shows this `element` of the slot's numbers."""

    at: int
    slot: NumberSlot
    element: int


class Blanks(NamedTuple):
    """`asked` has the places to fill in, in the order of the steps, and `given` those that stay.
    `hidden` has the index of each shape that is left out, since it would give an answer away."""

    asked: list[NumberPlace]
    given: list[NumberPlace]
    hidden: list[int]


def blanks_of(board: Storyboard, which: str = "both") -> Blanks:
    """`which` is "values", "gradients" or "both"."""
    shapes: dict[object, list[int]] = defaultdict(list)
    for at, number in sorted(board.numbers.items(), key=lambda item: item[1].appears):
        shapes[number].append(at)
    blanks = Blanks([], [], [])
    for indices in shapes.values():
        number = board.numbers[indices[0]]
        slot, step = number.slots[0], board.steps[number.appears]
        is_value = slot.kind == "value"
        if step.kind == "inputs" or (is_value and which == "gradients"):
            blanks.given.extend(_places(board, slot, indices))
        elif not is_value and which == "values":
            blanks.hidden.extend(indices)
        elif step.kind == "seed":
            blanks.given.extend(_places(board, slot, indices))
        elif number.copy or slot.kind == "local" or len(number.slots) > 1:
            blanks.hidden.extend(indices)
        else:
            blanks.asked.extend(_places(board, slot, indices))
    return blanks


def _places(board: Storyboard, slot: NumberSlot, indices: list[int]) -> list[NumberPlace]:
    """A table's numbers are counted row by row, as the array's are."""
    texts = {at: text for at in indices if isinstance(text := board.picture.shapes[at], Text)}
    if not any("element" in text.classes for text in texts.values()):
        return [NumberPlace(at, slot, 0) for at in texts]
    in_rows = sorted(texts, key=lambda at: (round(texts[at].y), texts[at].x))
    return [NumberPlace(at, slot, element) for element, at in enumerate(in_rows)]


def is_small(array: object) -> bool:
    """Whether a picture has room for each number of this array."""
    shape = np.shape(array)  # pyright: ignore
    return len(shape) <= 2 and all(0 < side <= MOST_NUMBERS for side in shape)


def element_of(slot: NumberSlot, element: int) -> float:
    number = slot.number
    return number if type(number) is float else float(np.ravel(number)[element])


def written(slot: NumberSlot, element: int, precision: int) -> str:
    """One number as a worksheet shows it: an input exactly, and any other rounded."""
    number = element_of(slot, element)
    return exactly(number, precision) if is_input(slot) else rounded(number, precision)


def is_input(slot: NumberSlot) -> bool:
    return slot.kind == "value" and getattr(slot.of, "wire", slot.of).gate is None


def exactly(number: float, precision: int) -> str:
    """With all the digits that someone typed. A number that has no end, such as π, says so.

    >>> exactly(0.125, 2), exactly(8.0, 2), exactly(123456.0, 2), exactly(math.pi, 2)
    ('0.125', '8.00', '123456.00', '≈3.1416')
    """
    if not math.isfinite(number):
        return numbers.short(number)
    for digits in range(1, 11):
        typed = float(f"{number:.{digits}g}")
        in_float32 = digits <= 6 and abs(typed) < 1e38 and float(np.float32(typed)) == number
        if in_float32 or math.isclose(typed, number, rel_tol=1e-14):
            return _spelled(typed, precision)
    return "≈" + rounded(number, precision + 2)


def rounded(number: float, precision: int) -> str:
    """With `precision` decimals, or a few more where those make it exact or tell it from 0 or 1.

    >>> [rounded(x, 2) for x in (1 / 3, 0.375, 0.99909, 0.000912)]
    ['0.33', '0.375', '0.999', '0.00091']
    """
    if not math.isfinite(number):
        return numbers.short(number)
    if math.isclose(round(number, precision + 1), number, rel_tol=1e-12) and abs(number) < 1e12:
        return _spelled(round(number, precision + 1), precision)
    if abs(number) < 10.0**-precision or abs(number) >= 1e12:
        return _spelled(float(f"{number:.{2 if abs(number) < 1 else 6}g}"), precision)
    more = range(precision, precision + 3) if precision else ()
    decimals = next((count for count in more if round(number, count) % 1), precision)
    return _spelled(round(number, decimals), precision)


def _spelled(number: float, precision: int) -> str:
    """Every digit of `number`, and at least `precision` decimals."""
    if number and not 1e-5 <= abs(number) < 1e12:
        text = np.format_float_scientific(number, trim="-", exp_digits=1).replace("+", "")
    else:
        whole, _, decimals = np.format_float_positional(number + 0.0, trim="-").partition(".")
        text = f"{whole}.{decimals.ljust(precision, '0')}".rstrip(".")
    return text.replace("-", numbers.MINUS)


def number_in(text: str) -> float:
    """The number that one of the texts above stands for."""
    return float(text.removeprefix("≈").replace(numbers.MINUS, "-"))
