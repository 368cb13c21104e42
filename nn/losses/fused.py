"""Softmax and its mean loss as one gate, which is four times as fast as its parts."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import gates


def _shifted(scores: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores less each example's largest, and the flat index of each right class in them."""
    columns = scores.T.copy()  # one column an example: NumPy is slow to add up many short rows
    columns -= np.maximum.reduce(columns)
    return columns, classes * len(classes) + np.arange(len(classes))


def _cross_entropy(scores: np.ndarray, classes: np.ndarray) -> Any:
    """The mean of log Σ exp(scores) − the right class's score."""
    shifted, right = _shifted(scores, classes)
    losses = np.log(np.add.reduce(np.exp(shifted))) - shifted.take(right)
    return np.asarray(np.add.reduce(losses) / len(classes))


def _vjp(g: Any, scores: Any, out: Any, classes: np.ndarray) -> Any:
    """(softmax − one-hot) / N."""
    rows = len(classes)
    if not (type(scores) is type(g) is np.ndarray and math.isfinite(float(out) + float(g))):
        one_hot = classes[:, None] == np.arange(scores.shape[1])
        return gates.chain(g, ag.softmax(scores, 1) - one_hot) / rows
    shifted, right = _shifted(scores, classes)
    powers = np.exp(shifted)
    scale = float(g) / rows / np.add.reduce(powers)
    powers.put(right, 0)  # p − 1 is minus the sum of the others, which stays exact as p nears 1
    powers.put(right, -np.add.reduce(powers))
    return (powers * scale).T


CROSS_ENTROPY = ag.Op("cross_entropy", "CE", _cross_entropy, [_vjp])
