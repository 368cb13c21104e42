"""`gradients`: a backward pass that visits only what the inputs asked for can reach."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import gates
from ..backward import NOTHING, find_gradients, topological_order
from ..node import WEIGHT, Node
from ..plumbing.masked import as_seed, masked_sweep
from ..scope import recording


def gradients(
    output: Node, inputs: Iterable[Node], create_graph: bool = False, upstream: Any = None
) -> list[Any]:
    """The gradient of `output` with respect to each of `inputs`. Touches no `.grad`.

    With `create_graph` they are nodes, which can be drawn and differentiated in turn.

    >>> x = Value(2.0)
    >>> (slope,) = ag.gradients(x**3, [x], create_graph=True)
    >>> slope.data, ag.gradients(slope, [x])
    (12.0, [12.0])
    """
    if isinstance(inputs, Node):
        raise TypeError("inputs is a list of Values or Tensors: write gradients(output, [x])")
    inputs = list(inputs)
    for node in (output, *inputs):
        if not isinstance(node, Node):
            raise TypeError(
                f"gradients() takes Values or Tensors, got {type(node).__name__}: "
                "wrap the number in Value(...) before computing with it"
            )
    for node in inputs:
        if not node.requires_grad:
            raise ValueError("an input has requires_grad=False, so nothing was recorded for it")
        if node.gate is None:
            node.marks |= WEIGHT
    forward = topological_order(output)
    if not create_graph:
        found = gradients_over(
            downstream(inputs, forward), inputs, output.bare_seed(upstream), False
        )
        return [np.array(x) if isinstance(x, np.ndarray) else x for x in found]
    with recording():
        found = gradients_over(
            downstream(inputs, forward, True), inputs, output.seed(upstream), True
        )
        # The gradient of x * y at x is y; hand back a node of its own, not y itself.
        older = set(forward)
        return [gates.identity(node) if node in older else node for node in found]


def gradients_over(
    order: list[Node], inputs: list[Node], upstream: Any, create_graph: bool
) -> list[Any]:
    """One pass over `order`, as `downstream` gives it, for the gradients at `inputs`."""
    found: dict[Any, Any] = {}
    if order and create_graph:
        masked = masked_sweep(order, as_seed(upstream), True)
        found = {node: total.gradient for node in inputs if (total := masked.get(node))}
    elif order:
        found = dict.fromkeys(order, NOTHING)
        find_gradients(found, upstream, watched=[node for node in inputs if node in found])
    return [node.as_gradient(found.get(node), create_graph) for node in inputs]


def downstream(inputs: Iterable[Node], order: list[Node], strict: bool = False) -> list[Node]:
    """Those of `order` that depend on one of `inputs`; none if its last node does not.

    Unless `strict`, Values are all kept, since a Value costs less to go through than to check.
    """
    reached = set(inputs)
    if not strict:
        others = [node for node in order if node.gate is None and node not in reached]
        if not any([leaf.is_array and leaf.requires_grad for leaf in others]):
            return order
    for node in order:
        if not reached.isdisjoint(node.inputs):
            reached.add(node)
    if order[-1] not in reached:
        return []
    return [node for node in order if node in reached or (not node.is_array and not strict)]
