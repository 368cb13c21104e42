"""How a page shows itself in a notebook, and what it leaves there when it cannot run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from html import escape
from importlib.util import find_spec
from string import Template

from ..paint import pages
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

    def _repr_png_(self) -> bytes | None:
        """What an export to LaTeX takes. A PNG is the one form that needs no converter there."""
        if find_spec("matplotlib") is None:
            return None
        picture = self._still().picture
        return pages.png(picture, "light", min(2.0, 2_400 / max(picture.width, picture.height)))

    def _embedded(self, still: str) -> str:
        html, height = self._frame()
        quoted = html.replace("&", "&amp;").replace("'", "&#39;").replace("<", "&lt;")
        return Template(web.source("embedded.html")).substitute(
            page=quoted, title=escape(self.title), height=round(height), still=still
        )
