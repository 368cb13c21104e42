"""What is written on a piece of wire: the value above, the gradient below, and a name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..circuit.circuit import Branch, Circuit, Wire, total_share
from ..circuit.inscriptions import symbol_of
from ..traces import numbers
from ..traces.summary import Summary
from .picture import Line, Point, Rect, Shape, Text, printable, text_width

SIZE, ELEMENT, SMALL = 14.0, 13.0, 12.0  # of fonts
MOST_NUMBERS = 4  # rows or columns of a tensor that is shown as numbers
MOST_SHADES = 512  # elements of one shown as a heat map
FAINTEST = 1e-12  # a heat map takes smaller numbers than this for rounding error
CUT = 22.0  # the room for the mark on a cut wire


@dataclass(frozen=True)
class Look:
    """How a circuit is shown. `reserve` is a sample of the widest number to keep room for,
    and `blanks` makes that room the same for every number, so that it gives no answer away.

    `brief`, `numbers` and `full_names` are taken from the Circuit.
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

    def __post_init__(self) -> None:
        if self.direction not in ("LR", "TB"):
            raise ValueError(
                f'direction is "LR" (left to right) or "TB" (top to bottom); got {self.direction!r}'
            )
        if not isinstance(self.precision, (int, np.integer)) or not 0 <= self.precision <= 17:
            raise ValueError(f"precision is a count of decimals, 0 to 17; got {self.precision!r}")

    def of(self, circuit: Circuit) -> Look:
        taken = {name: getattr(circuit, name) for name in ("brief", "numbers", "full_names")}
        return replace(self, **taken)

    def turn(self, along: Any, across: Any) -> tuple[Any, Any]:
        """From distances along and across the flow to x and y, or back."""
        return (along, across) if self.direction == "LR" else (across, along)


@dataclass
class Block:
    """Shapes centred on the origin, and the room they take."""

    width: float = 0.0
    height: float = 0.0
    shapes: list[Shape] = field(default_factory=list)

    def at(self, x: float, y: float) -> list[Shape]:
        return [shape.moved(x, y) for shape in self.shapes]


@dataclass
class Label:
    """Shapes around the middle of a piece of wire, which reach `before` and `after` across it."""

    length: float
    before: float
    after: float
    shapes: list[Shape]


def words(role: str, of: str, text: str, size: float = SIZE, room: float = 0.0) -> Block:
    text = printable(text)
    if not text:
        return Block()
    width = max(text_width(text, size), room)
    return Block(width, size + 3, [Text(role, of, text, 0, 0, size, room=room)])


def stacked(*blocks: Block) -> Block:
    height = sum(block.height for block in blocks)
    whole, y = Block(max(block.width for block in blocks), height), -height / 2
    for block in blocks:
        whole.shapes += block.at(0, y + block.height / 2)
        y += block.height
    return whole


def beside(left: Block, right: Block, gap: float = 5.0) -> Block:
    if not (left.width and right.width):
        return left if left.width else right
    width = left.width + gap + right.width
    shapes = left.at((left.width - width) / 2, 0) + right.at((width - right.width) / 2, 0)
    return Block(width, max(left.height, right.height), shapes)


def wire_label(wire: Wire, look: Look, named: bool) -> Label:
    """The numbers on the trunk of a wire."""
    name, size = words("name", wire.id, wire.name if named else ""), _size_of(wire)
    if wire.gate and wire.gate.kind == "split" and wire.traced and not wire.name:
        is_slice = wire.traced.gate and wire.traced.gate.slices
        name = words("shape", wire.id, symbol_of(wire.traced) if is_slice else "", SMALL)
    if wire.count > 1 and wire.trained and not wire.is_list:
        name = words("name", wire.id, wire.name.removesuffix("parameters").rstrip("/"))
    if not (look.numbers or look.blanks):
        label = _around(name, words("shape", wire.id, size, SMALL), look, least=14)
    else:
        size = size if look.numbers else ""
        caption = beside(name, words("shape", wire.id, size, SMALL))
        value = _numbers("value", wire.id, wire.value, look, wire)
        gradient = _numbers("gradient", wire.id, wire.gradient, look, wire)
        if wire.theirs is not None and look.numbers:
            gradient = stacked(gradient, _theirs(wire, look))
        label = _captioned(caption, value, gradient, look, may_share_line=not size)
    return _cut(label, wire.id, look) if wire.cut else label


def _size_of(wire: Wire) -> str:
    count = numbers.size(wire.value)
    if wire.count == 1 or wire.is_list:
        if count == 1:
            return ""
        return numbers.shape(np.shape(wire.value)) if np.ndim(wire.value) > 1 else f"({count},)"
    if wire.trained:
        return f"{count:,} parameters"
    return f"{wire.count:,} {'values' if count == wire.count else 'tensors'}"


def _theirs(wire: Wire, look: Look) -> Block:
    """A student's own gradient, with enough decimals to differ from the right one."""
    right, digits = 0.0 if wire.gradient is None else wire.gradient, range(look.precision, 9)
    telling = (n for n in digits if numbers.summary(wire.theirs, n) != numbers.summary(right, n))
    text = numbers.summary(wire.theirs, next(telling, look.precision))
    return words("theirs", wire.id, f".grad {text}")


def _cut(label: Label, of: str, look: Look) -> Label:
    """The label after a gap in its wire, between two slanting strokes."""
    x = -label.length / 2 + 3
    gap = Rect("gap", of, *look.turn(x - 4, -4), *look.turn(8, 8))
    strokes: list[tuple[Point, ...]] = [
        (look.turn(x + side - 3, 9), look.turn(x + side + 3, -9)) for side in (-4, 4)
    ]
    shapes = [shape.moved(*look.turn(CUT / 2, 0)) for shape in label.shapes]
    marks = [gap, Line("cut", of, strokes, 2.2)]
    return Label(label.length + CUT, max(label.before, 11), max(label.after, 11), shapes + marks)


def _captioned(
    caption: Block, value: Block, gradient: Block, look: Look, may_share_line: bool
) -> Label:
    if caption.width <= 20 and look.direction == "LR" and may_share_line:
        value.width = gradient.width = max(value.width, gradient.width)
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
    value = _numbers("value", of, first.value, look, wire) if one else Block()
    share = _numbers("gradient", of, total_share(branches), look, wire)
    label = _captioned(words("shape", of, name, SMALL), value, share, look, may_share_line=one)
    for shape in label.shapes:
        shape.classes = ("share", *shape.classes)
        shape.data = {"wire": wire.id, "branches": " ".join(branch.id for branch in branches)}
    return label


def local_label(branch: Branch, look: Look) -> Label:
    text = f"∂={numbers.short(branch.local, look.precision)}"
    room = text_width(f"∂={look.reserve}", SMALL)
    return _around(Block(), words("local", branch.id, text, SMALL, room), look, least=0)


def _around(above: Block, below: Block, look: Look, least: float = 36.0) -> Label:
    gap = 4.5 if look.widths else 2.0
    if look.direction == "LR":
        shapes = above.at(0, -gap - above.height / 2) + below.at(0, gap + below.height / 2)
        length = max(above.width, below.width, least) + 14
        return Label(length, max(above.height + gap, 9), max(below.height + gap, 9), shapes)
    gap += 3
    shapes = above.at(-gap - above.width / 2, 0) + below.at(gap + below.width / 2, 0)
    length = max(above.height, below.height) + 10
    return Label(
        length, max(above.width, least) + 2 * gap, max(below.width, least) + 2 * gap, shapes
    )


def _numbers(role: str, of: str, amount: Any, look: Look, wire: Wire) -> Block:
    """A number; or a tensor as its numbers, a heat map or its range, whichever it has room for."""
    if amount is None or not (look.numbers or look.blanks):
        return Block()
    if not look.numbers:
        return words(role, of, "?", room=text_width(look.reserve, SIZE))
    if numbers.size(amount) == 1:
        text = numbers.summary(amount, look.precision)
        return words(role, of, text, room=text_width(look.reserve, SIZE))
    span = words(role, of, numbers.summary(amount, look.precision), SMALL)
    # A page that changes the numbers of a bundle writes their range.
    flat = wire.count > 1 and (not wire.is_list or bool(look.reserve))
    if flat or look.brief or isinstance(amount, Summary) or not 0 < amount.size <= MOST_SHADES:
        return span
    table = np.atleast_2d(amount if np.ndim(amount) <= 2 else np.squeeze(amount))
    table = table.T if np.shape(amount)[-1] == 1 == len(table) else table  # 3×1×1 is a column
    if table.ndim > 2 or max(table.shape) > 32:
        return span
    if max(table.shape) <= MOST_NUMBERS:
        return _table(role, of, table, look)
    shades = _heat_map(role, of, table)
    return stacked(span, shades) if role == "value" else stacked(shades, span)


def _table(role: str, of: str, table: np.ndarray, look: Look) -> Block:
    columns = [[numbers.short(x, look.precision) for x in column] for column in table.T]
    widths = [max(text_width(text, ELEMENT) for text in column) + 8 for column in columns]
    line, room = ELEMENT + 2, 0.0
    if look.blanks:
        line, room = 21.0, text_width(look.reserve, ELEMENT)
        widths = [room + 4] * len(columns)
    width, height = sum(widths) + 2, len(table) * line + 2
    frame = Rect(role, of, -width / 2, -height / 2, width, height, 3, classes=("outline",))
    block, x = Block(width, height + 6, [frame]), -width / 2 - 3
    for column, column_width in zip(columns, widths):
        x += column_width
        at, anchor = (x + 4 - column_width / 2, "middle") if look.blanks else (x, "end")
        for row, text in enumerate(column):
            y = (row + 0.5 - len(column) / 2) * line
            block.shapes.append(
                Text(role, of, text, at, y, ELEMENT, anchor, room=room, classes=("element",))
            )
    return block


def _heat_map(role: str, of: str, table: np.ndarray) -> Block:
    """Positive numbers in the role's colour and negative ones in grey, the larger the darker."""
    rows, columns = table.shape
    side = max(min(10, 64 // rows, 80 // columns), 2)
    wide, high = max(side, 10 / columns), max(side, 10 / rows)  # a lone row is no hairline
    left, top = -columns * wide / 2, -rows * high / 2
    largest = np.abs(table[np.isfinite(table)]).max(initial=FAINTEST)
    block = Block(columns * wide, rows * high + 6)
    for (row, column), x in np.ndenumerate(table):
        if not abs(x) < FAINTEST:
            finite = np.isfinite(x)
            cell = Rect(role, of, left + column * wide, top + row * high, wide, high)
            cell.classes = ("element", *(["negative"] * int(x < 0) if finite else ["nonfinite"]))
            cell.opacity = round(0.08 + 0.92 * float(abs(x) / largest), 2) if finite else 1.0
            block.shapes.append(cell)
    block.shapes.append(Rect(role, of, left, top, -2 * left, -2 * top, classes=("outline",)))
    return block
