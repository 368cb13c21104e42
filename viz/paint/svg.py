"""Painting a picture as SVG."""

from __future__ import annotations

from functools import cache, lru_cache
from html import escape

from ..layout.picture import Line, Picture, Rect, Shape, Text, printable
from .theme import FONTS, PAINT, colours, outline_width, paint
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
            *(_element(shape, theme) for shape in [paper, *plain_shapes(picture)]),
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
    fill, outline = colours(shape, theme)
    common = _attribute("class", "gw-" + " gw-".join([shape.role, *shape.classes]))[1:]
    common += _attribute("data-of", shape.of) if shape.of else ""
    for key, text in shape.data.items():
        common += _attribute(f"data-{key}", text)
    common += f' fill="{fill}"'
    if shape.opacity != 1:  # `opacity` costs some programs a layer for each shape
        common += f' {"fill-opacity" if outline == "none" else "opacity"}="{shape.opacity:g}"'
    if isinstance(shape, Text):
        x, y = _number(shape.x), _number(shape.y)
        turn = "" if shape.upright else f' transform="rotate(-90 {x} {y})"'
        return (
            f'<text {common} x="{x}" y="{_number(shape.baseline)}" font-size="{shape.size:.4g}" '
            f'text-anchor="{shape.anchor}"{turn}>{escape(shape.text, False)}</text>'
        )
    if outline != "none":
        common += f' stroke="{outline}" stroke-width="{outline_width(shape):.3g}"'
    if isinstance(shape, Line):
        return f'<path {common} d="{_path(shape)}"/>'
    assert isinstance(shape, Rect)
    sizes = zip(("x", "y", "width", "height"), (shape.x, shape.y, shape.width, shape.height))
    common += "".join(f' {name}="{_number(size)}"' for name, size in sizes)
    return f'<rect {common} rx="{shape.radius:.4g}"/>' if shape.radius else f"<rect {common}/>"


@lru_cache(maxsize=4096)
def _attribute(name: str, text: str) -> str:
    return f' {name}="{escape(printable(text))}"'


def _path(line: Line) -> str:
    commands, pen = [], ""
    for stroke in line.strokes:
        start, *points = (f"{_number(x)} {_number(y)}" for x, y in stroke)
        commands += [f"M{start}"] if start != pen else []
        commands.append(("L" if len(points) == 1 else "C") + " ".join(points))
        pen = points[-1]
    return "".join(commands)


@lru_cache(maxsize=4096)
def _number(x: float) -> str:
    return f"{x + 0.0:.1f}".removesuffix(".0")
