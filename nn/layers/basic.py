"""Layers with one line of mathematics each, and the modules that hold other modules."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Tensor
from ...autograd.tensors.op import as_operand, axes_of
from ...autograd.tensors.tensor import constant, record
from ..module import Module
from ..operands import elements, indices, shape_of
from ..parameter import Parameter
from .affine import AFFINE


def sizes(layer: Module, **named: Any) -> None:
    """Store a layer's sizes as its attributes, if each is a whole number above 0."""
    for name, size in named.items():
        if not isinstance(size, (int, np.integer)) or size < 1:
            raise ValueError(
                f"{type(layer).__name__}'s {name} is a whole number above 0, got {size!r}"
            )
        setattr(layer, name, int(size))


def uniform(fan: int, *shape: int) -> Parameter:
    """PyTorch's starting weights: uniform within ±1/√fan."""
    return Parameter(np.random.uniform(-1, 1, shape) / math.sqrt(fan))


def as_input(x: Any) -> Any:
    """A layer's input as a Tensor. Bare numbers become a constant."""
    if isinstance(x, Tensor):
        return x
    if type(x) is np.ndarray and x.dtype.char in "df":
        return constant(x.copy("K"))
    if isinstance(x, tuple) and any(isinstance(part, Tensor) for part in x):
        raise TypeError(
            "a layer got a tuple of Tensors. A recurrent or attention layer gives two results: "
            "write `output, _ = layer(x)` and pass on `output`"
        )
    x = as_operand(x)
    if isinstance(x, np.ndarray):
        return constant(x.copy("K"))
    return x if isinstance(x, Tensor) else Tensor(x)


def misfit(layer: Module, x: Any, wanted: str) -> ValueError:
    name = f" {layer._name!r}" if layer._name and " " not in layer._name else ""
    return ValueError(f"{layer!r}{name} takes shape {wanted}, got {x.shape}")


class Linear(Module):
    """y = x·Wᵀ + b, along the last axis. W has shape (out_features, in_features).

    >>> nn.Linear(3, 2)(np.zeros((5, 3))).shape
    (5, 2)
    """

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        sizes(self, in_features=in_features, out_features=out_features)
        self.weight = uniform(in_features, out_features, in_features)
        self.bias = uniform(in_features, out_features) if bias else None

    def forward(self, x: Any) -> Any:
        x, W, b = as_input(x), self.weight, self.bias
        if x.shape[-1:] != W.shape[1:]:
            raise misfit(self, x, f"(..., {self.in_features})")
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
        sizes(self, num_embeddings=num_embeddings, embedding_dim=embedding_dim)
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


class ModuleList(Module):
    """A list of modules, under the keys "0", "1", ...

    >>> len(nn.ModuleList(nn.Linear(2, 2) for _ in range(3)))
    3
    """

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self.extend(modules)

    def append(self, module: Module) -> None:
        taken = [int(key) for key in vars(self) if key.isdecimal()]  # a slice keeps its old keys
        self._add(str(max(len(self), max(taken, default=-1) + 1)), module)

    def extend(self, modules: Iterable[Module]) -> None:
        for module in modules:
            self.append(module)

    def _add(self, key: str, module: Any) -> None:
        if not isinstance(module, Module):
            raise TypeError(
                f"{type(self).__name__} holds modules, got {module!r}: write nn.ReLU(), with the "
                "brackets, and pass the modules of a list as *modules"
            )
        setattr(self, key, module)

    def __iter__(self) -> Iterator[Module]:
        return iter([held for held in vars(self).values() if isinstance(held, Module)])

    def __len__(self) -> int:
        return len([*iter(self)])

    def __getitem__(self, index: Any) -> Any:
        return [*self][index]

    def __setitem__(self, index: int, module: Module) -> None:
        self._add(self.named_children()[index][0], module)


class Sequential(ModuleList):
    """Modules one after another. Give a dict to name them.

    >>> nn.Sequential(nn.Linear(2, 3), nn.ReLU())
    Sequential(
      (0): Linear(in_features=2, out_features=3, bias=True)
      (1): ReLU()
    )
    """

    def __init__(self, *modules: Any) -> None:
        named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for key, module in modules[0].items() if named else enumerate(modules):
            self._add(str(key), module)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Sequential(dict(self.named_children()[index]))
        return super().__getitem__(index)


class Residual(Sequential):
    """x + f(x), where f is the given modules in turn. The gradient has a way round them.

    >>> nn.Residual(nn.Linear(3, 3), nn.ReLU())(np.zeros((5, 3))).shape
    (5, 3)
    """

    def forward(self, x: Any) -> Any:
        skip, change = elements(x), elements(super().forward(x))
        if shape_of(skip) != shape_of(change):
            raise ValueError(
                f"a residual block adds its input to its output, but their shapes are "
                f"{shape_of(skip)} and {shape_of(change)}; make its last layer give the first"
            )
        total = skip + change
        return total.tolist() if type(x) is list and isinstance(total, np.ndarray) else total
