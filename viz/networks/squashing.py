"""Telling which activation some gates compute, as 1 / (1 + exp(−x)) is the sigmoid."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..traces.operations import RECORDS, Operation
from ..traces.trace import Trace, TracedWire

UNKNOWN = Operation("f", "f")
"""An activation of the user's own."""
MOST_GATES = 40  # that are tried as the spelling of one activation

_PROBES = np.array([-9.0, -2.3, -0.7, -0.01, 0.02, 0.4, 1.9, 11.0])


@cache
def _known() -> tuple[list[Operation], np.ndarray]:
    """The usual activations, and a row of outputs at `_PROBES` for each."""
    usual = [x for x in RECORDS.values() if x.activation and len(x.rule.derivatives) == 1]
    return usual, np.array([operation.rule(_PROBES) for operation in usual])


def gates_between(net: TracedWire, out: TracedWire) -> list[TracedWire]:
    """The gates that make `out` from `net` and constants, each after those that it reads."""
    found: dict[TracedWire, None] = {}
    waiting = [out]
    while waiting:
        wire = waiting[-1]
        before = [x for x in wire.inputs if x and x.gate and x is not net and x not in found]
        if before and wire is not net:
            waiting += before
        else:
            found[waiting.pop()] = None
    return [wire for wire in found if wire is not net]


def activation_of(net: TracedWire, gates: Sequence[TracedWire]) -> Operation | None:
    """The activation that `gates` apply to `net`: UNKNOWN if it has no name, and None for none."""
    gates = [x for x in gates if x.gate]
    acting = [x.gate for x in gates if x.gate and not x.gate.moves]
    if not acting:
        return None
    if len(acting) == 1 and acting[0].activation:
        return acting[0]
    if len(gates) <= MOST_GATES and all(operation.elementwise for operation in acting):
        usual, expected = _known()
        matches = (abs(_tried(net, gates) - expected) <= 1e-7 + 1e-4 * abs(expected)).all(axis=1)
        if matches.any():
            return usual[matches.argmax()]
    return acting[0] if len(acting) == 1 and len(gates[-1].inputs) == 1 else UNKNOWN


@np.errstate(all="ignore")
def _tried(net: TracedWire, gates: Sequence[TracedWire]) -> np.ndarray:
    known: dict[Any, Any] = {net: _PROBES}
    for wire in gates:
        assert wire.gate is not None
        operands = [known.get(x, seen) for x, seen in zip(wire.inputs, wire.seen)]
        known[wire] = operands[0] if wire.gate.moves else wire.gate.rule(*operands)
    return known[gates[-1]]


def last_activation(net: TracedWire, after: Sequence[TracedWire], trace: Trace) -> TracedWire:
    """Where an output neuron ends and the loss begins: at the first well-known activation.

    `after` has the wires that depend on `net` alone, as (σ(net) − 1)² does too.
    """
    for wire in after[:MOST_GATES]:
        gates = gates_between(net, wire)
        if any(x not in gates for inner in (net, *gates[:-1]) for x in trace.readers[inner]):
            continue  # the loss reads what comes before it too, as softplus(z) − y·z does
        operation = activation_of(net, gates)
        if operation and (operation.activation or operation.saturates):
            return wire
    return net
