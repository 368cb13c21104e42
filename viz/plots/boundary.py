"""The regions of the plane that a classifier gives to each class."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import autograd as ag
from ...nn.data import as_rows, in_order
from ...nn.evaluation import threshold_of
from ..readers.models import is_model, predictions
from ..traces.numbers import constant
from . import style
from .inputs import around, as_array, as_classes, as_names, is_homemade, plain
from .maps import scatter_classes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = 120
COARSE_GRID = 32  # for a student's own engine, which takes a millisecond or more for each point


def plot_boundary(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    *,
    threshold: float | None = None,
    names: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The points `X`, of two columns, marked by their class `y`, over the model's decisions.

    `model` is a Module of gradwire's, PyTorch's or your own engine's, or a function from an array
    of rows to their scores. Among several scores the largest wins. A lone score picks the later
    class above `threshold`. `names` is for the key.

    >>> ax = viz.plot_boundary(nn.MLP(2, [4, 1]), [[0, 0], [1, 1]], [-1, 1], names=["no", "yes"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['no', 'yes']
    """
    X = in_order(X, getattr(model, "_columns", ()))
    points = as_rows(plain(X), "X")
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(
            f"a decision boundary needs X with two columns, got shape {points.shape}; "
            "train on two of them, or see viz.plot_embeddings"
        )
    classes, places = as_classes(y, len(points), "y")
    side = GRID
    if _is_homemade(model):
        model, side = partial(_row_by_row, model), COARSE_GRID
    xs, ys = (np.linspace(*around(column, 0.15), side) for column in points.T)
    scores = _scores(model, np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2))
    note = ""
    if scores.shape[1] == 1:
        if len(classes) != 2:
            raise ValueError(
                f"the model gives one score, which parts two classes, but y has {len(classes)}"
            )
        if threshold is None:
            threshold = _threshold(_scores(model, points)[:, 0], classes, places)
        scores = np.c_[np.full(len(scores), threshold), scores]
        note = f"boundary at score {constant(threshold)}"
    elif threshold is not None:
        raise ValueError(f"threshold is for a lone score, but the model gives {scores.shape[1]}")
    elif scores.shape[1] != len(classes):  # some classes have no points here
        if not set(classes.tolist()) <= set(range(scores.shape[1])):
            raise ValueError(
                f"the model gives {scores.shape[1]} scores, but y has the classes "
                f"{classes.tolist()}; number them from 0"
            )
        classes, places = np.arange(scores.shape[1]), classes.astype(int)[places]
    names = as_names(classes if names is None else names, len(classes), "names")

    ax = style.axes(ax, (5.2, 4.0))
    for k in np.unique(scores.argmax(1)).tolist():
        lead = (scores[:, k] - np.delete(scores, k, 1).max(1)).reshape(side, side)
        if k == 0:
            lead[lead == 0] = np.finfo(float).eps  # a tie goes to the first class, as in argmax
        ax.contourf(xs, ys, lead, [0, np.inf], colors=[style.colour(ax, k)], alpha=0.16)
        if lead.min() < 0 < lead.max():
            ax.contour(xs, ys, lead, [0], colors=[style.ink(ax, "wire")], linewidths=1.2)
    scatter_classes(ax, points, places, names)
    if note:
        ax.text(0.99, 0.01, note, transform=ax.transAxes, ha="right", va="bottom", size="small")
    style.label_axes(ax, *getattr(X, "columns", ("x₁", "x₂")))
    return ax


def _is_homemade(model: Any) -> bool:
    """Whether this is a model like micrograd's MLP, which takes one point at a time."""
    parameters: Any = None if is_model(model) else getattr(model, "parameters", None)
    return callable(parameters) and any(map(is_homemade, parameters()))  # pyright: ignore


def _row_by_row(model: Any, rows: np.ndarray) -> np.ndarray:
    return np.array([as_array(model(row)) for row in rows.tolist()])


def _scores(model: Any, rows: np.ndarray) -> np.ndarray:
    """One row of scores for each of `rows`."""
    rows = rows.astype(np.float64)
    if is_model(model):
        scores = predictions(model, rows)
    else:
        with ag.no_grad():
            scores = as_array(model(rows))
    if scores.ndim not in (1, 2) or len(scores) != len(rows):
        raise ValueError(
            f"the model gave shape {scores.shape} for {len(rows)} rows, not scores for each row. "
            "For a function f of one point, pass lambda rows: [f(row) for row in rows]"
        )
    if not np.isfinite(scores).all():
        raise ValueError("the model's scores hold inf or nan; viz.diagnose finds where they begin")
    return scores.reshape(len(rows), -1)


def _threshold(scores: np.ndarray, classes: np.ndarray, later: np.ndarray) -> float:
    """Half way between the two targets, or 0 if the scores fit 0 and 1 better as logits."""
    if classes.dtype.kind in "biuf" and classes.tolist() != [0, 1]:
        return classes.astype(float).mean()
    return threshold_of(scores, later)
