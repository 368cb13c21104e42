"""Using a model without training it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import autograd as ag
from ..autograd import Node, Tensor, Value
from ..autograd.scope import in_transform, is_recording
from ..autograd.tensors.op import as_operand
from .column import by_columns, runs_no_user_code
from .data import as_rows, in_order
from .layers.basic import Linear
from .module import Module, check_model
from .operands import as_value_array, elements, nodes_in, numbers_of

FEW_ROWS = 16  # up to this many examples, a scalar model is faster one row at a time
BATCH_ROWS = 1024  # examples at a time, which bounds the memory


def is_scalar(model: Module) -> bool:
    """Whether the model is made of Values, and so takes one example at a time."""
    parameters = model.parameters()
    return bool(parameters) and all(isinstance(p, Value) for p in parameters)


def as_values(row: Any) -> Any:
    """A number, or nested lists of them, as Values."""
    if type(row) is list:
        return [as_values(x) for x in row]
    return row if isinstance(row, Node) else Value(row)


def for_model(model: Module, X: Any) -> Any:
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
        for module, mode in modes:  # parents first, since `train` also sets their children
            if module.training != mode:
                module.train(mode)


def predict(model: Module, X: Any) -> Any:
    """The model's output for each row of `X`, as an array: in `eval()` mode and with no graph.

    Inside `ag.grad` and the other transforms it is a Tensor, so that the gradient passes through.

    >>> nn.predict(nn.MLP(2, [3, 1]), [[0, 0], [0, 1], [1, 1]]).shape
    (3,)
    """
    check_model("predict", model)
    rows = for_model(model, as_rows(in_order(X, model._columns), "X"))
    if not (in_transform() and is_recording()):
        return Predictor(model)(rows)
    with modes_kept(model.modules()):
        model.eval()
        rows = with_nodes(model, X, rows.shape) if nodes_in(X) else rows
        if is_scalar(model):
            return as_operand([one_output(model(x)) for x in as_values(rows.tolist())])
        return one_output(model(batch(rows)))


def with_nodes(model: Module, X: Any, shape: tuple[int, ...]) -> Any:
    """`X` as the model takes it, with the graph of its nodes: a Tensor, or an array of Values."""
    X = elements(X).reshape(shape)
    if not is_scalar(model):
        return as_operand(X)
    return as_value_array(X) if isinstance(X, Tensor) else X


class Predictor:
    """`predict` for rows that are already checked. It lists the model's modules only once."""

    def __init__(self, model: Module) -> None:
        self.model, self.modules, self.scalar = model, model.modules(), is_scalar(model)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        with modes_kept(self.modules), ag.no_grad():
            self.model.eval()
            if self.scalar and len(X) > FEW_ROWS and runs_no_user_code(self.modules, X):
                return by_columns(self.model, X)
            if self.scalar:
                return np.array([self.output(as_values(row)) for row in X.tolist()])
            parts = np.array_split(
                X, math.ceil(len(X) / BATCH_ROWS)
            )  # even, so that none is one row
            return np.concatenate([with_batch_axis(self.output(batch(x)), len(x)) for x in parts])

    def output(self, x: Any) -> np.ndarray:
        return numbers_of(elements(one_output(self.model(x))))


def batch(rows: Any) -> Any:
    """What a Tensor model is given. Whole numbers stay an array, since they may be indices."""
    if isinstance(rows, Node):
        return rows
    return Tensor(rows, "x", requires_grad=False) if rows.dtype.kind == "f" else rows.copy()


def with_batch_axis(output: Any, rows: int) -> Any:
    """The output for a batch of one row loses its first axis to a `.squeeze()`: put it back."""
    lost = rows == 1 and isinstance(output, (Tensor, np.ndarray)) and output.shape[:1] != (1,)
    return output[None] if lost and output.ndim < 2 else output


def threshold_of(scores: np.ndarray, yes: np.ndarray) -> float:
    """Where lone scores for targets of 0 and 1 are cut: at 0.5, or at 0 if they are logits.

    Scores outside 0 to 1 are logits, or the overshoot of a fit by squared error. They count as
    logits if their sigmoids are nearer to the targets than they are themselves.
    """
    scores, yes = scores[~np.isnan(scores)], yes[~np.isnan(scores)]
    if ((scores >= 0) & (scores <= 1)).all():
        return 0.5
    with np.errstate(over="ignore"):
        plain, squashed = (np.mean((guess - yes) ** 2) for guess in (scores, ag.sigmoid(scores)))
    return 0.5 if plain < squashed else 0.0


def accuracy(output: Any, target: Any, threshold: float | None = None) -> float:
    """The fraction of right answers. Among several scores, the largest is the answer.

    A lone score says yes above `threshold`: by default 0 for targets of ±1 and for logits, and 0.5
    for probabilities. Each column of a multi-label target counts by itself.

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
        if threshold is None:
            threshold = 0.0 if target.min() < 0 else threshold_of(scores, target)
        return float(np.mean(np.where(target > 0, scores > threshold, scores <= threshold)))
    if scores.shape[:1] + scores.shape[2:] != target.shape or scores.ndim < 2:
        raise ValueError(
            f"accuracy got scores of shape {scores.shape} and targets of shape {target.shape}; "
            "classes lie along the second axis, as for cross_entropy"
        )
    right = (scores.argmax(1) == target) & ~np.isnan(scores).any(1)
    return float(np.mean(right[target != -100]))
