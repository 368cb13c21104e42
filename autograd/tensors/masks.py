"""Which elements of an Op's input a masked gradient reaches, found from the Op's own rule.

No Op declares this. Its rule is linear in the upstream gradient, so feeding it a NaN wherever
the output was reached shows, by where the NaNs come out, which of the inputs are reached.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import gates
from ..node import Node
from ..plumbing.masked import Masked
from ..scope import tracing
from .indexing import Patches

Rule = Callable[[np.ndarray, Sequence[Any], Any], np.ndarray]
"""An Op's rule for one input, on bare arrays: upstream, operands and output give the share."""


def masked_vjp(node: Any, index: int, upstream: Masked, operands: Any, output: Any) -> Masked:
    """What an Op sends back to input `index`, with the mask of the elements that it reaches."""
    op, g, taken = node.gate, upstream.gradient, upstream.taken

    def rule(g: Any, operands: Any, output: Any) -> Any:
        """A Tensor for `g` tells the rules of products to let its zeros be exact."""
        if op.linear or isinstance(g, Node):
            return op.vjp(index, g, operands, output, node.params)
        try:
            return op.vjp(index, node.new_leaf(g), operands, output, node.params)
        except (TypeError, AttributeError):  # a user's rule that takes only bare arrays
            return op.vjp(index, g, operands, output, node.params)

    def bare_rule(*numbers: Any) -> Any:
        return numbers_of(rule(*numbers))

    share = rule(g, operands, output)
    if type(share) is Patches or (op.linear and taken is not True):
        mask = np.ones(node.shape, node.dtype) if taken is True else taken
        return Masked(_if_recorded(share), op.vjp(index, mask, node.seen, None, node.params))
    if op.linear or tracing():
        return Masked(_if_recorded(share))
    lost = _undefined(bare_rule, node, index, numbers_of(g), taken)
    if (lost := lost & np.isfinite(numbers_of(share))).any():
        share = share + np.where(lost, np.nan, 0.0)
    numbers = numbers_of(share)
    if numbers.all() and np.isfinite(numbers).all():
        return Masked(_if_recorded(share))
    reached = _reached(bare_rule, node, index, taken)
    share = share if reached.all() else gates.where(reached, share, 0.0)
    return Masked(_if_recorded(share), reached)


def numbers_of(x: Any) -> np.ndarray:
    return np.asarray(x.snapshot() if isinstance(x, Node) else x)


def _if_recorded(share: Any) -> Any:
    """A Tensor that has no graph behind it as its bare numbers."""
    if type(share) is Patches:
        share.parts = [*map(_if_recorded, share.parts)]
        return share
    bare = isinstance(share, Node) and not share.requires_grad and not tracing()
    return share.snapshot() if bare else share


def _reached(rule: Rule, node: Any, index: int, taken: Any) -> np.ndarray:
    """True at the elements of input `index` that the `taken` elements of the output depend on."""
    probe = np.where(np.broadcast_to(taken, node.shape), np.nan, 0).astype(node.dtype)
    operands = [_finite(x) for x in _without_computed_zeros(node, index)]
    try:
        return rule(probe, operands, _finite(node.output)) != 0
    except ValueError:  # a rule that refuses NaN
        return np.ones(node.seen[index].shape, bool)


def _undefined(rule: Rule, node: Any, index: int, upstream: np.ndarray, taken: Any) -> Any:
    """True where the share holds a term 0 × inf whose 0 came out of arithmetic.

    The rules of products drop every such term, since they cannot tell that 0 from a branch not
    taken. With 1 in place of each 0 of that kind, those terms show.
    """
    finite = np.isfinite(upstream).all()
    if finite and all(np.isfinite(x).all() for x in node.seen):
        return np.False_
    ones = np.where((upstream == 0) & (taken != 0), 1, upstream).astype(upstream.dtype)
    operands = node.seen if finite else _without_computed_zeros(node, index)
    return ~np.isfinite(rule(ones, operands, node.output))


def _without_computed_zeros(node: Any, index: int) -> list[Any]:
    """The operands, with 1 for each 0 in the other inputs that are not constants."""
    return [
        x if i == index or node.has_constant(i) else np.where(x == 0, 1, x).astype(x.dtype)
        for i, x in enumerate(node.seen)
    ]


def _finite(array: np.ndarray) -> np.ndarray:
    return np.nan_to_num(array, nan=1.0, posinf=1e15, neginf=-1e15)
