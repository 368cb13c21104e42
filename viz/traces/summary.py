"""A Summary: what a Trace keeps of a tensor that is too large to keep."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Summary:
    """A tensor's shape and range. `np.shape`, `np.ndim` and `np.size` take it; arithmetic does not.

    `low` and `high` skip any nan, and are nan only if every element is. `rms` is the root of the
    mean square, where the reader measured it.

    >>> Summary.of(np.array([[3.0, -4.0]]))
    Summary(shape=(1, 2), low=-4.0, high=3.0, has_nan=False, rms=None)
    """

    shape: tuple[int, ...]
    low: float
    high: float
    has_nan: bool = False
    rms: float | None = None

    @classmethod
    def of(cls, numbers: Any) -> Summary:
        if isinstance(numbers, Summary):
            return numbers
        array = np.asarray(numbers)
        if not array.size:
            return cls(array.shape, 0.0, 0.0)
        low, high = float(array.min()), float(array.max())
        has_nan = math.isnan(low)
        if has_nan:  # fmin and fmax skip a nan, but are slower
            low, high = float(np.fmin.reduce(array, None)), float(np.fmax.reduce(array, None))
        return cls(array.shape, low, high, has_nan)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise TypeError(f"only the range of this tensor of shape {self.shape} was kept")


def extremes(numbers: Any) -> Any:
    """The numbers themselves, or for a Summary its lowest, its highest and any nan.

    That is enough to ask whether all are finite, all are 0, or how large the largest is.
    """
    if not isinstance(numbers, Summary):
        return numbers
    return np.array([numbers.low, numbers.high, *([math.nan] if numbers.has_nan else [])])


def total(terms: list[Any]) -> Any:
    """The sum of some gradients, or None if one is missing or a Summary hides the answer."""
    if len(terms) == 1:
        return terms[0]
    if any(term is None for term in terms):
        return None
    if any(isinstance(term, Summary) for term in terms):
        terms = [term for term in terms if np.any(extremes(term))] or terms[:1]
        if len(terms) > 1 and any(isinstance(term, Summary) for term in terms):
            return None
    with np.errstate(all="ignore"):
        return sum(terms[1:], terms[0])
