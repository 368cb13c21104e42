"""Units that pass no gradient back: dead ReLUs, and S-shaped gates on their flat ends."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .anatomy import Activations
from .findings import Finding, listed
from .probe import Probe, gradient_norm, length

FLAT = 0.05  # a gate is saturated where its slope is under this share of its steepest
RESTING = 0.05  # training rests when the weights get this share of the outputs' gradient
SWITCHES = ("forget", "input", "output", "reset", "update")  # gates that are meant to saturate


def dead_units(layer: Activations) -> np.ndarray:
    """For each unit of a ReLU layer, whether it gave 0 for every example."""
    return (layer.outputs == 0).all(0)


def dead_relus(layers: list[Activations]) -> Iterator[Finding]:
    for layer in (layer for layer in layers if layer.gate.dies):
        dead, units = int(dead_units(layer).sum()), layer.outputs.shape[1]
        # Random weights leave as many units always on as always off, so only an excess counts.
        lit = int((layer.outputs > 0).all(0).sum())
        excess = dead - lit > 3 * math.sqrt(dead + lit) or dead >= 0.85 * units
        if dead == units or (len(layer.outputs) >= 16 and dead >= 0.6 * units and excess):
            yield _dead(layer, "so they pass no gradient back and their weights cannot learn")


def blocking_relus(probe: Probe, layers: list[Activations], faint: bool) -> Iterator[Finding]:
    """ReLU layers that hold a model back with too few dead units to be reported for that alone.

    Either the gradient is `faint` because the layer stops nearly all of it, or training has come
    to rest with half of the layer dead.
    """
    weights = math.hypot(*(layer.gradient for layer in probe.layers))
    at_rest = weights < RESTING * gradient_norm(probe.anatomy.outputs)
    for layer in (layer for layer in layers if layer.gate.dies):
        reached = [wire for wire in layer.wires if wire.gradient is not None]
        passed = length(wire.share(0) for wire in reached if wire.share(0) is not None)
        if (faint or at_rest) and passed < FLAT * gradient_norm(reached):
            rest = "and the rest are" if dead_units(layer).any() else "but all are"
            yield _dead(
                layer,
                f"{rest} off for the examples that the "
                "model gets wrong, so hardly any gradient passes back and training is stuck",
            )
        elif at_rest and dead_units(layer).mean() >= 0.5:
            yield _dead(layer, "and the rest can do no better, so training is stuck")


def _dead(layer: Activations, effect: str) -> Finding:
    dead = dead_units(layer)
    return Finding(
        "dead",
        (layer.name,),
        f"Dead ReLUs in {layer.name}: {dead.sum()} of {dead.size} units gave 0 for every example, "
        f"{effect}.",
        "Try more units, a lower learning rate from fresh weights, inputs centred on 0, biases "
        "that start at 0, or a leaky ReLU.",
    )


@np.errstate(all="ignore")
def flat_values(layer: Activations) -> np.ndarray | None:
    """Where an S-shaped gate is saturated; None for a gate of another shape."""
    rule = layer.gate.rule
    if not layer.gate.saturates or rule is None:
        return None
    steepest = rule.local(0, [0.0], rule(0.0))
    return rule.local(0, [layer.inputs], layer.outputs) < FLAT * steepest


def saturated_units(probe: Probe, layers: list[Activations]) -> Iterator[Finding]:
    last, shares = probe.layers[-1].depth, {}
    for layer in layers:
        flat, first = flat_values(layer), layer.wires[0]
        if flat is None or first.name in SWITCHES or _reads(first, "cell"):
            continue
        is_output = max(probe.anatomy.position[wire] for wire in layer.wires) > last
        if is_output and not probe.anatomy.in_time(first):
            if (stuck := _stuck(layer)) > 0.25:
                yield Finding(
                    "saturated",
                    (layer.name,),
                    f"Saturated outputs in {layer.name}: {stuck:.0%} are wrong and on a flat end "
                    f"of the {layer.gate.name}, where hardly any gradient comes back.",
                    "Try smaller starting weights, or drop the last activation and use "
                    "nn.cross_entropy or nn.binary_cross_entropy_with_logits.",
                )
        elif flat.mean() > 0.6:
            shares[layer.name] = flat.mean()
    if shares:
        yield Finding(
            "saturated",
            tuple(shares),
            f"Saturated units in {listed([f'{k} ({v:.0%})' for k, v in shares.items()])}: that "
            "share of the values is on a flat end of the curve, where little gradient comes back.",
            "Try inputs scaled to about ±1, smaller starting weights (nn.init.xavier_uniform_), "
            "or a normalisation layer before the activation.",
        )


def _reads(wire: Any, label: str) -> bool:
    return getattr(wire.inputs[0], "name", "") == label


@np.errstate(all="ignore")
def _stuck(layer: Activations) -> float:
    """The share of outputs that the loss pulls hard back to the middle, and that pass on little."""
    stuck, size = 0, layer.outputs.size
    for wire in (wire for wire in layer.wires if wire.gradient is not None):
        pull = wire.gradient * np.sign(wire.seen[0]) * size  # the loss took a mean
        slope = layer.gate.rule.local(0, wire.seen, wire.value)
        stuck += np.sum((pull > 0.5) & (pull * slope < FLAT))
    return stuck / size
