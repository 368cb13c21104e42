"""The paths that optimizers take down a loss of two parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import autograd as ag
from ... import nn
from ..traces.numbers import constant
from . import style
from .inputs import around, as_array, as_span, heights, one_node

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Recipe = Callable[[list[ag.Value]], nn.optim.Optimizer]
GRID = 81


def plot_descent(
    f: Callable[[Any, Any], Any],
    start: Any,
    optimizers: Recipe | Mapping[Any, Recipe],
    steps: int = 50,
    *,
    limits: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Contours of the loss `f(x, y)`, and the path of each optimizer from the point `start`.

    `optimizers` makes an optimizer from a list of parameters, or is a dict of such functions.
    `limits=((left, right), (bottom, top))` sets the view, which otherwise holds the paths.

    >>> slow = lambda parameters: nn.optim.SGD(parameters, lr=0.25)
    >>> ax = viz.plot_descent(lambda x, y: x**2 + y**2, (4, 2), slow, steps=2)
    >>> ax.lines[0].get_xydata().tolist()
    [[4.0, 2.0], [2.0, 1.0], [1.0, 0.5]]
    """
    start = as_array(start)
    if start.shape != (2,) or not np.isfinite(start).all():
        raise ValueError(f"start is two finite numbers, as in (-1.5, 2); got {start.tolist()}")
    if not isinstance(steps, (int, np.integer)) or steps < 1:
        raise ValueError(f"steps is a whole number from 1 up, got {steps!r}")
    if limits is not None and np.shape(limits) != (2, 2):
        raise ValueError(f"limits is ((left, right), (bottom, top)), got {limits!r}")
    recipes = style.named(optimizers, "optimizers")
    runs = [_descend(f, start, recipe, steps) for recipe in recipes.values()]
    limits = _view(runs) if limits is None else limits
    xs, ys = (np.linspace(*as_span(low, high, "each of limits"), GRID) for low, high in limits)
    surface = heights(f, ((x, y) for y in ys for x in xs)).reshape(GRID, GRID)

    ax = style.axes(ax, (6.4, 4.0))
    _contours(ax, xs, ys, surface)
    entries = []
    for number, (name, (kind, path, diverged)) in enumerate(zip(recipes, runs)):
        outside = ((path < (xs[0], ys[0])) | (path > (xs[-1], ys[-1]))).any(1)
        if diverged and outside.any():  # or it would cross the view again and again
            path = path[: outside.argmax() + 1]
        look: Any = {"color": style.colour(ax, number), "marker": style.marker(number)}
        every = {"markersize": 3.5, "markevery": -(-len(path) // 100), "linewidth": 1.4}
        (drawn,) = ax.plot(*path.T, **look, **every)
        ax.plot(*path[-1], **look, markersize=9, markeredgecolor=style.ink(ax, "paper"), zorder=3)
        entries.append(((str(name) or kind) + (" (diverges)" if diverged else ""), drawn))
    (dot,) = ax.plot(*start, "o", color=style.ink(ax, "ink"), mfc=style.ink(ax, "paper"), zorder=4)
    style.legend(ax, [*entries, ("start", dot)], outside=True)
    ax.set(xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]), xlabel="x", ylabel="y")
    return ax


@np.errstate(all="ignore")
def _descend(f: Any, start: np.ndarray, recipe: Any, steps: int) -> tuple[str, np.ndarray, bool]:
    """The optimizer's name, the points that it visits, and whether it diverges."""
    point = [ag.Value(x) for x in start]
    optimizer = recipe(point) if callable(recipe) else None
    if not isinstance(optimizer, nn.optim.Optimizer) or set(optimizer.parameters()) != set(point):
        raise TypeError(
            "each optimizer is given as a function of the parameters, as in "
            f"lambda parameters: nn.optim.SGD(parameters, lr=0.1); got {recipe!r}"
        )
    path, losses = [], []
    for _ in range(steps + 1):
        loss = one_node(f, *point)
        if not (np.isfinite(loss.item()) and abs(as_array(point)).max() < 1e100):
            break
        path.append(as_array(point))
        losses.append(loss.item())
        slopes = ag.gradients(loss, point) if loss.requires_grad else [0.0, 0.0]
        for parameter, slope in zip(point, slopes):
            parameter.grad = slope
        optimizer.step()
    if not path:
        raise ValueError(f"the loss is not finite at the start, {start.tolist()}; start elsewhere")
    climbs = losses[-1] > losses[0] and losses[-1] == max(losses)
    return type(optimizer).__name__, np.array(path), len(path) <= steps or climbs


def _view(runs: list[tuple[str, np.ndarray, bool]]) -> list[tuple[float, float]]:
    """A view of the paths. One that diverges counts for its first steps, if they are near."""
    held = np.concatenate([path[:1] if diverged else path for _, path, diverged in runs])
    first = np.concatenate([path[:3] for _, path, _ in runs])
    reach = 4 * np.ptp(held, 0).max() or np.inf
    held = np.r_[held, first[abs(first - held[0]).max(1) <= reach]]
    return [around(column, 0.25) for column in held.T]


def _contours(ax: Axes, xs: np.ndarray, ys: np.ndarray, surface: np.ndarray) -> None:
    """Bands that deepen downhill. Levels go by area, so a valley shows beside steep walls."""
    from matplotlib.colors import to_rgba

    known = surface[np.isfinite(surface)]
    levels = np.unique(np.quantile(known, np.linspace(0, 1, 14) ** 2)) if known.size else []
    if len(levels) > 2:
        grey = style.ink(ax, "muted")
        shades = [to_rgba(grey, alpha) for alpha in np.linspace(0.36, 0.0, len(levels) - 1)]
        ax.contourf(xs, ys, surface, levels, colors=shades)
        thin = {"linewidths": 0.5, "linestyles": "solid", "alpha": 0.5}
        lines = ax.contour(xs, ys, surface, levels[1:-1], colors=[grey], **thin)
        for text in ax.clabel(
            lines, levels[3:-1:3], fmt=lambda z: constant(f"{z:.3g}"), fontsize=8
        ):
            text.set_alpha(1)
