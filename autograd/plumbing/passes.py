"""One backward pass, kept for those who want to look at each branch of it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..backward import NOTHING, as_gradients, empty_gradients, find_gradients
from .masked import as_seed, masked_sweep


class Pass:
    """The backward pass from `root`. It touches no `.grad`.

    >>> x = Value(-4.0)
    >>> y = ag.where(x > 0, x.sqrt(), 2 * x)
    >>> found = Pass(y)
    >>> found.gradients[x], found.share(y, 2), found.taken(y, 1)
    (2.0, 1.0, False)
    """

    def __init__(self, root: Any, upstream: Any = None) -> None:
        self._totals, self._seed = empty_gradients(root), root.bare_seed(upstream)
        find_gradients(self._totals, self._seed, watched=self._totals)
        self.order = list(self._totals)
        self.gradients: dict[Any, Any] = as_gradients(self._totals)

    @cached_property
    def _masked(self) -> dict[Any, Any]:
        return masked_sweep(self._totals, as_seed(self._seed))

    def share(self, node: Any, index: int) -> Any:
        """What goes back along input wire `index` of `node`, in the shape of that input."""
        operand, upstream = node.inputs[index], self._totals.get(node, NOTHING)
        if upstream is NOTHING:
            return operand.as_gradient(None)
        if not node.is_array:
            local = node.local(index)
            return operand.as_gradient(local * upstream if local or node.takes(index) else None)
        with np.errstate(all="ignore"):
            share = node.plain_share(index, node.assemble(upstream))
        if share is not None and operand.has_nan(share):
            masked = self._masked_share(node, index)
            share = masked and masked.gradient
        return operand.as_gradient(share)

    def taken(self, node: Any, index: int) -> bool:
        """Whether anything at all goes back along that wire, be it only a 0."""
        if self._totals.get(node, NOTHING) is NOTHING:
            return False
        if not node.is_array:
            return node.takes(index)
        share = self._masked_share(node, index)
        return share is not None and bool(np.any(node.inputs[index].assemble_masked(share).taken))

    @np.errstate(all="ignore")
    def _masked_share(self, node: Any, index: int) -> Any:
        upstream = self._masked[node]
        return upstream and node.masked_share(index, upstream)
