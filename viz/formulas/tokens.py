"""Cut a formula into tokens, whether it was typed, or pasted from a slide, LaTeX or Python."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from ..lessons.spelling import key as key

MAX_LENGTH = 10_000


class FormulaError(ValueError):
    """A formula that cannot be read. The message is one line that names the cause."""


class Token(NamedTuple):
    kind: str  # "number", "name", "sign", or "end" after the last one
    text: str
    spaced: bool = False  # whether a space comes before it


_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱˣʸᶻᵃᵇᵏᵗ"
_LOWERED = "₀₁₂₃₄₅₆₇₈₉"
_SIGNS = {
    **dict.fromkeys("−–—‐‑‒", "-"),
    **dict.fromkeys("×·⋅∗∙•✕⨯\u2062", "*"),
    **dict.fromkeys("÷⁄∕", "/"),
    **dict.fromkeys('"“”„`$\t', " "),
    **dict.fromkeys("\r\x85\u2028\u2029", "\n"),
    **dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\u2061\ufeff", ""),  # invisible
    "≤": "<=", "≥": ">=", "≠": "!=", "∣": "|", "ˆ": "^", "∞": " inf ",
}  # fmt: skip
_LATEX = {"cdot": "*", "times": "*", "div": "/", "lvert": "|", "rvert": "|", "le": "<=", "ge": ">="}
_LATEX |= {"leq": "<=", "geq": ">=", "left": "", "right": "", "dfrac": "frac", "tfrac": "frac"}
_LATEX |= {"varepsilon": "ε", "varphi": "φ", "ell": "l", "infty": "inf", "mid": "|", "vert": "|"}
_LATEX |= dict.fromkeys("displaystyle quad qquad nonumber big Big bigl bigr Bigl Bigr".split(), "")
_ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304"}
_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\#.*|\\\n|\.(?=\s*\Z))
      | (?P<number>(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?:(?:np|jnp|numpy|math|torch|nn|functional|ag|F)\.(?!\w+\(\)))*
        (?P<name>[^\W\d](?:(?<=_)\{[\w,]+\}|[\w\u0300-\u036f])*(?:\[[0-9]+(?:,\ ?[0-9]+)*\])*)
      | (?P<sign>\*\*|:=|[<>=!]=|[-+*/^()\[\]{}|,;=<>√.\n])""",
    re.VERBOSE,
)
_SAME = {"**": "^", ":=": "="}


def tokenize(text: str) -> list[Token]:
    """
    >>> [token.text for token in tokenize("2x² − w[0]")]
    ['2', 'x', '^', '(', '2', ')', '-', 'w[0]']
    """
    if len(text) > MAX_LENGTH:
        raise FormulaError(
            f"the formula has {len(text):,} characters and the limit is {MAX_LENGTH:,}; "
            "build a circuit this large from Values in Python"
        )
    text, tokens, position, spaced = _plain(text), [], 0, False
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            near = text[max(0, position - 12) : position + 12].strip()
            raise FormulaError(f"{text[position]!r} has no meaning in a formula, near {near!r}")
        kind, position = str(match.lastgroup), match.end()
        if kind != "space":
            tokens.append(Token(kind, _SAME.get(match[kind], match[kind]), spaced))
        spaced = kind == "space"
    return tokens


def _plain(text: str) -> str:
    """The same formula with one spelling for each sign."""
    text = unicodedata.normalize("NFC", text)
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^({raised[0]})", text)
    text = re.sub("[ᵢⱼₖₜₙ]+", r"_\g<0>", text)
    text = re.sub("[¼-¾⅐-⅞]", _fraction, text)
    text = "".join(c if c in _LOWERED else unicodedata.normalize("NFKC", c) for c in text)
    text = text.translate(str.maketrans(_SIGNS))
    text = re.sub(r"\bValue\(([^(),]*)(?:, *label *=[^()]*)?\)", r"(\1)", text)  # from a program
    text = re.sub(r"(?m)^ *(?:let|return) +(?=[\w(])", "", text)
    text = re.sub(r"(?<![\w)])['‘]([^'’]*)['’]", r" \1 ", text)  # quotes that the shell left on
    return _without_latex(text)


def _without_latex(text: str) -> str:
    text = re.sub(r"\\(?:begin|end|label)\{[^{}]*\}|&(?= *=)", " ", text.replace("\\\\", "\n"))
    text = re.sub(r"\\([dt]?frac) *(\d)(\d)", r"\\\1{\2}{\3}", text)
    text = re.sub(r"\\(hat|tilde|bar)(?:\{(\w)\}| (\w))", _accented, text)
    text = re.sub(r"\\(?:mathrm|operatorname|text)\{(\w+)\}", r" \1", text)
    text = re.sub(r"\\([a-zA-Z]+)", lambda word: " " + _LATEX.get(word[1], word[1]), text)
    return re.sub(r"\\[,;:! ()\[\]]|\\(?=[{}])", " ", text)


def _accented(match: re.Match[str]) -> str:
    return " " + unicodedata.normalize("NFC", (match[2] or match[3]) + _ACCENTS[match[1]])


def _fraction(match: re.Match[str]) -> str:
    if match.string[: match.start()].rstrip()[-1:].isdigit():
        raise FormulaError(f"a number before {match[0]} is ambiguous; write it as a decimal")
    return f"({match[0]})"
