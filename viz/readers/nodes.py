"""Reading a graph of gradwire's own Values and Tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from ...autograd import Node
from ...autograd.backward import topological_order
from ...autograd.plumbing.passes import Pass
from ...autograd.scope import Group
from ..traces.operations import ADD, Operation, operation_of
from ..traces.trace import Trace, TracedGroup, TracedWire
from .reading import Reading


@np.errstate(all="ignore")
def read_nodes(
    root: Node, names: Mapping[int, str], gradients: bool | str, upstream: Any
) -> Reading:
    """Touches no `.grad`. `names` is keyed by the `id` of each node, bare array or number."""
    notes = _why_no_gradients(root) if gradients is True and upstream is None else []
    backward = Pass(root, upstream) if gradients is True and not notes else None
    order = backward._order if backward else topological_order(root)
    gradient = backward.gradients if backward else {}
    if gradients == "stored":
        gradient = {node: _copied(node.grad) for node in order if node.requires_grad}
    reader = _Reader(order, names, gradient, backward)
    for node, inputs in zip(order, reader.inputs):
        if node.gate is None:
            reader.read_leaf(node)
        else:
            reader.read_gate(node, inputs)
    if root.gate is None:
        reader.wires[root].value = reader.locked(root.frozen())
    del reader.wires[None], reader.groups[None]
    # Branching on a node marks all that it was made from, so the leaves are enough to ask.
    branched = any(node.branched for node in reader.leaves)
    trace = Trace(reader.order, notes, gradients == "stored", branched)
    return Reading(trace, reader.wires, reader.groups)


class _Reader:
    def __init__(
        self,
        nodes: list[Any],
        names: Mapping[int, str],
        gradient: dict[Any, Any],
        backward: Pass | None,
    ) -> None:
        self.names, self.gradient, self.backward, self.root = names, gradient, backward, nodes[-1]
        self.inputs = [node.inputs for node in nodes]
        readers = Counter(chain.from_iterable(self.inputs))
        # Where only one gate reads a node, its share is all of that node's gradient.
        self.forks = {x for x, count in readers.items() if x is not None and count > 1}
        self.order: list[TracedWire] = []
        self.leaves: list[Any] = []
        self.wires: dict[Any, Any] = {None: None}
        self.groups = _Groups({None: None})
        self.operations: dict[Any, Operation] = {}
        self.arrays: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.data: dict[int, TracedWire] = {}

    def name(self, node: Any) -> str:
        """A label is passed on whole, since one from `viz.tex` is more than its text."""
        name = node.label or self.names.get(id(node), "")
        return name if isinstance(name, str) else str(name)

    def read_leaf(self, node: Any) -> None:
        """Its value is what its first reader saw, since `.data` may have changed since."""
        wire = TracedWire(self.name(node), None, self.locked(self.gradient.get(node)))
        wire.requires_grad, wire.trained = node.requires_grad, node.is_parameter
        wire.group, wire.cut = self.groups[node.group], ".detach()" if node.cut == "detach" else ""
        self.wires[node] = wire
        self.order.append(wire)
        self.leaves.append(node)

    def read_gate(self, node: Any, inputs: tuple[Any, ...]) -> None:
        gate = self.operations.get(node.gate)
        if gate is None:
            gate = self.operations[node.gate] = operation_of(node.gate)
        name, seen, gradient = self.name(node), node.seen, self.gradient.get(node)
        operands = tuple(map(self.wires.__getitem__, inputs))
        if type(node.output) is not float:
            seen = tuple(map(self.locked, seen))
        for operand, number in zip(operands, seen):
            if operand is not None and operand.value is None:
                operand.value = number
        if gate is ADD and inputs[0] is None and not name and self.starts_a_sum(node):
            self.wires[node] = operands[1]
            if (
                inputs[1] in self.forks
            ):  # what reads the sum gets only a share of the term's gradient
                self.forks.add(node)
            return
        shares: Any = ()
        if gradient is not None and self.backward and self.forks.isdisjoint(inputs):
            shares = [x and x.gradient for x in operands]
        elif gradient is not None:
            shares = [self.share(node, gate, index, x) for index, x in enumerate(inputs)]
        group = self.groups[node.group]
        wire = TracedWire(name, node.output, gradient, gate, operands, seen, shares, group)
        wire.requires_grad = node.requires_grad
        if type(node.output) is not float:
            self.read_arrays(node, wire)
        if None in operands:
            for index, number in enumerate(node.seen):
                if id(number) in self.names and operands[index] is None:
                    wire.constant_names = [self.names.get(id(x), "") for x in node.seen]
        if not gate.built_in:  # its rule will not survive pickling
            wire.slopes = [wire.local(index) for index in range(len(inputs))]
        self.wires[node] = wire
        self.order.append(wire)

    def starts_a_sum(self, node: Any) -> bool:
        """Whether this is the `0 + x` that Python's `sum` begins with, and so no gate to show."""
        zero = node.seen[0]
        is_zero = (type(zero) is float or np.ndim(zero) == 0) and zero == 0
        return is_zero and node is not self.root

    def share(self, node: Any, gate: Operation, index: int, operand: Any) -> Any:
        if operand not in self.gradient:
            return None
        if self.backward is None:
            return self.locked(operand.settle(node.share(index, self.gradient[node])))
        if operand not in self.forks:
            return self.wires[operand].gradient
        if gate.slices:  # as a patch: were each x[t] to keep a whole array, T steps would cost T²
            return node.plain_share(index, self.locked(self.gradient[node]))
        return self.locked(self.backward.share(node, index))

    def read_arrays(self, node: Any, wire: TracedWire) -> None:
        """Lock a Tensor's arrays, and give a wire to each bare array that a variable holds."""
        wire.value, wire.gradient = self.locked(wire.value), self.locked(wire.gradient)
        wire.options = {key: self.locked(x) for key, x in node.params.items()} or None
        inputs = list(wire.inputs)
        for index, seen in enumerate(wire.seen):
            given = id(node.given(index)) if inputs[index] is None else None
            if given in self.names:
                known = self.data.get(given)
                if known is None or not np.array_equal(known.value, seen, equal_nan=True):
                    known = TracedWire(self.names[given], seen, requires_grad=False)
                    self.data[given] = known
                    self.order.append(known)
                inputs[index] = known
        wire.inputs = tuple(inputs)

    def locked(self, numbers: Any) -> Any:
        """A view that cannot be written to, since the graph goes on using the array itself."""
        if type(numbers) is tuple:
            return tuple(map(self.locked, numbers))
        if not isinstance(numbers, np.ndarray):
            return numbers
        if id(numbers) not in self.arrays:
            view = numbers.view()
            view.flags.writeable = False
            self.arrays[id(numbers)] = numbers, view
        return self.arrays[id(numbers)][1]


def _copied(numbers: Any) -> Any:
    return numbers.copy() if isinstance(numbers, np.ndarray) else numbers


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
