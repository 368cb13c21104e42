"""The Diagram: a picture that saves itself, and shows itself in a notebook."""

from __future__ import annotations

import base64
import os
from functools import cached_property
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..circuit.circuit import Circuit
from ..layout.labels import Look
from ..layout.picture import Picture
from .painters import THEMES, save_pictures
from .svg import to_svg

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Diagram:
    """A picture of a circuit. It shows itself in a notebook.

    With no `theme`, a saved picture is light, and one in a notebook follows the reader's.
    """

    def __init__(
        self,
        circuit: Circuit | None,
        picture: Picture,
        theme: str | None = None,
        look: Look | None = None,
    ) -> None:
        if theme is not None and theme not in THEMES:
            raise ValueError(f'theme is "auto", "light" or "dark"; got {theme!r}')
        self.circuit, self.picture = circuit, picture
        self.theme, self._theme_in_notebook = theme or "light", theme or "auto"
        self.look = look or Look()

    @cached_property
    def svg(self) -> str:
        """The picture as the text of an SVG file."""
        return to_svg(self.picture, self.theme)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write .svg, .png, .pdf, .tex (TikZ), .pptx or .dot. If that fails, an existing file is
        untouched."""
        picture, others = self.picture, {".dot": self._dot}
        return save_pictures(path, lambda _: [picture], picture.title, self.theme, others)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Paint into a matplotlib Axes, or into a new figure of the picture's size."""
        from .canvas import paint_into

        if ax is None:
            from matplotlib import pyplot

            size = self.picture.width / 96, self.picture.height / 96
            ax = pyplot.figure(figsize=size).add_axes((0, 0, 1, 1))
        paint_into(ax, self.picture, self.theme)
        return ax

    def _dot(self) -> str:
        from .digraph import to_dot

        assert self.circuit is not None
        return to_dot(self.circuit, self.look).source

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        """For a notebook's export to LaTeX, which could take an SVG only through Inkscape."""
        if find_spec("matplotlib") is None:
            return None
        from .raster import to_png

        png = to_png(self.picture, self.theme, 1.5, few_colours=True)
        return png, {"width": round(self.picture.width)}

    def _repr_html_(self) -> str:
        """An image, which is the one form that an untrusted notebook keeps."""
        svg = to_svg(self.picture, self._theme_in_notebook)
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        size = f"max-width:100%;min-width:{round(0.7 * self.picture.width)}px"  # then it scrolls
        image = f'<img src="{source}" alt="{escape(self.picture.title)}" style="{size}">'
        return f'<div style="overflow-x:auto">{image}</div>'

    def __repr__(self) -> str:
        size = f"{self.picture.width:g} × {self.picture.height:g} px"
        return f"<Diagram: {self.picture.title}, {size}; .save('circuit.svg') writes it>"
