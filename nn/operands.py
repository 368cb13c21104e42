"""One spelling for Tensors, arrays and lists of Values, so that a formula is written once."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..autograd import Node, Tensor, Value
from ..autograd.gate import as_floats
from ..autograd.tensors.op import as_operand


def elements(data: Any) -> Any:
    """Something with NumPy's arithmetic. Values stay separate gates, in an array of objects."""
    if isinstance(data, (Tensor, Value)):
        return data
    try:
        array = np.asarray(data)
    except TypeError:  # a list of Tensors
        return as_operand(data)
    if array.dtype == object and any(isinstance(x, Value) for x in array.flat):
        return array
    return as_floats(array)


def flattened(data: Any) -> list[Any]:
    """What nested lists hold, in order. A Tensor or an array of numbers is one thing."""
    nested = isinstance(data, (list, tuple)) or (type(data) is np.ndarray and data.dtype == object)
    return [cell for part in data for cell in flattened(part)] if nested else [data]


def nodes_in(data: Any) -> list[Node]:
    return [cell for cell in flattened(data) if isinstance(cell, Node)]


def shape_of(x: Any) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def numbers_of(x: Any) -> np.ndarray:
    """The bare numbers, for checking them. The compiler lets this look through."""
    if isinstance(x, Tensor):
        return x.frozen()
    if isinstance(x, Value) or x.dtype == object:
        flat = [v._data if isinstance(v, Value) else v for v in np.array(x, object).flat]
        return np.array(flat, np.float64).reshape(shape_of(x))
    return x


def is_scalar_graph(x: Any) -> bool:
    """Whether this, from `elements`, is made of Values."""
    return isinstance(x, Value) or x.dtype == object


def indices(name: str, given: Any, count: int, remedy: str, exempt: Any = None) -> np.ndarray:
    """`given` as whole numbers from 0 to `count` − 1, or equal to `exempt`."""
    whole = type(given) is np.ndarray and given.dtype.kind in "iu"
    array = given if whole else numbers_of(elements(given))
    if whole and array.size and array.min() >= 0 and array.max() < count:
        return array
    good = (array >= 0) & (array < count) & (array == np.floor(array)) | (array == exempt)
    if not good.all():
        where = np.unravel_index(np.argmin(good), array.shape)
        place = f" in row {where[0]}" if where else ""
        raise ValueError(
            f"{name} is a whole number from 0 to {count - 1}, got {array[where]:g}{place}; {remedy}"
        )
    return array.astype(np.intp)
