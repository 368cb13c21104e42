"""A word on each piece of notation that an explanation uses and a student may not have met."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..circuit.circuit import Circuit
from ..traces.operations import Operation
from .model import Step, is_spelled
from .naming import is_tensor
from .notation import ELEMENTWISE
from .symbols import Call, subterms


def legend(circuit: Circuit, steps: Sequence[Step], precision: int) -> Iterator[str]:
    """Only what these steps need."""
    used = _operations(steps)
    wires = circuit.wires if circuit.numbers else []
    numbers = [x for wire in wires for x in (wire.value, wire.gradient) if x is not None]
    if circuit.forward_from is None and any(map(is_tensor, circuit.wires)):
        yield "A d before a name means its gradient, which has the same shape."
    if ELEMENTWISE in used:
        yield "The sign ⊙ multiplies element by element."
    if any(not isinstance(x, float) and not is_spelled(x) for x in numbers):
        yield "Many numbers are shown by their range, as in [−1…2]."
    if any(operation.compares for operation in used):
        yield "A test in square brackets is 1 if it holds, and 0 if not."
    if any(isinstance(x, float) and abs(round(x, precision) - x) > 0 for x in numbers):
        yield "Numbers are rounded only for show, so a last digit may look off."


def _operations(steps: Sequence[Step]) -> set[Operation]:
    sides = (side for step in steps for line in step.lines for side in line.sides)
    calls = (side for side in sides if type(side) is Call)
    return {term.operation for side in calls for term in subterms(side) if type(term) is Call}
