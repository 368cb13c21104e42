"""LaTeX in a formula: reading it as plain signs, and keeping the names that were written in it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from ..traces.tex import ACCENTS, FONTS, GREEK, Tex, tex

INDEX = r"(?<!e)\^\{(?:\((?:[0-9]+|[lLikt](?:[-+]1)?)\)|\[(?:[0-9]+|[lLikt](?:[-+]1)?)\])\}"
"""A raised (1) or [l], which numbers a layer or an example. It is part of a name, and no power."""

_LETTERS = GREEK | {"varepsilon": "ε", "varphi": "φ", "ell": "l"}
_WORDS = _LETTERS | {
    "cdot": "*", "times": "*", "div": "/", "le": "<=", "leq": "<=", "ge": ">=", "geq": ">=",
    "dfrac": "frac", "tfrac": "frac", "infty": "inf",
    **dict.fromkeys("lvert rvert vert mid".split(), "|"),
    **dict.fromkeys("left right displaystyle quad qquad nonumber".split(), ""),
    **dict.fromkeys("big Big bigl bigr Bigl Bigr".split(), ""),
}  # fmt: skip
_LETTER = rf"\\(?:{'|'.join(_LETTERS)})(?![a-zA-Z])"
_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_SUBSCRIPT = rf"_(?:{_BRACED}|{_LETTER}|[0-9]+|[a-zA-Z])"
_ONE_SIGN = rf" *(?:[0-9]|(?:[a-zA-Z]|{_LETTER})(?:{_SUBSCRIPT})?)"  # an argument without braces
_DRESSED = rf"\\(?:{'|'.join([*ACCENTS, *FONTS])})(?:{_BRACED}| \w|{_LETTER})"
_SCRIPTS = rf"(?:{_SUBSCRIPT}|{INDEX})"
_NAME = re.compile(rf"(?:{_DRESSED}|{_LETTER}){_SCRIPTS}*|(?<![a-zA-Z\\])[a-zA-Z]+{_SCRIPTS}+")


def without_latex(text: str) -> str:
    r"""
    >>> without_latex(r"\sqrt x \cdot \hat{y}_{\theta}").split()
    ['sqrt{x}', '*', 'ŷ_{θ}']
    """
    if "\\" in text:
        text = re.sub(r"\\(?:begin|end|label)\{[^{}]*\}", " ", text.replace("\\\\", "\n"))
        text = re.sub(rf"(\\(?:sqrt|[dt]?frac))(?![a-zA-Z])({_ONE_SIGN})", _braced, text)
        text = re.sub(rf"(\\[dt]?frac{_BRACED})({_ONE_SIGN})", _braced, text)
        text = re.sub(rf"\\(?:{'|'.join(FONTS)})(?:\{{(\\?\w+)\}}|(?= \w|\\))", _bare, text)
        text = re.sub(r"\\([a-zA-Z]+)", _word, text)
        text = re.sub(rf"\\({'|'.join(ACCENTS)}) *(?:\{{ *(\w)(\w*)\}}|(\w))", _accented, text)
        text = re.sub(r"\\[,;:! ()\[\]]|\\(?=[{}])", " ", text)
        text = re.sub(r"_ (?=\w)|_\{[^{}]*\}", lambda script: script[0].replace(" ", ""), text)
    text = re.sub(r"&(?= *=)", " ", text)
    return re.sub(rf"({INDEX})({_SUBSCRIPT}|[₀-₉]+)", r"\2\1", text)  # one order for the two


def _braced(command: re.Match[str]) -> str:
    return f"{command[1]}{{{command[2].strip()}}}"


def _bare(font: re.Match[str]) -> str:
    return " " + (font[1] or "")


def _word(command: re.Match[str]) -> str:
    return command[0] if command[1] in ACCENTS else " " + _WORDS.get(command[1], command[1])


def _accented(match: re.Match[str]) -> str:
    accent, letter, rest, alone = match.groups("")
    return " " + unicodedata.normalize("NFC", (letter or alone) + ACCENTS[accent]) + rest


def typeset_names(text: str) -> Iterator[Tex]:
    """Labels to typeset. If one name has a command or braces, a plain x_2 is typeset beside it."""
    names = _NAME.findall(text) if "\\" in text or "{" in text else []
    if not any("\\" in name or "{" in name for name in names):
        return
    for name in names:
        if not re.search(r"[$%#&]|[^ -~]", name):
            stem = re.match("[a-zA-Z]{2,}", name)  # net_{h1} is a word, and wx_{1} may be w·x₁
            try:
                yield tex(rf"\mathrm{{{stem[0]}}}{name[stem.end() :]}" if stem else name)
                if stem:
                    yield tex(name[stem.end() - 1 :])
            except ValueError:  # it is no name, and the parser says what is wrong with it
                continue
