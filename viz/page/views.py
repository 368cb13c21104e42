"""The views of a page: the whole circuit, and the inside of each gate that is folded.

Layout is Python's job, so every view is laid out beforehand. Parts that are alike, such as the
neurons of a layer, share one view, and the browser fills it with the numbers of the one clicked.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..circuit.circuit import Circuit, CircuitGate, Wire
from ..circuit.folds import BEYOND
from ..layout.folding import Groups, fit
from ..lessons.model import Sentence, Step
from ..lessons.naming import copied, fresh, named
from ..lessons.steps import steps_of
from ..lessons.storyboard import Storyboard
from ..traces.trace import Trace, TracedWire
from .interiors import Interior, interiors_of

MOST_OPEN = 400  # operands; a larger graph folds as it does in `draw`
FEW = 30  # gates that start with all their groups open
MOST_TANGLED = 100  # branches; with more, closing the innermost groups is not enough
MOST_DRAWN = 60_000  # shapes in all the views of one page
MOST_SHADED = 8  # views of tensors at one depth; more show ranges in place of heat maps
MOST_TERMS = 300  # operands of one gate that can still be drawn apart
SQUEEZE = 1.3  # how much longer a name may be than the one that a view was laid out for


def first_circuit(trace: Trace, open: Groups, close: Groups) -> Circuit:
    """As asked for. Unasked, a circuit that would fill screens closes its innermost groups."""
    if trace.size > MOST_OPEN:
        return _folded(trace, open, close)
    circuit = _folded(trace, open or True, close)
    if open or close or len(circuit.gates) <= FEW:
        return circuit
    outer = {box.parent for box in circuit.boxes}
    innermost = [box.path for box in circuit.boxes if box not in outer]
    if len(innermost) < 2:
        return circuit
    circuit = _folded(trace, True, innermost)
    return circuit if len(circuit.branches) <= MOST_TANGLED else _folded(trace, False, False)


def _folded(trace: Trace, open: Groups, close: Groups, inside: Any = None) -> Circuit:
    circuit, _ = fit(trace, open, close, inside)
    said_by_doors = ("Folded to fit", "To look inside", "Only the part nearest")
    return replace(circuit, notes=[x for x in circuit.notes if not x.startswith(said_by_doors)])


class Door(NamedTuple):
    """The way into one part: its view, and the place in the outer view of each of its wires.
    `view` is None where the page has no room for it. With no `places`, the view is this part's
    alone, and numbers the wires as the whole graph does."""

    label: str
    view: int | None
    places: list[int]


@dataclass(eq=False)
class View:
    """`place` numbers the wires that the view stands for, the outputs of its `gates` first.

    `called` has what outer views call a wire, or a bundle by its first wire and its count.
    `outside` is the gate that stands for the rest of the circuit.
    """

    board: Storyboard
    place: Mapping[TracedWire, int]
    gates: int
    called: dict[Any, str] = field(default_factory=dict)
    outside: CircuitGate | None = None
    depth: int = 0
    doors: dict[CircuitGate, list[Door]] = field(default_factory=dict)

    def name_of(self, wire: TracedWire) -> str:
        return self.called.get(wire, wire.name)

    def handed_down(self) -> dict[Any, str]:
        """The names that views inside this one keep. `handDown` in visit.js does the same."""
        names: dict[Any, str] = {}
        for wire in self.board.circuit.wires:
            if len(wire.members) == 1:
                names[wire.members[0]] = wire.name
            elif wire.members:
                names[wire.members[0], wire.count] = wire.name
                unnamed = (x for x in enumerate(wire.members) if not self.name_of(x[1]))
                names |= {member: f"{wire.name}[{at}]" for at, member in unnamed}
        return self.called | names


class Views:
    """`found` has the view of `board`, and then those inside it, outer ones first.

    Parts are `shared` only if the browser can look up their numbers.
    """

    def __init__(self, trace: Trace, board: Storyboard, shared: bool) -> None:
        self.trace, self.look, self.shared = trace, board.look, shared
        self.found = [View(board, trace.places, 0)]
        self._alike: dict[Hashable, list[tuple[list[int], int | None]]] = defaultdict(list)
        self._room, self._brief = MOST_DRAWN, False
        level = self.found[:]
        while level:
            known = len(self.found)
            self._add_doors(level)
            level = self.found[known:]

    def _add_doors(self, views: list[View]) -> None:
        waiting = []
        for view in views:
            folds = [x for x in view.board.circuit.gates if x.traced is None and x.detail != BEYOND]
            called = view.handed_down() if folds else view.called
            for fold in folds:
                parts = interiors_of(fold, self.trace)
                view.doors[fold] = [Door(part.label, None, []) for part in parts]
                for at, part in enumerate(parts):
                    waiting.append((view, fold, at, part, called, part.name_lengths(called)))
        self._brief = not self.shared and len(waiting) > MOST_SHADED
        # A layout for w[15] has room for w[1] too, so the longest names go first.
        waiting.sort(key=lambda job: (job[3].group is None, -sum(job[-1]) / len(job[-1])))
        for view, fold, at, *job in waiting:
            view.doors[fold][at] = self._door(view, *job)

    def _door(
        self, outer: View, part: Interior, called: dict[Any, str], lengths: list[int]
    ) -> Door:
        alike = self._alike[outer.depth, part.likeness(self.trace, called) if self.shared else part]
        fitting = [view for room, view in alike if all(map(_has_room, room, lengths))]
        found = fitting[0] if fitting else self._add(part, called, outer.depth + 1)
        if found is not None and self.found[found].place is self.trace.places:
            return Door(part.label, found, [])
        if not fitting:
            alike.append((lengths, found))
        wires = [] if found is None or not self.shared else [*part.wires, self.trace.root]
        return Door(part.label, found, [outer.place[wire] for wire in wires])

    def _add(self, part: Interior, called: dict[Any, str], depth: int) -> int | None:
        loose, root = part.group is None, self.trace.root
        if self._room <= 0 or (loose and any(len(x.inputs) > MOST_TERMS for x in part.gates)):
            return None
        circuit = _folded(self.trace, loose, False, part.gates)
        circuit = self._named(replace(circuit, brief=circuit.brief or self._brief), called, depth)
        steps = steps_of(circuit, precision=self.look.precision)
        beyond = [gate for gate in circuit.gates if gate.traced is None and gate.detail == BEYOND]
        place, outside = {root: len(part.wires), **part.wires}, None
        if len(beyond) == 1 and beyond[0].outputs == [circuit.output]:
            outside, steps = beyond[0], _without(beyond[0], steps)
        elif beyond:  # what leaves this part comes back into it
            place = self.trace.places
        board = Storyboard(circuit, self.look, steps=steps)
        self._room -= len(board.picture.shapes) + 100  # even the smallest view has a cost
        self.found.append(View(board, place, len(part.gates), called, outside, depth))
        return len(self.found) - 1

    def _named(self, circuit: Circuit, called: Mapping[Any, str], depth: int) -> Circuit:
        """A wire keeps the name that it has outside. New names take a letter for each depth."""
        letter = self._letters[(depth - 1) % len(self._letters)]
        invented = fresh(letter, ())
        circuit = copied(circuit)
        for wire in circuit.wires:
            made = wire.gate or (wire.members and wire.members[0].gate)
            wire.name = _kept_name(wire, called) or (next(invented) if made else "")
        return named(circuit)

    @cached_property
    def _letters(self) -> list[str]:
        taken = {wire.name[:1] for wire in self.trace.order if len(wire.name) < 4}
        return [letter for letter in "pqrstabcgmn" if letter not in taken] or ["ρ", "ς", "τ"]


def _has_room(drawn: int, length: int) -> bool:
    """Whether a name fits where one of `drawn` letters was, squeezed a little if need be."""
    return length <= SQUEEZE * drawn


def _kept_name(wire: Wire, called: Mapping[Any, str]) -> str:
    if len(wire.members) < 2:
        return called.get(wire.members[0], wire.name) if wire.members else wire.name
    whole = called.get((wire.members[0], wire.count))
    common = os.path.commonprefix([called.get(x, "") for x in wire.members])
    return whole or wire.name or (common.partition("[")[0] if "[" in common else "")


def _without(outside: CircuitGate, steps: Sequence[Step]) -> list[Step]:
    """The steps inside a part. All that happens outside is one step: the gradient arrives."""
    away = [step for step in steps if step.gate == outside.id]
    back = next((step for step in away if step.kind == "backward"), None)
    kept = [step for step in steps if step.gate != outside.id]
    kept[0] = replace(kept[0], reveals=(*kept[0].reveals, *away[0].reveals))
    if back is None:
        return kept
    words = "The backward pass has come through the rest of the circuit, and now enters this part."
    arrives = replace(
        back,
        kind="seed",
        title=Sentence(("The gradient arrives",)),
        sentences=(Sentence((words,)),),
    )
    return [
        replace(arrives, reveals=(*step.reveals, *back.reveals)) if step.kind == "seed" else step
        for step in kept
    ]
