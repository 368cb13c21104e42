"""Recurrent layers: a cell's equations, unrolled over a sequence with a group for each step."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from ... import autograd as ag
from ...autograd import Tensor
from .basic import Dropout, dropout
from .building import as_input, shape_error, store_sizes
from .cells import Recurrent, gru_step, lstm_step, rnn_step


class _OverSequences(Recurrent):
    _shown = ("input_size", "hidden_size", "num_layers", "batch_first", "bidirectional")
    first_suffix = "_l0"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        truncate: int | None = None,
    ) -> None:
        store_sizes(self, input_size=input_size, hidden_size=hidden_size, num_layers=num_layers)
        self.bias, self.batch_first, self.dropout = bias, batch_first, Dropout(dropout).p
        self.bidirectional, self.truncate = bidirectional, None
        if truncate is not None:
            store_sizes(self, truncate=truncate)
        for layer in range(num_layers):
            for direction in self.directions:
                inputs = len(self.directions) * hidden_size if layer else input_size
                self.add_weights(inputs, f"_l{layer}{direction}")

    @property
    def directions(self) -> tuple[str, ...]:
        return ("", "_reverse") if self.bidirectional else ("",)

    def forward(self, x: Any, hx: Any = None) -> tuple[Tensor, Any]:
        x = as_input(x)
        time = 1 if self.batch_first and x.ndim == 3 else 0
        if x.ndim not in (2, 3) or x.shape[-1] != self.input_size or not x.shape[time]:
            raise shape_error(
                self, x, f"({'N, T' if self.batch_first else 'T, N'}, {self.input_size})"
            )
        batch = (x.shape[1 - time],) if x.ndim == 3 else ()
        runs = self.num_layers * len(self.directions)
        if hx is None:
            starts = [self.initial_state(None, (*batch, self.hidden_size)) for _ in range(runs)]
        else:
            given = self.initial_state(hx, (runs, *batch, self.hidden_size))
            starts = [[part[i] for part in given] for i in range(runs)]
        steps = range(x.shape[time])
        sequence = [x[:, t] if time else x[t] for t in steps]
        ends: list[Any] = []
        for layer in range(self.num_layers):
            if layer and self.training:
                sequence = [dropout(h, self.dropout) for h in sequence]
            outputs = []
            for direction in self.directions:
                name = f"layer {layer + 1}{direction.replace('_', ' ')}"
                with ag.group(name, "RecurrentLayer") if runs > 1 else nullcontext():
                    hidden, state = self.unroll(
                        sequence, starts[len(ends)], f"_l{layer}{direction}"
                    )
                outputs.append(hidden)
                ends.append(state)
            sequence = [ag.concatenate(h, -1) if h[1:] else h[0] for h in zip(*outputs)]
        state = tuple(ag.stack(parts) for parts in zip(*ends))
        return ag.stack(sequence, time), state if self.state_count == 2 else state[0]

    def unroll(self, sequence: Sequence[Any], state: Any, suffix: str) -> tuple[list[Any], Any]:
        """One layer in one direction: its hidden state at each step, and its last state."""
        weights, hidden, length = self.weights(suffix), list(sequence), len(sequence)
        order = range(length)[:: -1 if suffix.endswith("reverse") else 1]
        for done, t in enumerate(order):
            if self.truncate and done and (length - done) % self.truncate == 0:
                state = [part.detach() for part in state]
            with ag.group(f"step {t + 1}", "step"):
                state = self.step(sequence[t], state, weights)
            hidden[t] = state[0]
        return hidden, state


class LSTM(_OverSequences):
    """`LSTMCell` over sequences of shape (T, N, input_size), or (N, T, ...) with `batch_first`.

    Gives the top layer's h at every step, and the last `(h, c)` of each layer and direction.
    `truncate=k` stops the gradient every k steps, counting back from the last.

    >>> output, (h, c) = nn.LSTM(3, 2, num_layers=2)(np.zeros((7, 5, 3)))
    >>> output.shape, h.shape
    ((7, 5, 2), (2, 5, 2))
    """

    gate_count, state_count, step = 4, 2, staticmethod(lstm_step)


class GRU(_OverSequences):
    """`GRUCell` over sequences, with the arguments of `LSTM`. Its state is h alone.

    >>> output, h = nn.GRU(3, 2, bidirectional=True)(np.zeros((7, 5, 3)))
    >>> output.shape, h.shape
    ((7, 5, 4), (2, 5, 2))
    """

    gate_count, step = 3, staticmethod(gru_step)


class RNN(_OverSequences):
    """`RNNCell` over sequences. After `nonlinearity` come the arguments of `LSTM`.

    >>> output, h = nn.RNN(3, 2, batch_first=True)(np.zeros((5, 7, 3)))
    >>> output.shape, h.shape
    ((5, 7, 2), (1, 5, 2))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *more: Any,
        **options: Any,
    ) -> None:
        super().__init__(input_size, hidden_size, num_layers, *more, **options)
        self.set_nonlinearity(nonlinearity)

    def step(self, x: Any, state: Any, weights: Any) -> tuple[Tensor, ...]:
        return rnn_step(x, state, weights, self.nonlinearity)
