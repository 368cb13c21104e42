"""A small Trace of arrays run again on single Values, so that a lesson can go number by number."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ... import autograd as ag
from ... import nn
from ..readers.roots import read
from ..traces.operations import named
from ..traces.trace import Trace, TracedWire
from .neurons import Element, described
from .objective import CLOSE

MOST_NUMBERS = 20_000
_ON_LISTS = {named("softmax"): ag.softmax, named("log_softmax"): ag.log_softmax}


def has_small_arrays_of_weights(trace: Trace) -> bool:
    """As in (w * x).sum(), a neuron with no matrix product to know it by."""
    learned = any(x.is_array and not x.gate and x.gradient is not None for x in trace.order)
    if not learned or np.size(trace.root.value) != 1:
        return False
    return sum(np.size(x.value) for x in trace.order) <= MOST_NUMBERS


def unrolled(trace: Trace) -> tuple[Trace, dict[Element, TracedWire]]:
    """The same computation in scalars, and the wire there of each element of `trace`."""
    arrays: dict[Any, np.ndarray] = {}
    for wire in trace.order:
        if wire.gate is None or wire.gradient is None:
            leaf = partial(ag.Value, requires_grad=wire.gradient is not None)
            arrays[wire] = _each(leaf, wire.value)
        else:
            operands = [
                arrays[x] if x else _each(float, seen) for x, seen in zip(wire.inputs, wire.seen)
            ]
            with np.errstate(all="ignore"):  # an inf or a nan is shown, not warned of
                arrays[wire] = _checked(wire, operands)
    reading = read(arrays[trace.root].item(), names={})
    wires = {id(node): wire for node, wire in reading.wires.items()}
    found = {}
    for wire, array in arrays.items():
        for at, index in enumerate(np.ndindex(array.shape)):
            if scalar := wires.get(id(array[index])):
                found[Element(wire, at)] = scalar
                scalar.trained |= wire.trained
                if wire.name and not scalar.name:
                    scalar.name = f"{wire.name}{list(index)}" if array.size > 1 else wire.name
    return reading.trace, found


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
        f"viz.network works in single numbers here, and cannot write {described(wire)} that way; "
        "spell it out in arithmetic, or use viz.draw or viz.walkthrough on the loss itself"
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
        total = -sum([row[int(k)] for row, k in zip(rows, np.ravel(classes))])
        return [total, total / len(rows)]
    if gate.expects:  # one of PyTorch's losses, which ours are named after
        mean = getattr(nn, gate.name)(*(list(x.flat) for x in np.broadcast_arrays(*operands)))
        return [mean, mean * first.size]
    if gate in _ON_LISTS:
        moved = np.moveaxis(first, axis, [-1])
        result = np.empty_like(moved)
        for row in np.ndindex(moved.shape[:-1]):
            for at, value in enumerate(_ON_LISTS[gate](list(moved[row]))):
                result[(*row, at)] = value
        return [np.moveaxis(result, [-1], axis)]
    return [gate.rule.kernel(*operands, **wire.params)]
