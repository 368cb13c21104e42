"""What Value and Tensor share: a place in the graph."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import gates, pickling
from .operators import Operators
from .scope import Group

_MICROGRAD_OPS = {"sub": "-", "mul": "*", "div": "/", "pow": "**", "neg": "-", "relu": "ReLU"}


class Node(Operators):
    """A wire of the circuit, together with the gate that drives it.

    - `gate` made this node, or is None for a leaf. `params` holds its options, such as an axis.
    - `inputs` has the node on each of the gate's inputs, or None where a bare number was given.
    - `seen` and `output` are the numbers that went in and came out. Later changes to `.data`
      do not reach them, so gradients always belong to the forward pass.
    - `group` is the innermost `ag.group` that the node was made in.
    """

    __slots__ = ("_branched", "gate", "group", "label", "output")
    gate: Any
    group: Group | None
    label: str
    output: Any
    params: Mapping[str, Any] = {}
    requires_grad: bool = True

    if TYPE_CHECKING:
        grad: Any

        @property
        def data(self) -> Any: ...
        @data.setter
        def data(self, data: Any) -> None: ...
        @property
        def inputs(self) -> tuple[Node | None, ...]: ...
        @property
        def seen(self) -> tuple[Any, ...]: ...

    def share(self, index: int, upstream: Any, create_graph: bool = False) -> Any:
        """What goes back along input wire `index`, given the gradient at this node."""
        raise NotImplementedError

    def gather(self, total: Any) -> Any:
        """The sum of this node's shares, in the form in which `share` takes it."""
        return total

    def settle(self, total: Any, create_graph: bool = False) -> Any:
        """The sum of this node's shares as a gradient of its own shape. None is no shares."""
        raise NotImplementedError

    def receive(self, total: Any) -> None:
        """Add the sum of this node's shares to `.grad` at a leaf, and replace it elsewhere."""
        raise NotImplementedError

    def seed(self, upstream: Any = None) -> Any:
        """The gradient that a backward pass from this node starts with."""
        raise NotImplementedError

    def holds(self, numbers: Any) -> bool:
        """Whether `.data` is still what a gate saw."""
        raise NotImplementedError

    def operands(self) -> tuple[Sequence[Any], Any]:
        """The gate's inputs and output as nodes, for rules whose work is itself recorded."""
        return _Operands(self), _unchanged(self, self.output)

    @property
    def branched(self) -> bool:
        """Whether Python has branched on this node, or on one made from it, as `if x > 0` does."""
        return hasattr(self, "_branched")

    def _mark_branched(self) -> None:
        stack: list[Node | None] = [self]
        while stack:
            node = stack.pop()
            if node is not None and not node.branched:
                node._branched = True
                stack += node.inputs

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce(self, topological_order)

    # micrograd's views of the graph

    @property
    def _prev(self) -> tuple[Node, ...]:
        return tuple(node for node in self.inputs if node is not None)

    @property
    def _op(self) -> str:
        if self.gate is gates.power and self.inputs[1] is None and type(self.seen[1]) is float:
            return f"**{self.seen[1]:g}"
        return (_MICROGRAD_OPS.get(self.gate.name) or self.gate.symbol) if self.gate else ""

    def _backward(self) -> None:
        """One step of the backward pass: add this gate's shares to its inputs' `.grad`."""
        upstream = self.settle(self.grad)
        for index, node in enumerate(self.inputs):
            if node is not None and node.requires_grad:
                node.grad = node.settle(node.grad) + node.settle(self.share(index, upstream))


def topological_order(root: Node, skip: Container[Node] = ()) -> list[Node]:
    """Every node that `root` was made from, each after its inputs, in the order of the formula.

    A stack stands in for recursion, so that a graph may be as deep as memory allows.
    """
    order: list[Node] = []
    visited = {root}
    stack = [(root, iter(root.inputs))]
    while stack:
        node, waiting = stack[-1]
        for operand in waiting:
            if operand is not None and operand not in visited and operand not in skip:
                visited.add(operand)
                stack.append((operand, iter(operand.inputs)))
                break
        else:
            stack.pop()
            order.append(node)
    return order


def not_a_label(given: Any, remedy: str) -> TypeError:
    return TypeError(f"after the data comes only a label, as text, got {given!r:.40}; {remedy}")


class _Operands(Sequence[Any]):
    """A node's inputs, or the numbers given in their place. A wide gate checks only those read."""

    def __init__(self, node: Node) -> None:
        self.inputs, self.seen = node.inputs, node.seen

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: Any) -> Any:
        node, numbers = self.inputs[index], self.seen[index]
        return numbers if node is None else _unchanged(node, numbers)


def _unchanged(node: Node, numbers: Any) -> Node:
    if not node.holds(numbers):
        raise RuntimeError(
            f"the .data of {node.label or 'a node'} changed after the forward pass, so a "
            "graph of its gradient would use other numbers; run the forward pass again"
        )
    return node
