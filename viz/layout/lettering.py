"""Blocks of words and numbers. A block knows its size at once, and makes its shapes only when
it is given a place, since most layouts are only measured."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..traces import numbers
from .picture import Rect, Shape, Text, printable, text_width

SIZE, ELEMENT, SMALL = 14.0, 13.0, 12.0  # of fonts
FAINTEST = 1e-12  # a heat map takes smaller numbers than this for rounding error

Painter = Callable[[float, float], list[Shape]]  # the shapes around a centre


def nothing(x: float, y: float) -> list[Shape]:
    return []


@dataclass(slots=True)
class Block:
    width: float = 0.0
    height: float = 0.0
    at: Painter = nothing


EMPTY = Block()


def together(parts: Sequence[tuple[Painter, float, float]]) -> Painter:
    """Several things, each at its own offset from the centre."""

    def at(x: float, y: float) -> list[Shape]:
        shapes: list[Shape] = []
        for paint, dx, dy in parts:
            shapes += paint(x + dx, y + dy)
        return shapes

    return at


def words(role: str, of: str, text: str, size: float = SIZE, room: float = 0.0) -> Block:
    if not text:
        return EMPTY
    text = printable(text)
    width = text_width(text, size)
    painter = partial(_written, role, of, text, size, room)
    return Block(width if width > room else room, size + 3, painter)


def _written(
    role: str, of: str, text: str, size: float, room: float, x: float, y: float
) -> list[Shape]:
    return [Text(role, of, text, x, y, size, "middle", True, room)]


def stacked(upper: Block, lower: Block) -> Block:
    if upper is EMPTY or lower is EMPTY:
        return lower if upper is EMPTY else upper
    return Block(
        max(upper.width, lower.width),
        upper.height + lower.height,
        lambda x, y: upper.at(x, y - lower.height / 2) + lower.at(x, y + upper.height / 2),
    )


def beside(left: Block, right: Block, gap: float = 5.0) -> Block:
    if not (left.width and right.width):
        return left if left.width else right
    width = left.width + gap + right.width
    back, ahead = (width - left.width) / 2, (width - right.width) / 2
    height = max(left.height, right.height)
    return Block(width, height, lambda x, y: left.at(x - back, y) + right.at(x + ahead, y))


def table(role: str, of: str, rows: np.ndarray, precision: int, blank: str | None) -> Block:
    """A small matrix as its numbers. With `blank`, each cell has the room for that text."""
    columns = [[numbers.short(x, precision) for x in column] for column in rows.T.tolist()]
    widths = [max(text_width(text, ELEMENT) for text in column) + 8 for column in columns]
    line, room, anchor = ELEMENT + 2, 0.0, "end"
    if blank is not None:
        line, room, anchor = 21.0, text_width(blank, ELEMENT), "middle"
        widths = [room + 4] * len(columns)
    width, height = sum(widths) + 2, len(rows) * line + 2

    def at(x: float, y: float) -> list[Shape]:
        left = x - width / 2
        shapes: list[Shape] = [
            Rect(role, of, left, y - height / 2, width, height, 3, classes=("outline",))
        ]
        for column, wide in zip(columns, widths):
            left += wide
            x = left - 3 if blank is None else left + 1 - wide / 2
            for row, text in enumerate(column):
                down = y + (row + 0.5 - len(column) / 2) * line
                shapes.append(
                    Text(role, of, text, x, down, ELEMENT, anchor, room=room, classes=("element",))
                )
        return shapes

    return Block(width, height + 6, at)


@dataclass
class HeatMap(Rect):
    """The frame of a heat map. It stands in for the cells until the picture's rows are settled."""

    rows: np.ndarray = field(kw_only=True)

    def shapes(self, largest: float) -> list[Shape]:
        """Positive numbers in the role's colour, negative ones in grey, the larger the darker.

        What is lost in rounding beside `largest` stays blank, lest noise look like a pattern.
        """
        role, of, rows, data = self.role, self.of, self.rows, self.data
        wide, high = self.width / rows.shape[1], self.height / rows.shape[0]
        eps = float(np.finfo(rows.dtype).eps) if rows.dtype.kind == "f" else 0.0
        noise = max(FAINTEST, eps * largest)
        finite, sizes = np.isfinite(rows), np.abs(rows.astype(float))
        shades = np.where(finite, 0.08 + 0.92 * (sizes / sizes[finite].max(initial=noise)), 1.0)
        down, across = shown = np.nonzero(~(sizes < noise))
        sorts = np.where(finite, rows < 0, 2)[shown]  # an index into `classes`
        cells = self.x + across * wide, self.y + down * high, sorts, shades[shown].round(2)
        classes = [(*self.classes, "element", *more) for more in ((), ["negative"], ["nonfinite"])]
        shapes: list[Shape] = [
            Rect(role, of, x, y, wide, high, classes=classes[sort], data=data, opacity=shade)
            for x, y, sort, shade in zip(*(part.tolist() for part in cells))
        ]
        corner, outline = (self.x, self.y), (*self.classes, "outline")
        return [
            *shapes,
            Rect(role, of, *corner, self.width, self.height, classes=outline, data=data),
        ]


def heat_map(role: str, of: str, rows: np.ndarray) -> Block:
    down, across = rows.shape
    side = max(min(10, 64 // down, 80 // across), 2)
    width, height = max(side * across, 10), max(side * down, 10)  # a lone row is no hairline

    def at(x: float, y: float) -> list[Shape]:
        return [HeatMap(role, of, x - width / 2, y - height / 2, width, height, rows=rows)]

    return Block(width, height + 6, at)


def with_cells(shapes: list[Shape]) -> list[Shape]:
    """`shapes` with each heat map as its cells."""
    if HeatMap not in map(type, shapes):
        return shapes
    plain: list[Shape] = []
    largest: dict[str, float] = defaultdict(float)  # of the gradients; values have no common scale
    for shape in shapes:
        if type(shape) is HeatMap and shape.role == "gradient":
            finite = shape.rows[np.isfinite(shape.rows)]
            largest[shape.role] = max(largest[shape.role], float(np.abs(finite).max(initial=0)))
    for shape in shapes:
        plain += shape.shapes(largest[shape.role]) if type(shape) is HeatMap else [shape]
    return plain
