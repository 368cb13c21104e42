"""What the Tensor layers share: their checks and their starting weights."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...autograd import Tensor
from ...autograd.tensors.op import as_operand
from ...autograd.tensors.tensor import constant
from ..module import Module
from ..parameter import Parameter


def store_sizes(layer: Module, **named: Any) -> None:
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
        return constant(x.copy("K"), given=x)
    if isinstance(x, tuple) and any(isinstance(part, Tensor) for part in x):
        raise TypeError(
            "a layer got a tuple of Tensors. A recurrent or attention layer gives two results: "
            "write `output, _ = layer(x)` and pass on `output`"
        )
    made = as_operand(x)
    if isinstance(made, np.ndarray):
        return constant(made.copy("K"), given=x)
    return made if isinstance(made, Tensor) else Tensor(made)


def shape_error(layer: Module, x: Any, wanted: str) -> ValueError:
    name = f" {layer._name!r}" if layer._name and " " not in layer._name else ""
    return ValueError(f"{layer!r}{name} takes shape {wanted}, got {x.shape}")
