"""Where on its edge each weight's tag goes, so that no two overlap and each is plainly its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..layout.picture import Bounds, Point

CLEAR = 11.0  # pixels from the centre of a tag to any other edge, at least
_ALONG = np.arange(4, 37) / 40  # the places that are tried on each edge


def place_tags(
    edges: Sequence[tuple[Point, Point]], width: float, height: float, taken: Sequence[Bounds]
) -> list[Point] | None:
    """The centre of each tag, or None if they do not fit. `taken` is what they must not cover.

    A place is the better the less it hides of other edges, and the nearer it is to the middle.
    """
    left, top, right, bottom = np.array(edges).reshape(-1, 4).T
    x = left[:, None] + np.outer(right - left, _ALONG)  # a row for each edge
    y = top[:, None] + np.outer(bottom - top, _ALONG)
    xs, ys = x[..., None], y[..., None]  # the last axis is for what is in the way
    across, down = width / 2 + 4, height / 2 + 2
    a, b, c, d = np.array(taken).T
    covers = ((a - across < xs) & (xs < c + across) & (b - down < ys) & (ys < d + down)).any(-1)
    slopes = (bottom - top) / (right - left)
    apart = abs(top + slopes * (xs - left) - ys)
    apart[range(len(edges)), :, range(len(edges))] = np.inf  # from its own edge
    hidden = np.maximum(down + abs(slopes) * across - apart, 0).sum(-1)
    costs = (hidden + 10 * abs(_ALONG - 0.495)).round(6)
    costs[covers | (apart / np.hypot(1, slopes) < CLEAR).any(-1)] = np.inf
    placed: dict[int, Point] = {}
    while waiting := [edge for edge in range(len(edges)) if edge not in placed]:
        choices = np.isfinite(costs).sum(1)
        edge = min(waiting, key=choices.__getitem__)
        if not choices[edge]:
            return None
        best = costs[edge].argmin()
        placed[edge] = float(x[edge, best]), float(y[edge, best])
        costs[(abs(x - x[edge, best]) < width + 4) & (abs(y - y[edge, best]) < height + 3)] = np.inf
    return [placed[edge] for edge in range(len(edges))]
