"""Finding the gate where an inf or a nan began."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..autograd import Node
from ..autograd.backward import all_gradients


def _bad(numbers: Any) -> bool:
    return not np.isfinite(numbers).all()


def _worst(numbers: Any) -> str:
    flat = np.ravel(numbers)
    return str(np.nan if np.isnan(flat).any() else flat[np.argmax(abs(flat))])


def _describe(node: Node) -> str:
    boxes, group = [], node.group
    while group is not None:
        boxes.insert(0, group.name)
        group = group.parent
    label = f" ({node.label})" if node.label else ""
    return f"the {node.gate.name} gate{label}" + (f" in {' > '.join(boxes)}" if boxes else "")


def blame_value(loss: Node) -> str:
    """Follow the loss's inf or nan back to where all inputs were still finite."""
    node = loss
    while node.gate is not None:
        suspects = [
            (np.isnan(numbers).any(), operand)
            for operand, numbers in zip(node.inputs, node.seen)
            if operand is not None and operand.requires_grad and _bad(numbers)
        ]
        if not suspects:
            return f"{_worst(node.output)} first came out of {_describe(node)}"
        node = max(suspects, key=lambda suspect: suspect[0])[1]
    return f"{node.label or 'a leaf'} holds {_worst(node.data)}"


@np.errstate(all="ignore")
def blame_gradient(loss: Node, parameters: list[Any]) -> str:
    """Follow a parameter's inf or nan gradient up to the gate whose own gradient was finite."""
    gradient = all_gradients(loss)
    victim = next((p for p in parameters if p in gradient and _bad(gradient[p])), None)
    if victim is None:
        return "its length overflows"
    start, culprit = victim, loss
    for node, upstream in gradient.items():
        wires = [i for i, operand in enumerate(node.inputs) if operand is victim]
        if wires and any(_bad(victim.settle(node.share(i, upstream))) for i in wires):
            victim = culprit = node
            if not _bad(upstream):
                break
    where = f" of {_describe(culprit)}" if culprit.gate else ""
    name = start.label or "a parameter"
    return f"{name} got {_worst(gradient[start])}, which began in the backward step{where}"
