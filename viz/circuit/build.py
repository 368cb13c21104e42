"""From trace to circuit: wires, gates and branches, with folded gates drawn as one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import compress, count
from typing import Any

import numpy as np

from ..traces.operations import DOT
from ..traces.trace import Trace, TracedGroup, TracedWire
from .bundles import bundle_name, joined
from .circuit import Box, Branch, Circuit, CircuitGate, Wire, total_share
from .dots import open_dot
from .folds import Fold, Folds, fold_results
from .inscriptions import detail_of, is_drawn, symbol_of
from .ordering import home, in_order, operand_order
from .part import Part
from .ports import Port, Ports, Readings
from .remarks import remarks_of
from .trouble import starts_trouble
from .vectors import split_name

MOST_APART = 4  # more wires than this between two folds travel as one bundle


def build(trace: Trace) -> Circuit:
    """The circuit of `trace` with every group open.

    >>> x = Value(3.0)
    >>> (wire,) = build(viz.trace(x * x)).inputs
    >>> wire.name, wire.gradient, [branch.share for branch in wire.branches]
    ('x', 6.0, [3.0, 3.0])
    """
    return assemble(Part(trace), {})


def assemble(part: Part, folds: Folds) -> Circuit:
    """The circuit in which the gates of each fold are one.

    A wire that leaves a group and comes back cannot run left to right. Then each unbroken run of
    a group's gates becomes a box, or a fold, of its own.
    """
    circuit = overlaid(part, folds, {}) or _Builder(part, folds, {}, in_runs=True).circuit()
    assert circuit is not None
    return circuit


def overlaid(part: Part, folds: Folds, twins: Mapping[TracedGroup, TracedGroup]) -> Circuit | None:
    """The same with twin groups in one box, or None if a wire would have to run backward."""
    return _Builder(part, folds, Counter(twins.values()), in_runs=False).circuit()


class _Builder:
    """A *source* is what a gate reads: a wire of the trace, or a bare array's gate and index.

    `calls` counts the calls that are drawn in each group's box. With `in_runs`, a group gets a new
    box or fold whenever the trace leaves it and comes back.
    """

    def __init__(
        self,
        part: Part,
        folds: Folds,
        calls: Mapping[TracedGroup, int],
        in_runs: bool,
    ) -> None:
        self.part, self.trace, self.folds = part, part.trace, folds
        self.calls, self.in_runs = calls, in_runs
        self.boxes: list[Box] = []
        self.box_of: dict[TracedGroup | None, Box | None] = {None: None, part.around: None}
        self.gates: list[CircuitGate] = []
        self.driver: dict[Any, CircuitGate] = {}  # the gate that makes each source
        self.ports = Ports()
        self.read_inside: set[Any] = set()  # by the fold that made them
        self.folded = False
        self.remarked: list[TracedWire] = []

    @np.errstate(all="ignore")
    def circuit(self) -> Circuit | None:
        self.walk()
        wires = [self.wire(sources) for sources in self.bundles()]
        self.identify(wires)
        for gate in self.gates:  # what goes on to another closed group leaves last
            if gate.kind == "repeat":
                gate.outputs.sort(key=lambda wire: any(b.gate.path for b in wire.branches))
        for gate in self.gates:
            if len(gate.inputs) > 1:
                gate.inputs.sort(key=operand_order)
            for index, branch in enumerate(gate.inputs):
                if gate.traced is None:
                    branch.index = index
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
            if self.boxes:
                wire.box = wire.gate.box if wire.gate else home(wire)
        for traced in self.remarked:
            if traced in self.driver:
                self.driver[traced].marked = True
        trace = self.trace
        output = next(wire for wire in wires if wire.traced is trace.root)
        circuit = Circuit([*listed] or wires, ordered, self.boxes, output, [*trace.notes])
        circuit.remarks = remarks_of(self.remarked, wires)
        circuit.forward_from, circuit.numbers = trace.forward_from, trace.numbers
        circuit.size_names = {} if trace.numbers else trace.size_names
        return circuit

    def walk(self) -> None:
        """Make the gates, and note each reading of a wire by a gate other than its own."""
        part, driver, connect = self.part, self.driver, self.ports.connect
        folds, beyond = fold_results(part, self.folds), set(part.beyond)
        folded: dict[Fold, CircuitGate] = {}
        ports: dict[CircuitGate, dict[int, Port]] = defaultdict(dict)
        for at, traced in zip(part.places, part.order):
            if traced.remark or traced.cut:
                self.remarked.append(traced)
            if traced.gate is None:
                continue
            fold = folds.get(traced)
            gate = folded.get(fold)  # pyright: ignore[reportArgumentType]
            if gate is None and self.in_runs:
                folded.clear()
            if fold is None:
                self.add_gates(str(at), traced)
                continue
            if gate is None:
                gate = folded[fold] = self.add_fold(f"g{at}f", fold)
            driver[traced] = gate
            for index, operand in enumerate(traced.inputs):
                if operand is None:
                    continue
                source = driver.get(operand)
                if source is gate:
                    self.read_inside.add(operand)
                    continue
                if source is None and (traced in beyond or _is_private(operand, traced, fold)):
                    continue
                number = fold.port(traced, index) if fold.ordered else 0
                port = ports[gate].get(number)
                if port is None:
                    port = ports[gate][number] = Port(gate, number)
                connect(operand, port, traced, index)
        self.ports.of.setdefault(part.root, ())

    def add_fold(self, id: str, fold: Fold) -> CircuitGate:
        gate = CircuitGate(id, fold.symbol, None, self.box(fold.group))
        gate.kind, gate.detail, gate.path = fold.kind, fold.detail, self.trace.path(fold.closed)
        gate.sort, self.folded = fold.sort, True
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
            for index, operand in enumerate(part.inputs):
                if operand is not None or is_drawn(part, index):
                    source = (part, index) if operand is None else operand
                    self.ports.connect(source, Port(gate, index), part, index)

    def box(self, group: TracedGroup | None) -> Box | None:
        """The box of an open group. It and the boxes around it are made on first use."""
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

    def bundles(self) -> list[list[Any]]:
        """The sources that each wire stands for: one, or many that run between the same folds."""
        if not self.folded:
            return [[source] for source in self.ports.of]
        alike: dict[Any, list[Any]] = defaultdict(list)
        unordered: dict[tuple[Port, ...], frozenset[Port] | None] = {}  # None unless all are folds
        for source, ports in self.ports.of.items():
            if ports not in unordered:
                all_folds = ports and all(port.gate.traced is None for port in ports)
                unordered[ports] = frozenset(ports) if all_folds else None
            readers, gate, held_in = unordered[ports], self.driver.get(source), ""
            if readers is None:
                alike[id(source)].append(source)
                continue
            if not (gate or source.trained) and source.name.endswith("]"):
                held_in = split_name(source.name)[0]
            alike[gate, readers, source.trained, source.gradient is None, held_in].append(source)
        return [bundle for sources in alike.values() for bundle in self.apart(sources)]

    def apart(self, sources: list[Any]) -> list[list[Any]]:
        """A few scalars are clearer each on its own wire, unless they were recorded as a list."""
        first, gate = sources[0], self.driver.get(sources[0])
        if len(sources) == 1 or (gate and (gate.kind == "repeat" or self.calls)):
            return [sources]
        own_weights = first.trained and len(self.ports.of[first]) == 1
        most = MOST_APART + 1 if own_weights else MOST_APART  # four weights and a bias
        if len(sources) > most or (self.trace.lists and self.part.vectors.find(sources)):
            return [sources]
        return [[source] for source in sources]

    def wire(self, sources: list[Any]) -> Wire:
        """The wire for one source or a bundle, with a branch to each port that reads it."""
        wire, shape = self.trunk(sources)
        sources = wire.members or sources
        ports = self.ports.of[sources[0]]
        summed = not self.trace.stored and self.trace.forward_from is None
        wire.partial = summed and self.is_partial(sources)
        if wire.gate:
            wire.gate.outputs.append(wire)
        for port in ports:
            reader, index = port.gate, port.index
            branch = Branch("", wire, reader, index, wire.value, wire.gradient)
            branch.readings = Readings(port, sources)
            if reader.traced is not None:
                branch.value, branch.local = reader.traced.seen[index], reader.traced.local(index)
                branch.share = reader.traced.share(index)
            elif len(ports) > 1 or wire.partial or not summed:
                branch.share = joined(port.shares(sources), shape)
            wire.branches.append(branch)
            reader.inputs.append(branch)
        if wire.partial:
            wire.gradient, wire.theirs = total_share(wire.branches), None
        return wire

    def identify(self, wires: list[Wire]) -> None:
        """A wire's id is its place in the trace, and so the same in every picture."""
        firsts = {wire.members[0] for wire in wires if wire.members}
        if self.part.is_whole:
            order = self.part.order
            places = {order[at]: at for at in compress(count(), map(firsts.__contains__, order))}
        else:
            places = self.trace.places
        for wire in wires:
            if wire.members and wire.members[0] in places:
                wire.id = f"w{places[wire.members[0]]}"
            elif wire.gate:  # one of the products that a dot gate opens into
                wire.id = f"w{wire.gate.id[1:]}"
            else:  # a bare array is known by its reader
                wire.id = f"w{wire.branches[0].gate.id[1:]}c{wire.branches[0].index + 1}"

    def trunk(self, sources: list[Any]) -> tuple[Wire, tuple[int, ...]]:
        """A wire with no branches yet, and its shape if it is one of the user's lists."""
        first, shape, seen = sources[0], (), self.ports.seen
        if not isinstance(first, TracedWire):
            return Wire("", "", seen[first], None, None), shape
        if len(sources) == 1:
            wire = Wire("", first.name, seen.get(first, first.value), first.gradient, first)
            wire.theirs, wire.cut = first.theirs, bool(first.cut)
        else:
            vector = None if first.is_array else self.part.vectors.find(sources)
            if vector:
                sources, shape = list(vector.members), vector.shape
            name = vector.name if vector else bundle_name(sources)
            value = joined([seen[x] for x in sources], shape)
            wire = Wire("", name, value, joined([x.gradient for x in sources], shape), None)
            if any(x.theirs is not None for x in sources):
                stored = [x.gradient if x.theirs is None else x.theirs for x in sources]
                wire.theirs = joined(stored, shape)
        wire.gate, wire.trained, wire.is_list = self.driver.get(first), first.trained, bool(shape)
        if shape and self.trace.lists and not first.gate:  # a matrix of weights, in no module
            wire.trained |= self.part.vectors.matrix_of(first) is not None
        wire.count, wire.members = len(sources), sources
        return wire, shape

    def is_partial(self, sources: list[Any]) -> bool:
        """Whether gates that the picture does not show read these too."""
        if not self.read_inside.isdisjoint(sources):
            return True
        if self.part.is_whole or sources[0] in self.driver:
            return False
        readers, ports = self.trace.readers, self.ports.of[sources[0]]
        return any(len(readers.get(x, ())) > sum(p.counts[x] for p in ports) for x in sources)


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
