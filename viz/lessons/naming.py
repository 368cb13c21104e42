"""What a lesson calls each number: x, ∂f/∂x, and dW for a tensor's gradient."""

from __future__ import annotations

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from ..circuit.circuit import Box, Branch, Circuit, CircuitGate, Wire
from ..layout.picture import printable
from ..traces import escapes
from ..traces.catalog import ANY, ATOM, SUM
from ..traces.numbers import LOWERED, size
from ..traces.summary import Summary
from ..traces.tex import Tex
from .spelling import key, natural
from .symbols import Name, NumberSlot, Term

_OPERATOR = re.compile(r"[-−+*·×^/]|^\d+\.\D")  # PyTorch's 2.weight would read as a product
_HAS_PARTS = re.compile(r"^\d|[-−+*·×^/ ]")
Copied = TypeVar("Copied")
INNER = "vtsrn"  # the letters for a gate's output that has no name, best first


def named(circuit: Circuit) -> Circuit:
    """`circuit` with a name of its own on every wire: those that `Names` uses."""
    names = _distinct_names(circuit)
    if circuit.full_names and all(names[wire] == wire.name for wire in circuit.wires):
        return circuit
    twin = copied(circuit)
    twin.full_names = True  # so that a picture and the lines beside it agree
    for wire, original in zip(twin.wires, circuit.wires):
        wire.name = names[original]
    return twin


def copied(circuit: Circuit) -> Circuit:
    """A circuit whose wires, branches and gates can be changed with no effect on this one."""
    wires = {wire: _copy(wire) for wire in circuit.wires}
    branches = {branch: _copy(branch) for branch in circuit.branches}
    gates = {gate: _copy(gate) for gate in circuit.gates}
    for wire in wires.values():
        wire.gate = wire.gate and gates[wire.gate]
        wire.branches = [branches[branch] for branch in wire.branches]
    for branch in branches.values():
        branch.wire, branch.gate = wires[branch.wire], gates[branch.gate]
    for gate in gates.values():
        gate.inputs = [branches[branch] for branch in gate.inputs]
        gate.outputs = [wires[wire] for wire in gate.outputs]
    twin = _copy(circuit)
    twin.wires, twin.gates, twin.output = [*wires.values()], [*gates.values()], wires[twin.output]
    return twin


def _copy(part: Copied) -> Copied:
    """`copy.copy`, five times as fast."""
    twin = object.__new__(type(part))
    twin.__dict__ = vars(part).copy()
    return twin


def _distinct_names(circuit: Circuit) -> dict[Wire, str]:
    """An equation must tell all wires apart."""
    names = {wire: _cleaned(wire.name) for wire in circuit.wires}
    taken = set(names.values())
    if len(taken) == len(names) and taken.isdisjoint(("", "parameters")):
        return names
    inputs, inner, constants, weights = (fresh(x, taken) for x in ("ucd", INNER, "CKM", "θφψ"))
    if not names[circuit.output]:
        names[circuit.output] = next((name for name in "fL" if name not in taken), "")
    for wire in [*inputs_of(circuit), *(wire for wire in circuit.wires if wire.gate)]:
        source = inner if wire.gate else constants if wire.gradient is None else inputs
        bundle = wire.trained and wire.count > 1 and wire.name == "parameters"
        names[wire] = next(weights) if bundle else names[wire] or next(source)
    names |= _numbered_by_box(circuit, names)
    taken.update(names.values())
    uses: Counter[str] = Counter()
    for wire in circuit.wires:
        name = text = names[wire]
        while text in uses or (text != name and text in taken):
            uses[name] += 1
            text = f"{name}#{uses[name]}"
        uses[text] += 1
        if text != name:
            names[wire] = Tex(text, rf"{name.latex}\#{uses[name]}") if type(name) is Tex else text
    return names


def _numbered_by_box(circuit: Circuit, names: dict[Wire, str]) -> dict[Wire, str]:
    """Where neurons call their weights alike, those of layer 2, neuron 3 are w0[2,3], b[2,3]."""
    boxes: dict[Box | CircuitGate, list[Wire]] = defaultdict(list)
    for wire in circuit.wires:
        if wire.trained and wire.branches and not isinstance(names[wire], Tex):
            reader = wire.branches[0].gate
            if box := reader if reader.traced is None else wire.box:  # closed, or open
                boxes[box].append(wire)
    uses = Counter(names[wire] for weights in boxes.values() for wire in weights)
    alike = {
        box: weights
        for box, weights in boxes.items()
        if len({names[w] for w in weights}) == len(weights)
        and any(uses[names[w]] > 1 for w in weights)
    }
    numbers = _numbers_in([box.path for box in alike])
    return {w: f"{names[w]}[{n}]" for n, weights in zip(numbers, alike.values()) for w in weights}


def _numbers_in(paths: list[str]) -> list[str]:
    """The numbers that tell these boxes apart in a picture, or else 1, 2, 3...

    >>> _numbers_in(["MLP#2/layer 1/neuron 3", "MLP#2/layer 2/neuron 1"]), _numbers_in(["a", "b"])
    (['1,3', '2,1'], ['1', '2'])
    """
    digits = [re.findall(r"\d+", path) for path in paths]
    shared = len(os.path.commonprefix(digits))
    numbers = [",".join(own[shared:]) for own in digits]
    if all(numbers) and len(set(numbers)) == len(numbers):
        return numbers
    return [str(count) for count in range(1, len(paths) + 1)]


def _cleaned(name: str) -> str:
    return name if isinstance(name, Tex) else printable(name).strip()


def fresh(letters: str, taken: Iterable[str]) -> Iterator[str]:
    """v₁, v₂, ... with the first of `letters` that has no numbered name yet, as v1 or v[0] are."""
    keys = set(map(key, taken))
    numbered = {name[0] for name in keys if name[1:2].isdigit()}
    letter = next((letter for letter in letters if letter not in numbered), letters[0])
    for number in itertools.count(1):
        if f"{letter}{number}" not in keys:
            yield letter + str(number).translate(LOWERED)


def inputs_of(circuit: Circuit) -> list[Wire]:
    """w1, w2, w10, i1, i2: each letter where the formula first has it, and then by number.

    A model's weights are in the order of its layers.
    """
    inputs = circuit.inputs
    if any(wire.trained for wire in inputs) and len({wire.box for wire in inputs}) > 1:
        return inputs
    seen: dict[Wire, None] = {}
    waiting = [circuit.output]
    while waiting:
        wire = waiting.pop()
        if wire not in seen:
            seen[wire] = None
            waiting += [branch.wire for branch in wire.gate.inputs[::-1]] if wire.gate else []
    stems: dict[str, list[Wire]] = defaultdict(list)
    for wire in dict.fromkeys([*(wire for wire in seen if wire.gate is None), *inputs]):
        stems[wire.name.rstrip("0123456789₀₁₂₃₄₅₆₇₈₉[]#")].append(wire)
    return [x for alike in stems.values() for x in sorted(alike, key=lambda x: natural(x.name))]


def is_tensor(wire: Wire) -> bool:
    return wire.traced is not None and wire.traced.is_array


def name_for(label: str, slot: NumberSlot | None = None) -> Name:
    binds = SUM if _OPERATOR.search(label) else ATOM
    return Name(label, escapes.name(label), slot, binds, isinstance(label, Tex))


class Names:
    """The names of one circuit's numbers.

    Gradients are those of `top`. That is the output, unless the pass starts from an upstream
    gradient: then it is a loss further on. In forward mode, derivatives are by `start`.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.called, self.output = _distinct_names(circuit), circuit.output
        self.sizes = circuit.size_names  # as in {784: "D"}
        self._values = {
            w: name_for(name, NumberSlot("value", w)) for w, name in self.called.items()
        }
        self._gradients: dict[Wire, Name] = {}
        self._locals: dict[Branch, Name] = {}
        self._shares: dict[Branch, Name] = {}
        self._operands: dict[CircuitGate, list[Term]] = {}
        self.top, self.start = self.called[self.output], ""
        seed = self.output.gradient
        self.from_upstream = seed is not None and not (size(seed) == 1 and seed == 1)
        if (start := circuit.forward_from) is not None:
            alone = (name for wire, name in self.called.items() if wire.traced is start)
            self.start, self.from_upstream = next(alone, start.name or "x"), False
        elif self.from_upstream:
            self.top = self.unused("LJE")

    def unused(self, letters: str) -> str:
        taken = set(self.called.values())
        return next((x for x in letters if x not in taken), "") or next(fresh(letters, taken))

    def value(self, wire: Wire) -> Name:
        return self._values[wire]

    def gradient(self, wire: Wire) -> Name:
        if wire not in self._gradients:
            self._gradients[wire] = self._gradient(wire)
        return self._gradients[wire]

    def _gradient(self, wire: Wire) -> Name:
        slot = NumberSlot("gradient", wire)
        if self.start:
            return _partial(self.called[wire], self.start, slot)
        if is_tensor(wire):
            text, latex = _whole(self.called[wire])
            return Name(f"d{text}", f"d{latex}", slot, typeset=self.value(wire).typeset)
        return _partial(self.top, self.called[wire], slot)

    def local(self, branch: Branch) -> Name:
        if branch not in self._locals:
            self._locals[branch] = self._local(branch)
        return self._locals[branch]

    def _local(self, branch: Branch) -> Name:
        output = branch.gate.output
        name = _partial(self.called[output], self.called[branch.wire], NumberSlot("local", branch))
        side = _side(branch)
        if self.start:
            total = self.called[branch.wire] == self.start and branch.wire.forks
        else:
            total = output is self.output and branch.wire.forks and not self.from_upstream
        if total and not side:
            side = " (direct)"  # or it would read the same as the sum over all paths
        if not side:
            return name
        latex = _qualified(name.latex, escapes.text(side.strip(" ()")))
        return name._replace(text=name.text + side, latex=latex)

    def share(self, branch: Branch) -> Name:
        if branch not in self._shares:
            self._shares[branch] = self._share(branch)
        return self._shares[branch]

    def _share(self, branch: Branch) -> Name:
        """Where a wire does not fork, its one branch carries all of its gradient."""
        whole, slot = self.gradient(branch.wire), NumberSlot("share", branch)
        if not branch.wire.forks:
            return Name(whole.text, whole.latex, slot, ATOM, whole.typeset)
        gate, side = branch.gate, _side(branch)
        through = self.called[gate.output] if len(gate.outputs) == 1 else printable(gate.symbol)
        via = escapes.text("via ") + escapes.name(through) + escapes.text(side)
        text, typeset = f"{whole.text} via {through}{side}", isinstance(through, Tex)
        return Name(text, _qualified(whole.latex, via), slot, ANY, typeset or whole.typeset)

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
        name, value, seen = self.value(branch.wire), branch.wire.value, branch.value
        if seen is value or isinstance(seen, Summary) or isinstance(value, Summary):
            return name
        same = np.array_equal(seen, value, equal_nan=True)
        return name if same else name._replace(slot=NumberSlot("value", branch))


def _partial(top: str, bottom: str, slot: NumberSlot) -> Name:
    above, below = _whole(top), _whole(bottom)
    latex = rf"\frac{{\partial {above[1]}}}{{\partial {below[1]}}}"
    return Name(f"∂{above[0]}/∂{below[0]}", latex, slot, ATOM, Tex in (type(top), type(bottom)))


def _whole(name: str) -> tuple[str, str]:
    """Text and LaTeX, in brackets where a ∂ or a d would seem to apply to a part, as of x*w."""
    latex = escapes.name(name)
    return (f"({name})", f"({latex})") if _HAS_PARTS.search(name) else (name, latex)


def _qualified(latex: str, words: str) -> str:
    return rf"\left.{latex}\right\vert _{{{words}}}"


def _side(branch: Branch) -> str:
    """Tells apart two readings of one wire by one gate, as in x · x."""
    inputs = branch.gate.inputs
    if len(inputs) == 2:
        left, right = inputs
        return "" if left.wire is not right.wire else " (left)" if branch is left else " (right)"
    if not branch.wire.forks or sum(other.wire is branch.wire for other in inputs) == 1:
        return ""
    return f" (input {branch.index + 1})"
