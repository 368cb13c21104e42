"""`diagnose`: why a network does not learn, in plain words."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import nn
from ...nn.divergence import blame_gradient, blame_value
from ..traces.numbers import short
from .findings import Diagnosis, Finding, listed
from .probe import Layer, Probe, length, loss_of
from .units import dead_relus, saturated_units

FACTOR = 1e3  # a gradient that shrinks or grows this much on its way back is a finding
FADED = 1e6  # through time the bar is higher, since the late steps still train the same weights
OVERSIZE = 1e4  # a gradient this many times the size of the weights
FITTED = 0.1  # a loss below this, and below this share of the outputs' variance, is a good fit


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
    in_time = list(_through_time(probe))
    blown = any(finding.kind == "exploding" for finding in in_time)
    findings = [] if blown else list(_exploding(probe))
    if _fits(probe):  # then idle units and faint gradients are what the model has learnt
        findings += [finding for finding in in_time if finding.kind == "exploding"]
    else:
        layers = probe.anatomy.activations()
        findings += [
            *dead_relus(layers),
            *saturated_units(probe, layers),
            *_vanishing(probe),
            *in_time,
        ]
    return Diagnosis([*findings, *_unreached(probe, model)])


@np.errstate(all="ignore")
def _fits(probe: Probe) -> bool:
    outputs = [np.atleast_1d(node.output) for node in probe.anatomy.outputs()]
    if not outputs or len({output.shape[1:] for output in outputs}) > 1:
        return False
    variance = np.concatenate(outputs).var(0).mean()
    return bool(0 <= probe.value < FITTED * min(1.0, variance))


def _not_finite(probe: Probe) -> Finding | None:
    spoiled = [layer for layer in probe.layers if not math.isfinite(layer.gradient)]
    if not math.isfinite(probe.value):
        problem = f"The loss is {probe.value}: {blame_value(probe.loss)}."
    elif spoiled:
        parameters = [parameter for layer in spoiled for parameter in layer.parameters]
        problem = f"The gradient is not finite: {blame_gradient(probe.loss, parameters)}."
    else:
        return None
    advice = "Check what goes into that gate. If training led here, lower the learning rate."
    return Finding("not finite", _names(spoiled), problem, advice)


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
            f"Vanishing gradients in {listed(_names(faint))}: on its way back from {last.name} "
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
            f"Exploding gradients in {listed(_names(loud))}: on its way back to {worst.name} the "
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
            f"Exploding gradients in {listed(_names(large))}: the gradient is {_times(ratio)} "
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
            f"No gradient reaches {listed(unused)}: the loss was not computed from these "
            "parameters, so they cannot learn.",
            "Check that forward uses them, and that no .data, .detach() or no_grad() cuts the "
            "wire between them and the loss.",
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


def _names(layers: list[Layer]) -> tuple[str, ...]:
    return tuple(layer.name for layer in layers)


def _times(factor: float) -> str:
    """A factor to two digits, as in 4,300 or 2.1e9."""
    if factor > 1e300:
        return "over 1e300"
    return f"{float(f'{factor:.2g}'):,.0f}" if factor < 1e6 else short(factor)
