"""A schedule as an LLVM module: its steps, the loop over the rows, and what Python calls."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from .ir import DOUBLE, INTEGER, POINTER, VOID, Function, Register, Type, Variable, module
from .machine import entry_point
from .passes import AFTER, BEFORE, ROWS
from .schedule import ARGUMENTS, FIRST_ROW, ROWS_LEFT, Schedule
from .steps import StepWriter, Table


def emit(schedule: Schedule, careful: bool) -> str:
    """The module's text. Its entry points take NumPy arrays and ints.

    - `whole(memory, theta, gradient, rows, data)` does everything and returns the loss.
    - `parts(memory, theta, ledger, rows, part_size, data)` works on parts of the batch until
      none is left, beside other threads. The ledger has a count of the parts taken, then the
      totals of each part.
    - `finish(memory, gradient, rows)` goes on from the added totals and returns the loss.
    """
    steps = [StepWriter(schedule, code, careful).function for code in schedule.code]
    writer = _Writer(schedule, careful)
    loops = [_run(steps), writer.start(), writer.rows(), writer.end()]
    return module([*steps, *loops, writer.whole(), writer.parts(), writer.finish()])


@contextmanager
def _unlocked(function: Function) -> Iterator[None]:
    """Other Python threads may run meanwhile."""
    state = function.call(POINTER, "PyEval_SaveThread")
    yield
    function.call(VOID, "PyEval_RestoreThread", state)


def _return(number: Register) -> Function:
    return number.function.finish(number.function.call(POINTER, "PyFloat_FromDouble", number))


def _copy(target: Register, source: Register, size: int) -> None:
    function = target.function
    size_and_flag = function.constant(INTEGER, size), function.constant(Type("i1"), 0)
    function.call(VOID, "llvm.memcpy.p0.p0.i64", target, source, *size_and_flag)


def _run(steps: list[Function]) -> Function:
    """`run(memory, cursor)`: the steps of one phase."""
    function = Function("run", POINTER, POINTER)
    memory, table = function.arguments[0], Table(function.arguments[1])
    with function.until_zero(table.next) as number:
        for index in function.switch(number, range(1, len(steps) + 1)):
            table.cursor.set(function.call(POINTER, f"step{index}", memory, table.cursor.get()))
    return function.finish()


class _Writer:
    def __init__(self, schedule: Schedule, careful: bool) -> None:
        self.schedule, self.careful = schedule, careful
        self.data = [POINTER] * len(schedule.program.widths)

    def run(self, memory: Register, phase: int) -> None:
        memory.function.call(VOID, "run", memory, memory.at(self.schedule.starts[phase]))

    def each_total(self, memory: Register, change: Callable[[Register], Register]) -> None:
        schedule, vector = self.schedule, Type("double", self.schedule.lanes)
        if schedule.means:
            with memory.function.loop(0, schedule.totals_size, 8 * vector.lanes) as offset:
                address = memory.at(offset + schedule.totals)
                address.store(change(address.load(vector)))

    def start(self) -> Function:
        function = Function("start", POINTER, POINTER, *self.data)
        memory, theta, *data = function.arguments
        _copy(memory.at(self.schedule.inputs), theta, 8 * self.schedule.program.inputs)
        for index, array in enumerate(data):
            memory.at(ARGUMENTS + 8 * index).store(array)
        self.run(memory, BEFORE)
        return function.finish()

    def rows(self) -> Function:
        """`rows(memory, first, stop)`: the totals become what these rows add to each mean."""
        function = Function("rows", POINTER, INTEGER, INTEGER)
        memory, first, stop = function.arguments
        self.each_total(memory, lambda total: total.like(0.0))
        if self.schedule.means:
            with function.loop(first, stop, self.schedule.block) as row:
                memory.at(FIRST_ROW).store(row)
                memory.at(ROWS_LEFT).store(stop - row)
                self.run(memory, ROWS)
        return function.finish()

    def end(self) -> Function:
        """A NaN in the gradient makes the loss NaN, unless the code was careful."""
        function, schedule = Function("end", POINTER, POINTER, INTEGER), self.schedule
        memory, gradient, rows = function.arguments
        rows = rows.cast("double", "sitofp").spread(schedule.lanes)
        self.each_total(memory, lambda total: total / rows)
        self.run(memory, AFTER)
        table = Table(memory.at(schedule.outputs))
        loss = Variable(memory.at(table.next()).load())
        if wanted := len(schedule.program.outputs) - 1:
            with function.loop(0, 8 * wanted, 8) as offset:
                slope = memory.at(table.next()).load() + 0.0  # never -0.0
                gradient.at(offset).store(slope)
                if not self.careful:
                    with function.when(slope.differs(slope)):
                        loss.set(slope.like(math.nan))
        return function.finish(loss.get())

    def whole(self) -> Function:
        function, arguments = entry_point("whole", POINTER, POINTER, POINTER, INTEGER, self.data)
        memory, theta, gradient, rows, *data = arguments
        with _unlocked(function) if data else nullcontext():
            function.call(VOID, "start", memory, theta, *data)
            function.call(VOID, "rows", memory, rows.like(0), rows)
            loss = function.call(DOUBLE, "end", memory, gradient, rows)
        return _return(loss)

    def parts(self) -> Function:
        parameters = POINTER, POINTER, POINTER, INTEGER, INTEGER, self.data
        function, (memory, theta, ledger, rows, size, *data) = entry_point("parts", *parameters)

        def take() -> Register:
            """The number of the next part, counting from 1, or 0 if none is left."""
            part = function.let(INTEGER, f"atomicrmw add {ledger}, i64 1 monotonic")
            return (part * size < rows).choose(part + 1, 0)

        with _unlocked(function):
            function.call(VOID, "start", memory, theta, *data)
            with function.until_zero(take) as number:
                first, stop = (number - 1) * size, number * size
                function.call(VOID, "rows", memory, first, (stop < rows).choose(stop, rows))
                line = ledger.at(8 + (number - 1) * self.schedule.totals_size)
                _copy(line, memory.at(self.schedule.totals), self.schedule.totals_size)
        return _return(function.constant(DOUBLE, 0.0))

    def finish(self) -> Function:
        function, arguments = entry_point("finish", POINTER, POINTER, INTEGER)
        return _return(function.call(DOUBLE, "end", *arguments))
