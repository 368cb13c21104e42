"""What makes an exercise fair: tidy numbers, no kinks, and slips that can be told apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..questions import slips
from ..readers.roots import read
from ..traces.trace import Trace, TracedWire


def trace_of(root: Any) -> Trace:
    """With no search for the caller's variable names."""
    return read(root, names={}).trace


def elements_of(numbers: Any) -> list[float]:
    return [numbers] if type(numbers) is float else np.ravel(numbers).tolist()


def is_tidy(numbers: Any) -> bool:
    """Whole numbers up to 100, or small ones in quarters."""
    if type(numbers) is not float:
        return all(is_tidy(float(number)) for number in elements_of(numbers))
    step = 0.25 if abs(numbers) <= 10 else 1.0
    return abs(numbers) <= 100 and numbers % step == 0


def is_worth_asking(trace: Trace) -> bool:
    """All numbers are tidy, no answer is a matter of convention, and most gradients are not 0."""
    for wire in trace.order:
        ports = [port for port, operand in enumerate(wire.inputs) if operand is not None]
        numbers = [wire.value, wire.gradient, *map(wire.share, ports), *map(wire.local, ports)]
        if not all(is_tidy(number) for number in numbers if number is not None):
            return False
        if wire.gate and wire.gate.kink and np.any(wire.gate.kink(*wire.seen)):
            return False
    gradients = [x for wire in trace.order for x in elements_of(wire.gradient)]
    return 3 * gradients.count(0) <= len(gradients)


class Clash(NamedTuple):
    """Two slips that give the same gradient at one place. One of them may be "right"."""

    place: Any
    slips: tuple[str, str]


def clashes(trace: Trace) -> set[Clash]:
    found = set()
    for place, right, wrong in _gradients(trace):
        for (first, x), (second, y) in combinations(
            [("right", right), ("sign", -right), *wrong], 2
        ):
            if abs(x - y) < 1e-12 and first != second:
                found.add(Clash(place, (first, second)))
    return found


def _gradients(trace: Trace) -> Iterator[tuple[Any, float, list[tuple[str, float]]]]:
    """Each gradient that is asked for, and what the slips would make of it."""
    shares: dict[TracedWire, list[float]] = defaultdict(list)
    for at, wire in reversed(list(enumerate(trace.order))):
        if len(shares[wire]) > 1:
            yield at, wire.gradient, [*slips.at_a_fork(shares[wire]), ("value", wire.value)]
        for port, operand in enumerate(wire.inputs):
            if operand is not None and wire.gate is not None:
                share, value = wire.share(port), operand.value
                shares[operand].append(share)
                wrong = slips.at_a_gate(wire.gradient, wire.local(port), value, wire.gate.swaps)
                yield (at, port), share, [*wrong, ("value", value)]
