"""What comes after the output neurons: the loss, and the targets that it compares them with."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..traces.numbers import size
from ..traces.operations import ADD, MUL, NEG, POWER, SUB, named
from ..traces.trace import Trace, TracedWire
from .neurons import FIRST_TARGET, Element, Layers, described, no_network

CLOSE = {"rtol": 1e-4, "atol": 1e-6}  # PyTorch computes in float32
_ABS, _MAXIMUM = named("abs"), named("maximum")


class Objective(NamedTuple):
    """`targets` has one for each output, or is empty if the loss has none that could be found.

    A cross-entropy turns outputs into probabilities by its `link`: "softmax", "sigmoid", or
    "identity" if they are probabilities already. `scale` is the weight of one example in it.
    """

    loss: Element
    targets: list[Element]
    link: str = ""
    scale: float = 1.0
    is_hinge: bool = False


def objective_of(trace: Trace, layers: Layers) -> Objective | None:
    """None where the root is the network's output."""
    rest = [wire for wire in trace.order if wire not in layers.inside]
    _check(rest, layers)
    only_moved = all(x.gate and x.gate.moves for x in _after(rest, layers))
    if size(trace.root.value) > 1 or (only_moved and layers.outputs.size == 1):
        return None
    loss = Element(trace.root)
    if found := _cross_entropy(rest, layers):
        targets, link, scale = found
        given = [x for x in rest if x.gate is None and x.name and not x.is_array]
        if len(targets) == len(given) and all(x.value == t for x, t in zip(given, targets)):
            return Objective(loss, [*map(Element, given)], link, scale)
        bare = [Element(None, FIRST_TARGET - at, t) for at, t in enumerate(targets)]
        return Objective(loss, bare, link, scale)
    outs = {FIRST_TARGET - at: neuron.out for at, neuron in enumerate(layers.neurons[-1])}
    for find in _in_hinge, _subtracted:
        found = [target for key, out in outs.items() if (target := find(out, key, trace))]
        if len(found) == len(outs):
            return Objective(loss, found, is_hinge=find is _in_hinge)
    return Objective(loss, [])


def _after(rest: list[TracedWire], layers: Layers) -> list[TracedWire]:
    """The gates that depend on the outputs."""
    found = dict.fromkeys(layers.last)
    for wire in rest:
        if any(x in found for x in wire.inputs):
            found[wire] = None
    return [wire for wire in found if wire not in layers.last]


def _check(rest: list[TracedWire], layers: Layers) -> None:
    """A picture that left part of the model in the box of the loss would mislead."""
    spare = 0
    for wire in rest:
        spare += wire.gate is None and wire.requires_grad and wire.gradient is not None
        if wire.trained:
            raise no_network(f"the parameter {described(wire)} belongs to no such layer")
    for wire in _after(rest, layers):
        for read in wire.inputs:
            if read in layers.inside and read not in layers.last and _is_hidden(read, layers):
                raise no_network(f"{described(wire)} reads a hidden neuron, and is no neuron")
    if spare > layers.outputs.size + 2:  # a target for each, and a constant or two
        raise no_network(f"{spare} of the inputs here belong to no such layer")


def _is_hidden(wire: Any, layers: Layers) -> bool:
    return any(wire in (x.net.wire, x.out.wire) for layer in layers.neurons[:-1] for x in layer)


def _subtracted(out: Element, key: int, trace: Trace) -> Element | None:
    """The t of (out − t)², or of a loss gate that takes predictions and targets.

    `key` tells it from other bare numbers, if it has no wire.
    """
    wire = _reshaped(out, trace)
    for reader in trace.readers[wire]:
        gate: Any = reader.gate
        other = _other_operand(reader, wire, out.at, key)
        if other is None or (other.wire and other.wire.gate):
            continue
        # The 1 of log(1 − out) is no target, unless descent does move the output toward it.
        moves_away = (out.value - other.value) * (out.gradient or 0.0) < 0
        if gate.expects == "targets" or (gate is SUB and not moves_away):
            return other
        if gate is ADD and not other.wire and is_error(reader, trace):
            return Element(None, key, -other.value)  # micrograd's a − 1 is a + (−1)
    return None


def _in_hinge(out: Element, key: int, trace: Trace) -> Element | None:
    """The t, +1 or −1, of max(0, margin − t·out), wherever its minus sign is written."""
    wire, factors = _reshaped(out, trace), []
    slope, margin = 1.0, 0.0  # `wire` is slope·out + margin
    while len(trace.readers[wire]) == 1:
        (reader,) = trace.readers[wire]
        gate: Any = reader.gate
        other = _other_operand(reader, wire, out.at, key)
        number = other.value if other else math.nan
        if margin > 0 and (gate.dies or (gate is _MAXIMUM and number == 0)):
            given = (x for x in factors if x.value == -slope and not (x.wire and x.wire.gate))
            return next(given, Element(None, key, -slope))
        if gate is NEG:
            slope, margin = -slope, -margin
        elif gate is MUL and abs(number) == 1:
            slope, margin = slope * number, margin * number
            factors.append(other)
        elif other and other.wire and other.wire.gate:  # a margin is given, and not computed
            break
        elif gate is SUB and reader.inputs[1] is wire:
            slope, margin = -slope, number - margin
        elif gate in (ADD, SUB):
            margin += number if gate is ADD else -number
        else:
            break
        wire = reader
    return None


def _reshaped(out: Element, trace: Trace) -> TracedWire:
    """The wire that the loss reads: that of `out`, or the same numbers in another shape."""
    wire: Any = out.wire
    while len(trace.readers[wire]) == 1 and _only_reshapes(trace.readers[wire][0]):
        (wire,) = trace.readers[wire]
    return wire


def _other_operand(reader: TracedWire, wire: TracedWire, at: int, key: int) -> Element | None:
    """The number that a gate of two operands pairs with element `at` of `wire`."""
    if len(reader.inputs) != 2:
        return None
    port = 1 - reader.inputs.index(wire)
    other, seen = reader.inputs[port], reader.seen[port]
    while other and _only_reshapes(other):
        other = other.inputs[0]
    if size(seen) > 1 and np.shape(seen) != np.shape(wire.value):
        return None
    at = at if size(seen) > 1 else 0
    return Element(other, at) if other else Element(None, key, np.ravel(seen).item(at))


def is_error(wire: TracedWire, trace: Trace) -> bool:
    """Whether its square or its size is taken, as that of an output less its target is."""
    return any(x.gate in (POWER, _ABS) or x.inputs == (wire, wire) for x in trace.readers[wire])


def _only_reshapes(wire: TracedWire) -> bool:
    return bool(wire.gate and wire.gate.reshapes and "axes" not in wire.params)


@np.errstate(all="ignore")
def probabilities(outputs: np.ndarray, link: str) -> np.ndarray:
    if link == "softmax":
        raised = np.exp(outputs - outputs.max(-1, keepdims=True))
        return raised / raised.sum(-1, keepdims=True)
    return 1 / (1 + np.exp(-outputs)) if link == "sigmoid" else outputs


@np.errstate(all="ignore")
def _cross_entropy(rest: list[TracedWire], layers: Layers) -> tuple[list[float], str, float] | None:
    """It can be written in many ways, so it is known by its numbers: the gradient at a score is
    p − t, which gives each target t, and those targets must then give the loss's own value."""
    if layers.gradients is None:
        return None
    examples, outputs = layers.outputs.shape
    links = ("softmax", "identity", "sigmoid") if outputs > 1 else ("identity", "sigmoid")
    for link in links:
        p = probabilities(layers.outputs.astype(float), link)
        at_score = layers.gradients * p * (1 - p) if link == "identity" else layers.gradients
        # A loss is a sum or a mean, over the examples and over the outputs.
        for count in dict.fromkeys((1, examples, examples * outputs, outputs)):
            exact = p - at_score * count
            targets = exact.round(4) + 0.0  # as a person would type them
            if not (abs(targets.clip(0, 1) - exact) <= 5e-6).all():
                continue
            terms = np.where(targets > 0, targets * np.log(p), 0.0)
            if link != "softmax":
                terms += np.where(targets < 1, (1 - targets) * np.log1p(-p), 0.0)
            values = [np.ravel(x.value)[0] for x in rest if x.gate and size(x.value) == 1]
            entropy = -terms.sum() / count
            if not entropy:  # any loss may have a 0 among its parts, so only the whole counts
                values = values[-1:]
            if np.isclose(values, entropy, **CLOSE).any():  # pyright: ignore
                return targets[layers.example].tolist(), link, 1 / count
    return None
