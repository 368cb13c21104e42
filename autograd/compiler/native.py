"""Run a program's machine code: its memory, its threads, and a careful second try after a NaN."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from . import emit, machine, workers
from .lowered import GRADIENT, Lowered
from .memory import WIDTH, MemoryPlan
from .schedule import Schedule
from .workers import MAX_THREADS, WORKERS

# Work is counted in multiplications, of which a core does some 15,000 in a microsecond.
TWO_PARTS = 100_000  # less than this is not worth sharing
PART = 500_000  # the least for each part, where there are more than two
LONG_JOB = 4_000_000  # worth waking a thread for


class OutOfRange(IndexError):
    """Some row looked an item up by a number that is not one of its indices."""


def address_of(array: Any) -> int:
    try:
        return addressof(c_char.from_buffer(array))  # three times as fast as the line below
    except (TypeError, ValueError):  # it is read-only, or empty
        return array.ctypes.data


def _aligned(size: int) -> np.ndarray:
    """Zero bytes that start on a line of the cache."""
    room = np.zeros(size + 64, np.uint8)
    return room[-address_of(room) % 64 :][:size]


def _parts(schedule: Schedule, rows: int) -> int:
    """How many parts a batch is cut into: a power of two, to share evenly among cores.

    It depends on nothing but the circuit and the number of rows, so neither do the result's bits.
    """
    blocks, work = -(-rows // schedule.block), rows * schedule.cost
    if blocks < 2 or work < TWO_PARTS:
        return 1
    most = max(2, min(work // PART, blocks // 4, MAX_THREADS))
    return 2 ** (most.bit_length() - 1)


class _Job:
    """All the memory of one running call. `emit` says what is where."""

    def __init__(self, code: _Executable) -> None:
        self.plan, self.initial = code.plan, code.initial
        self.fields = np.zeros(emit.INPUTS + 1 + len(code.plan.schedule.program.widths), np.uintp)
        self.fields[emit.WORK], self.fields[emit.MAILBOXES] = code.work_address, WORKERS.mailboxes
        self.address, self.rows, self.parts = address_of(self.fields), 0, 0
        self.memories: list[np.ndarray] = []
        self.outputs = np.empty(len(self.plan.schedule.program.outputs) + WIDTH)
        self.gradient = self.outputs[GRADIENT:-WIDTH]
        self.outputs_address = address_of(self.outputs)

    def resize(self, rows: int) -> None:
        """Make room for the parts and the threads that this many rows need."""
        fields, schedule = self.fields, self.plan.schedule
        self.rows = fields[emit.ROW_COUNT] = rows
        self.work = rows * schedule.cost
        if (parts := _parts(schedule, rows)) == self.parts:
            return
        self.parts = fields[emit.PARTS] = parts
        self.part_totals = _aligned(parts * self.plan.totals_size)
        fields[emit.PART_TOTALS] = address_of(self.part_totals)
        threads = fields[emit.THREADS] = min(workers.cores(), parts)
        self.workers = set(range(1, threads))
        for thread in range(len(self.memories), threads):
            memory = _aligned(self.initial.size)
            memory[:] = self.initial
            self.memories.append(memory)
            fields[emit.MEMORIES + thread] = address_of(memory)


class _Executable:
    """One program's machine code, and the jobs that calls of it take turns with."""

    def __init__(self, program: Lowered, lanes: int) -> None:
        self.careful, self.plan = program.careful, MemoryPlan(Schedule(program, lanes))
        self.code = machine.compile_text(emit.emit(self.plan))
        self.initial = self.plan.initial_memory()
        self.evaluate = self.code.function("evaluate", 3 + len(program.widths))
        self.evaluate_address, self.work_address = map(self.code.address, ("evaluate", "work"))
        self.inputs = program.inputs
        self.idle: list[_Job] = []

    def job(self, rows: int, times: int = 1) -> _Job:
        """One that is ready to run `times` times on so many rows. Put it back in `idle` after."""
        try:
            job = self.idle.pop()
        except IndexError:
            job = _Job(self)
        if job.rows != rows:
            job.resize(rows)
        if not job.workers <= WORKERS.awake:
            WORKERS.ask_for(job.workers, times * job.work >= LONG_JOB)
        return job


class Native:
    """Runs `program(careful=False)`, and after a NaN `program(careful=True)`: see reverse.py.

    The arrays that `run` is given must be of exactly the traced form.
    """

    def __init__(self, program: Callable[[bool], Lowered], lanes: int) -> None:
        self._program, self._first = program, _Executable(program(False), lanes)
        self.schedule = self._first.plan.schedule
        self.batch_means = self.schedule.program.batch_means

    @functools.cached_property
    def _careful(self) -> _Executable:
        return _Executable(self._program(True), self.schedule.lanes)

    def addresses(self, rows: int, times: int) -> tuple[int, int]:
        """Of `evaluate` and of a job for it, which are good until the next use of this object."""
        code = self._first
        code.idle.append(job := code.job(rows, times))
        return code.evaluate_address, job.address

    def run(
        self, inputs: np.ndarray, rows: int, data: list[np.ndarray], careful: bool = False
    ) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        code = self._careful if careful else self._first
        assert len(inputs) == code.inputs
        job = code.job(rows)
        addresses = job.address, job.outputs_address, address_of(inputs)
        loss = code.evaluate(*addresses, *map(address_of, data))
        gradient = job.gradient.copy()
        if not math.isnan(loss):
            code.idle.append(job)
            if careful:  # start with it from now on: where it is not needed, its bits are the same
                self._first = code
            return loss, gradient
        loss, out_of_range = job.outputs[:GRADIENT].tolist()
        code.idle.append(job)
        if out_of_range:
            raise OutOfRange
        return (loss, gradient) if code.careful else self.run(inputs, rows, data, careful=True)
