"""Whether a graph is small enough for a lesson that shows every gate."""

from __future__ import annotations

from ...autograd import Node
from ..pictures.build import build
from ..pictures.circuit import Circuit
from .naming import is_tensor, name_wires

MAX_WIRES = 20_000


def is_within(root: Node, most: int) -> bool:
    """Whether the gates behind `root` have at most `most` inputs. A huge graph is not walked."""
    waiting, seen, wires = [root] if isinstance(root, Node) else [], {id(root)}, 0
    while waiting:
        inputs = waiting.pop().inputs
        wires += len(inputs)
        if wires > most:
            return False
        fresh = {id(x): x for x in inputs if x is not None and id(x) not in seen}
        seen.update(fresh)
        waiting += fresh.values()
    return True


def open_circuit(root: Node, lesson: str, most: int) -> Circuit:
    """The named circuit of `root`, for a lesson that follows single numbers through every gate."""
    if not is_within(root, most):
        raise ValueError(
            f"{lesson} takes circuits of up to {most:,} operands (about {most // 2:,} gates) "
            "and this one has more; try one example or one neuron, or viz.explain, which folds"
        )
    circuit = build(root)
    if any(map(is_tensor, circuit.wires)):
        raise TypeError(f"{lesson} follows single numbers; build it from Values, not Tensors")
    if circuit.output.gradient is None:
        raise ValueError(f"{lesson} needs a backward pass. {' '.join(circuit.notes)}")
    name_wires(circuit)
    return circuit
