"""Finding the gate at which an inf or a nan is born."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from ...nn.divergence import severity
from ..traces.summary import extremes
from .circuit import CircuitGate


def starts_trouble(gate: CircuitGate) -> bool:
    """Whether what leaves `gate`, going forward or back, is worse than what entered it."""
    made = _worst([wire.value for wire in gate.outputs])
    sent = _worst([branch.share for branch in gate.inputs])
    if not (made or sent):
        return False
    entering = _worst([b.value for b in gate.inputs] if gate.traced is None else gate.traced.seen)
    if gate.traced is not None:  # such as the −inf that a mask is filled with
        entering = max(entering, _worst(x for x in gate.traced.params.values() if type(x) is float))
    upstream = max(entering, _worst(wire.gradient for wire in gate.outputs))
    return made > entering or (sent > 0 and not upstream)


def _worst(numbers: Iterable[Any]) -> int:
    """0 if all are finite, 1 with an inf, 2 with a nan."""
    worst = 0
    for x in numbers:
        if x is not None and not (type(x) is float and math.isfinite(x)):
            worst = max(worst, severity(extremes(x)))
    return worst
