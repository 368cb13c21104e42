"""Numbers as a picture shows them: short, and never misleading about zero or sign."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .summary import Summary

MINUS = "−"
RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def short(number: Any, precision: int = 2, trim: bool = False) -> str:
    """`number` with `precision` decimals, or with an exponent where those would hide it.

    `trim` drops the zeros at the end, as one does when writing by hand.

    >>> [short(x) for x in (-0.196, -0.0, 0.004, 1e-6, 31415926.0)]
    ['−0.20', '0.00', '0.004', '1e−6', '3.1e7']
    >>> short(-4.0, trim=True)
    '−4'
    """
    x = float(number) + 0.0  # adding 0 turns −0 into 0
    magnitude = abs(x)
    if precision and 0.1 <= magnitude < 1e5 and not trim:  # most numbers
        text = f"{x:.{precision}f}"
    elif not math.isfinite(x):
        text = str(x)
    elif magnitude >= 1e5 or 0 < magnitude < 10.0 ** -(precision + 1):
        digits, exponent = f"{x:.{max(precision - 1, 0)}e}".split("e")
        text = f"{_trimmed(digits)}e{int(exponent)}"
    elif 0 < magnitude < 10.0**-precision:
        text = _trimmed(f"{x:.{precision + 1}f}")
    else:
        text = f"{x:.{precision}f}"
        text = _trimmed(text) if trim else text
    return text.replace("-", MINUS)


def constant(number: Any) -> str:
    """A number that is part of a formula, exactly, if eight digits do that, or else to four.

    >>> constant(2.0), constant(-1 / 3), constant(1e-4), constant(0.12345), constant(1.25e-7)
    ('2', '−0.3333', '1e−4', '0.12345', '1.25e−7')
    """
    x = float(number) + 0.0
    if math.isfinite(x) and float(f"{x:.8g}") == x:
        digits, exponent = f"{x:.7e}".split("e")
        brief = f"{_trimmed(digits)}e{int(exponent)}"
        plain = not x or 1e-3 <= abs(x) < 1e5 or (1e5 <= abs(x) < 1e8 and len(brief) > 6)
        return (f"{x:.8g}" if plain else brief).replace("-", MINUS)
    if not 1e-3 <= abs(x) < 1e5:
        return short(x, 3 if x and abs(x) >= 1 else 2, trim=True)
    return short(x, max(3 - math.floor(math.log10(abs(x))), 0), trim=True)


def size(numbers: Any) -> int:
    """`np.size`, ten times as fast for a float."""
    return 1 if type(numbers) is float else np.size(numbers)


def shape(sizes: tuple[int, ...], names: Mapping[int, str] | None = None) -> str:
    """A tensor's shape, with the `names` of the sizes that have one.

    >>> shape((5, 3)), shape((5, 3), {5: "N"})
    ('5×3', 'N×3')
    """
    return "×".join([(names or {}).get(size, str(size)) for size in sizes])


def summary(numbers: Any, precision: int = 2) -> str:
    """One number as itself, and many as their range. A nan among them is always named.

    >>> summary(np.array([0.5, -1.0, np.nan]))
    '−1.00…0.50, nan'
    """
    if type(numbers) is float:
        return short(numbers, precision)
    if not size(numbers):
        return "empty"
    span = Summary.of(numbers)
    low, high = span.low, span.high
    if span.size == 1:
        return short(low, precision)
    if math.isnan(low):
        return "all nan"
    text = "…".join(short(x, precision) for x in sorted({low, high}))
    if span.has_nan:
        return f"{text}, nan"
    return f"all {text}" if low == high else text


def _trimmed(digits: str) -> str:
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
