"""The evaluation trace: each wire's value beside its derivative, a row for each."""

from __future__ import annotations

from ..circuit.circuit import Circuit, Wire
from . import lines
from .derivation import Derivation
from .model import Equation
from .naming import Names, inputs_of
from .steps import finished
from .writing import Columns


def evaluation_trace(
    circuit: Circuit, names: Names, derivation: Derivation | None, precision: int
) -> Columns:
    """In reverse mode the second column is worked out from the last row up."""
    reverse = circuit.forward_from is None

    def value(wire: Wire) -> Equation:
        one_gate = wire.gate is not None and wire.gate.traced is not None
        return (lines.value if one_gate else lines.given)(wire, names)

    def derivative(wire: Wire) -> Equation | None:
        if wire.gradient is None:
            return None
        if reverse:
            return lines.gathered(wire, names)
        seeded = wire.gate is None or wire.traced is circuit.forward_from
        return (lines.gradient if seeded else lines.tangent)(wire, names)

    def written(line: Equation | None) -> Equation | None:
        return line and finished(line, precision, derivation)

    wires = [*inputs_of(circuit), *(wire for gate in circuit.gates for wire in gate.outputs)]
    rows = [(written(value(wire)), written(derivative(wire))) for wire in wires]
    return Columns(("Values ↓", "Gradients ↑" if reverse else "Derivatives ↓"), rows)
