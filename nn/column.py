"""Column: one input of a scalar model, for all the examples at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Gate, Value
from ..autograd.operators import Operators
from .layers.activations import Activation
from .layers.basic import Dropout
from .layers.containers import Sequential
from .scalar import ACTIVATIONS, MLP, Layer, Neuron

_SCALAR = (MLP, Layer, Neuron, Sequential, Dropout, *Activation.__subclasses__())
_ACTIVATIONS = [getattr(ag, name) for name in ACTIVATIONS]


class Column(Operators):
    """A stand-in for one number, so that `forward` runs as written, once for all the rows."""

    __slots__ = ("numbers",)

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = numbers

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Column:
        return Column(gate.on_arrays(*map(_numbers, operands)))


def runs_no_user_code(modules: list[Any], X: np.ndarray) -> bool:
    """Whether no code of the user's would run, which might branch, draw or keep a state."""
    return X.ndim <= 2 and all(map(_is_built_in, modules))


def by_columns(model: Any, X: np.ndarray) -> np.ndarray:
    """A scalar model's output for each row."""
    columns = X.reshape(len(X), -1).T.astype(np.float64, order="C")
    output = model([Column(column) for column in columns])
    if isinstance(output, list):
        return np.stack([column.numbers for column in output], 1)
    return output.numbers


def _is_built_in(module: Any) -> bool:
    forward = getattr(module.forward, "__module__", None) or ""
    if type(module) not in _SCALAR or not forward.startswith("gradwire."):
        return False
    activation = module.activation if type(module) is Neuron and module.nonlin else None
    return activation is None or type(activation) in (*_SCALAR, Gate) or activation in _ACTIVATIONS


def _numbers(x: Any) -> Any:
    if isinstance(x, Column):
        return x.numbers
    return x.data if isinstance(x, Value) else x
