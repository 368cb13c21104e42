"""What all plots share: their axes, their colours, and labels that stay text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..paint.theme import INKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# After the circuits' blue and orange come hues from Paul Tol's and Okabe and Ito's schemes.
SERIES = (
    INKS["value"],
    INKS["gradient"],
    ("#009e73", "#1a9aa0"),
    INKS["ink"],
    ("#cc79a7", "#cc79a7"),
    ("#c98a00", "#f0e442"),
    ("#3d9fd6", "#4a7fe0"),
    ("#882255", "#e0564a"),
    ("#808080", "#909090"),
    ("#332288", "#cfa9f5"),
)
MARKERS = "os^DvPX*<h>"
DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)))


def axes(ax: Axes | None, size: tuple[float, float] = (6.0, 3.6)) -> Axes:
    """The user's axes, or new ones on opaque paper, which a dark page cannot show through."""
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba

    if ax is None:
        figure, ax = plt.subplots(figsize=size, layout="compressed")
        if to_rgba(figure.get_facecolor())[3] < 1:
            figure.set_facecolor(ink(ax, "paper"))
        ax.spines[["top", "right"]].set_visible(False)
    if not isinstance(ax, Axes):
        raise TypeError(f"ax is one matplotlib Axes, such as axes[0]; got {type(ax).__name__}")
    return ax


def _is_dark(ax: Axes) -> bool:
    """Whether a style with light text is in use, such as matplotlib's "dark_background"."""
    from matplotlib.colors import to_rgb

    return sum(to_rgb(ax.xaxis.label.get_color())) > 1.8


def ink(ax: Axes, name: str) -> str:
    """A colour of the circuits, such as "value" or "gradient"."""
    return INKS[name][_is_dark(ax)]


def colour(ax: Axes, number: int) -> str:
    return SERIES[number % len(SERIES)][_is_dark(ax)]


def marker(number: int) -> str:
    return MARKERS[number % len(MARKERS)]


def line(ax: Axes, number: int) -> dict[str, Any]:
    """The look of a plot's nth line. Dashes tell lines apart where colour cannot."""
    return {"color": colour(ax, number), "linestyle": DASHES[number % len(DASHES)], "linewidth": 2}


def literal(*texts: Any) -> dict[str, Any]:
    """Text options under which `texts` show as typed, in fonts that have their characters."""
    import matplotlib as mpl

    from ..paint.canvas import font_families

    unusual = frozenset(char for text in texts for char in str(text) if not char.isascii())
    spare = font_families(unusual) if unusual else []
    families = [*mpl.rcParams["font.family"], *spare]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def label_axes(ax: Axes, x: Any, y: Any) -> None:
    ax.set_xlabel(str(x), **literal(x))
    ax.set_ylabel(str(y), **literal(y))


def label_ticks(axis: Any, places: Sequence[float], names: Sequence[Any], most: int = 30) -> None:
    """Name the places along an axis: every one, or every nth if there are more than `most`."""
    stride = -(-len(names) // most)
    shown = [str(name) for name in names[::stride]]
    options = literal(*shown)
    if axis.axis_name == "x" and len(shown) * (max(map(len, shown)) + 1) > 56:
        options |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(places[::stride], shown, **options)


def legend(ax: Axes, entries: Iterable[tuple[Any, Any]], outside: bool = False) -> None:
    """A key to pairs of a name and what was drawn, added to any key that the axes have."""
    entries = list(entries)
    if (old := ax.get_legend()) is not None:
        entries[:0] = zip([text.get_text() for text in old.get_texts()], old.legend_handles)
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    options: dict[str, Any] = beside if outside or len(entries) > 6 else {"edgecolor": "none"}
    # The names go in afterwards, since matplotlib passes over those that start with "_".
    key = ax.legend([drawn for _, drawn in entries], ["x"] * len(entries), **options)
    for text, (name, _) in zip(key.get_texts(), entries):
        text.set(text=str(name), **literal(name))


def whole_ticks(ax: Axes) -> None:
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(
        MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    )


def named(things: Any, what: str) -> dict[Any, Any]:
    """A dict of things to compare, or one thing under the name ""."""
    if not isinstance(things, Mapping):
        return {"": things}
    if not things:
        raise ValueError(f"there is nothing to plot: the dict of {what} is empty")
    return dict(things)


def mark_gaps(ax: Axes, x: Any, y: Any, colour: str) -> list[tuple[str, Any]]:
    """Mark at the edge the points that the y axis has no place for, and give their key."""
    x, y = np.asarray(x), np.asarray(y)
    zero = (y == 0) & (ax.get_yscale() == "log")
    entries = []
    for name, where, edge, shape in (
        ("exactly 0", zero, 0, "v"),
        ("inf or nan", ~np.isfinite(y), 1, "X"),
    ):
        if where.any():
            place = {"transform": ax.get_xaxis_transform(), "clip_on": False, "zorder": 3}
            (marks,) = ax.plot(x[where], np.full(where.sum(), edge), shape, color=colour, **place)
            entries.append((name, marks))
    return entries
