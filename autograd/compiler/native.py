"""Run a program's machine code: its memory, its threads, and a careful second try after a NaN."""

from __future__ import annotations

import functools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from . import machine
from .emit import emit
from .passes import Passes
from .schedule import Schedule

# A batch is cut into parts of at least this many multiplications, some 50 µs of work. The cuts
# depend on nothing but the circuit and the number of rows, so neither do the bits of the result.
PART_COST, MAX_PARTS = 500_000, 32

_empty = np.empty


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_PARTS, "gradwire jit")


class _Entries:
    def __init__(self, schedule: Schedule, careful: bool) -> None:
        code, self.careful = machine.compile_text(emit(schedule, careful)), careful
        self.whole, self.parts, self.finish = map(code.builtin, ("whole", "parts", "finish"))


class Native:
    """A compiled program. The arrays that `run` is given must be of exactly the traced form."""

    def __init__(self, program: Passes) -> None:
        self.schedule = schedule = Schedule(program, machine.host()[2])
        self.wanted = len(program.outputs) - 1
        self.part_rows = max(PART_COST // max(schedule.cost, 1), 4 * schedule.block)
        self.many_rows = 4 * self.part_rows  # fewer are done before another thread wakes
        self._blank = schedule.memory()
        self._idle: list[np.ndarray] = []  # memories: each running call has one to itself
        self._code = _Entries(schedule, careful=False)

    @functools.cached_property
    def _careful(self) -> _Entries:
        return _Entries(self.schedule, careful=True)

    def _memory(self) -> np.ndarray:
        try:
            return self._idle.pop()
        except IndexError:
            room = np.empty(self._blank.size + 64, np.uint8)
            memory = room[-room.ctypes.data % 64 :][: self._blank.size]
            memory[:] = self._blank
            return memory

    def run(
        self, theta: np.ndarray, rows: int, data: list[np.ndarray], code: _Entries | None = None
    ) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        code, memory, gradient = code or self._code, self._memory(), _empty(self.wanted)
        if rows < self.many_rows:
            loss = code.whole(memory, theta, gradient, rows, data)
        else:
            self._share_out(code, memory, theta, rows, data)
            loss = code.finish(memory, gradient, rows)
        self._idle.append(memory)
        if loss != loss and not code.careful:
            # It may have been zero times inf. Wherever it was not, both give the same bits.
            loss, gradient = self.run(theta, rows, data, self._careful)
            if loss == loss:
                self._code = self._careful
        return loss, gradient

    def _share_out(
        self,
        code: _Entries,
        memory: np.ndarray,
        theta: np.ndarray,
        rows: int,
        data: list[np.ndarray],
    ) -> None:
        """Go through the rows on every core, and add the totals of the parts in their order."""
        schedule = self.schedule
        size = max(self.part_rows, -(-rows // MAX_PARTS))
        size += -size % schedule.block
        parts, means = -(-rows // size), schedule.totals_size // 8
        ledger = np.zeros(1 + parts * means)

        def assist() -> None:
            own = self._memory()
            code.parts(own, theta, ledger, rows, size, data)
            self._idle.append(own)

        # Once the main thread has ended, pools take no more work.
        threads = min(cores(), parts) if threading.main_thread().is_alive() else 1
        helpers = [_helpers(os.getpid()).submit(assist) for _ in range(threads - 1)]
        code.parts(memory, theta, ledger, rows, size, data)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        totals = memory[schedule.totals :][: 8 * means].view(np.float64)
        with np.errstate(all="ignore"):
            np.add.reduce(ledger[1:].reshape(parts, means), out=totals)
