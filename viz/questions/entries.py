"""Numbers and shapes as students type them. The quiz is sent these patterns, and applies them."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from ...autograd import gates

Rewrites = list[tuple[str, str]]

# Unicode's plain forms would turn 2² into 22 and 1½ into 11/2, so these come before them.
_RAISED: Rewrites = [
    ("([⁺⁻]?[⁰¹²³⁴-⁹]+)", r"^\1"),
    ("[₀-₉]", "_"),
    (r"(\d)([¼-¾⅐-⅞])", r"\1 \2"),
]
_PLAIN: Rewrites = [
    ("[\u200b-\u200f\ufeff]", ""),  # unseen marks, from pasting
    (r"\s+", " "),
    ("^.*[=≈~]", ""),  # q = 3
    ("^ | $", ""),
]
_NUMBER: Rewrites = [
    ("[−–—‐]", "-"),
    ("[⁄∕÷]", "/"),
    ("infinity|∞", "inf"),
    (r"(\d)\.\.\.$", r"\1"),  # 0.33...
    (r"(\d) ?[x×*·] ?10 ?(?:\^|\*\*) ?\(?([-+]?\d+)\)?", r"\1e\2"),  # 2×10^3
    (r"(^|[-+/]) ?\( ?", r"\1"),  # (3)/(4)
    (r" ?\) ?($|/)", r"\1"),
    (r" ?([-+/]) ?", r"\1"),
    (r"(\d)[ '’](?=\d{3}(?![\d/]))", r"\1"),  # 1 000
    (r",(?=\d{3}(?:,\d{3})*\.)", ""),  # 1,000.5
    (r"\.(?=\d{3}(?:\.\d{3})*,)", ""),  # 1.000,5
    (r"^([-+]?\d{1,3})([.,])(\d{3})\2(\d{3})$", r"\1\3\4"),  # 1,000,000
]
_SHAPE: Rewrites = [
    (r"^(?:torch\.size)?[(\[ ]+|[)\], ]+$", ""),
    (r" ?(?:[x×*,;·]|by) ?| ", ","),
    ("^(?:a,)?(?:scalar|number)$", ""),
]
_UNSIGNED = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan"
PATTERNS = {
    "raised": _RAISED,
    "number": _PLAIN + _NUMBER,
    "shape": _PLAIN + _SHAPE,
    "ambiguous": r"(?:^|[-+/])[1-9]\d{0,2},\d{3}(?:$|/)",
    "fraction": rf"^([-+]?)(?:(\d+) (?=\d+/\d+$))?({_UNSIGNED})(?:/([-+]?(?:{_UNSIGNED})))?$",
    "sizes": r"^(?:\d{1,9}(?:,\d{1,9})*)?$",
    "longest": 60,
}
ADVICE = {
    "number": "type one number, such as -1.5 or 3/4",
    "shape": "type a shape, such as 3x4, 5 or scalar",
    "comma": "that comma may mark thousands or decimals; leave it out, or type a point",
}


@lru_cache(maxsize=1024)  # a class types the same few numbers again and again
def read_number(typed: str) -> float | str:
    """The number, or else a key of `ADVICE`.

    >>> [read_number(x) for x in ("−0,5", "1 1/2", "q = 2×10^3", "1,000", "six")]
    [-0.5, 1.5, 2000.0, 'comma', 'number']
    """
    text = _plain(typed, "number")
    if re.search(PATTERNS["ambiguous"], text, re.ASCII):
        return "comma"
    found = re.match(PATTERNS["fraction"], text.replace(",", "."), re.ASCII)
    if not found:
        return "number"
    sign, whole, top, bottom = found.groups()
    size = float(whole or 0) + gates.div(float(top), float(bottom or 1))
    return -size if sign == "-" else size


def read_shape(typed: str) -> list[int] | str:
    """The sizes, or else a key of `ADVICE`.

    >>> [read_shape(x) for x in ("3×4", "(3, 4)", "(5,)", "scalar")]
    [[3, 4], [3, 4], [5], []]
    """
    text = _plain(typed, "shape")
    if not re.match(PATTERNS["sizes"], text, re.ASCII):
        return "shape"
    return [int(size) for size in text.split(",") if size]


def _plain(typed: str, kind: str) -> str:
    if len(typed) > PATTERNS["longest"]:
        return "?"
    text = unicodedata.normalize("NFKC", _rewritten(typed, _RAISED)).lower()
    return _rewritten(text, PATTERNS[kind])


def _rewritten(text: str, rewrites: Rewrites) -> str:
    for pattern, replacement in rewrites:
        text = re.sub(pattern, replacement, text, flags=re.ASCII)
    return text
