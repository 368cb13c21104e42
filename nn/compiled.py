"""One step of training through a compiled kernel, for `fit(jit=True)`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Value
from .descent import Descent, _example
from .evaluation import one_output
from .parameter import read, write
from .utils import norm, shrinkage


class CompiledDescent(Descent):
    """Between steps, the weights are the flat array `theta`, and the Values are left alone."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        if not all(isinstance(p, Value) for p in self.parameters):
            raise TypeError("jit=True compiles models of Values, such as nn.MLP; Tensors need none")
        model, loss, penalty, weights = self.model, self.loss, self.penalty, self.weights

        def objective(x: Any, y: Any) -> Any:  # the kernel watches these variables for changes
            value = _example(loss, one_output(model(x)), y)
            return value if penalty is None else value + penalty(weights)

        self.kernel = ag.jit(objective, self.parameters)
        position = {p: i for i, p in enumerate(self.parameters)}
        self.spans = [np.array([position[p] for p in own]) for own in self.layers.values()]
        self.trained = [
            np.array([position[p] for p in slot.place]) for slot in self.optimizer.slots
        ]
        self.reread()
        self.gradient = np.zeros_like(self.theta)

    def measure(self, X: np.ndarray, y: np.ndarray) -> tuple[float, list[float]]:
        value, self.gradient = self.kernel.value_and_grad(self.theta, X, y)
        if not math.isfinite(value + norm(self.gradient)):
            self.publish()
            super().measure(X, y)  # the graph can say where it began
            raise FloatingPointError(f"the loss is {value}, or its gradient overflows")
        return value, [norm(self.gradient[span]) for span in self.spans]

    @np.errstate(all="ignore")
    def update(self, clip_value: float | None, clip_norm: float | None) -> None:
        gradient, theta = self.gradient, self.theta.copy()
        if clip_value is not None:
            gradient = np.clip(gradient, -clip_value, clip_value)
        if clip_norm is not None:
            gradient = gradient * shrinkage(norm(gradient[np.concatenate(self.trained)]), clip_norm)
        for slot, span in zip(self.optimizer.slots, self.trained):
            theta[span] = self.optimizer.advance(slot, theta[span], gradient[span])
        self.theta, self.gradient = theta, gradient

    def get_weights(self) -> list[Any]:
        return [self.theta]

    def set_weights(self, weights: list[Any]) -> None:
        (self.theta,) = weights

    def publish(self) -> None:
        write(self.parameters, self.theta)
        for parameter, slope in zip(self.parameters, self.gradient.tolist()):
            parameter.grad = slope

    def reread(self) -> None:
        self.theta = read(self.parameters)
