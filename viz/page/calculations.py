"""Where the browser finds each number of a view. machine.js reads these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import sub
from typing import Any

import numpy as np

from ...autograd import GATES, gates
from ...autograd.compiler.program import Expression, Program
from ..circuit.circuit import Branch, CircuitGate, Wire
from ..lessons.symbols import Call, NumberSlot, Term, Worked, evaluate
from ..traces.operations import Operation
from ..traces.trace import TracedWire


def spelt(number: Any) -> str:
    """As JavaScript's `Number` reads it. JSON has no inf or nan."""
    return repr(float(number)).removesuffix(".0").replace("inf", "Infinity")


def distances(places: Sequence[int]) -> tuple[int, ...]:
    """Each as its distance from the one before, which compresses far better."""
    return tuple(map(sub, places, (0, *places)))


def runs_in_browser(operation: Operation) -> bool:
    """Whether it is a built-in scalar gate, or a stage made of those."""
    if operation.parts:
        return all(runs_in_browser(part.operation) for part in operation.parts)
    return operation.built_in and operation.elementwise


class Calculations(Program):
    """Numbers that Python has worked out, which never change. A *cell* is a place in `rows`."""

    @property
    def rows(self) -> list[Any]:
        """Each is a number, or a name and what it reads, which for a gate is earlier rows."""
        return [
            spelt(self.constants[at]) if head == "constant" else [getattr(head, "name", head), *on]
            for at, (head, on) in enumerate(self.operations)
        ]

    def apply(self, gate: Any, *operands: int) -> int:
        """A gate with no kernel in the browser, such as a stage, becomes the gates it calls."""
        if GATES.get(getattr(gate, "name", "")) is gate:
            return super().apply(gate, *operands)
        return self.follow(gate, *operands)

    def from_shown(self, term: Term) -> int | None:
        """What a reader gets for `term` from its numbers as they are shown, if it is scalar."""
        if isinstance(term, (NumberSlot, Worked)):
            cell = self.cell(term) if isinstance(term.number, float) else None
            return None if cell is None else self.write("as shown", (cell,))
        if not isinstance(term, Call):
            return self.find(term) if isinstance(term, float) else None
        operands: list[Any] = [self.from_shown(x) for x in term.operands]
        if None in operands or term.settings or not runs_in_browser(term.operation):
            return None
        return self.apply(term.gate, *operands)

    def cell(self, term: Term) -> int | None:
        """Where the browser finds what `term` comes to, or None if that is not one number."""
        number = evaluate(term)
        if number is None or np.size(number) != 1:
            return None
        return self.find(np.ravel(number)[0])


class WiredCalculations(Calculations):
    """Numbers that the browser reads from its own copy of the graph (see `wiring.py`).

    A wire is known by its `place` in the view's own list, so that one view can show any of
    several groups that are alike. The cell of a bundle reads as a list of numbers. `outside` is
    the gate that stands for all that is not in the view.
    """

    def __init__(self, place: Mapping[TracedWire, int], outside: CircuitGate | None) -> None:
        super().__init__()
        self.place, self.outside = place, outside
        self._cells: dict[Term, int] = {}

    def cell(self, term: Term) -> int:
        if isinstance(term, Call):
            return self.apply(term.gate, *map(self.cell, term.operands))
        if not isinstance(term, NumberSlot):
            return self.find(term)
        if not isinstance(term.of, (Wire, Branch)):
            return self.find(term.number)
        if term not in self._cells:
            read = {"value": self._value, "gradient": self._gradient, "local": self._local}
            self._cells[term] = read.get(term.kind, self._share)(term.of)
        return self._cells[term]

    def places(self, wire: Wire) -> tuple[int, ...]:
        """Empty for a constant, and for the products that a dot gate opens into."""
        return tuple(self.place[x] for x in wire.members if x in self.place)

    def _value(self, of: Wire | Branch) -> int:
        wire = of if isinstance(of, Wire) else of.wire
        if places := self.places(wire):
            return self.write("value", distances(places))
        if wire.gate is None or wire.gate.traced is None:
            return self.find(wire.value)
        made: Any = wire.gate.traced
        return self.apply(made.gate.rule, *self._operands(wire.gate))

    def _operands(self, gate: Any) -> list[int]:
        wires = {branch.index: self._value(branch) for branch in gate.inputs}
        return [wires[at] if at in wires else self.find(x) for at, x in enumerate(gate.traced.seen)]

    def _gradient(self, wire: Wire) -> int:
        places = self.places(wire)
        if places and not wire.partial:
            return self.write("gradient", distances(places))
        shares = [self._share(branch) for branch in wire.branches if branch.share is not None]
        return self.write("sum", tuple(shares))

    def _local(self, branch: Branch) -> int:
        made: Any = branch.gate.traced
        if made in self.place:
            return self.write("local", (self.place[made], branch.index))
        operands = self._operands(branch.gate)
        cells = *operands, self._value(branch.gate.output)
        *inputs, output = (Expression(self, cell) for cell in cells)
        return self.find(made.gate.rule.local(branch.index, inputs, output))

    def _share(self, branch: Branch) -> int:
        made = branch.gate.traced
        if made is None or made in self.place:
            return self._sent(branch)
        output = branch.gate.output  # of a × or + inside a dot gate
        share = self.apply(gates.mul, self._local(branch), self._gradient(output))
        while not self.places(output):
            output = output.branches[0].gate.output
        return self.write("if reached", (*self.places(output), share))

    def _sent(self, branch: Branch) -> int:
        """A bundle may have thousands of readings, so they are listed only if they must be."""
        wire = branch.wire
        if not wire.forks and not wire.partial:
            return self._gradient(wire)
        if branch.gate is self.outside:
            return self.write("from outside", distances(self.places(wire)))
        if not wire.forks and wire.gate is None and self.outside:
            return self.write("from inside", distances(self.places(wire)))
        readers = distances([self.place[gate] for x in branch.readings for gate, _ in x])
        indices = tuple(index for readings in branch.readings for _, index in readings)
        return self.write("shares", (tuple(map(len, branch.readings)), readers, indices))
