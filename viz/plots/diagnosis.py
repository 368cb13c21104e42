"""`diagnose`: why a network does not learn, in plain words."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import nn
from ...nn.divergence import blame_gradient, blame_value
from ..pictures.numbers import short
from .anatomy import Activations
from .probe import Layer, Probe, length, loss_of

FACTOR = 1e3  # a gradient that shrinks or grows this much on its way back is a finding
FADED = 1e6  # through time the bar is higher, since the late steps still train the same weights
OVERSIZE = 1e4  # a gradient this many times the size of the weights
FLAT = 0.05  # a gate is saturated where its slope is under this share of its steepest
FITTED = 0.05  # below this loss, saturated units are decisions that the model has learnt
SWITCHES = ("forget", "input", "output", "reset", "update")  # gates that are meant to saturate


@dataclass(frozen=True)
class Finding:
    """One problem. `kind` is "vanishing", "exploding", "dead", "saturated", "unreached" or
    "not finite", and `where` names the layers or parameters.
    """

    kind: str
    where: tuple[str, ...]
    problem: str
    advice: str

    def __str__(self) -> str:
        return "\n".join(
            textwrap.fill(text, 88, initial_indent=indent, subsequent_indent="  ")
            for indent, text in (("", self.problem), ("  ", self.advice))
        )


class Diagnosis(list[Finding]):
    """A list of findings that shows as text. It is empty, and prints nothing, for a healthy net."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def __repr__(self) -> str:
        return str(self) or "No problems found."


def diagnose(
    model: nn.Module, X: Any, y: Any = None, loss: Callable[[Any, Any], Any] = nn.mse_loss
) -> Diagnosis:
    """Look for vanishing and exploding gradients, dead ReLUs, saturated units, and parameters
    that no gradient reaches. One forward and backward pass is run; the model stays as it was.

    Pass `X`, `y` and `loss` as for `nn.fit`, or in their place a loss that you computed.

    >>> model = nn.Sequential(nn.Linear(1, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> model[0].bias.data -= 10
    >>> [(found.kind, found.where) for found in viz.diagnose(model, [0.5, 1.0], [1, 2])]
    [('dead', ('ReLU 1',)), ('unreached', ('Linear 0',))]
    """
    probe = Probe(model, loss_of(model, X, y, loss))
    if broken := _not_finite(probe):
        return Diagnosis([broken])
    layers = probe.anatomy.activations()
    in_time = list(_through_time(probe))
    blown = any(finding.kind == "exploding" for finding in in_time)
    return Diagnosis(
        [
            *_dead(layers),
            *_saturated(probe, layers),
            *_vanishing(probe),
            *(() if blown else _exploding(probe)),
            *in_time,
            *_unreached(probe, model),
        ]
    )


def _not_finite(probe: Probe) -> Finding | None:
    value = probe.loss.item()  # pyright: ignore[reportAttributeAccessIssue]
    spoiled = [layer for layer in probe.layers if not math.isfinite(layer.gradient)]
    if not math.isfinite(value):
        problem = f"The loss is {value}: {blame_value(probe.loss)}."
    elif spoiled:
        parameters = [parameter for layer in spoiled for parameter in layer.parameters]
        problem = f"The gradient is not finite: {blame_gradient(probe.loss, parameters)}."
    else:
        return None
    advice = "Check what goes into that gate. If training led here, lower the learning rate."
    return Finding("not finite", _names(spoiled), problem, advice)


def dead_units(layer: Activations) -> np.ndarray:
    """For each unit of a ReLU layer, whether it gave 0 for every example."""
    return (layer.outputs == 0).all(0)


def _dead(layers: list[Activations]) -> Iterator[Finding]:
    for layer in (layer for layer in layers if layer.gate.name == "relu"):
        dead, units = int(dead_units(layer).sum()), layer.outputs.shape[1]
        # Random weights leave as many units always on as always off, so only an excess counts.
        lit = int((layer.outputs > 0).all(0).sum())
        excess = dead - lit > 3 * math.sqrt(dead + lit) or dead >= 0.85 * units
        if dead == units or (len(layer.outputs) >= 16 and dead >= units / 2 and excess):
            yield Finding(
                "dead",
                (layer.name,),
                f"Dead ReLUs in {layer.name}: {dead} of {units} units gave 0 for every example, "
                "so they pass no gradient back and their weights cannot learn.",
                "Try a lower learning rate from fresh weights, inputs centred on 0, biases that "
                "start at 0, or a leaky ReLU.",
            )


@np.errstate(all="ignore")
def flat_values(layer: Activations) -> np.ndarray | None:
    """Where an S-shaped gate is saturated; None for a gate of another shape."""
    if layer.gate.name not in ("tanh", "sigmoid", "softsign"):
        return None
    steepest = layer.gate.local(0, [0.0], layer.gate(0.0))
    return layer.gate.local(0, [layer.inputs], layer.outputs) < FLAT * steepest


def _saturated(probe: Probe, layers: list[Activations]) -> Iterator[Finding]:
    if abs(probe.loss.item()) < FITTED:  # pyright: ignore[reportAttributeAccessIssue]
        return
    last, shares = probe.layers[-1].depth, {}
    for layer in layers:
        flat, first = flat_values(layer), layer.nodes[0]
        if flat is None or first.label in SWITCHES or _reads(first, "cell"):
            continue
        is_output = max(probe.anatomy.position[node] for node in layer.nodes) > last
        if is_output and not probe.anatomy.states():
            if (stuck := _stuck(probe, layer)) > 0.25:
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
            f"Saturated units in {_listed([f'{k} ({v:.0%})' for k, v in shares.items()])}: that "
            "share of the values is on a flat end of the curve, where little gradient comes back.",
            "Try inputs scaled to about ±1, smaller starting weights (nn.init.xavier_uniform_), "
            "or a normalisation layer before the activation.",
        )


def _reads(node: Any, label: str) -> bool:
    return getattr(node.inputs[0], "label", "") == label


def _stuck(probe: Probe, layer: Activations) -> float:
    """The share of the outputs that the loss pulls hard on, and that pass on next to nothing."""
    nodes = [node for node in layer.nodes if node in probe.gradient]
    pull = [abs(np.ravel(probe.gradient[node])) for node in nodes]
    passed = [abs(np.ravel(node.share(0, probe.gradient[node]))) for node in nodes]
    size = layer.outputs.size  # a loss that is a mean gives each output this part of its pull
    return sum(np.sum((a * size > 0.5) & (b * size < FLAT)) for a, b in zip(pull, passed)) / size


def _vanishing(probe: Probe) -> Iterator[Finding]:
    last = probe.layers[-1]
    strongest = max(last.signal, *(layer.gradient for layer in probe.layers))
    # The weights' own gradient must be small too: a wide layer adds up many faint signals.
    faint = [
        layer
        for layer in probe.layers
        if 0 < layer.signal < last.signal / FACTOR and layer.gradient < 10 * strongest / FACTOR
    ]
    if faint:
        worst = min(faint, key=lambda layer: layer.signal)
        yield Finding(
            "vanishing",
            _names(faint),
            f"Vanishing gradients in {_listed(_names(faint))}: on its way back from {last.name} "
            f"to {worst.name} the gradient becomes {_times(last.signal / worst.signal)} times "
            "smaller, so the early weights barely learn.",
            "Try ReLU with nn.init.kaiming_normal_ or tanh with nn.init.xavier_uniform_, fewer "
            "layers, nn.Residual blocks, or nn.BatchNorm1d.",
        )


def _exploding(probe: Probe) -> Iterator[Finding]:
    last = probe.layers[-1]
    start = max(last.signal, probe.norm(probe.anatomy.outputs()))
    loud = [layer for layer in probe.layers if layer.signal > FACTOR * start > 0]
    weights = max(1.0, length(p.data for layer in probe.layers for p in layer.parameters))
    large = [layer for layer in probe.layers if layer.gradient > OVERSIZE * weights]
    if loud:
        worst = max(loud, key=lambda layer: layer.signal)
        yield Finding(
            "exploding",
            _names(loud),
            f"Exploding gradients in {_listed(_names(loud))}: on its way back to {worst.name} the "
            f"gradient becomes {_times(worst.signal / start)} times larger, so no one learning "
            "rate suits all layers.",
            "Try smaller starting weights (nn.init.kaiming_normal_), a normalisation layer, or "
            "clip_norm=1.0 in nn.fit.",
        )
    elif large:
        ratio = max(layer.gradient for layer in large) / weights
        yield Finding(
            "exploding",
            _names(large),
            f"Exploding gradients in {_listed(_names(large))}: the gradient is {_times(ratio)} "
            "times the size of the weights, so an ordinary step would wipe them out.",
            "Try inputs and targets scaled to about ±1, smaller starting weights, or "
            "clip_norm=1.0 in nn.fit.",
        )


def _through_time(probe: Probe) -> Iterator[Finding]:
    for name, norms in probe.through_time().items():
        steps = [step for step, norm in norms.items() if norm > 0]  # 0 is truncation, by choice
        if not steps:
            continue
        first, last, peak = steps[0], steps[-1], max(steps, key=norms.__getitem__)
        if norms[peak] > FACTOR * max(norms[last], probe.norm(probe.anatomy.outputs())):
            yield Finding(
                "exploding",
                (name,),
                f"Exploding gradients through time in {name}: from step {last} back to step "
                f"{peak} the gradient becomes {_times(norms[peak] / norms[last])} times larger.",
                "Try clip_norm=1.0 in nn.fit, smaller recurrent weights, or an LSTM or a GRU.",
            )
        elif norms[first] < norms[peak] / FADED:
            yield Finding(
                "vanishing",
                (name,),
                f"Vanishing gradients through time in {name}: from step {peak} back to step "
                f"{first} the gradient becomes {_times(norms[peak] / norms[first])} times smaller, "
                "so the model can hardly learn from what it reads first.",
                "If those steps matter, try an LSTM whose forget gate starts with a bias of 3 or "
                "more, shorter sequences, or attention.",
            )


def _unreached(probe: Probe, model: nn.Module) -> Iterator[Finding]:
    paths = {parameter: path for path, parameter in model.named_parameters()}
    unused, blocked = [], []
    for layer in probe.layers:
        missing = [p for p in layer.parameters if p not in probe.gradient]
        if len(missing) == len(layer.parameters):
            unused.append(layer.name)
        else:
            unused += [paths.get(p) or p.label for p in missing]
            blocked += [layer.name] * (layer.gradient == layer.signal == 0)
    if unused:
        yield Finding(
            "unreached",
            tuple(unused),
            f"No gradient reaches {_listed(unused)}: the loss was not computed from these "
            "parameters, so they cannot learn.",
            "Check that forward uses them, and that no .data, .detach() or no_grad() cuts the "
            "wire between them and the loss.",
        )
    if blocked and probe.loss.item() != 0:  # pyright: ignore[reportAttributeAccessIssue]
        yield Finding(
            "unreached",
            tuple(blocked),
            f"No gradient reaches {_listed(blocked)}: it is exactly 0 there, so something on the "
            "way to the loss blocks it.",
            "Look after that point for weights that are all 0, dead ReLUs, or a flat gate such as "
            "a clip or a comparison.",
        )


def _names(layers: list[Layer]) -> tuple[str, ...]:
    return tuple(layer.name for layer in layers)


def _listed(names: Any) -> str:
    names = [*names[:3], f"{len(names) - 3} more"] if len(names) > 4 else list(names)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _times(factor: float) -> str:
    """A factor to two digits, as in 4,300 or 2.1e9."""
    return f"{float(f'{factor:.2g}'):,.0f}" if factor < 1e6 else short(factor)
