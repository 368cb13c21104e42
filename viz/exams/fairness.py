"""What makes an exercise fair: tidy numbers, no kinks, and slips that can be told apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from ..questions import slips
from ..readers.roots import read
from ..traces.trace import Trace, TracedWire


def trace_of(root: Any) -> Trace:
    """With no search for the caller's variable names."""
    return read(root, names={}).trace


def is_tidy(numbers: Any) -> bool:
    """Whole numbers up to 100, or small ones in quarters."""
    if type(numbers) is not float:
        return all(is_tidy(float(number)) for number in np.ravel(numbers))
    return abs(numbers) <= 100 and (numbers if abs(numbers) > 10 else numbers * 4) % 1 == 0


def is_worth_asking(trace: Trace) -> bool:
    """All numbers are tidy, no answer is a matter of convention, and most gradients are not 0."""
    for wire in trace.order:
        ports = [port for port, operand in enumerate(wire.inputs) if operand is not None]
        numbers = [wire.value, wire.gradient, *map(wire.share, ports), *map(wire.local, ports)]
        if not all(is_tidy(number) for number in numbers if number is not None):
            return False
        if wire.gate and wire.gate.kink and np.any(wire.gate.kink(*wire.seen)):
            return False
    gradients = np.hstack([np.ravel(wire.gradient) for wire in trace.order])
    return 3 * int(np.count_nonzero(gradients == 0)) <= gradients.size


def clashes(trace: Trace) -> set[Any]:
    """Each place where two slips give the same number, or a slip gives the right one."""
    return {
        (place, first[0], second[0])
        for place, right, wrong in _gradients(trace)
        for first, second in combinations([("right", right), ("sign", -right), *wrong], 2)
        if first[0] != second[0] and abs(first[1] - second[1]) < 1e-12
    }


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
