"""Putting what `record()` found into a Trace that a reader has just made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...traces.trace import TracedList, TracedWire
from ..nodes import TracedGroups
from ..reading import Reading
from .calls import CallGroup, Findings
from .marks import NodeMark
from .record import recent, running


def annotate(reading: Reading, names: Mapping[int, str], given: bool) -> Reading:
    """Give the wires the names, lists and boxes that their nodes had under `record()`.

    `names` is what the reader named them by, and `given` says that the user passed it.
    """
    recordings = [group.findings for group in reading.groups if isinstance(group, CallGroup)]
    if (calls := running.calls) is not None:  # its newest variables have not been seen yet
        calls.look(last=True)
        recordings.append(calls.findings)
    recordings += [] if reading.wires else recent
    if not recordings:
        return reading
    by_id = reading.by_id or {id(node): wire for node, wire in reading.wires.items()}
    boxes = TracedGroups({None: None, **reading.groups})
    for findings in dict.fromkeys(recordings):
        entries = (findings.ours if reading.wires else findings.foreign).entries
        wires: dict[NodeMark, TracedWire] = {}
        for at in filter(entries.__contains__, by_id) if entries else ():
            mark, wire = entries[at][1], by_id[at]
            wires[mark] = wire
            if mark.group is not None and wire.gate is not None:
                wire.group = boxes[mark.group]
            if wire.name in ("", names.get(at)):  # or else it has a label
                wire.name = best_name(mark, wire.name, given)
        reading.trace.lists += _lists(findings, wires, boxes)
    return replace(reading, groups=boxes)


def recorded_variables() -> set[int]:
    """The `id` of each node of another engine that a variable held under `record()`."""
    recordings = [*recent]
    if (calls := running.calls) is not None:
        calls.look(last=True)
        recordings.append(calls.findings)
    return {
        at
        for findings in recordings
        for at, (_, mark) in list(findings.foreign.entries.items())
        if mark.variable
    }


def best_name(mark: NodeMark, now: str, given: bool) -> str:
    """The recorded name, or the one that the caller has `now` if that is better or was `given`."""
    if given and now:
        return now
    best = NodeMark()
    best.offer(mark.name, mark.depth)
    if now:
        best.offer(now, 0)
    return best.name


def _lists(
    findings: Findings, wires: dict[NodeMark, TracedWire], boxes: TracedGroups
) -> list[TracedList]:
    """Of a matrix, only the rows that the output was made from are in the Trace."""
    lists = []
    for (group, name, _), (shape, marks, returned) in findings.lists.items() if wires else ():
        if returned and marks[0].variable != name:
            continue  # a variable's name is better than the function's
        width = shape[-1]
        rows = [marks[start : start + width] for start in range(0, len(marks), width)]
        members = [wires[x] for row in rows if all(map(wires.__contains__, row)) for x in row]
        if members and not members[0].is_array:
            kept = (len(members) // width, width)[-len(shape) :]
            lists.append(TracedList(name, kept, tuple(members), boxes[group]))
    return lists
