"""Turning what users pass into floats and arrays, or saying why it cannot be done."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from .dispatch import Interpreter

NUMBER_TYPES = frozenset({float, int, bool, np.float64, np.float32, np.int64})
"""The usual bare numbers. To look a type up here is much faster than to ask `numbers.Real`."""


def is_collection(operand: Any) -> bool:
    """Whether this is a list or an array, as against one number or one node."""
    if type(operand) in NUMBER_TYPES or isinstance(operand, Interpreter):
        return False
    return isinstance(operand, (list, tuple, range)) or getattr(operand, "ndim", 0) > 0


def as_float(number: Any) -> float:
    """Turn a real number of any type into a float, and refuse all else."""
    if type(number) in NUMBER_TYPES or isinstance(number, numbers.Real):
        try:
            return float(number)
        except OverflowError:
            return math.inf if number > 0 else -math.inf  # pyright: ignore[reportOperatorIssue]
    if isinstance(number, (np.ndarray, np.generic)) and number.ndim == 0:
        number = as_array(number).item()
        if not isinstance(number, np.generic):
            return as_float(number)
    if isinstance(number, Interpreter):
        remedy = "use it as it is to keep its gradient, or take its .data to drop it"
    elif is_collection(number):
        remedy = "use a Tensor, or one Value for each number"
    elif isinstance(number, Iterator):
        remedy = "put its items in a list first"
    else:
        remedy = "pass an int or a float"
    raise TypeError(f"expected a real number, got {type(number).__name__}: {remedy}")


def as_array(data: Any) -> np.ndarray:
    """`np.asarray`, which would drop a masked array's mask without a word."""
    if type(data) is not np.ndarray and isinstance(data, np.ndarray) and hasattr(data, "mask"):
        raise TypeError("a masked array's mask would be ignored: pass array.filled(0) instead")
    return np.asarray(data)


def as_floats(data: Any) -> np.ndarray:
    """Turn real numbers into an array, float64 unless they are float32, and refuse all else."""
    array = as_array(data)
    if array.dtype.char in "df":
        return array
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    return np.array([as_float(x) for x in array.flat], dtype=np.float64).reshape(array.shape)


def not_a_label(given: Any, remedy: str) -> TypeError:
    return TypeError(f"after the data comes only a label, as text, got {given!r:.40}; {remedy}")
