"""Painting a picture into a matplotlib Axes."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.text import Text as Writing

from ..layout.picture import Picture, Rect, Shape, Text, text_width
from .fonts import advance, font_families
from .raster import path_of
from .theme import FONTS, colours, outline_width
from .typesetting import plain_shapes

_ALIGNMENTS: dict[str, Any] = {"start": "left", "middle": "center", "end": "right"}


def paint_into(ax: Axes, picture: Picture, theme: str = "light") -> None:
    """Fill `ax` with the picture. Text and lines scale with the Axes, whenever it is resized."""
    ax.set(xlim=(0, picture.width), ylim=(picture.height, 0), aspect="equal")
    ax.set_axis_off()
    paper = [Rect("paper", "", 0, 0, picture.width, picture.height)] if theme == "dark" else []
    plain = [*paper, *plain_shapes(picture)]
    drawn = [shape for shape in plain if not isinstance(shape, Text)]
    for opacity, shapes in groupby(drawn, lambda shape: shape.opacity):
        ax.add_collection(_Outlines(list(shapes), theme, opacity), autolim=False)
    for shape in plain:
        if isinstance(shape, Text):
            ax.add_artist(_Words(shape, theme))


def _points(ax: Any) -> float:
    """The size in points of one of the picture's pixels."""
    return ax.transData.get_matrix()[0, 0] * 72 / ax.figure.dpi


class _Outlines(PathCollection):
    def __init__(self, shapes: list[Shape], theme: str, opacity: float) -> None:
        fills, outlines = map(list, zip(*(colours(shape, theme) for shape in shapes)))
        super().__init__(
            [path_of(shape) for shape in shapes], facecolors=fills, edgecolors=outlines
        )
        self.set(alpha=opacity, capstyle="round", joinstyle="round", snap=False)
        self.widths = [outline_width(shape) for shape in shapes]

    def draw(self, renderer: Any) -> None:
        points = _points(self.axes)
        self.set_linewidth([width * points for width in self.widths])
        super().draw(renderer)


class _Words(Writing):
    def __init__(self, shape: Text, theme: str) -> None:
        families = font_families(shape.text)
        drop = shape.baseline - shape.y
        super().__init__(
            *((shape.x, shape.baseline) if shape.upright else (shape.x + drop, shape.y)),
            shape.text,
            color=colours(shape, theme)[0],
            alpha=shape.opacity,
            fontproperties=font_manager.FontProperties(family=families, style="normal", weight=400),
            horizontalalignment=_ALIGNMENTS[shape.anchor],
            verticalalignment="baseline",
            rotation=0 if shape.upright else 90,
            rotation_mode="anchor",
            parse_math=False,
            usetex=False,
        )
        self.pixels = shape.size * (1.0 if families[0] in FONTS else _narrowing(shape.text))

    def draw(self, renderer: Any) -> None:
        self.set_fontsize(self.pixels * _points(self.axes))
        super().draw(renderer)


def _narrowing(text: str) -> float:
    """matplotlib's own font is wider than the one the layout allows for, so it is set smaller."""
    return min(0.88, text_width(text, 1) / (sum(map(advance, text)) or 1))
