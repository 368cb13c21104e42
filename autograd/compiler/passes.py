"""The forward and the backward pass as one list of operations, none of them repeated.

An operation runs in one of three phases: BEFORE the rows if it depends on parameters alone, for
each of the ROWS, or AFTER them if it depends on a mean over the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NoReturn

from .. import gates
from ..gate import GATES, Gate, as_float
from ..operators import Operators
from .formulas import FORMULAS
from .trace import Tape

BEFORE, ROWS, AFTER = range(3)

# Besides the gates there are these operations:
#   input, column, constant   as on the tape
#   live                      1 for a real row, and 0 for one that pads the last block
#   share                     local derivative × upstream gradient
#   mean                      over the rows
#   spread                    one number, copied to every row
LEAVES = {"input": BEFORE, "constant": BEFORE, "column": ROWS, "live": ROWS}
_PHASES = {**LEAVES, "spread": ROWS, "mean": AFTER}

Operation = tuple[str, Any]  # a name, and the positions of its operands or a leaf's details


class Passes:
    """`outputs` has the positions of the mean loss and of its gradient at `wanted` inputs."""

    def __init__(self, tape: Tape, wanted: int) -> None:
        self.operations: list[Operation] = []
        self.phases: list[int] = []
        self.constants: dict[int, float] = {}
        self._positions: dict[Operation, int] = {}
        self.inputs, self.widths = len(tape.inputs), tape.widths
        self.zero, self.one = self.constant(0.0), self.constant(1.0)
        self.outputs = self._backward(tape, self._forward(tape), wanted)

    def write(self, name: str, operands: Any = ()) -> int:
        """The position of this operation, which is added unless it is there already."""
        position = self._positions.setdefault((name, operands), len(self.operations))
        if position == len(self.operations):
            self.operations.append((name, operands))
            phase = _PHASES.get(name)
            self.phases.append(max([self.phases[x] for x in operands]) if phase is None else phase)
        return position

    def constant(self, number: float) -> int:
        position = self.write("constant", number.hex())
        self.constants[position] = number
        return position

    def apply(self, gate: Gate, *operands: int) -> int:
        """A gate's output, by the shortest way."""
        if gate.name not in FORMULAS or GATES.get(gate.name) is not gate:
            return self._open(gate, operands)
        if operands[0] in self.constants and all(x in self.constants for x in operands):
            return self.constant(gate.on_floats(*[self.constants[x] for x in operands]))
        if gate is gates.mul or gate is gates.add:
            operands = tuple(sorted(operands))  # so that y * x finds x * y
            if gate is gates.mul and operands[0] == self.one:
                return operands[1]
        if gate is gates.power and self.constants.get(operands[1]) in range(-4, 9):
            base, exponent = operands[0], int(self.constants[operands[1]])
            factor = self.apply(gates.div, self.one, base) if exponent < 0 else base
            factors = [factor] * abs(exponent)
            return reduce(lambda x, y: self.apply(gates.mul, x, y), factors, self.one)
        return self.write(gate.name, operands)

    def _open(self, gate: Gate, operands: Sequence[int]) -> int:
        """A gate with no formula here, such as a user's, as the gates that its kernel calls."""
        symbols = [Symbol(self, x) for x in operands]
        try:
            return self._follow(gate, "forward function", gate.forward, *symbols)
        except TypeError:
            if gate.array is None:
                raise
            return self._follow(gate, "array function", gate.array, *symbols)

    def _follow(self, gate: Gate, part: str, rule: Callable[..., Any], *arguments: Any) -> int:
        try:
            return self.find(rule(*arguments))
        except (TypeError, AttributeError, ValueError, RecursionError) as error:
            raise TypeError(
                f"ag.jit cannot compile the gate {gate.name!r}: write its {part} with operators "
                "and gradwire's functions alone (ag.where for `if`, ag.exp for math.exp)"
            ) from error

    def find(self, operand: Any) -> int:
        return operand.position if type(operand) is Symbol else self.constant(as_float(operand))

    def _forward(self, tape: Tape) -> list[int]:
        """The position of each of the tape's entries."""
        values: list[int] = []
        for gate, details in tape.entries:
            if gate == "constant":
                values.append(self.constant(float.fromhex(details)))
            elif isinstance(gate, str):
                values.append(self.write(gate, details))
            else:
                values.append(self.apply(gate, *[values[x] for x in details]))
        return values

    def _backward(self, tape: Tape, values: list[int], wanted: int) -> list[int]:
        """`backward.sweep` again, except that it writes the arithmetic down.

        The shares that the rows send to an entry outside the loop are averaged there, so the
        rest of the way back is gone once, and not once for each row.
        """
        in_rows, matters = [], []
        for gate, details in tape.entries:
            leaf = isinstance(gate, str)
            in_rows.append(gate == "column" if leaf else any([in_rows[x] for x in details]))
            asked = gate == "input" and details < wanted
            matters.append(asked if leaf else any([matters[x] for x in details]))

        sums: dict[tuple[int, bool], int] = {}  # by entry, and by whether the rows sent it

        def gradient(entry: int) -> int | None:
            inner, outer = sums.get((entry, True)), sums.get((entry, False))
            if in_rows[entry] or inner is None:
                return outer if inner is None else inner
            mean = self.write("mean", (inner,))
            return mean if outer is None else self.write("add", (outer, mean))

        last = len(values) - 1
        seed = sums[last, in_rows[last]] = self.write("live") if in_rows[last] else self.one
        for entry in range(last, -1, -1):
            gate, operands = tape.entries[entry]
            if isinstance(gate, str) or (upstream := gradient(entry)) is None:
                continue
            symbols, output = (
                [Symbol(self, values[x]) for x in operands],
                Symbol(self, values[entry]),
            )
            for index, operand in enumerate(operands):
                if not matters[operand]:
                    continue
                local = self._follow(gate, "derivatives", gate.local, index, symbols, output)
                if self.constants.get(local) != 0.0:
                    share, key = self._share(local, upstream), (operand, in_rows[entry])
                    sums[key] = self.write("add", (sums[key], share)) if key in sums else share

        loss = values[last]
        if self.phases[loss] == ROWS:
            loss = self.write("mean", (self._share(loss, seed),))
        inputs = [entry for entry, (gate, _) in enumerate(tape.entries) if gate == "input"]
        return [loss, *(gradient(entry) or self.zero for entry in inputs[:wanted])]

    def _share(self, local: int, upstream: int) -> int:
        if self.one in (local, upstream):
            return upstream if local == self.one else local
        return self.write("share", (local, upstream))


class Symbol(Operators):
    """What a gate's rules are called with here: each gate applied to it joins the program."""

    __slots__ = ("position", "program")

    def __init__(self, program: Passes, position: int) -> None:
        self.program, self.position = program, position

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Symbol:
        return Symbol(self.program, self.program.apply(gate, *map(self.program.find, operands)))

    def __and__(self, other: Any) -> Any:
        return self * other != 0.0

    def __or__(self, other: Any) -> Any:
        return self + other != 0.0

    def __bool__(self) -> NoReturn:
        raise TypeError("a gate's rule cannot branch in Python; use ag.where")
