"""`diagnose`: why a network does not learn, in plain words."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import nn
from ...nn.divergence import WireNumbers, blame_value, follow_gradient
from ..readers.models import run_loss
from ..readers.runs import no_parameters
from ..traces.numbers import short
from ..traces.summary import Summary, extremes
from .anatomy import Activations
from .findings import Diagnosis, Finding, listed
from .idle_units import blocking_relus, dead_relus, saturated_units
from .miswiring import broadcasts, squashed_twice, unreached, unregistered
from .probe import LayerGradient, Probe, gradient_norm

FACTOR = 1e3  # a gradient that shrinks or grows this much on its way back is a finding
FADED = 1e6  # through time the bar is higher, since the late steps still train the same weights
OVERSIZE = 1e4  # a gradient this many times the size of the weights
FITTED = 0.1  # a loss below this, and below this share of the outputs' variance, is a good fit


_TRACED = WireNumbers(
    name=lambda wire: wire.name,
    value=lambda wire: extremes(wire.value),
    seen=lambda wire, index: extremes(wire.seen[index]),
    gradient=lambda wire: extremes(wire.gradient),
    share=lambda wire, index: extremes(wire.share(index)),
)


def diagnose(
    model: Any, X: Any, y: Any = None, loss: Callable[[Any, Any], Any] = nn.mse_loss
) -> Diagnosis:
    """Look for vanishing and exploding gradients, dead and saturated units, parameters that no
    gradient reaches, and slips in the loss. One pass is run; the model stays as it was.

    The model is gradwire's or PyTorch's. Pass `X`, `y` and `loss` as for `nn.fit`, or in their
    place a loss that you computed.

    >>> model = nn.Sequential(nn.Linear(1, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> model[0].bias.data -= 10
    >>> [(found.kind, found.where) for found in viz.diagnose(model, [0.5, 1.0], [1, 2])]
    [('dead', ('ReLU 1',)), ('unreached', ('Linear 0',))]
    """
    probe = Probe(run_loss(model, X, y, loss))
    slips = [*broadcasts(probe), *squashed_twice(probe), *unregistered(probe)]
    if not probe.layers:
        if not slips:
            raise no_parameters(probe.run.model)
        return Diagnosis(slips)
    if broken := _not_finite(probe):
        return Diagnosis([broken, *slips])
    in_time = list(_through_time(probe))
    blown = any(finding.kind == "exploding" for finding in in_time)
    findings = [] if blown else list(_exploding(probe))
    if _fits(probe):  # then idle units and faint gradients are what the model has learnt
        findings += [finding for finding in in_time if finding.kind == "exploding"]
    else:
        layers = probe.anatomy.activations()
        vanishing = list(_vanishing(probe, layers))
        blocking = list(blocking_relus(probe, layers, faint=bool(vanishing)))
        dead = list(dead_relus(layers)) or blocking
        findings += [*dead, *saturated_units(probe, layers), *([] if blocking else vanishing)]
        findings += in_time
    return Diagnosis([*slips, *findings, *unreached(probe)])


@np.errstate(all="ignore")
def _fits(probe: Probe) -> bool:
    values = [wire.value for wire in probe.anatomy.outputs]
    outputs = [np.atleast_1d(value) for value in values if not isinstance(value, Summary)]
    if not outputs or len({output.shape[1:] for output in outputs}) > 1:
        return False
    variance = np.concatenate(outputs).var(0).mean()
    return bool(0 <= probe.value < FITTED * min(1.0, variance))


def _not_finite(probe: Probe) -> Finding | None:
    spoiled = [layer for layer in probe.layers if not math.isfinite(layer.gradient)]
    if not math.isfinite(probe.value):
        problem = f"The loss is {probe.value}: {blame_value(probe.run.trace.root, _TRACED)}."
    elif spoiled:
        wires = [weight.wire for layer in spoiled for weight in layer.weights if weight.wire]
        origin = follow_gradient(probe.anatomy.order, wires, _TRACED)
        problem = f"The gradient is not finite: {origin}."
    else:
        return None
    advice = "Check what goes into that gate. If training led here, lower the learning rate."
    return Finding("not finite", _names(spoiled), problem, advice)


def _vanishing(probe: Probe, activations: list[Activations]) -> Iterator[Finding]:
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
        start = "ReLU with nn.init.kaiming_normal_ or tanh with nn.init.xavier_uniform_"
        if activations and not any(layer.gate.saturates for layer in activations):
            start = "larger starting weights (nn.init.kaiming_normal_)"
        yield Finding(
            "vanishing",
            _names(faint),
            f"Vanishing gradients in {listed(_names(faint))}: on its way back from {last.name} "
            f"to {worst.name} the gradient becomes {_times(last.signal / worst.signal)} times "
            "smaller, so the early weights barely learn.",
            f"Try {start}, fewer layers, residual blocks, or nn.BatchNorm1d.",
        )


def _exploding(probe: Probe) -> Iterator[Finding]:
    last = probe.layers[-1]
    start = max(last.signal, gradient_norm(probe.anatomy.outputs))
    loud = [layer for layer in probe.layers if layer.signal > FACTOR * start > 0]
    weights = max(1.0, math.hypot(*(w.norm for layer in probe.layers for w in layer.weights)))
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
            "nn.utils.clip_grad_norm_.",
        )
    elif large:
        ratio = max(layer.gradient for layer in large) / weights
        yield Finding(
            "exploding",
            _names(large),
            f"Exploding gradients in {listed(_names(large))}: the gradient is {_times(ratio)} "
            "times the size of the weights, so an ordinary step would wipe them out.",
            "Try inputs and targets scaled to about ±1, smaller starting weights, or "
            "nn.utils.clip_grad_norm_.",
        )


def _through_time(probe: Probe) -> Iterator[Finding]:
    for name, norms in probe.through_time().items():
        steps = [step for step, norm in norms.items() if norm > 0]  # 0 is truncation, by choice
        if not steps:
            continue
        first, last, peak = steps[0], steps[-1], max(steps, key=norms.__getitem__)
        if norms[peak] > FACTOR * max(norms[last], gradient_norm(probe.anatomy.outputs)):
            yield Finding(
                "exploding",
                (name,),
                f"Exploding gradients through time in {name}: from step {last} back to step "
                f"{peak} the gradient becomes {_times(norms[peak] / norms[last])} times larger.",
                "Try nn.utils.clip_grad_norm_, smaller recurrent weights, or an LSTM or a GRU.",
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


def _names(layers: list[LayerGradient]) -> tuple[str, ...]:
    return tuple(layer.name for layer in layers)


def _times(factor: float) -> str:
    """A factor to two digits, as in 4,300 or 2.1e9."""
    if factor > 1e300:
        return "over 1e300"
    return f"{float(f'{factor:.2g}'):,.0f}" if factor < 1e6 else short(factor)
