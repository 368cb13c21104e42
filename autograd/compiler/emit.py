"""A schedule as an LLVM module: its steps, the loop over the rows, and what Python calls."""

from __future__ import annotations

import math
from collections.abc import Callable

from .builder import DOUBLE, INTEGER, POINTER, VOID, Operand, Procedure, Variable, ir, vector_of
from .lowered import AFTER, BEFORE, ROWS
from .memory import ARGUMENTS, FIRST_ROW, ROWS_LEFT, MemoryPlan
from .routines import StepWriter, TableReader


def emit(plan: MemoryPlan) -> str:
    """The module's text. Python puts the inputs in memory, and calls these functions:

    - `whole(memory, rows, *data)` does everything. It leaves the outputs in memory and returns the
      loss, or NaN if any output is NaN or an index was out of range.
    - `parts(memory, ledger, rows, part_size, *data)` works on parts of the batch until none is
      left, beside other threads. The ledger has a count of the parts taken, then the totals of
      each part.
    - `finish(memory, rows)` goes on from the added totals, and ends as `whole` does.
    """
    writer = _ModuleWriter(plan)
    for code in plan.code:
        StepWriter(writer.module, plan, code)
    for write in (writer.run, writer.start, writer.rows, writer.finish, writer.whole, writer.parts):
        write()
    return str(writer.module)


class _ModuleWriter:
    def __init__(self, plan: MemoryPlan) -> None:
        self.plan, self.module = plan, ir.Module()
        self.data = [POINTER] * len(plan.schedule.program.widths)
        self.vector = vector_of(DOUBLE, 4)

    def run_phase(self, memory: Operand, phase: int) -> None:
        memory.function.call(VOID, "run", memory, memory.at(self.plan.starts[phase]))

    def each_total(
        self, memory: Operand, target: Operand, change: Callable[[Operand], Operand]
    ) -> None:
        """`target[k] = change(totals[k])`"""
        if self.plan.totals_size:
            totals = memory.at(self.plan.totals)
            with memory.function.loop(0, self.plan.totals_size, 8 * self.vector.count) as offset:
                target.at(offset).store(change(totals.at(offset).load(self.vector)))

    def run(self) -> None:
        """`run(memory, cursor)`: the steps of one phase."""
        function = Procedure(self.module, "run", VOID, POINTER, POINTER)
        memory, table = function.arguments[0], TableReader(function.arguments[1])
        with function.until_zero(table.next) as number:
            for index in function.switch(number, range(1, len(self.plan.code) + 1)):
                table.cursor.set(function.call(POINTER, f"step{index}", memory, table.cursor.get()))
        function.finish()

    def start(self) -> None:
        function = Procedure(self.module, "start", VOID, POINTER, *self.data)
        memory, *data = function.arguments
        for index, array in enumerate(data):
            memory.at(ARGUMENTS + 8 * index).store(array)
        self.run_phase(memory, BEFORE)
        function.finish()

    def rows(self) -> None:
        """`rows(memory, first, stop)`: the totals become what these rows add to each mean."""
        function = Procedure(self.module, "rows", VOID, POINTER, INTEGER, INTEGER)
        memory, first, stop = function.arguments
        if self.plan.totals_size:
            self.each_total(memory, memory.at(self.plan.totals), lambda total: total.like(-0.0))
            with function.loop(first, stop, self.plan.schedule.block) as row:
                memory.at(FIRST_ROW).store(row)
                memory.at(ROWS_LEFT).store(stop - row)
                self.run_phase(memory, ROWS)
        function.finish()

    def finish(self) -> None:
        function, plan = Procedure(self.module, "finish", DOUBLE, POINTER, INTEGER), self.plan
        memory, rows = function.arguments
        rows = rows.cast(DOUBLE, "sitofp").spread(self.vector.count)
        self.each_total(memory, memory.at(plan.totals), lambda total: total / rows)
        self.run_phase(memory, AFTER)
        table, results = TableReader(memory.at(plan.outputs)), memory.at(plan.results)
        failed = Variable(function.constant(ir.IntType(1), 0))
        with function.loop(0, 8 * len(plan.schedule.program.outputs), 8) as offset:
            number = memory.at(table.next()).load() + 0.0  # never -0.0
            results.at(offset).store(number)
            failed.set(failed.get() | number.differs(number))
        out_of_range = results.at(8).load() > 0.0
        function.finish((failed.get() | out_of_range).choose(math.nan, results.load()))

    def whole(self) -> None:
        function = Procedure(self.module, "whole", DOUBLE, POINTER, INTEGER, *self.data)
        memory, rows, *data = function.arguments
        function.call(VOID, "start", memory, *data)
        function.call(VOID, "rows", memory, rows.like(0), rows)
        function.finish(function.call(DOUBLE, "finish", memory, rows))

    def parts(self) -> None:
        parameters = POINTER, POINTER, INTEGER, INTEGER, *self.data
        function = Procedure(self.module, "parts", DOUBLE, *parameters)
        memory, ledger, rows, size, *data = function.arguments

        def next_part() -> Operand:
            """Its number, counting from 1, or 0 if none is left."""
            part = function.let("atomic_rmw", "add", ledger, rows.like(1), "monotonic")
            return (part * size < rows).choose(part + 1, 0)

        function.call(VOID, "start", memory, *data)
        with function.until_zero(next_part) as number:
            first, stop = (number - 1) * size, number * size
            function.call(VOID, "rows", memory, first, (stop < rows).choose(stop, rows))
            line = ledger.at(8 + (number - 1) * self.plan.totals_size)
            self.each_total(memory, line, lambda total: total)
        function.finish(function.constant(DOUBLE, 0.0))
