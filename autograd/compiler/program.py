"""A computation written down as a numbered list of operations, none of them repeated.

The compiler turns such a list into machine code, and a live walkthrough runs one in the browser.
Both get the backward pass in the same way: they call each gate's own derivatives on Expressions,
which write down what is done to them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..gate import Gate, as_float
from ..operators import Operators

Operation = tuple[Any, Any]


class Program:
    """Each of `operations` is a pair, and is known by its position in the list.

    - `(gate, positions)` applies a Gate to the results of earlier operations.
    - `("constant", text)` is the number `constants[position]`. The text is that number in hex,
      so that nan equals nan and 0.0 differs from -0.0.
    - `("share", (local, upstream))` is the chain rule's product. A gradient of -0.0 means that
      nothing was sent: a share of it is -0.0 again, even if `local` is inf or nan. Any other
      share is `local * upstream + 0.0`, which is never -0.0. Ordinary addition then does the
      right thing at a fork, since a sum is -0.0 only if all of its terms are.
    - `("route", (local, upstream))` is a share that is also -0.0 where `local` is 0. It is how a
      gate such as `where` sends nothing into the branch that it did not take.
    - Any other name is for the user of the list to define, such as `("input", 3)`.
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
        return operand.position if type(operand) is Expression else self.constant(as_float(operand))

    def apply(self, gate: Gate, *operands: int) -> int:
        """The position of a gate's output."""
        return self.write(gate, operands)

    def follow(self, rule: Callable[..., Any], *operands: int) -> int:
        """Write down what `rule` does to these operands, and give the position of its result."""
        return self.find(rule(*[Expression(self, x) for x in operands]))

    def local(self, gate: Gate, index: int, operands: Sequence[int], output: int) -> int:
        """The position of the gate's local derivative with respect to `operands[index]`."""
        inputs = [Expression(self, x) for x in operands]
        return self.find(gate.local(index, inputs, Expression(self, output)))

    def share(self, gate: Gate, local: int, upstream: int) -> int:
        """The position of what the gate sends back along a wire with this local derivative."""
        number = self.constants.get(local)
        if number == 1.0:
            return upstream
        if number == 0.0:
            return self.constant(-0.0)
        return self.write("route" if getattr(gate, "routes", False) else "share", (local, upstream))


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
