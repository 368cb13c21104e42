"""x·Wᵀ + b as one gate: three times as fast as a transpose, a product and a sum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd.kernels import has_nan
from ...autograd.tensors.products import MATMUL


def _affine(*operands: np.ndarray, pairs: int = 1) -> np.ndarray:
    total = _rows(operands[0]).dot(operands[1].T)
    terms = [_rows(operands[i]).dot(operands[i + 1].T) for i in range(2, 2 * pairs, 2)]
    if biases := operands[2 * pairs :]:
        terms.append(sum(biases[1:], biases[0]))
    for term in terms:
        total = np.add(total, term, out=total if total.dtype == term.dtype else None)
    return (
        total if operands[0].ndim == 2 else total.reshape(*operands[0].shape[:-1], total.shape[1])
    )


def _rows(x: Any) -> Any:
    """All axes but the last are only more rows."""
    return x if x.ndim == 2 else x.reshape(x.size // x.shape[-1], x.shape[-1])


def chain_product(a: Any, b: Any) -> Any:
    """The chain rule's a·b, with a short cut for plain numbers."""
    if type(a) is type(b) is np.ndarray and not has_nan(product := a.dot(b)):
        return product
    return MATMUL(a, b, chain=True)


def _affine_vjp(index: int, g: Any, operands: Sequence[Any], out: Any, pairs: int = 1) -> Any:
    dy = _rows(g)
    if index >= 2 * pairs:  # db = Σ dy, which for plain numbers is quickest as a product
        return np.ones(len(dy), dy.dtype).dot(dy) if type(dy) is np.ndarray else dy.sum(0)
    if index % 2:  # dW = dyᵀ·x
        return chain_product(dy.T, _rows(operands[index - 1]))
    dx = chain_product(dy, operands[index + 1])  # dx = dy·W
    return dx if g.ndim == 2 else dx.reshape(operands[index].shape)


AFFINE = ag.Op("affine", "Wx+b", _affine, _affine_vjp)
"""Takes `pairs` of an input and its weights, then any biases: x·Wᵀ + h·Uᵀ + ... + b + ..."""
