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


def _probabilities(scores: Any, classes: np.ndarray) -> Any:
    return SOFTMAX(_by_columns(scores), axis=(1,))


def _cross_entropy(scores: np.ndarray, classes: np.ndarray, saved: Any = None) -> Any:
    """The mean of −log softmax(scores) at each row's class. `saved` is that softmax."""
    right = np.arange(len(classes)), classes
    if saved is not None and np.minimum.reduce(p := saved[right]) > 1e-30:
        log_p = np.log(p)
    else:  # a probability may have rounded to 0
        log_p = LOG_SOFTMAX.kernel(scores, (1,))[right]
    return np.asarray(0.0 - np.add.reduce(log_p) / len(classes))


def _vjp(g: Any, scores: Any, out: Any, classes: np.ndarray, saved: Any = None) -> Any:
    """(softmax − one-hot) / N. The right class's p − 1 is minus the sum of the others, which
    stays exact as p nears 1."""
    if saved is None:  # the scores may be nodes, which cannot be written to
        one_hot = np.arange(scores.shape[1]) == classes[:, None]
        others = _probabilities(scores, classes) * ~one_hot
        return (others - one_hot * others.sum(1, keepdims=True)) * (g / len(classes))
    share, right = saved * (g / len(classes)), (np.arange(len(classes)), classes)
    share[right] = 0.0
    share[right] = -np.add.reduce(share, 1)
    return share


CROSS_ENTROPY = ag.Op("cross_entropy", "CE", _cross_entropy, [_vjp], saves=_probabilities)
