"""Painting a picture with matplotlib, into an Axes or as PNG or PDF."""

from __future__ import annotations

import io
import math
from functools import cache
from itertools import groupby
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.text import Text as Writing

from ..layout.picture import Line, Picture, Rect, Shape, Text, text_width
from .theme import FONTS, colours, outline_width, paint

MOST_PIXELS, LONGEST_SIDE = 40_000_000, 60_000  # a larger PNG is made at a lower resolution
_ALIGNMENTS: dict[str, Any] = {"start": "left", "middle": "center", "end": "right"}


def to_bytes(picture: Picture, format: str, theme: str = "light", scale: float = 2.0) -> bytes:
    """The picture as a "png" with `scale` pixels to one of its own, or as a "pdf"."""
    width, height = picture.width, picture.height
    scale = min(scale, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))
    file = io.BytesIO()
    metadata = {"Title": picture.title} | ({"CreationDate": None} if format == "pdf" else {})
    with plain_style():
        figure(picture, theme).savefig(file, format=format, dpi=96 * scale, metadata=metadata)
    return file.getvalue()


def plain_style() -> Any:
    """A context to save figures in: the user's style is set aside, and a PDF keeps text as text."""
    settings: Any = {"pdf.fonttype": 42, "savefig.bbox": "standard", "savefig.facecolor": "auto"}
    settings["text.hinting"] = "no_hinting"  # which would change the widths of words
    return mpl.rc_context(settings | {"savefig.transparent": False, "path.sketch": None})


def figure(picture: Picture, theme: str = "light") -> Figure:
    """A figure of exactly the picture's size."""
    size = picture.width / 96, picture.height / 96
    made = Figure(size, dpi=96, facecolor=paint("paper", theme)[0])
    made.set_layout_engine("none")
    paint_into(made.add_axes((0, 0, 1, 1)), picture, theme)
    return made


def paint_into(ax: Axes, picture: Picture, theme: str = "light") -> None:
    """Fill `ax` with the picture. Text and lines scale with the Axes, whenever it is resized."""
    ax.set(xlim=(0, picture.width), ylim=(picture.height, 0), aspect="equal")
    ax.set_axis_off()
    paper = [Rect("paper", "", 0, 0, picture.width, picture.height)] if theme == "dark" else []
    drawn = [shape for shape in [*paper, *picture.shapes] if not isinstance(shape, Text)]
    for opacity, shapes in groupby(drawn, lambda shape: shape.opacity):
        ax.add_collection(_Outlines(list(shapes), theme, opacity), autolim=False)
    for shape in picture.shapes:
        if isinstance(shape, Text):
            ax.add_artist(_Words(shape, theme))


def _points(ax: Any) -> float:
    """The size in points of one of the picture's pixels."""
    return ax.transData.get_matrix()[0, 0] * 72 / ax.figure.dpi


class _Outlines(PathCollection):
    def __init__(self, shapes: list[Shape], theme: str, opacity: float) -> None:
        fills, outlines = map(list, zip(*(colours(shape, theme) for shape in shapes)))
        super().__init__([_path(shape) for shape in shapes], facecolors=fills, edgecolors=outlines)
        self.set(alpha=opacity, capstyle="round", joinstyle="round", snap=False)
        self.widths = [s.width if isinstance(s, Line) else outline_width(s) for s in shapes]

    def draw(self, renderer: Any) -> None:
        points = _points(self.axes)
        self.set_linewidth([width * points for width in self.widths])
        super().draw(renderer)


def _path(shape: Shape) -> Path:
    if isinstance(shape, Line):
        codes = {2: [Path.MOVETO, Path.LINETO], 4: [Path.MOVETO, *[Path.CURVE4] * 3]}
        points = [point for stroke in shape.strokes for point in stroke]
        return Path(points, [code for stroke in shape.strokes for code in codes[len(stroke)]])
    assert isinstance(shape, Rect)
    r, x, y = shape.radius, shape.x, shape.y
    if not r:
        return BoxStyle("square", pad=0)(x, y, shape.width, shape.height, 1)  # pyright: ignore
    right, bottom = x + shape.width - r, y + shape.height - r
    centres = [(right, bottom), (x + r, bottom), (x + r, y + r), (right, y + r)]
    arcs = [Path.arc(90 * turn, 90 * turn + 90) for turn in range(4)]
    points = [point * r + centre for arc, centre in zip(arcs, centres) for point in arc.vertices]  # pyright: ignore
    codes = [Path.LINETO, *[Path.CURVE4] * (len(points) // 4 - 1)] * 4
    return Path([*points, points[0]], [Path.MOVETO, *codes[1:], Path.CLOSEPOLY])


class _Words(Writing):
    def __init__(self, shape: Text, theme: str) -> None:
        families = font_families(frozenset(shape.text) - frozenset(map(chr, range(127))))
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
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    font.set_size(100, 72)
    widths = (font.load_char(ord(c)).linearHoriAdvance for c in text if font.get_char_index(ord(c)))
    return min(0.88, text_width(text, 100) / (sum(widths) / 65536 or 1))


@cache
def font_families(unusual: frozenset[str]) -> list[str]:
    """The first font that is installed, and then such others as its missing characters need."""
    files = {
        entry.name: entry.fname
        for entry in sorted(font_manager.fontManager.ttflist, key=lambda entry: entry.fname)
        if entry.style == "normal" and entry.weight == 400 and "Last Resort" not in entry.name
    }
    families, missing = [], set(unusual)
    for name in [*(name for name in FONTS if name in files), "DejaVu Sans", *files]:
        font = font_manager.get_font(files[name])
        found = {char for char in missing if font.get_char_index(ord(char))}
        if found or not families:
            families.append(name)
        missing -= found
        if not missing:
            break
    return families
