"""The one list of steps that the text, the LaTeX, the page and the worksheets all read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...autograd import gates
from ..circuit.circuit import Branch, Circuit, CircuitGate, Wire
from ..traces.operations import SUM
from . import matrices, sentences
from .model import Equation, Sentence, Step, quoted
from .naming import Names, inputs_of, is_tensor
from .notation import pieces
from .symbols import Call, Slot, Term, call, local_derivative, with_numbers

MAX_LINES = 12  # of a step that has a line for each of many wires


def steps_of(circuit: Circuit, brief: bool = True) -> list[Step]:
    """Both passes through `circuit`, a gate at a time. Wires without a name are given one.

    A fork has a step of its own, as soon as the last of its branches has come back. A `brief`
    step has no more lines than fit on a card.
    """
    names = Names(circuit)
    steps = [_inputs(circuit, names), *(_forward(gate, names) for gate in circuit.gates)]
    steps.append(_seed(circuit.output, names))
    arrived: Counter[Wire] = Counter()
    for gate in reversed(circuit.gates):
        branches = _carrying(gate.inputs)
        if branches:
            steps.append(_backward(gate, branches, names))
        for wire in (branch.wire for branch in branches):
            arrived[wire] += 1
            if wire.forks and arrived[wire] == len(_carrying(wire.branches)):
                steps.append(_fork(wire, names))
    return list(map(_shortened, steps)) if brief else steps


def _carrying(branches: Sequence[Branch]) -> list[Branch]:
    return [b for b in branches if b.wire.gradient is not None and b.share is not None]


def _inputs(circuit: Circuit, names: Names) -> Step:
    wires = inputs_of(circuit)
    return Step(
        "inputs",
        Sentence(("Inputs",)),
        tuple(_given(wire, names) for wire in wires),
        (Sentence(("The forward pass starts from the inputs, and works out each gate in turn.",)),),
        wires=tuple(wire.id for wire in wires),
        reveals=tuple(Slot("value", wire) for wire in wires),
    )


def _given(wire: Wire, names: Names) -> Equation:
    slot = Slot("value", wire)
    return Equation("value", slot, (names.value(wire), slot), matrices.size_of(wire))


def operation(gate: CircuitGate, operands: Sequence[Term]) -> Term:
    """What the gate computes from `operands`."""
    assert gate.traced is not None
    if is_tensor(gate.output):
        return matrices.operation(gate.traced, operands)
    return call(gate.traced.gate.rule, *operands)


def _title(gate: CircuitGate, names: Names) -> Sentence:
    if gate.traced is None:
        return Sentence((quoted(_called(gate)),))
    equation = Call("=", (names.value(gate.output), operation(gate, names.operands(gate))))
    return Sentence((equation,))


def _called(fold: CircuitGate) -> str:
    """As in "layer 1: neuron 1…16, 16 times"."""
    words = ", ".join(filter(None, (fold.symbol, fold.detail)))
    return f"{fold.box.name}: {words}" if fold.box else words


def _forward(gate: CircuitGate, names: Names) -> Step:
    if gate.traced is None:
        given = [_given(wire, names) for wire in gate.outputs]
        lines = tuple(x._replace(note=f"{x.note} from {_called(gate)}".strip()) for x in given)
    else:
        wire, symbolic = gate.output, operation(gate, names.operands(gate))
        result = Slot("value", wire)
        worked = () if is_tensor(wire) else (with_numbers(symbolic, {}),)
        note = matrices.forward_shapes(gate.traced) if is_tensor(wire) else ""
        lines = (Equation("value", result, (names.value(wire), symbolic, *worked, result), note),)
    return Step(
        "forward",
        _title(gate, names),
        lines,
        gate=gate.id,
        wires=tuple(wire.id for wire in gate.outputs),
        branches=tuple(branch.id for branch in gate.inputs),
        reveals=tuple(Slot("value", wire) for wire in gate.outputs),
    )


def _seed(output: Wire, names: Names) -> Step:
    slot, name = Slot("gradient", output), names.value(output)
    words = ("The backward pass starts at the output: nudge ", name, ", and it moves just as much.")
    if np.size(output.value) != 1:
        words = (name, " is not one number, so the pass starts from an upstream gradient.")
    then = " From here back, each gate passes on its upstream gradient times its local derivative."
    return Step(
        "seed",
        Sentence(("Start at the output",)),
        (Equation("chain", slot, (names.gradient(output), slot), matrices.size_of(output)),),
        (Sentence((*words, then)),),
        wires=(output.id,),
        reveals=(slot,),
    )


def _backward(gate: CircuitGate, branches: list[Branch], names: Names) -> Step:
    if gate.traced is None:
        lines = [_through_fold(branch, names) for branch in branches]
        said = (sentences.for_fold(gate),)
    elif is_tensor(gate.output) or any(is_tensor(branch.wire) for branch in branches):
        lines = [matrices.rule(branch, names) for branch in branches]
        words = sentences.general(gate, names.operands(gate)).parts
        said = (Sentence((*words, *matrices.broadcasts(branches, names))),)
    else:
        lines = [line for b in branches for line in (_local(b, names), _chain(b, names))]
        said = sentences.for_scalars(gate, names.operands(gate))
    reveals = [Slot("share", branch) for branch in branches]
    reveals += [Slot("local", branch) for branch in branches if branch.local is not None]
    reveals += [Slot("gradient", branch.wire) for branch in branches if not branch.wire.forks]
    return Step(
        "backward",
        _title(gate, names),
        tuple(lines),
        said,
        gate.id,
        tuple(wire.id for wire in gate.outputs),
        tuple(branch.id for branch in branches),
        tuple(reveals),
    )


def _local(branch: Branch, names: Names) -> Equation:
    """∂q/∂x = y = 5: the gate's own rule in symbols, with the numbers put in, and worked out."""
    gate, result = branch.gate, Slot("local", branch)
    assert gate.traced is not None
    operands = names.operands(gate)
    rule = local_derivative(gate.traced.gate.rule, branch.index, operands)
    if isinstance(rule, float):
        return Equation("local", result, (names.local(branch), rule))
    sides: list[Term] = [names.local(branch)]
    if rule is not None:
        worked = with_numbers(rule, {operation(gate, operands): Slot("value", gate.output)})
        sides += [rule] if isinstance(worked, Slot) or worked == rule else [rule, worked]
    return Equation("local", result, (*sides, result))


def _chain(branch: Branch, names: Names) -> Equation:
    """∂f/∂x = ∂f/∂q · ∂q/∂x = −4 · 1 = −4"""
    product = call(gates.chain, names.gradient(branch.gate.output), names.local(branch))
    gate, result, worked = branch.gate, Slot("share", branch), with_numbers(product, {})
    if gate.traced is not None and not gate.output.branches:
        # At the output, ∂f/∂q would stand on both sides, so write its rule on the right.
        rule = local_derivative(gate.traced.gate.rule, branch.index, names.operands(gate))
        if rule is not None:
            product = call(gates.chain, names.gradient(gate.output), rule)
    return Equation("chain", result, (names.share(branch), product, worked, result))


def _through_fold(branch: Branch, names: Names) -> Equation:
    if branch.local is not None and len(branch.gate.outputs) == 1:
        return _chain(branch, names)
    result = Slot("share", branch)
    return Equation("chain", result, (names.share(branch), result), matrices.size_of(branch.wire))


def _fork(wire: Wire, names: Names) -> Step:
    branches, result = _carrying(wire.branches), Slot("gradient", wire)
    shares = call(SUM.rule, *map(names.share, branches))
    sides: list[Term] = [shares] if len(branches) <= 4 else [f"the sum of {len(branches)} branches"]
    if np.ndim(wire.value) == 0 and len(branches) <= MAX_LINES:
        sides.append(with_numbers(shares, {}))
    name = names.value(wire)
    uses = "twice" if len(wire.branches) == 2 else f"{len(wire.branches)} times"
    return Step(
        "fork",
        Sentence(("Fork at ", name)),
        (Equation("sum", result, (names.gradient(wire), *sides, result), matrices.size_of(wire)),),
        (Sentence((name, f" is used {uses}, so its branches add up.")),),
        wires=(wire.id,),
        branches=tuple(branch.id for branch in branches),
        reveals=(result,),
    )


def _shortened(step: Step) -> Step:
    if len(step.lines) <= MAX_LINES + 2:
        return step
    more = Equation("more", None, (f"… and {len(step.lines) - MAX_LINES} more",))
    return replace(step, lines=(*step.lines[:MAX_LINES], more))


def stages_of(circuit: Circuit) -> Iterator[Equation]:
    """The circuit as a formula, such as f = (x + y) · z. A fork or a long part keeps its name."""
    names = Names(circuit)
    inlined: dict[Term, Term] = {}
    for gate in circuit.gates:
        if gate.traced is not None:
            wire = gate.output
            term = operation(gate, [inlined.get(x, x) for x in names.operands(gate)])
            read_by_gate = len(wire.branches) == 1 and wire.branches[0].gate.traced is not None
            if read_by_gate and len(pieces(term)) < 30:
                inlined[names.value(wire)] = term
            else:
                yield Equation("value", Slot("value", wire), (names.value(wire), term))
