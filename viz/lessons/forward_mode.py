"""`forward_from=`: each wire's derivative with respect to one of them, by the gates' own rules."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import autograd as ag
from ..readers.reading import Reading
from ..traces.summary import Summary
from ..traces.trace import TracedWire
from .chain_rule import is_taken, slope
from .rewiring import rewired


@np.errstate(all="ignore")
def carried_forward(reading: Reading, start: TracedWire) -> Reading:
    """The same Trace, with ∂wire/∂start in place of each gradient."""
    if np.size(start.value) != 1:
        raise ValueError(
            f"forward mode nudges one number, and {start.name or 'this wire'} has "
            f"{np.size(start.value)}; start from a Value, or from one named element of it"
        )
    moved: dict[Any, Any] = {start: np.ones_like(start.value) if start.is_array else 1.0}
    changes = {}
    for wire in reading.trace.order:
        if wire is not start and not wire.cut and not moved.keys().isdisjoint(wire.inputs):
            on_arrays = wire.is_array or any(type(x) is not float for x in wire.seen)
            tangent = _of_arrays(wire, moved) if on_arrays else _of_numbers(wire, moved)
            if tangent is not None:
                moved[wire] = tangent
        derivative = moved.get(wire)
        if derivative is None and (wire.requires_grad or wire is reading.trace.root):
            derivative = _zeros(wire.value)
        changes[wire] = {"gradient": derivative, "shares": (), "theirs": None}
    trace = replace(reading.trace, forward_from=start, stored=False)
    trace.notes = [note for note in trace.notes if not note.startswith("No gradients")]
    return rewired(replace(reading, trace=trace), changes)


def _zeros(like: Any) -> Any:
    if isinstance(like, Summary):
        return Summary(like.shape, 0.0, 0.0)
    return np.zeros_like(like) if isinstance(like, np.ndarray) else 0.0


def _of_numbers(wire: TracedWire, moved: dict[Any, Any]) -> float | None:
    """None if nothing arrives, which unlike a 0 stays nothing at an infinite slope."""
    total = None
    for index, operand in enumerate(wire.inputs):
        if operand in moved and is_taken(wire, index, moved):
            local = slope(wire, index)
            if local is None:
                raise _unknown(wire)
            total = (total or 0.0) + local * float(moved[operand])
    return total


def _of_arrays(wire: TracedWire, moved: dict[Any, Any]) -> Any:
    assert wire.gate is not None
    rule = wire.gate.rule
    if rule is None or any(isinstance(x, Summary) for x in wire.seen):
        raise _unknown(wire)
    moving = [index for index, operand in enumerate(wire.inputs) if operand in moved]

    def gate(*given: Any) -> Any:
        by_index = dict(zip(moving, given))
        return rule(*[by_index.get(i, x) for i, x in enumerate(wire.seen)], **wire.params)

    points = tuple(np.asarray(wire.seen[index]) for index in moving)
    _, tangent = ag.jvp(gate, points, tuple(np.asarray(moved[wire.inputs[i]]) for i in moving))
    return np.asarray(tangent) if wire.is_array else float(tangent)


def _unknown(wire: TracedWire) -> ValueError:
    assert wire.gate is not None
    return ValueError(
        f"forward mode needs each gate's local derivatives, and those of {wire.gate.name!r} are "
        "not known; leave out forward_from= to see the gradients that were recorded"
    )
