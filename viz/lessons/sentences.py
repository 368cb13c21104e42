"""What each gate does to a gradient, in plain words. A built-in gate's are in its record."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from ..circuit.circuit import Branch, CircuitGate
from ..traces.operations import ADD, SUM, named
from .model import Sentence, quoted
from .notation import parts_of
from .symbols import Call, NumberSlot, Symbol, Term, term_of, with_numbers

_ABS, _EQUAL, _LESS = map(named, ("abs", "equal", "less"))


def general(gate: CircuitGate, operands: Sequence[Term]) -> Sentence:
    """What holds for this gate whatever its numbers are."""
    assert gate.traced is not None and gate.traced.gate is not None
    operation = gate.traced.gate
    if len(gate.inputs) == 1 and len(operands) == len(operation.with_constant):
        return _said(operation.with_constant[gate.inputs[0].index], operands)
    if operation.sentence:
        return _said(operation.sentence, operands)
    called = quoted(operation.symbol if operation.built_in else operation.name)
    if operation.rule is not None:
        rest = " gate turns the upstream gradient into one for each input, by its own rule."
        return Sentence(("The ", called, rest))
    if all(branch.local is not None for branch in gate.inputs):
        known = "its local derivatives are given as numbers only"
    elif any(branch.share is not None for branch in gate.inputs):
        known = "only what it sent back is shown, with no local derivatives"
    else:
        known = "neither are its local derivatives, nor what it sent back"
    return Sentence(("The rule of the ", called, f" gate is not known: {known}."))


def for_scalars(gate: CircuitGate, operands: Sequence[Term]) -> tuple[Sentence, ...]:
    """All that may be said of a scalar gate, the most particular first."""
    assert gate.traced is not None and gate.traced.gate is not None
    said, branches = [], [b for b in gate.inputs if b.local is not None and b.share is not None][:3]
    if branches:
        # An inf is only worth a word if it gets through, which a branch not taken prevents.
        spoiled = [_all_finite("local", branches), _all_finite("share", branches)]
        when = Call(_EQUAL, (Call(ADD, tuple(spoiled)), 0.0))
        words = "A local derivative is not finite here, and that spoils what lies behind."
        said.append(Sentence((words,), when))
        when = Call(_EQUAL, (NumberSlot("gradient", gate.output), 0.0))
        said.append(Sentence(("No gradient arrives at this gate, so none goes on.",), when))
    for test, words in gate.traced.gate.cases:
        when = term_of(test(*[Symbol(with_numbers(operand)) for operand in operands]))
        said.append(_said(words, operands, when))
    return *said, general(gate, operands)


def _all_finite(kind: str, branches: Sequence[Branch]) -> Term:
    total = Call(SUM, tuple([NumberSlot(kind, branch) for branch in branches]))
    return Call(_LESS, (Call(_ABS, (total,)), math.inf))


def for_fold(fold: CircuitGate) -> Sentence:
    if fold.kind == "sum":
        return Sentence((ADD.sentence,))
    how = "each on its own wires" if fold.kind == "repeat" else "one after another"
    return Sentence((f"The gates folded in here apply the chain rule, {how}.",))


def remarks(gate: CircuitGate) -> list[Term]:
    """What a reader of someone's own code has to say of this gate."""
    wires = [wire.traced for wire in gate.outputs if wire.traced is not None]
    return [part for wire in wires if wire.remark for part in (" ", quoted(wire.remark))]


def unknowns(branches: Iterable[Branch]) -> list[Term]:
    """A sentence for each kind of gate on these branches that hides or stops a gradient."""
    said: dict[tuple[Term, ...], None] = {}
    for branch in branches:
        wire = branch.gate.traced
        if wire is not None and wire.cut:
            said[" No gradient passes the cut at ", quoted(wire.cut), "."] = None
        elif wire is not None and wire.gate is not None and branch.local is None:
            rest = " gate is not known, so what depends on it is shown as ?."
            said[" The local derivative of the ", quoted(wire.gate.name), rest] = None
    return [part for sentence in said for part in sentence]


def for_cut(line: str) -> Sentence:
    return Sentence(("The gradient stops here, because the graph is cut at ", quoted(line), "."))


def _said(template: str, operands: Sequence[Term], when: Term = 1.0) -> Sentence:
    parts = [
        (operands[part] if part < len(operands) else "its input") if isinstance(part, int) else part
        for part in parts_of(template)
    ]
    return Sentence(tuple(parts), when)
