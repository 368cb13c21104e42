"""One step of training through a compiled kernel, for `fit(jit=True)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Node, Tensor
from .descent import Descent, _example, _one_number
from .evaluation import one_output
from .parameter import read, read_grad, write
from .utils import norm, shrinkage


class CompiledDescent(Descent):
    """Between steps, the weights are the flat array `theta`, and the model is left alone.

    It gives what `Descent` gives, or raises a TypeError that says why it cannot.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.steps, self.first_loss = 0, 0.0
        self.learning: list[Any] = []  # the parameters that get a gradient, in the order of theta
        self.kernel: Any = None
        self.reread()

    def _objective(self) -> Callable[[Any, Any], Any]:
        """The kernel watches all that this function closes over, so that must not be `self`."""
        model, penalty, weights, scalar = self.model, self.penalty, self.weights, self.scalar
        loss = self.loss if scalar else self.shaped

        def objective(x: Any, y: Any) -> Any:
            output = one_output(model(x))
            value = _example(loss, output, y) if scalar else _one_number(loss(output, y))
            return value if penalty is None else value + penalty(weights)

        return objective

    def reread(self) -> None:
        everything = dict.fromkeys([*self.parameters, *self.optimizer.parameters()])
        learning = [p for p in everything if p.requires_grad]
        if self.kernel is None or [*map(id, learning)] != [*map(id, self.learning)]:
            self.kernel = ag.jit(self._objective(), learning)
            self.kernel.batched, self.learning = not self.scalar, learning
            ends = np.cumsum([0, *[math.prod(p.shape) for p in learning]]).tolist()
            self.ranges = dict(zip(learning, map(range, ends, ends[1:])))
            self.layer_spans = [self._span(own) for own in (*self.layers.values(), learning)]
            self.gradient = np.zeros(ends[-1])
        self.theta = self._raveled(read)
        self.slot_spans: list[tuple[Any, Any, Any]] | None = None

    def _raveled(self, numbers: Callable[[Any], Any]) -> np.ndarray:
        if self.scalar and not any(isinstance(p, Tensor) for p in self.learning):
            return numbers(self.learning)
        return np.concatenate([[], *map(numbers, self.learning)], None)

    def _span(self, parameters: Iterable[Node]) -> Any:
        """Where these parameters are in theta: a slice if they are side by side."""
        places = [k for p in parameters for k in self.ranges.get(p, ())]
        first = places[0] if places else 0
        in_a_row = places == list(range(first, first + len(places)))
        return slice(first, first + len(places)) if in_a_row else np.array(places)

    def publish(self) -> None:
        weights, slopes = self.theta.tolist(), self.gradient.tolist()
        for p, places in self.ranges.items():
            if isinstance(p, Tensor):
                write(p, self.theta[places.start : places.stop].reshape(p.shape))
                p.grad = self.gradient[places.start : places.stop].reshape(p.shape)
            else:
                write(p, weights[places.start])
                p.grad = slopes[places.start]

    def get_weights(self) -> list[Any]:
        return [self.theta]

    def set_weights(self, weights: list[Any]) -> None:
        (self.theta,) = weights

    def measure(self, X: np.ndarray, y: np.ndarray) -> tuple[float, list[float]]:
        value, gradient = self.kernel.value_and_grad(self.theta, X, y)
        self.gradient, self.steps = gradient, self.steps + 1
        if self.kernel.doubt:
            raise TypeError(
                "jit=True cannot be sure to train as jit=False does: the model, loss or penalty "
                f"runs only while it is traced, and {self.kernel.doubt}. Keep its settings in "
                "plain variables and change them in a callback, or train without jit"
            )
        *norms, total = _norms(gradient, self.layer_spans)
        if not math.isfinite(value + total):
            self.publish()
            super().measure(X, y)  # the graph can say where it began
            raise FloatingPointError(f"the loss is {value}, or its gradient overflows")
        if not self.scalar and self.steps.bit_count() == 1:
            self._check_rows(value, X, y)
        return value, norms

    def _check_rows(self, value: float, X: np.ndarray, y: np.ndarray) -> None:
        """The kernel has seen only a batch of one, so compare it with the graph of a whole batch.

        This is done at steps 1, 2, 4, 8 and so on. The first also compares the gradients.
        """
        self.publish()
        single = X.dtype == np.float32 or any(np.result_type(read(p)) == "f" for p in self.learning)
        tolerance, gap = 1e-3 if single else 1e-7, 0.0
        if self.steps == 1:
            self.first_loss = expected = super().measure(X, y)[0]
            gap = norm(self._raveled(read_grad) - self.gradient)
        else:
            expected = self.graph(X, y).item()  # pyright: ignore[reportAttributeAccessIssue]
        scale = abs(expected) + 0.01 * abs(self.first_loss)
        if abs(value - expected) > tolerance * scale or gap > tolerance * (
            norm(self.gradient) + scale
        ):
            raise TypeError(
                "jit=True compiles one example at a time and takes the mean, but this model or "
                f"loss mixes the rows of a batch: its loss is {expected:.6g}, and the mean over "
                f"single rows is {value:.6g}. Look for a sum, mean or softmax along the first "
                "axis, reduction='sum', or a function of the mean loss; or train without jit"
            )

    @np.errstate(all="ignore")
    def update(self, clip_value: float | None, clip_norm: float | None) -> None:
        if self.slot_spans is None:
            self.publish()
            super().update(clip_value, clip_norm)
            self.theta, self.gradient = self._raveled(read), self._raveled(read_grad)
            self.slot_spans = self._find_slots()
            return
        if clip_value is not None or clip_norm is not None:
            self._clip([span for _, span, _ in self.slot_spans], clip_value, clip_norm)
        theta = self.theta.copy()
        for slot, span, shape in self.slot_spans:
            weights, slopes = self.theta[span].reshape(shape), self.gradient[span].reshape(shape)
            theta[span] = self.optimizer.advance(slot, weights, slopes).ravel()
        self.theta = theta

    def _clip(self, spans: list[Any], clip_value: float | None, clip_norm: float | None) -> None:
        gradient = self.gradient
        if clip_value is not None:
            for span in spans:
                gradient[span] = np.clip(gradient[span], -clip_value, clip_value)
        if clip_norm is not None:
            factor = shrinkage(math.hypot(*_norms(gradient, spans)), clip_norm)
            for span in spans:
                gradient[span] *= factor

    def _find_slots(self) -> list[tuple[Any, Any, Any]] | None:
        """Each of the optimizer's slots, with its span and shape, for stepping theta directly.

        That is the same as `optimizer.step()` only for our own optimizers, and in float64. With
        None, each step goes through the model's parameters and `step()` itself.
        """
        optimizer, found = self.optimizer, []
        if not type(optimizer).__module__.startswith("gradwire.") or "step" in vars(optimizer):
            return None
        for slot in optimizer.slots:
            own = slot.place if type(slot.place) is list else [slot.place]
            if not slot.frozen:
                if not all(p in self.ranges and np.result_type(read(p)) == "d" for p in own):
                    return None
                found.append((slot, self._span(own), getattr(slot.place, "shape", -1)))
        return found


@np.errstate(all="ignore")
def _norms(gradient: np.ndarray, spans: list[Any]) -> list[float]:
    """The length of each part. `norm` is needed only if the squares overflow or vanish."""
    parts = [gradient[span] for span in spans]
    return [math.sqrt(s) if 1e-30 < (s := x.dot(x)) < math.inf else norm(x) for x in parts]
