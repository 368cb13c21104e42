"""Painting pictures as the pages of a PDF, with ReportLab."""

from __future__ import annotations

import io
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from reportlab.lib.colors import HexColor
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas  # pyright: ignore[reportAttributeAccessIssue]
from reportlab.pdfgen.pathobject import PDFPathObject

from ..layout.picture import Picture, Rect, Shape, Stroke, Text, runs_of
from .fonts import advance, family_for, file_of, lettering
from .theme import colours, outline_width
from .typesetting import outlined, placement, plain_shapes


def to_pdf(pages: Iterable[Picture], title: str, theme: str, inches: float | None = None) -> bytes:
    """A page for each picture: of its own size, or with its longer side `inches` long."""
    file = io.BytesIO()
    usual = _embedded(family_for("a")) or _embedded("DejaVu Sans")
    book = Canvas(file, invariant=True, initialFontName=usual)  # pyright: ignore[reportArgumentType]
    book.setTitle(title)
    book.setAuthor("")
    book.setCreator("gradwire")
    for page in pages:
        scale = 72 * inches / max(page.width, page.height) if inches else 72 / 96
        book.setPageSize((page.width * scale, page.height * scale))
        book.transform(scale, 0, 0, -scale, 0, page.height * scale)  # y grows downward
        book.setLineCap(1)
        book.setLineJoin(1)
        paper = [Rect("paper", "", 0, 0, page.width, page.height)] if theme == "dark" else []
        shapes = [*paper, *plain_shapes(page)]
        for (fill, outline, opacity), alike in groupby(shapes, lambda x: _ink(x, theme)):
            if fill != "none":
                book.setFillColor(_colour(fill), opacity)
            if outline != "none":
                book.setStrokeColor(_colour(outline), opacity)
            for shape in alike:
                _paint(book, shape, fill != "none", outline != "none")
        book.showPage()
    book.save()
    return file.getvalue()


def _ink(shape: Shape, theme: str) -> tuple[str, str, float]:
    return *colours(shape, theme), shape.opacity


_colour = cache(HexColor)


def _paint(book: Canvas, shape: Shape, filled: bool, stroked: bool) -> None:
    if isinstance(shape, Text):
        pieces, width = _pieces(shape.text)
        if all(font for font, _ in pieces):
            words = book.beginText()
            words.setTextTransform(*placement(shape, width))
            for font, piece in pieces:
                words.setFont(font, 1)
                words.textOut(piece)
            book.drawText(words)
            return
        shape = outlined(shape, *lettering(shape.text))
    if stroked:
        book.setLineWidth(outline_width(shape))
    for_path = tuple(map(tuple, runs_of(shape)))
    if for_path:
        book.drawPath(_path(for_path), int(stroked), int(filled), FILL_NON_ZERO)


@lru_cache(maxsize=2048)  # the slides of a deck share most of their shapes
def _path(runs: tuple[tuple[Stroke, ...], ...]) -> Any:
    path = PDFPathObject()
    for run in runs:
        path.moveTo(*run[0][0])
        for _, *rest in run:
            (path.lineTo if len(rest) == 1 else path.curveTo)(*(x for point in rest for x in point))
    return path


@lru_cache(maxsize=4096)
def _pieces(text: str) -> tuple[list[tuple[Any, str]], float]:
    """The text cut where its font changes, and its width at size 1."""
    pieces = [(_embedded(family), "".join(chars)) for family, chars in groupby(text, family_for)]
    return pieces, sum(map(advance, text))


@cache
def _embedded(family: str) -> str | None:
    """ReportLab's name for a font. It embeds only TrueType, so others are drawn as outlines."""
    try:
        pdfmetrics.registerFont(TTFont(f"gradwire {family}", file_of(family)))
    except TTFError:
        return None
    return f"gradwire {family}"
