"""A computation written down as a numbered list of operations, none of them repeated.

To get a gate's derivative into such a list, the compiler calls the gate's own rule on Expressions,
which write down what is done to them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..gate import Gate
from ..operators import Operators
from ..plumbing.coercion import as_float

Operation = tuple[Any, Any]


class Program:
    """Each of `operations` is a pair, and is known by its position in the list.

    - `(gate, positions)` applies a Gate to the results of earlier operations.
    - `("constant", text)` is the number `constants[position]`. The text is that number in hex,
      so that nan equals nan and 0.0 differs from -0.0.
    - Subclasses define operations of other names.
    """

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.constants: dict[int, float] = {}
        self._positions: dict[Operation, int] = {}

    def write(self, head: Any, operands: Any = ()) -> int:
        """The position of this operation, which is added unless it is there already."""
        operation, end = (head, operands), len(self.operations)
        position = self._positions.setdefault(operation, end)
        if position == end:
            self.operations.append(operation)
        return position

    def constant(self, number: float) -> int:
        position = self.write("constant", number.hex())
        self.constants[position] = number
        return position

    def find(self, operand: Any) -> int:
        """The position of an Expression or of a bare number."""
        if isinstance(operand, Expression):
            return operand.position
        return self.constant(as_float(operand))

    def apply(self, gate: Gate, *operands: int) -> int:
        """The position of a gate's output."""
        return self.write(gate, operands)

    def follow(self, rule: Callable[..., Any], *operands: int) -> int:
        """Write down what `rule` does to these operands, and give the position of its result."""
        return self.find(rule(*[Expression(self, x) for x in operands]))


class Expression(Operators):
    """Stands in for a number. Each gate that is applied to it joins the program."""

    __slots__ = ("position", "program")

    def __init__(self, program: Program, position: int) -> None:
        self.program, self.position = program, position

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Expression:
        program = self.program
        return Expression(program, program.apply(gate, *map(program.find, operands)))

    def __and__(self, other: Any) -> Any:
        return self * other != 0.0

    def __or__(self, other: Any) -> Any:
        return self + other != 0.0

    def __bool__(self) -> NoReturn:
        raise TypeError("a gate's rule cannot branch in Python; use ag.where")
