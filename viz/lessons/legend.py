"""A word on each piece of notation that an explanation uses and a student may not have met."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...autograd import gates
from ..circuit.circuit import Circuit
from .model import MAX_SPELLED, Step
from .naming import is_tensor
from .symbols import Call


def legend(circuit: Circuit, steps: Sequence[Step], precision: int) -> Iterator[str]:
    """Only what these steps need."""
    calls = _calls(steps)
    numbers = [x for wire in circuit.wires for x in (wire.value, wire.gradient) if x is not None]
    if any(map(is_tensor, circuit.wires)):
        yield "A d before a name means its gradient, which has the same shape."
    if "elementwise" in calls:
        yield "The sign ⊙ multiplies element by element."
    if any(not isinstance(x, float) and np.size(x) > MAX_SPELLED for x in numbers):
        yield "Many numbers are shown by their range, as in [−1…2]."
    if any(gate.name in calls for gate in gates.COMPARISONS):
        yield "A test in square brackets is 1 if it holds, and 0 if not."
    if any(isinstance(x, float) and abs(round(x, precision) - x) > 0 for x in numbers):
        yield "Numbers are rounded only for show, so a last digit may look off."


def _calls(steps: Sequence[Step]) -> set[str]:
    names = set()
    waiting = [side for step in steps for line in step.lines for side in line.sides]
    while waiting:
        term = waiting.pop()
        if isinstance(term, Call):
            names.add(term.name)
            waiting += term.operands
    return names
