"""The machine code for each step of a schedule: straight-line code, or a loop over the table."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

from .builder import DOUBLE, INT32, INTEGER, POINTER, Operand, Procedure, Variable, vector_of
from .formulas import FORMULAS, carries_nothing
from .lanes import sum_each, transpose
from .memory import FIRST_ROW, ROWS_DONE, ROWS_LEFT, TOTALS_BASE, MemoryPlan
from .schedule import DOTS, TOTALS, Routine, Straight


def table_entry(address: Operand) -> Operand:
    return address.load(INT32).cast(INTEGER, "zext")


class TableReader:
    """Reads the table from left to right."""

    def __init__(self, start: Operand) -> None:
        self.cursor = Variable(start)

    def next(self) -> Operand:
        address = self.cursor.get()
        self.cursor.set(address.at(4))
        return table_entry(address)


class StepWriter:
    """Writes `step(memory, cursor)`, which returns the cursor for the next step."""

    def __init__(self, module: Any, plan: MemoryPlan, code: Routine | Straight) -> None:
        self.plan, schedule = plan, plan.schedule
        self.careful = schedule.program.careful
        self.function = Procedure(module, f"step{plan.code[code]}", POINTER, POINTER, POINTER)
        self.memory, cursor = self.function.arguments
        self.table = TableReader(cursor)
        self.lanes, self.block = (schedule.lanes, schedule.block) if code.in_rows else (1, 1)
        # Only a careful program gives -0.0 a meaning of its own: see reverse.py.
        self.formulas = FORMULAS if self.careful else FORMULAS | {"share": operator.mul}
        if isinstance(code, Straight):
            self.straight(code)
        else:
            self.routine(code)
        self.function.finish(self.table.cursor.get())

    def routine(self, routine: Routine) -> None:
        write = {
            "column": self.column,
            "live": self.live,
            **dict.fromkeys(DOTS, self.dot),
            "mean": self.mean,
            "outer": self.outer,
            "take": self.take,
            "scatter": self.scatter,
        }.get(routine.name, self.gate)
        if routine.name == "outer":
            self.transpose_strip(routine)
        if routine.name in ("outer", *TOTALS):
            base, results = self.memory.at(TOTALS_BASE).load(POINTER), 1
        else:
            base, results = self.memory, routine.tile
        with self.function.loop(0, self.table.next()):
            write(routine, *[base.at(self.table.next()) for _ in range(results)])

    def next_address(self) -> Operand:
        return self.memory.at(self.table.next())

    @staticmethod
    def read(address: Operand, in_rows: bool, offset: Operand | int, lanes: int) -> Operand:
        if in_rows:
            return address.at(offset).load(vector_of(DOUBLE, lanes))
        return address.load().spread(lanes)

    def straight(self, code: Straight) -> None:
        schedule, places, known = self.plan.schedule, self.plan.places, {}
        with self.function.loop(0, 8 * self.block, 8 * self.lanes) as offset:
            for position in code.positions:
                operands = schedule.operands[position]
                for x in operands:
                    if x not in known:
                        address = self.memory.at(places[x])
                        known[x] = self.read(address, schedule.in_rows(x), offset, self.lanes)
                formula = self.formulas[schedule.names[position]]
                known[position] = formula(*[known[x] for x in operands])
                if position in places:
                    self.memory.at(places[position]).at(offset).store(known[position])

    def gate(self, routine: Routine, result: Operand) -> None:
        """The whole block at once, so that the processor has work while one vector waits."""
        operands = [
            self.read(self.next_address(), in_rows, 0, self.block)
            for in_rows in routine.operands_in_rows
        ]
        result.store(self.formulas[routine.name](*operands))

    # Sums of products

    @contextmanager
    def terms(self, count: int) -> Iterator[tuple[Operand, list[Operand]]]:
        """A loop along the next `count` vectors: how far it is, and the address of each factor."""
        length = self.table.next()
        vectors = [self.next_address() for _ in range(count)]
        with self.function.loop(0, length, 4) as term:
            yield term, [self.memory.at(table_entry(vector.at(term))) for vector in vectors]

    def totals(self, count: int, lanes: int) -> list[Variable]:
        """Adding anything to -0.0 leaves it as it is, which is not true of 0.0."""
        start = self.function.constant(vector_of(DOUBLE, lanes), -0.0)
        return [Variable(start) for _ in range(count)]

    def add_share(self, total: Variable, local: Operand, upstream: Operand) -> None:
        added = local.intrinsic("fmuladd", upstream, total.get())
        if self.careful:
            added = carries_nothing(local, upstream).choose(total.get(), added + 0.0)
        total.set(added)

    def dot(self, routine: Routine, *results: Operand) -> None:
        """A sum of Values rounds each product, as Python does. The others need not."""
        offsets = range(0, 8 * self.block, 8 * self.lanes)
        totals = {offset: self.totals(routine.tile, self.lanes) for offset in offsets}
        left_in_rows, right_in_rows = routine.operands_in_rows
        with self.terms(routine.tile + 1) as (_, (*left, right)):
            weights = [] if left_in_rows else [x.load().spread(self.lanes) for x in left]
            for offset in offsets:
                shared = self.read(right, right_in_rows, offset, self.lanes)
                factors = weights or (self.read(x, True, offset, self.lanes) for x in left)
                for total, own in zip(totals[offset], factors):
                    if routine.name == "dot":
                        total.set(total.get() + own * shared)
                    elif routine.name == "array dot":
                        total.set(own.intrinsic("fmuladd", shared, total.get()))
                    else:
                        self.add_share(total, own, shared)
        for offset in offsets:
            for address, total in zip(results, totals[offset]):
                address.at(offset).store(total.get())

    def mean(self, routine: Routine, first: Operand) -> None:
        """Add up the shares of this block's rows, and add the sums to a tile's totals."""
        totals = self.totals(routine.tile, self.lanes)
        with self.terms(routine.tile + 1) as (_, factors):
            for offset in range(0, 8 * self.block, 8 * self.lanes):
                *left, right = (self.read(x, True, offset, self.lanes) for x in factors)
                for total, own in zip(totals, left):
                    self.add_share(total, own, right)
        self.add_to_totals(first, sum_each([total.get() for total in totals]))

    def outer(self, routine: Routine, first: Operand) -> None:
        """`mean` for a whole layer: each row adds an outer product to the tile.

        Here the lanes of a vector hold neighbouring totals, so no lanes need adding up.
        """
        totals = self.totals(routine.groups, routine.tile)
        rows = self.memory.at(ROWS_LEFT).load(INTEGER)
        end = (rows < self.block).choose(rows, self.block) * 8
        with self.terms(routine.groups) as (term, right):
            strip = self.strip(routine, term)
            with self.function.loop(0, end if self.block > 1 else 8, 8) as row:
                left = self.read(strip, True, row * routine.tile, routine.tile)
                for total, address in zip(totals, right):
                    self.add_share(total, left, address.at(row).load().spread(routine.tile))
        self.add_to_totals(first, [total.get() for total in totals])

    def add_to_totals(self, first: Operand, sums: list[Operand]) -> None:
        """The first block of a part only stores, which saves clearing the totals."""
        done = self.memory.at(ROWS_DONE).load(INTEGER)
        addresses = [first.at(8 * k * vector.lanes) for k, vector in enumerate(sums)]
        with self.function.when(done.equals(0)):
            for address, vector in zip(addresses, sums):
                address.store(vector)
        with self.function.when(done > 0):
            for address, vector in zip(addresses, sums):
                address.store(address.load(vector.type) + vector)

    def strip(self, routine: Routine, term: Operand) -> Operand:
        """Where one term of the left vectors is kept, row after row."""
        size = 8 * self.block * routine.tile  # `term` counts the table's entries, 4 bytes each
        return self.memory.at(self.plan.strip).at(term * (size // 4))

    def transpose_strip(self, routine: Routine) -> None:
        """Copy the left vectors into the strip, transposing lanes × lanes numbers at a time."""
        length, size = self.table.next(), 8 * self.lanes
        with self.function.loop(0, 8 * routine.tile, size) as column:
            vectors = [self.next_address() for _ in range(self.lanes)]
            with self.function.loop(0, length, 4) as term:
                numbers = [self.memory.at(table_entry(vector.at(term))) for vector in vectors]
                with self.function.loop(0, 8 * self.block, size) as offset:
                    rows = transpose([self.read(x, True, offset, self.lanes) for x in numbers])
                    first = self.strip(routine, term).at(offset * routine.tile + column)
                    for k, row in enumerate(rows):
                        first.at(8 * k * routine.tile).store(row)

    # Look-ups

    @staticmethod
    def place(index: Operand) -> Operand:
        """An index that was out of range is -1 by now, and reads item 0. The call then fails."""
        return (index > 0.0).choose(index, 0.0).cast(INTEGER, "fptosi")

    def take(self, routine: Routine, result: Operand) -> None:
        indices, items = self.next_address(), self.next_address()
        with self.function.loop(0, 8 * self.block, 8) as row:
            item = self.memory.at(table_entry(items.at(self.place(indices.at(row).load()) * 4)))
            result.at(row).store(self.read(item, routine.operands_in_rows[1], row, 1))

    def scatter(self, routine: Routine, totals: Operand) -> None:
        with (
            self.terms(2) as (_, (indices, gradients)),
            self.function.loop(0, 8 * self.block, 8) as row,
        ):
            total = totals.at(self.place(indices.at(row).load()) * 8)
            total.store(total.load() + gradients.at(row).load())

    # The rows

    def column(self, routine: Routine, *results: Operand) -> None:
        """Columns of this block's rows. The last row stands in for those past the end."""
        argument, stride, column = self.next_address(), self.table.next(), self.table.next()
        first, left = (self.memory.at(place).load(INTEGER) for place in (FIRST_ROW, ROWS_LEFT))
        start = argument.load(POINTER).at(first * stride + column)
        whole_block = left >= self.block
        with self.function.when(whole_block.equals(0)), self.function.loop(0, self.block) as row:
            numbers = start.at((row < left).choose(row, left - 1) * stride)
            for k, result in enumerate(results):
                result.at(row * 8).store(numbers.at(8 * k).load())
        if routine.tile == 1:
            with self.function.when(whole_block & stride.equals(8)):
                results[0].store(start.load(vector_of(DOUBLE, self.block)))
            whole_block &= stride > 8
        size, kind = 8 * routine.tile, vector_of(DOUBLE, routine.tile)
        with self.function.when(whole_block), self.function.loop(0, self.block, self.lanes) as row:
            # The processor cannot foresee these reads, so start to fetch the next block's rows.
            ahead = start.at((stride + column) * self.block + row * size - column)
            for line in range(0, self.lanes * size, 64):
                ahead.at(line).prefetch()
            offsets = accumulate([row * stride, *[stride] * (self.lanes - 1)])
            vectors = transpose([start.at(offset).load(kind) for offset in offsets])
            for result, vector in zip(results, vectors):
                result.at(row * 8).store(vector)

    def live(self, _: Routine, result: Operand) -> None:
        """1 for each real row of the block, and -0.0 for each that only pads it."""
        left = self.memory.at(ROWS_LEFT).load(INTEGER).cast(DOUBLE, "sitofp")
        rows = self.function.pack([self.function.constant(DOUBLE, n) for n in range(self.block)])
        result.store((rows < left.spread(self.block)).choose(1.0, -0.0))
