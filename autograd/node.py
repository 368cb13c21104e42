"""What Value and Tensor share: a place in the graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import gates
from .backward import topological_order
from .operators import Operators
from .plumbing import migration, pickles
from .plumbing.masked import Masked, as_seed, through
from .plumbing.micrograd_views import MicrogradViews
from .plumbing.updates import InPlace
from .scope import Group, leaves_the_graph, tracing

NO_MARKS: frozenset[str] = frozenset()
WEIGHT, FROM_NO_GRAD, DETACHED = (frozenset([mark]) for mark in ("weight", "no_grad", "detach"))
FROM_WEIGHTS = FROM_NO_GRAD | {"from weights"}


class Node(Operators, InPlace, MicrogradViews):
    """A wire of the circuit, together with the gate that drives it.

    - `gate` made this node, or is None for a leaf. `params` holds its options, such as an axis.
    - `inputs` has the node on each of the gate's inputs, or None where a bare number was given.
    - `seen` and `output` are the numbers that went in and came out. Later changes to `.data`
      do not reach them, so gradients always belong to the forward pass.
    - `group` is the innermost `ag.group` that the node was made in.
    - `requires_grad` is False for data, and for what is computed from data alone.
    """

    __slots__ = ("_a", "_grad", "gate", "group", "label", "marks", "output", "requires_grad")
    _a: Any
    _grad: Any
    gate: Any
    group: Group | None
    label: str
    marks: frozenset[str]  # what `is_weight`, `is_parameter`, `cut` and `branched` report
    output: Any
    requires_grad: bool
    params: Mapping[str, Any] = {}
    is_array = False  # True for a Tensor
    numpy_functions = dict(Operators.numpy_functions)  # `tensors/methods.py` adds those for arrays

    if TYPE_CHECKING:  # what Value and Tensor each define in their own way
        data: Any
        grad: Any
        inputs: Any
        seen: Any

        def snapshot(self) -> Any: ...
        def holds(self, numbers: Any) -> bool: ...
        def seed(self, upstream: Any = None) -> Any: ...
        def as_gradient(self, total: Any, create_graph: bool = False) -> Any: ...

    # What has happened to the node

    @property
    def is_weight(self) -> bool:
        """Whether this is a module's parameter, or a leaf that a gradient has been taken for."""
        return "weight" in self.marks

    @property
    def is_parameter(self) -> bool:
        """Whether a module trains this leaf."""
        return "parameter" in self.marks

    @property
    def cut(self) -> str:
        """What cut this leaf off from a graph: "no_grad", "detach", or "" if nothing did."""
        return "no_grad" if "no_grad" in self.marks else "detach" if "detach" in self.marks else ""

    @property
    def branched(self) -> bool:
        """Whether Python has branched on this node, or on one made from it, as `if x > 0` does."""
        return "branched" in self.marks

    def _mark_branched(self) -> None:
        stack: list[Node | None] = [self]
        while stack:
            node = stack.pop()
            if node is not None and "branched" not in node.marks:
                node.marks = node.marks | _BRANCHED if node.marks else _BRANCHED
                stack += node.inputs

    def _detached(self, copy: Any) -> Any:
        copy.label, copy.marks = self.label, DETACHED
        return tracer.detach(copy, self) if (tracer := tracing()) else copy

    # One wire at a time, for pictures and for graphs of the gradient

    def bare_seed(self, upstream: Any = None) -> Any:
        """The numbers that a backward pass from this node starts with."""
        leaves_the_graph("backward")
        upstream = self.seed(upstream)
        return upstream.snapshot() if isinstance(upstream, Node) else upstream

    def has_constant(self, index: int) -> bool:
        """Whether input `index` is a bare number, data, or the result of a comparison."""
        return is_constant(self.inputs[index])

    def share(self, index: int, upstream: Any, create_graph: bool = False) -> Any:
        """What goes back along input wire `index`, in a pass that starts here with `upstream`."""
        seed = as_seed(upstream)
        share = seed and self.masked_share(index, self.assemble_masked(seed), create_graph)
        return share.gradient if share else 0.0 if not self.inputs[index].is_array else None

    def masked_share(self, index: int, upstream: Masked, create_graph: bool = False) -> Any:
        """That share with its mask. With `create_graph` the rule gets nodes, and so is recorded."""
        operands, output = self.operands() if create_graph else (self.seen, self.output)
        return through(self.gate, index, operands, output, upstream, self.has_constant)

    def assemble_masked(self, total: Masked) -> Masked:
        """The sum of this node's shares, in the form in which `masked_share` takes it."""
        return total

    def operands(self) -> tuple[Sequence[Any], Any]:
        """The gate's inputs and output as nodes, for rules whose work is itself recorded."""
        return _Operands(self), _unchanged(self, self.output)

    # Pickle and deepcopy

    def __reduce__(self) -> tuple[Any, ...]:
        leaves_the_graph("copy")
        return pickles.reduce(self, topological_order)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in (*_STORED, "inputs", "seen")}
        state |= {"data": self.snapshot(), "grad": self._grad, "marks": sorted(self.marks)}
        return state | {"attributes": pickles.added_attributes(self)}

    def __setstate__(self, state: Any) -> None:
        state = migration.upgraded_node(self, state)
        self._restore(state)
        self._a, self._grad = state["inputs"], state["grad"]
        self.marks = frozenset(state["marks"]) or NO_MARKS
        for name, held in ({name: state[name] for name in _STORED} | state["attributes"]).items():
            setattr(self, name, held)

    def _restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError


_BRANCHED = frozenset(["branched"])
_STORED = ("gate", "group", "label", "output", "requires_grad")


def is_constant(node: Node | None) -> bool:
    """Whether an input stays as it is when the weights move a little."""
    return node is None or not node.requires_grad or node.gate in gates.COMPARISONS


def marks_under_no_grad(inputs: Sequence[Node | None]) -> frozenset[str]:
    """For a result that keeps no inputs. `w += result` needs to know if weights went into it."""
    for node in inputs:
        if node is not None and ("from weights" in node.marks or node.is_weight):
            return FROM_WEIGHTS
    return FROM_NO_GRAD


def are_two_parameters(a: Any, b: Any) -> bool:
    """`p in parameters` asks whether `p` itself is there, not a weight with the same numbers."""
    return "parameter" in a.marks and a is not b and isinstance(b, Node) and b.is_parameter


class _Operands(Sequence[Any]):
    """A node's inputs, or the bare numbers given in their place.

    Each is checked for changes only as it is read, since a dot gate's rule reads one of many.
    """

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
