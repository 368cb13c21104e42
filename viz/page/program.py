"""Both passes as a straight list of gates, which a browser runs again whenever an input changes.

The engine's own backward sweep writes the list: it is run on registers in place of numbers, with
the gates' own derivative rules. So the browser needs each gate's forward kernel and nothing else.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...autograd import Gate, gates
from ...autograd.backward import sweep
from ...autograd.gate import as_float
from ...autograd.operators import Operators
from ..circuit.circuit import Branch, Wire
from ..lessons.symbols import Call, Slot, Term, evaluate
from ..traces.operations import SUM
from ..traces.trace import Trace, TracedWire

MOST_LIVE = 4_000  # wires; more would make the page heavy and a drag slow

Cell = int | list[int]  # where the browser finds a number, or the numbers of a bundle


@dataclass(eq=False)
class Register(Operators):
    """Stands in for a number, and adds what is done to it to the program."""

    program: Program
    index: int

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Register:
        return self.program.add((gate.name, *map(self.program.index, operands)))


class Program:
    """Row i of `rows` fills register i: a number, or a gate's name and the registers it reads.

    This kind holds only numbers that Python has worked out, for pages whose inputs are fixed.
    """

    def __init__(self) -> None:
        self.rows: list[Any] = []
        self._known: dict[Any, Register] = {}

    def add(self, row: Any, key: Any = None) -> Register:
        """The register of a row. The same row is never computed twice."""
        key = row if key is None else key
        if key not in self._known:
            self._known[key] = Register(self, len(self.rows))
            self.rows.append(row)
        return self._known[key]

    def index(self, number: Any) -> int:
        if isinstance(number, Register):
            return number.index
        return self.add(_spelt(number)).index

    def cell(self, term: Term) -> Cell | None:
        """Where the browser finds what `term` comes to, or None for an array that is fixed."""
        number = evaluate(term)
        return self.index(np.ravel(number)[0]) if np.size(number) == 1 else None


class LiveProgram(Program):
    """The graph behind `root`. Its first `forward` rows are enough for the `output`.

    Where terms cancel, a browser's last bit can turn 0 into 1e-16. So the page starts with
    Python's own numbers in the registers that are `near_zero`.
    """

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.nodes: dict[TracedWire, _Traced] = {}
        for node in trace.order:
            self.trace(node)
        self.output, self.forward = self.nodes[trace.root].value.index, len(self.rows)
        self.gradients: dict[Any, Any] = {}
        self.near_zero: dict[int, float] = {}

    def go_back(self, upstream: float) -> None:
        order: list[Any] = list(self.nodes.values())
        self.gradients = sweep(order, upstream)

    def trace(self, node: TracedWire) -> _Traced:
        if node not in self.nodes:
            inputs = [x if x is None else self.trace(x) for x in node.inputs]
            operands = [seen if x is None else x.value for x, seen in zip(inputs, node.seen)]
            for leaf, seen in zip(inputs, node.seen):
                if leaf and leaf.gate is None:  # its .data may have changed since
                    self.rows[leaf.value.index] = _spelt(seen)
            value = (
                node.gate.rule(*operands)
                if node.gate
                else self.add(_spelt(node.value), (id(node),))
            )
            if not isinstance(value, Register):  # a product of two constants in a dot gate
                value = self.add(_spelt(value))
            self.nodes[node] = _Traced(node.gate and node.gate.rule, inputs, operands, value)
        return self.nodes[node]

    def cell(self, term: Term) -> Cell:
        found = [self.index(number) for number in self._numbers(term)]
        if len(found) > 1:
            return found
        if isinstance(term, Slot) and abs(term.number) < 1e-12:
            self.near_zero[found[0]] = term.number
        return found[0]

    def _numbers(self, term: Term) -> list[Any]:
        if isinstance(term, Call):
            return list(map(term.gate, *map(self._numbers, term.operands)))
        if not isinstance(term, Slot):
            return [term]
        of = term.of
        if term.kind == "value":
            return [self.trace(x).value for x in (of if isinstance(of, Wire) else of.wire).members]
        if term.kind == "gradient" and of.partial:  # only what comes from outside a closed group
            return list(map(SUM.rule, *map(self._shares, of.branches)))
        if term.kind == "gradient":
            return [self._gradient(node, of) for node in of.members]
        if term.kind == "local":
            return [self.trace(of.gate.traced).local(of.index)]
        return self._shares(of)

    def _gradient(self, node: TracedWire, wire: Wire) -> Any:
        """The sweep has not met the × and + that a dot gate opens into, but they never fork."""
        known = self.gradients.get(self.trace(node))
        return self._shares(wire.branches[0])[0] if known is None else known

    def _shares(self, branch: Branch) -> list[Any]:
        reader = branch.gate
        if reader.traced is not None:
            upstream = self._gradient(reader.output.members[0], reader.output)
            return [self.trace(reader.traced).share(branch.index, upstream)]
        return [SUM.rule(*self._sent(readings)) for readings in branch.readings]

    def _sent(self, readings: Iterable[tuple[TracedWire, int]]) -> list[Any]:
        traced = [(self.nodes[node], index) for node, index in readings]
        return [node.share(index, self.gradients[node]) for node, index in traced]


@dataclass(eq=False)
class _Traced:
    """What the backward sweep takes for a node."""

    gate: Any
    inputs: list[_Traced | None]
    operands: list[Any]
    value: Register

    def local(self, index: int) -> Any:
        return self.gate.local(index, self.operands, self.value)

    def gather(self, total: Any) -> Any:
        return total

    def share(self, index: int, upstream: Any, create_graph: bool = False) -> Any:
        return gates.chain(self.local(index), upstream)


def _spelt(number: Any) -> str:
    """As JavaScript's `Number` reads it. JSON has no inf or nan."""
    return repr(as_float(number)).removesuffix(".0").replace("inf", "Infinity")


def why_fixed(trace: Trace) -> str:
    """Why a browser cannot compute this graph again for other inputs, or "" if it can."""
    if trace.size > MOST_LIVE:
        return f"the graph has more than {MOST_LIVE:,} wires"
    first_seen: dict[TracedWire, str] = {}
    for node in trace.order:
        if node.is_array:
            return "the browser computes with single numbers, and this circuit has tensors"
        if node.gate and not node.gate.built_in:
            return f"the gate “{node.gate.name}” is written in Python, which a browser cannot run"
        for operand, seen in zip(node.inputs, map(_spelt, node.seen)):
            if operand is None:
                continue
            known = _spelt(operand.value) if operand.gate else first_seen.setdefault(operand, seen)
            if known != seen:
                return "a .data was changed in the middle of the forward pass"
    return ""
