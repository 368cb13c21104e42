"""Making a picture plain: a paragraph becomes its words, and a `viz.tex` label its outline."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from ..layout.picture import ANCHORS, Line, Paragraph, Picture, Shape, Text, text_width
from ..traces.tex import Tex


def plain_shapes(picture: Picture) -> list[Shape]:
    """Only Texts with plain text, Rects and Lines."""
    shapes: list[Shape] = []
    for shape in picture.shapes:
        if type(shape) is Paragraph:
            shapes += map(typeset, shape.words)
        elif type(shape) is Text and type(shape.text) is Tex:
            shapes.append(typeset(shape))
        else:
            shapes.append(shape)
    return shapes


def typeset(shape: Text) -> Shape:
    """A typeset label is a Line that is filled. With no matplotlib, as in a browser, the label
    stays its nearest plain text."""
    if not (isinstance(shape.text, Tex) and find_spec("matplotlib")):
        return shape
    from .fonts import mathematics

    try:
        return outlined(shape, *mathematics(shape.text.latex))
    except ValueError as error:
        reason = str(error).strip().splitlines()[-1].partition(": ")[2].partition(", found")[0]
        raise ValueError(
            f"the label viz.tex({shape.text.latex!r}) cannot be typeset ({reason}); keep to what "
            "matplotlib's mathtext knows, or save a .tex file"
        ) from None


def outlined(text: Text, letters: Any, width: float) -> Line:
    """`letters`, a path of size 1 that is `width` wide, in the place of `text`."""
    from matplotlib.transforms import Affine2D

    from .fonts import strokes_of

    a, b, c, d, x, y = placement(text, width)
    strokes = strokes_of(letters.transformed(Affine2D.from_values(a, b, c, d, x, y)))
    data = text.data | {"label": str.__str__(text.text)}
    return Line(text.role, text.of, strokes, classes=text.classes, data=data, opacity=text.opacity)


def placement(text: Text, width: float) -> tuple[float, float, float, float, float, float]:
    """The matrix that takes letters of size 1, with y upward and `width` wide, to their place.

    Letters that are wider than the layout allowed for are narrowed to fit.
    """
    length = min(width * text.size, 1.03 * text_width(text.text, text.size))
    along = length / width if width else text.size
    before = length * ANCHORS[text.anchor]
    if text.upright:
        return along, 0, 0, -text.size, text.x - before, text.baseline
    return 0, -along, -text.size, 0, text.x + text.baseline - text.y, text.y + before
