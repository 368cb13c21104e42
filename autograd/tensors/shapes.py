"""Operations that move numbers about. Each one's rule moves the gradient back the same way."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from .op import STACK, along, as_operand, axes_of, row


def _broadcast(x: Any, shape: tuple[int, ...]) -> np.ndarray:
    spread = np.empty(shape, x.dtype)
    spread[...] = x
    return spread


def broadcast_axes(shape: tuple[int, ...], result: tuple[int, ...]) -> tuple[int, ...]:
    """The axes of `result` along which an operand of `shape` was repeated."""
    new = len(result) - len(shape)
    return tuple([i for i, n in enumerate(result) if i < new or shape[i - new] != n])


@lru_cache(maxsize=4)
def _ones(size: int, dtype: Any) -> np.ndarray:
    return np.ones(size, dtype)


def unbroadcast(gradient: Any, shape: tuple[int, ...]) -> Any:
    """Broadcasting is a fork, one branch for each repeat, so the branches' gradients add up."""
    if gradient.shape == shape:
        return gradient
    if type(gradient) is np.ndarray and gradient.ndim > 1 and gradient.shape[-1:] == shape != (0,):
        rows = gradient if gradient.ndim == 2 else gradient.reshape(-1, *shape)
        return _ones(len(rows), rows.dtype).dot(rows)  # a bias: five times as fast
    total = gradient.sum(broadcast_axes(shape, gradient.shape))
    return total if total.shape == shape else total.reshape(shape)


# fmt: off
RESHAPE = row("reshape", "reshape", lambda x, shape: x.reshape(shape),
              [lambda g, x, out, shape: g.reshape(x.shape)], linear=True)
TRANSPOSE = row("transpose", "T", lambda x, axes: x.transpose(axes),
                [lambda g, x, out, axes: g.transpose([axes.index(i) for i in range(len(axes))])],
                linear=True)
BROADCAST = row("broadcast_to", "repeat", _broadcast,
                [lambda g, x, out, shape: unbroadcast(g, x.shape)], linear=True)
CONCATENATE = row("concatenate", "concat", lambda *parts, axis, ends: np.concatenate(parts, axis),
                  lambda i, g, parts, out, axis, ends: g[along(axis, slice(ends[i], ends[i + 1]))],
                  linear=True)
PAD = row("pad", "pad", lambda x, widths: np.pad(x, widths) if widths else x,
          [lambda g, x, out, widths:
           g[tuple(slice(a, a + n) for (a, _), n in zip(widths, x.shape))]], linear=True)
CAST = row("astype", "cast", lambda x, dtype: x.astype(dtype),
           [lambda g, x, out, dtype: g], linear=True)  # the engine casts every share back
# fmt: on


def as_tensor(node: Any) -> Any:
    """A Value as a Tensor of no axes."""
    return node if node.rank > 1 else RESHAPE(node, shape=())


def reshape(x: Any, shape: Any, *more: int) -> Any:
    """The same numbers in another shape; one size may be -1.

    >>> Tensor([1, 2, 3, 4, 5, 6]).reshape(2, -1).shape
    (2, 3)
    """
    return RESHAPE(as_operand(x), shape=_sizes(shape, *more))


def ravel(x: Any) -> Any:
    """All the numbers along one axis."""
    return reshape(x, -1)


def transpose(x: Any, axes: Any = None, *more: int) -> Any:
    """The axes in the order given, as in NumPy, or reversed.

    >>> Tensor(np.zeros((2, 3, 4))).transpose(0, 2, 1).shape
    (2, 4, 3)
    """
    x = as_operand(x)
    if axes is None:
        return TRANSPOSE(x, axes=tuple(reversed(range(x.ndim))))
    order = axes_of("transpose", x.shape, _sizes(axes, *more))
    if len(order) != x.ndim:
        raise ValueError(
            f"transpose takes an order for all {x.ndim} axes of shape {x.shape}, got {order}; "
            "to exchange two axes, use swapaxes"
        )
    if more and order == (0, 1):  # PyTorch's way to write .T, which in NumPy does nothing
        raise ValueError(
            f"transpose({axes}, {more[0]}) gives the new order of the axes, so it would change "
            "nothing; to exchange them, use .T or swapaxes"
        )
    return TRANSPOSE(x, axes=order)


def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    """Two axes exchanged.

    >>> ag.swapaxes(Tensor(np.zeros((2, 3, 4))), 0, 1).shape
    (3, 2, 4)
    """
    x = as_operand(x)
    (i,), (j,) = axes_of("swapaxes", x.shape, axis1), axes_of("swapaxes", x.shape, axis2)
    order = list(range(x.ndim))
    order[i], order[j] = j, i
    return TRANSPOSE(x, axes=tuple(order))


def squeeze(x: Any, axis: Any = None) -> Any:
    """Without the given axes of size 1, or without all of them.

    >>> ag.squeeze(Tensor([[1], [2]])).shape
    (2,)
    """
    x = as_operand(x)
    axes = axes_of("squeeze", x.shape, axis)
    if axis is not None and any(x.shape[i] != 1 for i in axes):
        raise ValueError(f"squeeze removes axes of size 1, and axis={axis} of {x.shape} is not")
    return reshape(x, [n for i, n in enumerate(x.shape) if n != 1 or i not in axes])


def expand_dims(x: Any, axis: Any) -> Any:
    """With a new axis of size 1 at each given place.

    >>> ag.expand_dims(Tensor([1, 2]), 1).shape
    (2, 1)
    """
    x = as_operand(x)
    shape = list(x.shape)
    for i in sorted(axes_of("expand_dims", x.shape, axis, extra=len(_sizes(axis)))):
        shape.insert(i, 1)
    return reshape(x, shape)


def broadcast_to(x: Any, shape: Any) -> Any:
    """Repeated to fill `shape`.

    >>> ag.broadcast_to(Tensor([1, 2]), (2, 2)).tolist()
    [[1.0, 2.0], [1.0, 2.0]]
    """
    x, shape = as_operand(x), _sizes(shape)
    if x.ndim > len(shape):
        raise ValueError(f"broadcast_to cannot take shape {x.shape} to {shape}, with fewer axes")
    return BROADCAST(x, shape=shape)


def astype(x: Any, dtype: Any) -> Any:
    """As float32 or float64."""
    if np.dtype(dtype).char not in "df":
        raise TypeError(f"only floats have gradients: for {np.dtype(dtype)}, use .data.astype")
    return CAST(as_operand(x), dtype=np.dtype(dtype))


def stack(parts: Iterable[Any], axis: int = 0) -> Any:
    """Values, or Tensors of one shape, side by side along a new axis.

    >>> a, b = Value(1), Value(2)
    >>> (ag.stack([a, b]) * [10, 20]).sum().backward()
    >>> a.grad, b.grad
    (10.0, 20.0)
    """
    parts = _parts("stack", parts)
    return STACK(*parts, axis=axes_of("stack", parts[0].shape, axis, extra=1)[0])


def concatenate(parts: Iterable[Any], axis: int | None = 0) -> Any:
    """Tensors end to end along an axis that they have.

    >>> ag.concatenate([Tensor([1, 2]), [3]]).data
    array([1., 2., 3.])
    """
    parts = _parts("concatenate", parts)
    if axis is None:
        parts, axis = [ravel(part) for part in parts], 0
    (axis,) = axes_of("concatenate", parts[0].shape, axis)
    sizes = [sum(part.shape[axis : axis + 1]) for part in parts]  # the kernel checks the shapes
    return CONCATENATE(*parts, axis=axis, ends=(0, *accumulate(sizes)))


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Cut into that many equal parts, or at those places, as in NumPy.

    >>> [part.shape for part in ag.split(Tensor(np.zeros((2, 6))), 3, axis=1)]
    [(2, 2), (2, 2), (2, 2)]
    """
    x, cuts = as_operand(x), indices_or_sections
    (axis,) = axes_of("split", x.shape, axis)
    size = x.shape[axis]
    if np.ndim(cuts) == 0:
        if cuts < 1 or size % cuts:
            raise ValueError(f"split cannot cut axis {axis} of {x.shape} into {cuts} equal parts")
        cuts = [size // cuts * i for i in range(1, cuts)]
    return [x[along(axis, slice(start, end))] for start, end in zip([0, *cuts], [*cuts, size])]


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    """With a border, as in NumPy: "constant", "edge", "reflect", "symmetric" or "wrap".

    >>> ag.pad(Tensor([1, 2]), (1, 2)).data
    array([0., 1., 2., 0., 0.])
    """
    x = as_operand(x)
    widths = tuple(map(tuple, np.broadcast_to(pad_width, (x.ndim, 2)).tolist()))
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return x[np.ix_(*[np.pad(np.arange(n), w, mode) for n, w in zip(x.shape, widths)])]
    if mode != "constant":
        raise TypeError(f"pad has no mode {mode!r}: use constant, edge, reflect, symmetric or wrap")
    padded = PAD(x, widths=widths)
    if np.any(constant_values):
        return padded + np.pad(np.zeros(x.shape, x.dtype), widths, constant_values=constant_values)
    return padded


def _sizes(first: Any, *more: int) -> tuple[Any, ...]:
    if more or type(first) is int or not np.iterable(first):
        return first, *more
    return tuple(first)


def _parts(name: str, parts: Iterable[Any]) -> list[Any]:
    operands = [as_operand(part) for part in parts]
    if not operands:
        raise ValueError(f"{name} needs at least one Value or Tensor, got an empty list")
    return operands
