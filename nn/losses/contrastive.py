"""Losses that pull related vectors together and push others apart."""

from __future__ import annotations

import math
from typing import Any

from ... import autograd as ag
from ..operands import elements, shape_of
from .reduction import in_a_group, reduced, same_shape


@in_a_group
def negative_sampling_loss(
    center: Any, context: Any, negatives: Any, *, reduction: str = "mean"
) -> Any:
    """word2vec's −log σ(center·context) − Σ log σ(−center·negative).

    `center` and `context` have shape (N, D), and the K `negatives` of each have shape (N, K, D).

    >>> round(nn.negative_sampling_loss(Tensor([0, 0]), [1, 2], [[3, 4]]).item(), 4)
    1.3863
    """
    center, context = same_shape("negative_sampling_loss", center, context)
    negatives, shape = elements(negatives), shape_of(center)
    found = shape_of(negatives)
    if not shape or len(found) != len(shape) + 1 or found[:-2] + found[-1:] != shape:
        raise ValueError(
            f"negative_sampling_loss got vectors of shape {shape} and negatives of shape {found}; "
            "for (N, D), the negatives need shape (N, K, D)"
        )
    near, far = (center * context).sum(-1), (center[..., None, :] * negatives).sum(-1)
    return reduced(ag.softplus(-near) + ag.softplus(far).sum(-1), reduction)


@in_a_group
def triplet_margin_loss(
    anchor: Any,
    positive: Any,
    negative: Any,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    *,
    reduction: str = "mean",
) -> Any:
    """max(0, ‖anchor − positive‖ − ‖anchor − negative‖ + margin), along the last axis.

    >>> round(nn.triplet_margin_loss(Tensor([0, 0]), [3, 4], [0, 2]).item(), 4)
    4.0
    """
    if not 0 < p < math.inf:
        raise ValueError(f"triplet_margin_loss takes a finite p above 0, such as 1 or 2; got {p}")

    def distance(other: Any) -> Any:
        a, b = same_shape("triplet_margin_loss", anchor, other)
        return (abs(a - b + eps) ** p).sum(-1) ** (1 / p)

    return reduced(ag.relu(distance(positive) - distance(negative) + margin), reduction)
