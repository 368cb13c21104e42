"""Layers with one line of mathematics each."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Tensor
from ...autograd.tensors.op import axes_of
from ...autograd.tensors.tensor import record
from ..module import Module
from ..operands import elements, indices, shape_of
from ..parameter import Parameter
from .affine import AFFINE
from .building import as_input, shape_error, store_sizes, uniform


class Linear(Module):
    """y = x·Wᵀ + b, along the last axis. W has shape (out_features, in_features).

    >>> nn.Linear(3, 2)(np.zeros((5, 3))).shape
    (5, 2)
    """

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        store_sizes(self, in_features=in_features, out_features=out_features)
        self.weight = uniform(in_features, out_features, in_features)
        self.bias = uniform(in_features, out_features) if bias else None

    def forward(self, x: Any) -> Any:
        x, W, b = as_input(x), self.weight, self.bias
        if x.shape[-1:] != W.shape[1:]:
            raise shape_error(self, x, f"(..., {self.in_features})")
        return record(AFFINE, (x, W) if b is None else (x, W, b), {})  # AFFINE(x, W, b), directly

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Embedding(Module):
    """A table with one trained vector for each index. Row `padding_idx` gets no gradient.

    >>> nn.Embedding(10, 4)([[1, 2, 1]]).shape
    (1, 3, 4)
    """

    _shown = ("num_embeddings", "embedding_dim")

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None
    ) -> None:
        store_sizes(self, num_embeddings=num_embeddings, embedding_dim=embedding_dim)
        table = np.random.standard_normal((num_embeddings, embedding_dim))
        if padding_idx is not None:
            if not -num_embeddings <= padding_idx < num_embeddings:
                raise ValueError(f"padding_idx {padding_idx} is not one of {num_embeddings} rows")
            table[padding_idx] = 0
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.weight = Parameter(table)

    def forward(self, x: Any) -> Any:
        rows = indices("an Embedding's index", x, self.num_embeddings, "raise num_embeddings")
        vectors = self.weight[rows]
        if self.padding_idx is None:
            return vectors
        return ag.where((rows == self.padding_idx)[..., None], vectors.detach(), vectors)


class Dropout(Module):
    """In training, zeroes each number with chance `p` and scales up the rest to keep the mean.

    >>> nn.Dropout(0.5).eval()(Tensor([1, 2])).data
    array([1., 2.])
    """

    _shown = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"a dropout rate is a chance from 0 to 1, got {p}")
        self.p = p

    def forward(self, x: Any) -> Any:
        return dropout(x, self.p) if self.training else x


def dropout(x: Any, p: float) -> Any:
    if p == 0:
        return x
    numbers = elements(x)
    mask = (np.random.random_sample(shape_of(numbers)) >= p) * (1 / (1 - p) if p < 1 else 0.0)
    dropped = numbers * (mask.astype(numbers.dtype) if isinstance(numbers, Tensor) else mask)
    return dropped.tolist() if type(x) is list and isinstance(dropped, np.ndarray) else dropped


class Flatten(Module):
    """Joins the axes from `start_dim` to `end_dim`: by default all but the batch's.

    >>> nn.Flatten()(np.zeros((5, 2, 3))).shape
    (5, 6)
    """

    _shown = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Any) -> Any:
        x = as_input(x)
        (a,), (b,) = (axes_of("Flatten", x.shape, axis) for axis in (self.start_dim, self.end_dim))
        if a > b:
            raise ValueError(f"{self!r} ends before it starts, on shape {x.shape}")
        return x.reshape(*x.shape[:a], math.prod(x.shape[a : b + 1]), *x.shape[b + 1 :])


class Unflatten(Module):
    """Splits axis `dim` into several, as from rows of pixels to images.

    >>> nn.Unflatten(1, (1, 8, 8))(np.zeros((5, 64))).shape
    (5, 1, 8, 8)
    """

    _shown = ("dim", "unflattened_size")

    def __init__(self, dim: int, unflattened_size: Iterable[int]) -> None:
        self.dim, self.unflattened_size = dim, tuple(unflattened_size)

    def forward(self, x: Any) -> Any:
        x = as_input(x)
        (axis,) = axes_of("Unflatten", x.shape, self.dim)
        return x.reshape(*x.shape[:axis], *self.unflattened_size, *x.shape[axis + 1 :])
