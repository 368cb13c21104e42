"""Operations along an axis: sums, products, extremes, spreads and softmax."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import gates
from ..gate import Rule
from ..kernels import QUIET
from ..plumbing.dispatch import Interpreter
from .op import Op, along, as_operand, axes_of, row
from .shapes import BROADCAST, concatenate, ravel

Axes = tuple[int, ...]


def _with_axes_kept(reduced: Any, x: Any, axis: Axes) -> Any:
    """`reduced` with size 1 along the axes that it lost, so that it broadcasts against `x`."""
    if reduced.ndim in (0, x.ndim) or axis == (0,):
        return reduced
    return reduced.reshape([1 if i in axis else n for i, n in enumerate(x.shape)])


def _count(x: Any, axis: Axes) -> int:
    return x.size if len(axis) == x.ndim else math.prod([x.shape[i] for i in axis])


def _reduction(name: str, symbol: str, kernel: Rule, local: Rule, selects: bool = False) -> Op:
    """Each input reaches one output element, so it has one local derivative, as at a gate."""
    times = gates.chain if selects else operator.mul  # an input that lost gets nothing, not 0 × g

    def vjp(g: Any, x: Any, out: Any, axis: Axes, keepdims: bool, **options: Any) -> Any:
        return times(
            _with_axes_kept(g, x, axis), local(x, _with_axes_kept(out, x, axis), axis, **options)
        )

    return row(name, symbol, kernel, [vjp])


def _many_short_rows(x: Any, axis: Axes, longest: int) -> bool:
    """Whether `axis` runs along such rows. NumPy's reductions are slow to start on each row."""
    last = type(x) is np.ndarray and x.size > 1000 and axis == (x.ndim - 1,)
    return last and x.shape[-1] <= longest and x.flags.c_contiguous


def _sum(x: Any, axis: Axes, keepdims: bool = True) -> Any:
    if _many_short_rows(x, axis, 128):
        totals = np.einsum("...i->...", x)
        return totals[..., None] if keepdims else totals
    return np.add.reduce(x, axis, keepdims=keepdims)


def _mean(x: Any, axis: Axes, keepdims: bool = True) -> Any:
    return _sum(x, axis, keepdims) / _count(x, axis)


def _divisor(x: Any, axis: Axes, ddof: float) -> float:
    """What a variance is divided by: n − ddof, but never less than 0."""
    return gates.relu(_count(x, axis) - ddof)


def _var(x: Any, axis: Axes, keepdims: bool, ddof: float) -> Any:
    return _sum(np.square(x - _mean(x, axis)), axis, keepdims) / _divisor(x, axis, ddof)


def _norm(x: Any, axis: Axes, keepdims: bool) -> Any:
    """Dividing by a power of two is exact, and keeps the squares from overflowing or vanishing."""
    top = np.maximum.reduce(abs(x), axis, keepdims=True, initial=0)
    scale = np.ldexp(x.dtype.type(0.5), np.frexp(top)[1])
    length = np.sqrt(_sum(np.square(x / scale), axis)) * scale
    return length if keepdims else length.squeeze(axis)


def _winners(x: Any, out: Any, axis: Axes) -> Any:
    """1 at the extreme, shared evenly in a tie."""
    chosen = x == out
    return chosen / np.maximum(chosen.sum(axis, keepdims=True), 1)


def _product_of_the_others(x: Any, out: Any, axis: Axes) -> Any:
    """For each element, the product without it. `out / x` would be wrong at a zero."""
    order = [*axis, *[i for i in range(x.ndim) if i not in axis]]
    moved = x.transpose(order) if x.ndim > 1 else x
    others = _others(moved.reshape((_count(x, axis), out.size))).reshape(moved.shape)
    return others.transpose([order.index(i) for i in range(x.ndim)]) if x.ndim > 1 else others


def _others(rows: Any) -> Any:
    """Pair the rows off: a row's answer is its partner, times the product of the other pairs."""
    count, half = len(rows), (len(rows) + 1) // 2
    if count < 2:
        return np.ones(rows.shape, rows.dtype)
    first, second = rows[:half], rows[half:]
    if count % 2:
        second = concatenate([second, np.ones((1, rows.shape[1]), rows.dtype)])
    rest = _others(first * second)
    return concatenate([second * rest, first * rest])[:count]


def _shift(x: Any, axis: Axes) -> Any:
    """The largest score, which softmax subtracts to keep exp from overflowing."""
    if _many_short_rows(x, axis, 32):
        top = x.reshape(-1, x.shape[-1]).T.copy().max(0).reshape(*x.shape[:-1], 1)
    else:
        top = np.maximum.reduce(x, axis, keepdims=True, initial=-np.inf)
    return gates.shift.on_arrays(top)


def _softmax(x: Any, axis: Axes) -> Any:
    powers = np.exp(x - _shift(x, axis))
    powers /= _sum(powers, axis)
    return powers


def _log_softmax(x: Any, axis: Axes) -> Any:
    shifted = x - _shift(x, axis)
    return shifted - np.log(_sum(np.exp(shifted), axis))


def _logsumexp(x: Any, axis: Axes, keepdims: bool) -> Any:
    top = _shift(x, axis)
    total = np.log(_sum(np.exp(x - top), axis)) + top
    return total if keepdims else total.squeeze(axis)


def _softmax_share(g: Any, p: Any, axis: Axes) -> Any:
    """g − p·Σg, for the probabilities p.

    A second round changes nothing in exact arithmetic. But where one p rounds to 1, the first
    round loses that element's tiny gradient, and the second restores it from the others'.
    """
    for _ in range(2):
        g = g - p * SUM(g, axis=axis, keepdims=True)
    return g


def _reversed(g: Any, axis: int) -> Any:
    return g[along(axis, slice(None, None, -1))]


# fmt: off
SUM = row("sum", "Σ", _sum,
          [lambda g, x, out, axis, keepdims: BROADCAST(_with_axes_kept(g, x, axis), shape=x.shape)],
          linear=True)
MEAN = row("mean", "mean", _mean,
           [lambda g, x, out, axis, keepdims:
            BROADCAST(_with_axes_kept(g, x, axis) / _count(x, axis), shape=x.shape)], linear=True)
MAX = _reduction("max", "max", np.maximum.reduce, _winners, selects=True)
MIN = _reduction("min", "min", np.minimum.reduce, _winners, selects=True)
PROD = _reduction("prod", "Π", np.multiply.reduce, _product_of_the_others)
VAR = _reduction("var", "var", _var,
                 lambda x, out, axis, ddof:
                 (x - MEAN(x, axis=axis, keepdims=True)) / (_divisor(x, axis, ddof) / 2))
NORM = _reduction("norm", "‖ ‖", _norm, lambda x, out, axis: gates.chain(x, 1.0 / out))
LOGSUMEXP = _reduction("logsumexp", "logsumexp", _logsumexp,
                       lambda x, out, axis: SOFTMAX(x, axis=axis))
SOFTMAX = row("softmax", "softmax", _softmax,
              [lambda g, x, out, axis: _softmax_share(g * out, out, axis)])
LOG_SOFTMAX = row("log_softmax", "log softmax", _log_softmax,
                  [lambda g, x, out, axis: _softmax_share(g, gates.exp(out), axis)])
CUMSUM = row("cumsum", "cumsum", lambda x, axis: x.cumsum(axis),
             [lambda g, x, out, axis: _reversed(_reversed(g, axis).cumsum(axis), axis)],
             linear=True)
# fmt: on


def over(op: Op, x: Any, axis: Any, **params: Any) -> Any:
    """Apply `op` along `axis`: one axis, a tuple of them, or None for all."""
    x = as_operand(x)
    axis = axes_of(op.name, x.shape, axis)
    if isinstance(x, Interpreter):
        return op(x, axis=axis, **params)
    return QUIET.copy().run(op.kernel, x, axis=axis, **params)


def _function(op: Op, doc: str, example: list[float]) -> Callable[..., Any]:
    def function(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
        return over(op, x, axis, keepdims=bool(keepdims))

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = f"""{doc} along `axis`, or of all the numbers. `keepdims` keeps size 1 there.

    >>> ag.{op.name}(Tensor([[1, 2], [3, 4]]), axis=0).tolist()
    {example}
    """
    return function


sum = _function(SUM, "The sum", [4.0, 6.0])
mean = _function(MEAN, "The mean", [2.0, 3.0])
prod = _function(PROD, "The product", [3.0, 8.0])
max = _function(MAX, "The largest, with ties sharing the gradient,", [3.0, 4.0])
min = _function(MIN, "The smallest, with ties sharing the gradient,", [1.0, 2.0])


def var(x: Any, axis: Any = None, keepdims: bool = False, *, ddof: float = 0) -> Any:
    """The variance, divided by n − `ddof` as in NumPy. (PyTorch's default is `ddof=1`.)

    >>> Tensor([1, 3]).var().item()
    1.0
    """
    return over(VAR, x, axis, keepdims=bool(keepdims), ddof=ddof)


def std(x: Any, axis: Any = None, keepdims: bool = False, *, ddof: float = 0) -> Any:
    """The square root of `var`. Its gradient is zero where all the numbers are the same.

    >>> Tensor([1, 5]).std().item()
    2.0
    """
    x = as_operand(x)
    length = over(NORM, x - mean(x, axis, True), axis, keepdims=bool(keepdims))
    return gates.div(length, math.sqrt(_divisor(x, axes_of("std", x.shape, axis), ddof)))


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """The Euclidean length, or with `ord` a vector's p-norm. Its gradient at zero is zero.

    >>> Tensor([3, 4]).norm().item()
    5.0
    """
    x = as_operand(x)
    vector = len(axes_of("norm", x.shape, axis)) == 1
    if ord in (None, "fro") or (ord == 2 and vector):
        return over(NORM, x, axis, keepdims=bool(keepdims))
    if not vector or isinstance(ord, str) or ord == 0:
        raise TypeError(
            f"norm with ord={ord!r} on shape {x.shape} is not supported: leave `ord` out, "
            "or give one axis and an order other than 0"
        )
    if math.isinf(ord):
        return (max if ord > 0 else min)(abs(x), axis, keepdims)
    if ord == 1:
        return sum(abs(x), axis, keepdims)
    return gates.relu(sum(abs(x) ** ord, axis, keepdims)) ** (1 / ord)  # flat at zero


def cumsum(x: Any, axis: int | None = None) -> Any:
    """Running totals along `axis`, or through all the numbers.

    >>> Tensor([1, 2, 3]).cumsum().data
    array([1., 3., 6.])
    """
    x = ravel(x) if axis is None else as_operand(x)
    return CUMSUM(x, axis=axes_of("cumsum", x.shape, axis)[0])


def softmax(x: Any, axis: Any = -1) -> Any:
    """`ag.softmax` along an axis."""
    return over(SOFTMAX, x, axis)


def log_softmax(x: Any, axis: Any = -1) -> Any:
    """`ag.log_softmax` along an axis."""
    return over(LOG_SOFTMAX, x, axis)


def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    """`ag.logsumexp` along an axis, or of all the numbers."""
    return over(LOGSUMEXP, x, axis, keepdims=bool(keepdims))
