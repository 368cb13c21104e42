"""Where the parts of a circuit belong: in which order, and in which box."""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from typing import Any

from .circuit import Box, Branch, CircuitGate, Wire


def operand_order(branch: Branch) -> tuple[Any, ...]:
    """Operands keep their order. Into a fold go weights, then data, then what other folds made."""
    gate, source = branch.gate, branch.wire.gate
    if gate.traced is not None:
        return (branch.index,)
    between_groups = gate.kind == "group" and source and source.path
    made = source.outputs.index(branch.wire) if source and between_groups else -1
    operand = branch.readings[0][0][1] if gate.kind == "sum" else 0
    return branch.index, bool(gate.path) and not branch.wire.trained, made, operand


def home(leaf: Wire) -> Box | None:
    """A parameter lives in the box around all its readers, and so does the input of just one.

    What a module is called with comes from outside it.
    """
    member = leaf.members[0] if leaf.members else None
    if member and member.gate:  # it was made outside the group that is shown
        return None
    boxes = list(dict.fromkeys(branch.gate.box for branch in leaf.branches))
    box = reduce(Box.around, boxes) if len(boxes) == 1 or (boxes and leaf.trained) else None
    if not member or leaf.trained or member.group or not (member.requires_grad or member.name):
        return box  # a weight, a buffer or a bare array
    if box and member.is_array and not box.is_step and all(map(_is_far_in, leaf.branches)):
        return box  # its wire would run past all that comes before
    while box and box.kind:
        box = box.parent
    return box


def _is_far_in(branch: Branch) -> bool:
    """Whether the gate that reads `branch` also reads what another gate of its box made."""
    sources = (other.wire.gate for other in branch.gate.inputs)
    return any(source and source.box is branch.gate.box for source in sources)


def in_order(all_gates: list[CircuitGate]) -> list[CircuitGate] | None:
    """The gates, each after its inputs' and each box's together, or None if there is a loop."""
    if all(gate.traced is not None and gate.box is None for gate in all_gates):
        return all_gates  # they are in the order of the trace
    # A depth-first search, in which a box is one item to what is beside it.
    needs: dict[Any, dict[Any, None]] = defaultdict(dict)
    inside: dict[Box | None, dict[Any, None]] = defaultdict(dict)
    trail = {gate: [*(gate.box.lineage() if gate.box else ()), gate] for gate in all_gates}
    for gate in all_gates:
        for outer, item in zip([None, *trail[gate]], trail[gate]):
            inside[outer][item] = None
        for branch in gate.inputs:
            if branch.wire.gate:
                pairs = zip(trail[gate], trail[branch.wire.gate])
                later, earlier = next(pair for pair in pairs if pair[0] is not pair[1])
                needs[later][earlier] = None
    ordered: list[CircuitGate] = []
    done: dict[Any, bool] = {}  # False while an item waits for those that it needs
    stack = [(item, False) for item in reversed(inside[None])]
    while stack:
        item, ready = stack.pop()
        if ready:
            done[item] = True
            if isinstance(item, CircuitGate):
                ordered.append(item)
            else:
                stack += [(part, False) for part in reversed(inside[item])]
        elif item not in done:
            done[item] = False
            stack += [(item, True), *((need, False) for need in reversed(needs[item]))]
        elif not done[item]:
            return None
    return ordered
