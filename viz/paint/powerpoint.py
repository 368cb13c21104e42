"""Painting pictures as PowerPoint slides, in native shapes and text that can be edited."""

from __future__ import annotations

import io
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ..layout.picture import Line, Paragraph, Picture, Rect, Shape, Text, runs_of, text_width
from ..traces.tex import Tex
from .theme import FONTS, colours, outline_width, paint
from .typesetting import typeset

try:
    from pptx import Presentation
    from pptx.dml.color import RGBColor
    from pptx.enum.shapes import MSO_SHAPE
    from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
    from pptx.oxml import parse_xml
    from pptx.oxml.ns import nsdecls, qn
    from pptx.util import Emu
except ImportError as error:
    raise ImportError("a .pptx file needs python-pptx: pip install python-pptx") from error

PIXEL = 9525  # PowerPoint's units in one pixel
WIDE = 1280, 720
_TITLE_ONLY, _BLANK = 5, 6  # python-pptx's layouts
_ALIGNMENTS = {"start": PP_ALIGN.LEFT, "middle": PP_ALIGN.CENTER, "end": PP_ALIGN.RIGHT}


def to_pptx(pages: Sequence[Picture], title: str, theme: str) -> bytes:
    """A slide for each picture, with its description in the notes. The first text of the class
    "heading" is the slide's title. A picture with none is set in the middle of a 16:9 slide."""
    deck: Any = Presentation()
    titled = any("heading" in shape.classes for shape in pages[0].shapes)
    size = (pages[0].width, pages[0].height) if titled else WIDE
    deck.slide_width, deck.slide_height = (round(side * PIXEL) for side in size)
    about = deck.core_properties
    about.title, about.author, about.last_modified_by, about.comments = title[:255], "", "", ""
    for page in pages:
        slide = deck.slides.add_slide(deck.slide_layouts[_TITLE_ONLY if titled else _BLANK])
        slide.shapes.turbo_add_enabled = True
        _fill(slide.background.fill, paint("paper", theme)[0])
        placeholder = slide.shapes.title
        for shape in page.shapes if titled else _centred(page):
            if isinstance(shape, Paragraph):
                heading = placeholder if "heading" in shape.classes else None
                _paragraph(slide.shapes, shape, theme, heading)
            else:
                _add(slide.shapes, typeset(shape), theme)
        slide.notes_slide.notes_text_frame.text = page.description
    file = io.BytesIO()
    deck.save(file)
    return file.getvalue()


def _centred(page: Picture) -> list[Shape]:
    zoom = min(0.92 * WIDE[0] / page.width, 0.9 * WIDE[1] / page.height, 2.0)
    corner = (WIDE[0] - zoom * page.width) / 2, (WIDE[1] - zoom * page.height) / 2
    return [shape.scaled(zoom).moved(*corner) for shape in page.shapes]


def _box(left: float, top: float, right: float, bottom: float) -> list[Emu]:
    sides = max(right - left, 0.1), max(bottom - top, 0.1)
    return [Emu(round(x * PIXEL)) for x in (left, top, *sides)]


def _add(shapes: Any, shape: Shape, theme: str) -> None:
    if isinstance(shape, Text):
        _text(shapes, [shape], theme)
        return
    if isinstance(shape, Rect):
        side = min(shape.width, shape.height)
        kind = MSO_SHAPE.ROUNDED_RECTANGLE if shape.radius else MSO_SHAPE.RECTANGLE
        kind = MSO_SHAPE.OVAL if shape.width == shape.height <= 2 * shape.radius else kind
        made = shapes.add_shape(kind, *_box(*shape.bounds))
        if kind == MSO_SHAPE.ROUNDED_RECTANGLE and side:
            made.adjustments[0] = min(shape.radius / side, 0.5)
    elif isinstance(shape, Line) and shape.strokes:
        made = shapes.add_shape(MSO_SHAPE.RECTANGLE, *_box(*shape.bounds))
        properties = made.element.spPr
        properties.replace(properties.prstGeom, _freeform(shape, made.width, made.height))
    else:
        return
    made.name = shape.data.get("label", shape.role)
    made.element.remove(made.element.find(qn("p:style")))  # the template's, which has a shadow
    fill, outline = colours(shape, theme)
    _fill(made.fill, fill, shape.opacity)
    _fill(made.line.fill, outline, shape.opacity)
    made.line.width = round(outline_width(shape) * PIXEL)


def _freeform(line: Line, width: int, height: int) -> Any:
    """python-pptx's own freeforms have no curves, so this writes their XML."""
    left, top, _, _ = line.bounds

    def step(tag: str, points: Sequence[tuple[float, float]]) -> str:
        places = (f'x="{(x - left) * PIXEL:.0f}" y="{(y - top) * PIXEL:.0f}"' for x, y in points)
        return f"<a:{tag}>{''.join(f'<a:pt {place}/>' for place in places)}</a:{tag}>"

    steps = []
    for run in runs_of(line):
        steps.append(step("moveTo", run[0][:1]))
        steps += [step("lnTo" if len(rest) == 1 else "cubicBezTo", rest) for _, *rest in run]
    return parse_xml(
        f"<a:custGeom {nsdecls('a')}><a:avLst/><a:gdLst/><a:ahLst/><a:cxnLst/>"
        '<a:rect l="0" t="0" r="r" b="b"/>'
        f'<a:pathLst><a:path w="{width}" h="{height}">{"".join(steps)}</a:path></a:pathLst>'
        "</a:custGeom>"
    )


def _fill(fill: Any, colour: str, opacity: float = 1.0) -> None:
    if colour == "none":
        fill.background()
        return
    fill.solid()
    fill.fore_color.rgb = RGBColor.from_string(colour[1:])
    if opacity != 1:  # python-pptx has no word for this
        alpha = parse_xml(f'<a:alpha {nsdecls("a")} val="{opacity * 100_000:.0f}"/>')
        fill.fore_color._xFill.srgbClr.append(alpha)


def _paragraph(shapes: Any, paragraph: Paragraph, theme: str, placeholder: Any) -> None:
    """One text box for each row, cut only where a typeset name stands in it."""
    for (_, is_maths), group in groupby(paragraph.words, lambda x: (x.y, isinstance(x.text, Tex))):
        words = list(group)
        if is_maths:
            for word in words:
                _add(shapes, typeset(word), theme)
        else:
            _text(shapes, words, theme, placeholder)
            placeholder = None


def _text(shapes: Any, words: Sequence[Text], theme: str, made: Any = None) -> None:
    first, last = words[0], words[-1]
    left, top, _, bottom = first.but(room=0.0, upright=True).bounds
    right = last.but(room=0.0, upright=True).bounds[2]
    place = _box(left, top - 2, right, bottom + 2)
    if not first.upright:  # a box turns about its middle
        middle = (first.bounds[1] + first.bounds[3]) / 2
        place[0], place[1] = (
            Emu(round(x * PIXEL - side / 2)) for x, side in zip((first.x, middle), place[2:])
        )
    made = made or shapes.add_textbox(*place)
    made.left, made.top, made.width, made.height = place
    made.rotation = 0 if first.upright else -90
    frame = made.text_frame
    frame.word_wrap, frame.auto_size = False, MSO_AUTO_SIZE.NONE
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    frame.vertical_anchor = MSO_ANCHOR.MIDDLE
    row = frame.paragraphs[0]
    row.alignment = _ALIGNMENTS[first.anchor if len(words) == 1 else "start"]
    for word, following in zip(words, [*words[1:], None]):
        gap = following.bounds[0] - word.bounds[2] if following else 0.0
        run = row.add_run()
        run.text = word.text + " " * round(gap / text_width(" ", word.size))
        run.font.name, run.font.size = FONTS[0], Emu(round(word.size * PIXEL))
        _fill(run.font.fill, colours(word, theme)[0], word.opacity)
