"""The options that every picture and lesson shares: `detail=`, `forward_from=` and `numbers=`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..readers.reading import Reading
from ..traces.trace import TracedWire
from .forward_mode import carried_forward
from .probabilities import without_guards
from .rewiring import wire_for
from .spelling import called
from .stages import by_names


def viewed(
    reading: Reading, detail: str = "gates", forward_from: Any = None, numbers: bool = True
) -> Reading:
    """`reading` as these options show it. `forward_from` is one of the user's nodes, or a name."""
    if detail not in ("gates", "names"):
        raise ValueError(f'detail is "gates" or "names", got {detail!r}')
    if numbers not in (True, False):
        raise ValueError(f"numbers is True or False, got {numbers!r}")
    if forward_from is None:
        forward_from = reading.trace.forward_from
    reading = without_guards(reading)
    start = None if forward_from is None else _wire(reading, forward_from)
    if detail == "names":
        reading = by_names(reading, keep=start)
        start = start and reading.wires[start]
    if start is not None and start is not reading.trace.forward_from:
        reading = carried_forward(reading, start)
    return reading if numbers else replace(reading, trace=replace(reading.trace, numbers=False))


def _wire(reading: Reading, wanted: Any) -> TracedWire:
    order = reading.trace.order
    if isinstance(wanted, str):
        found = called(wanted, order)
    else:
        found = list(filter(None, [wire_for(reading, wanted)]))
    if len(found) > 1:
        raise ValueError(f"{len(found)} wires are called {wanted!r}; pass forward_from the Value")
    if not found:
        inputs = ", ".join([wire.name for wire in order if wire.gate is None and wire.name][:12])
        hint = f", whose inputs are {inputs}" if inputs else ""
        raise ValueError(f"forward_from={wanted!r} is not in this circuit{hint}")
    return found[0]
