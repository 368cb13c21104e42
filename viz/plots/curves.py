"""Line plots: training curves, and a function with its derivatives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import autograd as ag
from ... import nn
from ...nn.evaluation import is_scalar
from ..readers import torch_models
from ..readers.models import untouched
from ..traces.numbers import constant
from . import style
from .inputs import around, as_array, as_span, heights, one_node

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SAMPLES = 401
PRIMES = ("", "′", "″", "‴")


def plot_history(
    history: Any, metric: str = "loss", *, log: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Training curves: `metric` in each epoch, with its validation twin if there is one.

    `history` comes from `nn.fit`, or is a list of numbers, or a dict of either to compare runs.
    Unless `log` says otherwise, a curve that spans a factor of 100 gets a logarithmic axis.

    >>> history = nn.fit(nn.Linear(1, 1), [0, 1], [1, 3], epochs=20, progress=False)
    >>> viz.plot_history(history).get_xlabel()
    'epoch'
    """
    one_run = isinstance(history, nn.History) or (
        isinstance(history, Mapping)
        and ("val_loss" in history or (metric != "loss" and metric in history))
    )
    runs = {"": history} if one_run else style.named(history, "runs")
    curves = [
        (number, name, held_out, numbers)
        for number, (name, run) in enumerate(runs.items())
        for held_out, numbers in enumerate(_curves(run, metric))
    ]
    known = np.concatenate([numbers[np.isfinite(numbers)] for *_, numbers in curves])
    if log and (known < 0).any():
        raise ValueError(f"{metric} goes below 0, which a log axis cannot show; pass log=False")
    if log is None:
        log = bool(known.size and known.min() > 0 and known.max() / 100 > known.min())

    ax = style.axes(ax)
    if log:
        ax.set_yscale("log", nonpositive="mask")
    twins, entries, gaps = len(curves) > len(runs), [], {}
    for number, name, held_out, numbers in curves:
        look = style.line(ax, len(ax.lines) if len(runs) == 1 else number)
        if twins:
            look["linestyle"] = style.DASHES[held_out]
        epochs = np.arange(1, len(numbers) + 1)
        (drawn,) = ax.plot(epochs, numbers, marker="o" if len(numbers) < 3 else "", **look)
        words = str(name), ("training", "validation")[held_out] if twins else ""
        entries += [(", ".join(filter(None, words)), drawn)] if any(words) else []
        gaps.update(style.mark_gaps(ax, epochs, numbers, look["color"]))
    if entries or gaps:
        style.legend(ax, [*entries, *gaps.items()], outside=twins and len(runs) > 1)
    fitted = all(isinstance(run, nn.History) for run in runs.values())
    style.label_axes(ax, "epoch" if fitted else "step", metric)
    style.whole_ticks(ax)
    ax.grid(alpha=0.25)
    return ax


def _curves(run: Any, metric: str) -> list[np.ndarray]:
    """A run's numbers on the training rows, and then any on the validation rows."""
    series = [run]
    if isinstance(run, Mapping):
        if metric not in run:
            raise ValueError(
                f"the history has no {metric!r}, only {', '.join(map(str, run))}; "
                "nn.fit records what its metrics= lists"
            )
        series = [run[key] for key in (metric, f"val_{metric}") if key in run]
    curves = [as_array(numbers) for numbers in series]
    for curve in curves:
        if curve.ndim != 1 or not curve.size:
            raise ValueError(f"a curve is a list of one number or more, got shape {curve.shape}")
    return curves


def plot_function(
    f: Callable[[Any], Any] | Mapping[Any, Callable[[Any], Any]],
    low: float = -4.0,
    high: float = 4.0,
    *,
    order: int = 1,
    at: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A function of one number from `low` to `high`, with derivatives up to `order` (0 to 3).

    `f` takes a Value, or is one of PyTorch's functions, or a model with one input, or a dict of
    them. `at` adds a tangent there.

    >>> ax = viz.plot_function(ag.tanh, at=0.5)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['tanh', 'tanh′', 'slope 0.7864 at 0.5']
    """
    xs = np.linspace(*as_span(low, high, "the range"), SAMPLES)
    if not isinstance(order, (int, np.integer)) or order not in range(len(PRIMES)):
        raise ValueError(f"order is how many derivatives to draw, 0 to 3; got {order!r}")
    if at is not None and not xs[0] <= at <= xs[-1]:
        raise ValueError(f"at={at} is outside the range, {low} to {high}; widen low and high")
    functions = {str(name) or _name(one): one for name, one in style.named(f, "functions").items()}
    tables = {name: _table(one, xs, order) for name, one in functions.items()}

    ax, entries = style.axes(ax), []
    for number, (name, table) in enumerate(tables.items()):
        for k, ys in enumerate(table):
            look = style.line(ax, k)
            if len(tables) > 1:
                look["color"] = style.colour(ax, number)
            (drawn,) = ax.plot(*_with_gaps(xs, ys), **look)
            entries.append((_primed(name, k), drawn))
        if at is not None:
            entries.append(_tangent(ax, functions[name], at, (xs[-1] - xs[0]) / 7))
    ax.set_xlim(xs[0], xs[-1])
    _crop_poles(ax, np.concatenate(list(tables.values())))
    ax.grid(alpha=0.25)
    ax.set_xlabel("x")
    style.legend(ax, entries)
    return ax


def _name(f: Any) -> str:
    name = f.name if isinstance(f, ag.Gate) else getattr(f, "__name__", "")
    return name if name.isidentifier() else "f"


def _primed(name: str, order: int) -> str:
    return f"({name}){PRIMES[order]}" if order and not name.isidentifier() else name + PRIMES[order]


def _table(f: Any, xs: Any, order: int) -> np.ndarray:
    """A row for `f` at each of `xs`, and one for each derivative."""
    if not callable(f):
        raise TypeError(f"f is a function such as ag.tanh or lambda x: x**2, got {f!r}")
    if torch_models.takes_tensors(f):
        table = torch_models.derivatives(f, xs, order)
    elif isinstance(f, nn.Module):
        takes_rows = bool(f.parameters()) and not is_scalar(f)
        with untouched(f):
            f.eval()
            table = _table(lambda x: f(ag.reshape(x, (1, 1)) if takes_rows else x), xs, order)
    else:
        if order:
            heights(f, zip(xs))
        table = np.array([_derivatives(f, x, order) for x in xs]).T
    return np.where(np.isnan(table[0]), np.nan, table)  # log has no slope left of 0


def _derivatives(f: Any, at: float, order: int) -> list[float]:
    x = ag.Value(at)
    nodes = [one_node(f, x)]
    for _ in range(order):
        last = nodes[-1]
        nodes += ag.gradients(last, [x], create_graph=True) if last.requires_grad else [ag.Value(0)]
    return [as_array(node).item() for node in nodes]


@np.errstate(all="ignore")
def _breaks(ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each step between samples, whether it is a jump, and whether it crosses a pole."""
    steps = np.diff(ys)
    before, after = np.r_[steps[1], steps[:-1]], np.r_[steps[1:], steps[-2]]
    beside = np.maximum(abs(before), abs(after))
    visible = abs(steps) > 0.02 * np.ptp(np.r_[ys[np.isfinite(ys)], 0])
    turns = (steps * before < 0) & (steps * after < 0) & (abs(steps) > beside)
    return visible & (abs(steps) > 20 * beside), (visible & turns) | np.isinf(steps)


def _with_gaps(xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """No line joins the two sides of a jump, as in ReLU's derivative, or of a pole."""
    gaps = np.flatnonzero(np.logical_or(*_breaks(ys))) + 1
    return np.insert(xs, gaps, np.nan), np.insert(ys, gaps, np.nan)


def _crop_poles(ax: Axes, curves: np.ndarray) -> None:
    """Let a pole, as in 1/x, run off the plot, where it would otherwise flatten all the rest."""
    known = [curve[np.isfinite(curve)] for curve in curves if np.isfinite(curve).any()]
    if known and any(_breaks(curve)[1].any() for curve in curves):
        bulk = np.array([np.quantile(curve, [0.15, 0.85]) for curve in known])
        if 0 < 20 * np.ptp(bulk) < np.ptp(np.concatenate(known)):
            low, high = around(bulk, 0.5)
            ax.set_ylim(max(low, ax.get_ylim()[0]), min(high, ax.get_ylim()[1]))


def _tangent(ax: Axes, f: Any, x: float, reach: float) -> tuple[str, Any]:
    y, slope = _table(f, [float(x)], 1)[:, 0].tolist()
    ends = [x - reach, x, x + reach], [y - slope * reach, y, y + slope * reach]
    look = {"color": style.ink(ax, "ink"), "linewidth": 1.2, "marker": "o", "markevery": [1]}
    (drawn,) = ax.plot(*ends, **look)
    return f"slope {constant(slope)} at {constant(x)}", drawn
