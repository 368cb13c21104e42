"""The ways in which a page may fold its circuit.

Layout is Python's job, so each choice of open groups is laid out beforehand. There are too many
choices to take them all: those nearest the first view come first, until a budget is spent.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..circuit.circuit import Circuit
from ..layout.folding import Groups, fit
from ..lessons.naming import name_wires
from ..traces.trace import Trace

MOST_OPEN = 400  # wires; a larger graph steps by group
MOST_WIRES = 2_000_000
FEW = 30  # gates that start with all their groups open
BUDGET = 680  # wires and branches drawn, after which no further view is begun
MOST_TANGLED = 350  # the same, in one view of a large graph; more is unreadable and slow
NODES_A_WIRE = 40  # folding this many nodes costs about as much as drawing one wire


class Views:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.small = trace, trace.size <= MOST_OPEN
        if trace.size > MOST_WIRES:
            raise ValueError(
                f"a walkthrough takes graphs of up to {MOST_WIRES:,} wires and this one has more; "
                "walk through one example, or through the same model made of Tensors"
            )

    @cached_property
    def whole(self) -> Circuit:
        circuit = self._fold(open=True, close=False)
        name_wires(circuit)
        return circuit

    def _fold(self, open: Groups, close: Groups) -> Circuit:
        circuit, _ = fit(self.trace, open, close)
        circuit.notes = [note for note in circuit.notes if "open=" not in note]  # a click opens it
        return circuit

    def first(self, open: Groups, close: Groups) -> Circuit:
        """As asked for. Unasked, a circuit that would fill screens closes its innermost groups."""
        if self.small and not (open or close) and len(self.whole.gates) > FEW:
            outer = {box.parent for box in self.whole.boxes}
            innermost = [box.path for box in self.whole.boxes if box not in outer]
            close = len(innermost) > 1 and innermost
        return self.view(open, close)

    def view(self, open: Groups, close: Groups) -> Circuit:
        """A small graph is open unless told otherwise, and its wires keep their names."""
        if not self.small:
            return self._fold(open, close)
        if not (open or close):
            return self.whole
        circuit = self._fold(open or True, close)
        names = {wire.id: wire.name for wire in self.whole.wires if wire.traced is not None}
        for wire in circuit.wires:
            wire.name = names.get(wire.id, wire.name) if wire.count == 1 else wire.name
        return circuit

    def others(self, first: Circuit) -> Iterator[Circuit]:
        """What opening or closing one group after another leads to."""
        waiting = list(_moves(first, 0))
        if not waiting:
            return
        budget = BUDGET - _size(first)
        toll = 4 if self.small else 30 + len(self.trace.order) / NODES_A_WIRE
        if self.small:
            waiting.append(Move(-1, sorted(opened(self.whole)), []))
        seen = {opened(first)}
        while waiting and budget > toll:
            move = min(waiting)
            waiting.remove(move)
            if frozenset(move.open) in seen:
                continue
            budget -= toll
            try:
                circuit = self.view(False if self.small else move.open, move.close)
            except ValueError:  # that group holds more than a picture can
                continue
            fresh = opened(circuit) not in seen and (self.small or _size(circuit) <= MOST_TANGLED)
            seen |= {frozenset(move.open), opened(circuit)}
            if fresh:
                budget -= _size(circuit)
                waiting += _moves(circuit, move.cost)
                yield circuit


class Move(NamedTuple):
    """Groups to open and to close. The `cost` grows with each click that it takes to get there,
    and with the size of the views on the way."""

    cost: int
    open: list[str]
    close: list[str]


def opened(circuit: Circuit) -> frozenset[str]:
    return frozenset(box.path for box in circuit.boxes)


def _size(circuit: Circuit) -> int:
    return len(circuit.wires) + len(circuit.branches)


def _moves(circuit: Circuit, cost: int) -> Iterator[Move]:
    """Closing a whole level, opening one group, and closing one."""
    shut = {gate.path for gate in circuit.gates if gate.path and gate.kind == "group"}
    around = {box.path: {outer.path for outer in box.lineage()} for box in circuit.boxes}

    def closing(paths: set[str], cost: int) -> Move:
        left = [path for path in around if paths.isdisjoint(around[path])]
        return Move(cost, sorted(left), sorted(shut | paths))

    for depth in set(map(len, around.values())):
        yield closing({path for path in around if len(around[path]) == depth}, cost)
    click = _size(circuit) + 40
    for path in {gate.path for gate in circuit.gates if gate.path}:
        yield Move(cost + click, sorted({*around, path}), sorted(shut - {path}))
    for path in around:
        yield closing({path}, cost + click + click // 8)
