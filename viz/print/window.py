"""Showing a part of a picture that is too large for a slide, and where that part is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..layout.picture import Bounds, Line, Picture, Point, Rect, Shape, Stroke, Text

_PIECES = 24  # straight ones, into which a curve that crosses the window's edge is cut


def window_on(picture: Picture, wanted: Iterable[Bounds], width: float, height: float) -> Bounds:
    """A window of that size with the first of `wanted` in it, and as many of the others as fit."""
    first, *others = [*wanted] or [(0, 0, 0, 0)]
    for other in others:
        both = (*map(min, first[:2], other[:2]), *map(max, first[2:], other[2:]))
        if both[2] - both[0] <= width - 20 and both[3] - both[1] <= height - 20:
            first = both

    def start(low: float, high: float, size: float, whole: float) -> float:
        if whole <= size:
            return (whole - size) / 2
        return min(max((low + high - size) / 2, 0), whole - size)

    left = start(first[0], first[2], width, picture.width)
    top = start(first[1], first[3], height, picture.height)
    return left, top, left + width, top + height


def clipped(shapes: Sequence[Shape], window: Bounds) -> Iterator[Shape]:
    """What is seen through the window. A number or a matrix is shown whole or not at all."""
    whole = [_inside(x.bounds[:2], window) and _inside(x.bounds[2:], window) for x in shapes]
    cut = [shape for shape, seen in zip(shapes, whole) if not seen]
    # A neuron whose circle is in view stays, though its caption or its bias may not.
    broken = {_unit(x) for x in cut if "unit" not in x.data or x.role == "gate"} - {None}
    frames = [x for x in cut if isinstance(x, Rect)]
    gone = [x.bounds for x in frames if _unit(x) or x.role not in ("box", "gate", "stack")]
    for shape, seen in zip(shapes, whole):
        left, top, right, bottom = shape.bounds
        if _unit(shape) in broken:
            if isinstance(shape, Rect) and shape.role == "gate":  # its wires have to end somewhere
                arcs = [part for stroke in shape.strokes for part in _cut(stroke, window)]
                yield from [Line("key", shape.of, arcs)] if arcs else []
            continue
        if seen and isinstance(shape, Text) and any(_inside((shape.x, shape.y), x) for x in gone):
            continue  # it is written on something that is not shown
        if right < window[0] or bottom < window[1] or left > window[2] or top > window[3]:
            continue
        if seen:
            yield shape
        elif isinstance(shape, Line):
            if strokes := [part for stroke in shape.strokes for part in _cut(stroke, window)]:
                yield shape.but(strokes=strokes)
        elif isinstance(shape, Rect) and shape.role in ("box", "gate"):
            x, y = max(left, window[0]), max(top, window[1])
            width, height = min(right, window[2]) - x, min(bottom, window[3]) - y
            yield shape.but(x=x, y=y, width=width, height=height, radius=0.0)


def _unit(shape: Shape) -> tuple[str, str] | None:
    """The neuron, the matrix or the round gate that this shape is a part of."""
    if "unit" in shape.data:
        return "unit", shape.data["unit"]
    if "element" in shape.classes or "outline" in shape.classes:
        return "matrix", shape.of
    is_round = isinstance(shape, Rect) and 2 * shape.radius >= shape.height - 1
    return (
        ("gate", shape.of)
        if shape.role == "symbol" or (shape.role == "gate" and is_round)
        else None
    )


def _inside(point: Point, window: Bounds) -> bool:
    return window[0] <= point[0] <= window[2] and window[1] <= point[1] <= window[3]


def _cut(stroke: Stroke, window: Bounds) -> Iterator[Stroke]:
    if all(_inside(point, window) for point in stroke):
        yield stroke
    elif len(stroke) == 4:
        points = [_on_curve(stroke, at / _PIECES) for at in range(_PIECES + 1)]
        for piece in zip(points, points[1:]):
            yield from _cut(piece, window)
    else:
        (x, y), (far_x, far_y) = stroke
        enters, leaves = 0.0, 1.0
        for start, move, low, high in (x, far_x - x, *window[::2]), (y, far_y - y, *window[1::2]):
            if move:
                first, last = sorted(((low - start) / move, (high - start) / move))
                enters, leaves = max(enters, first), min(leaves, last)
            elif not low <= start <= high:
                return
        if enters < leaves:
            yield tuple((x + t * (far_x - x), y + t * (far_y - y)) for t in (enters, leaves))


def _on_curve(curve: Stroke, t: float) -> Point:
    weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
    x, y = (sum(w * point[axis] for w, point in zip(weights, curve)) for axis in (0, 1))
    return x, y


def overview(picture: Picture, zoom: float) -> list[Shape]:
    """The whole circuit, small, in two shapes however large it is: its wires and its gates."""
    wires = [x for line in picture.shapes if isinstance(line, Line) for x in line.strokes]
    gates = [x for x in picture.shapes if isinstance(x, Rect) and x.role == "gate"]
    outlines = [stroke for gate in gates for stroke in gate.strokes]
    drawn = [Line("overview", "", wires), Line("overview-gate", "", outlines)]
    return [line.scaled(zoom).but(width=0.7) for line in drawn if line.strokes]
