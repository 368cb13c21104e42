"""Where on its edge each weight's tag goes, so that no two overlap and each is plainly its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..layout.picture import Bounds, Point

Edge = tuple[Point, Point]
_ALONG = [step / 40 for step in range(4, 37)]
CLEAR = 11.0  # pixels from the centre of a tag to any other edge, at least


def place_tags(
    edges: Sequence[Edge], width: float, height: float, taken: Sequence[Bounds]
) -> list[Point] | None:
    """The centre of each tag, or None if they do not fit. `taken` is what they must not cover."""
    choices = [_choices(edge, edges, width, height, taken) for edge in edges]
    placed: dict[int, Point] = {}
    while len(placed) < len(edges):
        waiting = (at for at in range(len(edges)) if at not in placed)
        at = min(waiting, key=lambda at: len(choices[at]))
        if not choices[at]:
            return None
        x, y = placed[at] = choices[at][0]
        choices = [
            [p for p in points if abs(p[0] - x) >= width + 4 or abs(p[1] - y) >= height + 3]
            for points in choices
        ]
    return [placed[at] for at in range(len(edges))]


def _choices(
    edge: Edge, edges: Sequence[Edge], width: float, height: float, taken: Sequence[Bounds]
) -> list[Point]:
    """Best first: hiding no other edge, and then near the middle, or just before it."""
    (left, top), (right, bottom) = edge
    ranked = []
    for along in _ALONG:
        x, y = left + along * (right - left), top + along * (bottom - top)
        across, down = width / 2 + 4, height / 2 + 2
        if any(a - across < x < c + across and b - down < y < d + down for a, b, c, d in taken):
            continue
        hidden, nearest = 0.0, math.inf
        for (x0, y0), (x1, y1) in (other for other in edges if other is not edge):
            slope = (y1 - y0) / (x1 - x0)
            apart = abs(y0 + slope * (x - x0) - y)
            hidden += max(down + abs(slope) * across - apart, 0)
            nearest = min(nearest, apart / math.hypot(1, slope))
        if nearest >= CLEAR:
            ranked.append((hidden + 10 * abs(along - 0.495), (x, y)))
    return [point for _, point in sorted(ranked)]
