"""Normalisation: γ·(x − mean) / √(variance + ε) + β, over the batch or over the features."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd.scope import tracing
from ..module import Module
from ..parameter import Parameter
from .building import as_input, shape_error, store_sizes


def _moments(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """The mean, what is left without it, and the variance."""
    mean = x.mean(axes, keepdims=True)
    centred = x - mean
    return mean, centred, (centred * centred).mean(axes, keepdims=True)


class BatchNorm1d(Module):
    """Normalises each feature over the batch, for shapes (N, C) and (N, C, L).

    Training keeps running averages of the mean and variance, and `eval()` uses those.

    >>> nn.BatchNorm1d(1)([[1], [5]]).data.round(3)
    array([[-1.], [ 1.]])
    """

    _shown = ("num_features", "eps", "momentum", "affine")

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
    ) -> None:
        store_sizes(self, num_features=num_features)
        self.eps, self.momentum, self.affine = eps, momentum, affine
        if affine:
            self.weight = Parameter(np.ones(num_features))
            self.bias = Parameter(np.zeros(num_features))
        self.register_buffer("running_mean", np.zeros(num_features))
        self.register_buffer("running_var", np.ones(num_features))
        self.register_buffer("num_batches_tracked", np.int64(0))

    def forward(self, x: Any) -> Any:
        x, features = as_input(x), self.num_features
        if self.training and tracing():
            raise TypeError(
                "ag.jit compiles one example at a time, and BatchNorm1d in training mixes the "
                "rows of a batch: use LayerNorm, call model.eval(), or train without jit"
            )
        if x.ndim not in (2, 3) or x.shape[1] != features:
            raise shape_error(self, x, f"(N, {features}) or (N, {features}, L)")

        def along(vector: Any) -> Any:
            return vector if x.ndim == 2 else vector.reshape(features, 1)

        if self.training:
            if (count := x.size // features) < 2:
                raise ValueError(
                    f"BatchNorm1d needs at least two examples to train on, got shape {x.shape}; "
                    "use a larger batch, or call model.eval() to predict"
                )
            mean, centred, variance = _moments(x, (0, *range(2, x.ndim)))
            self._track(mean.snapshot().ravel(), variance.snapshot().ravel() * count / (count - 1))
        else:
            dtype = np.result_type(x.dtype, *(p.dtype for p in self.parameters()))
            mean, variance = self.running_mean.astype(dtype), self.running_var.astype(dtype)
            centred, variance = x - along(mean), along(variance)
        y = centred * (1 / ag.sqrt(variance + self.eps))
        return y * along(self.weight) + along(self.bias) if self.affine else y

    def _track(self, mean: np.ndarray, variance: np.ndarray) -> None:
        self.num_batches_tracked = self.num_batches_tracked + 1
        rate = 1 / self.num_batches_tracked if self.momentum is None else self.momentum
        self.running_mean = (1 - rate) * self.running_mean + rate * mean
        self.running_var = (1 - rate) * self.running_var + rate * variance


class LayerNorm(Module):
    """Normalises each example over its last axes, which have `normalized_shape`.

    >>> nn.LayerNorm(2)([[1, 5]]).data.round(3)
    array([[-1.,  1.]])
    """

    _shown = ("normalized_shape", "eps", "elementwise_affine")

    def __init__(
        self,
        normalized_shape: int | Iterable[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
    ) -> None:
        shape = normalized_shape if isinstance(normalized_shape, Iterable) else [normalized_shape]
        self.normalized_shape = tuple(map(int, shape))
        self.eps, self.elementwise_affine = eps, elementwise_affine
        if elementwise_affine:
            self.weight = Parameter(np.ones(self.normalized_shape))
            self.bias = Parameter(np.zeros(self.normalized_shape))

    def forward(self, x: Any) -> Any:
        x, shape = as_input(x), self.normalized_shape
        if x.shape[-len(shape) :] != shape:
            raise shape_error(self, x, f"(..., {', '.join(map(str, shape))})")
        _, centred, variance = _moments(x, tuple(range(-len(shape), 0)))
        y = centred * (1 / ag.sqrt(variance + self.eps))
        return y * self.weight + self.bias if self.elementwise_affine else y
