"""The playground's HTML, CSS and JavaScript."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files
from string import Template

from ...page import web as page_web


def source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def style(name: str) -> str:
    """A style sheet, after the colours and buttons that all pages share."""
    return page_web.shared_style() + source(name)


def script(names: Sequence[str]) -> str:
    return "\n".join(source(f"{name}.js") for name in names)


def output_page(body: str) -> str:
    """A page around a picture, an explanation or a report."""
    return Template(source("output.html")).substitute(style=style("output.css"), body=body)
