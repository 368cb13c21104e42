"""One time step of a recurrent net: the equations, and the cells that own their weights.

As in PyTorch, one matrix holds the weights of all of a cell's gates, one above the other.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Tensor
from ...autograd.tensors.indexing import Patches
from ...autograd.tensors.op import along
from ...autograd.tensors.tensor import record
from ..module import Module
from .affine import AFFINE
from .building import as_input, shape_error, store_sizes, uniform

BLOCK = ag.Op(
    "index", "[ ]", lambda z, key: z[key], [lambda g, z, out, key: Patches(z.shape, key, g)]
)
"""`z[key]` without the bookkeeping that lets a write to a slice reach the whole."""


def _named(label: str, node: Tensor) -> Tensor:
    node.label = label
    return node


@lru_cache(256)
def _place_of_block(shape: tuple[int, ...], index: int, count: int) -> dict[str, Any]:
    size = shape[-1] // count
    return {"key": along(len(shape) - 1, slice(index * size, (index + 1) * size))}


def _block(z: Tensor, index: int, count: int) -> Tensor:
    """One gate's part of `z`, which has `count` gates side by side."""
    return record(BLOCK, (z,), _place_of_block(z.shape, index, count))


def rnn_step(x: Any, state: Any, weights: Any, nonlinearity: str) -> tuple[Tensor, ...]:
    (h,), (W, U, *biases) = state, weights
    activation = ag.tanh if nonlinearity == "tanh" else ag.relu
    return (_named("hidden", activation(AFFINE(x, W, h, U, *biases, pairs=2))),)


def gru_step(x: Any, state: Any, weights: Any) -> tuple[Tensor, ...]:
    (h,), (W, U, *biases) = state, weights
    from_x, from_h = AFFINE(x, W, *biases[:1]), AFFINE(h, U, *biases[1:])
    both = from_x + from_h
    reset = _named("reset", ag.sigmoid(_block(both, 0, 3)))
    update = _named("update", ag.sigmoid(_block(both, 1, 3)))
    candidate = _named("candidate", ag.tanh(_block(from_x, 2, 3) + reset * _block(from_h, 2, 3)))
    return (_named("hidden", candidate + update * (h - candidate)),)


def lstm_step(x: Any, state: Any, weights: Any) -> tuple[Tensor, ...]:
    (h, c), (W, U, *biases) = state, weights
    z = AFFINE(x, W, h, U, *biases, pairs=2)
    i, f, g, o = [_block(z, index, 4) for index in range(4)]
    forget = _named("forget", ag.sigmoid(f))
    input = _named("input", ag.sigmoid(i))
    candidate = _named("candidate", ag.tanh(g))
    output = _named("output", ag.sigmoid(o))
    cell = _named("cell", c * forget + input * candidate)
    return _named("hidden", ag.tanh(cell) * output), cell


class Recurrent(Module):
    """What cells and whole recurrent layers share: their weights and their starting state."""

    gate_count = 1  # how many matrices each weight stacks
    state_count = 1  # h alone, or h and c

    def add_weights(self, inputs: int, suffix: str = "") -> None:
        size, rows = self.hidden_size, self.gate_count * self.hidden_size
        shapes = {"weight_ih": (rows, inputs), "weight_hh": (rows, size)}
        shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)} if self.bias else {}
        for name, shape in shapes.items():
            setattr(self, name + suffix, uniform(size, *shape))

    def weights(self, suffix: str = "") -> list[Tensor]:
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")[: 4 if self.bias else 2]
        return [getattr(self, name + suffix) for name in names]

    def initial_state(self, hx: Any, shape: tuple[int, ...]) -> list[Any]:
        """The given state as a list of Tensors of `shape`, or zeros."""
        if hx is None:
            zeros = np.zeros(shape, self.weights(self.first_suffix)[0].dtype)
            return [Tensor(zeros, label, requires_grad=False) for label in "hc"[: self.state_count]]
        if self.state_count == 2 and not (isinstance(hx, (tuple, list)) and len(hx) == 2):
            raise TypeError(f"the state of an {type(self).__name__} is a pair, (h, c)")
        parts = [as_input(part) for part in (hx if self.state_count == 2 else [hx])]
        for part in parts:
            if part.shape != shape:
                raise shape_error(self, part, f"{shape} for its state")
        return parts

    def set_nonlinearity(self, nonlinearity: str) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise ValueError(f"nonlinearity is 'tanh' or 'relu', got {nonlinearity!r}")
        self.nonlinearity = nonlinearity

    first_suffix = ""  # the suffix of the first weights' names


class _RecurrentCell(Recurrent):
    _shown = ("input_size", "hidden_size")

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True) -> None:
        store_sizes(self, input_size=input_size, hidden_size=hidden_size)
        self.bias = bias
        self.add_weights(input_size)

    def forward(self, x: Any, hx: Any = None) -> Any:
        x = as_input(x)
        if x.ndim not in (1, 2) or x.shape[-1] != self.input_size:
            raise shape_error(self, x, f"(N, {self.input_size})")
        state = self.initial_state(hx, (*x.shape[:-1], self.hidden_size))
        state = self.step(x, state, self.weights())
        return state if self.state_count == 2 else state[0]


class RNNCell(_RecurrentCell):
    """h′ = tanh(W·x + U·h + b).

    >>> nn.RNNCell(3, 2)(np.zeros((5, 3))).shape
    (5, 2)
    """

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, nonlinearity: str = "tanh"
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self.set_nonlinearity(nonlinearity)

    def step(self, x: Any, state: Any, weights: Any) -> tuple[Tensor, ...]:
        return rnn_step(x, state, weights, self.nonlinearity)


class GRUCell(_RecurrentCell):
    """h′ = update·h + (1 − update)·candidate, where `reset` hides h from the candidate.

    >>> nn.GRUCell(3, 2)(np.zeros((5, 3))).shape
    (5, 2)
    """

    gate_count, step = 3, staticmethod(gru_step)


class LSTMCell(_RecurrentCell):
    """c′ = forget·c + input·candidate, and h′ = output·tanh(c′). Takes and gives `(h, c)`.

    >>> h, c = nn.LSTMCell(3, 2)(np.zeros((5, 3)))
    >>> h.shape, c.label
    ((5, 2), 'cell')
    """

    gate_count, state_count, step = 4, 2, staticmethod(lstm_step)
