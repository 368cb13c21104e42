"""Steps of training through a compiled kernel, for `fit(jit=True)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from time import perf_counter
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Node, Tensor
from ..autograd.compiler.elementwise import Elementwise
from ..autograd.compiler.step_loop import StepLoop
from .descent import Descent, Steps, example_loss, one_number
from .evaluation import one_output
from .minibatches import Batches
from .optim.flat import FlatOptimizer, FlatState
from .parameter import read, read_grad, write
from .utils import norm, shrinkage

SECONDS_AWAY = 0.02  # in machine code at a time, so that the bar moves and Ctrl-C is seen


class CompiledDescent(Descent):
    """It gives what `Descent` gives, or raises a TypeError that says why it cannot.

    Most steps run in a `StepLoop`, which keeps the weights and the optimizer's memory in `flat`
    and leaves the model and the optimizer alone. While `flat` is None, they are up to date, and
    a step differs from Descent's only in where its gradient comes from.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.flat: FlatState | None = None
        super().__init__(*arguments, **options)
        self.flat_optimizer = FlatOptimizer(self.optimizer)
        self.steps, self.most_steps, self.first_loss = 0, 2, 0.0
        self.spans: dict[Any, slice] = {}  # where each parameter that learns is in theta
        self.kernel: Any = None
        self.reread()

    def _objective(self) -> Callable[[Any, Any], Any]:
        """The kernel watches all that this function closes over, so that must not be `self`."""
        model, penalty, weights, scalar = self.model, self.penalty, self.weights, self.scalar
        loss = self.loss if scalar else self.shaped

        def objective(x: Any, y: Any) -> Any:
            output = one_output(model(x))
            value = example_loss(loss, output, y) if scalar else one_number(loss(output, y))
            return value if penalty is None else value + penalty(weights)

        return objective

    # The model and theta

    def reread(self) -> None:
        everything = dict.fromkeys([*self.parameters, *self.optimizer.parameters()])
        learning = [p for p in everything if p.requires_grad]
        if self.kernel is None or [*map(id, learning)] != [*map(id, self.spans)]:
            self.kernel = ag.jit(self._objective(), learning)
            self.kernel.batched = not self.scalar
            ends = np.cumsum([0, *[math.prod(p.shape) for p in learning]]).tolist()
            self.spans = dict(zip(learning, map(slice, ends, ends[1:])))
            self.tensors = [p for p in learning if isinstance(p, Tensor)]
            self.values = [p for p in learning if not isinstance(p, Tensor)]
            self.value_places = self._places(self.values)
            self.loop: StepLoop | None = None
        self.flat = None
        super().reread()

    def _joined(self, parameters: Iterable[Node]) -> list[slice]:
        """Where those of these that learn are in theta, with neighbours joined."""
        spans = [self.spans[p] for p in parameters if p in self.spans]
        gaps = [k + 1 for k, (a, b) in enumerate(pairwise(spans)) if a.stop != b.start]
        groups = pairwise([0, *gaps, len(spans)] if spans else [])
        return [slice(spans[first].start, spans[end - 1].stop) for first, end in groups]

    def _places(self, parameters: list[Node]) -> np.ndarray | None:
        """The same as an index, or None if any of them does not learn."""
        if not all(map(self.spans.__contains__, parameters)):
            return None
        places = [np.arange(span.start, span.stop) for span in self._joined(parameters)]
        return np.concatenate([np.zeros(0, int), *places])

    def _raveled(self, numbers: Callable[[Any], Any]) -> np.ndarray:
        flat = np.empty(self.kernel.size)
        flat[self.value_places] = numbers(self.values)
        for p in self.tensors:
            flat[self.spans[p]] = np.ravel(numbers(p))
        return flat

    def _hand_out(self, gradient: np.ndarray) -> None:
        for p in self.tensors:
            p.grad = gradient[self.spans[p]].reshape(p.shape)
        for p, slope in zip(self.values, gradient[self.value_places].tolist()):
            p.grad = slope

    def publish(self) -> None:
        if self.flat:
            theta = self.flat.table[0]
            for p in self.tensors:
                write(p, theta[self.spans[p]].reshape(p.shape))
            write(self.values, theta[self.value_places])
            self._hand_out(self.gradient)
            self.flat_optimizer.store(self.flat)

    def snapshot(self) -> Any:
        if self.flat is None:
            self.before_flat = super().snapshot()
        return self.before_flat, self.flat

    def restore(self, snapshot: Any) -> None:
        self.before_flat, self.flat = snapshot
        super().restore(self.before_flat)

    def has_overflowed(self) -> bool:
        return not np.isfinite(self.flat.table[0]).all() if self.flat else super().has_overflowed()

    # Many steps at a time

    def run(self, X: np.ndarray, y: np.ndarray, batches: Batches) -> Steps:
        count = min(batches.count, self.most_steps)
        if not self.scalar:  # stop before the next step that `_check_rows` wants
            count = min(count, (1 << self.steps.bit_length()) - self.steps - 1)
        flat = self.flat
        if count and flat is None and self.steps:
            flat = self.flat_optimizer.load(self._raveled(read), self._places)
        if count and flat and (steps := self._run_loop(flat, X, y, batches, count)):
            return steps
        self.publish()
        self.flat = None
        return super().run(X, y, batches)

    def _run_loop(
        self, flat: FlatState, X: np.ndarray, y: np.ndarray, batches: Batches, count: int
    ) -> Steps | None:
        """None if the very first step was not finite, or looked up a bad index."""
        trained = [stretch.span for stretch in flat.stretches if stretch.group]
        if self.loop is None or self.loop.clipped != trained:
            self.loop = self._new_loop(trained)
        start, updates = perf_counter(), self.flat_optimizer.updates(flat)
        data = batches.of(X, count), batches.of(y, count)
        taken = self.loop.run(flat.table, updates, data, batches.size, count)
        self._check_doubt()
        if not (count := len(taken.records)):
            return None
        self.most_steps = 1 + int(SECONDS_AWAY * count / (perf_counter() - start))
        steps, rest = flat.steps + count, flat[2:]
        self.gradient, self.flat = taken.gradient, FlatState(taken.after_last, steps, *rest)
        before_last = FlatState(taken.before_last, steps - 1, *rest)
        self.good, self.now = (self.before_flat, before_last), self.snapshot()
        self.steps += count
        losses, *norms, _ = taken.records.T.tolist()
        return Steps(losses, norms)

    def _new_loop(self, trained: list[slice]) -> StepLoop:
        value, length, clips = self.clip_value, self.clip_norm, []
        if value is not None:
            clips.append(Elementwise(lambda _, g, __: [ag.clip(g, -value, value)], 1, 1))
        if length is not None:
            clips.append(Elementwise(lambda _, g, size: [g * shrinkage(size, length)], 1, 1))
        in_layers = {p for own in self.layers.values() for p in own}
        parts = *self.layers.values(), [p for p in self.spans if p not in in_layers]
        return StepLoop(self.kernel, [*map(self._joined, parts)], clips, trained)

    # One step

    def measure(self, X: np.ndarray, y: np.ndarray) -> tuple[float, list[float]]:
        theta = self._raveled(read)
        value, gradient = self.kernel.value_and_grad(theta, X, y)
        self.steps += 1
        self._check_doubt()
        if not math.isfinite(value + norm(gradient)):
            super().measure(X, y)  # the graph can say where it began
            raise FloatingPointError(f"the loss is {value}, or its gradient overflows")
        if not self.scalar and self.steps.bit_count() == 1:
            self._check_rows(theta, value, gradient, X, y)
        self._hand_out(gradient)
        return value, self.layer_norms()

    def _check_doubt(self) -> None:
        if self.kernel.doubt:
            raise TypeError(
                "jit=True cannot be sure to train as jit=False does: the model, loss or penalty "
                f"runs only while it is traced, and {self.kernel.doubt}. Keep its settings in "
                "plain variables and change them in a callback, or train without jit"
            )

    def _check_rows(
        self, theta: np.ndarray, value: float, gradient: np.ndarray, X: np.ndarray, y: np.ndarray
    ) -> None:
        """The kernel has seen only a batch of one, so compare it with the graph of a whole batch.

        This is done at steps 1, 2, 4, 8 and so on. The first also compares the gradients.
        """
        single = X.dtype == np.float32 or any(p.dtype == np.float32 for p in self.tensors)
        (tolerance, rounding), gap = (1e-3, 1e-5) if single else (1e-7, 1e-13), 0.0
        if self.steps == 1:
            self.first_loss = expected = super().measure(X, y)[0]
            gap = norm(self._raveled(read_grad) - gradient)
        else:
            expected = self.graph(X, y).item()  # pyright: ignore[reportAttributeAccessIssue]
        # Near a perfect fit, all that is left is rounding: of probabilities near 1, and of the
        # outputs, which a slight nudge of the weights measures.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(theta))
        nudged = self.kernel.value_and_grad(theta * (1 + 0.01 * tolerance * signs), X, y)
        slack = tolerance * (abs(expected) + 0.01 * abs(self.first_loss)) + rounding
        slope_slack = slack + tolerance * norm(gradient) + norm(nudged[1] - gradient)
        if abs(value - expected) > slack + abs(nudged[0] - value) or gap > slope_slack:
            raise TypeError(
                "jit=True compiles one example at a time and takes the mean, but this model or "
                f"loss mixes the rows of a batch: its loss is {expected:.6g}, and the mean over "
                f"single rows is {value:.6g}. Look for a sum, mean or softmax along the first "
                "axis, reduction='sum', or a function of the mean loss; or train without jit"
            )
