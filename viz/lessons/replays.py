"""Three classic mistakes in a backward pass, each made on purpose."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..circuit.circuit import Circuit, CircuitGate
from .chain_rule import is_taken


@dataclass(frozen=True)
class Mistake:
    """What a faulty pass leaves on each wire and branch, by id, and which of these are `wrong`.

    A number is None where there is no gradient, or where a gate on the way has no known rule.
    """

    name: str
    title: str
    story: str
    remedy: str
    numbers: dict[str, Any]
    wrong: frozenset[str]


def replay(circuit: Circuit, order: Iterable[CircuitGate], add: bool = True) -> dict[str, Any]:
    """A backward pass that visits the gates in `order`, and adds at forks or does not."""
    numbers: dict[str, Any] = {w.id: None if w.gradient is None else 0.0 for w in circuit.wires}
    numbers[circuit.output.id], reached = circuit.output.gradient, {circuit.output}
    for gate in order:
        upstream = numbers[gate.output.id]
        for branch in gate.inputs:
            share, so_far = 0.0, numbers[branch.wire.id]
            if gate.output in reached and gate.traced and is_taken(gate.traced, branch.index):
                share = None if None in (branch.local, upstream) else branch.local * upstream
                reached.add(branch.wire)
            if branch.wire.gradient is None:
                share = None
            total = None if None in (so_far, share) else so_far + share
            numbers[branch.id], numbers[branch.wire.id] = share, total if add else share
    return numbers


def _wrong(circuit: Circuit, numbers: dict[str, Any]) -> frozenset[str]:
    """Judged against the same arithmetic done properly, so that rounding is never a mistake."""
    right = replay(circuit, reversed(circuit.gates))
    scale = {wire.id: sum(abs(right[b.id] or 0) for b in wire.branches) for wire in circuit.wires}

    def agrees(id: str) -> bool:
        if numbers[id] is None or right[id] is None:
            return True
        noise = 1e-12 * scale.get(id, 0.0)
        both_nan = math.isnan(numbers[id]) and math.isnan(right[id])
        noise = noise if math.isfinite(noise) else 0.0
        return both_nan or math.isclose(numbers[id], right[id], abs_tol=noise)

    return frozenset(id for id in numbers if not agrees(id))


def overwriting(circuit: Circuit) -> Mistake:
    numbers = replay(circuit, reversed(circuit.gates), add=False)
    wrong = _wrong(circuit, numbers)
    story = "Each branch of a fork overwrites the one before, so only the last to arrive counts."
    if not wrong:
        forks = any(wire.forks for wire in circuit.wires)
        why = "the lost branches carry nothing" if forks else "no value is used twice"
        story += f" This circuit hides the mistake, because {why}. Try x*x + x."
    remedy = "Add each share to the gradient: x.grad += share."
    return Mistake("overwrite", "= instead of += at a fork", story, remedy, numbers, wrong)


def disorder(circuit: Circuit) -> Mistake:
    """Which operand such code enters first is an accident, so take a side that shows the fault."""
    passes = {side: replay(circuit, _depth_first(circuit, side)) for side in ("left", "right")}
    side = next((side for side in passes if _wrong(circuit, passes[side])), "left")
    wrong = _wrong(circuit, passes[side])
    story = (
        f"The pass dives from the output into each {side} operand first, so a gate may send its "
        "gradient on before all of its branches have come back."
    )
    early = (
        gate.output for gate in _depth_first(circuit, side) if wrong & {b.id for b in gate.inputs}
    )
    if wrong:
        story += f" Here it leaves {next(early).name} too early."
    else:
        story += (
            " This circuit hides the mistake, because no gate is reached too early with anything "
            "still to come. Try q = x*y; f = q + q*z."
        )
    remedy = "Sort the gates so that each comes after its inputs, and go through them in reverse."
    return Mistake("order", "No topological order", story, remedy, passes[side], wrong)


def _depth_first(circuit: Circuit, side: str) -> Iterator[CircuitGate]:
    waiting, visited = [circuit.output.gate], set()
    while waiting:
        gate = waiting.pop()
        if gate is not None and gate not in visited:
            visited.add(gate)
            yield gate
            waiting += [branch.wire.gate for branch in gate.inputs[:: -1 if side == "left" else 1]]


def not_zeroing(circuit: Circuit) -> Mistake:
    numbers = replay(circuit, reversed(circuit.gates))
    for wire in circuit.inputs:
        if numbers[wire.id] is not None:
            numbers[wire.id] *= 2
    wrong = _wrong(circuit, numbers)
    story = "A second pass adds to what the first left in each input's .grad, and doubles it."
    if not wrong:
        story += " This circuit hides the mistake, because doubling changes none of its gradients."
    remedy = "Set each input's .grad to 0 before each pass, as zero_grad() does."
    return Mistake("zero_grad", "Not zeroing between passes", story, remedy, numbers, wrong)
