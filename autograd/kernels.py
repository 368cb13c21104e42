"""Forward kernels that take more than a line to get right at NaN and in the tails."""

import math
from contextvars import Context
from functools import cache
from typing import Any

import numpy as np

QUIET = Context()
"""`QUIET.copy().run(f, x)` is `f(x)` under `np.errstate(all="ignore")`, at a tenth of the cost."""
QUIET.run(np.seterr, all="ignore")


def maximum(x: float, y: float) -> float:
    return x if x >= y or x != x else y


def minimum(x: float, y: float) -> float:
    return x if x <= y or x != x else y


def clip(x: float, low: float, high: float) -> float:
    return minimum(maximum(x, low), high)


def power_array(x: Any, y: Any) -> Any:
    if type(y) is float and type(x) is np.ndarray and y in (1.0, 2.0):
        return x * x if y == 2.0 else x.copy()
    if getattr(y, "size", 1) == 1 and y == 0.5:
        x = np.where(np.isinf(x), abs(x), x)  # NumPy takes a square root, which differs at −inf
    return np.power(x, y)


def sigmoid(x: float) -> float:
    small = math.exp(-abs(x))  # never overflows
    return (1.0 if x >= 0 else small) / (1.0 + small)


def sigmoid_array(x: Any) -> Any:
    return np.reciprocal(np.exp(-x) + 1.0)  # an overflow gives 1/inf, which is the right 0


def sech2_array(x: Any) -> Any:
    if x.size < 1000:
        return np.reciprocal(np.square(np.cosh(x)))
    power = np.exp(x)  # more calls, but NumPy's exp is faster than its cosh
    return np.square(2.0 / (power + 1.0 / power))


def softplus(x: float) -> float:
    return maximum(x, 0.0) + math.log1p(math.exp(-abs(x)))


def softplus_array(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def logaddexp(x: float, y: float) -> float:
    if x == y:  # x − y would be NaN for two infinities
        return x + math.log(2.0)
    return maximum(x, y) + math.log1p(math.exp(-abs(x - y)))


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


@cache
def _normal_table() -> np.ndarray:
    return np.array([normal_cdf(k / 1024) for k in range(-8 * 1024, 9 * 1024 + 1)])


def normal_cdf_array(x: Any) -> Any:
    """NumPy has no erfc. Take Φ at the nearest 1/1024, and add the sliver of bell up to x."""
    flat = np.ravel(x).astype(np.float64, copy=False)
    inside = np.fmin(np.fmax(flat, -8.0), 9.0)
    nearest = np.rint(inside * 1024)
    width = inside - nearest * (1 / 1024)
    square = np.square(inside - 0.5 * width)  # of the sliver's midpoint
    sliver = np.exp(-0.5 * square) * width * (24 + (square - 1) * width * width)
    total = _normal_table().take(nearest.astype(np.intp) + 8 * 1024)
    total += sliver * (1 / (24 * math.sqrt(math.tau)))
    if (far := ~(flat >= -8.0)).any():  # the far tail, and NaN
        total[far] = [normal_cdf(number) for number in flat[far].tolist()]
    return total.astype(x.dtype, copy=False).reshape(x.shape)


def chain(x: float, y: float) -> float:
    return x * y if x and y else 0.0


def chain_array(x: Any, y: Any) -> Any:
    product = np.multiply(x, y)
    plain = y if type(y) is float else x
    if type(plain) is float and plain and math.isfinite(plain):
        return product
    return np.where((x == 0) | (y == 0), 0, product) if has_nan(product) else product


def has_nan(array: Any) -> bool:
    """One pass and no temporary array: a sum of squares is NaN only if a term is."""
    flat = array if array.ndim == 1 else array.ravel("K")
    return math.isnan(np.vdot(flat, flat))  # unlike `dot`, it does not warn of an overflow
