"""Whether a graph is small enough for a lesson that shows every gate."""

from __future__ import annotations

from ..circuit.build import build
from ..circuit.circuit import Circuit
from ..traces.trace import Trace
from .chain_rule import slope
from .naming import is_tensor, named

MAX_WIRES = 20_000


def open_circuit(trace: Trace, lesson: str, most: int) -> Circuit:
    """The named circuit of `trace`, for a lesson that follows single numbers through every gate."""
    if trace.size > most:
        raise ValueError(
            f"{lesson} takes circuits of up to {most:,} operands (about {most // 2:,} gates) "
            "and this one has more; try one example or one neuron, or viz.explain, which folds"
        )
    circuit = build(trace)
    if any(map(is_tensor, circuit.wires)):
        raise TypeError(f"{lesson} follows single numbers; build it from Values, not Tensors")
    if circuit.output.gradient is None:
        raise ValueError(f"{lesson} needs a backward pass. {' '.join(circuit.notes)}")
    circuit = named(circuit)
    for branch in circuit.branches:
        if (wire := branch.gate.traced) is not None and (branch.local is None or wire.cut):
            branch.local = slope(wire, branch.index)
    return circuit
