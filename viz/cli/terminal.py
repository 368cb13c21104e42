"""Printing maths where the terminal's encoding lacks its signs."""

from __future__ import annotations

import codecs
import io
import sys
import unicodedata

_SPELLED = {
    "−": "-", "∂": "d", "·": "*", "×": "*", "÷": "/", "→": "->", "←": "<-", "…": "...",
    "≤": "<=", "≥": ">=", "≠": "!=", "√": "sqrt ",
    **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789")),
}  # fmt: skip
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-"))


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    sign, before = error.object[error.start], error.object[error.start - 1 : error.start]
    if sign in _RAISED:
        return "^" * (before not in _RAISED) + _RAISED[sign], error.start + 1
    name = unicodedata.name(sign, "").split()
    if name[:1] == ["GREEK"] and len(name) == 4:  # as in GREEK SMALL LETTER THETA
        return name[3].lower() if sign.islower() else name[3].title(), error.start + 1
    return _SPELLED.get(sign) or ascii(sign)[1:-1], error.start + 1


def prepare() -> None:
    """From here on, ∂f/∂x prints as df/dx if it must."""
    codecs.register_error("gradwire", _spell)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="gradwire")
