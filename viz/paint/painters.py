"""The one table of picture formats: each suffix, and the painter that writes it.

A painter's library is loaded only when its format is asked for.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..layout.picture import Picture
from .suffixes import Content, save_by_suffix
from .svg import to_svg
from .tikz import to_beamer, to_tikz

THEMES = ("auto", "light", "dark")


class Job(NamedTuple):
    """What to paint. `inches` is the longer side of a page, and `scale` a PNG's resolution."""

    pages: Sequence[Picture]
    title: str
    theme: str
    inches: float | None = None
    scale: float = 2.0


class Painter(NamedTuple):
    paint: Callable[[Job], Content]
    takes_many: bool  # pages, in one file


def _png(job: Job) -> bytes:
    from .raster import to_png

    return to_png(job.pages[0], job.theme, job.scale)


def _gif(job: Job) -> bytes:
    from .raster import to_gif

    return to_gif(job.pages, job.theme)


def _pdf(job: Job) -> bytes:
    from .pdf import to_pdf

    return to_pdf(job.pages, job.title, job.theme, job.inches)


def _pptx(job: Job) -> bytes:
    from .powerpoint import to_pptx

    return to_pptx(job.pages, job.title, job.theme)


def _tex(job: Job) -> str:
    slides = any("heading" in shape.classes for shape in job.pages[0].shapes)
    return to_beamer(job.pages, job.theme) if slides else to_tikz(job.pages, job.theme)


PAINTERS = {
    ".svg": Painter(lambda job: to_svg(job.pages[0], job.theme), False),
    ".png": Painter(_png, False),
    ".pdf": Painter(_pdf, True),
    ".gif": Painter(_gif, True),
    ".tex": Painter(_tex, True),
    ".pptx": Painter(_pptx, True),
}


def save_pictures(
    path: str | os.PathLike[str],
    pages: Callable[[bool], Sequence[Picture]],
    title: str,
    theme: str = "light",
    others: Mapping[str, Callable[[], Content]] | None = None,
    *,
    inches: float | None = None,
    scale: float = 2.0,
    numbered: bool = False,
) -> Path:
    """Write `pages(many)` in the format that the name asks for, or else one of the `others`.

    `many` says whether the format holds several pages. If it does not, and they are `numbered`,
    each gets a file of its own.
    """

    def paint(painter: Painter) -> Content | list[Content]:
        pictures = pages(painter.takes_many)
        if numbered and not painter.takes_many:
            return [painter.paint(Job([one], title, theme, inches, scale)) for one in pictures]
        return painter.paint(Job(pictures, title, theme, inches, scale))

    ours = {suffix: partial(paint, painter) for suffix, painter in PAINTERS.items()}
    return save_by_suffix(path, {**(others or {}), **ours})
