"""Losses over one score for each class."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Tensor, Value, gates
from ...autograd.tensors.op import as_operand
from ..operands import (
    as_value_array,
    elements,
    extremes,
    indices,
    is_scalar_graph,
    is_traced,
    numbers_of,
    shape_of,
)
from .fused import CROSS_ENTROPY
from .reduction import check_fractions, in_a_group, in_precision_of, reduced, weighted


def _scores(name: str, input: Any) -> Any:
    """The scores with the classes along the last axis. PyTorch has them on the second."""
    scores = elements(input)
    if not shape_of(scores):
        raise ValueError(
            f"{name} needs one score for each class, got a single number; "
            "for two classes and one score, use binary_cross_entropy_with_logits"
        )
    return scores if scores.ndim < 3 else scores.transpose(0, *range(2, scores.ndim), 1)


def _classes(name: str, scores: Any, target: Any, ignore_index: Any = None) -> Any:
    count = scores.shape[-1]
    if (shape := shape_of(elements(target))) != scores.shape[:-1]:
        given = (scores.shape[0], count, *scores.shape[1:-1]) if scores.ndim > 1 else (count,)
        raise ValueError(
            f"{name} got scores of shape {given} and a target of shape {shape}. Classes lie along "
            f"the second axis, so class numbers need shape {scores.shape[:-1]}; for sequences, "
            "pass scores.reshape(-1, classes) and y.reshape(-1)"
        )
    remedy = "number the classes from 0, and give the model one output for each"
    return indices("a class", target, count, remedy, ignore_index)


def _chosen(scores: Any, classes: Any) -> Any:
    """Each row's score for its class. While `ag.jit` traces, the classes are nodes."""
    if isinstance(classes, (Tensor, Value)) and not isinstance(scores, Tensor):
        rows = scores.reshape(-1, scores.shape[-1]).tolist()
        chosen = list(map(ag.take, rows, ag.reshape(classes, -1)))
        return np.array(chosen, object).reshape(classes.shape)[()]
    if classes.ndim == 1:
        return scores[np.arange(len(scores)), classes]
    return scores[(*np.indices(shape_of(classes), sparse=True), classes)]


def _values_if_scalar(scores: Any, x: Any) -> Any:
    """A traced Tensor as Values, if the scores are Values."""
    return as_value_array(x) if isinstance(x, Tensor) and is_scalar_graph(scores) else x


def _class_weights(weight: Any, scores: Any) -> Any:
    count = scores.shape[-1]
    if weight is not None and shape_of(weight := elements(weight)) != (count,):
        raise ValueError(f"weight needs one number for each of {count} classes, got {weight.shape}")
    return in_precision_of(scores, weight)


def _usual_classes(scores: Any, target: Any) -> np.ndarray | None:
    """A copy of the target, if it has a whole number for each row of a 2-D Tensor."""
    if type(target) is list and all(type(k) is int for k in target):
        target = np.array(target)
    if not (isinstance(scores, Tensor) and type(target) is np.ndarray and target.size):
        return None
    if target.dtype.kind not in "iu" or scores.ndim != 2 or target.shape != scores.shape[:1]:
        return None
    return target.astype(np.intp)


def _in_range(classes: np.ndarray, scores: Any) -> bool:
    least, most = extremes(classes)
    return least >= 0 and most < scores.shape[1]


def _nll(
    name: str, log_p: Any, target: Any, weight: Any, ignore: int, reduction: str, smoothing: float
) -> Any:
    classes = _classes(name, log_p, target, ignore)
    if classes.ndim == 0 and reduction == "mean" and weight is not None:
        raise ValueError(
            f"{name}'s weighted mean of one example divides its weight out again, so the weights "
            "would do nothing; pass reduction='sum'"
        )
    ignored = classes == ignore
    bare = not isinstance(classes, (Tensor, Value))
    if not bare:  # decided in the kernel, for each row
        some, classes, ignored = (
            True,
            ag.where(ignored, 0.0, classes),
            _values_if_scalar(log_p, ignored),
        )
    elif some := np.count_nonzero(ignored) > 0:
        classes = np.where(ignored, 0, classes)
    losses, count = -_chosen(log_p, classes), None
    if weight is not None:
        if bare and type(weight) is np.ndarray:
            weights = weight[classes]
        else:
            weights = _chosen(np.broadcast_to(weight, log_p.shape), classes)
            weights = _values_if_scalar(log_p, weights)
        losses, count = weights * losses, ag.where(ignored, 0.0, weights) if some else weights
    elif some:
        count = in_precision_of(log_p, 1.0 - ignored if bare else ag.where(ignored, 0.0, 1.0))
    if smoothing:
        spread = weighted(log_p, weight).sum(-1) / log_p.shape[-1]
        losses = (1 - smoothing) * losses - smoothing * spread
    losses = ag.where(ignored, 0.0, losses) if some else losses
    return reduced(losses, reduction, None if count is None else reduced(count, "sum"))


@in_a_group
def nll_loss(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Any:
    """Minus the log-probability that `input` gives to the right class.

    >>> nn.nll_loss(Tensor([[-0.5, -2.0]]), [1]).item()
    2.0
    """
    log_p = _scores("nll_loss", input)
    weight = _class_weights(weight, log_p)
    return _nll("nll_loss", log_p, target, weight, ignore_index, reduction, 0.0)


@in_a_group
def cross_entropy(
    input: Any,
    target: Any,
    weight: Any = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Any:
    """−log softmax(input)[class], from raw scores. `target` is class numbers, or one-hot rows.

    >>> round(nn.cross_entropy(Tensor([[0, 0], [0, 1000]]), [0, 1]).item(), 4)
    0.3466
    """
    name, input = "cross_entropy", elements(input)
    plain = weight is None and not label_smoothing and reduction == "mean" and ignore_index < 0
    classes = _usual_classes(input, target) if plain else None
    if classes is not None and _in_range(classes, input):
        return CROSS_ENTROPY(input, classes=classes)
    scores = _scores(name, input)
    count, weight = scores.shape[-1], _class_weights(weight, scores)
    if label_smoothing:
        check_fractions(name, "label_smoothing", np.array(label_smoothing), "try 0.1")
    if is_scalar_graph(scores):
        rows = [ag.log_softmax(row) for row in scores.reshape(-1, count).tolist()]
        log_p = np.array(rows, object).reshape(scores.shape)
    else:
        log_p = ag.log_softmax(as_operand(scores), -1)
    if shape_of(elements(target)) != input.shape:
        return _nll(name, log_p, target, weight, ignore_index, reduction, label_smoothing)
    p = in_precision_of(scores, _scores(name, target))
    check_fractions(name, "one-hot targets", p, f"class numbers need shape {scores.shape[:-1]}")
    if count == 1:
        raise ValueError("softmax of one score is always 1: use binary_cross_entropy_with_logits")
    if not is_traced(p) and (abs(numbers_of(p).sum(-1) - 1) > 0.02).any():
        raise ValueError(
            "each row of one-hot targets must add up to 1; for yes-or-no labels, or several "
            "labels at once, use binary_cross_entropy_with_logits"
        )
    if label_smoothing:
        p = (1 - label_smoothing) * p + label_smoothing / count
    return reduced(-gates.chain(weighted(p, weight), log_p).sum(-1), reduction)


@in_a_group
def multi_margin_loss(
    input: Any, target: Any, *, margin: float = 1.0, reduction: str = "mean"
) -> Any:
    """The hinge loss for many classes: Σ max(0, margin − right score + wrong score) / classes.

    >>> nn.multi_margin_loss(Tensor([[1.0, 3.0]]), [0]).item()
    1.5
    """
    scores = _scores("multi_margin_loss", input)
    classes, count = _classes("multi_margin_loss", scores, target), scores.shape[-1]
    right = elements(_chosen(scores, classes))
    gaps = ag.relu(margin - (right[..., None] if scores.ndim > 1 else right) + scores)
    wrong = _values_if_scalar(scores, ag.reshape(classes, (*classes.shape, 1)) != np.arange(count))
    return reduced((gaps * wrong).sum(-1) / count, reduction)
