"""Which elements of an Op's input a masked gradient reaches, found from the Op's own rule.

No Op declares this. Its rule is linear in the upstream gradient, so feeding it a NaN wherever
the output was reached shows, by where the NaNs come out, which of the inputs are reached.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Rule = Callable[[np.ndarray, Sequence[Any], Any], np.ndarray]
"""An Op's rule for one input, on bare arrays: upstream, operands and output give the share."""


def reached(rule: Rule, node: Any, index: int, taken: Any) -> np.ndarray:
    """True at the elements of input `index` that the `taken` elements of the output depend on."""
    probe = np.where(np.broadcast_to(taken, node.shape), np.nan, 0).astype(node.dtype)
    operands = [_finite(x) for x in _with_no_chance_zeros(node, index)]
    try:
        return rule(probe, operands, _finite(node.output)) != 0
    except ValueError:  # a rule that refuses NaN
        return np.ones(node.seen[index].shape, bool)


def undefined(rule: Rule, node: Any, index: int, upstream: np.ndarray, taken: Any) -> Any:
    """True where the share holds a term 0 × inf whose 0 came out of arithmetic.

    The rules of products drop every such term, since they cannot tell that 0 from a branch not
    taken. With 1 in place of each 0 of that kind, those terms show.
    """
    finite = np.isfinite(upstream).all()
    if finite and all(np.isfinite(x).all() for x in node.seen):
        return np.False_
    ones = np.where((upstream == 0) & (taken != 0), 1, upstream).astype(upstream.dtype)
    operands = node.seen if finite else _with_no_chance_zeros(node, index)
    return ~np.isfinite(rule(ones, operands, node.output))


def _with_no_chance_zeros(node: Any, index: int) -> list[Any]:
    """The operands, with 1 for each 0 in the other inputs that are not constants."""
    return [
        x if i == index or node.has_constant(i) else np.where(x == 0, 1, x).astype(x.dtype)
        for i, x in enumerate(node.seen)
    ]


def _finite(array: np.ndarray) -> np.ndarray:
    return np.nan_to_num(array, nan=1.0, posinf=1e15, neginf=-1e15)
