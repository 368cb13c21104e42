"""Reading part of an array, at a cost that grows with the part and not with the array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..node import Node
from ..plumbing.dispatch import Interpreter
from ..scope import tracing
from .op import as_operand, row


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
        if np.ndarray not in map(type, key):
            view = _read(total, key)
            view += part
        elif not any(map(_may_repeat, key)):
            total[key] += part
        elif len(key) == 1 and total.flags.c_contiguous:  # add.at is ten times as fast in 1-D
            width = math.prod(total.shape[1:])
            places = key[0].astype(np.intp).reshape(-1, 1) * width + np.arange(width)
            np.add.at(total.reshape(-1), places.ravel(), part.ravel())
        else:
            np.add.at(total, key, part)
    return total


def _may_repeat(key: Any) -> bool:
    return type(key) is np.ndarray and key.dtype != bool


def _read(x: np.ndarray, key: Any) -> np.ndarray:
    part = x[key]
    return part if type(part) is np.ndarray else x[(*key, ...)]  # one element, as an array too


# fmt: off
INDEX = row("index", "[ ]", _read,
            [lambda g, x, out, key: Patches(x.shape, key, g)], linear=True)
SCATTER = row("scatter", "scatter",
              lambda *parts, keys, shape: add_at(np.zeros(shape, parts[0].dtype), keys, parts),
              lambda i, g, parts, out, keys, shape: g[keys[i]], linear=True)
# fmt: on


def index(x: Any, key: Any) -> Any:
    """`x[key]`, for every key that NumPy takes, and for Values and Tensors of whole numbers.

    >>> x = Tensor([5, 6, 7])
    >>> x[[2, 2, 2, 0]].sum().backward()
    >>> x.grad
    array([1., 0., 3.])
    """
    parts = key if type(key) is tuple else (key,)
    for part in parts:
        if type(part) not in _PLAIN:
            parts = tuple(map(_as_key, parts))
            if any(isinstance(part, Interpreter) for part in parts):
                if tracer := tracing():
                    return tracer.index(x, parts)
                parts = tuple(whole_numbers(p) if isinstance(p, Interpreter) else p for p in parts)
            break
    return x.apply(INDEX, (x,), key=parts)


_PLAIN = {int, slice, type(None), type(...)}


def _as_key(key: Any) -> Any:
    """A part of a key as it is now: the caller may go on to change a list or an array."""
    if type(key) in _PLAIN or isinstance(key, (np.integer, Interpreter)):
        return key
    if isinstance(key, (list, tuple)) and any(isinstance(item, Node) for item in key):
        return as_operand(key)
    array = np.array(key)
    if array.dtype == object:
        return as_operand(array)
    return array.astype(np.intp) if array.size == 0 and array.dtype != bool else array


def whole_numbers(index: Any) -> Any:
    """The int that a Value holds, or the array of ints that a Tensor holds."""
    if not isinstance(index, Node):
        raise TypeError(f"an index is whole numbers or booleans, not a {type(index).__name__}")
    numbers = np.asarray(index.snapshot())
    wrong = ~(abs(numbers) < 2**53) | (numbers != np.floor(numbers))
    if wrong.any():
        raise IndexError(f"an index is a whole number, got {numbers[wrong].flat[0]}")
    if not index.is_array:
        index._mark_branched()  # the graph holds only the item that was picked
    return numbers.astype(np.intp) if numbers.ndim else int(numbers)
