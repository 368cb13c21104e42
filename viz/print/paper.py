"""Placing sheets on pages. A page has A4's proportions, and grows until its sheets fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..layout.picture import Line, Picture, Shape, Text

INCHES = 297 / 25.4  # the longer side
RATIO = 297 / 210
MARGIN = 0.07  # of the width; it also covers what US Letter lacks
GAP = 26.0
WIDEST_UPRIGHT = 820  # a wider sheet would print too small, so its page lies on its side


def column(sheets: Sequence[Picture]) -> Picture:
    """The sheets one below another."""
    shapes, y = [], 0.0
    for sheet in sheets:
        shapes += [shape.moved(0, y) for shape in sheet.shapes]
        y += sheet.height + GAP
    width = max(sheet.width for sheet in sheets)
    return Picture(width, y - GAP, shapes, "Worksheet", sheets[0].description)


def own_page(sheet: Picture) -> Picture:
    """One exercise, under a line for the student's name and above room for working."""
    end = sheet.width - 12
    header: list[Shape] = [
        Text("note", "", "Name", end - 200, 12, 12, "end"),
        Line("wire", "", [((end - 194, 18), (end, 18))], 0.6),
    ]
    return _page(column([Picture(sheet.width, 10, header), sheet]))


def shared_pages(sheets: Sequence[Picture]) -> Iterator[Picture]:
    """As many sheets on each page as fit."""
    start = 0
    for end in range(1, len(sheets) + 1):
        more = sheets[start : end + 1]
        width, height = max(s.width for s in more), sum(s.height + GAP for s in more)
        if end == len(sheets) or width > WIDEST_UPRIGHT or height > WIDEST_UPRIGHT * RATIO:
            yield _page(column(sheets[start:end]))
            start = end


def _page(content: Picture) -> Picture:
    lying = content.width > max(WIDEST_UPRIGHT, content.height)
    shape = 1 / RATIO if lying else RATIO
    width = max(content.width / (1 - 2 * MARGIN), content.height / (shape - 2 * MARGIN))
    shapes = [x.moved((width - content.width) / 2, MARGIN * width) for x in content.shapes]
    return Picture(width, width * shape, shapes, content.title)
