"""The one list of steps that the text, the LaTeX, the page and the worksheets all read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..circuit.circuit import Branch, Circuit, CircuitGate, Wire
from . import lines, matrices, sentences
from .derivation import Derivation, in_symbols, symbolic
from .lines import MAX_LINES, carrying
from .model import Equation, Sentence, Step, quoted, shown
from .naming import Names, inputs_of, name_for
from .notation import EQUALS, LIST
from .probabilities import asides
from .symbols import NumberSlot, Term, call


def steps_of(
    circuit: Circuit,
    brief: bool = True,
    precision: int = 2,
    derivation: Derivation | None = None,
    names: Names | None = None,
) -> list[Step]:
    """Both passes through `circuit`, a gate at a time. Wires are called as `named` calls them.

    A fork has a step of its own, as soon as the last of its branches has come back. A `brief`
    step has no more lines than fit on a card.
    """
    names = names or Names(circuit)
    titles = {gate: _title(gate, names) for gate in circuit.gates}
    steps = [_inputs(circuit, names), *(_forward(g, titles[g], names) for g in circuit.gates)]
    second_pass = _backward_pass if circuit.forward_from is None else _tangent_pass
    steps += second_pass(circuit, titles, names)
    if not circuit.numbers:
        steps = in_symbols(steps, derivation or Derivation(circuit, names))
    elif precision != 2 or any(x.theirs is not None for w in circuit.wires for x in w.members[:1]):
        steps = [replace(x, lines=tuple(finished(y, precision) for y in x.lines)) for x in steps]
    return list(map(_shortened, steps)) if brief else steps


def finished(line: Equation, precision: int, derivation: Derivation | None = None) -> Equation:
    """In symbols; or at this precision, with what a student's engine found if that differs."""
    if derivation:
        return symbolic(line, derivation)
    result, note = line.result, line.note
    if isinstance(result, NumberSlot) and result.kind in ("gradient", "share"):
        wire = result.of if result.kind == "gradient" else result.of.wire
        whole = result.kind == "gradient" or not wire.forks
        if whole and wire.traced is not None and wire.traced.theirs is not None:
            note = f"{note}   but your engine has {shown(wire.traced.theirs, precision)}".strip()
    same = (note, precision) == (line.note, line.precision)
    return line if same else replace(line, note=note, precision=precision)


def _inputs(circuit: Circuit, names: Names) -> Step:
    wires = inputs_of(circuit)
    said = Sentence(("The forward pass starts from the inputs, and works out each gate in turn.",))
    for wire in wires:
        if wire.traced is not None and wire.traced.cut:
            said = said.then(" No gradient goes back past ", names.value(wire), ", which was cut")
            said = said.then(" from the graph at ", quoted(wire.traced.cut), ".")
        if wire.traced is not None and wire.traced.remark:
            said = said.then(" ", quoted(wire.traced.remark))
    return Step(
        "inputs",
        Sentence(("Inputs",)),
        tuple(lines.given(wire, names) for wire in wires),
        (said,),
        wires=tuple(wire.id for wire in wires),
        reveals=tuple(NumberSlot("value", wire) for wire in wires),
    )


def _title(gate: CircuitGate, names: Names) -> Sentence:
    if gate.traced is None:
        return Sentence((quoted(_called(gate)),))
    results = [names.value(wire) for wire in gate.outputs]
    left = results[0] if len(results) == 1 else call(LIST, *results)
    return Sentence((call(EQUALS, left, lines.operation(gate, names.operands(gate))),))


def _called(fold: CircuitGate) -> str:
    """As in "layer 1: neuron 1…16, 16 times"."""
    words = ", ".join(filter(None, (fold.symbol, fold.detail)))
    return f"{fold.box.name}: {words}" if fold.box else words


def _forward(gate: CircuitGate, title: Sentence, names: Names) -> Step:
    if gate.traced is None or len(gate.outputs) > 1:
        given = [lines.given(wire, names) for wire in gate.outputs]
        written = [replace(x, note=f"{x.note} from {_called(gate)}".strip()) for x in given]
    else:
        written = [*asides(gate, names), lines.value(gate.output, names)]
    return Step(
        "forward",
        title,
        tuple(written),
        gate=gate.id,
        wires=tuple(wire.id for wire in gate.outputs),
        branches=tuple(branch.id for branch in gate.inputs),
        reveals=tuple(NumberSlot("value", wire) for wire in gate.outputs),
    )


def _backward_pass(
    circuit: Circuit, titles: dict[CircuitGate, Sentence], names: Names
) -> Iterator[Step]:
    yield _seed(circuit.output, names)
    waiting = Counter(branch.wire for branch in carrying(circuit.branches))
    for gate in reversed(circuit.gates):
        branches, cut = carrying(gate.inputs), gate.traced and gate.traced.cut
        if branches:
            yield _backward(gate, branches, titles[gate], names)
        elif cut:
            said = sentences.for_cut(cut).then(*sentences.remarks(gate))
            yield Step("backward", titles[gate], (), (said,), gate.id, (gate.output.id,))
        for wire in (branch.wire for branch in branches):
            waiting[wire] -= 1
            if wire.forks and not waiting[wire]:
                yield _fork(wire, names)


def _seed(output: Wire, names: Names) -> Step:
    slot, name = NumberSlot("gradient", output), names.value(output)
    words = ("The backward pass starts at the output: nudge ", name, ", and it moves just as much.")
    if names.from_upstream:
        start = "The pass starts from a given upstream gradient: that of some loss "
        words = (start, name_for(names.top), " further on, with respect to ", name, ".")
    then = " From here back, each gate passes on its upstream gradient times its local derivative."
    line = Equation("chain", slot, (names.gradient(output), slot), matrices.size_of(output, names))
    return Step(
        "seed",
        Sentence(("Start at the output",)),
        (line,),
        (Sentence((*words, then)),),
        wires=(output.id,),
        reveals=(slot,),
    )


def _backward(gate: CircuitGate, branches: list[Branch], title: Sentence, names: Names) -> Step:
    if gate.traced is not None and lines.on_arrays(gate):
        written = [matrices.rule(branch, names) for branch in branches]
        general = sentences.general(gate, names.operands(gate))
        said = (general.then(*matrices.broadcasts(branches, names)),)
    else:
        written = [line for branch in branches for line in lines.chain_rule(branch, names)]
        if gate.traced is None:
            said = (sentences.for_fold(gate),)
        else:
            said = sentences.for_scalars(gate, names.operands(gate))
    if remarks := sentences.remarks(gate):
        said = tuple(sentence.then(*remarks) for sentence in said)
    reveals = [NumberSlot("share", branch) for branch in branches]
    reveals += [NumberSlot("local", branch) for branch in branches if branch.local is not None]
    reveals += [NumberSlot("gradient", b.wire) for b in branches if not b.wire.forks]
    return Step(
        "backward",
        title,
        tuple(written),
        said,
        gate.id,
        tuple(wire.id for wire in gate.outputs),
        tuple(branch.id for branch in branches),
        tuple(reveals),
    )


def _fork(wire: Wire, names: Names) -> Step:
    name = names.value(wire)
    uses = "twice" if len(wire.branches) == 2 else f"{len(wire.branches)} times"
    said, live = f" is used {uses}, so its branches add up.", len(carrying(wire.branches))
    if live < len(wire.branches):
        which = "one use sends" if live == 1 else f"{live} uses send"
        said = f" is used {uses}, but only {which} a gradient back."
    return Step(
        "fork",
        Sentence(("Fork at ", name)),
        (lines.fork(wire, names),),
        (Sentence((name, said)),),
        wires=(wire.id,),
        branches=tuple(branch.id for branch in carrying(wire.branches)),
        reveals=(NumberSlot("gradient", wire),),
    )


def _seeded(circuit: Circuit) -> list[Wire]:
    """The wires whose derivatives forward mode starts with."""
    inner = [w for w in circuit.wires if w.gate and w.traced is circuit.forward_from]
    return [*(wire for wire in inputs_of(circuit) if wire.gradient is not None), *inner]


def _tangent_pass(
    circuit: Circuit, titles: dict[CircuitGate, Sentence], names: Names
) -> Iterator[Step]:
    seeds, start = _seeded(circuit), name_for(names.start)
    words: list[Term] = ["Forward mode nudges ", start, " and holds the other inputs still. From "]
    words.append("there on, each gate adds up its inputs' derivatives times its local derivatives.")
    yield Step(
        "seed",
        Sentence(("Start at ", start)),
        tuple(lines.gradient(wire, names) for wire in seeds),
        (Sentence(tuple(words)),),
        wires=tuple(wire.id for wire in seeds),
        reveals=tuple(NumberSlot("gradient", wire) for wire in seeds),
    )
    for gate in circuit.gates:
        wires = [w for w in gate.outputs if w.gradient is not None and w not in seeds[-1:]]
        branches = [branch for branch in gate.inputs if branch.wire.gradient is not None]
        if wires:
            reveals = [NumberSlot("gradient", wire) for wire in wires]
            reveals += [NumberSlot("local", b) for b in branches if b.local is not None]
            yield Step(
                "tangent",
                titles[gate],
                tuple(lines.tangent(wire, names) for wire in wires),
                (_carried(gate, branches, names),),
                gate.id,
                tuple(wire.id for wire in wires),
                tuple(branch.id for branch in branches),
                tuple(reveals),
            )


def _carried(gate: CircuitGate, branches: list[Branch], names: Names) -> Sentence:
    if gate.traced is None:
        said = sentences.for_fold(gate)
    elif gate.traced.cut:
        said = sentences.for_cut(gate.traced.cut)
    elif len(branches) > 1:
        said = Sentence(("A nudge may arrive along each input, and their effects add up.",))
    elif np.ndim(gate.output.value) or not branches or branches[0].local is None:
        said = Sentence(("The gate passes the nudge on to its output.",))
    else:
        arrives = "The nudge that arrives at ", names.value(branches[0].wire)
        said = Sentence((*arrives, " is scaled by the local derivative."))
    return said.then(*sentences.remarks(gate))


def _shortened(step: Step) -> Step:
    if len(step.lines) <= MAX_LINES + 2:
        return step
    more = Equation("more", None, (f"… and {len(step.lines) - MAX_LINES} more",))
    return replace(step, lines=(*step.lines[:MAX_LINES], more))
