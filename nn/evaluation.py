"""Using a model without training it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Tensor, Value
from .data import as_rows, in_order
from .layers.basic import Linear
from .module import Module
from .operands import elements, numbers_of
from .parameter import read
from .scalar import MLP, Layer, Neuron

ROWS = 1024  # examples at a time, which bounds the memory


def is_scalar(model: Module) -> bool:
    """Whether the model is made of Values, and so takes one example at a time."""
    parameters = model.parameters()
    return bool(parameters) and all(isinstance(p, Value) for p in parameters)


def as_values(row: Any) -> Any:
    """A number, or nested lists of them, as Values."""
    return [as_values(x) for x in row] if type(row) is list else Value(row)


def for_model(model: Module, X: np.ndarray) -> np.ndarray:
    """A flat list of numbers is one column, if the model starts with a Linear of one input."""
    if X.ndim != 1:
        return X
    first = next((m for m in model.modules() if m._own_parameters()), None)
    return X[:, None] if isinstance(first, Linear) and first.in_features == 1 else X


def one_output(output: Any) -> Any:
    if isinstance(output, tuple):
        raise TypeError(
            "the model gave a tuple, as recurrent and attention layers do. Wrap it in a Module "
            "whose forward returns one result, such as `self.head(self.lstm(x)[0][:, -1])`"
        )
    if output is None:
        raise TypeError("the model gave None: its forward needs a `return`")
    return output


@contextmanager
def modes_kept(modules: list[Module]) -> Iterator[None]:
    """Afterwards, put each module back in the mode that it was in."""
    modes = [(module, module.training) for module in modules]
    try:
        yield
    finally:
        for module, mode in modes:
            module.training = mode


def predict(model: Module, X: Any) -> np.ndarray:
    """The model's output for each row of `X`, as an array: in `eval()` mode and with no graph.

    >>> nn.predict(nn.MLP(2, [3, 1]), [[0, 0], [0, 1], [1, 1]]).shape
    (3,)
    """
    return Predictor(model)(for_model(model, as_rows(in_order(X, model._columns), "X")))


class Predictor:
    """`predict` for rows that are already checked. It looks the model over only once."""

    def __init__(self, model: Module) -> None:
        self.model, self.modules, self.scalar = model, model.modules(), is_scalar(model)
        self.layers = _plain_layers(model)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.layers and (outputs := _by_matrices(self.layers, X)) is not None:
            return outputs
        with modes_kept(self.modules), ag.no_grad():
            for module in self.modules:
                module.training = False
            if self.scalar:
                return np.array([self.output(as_values(row)) for row in X.tolist()])
            starts = range(0, len(X), ROWS)
            return np.concatenate([self.output(batch(X[i : i + ROWS])) for i in starts])

    def output(self, x: Any) -> np.ndarray:
        return numbers_of(elements(one_output(self.model(x))))


def batch(rows: np.ndarray) -> Any:
    """What a Tensor model is given. Whole numbers stay an array, since they may be indices."""
    return Tensor(rows, "x", requires_grad=False) if rows.dtype.kind == "f" else rows


def _plain_layers(model: Any) -> list[list[Neuron]]:
    """The neurons of each layer, if the model is our own scalar layers and nothing else."""
    layers: list[Any] = model.layers if type(model) is MLP else [model]
    if any(type(layer) not in (Layer, Neuron) for layer in layers):
        return []
    layers = [layer.neurons if type(layer) is Layer else [layer] for layer in layers]
    plain = all(
        type(n) is Neuron
        and (isinstance(n.activation, ag.Gate) or not n.nonlin)
        and all(isinstance(w, Value) for w in [*n.w, n.b])
        for neurons in layers
        for n in neurons
    )
    return layers if plain else []


@np.errstate(all="ignore")
def _by_matrices(layers: list[list[Neuron]], X: np.ndarray) -> np.ndarray | None:
    """All the rows at once, with one matrix product a layer; None if the widths do not fit."""
    x = X.reshape(len(X), -1).T.astype(np.float64)
    for neurons in layers:
        if X.ndim > 2 or any(len(n.w) != len(x) for n in neurons):
            return None
        x = np.array([read(list(n.w)) for n in neurons]) @ x + read([n.b for n in neurons])[:, None]
        for total, n in zip(x, neurons):
            if n.nonlin:
                total[:] = n.activation.on_arrays(total)
    return x[0] if len(x) == 1 else np.ascontiguousarray(x.T)


def accuracy(output: Any, target: Any, threshold: float | None = None) -> float:
    """The fraction of right answers. Among several scores, the largest is the answer.

    A lone score says yes above `threshold`: by default 0 for targets of ±1, and 0.5 for 0 and 1.
    Pass 0 for logits. With a threshold, each column of a multi-label target counts by itself.

    >>> nn.accuracy([[0.1, 0.9], [0.8, 0.2]], [1, 1])
    0.5
    """
    scores, target = numbers_of(elements(output)), numbers_of(elements(target))
    if scores.ndim > 1 and scores.shape[-1] == 1:
        scores = scores[..., 0]
    if target.ndim > 1 and target.shape[-1] == 1:
        target = target[..., 0]
    if scores.shape == target.shape:
        if threshold is None and target.ndim > 1 and np.allclose(target.sum(1), 1):  # one-hot
            return accuracy(scores, target.argmax(1))
        if not np.isin(target, (-1, 0, 1)).all():
            raise ValueError("accuracy of one score needs targets of 0 and 1, or of -1 and +1")
        threshold = (0.0 if target.min() < 0 else 0.5) if threshold is None else threshold
        return float(np.mean(np.where(target > 0, scores > threshold, scores <= threshold)))
    if scores.shape[:1] + scores.shape[2:] != target.shape or scores.ndim < 2:
        raise ValueError(
            f"accuracy got scores of shape {scores.shape} and targets of shape {target.shape}; "
            "classes lie along the second axis, as for cross_entropy"
        )
    right = (scores.argmax(1) == target) & ~np.isnan(scores).any(1)
    return float(np.mean(right[target != -100]))
