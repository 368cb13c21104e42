"""Losses that compare each output with its own target."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import gates
from ..operands import is_traced, numbers_of
from .reduction import (
    check_fractions,
    in_a_group,
    in_precision_of,
    reduced,
    same_shape,
    weighted,
)


@in_a_group
def mse_loss(input: Any, target: Any, *, reduction: str = "mean") -> Any:
    """The squared error, (input − target)².

    >>> nn.mse_loss([Value(1), Value(4)], [1, 2]).data
    2.0
    """
    input, target = same_shape("mse_loss", input, target)
    return reduced((input - target) ** 2, reduction)


@in_a_group
def l1_loss(input: Any, target: Any, *, reduction: str = "mean") -> Any:
    """The absolute error, |input − target|.

    >>> nn.l1_loss(Value(1), 4).data
    3.0
    """
    input, target = same_shape("l1_loss", input, target)
    return reduced(abs(input - target), reduction)


@in_a_group
def hinge_loss(input: Any, target: Any, margin: float = 1.0, *, reduction: str = "mean") -> Any:
    """max(0, margin − target·input), for targets of −1 and +1.

    >>> nn.hinge_loss(Value(0.25), -1).data
    1.25
    """
    input, target = same_shape("hinge_loss", input, target)
    labels = np.ones(0) if is_traced(target) else numbers_of(target)
    if (wrong := abs(labels) != 1).any():
        raise ValueError(
            f"hinge_loss takes targets of -1 and +1, got {labels[wrong][0]:g}; "
            "for labels 0 and 1, pass 2 * y - 1"
        )
    return reduced(ag.relu(margin - target * input), reduction)


@in_a_group
def binary_cross_entropy(
    input: Any, target: Any, weight: Any = None, *, reduction: str = "mean"
) -> Any:
    """−y·log(p) − (1 − y)·log(1 − p), for probabilities p. A log counts as at least −100.

    >>> round(nn.binary_cross_entropy(Value(0.5), 1).data, 4)
    0.6931
    """
    p, y = same_shape("binary_cross_entropy", input, target)
    name = "binary_cross_entropy"
    check_fractions(name, "probabilities", p, "for raw scores use binary_cross_entropy_with_logits")
    check_fractions(name, "targets", y, "for labels -1 and +1, pass (y + 1) / 2")
    log_p, log_q = ag.maximum(ag.log(p), -100.0), ag.maximum(ag.log(1 - p), -100.0)
    return reduced(weighted(-(y * log_p + (1 - y) * log_q), weight), reduction)


@in_a_group
def binary_cross_entropy_with_logits(
    input: Any, target: Any, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
) -> Any:
    """`binary_cross_entropy` of sigmoid(input), exact at any size. Columns are separate labels.

    >>> nn.binary_cross_entropy_with_logits(Value(1000), 0).data
    1000.0
    """
    name = "binary_cross_entropy_with_logits"
    z, y = same_shape(name, input, target)
    check_fractions(name, "targets", y, "for labels -1 and +1, pass (y + 1) / 2")
    # −log σ(z) = softplus(−z), and −log(1 − σ(z)) = softplus(z)
    yes, no = in_precision_of(z, weighted(y, pos_weight)), 1 - y  # with `chain`, 0 × inf is 0
    losses = gates.chain(yes, ag.softplus(-z)) + gates.chain(no, ag.softplus(z))
    return reduced(weighted(losses, weight), reduction)
