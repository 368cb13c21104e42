"""The lessons that follow single numbers need a circuit of Values with every gate open."""

from __future__ import annotations

from ...autograd import Node, Value
from ..pictures.build import build
from ..pictures.circuit import Circuit
from .naming import name_wires

MAX_WIRES = 20_000


def open_circuit(root: Node, lesson: str, most: int = MAX_WIRES) -> Circuit:
    """The named circuit of `root`. One that is too large is refused before it is all walked."""
    waiting, seen, wires = [root] if isinstance(root, Node) else [], {id(root)}, 0
    while waiting:
        node = waiting.pop()
        if not isinstance(node, Value):
            raise TypeError(f"{lesson} follows single numbers; build it from Values, not Tensors")
        wires += len(node.inputs)
        if wires > most:
            raise ValueError(
                f"{lesson} takes circuits of up to {most:,} wires and this one has more; "
                "try one example or one neuron, or use viz.explain, which steps by group"
            )
        fresh = {id(x): x for x in node.inputs if x is not None and id(x) not in seen}
        seen.update(fresh)
        waiting += fresh.values()
    circuit = build(root)
    if circuit.output.gradient is None:
        raise ValueError(f"{lesson} needs a backward pass. {' '.join(circuit.notes)}")
    name_wires(circuit)
    return circuit
