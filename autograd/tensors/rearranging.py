"""Repeats, flips, rolls, diagonals and triangles. Each is an index or a `where`, so has no rule."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from .. import gates
from .indexing import SCATTER
from .op import along, as_operand, axes_of
from .reductions import sum as total
from .shapes import broadcast_to, ravel, reshape, transpose


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Any:
    """Each element `repeats` times in a row, as in NumPy. (PyTorch's `repeat` is `tile`.)

    >>> ag.repeat(Tensor([1, 2]), 2).data
    array([1., 1., 2., 2.])
    """
    x = ravel(x) if axis is None else as_operand(x)
    (axis,) = axes_of("repeat", x.shape, axis)
    return x[along(axis, np.arange(x.shape[axis]).repeat(repeats))]


def repeat_method(x: Any, repeats: Any, *more: Any, axis: int | None = None) -> Any:
    """`ag.repeat`, with the axis given by name."""
    if more:
        raise TypeError(
            "NumPy and PyTorch read .repeat(a, b) differently. For each element a times, write "
            ".repeat(a, axis=b); for copies of the whole, .tile((a, b))"
        )
    return repeat(x, repeats, axis)


def tile(x: Any, reps: Any) -> Any:
    """Copies of the whole, `reps` of them along each axis.

    >>> ag.tile(Tensor([1, 2]), 2).data
    array([1., 2., 1., 2.])
    """
    x = as_operand(x)
    counts = [*map(operator.index, reps if np.iterable(reps) else [reps])]
    sizes = [1] * (len(counts) - x.ndim) + [*x.shape]
    counts = [1] * (x.ndim - len(counts)) + counts
    spaced = reshape(x, [n for size in sizes for n in (1, size)])
    copies = broadcast_to(spaced, [n for pair in zip(counts, sizes) for n in pair])
    return reshape(copies, [count * size for count, size in zip(counts, sizes)])


def flip(x: Any, axis: Any = None) -> Any:
    """In reverse order along the given axes, or along all.

    >>> ag.flip(Tensor([1, 2, 3])).data
    array([3., 2., 1.])
    """
    x = as_operand(x)
    axes = axes_of("flip", x.shape, axis)
    key = tuple(slice(None, None, -1 if i in axes else None) for i in range(x.ndim))
    return x[key] if key else x


def roll(x: Any, shift: Any, axis: Any = None) -> Any:
    """Moved `shift` places along `axis`; what falls off the end comes back at the start.

    >>> ag.roll(Tensor([1, 2, 3]), 1).data
    array([3., 1., 2.])
    """
    x = as_operand(x)
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), x.shape)
    for places, one in np.broadcast(shift, axis):
        (one,) = axes_of("roll", x.shape, one)
        x = x[along(one, np.roll(np.arange(x.shape[one]), operator.index(places)))]
    return x


def flatten(x: Any, start_dim: int = 0, end_dim: int = -1) -> Any:
    """The axes from `start_dim` to `end_dim` merged into one, as in PyTorch.

    >>> Tensor(np.zeros((5, 2, 3))).flatten(1).shape
    (5, 6)
    """
    x = as_operand(x)
    shape = x.shape or (1,)
    (start,), (end,) = axes_of("flatten", shape, start_dim), axes_of("flatten", shape, end_dim)
    if start > end:
        raise ValueError(f"flatten's start_dim={start_dim} comes after its end_dim={end_dim}")
    return reshape(x, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


def _diagonal(rows: int, columns: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The index of the diagonal that is `k` places above the main one."""
    row = np.arange(max(-operator.index(k), 0), min(rows, columns - k))
    return row, row + k


def diag(x: Any, k: int = 0) -> Any:
    """A matrix's diagonal, or the matrix with a vector on its diagonal; `k` places above it.

    >>> ag.diag(Tensor([1, 2])).data
    array([[1., 0.],
           [0., 2.]])
    """
    x = as_operand(x)
    if x.ndim == 2:
        return x[_diagonal(x.shape[0], x.shape[1], k)]
    if x.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, got shape {x.shape}")
    size = len(x) + abs(k)
    return SCATTER(x, keys=(_diagonal(size, size, k),), shape=(size, size))


def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The sum along a diagonal.

    >>> ag.trace(Tensor([[1, 2], [3, 4]])).item()
    5.0
    """
    x = _matrices("trace", x)
    pair = axes_of("trace", x.shape, (axis1, axis2))
    if pair != (0, 1):
        x = transpose(x, (*pair, *[i for i in range(x.ndim) if i not in pair]))
    return total(x[_diagonal(x.shape[0], x.shape[1], offset)], 0)


def tril(x: Any, k: int = 0) -> Any:
    """Each matrix with zeros above its diagonal `k`.

    >>> ag.tril(Tensor([[1, 2], [3, 4]])).data
    array([[1., 0.],
           [3., 4.]])
    """
    x = _matrices("tril", x)
    return gates.where(np.tri(x.shape[-2], x.shape[-1], k, bool), x, 0.0)


def triu(x: Any, k: int = 0) -> Any:
    """Each matrix with zeros below its diagonal `k`.

    >>> ag.triu(Tensor([[1, 2], [3, 4]]), 1).data
    array([[0., 2.],
           [0., 0.]])
    """
    x = _matrices("triu", x)
    return gates.where(~np.tri(x.shape[-2], x.shape[-1], k - 1, bool), x, 0.0)


def _matrices(name: str, x: Any) -> Any:
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"{name} takes a matrix, or a batch of them, got shape {x.shape}")
    return x
