"""The backward pass: the chain rule, applied from the output to the leaves.

1. List the nodes so that each comes after its inputs (`empty_gradients`).
2. Go through the list backwards, sending each node's gradient on to its inputs (`sweep`).
3. Store the results in `.grad` (`store`).
"""

from __future__ import annotations

import threading
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from .plumbing.masked import as_seed, masked_sweep
from .plumbing.skipping import Skipping


class Nothing(float):
    """The gradient at a node that no branch has reached. It adds like 0, but is never sent on."""


NOTHING = Nothing(0.0)

_storing = threading.Lock()  # threads that share a leaf must add to its `.grad` one at a time


def backward(output: Any, upstream: Any = None) -> None:
    """Add to each leaf's `.grad`, and replace that of each inner node."""
    gradient = empty_gradients(output)
    find_gradients(gradient, output.bare_seed(upstream))
    store(gradient.items())


def store(totals: Iterable[tuple[Any, Any]]) -> None:
    """Hand each node the gradient that a pass found for it."""
    with _storing:
        for node, total in totals:
            node.receive(total)


def topological_order(root: Any, skip: Container[Any] = ()) -> list[Any]:
    """Every node that `root` was made from, each after its inputs, in the order of the formula."""
    return list(empty_gradients(root, skip))


def empty_gradients(root: Any, skip: Container[Any] = ()) -> dict[Any, Any]:
    """NOTHING for each node behind `root`. A dict keeps its order, and this one's is topological.

    A node waits until its inputs are listed, and is then listed itself. That is a depth-first
    search, with a stack in place of recursion so that a graph may be as deep as memory allows.
    """
    listed: dict[Any, Any] = Skipping(skip) if skip else {}
    listed[None] = None  # an input that is a bare number is None, and needs no visit
    waiting: list[Any] = [None]  # this None ends the loop, once the root has been listed
    node = root
    while node is not None:
        a = node._a
        if type(a) is tuple:  # a gate with any number of inputs: all that are not listed wait
            waiting.append(node)
            for operand in reversed(a):
                if operand not in listed:
                    waiting.append(operand)
            if waiting[-1] is not node:
                node = waiting.pop()
                continue
            waiting.pop()
        elif a not in listed:
            waiting.append(node)
            node = a
            continue
        elif (b := node._b) not in listed:
            waiting.append(node)
            node = b
            continue
        listed[node] = NOTHING
        node = waiting.pop()
    del listed[None]
    return dict(listed) if skip else listed


@np.errstate(all="ignore")
def sweep(gradient: dict[Any, Any], upstream: Any) -> list[Any]:
    """Fill in `gradient`, given the gradient `upstream` at its last node, and list the leaves.

    Going backwards means that every gate that reads a node has sent its share before the
    node's own turn comes, so the node's gradient is complete when it is passed on.
    """
    gradient[next(reversed(gradient))] = upstream
    leaves = []
    for node, total in reversed(gradient.items()):
        if total is NOTHING:
            continue
        if node.gate is None:
            leaves.append(node)
        else:
            node.send_back(total, gradient)
    return leaves


def find_gradients(gradient: dict[Any, Any], upstream: Any, watched: Iterable[Any] = ()) -> Any:
    """`sweep`, and a second look if a NaN came out at a leaf, or at the `watched` nodes.

    `sweep` skips a branch that was not taken, but cannot skip part of an array, where 0 × inf
    may then leave a NaN. That is rare, so only then does a slower pass follow each element.
    """
    starts_at_zero = type(upstream) is float and upstream == 0.0  # a constant 0 sends nothing
    leaves = sweep(gradient, NOTHING if starts_at_zero else upstream)
    nan = any([node.has_nan(gradient[node]) for node in watched or leaves])
    if nan and any(node.is_array for node in gradient):
        for node, total in masked_sweep(gradient, as_seed(upstream)).items():
            gradient[node] = NOTHING if total is None else total.gradient
    return gradient


def all_gradients(output: Any, upstream: Any = None) -> dict[Any, Any]:
    """The gradient of `output` at every node behind it, inputs first. Touches no `.grad`.

    >>> x = Value(3.0)
    >>> list(all_gradients(x * x).values())
    [6.0, 1.0]
    """
    gradient = empty_gradients(output)
    return as_gradients(find_gradients(gradient, output.bare_seed(upstream), watched=gradient))


def as_gradients(gradient: dict[Any, Any]) -> dict[Any, Any]:
    """The result of a sweep as plain floats and arrays, for the nodes that have a gradient."""
    return {node: node.as_gradient(total) for node, total in gradient.items() if node.requires_grad}
