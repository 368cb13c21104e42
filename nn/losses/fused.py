"""The usual case of each cross-entropy as one gate, which is how pictures and lessons show it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd.tensors.indexing import SCATTER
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


def _nll(log_p: Any, rows: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Any:
    """−Σ weight × log-probability, over the rows that count, each at its class."""
    return np.asarray(0.0 - log_p[rows, classes].dot(weights))


def _nll_vjp(g: Any, log_p: Any, out: Any, rows: Any, classes: Any, weights: Any) -> Any:
    return SCATTER(g * -weights, keys=((rows, classes),), shape=log_p.shape)


NLL = ag.Op("nll_loss", "NLL", _nll, [_nll_vjp])


def _binary(p: np.ndarray, y: np.ndarray) -> Any:
    """The mean of −y·log(p) − (1 − y)·log(1 − p), for p that is neither 0 nor 1."""
    return np.asarray((np.vdot(y - 1.0, np.log1p(-p)) - np.vdot(y, np.log(p))) / p.size)


BINARY = ag.Op(
    "binary_cross_entropy",
    "BCE",
    _binary,
    [
        lambda g, p, y, out: (p - y) / (p * (1.0 - p)) * (g / p.size),
        lambda g, p, y, out: (ag.log1p(-p) - ag.log(p)) * (g / p.size),
    ],
)


def _with_logits(z: np.ndarray, y: np.ndarray) -> Any:
    """The mean of softplus(z) − y·z, for finite z. The large terms cancel before the small one is
    added, so a loss near 0 keeps its digits."""
    losses = (np.maximum(z, 0.0) - y * z) + np.log1p(np.exp(-abs(z)))
    return np.asarray(np.add.reduce(losses, None) / z.size)


WITH_LOGITS = ag.Op(
    "binary_cross_entropy_with_logits",
    "BCE",
    _with_logits,
    [
        # σ(z) − y, in a form that stays exact as σ(z) nears 1
        lambda g, z, y, out: ((1.0 - y) * ag.sigmoid(z) - y * ag.sigmoid(-z)) * (g / z.size),
        lambda g, z, y, out: -z * (g / z.size),
    ],
)
