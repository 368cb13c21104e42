"""The forward pass of one example, as the tracer writes it down."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import gates
from ..gate import Gate
from ..node import Node
from .program import Program

MAX_OPERATIONS = 250_000

LEAVES = {"input", "column", "constant", "live"}
"""The operations that read no other."""

DETACH = Gate("detach", "detach", lambda x: x, derivatives=[lambda x, out: 0.0])

REDIRECT = Gate("redirect", "", lambda x, y: x, derivatives=[lambda *_: 0.0, lambda *_: 1.0])
"""It has the number of its first input, and sends its gradient to the second."""


def check_size(operations: int) -> None:
    if operations > MAX_OPERATIONS:
        raise ValueError(
            f"ag.jit compiles up to {MAX_OPERATIONS:,} operations for one example (a weight counts "
            "as two), and this function has more. Write it for one row, not for the whole batch; "
            "a model this large is faster as Tensors without jit"
        )


def halves(operands: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The left and the right factors of a dot product."""
    middle = len(operands) // 2
    return operands[:middle], operands[middle:]


class ScalarTape(Program):
    """Besides gates and constants, it has these operations:

    - `("input", k)`: number k of all the `inputs`, raveled and joined. The parameters come first,
      and then the other nodes that the function uses but does not compute.
    - `("column", (a, k))`: number k in the row of argument a.
    - `("dot", (*left, *right))`: the sum of left[i] × right[i], added in that order.
    - `("array dot", (*left, *right))`: the same from an array operation, which has no set order.
    - `("index", (x, count))`: x as a place among `count` items, or -1 if it is out of range.
    - `("take", (index, *items))`: the item at that place.
    - `("over batch", (x,))`: the mean of x over all the rows.
    """

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.widths = widths
        self.inputs: list[Node] = []
        # For each input number: its place among those that a call passes in, or a float if it
        # turns out to be a constant.
        self.sources: list[int | float] = []
        self.frozen: list[int] = []  # the positions of the input numbers that need no gradient
        self.indices: list[int] = []  # the "index" operations, which must all be in range
        self.size = 0
        self.output = self.one = self.constant(1.0)

    def grow(self, operations: int) -> None:
        self.size += operations
        check_size(self.size)

    def add_input(self, node: Node) -> list[int]:
        """The positions of the node's numbers."""
        numbers = range(len(self.sources), len(self.sources) + np.size(node.output))
        check_size(numbers.stop)
        self.inputs.append(node)
        self.sources += numbers
        positions = [self.write("input", k) for k in numbers]
        self.frozen += [] if node.requires_grad else positions
        return positions

    def apply(self, gate: Gate, *operands: int) -> int:
        self.grow(1)
        return self.write(gate, operands)

    def dot(self, left: Sequence[int], right: Sequence[int], head: str = "array dot") -> int:
        if len(left) < 2:
            return self.apply(gates.mul, *left, *right) if left else self.constant(0.0)
        self.grow(2 * len(left))
        return self.write(head, (*left, *right))

    def index(self, x: int, count: int) -> int:
        self.indices.append(self.write("index", (x, self.constant(float(count)))))
        return self.indices[-1]

    def take(self, index: int, items: Sequence[int]) -> int:
        self.grow(1 + len(items) // 16)  # it is quick to run, but its items take time to compile
        return self.write("take", (index, *items))
