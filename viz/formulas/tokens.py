"""Cut a formula into tokens, whether it was typed, or pasted from a slide, LaTeX or Python."""

from __future__ import annotations

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

from .typeset import INDEX, without_latex

MAX_LENGTH = 10_000


class FormulaError(ValueError):
    """A formula that cannot be read. The message is one line that names the cause.

    `place` is where in the text it begins and ends, or None if no one place is at fault.

    >>> try:
    ...     viz.formula("x + * y", x=1, y=2)
    ... except viz.FormulaError as error:
    ...     error.place
    (4, 5)
    """

    place: tuple[int, int] | None = None

    def __init__(self, message: str, culprit: Token | str | None = None) -> None:
        super().__init__(message)
        self.culprit = culprit  # a token or a name, from which `placing_errors` finds the place


class MissingInputs(FormulaError):
    """Some inputs have no value. If `all_missing`, the formula can still be shown in symbols."""

    all_missing = False


class Token(NamedTuple):
    kind: str  # "number", "name", "sign", or "end" after the last one
    text: str
    spaced: bool = False  # whether a space comes before it
    place: tuple[int, int] | None = None  # in the plain text


_SIGNS = {
    **dict.fromkeys("−–—‐‑‒", "-"),
    **dict.fromkeys("×·⋅∗∙•✕⨯\u2062", "*"),
    **dict.fromkeys("÷⁄∕", "/"),
    **dict.fromkeys('"“”„`$\t', " "),
    **dict.fromkeys("\r\x85\u2028\u2029", "\n"),
    **dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\u2061\ufeff", ""),  # invisible
    "≤": "<=", "≥": ">=", "≠": "!=", "∣": "|", "ˆ": "^", "∞": " inf ",
}  # fmt: skip
_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\#.*|\\\n|\.(?=\s*\Z))
      | (?P<number>(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?:(?:np|jnp|numpy|math|torch|nn|functional|ag|F)\.(?!\w+\(\)))*
        (?P<name>[^\W\d](?:(?<=_)\{[-+\w,]+\}|[\w\u0300-\u036f\u20d7]|INDEX)*
                 (?:\[[0-9]+(?:,\ ?[0-9]+)*\])*)
      | (?P<sign>\*\*|:=|[<>=!]=|[-+*/^()\[\]{}|,;=<>√.\n])""".replace("INDEX", INDEX),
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
    text, tokens, position, spaced = plain(text), [], 0, False
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            near = text[max(0, position - 12) : position + 12].strip()
            sign = Token("sign", text[position], place=(position, position + 1))
            raise FormulaError(f"{sign.text!r} has no meaning in a formula, near {near!r}", sign)
        kind, position = str(match.lastgroup), match.end()
        if kind == "name" and re.fullmatch(r"sqrt\[\d+\]", match[kind]):
            raise FormulaError("write an n-th root as x^(1/n)", Token(kind, "", place=match.span()))
        if kind != "space":
            word = _SAME.get(match[kind], match[kind])
            tokens.append(Token(kind, word, spaced, match.span(kind)))
        spaced = kind == "space"
    return tokens


def plain(text: str) -> str:
    """The same formula with one spelling for each sign."""
    if not text.isascii():
        text = re.sub("[¼-¾⅐-⅞]", _fraction, unicodedata.normalize("NFC", text))
        text = "".join(_levelled("".join(run), level) for level, run in groupby(text, _level))
    text = text.translate(_TRANSLATED)
    text = _VALUE.sub(_from_python, text)
    text = re.sub(r"(?m)^ *(?:let|return) +(?=[\w(])", "", text)
    text = re.sub(r"\bdata *:(?!=)", "data ", text)
    text = re.sub(r"(?<![\w)])['‘]([^'’]*)['’]", r" \1 ", text)  # quotes that the shell left on
    return without_latex(text)


_TRANSLATED = str.maketrans(_SIGNS)
_VALUE = re.compile(
    r"(\b\w{1,40} *= *)?\bValue\(([^(),]*)((?:, *(?:label|requires_grad) *=[^()]*)?)\)"
)


def _from_python(value: re.Match[str]) -> str:
    """`x = Value(2.0)`, pasted from a program."""
    heading, number, options = value.groups("")
    data = heading and re.search(r"requires_grad *= *False", options)
    return f"data {heading}({number});" if data else f"{heading}({number})"


def _level(sign: str) -> str:
    kind = unicodedata.decomposition(sign).partition(" ")[0]
    return kind if kind in ("<super>", "<sub>") else ""


def _levelled(run: str, level: str) -> str:
    """A run of raised signs is one exponent, and a run of lowered ones one subscript."""
    flat = unicodedata.normalize("NFKC", run).replace("−", "-")
    if level == "<super>":
        index = f"^{{{flat}}}"
        return index if re.fullmatch(INDEX, index) else f"^({flat})"
    if level == "<sub>":
        return run if flat.isdigit() else f"_{flat}" if flat.isalnum() else f"_{{{flat}}}"
    return flat


def _fraction(match: re.Match[str]) -> str:
    if match.string[: match.start()].rstrip()[-1:].isdigit():
        raise FormulaError(
            f"a number before {match[0]} is ambiguous; write it as a decimal", match[0]
        )
    return f"({match[0]})"
