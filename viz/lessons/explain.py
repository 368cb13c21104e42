"""`explain`: both passes through a circuit, written out."""

from __future__ import annotations

from typing import Any

from ..circuit.circuit import Circuit
from ..layout.folding import LIMIT, Groups, fold
from ..readers.roots import read
from .legend import legend
from .matrices import size_of
from .model import Equation, Sentence, quoted
from .naming import Names, inputs_of
from .steps import stages_of, steps_of
from .symbols import Slot
from .writing import Block, Document

MOST_OPEN = 300  # wires; a larger graph steps by group


class Explanation(Document):
    """The `steps` of a `circuit`: text from `str()`, and also `.markdown`, `.latex` and `.save`."""

    def __init__(self, circuit: Circuit, precision: int = 2) -> None:
        if circuit.output.gradient is None:
            raise ValueError(f"there is no backward pass to explain. {' '.join(circuit.notes)}")
        super().__init__(precision)
        self.circuit, self.steps = circuit, steps_of(circuit, brief=False)
        forward = [step for step in self.steps if step.kind in ("inputs", "forward")]
        backward = [
            Block(step.lines, step.sentence, None if step.kind == "seed" else step.title)
            for step in self.steps[len(forward) :]
        ]
        worked = [line for step in forward[1:] for line in step.lines]
        names = Names(circuit)
        results = [
            Equation("sum", slot, (names.gradient(wire), slot), size_of(wire))
            for wire in inputs_of(circuit)
            if (slot := Slot("gradient", wire)).number is not None
        ]
        whole = 1 < len(circuit.gates) <= 30 and circuit.unfolded
        opening = [Block(list(stages_of(circuit)))] if whole else []
        opening += [Block((), Sentence((quoted(note),))) for note in circuit.notes]
        if notation := " ".join(legend(circuit, self.steps, precision)):
            opening.append(Block((), Sentence((notation,))))
        self.sections = {
            "": opening,
            "Forward pass": [Block(forward[0].lines), *([Block(worked)] if worked else [])],
            "Backward pass": backward,
            "Gradients": [Block(results)],
        }


def explain(
    root: Any,
    *,
    precision: int = 2,
    open: Groups = False,
    close: Groups = False,
    upstream: Any = None,
) -> Explanation:
    """The chain rule at every wire behind `root`, in symbols and then in numbers.

    A large graph steps by group. `open`, `close` and `upstream` are as in `viz.draw`.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> q = x + y
    >>> print(viz.explain(q * z).steps[-1])
    q = x + y
    ∂q/∂x = 1
    ∂f/∂x = ∂f/∂q · ∂q/∂x = −4 · 1 = −4
    ∂q/∂y = 1
    ∂f/∂y = ∂f/∂q · ∂q/∂y = −4 · 1 = −4
    Add distributes: each input gets the upstream gradient unchanged.
    """
    reading = read(root, upstream=upstream)
    small = reading.trace.size <= MOST_OPEN
    circuit = fold(reading.trace, reading.picked(open or small), reading.picked(close))
    if circuit.notes and not (open or small) and reading.trace.size <= LIMIT:
        circuit.notes.append("To follow every gate, pass open=True.")
    return Explanation(circuit, precision)
