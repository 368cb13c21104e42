"""From graph to circuit: wires, gates and branches, with folded gates drawn as one."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Node, gates
from ...autograd.dot import DOT
from ...autograd.scope import Group, recording
from ...autograd.value import record
from ...nn.parameter import InPlace
from .circuit import Box, Branch, Circuit, Gate, Wire, total_share
from .graph import Fold, Graph
from .names import array_name, name_of
from .ordering import home, in_order, operand_order
from .symbols import SUM, detail_of, is_drawn, symbol_of

MOST_APART = 4  # more wires than this between two folds travel as one bundle

Reading = tuple[Node, int]  # a node, and which of its operands


def build(root: Node) -> Circuit:
    """The circuit of `root` with every group open. Touches no `.grad`.

    >>> x = Value(3.0)
    >>> (wire,) = build(x * x).inputs
    >>> wire.name, wire.gradient, [branch.share for branch in wire.branches]
    ('x', 6.0, [3.0, 3.0])
    """
    return assemble(Graph(root), {})


@np.errstate(all="ignore")
def assemble(graph: Graph, folds: Mapping[Node, Fold]) -> Circuit:
    """The circuit in which the nodes of each fold are one gate."""
    circuit = _Builder(graph, folds, in_runs=False).circuit()
    return circuit or _Builder(graph, folds, in_runs=True).circuit()  # pyright: ignore


class _Builder:
    """A wire that leaves a group and comes back cannot run left to right. `in_runs` mends that:
    each unbroken run of a group's gates becomes a box, or a fold, of its own."""

    def __init__(self, graph: Graph, folds: Mapping[Node, Fold], in_runs: bool) -> None:
        self.graph, self.folds, self.in_runs = graph, folds, in_runs
        self.boxes: list[Box] = []
        self.box_of: dict[Group | None, Box | None] = {None: None}
        self.gates: list[Gate] = []
        self.driver: dict[Any, Gate] = {}
        self.readings: dict[Any, dict[tuple[Gate, int], list[Reading]]] = {}
        self.upstream: dict[Node, Any] = {}  # at the nodes that a dot gate opens into
        self.read_inside: set[Any] = set()  # by the fold that made them
        self.ids: dict[Any, str] = {}

    def circuit(self) -> Circuit | None:
        self.walk()
        root = self.graph.root
        self.readings.setdefault(root, {})
        wires = [self.wire(sources) for sources in self.bundles()]
        for gate in self.gates:  # what goes on to another closed group leaves last
            if gate.kind == "repeat":
                gate.outputs.sort(key=lambda wire: any(b.gate.path for b in wire.branches))
        for gate in self.gates:
            gate.inputs.sort(key=operand_order)
            if gate.node is None:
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
        output = next(wire for wire in wires if wire.node is root)
        return Circuit([*listed] or wires, ordered, self.boxes, output, [*self.graph.notes])

    def walk(self) -> None:
        """Make the gates, and note each reading of a node by a gate other than its own."""
        folded: dict[Fold, Gate] = {}
        folds, driver, readings = self.folds, self.driver, self.readings
        for at, node in enumerate(self.graph.order):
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
                gate = folded[fold] = Gate(f"g{at}f", fold.symbol, None, self.box(fold.group))
                gate.kind, gate.detail = fold.kind, fold.detail
                gate.path = self.graph.path(fold.closed)
                self.gates.append(gate)
            driver[node] = gate
            for index, operand in enumerate(node.inputs):
                if driver.get(operand) is gate:
                    self.read_inside.add(operand)
                elif operand is not None:
                    port = gate, fold.port(node, index)
                    readings.setdefault(operand, {}).setdefault(port, []).append((node, index))
        for at, node in enumerate(self.graph.order):
            if node in readings or node is self.graph.root:
                self.ids[node] = str(at)

    def add_gates(self, id: str, node: Node) -> None:
        box = self.box(node.group)
        parts = _open_dot(node) if node.gate is DOT else [node]
        for number, part in enumerate(parts):
            last = part is parts[-1]
            gate = Gate(f"g{id}" if last else f"g{id}p{number}", symbol_of(part), part, box)
            gate.detail = detail_of(part)
            self.gates.append(gate)
            self.driver[node if last else part] = gate
            if part is not node:
                self.upstream[part], self.ids[part] = self.gradient(node), gate.id[1:]
            for index, operand in enumerate(part.inputs):
                if is_drawn(part, index):
                    source = (part, index) if operand is None else operand
                    self.readings.setdefault(source, {})[gate, index] = [(part, index)]

    def gradient(self, node: Any) -> Any:
        return self.upstream[node] if node in self.upstream else self.graph.gradient.get(node)

    def box(self, group: Group | None) -> Box | None:
        unknown = []
        while group not in self.box_of:
            unknown.append(group)
            group = group and group.parent
        box = self.box_of[group]
        if self.in_runs:  # the boxes that this gate is not in are over
            alive = {None, *(box.lineage() if box else ())}
            self.box_of = {group: kept for group, kept in self.box_of.items() if kept in alive}
        for inner in reversed(unknown):
            box = Box(f"x{len(self.boxes)}", inner.name, self.graph.path(inner), box, inner.kind)
            self.box_of[inner] = box
            self.boxes.append(box)
        return box

    def bundles(self) -> Iterable[list[Any]]:
        """The nodes that each wire stands for: one, or many that run between the same folds."""
        alike: dict[Any, list[Any]] = defaultdict(list)
        for source, readers in self.readings.items():
            gate = self.driver.get(source)
            alone = not readers or any(reader.node is not None for reader, _ in readers)
            held_in, bracket, _ = self.graph.names.get(source, "").partition("[")
            trained = isinstance(source, InPlace)
            key = gate, trained or (not gate and bracket and held_in), frozenset(readers)
            alike[id(source) if alone else key].append(source)
        for sources in alike.values():
            gate = self.driver.get(sources[0])
            most = MOST_APART + (
                isinstance(sources[0], InPlace) and len(self.readings[sources[0]]) == 1
            )
            if len(sources) > most or (gate and gate.kind == "repeat"):
                yield sources
            else:
                yield from ([source] for source in sources)

    def wire(self, sources: list[Any]) -> Wire:
        first = sources[0]
        node = first if isinstance(first, Node) and len(sources) == 1 else None
        gate, readers = self.driver.get(first), self.readings[first]
        gradient = _joined([self.gradient(source) for source in sources])
        wire = Wire("", self.name(sources), self.value(sources), gradient, node, gate)
        wire.count, wire.trained = len(sources), isinstance(first, InPlace)
        wire.nodes = [source for source in sources if isinstance(source, Node)]
        wire.partial = not self.graph.stored and not self.read_inside.isdisjoint(sources)
        if gate:
            gate.outputs.append(wire)
        elif not wire.name and gradient is None:
            wire.name = array_name(wire.value, self.graph.arrays)
        for reader, index in readers:
            branch = Branch("", wire, reader, index, wire.value, gradient)
            branch.readings = [self.readings[source][reader, index] for source in sources]
            if reader.node is not None:
                branch.value, branch.local = reader.node.seen[index], _local(reader.node, index)
            if reader.node is not None or len(readers) > 1 or self.graph.stored or wire.partial:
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
                values.append(source.data if source.gate is None else source.output)
        return _joined(values)

    def share(self, source: Any, reader: Gate, index: int) -> Any:
        readings = self.readings[source][reader, index]
        shares = [self.graph.share(node, at, self.gradient(node)) for node, at in readings]
        return None if shares[0] is None else sum(shares[1:], shares[0])

    def name(self, sources: list[Any]) -> str:
        names = [name_of(x, self.graph.names) if isinstance(x, Node) else "" for x in sources]
        if len(set(names)) == 1:
            return names[0]
        if isinstance(sources[0], InPlace) and not os.path.commonprefix(names):
            return "parameters"
        return os.path.commonprefix(names).partition("[")[0].rstrip("0123456789_. ")


def _open_dot(node: Node) -> list[Node]:
    """Nodes for each product of a dot gate, and last for their sum."""

    def make(gate: ag.Gate, pairs: Sequence[tuple[Any, Any]]) -> Node:
        inputs, seen = zip(*pairs)
        return record(gate, gate.on_floats(*seen), inputs, seen)

    weights, values, terms = DOT.split(list(zip(node.inputs, node.seen)))
    with recording():
        products = [make(gates.mul, pair) for pair in zip(weights, values)]
        terms = [*((product, product.output) for product in products), *terms]
        if len(terms) == 1 and products:
            return products
        return [*products, make(gates.add if len(terms) == 2 else SUM, terms)]


def _joined(numbers: list[Any]) -> Any:
    if len(numbers) == 1 or any(x is None for x in numbers):
        return numbers[0] if len(numbers) == 1 else None
    if all(type(x) is float for x in numbers):
        return np.array(numbers)
    return np.concatenate([np.ravel(x) for x in numbers])


def _local(node: Any, index: int) -> float | None:
    if node.rank == 1:
        return node.local(index)
    if not isinstance(node.gate, ag.Gate):
        return None
    if node.output.size != 1 and node.gate not in (gates.add, gates.sub, gates.neg):
        return None
    return float(np.ravel(node.gate.local(index, node.seen, node.output))[0])


def _trouble(gate: Gate) -> bool:
    def worst(numbers: Iterable[Any]) -> int:
        """0 if all are finite, 1 with an inf, 2 with a nan."""
        doubtful = (x for x in numbers if x is not None and not (type(x) is float and x - x == 0))
        bad = [x for x in doubtful if not np.isfinite(x).all()]
        return bool(bad) + any(np.isnan(x).any() for x in bad)

    entering = worst([b.value for b in gate.inputs] if gate.node is None else gate.node.seen)
    if worst(wire.value for wire in gate.outputs) > entering:
        return True
    upstream = max(entering, worst(wire.gradient for wire in gate.outputs))
    return not upstream and worst(branch.share for branch in gate.inputs) > 0
