"""Steps of training through a compiled kernel, for `fit(jit=True)`."""

from __future__ import annotations

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd.compiler.elementwise import Elementwise
from ..autograd.compiler.kernel import Kernel
from ..autograd.compiler.step_loop import StepLoop
from ..autograd.compiler.watch import Watch
from .descent import Descent, Steps, example_loss, one_number
from .evaluation import one_output
from .minibatches import Batches
from .optim.flat import FlatOptimizer, FlatState
from .optim.flat_parameters import FlatParameters
from .parameter import read, read_grad
from .utils import norm, shrinkage

SECONDS_PER_CALL = 0.02  # in machine code, so that the bar moves and Ctrl-C is seen


class CompiledDescent(Descent):
    """It gives what `Descent` gives, or raises a TypeError that says why it cannot.

    Most steps run in a `StepLoop`, which keeps the weights and the optimizer's memory in `flat`
    and leaves the model and the optimizer alone. While `flat` is None, they are up to date, and
    a step differs from Descent's only in where its gradient comes from.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.flat: FlatState | None = None
        self.flat_parameters: Any = None
        self.watches: dict[int, tuple[Any, Watch]] = {}  # by the id of a function, which it holds
        self.steps, self.first_loss = 0, 0.0
        self.most_steps = 2  # in one call of the loop: about as many as fit in SECONDS_PER_CALL
        super().__init__(*arguments, **options)
        self.flat_optimizer = FlatOptimizer(self.optimizer)

    def _objective(self) -> Callable[[Any, Any], Any]:
        """The kernel watches all that this function closes over, so that must not be `self`."""
        model, penalty, weights, scalar = self.model, self.penalty, self.weights, self.scalar
        loss = self.loss if scalar else self.shaped

        def objective(x: Any, y: Any) -> Any:
            output = one_output(model(x))
            value = example_loss(loss, output, y) if scalar else one_number(loss(output, y))
            return value if penalty is None else value + penalty(weights)

        return objective

    # The model and the flat table

    def reread(self) -> None:
        super().reread()
        if self.flat_parameters is None or not self.flat_parameters.fits(self.parameters):
            self.flat_parameters = FlatParameters(self.parameters)
            self.kernel = Kernel(self._objective(), self.flat_parameters.learning, not self.scalar)
            self.loop: StepLoop | None = None

    def publish(self) -> None:
        if self.flat:
            self.flat_optimizer.store(self.flat)

    def publish_for(self, function: Callable[..., Any]) -> None:
        """Publishing takes longer than a small step, and few schedules look at the model."""
        if id(function) not in self.watches:
            self.watches[id(function)] = function, Watch(function)
        _, watch = self.watches[id(function)]
        if watch.reaches_nodes or watch.arrays or watch.blind or watch.differs():
            self.publish()

    def hand_over(self) -> None:
        self.publish()
        self.flat = None

    def snapshot(self) -> Any:
        """The model as it was before the table was filled, and the table."""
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
            next_check = 2 ** self.steps.bit_length()
            count = min(count, next_check - self.steps - 1)
        flat = self.flat
        if count and flat is None and self.steps:
            flat = self.flat_optimizer.load(self.flat_parameters)
        if count and flat and (steps := self._run_loop(flat, X, y, batches, count)):
            return steps
        self.hand_over()
        return super().run(X, y, batches)

    def _run_loop(
        self, flat: FlatState, X: np.ndarray, y: np.ndarray, batches: Batches, count: int
    ) -> Steps | None:
        """None if the loop stopped before its first step, which Python must then look into."""
        trained = [segment.span for segment in flat.segments if segment.group]
        if self.loop is None or self.loop.clipped != trained:
            self.loop = self._new_loop(trained)
        start, updates = perf_counter(), self.flat_optimizer.updates(flat)
        data = batches.of(X, count), batches.of(y, count)
        taken = self.loop.run(flat.table, updates, data, batches.size, count)
        self._check_doubt()
        if not (count := len(taken.records)):
            return None
        self.most_steps = 1 + int(SECONDS_PER_CALL * count / (perf_counter() - start))
        self.flat = flat.after(count, taken.after_last, taken.gradient)
        before_last = flat.after(count - 1, taken.before_last, taken.gradient)
        self.good, self.now = (self.before_flat, before_last), self.snapshot()
        self.steps += count
        losses, *norms, _ = taken.records.T.tolist()  # the last part is in no layer
        return Steps(losses, norms)

    def _new_loop(self, trained: list[slice]) -> StepLoop:
        value, length, clips = self.clip_value, self.clip_norm, []
        if value is not None:
            clips.append(Elementwise(lambda _, g, __: [ag.clip(g, -value, value)], 1, 1))
        if length is not None:
            clips.append(Elementwise(lambda _, g, size: [g * shrinkage(size, length)], 1, 1))
        in_layers = {p for own in self.layers.values() for p in own}
        parts = *self.layers.values(), [p for p in self.parameters if p not in in_layers]
        spans = [*map(self.flat_parameters.joined_spans, parts)]
        return StepLoop(self.kernel, spans, clips, trained)

    # One step

    def measure(self, X: np.ndarray, y: np.ndarray) -> tuple[float, list[float]]:
        theta = self.flat_parameters.gather(read)
        value, gradient = self.kernel.value_and_grad(theta, X, y)
        self.steps += 1
        self._check_doubt()
        self._check_arrays()
        if not (math.isfinite(value) and math.isfinite(norm(gradient))):
            super().measure(X, y)  # the graph can say where it began
            raise FloatingPointError(f"the loss is {value}, or its gradient overflows")
        if not self.scalar and self.steps.bit_count() == 1:
            self._check_rows(theta, value, gradient, X, y)
        self.flat_parameters.set_gradient(gradient)
        return value, self.layer_norms()

    def _check_doubt(self) -> None:
        if self.kernel.doubt:
            raise TypeError(
                "jit=True cannot be sure to train as jit=False does: the model, loss or penalty "
                f"runs only while it is traced, and {self.kernel.doubt}. Keep its settings in "
                "plain variables and change them in a callback, or train without jit"
            )

    def _check_arrays(self) -> None:
        """An array from `.data` follows its weights, but a kernel takes its numbers as fixed."""
        arrays, tensors = self.kernel.watched_arrays(), self.flat_parameters.tensors
        if any(np.may_share_memory(array, p.data) for array in arrays for p in tensors):
            raise TypeError(
                "jit=True cannot follow the .data of a weight that the model, loss or penalty "
                "keeps in a variable: write weight.detach() inside the function for its present "
                "numbers, or keep weight.data.copy() for fixed ones"
            )

    def _check_rows(
        self, theta: np.ndarray, value: float, gradient: np.ndarray, X: np.ndarray, y: np.ndarray
    ) -> None:
        """The kernel has seen only a batch of one, so compare it with the graph of a whole batch.

        This is done at steps 1, 2, 4, 8 and so on. The first also compares the gradients.
        """
        parameters, gap = self.flat_parameters, 0.0
        has_float32 = any(x.dtype == np.float32 for x in (X, *parameters.tensors))
        tolerance, rounding = (1e-3, 1e-5) if has_float32 else (1e-7, 1e-13)
        if self.steps == 1:
            self.first_loss = expected = super().measure(X, y)[0]
            gap = norm(parameters.gather(read_grad) - gradient)
        else:
            expected = self.graph(X, y).item()  # pyright: ignore[reportAttributeAccessIssue]
        # Near a perfect fit the loss is all rounding error, and a relative tolerance is too tight.
        # So also allow as much as a slight nudge of the weights would change.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(theta))
        nudged = theta * (1 + 0.01 * tolerance * signs)
        nudged_value, nudged_gradient = self.kernel.value_and_grad(nudged, X, y)
        slack = tolerance * (abs(expected) + 0.01 * abs(self.first_loss)) + rounding
        slope_slack = slack + tolerance * norm(gradient) + norm(nudged_gradient - gradient)
        if abs(value - expected) > slack + abs(nudged_value - value) or gap > slope_slack:
            raise TypeError(
                "jit=True compiles one example at a time and takes the mean, but this model or "
                f"loss mixes the rows of a batch: its loss is {expected:.6g}, and the mean over "
                f"single rows is {value:.6g}. Look for a sum, mean or softmax along the first "
                "axis, reduction='sum', or a function of the mean loss; or train without jit"
            )
