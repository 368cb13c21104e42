"""A picture that is too wide, broken into rows as a line of text is.

It is cut only where nothing is written and every wire runs level. A wire that is cut ends in a
letter, and goes on from its name and that letter in the next row.
"""

from __future__ import annotations

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, pairwise, product
from string import ascii_uppercase
from typing import NamedTuple

from ..circuit.circuit import Circuit
from ..traces.numbers import size
from .captions import MARGIN
from .lettering import SMALL
from .levels import PADDING, TITLE
from .picture import Line, Picture, Point, Rect, Shape, Text, printable, text_width

WIDTH = 1_400  # at this width, numbers are 10 px high in a 1,000 px column
WIDEST = 1_575  # up to here, a single row is still the better picture
NARROW = 1_200  # in place of both for tensors, whose ranges are written smaller
MOST_CUT = 10  # wires at the end of one row
LONGEST_NAME = 18  # characters of a name that stand beside a letter
LETTER = 42.0  # the room for a letter at the end of a row
STUB, GAP = 10.0, 30.0  # a cut wire's overhang, and the space between rows
ROW, WIRE, BOX, APART = 350, 1_200, 60, 200  # costs; see `_places`
NOTE = "A wire that ends in a letter goes on from that letter in the next row."

Stroke = tuple[Point, ...]
Span = tuple[int, float, float]  # a row, and from where to where
Row = list[tuple[int, Shape]]  # each shape with its place in the painting order


class Place(NamedTuple):
    """Where a row may end, what that costs, and the next row's room for the cut wires' names."""

    x: float
    cost: float = 0.0
    room: float = 0.0


def is_narrow(circuit: Circuit) -> bool:
    """Whether many of the numbers are the ranges of tensors, and so written small."""
    made = [wire for wire in circuit.wires if wire.gate]
    tensors = sum((wire.count == 1 or wire.is_list) and size(wire.value) > 1 for wire in made)
    lists = sum(wire.is_list for wire in circuit.wires)
    return circuit.numbers and (3 * tensors >= len(made) or lists > 1)


def wrapped(picture: Picture, circuit: Circuit) -> Picture | None:
    """The same shapes in rows. None if one row will do, or if too many wires would be cut."""
    narrow = picture.width > NARROW and is_narrow(circuit)
    if picture.width <= WIDEST and not narrow:
        return None
    names = {wire.id: _shortened(wire.name) for wire in circuit.wires}
    places = _breaks(picture, names, NARROW if narrow else WIDTH)
    if not places:
        return None
    cuts = [place.x for place in places]
    rows: list[Row] = [[] for _ in range(len(cuts) + 1)]
    for at, shape in enumerate(picture.shapes):
        for row, part in _parts(shape, cuts):
            rows[row].append((at, part))
    for row, label in [*_letters(picture, cuts, names), *_titles(picture, cuts)]:
        rows[row].append((len(picture.shapes), label))

    placed: dict[int, list[Shape]] = defaultdict(list)
    width, y = 0.0, MARGIN
    for row, start in zip(map(_squeezed, map(_trimmed, rows)), [Place(MARGIN), *places]):
        _, tops, rights, bottoms = zip(*(part.bounds for _, part in row))
        shift, top = MARGIN + start.room - start.x, min(tops)
        for at, part in row:
            placed[at].append(part.moved(shift, y - top))
        width, y = max(width, max(rights) + shift), y + max(bottoms) - top + GAP
    shapes: list[Shape] = []
    for _, parts in sorted(placed.items()):  # in the old painting order, each wire in one piece
        strokes = [stroke for part in parts if isinstance(part, Line) for stroke in part.strokes]
        shapes += [parts[0].but(strokes=strokes)] if strokes else parts
    return Picture(width + MARGIN, y - GAP + MARGIN, shapes)


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"


def _breaks(picture: Picture, names: Mapping[str, str], widest: float) -> list[Place]:
    """Where each row ends. As in typesetting, the cheapest way to reach each place is kept."""
    places = [Place(MARGIN), *_places(picture, names), Place(picture.width - MARGIN)]
    best: list[tuple[float, int]] = [(0.0, 0)]  # the cost so far, and where that row began
    for at, end in enumerate(places[1:], 1):
        ways = [(math.inf, 0)]
        for before in range(at - 1, -1, -1):
            start = places[before]
            if end.x - start.x > widest:
                break
            spare = widest - 2 * MARGIN - 1 - (start.room + end.x - start.x + LETTER)
            if spare >= 0:
                ways.append((best[before][0] + ROW + end.cost + spare**2 / widest / 2, before))
        best.append(min(ways))
    chosen, (cost, at) = [], best[-1]
    while at and cost < math.inf:
        chosen.append(places[at])
        at = best[at][1]
    return chosen[::-1]


def _places(picture: Picture, names: Mapping[str, str]) -> Iterator[Place]:
    """A second cut wire costs more than a row, so that a skip connection stays whole.

    A box that is cut costs a little, and so does parting a gate from the numbers that it gives.
    """
    solid: list[tuple[float, float, str]] = []
    wires: list[tuple[float, float, float]] = []
    boxes: list[tuple[float, float]] = []
    for shape in picture.shapes:
        left, _, right, _ = shape.bounds
        if isinstance(shape, Line) and "wire" in shape.data:
            room = LETTER + text_width(names.get(shape.data["wire"], ""), SMALL)
            for stroke in shape.strokes:
                wires.append((stroke[0][0], stroke[-1][0], room))
                solid += [] if _is_level(stroke) else [(stroke[0][0], stroke[-1][0], "bend")]
        elif shape.role == "box":
            boxes.append((left, right))
            solid += [(left, left + 30, "box"), (right - 30, right, "box")]
        else:
            solid.append((left, right, shape.role))
    wires.sort(reverse=True)
    passing: list[tuple[float, float, float]] = []
    reached, last = MARGIN, ""
    for left, right, role in sorted(solid):
        if left - reached >= 3:
            x = (reached + left) / 2
            while wires and wires[-1][0] <= x:
                passing.append(wires.pop())
            passing = [wire for wire in passing if wire[1] > x]
            if 0 < len(passing) <= MOST_CUT:
                cost = WIRE * (len(passing) - 1) + BOX * sum(
                    start < x < end for start, end in boxes
                )
                cost += APART if last in ("gate", "stack", "name") else 0
                yield Place(x, cost, max(room for _, _, room in passing))
        if right > reached:
            reached, last = right, role


def _trimmed(row: Row) -> Row:
    """The row with each box only as tall as what it holds in this row."""
    shapes = [shape for _, shape in row]
    bounds = [shape.bounds for shape in shapes]
    boxes = [(at, x) for at, x in enumerate(shapes) if isinstance(x, Rect) and x.role == "box"]
    titles = {shape.of: at for at, shape in enumerate(shapes) if shape.role == "title"}
    for at, box in sorted(boxes, key=lambda found: found[1].height):  # inner ones first
        left, top, right, bottom = bounds[at]
        held = [
            (above, below)
            for other, (start, above, end, below) in enumerate(bounds)
            if start < right and end > left and top < above and below < bottom
            if other != titles.get(box.of)
        ]
        if not held:
            continue
        new_top = max(top, min(above for above, _ in held) - TITLE - PADDING - 2)
        new_bottom = min(bottom, max(below for _, below in held) + PADDING + 2)
        shapes[at] = box.but(y=new_top, height=new_bottom - new_top)
        bounds[at] = shapes[at].bounds
        if (title := titles.get(box.of)) is not None:
            shapes[title] = shapes[title].moved(0, new_top - top)
            bounds[title] = shapes[title].bounds
    return [(at, shape) for (at, _), shape in zip(row, shapes)]


def _squeezed(row: Row) -> Row:
    """The row without the wide empty bands that other rows needed. Curves across them flatten."""
    bands: list[tuple[float, float]] = []
    for _, shape in row:
        _, top, _, bottom = shape.bounds
        is_curve = isinstance(shape, Line) and all(len(stroke) > 2 for stroke in shape.strokes)
        only_ends = is_curve or shape.role == "box"
        bands += [(top, top), (bottom, bottom)] if only_ends else [(top, bottom)]
    bands.sort()
    starts, lifts, reached = [-math.inf], [0.0], bands[0][1]
    for top, bottom in bands:
        if top - reached > 2 * GAP:
            starts.append(top - 1)
            lifts.append(lifts[-1] + top - reached - GAP)
        reached = max(reached, bottom)

    def lifted(y: float) -> float:
        return y - lifts[bisect(starts, y) - 1]

    def squeezed(shape: Shape) -> Shape:
        _, top, _, bottom = shape.bounds
        if isinstance(shape, Line):
            return shape.but(strokes=[tuple((x, lifted(y)) for x, y in s) for s in shape.strokes])
        if shape.role == "box":
            return shape.but(y=lifted(top), height=lifted(bottom) - lifted(top))
        return shape.moved(0, lifted(top) - top)

    return [(at, squeezed(shape)) for at, shape in row] if len(lifts) > 1 else row


def _is_level(stroke: Stroke) -> bool:
    return abs(stroke[0][1] - stroke[-1][1]) < 0.01


def _spans(left: float, right: float, cuts: list[float], more: float) -> Iterator[Span]:
    """The rows between two x, each with its part of that span, `more` longer at a cut."""
    first, last = bisect(cuts, left), bisect(cuts, right)
    for row, (start, end) in enumerate(pairwise([left, *cuts[first:last], right]), first):
        yield row, start - more * (row > first), end + more * (row < last)


def _parts(shape: Shape, cuts: list[float]) -> Iterator[tuple[int, Shape]]:
    if isinstance(shape, Line) and "wire" in shape.data:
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


def _letters(
    picture: Picture, cuts: list[float], names: Mapping[str, str]
) -> Iterator[tuple[int, Shape]]:
    """One for each wire that is cut, from the top down, on both sides of the cut."""
    ends = [
        (row, stroke[0][1], line.of, names.get(line.data.get("wire", ""), ""))
        for line in picture.shapes
        if isinstance(line, Line)
        for stroke in line.strokes
        for row in range(bisect(cuts, stroke[0][0]), bisect(cuts, stroke[-1][0]))
    ]
    letters = ("".join(word) for n in count(1) for word in product(ascii_uppercase, repeat=n))
    for (row, y, of, name), letter in zip(sorted(ends), letters):
        text = f"({letter})"
        yield row, Text("link", of, text, cuts[row] + STUB + 4, y, SMALL, "start")
        yield row + 1, Text("link", of, text, cuts[row] - STUB - 4, y, SMALL, "end")
        if name:
            before = cuts[row] - STUB - 8 - text_width(text, SMALL)
            yield row + 1, Text("shape", of, name, before, y, SMALL, "end", classes=("continued",))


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
