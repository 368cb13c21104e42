"""Painting a picture as SVG."""

from __future__ import annotations

from functools import cache, lru_cache
from html import escape

from ..layout.picture import Line, Picture, Rect, Shape, Text, printable
from .theme import FONTS, PAINT, outline_width, paint, style_for
from .typesetting import plain_shapes


def to_svg(picture: Picture, theme: str = "light") -> str:
    """A drawing that stands alone. "auto" is light, and dark where the reader's browser is.

    Colours are attributes, which every program reads and any style sheet overrides. Each class
    starts with `gw-`, so that a site's own rules leave an inline picture alone.
    """
    width, height = _number(picture.width), _number(picture.height)
    paper = Rect("paper", "", 0, 0, picture.width, picture.height)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="gradwire gw-{theme}" role="img" '
            f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'font-family="{", ".join(FONTS)}, sans-serif" xml:space="preserve" '
            'stroke-linecap="round" stroke-linejoin="round" text-rendering="geometricPrecision">',
            f"<title>{escape(picture.title, False)}</title>",
            f"<desc>{escape(picture.description, False)}</desc>",
            *([f"<style>{_dark_rules()}</style>"] if theme == "auto" else []),
            *[_element(shape, theme) for shape in [paper, *plain_shapes(picture)]],
            "</svg>\n",
        ]
    )


@cache
def _dark_rules() -> str:
    """`:where` keeps these as weak as one class, so that a page's own rules win."""
    rules = (
        ":where(.gradwire.gw-auto) .gw-{}{{fill:{};stroke:{}}}".format(name, *paint(name, "dark"))
        for name in PAINT
    )
    return f"@media (prefers-color-scheme:dark){{{''.join(rules)}}}"


def _element(shape: Shape, theme: str) -> str:
    common, outline = _style(shape.role, shape.classes, theme)
    if shape.of:
        common += _data("of", shape.of)
    for key, text in shape.data.items():
        common += _data(key, text)
    if shape.opacity != 1:  # `opacity` costs some programs a layer for each shape
        common += f' {"opacity" if outline else "fill-opacity"}="{shape.opacity:g}"'
    if isinstance(shape, Text):
        x = _number(shape.x)
        turn = "" if shape.upright else f' transform="rotate(-90 {x} {_number(shape.y)})"'
        return (
            f'<text {common} x="{x}" y="{_number(shape.baseline)}" '
            f'font-size="{_size(shape.size)}" text-anchor="{shape.anchor}"{turn}>'
            f"{_escaped(shape.text)}</text>"
        )
    if outline:
        common += f' stroke="{outline}" stroke-width="{_size(outline_width(shape), 3)}"'
    if isinstance(shape, Line):
        return f'<path {common} d="{_path(shape)}"/>'
    assert isinstance(shape, Rect)
    rounded = f' rx="{_size(shape.radius)}"' if shape.radius else ""
    return (
        f'<rect {common} x="{_number(shape.x)}" y="{_number(shape.y)}" '
        f'width="{_number(shape.width)}" height="{_number(shape.height)}"{rounded}/>'
    )


def _path(line: Line) -> str:
    path, pen = "", ""
    for stroke in line.strokes:
        points = [f"{_number(x)} {_number(y)}" for x, y in stroke]
        if points[0] != pen:
            path += f"M{points[0]}"
        pen = points[-1]
        path += f"L{pen}" if len(points) == 2 else f"C{points[1]} {points[2]} {pen}"
    return path


# The shapes of a picture repeat a few styles, ids, coordinates and words, so each is written once.


@lru_cache(maxsize=512)
def _style(role: str, classes: tuple[str, ...], theme: str) -> tuple[str, str]:
    """The attributes for the class and the fill, and the outline's colour if it has one."""
    fill, outline = paint(style_for(role, classes), theme)
    names = escape(" ".join(f"gw-{name}" for name in (role, *classes)))
    return f'class="{names}" fill="{fill}"', "" if outline == "none" else outline


@lru_cache(maxsize=4096)
def _data(key: str, text: str) -> str:
    return f' data-{key}="{escape(printable(text))}"'


@lru_cache(maxsize=4096)
def _escaped(text: str) -> str:
    return escape(text, quote=False)


@lru_cache(maxsize=4096)
def _number(x: float) -> str:
    return f"{x + 0.0:.1f}".removesuffix(".0")


@lru_cache(maxsize=512)
def _size(x: float, digits: int = 4) -> str:
    return f"{x:.{digits}g}"
