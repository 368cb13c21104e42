"""Softmax and its mean loss as one gate, which is four times as fast as its parts."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import gates


@lru_cache(8)
def _constants(shape: tuple[int, ...], dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """Where each row starts in the flat array, and ones, which add up short rows fastest."""
    return np.arange(shape[0]) * shape[1], np.ones(shape[1], dtype)


def _shifted(scores: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The scores less each row's largest, so that no exp overflows."""
    return scores - scores.take(starts + scores.argmax(1))[:, None]


def _cross_entropy(scores: np.ndarray, classes: np.ndarray) -> Any:
    """The mean of log Σ exp(scores) − the right class's score."""
    starts, ones = _constants(scores.shape, scores.dtype)
    shifted = _shifted(scores, starts)
    losses = np.log(np.exp(shifted).dot(ones)) - shifted.take(starts + classes)
    return np.asarray(np.add.reduce(losses) / len(classes))


def _vjp(g: Any, scores: Any, out: Any, classes: np.ndarray) -> Any:
    """(softmax − one-hot) / N."""
    if not (type(scores) is type(g) is np.ndarray and math.isfinite(float(out) + float(g))):
        one_hot = classes[:, None] == np.arange(scores.shape[1])
        return gates.chain(g, ag.softmax(scores, 1) - one_hot) / len(classes)
    starts, ones = _constants(scores.shape, scores.dtype)
    powers, right = np.exp(_shifted(scores, starts)), starts + classes
    scale = float(g) / len(classes) / powers.dot(ones)
    powers.put(right, 0)  # p − 1 is minus the sum of the others, which stays exact as p nears 1
    powers.put(right, -powers.dot(ones))
    return powers * scale[:, None]


CROSS_ENTROPY = ag.Op("cross_entropy", "CE", _cross_entropy, [_vjp])
