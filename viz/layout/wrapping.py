"""A picture that is too wide, broken into rows as a line of text is.

It is cut only where nothing is written and every wire runs level. A wire that is cut ends in a
letter, and goes on from its name and that letter in the next row.
"""

from __future__ import annotations

import math
from bisect import bisect, bisect_left
from collections.abc import Iterator, Mapping
from itertools import count, pairwise, product
from string import ascii_uppercase
from typing import NamedTuple, TypeGuard

from ..circuit.circuit import Circuit
from .captions import MARGIN
from .lettering import SMALL
from .levels import PADDING, TITLE
from .picture import Bounds, Line, Picture, Rect, Shape, Text, printable, text_width

WIDTH = 1_400  # at this width, numbers are 10 px high in a 1,000 px column
WIDEST = 1_575  # up to here, a single row is still the better picture
NARROW = 1_200  # in place of both for tensors, whose ranges are written smaller
MOST_CUT = 10  # wires at the end of one row
LONGEST_NAME = 18  # characters of a name that stand beside a letter
LETTER = 42.0  # the room for a letter at the end of a row
STUB, GAP = 10.0, 30.0  # a cut wire's overhang, and the space between rows
LEVEL = 0.01  # a stroke that rises by less than this is level
NOTE = "A wire that ends in a letter goes on from that letter in the next row."

# What a break costs. A second cut wire is worse than another row, so skip connections stay whole.
ROW_COST = 350
WIRE_COST = 1_200  # for each cut wire but the first
STRETCH_COST = 1_100  # for a row that is a little too wide
BOX_COST = 60  # for each box that is cut
PARTING_COST = 200  # for parting a gate from the numbers that it gives

Span = tuple[int, float, float]  # a row, and from where to where
Row = list[tuple[int, Shape, Bounds]]  # each shape after its place in the painting order


class Place(NamedTuple):
    """Where a row may end, what that costs, and the next row's room for the cut wires' names."""

    x: float
    cost: float = 0.0
    room: float = 0.0


def is_narrow(circuit: Circuit) -> bool:
    """Whether many of the numbers are the ranges of tensors, and so written small."""
    made = [wire for wire in circuit.wires if wire.gate]
    tensors = sum(wire.is_tensor for wire in made)
    lists = sum(wire.is_list for wire in circuit.wires)
    return circuit.numbers and (3 * tensors >= len(made) or lists > 1)


def wrapped(picture: Picture, circuit: Circuit) -> Picture | None:
    """The same shapes in rows. None if one row will do, or if too many wires would be cut."""
    narrow = picture.width > NARROW and is_narrow(circuit)
    if picture.width <= WIDEST and not narrow:
        return None
    names = {wire.id: _shortened(wire.name) for wire in circuit.wires}
    parts = [(at, x, x.bounds) for at, shape in enumerate(picture.shapes) for x in _apart(shape)]
    places = [Place(MARGIN), *_places(parts, names), Place(picture.width - MARGIN)]
    breaks = _breaks(places, NARROW if narrow else WIDTH)
    if not breaks:
        return None
    cuts = [place.x for place in breaks]
    rows = _rows(parts, cuts)
    for row, label in [*_letters(parts, cuts, names), *_titles(picture, cuts)]:
        rows[row].append((len(picture.shapes), label, label.bounds))

    placed: list[list[Shape]] = [[] for _ in range(len(picture.shapes) + 1)]
    width, y = 0.0, MARGIN
    for row, start in zip(map(_squeezed, map(_trimmed, rows)), [places[0], *breaks]):
        _, tops, rights, bottoms = zip(*[bounds for _, _, bounds in row])
        shift, top = MARGIN + start.room - start.x, min(tops)
        for at, part, _ in row:
            placed[at].append(part.moved(shift, y - top))
        width, y = max(width, max(rights) + shift), y + max(bottoms) - top + GAP
    shapes = [shape for pieces in placed for shape in _rejoined(pieces)]
    return Picture(width + MARGIN, y - GAP + MARGIN, shapes)


def _is_wire(shape: Shape) -> TypeGuard[Line]:
    return type(shape) is Line and "wire" in shape.data


def _apart(shape: Shape) -> list[Shape]:
    """A wire as one Line for each of its strokes, since those may land in different rows."""
    if _is_wire(shape) and len(shape.strokes) > 1:
        return [shape.but(strokes=[stroke]) for stroke in shape.strokes]
    return [shape]


def _rejoined(pieces: list[Shape]) -> list[Shape]:
    if len(pieces) == 1 or not _is_wire(pieces[0]):
        return pieces
    return [pieces[0].but(strokes=[line.strokes[0] for line in filter(_is_wire, pieces)])]


def _shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"…{name[1 - LONGEST_NAME :]}"


def _breaks(places: list[Place], widest: float) -> list[Place]:
    """Where each row ends. As in typesetting, the cheapest way to reach each place is kept."""
    xs, room = [place.x for place in places], widest - 2 * MARGIN - 1 - LETTER
    stretch = widest * (WIDEST / WIDTH - 1)
    limits = [place.x - place.room + room for place in places]  # of a row that begins there
    costs, starts = [0.0], [0]  # the least cost of reaching each place, and where that row began
    for at, (x, cost, _) in enumerate(places[1:], 1):
        least, start = math.inf, 0
        for before in range(bisect_left(xs, x - room - stretch), at):
            spare = limits[before] - x
            way = costs[before] + (spare * spare / (2 * widest) if spare >= 0 else STRETCH_COST)
            if way < least and spare >= -stretch:
                least, start = way, before
        costs.append(least + ROW_COST + cost)
        starts.append(start)
    chosen, at = [], starts[-1]
    while at:
        chosen.append(places[at])
        at = starts[at]
    return chosen[::-1]


def _places(parts: Row, names: Mapping[str, str]) -> Iterator[Place]:
    """The gaps, from top to bottom of the picture, that only a few level wires run through."""
    solid: list[tuple[float, float, str]] = []
    wires: list[tuple[float, float, str]] = []
    boxes: list[tuple[float, float]] = []
    for _, shape, (left, top, right, bottom) in parts:
        if _is_wire(shape):
            wires.append((left, right, shape.data["wire"]))
            if bottom - top >= LEVEL:
                solid.append((left, right, "bend"))
        elif shape.role == "box":
            boxes.append((left, right))
            solid += [(left, left + 30, "box"), (right - 30, right, "box")]
        else:
            solid.append((left, right, shape.role))
    gates = [left for left, _, role in solid if role == "gate"] or [0.0]
    first, final = min(gates), max(gates)  # a row with no gate would be a stub
    wires.sort(reverse=True)
    passing: list[tuple[float, float, str]] = []
    reached, last = MARGIN, ""
    for left, right, role in sorted(solid):
        if left - reached >= 3 and first < left <= final:
            x = (reached + left) / 2
            while wires and wires[-1][0] <= x:
                passing.append(wires.pop())
            passing = [wire for wire in passing if wire[1] > x]
            if 0 < len(passing) <= MOST_CUT:
                cost = WIRE_COST * (len(passing) - 1)
                cost += BOX_COST * len([1 for start, end in boxes if start < x < end])
                cost += PARTING_COST if last in ("gate", "stack", "name") else 0
                longest = max([text_width(names.get(id, ""), SMALL) for _, _, id in passing])
                yield Place(x, cost, LETTER + longest)
        if right > reached:
            reached, last = right, role


def _rows(parts: Row, cuts: list[float]) -> list[Row]:
    """What each row holds. Only level wires and boxes reach over a cut."""
    rows: list[Row] = [[] for _ in range(len(cuts) + 1)]
    for at, shape, bounds in parts:
        left, top, right, _ = bounds
        row = bisect(cuts, left)
        if row == bisect(cuts, right):
            rows[row].append((at, shape, bounds))
            continue
        for row, start, end in _spans(left, right, cuts, STUB if _is_wire(shape) else STUB / 2):
            if _is_wire(shape):
                piece = shape.but(strokes=[((start, top), (end, top))])
            else:
                piece = shape.but(x=start, width=end - start)
            rows[row].append((at, piece, piece.bounds))
    return rows


def _trimmed(row: Row) -> Row:
    """The row with each box only as tall as what it holds in this row."""
    boxes = [(at, x) for at, (_, x, _) in enumerate(row) if x.role == "box" and type(x) is Rect]
    if not boxes:
        return row
    order, shapes, bounds = map(list, zip(*row))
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
    return list(zip(order, shapes, bounds))


def _squeezed(row: Row) -> Row:
    """The row without the wide empty bands that other rows needed. Curves across them flatten."""
    bands: list[tuple[float, float]] = []
    for _, shape, (_, top, _, bottom) in row:
        if shape.role == "box" or (_is_wire(shape) and len(shape.strokes[0]) > 2):
            bands += (top, top), (bottom, bottom)
        else:
            bands.append((top, bottom))
    bands.sort()
    starts, lifts, reached = [-math.inf], [0.0], bands[0][1]
    for top, bottom in bands:
        if top - reached > 2 * GAP:
            starts.append(top - 1)
            lifts.append(lifts[-1] + top - reached - GAP)
        if bottom > reached:
            reached = bottom
    if len(lifts) == 1:
        return row

    def lifted(y: float) -> float:
        return y - lifts[bisect(starts, y) - 1]

    squeezed: Row = []
    for at, shape, (left, top, right, bottom) in row:
        if isinstance(shape, Line):
            shape = shape.but(strokes=[tuple((x, lifted(y)) for x, y in s) for s in shape.strokes])
        elif shape.role == "box":
            shape = shape.but(y=lifted(top), height=lifted(bottom) - lifted(top))
        else:
            shape = shape.moved(0, lifted(top) - top)
        squeezed.append((at, shape, (left, lifted(top), right, lifted(bottom))))
    return squeezed


def _spans(left: float, right: float, cuts: list[float], more: float) -> Iterator[Span]:
    """The rows between two x, each with its part of that span, `more` longer at a cut."""
    first, last = bisect(cuts, left), bisect(cuts, right)
    for row, (start, end) in enumerate(pairwise([left, *cuts[first:last], right]), first):
        yield row, start - more * (row > first), end + more * (row < last)


def _letters(
    parts: Row, cuts: list[float], names: Mapping[str, str]
) -> Iterator[tuple[int, Shape]]:
    """One for each wire that is cut, from the top down, on both sides of the cut."""
    ends = [
        (row, y, shape.of, names.get(shape.data["wire"], ""))
        for _, shape, (left, y, right, _) in parts
        if _is_wire(shape)
        for row in range(bisect(cuts, left), bisect(cuts, right))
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
