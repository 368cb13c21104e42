"""A word on each piece of notation that an explanation uses and a student may not have met."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..circuit.circuit import Circuit, Wire
from ..traces.operations import ADD, SUB, SUM, Operation
from .model import Step, is_spelled
from .naming import is_tensor
from .notation import ELEMENTWISE
from .symbols import Call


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
    if any(map(_is_rounding_error, wires)):
        yield "A tiny sum, such as 0.1 + 0.2 − 0.3 = 5.6e−17, is what floats leave of 0."
    if any(isinstance(x, float) and abs(round(x, precision) - x) > 0 for x in numbers):
        yield "Numbers are rounded only for show, so a last digit may look off."


def _is_rounding_error(wire: Wire) -> bool:
    """Whether this is a sum whose terms cancel in all but their last bits."""
    traced = wire.traced
    if traced is None or type(traced.value) is not float or traced.gate not in (ADD, SUB, SUM):
        return False
    return 0 < abs(traced.value) < 1e-15 * max(map(abs, traced.seen))


def _operations(steps: Sequence[Step]) -> set[Operation]:
    calls = [x for step in steps for line in step.lines for x in line.sides if type(x) is Call]
    for call in calls:  # which grows by those inside it
        calls += [x for x in call.operands if type(x) is Call]
    return {call.operation for call in calls}
