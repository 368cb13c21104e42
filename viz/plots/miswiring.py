"""Slips in how a model and its loss are put together, which no choice of weights can mend."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...nn.targets import pairs_every_two
from ..traces.operations import named
from ..traces.summary import Summary
from ..traces.trace import TracedGroup, TracedWire
from .findings import Finding, listed
from .probe import Probe


def broadcasts(probe: Probe) -> Iterator[Finding]:
    """A loss that compares every output with every target."""
    if not any(wire.is_array for wire in probe.anatomy.order):
        return
    outputs = _made_from(probe, lambda wire: wire.trained or probe.anatomy.inside(wire))
    for wire in probe.anatomy.order:
        gate = wire.gate
        if gate is None or not (gate.elementwise or gate.expects == "targets") or not wire.is_array:
            continue
        shapes = [np.shape(numbers) for numbers in wire.seen[:2]]
        moving = [x in outputs for x in wire.inputs[:2]]
        if sorted(moving) != [False, True] or probe.anatomy.inside(wire):
            continue  # outputs against outputs is a pairwise loss, on purpose
        square = np.shape(wire.value) if gate.elementwise else np.broadcast_shapes(*shapes)
        if pairs_every_two(shapes, square):
            output, target = shapes if moving[0] else shapes[::-1]
            yield Finding(
                "broadcast",
                (gate.name,),
                f"The loss broadcasts a column against a row: its {gate.name} gate gets outputs of "
                f"shape {output} and targets of shape {target}, so it compares every output with "
                f"every target, {max(square) ** 2:,} pairs in place of {max(square):,}. The model "
                "can only learn to give one answer for every input.",
                f"Give the two one shape, as in y.reshape{_as_argument(output)}.",
            )
            return


def _made_from(probe: Probe, is_source: Callable[[TracedWire], bool]) -> set[TracedWire]:
    found: set[TracedWire] = set()
    for wire in probe.anatomy.order:
        if not found.isdisjoint(wire.inputs) or is_source(wire):
            found.add(wire)
    return found


def _as_argument(shape: tuple[int, ...]) -> str:
    return f"({', '.join('1' if size == 1 else '-1' for size in shape)})"


_SQUASHED = {
    "scores": (
        "Softmax comes before {}, which takes raw scores and applies softmax itself. After two "
        "of them the loss cannot come near 0, and the gradient is faint.",
        "Take the softmax out of the model, and apply it only to read off probabilities.",
    ),
    "log-probabilities": (
        "Softmax comes before {}, which takes the logs of probabilities. The loss is then minus "
        "a probability, and the worst mistakes get the least gradient.",
        "Use log_softmax, or give the raw scores to cross_entropy.",
    ),
    "logits": (
        "A sigmoid comes before {}, which takes raw scores and applies a sigmoid itself. After two "
        "of them no probability is below 0.5, and the loss cannot come near 0.",
        "Take the last sigmoid out of the model, and apply it only to read off probabilities.",
    ),
}


def squashed_twice(probe: Probe) -> Iterator[Finding]:
    """Probabilities that go into a loss which wants something else."""
    for name, expects, wires in _losses(probe):
        wires = [_before_rearranging(wire) for wire in wires]
        if expects == "logits":
            found = all(wire.gate and wire.gate.saturates == (0, 1) for wire in wires)
        else:
            found = _are_probabilities(wires)
        if wires and found:
            problem, advice = _SQUASHED[expects]
            kind = "double sigmoid" if expects == "logits" else "double softmax"
            yield Finding(kind, (name,), problem.format(name), advice)
            return


def _losses(probe: Probe) -> Iterator[tuple[str, str, list[TracedWire]]]:
    """Each call of a loss, as one gate or as a group: its name, what it expects, and its input."""
    entering: dict[TracedGroup, dict[TracedWire, None]] = {}
    chain = probe.anatomy.chain
    for wire in probe.anatomy.order:
        if wire.gate and wire.gate.expects in _SQUASHED:
            yield wire.gate.name, wire.gate.expects, _computed_inputs(wire)[:1]
        elif call := next((g for g in chain(wire) if g.kind == "Loss"), None):
            outer = (x for x in _computed_inputs(wire) if call not in chain(x))
            entering.setdefault(call, {}).update(dict.fromkeys(outer))
    for group, wires in entering.items():
        if (expects := named(group.name).expects) in _SQUASHED:
            yield group.name, expects, list(wires)


def _computed_inputs(wire: TracedWire) -> list[TracedWire]:
    return [x for x in wire.inputs if x is not None and x.requires_grad and x.gate]


def _before_rearranging(wire: Any) -> TracedWire:
    while wire.gate and wire.gate.reshapes and wire.inputs[0]:
        wire = wire.inputs[0]
    return wire


def _are_probabilities(wires: list[TracedWire]) -> bool:
    """Whether along some axis they are never negative and add up to 1, as after any softmax."""
    if not wires or any(isinstance(wire.value, Summary) for wire in wires):
        return False
    several = len(wires) > 1 and not any(wire.is_array for wire in wires)
    numbers = np.array([wire.value for wire in wires] if several else wires[0].value, np.float64)
    if not (numbers.size and numbers.min() >= 0):
        return False
    # Half precision adds up less exactly, which only a batch of rows can tell from chance.
    totals = [numbers.sum(axis) for axis, size in enumerate(numbers.shape) if size > 1]
    return any(np.all(abs(x - 1) < (1e-2 if np.size(x) >= 8 else 1e-5)) for x in totals)


def unregistered(probe: Probe) -> Iterator[Finding]:
    """Weights that the model computes with, but does not list among its parameters."""
    run, anatomy = probe.run, probe.anatomy
    listed_wires = {weight.wire for weights in run.layers.values() for weight in weights}
    listed_wires |= set(run.frozen)
    unlisted = [wire for wire in [*run.loose, *run.maybe] if wire not in listed_wires]
    if not unlisted:
        return
    calls = {anatomy.chain(user)[0] for user in probe.users(listed_wires)}  # not another model's

    def reads_weights(user: TracedWire) -> bool:
        return any(x and _before_rearranging(x) in listed_wires for x in user.inputs)

    where: dict[str, None] = {}
    sure = set(run.loose)
    for wire in unlisted:
        for user in probe.users([wire]):
            if calls and anatomy.chain(user)[0] not in calls:
                continue
            multiplied = bool(user.gate and user.gate.mixes)
            is_input = multiplied and reads_weights(user)  # or a starting state
            if wire.trained or (not is_input and (wire in sure or multiplied)):
                place = anatomy.title(anatomy.chain(user))
                where[wire.name if "." in wire.name else f"{wire.name or 'one'} in {place}"] = None
                break
    if where:
        yield Finding(
            "unregistered",
            tuple(where),
            f"{run.model} computes with weights that are not among its parameters(), so no "
            f"optimizer gets them and they never learn: {listed(list(where))}.",
            "Build each layer once, in __init__, not in forward. Keep layers in attributes or an "
            "nn.ModuleList, and wrap bare weights in nn.Parameter. Keep what is meant to stay "
            "fixed with register_buffer.",
        )


def unreached(probe: Probe) -> Iterator[Finding]:
    """Parameters that get no gradient: the loss does not use them, or it is cut or blocked."""
    unused, blocked = [], []
    for layer in probe.layers:
        missing = [w for w in layer.weights if w.wire is None or w.wire.gradient is None]
        if len(missing) == len(layer.weights):
            unused.append(layer.name)
        else:
            unused += [weight.path for weight in missing]
            blocked += [layer.name] if layer.gradient == layer.signal == 0 else []
    if unused and (cuts := _cuts(probe)):
        yield Finding(
            "unreached",
            tuple(unused),
            f"No gradient reaches {listed(unused)}, so these parameters cannot learn. The gradient "
            f"is cut {listed(cuts)}.",
            "Pass on the result itself: .detach(), .data, .item(), .numpy(), a new tensor and "
            "no_grad() all keep the numbers and drop the graph.",
        )
    elif unused:
        yield Finding(
            "unreached",
            tuple(unused),
            f"No gradient reaches {listed(unused)}: the loss was not computed from these "
            "parameters, so they cannot learn.",
            "Check that forward uses them, and that no .data, .detach(), no_grad() or argmax cuts "
            "the wire between them and the loss.",
        )
    if blocked and probe.value != 0:
        yield Finding(
            "unreached",
            tuple(blocked),
            f"No gradient reaches {listed(blocked)}: it is exactly 0 there, so something on the "
            "way to the loss blocks it.",
            "Look after that point for weights that are all 0, dead ReLUs, or a flat gate such as "
            "a clip or a comparison.",
        )


def _cuts(probe: Probe) -> list[str]:
    """Where the gradient is cut. A Trace that goes on behind a cut tells which ones matter."""
    anatomy = probe.anatomy
    behind = _made_from(probe, lambda wire: wire.trained and wire.gradient is None)
    found = {}
    for wire, how in probe.run.cuts.items():
        if wire.gate is not None and wire in behind:
            found[f"at `{how}`"] = None
        elif wire.gate is None:
            readers = anatomy.readers.get(wire) or [wire]
            chain = anatomy.chain(readers[0])
            place = anatomy.title(chain) if chain else "the loss"
            found[f"by {how} on the way into {place}"] = None
    return list(found)
