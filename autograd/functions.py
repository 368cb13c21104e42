"""Functions of several Values at once. Given Tensors or arrays, they work along an axis."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

from . import gates
from .dot import DOT
from .gate import Interpreter, as_float
from .scope import Group
from .value import Value, record


def dot(a: Any, b: Any, bias: Any = None) -> Any:
    """a₀b₀ + a₁b₁ + ... + bias. For Values this is one gate, which pictures open into × and +.

    >>> ag.dot([Value(2), Value(-3)], [-1, -2], bias=-3).data
    1.0
    """
    if len(a) != len(b):
        raise ValueError(f"dot needs two lists of one length, got lengths {len(a)} and {len(b)}")
    operands = (*a, *b) if bias is None else (*a, *b, bias)
    try:
        inputs, seen = operands, tuple([x._data for x in operands])
    except AttributeError:
        if any(isinstance(x, Interpreter) and not isinstance(x, Value) for x in operands):
            return DOT(*operands)
        inputs = tuple([x if isinstance(x, Value) else None for x in operands])
        seen = tuple([x._data if isinstance(x, Value) else as_float(x) for x in operands])
        if not any(x is not None for x in inputs):
            return DOT(*seen)
    return record(DOT, DOT.weigh(*DOT.split(seen)), inputs, seen) if operands else 0.0


def _shifted(scores: Iterable[Any]) -> tuple[Any, list[Any]]:
    scores = list(scores)
    top = gates.shift(reduce(gates.maximum, scores))
    return top, [score - top for score in scores]


def _total(terms: list[Any]) -> Any:
    return reduce(gates.add, terms)


def softmax(scores: Any) -> Any:
    with Group("softmax"):
        powers = [gates.exp(x) for x in _shifted(scores)[1]]
        total = _total(powers)
        return [x / total for x in powers]


def log_softmax(scores: Any) -> Any:
    with Group("log_softmax"):
        _, shifted = _shifted(scores)
        log_total = gates.log(_total([gates.exp(x) for x in shifted]))
        return [x - log_total for x in shifted]


def logsumexp(scores: Any) -> Any:
    with Group("logsumexp"):
        top, shifted = _shifted(scores)
        return gates.log(_total([gates.exp(x) for x in shifted])) + top
