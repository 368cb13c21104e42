"""Reading a graph of gradwire's own Values and Tensors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from ...autograd import Node, Tensor
from ...autograd.backward import topological_order
from ...autograd.plumbing.passes import Pass
from ...autograd.scope import Group
from ..traces.operations import ADD, Operation, operation_of
from ..traces.trace import Trace, TracedGroup, TracedWire
from .reading import Reading

SMALL = 2_000  # nodes; a larger graph is never shown in full


@np.errstate(all="ignore")
def read_nodes(
    root: Node, names: Mapping[int, str], gradients: bool | str, upstream: Any
) -> Reading:
    """Touches no `.grad`. `names` is keyed by the `id` of each node, bare array or number."""
    notes = _why_no_gradients(root) if gradients is True and upstream is None else []
    backward = Pass(root, upstream) if gradients is True and not notes else None
    order = backward.order if backward else topological_order(root)
    gradient = backward.gradients if backward else {}
    if gradients == "stored":
        gradient = {node: _copied(node.grad) for node in order if node.requires_grad}
    reader = _Reader(order, names, gradient, backward)
    reader.read(order)
    if root.gate is None:
        reader.wires[root].value = reader.locked(root.snapshot())
    del reader.wires[None], reader.groups[None]
    trace = Trace(reader.order, notes, gradients == "stored", reader.branched)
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
        readers = Counter(chain.from_iterable(map(attrgetter("inputs"), nodes)))
        # Where only one gate reads a node, its share is all of that node's gradient.
        self.forks = {x for x, count in readers.items() if x is not None and count > 1}
        self.nodes = nodes
        self.order: list[TracedWire] = []
        self.branched = False  # whether an `if` tested a node, which marks the leaves behind it
        self.wires: dict[Any, Any] = {None: None}
        self.groups = TracedGroups({None: None})
        self.arrays: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.data: dict[int, TracedWire] = {}

    def read(self, nodes: list[Any]) -> None:
        """This loop may run a million times, so it leaves all that is rare to other methods."""
        wires, groups, forks, gradient_of = self.wires, self.groups, self.forks, self.gradient.get
        operations = {gate: operation_of(gate) for gate in {node.gate for node in nodes} - {None}}
        unread, small = set(), len(nodes) <= SMALL
        for node in nodes:
            name, gradient = node.label or self.names.get(id(node), ""), gradient_of(node)
            name = name if isinstance(name, str) else str(name)  # a `viz.tex` label stays one
            if node.gate is None:
                self.read_leaf(node, name, gradient)
                unread.add(node)
                continue
            gate, inputs, seen, value = operations[node.gate], node.inputs, node.seen, node.output
            if unread and not unread.isdisjoint(inputs):
                for operand, number in zip(inputs, seen):
                    if operand in unread:  # its `.data` may have changed since
                        wires[operand].value = self.locked(number)
                        unread.remove(operand)
            if gate is ADD and inputs[0] is None and not name and self.starts_a_sum(node, small):
                wires[node] = wires[inputs[1]]
                if inputs[1] in forks:  # so what reads the sum gets only a share of the gradient
                    forks.add(node)
                continue
            if len(inputs) == 2:  # most gates have one input or two, and this is faster than `map`
                a, b = inputs
                operands, shares = (wires[a], wires[b]), (gradient_of(a), gradient_of(b))
            elif len(inputs) == 1:
                operands, shares = (wires[inputs[0]],), (gradient_of(inputs[0]),)
            else:
                operands = tuple(map(wires.__getitem__, inputs))
                shares = tuple(map(gradient_of, inputs))
            if gradient is None:
                shares = ()
            elif not (self.backward and forks.isdisjoint(inputs)):
                shares = self.shares(node, gate, gradient)
            group, has_gradient = groups[node.group], node.requires_grad
            wire = wires[node] = TracedWire(
                name, value, gradient, gate, operands, seen, shares, group, has_gradient
            )
            if type(value) is not float:
                self.read_arrays(node, wire)
            if small and not self.names.keys().isdisjoint(map(id, seen)):
                wire.constant_names = [self.names.get(id(number), "") for number in seen]
            if not gate.built_in:  # its rule will not survive pickling
                wire.slopes = [wire.local(index) for index in range(len(inputs))]
            self.order.append(wire)

    def read_leaf(self, node: Any, name: str, gradient: Any) -> None:
        if not name and isinstance(node, Tensor) and node.given(0) is not None:
            name = self.names.get(id(node.given(0)), "")  # of the array that a layer was given
        wire = self.wires[node] = TracedWire(name, None, self.locked(gradient))
        wire.requires_grad, wire.group = node.requires_grad, self.groups[node.group]
        if node.marks:
            wire.trained, wire.cut = node.is_parameter, ".detach()" if node.cut == "detach" else ""
            self.branched |= node.branched
        self.order.append(wire)

    def starts_a_sum(self, node: Any, small: bool) -> bool:
        """Whether this is the `0 + x` that Python's `sum` begins with, and so no gate to show.

        In a large graph a sum of one term stays, so that it folds with the longer sums beside it.
        """
        zero = node.seen[0]
        is_zero = (type(zero) is float or np.ndim(zero) == 0) and zero == 0
        return is_zero and node is not self.root and (small or node in self.added_to)

    @cached_property
    def added_to(self) -> set[Any]:
        return {node.inputs[0] for node in self.nodes if node.gate is ADD.rule}

    def shares(self, node: Any, gate: Operation, upstream: Any) -> tuple[Any, ...]:
        if type(upstream) is float:
            local, seen, output = node.gate.local, node.seen, node.output
            shares = [
                float(local(index, seen, output)) * upstream if x in self.gradient else None
                for index, x in enumerate(node.inputs)
            ]
            if not math.isnan(sum(filter(None, shares))):  # else ask which branches were taken
                return tuple(shares)
        return tuple(self.share(node, gate, index) for index in range(len(node.inputs)))

    def share(self, node: Any, gate: Operation, index: int) -> Any:
        operand = node.inputs[index]
        if operand not in self.gradient:
            return None
        if self.backward is None:
            return operand.as_gradient(node.share(index, self.gradient[node]))
        if operand not in self.forks:
            return self.gradient[operand]
        if gate.slices:  # as a patch: were each x[t] to keep a whole array, T steps would cost T²
            return node.plain_share(index, self.locked(self.gradient[node]))
        return self.backward.share(node, index)

    def read_arrays(self, node: Any, wire: TracedWire) -> None:
        """Lock a Tensor's arrays, and give a wire to each bare array that a variable holds."""
        wire.value, wire.gradient = self.locked(wire.value), self.locked(wire.gradient)
        wire.seen, wire.shares = self.locked(wire.seen), self.locked(wire.shares)
        wire.options = {key: self.locked(x) for key, x in node.params.items()} or None
        inputs = list(wire.inputs)
        for index, seen in enumerate(wire.seen):
            given = id(node.given(index))
            if inputs[index] is None and given in self.names:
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


class TracedGroups(dict[Any, Any]):
    """The TracedGroup for each of the engine's groups, made when it is first asked for."""

    def __missing__(self, group: Group) -> TracedGroup:
        unknown = []
        outer: Group | None = group
        while outer is not None and outer not in self:
            unknown.append(outer)
            outer = outer.parent
        for inner in reversed(unknown):
            began = getattr(inner, "began", 0)  # only a recorded call knows
            self[inner] = TracedGroup(inner.name, inner.kind, self[inner.parent], began)
        return self[group]


def _why_no_gradients(root: Node) -> list[str]:
    try:
        root.seed()
    except RuntimeError:
        return ["No gradients: nothing was recorded, as under no_grad()."]
    except ValueError:
        return ["No gradients: the output is not one number. Pass upstream=."]
    return []
