"""`tex`: a label that is typeset. Every other label is shown as it was typed."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
GREEK: dict[str, str] = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"))
ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "dot": "\u0307", "vec": "\u20d7"}
ACCENTS |= {"widehat": "\u0302", "widetilde": "\u0303", "overline": "\u0304"}
FONTS = "mathrm mathbf mathit mathcal mathsf mathbb boldsymbol text operatorname".split()

_SIGNS = GREEK | {
    "varepsilon": "ε", "varphi": "φ", "ell": "ℓ", "partial": "∂", "nabla": "∇", "top": "T",
    "cdot": "·", "times": "×", "odot": "⊙", "sqrt": "√", "sum": "Σ", "infty": "∞", "prime": "′",
    "left": "", "right": "", **dict.fromkeys(FONTS, ""),
}  # fmt: skip
_SCRIPTS = {
    "^": dict(zip("0123456789+-()[]inlktT′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾⁽⁾ⁱⁿˡᵏᵗᵀ′")),
    "_": dict(zip("0123456789+-,ijknt", "₀₁₂₃₄₅₆₇₈₉₊₋,ᵢⱼₖₙₜ")),
}
_TOKEN = re.compile(r"\\[a-zA-Z]+ *|\\.|.", re.S)
_DEEPEST = 50


class Tex(str):
    """A label with its `latex`. As a string it is the nearest plain text, for a terminal."""

    latex: str

    def __new__(cls, text: str, latex: str) -> Tex:
        label = super().__new__(cls, text)
        label.latex = latex
        return label

    def __str__(self) -> str:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Tex, (str.__str__(self), self.latex)


def tex(source: str) -> Tex:
    r"""A label that is typeset from LaTeX maths, with or without dollar signs around it.

    >>> label = viz.tex(r"\hat{y}_1")
    >>> print(label, label.latex)
    ŷ₁ \hat{y}_1
    >>> y = Value(0.5, label)
    """
    if isinstance(source, Tex):
        return source
    if not isinstance(source, str):
        raise TypeError(f"tex takes LaTeX as text, such as r'\\hat{{y}}'; got {source!r}")
    if re.search("[\a\b\f\v]|[\t\r\n][a-z]", source):  # as in "\theta" and "\beta"
        raise ValueError(f"Python read a backslash in {source!r} itself; write r before the quote")
    source = " ".join(re.sub(r"(?s)^\s*\$+(.*[^\\$])\$+\s*$", r"\1", source).split())
    tokens, depth = _TOKEN.findall(source), 0
    for token in tokens:
        depth += (token == "{") - (token == "}")
        if token in ("$", "%", "#", "&", "\\"):
            raise ValueError(f"in {source!r}: write \\{token} for a {token} inside a label")
        if not 0 <= depth <= _DEEPEST:
            break
    if depth or not tokens:
        raise ValueError(f"tex needs some maths whose braces pair up, got {source!r}")
    return Tex(unicodedata.normalize("NFC", _read(tokens[::-1])) or source, source)


def _read(tokens: list[str]) -> str:
    """The plain text up to a closing brace. `tokens` is a stack, with the next one last."""
    text = ""
    while tokens and tokens[-1] != "}":
        text += _next(tokens)
    del tokens[-1:]
    return text


def _next(tokens: list[str], nested: int = 0) -> str:
    """The plain text of one sign, or of a command with what it applies to."""
    if not tokens or tokens[-1] == "}" or nested > 3:
        return ""
    token = tokens.pop()
    command = token[1:].strip() if token.startswith("\\") else None
    if token == "{":
        return _read(tokens)
    if token in _SCRIPTS:
        script = _next(tokens, nested + 1)
        small = [_SCRIPTS[token].get(sign, "") for sign in script]
        return "".join(small) if all(small) else token + script
    if command in ACCENTS:
        return _next(tokens, nested + 1) + ACCENTS[command]
    if command == "frac":
        above, below = (_next(tokens, nested + 1) for _ in range(2))
        return "/".join(f"({x})" if re.search("[-+/ ]", x) else x for x in (above, below))
    if command is None:
        return token
    return " " if command in ("", ",", ";") else _SIGNS.get(command, command)
