"""Reading a graph of gradwire's own Values and Tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from ...autograd import Node
from ...autograd.backward import all_gradients
from ...autograd.node import topological_order
from ...autograd.scope import Group
from ...autograd.tensors.indexing import Patches
from ...nn.parameter import InPlace
from ..traces.operations import Operation, operation_of
from ..traces.trace import Trace, TracedGroup, TracedWire
from .reading import Reading


@np.errstate(all="ignore")
def read_nodes(
    root: Node, names: Mapping[int, str], gradients: bool | str, upstream: Any
) -> Reading:
    """Touches no `.grad`. `names` is keyed by each node's `id`."""
    notes = _why_no_gradients(root) if gradients is True and upstream is None else []
    gradient = all_gradients(root, upstream) if gradients is True and not notes else {}
    order = topological_order(root)
    if gradients == "stored":
        gradient = {node: node.grad for node in order if node.requires_grad}

    wires: dict[Any, Any] = {None: None}
    groups = _Groups({None: None})
    operations: dict[Any, Operation] = {}
    inputs_of = [node.inputs for node in order]
    readers = Counter(chain.from_iterable(inputs_of))
    for node, inputs in zip(order, inputs_of):
        name = str(node.label or names.get(id(node), ""))
        wire = wires[node] = TracedWire(name, node.output, gradient.get(node))
        wire.requires_grad, wire.group = node.requires_grad, groups[node.group]
        if node.gate is None:
            wire.value, wire.trained = None, isinstance(node, InPlace)
            continue
        if node.gate not in operations:
            operations[node.gate] = operation_of(node.gate)
        wire.gate, wire.options = operations[node.gate], node.params or None
        wire.inputs, wire.seen = tuple([wires[x] for x in inputs]), node.seen
        for operand, seen in zip(wire.inputs, wire.seen):
            if operand is not None and operand.value is None:
                operand.value = seen  # a leaf's `.data` may have changed since
        if not wire.gate.built_in:
            wire.slopes = [wire.local(index) for index in range(len(inputs))]
        if wire.gradient is not None:
            wire.shares = [
                gradient.get(x)
                if x not in gradient or (readers[x] == 1 and gradients is True)
                else _share(node, index, x, wire)
                for index, x in enumerate(inputs)
            ]
    if root.gate is None:
        wires[root].value = root.data
    del wires[None], groups[None]
    branched = any(node.branched for node in order)
    return Reading(Trace([*wires.values()], notes, gradients == "stored", branched), wires, groups)


class _Groups(dict[Any, Any]):
    def __missing__(self, group: Group) -> TracedGroup:
        unknown = []
        outer: Group | None = group
        while outer is not None and outer not in self:
            unknown.append(outer)
            outer = outer.parent
        for inner in reversed(unknown):
            self[inner] = TracedGroup(inner.name, inner.kind, self[inner.parent])
        return self[group]


def _why_no_gradients(root: Node) -> list[str]:
    try:
        root.seed()
    except RuntimeError:
        return ["No gradients: nothing was recorded, as under no_grad()."]
    except ValueError:
        return ["No gradients: the output is not one number. Pass upstream=."]
    return []


def _share(node: Node, index: int, operand: Any, wire: TracedWire) -> Any:
    """What `node` sends back to an operand that other gates read too."""
    if type(wire.value) is float and type(wire.seen[index]) is float:
        try:
            share = node.gate.local(index, wire.seen, wire.value) * wire.gradient
            if type(share) is float and share == share:
                return share
        except (ArithmeticError, ValueError, TypeError):
            pass
    share = node.share(index, wire.gradient)
    return share if isinstance(share, Patches) else operand.settle(share)
