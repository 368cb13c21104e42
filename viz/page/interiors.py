"""The parts of a circuit that a reader can step into, and which of them are alike."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from ..circuit.circuit import CircuitGate
from ..lessons.spelling import natural
from ..traces.tex import Tex
from ..traces.trace import Trace, TracedGroup, TracedWire

MOST_LOOSE = 48  # gates outside any group that are shown together
RUN = 32  # more than that are shown this many at a time
MOST_WRITTEN = 8  # different constants that like gates can have written on them

_DIGITS = re.compile("[0-9₀-₉]+")


@dataclass(eq=False)
class Interior:
    """Some `gates`, in the order of the Trace: those of one `group`, or loose ones beside it."""

    label: str
    gates: list[TracedWire]
    group: TracedGroup | None

    @cached_property
    def wires(self) -> dict[TracedWire, int]:
        """The place of each gate's output, and then of each wire that comes in."""
        every = dict.fromkeys([*self.gates, *(x for gate in self.gates for x in gate.inputs)])
        every.pop(None, None)
        return {wire: at for at, wire in enumerate(every)}  # pyright: ignore

    def name_lengths(self, names: Mapping[TracedWire, str]) -> list[int]:
        return [len(names.get(wire, wire.name)) for wire in self.wires]

    def likeness(self, trace: Trace, names: Mapping[TracedWire, str]) -> Hashable:
        """Equal for parts whose views differ only in their numbers, and in the names of wires."""
        place: dict[Any, Any] = self.wires
        inside = Counter(operand for gate in self.gates for operand in gate.inputs)
        stems: dict[str, int] = {}
        groups: dict[Any, Any] = {self.group: (), None: ()}

        def path(group: Any) -> Any:
            if group not in groups:
                groups[group] = len(groups), group.name, group.kind, path(group.parent)
            return groups[group]

        def form(name: str) -> Any:
            """Elements of one list travel together, whatever the list is called."""
            stem, bracket, _ = name.partition("[")
            if isinstance(name, Tex):  # drawn as outlines, which the browser cannot rewrite
                return name
            if bracket:
                return stems.setdefault(stem, len(stems)), name.count("[")
            return name and _DIGITS.sub("0", name)

        gates = [
            (
                gate.gate,
                tuple([place[x] if x else repr(seen) for x, seen in _operands(gate)]),
                path(gate.group) if self.group else (),
            )
            for gate in self.gates
        ]
        wires = [
            (
                form(names.get(wire, wire.name)),
                wire.gate is None,
                wire.trained,
                wire.gradient is None,
                len(trace.readers.get(wire, ())) > inside[wire],
                wire is trace.root,
                (wire.theirs is not None or wire.remark or wire.cut) and wire,
            )
            for wire in place
        ]
        return self.group is None, tuple(gates), tuple(wires)


def _operands(gate: TracedWire) -> Iterator[tuple[Any, Any]]:
    return zip(gate.inputs, gate.seen)


def interiors_of(fold: CircuitGate, trace: Trace) -> list[Interior]:
    """What a folded gate holds: each of its groups, and each connected piece of the rest."""
    order = trace.places
    gates = sorted(gates_in(fold), key=order.__getitem__)
    lineages = {group: _lineage(group) for group in {gate.group for gate in gates}}
    around = takewhile(lambda level: len(set(level)) == 1, zip(*lineages.values()))
    levels = (enumerate(lineage) for lineage in lineages.values() if fold.path)
    closed = (at for level in levels for at, group in level if trace.path(group) == fold.path)
    depth = next(closed, len([*around]))  # how many groups are open around it
    held: dict[TracedGroup | None, list[TracedWire]] = defaultdict(list)
    for gate in gates:
        held[next(iter(lineages[gate.group][depth:]), None)].append(gate)
    loose = [run for piece in _connected(held.pop(None, [])) for run in _runs(piece)]
    parts = [Interior(group.name, gates, group) for group, gates in held.items() if group]
    parts += [Interior(fold.symbol, gates, None) for gates in loose]
    uses, seen = Counter(part.label for part in parts), Counter[str]()
    if len(uses) == len(parts):  # neuron 2 before neuron 10, whichever was needed first
        return sorted(parts, key=lambda part: natural(part.label))
    parts.sort(key=lambda part: order[part.gates[-1]])
    if not held and all(len(part.gates) == 1 for part in parts):  # w[0]·x[0] before w[4]·x[0]
        parts.sort(key=lambda part: [natural(x.name) for x in part.gates[0].inputs if x])
    for part in parts:
        seen[label := part.label] += 1
        if uses[label] > 1:
            part.label = f"{label} ({seen[label]} of {uses[label]})"
    return parts


def _lineage(group: TracedGroup | None) -> list[TracedGroup]:
    """From the outermost group in to this one."""
    groups = []
    while group is not None:
        groups.append(group)
        group = group.parent
    return groups[::-1]


def gates_in(fold: CircuitGate) -> set[TracedWire]:
    """All that lies between a folded gate's inputs and its outputs."""
    entering = {None, *(wire for branch in fold.inputs for wire in branch.wire.members)}
    waiting: list[Any] = [wire for output in fold.outputs for wire in output.members]
    found = set(waiting)
    while waiting:
        for operand in waiting.pop().inputs:
            if operand not in found and operand not in entering and operand.gate:
                found.add(operand)
                waiting.append(operand)
    return found


def _connected(gates: list[TracedWire]) -> list[list[TracedWire]]:
    leader = {gate: gate for gate in gates}

    def find(gate: TracedWire) -> TracedWire:
        while leader[gate] is not gate:
            leader[gate] = leader[leader[gate]]
            gate = leader[gate]
        return gate

    for gate in gates:
        for operand in gate.inputs:
            if operand in leader:
                leader[find(operand)] = find(gate)
    pieces = defaultdict(list)
    for gate in gates:
        pieces[find(gate)].append(gate)
    return list(pieces.values())


def _runs(gates: list[TracedWire]) -> list[list[TracedWire]]:
    size = len(gates) if len(gates) <= MOST_LOOSE else RUN
    return [gates[start : start + size] for start in range(0, len(gates), size)]


def _spelt(constant: Any) -> Hashable:
    """The same for two constants with the same numbers, even arrays, which a set cannot hold."""
    return constant.tobytes() if isinstance(constant, np.ndarray) else repr(constant)


def with_data_wires(trace: Trace) -> Trace:
    """Bare numbers that differ from one group to the next, as a model's examples do, as wires.

    Written on the gates, they would give each example's groups a layout of their own.
    """

    def sort(wire: TracedWire) -> Any:
        return wire.gate, wire.group and (wire.group.kind or wire.group.name.rstrip("0123456789"))

    constants, groups = defaultdict(set), defaultdict(set)
    for wire in trace.order:
        if wire.group and None in wire.inputs:
            constants[sort(wire)].update(_spelt(seen) for x, seen in _operands(wire) if x is None)
            groups[sort(wire)].add(wire.group)
    varied = {x for x in constants if min(len(constants[x]), len(groups[x])) > MOST_WRITTEN}
    if not varied:
        return trace
    copy, order = trace.changed(), []
    for wire in copy.order:
        if None in wire.inputs and sort(wire) in varied:
            inputs = []
            for operand, seen in _operands(wire):
                if operand is None:
                    order.append(TracedWire("", seen, group=wire.group, requires_grad=False))
                inputs.append(operand or order[-1])
            wire.inputs = tuple(inputs)
        order.append(wire)
    return replace(copy, order=order)
