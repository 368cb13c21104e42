"""Printing maths where the terminal's encoding lacks its signs."""

from __future__ import annotations

import codecs
import sys
import unicodedata

SPELLED_OUT = "gradwire"
"""An `errors=` for any text stream, with which ∂f/∂x is written as df/dx if it must be."""

_SPELLED = {
    "−": "-", "∂": "d", "·": "*", "×": "*", "÷": "/", "→": "->", "←": "<-", "…": "...", "⋯": "...",
    "≤": "<=", "≥": ">=", "≠": "!=", "√": "sqrt ", "⊙": "(*)", "ᵀ": "^T", "↑": "^", "↓": "v",
    **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789")),
}  # fmt: skip
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-"))


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text, start = error.object, error.start
    sign, end = text[start], start + 1
    if sign in _RAISED:  # the rest of the exponent goes with it, though ² alone could be printed
        while text[end : end + 1] in _RAISED:
            end += 1
        caret = "" if text[start - 1 : start] in _RAISED else "^"
        return caret + "".join(map(_RAISED.__getitem__, text[start:end])), end
    name = unicodedata.name(sign, "").split()
    if name[:1] == ["GREEK"] and len(name) == 4:  # as in GREEK SMALL LETTER THETA
        return name[3].lower() if sign.islower() else name[3].title(), end
    return _SPELLED.get(sign) or ascii(sign)[1:-1], end


codecs.register_error(SPELLED_OUT, _spell)


class Printed:
    """For a class with a `text`: `str()` is that text, with any sign that stdout lacks spelled out,
    so that `print` never fails."""

    @property
    def text(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return self.text.encode(encoding, SPELLED_OUT).decode(encoding)
