"""Making a new Reading from an old one, with some gates replaced."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..readers.reading import Reading
from ..traces.trace import TracedWire


def rewired(reading: Reading, changes: Mapping[TracedWire, dict[str, Any]]) -> Reading:
    """Each wire in `changes` gets those fields, and what no longer leads to the output is dropped.

    New `inputs` are given as wires of the old Trace.
    """
    trace, needed = reading.trace, {reading.trace.root}
    for wire in reversed(trace.order):
        if wire in needed:
            needed.update(changes.get(wire, {}).get("inputs", wire.inputs))
    copies: dict[Any, Any] = {}
    for wire in filter(needed.__contains__, trace.order):
        fields = {"inputs": wire.inputs, **changes.get(wire, {})}
        fields["inputs"] = tuple(map(copies.get, fields["inputs"]))
        copies[wire] = replace(wire, first_result=copies.get(wire.first_result), **fields)
    lists = [
        replace(held, members=tuple(map(copies.get, held.members)))
        for held in trace.lists
        if needed.issuperset(held.members)
    ]
    start = copies.get(trace.forward_from)
    new = replace(trace, order=[*copies.values()], lists=lists, forward_from=start)
    wires = {node: copies[wire] for node, wire in reading.wires.items() if wire in copies}
    by_id = {key: copies[wire] for key, wire in reading.by_id.items() if wire in copies}
    return replace(reading, trace=new, wires=wires | copies, by_id=by_id)


def wire_for(reading: Reading, wanted: Any) -> TracedWire | None:
    """The wire of one of the user's nodes, or of a wire of the Trace before it was rewired."""
    if isinstance(wanted, TracedWire) and wanted in reading.wires:
        return reading.wires[wanted]
    return reading.wire_of(wanted)
