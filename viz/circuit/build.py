"""From trace to circuit: wires, gates and branches, with folded gates drawn as one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..traces.operations import DOT
from ..traces.summary import total
from ..traces.trace import Trace, TracedGroup, TracedWire
from .bundles import bundle_name, joined
from .circuit import Box, Branch, Circuit, CircuitGate, Wire, total_share
from .dots import open_dot
from .folds import Fold
from .inscriptions import detail_of, is_drawn, symbol_of
from .ordering import home, in_order, operand_order
from .part import Part
from .remarks import remarks_of
from .trouble import starts_trouble
from .vectors import split_name

MOST_APART = 4  # more wires than this between two folds travel as one bundle

Operand = tuple[TracedWire, int]  # a gate's output, and which of the gate's operands
Port = tuple[CircuitGate, int]


def build(trace: Trace) -> Circuit:
    """The circuit of `trace` with every group open.

    >>> x = Value(3.0)
    >>> (wire,) = build(viz.trace(x * x)).inputs
    >>> wire.name, wire.gradient, [branch.share for branch in wire.branches]
    ('x', 6.0, [3.0, 3.0])
    """
    return assemble(Part(trace), {})


def assemble(part: Part, folds: Mapping[TracedWire, Fold]) -> Circuit:
    """The circuit in which the gates of each fold are one.

    A wire that leaves a group and comes back cannot run left to right. Then each unbroken run of
    a group's gates becomes a box, or a fold, of its own.
    """
    circuit = overlaid(part, folds, {}) or _Builder(part, folds, {}, in_runs=True).circuit()
    assert circuit is not None
    return circuit


def overlaid(
    part: Part, folds: Mapping[TracedWire, Fold], twins: Mapping[TracedGroup, TracedGroup]
) -> Circuit | None:
    """The same with twin groups in one box, or None if a wire would have to run backward."""
    return _Builder(part, folds, Counter(twins.values()), in_runs=False).circuit()


class _Builder:
    """A *source* is what a gate reads: a wire of the trace, or the Operand of a bare array."""

    def __init__(
        self,
        part: Part,
        folds: Mapping[TracedWire, Fold],
        calls: Mapping[TracedGroup, int],
        in_runs: bool,
    ) -> None:
        self.part, self.trace, self.folds = part, part.trace, folds
        self.calls, self.in_runs = calls, in_runs
        self.boxes: list[Box] = []
        self.box_of: dict[TracedGroup | None, Box | None] = {None: None, part.around: None}
        self.gates: list[CircuitGate] = []
        self.driver: dict[Any, CircuitGate] = {}
        self.readings: dict[Any, dict[Port, list[Operand]]] = defaultdict(dict)
        self.read_inside: set[Any] = set()  # by the fold that made them
        self.ids: dict[Any, str] = {}
        self.remarked: list[TracedWire] = []

    @np.errstate(all="ignore")
    def circuit(self) -> Circuit | None:
        self.walk()
        wires = [self.wire(sources) for sources in self.bundles()]
        for gate in self.gates:  # what goes on to another closed group leaves last
            if gate.kind == "repeat":
                gate.outputs.sort(key=lambda wire: any(b.gate.path for b in wire.branches))
        for gate in self.gates:
            if len(gate.inputs) > 1:
                gate.inputs.sort(key=operand_order)
            for index, branch in enumerate(gate.inputs):
                branch.index = index if gate.traced is None else branch.index
                branch.id = f"b{gate.id[1:]}-{branch.index}"
            gate.trouble = self.trace.numbers and starts_trouble(gate)
        ordered = in_order(self.gates)
        if ordered is None:
            return None
        listed: dict[Wire, None] = {}
        for gate in ordered:
            listed |= dict.fromkeys([*(branch.wire for branch in gate.inputs), *gate.outputs])
        place = {gate: at for at, gate in enumerate(ordered)}
        for wire in wires:
            if len(wire.branches) > 1:
                wire.branches.sort(key=lambda branch: (place[branch.gate], branch.index))
            wire.box = wire.gate.box if wire.gate else home(wire) if self.boxes else None
        for traced in self.remarked:
            if traced in self.driver:
                self.driver[traced].marked = True
        trace = self.trace
        output = next(wire for wire in wires if wire.traced is trace.root)
        circuit = Circuit([*listed] or wires, ordered, self.boxes, output, [*trace.notes])
        circuit.remarks = remarks_of(self.remarked, wires)
        circuit.forward_from, circuit.numbers = trace.forward_from, trace.numbers
        return circuit

    def walk(self) -> None:
        """Make the gates, and note each reading of a wire by a gate other than its own."""
        folded: dict[Fold, CircuitGate] = {}
        part, driver, readings, inside = self.part, self.driver, self.readings, self.read_inside
        folds, beyond = self.with_results(), set(part.beyond)
        for at, traced in zip(part.places, part.order):
            if traced.remark or traced.cut:
                self.remarked.append(traced)
            if traced.gate is None:
                continue
            fold = folds.get(traced)
            gate = folded.get(fold) if fold else None
            if gate is None and self.in_runs:
                folded.clear()
            if fold is None:
                self.add_gates(str(at), traced)
                continue
            if gate is None:
                gate = folded[fold] = self.add_fold(f"g{at}f", fold)
            driver[traced] = gate
            for index, operand in enumerate(traced.inputs):
                source = driver.get(operand)
                if source is gate:
                    inside.add(operand)
                elif operand is None or (source is None and traced in beyond):
                    continue
                elif source or not _is_private(operand, traced, fold):
                    port = gate, fold.port(traced, index)
                    readings[operand].setdefault(port, []).append((traced, index))
        readings.setdefault(part.root, {})
        if part.is_whole:
            self.ids |= {x: str(at) for at, x in enumerate(part.order) if x in readings}
        else:
            places = self.trace.places
            self.ids |= {x: str(places[x]) for x in readings if x in places}

    def with_results(self) -> Mapping[TracedWire, Fold]:
        """The folds, and one more for each gate in none that has several results."""
        more: dict[TracedWire, Fold] = {}
        for traced in self.part.order if len(self.folds) < len(self.part.order) else ():
            first = traced.first_result
            if first and first.gate and traced not in self.folds and first not in self.folds:
                fold = Fold("split", symbol_of(first), first.group, detail_of(first), ordered=True)
                more[traced] = more.setdefault(first, fold)
        return {**self.folds, **more} if more else self.folds

    def add_fold(self, id: str, fold: Fold) -> CircuitGate:
        gate = CircuitGate(id, fold.symbol, None, self.box(fold.group))
        gate.kind, gate.detail, gate.path = fold.kind, fold.detail, self.trace.path(fold.closed)
        gate.sort = fold.sort
        self.gates.append(gate)
        return gate

    def add_gates(self, id: str, traced: TracedWire) -> None:
        box, forward_mode = self.box(traced.group), self.trace.forward_from is not None
        parts = open_dot(traced, forward_mode) if traced.gate is DOT else [traced]
        for number, part in enumerate(parts):
            last = part is parts[-1]
            symbol = symbol_of(part, self.trace.numbers)
            gate = CircuitGate(f"g{id}" if last else f"g{id}p{number}", symbol, part, box)
            gate.detail = detail_of(part)
            self.gates.append(gate)
            self.driver[traced if last else part] = gate
            if part is not traced:
                self.ids[part] = gate.id[1:]
            for index, operand in enumerate(part.inputs):
                if operand is not None or is_drawn(part, index):
                    source = (part, index) if operand is None else operand
                    self.readings[source][gate, index] = [(part, index)]

    def box(self, group: TracedGroup | None) -> Box | None:
        unknown = []
        while group not in self.box_of:
            unknown.append(group)
            group = group and group.parent
        box = self.box_of[group]
        if self.in_runs:  # the boxes that this gate is not in are over
            alive = {None, *(box.lineage() if box else ())}
            self.box_of = {group: kept for group, kept in self.box_of.items() if kept in alive}
        for inner in reversed(unknown):
            box = Box(f"x{len(self.boxes)}", inner.name, self.trace.path(inner), box, inner.kind)
            box.is_step = inner.is_step
            if inner in self.calls and self.calls[inner] != self.calls.get(inner.parent):
                box.calls = self.calls[inner]
            self.box_of[inner] = box
            self.boxes.append(box)
        return box

    def bundles(self) -> Iterator[list[Any]]:
        """The sources that each wire stands for: one, or many that run between the same folds."""
        alike: dict[Any, list[Any]] = defaultdict(list)
        for source, readers in self.readings.items():
            if not readers or any(reader.traced is not None for reader, _ in readers):
                alike[id(source)].append(source)
                continue
            gate = self.driver.get(source)
            held_in, place = ("", ()) if gate or source.trained else split_name(source.name)
            kind = source.trained, source.gradient is None, held_in if place else ""
            alike[gate, kind, frozenset(readers)].append(source)
        for sources in alike.values():
            first, gate = sources[0], self.driver.get(sources[0])
            if len(sources) == 1:
                yield sources
                continue
            most = MOST_APART + (first.trained and len(self.readings[first]) == 1)
            recorded = self.trace.lists and self.part.vectors.find(sources)
            if len(sources) > most or recorded or (gate and gate.kind == "repeat"):
                yield sources
            else:
                yield from ([source] for source in sources)

    def wire(self, sources: list[Any]) -> Wire:
        wire, shape = self.trunk(sources)
        sources = wire.members or sources
        first, readers = sources[0], self.readings[sources[0]]
        summed = not self.trace.stored and self.trace.forward_from is None
        wire.partial = summed and self.is_partial(sources)
        if wire.gate:
            wire.gate.outputs.append(wire)
        for port in readers:
            reader, index = port
            branch = Branch("", wire, reader, index, wire.value, wire.gradient)
            branch.readings = [self.readings[source][port] for source in sources]
            if reader.traced is not None:
                branch.value, branch.local = reader.traced.seen[index], reader.traced.local(index)
                branch.share = reader.traced.share(index)
            elif len(readers) > 1 or wire.partial or not summed:
                branch.share = joined(list(map(_share, branch.readings)), shape)
            wire.branches.append(branch)
            reader.inputs.append(branch)
        if wire.partial:
            wire.gradient, wire.theirs = total_share(wire.branches), None
        if first in self.ids:
            wire.id = f"w{self.ids[first]}"
        else:  # a constant is known by its first reader
            wire.id = f"w{wire.branches[0].gate.id[1:]}c{len(wire.branches[0].gate.inputs)}"
        return wire

    def trunk(self, sources: list[Any]) -> tuple[Wire, tuple[int, ...]]:
        """A wire with no branches yet, and its shape if it is one of the user's lists."""
        first, shape = sources[0], ()
        if not isinstance(first, TracedWire):
            return Wire("", "", self.value(first), None, None), shape
        if len(sources) == 1:
            wire = Wire("", first.name, self.value(first), first.gradient, first)
            wire.theirs, wire.cut = first.theirs, bool(first.cut)
        else:
            vector = None if first.is_array else self.part.vectors.find(sources)
            if vector:
                sources, shape = list(vector.members), vector.shape
            name = vector.name if vector else bundle_name(sources)
            value = joined(list(map(self.value, sources)), shape)
            wire = Wire("", name, value, joined([x.gradient for x in sources], shape), None)
            if any(x.theirs is not None for x in sources):
                stored = [x.gradient if x.theirs is None else x.theirs for x in sources]
                wire.theirs = joined(stored, shape)
        wire.gate, wire.trained, wire.is_list = self.driver.get(first), first.trained, bool(shape)
        wire.count, wire.members = len(sources), sources
        return wire, shape

    def value(self, source: Any) -> Any:
        """What the first reader saw, since a leaf's `.data` may have changed before or after."""
        for (reader, index), *_ in self.readings[source].values():
            return reader.seen[index]
        return source.value

    def is_partial(self, sources: list[Any]) -> bool:
        if not self.read_inside.isdisjoint(sources):
            return True
        if self.part.is_whole or sources[0] in self.driver:
            return False
        readers, shown = self.trace.readers, self.readings
        return any(len(readers.get(x, ())) > sum(map(len, shown[x].values())) for x in sources)


def _share(operands: list[Operand]) -> Any:
    """What some readings of one wire send back to it, together."""
    shares = [reader.share(index) for reader, index in operands]
    return shares[0] if len(shares) == 1 else total([x for x in shares if x is not None] or [None])


def _is_private(leaf: TracedWire, reader: TracedWire, fold: Fold) -> bool:
    """Whether an input is a constant that a closed group made or owns, such as a mask."""
    if leaf.requires_grad or leaf.trained or leaf.gate or leaf.cut or fold.closed is None:
        return False
    group = reader.group
    while group is not None and group is not fold.group:
        if group is leaf.group:
            return True
        group = group.parent
    return False
