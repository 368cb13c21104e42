"""Placing exercises on A4 pages that all stand the same way up.

Shapes have no scale, so a page that must print smaller is made more pixels wide.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..layout.picture import Line, Picture, Shape, Text

INCHES = 297 / 25.4  # the longer side
UPRIGHT, LYING = (794.0, 1123.0), (1123.0, 794.0)  # in pixels, at full size
MARGIN = 56.0  # it also covers what US Letter lacks
GAP = 24.0
LARGEST = 1.3  # the scale of a small circuit
LEAST_TO_WRITE_IN = 0.8  # below this scale, the boxes are too small for a pen
KEY_SCALE = 0.62  # its numbers print at 6.5 points

Size = tuple[float, float]


class Sheet(NamedTuple):
    """A circuit, and the three lines of words that go above it."""

    heading: str
    formula: str
    note: str
    circuit: Picture


def block(sheet: Sheet, width: float | None = None, zoom: float = 1.0) -> Picture:
    """The circuit under its words, which are `zoom` times their usual size."""
    circuit = sheet.circuit
    left = 0.0 if width is None else (width - circuit.width) / 2
    width = width or max(circuit.width, 420)
    shapes: list[Shape] = []
    y = 0.0
    styles = ("title", 13, 7), ("name", 17, 9), ("note", 12, 5.8)  # role, size, a letter's width
    for words, (role, size, letter) in zip(sheet[:3], styles):
        for row in textwrap.wrap(words, int(width / zoom / letter)):
            shapes.append(Text(role, "", row, 12, y + zoom * size / 2, zoom * size, "start"))
            y += zoom * (size + 8)
    shapes += [shape.moved(left, y) for shape in circuit.shapes]
    return Picture(width, y + circuit.height, shapes, sheet.heading, sheet.note)


def column(sheets: Sequence[Sheet]) -> Picture:
    """The sheets one below another."""
    shapes, y = [], 10.0
    blocks = [block(sheet, max(sheet.circuit.width, 620)) for sheet in sheets]
    for placed in blocks:
        shapes += [shape.moved(0, y) for shape in placed.shapes]
        y += placed.height + GAP
    width = max(placed.width for placed in blocks)
    return Picture(width, y - GAP, shapes, "Worksheet", sheets[0].note)


def screens(sheets: Sequence[Sheet]) -> list[Picture]:
    """A 16:9 slide for each sheet. All are of one size, in which the largest just fits."""
    blocks = [block(sheet, max(sheet.circuit.width, 620)) for sheet in sheets]
    width = max(max(x.width + 2 * GAP, (x.height + 2 * GAP) * 16 / 9) for x in blocks)
    moved = ([shape.moved((width - x.width) / 2, GAP) for shape in x.shapes] for x in blocks)
    return [
        Picture(width, width * 9 / 16, s, x.title, x.description) for s, x in zip(moved, blocks)
    ]


def page_size(sheets: Sequence[Sheet]) -> Size:
    """Upright, unless some circuit is then too small to write in and all do better lying."""
    upright, lying = (min(_scale(x, size) for x in sheets) for size in (UPRIGHT, LYING))
    return LYING if upright < min(LEAST_TO_WRITE_IN, lying) else UPRIGHT


def _scale(sheet: Sheet, size: Size) -> float:
    width, height = size[0] - 2 * MARGIN, size[1] - 2 * MARGIN
    words = block(sheet._replace(circuit=Picture(0, 0, [])), width).height + GAP
    return min(width / sheet.circuit.width, (height - words) / sheet.circuit.height, LARGEST)


def own_page(sheet: Sheet, size: Size) -> Picture:
    """One exercise, with a line for the student's name and room for working below."""
    zoom = 1 / _scale(sheet, size)
    width, height, margin = zoom * size[0], zoom * size[1], zoom * MARGIN
    start, end, y = width - margin - 240 * zoom, width - margin, margin + 6 * zoom
    shapes: list[Shape] = [
        Text("note", "", "Name", start - 6 * zoom, y, 12 * zoom, "end"),
        Line("wire", "", [((start, y + 6 * zoom), (end, y + 6 * zoom))], 0.6),
    ]
    shapes += [x.moved(margin, margin) for x in block(sheet, width - 2 * margin, zoom).shapes]
    return Picture(width, height, shapes, sheet.heading)


def shared_pages(sheets: Sequence[Sheet], size: Size) -> Iterator[Picture]:
    """In rows, as many on a page as fit. A key that is short prints at full size."""
    blocks = [block(sheet) for sheet in sheets]
    fitting = min(_scale(sheet, size) for sheet in sheets)
    for scale in min(fitting, 1.0), min(fitting, 0.8), min(fitting, KEY_SCALE):
        pages = _packed(blocks, (size[0] / scale, size[1] / scale), 0.8 * MARGIN / scale)
        if len(pages) == 1:
            break
    for page in pages:
        shapes = [shape.moved(x, y) for placed, x, y in page for shape in placed.shapes]
        yield Picture(size[0] / scale, size[1] / scale, shapes, "Answers")


def _packed(
    blocks: Sequence[Picture], size: Size, margin: float
) -> list[list[tuple[Picture, float, float]]]:
    """The blocks of each page, with their corners. Rows share columns, so that they line up."""
    room = size[0] - 2 * margin
    widths = sorted(placed.width for placed in blocks)
    columns = max(int(room // widths[3 * len(widths) // 4]), 1)
    pitch = room / columns
    rows: list[list[tuple[Picture, float]]] = []
    taken = columns
    for placed in blocks:
        needed = -(-placed.width // pitch)
        if taken + needed > columns:
            rows.append([])
            taken = 0
        rows[-1].append((placed, margin + taken * pitch))
        taken += needed
    pages: list[list[tuple[Picture, float, float]]] = [[]]
    y = margin
    for row in rows:
        height = max(placed.height for placed, _ in row)
        if pages[-1] and y + height > size[1] - margin:
            pages.append([])
            y = margin
        pages[-1] += [(placed, x, y) for placed, x in row]
        y += height + GAP
    return pages
