"""A scalar Trace as the browser runs it: who reads whom, and each gate's rule, written once.

A rule is spelt by calling the gate's own derivatives on stand-ins. So the browser needs a forward
kernel for each gate and the two loops of graph.js, and no derivative is written in JavaScript.
"""

from __future__ import annotations

import math
from typing import Any

from ...autograd import gates
from ...autograd.compiler.program import Expression
from ..traces.operations import Operation
from ..traces.trace import Trace, TracedWire
from .calculations import Calculations, runs_in_browser, spelt

NOISE = 1e-12  # where terms cancel, a browser's last bit can turn 0 into 1e-16
FLOAT32 = 1e-4  # how far another engine's arithmetic may be from ours


def why_unwired(trace: Trace) -> str:
    """Why the browser can only show numbers that Python worked out, or "" if it can do more."""
    if not trace.numbers:
        return "this page shows formulas in place of numbers"
    if trace.stored:
        return "the gradients are the stored ones"
    for wire in trace.order:
        if wire.is_array:
            return "the browser computes with single numbers, and this circuit has tensors"
        if (gate := wire.gate) is None:
            continue
        for operand, seen in zip(wire.inputs, wire.seen):
            if operand is not None and not _is_same(operand.value, seen):
                return "a .data was changed in the middle of the forward pass"
        if not runs_in_browser(gate) and not wire.cut:
            needed = (at for at, x in enumerate(wire.inputs) if x and x.gradient is not None)
            if wire.first_result or any(wire.local(at) is None for at in needed):
                return _unknown(gate)
    return ""


def _unknown(gate: Operation) -> str:
    return f"the gate “{gate.name}” is written in Python, which a browser cannot run"


class Wiring:
    """`data` is for graph.js. A gate that the browser cannot run keeps the numbers that it had,
    and then `why_fixed` says why the inputs must stay as they are."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.why_fixed = trace, ""
        self.place = trace.places
        self._rules: dict[Any, int] = {}
        self._spelt: list[Any] = []
        rules, operands, numbers = [], [], []
        for at, wire in enumerate(trace.order):
            rules.append(self._rule_of(wire) if wire.gate else -1)
            if wire.gate is None:
                numbers.append(spelt(wire.value))
            for operand, seen in zip(wire.inputs, wire.seen):
                operands.append(0 if operand is None else at - self.place[operand])
                if operand is None:
                    numbers.append(spelt(seen))
        start = trace.forward_from
        self.data = {
            "rules": self._spelt,
            "ruleOf": rules,
            "operands": operands,  # how far back each wire is, or 0 for the next of `numbers`
            "numbers": numbers,
            "names": [wire.name for wire in trace.order],
            "seed": spelt((start or trace.root).gradient),
            "forwardFrom": start and self.place[start],
            "nearZero": self._near_zero(),
            **self._descent(),
        }

    def _rule_of(self, wire: TracedWire) -> int:
        gate: Any = wire.gate
        flows = wire.gradient is not None and not wire.cut
        roles = tuple([_role(operand, flows) for operand in wire.inputs])
        if wire.cut and wire.seen == (wire.value,):
            key = gates.identity, roles
        elif runs_in_browser(gate) and _agrees(gate.rule(*wire.seen), wire.value):
            key = gate.rule, roles
        else:
            differs = f"the gate “{gate.name}” gave another value than gradwire's would"
            reason = differs if runs_in_browser(gate) else _unknown(gate)
            self.why_fixed = self.why_fixed or reason
            self._spelt.append(_as_it_was(wire, roles))
            return len(self._spelt) - 1
        if key not in self._rules:
            self._rules[key] = len(self._spelt)
            self._spelt.append(_spell(*key))
        return self._rules[key]

    def _near_zero(self) -> dict[str, dict[int, float]]:
        """Python's own numbers where terms may have cancelled, for the page to start with."""
        trace = self.trace
        sums = [wire for wire in trace.order if len(wire.inputs) > 1]
        forks = [wire for wire in trace.order if len(trace.readers[wire]) > 1]
        summed = [x for x in (sums if trace.forward_from else forks) if x.gradient is not None]
        return {
            "value": {self.place[x]: x.value for x in sums if abs(x.value) < NOISE},
            "gradient": {self.place[x]: x.gradient for x in summed if abs(x.gradient) < NOISE},
        }

    def _descent(self) -> dict[str, Any]:
        """Descent moves a model's parameters, or every input if there is no model. Never data."""
        order = self.trace.order
        free = [x for x in order if not x.gate and x.requires_grad and x.gradient is not None]
        trained = [wire for wire in free if wire.trained]
        moved = [] if self.trace.forward_from else trained or free
        return {
            "moved": [self.place[x] for x in moved],
            "what": "parameter" if trained else "input",
        }


def _role(operand: TracedWire | None, flows: bool) -> tuple[bool, bool]:
    """Whether a gradient goes to this operand, and whether it counts as a constant factor."""
    if operand is None:
        return False, True
    constant = not operand.requires_grad or (operand.gate is not None and operand.gate.compares)
    return flows and operand.gradient is not None, constant


def _agrees(ours: float, theirs: float) -> bool:
    close = math.isclose(ours, theirs, rel_tol=FLOAT32, abs_tol=FLOAT32 / 10)
    return close or _is_same(ours, theirs)


def _is_same(first: float, second: float) -> bool:
    return first == second or (math.isnan(first) and math.isnan(second))


def _spell(rule: Any, roles: tuple[tuple[bool, bool], ...]) -> dict[str, Any]:
    """Rows that start with the operands. For each operand, one row is the local derivative, and
    one is 0 where the gradient does not go that way, as on the losing side of a max."""
    program = Calculations()
    operands = [program.write("operand", (at,)) for at in range(len(roles))]
    output = program.apply(rule, *operands)
    *inputs, result = (Expression(program, at) for at in (*operands, output))
    slopes, switches = [], []
    for at, (flows, _) in enumerate(roles):
        local = rule.local(at, inputs, result) if flows else 0
        slopes.append(program.find(local))
        switch = rule.switch(at, inputs, local, lambda index: roles[index][1]) if flows else 0
        switches.append(program.find(1 if switch is None else switch))
    return _rule(program, output, slopes, switches)


def _as_it_was(wire: TracedWire, roles: tuple[tuple[bool, bool], ...]) -> dict[str, Any]:
    program = Calculations()
    for at in range(len(roles)):
        program.write("operand", (at,))
    slopes = [program.find(wire.local(at) if flows else 0) for at, (flows, _) in enumerate(roles)]
    switches = [program.find(flows) for flows, _ in roles]
    return _rule(program, program.find(wire.value), slopes, switches)


def _rule(program: Calculations, output: int, slopes: Any, switches: Any) -> dict[str, Any]:
    return {"rows": program.rows, "output": output, "locals": slopes, "switches": switches}
