"""Many steps of training in one call, since Python would take longer over each than a kernel does.

A step finds the loss and the gradient with a kernel, records the lengths of parts of the gradient,
clips it, and makes a new table of weights with an optimizer's rule. The loop is compiled once, and
reads what to do from a *plan* of integers. That has four lists, each led by its count:

1. the kernel's calls, as `Kernel.calls` gives them;
2. the parts of the gradient, each as a list of spans;
3. the clips: the addresses of the code and of its numbers, then the spans to measure and to change;
4. the updates: the same two addresses, and a span.

The steps write to two tables in turn, so the weights from before the last step are still there.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from . import machine
from .builder import DOUBLE, INTEGER, POINTER, VOID, Operand, Procedure, Variable, ir, vector_of
from .elementwise import Elementwise
from .kernel import Kernel, as_plain_array
from .lowered import GRADIENT
from .memory import WIDTH
from .native import address_of

_SCALE = 2.0**600  # a gradient whose squares would vanish is measured at this many times its size
_LONGEST = 1e150  # below this, the squares of many lengths still have a finite sum


class Update(NamedTuple):
    """`rule` gets a column of the table, its gradient, the `settings`, and the step's number."""

    rule: Elementwise
    span: slice
    settings: tuple[float, ...]


class StepsTaken(NamedTuple):
    """The steps that were taken. Each of `records` has a loss and then the lengths."""

    records: np.ndarray
    before_last: np.ndarray  # the table before the last step
    after_last: np.ndarray
    gradient: np.ndarray  # of the last step that was tried


class StepLoop:
    """`parts` has the spans of each part of the gradient whose length is recorded.

    Each of `clips` changes the gradient in the `clipped` spans, given its length there.
    """

    def __init__(
        self,
        kernel: Kernel,
        parts: Sequence[Sequence[slice]],
        clips: Sequence[Elementwise],
        clipped: Sequence[slice],
    ) -> None:
        self.kernel, self.clipped, self.columns = kernel, clipped, 1 + len(parts)
        self.clips = [(clip, clip.numbers()) for clip in clips]  # kept alive for their addresses
        self.plan = [len(parts), *[x for spans in parts for x in _listed(spans)], len(clips)]
        for clip, numbers in self.clips:
            self.plan += [clip.address, address_of(numbers), *_listed(clipped), *_listed(clipped)]

    def run(
        self,
        table: np.ndarray,
        updates: Sequence[Update],
        data: Sequence[Any],
        rows: int,
        steps: int,
    ) -> StepsTaken:
        """Take steps on `rows` of X and y at a time, or on the same again if there are no more.

        Row 0 of `table` is the kernel's theta. It stops before a step at which the loss is not
        finite, a length is near to overflowing, or an index is out of range.
        """
        X, y = map(as_plain_array, data)
        assert len(X) in (rows, rows * steps)
        strides = (0, 0) if len(X) == rows else (X.nbytes // steps, y.nbytes // steps)
        inputs, calls = self.kernel.calls((X, y), rows, steps)
        plan = [len(calls), *chain(*calls), *self.plan, len(updates)]
        numbers = [rule.numbers(*settings) for rule, _, settings in updates]
        for (rule, span, _), array in zip(updates, numbers):
            plan += [rule.address, address_of(array), span.start, span.stop]

        width = table.shape[1]
        even, odd = np.empty(table.shape), np.empty(table.shape)
        outputs, records = np.empty(GRADIENT + width + WIDTH), np.empty((steps, self.columns))
        arrays = np.array(plan, np.uintp), table, even, odd, inputs, outputs, records, X, y
        done = int(_steps_function()(*map(address_of, arrays), *strides, width, steps))
        before, after = (odd, even) if done % 2 else (even, odd)
        gradient = outputs[GRADIENT:-WIDTH]
        return StepsTaken(records[:done], before if done > 1 else table, after, gradient)


def _listed(spans: Sequence[slice]) -> list[int]:
    return [len(spans), *[x for span in spans for x in (span.start, span.stop)]]


@functools.cache
def _steps_function() -> Any:
    return machine.compile_text(loop_text()).function("steps", 13)


def loop_text() -> str:
    module = ir.Module()
    _write_length(module)
    _write_steps(module)
    return str(module)


class _PlanReader:
    """Reads the list of integers from left to right."""

    def __init__(self, start: Operand) -> None:
        self.function, self.cursor = start.function, Variable(start)

    def next(self, kind: Any = INTEGER) -> Operand:
        address = self.cursor.get()
        self.cursor.set(address.at(8))
        return address.load(kind)

    @contextmanager
    def each(self) -> Iterator[None]:
        """A loop over a list that starts with its count."""
        count = self.next()
        with self.function.when(count > 0), self.function.loop(0, count):
            yield

    def length(self, gradient: Operand) -> Operand:
        """Of the gradient in the next list of spans."""
        spans = self.cursor.get()
        self.cursor.set(spans.at(spans.load(INTEGER) * 16 + 8))
        return self.function.call(DOUBLE, "length", gradient, spans)


def _write_length(module: Any) -> None:
    """`length(gradient, spans)`: the root of the sum of the squares in a list of spans."""
    function = Procedure(module, "length", DOUBLE, POINTER, POINTER)
    gradient, spans = function.arguments[0], _PlanReader(function.arguments[1])
    zeros = function.constant(vector_of(DOUBLE, 2 * WIDTH), 0.0)
    plain, scaled = Variable(zeros), Variable(zeros)

    def root(total: Variable) -> Operand:
        lanes = total.get()
        while (half := lanes.lanes // 2) > 0:
            lanes = lanes.pick(range(half)) + lanes.pick(range(half, 2 * half))
        return lanes.intrinsic("sqrt")

    with spans.each():
        for offset, lanes in function.in_vectors(spans.next(), spans.next(), zeros.lanes):
            x = gradient.at(offset).load(vector_of(DOUBLE, lanes))
            x = x if lanes > 1 else zeros.with_lane(offset.like(0), x)
            for total, y in (plain, x), (scaled, x * _SCALE):
                total.set(y.intrinsic("fmuladd", y, total.get()))
    length = root(plain)
    function.finish((length < 1e-100).choose(root(scaled) / _SCALE, length))


def _write_steps(module: Any) -> None:
    """`steps` returns the number of steps that it took."""
    function = Procedure(module, "steps", DOUBLE, *[POINTER] * 9, *[INTEGER] * 4)
    start, first, even, odd, inputs, outputs, records, X, y, *counts = function.arguments
    X_stride, y_stride, width, steps = counts
    table, cursor, gradient = Variable(first), Variable(records), outputs.at(8 * GRADIENT)

    def record(number: Operand, limit: float) -> None:
        """Store the number, or stop the loop if it is NaN or reaches the limit."""
        with function.when((abs(number) < limit).equals(0)):
            function.finish(step.cast(DOUBLE, "sitofp"))
        cursor.get().store(number)
        cursor.set(cursor.get().at(8))

    with function.loop(0, steps) as step:
        plan, loss = _PlanReader(start), Variable(function.constant(DOUBLE, 0.0))
        batch = X.at(step * X_stride), y.at(step * y_stride)
        function.call(POINTER, "memcpy", inputs, table.get(), width * 8)
        with plan.each():  # the means over the batch that the loss needs, and then the loss
            evaluate, job, place = plan.next(), plan.next(POINTER), inputs.at(plan.next() * 8)
            loss.set(function.call_address(DOUBLE, evaluate, job, outputs, inputs, *batch))
            place.store(loss.get())
        record(loss.get(), math.inf)
        with plan.each():  # the parts
            record(plan.length(gradient), _LONGEST)
        with plan.each():  # the clips
            clip, numbers, length = plan.next(), plan.next(POINTER), plan.length(gradient)
            with plan.each():
                arrays, span = (gradient, gradient, gradient, numbers), (plan.next(), plan.next())
                function.call_address(VOID, clip, *arrays, width, *span, length)
        new = (step & 1).equals(0).choose(even, odd)
        with plan.each():  # the updates
            rule, numbers, span = plan.next(), plan.next(POINTER), (plan.next(), plan.next())
            arrays, number = (new, table.get(), gradient, numbers), step.cast(DOUBLE, "sitofp")
            function.call_address(VOID, rule, *arrays, width, *span, number + 1.0)
        table.set(new)
    function.finish(steps.cast(DOUBLE, "sitofp"))
