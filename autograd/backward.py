"""The backward pass: the chain rule, applied from the output to the leaves.

1. List the nodes so that each comes after its inputs (`topological_order`).
2. Go through the list backwards, sending each node's gradient on to its inputs (`sweep`).
3. Store the results in `.grad` (`backward`).

Nothing here knows whether a node is a Value or a Tensor, or which gate made it.
"""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from . import fastpath
from .node import Node, topological_order

_storing = threading.Lock()  # threads that share a leaf must add to its `.grad` one at a time


@np.errstate(all="ignore")
def sweep(order: list[Node], upstream: Any, create_graph: bool = False) -> dict[Node, Any]:
    """The gradient at each node of `order`, given the gradient `upstream` at the last one.

    Going backwards means that every gate that reads a node has sent its share before the
    node's own turn comes, so the node's gradient is complete when it is passed on.
    """
    gradient: dict[Any, Any] = dict.fromkeys(order)
    gradient[order[-1]] = upstream
    for node in reversed(order):
        total = gradient[node]
        if total is None or node.gate is None:
            continue
        upstream = gradient[node] = node.gather(total)
        for index, operand in enumerate(node.inputs):
            if operand in gradient:
                share = node.share(index, upstream, create_graph)
                if share is not None:
                    so_far = gradient[operand]  # at a fork, the branches add up
                    gradient[operand] = share if so_far is None else so_far + share
    return gradient


def shares(output: Node, upstream: Any = None) -> dict[Node, Any]:
    """The sum of the shares that reach each node behind `output`; None where none does."""
    upstream = output.seed(upstream)
    order = [node for node in topological_order(output) if node.requires_grad]
    return sweep(order, upstream.data if isinstance(upstream, Node) else upstream)


def backward(output: Node, upstream: Any = None) -> None:
    """Add to each leaf's `.grad`, and replace that of each inner node."""
    totals = shares(output, upstream)
    with _storing:
        for node, total in totals.items():
            node.receive(total)


def all_gradients(output: Node, upstream: Any = None) -> dict[Node, Any]:
    """The gradient of `output` at every node behind it, inputs first. Touches no `.grad`.

    >>> x = Value(3.0)
    >>> list(all_gradients(x * x).values())
    [6.0, 1.0]
    """
    fast = fastpath.sweep(output, output.seed(upstream))
    return fast or {node: node.settle(total) for node, total in shares(output, upstream).items()}
