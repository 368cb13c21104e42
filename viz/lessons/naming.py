"""What a lesson calls each number: x, ∂f/∂x, and dW for a tensor's gradient."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..circuit.circuit import Branch, Circuit, CircuitGate, Wire
from ..layout.picture import printable
from . import tex
from .symbols import Name, Slot, Term

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def name_wires(circuit: Circuit) -> None:
    """Give each wire a name of its own, since an equation must tell them all apart."""
    taken = {wire.name for wire in circuit.wires}
    inputs, inner, constants, weights = (_fresh(letter, taken) for letter in "uvCθ")
    if not circuit.output.name:
        circuit.output.name = next((name for name in "fL" if name not in taken), "")
    for wire in [*inputs_of(circuit), *(wire for wire in circuit.wires if wire.gate)]:
        fresh = inner if wire.gate else constants if wire.gradient is None else inputs
        bundle = wire.trained and wire.count > 1 and wire.name == "parameters"
        wire.name = next(weights) if bundle else printable(wire.name).strip() or next(fresh)
    uses: Counter[str] = Counter()
    for wire in circuit.wires:
        name = wire.name
        while wire.name in uses or (wire.name != name and wire.name in taken):
            uses[name] += 1
            wire.name = f"{name}#{uses[name]}"
        uses[wire.name] += 1


def _fresh(letter: str, taken: set[str]) -> Iterator[str]:
    names = (letter + str(n).translate(_LOWERED) for n in itertools.count(1))
    return (name for name in names if name not in taken)


def inputs_of(circuit: Circuit) -> list[Wire]:
    """The input wires in the order in which the formula names them, or a model's layers do."""
    if any(wire.trained for wire in circuit.wires):
        return circuit.inputs
    seen: dict[Wire, None] = {}
    waiting = [circuit.output]
    while waiting:
        wire = waiting.pop()
        if wire not in seen:
            seen[wire] = None
            waiting += [branch.wire for branch in wire.gate.inputs[::-1]] if wire.gate else []
    return [wire for wire in seen if wire.gate is None]


def is_tensor(wire: Wire) -> bool:
    return wire.traced is not None and wire.traced.is_array


class Names:
    """The names of one circuit's numbers."""

    def __init__(self, circuit: Circuit) -> None:
        name_wires(circuit)
        self.output = circuit.output
        self._operands: dict[CircuitGate, list[Term]] = {}

    def value(self, wire: Wire) -> Name:
        return Name(wire.name, tex.name(wire.name), Slot("value", wire))

    def gradient(self, wire: Wire) -> Name:
        slot = Slot("gradient", wire)
        if is_tensor(wire):
            text, latex = _whole(wire.name)
            return Name(f"d{text}", f"d{latex}", slot)
        return Name(*_partial(self.output, wire), slot)

    def local(self, branch: Branch) -> Name:
        text, latex = _partial(branch.gate.output, branch.wire)
        side = _side(branch)
        if not side and branch.wire.forks and branch.gate.output is self.output:
            side = " (direct)"  # or it would read the same as the sum over all branches
        latex = _qualified(latex, tex.text(side.strip(" ()"))) if side else latex
        return Name(text + side, latex, Slot("local", branch))

    def share(self, branch: Branch) -> Name:
        """Where a wire does not fork, its one branch carries all of its gradient."""
        text, latex, _ = self.gradient(branch.wire)
        if branch.wire.forks:
            gate = branch.gate
            through = gate.output.name if len(gate.outputs) == 1 else gate.symbol
            text += f" via {through}{_side(branch)}"
            via = tex.text("via ") + tex.name(through) + tex.text(_side(branch))
            latex = _qualified(latex, via)
        return Name(text, latex, Slot("share", branch))

    def operands(self, gate: CircuitGate) -> list[Term]:
        """A name for each wire into the gate, and each constant as itself."""
        if gate not in self._operands:
            assert gate.traced is not None
            wires = {branch.index: self._operand(branch) for branch in gate.inputs}
            seen = enumerate(gate.traced.seen)
            self._operands[gate] = [wires.get(i) or np.asarray(x, float).item() for i, x in seen]
        return self._operands[gate]

    def _operand(self, branch: Branch) -> Name:
        """If a leaf's `.data` changed between two readings, each gate keeps the number it saw."""
        name, value = self.value(branch.wire), branch.wire.value
        same = branch.value is value or np.array_equal(branch.value, value, equal_nan=True)
        return name if same else name._replace(slot=Slot("value", branch))


def _partial(top: Wire, bottom: Wire) -> tuple[str, str]:
    above, below = _whole(top.name), _whole(bottom.name)
    return f"∂{above[0]}/∂{below[0]}", rf"\frac{{\partial {above[1]}}}{{\partial {below[1]}}}"


@lru_cache(maxsize=4096)
def _whole(name: str) -> tuple[str, str]:
    """Text and LaTeX, in brackets where a ∂ or a d would seem to apply to a part, as of x*w."""
    if re.search(r"^\d|[-−+*·×^/ ]", name):
        return f"({name})", f"({tex.name(name)})"
    return name, tex.name(name)


def _qualified(latex: str, words: str) -> str:
    return rf"\left.{latex}\right\vert _{{{words}}}"


def _side(branch: Branch) -> str:
    """Tells apart two readings of one wire by one gate, as in x · x."""
    inputs = branch.gate.inputs
    if not branch.wire.forks or sum(other.wire is branch.wire for other in inputs) == 1:
        return ""
    if len(inputs) == 2:
        return " (left)" if branch is inputs[0] else " (right)"
    return f" (input {branch.index + 1})"
