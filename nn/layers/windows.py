"""An image as its windows ("im2col"), and the way back. Each is the other's backward step."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ... import autograd as ag

Ints = tuple[int, ...]


class Windows(NamedTuple):
    """How a window slides over an image. Each field has one entry for each of the image's axes."""

    size: Ints
    stride: Ints
    dilation: Ints
    before: Ints  # the padding
    after: Ints

    @lru_cache(64)  # noqa: B019
    def places(self, image: Ints) -> Ints:
        """How many places the window takes along each axis."""
        return tuple(
            (n + a + b - d * (k - 1) - 1) // s + 1 for n, k, s, d, a, b in zip(image, *self)
        )

    @lru_cache(64)  # noqa: B019
    def border(self, image: Ints) -> tuple[Ints, tuple[slice, ...]]:
        """The shape of the padded image, and where the image lies in it."""
        shape = tuple(a + n + b for n, a, b in zip(image, self.before, self.after))
        return shape, tuple(slice(a, a + n) for n, a in zip(image, self.before))

    @lru_cache(64)  # noqa: B019
    def taps(self, image: Ints) -> list[tuple[slice, ...]]:
        """For each cell of the window, the pixels of the padded image that it passes over."""
        axes = zip(self.places(image), self.size, self.stride, self.dilation)
        runs = [[slice(i * d, i * d + (n - 1) * s + 1, s) for i in range(k)] for n, k, s, d in axes]
        return list(itertools.product(*runs))


def _unfold(x: np.ndarray, windows: Windows, fill: float = 0.0) -> np.ndarray:
    """(N, C, *image) → (C, cells, *places, N). With the batch last, each copy is of long runs."""
    batch, channels, *image = x.shape
    shape, inside = windows.border(x.shape[2:])
    padded = pixels = np.ascontiguousarray(x.transpose(*range(1, x.ndim), 0))
    if shape != x.shape[2:]:
        padded = np.full_like(x, fill, order="C", shape=(channels, *shape, batch))
        padded[:, *inside] = pixels
    taps = windows.taps(x.shape[2:])
    places = windows.places(tuple(image))
    cells = np.empty_like(x, order="C", shape=(channels, len(taps), *places, batch))
    for cell, tap in enumerate(taps):
        cells[:, cell] = padded[:, *tap]
    return cells


def _fold(cells: np.ndarray, windows: Windows, image: Ints) -> np.ndarray:
    """Each cell added back onto its pixel. A pixel in several windows is a fork."""
    shape, inside = windows.border(image)
    padded = np.zeros((len(cells), *shape, cells.shape[-1]), cells.dtype)
    for cell, tap in enumerate(windows.taps(image)):
        padded[:, *tap] += cells[:, cell]
    return padded[:, *inside].transpose(-1, *range(padded.ndim - 1))


UNFOLD = ag.Op(
    "unfold",
    "im2col",
    _unfold,
    [lambda g, x, out, windows, fill=0.0: FOLD(g, windows=windows, image=x.shape[2:])],
)
FOLD = ag.Op(
    "fold", "col2im", _fold, [lambda g, x, out, windows, image: UNFOLD(g, windows=windows)]
)
