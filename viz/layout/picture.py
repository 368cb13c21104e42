"""The things that a picture is made of. Units are pixels, and y grows downward.

A shape's `role` says what it is and sets its colours (see `theme.py`); `of` is the id of the wire,
branch, gate or box that it belongs to. SVG gets them as `class` (after `gw-`) and `data-of`.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any, Self

from ..traces.tex import Tex, tex

Point = tuple[float, float]
Stroke = tuple[Point, ...]  # two points for a straight line, or four for a Bézier curve
Bounds = tuple[float, float, float, float]  # left, top, right, bottom
ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}  # the part of a text that lies before its x

# Arial's widths from " " to "~", in hundredths of the font size.
# fmt: off
_ASCII = (
    28, 28, 36, 56, 56, 89, 67, 20, 34, 34, 39, 59, 28, 34, 28, 28, *[56] * 10, 28, 28, 59, 59, 59,
    56, 102, 67, 67, 73, 73, 67, 62, 78, 73, 28, 50, 67, 56, 84, 73, 78, 67, 78, 73, 67, 62, 73, 67,
    95, 67, 67, 62, 28, 28, 28, 47, 56, 34, 56, 56, 50, 56, 56, 28, 56, 56, 23, 23, 50, 23, 84, 56,
    56, 56, 56, 34, 50, 28, 56, 50, 73, 50, 50, 50, 34, 26, 34, 59,
)
# fmt: on
_WIDTHS: dict[str, int] = dict(zip(map(chr, range(32, 127)), _ASCII))
_WIDTHS |= dict.fromkeys("−×÷σαβγδεζηθλμνρτ", 60) | {"…": 100, "∂": 50, "\xa0": 28, "ŷ": 50}
_WIDTHS |= dict.fromkeys("⁰⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉ᵀ′", 42) | dict.fromkeys("¹²³·", 34)
_WIDTHS |= dict.fromkeys("⁺₊₋ⁿᵏₖₙ", 42) | dict.fromkeys("⁽⁾ⁱˡᵗᵢⱼₜ", 28)
_SCRIPT = r"[_^](\{(?:[^{}\\]|\\.)+\}|\\[a-zA-Z]+|\w)"
SCRIPTS = re.compile(rf"(?<!\\){_SCRIPT}(?:{_SCRIPT})?")


@lru_cache(maxsize=4096, typed=True)
def text_width(text: str, size: float) -> float:
    """The room that `text` needs. Generous with characters whose font is anyone's guess."""
    width = _plain_width(text)
    for found in SCRIPTS.finditer(text.latex) if isinstance(text, Tex) else ():
        # Typeset scripts are smaller than their letter, and stand one above the other.
        widest = max(_plain_width(tex(script)) for script in found.groups() if script)
        width += 0.7 * widest + 15 - _plain_width(tex(found[0]))
    return width * size / 100


def _plain_width(text: str) -> float:
    return sum([_WIDTHS.get(char) or _guess(char) for char in text])


def _guess(char: str) -> int:
    if unicodedata.combining(char):
        return 0
    if unicodedata.east_asian_width(char) in "WF":
        return 102 if char.isalpha() else 130
    return 82 if char.islower() else 105


def printable(text: str) -> str:
    """`text` on one line. Characters that cannot be shown are spelt as Python would, like \\n."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cs", "Cn", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)


@dataclass
class Shape:
    """`classes` adds to the role, and `data` becomes further data attributes."""

    role: str
    of: str
    classes: tuple[str, ...] = field(default=(), kw_only=True)
    data: dict[str, str] = field(default_factory=dict, kw_only=True)
    opacity: float = field(default=1.0, kw_only=True)

    @property
    def bounds(self) -> Bounds:
        raise NotImplementedError

    def moved(self, dx: float, dy: float) -> Shape:
        raise NotImplementedError

    def scaled(self, zoom: float) -> Shape:
        raise NotImplementedError

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed: a quicker `dataclasses.replace`."""
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy


@dataclass
class Text(Shape):
    """One line whose start, middle or end is at x, and whose digits are centred on y."""

    text: str
    x: float
    y: float
    size: float
    anchor: str = "middle"
    upright: bool = True  # else it reads from bottom to top
    room: float = 0.0  # the width kept for it, where that is more than it needs

    @property
    def baseline(self) -> float:
        return self.y + 0.36 * self.size

    @property
    def bounds(self) -> Bounds:
        length, half = max(text_width(self.text, self.size), self.room), self.size / 2 + 1.5
        before = length * ANCHORS[self.anchor]
        if self.upright:
            return self.x - before, self.y - half, self.x - before + length, self.y + half
        return self.x - half, self.y + before - length, self.x + half, self.y + before

    def scaled(self, zoom: float) -> Text:
        return self.but(**{name: zoom * getattr(self, name) for name in ("x", "y", "size", "room")})

    def moved(self, dx: float, dy: float) -> Text:
        return self.but(x=self.x + dx, y=self.y + dy)


@dataclass
class Rect(Shape):
    """A rectangle from its top left corner. Round enough corners make it a circle."""

    x: float
    y: float
    width: float
    height: float
    radius: float = 0.0

    @property
    def bounds(self) -> Bounds:
        return self.x, self.y, self.x + self.width, self.y + self.height

    @property
    def strokes(self) -> list[Stroke]:
        """Its outline, clockwise."""
        left, top, right, bottom = self.bounds
        corners = [(right, top), (right, bottom), (left, bottom), (left, top)]
        r = min(self.radius, self.width / 2, self.height / 2)
        if not r:
            return list(zip([corners[-1], *corners], corners))
        strokes: list[Stroke] = []
        pen, bend = (left + r, top), 0.4477 * r  # that makes a Bézier curve a quarter circle
        for (x, y), (dx, dy) in zip(corners, [(1, 0), (0, 1), (-1, 0), (0, -1)]):
            start, end = (x - r * dx, y - r * dy), (x - r * dy, y + r * dx)
            controls = (x - bend * dx, y - bend * dy), (x - bend * dy, y + bend * dx)
            strokes += [(pen, start), (start, *controls, end)]
            pen = end
        return strokes

    def scaled(self, zoom: float) -> Rect:
        sizes = "x", "y", "width", "height", "radius"
        return self.but(**{name: zoom * getattr(self, name) for name in sizes})

    def moved(self, dx: float, dy: float) -> Rect:
        return self.but(x=self.x + dx, y=self.y + dy)


@dataclass
class Line(Shape):
    """Strokes that are drawn with a pen of this `width`, or filled if the role has no pen."""

    strokes: list[Stroke]
    width: float = 1.5

    @property
    def bounds(self) -> Bounds:
        xs, ys = zip(*chain.from_iterable(self.strokes))
        return min(xs), min(ys), max(xs), max(ys)

    def scaled(self, zoom: float) -> Line:
        strokes = [tuple((zoom * x, zoom * y) for x, y in stroke) for stroke in self.strokes]
        return self.but(strokes=strokes, width=self.width * zoom**0.5)

    def moved(self, dx: float, dy: float) -> Line:
        return self.but(strokes=[tuple([(x + dx, y + dy) for x, y in s]) for s in self.strokes])


def runs_of(shape: Shape) -> list[list[Stroke]]:
    """The strokes of a Line or a Rect, in runs that are each drawn without lifting the pen."""
    runs: list[list[Stroke]] = []
    for stroke in shape.strokes if isinstance(shape, (Line, Rect)) else ():
        if runs and runs[-1][-1][-1] == stroke[0]:
            runs[-1].append(stroke)
        else:
            runs.append([stroke])
    return runs


@dataclass
class Paragraph(Shape):
    """Running text from its top left corner. Its `words` are in their places, and a painter that
    can set text itself has the same in `latex`, which may take up to `room` pixels of height."""

    x: float
    y: float
    width: float
    height: float
    size: float
    words: list[Text]
    latex: str
    room: float

    @property
    def bounds(self) -> Bounds:
        return self.x, self.y, self.x + self.width, self.y + self.height

    def moved(self, dx: float, dy: float) -> Paragraph:
        return self.but(x=self.x + dx, y=self.y + dy, words=[x.moved(dx, dy) for x in self.words])


@dataclass
class Picture:
    """Shapes in painting order, and the words that stand for them in a screen reader."""

    width: float
    height: float
    shapes: list[Shape]
    title: str = ""
    description: str = ""
