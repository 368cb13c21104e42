"""Attention: softmax(Q·Kᵀ / √d)·V."""

from __future__ import annotations

import math
import operator
from functools import reduce
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import Tensor
from .. import init
from ..module import Module
from ..operands import is_traced, numbers_of
from ..parameter import Parameter
from .affine import AFFINE
from .basic import Dropout, Linear, dropout
from .building import as_input, shape_error, store_sizes


def _additive(mask: Any, true_attends: bool) -> Any:
    """A mask as what to add to the scores: −inf where attention is barred."""
    if getattr(mask, "is_mask", False):  # booleans, while `ag.jit` traces
        return ag.where(mask, 0.0, -np.inf) if true_attends else ag.where(mask, -np.inf, 0.0)
    if isinstance(mask, Tensor):
        known = not (mask.is_parameter or is_traced(mask))
        if known and np.array_equal(np.unique(mask.snapshot()), [0, 1]):
            raise TypeError(
                "a Tensor holds floats, so this mask of zeros and ones would be added to the "
                "scores and hide nothing; pass it as an array of booleans, mask.data.astype(bool)"
            )
        return mask
    mask = np.asarray(mask)
    if mask.dtype == bool:
        return np.where(mask == true_attends, 0.0, -np.inf)
    if mask.dtype.kind != "f":
        raise TypeError(
            f"an attention mask is booleans, or floats to add to the scores, got {mask.dtype}; "
            "for zeros and ones, use mask.astype(bool)"
        )
    return mask


def _weights(query: Any, key: Any, masks: list[Any], is_causal: bool, scale: float | None) -> Any:
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = (query * scale) @ key.mT
    scores.label = "scores"
    if is_causal:
        masks = [*masks, _additive(np.tri(*scores.shape[-2:], dtype=bool), True)]
    for mask in masks:
        if mask.ndim > scores.ndim or any(
            m not in (1, s) for m, s in zip(mask.shape[::-1], scores.shape[::-1])
        ):
            raise ValueError(f"a mask of shape {mask.shape} does not fit scores of {scores.shape}")
    if not masks:
        weights = scores.softmax(-1)
    else:
        mask = reduce(operator.add, masks).astype(scores.dtype)
        if traced := is_traced(mask):
            sees_no_key = mask.reshape(mask.shape or (1,)).max(-1, keepdims=True) == -np.inf
        else:
            sees_no_key = np.isneginf(np.atleast_1d(numbers_of(mask))).all(-1, keepdims=True)
        if traced or sees_no_key.any():  # a query that may see no key gets zeros, not 0/0
            weights = (scores + ag.where(sees_no_key, 0.0, mask)).softmax(-1) * ~sees_no_key
        else:
            weights = (scores + mask).softmax(-1)
    weights.label = "attention"
    return weights


def scaled_dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """For each query, the mean of the values, weighted by how well their keys match it.

    Shapes are (..., L, E), (..., S, E) and (..., S, V). True in `attn_mask` means "may attend",
    and floats are added to the scores. `is_causal` hides later keys from each query.

    >>> nn.scaled_dot_product_attention([[1], [1]], [[0], [0]], [[2], [4]], is_causal=True).data
    array([[2.], [3.]])
    """
    query, key, value = as_input(query), as_input(key), as_input(value)
    few = min(query.ndim, key.ndim, value.ndim) < 2
    if few or query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise ValueError(
            "attention takes queries (..., L, E), keys (..., S, E) and values (..., S, V), "
            f"got {query.shape}, {key.shape} and {value.shape}"
        )
    masks = [] if attn_mask is None else [_additive(attn_mask, True)]
    with ag.group("attention", "Attention"):
        return dropout(_weights(query, key, masks, is_causal, scale), Dropout(dropout_p).p) @ value


class MultiheadAttention(Module):
    """Several attentions side by side, each on its own projection of the inputs.

    Takes shape (T, N, embed_dim), or (N, T, ...) with `batch_first`, and gives the output and the
    attention weights. As in PyTorch, True in this module's masks means "may NOT attend".

    >>> x = np.zeros((5, 7, 8))
    >>> output, weights = nn.MultiheadAttention(8, 2, batch_first=True)(x, x, x)
    >>> output.shape, weights.shape
    ((5, 7, 8), (5, 7, 7))
    """

    _shown = ("embed_dim", "num_heads", "batch_first")
    _one_layer = True

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        batch_first: bool = False,
    ) -> None:
        store_sizes(self, embed_dim=embed_dim, num_heads=num_heads)
        if embed_dim % num_heads:
            raise ValueError(f"embed_dim {embed_dim} does not split into {num_heads} equal heads")
        self.dropout, self.batch_first = Dropout(dropout).p, batch_first
        self.in_proj_weight = init.xavier_uniform_(Parameter(np.zeros((3 * embed_dim, embed_dim))))
        self.in_proj_bias = Parameter(np.zeros(3 * embed_dim)) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias)
        if bias:
            init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        inputs = [as_input(x) for x in (query, key, value)]
        for x in inputs:
            if x.ndim not in (2, 3) or x.shape[-1] != self.embed_dim:
                raise shape_error(
                    self, x, f"({'N, T' if self.batch_first else 'T, N'}, {self.embed_dim})"
                )
        time_first = inputs[0].ndim == 3 and not self.batch_first
        q, k, v = (self._heads(x, i, time_first) for i, x in enumerate(inputs))
        if k.shape != v.shape or q.shape[:-2] != k.shape[:-2]:
            raise ValueError(
                "key and value need one shape, and query the same batch size; got "
                f"{', '.join(str(x.shape) for x in inputs)} with batch_first={self.batch_first}"
            )
        masks = self._masks(key_padding_mask, attn_mask, (*q.shape[:-1], k.shape[-2]))
        weights = _weights(q, k, masks, is_causal, None)
        weights = dropout(weights, self.dropout) if self.training else weights
        mixed = weights @ v
        mixed = mixed.transpose(2, 0, 1, 3) if time_first else mixed.swapaxes(-2, -3)
        output = self.out_proj(mixed.reshape(inputs[0].shape))
        if not need_weights:
            return output, None
        return output, weights.mean(-3) if average_attn_weights else weights

    def _heads(self, x: Tensor, part: int, time_first: bool) -> Tensor:
        """The queries, keys or values that `x` projects to, with shape (N, heads, T, size)."""
        rows = slice(part * self.embed_dim, (part + 1) * self.embed_dim)
        y = AFFINE(x, *(p[rows] for p in (self.in_proj_weight, self.in_proj_bias) if p is not None))
        y = y.reshape(*x.shape[:-1], self.num_heads, self.embed_dim // self.num_heads)
        y = y.transpose(1, 2, 0, 3) if time_first else y.swapaxes(-2, -3)
        y.label = "QKV"[part]
        return y

    def _masks(self, padding: Any, pairs: Any, shape: tuple[int, ...]) -> list[Any]:
        """Both masks as additions to scores of `shape`, which is (N, heads, L, S)."""
        *batch, heads, queries, keys = shape
        masks = []
        if padding is not None:
            padding = _additive(padding, False)
            if padding.shape != (*batch, keys):
                raise shape_error(self, padding, f"{(*batch, keys)} for key_padding_mask")
            masks.append(padding.reshape(*batch, 1, 1, keys))
        if pairs is not None:
            pairs, each = _additive(pairs, False), (math.prod(batch) * heads, queries, keys)
            if pairs.shape not in (each, each[1:]):
                raise shape_error(self, pairs, f"{each[1:]} or {each} for attn_mask")
            masks.append(pairs.reshape(shape) if pairs.ndim == 3 else pairs)
        return masks
