"""Run a program's machine code: its memory, its threads, and a careful second try after a NaN."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from . import machine
from .emit import emit
from .lowered import Lowered
from .memory import MemoryPlan
from .schedule import Schedule

# A batch is cut into parts of at least this many multiplications, some 50 µs of work. The cuts
# depend on nothing but the circuit and the number of rows, so neither do the bits of the result.
PART_COST, MAX_PARTS = 500_000, 32


class OutOfRange(IndexError):
    """Some row looked an item up by a number that is not one of its indices."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_PARTS, "gradwire jit")


def _address(array: Any) -> int:
    try:
        return addressof(c_char.from_buffer(array))  # three times as fast as the line below
    except (TypeError, ValueError):  # it is read-only, or empty
        return array.ctypes.data


class _Workspace:
    """The memory of one running call, with views of the parts that Python reads and writes."""

    def __init__(self, plan: MemoryPlan, blank: np.ndarray) -> None:
        room = np.empty(blank.size + 64, np.uint8)
        memory = room[-_address(room) % 64 :][: blank.size]
        memory[:] = blank
        self.address, program = _address(memory), plan.schedule.program
        self.inputs = np.frombuffer(memory, np.float64, program.inputs, plan.inputs)
        self.totals = np.frombuffer(memory, np.float64, plan.totals_size // 8, plan.totals)
        self.results = np.frombuffer(memory, np.float64, len(program.outputs), plan.results)
        self.gradient = self.results[2:]


class _Executable:
    """One program's machine code, and the memories that calls of it take turns with."""

    def __init__(self, program: Lowered, lanes: int) -> None:
        self.careful, self.plan = program.careful, MemoryPlan(Schedule(program, lanes))
        self.code, self.blank = machine.compile_text(emit(self.plan)), self.plan.blank()
        self.whole = self.code.function("whole", 2 + len(program.widths))
        self.parts = self.code.function("parts", 4 + len(program.widths))
        self.finish = self.code.function("finish", 2)
        self.idle: list[_Workspace] = []

    def workspace(self, inputs: np.ndarray) -> _Workspace:
        try:
            space = self.idle.pop()
        except IndexError:
            space = _Workspace(self.plan, self.blank)
        space.inputs[...] = inputs
        return space


class Native:
    """Runs `program(careful=False)`, and after a NaN `program(careful=True)`.

    The arrays that `run` is given must be of exactly the traced form.
    """

    def __init__(self, program: Callable[[bool], Lowered], lanes: int) -> None:
        self._program, self._first = program, _Executable(program(False), lanes)
        self.schedule = schedule = self._first.plan.schedule
        self.batch_means = schedule.program.batch_means
        self.part_rows = max(PART_COST // max(schedule.cost, 1), 4 * schedule.block)
        self.many_rows = 4 * self.part_rows  # fewer are done before another thread wakes

    @functools.cached_property
    def _careful(self) -> _Executable:
        return _Executable(self._program(True), self.schedule.lanes)

    def run(
        self, inputs: np.ndarray, rows: int, data: list[np.ndarray], careful: bool = False
    ) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        code = self._careful if careful else self._first
        space = code.workspace(inputs)
        if rows < self.many_rows:
            loss = code.whole(space.address, rows, *map(_address, data))
        else:
            self._share_out(code, space, rows, data)
            loss = code.finish(space.address, rows)
        gradient = space.gradient.copy()
        if loss == loss:
            code.idle.append(space)
            if careful:  # it was needed, and it gives the same bits where it is not
                self._first = code
            return loss, gradient
        loss, out_of_range = space.results[:2].tolist()
        code.idle.append(space)
        if out_of_range:
            raise OutOfRange
        return (loss, gradient) if code.careful else self.run(inputs, rows, data, careful=True)

    def _share_out(
        self, code: _Executable, space: _Workspace, rows: int, data: list[np.ndarray]
    ) -> None:
        """Go through the rows on every core, and add the totals of the parts in their order."""
        size = max(self.part_rows, -(-rows // MAX_PARTS))
        size += -size % self.schedule.block
        parts, totals = -(-rows // size), len(space.totals)
        ledger = np.zeros(1 + parts * totals)

        def work(own: _Workspace) -> None:
            code.parts(own.address, _address(ledger), rows, size, *map(_address, data))

        def assist() -> None:
            work(own := code.workspace(space.inputs))
            code.idle.append(own)

        # Once the main thread has ended, pools take no more work.
        threads = min(cores(), parts) if threading.main_thread().is_alive() else 1
        futures = [_pool(os.getpid()).submit(assist) for _ in range(threads - 1)]
        work(space)
        for future in futures:
            if not future.cancel():
                future.result()
        with np.errstate(all="ignore"):
            np.add.reduce(ledger[1:].reshape(parts, totals), out=space.totals, initial=-0.0)
