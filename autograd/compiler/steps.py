"""The machine code for each step of a schedule: a stage, or a routine that reads the table."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from itertools import accumulate

from .formulas import FORMULAS, Formula
from .fuse import SUMS
from .ir import DOUBLE, INTEGER, POINTER, Function, Register, Type, Variable
from .lanes import fold, sum_each, transpose
from .passes import ROWS
from .schedule import FIRST_ROW, ROWS_LEFT, Routine, Schedule, Stage


class Table:
    """Reads a schedule's table from left to right."""

    def __init__(self, start: Register) -> None:
        self.cursor = Variable(start)

    def next(self) -> Register:
        address = self.cursor.get()
        self.cursor.set(address.at(4))
        return address.load(Type("i32")).cast("i64", "zext")


class StepWriter:
    """Writes `step(memory, cursor)`, which returns the cursor for the next step.

    Unless it is `careful`, a share is a plain product. That breaks the rule that zero times
    anything is zero only by giving NaN, which always travels on to a result and is noticed there.
    """

    def __init__(self, schedule: Schedule, code: Routine | Stage, careful: bool) -> None:
        self.schedule = schedule
        self.function = Function(f"step{schedule.code[code]}", POINTER, POINTER)
        self.memory, cursor = self.function.arguments
        self.table = Table(cursor)
        self.lanes, self.block = (schedule.lanes, schedule.block) if code.phase == ROWS else (1, 1)
        self.formulas: dict[str, Formula] = FORMULAS | {
            "share": FORMULAS["chain"] if careful else operator.mul,
            "spread": FORMULAS["identity"],
        }
        if isinstance(code, Stage):
            self.stage(code)
        else:
            write = {"column": self.column, "live": self.live, **dict.fromkeys(SUMS, self.sum)}
            with self.function.loop(0, self.table.next()):
                results = [self.next_address() for _ in range(code.tile)]
                write.get(code.name, self.gate)(code, *results)
        self.function.finish(self.table.cursor.get())

    def next_address(self) -> Register:
        return self.memory.at(self.table.next())

    def next_operand(self, in_rows: bool) -> Register:
        return self.read(self.next_address(), in_rows, 0, self.block)

    @staticmethod
    def read(address: Register, in_rows: bool, offset: Register | int, lanes: int) -> Register:
        if in_rows:
            return address.at(offset).load(Type("double", lanes))
        return address.load().spread(lanes)

    def stage(self, stage: Stage) -> None:
        schedule, known = self.schedule, {}
        with self.function.loop(0, 8 * self.block, 8 * self.lanes) as offset:
            for position in stage.positions:
                name, operands, _ = schedule.work[position]
                for x in operands:
                    if x not in known:
                        address = self.memory.at(schedule.places[x])
                        known[x] = self.read(address, schedule.in_rows(x), offset, self.lanes)
                known[position] = self.formulas[name](*[known[x] for x in operands])
                if position in schedule.places:
                    self.memory.at(schedule.places[position]).at(offset).store(known[position])

    def gate(self, routine: Routine, result: Register) -> None:
        """The whole block at once, so that the processor has work while one vector waits."""
        result.store(self.formulas[routine.name](*map(self.next_operand, routine.in_rows)))

    def sum(self, routine: Routine, *results: Register) -> None:
        """A tile of sums. Means are summed over the block too, and added to their totals."""

        def terms() -> Iterator[Register]:
            shared = self.next_operand(routine.in_rows[1])
            for _ in range(routine.tile):
                term = self.formulas[routine.product](self.next_operand(routine.in_rows[0]), shared)
                yield fold(term, self.lanes) if routine.name == "mean" else term

        count = self.table.next()
        totals = [Variable(term) for term in terms()]
        with self.function.when(count > 1), self.function.loop(1, count):
            for total, term in zip(totals, terms()):
                total.set(total.get() + term)
        if routine.name == "mean":  # the totals of a tile are neighbours in memory
            sums = sum_each([total.get() for total in totals])
            results[0].store(results[0].load(sums.type) + sums)
        else:
            for address, total in zip(results, totals):
                address.store(total.get())

    def column(self, routine: Routine, *results: Register) -> None:
        """Columns of this block's rows. The last row stands in for those past the end."""
        argument, stride, column = self.next_address(), self.table.next(), self.table.next()
        first, left = (self.memory.at(place).load(INTEGER) for place in (FIRST_ROW, ROWS_LEFT))
        start, last = argument.load(POINTER).at(first * stride + column), (left - 1) * stride
        size = 8 * routine.tile

        def turn(cut_short: bool) -> None:
            with self.function.loop(0, self.block, self.lanes) as row:
                offsets = accumulate([row * stride, *[stride] * (self.lanes - 1)])
                if cut_short:
                    offsets = [(offset < last).choose(offset, last) for offset in offsets]
                else:  # the processor cannot foresee this order, so fetch from the next block
                    ahead = start.at((stride + column) * self.block + row * size - column)
                    for line in range(0, self.lanes * size, 64):
                        ahead.at(line).prefetch()
                rows = [start.at(offset).load(Type("double", routine.tile)) for offset in offsets]
                for result, vector in zip(results, transpose(rows)):
                    result.at(row * 8).store(vector)

        with self.function.when(left < self.block):
            turn(cut_short=True)
        with self.function.when(left >= self.block):
            with self.function.when(stride > 8):
                turn(cut_short=False)
            with self.function.when(stride.equals(8)):
                results[0].store(start.load(Type("double", self.block)))

    def live(self, _: Routine, result: Register) -> None:
        left = self.memory.at(ROWS_LEFT).load(INTEGER).cast("double", "sitofp")
        rows = self.function.pack([self.function.constant(DOUBLE, n) for n in range(self.block)])
        result.store((rows < left.spread(self.block)).choose(1.0, 0.0))
