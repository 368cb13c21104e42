"""One trace of a function, the checks that it can be trusted, and its machine code."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np

from ..gate import GATES, Gate
from ..node import Node
from ..scope import traced_by
from ..tensors.tensor import Tensor
from . import machine
from .libraries import code_that_runs
from .lowered import Lowered
from .native import Native
from .reverse import differentiate
from .scalar_tape import DETACH, REDIRECT, ScalarTape
from .tracer import Tracer
from .watch import Watch


class Compilation:
    """A tape that was traced twice with the same result. Machine code is made as it is needed.

    `inputs` are the nodes whose numbers each call passes in. A node that the function made anew
    in the second run, such as a starting state of zeros, is a constant.
    """

    def __init__(self, tape: ScalarTape, earlier: ScalarTape) -> None:
        self.tape = tape
        self.lasting = [x is y for x, y in zip(tape.inputs, earlier.inputs)]
        self.inputs = tuple(x for x, lasts in zip(tape.inputs, self.lasting) if lasts)
        self.all_leaves = all(node.gate is None for node in self.inputs)
        self.has_tensors = any(isinstance(node, Tensor) for node in self.inputs)
        self.natives: dict[tuple[int, int, bool], Native] = {}
        self.size, tape.sources = 0, []
        for node, lasts in zip(tape.inputs, self.lasting):
            if lasts:
                tape.sources += range(self.size, self.size + np.size(node.output))
                self.size += np.size(node.output)
            else:
                tape.sources += np.ravel(node.snapshot()).tolist()

    def fits(self, other: ScalarTape) -> bool:
        """Whether another run of the function did the same."""
        tape = self.tape
        if (tape.operations, tape.output) != (other.operations, other.output):
            return False
        return len(tape.inputs) == len(other.inputs) and all(
            x is y if lasts else np.array_equal(x.snapshot(), y.snapshot(), equal_nan=True)
            for x, y, lasts in zip(tape.inputs, other.inputs, self.lasting)
        )

    def has_users_gates(self) -> bool:
        heads = {head for head, _ in self.tape.operations} - {DETACH, REDIRECT, *GATES.values()}
        return any(isinstance(head, Gate) for head in heads)

    def native(self, loss: int, wanted: int, rows: int) -> Native:
        key = loss, wanted, rows == 1
        if (native := self.natives.get(key)) is None:
            # One row alone would leave all but one lane of each vector idle.
            lanes = 1 if rows == 1 else machine.host()[2]
            with no_collecting():
                native = Native(partial(_program, self.tape, loss, wanted), lanes)
            self.natives[key] = native
        return native

    def run(
        self, loss: int, wanted: int, numbers: np.ndarray, rows: int, data: list[np.ndarray]
    ) -> tuple[float, np.ndarray]:
        """The mean of position `loss`, and its gradient at the first `wanted` of the `numbers`."""
        native = self.native(loss, wanted, rows)
        if native.batch_means:
            means = [self.run(x, 0, numbers, rows, data)[0] for x in native.batch_means]
            numbers = np.concatenate([numbers, means])
        return native.run(numbers, rows, data)


def _program(tape: ScalarTape, loss: int, wanted: int, careful: bool) -> Lowered:
    with traced_by(Tracer(ScalarTape([]))):  # the rules of a user's gate may not read .data either
        return differentiate(tape, loss, wanted, careful)


def trace(
    function: Callable[..., object],
    record: Callable[[float], ScalarTape],
    known: Compilation | None,
) -> tuple[Compilation, Watch]:
    """Trace with `record`, and keep what is `known` if the function still does the same.

    The Watch dates from before the last run, so it shows if the function changes its own state.
    """
    watch = Watch(function)
    # A blind Watch may see enough if it leaves out code that never runs. Finding that code takes
    # the profiler's hook, so it is not tried while a profiler has that.
    draws, look_closer = watch.draws(), watch.blind and sys.getprofile() is None
    with code_that_runs() if look_closer else nullcontext() as ran:
        first = record(0.0)
    drew_nothing = watch.draws() == draws
    if look_closer and not watch.differs():
        watch = Watch(function, ran)
    # A user's gate has code of its own, which the tape does not show.
    if drew_nothing and known and known.fits(first) and not known.has_users_gates():
        return known, watch
    if watch.differs():  # the first run may only have filled a cache
        watch = Watch(function, ran)
    compilation = Compilation(record(1.0), first)
    if not (drew_nothing and compilation.fits(first)):
        raise TypeError(
            "ag.jit cannot compile a function that differs from call to call, as one with random "
            "numbers, dropout or a counter does: the kernel would repeat one draw for ever. Draw "
            "the numbers outside and pass them as one more argument, take the Dropout layers out, "
            "or go without jit"
        )
    return compilation, watch


def raveled(nodes: Sequence[Node]) -> np.ndarray:
    """The nodes' numbers, one after another."""
    return np.concatenate([[], *[node.snapshot() for node in nodes]], None)


@contextmanager
def no_collecting() -> Iterator[None]:
    """Python's search for garbage would go through a large circuit again and again, in vain."""
    if was_on := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
