"""Gradient clipping, under PyTorch's names."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..autograd import Value, minimum
from .parameter import listed, read_grad


@np.errstate(all="ignore")
def norm(array: Any, order: float = 2.0) -> float:
    """The length of an array as one long vector, even where its squares overflow or vanish."""
    flat = np.ravel(array)
    length = math.sqrt(flat.dot(flat)) if order == 2 else 0.0
    if 1e-15 < length < math.inf:
        return length
    largest = float(np.abs(flat).max(initial=0.0))
    return (
        largest * float(np.linalg.norm(flat / largest, order))
        if 0 < largest < math.inf
        else largest
    )


def grad_norm(parameters: Iterable[Any], order: float = 2.0) -> float:
    """The length of all the parameters' gradients together.

    >>> x, y = Value(1.0), Value(1.0)
    >>> (3 * x + 4 * y).backward()
    >>> nn.utils.grad_norm([x, y])
    5.0
    """
    grads = [read_grad(parameter) for parameter in listed(parameters) if parameter.requires_grad]
    lengths = [g if type(g) is float else norm(g, order) for g in grads]
    return math.hypot(*lengths) if order == 2 else norm(lengths, order)


def shrinkage(length: float, max_norm: float) -> float:
    """The factor that brings a gradient of this length down to `max_norm`."""
    return minimum(1.0, positive("max_norm", max_norm) / (length + 1e-6))


def clip_grad_norm_(parameters: Iterable[Any], max_norm: float, norm_type: float = 2.0) -> float:
    """Scale the gradients down together to a length of at most `max_norm`. Gives the old length.

    >>> x, y = Value(1.0), Value(1.0)
    >>> (3 * x + 4 * y).backward()
    >>> nn.clip_grad_norm_([x, y], 1.0), round(x.grad, 3), round(y.grad, 3)
    (5.0, 0.6, 0.8)
    """
    parameters = [p for p in dict.fromkeys(listed(parameters)) if p.requires_grad]
    length = grad_norm(parameters, float(norm_type))
    if not math.isfinite(length):
        raise FloatingPointError(
            f"the gradient's norm is {length}, so no scaling can mend it; "
            "viz.draw(loss) marks the gate where it began"
        )
    if (factor := shrinkage(length, max_norm)) < 1:
        for parameter in parameters:
            parameter.grad = read_grad(parameter) * factor
    return length


def clip_grad_value_(parameters: Iterable[Any], clip_value: float) -> None:
    """Keep each number of each gradient between `-clip_value` and `clip_value`.

    >>> x = Value(1.0)
    >>> (-3 * x).backward()
    >>> nn.clip_grad_value_([x], 0.5)
    >>> x.grad
    -0.5
    """
    positive("clip_value", clip_value)
    for parameter in listed(parameters):
        if parameter.requires_grad:
            clipped = np.clip(read_grad(parameter), -clip_value, clip_value)
            parameter.grad = float(clipped) if isinstance(parameter, Value) else clipped


def positive(name: str, bound: float) -> float:
    if not bound > 0:
        raise ValueError(f"{name} must be above 0, got {bound}")
    return bound
