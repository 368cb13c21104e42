"""What passes through a model: gradients by layer and by time step, and activations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import nn
from ...nn.scalar import ACTIVATIONS
from ..readers.models import run_forward, run_loss
from ..readers.runs import no_parameters
from ..traces.numbers import short
from . import style
from .anatomy import Activations, Anatomy
from .idle_units import dead_units, flat_values
from .probe import Probe

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_gradient_flow(
    model: Any,
    X: Any = None,
    y: Any = None,
    loss: Callable[[Any, Any], Any] = nn.mse_loss,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The norm of each layer's gradient, from input to output, for a model or a dict of them.

    The arguments are those of `diagnose`. A History alone gives a line for each layer, by epoch.

    >>> ax = viz.plot_gradient_flow(nn.MLP(2, [3, 1], "tanh"), [[1.0, 2.0]], [1.0])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['layer 1', 'layer 2']
    """
    if isinstance(model, nn.History):
        if not model.epochs:
            raise ValueError("the history has no finished epoch to plot")
        lines = {name: dict(enumerate(norms, 1)) for name, norms in model.grad_norms.items()}
        return _norms(ax, lines, "epoch", "gradient norm")
    stacks = {name: probe.layers for name, probe in _probes(model, X, y, loss).items()}
    lines = {
        name: {i: layer.gradient for i, layer in enumerate(stack, 1)}
        for name, stack in stacks.items()
    }
    ax = _norms(ax, lines, "layer, from input to output", "gradient norm")
    names, *others = ([layer.name for layer in stack] for stack in stacks.values())
    crowded = len(names) > 8 and max(map(len, names)) > 12  # then the layers keep their numbers
    if not crowded and all(other == names for other in others):
        style.label_ticks(ax.xaxis, range(1, len(names) + 1), names, most=20)
    return ax


def plot_gradient_time(
    model: Any,
    X: Any,
    y: Any = None,
    loss: Callable[[Any, Any], Any] = nn.mse_loss,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The norm of the gradient at each time step's state, for a model or a dict of them.

    The arguments are those of `diagnose`. Each recurrent layer and direction has a line.

    >>> rnn = nn.RNN(1, 4)
    >>> output, last = rnn(np.ones((20, 1)))
    >>> len(viz.plot_gradient_time(rnn, last.sum()).lines[0].get_xdata())
    20
    """
    lines = {}
    for name, probe in _probes(model, X, y, loss).items():
        layers = probe.through_time()
        if not layers:
            raise ValueError(
                f"{name or 'the model'} has no time steps: use an RNN, a GRU or an LSTM, call one "
                "module at each step, or put each step under `with ag.group(f'step {t}'):`"
            )
        for layer, norms in layers.items():
            words = str(name), layer if len(layers) > 1 else ""
            lines[", ".join(filter(None, words))] = dict(sorted(norms.items()))
    return _norms(ax, lines, "time step", "gradient norm at the state")


def _probes(models: Any, X: Any, y: Any, loss: Any) -> dict[Any, Probe]:
    named = style.named(models, "models")
    if len(named) > 1 and y is None:
        raise TypeError("to compare models, pass X, y and a loss function, as for nn.fit")
    probes = {name: Probe(run_loss(model, X, y, loss)) for name, model in named.items()}
    if empty := [probe for probe in probes.values() if not probe.layers]:
        raise no_parameters(empty[0].run.model)
    return probes


def _norms(ax: Axes | None, lines: dict[Any, dict[int, float]], across: str, up: str) -> Axes:
    ax, entries, gaps = style.axes(ax), [], {}
    ax.set_yscale("log", nonpositive="mask")
    sizes = [size for norms in lines.values() for size in norms.values() if 0 < size < np.inf]
    low, high = min(sizes, default=1.0), max(sizes, default=1.0)
    if high < 10 * low and not ax.lines:  # a narrow view would make an even flow look steep
        ax.update_datalim([(1, low / 3), (1, high * 3)], updatex=False)
    for number, (name, norms) in enumerate(lines.items(), len(ax.lines)):
        places, look = list(norms), style.line(ax, number)
        if len(lines) == 1 and not number:
            look["color"] = style.ink(ax, "gradient")
        shape = style.marker(number) if len(places) <= 30 else ""
        (drawn,) = ax.plot(places, list(norms.values()), marker=shape, markersize=5, **look)
        entries += [(name, drawn)] if name != "" else []
        gaps.update(style.mark_gaps(ax, places, list(norms.values()), look["color"]))
    if entries or gaps:
        style.legend(ax, [*entries, *gaps.items()])
    style.label_axes(ax, across, up)
    style.whole_ticks(ax)
    ax.grid(alpha=0.25)
    return ax


def plot_activations(model: Any, X: Any, *, ax: Axes | None = None) -> Axes:
    """A histogram of each layer's activations on the rows of `X`, the first layer on top.

    Beside each is its standard deviation, and how much of the layer is dead or saturated.

    >>> ax = viz.plot_activations(nn.MLP(2, [8, 8, 1], "tanh"), np.eye(2))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['layer 1 tanh', 'layer 2 tanh']
    """
    layers = Anatomy(run_forward(model, X)).activations()
    if not layers:
        raise ValueError(f"the model has no activation to plot: none of {', '.join(ACTIVATIONS)}")
    known = [layer.outputs[np.isfinite(layer.outputs)] for layer in layers]
    edges = np.histogram_bin_edges(
        [f(part) for part in known if part.size for f in (np.min, np.max)], 50
    )

    ax = style.axes(ax, (6.4, min(1.4 + 0.45 * len(layers), 12)))
    for row, (layer, numbers) in enumerate(zip(layers, known)):
        # A ReLU's zeros would dwarf the rest. So they get a grey bar as high as their share, and
        # the others' histogram is as high as theirs.
        others = numbers[numbers != 0] if layer.gate.dies else numbers
        share = others.size / numbers.size if numbers.size else 1.0
        counts, _ = np.histogram(others, edges)
        heights, look = share * counts / max(counts.max(), 1), {"baseline": -row, "fill": True}
        ax.stairs(0.85 * heights - row, edges, color=style.ink(ax, "value"), **look)
        if share < 1:
            left_of_0 = [edges[0] - edges[1], 0]
            ax.stairs([0.85 * (1 - share) - row], left_of_0, color=style.ink(ax, "muted"), **look)
        ax.axhline(-row, color=style.ink(ax, "frame"), linewidth=0.8, zorder=0)
        beside = {"transform": ax.get_yaxis_transform(), "va": "center", "size": "small"}
        ax.text(1.02, 0.4 - row, _note(layer, numbers), color=style.ink(ax, "muted"), **beside)
    places = [0.4 - row for row in range(len(layers))]
    style.label_ticks(ax.yaxis, places, [layer.name for layer in layers], most=len(layers))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set(xlabel="activation", ylim=(1 - len(layers), 1))
    return ax


@np.errstate(all="ignore")
def _note(layer: Activations, numbers: np.ndarray) -> str:
    if numbers.size < layer.outputs.size:
        return f"{_percent(1 - numbers.size / layer.outputs.size)} inf or nan"
    note = f"std {short(numbers.std())}"
    if layer.gate.dies:
        dead = dead_units(layer)
        zeros = _percent(np.mean(numbers == 0))
        return f"{note}, {zeros} zeros\n{dead.sum()} of {dead.size} units dead"
    flat = flat_values(layer)
    return note if flat is None else f"{note}\n{_percent(flat.mean())} saturated"


def _percent(share: Any) -> str:
    """Only none reads 0%, and only all reads 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
