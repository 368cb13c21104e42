"""Painting pictures as PowerPoint slides, in native shapes and text that can be edited.

python-pptx makes the file, its slides and their notes. The shapes are written here as DrawingML,
since python-pptx has no curves or transparency, and adds shapes one attribute at a time.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from itertools import groupby
from typing import Any

from ..layout.picture import (
    Bounds,
    Line,
    Paragraph,
    Picture,
    Rect,
    Shape,
    Text,
    printable,
    runs_of,
    text_width,
)
from ..traces.tex import GREEK, Tex
from .theme import FONTS, colours, outline_width, paint
from .typesetting import typeset

try:
    from pptx import Presentation
    from pptx.oxml import parse_xml
    from pptx.oxml.ns import nsdecls
except ImportError as error:
    raise ImportError("a .pptx file needs python-pptx: pip install python-pptx") from error

PIXEL = 9525  # PowerPoint's units in one pixel
WIDE = 1280, 720
_TITLE_ONLY, _BLANK = 5, 6  # python-pptx's layouts
_ALIGNMENTS = {"start": "l", "middle": "ctr", "end": "r"}
# LaTeX that needs no typesetting, because its plain text looks the same: ∂L/∂ŷ, or σ(z).
_SAME_AS_TEXT = re.compile(
    rf"(?:[^\\^_]|\\(?:partial|cdot|text|mathrm|{'|'.join(GREEK)})\b|\\hat ?(?:y|{{y}}))*"
)


def to_pptx(pages: Sequence[Picture], title: str, theme: str) -> bytes:
    """A slide for each picture, with its description in the notes. The first text of the class
    "heading" is the slide's title. A picture with none is set in the middle of a 16:9 slide."""
    deck: Any = Presentation()
    titled = any("heading" in shape.classes for shape in pages[0].shapes)
    size = (pages[0].width, pages[0].height) if titled else WIDE
    deck.slide_width, deck.slide_height = (round(side * PIXEL) for side in size)
    about = deck.core_properties
    about.title, about.author, about.last_modified_by, about.comments = title[:255], "", "", ""
    layout = deck.slide_layouts[_TITLE_ONLY if titled else _BLANK]
    for page in pages:
        slide = deck.slides.add_slide(layout)
        shapes = page.shapes if titled else _centred(page)
        slide.element.replace(slide.element.cSld, parse_xml(_content(shapes, theme)))
        slide.notes_slide.notes_text_frame.text = page.description
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue()


def _centred(page: Picture) -> list[Shape]:
    zoom = min(0.92 * WIDE[0] / page.width, 0.9 * WIDE[1] / page.height, 2.0)
    corner = (WIDE[0] - zoom * page.width) / 2, (WIDE[1] - zoom * page.height) / 2
    return [shape.scaled(zoom).moved(*corner) for shape in page.shapes]


def _content(shapes: Sequence[Shape], theme: str) -> str:
    """All that is on one slide: its background and its shapes, which are numbered from 2."""
    bodies = enumerate((body for shape in shapes for body in _bodies(shape, theme)), 2)
    tree = "".join(f'<p:sp><p:nvSpPr><p:cNvPr id="{id}" {body}</p:sp>' for id, body in bodies)
    return (
        f"<p:cSld {nsdecls('a', 'p')}>"
        f"<p:bg><p:bgPr>{_fill(paint('paper', theme)[0])}<a:effectLst/></p:bgPr></p:bg>"
        '<p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr>'
        f"<p:grpSpPr/>{tree}</p:spTree></p:cSld>"
    )


def _bodies(shape: Shape, theme: str) -> Iterator[str]:
    """The XML of PowerPoint's shapes for one of ours, each from its name on.

    A paragraph has a text box for each row, cut only where a typeset name stands in it.
    """
    if not isinstance(shape, (Text, Paragraph)):
        if isinstance(shape, Rect) or (isinstance(shape, Line) and shape.strokes):
            yield _figure(shape, theme)
        return
    is_title = isinstance(shape, Paragraph) and "heading" in shape.classes
    all_words = shape.words if isinstance(shape, Paragraph) else [shape]
    for (_, is_maths), group in groupby(all_words, lambda x: (x.y, _is_maths(x.text))):
        if is_maths:
            for word in map(typeset, group):
                yield _text([word], theme) if isinstance(word, Text) else _figure(word, theme)
        else:
            yield _text(list(group), theme, is_title)
            is_title = False


def _is_maths(text: str) -> bool:
    return isinstance(text, Tex) and not _SAME_AS_TEXT.fullmatch(text.latex)


def _place(bounds: Bounds, upright: bool = True) -> str:
    left, top, right, bottom = bounds
    turn = "" if upright else ' rot="16200000"'  # 270°, in 60,000ths of a degree
    return (
        f'<a:xfrm{turn}><a:off x="{round(left * PIXEL)}" y="{round(top * PIXEL)}"/>'
        f'<a:ext cx="{_length(right - left)}" cy="{_length(bottom - top)}"/></a:xfrm>'
    )


def _length(pixels: float) -> int:
    return round(max(pixels, 0.1) * PIXEL)


@cache
def _fill(colour: str, opacity: float = 1.0) -> str:
    if colour == "none":
        return "<a:noFill/>"
    alpha = "" if opacity == 1 else f'<a:alpha val="{opacity * 100_000:.0f}"/>'
    return f'<a:solidFill><a:srgbClr val="{colour[1:].upper()}">{alpha}</a:srgbClr></a:solidFill>'


def _figure(shape: Shape, theme: str) -> str:
    fill, outline = (_fill(colour, shape.opacity) for colour in colours(shape, theme))
    name, bounds = escape(printable(shape.data.get("label", shape.role))), shape.bounds
    geometry = _preset(shape) if isinstance(shape, Rect) else _freeform(shape, bounds)
    pen = f'<a:ln w="{round(outline_width(shape) * PIXEL)}" cap="rnd">{outline}<a:round/></a:ln>'
    return (
        f'name="{name}"/><p:cNvSpPr/><p:nvPr/></p:nvSpPr>'
        f"<p:spPr>{_place(bounds)}{geometry}{fill}{pen}</p:spPr>"
    )


def _preset(rect: Rect) -> str:
    kind, rounding, side = "rect", "", min(rect.width, rect.height)
    if rect.width == rect.height <= 2 * rect.radius:
        kind = "ellipse"
    elif rect.radius and side:
        kind, share = "roundRect", min(rect.radius / side, 0.5)
        rounding = f'<a:gd name="adj" fmla="val {share * 100_000:.0f}"/>'
    return f'<a:prstGeom prst="{kind}"><a:avLst>{rounding}</a:avLst></a:prstGeom>'


def _freeform(line: Shape, bounds: Bounds) -> str:
    left, top, right, bottom = bounds

    def step(tag: str, points: Sequence[tuple[float, float]]) -> str:
        places = (f'x="{(x - left) * PIXEL:.0f}" y="{(y - top) * PIXEL:.0f}"' for x, y in points)
        return f"<a:{tag}>{''.join(f'<a:pt {place}/>' for place in places)}</a:{tag}>"

    steps = []
    for run in runs_of(line):
        steps.append(step("moveTo", run[0][:1]))
        steps += [step("lnTo" if len(rest) == 1 else "cubicBezTo", rest) for _, *rest in run]
    return (
        '<a:custGeom><a:avLst/><a:gdLst/><a:ahLst/><a:cxnLst/><a:rect l="0" t="0" r="r" b="b"/>'
        f'<a:pathLst><a:path w="{_length(right - left)}" h="{_length(bottom - top)}">'
        f"{''.join(steps)}</a:path></a:pathLst></a:custGeom>"
    )


def _text(words: Sequence[Text], theme: str, is_title: bool = False) -> str:
    first, last = words[0], words[-1]
    left, top, _, bottom = first.but(room=0.0, upright=True).bounds
    right = last.but(room=0.0, upright=True).bounds[2]
    if not first.upright:  # a box turns about its middle
        dx, dy = first.x - (left + right) / 2, (first.bounds[1] + first.bounds[3]) / 2 - first.y
        left, top, right, bottom = left + dx, top + dy, right + dx, bottom + dy
    runs = []
    for word, following in zip(words, [*words[1:], None]):
        gap = following.bounds[0] - word.bounds[2] if following else 0.0
        text = escape(printable(word.text), False) + " " * int(
            gap / text_width(" ", word.size) + 0.3
        )
        runs.append(
            f'<a:r><a:rPr sz="{max(round(word.size * 75), 100)}">'  # in hundredths of a point
            f'{_fill(colours(word, theme)[0], word.opacity)}<a:latin typeface="{FONTS[0]}"/>'
            f"</a:rPr><a:t>{text}</a:t></a:r>"
        )
    kind = '<p:cNvSpPr txBox="1"/><p:nvPr/>'
    kind = '<p:cNvSpPr/><p:nvPr><p:ph type="title"/></p:nvPr>' if is_title else kind
    return (
        f'name="{"Title" if is_title else first.role}"/>{kind}</p:nvSpPr>'
        f"<p:spPr>{_place((left, top - 2, right, bottom + 2), first.upright)}"
        '<a:prstGeom prst="rect"><a:avLst/></a:prstGeom><a:noFill/></p:spPr>'
        '<p:txBody><a:bodyPr wrap="none" lIns="0" tIns="0" rIns="0" bIns="0" anchor="ctr">'
        "<a:noAutofit/></a:bodyPr><a:lstStyle/>"
        f'<a:p><a:pPr algn="{_ALIGNMENTS[first.anchor if len(words) == 1 else "start"]}"/>'
        f"{''.join(runs)}</a:p></p:txBody>"
    )
