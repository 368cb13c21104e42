"""Features: inputs to `fit` that were computed from weights which it also trains."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..autograd import Gate, Node, Tensor, Value
from ..autograd.backward import topological_order
from .evaluation import with_nodes
from .module import Module
from .operands import flattened, nodes_in

_REMEDY = "make the whole computation one model, as in nn.Sequential(encoder, head), and fit that"


class Features:
    """In `fit(head, encoder(X), y)`, the encoder's recorded gates run again at every step.

    So the head always reads, and sends its gradient through, the encoder's present weights.
    Index it like the array of rows that it stands for.
    """

    def __init__(self, model: Module, X: Any, shape: tuple[int, ...]) -> None:
        self.model, self.shape, self.roots = model, shape, nodes_in(X)
        self.cells = flattened(X)
        self.gates = [node for node in _ancestors(self.roots) if node.gate is not None]
        if any(map(_was_a_choice, self.gates)):
            raise ValueError(
                "X was computed from weights that the optimizer trains, with dropout, a mask or "
                f"a branch that cannot be repeated for new weights; {_REMEDY}"
            )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        fresh: dict[int, Any] = {}
        for node in self.gates:
            operands = [
                fresh.get(id(x), x) if x is not None else numbers
                for x, numbers in zip(node.inputs, node.seen)
            ]
            made = node.gate(*operands, **node.params)
            lone = isinstance(node, Value) and isinstance(made, Tensor)
            fresh[id(node)] = made.to_value() if lone else made
        cells = [fresh.get(id(cell), cell) for cell in self.cells]
        return with_nodes(self.model, cells if cells[1:] else cells[0], self.shape)[rows]


def computed_from(data: Any, weights: list[Any]) -> bool:
    """Whether `data` holds a node that is one of the weights, or was made from one."""
    roots = nodes_in(data)
    return bool(roots) and not set(weights).isdisjoint(_ancestors(roots))


def check_targets(y: Any, weights: list[Any]) -> None:
    if computed_from(y, weights):
        raise ValueError(
            "y was computed from weights that the optimizer trains, but fit holds its targets "
            "fixed; to keep them so pass y.detach(), and otherwise write a loop of your own"
        )


def refuse_jit() -> None:
    raise ValueError(f"jit=True cannot reach the weights that X was computed from; {_REMEDY}")


def _ancestors(roots: list[Node]) -> list[Node]:
    found: dict[Node, None] = {}
    for root in roots:
        found |= dict.fromkeys(topological_order(root, found))
    return list(found)


def _was_a_choice(node: Node) -> bool:
    """Whether the gate depends on a draw or a comparison, which the graph keeps only as numbers."""
    if node.branched or (node.group is not None and node.group.kind == "Dropout"):
        return True
    if any(x is not None and x.cut for x in node.inputs):
        return True
    bare = [numbers for x, numbers in zip(node.inputs, node.seen) if x is None]
    return isinstance(node.gate, Gate) and any(
        np.shape(numbers) == np.shape(node.output) != () and np.isin(numbers, (0, 1)).all()
        for numbers in bare
    )
