"""What is written on a piece of wire: the value above, the gradient below, and a name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..circuit.circuit import Branch, Circuit, Wire, total_share
from ..circuit.inscriptions import symbol_of
from ..traces import numbers
from ..traces.summary import Summary
from .lettering import (
    EMPTY,
    SIZE,
    SMALL,
    Block,
    Painter,
    beside,
    heat_map,
    nothing,
    stacked,
    table,
    together,
    words,
)
from .picture import Line, Point, Rect, Shape, text_width

MOST_NUMBERS = 4  # rows or columns of a tensor that is shown as numbers
MOST_SHADES = 512  # elements of one shown as a heat map
CUT = 22.0  # the room for the mark on a cut wire


@dataclass(frozen=True)
class Look:
    """How a circuit is shown. `reserve` is a sample of the widest number to keep room for,
    and `blanks` makes that room the same for every number, so that it gives no answer away.

    The fields from `brief` on are taken from the Circuit.
    """

    precision: int = 2
    direction: str = "LR"
    local: bool = False
    widths: bool = False
    reserve: str = ""
    blanks: bool = False
    brief: bool = False
    numbers: bool = True
    full_names: bool = False
    size_names: Mapping[int, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.direction not in ("LR", "TB"):
            raise ValueError(
                f'direction is "LR" (left to right) or "TB" (top to bottom); got {self.direction!r}'
            )
        if not isinstance(self.precision, (int, np.integer)) or not 0 <= self.precision <= 17:
            raise ValueError(f"precision is a count of decimals, 0 to 17; got {self.precision!r}")

    def of(self, circuit: Circuit) -> Look:
        names = "brief", "numbers", "full_names", "size_names"
        return replace(self, **{name: getattr(circuit, name) for name in names})

    def turn(self, along: Any, across: Any) -> tuple[Any, Any]:
        """From distances along and across the flow to x and y, or back."""
        return (along, across) if self.direction == "LR" else (across, along)


@dataclass(slots=True)
class Label:
    """Shapes around the middle of a piece of wire, which reach `before` and `after` across it."""

    length: float
    before: float
    after: float
    at: Painter = nothing


def wire_label(wire: Wire, look: Look, named: bool) -> Label:
    """The numbers on the trunk of a wire."""
    name, size = _name_of(wire, named), _size_of(wire, look)
    if not (look.numbers or look.blanks):
        label = _around(name, words("shape", wire.id, size, SMALL), look, least=14)
    else:
        size = size if look.numbers else ""
        caption = beside(name, words("shape", wire.id, size, SMALL)) if size else name
        value = _numbers("value", wire.id, wire.value, look, wire)
        gradient = _numbers("gradient", wire.id, wire.gradient, look, wire)
        if wire.theirs is not None and look.numbers:
            gradient = stacked(gradient, _theirs(wire, look))
        label = _captioned(caption, value, gradient, look, may_share_line=not size)
    return _cut(label, wire.id, look) if wire.cut else label


def _name_of(wire: Wire, named: bool) -> Block:
    if wire.count > 1 and wire.trained and not wire.is_list:  # its size says "parameters"
        return words("name", wire.id, wire.name.removesuffix("parameters").rstrip("/"))
    if wire.name:
        return words("name", wire.id, wire.name) if named else EMPTY
    traced = wire.traced if wire.gate and wire.gate.kind == "split" else None
    if traced and traced.gate and traced.gate.slices:
        return words("shape", wire.id, symbol_of(traced), SMALL)
    return EMPTY


def _size_of(wire: Wire, look: Look) -> str:
    if type(wire.value) is float:
        return ""
    count = numbers.size(wire.value)
    if wire.count == 1 or wire.is_list:
        if count == 1:
            return ""
        shape = numbers.shape(np.shape(wire.value), look.size_names)
        return shape if np.ndim(wire.value) > 1 else f"({shape},)"
    if wire.trained:
        return f"{count:,} parameters"
    return f"{wire.count:,} {'values' if count == wire.count else 'tensors'}"


def _theirs(wire: Wire, look: Look) -> Block:
    """A student's own gradient, with enough decimals to differ from the right one."""
    right = 0.0 if wire.gradient is None else wire.gradient
    digits = range(look.precision, 9)
    telling = (n for n in digits if numbers.summary(wire.theirs, n) != numbers.summary(right, n))
    text = numbers.summary(wire.theirs, next(telling, look.precision))
    return words("theirs", wire.id, f".grad {text}")


def _cut(label: Label, of: str, look: Look) -> Label:
    """The label after a gap in its wire, between two slanting strokes."""
    cut = -label.length / 2 + 3
    gap = Rect("gap", of, *look.turn(cut - 4, -4), *look.turn(8, 8))
    strokes: list[tuple[Point, ...]] = [
        (look.turn(cut + side - 3, 9), look.turn(cut + side + 3, -9)) for side in (-4, 4)
    ]
    marks = [gap, Line("cut", of, strokes, 2.2)]

    def at(x: float, y: float) -> list[Shape]:
        dx, dy = look.turn(CUT / 2, 0)
        return [*label.at(x + dx, y + dy), *(mark.moved(x, y) for mark in marks)]

    return Label(label.length + CUT, max(label.before, 11), max(label.after, 11), at)


def _captioned(
    caption: Block, value: Block, gradient: Block, look: Look, may_share_line: bool
) -> Label:
    """A short caption stands before the value, and a longer one above it."""
    if caption.width <= 20 and look.direction == "LR" and may_share_line:
        if not caption.width:
            return _around(value, gradient, look)
        width = max(value.width, gradient.width)
        value, gradient = (Block(width, x.height, x.at) for x in (value, gradient))
        return _around(beside(caption, value), beside(Block(caption.width), gradient), look)
    if look.direction == "TB":  # keep the gradient level with the value
        gradient = stacked(Block(0, caption.height), gradient)
    return _around(stacked(caption, value), gradient, look)


def share_label(
    branches: Sequence[Branch], look: Look, name: str | None = None, valued: bool = True
) -> Label:
    """The numbers on a branch, or on the piece of wire that several branches have in common."""
    first, wire = branches[0], branches[0].wire
    of = first.id if len(branches) == 1 else f"{first.id}+{len(branches) - 1}"
    # A tensor's name stands in for its numbers.
    one = valued and look.numbers and numbers.size(first.value) == 1
    if name is None:
        name = wire.name if not one or (first.gate.traced is None and wire.trained) else ""
    value = _numbers("value", of, first.value, look, wire) if one else EMPTY
    share = _numbers("gradient", of, total_share(branches), look, wire)
    label = _captioned(words("shape", of, name, SMALL), value, share, look, may_share_line=one)

    def at(x: float, y: float) -> list[Shape]:
        shapes, ids = label.at(x, y), " ".join([branch.id for branch in branches])
        for shape in shapes:
            shape.classes = ("share", *shape.classes)
            shape.data = {"wire": wire.id, "branches": ids}
        return shapes

    return Label(label.length, label.before, label.after, at)


def local_label(branch: Branch, look: Look) -> Label:
    text = f"∂={numbers.short(branch.local, look.precision)}"
    room = text_width(f"∂={look.reserve}", SMALL)
    return _around(EMPTY, words("local", branch.id, text, SMALL, room), look, least=0)


def _around(above: Block, below: Block, look: Look, least: float = 36.0) -> Label:
    """Two blocks on either side of a wire. Each gets at least the width `least`."""
    gap = 4.5 if look.widths else 2.0
    if look.direction == "LR":
        up, down = gap + above.height / 2, gap + below.height / 2
        return Label(
            max(above.width, below.width, least) + 14,
            above.height + gap if above.height else 9,
            below.height + gap if below.height else 9,
            lambda x, y: above.at(x, y - up) + below.at(x, y + down),
        )
    gap += 3
    both = together([(above.at, -gap - above.width / 2, 0), (below.at, gap + below.width / 2, 0)])
    length = max(above.height, below.height) + 10
    return Label(length, max(above.width, least) + 2 * gap, max(below.width, least) + 2 * gap, both)


def _numbers(role: str, of: str, amount: Any, look: Look, wire: Wire) -> Block:
    """A number; or a tensor as its numbers, a heat map or its range, whichever it has room for."""
    if type(amount) is float and look.numbers and not look.reserve:  # most labels
        return words(role, of, numbers.short(amount, look.precision))
    if amount is None or not (look.numbers or look.blanks):
        return EMPTY
    if not look.numbers:
        return words(role, of, "?", room=text_width(look.reserve, SIZE))
    if isinstance(amount, np.ndarray) and amount.dtype.kind in "iub":  # such as classes, or a mask
        look = replace(look, precision=0)
    if numbers.size(amount) == 1:
        room = text_width(look.reserve, SIZE) if look.reserve else 0.0
        return words(role, of, numbers.summary(amount, look.precision), SIZE, room)
    span = words(role, of, numbers.summary(amount, look.precision), SMALL)
    # A page that changes the numbers of a bundle writes their range.
    flat = wire.count > 1 and (not wire.is_list or bool(look.reserve))
    if flat or look.brief or isinstance(amount, Summary) or not 0 < np.size(amount) <= MOST_SHADES:
        return span
    rows = np.atleast_2d(amount if np.ndim(amount) <= 2 else np.squeeze(amount))
    if len(rows) == 1 and np.shape(amount)[-1] == 1:  # 3×1×1 is a column
        rows = rows.T
    if rows.ndim > 2 or max(rows.shape) > 32:
        return span
    if max(rows.shape) <= MOST_NUMBERS:
        return table(role, of, rows, look.precision, look.reserve if look.blanks else None)
    shades = heat_map(role, of, rows)
    return stacked(span, shades) if role == "value" else stacked(shades, span)
