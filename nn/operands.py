"""One spelling for Tensors, arrays and lists of Values, so that a formula is written once."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Node, Tensor, Value
from ..autograd.plumbing.coercion import as_floats
from ..autograd.scope import leaves_the_graph, tracing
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


def as_value_array(tensor: Tensor) -> Any:
    """Each of a Tensor's numbers as a Value, which sends its gradient back there."""
    return np.array([x.to_value() for x in tensor.reshape(-1)], object).reshape(tensor.shape)[()]


def shape_of(x: Any) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def numbers_of(x: Any) -> np.ndarray:
    """The bare numbers. `ag.jit` refuses this for a node, so ask `is_traced` first."""
    if is_traced(x):
        leaves_the_graph("data")
    if isinstance(x, Tensor):
        return x.snapshot()
    if isinstance(x, Value) or x.dtype == object:
        flat = [v._data if isinstance(v, Value) else v for v in np.array(x, object).flat]
        return np.array(flat, np.float64).reshape(shape_of(x))
    return x


def extremes(numbers: np.ndarray) -> tuple[Any, Any]:
    """The least and the most, or NaN if any is. On a few numbers, faster than `min` and `max`."""
    return numbers.item(numbers.argmin()), numbers.item(numbers.argmax())


def is_traced(x: Any) -> bool:
    """Whether `x` holds nodes whose numbers `ag.jit` has made up, and so decide nothing."""
    return bool(tracing() and nodes_in(x))


def is_scalar_graph(x: Any) -> bool:
    """Whether this, from `elements`, is made of Values."""
    return isinstance(x, Value) or x.dtype == object


def indices(name: str, given: Any, count: int, remedy: str, exempt: Any = None) -> Any:
    """`given` as whole numbers from 0 to `count` − 1, or equal to `exempt`."""
    if is_traced(given):  # the kernel refuses an index past the end, so send negative ones there
        given = as_operand(given)
        negative = given < 0 if exempt is None else ag.where(given == exempt, 0.0, given < 0)
        return ag.where(negative, count, given)
    whole = type(given) is np.ndarray and given.dtype.kind in "iu"
    array = given if whole else numbers_of(elements(given))
    if whole and array.size:
        least, most = extremes(array if exempt is None else np.where(array == exempt, 0, array))
        if least >= 0 and most < count:
            return array
    good = (array >= 0) & (array < count) & (array == np.floor(array)) | (array == exempt)
    if not good.all():
        where = np.unravel_index(np.argmin(good), array.shape)
        place = f" in row {where[0]}" if where else ""
        raise ValueError(
            f"{name} is a whole number from 0 to {count - 1}, got {array[where]:g}{place}; {remedy}"
        )
    return array.astype(np.intp)
