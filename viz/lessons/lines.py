"""The equations of a lesson: a gate's value, its local derivatives, and the chain rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..circuit.circuit import Branch, Circuit, CircuitGate, Wire
from ..traces.operations import MUL, SUM, Operation
from . import matrices
from .model import Equation, is_spelled
from .naming import Names, is_tensor
from .notation import ELEMENTWISE, pieces
from .symbols import (
    Call,
    NumberSlot,
    Term,
    added,
    applied,
    call,
    local_derivative,
    size,
    textbook,
    with_numbers,
)

MAX_LINES = 12  # of a step that has a line for each of many wires, and terms of a sum
LONGEST_RULE = 30  # names and signs in a local derivative that is written out with its numbers


def on_arrays(gate: CircuitGate) -> bool:
    return is_tensor(gate.output) or any(is_tensor(branch.wire) for branch in gate.inputs)


def operation(gate: CircuitGate, operands: Sequence[Term]) -> Term:
    """What the gate computes from `operands`."""
    wire = gate.traced
    assert wire is not None and wire.gate is not None
    if wire.gate.elementwise and not wire.is_array:
        return applied(wire.gate, operands)
    return matrices.array_term(wire.gate, operands, matrices.shapes_of(wire), wire.params)


def rule_of(branch: Branch, names: Names) -> Term | None:
    """The local derivative in symbols, if the gate has a rule that spells it."""
    wire = branch.gate.traced
    if wire is None or wire.gate is None:
        return None
    return local_derivative(wire.gate, branch.index, names.operands(branch.gate))


def given(wire: Wire, names: Names) -> Equation:
    """x = −2"""
    slot, note = NumberSlot("value", wire), matrices.size_of(wire, names)
    if wire.traced is not None and not wire.traced.requires_grad and not note:
        note = "data"
    return Equation("value", slot, (names.value(wire), slot), note, given=wire.gate is None)


def value(wire: Wire, names: Names) -> Equation:
    """q = x + y = −2 + 5 = 3"""
    gate, result = wire.gate, NumberSlot("value", wire)
    assert gate is not None and gate.traced is not None
    symbolic = operation(gate, names.operands(gate))
    if on_arrays(gate):
        note = matrices.forward_shapes(wire.traced or gate.traced, names)
        return Equation("value", result, (names.value(wire), symbolic, result), note)
    return Equation("value", result, (names.value(wire), symbolic, with_numbers(symbolic), result))


def local(branch: Branch, names: Names) -> Equation:
    """∂q/∂x = y = 5: the gate's own rule in symbols, with the numbers put in, and worked out."""
    result = NumberSlot("local", branch)
    return Equation("local", result, (names.local(branch), *_worked_out(branch, names, result)))


def _worked_out(branch: Branch, names: Names, result: NumberSlot) -> list[Term]:
    gate, rule = branch.gate, rule_of(branch, names)
    if rule is None or (type(rule) is Call and size(rule) > LONGEST_RULE):
        return [result]
    if isinstance(rule, float):
        return [rule]
    if gate.traced and gate.traced.gate and gate.traced.gate.in_words:
        return [rule, result]
    output = {operation(gate, names.operands(gate)): NumberSlot("value", gate.output)}
    worked = with_numbers(rule, output)
    return [rule, worked, result] if type(worked) is Call and worked != rule else [rule, result]


def chain_rule(branch: Branch, names: Names) -> list[Equation]:
    """The local derivative, and then ∂f/∂x = ∂f/∂q · ∂q/∂x = −4 · 1 = −4."""
    gate, result, name = branch.gate, NumberSlot("share", branch), names.share(branch)
    if branch.local is None or len(gate.outputs) > 1:
        return [Equation("chain", result, (name, result), matrices.size_of(branch.wire, names))]
    if gate.output is names.output and not names.from_upstream:  # the two are one number here
        return [Equation("chain", result, (name, *_worked_out(branch, names, result)))]
    product = call(MUL, names.gradient(gate.output), names.local(branch))
    chained = Equation("chain", result, (name, product, with_numbers(product), result))
    return [chained] if gate.traced is None else [local(branch, names), chained]


def fork(wire: Wire, names: Names) -> Equation:
    """∂f/∂x = (∂f/∂x via q) + (∂f/∂x via f) = 5 + 1 = 6"""
    branches, result = carrying(wire.branches), NumberSlot("gradient", wire)
    shares = call(SUM, *map(names.share, branches))
    sides: list[Term] = [shares] if len(branches) <= 4 else [f"the sum of {len(branches)} branches"]
    known = all(branch.share is not None for branch in branches)
    if known and np.ndim(wire.value) == 0 and len(branches) <= MAX_LINES:
        sides.append(with_numbers(shares))
    return Equation(
        "sum", result, (names.gradient(wire), *sides, result), matrices.size_of(wire, names)
    )


def carrying(branches: Sequence[Branch]) -> list[Branch]:
    """Those along which a gradient comes back."""
    return [
        branch
        for branch in branches
        if branch.wire.gradient is not None
        and (branch.share is not None or _sends_unseen(branch.gate))
    ]


def _sends_unseen(gate: CircuitGate) -> bool:
    """A gradient passes this gate, though its shares were not kept."""
    cut = gate.traced is not None and gate.traced.cut
    return not cut and any(wire.gradient is not None for wire in gate.outputs)


def gradient(wire: Wire, names: Names) -> Equation:
    """∂f/∂x = −4"""
    slot = NumberSlot("gradient", wire)
    return Equation("sum", slot, (names.gradient(wire), slot), matrices.size_of(wire, names))


def gathered(wire: Wire, names: Names) -> Equation:
    """A wire's gradient in one line, from those of the gates that read it."""
    branches = carrying(wire.branches)
    if len(branches) == 1 and branches[0].gate.traced is not None and on_arrays(branches[0].gate):
        return matrices.rule(branches[0], names)
    return _summed(wire, [(branch, branch.gate.output) for branch in branches], names)


def tangent(wire: Wire, names: Names) -> Equation:
    """∂e/∂b = ∂c/∂b · d + ∂d/∂b · c = 1 · 2 + 1 · 3 = 5, in forward mode."""
    gate = wire.gate
    assert gate is not None
    branches = [branch for branch in gate.inputs if branch.wire.gradient is not None]
    if gate.traced is None or not on_arrays(gate):
        return _summed(wire, [(branch, branch.wire) for branch in branches], names)
    line, terms = gradient(wire, names), [_pushed(branch, names) for branch in branches]
    known = [term for term in terms if term is not None]
    if not known or len(known) < len(terms):
        return line
    spelled = line.sides[1:] if is_spelled(wire.value) else ()
    return Equation("sum", line.result, (line.sides[0], added(known), *spelled), line.note)


def _pushed(branch: Branch, names: Names) -> Term | None:
    """What one operand's derivative adds to that of an array, where that is simple to write."""
    wire, moved = branch.gate.traced, names.gradient(branch.wire)
    assert wire is not None and wire.gate is not None
    operands = list(names.operands(branch.gate))
    if wire.gate.matrix_product or (len(operands) == 1 and (wire.gate.moves or wire.gate.sums)):
        operands[branch.index] = moved
        return operation(branch.gate, operands)
    rule = rule_of(branch, names)
    if isinstance(rule, float):
        return textbook(call(MUL, rule, moved))
    return None if rule is None else call(ELEMENTWISE, moved, rule)


def _summed(wire: Wire, links: Sequence[tuple[Branch, Wire]], names: Names) -> Equation:
    """The sum over `links` of a neighbour's derivative times the branch's local derivative."""
    line = gradient(wire, names)
    plain = all(b.local is not None and not on_arrays(b.gate) for b, _ in links)
    if not plain or not 0 < len(links) <= MAX_LINES:
        return line
    symbolic, worked = [], []
    for branch, neighbour in links:
        rule, name = rule_of(branch, names), names.gradient(neighbour)
        if isinstance(rule, float):
            symbolic.append(textbook(call(MUL, name, rule)))
            worked.append(with_numbers(symbolic[-1]))
        else:
            symbolic.append(call(MUL, name, rule or names.local(branch)))
            worked.append(with_numbers(call(MUL, name, names.local(branch))))
    name, result = line.sides
    return Equation("sum", line.result, (name, added(symbolic), added(worked), result))


def stages_of(circuit: Circuit, names: Names | None = None) -> Iterator[Equation]:
    """The circuit as a formula, such as f = (x + y) · z. A fork or a long part keeps its name.

    With `detail="names"` the author has chosen the stages, so each keeps its name.
    """
    names = names or Names(circuit)
    staged = any(g.traced and g.traced.gate and g.traced.gate.parts for g in circuit.gates)
    inlined: dict[Term, Term] = {}
    for gate in circuit.gates:
        if gate.traced is not None:
            wire = gate.output
            term = _as_wired(operation(gate, [inlined.get(x, x) for x in names.operands(gate)]))
            read_by_gate = len(wire.branches) == 1 and wire.branches[0].gate.traced is not None
            if read_by_gate and not staged and len(gate.outputs) == 1 and len(pieces(term)) < 30:
                inlined[names.value(wire)] = term
            else:
                yield Equation("value", NumberSlot("value", wire), (names.value(wire), term))


def _as_wired(term: Term) -> Term:
    """Keep the brackets of x + (y − z): algebra may drop them, but the circuit has y − z first."""
    if type(term) is not Call or not (form := term.operation.form) or not term.operation.commutes:
        return term
    if form.needs != (form.binds, form.binds) or len(term.operands) != 2:
        return term
    if type(term.operands[1]) is not Call or term.operation is SUM:
        return term
    return term._replace(operation=_bracketing_its_right(term.operation))


@lru_cache(maxsize=16)
def _bracketing_its_right(operation: Operation) -> Operation:
    form = operation.form
    assert form is not None
    return replace(operation, form=form._replace(needs=(form.binds, form.binds + 1)))
