"""How a page shows itself in a notebook, and what it leaves there when it cannot run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from html import escape
from string import Template

from ..paint.diagram import Diagram
from . import web


class Embedded(ABC):
    """A page that is a sandboxed frame in a notebook, with a still picture to fall back on."""

    title: str

    @abstractmethod
    def _frame(self) -> tuple[str, float]:
        """The page's text, and the height that it needs."""

    @abstractmethod
    def _still(self) -> Diagram: ...

    def _repr_html_(self) -> str:
        """An untrusted Jupyter notebook drops the frame, and then the image after it shows."""
        return self._embedded(self._still()._repr_html_())

    def _mime_(self) -> tuple[str, str]:
        """For marimo, which always keeps the frame."""
        return "text/html", self._embedded("")

    def _repr_png_(self) -> tuple[bytes, dict[str, int]] | None:
        """What an export to LaTeX takes."""
        return self._still()._repr_png_()

    def _embedded(self, still: str) -> str:
        html, height = self._frame()
        quoted = html.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;")
        return Template(web.source("embedded.html")).substitute(
            page=quoted, title=escape(self.title), height=round(height), still=still
        )
