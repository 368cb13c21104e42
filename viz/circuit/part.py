"""The Part of a trace that one picture shows: all of it, or some of its gates."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from ..traces.trace import Trace, TracedGroup, TracedWire
from .vectors import Vectors

_VECTORS: WeakKeyDictionary[Trace, Vectors] = WeakKeyDictionary()

Inside = TracedGroup | set[TracedGroup] | TracedWire | Sequence[TracedWire] | None


class Part:
    """`order` has the wires to show, and `places` their indices in the whole trace.

    What is `inside` may be a group; several equally deep calls; some gates, by their outputs; or
    one wire, for the gates of its group that made it. Then `entering` has what other gates made
    for them. `beyond` has the gates that read their results, and the root: these are shown as
    one, from which the gradient comes.

    `around` is the innermost group that gets no box. `groups` has the depth of each group that
    may be closed, and a depth below 0 for the calls and those around them.
    """

    def __init__(self, trace: Trace, inside: Inside = None) -> None:
        self.trace, self.root, self.is_whole = trace, trace.root, inside is None
        self.order = trace.order
        self.places: Sequence[int] = range(len(trace.order))
        self.entering: set[TracedWire] = set()
        self.beyond: list[TracedWire] = []
        self.around: TracedGroup | None = None
        if inside is None:
            self.groups = trace.groups
            return
        gates = _gates(trace, inside)
        if not gates:
            raise ValueError("there is no gate inside that; pick a group, or a gate's output")
        gates = _with_all_results(trace, gates)
        depths = Trace(gates).groups
        group = inside if isinstance(inside, TracedGroup) else _holding(gates)
        self.around = group if isinstance(inside, (Sequence, set)) else group and group.parent
        top = depths[group] if group else -1
        first = 1 + (depths[next(iter(inside))] if isinstance(inside, set) else top)
        self.groups = {inner: depth - first for inner, depth in depths.items() if depth > top}
        self.order, self.beyond = _with_readers(trace, gates)
        self.places = [trace.places[wire] for wire in self.order]
        read = {x for wire in self.order for x in wire.inputs if x is not None and x.gate}
        self.entering = read.difference(self.order)

    @cached_property
    def vectors(self) -> Vectors:
        """Made once for all the parts of a trace, since a page shows many."""
        if self.trace not in _VECTORS:
            _VECTORS[self.trace] = Vectors(self.trace)
        return _VECTORS[self.trace]


def _gates(
    trace: Trace, inside: TracedGroup | set[TracedGroup] | TracedWire | Sequence[TracedWire]
) -> list[TracedWire]:
    if isinstance(inside, TracedGroup):
        return trace.made_in[inside]
    if isinstance(inside, set):
        gates = (wire for call in inside for wire in trace.made_in[call])
        return sorted(gates, key=trace.places.__getitem__)
    if not isinstance(inside, TracedWire):
        return [wire for wire in inside if wire.gate]
    candidates, needed = trace.made_in[inside.group] if inside.group else trace.order, {inside}
    for wire in reversed(candidates):
        if wire in needed:
            needed.update(x for x in wire.inputs if x is not None)
    return [wire for wire in candidates if wire in needed and wire.gate]


def _with_all_results(trace: Trace, gates: list[TracedWire]) -> list[TracedWire]:
    """A gate is shown with all of its results or none, since they share what it sends back."""
    calls = {wire.first_result or wire for wire in gates}
    read = {x for wire in gates for x in wire.inputs if x and x.is_array}
    others = {y for x in read for y in trace.readers[x] if (y.first_result or y) in calls}
    return sorted(others.union(gates), key=trace.places.__getitem__) if others else gates


def _holding(wires: list[TracedWire]) -> TracedGroup | None:
    """The innermost group that holds all of `wires`."""
    lineages = []
    for group in {wire.group for wire in wires}:
        lineages.append([])
        while group is not None:
            lineages[-1].append(group)
            group = group.parent
    shared = [same[0] for same in zip(*map(reversed, lineages)) if len(set(same)) == 1]
    return shared[-1] if shared else None


def _with_readers(
    trace: Trace, inside: list[TracedWire]
) -> tuple[list[TracedWire], list[TracedWire]]:
    """The gates `inside` followed by those beyond it, and then the latter alone."""
    places, held = trace.places, set(inside)
    readers = {reader for wire in inside for reader in trace.readers[wire]} - held
    if not _comes_back(trace, readers, held, places[inside[-1]]):
        beyond = sorted((readers | {trace.root}) - held, key=places.__getitem__)
        return [*inside, *beyond], beyond
    later = set(held)
    for wire in trace.order:
        if not later.isdisjoint(wire.inputs):
            later.add(wire)
    order = sorted(later, key=places.__getitem__)
    return order, [wire for wire in order if wire not in held]


def _comes_back(trace: Trace, start: set[TracedWire], group: set[TracedWire], last: int) -> bool:
    """Whether anything made from `start` is read in `group`, whose last wire is at `last`."""
    waiting, met = list(start), set(start)
    while waiting:
        wire = waiting.pop()
        if wire in group:
            return True
        if trace.places[wire] < last:
            fresh = set(trace.readers[wire]) - met
            waiting += fresh
            met |= fresh
    return False
