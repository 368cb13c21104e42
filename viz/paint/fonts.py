"""Fonts, and the outlines of their letters. matplotlib finds and reads them."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath, text_to_path

from ..layout.picture import Stroke
from .theme import FONTS

_EM = 100.0  # the size at which letters are read


@cache
def _installed() -> dict[str, str]:
    entries = sorted(font_manager.fontManager.ttflist, key=lambda entry: entry.fname)
    plain = (x for x in entries if x.style == "normal" and x.weight == 400)
    files = {entry.name: entry.fname for entry in plain if "Last Resort" not in entry.name}
    liked = [name for name in (*FONTS, "DejaVu Sans") if name in files]
    return {name: files[name] for name in [*liked, *files]}


@cache
def family_for(char: str) -> str:
    """The first font that has this character, or the usual one if none does."""
    files = _installed()
    having = (
        name for name in files if font_manager.get_font(files[name]).get_char_index(ord(char))
    )
    return next(having, next(iter(files)))


def file_of(family: str) -> str:
    return _installed()[family]


def font_families(text: Any) -> list[str]:
    """The usual font, and then such others as the characters of `text` need."""
    return list(dict.fromkeys(map(family_for, ["a", *sorted(text)])))


@cache
def advance(char: str) -> float:
    """How far the character moves the pen, in font sizes."""
    font = font_manager.get_font(file_of(family_for(char)))
    font.set_size(_EM, 72)
    return font.load_char(ord(char)).linearHoriAdvance / 65536 / _EM


@cache
def _letter(char: str) -> tuple[Any, Any]:
    font = FontProperties(fname=file_of(family_for(char)))
    points, codes = text_to_path.get_text_path(font, char)
    return np.reshape(points, (-1, 2)) / text_to_path.FONT_SCALE, np.array(codes, Path.code_type)


@lru_cache(maxsize=4096)
def lettering(text: str) -> tuple[Path, float]:
    """The outline of plain text at size 1, with y upward from its baseline, and its width."""
    starts = np.cumsum([0.0, *map(advance, text)])
    letters = [_letter(char) for char in text or " "]
    points = np.concatenate([points + (x, 0) for (points, _), x in zip(letters, starts)])
    return Path(points, np.concatenate([codes for _, codes in letters])), starts[-1]


@lru_cache(maxsize=1024)
def mathematics(latex: str) -> tuple[Path, float]:
    """The same for LaTeX maths. Its letters are in the usual font, so that ŷ matches a plain y.

    Raises ValueError for what matplotlib's mathtext cannot set.
    """
    with rc_context({"mathtext.default": "regular"}):
        font = FontProperties(fname=file_of(family_for("a")), size=_EM, math_fontfamily="stixsans")
        path = TextPath((0, 0), f"${latex}$", prop=font, usetex=False)
        width = text_to_path.get_text_width_height_descent(f"${latex}$", font, True)[0]
    return Path(np.asarray(path.vertices) / _EM, path.codes), width / _EM


def strokes_of(path: Path) -> list[Stroke]:
    """A matplotlib outline as straight lines and cubic curves."""
    strokes: list[Stroke] = []
    start = pen = (0.0, 0.0)
    for numbers, code in path.iter_segments(simplify=False):
        points = list(zip(numbers[::2].tolist(), numbers[1::2].tolist()))
        if code == Path.MOVETO:
            start = pen = points[0]
            continue
        if code == Path.CURVE3:
            (x, y), end = points
            points = [*(((a + 2 * x) / 3, (b + 2 * y) / 3) for a, b in (pen, end)), end]
        strokes.append((pen, start) if code == Path.CLOSEPOLY else (pen, *points))
        pen = strokes[-1][-1]
    return strokes
