"""The activations as modules. Each takes a Tensor, a Value or a list of Values."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Gate, Tensor
from ..module import Module
from ..operands import elements, is_scalar_graph


class Identity(Module):
    """x itself."""

    def forward(self, x: Any) -> Any:
        return x


class Activation(Module):
    """One gate, applied to each number.

    >>> nn.ReLU()(Tensor([-1, 2])).data
    array([0., 2.])
    """

    gate: Gate

    def forward(self, x: Any) -> Any:
        return x.apply(self.gate, (x,)) if type(x) is Tensor else self.gate(x)


class ReLU(Activation):
    """max(0, x)."""

    gate = ag.relu


class Tanh(Activation):
    """tanh(x)."""

    gate = ag.tanh


class Sigmoid(Activation):
    """1 / (1 + exp(−x))."""

    gate = ag.sigmoid


class Softplus(Activation):
    """log(1 + exp(x))."""

    gate = ag.softplus


class Softsign(Activation):
    """x / (1 + |x|)."""

    gate = ag.softsign


class GELU(Activation):
    """x·Φ(x), where Φ is the normal distribution function."""

    gate = ag.gelu


class LeakyReLU(Module):
    """x where it is positive, and `negative_slope`·x elsewhere."""

    _shown = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, x: Any) -> Any:
        return ag.leaky_relu(x, self.negative_slope)


class Softmax(Module):
    """exp(x) / Σ exp(x) along axis `dim`.

    >>> nn.Softmax(1)(Tensor([[5, 5]])).data
    array([[0.5, 0.5]])
    """

    _shown = ("dim",)
    function = staticmethod(ag.softmax)

    def __init__(self, dim: int = -1) -> None:
        if not isinstance(dim, (int, np.integer)):
            raise TypeError(
                f"{type(self).__name__} takes an axis, got {type(dim).__name__}: make the layer "
                f"first, as in nn.{type(self).__name__}(1)(x)"
            )
        self.dim = dim

    def forward(self, x: Any) -> Any:
        if not isinstance(x, Tensor) and is_scalar_graph(row := elements(x)) and row.ndim == 1:
            return self.function(x)  # one example of a scalar model has only one axis
        return self.function(x, self.dim)


class LogSoftmax(Softmax):
    """x − log Σ exp(x) along axis `dim`."""

    function = staticmethod(ag.log_softmax)
