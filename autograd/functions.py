"""Functions of several Values at once. Given Tensors or arrays, they work along an axis."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any, cast

import numpy as np

from . import gates
from .dot import DOT, weighted_sum
from .node import Node
from .plumbing.coercion import as_float, is_collection
from .plumbing.dispatch import Interpreter
from .scope import Group, tracing
from .tensors import products, reductions
from .tensors.indexing import whole_numbers
from .tensors.tensor import Tensor
from .value import Value, record


def dot(a: Any, b: Any, bias: Any = None) -> Any:
    """a₀b₀ + a₁b₁ + ... + bias. For Values this is one gate, which pictures open into × and +.

    >>> ag.dot([Value(2), Value(-3)], [-1, -2], bias=-3).data
    1.0
    """
    if (type(a) is not list and _is_array(a)) or (type(b) is not list and _is_array(b)):
        return products.dot(a, b) if bias is None else products.dot(a, b) + bias
    if len(a) != len(b):
        raise ValueError(f"dot needs two lists of one length, got lengths {len(a)} and {len(b)}")
    inputs = (*a, *b) if bias is None else (*a, *b, bias)
    try:
        seen = tuple([x._data for x in inputs])
    except AttributeError:
        return _dot_of_a_mixture(inputs)
    return record(DOT, weighted_sum(seen), inputs, seen) if inputs else 0.0


def _dot_of_a_mixture(operands: tuple[Any, ...]) -> Any:
    """A dot gate, some of whose operands are not Values."""
    inputs: list[Any] = []
    seen = []
    for x in operands:
        if isinstance(x, Value):
            inputs.append(x)
            seen.append(x._data)
        elif isinstance(x, Interpreter):
            return DOT(*operands)
        else:
            inputs.append(None)
            seen.append(x if type(x) is float else as_float(x))
    if all([x is None for x in inputs]):
        return weighted_sum(seen)
    return record(DOT, weighted_sum(seen), tuple(inputs), tuple(seen))


def take(items: Any, index: Any) -> Any:
    """`items[index]`, where the index may be a Value. Unlike `[...]`, the compiler can follow it.

    `items` is a list of Values, a list of such lists, or a Tensor.

    >>> table = [[Value(1.0), Value(2.0)], [Value(3.0), Value(4.0)]]
    >>> [v.data for v in ag.take(table, Value(1))]
    [3.0, 4.0]
    """
    if isinstance(items, Tensor):
        return items[index]
    if isinstance(index, Node) and (tracer := tracing()):
        return tracer.take(items, index)
    if is_collection(index) or getattr(index, "ndim", 0):
        return [take(items, one) for one in cast(Any, index)]
    if not hasattr(index, "__index__") or isinstance(index, Node):
        index = whole_numbers(index if isinstance(index, Node) else Value(index))
    if not -len(items) <= (index := operator.index(index)) < len(items):
        raise IndexError(f"take got index {index}, but there are {len(items)} items")
    return items[index]


def _is_array(x: Any) -> bool:
    """Whether `x` calls for array operations, as against one gate for each number."""
    if isinstance(x, np.ndarray):
        return x.ndim != 1
    return isinstance(x, Interpreter)


def _is_row(scores: Any, axis: Any) -> bool:
    """Whether these are single scores, to be joined by scalar gates and not by an Op."""
    if _is_array(scores) or (isinstance(scores, np.ndarray) and scores.dtype != object):
        return False
    if not len(scores):
        raise ValueError("softmax and logsumexp need at least one score, got none")
    nested = any(is_collection(x) or isinstance(x, Tensor) for x in scores)
    return axis in (None, 0, -1) and not nested


def _listed(scores: Any) -> Any:
    if isinstance(scores, (Interpreter, np.ndarray)):
        return scores
    return list(scores) if isinstance(scores, Iterable) else np.asarray(scores)


def _shifted(scores: list[Any]) -> tuple[Any, list[Any]]:
    top = gates.shift(reduce(gates.maximum, scores))
    return top, [score - top for score in scores]


def _log_total(scores: list[Any]) -> Any:
    return gates.log(reduce(gates.add, map(gates.exp, scores)))


def softmax(scores: Any, axis: Any = -1) -> Any:
    """Scores as probabilities, for a list of Values or along an axis. Safe for any size of score.

    >>> [p.data for p in ag.softmax([Value(1000), Value(1000)])]
    [0.5, 0.5]
    """
    if not _is_row(scores := _listed(scores), axis):
        return reductions.softmax(scores, axis)
    with Group("softmax", kind="softmax"):
        powers = [gates.exp(x) for x in _shifted(scores)[1]]
        total = reduce(gates.add, powers)
        return [x / total for x in powers]


def log_softmax(scores: Any, axis: Any = -1) -> Any:
    """The log of `softmax`, which stays finite where the probability rounds to 0.

    >>> ag.log_softmax(Tensor([0, -1000])).data
    array([    0., -1000.])
    """
    if not _is_row(scores := _listed(scores), axis):
        return reductions.log_softmax(scores, axis)
    with Group("log_softmax", kind="log_softmax"):
        shifted = _shifted(scores)[1]
        log_total = _log_total(shifted)
        return [x - log_total for x in shifted]


def logsumexp(scores: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """log Σ exp(score), a smooth maximum, along `axis` or of all the scores.

    >>> ag.logsumexp([Value(1000), Value(0)]).data
    1000.0
    """
    if not _is_row(scores := _listed(scores), axis) or keepdims:
        return reductions.logsumexp(scores, axis, keepdims)
    with Group("logsumexp", kind="logsumexp"):
        top, shifted = _shifted(scores)
        return _log_total(shifted) + top
