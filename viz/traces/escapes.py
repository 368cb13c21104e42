"""Any text as LaTeX maths that pdflatex, MathJax and KaTeX all show as it was typed."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from .tex import GREEK, Tex

# Escapes inside \text{} differ from one renderer to the next, so signs are set outside it.
_SIGNS = {
    **{letter: f"\\{name} " for name, letter in GREEK.items()},
    **{sign: "\\" + sign for sign in "#%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "<>*@"},
    "$": r"{\$}", "\\": r"\backslash ", "^": r"{}^{\wedge}", "~": r"{\sim}",
    "|": r"\vert ", "`": r"\grave{\ }",
    "−": "{-}", "×": r"{\times}", "·": r"{\cdot}", "÷": r"{\div}", "→": r"\to ", "…": r"\ldots ",
    "∂": r"\partial ", "∇": r"\nabla ", "∞": r"\infty ", "√": r"\surd ", "ℓ": r"\ell ",
    "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "±": r"\pm ", "′": "{}'", "ᵀ": r"{}^{\top}",
    "⊙": r"\odot ", "↑": r"\uparrow ", "↓": r"\downarrow ", "⋯": r"\cdots ",
    "µ": r"\mu ", "ŷ": r"\hat{y}", "ϵ": r"\epsilon ", "ε": r"\varepsilon ", "φ": r"\varphi ",
}  # fmt: skip
# Two hyphens in one run would make a dash.
_SPLIT = re.compile(f"([₀-₉]+|[⁰¹²³⁴-⁹]+|[{re.escape(''.join(_SIGNS))}])|(?<=-)(?=-)")


@lru_cache(maxsize=4096)
def text(words: str) -> str:
    r"""Upright text.

    >>> print(text("50%_{a} θ"))
    \text{50}\%\_\{\text{a}\}\text{ }\theta
    """
    words = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", words))
    return "".join(map(_run, filter(None, _SPLIT.split(words))))


def _run(run: str) -> str:
    if run[0] in "₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹":
        script = "_" if "₀" <= run[0] <= "₉" else "^"
        return f"{{}}{script}{{{unicodedata.normalize('NFKC', run)}}}"
    return _SIGNS.get(run) or rf"\text{{{run}}}"


def name(label: str) -> str:
    """A variable: one letter is italic, as in maths, and a word is upright."""
    return label.latex if isinstance(label, Tex) else _name(label)


@lru_cache(maxsize=4096)
def _name(label: str) -> str:
    if re.fullmatch(r"[a-zA-Z](?![^\W\d_₀-₉]).*", label, re.S):
        return label[0] + re.sub(r"^{}(?=_)", "", text(label[1:]))
    return text(label)


def number(shown: str) -> str:
    r"""
    >>> print(number("−1.5e-6"))
    -1.5{\times}10^{-6}
    """
    shown = shown.replace("−", "-")
    if re.fullmatch(r"\[\[[^][]*\](, \[[^][]*\])*\]", shown):
        rows = [" & ".join(map(number, row.split(", "))) for row in shown[2:-2].split("], [")]
        return r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"
    if match := re.fullmatch(r"(-?[\d.]+)e\+?(-?\d+)", shown):
        return rf"{match[1]}{{\times}}10^{{{int(match[2])}}}"
    if re.fullmatch(r"-?(?:[\d.]+|inf|∞)", shown):
        return re.sub("inf|∞", r"\\infty ", shown)
    return text(shown.replace("-", "−"))


def stand_ins(body: str) -> list[str]:
    """Declarations by which a letter of `body` that pdflatex has no font for shows as its code.

    Unlike \\DeclareUnicodeCharacter they may stand anywhere, as in a figure that is \\input.
    """
    letters = sorted({c for c in body if not c.isascii()})
    missing = [c for c in letters if not re.match("[À-ÖØ-öø-ģĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž]", c)]
    hooks = [(rf" u8:\detokenize{{{c}}}\endcsname", f"U+{ord(c):04X}") for c in missing]
    return [
        rf"\ifcsname{hook}\else\expandafter\def\csname{hook}{{\fbox{{\tiny {code}}}}}\fi"
        for hook, code in hooks
    ]


def preamble(body: str) -> list[str]:
    """The packages and stand-ins that `body` needs."""
    return [
        r"\usepackage{amsmath,amssymb}",
        r"\ifdefined\DeclareUnicodeCharacter % pdflatex",
        r"\usepackage[T1]{fontenc}",
        r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}",
        *stand_ins(body),
        r"\fi",
    ]


def document(body: str) -> str:
    """A whole file around `body`."""
    return "\n".join(
        [
            r"\documentclass[fleqn]{article}",
            r"\usepackage[margin=2cm]{geometry}",
            *preamble(body),
            r"\allowdisplaybreaks",
            r"\setlength{\parindent}{0pt}",
            r"\begin{document}",
            body,
            r"\end{document}",
            "",
        ]
    )
