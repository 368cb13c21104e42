"""Using a model without training it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Tensor, Value
from .data import as_rows
from .layers.basic import Linear
from .module import Module
from .operands import elements, numbers_of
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
def modes_kept(model: Module) -> Iterator[None]:
    """Afterwards, put each module back in the mode that it was in."""
    modes = [(module, module.training) for module in model.modules()]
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
    X = for_model(model, as_rows(X, "X"))
    with modes_kept(model), ag.no_grad():
        model.eval()
        if is_scalar(model):
            return _scalar_outputs(model, X)
        parts = (one_output(model(batch(X[i : i + ROWS]))) for i in range(0, len(X), ROWS))
        return np.concatenate([numbers_of(elements(part)) for part in parts])


def batch(rows: np.ndarray) -> Any:
    """What a Tensor model is given. Whole numbers stay an array, since they may be indices."""
    return Tensor(rows, "x", requires_grad=False) if rows.dtype.kind == "f" else rows


def _scalar_outputs(model: Module, X: np.ndarray) -> np.ndarray:
    if len(X) < 32 or X.ndim > 2 or not _only_ours(model):
        outputs = (one_output(model(as_values(row))) for row in X.tolist())
        return np.array([numbers_of(elements(output)) for output in outputs])
    # Our own scalar layers also run on a whole column for each input, fifty times as fast.
    columns = [Tensor(x, requires_grad=False) for x in X.reshape(len(X), -1).T.astype(np.float64)]
    return np.moveaxis(numbers_of(elements(model(columns))), -1, 0)


def _only_ours(model: Module) -> bool:
    return all(
        type(m) in (MLP, Layer)
        or (type(m) is Neuron and (isinstance(m.activation, ag.Gate) or not m.nonlin))
        for m in model.modules()
    )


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
