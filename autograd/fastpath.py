"""`backward.sweep` for the usual case, a graph of Values with no NaN in it: ten times as fast.

It checks nothing on the way. A NaN or a complex number always travels on to a leaf, so one
look at the end tells whether the plain pass has to take over. `packing.py` explains the slots.
"""

from __future__ import annotations

from itertools import filterfalse
from typing import Any

from .dot import DOT


def backward(root: Any, upstream: Any) -> bool:
    """Store the gradients in `.grad`, and say whether this was the usual case."""
    gradient = sweep(root, upstream)
    if gradient is None:
        return False
    for node, total in gradient.items():
        node.grad = total if node.gate else (node.grad or 0.0) + total
    return True


def sweep(root: Any, upstream: Any) -> dict[Any, float] | None:
    """The gradient at every node, inputs first, or None if this is not the usual case."""
    if root.rank != 1 or type(upstream) is not float:
        return None
    gradient = _zeros(root)
    if gradient is None:
        return None
    gradient[root] = upstream
    try:
        _propagate(gradient)
    except (ArithmeticError, ValueError, TypeError):
        return None
    del gradient[None]
    total = sum(gradient.values())
    return gradient if type(total) is float and total == total else None


def _zeros(root: Any) -> dict[Any, float] | None:
    """A zero for each node, in topological order. The key None stands for every constant."""
    done: dict[Any, float] = {None: 0.0}
    stack: list[Any] = [None]
    node = root
    while node is not None:
        a = node._a
        if type(a) is tuple:
            waiting = [*filterfalse(done.__contains__, a)]
            if waiting:
                if waiting[0].rank != 1:
                    return None
                stack.append(node)
                stack += reversed(waiting)
                node = stack.pop()
                continue
        elif a not in done:
            stack.append(node)
            node = a
            continue
        elif node._b not in done:
            stack.append(node)
            node = node._b
            continue
        done[node] = 0.0
        node = stack.pop()
    return done


def _propagate(gradient: dict[Any, float]) -> None:
    for node, upstream in reversed(gradient.items()):
        if node is None or (gate := node.gate) is None or not upstream:
            continue
        a, x, y = node._a, node._x, node._y
        if y is not None:
            left, right = gate.derivatives
            if a is not None:
                gradient[a] += left(x, y, node.output) * upstream
            b = node._b
            if b is not None:
                gradient[b] += right(x, y, node.output) * upstream
        elif type(a) is not tuple:
            gradient[a] += gate.derivatives[0](x, node.output) * upstream
        elif gate is DOT:
            n = len(a) // 2
            for operand, partner in zip(a, x[n : 2 * n] + x[:n] + (1.0,)):
                gradient[operand] += partner * upstream
        else:
            for index, operand in enumerate(a):
                if operand is not None:
                    gradient[operand] += gate.local(index, x, node.output) * upstream
