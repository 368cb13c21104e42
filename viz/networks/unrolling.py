"""A small Trace of arrays run again on single Values, so that a lesson can go number by number."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ... import nn
from ..readers.roots import read
from ..traces.trace import Trace, TracedWire
from .neurons import Element, described
from .objective import CLOSE


def unrolled(trace: Trace) -> tuple[Trace, dict[Element, TracedWire]]:
    """The same computation in scalars, and the wire there of each element of `trace`."""
    arrays: dict[Any, np.ndarray] = {}
    for wire in trace.order:
        if wire.gate is None or wire.gradient is None:
            learns = wire.gradient is not None
            arrays[wire] = _each(
                lambda x, learns=learns: ag.Value(x, requires_grad=learns), wire.value
            )
        else:
            operands = [
                arrays[x] if x else _each(float, seen) for x, seen in zip(wire.inputs, wire.seen)
            ]
            arrays[wire] = _checked(wire, operands)
    reading = read(arrays[trace.root].item(), names={})
    wires = {id(node): wire for node, wire in reading.wires.items()}
    return reading.trace, {
        Element(wire, at): wires[id(node)]
        for wire, array in arrays.items()
        for at, node in enumerate(array.flat)
        if id(node) in wires
    }


def _each(function: Any, *arrays: Any) -> np.ndarray:
    return _boxed(np.frompyfunc(function, len(arrays), 1)(*arrays))


def _checked(wire: TracedWire, operands: list[np.ndarray]) -> np.ndarray:
    """A gate of another engine is known by its name alone, so it must give the same numbers."""
    try:
        for found in _results(wire, operands):
            result = _boxed(found).reshape(np.shape(wire.value))
            numbers = _each(lambda x: x.data, result).astype(float)
            if np.allclose(numbers, wire.value, equal_nan=True, **CLOSE):  # pyright: ignore
                return result
    except (TypeError, ValueError, AttributeError, KeyError):  # its kernel needs real arrays
        pass
    raise ValueError(
        f"a network's lesson works in single numbers, and cannot write {described(wire)} that way; "
        "spell it out in arithmetic, or pass the loss itself to step through its tensors"
    )


def _boxed(result: Any) -> np.ndarray:
    """NumPy gives a lone result bare, and would turn a bare Value into a Tensor."""
    if isinstance(result, np.ndarray):
        return result
    box = np.empty((), object)
    box[()] = result
    return box


def _results(wire: TracedWire, operands: list[np.ndarray]) -> list[Any]:
    """What the gate may be. A loss may be a mean or a sum, and does not say which."""
    gate: Any = wire.gate
    first, axis = operands[0], wire.params.get("axis", (-1,))
    if gate.elementwise:
        return [_each(gate.rule, *operands)]
    if gate.classifies or gate.expects == "log-probabilities":
        rows = first.reshape(-1, first.shape[-1])
        rows = [ag.log_softmax(list(row)) for row in rows] if gate.classifies else rows
        classes = wire.params["classes"] if "classes" in wire.params else wire.seen[1]
        total = -_sum([row[int(k)] for row, k in zip(rows, np.ravel(classes))])
        return [total, total / len(rows)]
    if gate.expects:
        mean = getattr(nn, gate.name)(*(list(x.flat) for x in np.broadcast_arrays(*operands)))
        return [mean, mean * first.size]
    if gate.name in ("softmax", "log_softmax"):  # each has a twin for a list of Values
        moved = np.moveaxis(first, axis, [-1])
        result = np.empty_like(moved)
        for row in np.ndindex(moved.shape[:-1]):
            for at, value in enumerate(getattr(ag, gate.name)(list(moved[row]))):
                result[(*row, at)] = value
        return [np.moveaxis(result, [-1], axis)]
    return [gate.rule.kernel(*operands, **wire.params)]


def _sum(terms: list[Any]) -> Any:
    return sum(terms[1:], terms[0])
