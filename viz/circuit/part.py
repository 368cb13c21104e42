"""The Part of a trace that one picture shows: all of it, or the inside of one group."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from ..traces.trace import Trace, TracedGroup, TracedWire
from .vectors import Vectors

_VECTORS: WeakKeyDictionary[Trace, Vectors] = WeakKeyDictionary()


class Part:
    """`order` has the wires to show, and `places` their indices in the whole trace.

    Inside a group, `entering` has what gates outside it made for it. `beyond` has the gates
    outside that read its results, and the root: they are shown as one, from which the gradient
    comes. `groups` has the depth of each inner group, counted from this one.
    """

    def __init__(self, trace: Trace, group: TracedGroup | None = None) -> None:
        self.trace, self.group, self.root = trace, group, trace.root
        self.order = trace.order
        self.places: Sequence[int] = range(len(trace.order))
        self.entering: set[TracedWire] = set()
        self.beyond: list[TracedWire] = []
        if group is None:
            self.groups = trace.groups
            return
        inside = trace.made_in[group]
        if not inside:
            raise ValueError(f"{trace.path(group)!r} holds no gate that the output depends on")
        depths, depth = Trace(inside).groups, trace.groups[group]
        self.groups = {inner: at - depth - 1 for inner, at in depths.items() if at > depth}
        self.order, self.beyond = _with_readers(trace, inside)
        self.places = [trace.places[wire] for wire in self.order]
        read = {x for wire in self.order for x in wire.inputs if x is not None and x.gate}
        self.entering = read.difference(self.order)

    @cached_property
    def vectors(self) -> Vectors:
        """Made once for all the parts of a trace, since a page shows many."""
        if self.trace not in _VECTORS:
            _VECTORS[self.trace] = Vectors(self.trace)
        return _VECTORS[self.trace]


def _with_readers(
    trace: Trace, inside: list[TracedWire]
) -> tuple[list[TracedWire], list[TracedWire]]:
    """A group's wires followed by those beyond it, and then the latter alone."""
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
