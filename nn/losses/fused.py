"""The usual case of cross-entropy as one gate, which is how a picture and a lesson show it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd.tensors.reductions import LOG_SOFTMAX, SOFTMAX


def _by_columns(scores: Any) -> Any:
    """NumPy adds up many short rows several times as fast when they are stored column by column."""
    short = type(scores) is np.ndarray and scores.shape[1] < len(scores)
    return np.asfortranarray(scores) if short else scores


def _cross_entropy(scores: np.ndarray, classes: np.ndarray) -> Any:
    """The mean of −log softmax(scores) at each row's class."""
    chosen = LOG_SOFTMAX.kernel(_by_columns(scores), (1,))[np.arange(len(classes)), classes]
    return np.asarray(0.0 - np.add.reduce(chosen) / len(classes))


def _vjp(g: Any, scores: Any, out: Any, classes: np.ndarray) -> Any:
    """(softmax − one-hot) / N. The right class's p − 1 is minus the sum of the others, which
    stays exact as p nears 1."""
    one_hot = _by_columns(np.arange(scores.shape[1]) == classes[:, None])  # stored as scores are
    others = SOFTMAX(_by_columns(scores), axis=(1,)) * ~one_hot
    return (others - one_hot * others.sum(1, keepdims=True)) * (g / len(classes))


CROSS_ENTROPY = ag.Op("cross_entropy", "CE", _cross_entropy, [_vjp])
