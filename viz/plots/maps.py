"""Maps of what a model has learnt: where it attends, and which vectors lie close."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...nn.data import as_rows
from ..readers.models import is_model
from . import style
from .inputs import as_array, as_classes, as_names, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_HEADS, MOST_LABELS = 8, 200


def plot_attention(
    weights: Any, queries: Any = None, keys: Any = None, *, ax: Axes | None = None
) -> Axes:
    """One example's attention weights, of shape (queries, keys) or (heads, queries, keys).

    `queries` names the rows and `keys` the columns; a square map uses `queries` for both.

    >>> ax = viz.plot_attention([[0.9, 0.1], [0.2, 0.8]], "the cat")
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['the', 'cat']
    """
    maps = as_array(weights)
    examples, heads = np.prod(maps.shape[:-3]), np.prod(maps.shape[:-2])
    if maps.ndim < 2 or not maps.size or examples > 1 or heads > MOST_HEADS:
        raise ValueError(
            f"weights has shape {maps.shape}, but a map is (queries, keys), or (heads, queries, "
            f"keys) for up to {MOST_HEADS} heads; pick one example or head, as in weights[0]"
        )
    if not (np.isfinite(maps).all() and maps.min() >= 0):
        raise ValueError("attention weights are finite and not negative; for scores, softmax first")
    maps = maps.reshape(-1, *maps.shape[-2:])
    heads, rows, columns = maps.shape
    keys = queries if keys is None and rows == columns else keys
    queries = as_names(range(rows) if queries is None else queries, rows, "queries")
    keys = as_names(range(columns) if keys is None else keys, columns, "keys")

    ax = style.axes(ax, (min(1.8 + 3.0 * heads, 12), 4.0 if heads < 3 else 3.2))
    starts = np.arange(heads) * columns * 1.08  # heads stand side by side, on one scale
    look: Any = {
        "cmap": "cividis",
        "vmin": 0,
        "vmax": maps.max() or 1.0,
        "interpolation": "nearest",
    }
    images = [
        ax.imshow(one, extent=(x - 0.5, x + columns - 0.5, rows - 0.5, -0.5), **look)
        for x, one in zip(starts, maps)
    ]
    ax.set_xlim(-0.5, starts[-1] + columns - 0.5)
    ax.set_aspect("equal" if 1 / 4 <= rows / columns <= 4 else "auto")
    shown = range(0, columns, -(-columns * heads // min(20 * heads, 48)))
    places = [x + column for x in starts for column in shown]
    style.label_ticks(ax.xaxis, places, [keys[column] for column in shown] * heads, most=48)
    style.label_ticks(ax.yaxis, range(rows), queries, most=min(20, 64 // heads))
    for head, x in enumerate(starts if heads > 1 else (), 1):
        ax.text(x + (columns - 1) / 2, -0.5 - rows / 50, f"head {head}", ha="center", va="bottom")
    ax.spines[:].set_visible(False)
    ax.grid(False)
    style.label_axes(ax, "key", "query")
    bar = ax.inset_axes((1.03, 0, 0.05 / heads, 1))
    ax.figure.colorbar(images[0], cax=bar, label="attention weight")
    return ax


def plot_embeddings(
    vectors: Any, labels: Any = None, *, classes: Any = None, ax: Axes | None = None
) -> Axes:
    """Each row of `vectors`, or of an Embedding, as a point, with its label and its class.

    Vectors of more than two numbers are projected on their first two principal components.

    >>> viz.plot_embeddings([[0, 0, 1], [0, 1, 0], [1, 0, 0]], ["a", "b", "c"]).get_xlabel()
    'component 1 (50% of the variance)'
    """
    table = getattr(vectors, "weight", vectors) if is_model(vectors) else vectors
    rows = as_rows(plain(table), "vectors")
    if rows.ndim != 2:
        raise ValueError(f"vectors has one vector a row, so two axes; got shape {rows.shape}")
    labels = [] if labels is None else as_names(labels, len(rows), "labels")
    if sum(map(bool, labels)) > MOST_LABELS:
        raise ValueError(
            f"more than {MOST_LABELS} labels cannot be read; label the other rows with '', "
            "or mark groups of rows with classes="
        )
    kinds, places = as_classes(
        [0] * len(rows) if classes is None else classes, len(rows), "classes"
    )
    points, titles = _projected(rows.astype(np.float64))

    ax = style.axes(ax, (5.6, 4.2))
    scatter_classes(ax, points, places, as_names(kinds, len(kinds), "classes"))
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.12)
    style.label_axes(ax, *titles)
    _annotate(ax, points, labels)
    return ax


def scatter_classes(ax: Axes, points: np.ndarray, places: np.ndarray, names: list[str]) -> None:
    """Points with a colour and a shape for each class, and a key if there are several."""
    size = float(np.clip(500 / np.sqrt(len(points)), 12, 70))
    look = {"s": size, "edgecolors": style.ink(ax, "paper"), "linewidths": size / 80, "zorder": 3}
    dots = [
        ax.scatter(
            *points[places == k].T, color=style.colour(ax, k), marker=style.marker(k), **look
        )
        for k in range(len(names))
    ]
    if len(names) > 1:
        style.legend(ax, zip(names, dots), outside=True)


def _projected(rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The rows in the plane where they spread most, and the names of its two axes."""
    if rows.shape[1] <= 2:
        titles = ["dimension 1", "dimension 2" if rows.shape[1] == 2 else ""]
        return np.c_[rows, np.zeros(len(rows))][:, :2], titles
    centred = rows - rows.mean(0)
    _, spread, directions = np.linalg.svd(centred, full_matrices=False)
    if not spread[0]:
        raise ValueError("the vectors are all the same, so there is no direction to project on")
    plane = directions[:2]
    plane *= np.sign(plane[[0, 1], abs(plane).argmax(1)])[:, None]  # the same way up in every run
    shares = (spread / spread[0]) ** 2 / np.sum((spread / spread[0]) ** 2)
    titles = [f"component {i + 1} ({shares[i]:.0%} of the variance)" for i in (0, 1)]
    return centred @ plane.T, titles


def _annotate(ax: Axes, points: np.ndarray, labels: list[str]) -> None:
    """Put each label in the nearest place that is free of labels and points, with a line if far."""
    if not any(labels):
        return
    ax.autoscale_view()
    figure = ax.figure.figure  # the whole one, if the axes are in a subfigure
    if layout := figure.get_layout_engine():  # it moves the axes, so it must come first
        layout.execute(figure)
    ax.apply_aspect()
    scale = 72 / ax.figure.dpi  # boxes are in points: the x and y of the centre, width and height
    centres = ax.transData.transform(points) * scale
    frame = ax.bbox.get_points() * scale
    taken = np.c_[centres, np.full((len(points), 2), 8.0)]
    ways = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
    for point, centre, label in zip(points, centres, labels):
        if not label:
            continue
        options = {"ha": "center", "va": "center", "size": 9, **style.literal(label)}
        options["in_layout"] = False
        text = ax.annotate(label, point, (0, 0), textcoords="offset points", **options)
        size = np.array(text.get_window_extent().size) * scale + 2
        offsets = np.concatenate([ways * (size / 2 + gap) for gap in (4, 14, 26, 38)])
        overlap = (size + taken[:, 2:]) / 2 - abs((centre + offsets)[:, None] - taken[:, :2])
        beyond = (abs(centre + offsets - frame.mean(0)) + (size - np.ptp(frame, 0)) / 2).clip(0)
        best = int((overlap.clip(0).prod(2).sum(1) + 4 * beyond @ size[::-1]).round(3).argmin())
        text.xyann = tuple(offsets[best])
        taken = np.r_[taken, [[*(centre + offsets[best]), *size]]]
        if best >= len(ways):
            edge = offsets[best] - ways[best % len(ways)] * (size / 2 - 1)
            leader = {"arrowstyle": "-", "color": style.ink(ax, "muted"), "lw": 0.6, "shrinkA": 0}
            line = ax.annotate("", point, edge, textcoords="offset points", arrowprops=leader)
            line.set_in_layout(False)
