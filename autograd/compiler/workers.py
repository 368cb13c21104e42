"""Worker threads that join a running call within a microsecond.

A sleeping thread takes longer to wake than a small kernel takes to run. So after a job, a worker
watches its mailbox for about a millisecond before it sleeps, as OpenMP's and BLAS's threads do. It
does that in machine code, without Python's lock, and gives way to any thread that wants its core.

A mailbox is one integer: 0 if it is empty, the address of a job on offer, or that address plus 1
while the worker is at it. A job starts with the address of a function `work(job, worker)`.
No caller waits for a worker that has not begun, so a call is right whoever turns up.
"""

from __future__ import annotations

import functools
import os
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numpy as np

from . import machine
from .builder import DOUBLE, INT32, INTEGER, POINTER, VOID, Operand, Procedure, Variable, ir

MAX_THREADS = 32
POLLS = 2000  # how often a worker finds its mailbox empty before it sleeps
LOOP_GAP = 0.001  # calls that are fewer seconds apart than this are taken to come from a loop
_SPACING = 128  # bytes between mailboxes, so that no two share a line of the cache


def cores() -> int:
    """Those that the process may use, up to `OMP_NUM_THREADS`, as for NumPy and PyTorch."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(count or 1, int(limit) if limit.isdecimal() and int(limit) else MAX_THREADS)


def work_together(job: Operand, mailboxes: Operand, threads: Operand) -> None:
    """Write the caller's side: offer the job, work at it as number 0, and wait for the others."""
    function, offer = job.function, job.cast(INTEGER, "ptrtoint")
    empty, end = offer.like(0), threads * _SPACING
    with function.when(threads > 1), function.loop(_SPACING, end, _SPACING) as offset:
        mailboxes.at(offset).swap(empty, offer)  # it fails if another caller has this worker
    function.call_address(VOID, job.load(INTEGER), job, empty)
    with function.when(threads > 1), function.loop(_SPACING, end, _SPACING) as offset:
        mailbox = mailboxes.at(offset)
        mailbox.swap(offer, empty)  # take back an offer that was not taken up
        with function.until_zero(lambda: mailbox.peek().equals(offer + 1)):
            function.call(INT32, "sched_yield")


def worker_text() -> str:
    """The worker's side: `serve(mailboxes, worker)` returns once no job has come for a while."""
    function = Procedure(ir.Module(), "serve", DOUBLE, POINTER, INTEGER)
    mailboxes, worker = function.arguments
    mailbox, polls = mailboxes.at(worker * _SPACING), Variable(worker.like(POLLS))
    with function.until_zero(polls.get) as left:
        polls.set(left - 1)
        function.call(INT32, "sched_yield")
        offer = mailbox.peek()
        with (
            function.when(offer.differs(0) & (offer & 1).equals(0)),
            function.when(mailbox.swap(offer, offer + 1)),
        ):
            job = function.let("inttoptr", offer, POINTER)
            function.call_address(VOID, job.load(INTEGER), job, worker)
            mailbox.swap(offer + 1, offer.like(0))
            polls.set(worker.like(POLLS))
    function.finish(function.constant(DOUBLE, 0.0))
    return str(function.module)


@functools.cache
def _serve_function() -> Any:
    return machine.compile_text(worker_text()).function("serve", 2)


class Workers:
    """The workers of this process, numbered from 1. All kernels share them."""

    def __init__(self) -> None:
        self._mailboxes = np.zeros(MAX_THREADS * _SPACING // 8, np.int64)
        self.mailboxes: int = self._mailboxes.ctypes.data
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """Threads do not survive a fork."""
        self._mailboxes[:] = 0
        self.awake: set[int] = set()
        self._alarms: dict[int, SimpleQueue[None]] = {}  # a sleeping worker waits on its queue
        self._last_asked = -LOOP_GAP

    def ask_for(self, wanted: set[int], long_job: bool) -> None:
        """Wake these workers if that will pay: for a long job, or for short ones in a loop."""
        before, self._last_asked = self._last_asked, time.perf_counter()
        if long_job or self._last_asked - before < LOOP_GAP:
            for worker in wanted - self.awake:
                with suppress(RuntimeError):  # Python is exiting, or may start no more threads
                    self._wake(worker)

    def _wake(self, worker: int) -> None:
        if worker not in self._alarms:
            # A daemon, since Python would otherwise wait at its exit for the worker to sleep.
            alarm = SimpleQueue()
            arguments = _serve_function(), worker, alarm
            threading.Thread(None, self._serve, "gradwire jit", arguments, daemon=True).start()
            self._alarms[worker] = alarm
        self.awake.add(worker)
        self._alarms[worker].put(None)

    def _serve(self, serve: Any, worker: int, alarm: SimpleQueue[None]) -> None:
        while True:
            alarm.get()
            serve(self.mailboxes, worker)
            self.awake.discard(worker)


WORKERS = Workers()
