"""Forward mode: the chain rule, applied from the inputs to the outputs.

A node's tangent is how fast it changes as the inputs move in one direction. One pass gives the
tangent of every output, as one backward pass gives the gradient at every input.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import gates
from ..backward import sweep
from ..node import Node, topological_order
from ..scope import recording
from ..tensors.op import OPS, STACK, Op, as_operand
from ..tensors.shapes import CONCATENATE, broadcast_to
from ..tensors.tensor import Tensor, as_tensor
from ..value import Value

_LINEAR = {"index", "sum", "mean", "cumsum", "reshape", "transpose", "broadcast_to", "pad"}
"""A linear operation is its own derivative: it moves a tangent as it moves the numbers."""


@np.errstate(all="ignore")
def tangents(outputs: Iterable[Node], tangent: dict[Any, Any], create_graph: bool) -> None:
    """Extend `tangent`, which holds the inputs' tangents, to every node that they move."""
    done = set(tangent)
    for output in outputs:
        order = [] if output in done else topological_order(output, skip=done)
        done.update(order)
        for node in order:
            total = _moved(node, tangent, create_graph)
            if total is not None:
                tangent[node] = _shaped(node, total)


def _moved(node: Any, tangent: dict[Any, Any], create_graph: bool) -> Any:
    """The tangent of `node`, from those of its inputs; None if none of them moves."""
    moving = [index for index, operand in enumerate(node.inputs) if operand in tangent]
    if moving and node.gate in (STACK, CONCATENATE):  # all at once, or n parts would cost n × n
        parts = [tangent.get(x, np.zeros_like(seen)) for x, seen in zip(node.inputs, node.seen)]
        return node.gate(*map(as_operand, parts), **node.params)
    total = None
    for index in moving:
        part = _push(node, index, tangent[node.inputs[index]], create_graph)
        if part is not None:
            total = part if total is None else total + part
    return total


def _push(node: Any, index: int, tangent: Any, create_graph: bool) -> Any:
    """What the tangent on one input wire adds to the tangent of `node`."""
    if isinstance(node, Value):  # for one number, the two directions are the same product
        return node.share(index, _shaped(node, tangent), create_graph)
    operands, output = node.operands() if create_graph else (node.seen, node.output)
    if isinstance(tangent, Value):
        tangent = as_tensor(tangent)
    if not isinstance(node.gate, Op):
        return gates.chain(tangent, node.gate.local(index, operands, output))
    if node.gate.name in _LINEAR and node.gate is OPS[node.gate.name]:
        return node.gate(as_operand(tangent), **node.params)
    # Any other Op's rule is the linear map u ↦ Jᵀu, so its own backward pass is t ↦ Jt.
    with recording():
        u = Tensor(np.broadcast_to(node.dtype.type(0), node.shape))
        pulled = u.gather(node.gate.vjp(index, u, operands, output, node.params))
        if not isinstance(pulled, Node):
            return None
        order = topological_order(pulled, skip={node, *node.inputs} if create_graph else ())
        return sweep([n for n in order if n.requires_grad], tangent, create_graph).get(u)


def _shaped(node: Any, tangent: Any) -> Any:
    """`tangent` as a number or Value for a Value, and with a Tensor's shape for a Tensor."""
    if isinstance(node, Value):
        if isinstance(tangent, Tensor):
            return tangent.to_value()
        return tangent if isinstance(tangent, Value) else float(tangent)
    tangent = as_operand(node.gather(tangent))
    if tangent.shape != node.shape:
        tangent = broadcast_to(tangent, node.shape)
    return tangent if tangent.dtype == node.dtype else tangent.astype(node.dtype)
