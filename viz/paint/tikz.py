"""Painting a picture as TikZ, and many as Beamer frames, written so that a person can edit them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..layout.picture import Paragraph, Picture, Point, Rect, Shape, Text, runs_of, text_width
from ..traces import escapes
from ..traces.tex import Tex
from .theme import INKS, PAINT, outline_width, style_of

_TEXT = 14.0  # pixels; text of this size is set in 10 points
_POINTS = 10 / _TEXT  # in one pixel
_ANCHORS = {"start": "base west", "middle": "base", "end": "base east"}

# Shrinks #3 until it is at most #1 wide and #2 high.
_FIT = r"""\providecommand{\gwfit}[3]{{\sbox0{#3}%
  \ifdim\wd0>#1\relax\sbox0{\resizebox{#1}{!}{\usebox0}}\fi
  \ifdim\dimexpr\ht0+\dp0\relax>#2\relax\sbox0{\resizebox*{!}{#2}{\usebox0}}\fi\usebox0}}%"""


def to_tikz(pages: Sequence[Picture], theme: str) -> str:
    """A file that compiles alone, and that a document with tikz and amsmath can `\\input`."""
    drawings = (_drawing(page, page.shapes, theme, 0) for page in pages)
    body = "\n\\newpage\n".join(_fitted(r"\linewidth", r"\textheight", x) for x in drawings)
    width, height = max(page.width for page in pages), max(page.height for page in pages)
    size = f"{width * _POINTS + 2:.0f}pt,{height * _POINTS + 2:.0f}pt"
    lines = [
        r"% Compile this alone, or \input it after \usepackage{tikz,amsmath,amssymb}.",
        r"\expandafter\ifx\csname @nodocument\endcsname\relax % inside a document",
        r"  \def\gwend{}%",
        r"\else",
        r"  \documentclass{article}",
        rf"  \usepackage[papersize={{{size}}},margin=0pt]{{geometry}}",
        r"  \usepackage{tikz}",
        *escapes.preamble(body),
        r"  \pagestyle{empty}\setlength{\parindent}{0pt}\setlength{\topskip}{0pt}",
        r"  \def\gwend{\end{document}}",
        r"  \begin{document}%",
        r"\fi",
        r"\begingroup",
        *_definitions(pages, theme, body),
        body,
        r"\endgroup",
        r"\gwend",
    ]
    return "\n".join(lines) + "\n"


def to_beamer(slides: Sequence[Picture], theme: str) -> str:
    """A frame for each slide. Shapes of the class "heading" become its title."""
    frames = "\n\n".join(_frame(slide, theme) for slide in slides)
    wide = slides[0].width / slides[0].height > 1.5
    lines = [
        rf"\documentclass[aspectratio={169 if wide else 43}]{{beamer}}",
        r"\usepackage{tikz}",
        *escapes.preamble(frames),
        *_definitions(slides, theme, frames),
        r"\usefonttheme[onlymath]{serif}",
        r"\setbeamertemplate{navigation symbols}{}",
        r"\setbeamersize{text margin left=0pt,text margin right=0pt}",
        r"\setbeamercolor{background canvas}{bg=gw-paper}",
        r"\setbeamercolor{frametitle}{fg=gw-ink}",
        r"\setbeamerfont{frametitle}{size=\normalsize}",
        r"\begin{document}",
        "",
        frames,
        "",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _frame(slide: Picture, theme: str) -> str:
    heading = [shape for shape in slide.shapes if "heading" in shape.classes]
    title, *others = [_words(x) for x in heading if isinstance(x, (Text, Paragraph))]
    rest = [shape for shape in slide.shapes if not {"heading", "card"} & {*shape.classes}]
    body = replace(slide, height=slide.height - 28)  # Beamer has its own margin
    drawing = _drawing(body, rest, theme, max(shape.bounds[3] for shape in heading))
    title = rf"\gwfit{{.7\paperwidth}}{{4ex}}{{{title}}}"
    place = "".join(rf"\hfill{{\scriptsize\color{{gw-muted}}{words}}}" for words in others)
    return "\n".join(
        [
            r"\begin{frame}",
            rf"\frametitle{{\makebox[\dimexpr\paperwidth-7mm][l]{{{title}{place}}}}}",
            r"\centering" + _fitted(r"\paperwidth", r".885\paperheight", drawing),
            r"\end{frame}",
        ]
    )


def _fitted(width: str, height: str, content: str) -> str:
    return f"\\gwfit{{{width}}}{{{height}}}{{%\n{content}}}%"


def _definitions(pages: Sequence[Picture], theme: str, body: str) -> list[str]:
    """The colours, and a style for each kind of shape, such as `gw value` and `gw gate`."""
    styles = {
        "gw picture": f"x={_POINTS:.4f}pt, y=-{_POINTS:.4f}pt, line cap=round, line join=round"
    }
    styles["gw text"] = r"inner sep=0pt, anchor=base, font=\fontsize{10}{12.5}\selectfont"
    for shape in [Rect("paper", "", 0, 0, 0, 0), *(x for page in pages for x in page.shapes)]:
        fill, outline = (ink and f"gw-{ink.replace(' ', '-')}" for ink in PAINT[style_of(shape)])
        if isinstance(shape, (Text, Paragraph)):
            styles.setdefault(_style(shape), f"gw text, text={fill or outline}")
        else:
            pen = f"draw={outline}, line width={_points(outline_width(shape))}" if outline else ""
            styles.setdefault(
                _style(shape), ", ".join(filter(None, [fill and f"fill={fill}", pen]))
            )
    colours = {name.replace(" ", "-"): pair[theme == "dark"][1:] for name, pair in INKS.items()}
    return [
        *(f"{line}%" for line in escapes.stand_ins(body)),
        *(
            rf"\definecolor{{gw-{name}}}{{HTML}}{{{code.upper()}}}%"
            for name, code in colours.items()
        ),
        r"\tikzset{",
        *(f"  {name}/.style={{{options}}}," for name, options in styles.items()),
        "}%",
        _FIT,
    ]


def _style(shape: Shape) -> str:
    """A patch that has the colour of some text, as `gw value` has, is `gw value patch`."""
    name = style_of(shape)
    is_patch = not isinstance(shape, (Text, Paragraph)) and not PAINT[name][1]
    return f"gw {name} patch" if is_patch and name not in ("paper", "fork") else f"gw {name}"


def _drawing(picture: Picture, shapes: Sequence[Shape], theme: str, top: float) -> str:
    frame = f"{_point((0, top))} rectangle {_point((picture.width, picture.height))}"
    lines = [
        rf"\useasboundingbox {frame};",
        *([rf"\path[gw paper] {frame};"] if theme == "dark" else []),
    ]
    usual: dict[str, float] = {}
    lines += [_command(shape, usual) for shape in shapes]
    return "\n  ".join([r"\begin{tikzpicture}[gw picture]", *lines]) + "\n\\end{tikzpicture}"


def _command(shape: Shape, usual: dict[str, float]) -> str:
    options = [_style(shape), *([f"opacity={shape.opacity:.2g}"] if shape.opacity != 1 else [])]
    if isinstance(shape, Paragraph):
        width, height = shape.width * _POINTS, shape.room * _POINTS
        box = (
            rf"\parbox{{{width * _TEXT / shape.size:.0f}pt}}{{\raggedright\lineskip=3pt\parskip=1pt"
        )
        scaled = rf"\scalebox{{{shape.size / _TEXT:.2f}}}{{{box}" + f"\n{shape.latex}}}}}"
        words = rf"\gwfit{{{width:.0f}pt}}{{{height:.0f}pt}}{{{scaled}}}"
        return (
            rf"\node[{options[0]}, anchor=north west] at {_point((shape.x, shape.y))} {{{words}}};"
        )
    if isinstance(shape, Text):
        options += [] if shape.anchor == "middle" else [f"anchor={_ANCHORS[shape.anchor]}"]
        options += [] if shape.size == _TEXT else [f"scale={shape.size / _TEXT:.2f}"]
        options += [] if shape.upright else ["rotate=90"]
        drop = shape.baseline - shape.y
        at = (shape.x, shape.baseline) if shape.upright else (shape.x + drop, shape.y)
        words = _words(shape)
        if shape.role == "symbol" and len(shape.text) > 3:  # TeX's maths may outgrow its gate
            words = rf"\gwfit{{{text_width(shape.text, 10):.0f}pt}}{{4em}}{{{words}}}"
        return rf"\node[{', '.join(options)}] at {_point(at)} {{{words}}};"
    if PAINT[style_of(shape)][1] and outline_width(shape) != usual.setdefault(
        options[0], outline_width(shape)
    ):
        options.append(f"line width={_points(outline_width(shape))}")
    if not isinstance(shape, Rect):
        return rf"\path[{', '.join(options)}] {' '.join(map(_run, runs_of(shape)))};"
    left, top, right, bottom = shape.bounds
    if shape.width == shape.height <= 2 * shape.radius:
        centre = _point(((left + right) / 2, (top + bottom) / 2))
        return rf"\path[{', '.join(options)}] {centre} circle ({_points(shape.radius)});"
    options += [f"rounded corners={_points(shape.radius)}"] if shape.radius else []
    return (
        rf"\path[{', '.join(options)}] {_point((left, top))} rectangle {_point((right, bottom))};"
    )


def _run(strokes: Sequence[Sequence[Point]]) -> str:
    moves = [_point(strokes[0][0])]
    for _, *rest in strokes:
        *controls, end = map(_point, rest)
        moves.append(f".. controls {' and '.join(controls)} .. {end}" if controls else f"-- {end}")
    return " ".join(moves)


def _words(shape: Text | Paragraph) -> str:
    """Numbers and names are maths, ordinary words are text, and nothing else is markup."""
    if isinstance(shape, Paragraph):
        return shape.latex or " ".join(map(_prose, shape.words))
    text = shape.text
    if isinstance(text, Tex):
        return f"${text.latex}$"
    if re.fullmatch(r"−?[\d.]+(e−?\d+)?", text, re.A):
        # 1e−5 is not written as a power of ten, for which its place has no room.
        return "${}$".format(re.sub("e(-?)", r"\\mathrm{e}{\1}", text.replace("−", "-")))
    if re.fullmatch(r"[a-zA-Z]{2}[a-zA-Z\d .,:;()]*", text):
        return text
    if shape.role == "symbol" or (shape.role == "name" and " = " in text):
        # In a formula, a letter that stands alone is a variable.
        parts = re.split(r"((?<![^\W\d])[a-zA-Z](?![^\W\d₀-₉]))", text)
        return f"${''.join(x if at % 2 else escapes.text(x) for at, x in enumerate(parts))}$"
    return f"${escapes.name(text) if shape.role == 'name' else escapes.text(text)}$"


def _prose(shape: Text) -> str:
    """A title's own words, in which no letter is a variable."""
    return _words(shape.but(role="title"))


def _point(point: Point) -> str:
    return f"({round(point[0], 1) + 0.0:g},{round(point[1], 1) + 0.0:g})"


def _points(pixels: float) -> str:
    return f"{pixels * _POINTS:.2f}pt"
