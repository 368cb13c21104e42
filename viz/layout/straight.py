"""The wires that a teacher would draw straight: a layer's data, and a recurrent net's state."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..circuit.circuit import Branch, Circuit, CircuitGate, Wire
from ..traces.operations import ADD, MUL, Operation
from ..traces.summary import extremes

_NO_OPERATION = Operation("", "")  # that of an input or a fold: it has no traits


def in_port_order(gate: CircuitGate) -> list[Branch]:
    """A gate's inputs from top to bottom. For most, that is the order of the operands."""
    if _operation(gate).linear_layer:  # recorded as (x, W, ...), but read as Wx + b
        pairs = gate.traced.params.get("pairs", 1) if gate.traced else 1
        weights_first = {at: at + 1 if at % 2 == 0 else at - 1 for at in range(2 * pairs)}
        return sorted(gate.inputs, key=lambda b: weights_first.get(b.index, b.index))
    if not is_unrolled(gate):
        return gate.inputs
    state = _state(gate)
    if state:
        return list(dict.fromkeys([*state, *gate.inputs]))
    # The first step's state is whatever it reads in the way that the second reads its own.
    later = next(b.gate for w in gate.outputs for b in w.branches if _alike(gate, b.gate))
    ways = [_way(branch) for branch in _state(later)]
    return sorted(gate.inputs, key=lambda b: [*ways, _way(b)].index(_way(b)))


def level_input(gate: CircuitGate, inputs: list[Branch]) -> int | None:
    """Which of `inputs` runs straight into a round gate. None sets the gate between them."""
    if len(inputs) < 2:
        return None
    if _ends_step(inputs[0].wire) and all(_ends_step(branch.wire) for branch in inputs):
        return len(inputs) - 1
    if _operation(gate).linear_layer:
        return max((at for at, x in enumerate(inputs) if not x.wire.trained), default=None)
    path, onward = cell_path(gate), gate.output.branches
    if not path and len(onward) == 1:
        path = cell_path(onward[0].gate)
    return next((at for at, branch in enumerate(inputs) if branch in path), None) if path else None


def cell_path(gate: CircuitGate) -> list[Branch]:
    """If `gate` is the + in an LSTM's c·σ(f) + σ(i)·tanh(g): c into the ×, and that into the +."""
    if _operation(gate) is not ADD or len(gate.inputs) != 2:
        return []
    if not _gated(gate.inputs[0].wire.gate):
        return []
    gated = {term: _gated(term.wire.gate) for term in gate.inputs}
    kept = [[c, term] for term, c in gated.items() if c and not _operation(c.wire.gate).saturates]
    return kept[0] if all(gated.values()) and len(kept) == 1 else []


def cell_paths(circuit: Circuit) -> set[Branch]:
    """The branches along which an LSTM's memory runs, in and out of each step."""
    found: set[Branch] = set()
    for gate in circuit.gates:
        if path := cell_path(gate):
            found.update(path, gate.output.branches)
    return found


def is_unrolled(gate: CircuitGate) -> bool:
    """Whether a closed group is in a row of like ones with the same weights, as time steps are."""
    return bool(gate.path) and (bool(_state(gate)) or any(map(is_state, gate.outputs)))


def is_state(wire: Wire) -> bool:
    """Whether a wire runs from one closed time step to the next."""
    return any(wire.gate and _alike(wire.gate, branch.gate) for branch in wire.branches)


def says_nothing_new(branch: Branch) -> bool:
    """Whether a state's branch into the next step has all the gradient that its trunk shows."""
    wire = branch.wire
    if wire.gate is None or not _alike(wire.gate, branch.gate):
        return False
    return not any(np.any(extremes(b.share)) for b in wire.branches if b is not branch)


def _state(gate: CircuitGate) -> list[Branch]:
    """What a step reads from the step before, in the order in which it leaves there."""
    sources = {b: b.wire.gate for b in gate.inputs if b.wire.gate and _alike(b.wire.gate, gate)}
    return sorted(sources, key=lambda branch: sources[branch].outputs.index(branch.wire))


def _alike(first: CircuitGate, second: CircuitGate) -> bool:
    """Whether two closed groups are of one sort and share a weight."""
    if not (first.path and second.path) or first.sort != second.sort:
        return False
    weights = {branch.wire for branch in first.inputs if _is_weight(branch.wire)}
    return any(branch.wire in weights for branch in second.inputs)


def _is_weight(wire: Wire) -> bool:
    member = wire.members[0] if wire.members else None
    return member is not None and member.gate is None and (member.trained or member.requires_grad)


def _ends_step(wire: Wire) -> bool:
    """Whether a wire is a result of a time step, open or closed."""
    in_step = wire.box and wire.box.is_step and wire.branches[-1].gate.box is not wire.box
    return bool(wire.gate and (in_step or is_unrolled(wire.gate)))


def _way(branch: Branch) -> tuple[Any, int]:
    """How a closed group first uses a branch: in which operation, and as which operand."""
    reader, index = branch.readings[0][0]
    return reader.gate, index


def _gated(gate: CircuitGate | None) -> Branch | None:
    """If `gate` multiplies something by a sigmoid, that something."""
    if gate is None or _operation(gate) is not MUL or len(gate.inputs) != 2:
        return None
    others = [branch for branch in gate.inputs if not _operation(branch.wire.gate).valve]
    return others[0] if len(others) == 1 else None


def _operation(gate: CircuitGate | None) -> Operation:
    return (gate and gate.traced and gate.traced.gate) or _NO_OPERATION
