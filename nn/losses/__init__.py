"""Losses and penalties. Each takes Tensors, Values or lists of Values, and is a group.

`reduction` is "mean", "sum", or "none" for one loss per element or example.
"""

from .classes import cross_entropy, multi_margin_loss, nll_loss
from .contrastive import negative_sampling_loss, triplet_margin_loss
from .penalties import l1_penalty, l2_penalty
from .pointwise import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    hinge_loss,
    l1_loss,
    mse_loss,
)

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "hinge_loss",
    "l1_loss",
    "l1_penalty",
    "l2_penalty",
    "mse_loss",
    "multi_margin_loss",
    "negative_sampling_loss",
    "nll_loss",
    "triplet_margin_loss",
]
