"""Making a random circuit of Values, and choosing its inputs so that each slip shows."""

from __future__ import annotations

import math
import random
from typing import Any

from ...autograd import Gate, Value, gates
from ..traces.operations import operation_of
from ..traces.trace import Trace, TracedWire
from .fairness import clashes, is_tidy, is_worth_asking, trace_of

_NAMES = "xyzwuvabcdpqrs"
_FIRST_INPUTS = [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]  # of a new circuit
_BETTER_INPUTS = [sign * size for sign in (-1, 1) for size in range(2, 10)]  # tried in their place
_DRAWS = 25  # of one gate's operands, before the circuit is given up
# More coincidences are allowed after this many attempts in a row fail, or this many nearly succeed.
_MOST_FAILURES, _MOST_NEAR_MISSES = 300, 25


class ScalarCircuits:
    """A coincidence is a slip that gives the right number, or the same one as another slip.

    Some gates force them, as σ does, which is tidy only at 0. So the number that is `allowed`
    starts at none, and grows when nothing better can be found.
    """

    def __init__(self, rng: random.Random, size: int, chosen: list[Gate]) -> None:
        self.rng, self.size, self.chosen = rng, size, chosen
        self.allowed: float = 0
        self.near_misses: list[
            float
        ] = []  # the coincidences of each tidy circuit that had too many

    def attempt(self, failures: int) -> Value | None:
        """None if this try came to nothing. `failures` counts those since the last success."""
        if not failures:
            self.near_misses.clear()
        elif failures % _MOST_FAILURES == 0 or len(self.near_misses) >= _MOST_NEAR_MISSES:
            self.allowed = min(self.near_misses, default=self.allowed + 1)
            self.near_misses.clear()
        root = self._random_circuit()
        if root is None or not is_worth_asking(trace := trace_of(root)):
            return None
        return self._with_better_inputs(trace)

    def _with_better_inputs(self, trace: Trace) -> Value | None:
        """Draws one input at a time again, and keeps it unless that makes matters worse."""
        inputs: dict[TracedWire, float] = {
            wire: wire.value for wire in trace.order if wire.gate is None
        }
        least = _coincidences(trace, inputs)
        for turn in range(3 * len(inputs)):
            if turn and least <= self.allowed:
                break
            tried = inputs | {self.rng.choice(list(inputs)): float(self.rng.choice(_BETTER_INPUTS))}
            if (count := _coincidences(trace, tried)) <= least:
                inputs, least = tried, count
        if least > self.allowed:
            self.near_misses.append(least)
            return None
        return _rebuilt(trace, inputs)

    def _random_circuit(self) -> Value | None:
        """Adds one gate at a time, drawing its operands again until its output is tidy."""
        rng, chosen = self.rng, self.chosen
        joining = [gate for gate in chosen if len(gate.derivatives) > 1]
        plan = rng.sample(chosen, min(self.size, len(chosen)))  # each gate once, if there is room
        plan += rng.choices(joining * 3 + chosen, k=self.size - len(plan))
        rng.shuffle(plan)
        loose: list[Value] = []  # outputs that no gate reads yet
        used: list[Value] = []
        for position, gate in enumerate(plan):
            joins_left = sum(later in joining for later in plan[position + 1 :])
            for _ in range(_DRAWS):
                operands = self._operands(gate, loose, used)
                wires = [x for x in operands if isinstance(x, Value)]
                read = set(map(id, wires))
                left = [value for value in loose if id(value) not in read]
                if len(left) > joins_left or len(read) < len(wires):
                    continue  # it would not end in one output, or it reads a wire twice
                output, kink = gate(*operands), operation_of(gate).kink
                seen = [x.data if isinstance(x, Value) else x for x in operands]
                if is_tidy(output.data) and not (kink and kink(*seen)):
                    loose, used = [*left, output], used + wires
                    break
            else:
                return None
        return loose[0]

    def _operands(self, gate: Gate, loose: list[Value], used: list[Value]) -> list[Any]:
        rng = self.rng

        def draw() -> Value:
            luck = rng.random()
            if loose and luck < 0.5:
                return rng.choice(loose)
            if used and luck > 0.8:
                return rng.choice(used)  # a fork
            for_functions = [0, 9] if len(gate.derivatives) == 1 else []  # σ(0) and √9 are tidy
            return Value(rng.choice(_FIRST_INPUTS + for_functions))

        if gate is gates.power:
            return [draw(), rng.choice([2.0, 2.0, 3.0])]
        return [draw() for _ in gate.derivatives]


def _rebuilt(trace: Trace, inputs: dict[TracedWire, float]) -> Value:
    """The same circuit with these inputs, and with names."""
    made: dict[TracedWire, Value] = {
        wire: Value(number, label=name) for (wire, number), name in zip(inputs.items(), _NAMES)
    }
    for wire in trace.order:
        if wire.gate:
            operands = [seen if x is None else made[x] for x, seen in zip(wire.inputs, wire.seen)]
            made[wire] = wire.gate.rule(*operands)
    made[trace.root].label = "f"
    return made[trace.root]


def _coincidences(trace: Trace, inputs: dict[TracedWire, float]) -> float:
    """How many clashes are due to these very inputs, so that a nudge to each removes them.

    The others are in the circuit's nature: under an upstream gradient of 1, "this input times the
    upstream gradient" is always the wire's value. But a copied value is so common a slip that any
    other clash with it counts, since another circuit avoids it.
    """
    tried = trace_of(_rebuilt(trace, inputs))
    if not is_worth_asking(tried):
        return math.inf
    nudged = {wire: x + 0.001 * math.sin(at * at) for at, (wire, x) in enumerate(inputs.items(), 1)}
    lasting = clashes(trace_of(_rebuilt(trace, nudged)))
    excused = {x for x in lasting if "value" not in x.slips or "not swapped" in x.slips}
    return len(clashes(tried) - excused)
