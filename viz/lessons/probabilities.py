"""Softmax and cross-entropy as a teacher shows them: by their probabilities and the label.

On single Values the engine builds a softmax from many gates, among them a max and a shift that only
keep exp from overflowing. Here each result that is used becomes one gate on the scores.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Gate
from ..circuit.circuit import CircuitGate
from ..readers.reading import Reading
from ..traces import escapes
from ..traces.catalog import ATOM, PRODUCT, Form
from ..traces.operations import ADD, DIV, NEG, SUB, SUM, Operation, named
from ..traces.trace import TracedWire
from .matrices import fixed
from .model import Equation
from .naming import Names
from .rewiring import rewired
from .symbols import (
    Call,
    Name,
    Settings,
    Symbol,
    Term,
    Worked,
    applied,
    call,
    subterms,
    term_of,
    with_numbers,
)

KINDS = ("softmax", "log_softmax", "logsumexp")  # of the groups that the engine makes
MOST_CROSSED = 5  # scores, when more than one result is used and so each has a wire to each gate
EXP, SOFTMAX = named("exp"), named("softmax")

_SAID = {
    "softmax": "What this class's probability gains is taken from the others.",
    "log_softmax": "Each score gets minus its probability, plus 1 for this class.",
    "logsumexp": "Logsumexp is a soft max: each score's local derivative is its probability.",
    "cross_entropy": "Each score's local derivative is its probability, less 1 for the label.",
}


class OfScores(Gate):
    """One number from any number of scores: a result of class `label`, or their logsumexp.

    The probabilities are written `letter`[0], `letter`[1], ...
    """

    array, derivatives = None, ()

    def __init__(self, name: str, label: int, letter: str) -> None:
        self.name, self.symbol, self.label, self.letter = name, name, label, letter

    def __call__(self, *scores: Any) -> Any:
        if any(isinstance(x, Symbol) for x in scores):
            return Symbol(call(_record(self.name, self.label, self.letter), *map(term_of, scores)))
        if self.name == "logsumexp":
            return ag.logsumexp(list(scores))
        if self.name == "softmax":
            return ag.softmax(list(scores))[self.label]
        log_p = ag.log_softmax(list(scores))[self.label]
        return -log_p if self.name == "cross_entropy" else log_p

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        return self.slope(index, self.probability(index, operands), output)

    def slope(self, index: int, p: Any, output: Any) -> Any:
        """The local derivative for a score whose probability is `p`."""
        chosen = index == self.label
        if self.name == "softmax":
            return output * (1.0 - output) if chosen else -output * p
        if self.name == "log_softmax":
            return 1.0 - p if chosen else -p
        return p - 1.0 if chosen and self.name == "cross_entropy" else p

    def probability(self, index: int, scores: Sequence[Any]) -> Any:
        if not any(isinstance(x, Symbol) for x in scores):
            return ag.softmax(list(scores))[index]
        worked = Worked(
            _record("softmax", index, self.letter), tuple(with_numbers(term_of(x)) for x in scores)
        )
        name = f"{self.letter}[{index}]"
        return Symbol(Name(name, escapes.name(name), worked))

    def __reduce__(self) -> tuple[Any, ...]:
        return OfScores, (self.name, self.label, self.letter)


@lru_cache(maxsize=1024)
def _record(name: str, label: int, letter: str) -> Operation:
    symbol, form = f"softmax[{label}]" if name == "softmax" else name, None
    if name in ("log_softmax", "cross_entropy"):
        p, negative = f"{letter}[{label}]", name == "cross_entropy"
        symbol = f"−log {p}" if negative else f"log {p}"
        latex = ("-" if negative else "") + rf"\log {escapes.name(p)}"
        form = Form(symbol, latex, PRODUCT if negative else ATOM)
    rule = OfScores(name, label, letter)
    return Operation(name, symbol, rule, True, form=form, written=symbol, sentence=_SAID[name])


def without_guards(reading: Reading) -> Reading:
    trace = reading.trace
    if not any(group.kind in KINDS for group in trace.groups):
        return reading
    inside: dict[Any, list[TracedWire]] = defaultdict(list)
    readers: dict[Any, list[TracedWire]] = defaultdict(list)
    for wire in trace.order:
        if wire.gate and wire.group and wire.group.kind in KINDS:
            inside[wire.group].append(wire)
        for operand in wire.inputs:
            if operand is not None and operand.group in inside:
                readers[operand].append(wire)
    stems = {wire.name.partition("[")[0] for wire in trace.order}
    letter = next((letter for letter in "pqP" if letter not in stems), "prob")
    changes: dict[TracedWire, dict[str, Any]] = {}
    for group, wires in inside.items():
        shifted = _shifted_scores(wires)
        results = [
            x for x in wires if x is trace.root or any(r.group is not group for r in readers[x])
        ]
        if not shifted or (len(results) > 1 and len(shifted) > MOST_CROSSED):
            continue
        for result in results:
            kind, own = group.kind, result.inputs[0]
            own = own.inputs[0] if own and kind == "softmax" else own
            label = shifted.index(own) if own in shifted else 0
            stem, _, index = result.name.partition("[")
            listed = kind == "softmax" and index == f"{label}]"
            (reader, *others) = readers[result] or [result]
            if kind == "log_softmax" and reader.gate is NEG and not (others or result.name):
                kind, result = "cross_entropy", reader
            changes[result] = _one_gate(
                OfScores(kind, label, stem if listed else letter), shifted, result
            )
    return rewired(reading, changes) if changes else reading


def _shifted_scores(wires: list[TracedWire]) -> list[TracedWire]:
    """The gates that take the shift from each score, in the order of the classes."""
    if not any(wire.gate and wire.gate.guards for wire in wires):
        return []
    powers = [wire for wire in wires if wire.gate is EXP]
    sums = [x for x in wires if x.gate is ADD and x.inputs[1] and x.inputs[1].gate is EXP]
    ordered = [sums[0].inputs[0], *(wire.inputs[1] for wire in sums)] if sums else powers
    shifted = [wire.inputs[0] for wire in ordered if wire and wire.gate is EXP]
    found = [wire for wire in shifted if wire and wire.gate is SUB]
    return found if len(found) == len(powers) else []


def _one_gate(rule: OfScores, shifted: list[TracedWire], result: TracedWire) -> dict[str, Any]:
    inputs, seen = tuple(x.inputs[0] for x in shifted), tuple(x.seen[0] for x in shifted)
    slopes = [rule.slope(index, p, result.value) for index, p in enumerate(ag.softmax([*seen]))]
    shares = [
        None if x is None or x.gradient is None else result.gradient and local * result.gradient
        for x, local in zip(inputs, slopes)
    ]
    fields = {
        "gate": _record(rule.name, rule.label, rule.letter),
        "inputs": inputs,
        "seen": seen,
        "slopes": slopes,
    }
    return fields | {"shares": shares if result.shares else ()}


def asides(gate: CircuitGate, names: Names) -> list[Equation]:
    """The probabilities and the label, where a gate has them inside."""
    wire = gate.traced
    assert wire is not None and wire.gate is not None
    rule = wire.gate.rule
    for term in subterms(applied(wire.gate, names.operands(gate))) if wire.gate.parts else ():
        if type(term) is Call and isinstance(term.gate, OfScores):
            return _probabilities(term.gate, term.operands, "")
    if isinstance(rule, OfScores):
        return _probabilities(rule, names.operands(gate), gate.output.name)
    if not (wire.gate.classifies and "classes" in wire.params):
        return []
    scores = wire.seen[0]
    labels = fixed("labels", np.asarray(wire.params["classes"], float))
    found = [Equation("value", labels.slot, (labels, labels.slot or ""))]
    found = found if len(wire.inputs) == 1 else []  # the labels have a wire
    if isinstance(scores, np.ndarray):
        p = fixed("probabilities", ag.softmax(scores, -1))
        formula = Call(SOFTMAX, (names.operands(gate)[0],), Settings((), {"axis": (1,)}))
        found.insert(0, Equation("value", p.slot, (p, formula, p.slot or "")))
    return found


def _probabilities(rule: OfScores, scores: Sequence[Term], own: str) -> list[Equation]:
    total, symbols = call(SUM, *(call(EXP, x) for x in scores)), [*map(Symbol, scores)]
    shown = range(len(scores)) if len(scores) <= 10 else [rule.label]
    found = []
    for index in shown:
        p = rule.probability(index, symbols).term
        if p.text != own:
            formula = call(DIV, call(EXP, scores[index]), total)
            note = "the label" if rule.name == "cross_entropy" and index == rule.label else ""
            found.append(Equation("value", p.slot, (p, formula, p.slot), note))
    return found
