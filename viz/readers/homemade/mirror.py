"""The Trace of another engine's graph: its circuit, run again on ours for the right gradients."""

from __future__ import annotations

import operator
from collections.abc import Container, Mapping
from typing import Any

from ....autograd import GATES, Gate, Value
from ....autograd.scope import recording
from ...traces.numbers import constant
from ...traces.operations import Operation
from ...traces.trace import Trace, TracedWire
from ..nodes import read_nodes
from ..reading import Reading
from ..recording.annotate import recorded_variables
from .identify import gates_called
from .parting import compare
from .respell import Copied, copy_graph, respell

_MOST_NOTES = 3
_OPERATORS: dict[Gate, Any] = {GATES["add"]: operator.add, GATES["mul"]: operator.mul}  # faster


def read_homemade(
    root: Any,
    names: Mapping[int, str],
    weights: Container[int],
    gradients: bool | str,
    upstream: Any,
) -> Reading:
    """`names` and `weights`, the nodes that a model holds, go by each node's `id`."""
    order = respell(copy_graph(root), {*names, *recorded_variables()})
    slopes = {copy: _their_slopes(copy) for copy in order if copy.gate is None and copy.operands}
    values: dict[Any, Value] = {}
    with recording():
        for copy in order:
            gate = _stand_in(copy, slopes[copy]) if copy in slopes else copy.gate
            operands = [values.get(x, x) for x in copy.operands]
            if gate is None:
                value = Value(copy.fields.value)
            else:
                value = _OPERATORS.get(gate, gate)(*operands)
            value.label = copy.fields.label or names.get(id(copy.node), "")
            values[copy] = value
    reading = read_nodes(values[order[-1]], {}, bool(gradients), upstream)
    trace = reading.trace
    wires = {copy: reading.wires[values[copy]] for copy in order if copy.node is not None}
    if len(trace.order) < len(order):  # `0 + x` was given x's wire
        first = {wire: copy for copy, wire in reversed(wires.items())}
        wires = {copy: wire for copy, wire in wires.items() if first[wire] is copy}
    for copy, wire in wires.items():
        wire.group, wire.trained = None, id(copy.node) in weights and not copy.operands
        if copy in slopes:
            wire.gate, wire.slopes = Operation(_called(copy), _called(copy)), slopes[copy]
    if slopes:
        _forget_what_is_unknown(trace)
    notes = dict.fromkeys(_note(copy, slopes[copy], bool(gradients)) for copy in slopes)
    trace.notes += [*notes][:_MOST_NOTES]
    if not order[-1].operands:
        trace.notes.append("This node is drawn alone, since no inputs were found in it.")
    if gradients:
        _set_beside_theirs(trace, wires, gradients == "stored", upstream)
    return Reading(trace, by_id={id(copy.node): wire for copy, wire in wires.items()})


def _called(copy: Copied) -> str:
    names = (hint.strip("_") for hint in copy.fields.hints)
    return next((name for name in names if name not in ("backward", "<lambda>", "")), "?")


def _their_slopes(copy: Copied) -> list[float | None]:
    """The local derivatives that the engine stored, or that its gradients give away."""
    if copy.fields.slopes:
        return [*copy.fields.slopes]
    upstream, slopes = copy.fields.gradient, []
    for operand in copy.inputs:
        share = operand.fields.gradient if operand.readings == 1 else None
        zeroed = share == 0 and not operand.operands  # as a weight's is after a step
        slopes.append(share / upstream if upstream and share is not None and not zeroed else None)
    return slopes


def _stand_in(copy: Copied, slopes: list[float | None]) -> Gate:
    rules = [lambda *_, slope=slope: slope or 0.0 for slope in slopes]
    return Gate(_called(copy), _called(copy), lambda *_: copy.fields.value, derivatives=rules)


def _forget_what_is_unknown(trace: Trace) -> None:
    """A wire that leads to a local derivative that is not known has no known gradient."""
    for wire in reversed(trace.order):
        if not wire.shares or not (wire.gradient is None or None in wire.slopes):
            continue
        wire.shares = [*wire.shares]
        for index, operand in enumerate(wire.inputs):
            if operand is not None and (wire.gradient is None or wire.slopes[index] is None):
                operand.gradient = wire.shares[index] = None


def _note(copy: Copied, slopes: list[float | None], gradients: bool) -> str:
    name = _called(copy)
    note = "A gate marked ? could not be identified."
    if name != "?":
        note = f"“{name}” could not be identified as a gate that gradwire knows."
    values = [x.fields.value for x in copy.inputs]
    for gate in map(GATES.get, gates_called(name)[:1]):
        fits = gate and len(gate.derivatives) == len(values)
        if gate is GATES["pow"] or (gate and fits and gate(*values) != copy.fields.value):
            note = (
                f"“{name}” of {' and '.join(map(constant, values))} holds "
                f"{constant(copy.fields.value)}: a .data changed after the forward pass, as in "
                "a step of descent, or its forward rule is not the usual one."
            )
    if not gradients:
        return note
    if None in slopes:
        return f"{note} Its local derivative is not known, so nor are the gradients behind it."
    return f"{note} Its local derivative is your engine's, unchecked."


def _set_beside_theirs(
    trace: Trace, wires: Mapping[Copied, TracedWire], stored: bool, upstream: Any
) -> None:
    """If the student has run a backward pass from this output, show where it differs."""
    theirs = {wire: copy.fields.gradient for copy, wire in wires.items()}
    at_output = theirs[trace.root]
    if at_output == (1.0 if upstream is None else upstream):
        inner = [theirs[wire] for wire in theirs if wire.gate and wire is not trace.root]
        kept = any(gradient is not None for gradient in inner)  # some engines keep only leaves'
        known = {wire: theirs[wire] or 0.0 for wire in theirs if kept or not wire.gate}
        compare(trace, known, 1e-4 if any(copy.fields.single for copy in wires) else 1e-7)
    elif stored:
        trace.stored = True
        for wire, gradient in theirs.items():
            wire.gradient, wire.shares = gradient or 0.0, ()
    elif at_output:
        trace.notes.append(
            f"Your .grad at this output is {constant(at_output)}, not 1, as after a backward pass "
            "from a later node, so your gradients are not compared with these."
        )
