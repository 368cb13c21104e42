"""What comes after the output neurons: the loss, and the targets that it compares them with."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..traces.numbers import size
from ..traces.operations import ADD, POWER, SUB, named
from ..traces.trace import Trace, TracedWire
from .neurons import Element, Layers, described, no_network

CLOSE = {"rtol": 1e-4, "atol": 1e-6}  # PyTorch computes in float32
_ABS = named("abs")


class Objective(NamedTuple):
    """`targets` has one for each output, or is empty if the loss has none that could be found.

    A cross-entropy turns outputs into probabilities by its `link`: "softmax", "sigmoid", or
    "identity" if they are probabilities already. `scale` is the weight of one example in it.
    """

    loss: Element
    targets: list[Element]
    link: str = ""
    scale: float = 1.0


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
        return Objective(
            loss, [Element(None, -2 - at, t) for at, t in enumerate(targets)], link, scale
        )
    targets = [_subtracted(x.out, -2 - at, trace) for at, x in enumerate(layers.neurons[-1])]
    return Objective(loss, [x for x in targets if x] if all(targets) else [])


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


def _subtracted(out: Element, at: int, trace: Trace) -> Element | None:
    """The t of (out − t)², or of a loss gate that takes predictions and targets."""
    wire: Any = out.wire
    readers = trace.readers[wire]
    while len(readers) == 1 and _only_reshapes(readers[0]):
        wire, readers = readers[0], trace.readers[readers[0]]
    for reader in readers:
        gate: Any = reader.gate
        if len(reader.inputs) != 2:
            continue
        port = 1 - reader.inputs.index(wire)
        other, seen = reader.inputs[port], reader.seen[port]
        while other and _only_reshapes(other):
            other = other.inputs[0]
        if (other and other.gate) or (size(seen) > 1 and np.shape(seen) != np.shape(wire.value)):
            continue
        index = out.at if size(seen) > 1 else 0
        if gate is SUB or gate.expects == "targets":
            return Element(other, index) if other else Element(None, at, np.ravel(seen).item(index))
        if (
            gate is ADD and other is None and is_error(reader, trace)
        ):  # micrograd's a − 1 is a + (−1)
            return Element(None, at, -np.ravel(seen).item(index))
    return None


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
            if np.isclose(values, -terms.sum() / count, **CLOSE).any():  # pyright: ignore
                return targets[layers.example].tolist(), link, 1 / count
    return None
