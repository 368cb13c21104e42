"""All the rows of a Jacobian in one backward pass: many times as fast as a pass for each.

Every gradient gets a last axis with one entry for each element of the output. Most rules never
notice, since they count axes from the front; the others are asked for one entry at a time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..backward import NOTHING, sweep
from ..gate import Gate
from ..kernels import has_nan
from .indexing import Patches
from .op import OPS
from .shapes import unbroadcast
from .tensor import Tensor

_MAX_NUMBERS = 2**21  # numbers in all the gradients of one pass
_IGNORE_A_LAST_AXIS = {
    OPS[name]
    for name in "index scatter stack concatenate pad reshape broadcast_to cumsum sum mean".split()
}


class _BatchedNode:
    """Stands in for a Tensor in `sweep`, with gradients that have the extra axis."""

    def __init__(self, node: Tensor, earlier: dict[Any, _BatchedNode]) -> None:
        self.node, self.gate = node, node.gate
        self.inputs = [earlier.get(operand) for operand in node.inputs]
        keys = node.params.get("keys", [node.params.get("key", ())])
        self.at_once = self.gate in _IGNORE_A_LAST_AXIS and not any(
            k is ... for x in keys for k in x
        )

    def send_back(self, upstream: Any, gradient: dict[Any, Any]) -> None:
        upstream = self.node.assemble(upstream)
        for index, operand in enumerate(self.inputs):
            if operand is not None and index not in self.node._constants:
                share, so_far = self.share(index, upstream), gradient[operand]
                gradient[operand] = share if so_far is NOTHING else so_far + share

    def share(self, index: int, upstream: np.ndarray) -> Any:
        node, width = self.node, upstream.shape[-1]
        seen = node.seen[index]
        if isinstance(self.gate, Gate):
            local = self.gate.local(index, node.seen, node.output)
            share = upstream * (local[..., None] if np.ndim(local) else local)
            return unbroadcast(share, (*seen.shape, width)).astype(seen.dtype, copy=False)
        if self.at_once:  # of their operands, these rules read only the shape of a lone one
            operands = (np.empty((*seen.shape, width), seen.dtype),)
            share = self.gate.vjp(index, upstream, operands, None, node.params)
            return share if type(share) is Patches else share.astype(seen.dtype, copy=False)
        entries = np.moveaxis(upstream, -1, 0).copy()[:, None]
        as_gradient = node.inputs[index].as_gradient
        return np.stack([as_gradient(node.plain_share(index, row[0, ...])) for row in entries], -1)


def blocks(order: list[Any], inputs: list[Any]) -> list[np.ndarray] | None:
    """The Jacobian of the last node of `order` by each input, or None if this would not pay.

    It is None too if a NaN comes out, which may be from a branch that was not taken.
    """
    if not order or not all(isinstance(node, Tensor) for node in [*order, *inputs]):
        return None
    output = order[-1]
    width = min(output.size, _MAX_NUMBERS // max(sum(node.size for node in order), 1))
    if width < 4:
        return None
    batched: dict[Any, Any] = {}
    for node in order:
        batched[node] = _BatchedNode(node, batched)
    results = [np.zeros((output.size, *x.shape), x.dtype) for x in inputs]
    for start in range(0, output.size, width):
        count = min(width, output.size - start)
        seeds = np.eye(output.size, count, -start, output.dtype).reshape(*output.shape, count)
        found: Any = dict.fromkeys(batched.values(), NOTHING)
        sweep(found, seeds)
        for x, result in zip(inputs, results):
            if (total := found.get(batched.get(x), NOTHING)) is not NOTHING:
                result[start : start + count] = np.moveaxis(x.assemble(total), -1, 0)
    if any(map(has_nan, results)):
        return None
    return [result.reshape(output.shape + x.shape) for x, result in zip(inputs, results)]
