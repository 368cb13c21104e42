"""Descent: one step of training, through the graph."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import autograd as ag
from ..autograd import Node, Value
from .divergence import blame_gradient, blame_value
from .evaluation import Predictor, as_values, batch, one_output
from .minibatches import Batches
from .module import Module
from .optim import Optimizer
from .overview import layers
from .parameter import read, write, zero_grad
from .targets import ShapedLoss
from .utils import clip_grad_norm_, clip_grad_value_, grad_norm


class Steps(NamedTuple):
    """What some steps found: the loss of each, and for each layer its gradient norm at each."""

    losses: list[float]
    norms: list[list[float]]


class Descent:
    """`measure` finds a batch's loss and gradients, and `update` moves the weights.

    `now` is a snapshot after the last whole step, and `good` one before it, where the loss was
    finite.
    """

    def __init__(
        self,
        model: Module,
        loss: Callable[[Any, Any], Any],
        penalty: Callable[[list[Any]], Any] | None,
        optimizer: Optimizer,
        clip_value: float | None = None,
        clip_norm: float | None = None,
    ) -> None:
        self.clip_value, self.clip_norm = clip_value, clip_norm
        self.model, self.loss, self.penalty, self.optimizer = model, loss, penalty, optimizer
        self.predict, self.shaped = Predictor(model), ShapedLoss(loss)
        self.scalar, self.weights = self.predict.scalar, model.parameters()
        self.layers = {name: own for name, _, own in layers(model) if own}
        self.buffers = [(module, name) for module in model.modules() for name in module._buffers]
        self._trained_count = 0
        self.reread()
        self.good = self.now

    def tensor_loss(self, output: Any, target: np.ndarray) -> Any:
        """A Tensor model's loss."""
        return one_number(self.shaped(output, target))

    def scalar_loss(self, outputs: list[Any], y: np.ndarray) -> Any:
        """A scalar model's loss: the mean over the examples."""
        losses = [example_loss(self.loss, *pair) for pair in zip(outputs, y.tolist())]
        return sum(losses[1:], losses[0]) / len(losses)

    def graph(self, X: np.ndarray, y: np.ndarray) -> Node:
        """The loss of a batch, with its circuit."""
        if self.scalar:
            loss = self.scalar_loss([one_output(self.model(x)) for x in as_values(X.tolist())], y)
        else:
            loss = self.tensor_loss(one_output(self.model(batch(X))), y)
        if not isinstance(loss, Node):
            raise TypeError(
                f"the loss is a bare {type(loss).__name__}, so no gradient can reach the weights; "
                "compute it from the model's output itself, without .data"
            )
        return loss if self.penalty is None else loss + self.penalty(self.weights)

    def evaluate(self, outputs: np.ndarray, y: np.ndarray) -> float:
        """The loss of `predict`'s outputs, without the penalty."""
        with ag.no_grad():
            if self.scalar:
                return self.scalar_loss(as_values(outputs.tolist()), y).item()
            return self.tensor_loss(batch(outputs), y).item()

    def check(self, X: np.ndarray, y: np.ndarray) -> None:
        """Let the loss object to the targets: to all, or for a scalar model to 16 spread out."""
        if self.scalar:
            first = np.unique(y, return_index=True)[1] // y[0].size  # a row for each number
            rows = first[np.unique(np.linspace(0, len(first) - 1, 16).astype(int))]
            X, y = X[rows], y[rows]
        try:
            self.evaluate(self.predict(X), y)
        except ValueError as error:
            raise error from None

    def run(self, X: Any, y: np.ndarray, batches: Batches) -> Steps:
        """Take a step on the first of the batches. A subclass may go on to more of them."""
        loss, norms = self.measure(batches.of(X), batches.of(y))
        self.update()
        self.good, self.now = self.now, self.snapshot()
        return Steps([loss], [[length] for length in norms])

    def measure(self, X: np.ndarray, y: np.ndarray) -> tuple[float, list[float]]:
        """The loss and each layer's gradient norm. Raises if either is not finite."""
        loss: Any = self.graph(X, y)
        value = loss.item()
        if not math.isfinite(value):
            raise FloatingPointError(f"the loss is {value}: {blame_value(loss)}")
        zero_grad(self.parameters)
        loss.backward()
        norms = self.layer_norms()
        others = self.parameters[len(self.weights) :]
        if not math.isfinite(math.hypot(*norms, grad_norm(others))):
            reason = blame_gradient(loss, self.parameters)
            raise FloatingPointError(f"the gradient is not finite: {reason}")
        return value, norms

    def layer_norms(self) -> list[float]:
        return [grad_norm(own) for own in self.layers.values()]

    def update(self) -> None:
        if self.clip_value is not None:
            clip_grad_value_(self.optimizer.parameters(), self.clip_value)
        if self.clip_norm is not None:
            clip_grad_norm_(self.optimizer.parameters(), self.clip_norm)
        self.optimizer.step()

    def has_overflowed(self) -> bool:
        return not all(np.isfinite(read(place)).all() for place in self.places)

    def snapshot(self) -> Any:
        """All that a step changes. Steps make new arrays, so this needs no copies."""
        places = [*self.places, *self.buffers]
        return places, [*map(read, places)], self.optimizer.checkpoint()

    def restore(self, snapshot: Any) -> None:
        places, arrays, memory = snapshot
        for place, array in zip(places, arrays):
            write(place, array)
        self.optimizer.rewind(memory)

    def publish(self) -> None:
        """Bring the model and the optimizer up to date, for the user's code to read."""

    def publish_for(self, function: Callable[..., Any]) -> None:
        """The same, if this function of the user's may read them."""

    def hand_over(self) -> None:
        """Bring them up to date for code that may change them too. Call `reread` after it."""

    def reread(self) -> None:
        """Notice what the user's code has changed: the weights, or the optimizer's groups."""
        trained = self.optimizer.parameters()
        if len(trained) != self._trained_count:
            self._trained_count = len(trained)
            self.parameters = list(dict.fromkeys([*self.weights, *trained]))
            self.places = [p for p in self.parameters if not isinstance(p, Value)]
            self.places.append([p for p in self.parameters if isinstance(p, Value)])
        self.now = self.snapshot()


def example_loss(loss: Callable[[Any, Any], Any], output: Any, target: Any) -> Any:
    """A scalar model's loss on one example. A list of one is the same as its number."""
    output, target = (x[0] if type(x) is list and len(x) == 1 else x for x in (output, target))
    return one_number(loss(output, target))


def one_number(loss: Any) -> Any:
    if isinstance(loss, list) or getattr(loss, "size", 1) != 1:
        raise ValueError(
            f"the loss function gave {np.size(loss)} numbers, and training needs one: "
            "take their mean"
        )
    return loss
