"""`gradients`: a backward pass that visits only what the inputs asked for can reach."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import fastpath, gates
from ..backward import sweep
from ..node import Node, topological_order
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
    for node in [output, *inputs]:
        if not isinstance(node, Node):
            raise TypeError(
                f"gradients() takes Values or Tensors, got {type(node).__name__}: "
                "wrap the number in Value(...) before computing with it"
            )
    if not all(node.requires_grad for node in inputs):
        raise ValueError("an input has requires_grad=False, so nothing was recorded for it")
    upstream = output.seed(upstream)
    if isinstance(upstream, Node) and not create_graph:
        upstream = upstream.data
    found = None if create_graph else fastpath.sweep(output, upstream)
    if found is not None:
        return [found[node] if node in found else node.settle(None) for node in inputs]

    order = downstream(inputs, output)
    with recording():
        results = pull(order, inputs, upstream, create_graph)
        if not create_graph:
            return [np.array(x) if isinstance(x, np.ndarray) else x for x in results]
        # The gradient of x * y at x is y; hand back a node of its own, not y itself.
        forward = set(topological_order(output))
        return [gates.identity(node) if node in forward else node for node in results]


def pull(order: list[Node], inputs: list[Node], upstream: Any, create_graph: bool) -> list[Any]:
    """One pass over `order`, as `downstream` gives it, for the gradients at `inputs`."""
    found = sweep(order, upstream, create_graph) if order else {}
    return [node.settle(found.get(node), create_graph) for node in inputs]


def downstream(inputs: Iterable[Node], output: Node) -> list[Node]:
    """The nodes on a path from one of `inputs` to `output`, in topological order."""
    reached = set(inputs)
    order = []
    for node in topological_order(output):
        if node in reached or not reached.isdisjoint(node.inputs):
            reached.add(node)
            order.append(node)
    return order
