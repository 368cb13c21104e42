"""The backward pass for gradients that are not plain floats: arrays, graphs and stand-ins.

Nothing goes back along a branch that was not taken. For a float, `backward.py` simply skips the
branch. But an array can be taken in some places and not in others, and a graph of the gradient
must stay right when its inputs change. So here each gradient travels with a mask.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import gates
from .dispatch import Interpreter


class Masked:
    """A gradient, and where any branch reached: `taken` is True, or nonzero in those places.

    Elsewhere the gradient is 0, and stays 0 whatever it is multiplied by.
    """

    __slots__ = ("gradient", "taken")

    def __init__(self, gradient: Any, taken: Any = True) -> None:
        self.gradient, self.taken = gradient, taken

    def __add__(self, other: Masked) -> Masked:
        """At a fork the gradients add up, and a place is reached if either branch reaches it."""
        ours, theirs = self.taken, other.taken
        if ours is True or theirs is True:
            taken = True
        elif ours is theirs:
            taken = ours
        elif hasattr(ours, "shape") and (ours.shape or np.shape(theirs)):
            taken = ours + theirs  # the masks of arrays are never negative
        else:
            taken = gates.where(ours, 1.0, theirs)
        return Masked(self.gradient + other.gradient, taken)


def as_seed(upstream: Any) -> Masked | None:
    """The gradient that a pass starts with. A bare 0 in it is a constant factor 0."""
    if isinstance(upstream, Interpreter) or np.all(upstream):
        return Masked(upstream)
    return Masked(upstream, 1.0 * (upstream != 0)) if np.any(upstream) else None


def through(
    gate: Any,
    index: int,
    operands: Sequence[Any],
    output: Any,
    upstream: Masked,
    constant: Callable[[int], bool],
) -> Masked | None:
    """The chain rule along input wire `index` of a gate. None means that it is never taken."""
    local = gate.local(index, operands, output)
    switch = gate.switch(index, operands, local, constant)
    if switch is not None and not isinstance(switch, Interpreter):
        if np.all(switch):
            switch = None
        elif not np.any(switch):
            return None
    if not isinstance(local, (Interpreter, np.ndarray)):
        local = float(local)
    share, taken = _product(upstream.gradient, local), upstream.taken
    if switch is not None:
        taken = switch if taken is True else gates.where(switch, taken, 0.0)
    elif taken is True or (type(local) is float and math.isfinite(local)):
        return Masked(share, taken)
    return Masked(gates.where(taken, share, 0.0), taken)


def _product(upstream: Any, local: Any) -> Any:
    """Upstream gradient × local derivative, with no gate for a multiplication by 1."""
    if type(local) is float and local == 1.0:
        return upstream
    if type(upstream) is float and upstream == 1.0 and isinstance(local, Interpreter):
        return local
    return upstream * local


@np.errstate(all="ignore")
def masked_sweep(
    order: Iterable[Any], upstream: Masked | None, create_graph: bool = False
) -> dict[Any, Masked | None]:
    """The gradient at each node of `order`, given that at the last. None where nothing arrives."""
    found: dict[Any, Masked | None] = dict.fromkeys(order)
    found[next(reversed(found))] = upstream
    for node, total in reversed(found.items()):
        if total is None or node.gate is None:
            continue
        total = found[node] = node.assemble_masked(total)
        for index, operand in enumerate(node.inputs):
            if operand in found and (share := node.masked_share(index, total, create_graph)):
                so_far = found[operand]
                found[operand] = share if so_far is None else so_far + share
    return found
