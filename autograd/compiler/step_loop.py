"""Many steps of training in one call, since Python would take longer over each than a kernel does.

A step finds the loss and the gradient with a kernel, notes the lengths of parts of the gradient,
clips it, and makes a new table of weights with an optimizer's rule. The loop is compiled once. What
it calls, and on which columns, is in a list of integers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from . import machine
from .builder import DOUBLE, INTEGER, POINTER, VOID, Operand, Procedure, Variable, ir, vector_of
from .elementwise import Elementwise
from .kernel import Kernel, as_plain_array
from .memory import WIDTH
from .native import address_of

_MAGNIFIER = 2.0**600  # for numbers whose squares would vanish
_LONGEST = 1e150  # below this, the squares of many lengths still have a finite sum


class Update(NamedTuple):
    """`rule` gets a column of the table, its gradient, the `settings`, and the step's number."""

    rule: Elementwise
    span: slice
    settings: tuple[float, ...]


class Taken(NamedTuple):
    """The steps that were taken. Each of `records` has a loss and then the lengths."""

    records: np.ndarray
    before_last: np.ndarray  # the table
    after_last: np.ndarray
    gradient: np.ndarray


class StepLoop:
    """`parts` has the spans of each part of the gradient whose length is noted.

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
        self.clips = [(clip, clip.numbers()) for clip in clips]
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
    ) -> Taken:
        """Take steps on `rows` of X and y at a time, or on the same again if there are no more.

        Row 0 of `table` is the kernel's theta. It stops before a step at which the loss is not
        finite, a length is near to overflowing, or an index is out of range.
        """
        X, y = map(as_plain_array, data)
        inputs, calls = self.kernel.calls((X, y), rows, steps)
        tables, records = np.empty((2, *table.shape)), np.empty((steps, self.columns))
        outputs, numbers = np.empty(table.shape[1] + 2 + WIDTH), []
        plan = [len(calls), *[x for call in calls for x in call], *self.plan, len(updates)]
        for rule, span, settings in updates:
            numbers.append(rule.numbers(*settings))
            plan += [rule.address, address_of(numbers[-1]), span.start, span.stop]
        arrays = np.array(plan, np.uintp), table, *tables, inputs, outputs, records, X, y
        assert len(X) in (rows, rows * steps)
        strides = (0, 0) if len(X) == rows else (X.nbytes // steps, y.nbytes // steps)
        done = int(_steps_function()(*map(address_of, arrays), *strides, table.shape[1], steps))
        before_last = tables[done % 2] if done > 1 else table
        return Taken(records[:done], before_last, tables[1 - done % 2], outputs[2:-WIDTH])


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
    function = Procedure(module, "length", DOUBLE, POINTER, POINTER)
    gradient, spans = function.arguments[0], _PlanReader(function.arguments[1])
    zeros = function.constant(vector_of(DOUBLE, 2 * WIDTH), 0.0)
    plain, magnified = Variable(zeros), Variable(zeros)

    def add_squares(first: Operand, end: Operand, lanes: int) -> None:
        with function.when(first < end), function.loop(first * 8, end * 8, 8 * lanes) as offset:
            x = gradient.at(offset).load(vector_of(DOUBLE, lanes))
            x = x if lanes > 1 else zeros.with_lane(first.like(0), x)
            for total, y in (plain, x), (magnified, x * _MAGNIFIER):
                total.set(y.intrinsic("fmuladd", y, total.get()))

    def root(total: Variable) -> Operand:
        lanes = total.get()
        while (half := lanes.lanes // 2) > 0:
            lanes = lanes.pick(range(half)) + lanes.pick(range(half, 2 * half))
        return lanes.intrinsic("sqrt")

    with spans.each():
        start, stop = spans.next(), spans.next()
        rest = stop - ((stop - start) & (zeros.lanes - 1))
        add_squares(start, rest, zeros.lanes)
        add_squares(rest, stop, 1)
    length = root(plain)
    function.finish((length < 1e-100).choose(root(magnified) / _MAGNIFIER, length))


def _write_steps(module: Any) -> None:
    """`steps` returns the number of steps that it took."""
    function = Procedure(module, "steps", DOUBLE, *[POINTER] * 9, *[INTEGER] * 4)
    start, first, even, odd, inputs, outputs, records, X, y, *counts = function.arguments
    X_stride, y_stride, width, steps = counts
    table, record, gradient = Variable(first), Variable(records), outputs.at(16)

    def note(number: Operand, limit: float) -> None:
        with function.when((abs(number) < limit).equals(0)):
            function.finish(step.cast(DOUBLE, "sitofp"))
        record.get().store(number)
        record.set(record.get().at(8))

    with function.loop(0, steps) as step:
        plan, loss = _PlanReader(start), Variable(function.constant(DOUBLE, 0.0))
        batch = X.at(step * X_stride), y.at(step * y_stride)
        function.call(POINTER, "memcpy", inputs, table.get(), width * 8)
        with plan.each():  # the means over the batch that the loss needs, and then the loss
            whole, job, place = plan.next(), plan.next(POINTER), inputs.at(plan.next() * 8)
            loss.set(function.call_address(DOUBLE, whole, job, outputs, inputs, *batch))
            place.store(loss.get())
        note(loss.get(), math.inf)
        with plan.each():
            note(plan.length(gradient), _LONGEST)
        with plan.each():
            clip, numbers, length = plan.next(), plan.next(POINTER), plan.length(gradient)
            with plan.each():
                arrays, span = (gradient, gradient, gradient, numbers), (plan.next(), plan.next())
                function.call_address(VOID, clip, *arrays, width, *span, length)
        new = (step & 1).equals(0).choose(even, odd)
        with plan.each():
            rule, numbers, span = plan.next(), plan.next(POINTER), (plan.next(), plan.next())
            arrays, number = (new, table.get(), gradient, numbers), step.cast(DOUBLE, "sitofp")
            function.call_address(VOID, rule, *arrays, width, *span, number + 1.0)
        table.set(new)
    function.finish(steps.cast(DOUBLE, "sitofp"))
