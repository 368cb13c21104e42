"""Finding the gate where an inf or a nan began, in a graph of nodes or in a picture's Trace."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..autograd import Node
from ..autograd.backward import all_gradients
from ..autograd.node import topological_order


class WireNumbers(NamedTuple):
    """How to read a wire. Nodes and traced wires agree on `.gate`, `.inputs` and `.group`."""

    name: Callable[[Any], str] = lambda node: node.label
    value: Callable[[Any], Any] = lambda node: node.output if node.gate else node.data
    seen: Callable[[Any, int], Any] = lambda node, index: node.seen[index]
    gradient: Callable[[Any], Any] = lambda node: None
    share: Callable[[Any, int], Any] = lambda node, index: None


_NODES = WireNumbers()


def severity(numbers: Any) -> int:
    """0 if all are finite or there are none, 1 with an inf among them, and 2 with a nan."""
    if numbers is None or np.isfinite(numbers).all():
        return 0
    return 2 if np.isnan(numbers).any() else 1


def blame_value(loss: Any, read: WireNumbers = _NODES) -> str:
    """Follow the loss's inf or nan back to where all inputs were still finite."""
    wire = loss
    while wire.gate is not None:
        suspects = {
            operand: severity(read.seen(wire, index))
            for index, operand in enumerate(wire.inputs)
            if operand is not None and operand.requires_grad
        }
        if not any(suspects.values()):
            return f"{_worst(read.value(wire))} first came out of {_describe(wire, read)}"
        wire = max(suspects, key=suspects.__getitem__)
    return f"{read.name(wire) or 'a leaf'} holds {_worst(read.value(wire))}"


@np.errstate(all="ignore")
def blame_gradient(loss: Node, parameters: list[Any]) -> str:
    gradient = all_gradients(loss)

    def share(node: Any, index: int) -> Any:
        return node.inputs[index].as_gradient(node.share(index, gradient[node]))

    read = WireNumbers(gradient=gradient.get, share=share)
    return follow_gradient(topological_order(loss), parameters, read)


def follow_gradient(order: Iterable[Any], parameters: list[Any], read: WireNumbers) -> str:
    """Follow a parameter's inf or nan gradient up to the gate whose own gradient was finite."""
    start = next((p for p in parameters if severity(read.gradient(p))), None)
    if start is None:
        return "its length overflows"
    victim = start
    for wire in (wire for wire in order if read.gradient(wire) is not None):
        places = [index for index, operand in enumerate(wire.inputs) if operand is victim]
        if any(severity(read.share(wire, index)) for index in places):
            victim = wire
            if not severity(read.gradient(wire)):
                break
    name, worst = read.name(start) or "a parameter", _worst(read.gradient(start))
    if victim is start:
        return f"{name} got {worst}, which began where its shares were added up"
    return f"{name} got {worst}, which began in the backward step of {_describe(victim, read)}"


def _worst(numbers: Any) -> str:
    flat = np.ravel(numbers)
    return str(np.nan if np.isnan(flat).any() else flat[np.argmax(abs(flat))])


def _describe(wire: Any, read: WireNumbers) -> str:
    boxes, group = [], wire.group
    while group is not None:
        boxes.insert(0, group.name)
        group = group.parent
    label = f" ({read.name(wire)})" if read.name(wire) else ""
    return f"the {wire.gate.name} gate{label}" + (f" in {' > '.join(boxes)}" if boxes else "")
