"""Compile a function of one column of a table, such as an optimizer's rule for one weight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import machine
from .builder import DOUBLE, INTEGER, POINTER, VOID, Procedure, ir, vector_of
from .formulas import FORMULAS
from .memory import WIDTH
from .program import Expression
from .simplified import Simplified


class Elementwise:
    """`function(column, extra, *settings)` gives a new column. It runs once, on Expressions.

    `column` lists `height` numbers, and `extra` is one more for each column. The settings are the
    same for all columns. NumPy would go through the arrays once for each operation; this goes
    through them once in all, and rounds as NumPy does.

    The code at `address` is `run(new, table, extra, numbers, width, start, stop, last setting)`.
    It fills columns `start` to `stop` of `new`, which may be `table` itself.
    """

    def __init__(self, function: Callable[..., Sequence[Any]], height: int, settings: int) -> None:
        program = self.program = Simplified()
        *column, extra = (Expression(program, program.write("row", k)) for k in range(height + 1))
        shared = [Expression(program, program.write("setting", k)) for k in range(settings)]
        self.results = [*map(program.find, function(column, extra, *shared))]
        self.code = machine.compile_text(self._text([x.position for x in shared]))
        self.address = self.code.address("run")

    def numbers(self, *settings: float) -> np.ndarray:
        """The argument `numbers`, from all the settings but the last."""
        return np.array([*self.program.constants.values(), *settings], np.float64)

    def _text(self, settings: list[int]) -> str:
        function = Procedure(ir.Module(), "run", VOID, *[POINTER] * 4, *[INTEGER] * 3, DOUBLE)
        new, table, extra, numbers, width, start, stop, last = function.arguments
        operations, listed = self.program.operations, [*self.program.constants, *settings[:-1]]
        rows = [*[table.at(width * (8 * k)) for k in range(len(self.results))], extra]
        shared = {x: numbers.at(8 * k).load() for k, x in enumerate(listed)} | {settings[-1]: last}
        for x, (head, operands) in enumerate(operations):  # what is the same in every column
            if head in FORMULAS and all(y in shared for y in operands):
                shared[x] = FORMULAS[head](*map(shared.__getitem__, operands))

        for offset, lanes in function.in_vectors(start, stop, WIDTH):
            known = {x: number.spread(lanes) for x, number in shared.items()}
            for x, (head, operands) in enumerate(operations):
                if head == "row":
                    known[x] = rows[operands].at(offset).load(vector_of(DOUBLE, lanes))
                elif x not in known:
                    known[x] = FORMULAS[head](*map(known.__getitem__, operands))
            for k, x in enumerate(self.results):
                new.at(width * (8 * k) + offset).store(known[x])
        function.finish()
        return str(function.module)
