"""`explain`: both passes through a circuit, written out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..circuit.circuit import Circuit
from ..layout.folding import LIMIT, Groups, fold
from ..readers.roots import read
from . import lines
from .derivation import Derivation
from .evaluation_trace import evaluation_trace
from .legend import legend
from .model import Equation, Sentence, Step, quoted
from .naming import Names, inputs_of, is_tensor, named
from .options import viewed
from .steps import finished, steps_of
from .writing import Document, Passage

MOST_OPEN = 300  # wires; a larger graph steps by group


class Explanation(Document):
    """The `steps` of a `circuit`: text from `str()`, and also `.markdown`, `.latex` and `.save`.

    With `table`, those give the two-column evaluation trace.
    """

    def __init__(self, circuit: Circuit, precision: int = 2, table: bool = False) -> None:
        if circuit.output.gradient is None:
            raise ValueError(f"there is no backward pass to explain. {' '.join(circuit.notes)}")
        super().__init__(precision)
        self.circuit = circuit = named(circuit)
        self._names = names = Names(circuit)
        self._derivation = None if circuit.numbers else Derivation(circuit, names)
        notes = [Passage((), Sentence((quoted(note),))) for note in circuit.notes]
        if table:
            rows = evaluation_trace(circuit, names, self._derivation, precision)
            self.sections = {"": [*notes, rows]}
            return
        whole = 1 < len(circuit.gates) <= 30 and circuit.unfolded
        stages = list(lines.stages_of(circuit, names)) if whole else []
        repeats = not circuit.numbers and len(stages) == len(circuit.gates)  # the forward pass
        opening = [Passage(stages), *notes] if stages and not repeats else notes
        if notation := " ".join(legend(circuit, self.steps, precision)):
            opening.append(Passage((), Sentence((notation,))))
        self.sections = {"": opening, **self._passes()}

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.circuit, False, self.precision, self._derivation, self._names)

    def _passes(self) -> dict[str, list[Passage]]:
        circuit, reverse = self.circuit, self.circuit.forward_from is None
        inputs, *forward = [step for step in self.steps if step.kind in ("inputs", "forward")]
        remarked = any(x.cut or x.remark for wire in circuit.inputs for x in wire.members)
        first = [Passage(inputs.lines, inputs.sentence if remarked else None)]
        if not (circuit.numbers or remarked or any(map(is_tensor, circuit.inputs))):
            first = [Passage((), _listed(inputs.lines))]
        first += [Passage([line for step in forward for line in step.lines])] if forward else []
        second = [
            Passage(step.lines, step.sentence, None if step.kind == "seed" else step.title)
            for step in self.steps[1 + len(forward) :]
        ]
        ends = inputs_of(circuit) if reverse else [circuit.output]
        results = [lines.gradient(wire, self._names) for wire in ends if wire.gradient is not None]
        return {
            "Forward pass": first,
            "Backward pass" if reverse else "Derivatives, carried forward": second,
            "Gradients" if reverse else "Result": [
                Passage([finished(line, self.precision, self._derivation) for line in results])
            ],
        }


def _listed(inputs: Sequence[Equation]) -> Sentence:
    """Inputs with neither numbers nor shapes need no line each."""
    notes = [f" ({line.note})" if line.note else "" for line in inputs]
    parts = [part for line, note in zip(inputs, notes) for part in (", ", line.sides[0], note)]
    return Sentence(("Inputs: ", *parts[1:]))


def explain(
    root: Any,
    *,
    precision: int = 2,
    open: Groups = False,
    close: Groups = False,
    upstream: Any = None,
    detail: str = "gates",
    forward_from: Any = None,
    numbers: bool = True,
    table: bool = False,
) -> Explanation:
    """The chain rule at every wire behind `root`, in symbols and then in numbers.

    - `detail="names"` steps from one named value to the next.
    - `forward_from=x` gives forward mode: each wire's derivative with respect to `x`.
    - `numbers=False` ends each line in a formula.
    - `table=True` gives the evaluation trace: a row for each wire, in two columns.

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
    if upstream is not None and forward_from is not None:
        raise ValueError("upstream= starts a backward pass; leave it out with forward_from=")
    reading = viewed(read(root, upstream=upstream), detail, forward_from, numbers)
    small = reading.trace.size <= MOST_OPEN
    circuit = fold(reading.trace, reading.picked(open or small), reading.picked(close))
    # The note on where forward mode puts its numbers is about a picture.
    circuit.notes[:] = [note for note in circuit.notes if not note.startswith("Forward mode")]
    if circuit.notes and not (open or small) and reading.trace.size <= LIMIT:
        circuit.notes.append("To follow every gate, pass open=True.")
    return Explanation(circuit, precision, table)
