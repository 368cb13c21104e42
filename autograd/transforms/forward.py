"""Forward mode: the chain rule, applied from the inputs to the outputs.

A node's tangent is how fast it changes as the inputs move in one direction. One pass gives the
tangent of every output, as one backward pass gives the gradient at every input.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from ..backward import NOTHING, empty_gradients, sweep
from ..node import Node
from ..plumbing.masked import Masked, as_seed, masked_sweep, through
from ..scope import recording, tracing
from ..tensors.op import Op, as_operand
from ..tensors.products import EINSUM, MATMUL
from ..tensors.shapes import as_tensor, broadcast_to
from ..tensors.tensor import Tensor
from ..value import Value


@np.errstate(all="ignore")
def tangents(outputs: list[Any], start: dict[Any, Any], create_graph: bool) -> list[Any]:
    """The tangent of each output, given those of the inputs. None for one that does not move.

    As in the backward pass, plain arithmetic comes first, and masks only if it leaves a NaN.
    """
    order: dict[Any, Any] = dict(start)
    lone = len(outputs) == 1 and not create_graph  # then there is nothing to skip
    for output in outputs:
        if output not in order:
            order |= empty_gradients(output, skip=() if lone else order)
    inner = [node for node in order if node.gate is not None and node not in start]
    if not create_graph:
        plain = dict(start)
        for node, done_with in zip(inner, _last_reads(inner, outputs, start)):
            _push_forward(node, plain)
            for operand in done_with:
                plain.pop(operand, None)
        found = [plain.get(y) for y in outputs]
        if not any(t is not None and y.has_nan(t) for y, t in zip(outputs, found)):
            return found
    masked = {x: seed for x, tangent in start.items() if (seed := as_seed(tangent))}
    for node in inner:
        _push_forward_masked(node, masked, create_graph)
    return [masked[y].gradient if y in masked else None for y in outputs]


def _last_reads(inner: list[Any], outputs: list[Any], start: dict[Any, Any]) -> Iterable[Any]:
    """For each node, the inputs that it is the last to read, whose tangents can then be freed."""
    if sum([x.size for x in start if x.is_array]) < 10_000:  # too small to be worth it
        return repeat(())
    last = {operand: node for node in inner for operand in node.inputs} | dict.fromkeys(outputs)
    return ([operand for operand in node.inputs if last[operand] is node] for node in inner)


def _push_forward(node: Any, tangent: dict[Any, Any]) -> None:
    """Put the tangent of `node` in the dict: Σ local derivative × tangent, over its inputs."""
    gate, inputs, seen = node.gate, node.inputs, node.seen
    total: Any = None
    if isinstance(gate, Op) and gate.linear:
        if len(inputs) == 1 and inputs[0] in tangent:
            total = gate.kernel(np.asarray(tangent[inputs[0]]), **node.params)
        elif any(x in tangent for x in inputs):
            total = gate.kernel(*_with_zeros(node, tangent), **node.params)
    else:
        for index, operand in enumerate(inputs):
            moved = tangent.get(operand)
            if moved is None:
                continue
            if gate is MATMUL or gate is EINSUM:  # the product rule
                factors = (*seen[:index], np.asarray(moved), *seen[index + 1 :])
                part = gate.kernel(*factors, **(node.params | {"chain": False}))
            elif isinstance(gate, Op):
                part = _by_transposing(node, index, np.asarray(moved))
            else:
                local = gate.local(index, seen, node.output)
                if not node.is_array and not (local or node.takes(index)):
                    continue
                part = moved if type(local) is float and local == 1.0 else moved * local
            if part is not None:
                total = part if total is None else total + part
    if type(total) is type(like := node.output) is np.ndarray and total.dtype is like.dtype:
        tangent[node] = total if total.shape == like.shape else broadcast_to(total, like.shape)
    elif total is not None:
        tangent[node] = _shaped(node, total)


def _push_forward_masked(node: Any, tangent: dict[Any, Masked], create_graph: bool) -> None:
    """`_push_forward` with masks: an element that does not move stays still, even times inf."""
    gate = node.gate
    moving = {i: tangent[x] for i, x in enumerate(node.inputs) if x in tangent}
    if not moving:
        return
    if isinstance(gate, Op) and gate.linear:
        numbers = {node.inputs[i]: moved.gradient for i, moved in moving.items()}
        masks = {node.inputs[i]: _mask(moved, node.seen[i]) for i, moved in moving.items()}
        parts = [Masked(*[gate(*_with_zeros(node, x), **node.params) for x in (numbers, masks)])]
    else:
        operands, output = node.operands() if create_graph else (node.seen, node.output)
        parts = [
            _by_transposing_masked(node, i, moved, create_graph)
            if isinstance(gate, Op)
            else through(gate, i, operands, output, moved, node.has_constant)
            for i, moved in moving.items()
        ]
    for part in filter(None, parts):
        taken = part.taken if part.taken is True else _shaped(node, 1.0 * (part.taken != 0))
        if type(taken) is float and not taken:
            continue
        part = node.assemble_masked(Masked(_shaped(node, part.gradient), taken))
        tangent[node] = tangent[node] + part if node in tangent else part


def _mask(tangent: Masked, like: Any) -> Any:
    taken = tangent.taken
    if taken is not True and isinstance(taken, Node):
        taken = 1.0 * (taken != 0) if tracing() else taken.snapshot() != 0
    return taken * np.ones(np.shape(like))


def _with_zeros(node: Any, tangent: dict[Any, Any]) -> list[Any]:
    """The tangents of all the inputs at once, or joining n parts would cost n × n."""
    pairs = zip(node.inputs, node.seen)
    return [as_operand(tangent[x]) if x in tangent else np.zeros_like(seen) for x, seen in pairs]


def _rule_as_graph(node: Any, index: int, operands: Any, output: Any) -> tuple[Any, dict[Any, Any]]:
    """An Op's rule is the linear map u ↦ Jᵀu, so the rule's own backward pass is t ↦ Jt.

    This gives u, and the nodes of the rule as `sweep` takes them; none if it ignores u.
    """
    with recording():
        u = Tensor(np.zeros(node.shape, node.dtype))
        share = u.assemble(node.gate.vjp(index, u, operands, output, node.params))
    if not (isinstance(share, Node) and share.requires_grad):
        return u, {}
    return u, empty_gradients(share, skip={node, *node.inputs})


def _by_transposing(node: Any, index: int, tangent: np.ndarray) -> Any:
    u, found = _rule_as_graph(node, index, node.seen, node.output)
    if found:
        sweep(found, tangent)
    return None if found.get(u, NOTHING) is NOTHING else u.assemble(found[u])


def _by_transposing_masked(node: Any, index: int, tangent: Masked, create_graph: bool) -> Any:
    u, found = _rule_as_graph(node, index, *node.operands())
    total = masked_sweep(found, tangent, create_graph).get(u) if found else None
    return total and u.assemble_masked(total)


def _shaped(node: Any, tangent: Any) -> Any:
    """`tangent` as a number or Value for a Value, and with a Tensor's shape for a Tensor."""
    if not node.is_array:
        if isinstance(tangent, Tensor):
            return tangent.to_value()
        return tangent if isinstance(tangent, Value) else float(tangent)
    like = node.output
    if type(tangent) is not np.ndarray:
        tangent = as_tensor(tangent) if isinstance(tangent, Node) else node.assemble(tangent)
    if tangent.shape != like.shape:
        tangent = broadcast_to(tangent, like.shape)
    return tangent if tangent.dtype == like.dtype else tangent.astype(like.dtype)
