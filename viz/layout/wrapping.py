"""A picture that is too wide, broken into rows as a line of text is.

It is cut only where nothing is written and every wire runs level. A wire that is cut ends in a
letter, and goes on from the same letter in the next row.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, pairwise, product
from string import ascii_uppercase

from .captions import MARGIN
from .lettering import SMALL
from .picture import Line, Picture, Point, Rect, Shape, Text, text_width

WIDTH = 1_400  # at this width, numbers are 10 px high in a 1,000 px column
WIDEST = 1_575  # up to here, a single row is still the better picture
MOST_CUT = 10  # wires at the end of one row
STUB, INDENT, GAP = 10.0, 56.0, 30.0  # a cut wire's overhang, room for its letter, between rows
NOTE = "A wire that ends in a letter goes on from that letter in the next row."

Stroke = tuple[Point, ...]
Span = tuple[int, float, float]  # a row, and from where to where


def wrapped(picture: Picture) -> Picture | None:
    """The same shapes in rows. None if one row will do, or if too many wires would be cut."""
    cuts = _cuts(picture) if picture.width > WIDEST else []
    if not cuts:
        return None
    rows: list[list[tuple[int, Shape]]] = [[] for _ in range(len(cuts) + 1)]
    for at, shape in enumerate(picture.shapes):
        for row, part in _parts(shape, cuts):
            rows[row].append((at, part))
    for row, label in [*_letters(picture, cuts), *_titles(picture, cuts)]:
        rows[row].append((len(picture.shapes), label))

    placed: dict[int, list[Shape]] = defaultdict(list)
    width, y = 0.0, MARGIN
    for row, start in zip(rows, [INDENT, *cuts]):
        _, tops, rights, bottoms = zip(*(part.bounds for _, part in row))
        for at, part in row:
            placed[at].append(part.moved(INDENT - start, y - min(tops)))
        width, y = max(width, max(rights) + INDENT - start), y + max(bottoms) - min(tops) + GAP
    shapes: list[Shape] = []
    for _, parts in sorted(placed.items()):  # in the old painting order, each wire in one piece
        strokes = [stroke for part in parts if isinstance(part, Line) for stroke in part.strokes]
        shapes += [parts[0].but(strokes=strokes)] if strokes else parts
    return Picture(width + MARGIN, y - GAP + MARGIN, shapes)


def _cuts(picture: Picture) -> list[float]:
    """Where each row ends. Rows are about equally long, and break where that costs least."""
    places, cuts, start = dict(_places(picture)), [], 0.0
    room = WIDTH - 2 * INDENT
    while (rest := picture.width - start) > room + INDENT:
        even = start + rest / math.ceil(rest / room)
        near = [x for x in places if start + room / 4 < x <= start + room]
        if not near:
            return []
        start = min(near, key=lambda x: places[x] + abs(x - even))
        cuts.append(start)
    return cuts


def _places(picture: Picture) -> Iterator[tuple[float, float]]:
    """Each x at which a row may end, and its cost in pixels of unevenness."""
    solid: list[tuple[float, float, str]] = []
    wires: list[tuple[float, float]] = []
    boxes: list[tuple[float, float]] = []
    for shape in picture.shapes:
        left, _, right, _ = shape.bounds
        if isinstance(shape, Line):
            for stroke in shape.strokes:
                span = stroke[0][0], stroke[-1][0]
                wires.append(span)
                solid += [] if _is_level(stroke) else [(*span, "bend")]
        elif shape.role == "box":
            boxes.append((left, right))
            solid += [(left, left + 30, "box"), (right - 30, right, "box")]
        else:
            solid.append((left, right, shape.role))
    edges = [[sorted(span[side] for span in spans) for side in (0, 1)] for spans in (wires, boxes)]
    reached, last = MARGIN, ""
    for left, right, role in sorted(solid):
        if left - reached >= 3:
            x = (reached + left) / 2
            cut, opened = (bisect(starts, x) - bisect(ends, x) for starts, ends in edges)
            if cut <= MOST_CUT:  # a gate is best kept with the numbers that it gives
                yield x, 130 * cut + 120 * opened + 250 * (last in ("gate", "stack", "name"))
        if right > reached:
            reached, last = right, role


def _is_level(stroke: Stroke) -> bool:
    return abs(stroke[0][1] - stroke[-1][1]) < 0.01


def _spans(left: float, right: float, cuts: list[float], more: float) -> Iterator[Span]:
    """The rows between two x, each with its part of that span, `more` longer at a cut."""
    first, last = bisect(cuts, left), bisect(cuts, right)
    for row, (start, end) in enumerate(pairwise([left, *cuts[first:last], right]), first):
        yield row, start - more * (row > first), end + more * (row < last)


def _parts(shape: Shape, cuts: list[float]) -> Iterator[tuple[int, Shape]]:
    if isinstance(shape, Line):
        for stroke in shape.strokes:
            (left, y), (right, _) = stroke[0], stroke[-1]
            for row, start, end in _spans(left, right, cuts, STUB):
                part = ((start, y), (end, y)) if _is_level(stroke) else stroke
                yield row, shape.but(strokes=[part])
    elif isinstance(shape, Rect) and shape.role == "box":
        for row, start, end in _spans(shape.x, shape.x + shape.width, cuts, STUB / 2):
            yield row, shape.but(x=start, width=end - start)
    else:
        yield bisect(cuts, shape.bounds[0]), shape


def _letters(picture: Picture, cuts: list[float]) -> Iterator[tuple[int, Shape]]:
    """One for each wire that is cut, from the top down, on both sides of the cut."""
    ends = [
        (row, stroke[0][1], line.of)
        for line in picture.shapes
        if isinstance(line, Line)
        for stroke in line.strokes
        for row in range(bisect(cuts, stroke[0][0]), bisect(cuts, stroke[-1][0]))
    ]
    letters = ("".join(word) for n in count(1) for word in product(ascii_uppercase, repeat=n))
    for (row, y, of), letter in zip(sorted(ends), letters):
        yield row, Text("link", of, f"({letter})", cuts[row] + STUB + 4, y, SMALL, "start")
        yield row + 1, Text("link", of, f"({letter})", cuts[row] - STUB - 4, y, SMALL, "end")


def _titles(picture: Picture, cuts: list[float]) -> Iterator[tuple[int, Shape]]:
    """The name of a box, again in each further row that has room for it."""
    titles = {shape.of: shape for shape in picture.shapes if shape.role == "title"}
    for box in (shape for shape in picture.shapes if shape.role == "box"):
        title, (left, _, right, _) = titles[box.of], box.bounds
        assert isinstance(title, Text)
        text = f"{title.text}, continued"
        for row, start, end in [*_spans(left, right, cuts, STUB / 2)][1:]:
            if text_width(text, title.size) + 18 <= end - start:
                yield row, title.but(text=text, x=start + 9)
