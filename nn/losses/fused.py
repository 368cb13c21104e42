"""Softmax and its mean loss as one gate, which is four times as fast as its parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import gates


def _powers(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores less each example's largest, and their exps, with one column an example."""
    columns = scores.T.copy()  # NumPy is slow to add up many short rows
    columns -= np.maximum.reduce(columns)
    return columns, np.exp(columns)


def _cross_entropy(scores: np.ndarray, classes: np.ndarray) -> Any:
    shifted, powers = _powers(scores)
    losses = np.log(np.add.reduce(powers)) - shifted[classes, np.arange(len(classes))]
    return np.asarray(np.add.reduce(losses) / len(classes))


def _vjp(g: Any, scores: Any, out: Any, classes: np.ndarray) -> Any:
    """(softmax − one-hot) / N."""
    rows = len(classes)
    if not (type(scores) is type(g) is np.ndarray and np.isfinite(out + g)):
        one_hot = classes[:, None] == np.arange(scores.shape[1])
        return gates.chain(g, ag.softmax(scores, 1) - one_hot) / rows
    _, powers = _powers(scores)
    right = classes, np.arange(rows)
    scale = float(g) / rows / np.add.reduce(powers)
    powers[right] = 0  # p − 1 is minus the sum of the others, which stays exact as p nears 1
    powers[right] = -np.add.reduce(powers)
    return (powers * scale).T


CROSS_ENTROPY = ag.Op("cross_entropy", "CE", _cross_entropy, [_vjp])
