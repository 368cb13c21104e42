"""A program whose gates all have a formula in machine code, and are simplified as they join it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from .. import gates
from ..gate import GATES, Gate
from .formulas import FORMULAS, SHARED_PARTS
from .program import Program


class Simplified(Program):
    """Gates go by their names here, which are the keys of `FORMULAS`."""

    def __init__(self) -> None:
        super().__init__()
        self.zero, self.one = self.constant(0.0), self.constant(1.0)

    def apply(self, gate: Gate, *operands: int) -> int:
        """A gate's output, by the shortest way."""
        name, constants, first = gate.name, self.constants, operands[0]
        if name not in FORMULAS or GATES.get(name) is not gate:
            return self._open(gate, operands)
        if first in constants and all(x in constants for x in operands):
            return self.constant(gate.on_floats(*[constants[x] for x in operands]))
        if gate is gates.mul or gate is gates.add:
            operands = tuple(sorted(operands))  # so that y * x finds x * y
            if gate is gates.mul and operands[0] == self.one:
                return operands[1]
        elif name in SHARED_PARTS:
            head, inner = self.operations[first]
            operands += (self.write(SHARED_PARTS[name], inner if head == "neg" else operands),)
        elif gate is gates.where and first in constants:
            return operands[1] if constants[first] else operands[2]
        elif gate is gates.power and constants.get(operands[1]) in range(-4, 9):
            exponent = int(constants[operands[1]])
            factor = self.apply(gates.div, self.one, first) if exponent < 0 else first
            factors = [factor] * abs(exponent)
            return reduce(lambda x, y: self.apply(gates.mul, x, y), factors, self.one)
        return self.write(name, operands)

    def _open(self, gate: Gate, operands: Sequence[int]) -> int:
        """A gate with no formula here, such as a user's, as the gates that its kernel calls."""
        try:
            return or_refuse(gate, "forward function", self.follow, gate.forward, *operands)
        except TypeError:
            if gate.array is None:
                raise
            return or_refuse(gate, "array function", self.follow, gate.array, *operands)


def or_refuse(gate: Gate, part: str, write: Callable[..., Any], *arguments: Any) -> Any:
    """Call something that runs a gate's own code on Expressions, and name the gate if it fails."""
    try:
        return write(*arguments)
    except (TypeError, AttributeError, ValueError, RecursionError) as error:
        raise TypeError(
            f"ag.jit cannot compile the gate {gate.name!r}: write its {part} with operators "
            "and gradwire's functions alone (ag.where for `if`, ag.exp for math.exp)"
        ) from error
