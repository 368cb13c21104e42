"""exp, log, powers, tanh, sin and cos on whole vectors, within a few ulp.

Each shrinks its argument to a short range, where a Taylor series is as good as the function.
No lane branches, and a lane's result does not depend on the others.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from .builder import DOUBLE, INTEGER, Operand, Variable

# Adding this to a float rounds it to a whole number, which is left in the lowest bits of the sum.
ROUNDER = 1.5 * 2.0**52
# log 2 and π/2 as sums. The first terms have so few digits that their whole multiples are exact.
_LN2 = (0.6931471806019545, -4.2009150726810846e-11)
_HALF_PI = (1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32)


def _multiply_add(x: Operand, y: Operand | float, z: Operand | float) -> Operand:
    return x.intrinsic("fmuladd", y, z)


def _polynomial(x: Operand, coefficients: Sequence[Operand | float]) -> Operand:
    """c₀ + c₁x + c₂x² + ..., with the even and the odd powers worked out side by side."""
    square = x * x
    even, odd = (x.like(coefficients[start::2][-1]) for start in (0, 1))
    for coefficient in coefficients[0::2][-2::-1]:
        even = _multiply_add(square, even, coefficient)
    for coefficient in coefficients[1::2][-2::-1]:
        odd = _multiply_add(square, odd, coefficient)
    return _multiply_add(x, odd, even)


def _divide(x: Operand, pieces: Sequence[float]) -> tuple[Operand, Operand]:
    """The whole k and the small r with x = k·sum(pieces) + r. `ROUNDER` is still added to k."""
    rounded = _multiply_add(x, 1 / sum(pieces), ROUNDER)
    k = rounded - ROUNDER
    for piece in pieces:
        x = _multiply_add(k, -piece, x)
    return rounded, x


def _two_to_the(rounded: Operand, plus: int = 0) -> Operand:
    return ((rounded.cast(INTEGER) + (1023 + plus)) << 52).cast(DOUBLE)


def _small_expm1(r: Operand) -> Operand:
    return _multiply_add(r * r, _polynomial(r, [1 / math.factorial(n) for n in range(2, 14)]), r)


def exp(x: Operand, plus: Operand | None = None) -> Operand:
    """e to the x + plus, where `plus` is a correction too small to be added to x."""
    x = (x < -746.0).choose(-746.0, x)
    rounded, r = _divide((x > 710.0).choose(710.0, x), _LN2)
    r = r + plus if plus else r
    k = rounded - ROUNDER
    half = _multiply_add(k, 0.5, ROUNDER)  # 2ᵏ may be out of range when the result is not
    first, second = _two_to_the(half), _two_to_the(k - (half - ROUNDER) + ROUNDER)
    return _multiply_add(_small_expm1(r), first, first) * second


def decay(x: Operand) -> Operand:
    """`exp` for x ≤ 0, where it has less to guard against."""
    rounded, r = _divide((x < -746.0).choose(-746.0, x), _LN2)
    scale = _two_to_the(rounded, plus=64)
    return _multiply_add(_small_expm1(r), scale, scale) * 2.0**-64


def growth(x: Operand) -> Operand:
    """e²ˣ − 1 for |x|, which keeps its digits near 0. tanh and its derivative both come from it."""
    size = abs(x)
    rounded, r = _divide(size + size, _LN2)
    scale = _two_to_the(rounded)
    return (size > 354.0).choose(math.inf, _multiply_add(_small_expm1(r), scale, scale - 1.0))


def _log_parts(x: Operand) -> tuple[Operand, Operand, Operand, Operand]:
    """k, f, s and tail, where x = 2ᵏ(1 + f), s = f / (2 + f) and log x = k·log 2 + s(2 + tail)."""
    subnormal = x < 2.0**-1022
    root_half, one, rounder = (x.like(n).cast(INTEGER) for n in (math.sqrt(0.5), 1.0, ROUNDER))
    bits = subnormal.choose(x * 2.0**54, x).cast(INTEGER) + (one - root_half)
    k = ((bits >> 52) | rounder).cast(DOUBLE) - (ROUNDER + 1023) - subnormal.choose(54.0, 0.0)
    f = ((bits & (2**52 - 1)) + root_half).cast(DOUBLE) - 1.0
    s = f / (2.0 + f)
    return k, f, s, s * s * _polynomial(s * s, [2 / n for n in range(3, 25, 2)])


def log(x: Operand) -> Operand:
    k, f, s, tail = _log_parts(x)
    result = _multiply_add(k, _LN2[0], f - _multiply_add(k, -_LN2[1], s * (f - tail)))
    edge = x.equals(0.0).choose(-math.inf, (x < 0.0).choose(math.nan, x))
    return ((x > 0.0) & (x < math.inf)).choose(result, edge)


def log1p(x: Operand) -> Operand:
    """For x from 0 to 1. The second term puts back what was lost in rounding 1 + x."""
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) / rounded


def _add_exactly(large: Operand, small: Operand) -> tuple[Operand, Operand]:
    """The rounded sum, and what rounding took from it."""
    total = large + small
    return total, small - (total - large)


def power(x: Operand, y: Operand) -> Operand:
    """exp(y·log x). exp magnifies its argument's error, so that is carried in a second float."""
    if x.lanes == 1:
        return from_library("pow", x, y)
    k, f, s, tail = _log_parts(x)
    s_error = (-s).intrinsic("fma", f, f - (s + s)) * (0.5 - 0.5 * s)
    high, low = _add_exactly(k * _LN2[0], s + s)
    high, low = _add_exactly(high, low + s_error * (2.0 + 3.0 * tail) + k * _LN2[1] + s * tail)
    exponent = y * high
    result = exp(exponent, y.intrinsic("fma", high, -exponent) + y * low)
    usual = (x > 0.0) & (x < math.inf) & (abs(exponent) < 700.0)
    return _unless(usual.equals(0), result, "pow", x, y)


def wave(name: str, x: Operand) -> Operand:
    """sin or cos. Past a million, where the pieces of π run out, the C library takes over."""
    rounded, r = _divide(abs(x), _HALF_PI)
    square = r * r
    sine, cosine = (
        _polynomial(square, [(-1) ** (n // 2) / math.factorial(n) for n in range(start, 18, 2)])
        for start in (3, 2)
    )
    sine, cosine = _multiply_add(r * square, sine, r), _multiply_add(square, cosine, 1.0)
    quarter = rounded.cast(INTEGER) + int(name == "cos")
    bits = (quarter & 1).equals(0).choose(sine, cosine).cast(INTEGER) ^ ((quarter >> 1) << 63)
    if name == "sin":
        bits ^= (x.cast(INTEGER) >> 63) << 63
    return _unless(abs(x) > 1e6, bits.cast(DOUBLE), name, x)


def _unless(rare: Operand, usual: Operand, name: str, *operands: Operand) -> Operand:
    """`usual`, except in the `rare` lanes, which ask the C library."""
    result = Variable(usual)
    with rare.function.when(rare.any()):
        result.set(rare.choose(from_library(name, *operands), usual))
    return result.get()


def from_library(name: str, *operands: Operand) -> Operand:
    """A function of the C library, one lane at a time."""
    function, lanes = operands[0].function, operands[0].lanes
    if lanes == 1:
        return function.call(DOUBLE, name, *operands)
    result = Variable(operands[0])
    with function.loop(0, lanes) as lane:
        number = function.call(DOUBLE, name, *[x.lane(lane) for x in operands])
        result.set(result.get().with_lane(lane, number))
    return result.get()
