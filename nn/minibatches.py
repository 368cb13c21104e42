"""Which rows each step of training gets."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .layers.normalization import BatchNorm1d
from .module import Module


class Batches(NamedTuple):
    """The next `count` batches, all of one `size`. With a `stride` of 0 they are the same rows."""

    order: np.ndarray | None  # the shuffled rows
    start: int
    size: int
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    stride: int

    def of(self, data: Any, count: int = 1) -> Any:
        """The rows of the first `count` batches."""
        span = slice(self.start, self.start + self.stride * (count - 1) + self.size)
        if self.order is None:
            return data[span]
        rows = self.order[span]
        return data.take(rows, 0) if type(data) is np.ndarray else data[rows]  # `take` is faster


def batch_sizes(model: Module, rows: int, size: int | None) -> list[int]:
    """Of the batches of an epoch. Only the last may differ from the others."""
    full, rest = divmod(rows, size := min(int(size or rows), rows))
    sizes = [size] * full + ([rest] if rest else [])
    has_batch_norm = any(isinstance(module, BatchNorm1d) for module in model.modules())
    if len(sizes) > 1 and sizes[-1] == 1 and has_batch_norm:
        sizes[-2:] = [size + 1]  # one row has no variance, so it joins the batch before it
    return sizes


def batches_from(step: int, sizes: list[int], order: np.ndarray | None) -> Batches:
    """The batches of one size that come next, after `step` steps of an epoch."""
    size, left = sizes[step], len(sizes) - step
    return Batches(order, step * sizes[0], size, left if sizes[-1] == size else left - 1, size)
