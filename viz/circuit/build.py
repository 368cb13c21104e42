"""From graph to circuit: wires, gates and branches, with folded gates drawn as one."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..traces.operations import ADD, DOT, MUL, SUM, Operation
from ..traces.trace import Trace, TracedGroup, TracedWire
from .circuit import Box, Branch, Circuit, CircuitGate, Wire, total_share
from .folds import Fold
from .inscriptions import detail_of, is_drawn, symbol_of
from .ordering import home, in_order, operand_order

MOST_APART = 4  # more wires than this between two folds travel as one bundle

Reading = tuple[TracedWire, int]  # a node, and which of its operands


def build(trace: Trace) -> Circuit:
    """The circuit of `trace` with every group open.

    >>> x = Value(3.0)
    >>> (wire,) = build(viz.trace(x * x)).inputs
    >>> wire.name, wire.gradient, [branch.share for branch in wire.branches]
    ('x', 6.0, [3.0, 3.0])
    """
    return assemble(trace, {})


@np.errstate(all="ignore")
def assemble(trace: Trace, folds: Mapping[TracedWire, Fold]) -> Circuit:
    """The circuit in which the nodes of each fold are one gate."""
    circuit = _Builder(trace, folds, in_runs=False).circuit()
    return circuit or _Builder(trace, folds, in_runs=True).circuit()  # pyright: ignore


class _Builder:
    """A wire that leaves a group and comes back cannot run left to right. `in_runs` mends that:
    each unbroken run of a group's gates becomes a box, or a fold, of its own."""

    def __init__(self, trace: Trace, folds: Mapping[TracedWire, Fold], in_runs: bool) -> None:
        self.trace, self.folds, self.in_runs = trace, folds, in_runs
        self.boxes: list[Box] = []
        self.box_of: dict[TracedGroup | None, Box | None] = {None: None}
        self.gates: list[CircuitGate] = []
        self.driver: dict[Any, CircuitGate] = {}
        self.readings: dict[Any, dict[tuple[CircuitGate, int], list[Reading]]] = {}
        self.read_inside: set[Any] = set()  # by the fold that made them
        self.ids: dict[Any, str] = {}

    def circuit(self) -> Circuit | None:
        self.walk()
        root = self.trace.root
        self.readings.setdefault(root, {})
        wires = [self.wire(sources) for sources in self.bundles()]
        for gate in self.gates:  # what goes on to another closed group leaves last
            if gate.kind == "repeat":
                gate.outputs.sort(key=lambda wire: any(b.gate.path for b in wire.branches))
        for gate in self.gates:
            gate.inputs.sort(key=operand_order)
            if gate.traced is None:
                for index, branch in enumerate(gate.inputs):
                    branch.index = index
            for branch in gate.inputs:
                branch.id = f"b{gate.id[1:]}-{branch.index}"
            gate.trouble = _trouble(gate)
        ordered = in_order(self.gates)
        if ordered is None:
            return None
        listed: dict[Wire, None] = {}
        for gate in ordered:
            listed |= dict.fromkeys([*(branch.wire for branch in gate.inputs), *gate.outputs])
        place = {gate: at for at, gate in enumerate(ordered)}
        for wire in wires:
            wire.branches.sort(key=lambda branch: (place[branch.gate], branch.index))
            wire.box = wire.gate.box if wire.gate else home(wire)
        output = next(wire for wire in wires if wire.traced is root)
        circuit = Circuit([*listed] or wires, ordered, self.boxes, output, [*self.trace.notes])
        circuit.forward_from, circuit.numbers = self.trace.forward_from, self.trace.numbers
        return circuit

    def walk(self) -> None:
        """Make the gates, and note each reading of a node by a gate other than its own."""
        folded: dict[Fold, CircuitGate] = {}
        folds, driver, readings = self.folds, self.driver, self.readings
        for at, node in enumerate(self.trace.order):
            if node.gate is None:
                continue
            fold = folds.get(node)
            if fold is None:
                if self.in_runs:
                    folded.clear()
                self.add_gates(str(at), node)
                continue
            gate = folded.get(fold)
            if gate is None:
                if self.in_runs:
                    folded.clear()
                gate = folded[fold] = CircuitGate(
                    f"g{at}f", fold.symbol, None, self.box(fold.group)
                )
                gate.kind, gate.detail = fold.kind, fold.detail
                gate.path = self.trace.path(fold.closed)
                self.gates.append(gate)
            driver[node] = gate
            for index, operand in enumerate(node.inputs):
                if driver.get(operand) is gate:
                    self.read_inside.add(operand)
                elif operand is not None:
                    port = gate, fold.port(node, index)
                    readings.setdefault(operand, {}).setdefault(port, []).append((node, index))
        for at, node in enumerate(self.trace.order):
            if node in readings or node is self.trace.root:
                self.ids[node] = str(at)

    def add_gates(self, id: str, node: TracedWire) -> None:
        box = self.box(node.group)
        parts = _open_dot(node) if node.gate is DOT else [node]
        for number, part in enumerate(parts):
            last = part is parts[-1]
            gate = CircuitGate(f"g{id}" if last else f"g{id}p{number}", symbol_of(part), part, box)
            gate.detail = detail_of(part)
            self.gates.append(gate)
            self.driver[node if last else part] = gate
            if part is not node:
                self.ids[part] = gate.id[1:]
            for index, operand in enumerate(part.inputs):
                if is_drawn(part, index):
                    source = (part, index) if operand is None else operand
                    self.readings.setdefault(source, {})[gate, index] = [(part, index)]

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
            self.box_of[inner] = box
            self.boxes.append(box)
        return box

    def bundles(self) -> Iterable[list[Any]]:
        """The nodes that each wire stands for: one, or many that run between the same folds."""
        alike: dict[Any, list[Any]] = defaultdict(list)
        for source, readers in self.readings.items():
            gate = self.driver.get(source)
            alone = not readers or any(reader.traced is not None for reader, _ in readers)
            held_in, bracket, _ = getattr(source, "name", "").partition("[")
            trained = _is_trained(source)
            key = gate, trained or (not gate and bracket and held_in), frozenset(readers)
            alike[id(source) if alone else key].append(source)
        for sources in alike.values():
            gate = self.driver.get(sources[0])
            most = MOST_APART + (_is_trained(sources[0]) and len(self.readings[sources[0]]) == 1)
            if len(sources) > most or (gate and gate.kind == "repeat"):
                yield sources
            else:
                yield from ([source] for source in sources)

    def wire(self, sources: list[Any]) -> Wire:
        first = sources[0]
        node = first if isinstance(first, TracedWire) and len(sources) == 1 else None
        gate, readers = self.driver.get(first), self.readings[first]
        gradient = _joined([getattr(source, "gradient", None) for source in sources])
        wire = Wire("", self.name(sources), self.value(sources), gradient, node, gate)
        wire.count, wire.trained = len(sources), _is_trained(first)
        wire.members = [source for source in sources if isinstance(source, TracedWire)]
        wire.partial = not self.trace.stored and not self.read_inside.isdisjoint(sources)
        if gate:
            gate.outputs.append(wire)
        for reader, index in readers:
            branch = Branch("", wire, reader, index, wire.value, gradient)
            branch.readings = [self.readings[source][reader, index] for source in sources]
            if reader.traced is not None:
                branch.value, branch.local = reader.traced.seen[index], reader.traced.local(index)
            if reader.traced is not None or len(readers) > 1 or self.trace.stored or wire.partial:
                branch.share = _joined([self.share(source, reader, index) for source in sources])
            wire.branches.append(branch)
            reader.inputs.append(branch)
        if wire.partial:
            wire.gradient = total_share(wire.branches)
        if first in self.ids:
            wire.id = f"w{self.ids[first]}"
        else:  # a constant is known by its first reader
            wire.id = f"w{wire.branches[0].gate.id[1:]}c{len(wire.branches[0].gate.inputs)}"
        return wire

    def value(self, sources: list[Any]) -> Any:
        """What the first reader saw, since a leaf's `.data` may have changed before or after."""
        values = []
        for source in sources:
            first = next(iter(self.readings[source].values()), None)
            if first is not None:
                values.append(first[0][0].seen[first[0][1]])
            else:
                values.append(source.value)
        return _joined(values)

    def share(self, source: Any, reader: CircuitGate, index: int) -> Any:
        readings = self.readings[source][reader, index]
        shares = [node.share(at) for node, at in readings]
        return None if shares[0] is None else sum(shares[1:], shares[0])

    def name(self, sources: list[Any]) -> str:
        names = [x.name if isinstance(x, TracedWire) else "" for x in sources]
        if len(set(names)) == 1:
            return names[0]
        if _is_trained(sources[0]) and not os.path.commonprefix(names):
            return "parameters"
        return os.path.commonprefix(names).partition("[")[0].rstrip("0123456789_. ")


def _is_trained(source: Any) -> bool:
    return isinstance(source, TracedWire) and source.trained


def _open_dot(dot: TracedWire) -> list[TracedWire]:
    """A wire for each product of a dot gate, and last for their sum."""

    def make(gate: Operation, operands: Sequence[tuple[Any, Any, Any]]) -> TracedWire:
        inputs, seen, shares = zip(*operands)
        return TracedWire("", gate.rule(*seen), dot.gradient, gate, inputs, seen, shares)

    shares = dot.shares or [None] * len(dot.inputs)
    weights, values, terms = DOT.rule.split(list(zip(dot.inputs, dot.seen, shares)))
    products = [make(MUL, pair) for pair in zip(weights, values)]
    terms = [*((product, product.value, dot.gradient) for product in products), *terms]
    if len(terms) == 1 and products:
        return products
    return [*products, make(ADD if len(terms) == 2 else SUM, terms)]


def _joined(numbers: list[Any]) -> Any:
    if len(numbers) == 1 or any(x is None for x in numbers):
        return numbers[0] if len(numbers) == 1 else None
    if all(type(x) is float for x in numbers):
        return np.array(numbers)
    return np.concatenate([np.ravel(x) for x in numbers])


def _trouble(gate: CircuitGate) -> bool:
    def worst(numbers: Iterable[Any]) -> int:
        """0 if all are finite, 1 with an inf, 2 with a nan."""
        doubtful = (x for x in numbers if x is not None and not (type(x) is float and x - x == 0))
        bad = [x for x in doubtful if not np.isfinite(x).all()]
        return bool(bad) + any(np.isnan(x).any() for x in bad)

    entering = worst([b.value for b in gate.inputs] if gate.traced is None else gate.traced.seen)
    if worst(wire.value for wire in gate.outputs) > entering:
        return True
    upstream = max(entering, worst(wire.gradient for wire in gate.outputs))
    return not upstream and worst(branch.share for branch in gate.inputs) > 0
