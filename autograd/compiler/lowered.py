"""A tape in the compiler's own operations: the forward pass, to which `reverse` adds the backward.

An operation runs in one of three phases: BEFORE the rows if it depends on parameters alone, for
each of the ROWS, or AFTER them if it depends on a mean over the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from .. import gates
from ..gate import Gate
from .fuse import fuse
from .scalar_tape import LEAVES, ScalarTape, halves
from .simplified import Simplified

BEFORE, ROWS, AFTER = range(3)

OUT_OF_RANGE, GRADIENT = 1, 2  # where these start among a program's outputs, after the loss

Positions = tuple[int, ...]

_PHASES = {
    **dict.fromkeys(["input", "constant"], BEFORE),
    **dict.fromkeys(["column", "live", "spread"], ROWS),
    **dict.fromkeys(["mean", "scatter"], AFTER),
}


class Lowered(Simplified):
    """Besides gates and a tape's leaves, there are these operations:

    - `live`: 1 for a real row, and -0.0 for a row that only pads the last block.
    - `share`: local derivative × upstream gradient. `reverse` explains it, and `switched`.
    - `spread`: one number, copied to every row.
    - `vector`: a list of numbers for the operations below to read. All are in rows, or none is.
    - `dot` and `array dot`: of two vectors.
    - `take`: one number of a vector, by an index.
    - `shares`: the sum of the shares from a vector of local derivatives and one of gradients.
    - `mean`: the same, averaged over the rows.
    - `scatter`: from a vector of indices and one of gradients, the mean gradient at each number
      of a table. `item` reads one of these means.

    `outputs` has the mean of `loss`, then the fraction of the rows with an index out of range, and
    then the gradient. Each "over batch" of the tape is one more input, after the tape's own.
    `reverse` says what a `careful` program is.
    """

    def __init__(self, tape: ScalarTape, loss: int, careful: bool) -> None:
        self.phases: list[int] = []
        super().__init__()
        self.loss, self.careful, self.widths = loss, careful, tape.widths
        self.inputs = sum(type(source) is int for source in tape.sources)
        self.batch_means: list[int] = []  # where on the tape their operands are
        indices = tape.indices if loss == tape.output else []
        self.tape, self.in_rows = fuse(tape, [loss, *indices])
        self.values: dict[int, int] = {}  # the position here of each position on the tape
        self._vectors: dict[tuple[Positions, bool], int] = {}
        self._forward(tape.sources)
        if self.batch_means and loss != tape.output:
            raise TypeError(
                "jit=True cannot compile a loss whose class weights come from another loss: pass "
                "them as an array, or train without jit"
            )
        misses = [self.apply(gates.less, self.values[x], self.zero) for x in indices]
        missed = reduce(lambda x, y: self.apply(gates.maximum, x, y), misses, self.zero)
        self.outputs = [self._averaged(self.values[loss]), self._averaged(missed)]

    def write(self, head: Any, operands: Any = ()) -> int:
        position, phases = super().write(head, operands), self.phases
        if position == len(phases):
            phase = _PHASES.get(head)
            phases.append(max(map(phases.__getitem__, operands)) if phase is None else phase)
        return position

    def spread(self, x: int) -> int:
        return x if self.phases[x] == ROWS else self.write("spread", (x,))

    def vector(self, numbers: Positions, in_rows: bool = False) -> int:
        """These numbers as a vector, which is in rows if that is asked for or any of them is."""
        key = numbers, in_rows
        if (position := self._vectors.get(key)) is None:
            if in_rows or ROWS in map(self.phases.__getitem__, numbers):
                numbers = tuple(map(self.spread, numbers))
            position = self._vectors[key] = self.write("vector", numbers)
        return position

    def dot(self, head: str, left: Positions, right: Positions) -> int:
        in_rows = head == "mean"
        return self.write(head, (self.vector(left, in_rows), self.vector(right, in_rows)))

    def _averaged(self, x: int) -> int:
        if self.phases[x] != ROWS:
            return x
        number = self.write("switched", (x, self.one)) if self.careful else x
        return self.dot("mean", (number,), (self.write("live"),))

    def _forward(self, sources: Sequence[int | float]) -> None:
        values = self.values
        for position, (head, details) in self.tape.items():
            if head in LEAVES:
                if head == "constant":
                    values[position] = self.constant(float.fromhex(details))
                elif head == "column":
                    values[position] = self.write(head, details)
                elif type(source := sources[details]) is int:
                    values[position] = self.write(head, source)
                else:
                    values[position] = self.constant(source)
                continue
            operands = tuple(map(values.__getitem__, details))
            if isinstance(head, Gate):
                values[position] = self.apply(head, *operands)
            elif head == "index":
                values[position] = self.write(head, operands)
            elif head == "take":
                index, items = operands[0], self.vector(operands[1:])
                index = self.spread(index) if self.phases[items] == ROWS else index
                values[position] = self.write(head, (index, items))
            elif head == "over batch":
                values[position] = self.write("input", self.inputs)
                self.batch_means += details
                self.inputs += 1
            else:
                values[position] = self.dot(head, *halves(operands))
