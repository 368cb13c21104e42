"""Reading part of an array, at a cost that grows with the part and not with the array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..gate import Interpreter
from .op import row


class Patches(Interpreter):
    """A gradient that is zero but for some patches. The backward pass adds these up as lists.

    Were each step of `x[t]` to send back a whole array, T steps would cost T × T.
    """

    __slots__ = ("dense", "keys", "parts", "shape")
    __array_ufunc__ = None  # so `array + patches` comes to __radd__
    rank = 9

    def __init__(self, shape: tuple[int, ...], key: Any, part: Any) -> None:
        self.shape, self.keys, self.parts = shape, [key], [part]
        self.dense: Any = None

    def __add__(self, other: Any) -> Patches:
        """In place: a sum of shares has one owner, the pass that is building it."""
        if isinstance(other, Patches):
            self.keys += other.keys
            self.parts += other.parts
            other = other.dense
        if other is not None:
            self.dense = other if self.dense is None else self.dense + other
        return self

    __radd__ = __add__

    def apply(self, gate: Any, operands: Sequence[Any]) -> Patches:
        return self + operands[0]  # `node + patches`

    def total(self) -> Any:
        """The gradient in full."""
        total = SCATTER(*self.parts, keys=tuple(self.keys), shape=self.shape)
        return total if self.dense is None else total + self.dense


def add_at(total: np.ndarray, keys: Sequence[Any], parts: Sequence[Any]) -> np.ndarray:
    """`total[key] += part` for each, where an index that repeats adds every time."""
    for key, part in zip(keys, parts):
        if not any([type(k) is np.ndarray and k.dtype != bool for k in key]):
            total[key] += part
        elif len(key) == 1 and total.flags.c_contiguous:  # add.at is ten times as fast in 1-D
            width = math.prod(total.shape[1:])
            places = key[0].astype(np.intp).reshape(-1, 1) * width + np.arange(width)
            np.add.at(total.reshape(-1), places.ravel(), part.ravel())
        else:
            np.add.at(total, key, part)
    return total


def _read(x: np.ndarray, key: Any) -> np.ndarray:
    part = x[key]
    return part if part.flags.owndata else part.copy()


# fmt: off
INDEX = row("index", "[ ]", _read,
            [lambda g, x, out, key: Patches(x.shape, key, g)])
SCATTER = row("scatter", "scatter",
              lambda *parts, keys, shape: add_at(np.zeros(shape, parts[0].dtype), keys, parts),
              lambda i, g, parts, out, keys, shape: g[keys[i]])
# fmt: on


def index(x: Any, key: Any) -> Any:
    """`x[key]`, for every kind of key that NumPy takes.

    >>> x = Tensor([5, 6, 7])
    >>> x[[2, 2, 2, 0]].sum().backward()
    >>> x.grad
    array([1., 0., 3.])
    """
    return INDEX(x, key=tuple(map(_frozen, key)) if type(key) is tuple else (_frozen(key),))


def _frozen(key: Any) -> Any:
    """A part of a key as it is now: the caller may go on to change a list or an array."""
    if key is None or key is ... or isinstance(key, (int, slice, np.integer)):
        return key
    if isinstance(key, Interpreter):
        raise TypeError(
            f"an index is whole numbers or booleans, not a {type(key).__name__}; "
            "keep indices in a list or a NumPy array"
        )
    array = np.array(key)
    return array.astype(np.intp) if array.size == 0 and array.dtype != bool else array
