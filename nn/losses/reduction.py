"""What the losses share: their checks, their box and their reduction."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import numpy as np

from ...autograd import Tensor, gates
from ...autograd.scope import Group, current, tracing
from ..operands import elements, extremes, is_traced, numbers_of, shape_of

P = ParamSpec("P")


def in_a_group(loss: Callable[P, Any]) -> Callable[P, Any]:
    """Make each call of a loss a group, and keep NumPy from warning of inf and nan."""
    quiet = np.errstate(all="ignore")(loss)

    @wraps(loss)
    def call(*args: P.args, **options: P.kwargs) -> Any:
        token = current.set(Group(loss.__name__, "Loss"))
        try:
            return quiet(*args, **options)
        finally:
            current.reset(token)

    return call


def same_shape(name: str, first: Any, second: Any) -> tuple[Any, Any]:
    """Two operands of one shape. Broadcasting (n, 1) against (n,) would pair every two rows."""
    first, second = elements(first), elements(second)
    if shape_of(first) != shape_of(second):
        a, b = shape_of(first), shape_of(second)
        remedy = "reshape one, as in y.reshape(-1, 1)"
        if len(a) == 2 and a[1] > 1 and b in (a[:1], (a[0], 1)):
            remedy = "for a score for each class and targets that are classes, use nn.cross_entropy"
        raise ValueError(f"{name} needs two arguments of one shape, got {a} and {b}; {remedy}")
    return first, in_precision_of(first, second)


def reduced(losses: Any, reduction: str, count: Any = None) -> Any:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is 'mean', 'sum' or 'none', got {reduction!r}")
    if reduction == "none":
        return losses
    if count is None and reduction == "mean" and isinstance(losses, Tensor) and losses.ndim:
        return losses.mean()
    total = losses.sum() if shape_of(losses) else losses
    if count is None:
        count = math.prod(shape_of(losses))
    elif reduction == "mean" and (tracer := tracing()):  # it depends on the targets of all rows
        count = tracer.over_batch(count)
    one = isinstance(count, (int, float)) and count == 1
    return total if reduction == "sum" or one else gates.div(total, count)


def in_precision_of(x: Any, numbers: Any) -> Any:
    """Bare numbers in the precision of the Tensor `x`, so that a float32 loss stays float32."""
    if isinstance(x, Tensor) and isinstance(numbers, np.ndarray) and numbers.dtype != object:
        return numbers.astype(x.dtype, copy=False)
    return numbers


def check_fractions(name: str, what: str, x: Any, remedy: str) -> None:
    if is_traced(x):
        return
    numbers = numbers_of(x)
    least, most = extremes(numbers) if numbers.size else (0, 1)
    if least >= 0 and most <= 1:
        return
    outside = (numbers < 0) | (numbers > 1)
    if outside.any():
        raise ValueError(f"{name} takes {what} from 0 to 1, got {numbers[outside][0]:g}; {remedy}")


def weighted(losses: Any, weight: Any) -> Any:
    if weight is None:
        return losses
    product = losses * in_precision_of(losses, elements(weight))
    if shape_of(product) != shape_of(losses):
        raise ValueError(
            f"weights of shape {shape_of(elements(weight))} do not fit losses of shape "
            f"{shape_of(losses)}"
        )
    return product
