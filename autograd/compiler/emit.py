"""A schedule as an LLVM module: its steps, the loop over the rows, and what Python calls."""

from __future__ import annotations

import math

from .builder import DOUBLE, INTEGER, POINTER, VOID, Operand, Procedure, Variable, ir, vector_of
from .lowered import AFTER, BEFORE, OUT_OF_RANGE, ROWS
from .memory import ARGUMENTS, FIRST_ROW, ROWS_DONE, ROWS_LEFT, TOTALS_BASE, WIDTH, MemoryPlan
from .routines import StepWriter, TableReader
from .workers import MAX_THREADS, work_together

# A job is an array of integers that the threads of one call share. These are places in it.
WORK = 0  # the address of the function `work`
MAILBOXES, THREADS = 1, 2  # see workers.py
ROW_COUNT, PARTS, PARTS_LEFT = 3, 4, 5  # the batch is cut into parts, which threads take in turn
PART_TOTALS = 6  # the address of the totals of each part
MEMORIES = 7  # the address of each thread's memory
INPUTS = MEMORIES + MAX_THREADS  # the address of the input numbers, and then of each argument


def emit(plan: MemoryPlan) -> str:
    """The module's text. Python fills in a job, then calls `evaluate(job, outputs, inputs, *data)`.

    That writes the outputs, and returns the loss: NaN if any output is NaN or an index was out of
    range. It writes up to a multiple of `WIDTH` outputs.
    """
    writer = _ModuleWriter(plan)
    for code in plan.code:
        StepWriter(writer.module, plan, code)
    for write in (writer.run, writer.rows, writer.work, writer.evaluate):
        write()
    return str(writer.module)


def _field(job: Operand, place: int, kind: object = INTEGER) -> Operand:
    return job.at(8 * place).load(kind)


class _ModuleWriter:
    def __init__(self, plan: MemoryPlan) -> None:
        self.plan, self.module = plan, ir.Module()
        self.arguments = len(plan.schedule.program.widths)
        self.vector = vector_of(DOUBLE, WIDTH)

    def run_phase(self, memory: Operand, phase: int) -> None:
        memory.function.call(VOID, "run", memory, memory.at(self.plan.starts[phase]))

    def run(self) -> None:
        """`run(memory, cursor)`: the steps of one phase."""
        function = Procedure(self.module, "run", VOID, POINTER, POINTER)
        memory, table = function.arguments[0], TableReader(function.arguments[1])
        with function.until_zero(table.next) as number:
            for index in function.switch(number, range(1, len(self.plan.code) + 1)):
                table.cursor.set(function.call(POINTER, f"step{index}", memory, table.cursor.get()))
        function.finish()

    def rows(self) -> None:
        """`rows(memory, totals, first, stop)`: find what these rows add to each mean."""
        function = Procedure(self.module, "rows", VOID, POINTER, POINTER, INTEGER, INTEGER)
        (memory, totals, first, stop), plan = function.arguments, self.plan
        if plan.totals_size:
            if plan.tables_size:
                with function.loop(0, plan.tables_size, 8 * WIDTH) as offset:
                    totals.at(offset).store(function.constant(self.vector, -0.0))
            memory.at(TOTALS_BASE).store(totals.at(-plan.totals))
            with function.loop(first, stop, plan.schedule.block) as row:
                memory.at(ROWS_DONE).store(row - first)
                memory.at(FIRST_ROW).store(row)
                memory.at(ROWS_LEFT).store(stop - row)
                self.run_phase(memory, ROWS)
        function.finish()

    def work(self) -> None:
        """`work(job, thread)`: go through parts of the batch until none is left."""
        function, plan = Procedure(self.module, "work", VOID, POINTER, INTEGER), self.plan
        job, thread = function.arguments
        memory = _field(job.at(thread * 8), MEMORIES, POINTER)
        rows, parts, block = _field(job, ROW_COUNT), _field(job, PARTS), plan.schedule.block
        blocks = (rows + (block - 1)) // block

        def next_part() -> Operand:
            """Its number, or 0 if none is left. The last is the longest, so it goes first."""
            counter = job.at(8 * PARTS_LEFT)
            part = function.let("atomic_rmw", "sub", counter, rows.like(1), "monotonic")
            return (part > 0).choose(part, 0)

        def end_of(part: Operand) -> Operand:
            row = part * blocks // parts * block
            return (row < rows).choose(row, rows)

        if "input" in plan.schedule.names.values():
            inputs, size = _field(job, INPUTS, POINTER), 8 * plan.schedule.program.inputs
            function.call(POINTER, "memcpy", memory.at(plan.inputs), inputs, rows.like(size))
        for k in range(self.arguments):
            memory.at(ARGUMENTS + 8 * k).store(_field(job, INPUTS + 1 + k))
        self.run_phase(memory, BEFORE)
        with function.until_zero(next_part) as part:
            totals = _field(job, PART_TOTALS, POINTER).at((part - 1) * plan.totals_size)
            function.call(VOID, "rows", memory, totals, end_of(part - 1), end_of(part))
        function.finish()

    def evaluate(self) -> None:
        """The rows on all the threads, and then what comes after them on this one."""
        function = Procedure(self.module, "evaluate", DOUBLE, *[POINTER] * (3 + self.arguments))
        job, outputs, *addresses = function.arguments
        for k, address in enumerate(addresses):
            job.at(8 * (INPUTS + k)).store(address)
        job.at(8 * PARTS_LEFT).store(_field(job, PARTS))
        work_together(job, _field(job, MAILBOXES, POINTER), _field(job, THREADS))
        memory = _field(job, MEMORIES, POINTER)
        if self.plan.totals_size:
            self.average(job, memory)
        self.run_phase(memory, AFTER)
        failed = self.gather(memory, outputs) | (outputs.at(8 * OUT_OF_RANGE).load() > 0.0)
        function.finish(failed.choose(math.nan, outputs.load()))

    def average(self, job: Operand, memory: Operand) -> None:
        """The means, from the totals of the parts, added in their order."""
        function, size = job.function, self.plan.totals_size
        part_totals, end = _field(job, PART_TOTALS, POINTER), _field(job, PARTS) * size
        rows = _field(job, ROW_COUNT).cast(DOUBLE, "sitofp").spread(WIDTH)
        with function.loop(0, size, 8 * WIDTH) as offset:
            total = Variable(function.constant(self.vector, -0.0))
            with function.loop(offset, end, size) as place:
                total.set(total.get() + part_totals.at(place).load(self.vector))
            memory.at(self.plan.totals).at(offset).store(total.get() / rows)

    def gather(self, memory: Operand, outputs: Operand) -> Operand:
        """Copy each output from its place, and give whether any is NaN."""
        function, table = memory.function, TableReader(memory.at(self.plan.outputs))
        failed = Variable(function.constant(vector_of(INTEGER, WIDTH), 0))
        with function.loop(0, 8 * len(self.plan.schedule.program.outputs), 8 * WIDTH) as offset:
            numbers = function.pack([memory.at(table.next()).load() for _ in range(WIDTH)])
            outputs.at(offset).store(numbers + 0.0)  # never -0.0
            failed.set(failed.get() | numbers.differs(numbers).cast(INTEGER, "sext"))
        return failed.get().differs(0).any()
