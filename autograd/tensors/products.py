"""Sums of products: `@` and `einsum`. The gradient of each is another product of its kind."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..gate import Rule
from ..kernels import has_nan
from .op import as_operand, row
from .shapes import BROADCAST, ravel, unbroadcast


def _product(product: Rule, factors: Sequence[Any], chain: bool) -> Any:
    """`product(*factors)`. With `chain`, zero times anything is zero, even inf or nan."""
    result = product(*factors)
    if not (chain and has_nan(result)):
        return result

    def total(of: Rule) -> Any:
        return product(*[of(x).astype(np.float64) for x in factors])

    # The same product over zeros and ones counts the terms of each kind that have no factor 0.
    finite = total(lambda x: (x != 0) & np.isfinite(x))
    infinite = total(lambda x: abs(x) > 0) - finite
    undefined = total(lambda x: x != 0) - finite - infinite
    signs = total(lambda x: np.sign(np.nan_to_num(x)))
    signs -= total(lambda x: np.where(np.isfinite(x), np.sign(x), 0))
    rest = total(lambda x: np.where(np.isfinite(x), x, 0))
    rest = np.where(infinite > 0, np.copysign(np.inf, signs), rest)
    return np.where((undefined > 0) | (infinite > abs(signs)), np.nan, rest).astype(result.dtype)


def _matmul(a: Any, b: Any, chain: bool = False) -> Any:
    if a.ndim > 2 and b.ndim == 2:  # one large product is much faster than a batch of small ones
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return _matmul(rows, b, chain).reshape(*a.shape[:-1], b.shape[1])
    return _product(np.dot if a.ndim == b.ndim == 2 else np.matmul, (a, b), chain)


def chain_product(a: Any, b: Any) -> Any:
    """The product a·b of two matrices, inside a rule.

    The usual backward pass hands a rule bare arrays, and this is their plain product. The masked
    pass hands it a Tensor, whose zeros mark branches not taken and must not turn into NaN.
    """
    if type(a) is type(b) is np.ndarray:
        return a.dot(b) if a.ndim == b.ndim == 2 else _matmul(a, b)
    return MATMUL(a, b, chain=True)


def _matmul_vjp(index: int, g: Any, factors: Any, out: Any, chain: bool = False) -> Any:
    """For D = A·B:  dA = dD·Bᵀ  and  dB = Aᵀ·dD."""
    a, b = factors
    if a.ndim == b.ndim == 2:
        return chain_product(g, b.T) if index == 0 else chain_product(a.T, g)
    shape = factors[index].shape
    if b.ndim == 1:  # a vector on the right is a column, and on the left a row
        b, g = b.reshape(*b.shape, 1), g.reshape(*g.shape, 1)
    if a.ndim == 1:
        a, g = a.reshape(1, *a.shape), g.reshape(*g.shape[:-1], 1, g.shape[-1])
    if index == 0:
        share = unbroadcast(chain_product(g, b.swapaxes(-1, -2)), a.shape)
    elif b.ndim == 2:  # one matrix served the whole batch, so the batch is only more rows
        rows = math.prod(a.shape[:-1])
        share = chain_product(a.reshape(rows, a.shape[-1]).T, g.reshape(rows, b.shape[1]))
    else:
        share = unbroadcast(chain_product(a.swapaxes(-1, -2), g), b.shape)
    return share if share.shape == shape else share.reshape(shape)


def _einsum(*factors: Any, subscripts: str, chain: bool = False) -> Any:
    plan = len(factors) > 1 and sum(x.size for x in factors) > 2000  # planning takes some 20 µs
    return _product(partial(np.einsum, subscripts, optimize=plan), factors, chain)


def _einsum_vjp(
    index: int, g: Any, factors: Any, out: Any, subscripts: str, chain: bool = False
) -> Any:
    """Trade places: the upstream gradient becomes a factor, and this factor the result."""
    inputs, output = subscripts.split("->")
    terms, factors = inputs.split(","), list(factors)
    letters, shape = list(terms.pop(index)), factors.pop(index).shape
    terms, factors = [output, *terms], [g, *factors]
    unused = (c for c in string.ascii_letters if c not in subscripts)
    for i, c in enumerate(letters):
        if c in letters[:i]:  # a diagonal, as in "ii": only it gets a gradient
            letters[i] = next(unused)
            terms.append(c + letters[i])
            factors.append(np.eye(shape[i], dtype=g.dtype))
    kept = "".join(c for c in letters if c in "".join(terms))
    masked = not all(isinstance(x, (np.ndarray, np.generic)) for x in factors)  # as for `@`
    share = EINSUM(*factors, subscripts=f"{','.join(terms)}->{kept}", chain=masked)
    if share.shape == shape:
        return share
    share = share.reshape([share.shape[kept.index(c)] if c in kept else 1 for c in letters])
    return unbroadcast(BROADCAST(share, shape=np.broadcast_shapes(share.shape, shape)), shape)


MATMUL = row("matmul", "@", _matmul, _matmul_vjp)
EINSUM = row("einsum", "einsum", _einsum, _einsum_vjp)


def matmul(a: Any, b: Any) -> Any:
    """`a @ b`, for vectors, matrices and batches of matrices.

    >>> (Tensor([[1, 2], [3, 4]]) @ [1, 1]).data
    array([3., 7.])
    """
    return MATMUL(_factor(a), _factor(b))


def _factor(x: Any) -> Any:
    """An array of integers is passed on as it is, so that it can take the Tensor's precision."""
    return x if type(x) is np.ndarray and x.dtype != object else as_operand(x)


def dot(a: Any, b: Any) -> Any:
    """NumPy's `dot`, where it means `*` or `@`."""
    a, b = as_operand(a), as_operand(b)
    if b.ndim > 2 and a.ndim > 1:
        raise TypeError(f"dot of shapes {a.shape} and {b.shape} is not supported: use @ or einsum")
    return matmul(a, b) if a.ndim and b.ndim else a * b


def outer(a: Any, b: Any) -> Any:
    """Every element of `a` times every element of `b`.

    >>> ag.outer(Tensor([1, 2]), [10, 20]).tolist()
    [[10.0, 20.0], [20.0, 40.0]]
    """
    return ravel(a)[:, None] * ravel(b)


def einsum(subscripts: str, *operands: Any, optimize: Any = None) -> Any:
    """Einstein summation, as in NumPy; the order of the products is chosen for you.

    >>> ag.einsum("ij,j->i", Tensor([[1, 2], [3, 4]]), [1, 1]).data
    array([3., 7.])
    """
    if not isinstance(subscripts, str):
        raise TypeError("einsum takes its subscripts first, as text: einsum('ij,j->i', A, x)")
    factors = [_factor(x) for x in operands]
    return EINSUM(*factors, subscripts=_spelled_out(subscripts, [x.shape for x in factors]))


def only_rearranges(subscripts: str) -> bool:
    """Whether an einsum neither multiplies nor adds, as "ij->ji" and "ii->i" do not."""
    inputs, output = subscripts.split("->")
    return set(inputs) == set(output) != set()


def _spelled_out(subscripts: str, shapes: list[tuple[int, ...]]) -> str:
    """The subscripts with letters for "..." and with their output written."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    spans = [len(shape) - len(term.replace("...", "")) for term, shape in zip(terms, shapes)]
    if len(terms) != len(shapes) or any(
        n < 0 or n and "..." not in t for n, t in zip(spans, terms)
    ):
        raise ValueError(
            f"einsum {subscripts!r} does not fit shapes {' and '.join(map(str, shapes))}: "
            "write one term for each operand, and one letter for each of its axes"
        )
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    batch = "".join(c for c in string.ascii_letters if c not in subscripts)[: max(spans)]
    terms = [term.replace("...", batch[len(batch) - n :]) for term, n in zip(terms, spans)]
    return f"{','.join(terms)}->{output.replace('...', batch)}"
