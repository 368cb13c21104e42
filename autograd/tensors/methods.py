"""The spellings of the array operations: `t.sum(0)` and `np.sum(t, 0)` call the same function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NoReturn, cast

import numpy as np

from ..node import Node
from ..scope import is_recording, leaves_the_graph
from . import indexing, products, rearranging, reductions, shapes
from .storage import writable


def _absent(instead: str) -> property:
    """For what those who know PyTorch reach for. A `__getattr__` would slow every attribute."""

    def refuse(self: Any) -> NoReturn:
        raise AttributeError(f"a Tensor has no such method: use {instead}")

    return property(refuse)


class Methods:
    """What a Tensor has in common with a NumPy array."""

    __slots__ = ()
    __pandas_priority__ = 5000  # `series * tensor` is ours to record
    _array: np.ndarray
    peek: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype

    @property
    def T(self) -> Any:
        return shapes.transpose(self)

    @property
    def mT(self) -> Any:
        """Each matrix of a batch transposed."""
        return shapes.swapaxes(self, -1, -2)

    reshape, transpose, swapaxes = shapes.reshape, shapes.transpose, shapes.swapaxes
    squeeze, expand_dims, broadcast_to = shapes.squeeze, shapes.expand_dims, shapes.broadcast_to
    ravel, flatten, astype = shapes.ravel, rearranging.flatten, shapes.astype
    repeat, tile, flip = rearranging.repeat_method, rearranging.tile, rearranging.flip
    roll, diag, trace = rearranging.roll, rearranging.diag, rearranging.trace
    tril, triu = rearranging.tril, rearranging.triu
    split, pad, dot = shapes.split, shapes.pad, products.dot
    sum, mean, var, std = reductions.sum, reductions.mean, reductions.var, reductions.std
    max, min, norm, cumsum = reductions.max, reductions.min, reductions.norm, reductions.cumsum
    softmax, log_softmax = reductions.softmax, reductions.log_softmax
    logsumexp, prod = reductions.logsumexp, reductions.prod
    __getitem__ = indexing.index

    view, unsqueeze = _absent(".reshape(...)"), _absent(".expand_dims(axis)")
    permute, numpy, numel = _absent(".transpose(*axes)"), _absent(".data"), _absent(".size")
    clamp, masked_fill = _absent(".clip(min, max)"), _absent("ag.where(mask, number, x)")
    clone = copy = _absent("Tensor(x) to keep the gradient, or Tensor(x.data) for a new leaf")
    zero_ = fill_ = copy_ = _absent(".data[...] = numbers")
    requires_grad_ = _absent(".requires_grad = True")
    gather = _absent("an index, as in x[np.arange(len(x)), classes]")

    def argmax(self, axis: Any = None, *, keepdims: bool = False) -> Any:
        """Where the largest is. A place has no gradient, so this is a bare array."""
        return self.peek().argmax(axis, keepdims=keepdims)

    def argmin(self, axis: Any = None, *, keepdims: bool = False) -> Any:
        """Where the smallest is."""
        return self.peek().argmin(axis, keepdims=keepdims)

    def item(self) -> float:
        """The bare number of a Tensor that has one."""
        if self.size != 1:
            raise ValueError(
                f"a Tensor of shape {self.shape} is not one number: index it or reduce it first"
            )
        return self.peek().item()

    def tolist(self) -> Any:
        """The bare numbers as nested lists."""
        return self.peek().tolist()

    def __bool__(self) -> bool:
        leaves_the_graph("bool")
        return self.item() != 0.0

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a Tensor of shape () has no length or items; its number is .item()")
        return len(self._array)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        if self.size == 1:
            return format(self.item(), spec)
        return np.array2string(self.peek(), formatter={"all": lambda x: format(x, spec)})

    def __setitem__(self, key: Any, numbers: Any) -> None:
        leaves_the_graph("write")
        if is_recording():
            raise TypeError(
                "a Tensor cannot be changed in place. To keep gradients, build a new one with "
                "ag.where, ag.stack or ag.concatenate; to change the bare numbers, use "
                ".data[...] = ..., or put the line inside `with ag.no_grad():`"
            )
        array = writable(cast(Node, self).data, ".data")
        array[key] = numbers.snapshot() if isinstance(numbers, Node) else numbers

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "np.asarray or np.array would drop the gradient of this Tensor. To join Tensors, use "
            "ag.stack or ag.concatenate; with pandas, write frame.to_numpy() @ tensor. "
            "For the bare numbers, use .data"
        )


def _bare(function: Any, read: Callable[[Any], Any]) -> Callable[..., Any]:
    """For a NumPy function whose result has no gradient to lose."""

    def call(*args: Any, **options: Any) -> Any:
        return function(*[read(x) if isinstance(x, Node) else x for x in args], **options)

    return call


def _keywords_only(function: Any) -> Callable[..., Any]:
    """NumPy's third argument is a `dtype` or an `out`, which must not be read as `keepdims`."""
    return lambda a, axis=None, **options: function(a, axis, **options)


_ARRAY_FUNCTIONS = {
    **{
        getattr(np, name): _bare(getattr(np, name), lambda x: x.output)
        for name in "shape ndim size zeros_like ones_like".split()
    },
    **{
        getattr(np, name): _bare(getattr(np, name), lambda x: x.peek() if x.is_array else x.data)
        for name in "argmax argmin argsort isnan isinf isfinite "
        "allclose isclose array_equal".split()
    },
    **{
        getattr(np, name): getattr(shapes, name)
        for name in "ravel transpose swapaxes squeeze expand_dims broadcast_to astype "
        "stack concatenate split pad".split()
    },
    **{
        getattr(np, name): _keywords_only(getattr(reductions, name))
        for name in "sum prod mean max min var std cumsum".split()
    },
    **{getattr(np, name): getattr(products, name) for name in "matmul dot outer einsum".split()},
    **{
        getattr(np, name): getattr(rearranging, name)
        for name in "repeat tile flip roll diag trace tril triu".split()
    },
    np.reshape: lambda a, shape: shapes.reshape(a, shape),
    np.amax: _keywords_only(reductions.max),
    np.amin: _keywords_only(reductions.min),
    np.linalg.norm: reductions.norm,
    np.hstack: lambda parts: shapes.concatenate(parts, axis=min(np.ndim(parts[0]) - 1, 1)),
    np.vstack: lambda parts: shapes.concatenate([x if np.ndim(x) > 1 else [x] for x in parts]),
}
Node.numpy_functions.update(_ARRAY_FUNCTIONS)
