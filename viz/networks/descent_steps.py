"""The end of a network's lesson: one step of gradient descent, and the loss after it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..circuit.circuit import Branch, Circuit, Wire
from ..lessons.lines import LONGEST_RULE, MAX_LINES
from ..lessons.model import Equation, Sentence, Step
from ..lessons.naming import Names
from ..lessons.symbols import Call, Fixed, Name, NumberSlot, Term, Worked, call, size, with_numbers
from ..traces.catalog import ANY, Form
from ..traces.operations import MUL, SUB, Operation, named
from ..traces.trace import Trace

_BECOMES = Operation("←", "←", form=Form("#0 ← #1", r"#0 \leftarrow #1", ANY))


def step_of(
    kind: str,
    title: Sequence[Term],
    lines: Sequence[Equation],
    said: Sequence[Term],
    at: Wire | None = None,
    wires: Sequence[Wire] = (),
    branches: Sequence[Branch] = (),
    reveals: Sequence[NumberSlot] = (),
) -> Step:
    """A step at the gate that makes the wire `at`."""
    if len(lines) > MAX_LINES:
        more = Equation("more", None, (f"… and {len(lines) - MAX_LINES + 1:,} more",))
        lines = [*lines[: MAX_LINES - 1], more]
    return Step(
        kind,
        Sentence(tuple(title)),
        tuple(lines),
        (Sentence(tuple(said)),),
        at.gate.id if at and at.gate else None,
        tuple(wire.id for wire in wires),
        tuple(branch.id for branch in branches),
        tuple(reveals),
    )


def worked_out(role: str, name: Name, formula: Term | None) -> Equation:
    """A name, its formula if there is a short one, that with the numbers put in, and the result."""
    result: Any = name.slot
    if formula is None or (type(formula) is Call and size(formula) > 3 * LONGEST_RULE):
        return Equation(role, result, (name, result))
    worked = [with_numbers(formula)] if type(formula) is Call else []
    return Equation(role, result, (name, formula, *worked, result))


def descent_steps(
    trace: Trace, circuit: Circuit, layers: list[list[Wire]], rate: float, names: Names
) -> list[Step]:
    """`layers` has the weights and biases of each layer."""
    steps, moved = [], {}
    eta = Name("η", r"\eta")
    said = "Each weight and bias moves against its gradient, at the learning rate η = ", rate, "."
    for number, wires in enumerate(layers, 1):
        lines = []
        for wire in wires:
            old, slope = names.value(wire), names.gradient(wire)
            worked: Any = with_numbers(call(SUB, old, call(MUL, rate, slope)))
            new = moved[wire] = Worked(*worked)
            rule = call(_BECOMES, old, call(SUB, old, call(MUL, eta, slope)))
            lines.append(Equation("value", new, (rule, worked, new)))
        title = [f"Update layer {number}" if len(layers) > 1 else "Update the weights"]
        branches = [x for w in wires for x in w.branches if x.gate.output is not circuit.output]
        if wires:
            steps.append(step_of("update", title, lines, said, None, wires, branches))
    if all(wire.gate is None or wire.gate.rule for wire in trace.order):
        steps.append(_new_loss(trace, circuit, moved, names))
    return steps


def _new_loss(trace: Trace, circuit: Circuit, moved: dict[Wire, Worked], names: Names) -> Step:
    def forward_pass(*given: Any) -> Any:
        known: dict[Any, Any] = dict(zip((wire.traced for wire in circuit.inputs), given))
        for wire in trace.order:
            if wire.gate:
                operands = (known.get(x, seen) for x, seen in zip(wire.inputs, wire.seen))
                known[wire] = wire.gate.rule(*operands)
        return known[trace.root]

    given = tuple(moved.get(wire) or NumberSlot("value", wire) for wire in circuit.inputs)
    after: Any = Worked(Operation("new loss", "", forward_pass), given)
    if not all(wire.gate is None or wire.gate.built_in for wire in trace.order):
        after = NumberSlot("value", Fixed(after.number))  # a page cannot work it out again
    loss, before = names.value(circuit.output), NumberSlot("value", circuit.output)
    lines = [
        Equation("value", before, (loss, before), "before the update"),
        Equation("value", after, (loss._replace(slot=after), after), "after it"),
    ]
    said = "A new forward pass with the new weights gives a {}."
    fell = said.format("smaller loss. Training repeats these steps")
    rose = said.format("larger loss: the step went too far, so try a smaller rate")
    sentences = (
        Sentence((fell,), call(named("less"), after, before)),
        Sentence((rose,), call(named("greater"), after, before)),
        Sentence((said.format("loss that is no smaller"),)),
    )
    assert circuit.output.gate is not None
    return Step(
        "update", Sentence(("The new loss",)), tuple(lines), sentences, circuit.output.gate.id
    )
