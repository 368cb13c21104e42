"""Painting pictures as the pages of a PDF, with ReportLab."""

from __future__ import annotations

import io
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.pdfgen.canvas import Canvas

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
        for shape in [*paper, *plain_shapes(page)]:
            _paint(book, _embeddable(shape), theme)
        book.showPage()
    book.save()
    return file.getvalue()


def _paint(book: Canvas, shape: Shape, theme: str) -> None:
    fill, outline = colours(shape, theme)
    if fill != "none":
        book.setFillAlpha(shape.opacity)
        book.addLiteral(f"{_rgb(fill)} rg")
    if isinstance(shape, Text):
        _write(book, shape)
        return
    if outline != "none":
        book.setStrokeAlpha(shape.opacity)
        book.addLiteral(f"{_rgb(outline)} RG {outline_width(shape):.2f} w")
    if isinstance(shape, Rect) and not shape.radius:
        path = f"{shape.x:.2f} {shape.y:.2f} {shape.width:.2f} {shape.height:.2f} re "
    else:
        path = _path(tuple(map(tuple, runs_of(shape))))
    if path:  # S strokes a path, f fills it, and B does both
        book.addLiteral(path + ("S" if fill == "none" else "f" if outline == "none" else "B"))


def _embeddable(shape: Shape) -> Shape:
    """Text in a font that cannot be embedded becomes its outline."""
    if isinstance(shape, Text) and not all(font for font, _ in _pieces(shape.text)[0]):
        return outlined(shape, *lettering(shape.text))
    return shape


def _write(book: Canvas, text: Text) -> None:
    pieces, width = _pieces(text.text)
    words = book.beginText()
    words.setTextTransform(*placement(text, width))
    for font, piece in pieces:
        words.setFont(font, 1)
        words.textOut(piece)
    book.drawText(words)


@cache
def _rgb(colour: str) -> str:
    return " ".join(f"{part / 255:.4f}" for part in bytes.fromhex(colour[1:]))


@lru_cache(maxsize=2048)  # the slides of a deck share most of their shapes
def _path(runs: tuple[tuple[Stroke, ...], ...]) -> str:
    """PDF's operators for these strokes. ReportLab's own paths are slow to format."""
    operators = []
    for run in runs:
        x, y = run[0][0]
        operators.append(f"{x:.2f} {y:.2f} m ")
        for _, *rest in run:
            operators += [f"{x:.2f} {y:.2f} " for x, y in rest]
            operators.append("l " if len(rest) == 1 else "c ")
    return "".join(operators)


@lru_cache(maxsize=4096)
def _pieces(text: str) -> tuple[list[tuple[Any, str]], float]:
    """The text cut where its font changes, and its width at size 1."""
    pieces = [(_embedded(family), "".join(chars)) for family, chars in groupby(text, family_for)]
    return pieces, sum(map(advance, text))


@cache
def _embedded(family: str) -> str | None:
    """ReportLab's name for a font. It embeds only TrueType, so others are drawn as outlines."""
    try:
        pdfmetrics.registerFont(TTFont(f"gradwire {family}", file_of(family), asciiReadable=False))
    except TTFError:
        return None
    return f"gradwire {family}"
