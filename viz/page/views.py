"""The ways in which a page may fold its circuit.

Layout is Python's job, so each choice of open groups is laid out beforehand. There are too many
choices to take them all: those nearest the first view come first, until a budget is spent.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...autograd import Node
from ...autograd.node import topological_order
from ..lessons.limits import is_within
from ..lessons.naming import name_wires
from ..pictures.circuit import Circuit
from ..pictures.folding import Groups, fold

MOST_OPEN = 400  # wires; a larger graph steps by group
MOST_WIRES = 2_000_000
BUDGET = 700  # wires drawn in the further views
NODES_A_WIRE = 60  # folding this many nodes costs about as much as drawing one wire


@dataclass
class Views:
    root: Node
    names: Mapping[Node, str]
    upstream: Any

    def __post_init__(self) -> None:
        self.small = is_within(self.root, MOST_OPEN)
        if not (self.small or is_within(self.root, MOST_WIRES)):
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
        return fold(self.root, self.names, open=open, close=close, upstream=self.upstream)

    def view(self, open: Groups, close: Groups) -> Circuit:
        """A small graph starts with all groups open, and its wires keep their names throughout."""
        if not self.small:
            return self._fold(open, close)
        if not (open or close):
            return self.whole
        circuit = self._fold(open or True, close)
        names = {wire.id: wire.name for wire in self.whole.wires}
        for wire in circuit.wires:
            wire.name = names[wire.id] if wire.count == 1 else wire.name
        return circuit

    def others(self, first: Circuit) -> Iterator[Circuit]:
        """What opening or closing one group after another leads to."""
        seen, waiting = {opened(first)}, deque(_moves(first))
        if not waiting:
            return
        budget, toll = BUDGET, len(topological_order(self.root)) / NODES_A_WIRE
        if self.small and opened(self.whole) not in seen:
            waiting.appendleft((opened(self.whole), frozenset()))
        while waiting and budget > toll:
            open, close = waiting.popleft()
            if open in seen:
                continue
            seen.add(open)
            budget -= toll
            try:
                circuit = self.view(False if self.small else sorted(open), sorted(close))
            except ValueError:  # that group holds more than a picture can
                continue
            fresh = opened(circuit) == open or opened(circuit) not in seen
            if fresh and len(circuit.wires) <= BUDGET:
                seen.add(opened(circuit))
                budget -= len(circuit.wires)
                waiting += _moves(circuit)
                yield circuit


def opened(circuit: Circuit) -> frozenset[str]:
    return frozenset(box.path for box in circuit.boxes)


def _moves(circuit: Circuit) -> Iterator[tuple[frozenset[str], frozenset[str]]]:
    """Sets of open and of closed groups: with a whole level closed, then with one group changed."""
    shut = frozenset(gate.path for gate in circuit.gates if gate.path and gate.kind == "group")
    around = {box: {outer.path for outer in box.lineage()} for box in circuit.boxes}

    def closing(paths: set[str]) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(box.path for box in around if paths.isdisjoint(around[box])), shut | paths

    for depth in sorted(set(map(len, around.values()))):
        yield closing({box.path for box in around if len(around[box]) == depth})
    for path in dict.fromkeys(gate.path for gate in circuit.gates if gate.path):
        yield opened(circuit) | {path}, shut - {path}
    for box in around:
        yield closing({box.path})
