"""The backward pass: the chain rule, applied from the output to the leaves."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from . import fastpath, gates
from .node import Node, topological_order
from .scope import recording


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


def chain_rule(local: Any, upstream: Any) -> Any:
    """Local derivative × upstream gradient, without recording a multiplication by 1."""
    if type(local) is float and local == 1.0:
        return upstream
    if type(upstream) is float and upstream == 1.0 and isinstance(local, Node):
        return local
    return gates.chain(upstream, local)


def shares(output: Node, upstream: Any = None) -> dict[Node, Any]:
    """The sum of the shares that reach each node behind `output`, for `Node.settle`."""
    upstream = output.seed(upstream)
    order = [node for node in topological_order(output) if node.requires_grad]
    return sweep(order, upstream.data if isinstance(upstream, Node) else upstream)


def all_gradients(output: Node, upstream: Any = None) -> dict[Node, Any]:
    """The gradient of `output` at every node behind it, inputs first. Touches no `.grad`.

    >>> x = Value(3.0)
    >>> list(all_gradients(x * x).values())
    [6.0, 1.0]
    """
    fast = fastpath.sweep(output, output.seed(upstream))
    return fast or {node: node.settle(total) for node, total in shares(output, upstream).items()}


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


@np.errstate(all="ignore")
def backward(output: Node, upstream: Any = None) -> None:
    """Add to each leaf's `.grad`, and replace that of each inner node."""
    for node, total in shares(output, upstream).items():
        node.receive(total)
