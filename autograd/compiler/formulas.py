"""The forward kernel of each gate, on vectors. The derivatives are those of the gate table.

A gate whose kernel is written with other gates, as GELU's is, needs no formula here.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial

from .builder import INTEGER, Operand
from .elementary import ROUNDER, decay, exp, from_library, growth, log, log1p, power, wave

Formula = Callable[..., Operand]


def _count(comparison: Formula) -> Formula:
    return lambda x, y: comparison(x, y).choose(1.0, 0.0)


def _maximum(x: Operand, y: Operand) -> Operand:
    return ((x >= y) | x.differs(x)).choose(x, y)


def _minimum(x: Operand, y: Operand) -> Operand:
    return ((x <= y) | x.differs(x)).choose(x, y)


def _relu(x: Operand) -> Operand:
    return (x <= 0.0).choose(0.0, x)


def _sigmoid_tail(x: Operand) -> Operand:
    """σ(−|x|), the smaller of σ(x) and σ(−x)."""
    small = decay(-abs(x))
    return small / (1.0 + small)


def _tanh(x: Operand, growth: Operand) -> Operand:
    growth = (growth > 1e20).choose(1e20, growth)
    return (growth / (growth + 2.0)).intrinsic("copysign", x)


def _sech2(_: Operand, growth: Operand) -> Operand:
    small = 2.0 / (growth + 2.0)  # 1 − tanh |x|
    return small * (2.0 - small)


def _logaddexp(x: Operand, y: Operand) -> Operand:
    gap = x.equals(y).choose(0.0, x - y)  # inf − inf would be NaN
    return _maximum(x, y) + log1p(decay(-abs(gap)))


def _index(x: Operand, count: Operand) -> Operand:
    """Which of `count` items x stands for, as in a Python list; or −1 if for none."""
    whole = ((x + ROUNDER) - ROUNDER).equals(x)
    return (whole & (x >= -count) & (x < count)).choose((x < 0.0).choose(x + count, x), -1.0)


def carries_nothing(local: Operand, upstream: Operand) -> Operand:
    """Whether either factor is -0.0, which in a careful backward pass stands for "nothing"."""
    return local.cast(INTEGER).equals(-(2**63)) | upstream.cast(INTEGER).equals(-(2**63))


def _normal_cdf(x: Operand) -> Operand:
    return 0.5 * from_library("erfc", -x * math.sqrt(0.5))


# A few instructions each, so they are written out wherever they are used.
CHEAP: dict[str, Formula] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": Operand.__neg__,
    "abs": Operand.__abs__,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "relu": _relu,
    "leaky_relu": lambda x, slope: (x > 0.0).choose(x, slope * x),
    "maximum": _maximum,
    "minimum": _minimum,
    "clip": lambda x, low, high: _minimum(_maximum(x, low), high),
    "where": lambda test, x, y: test.differs(0.0).choose(x, y),
    "less": _count(operator.lt),
    "less_equal": _count(operator.le),
    "greater": _count(operator.gt),
    "greater_equal": _count(operator.ge),
    "equal": _count(Operand.equals),
    "not_equal": _count(Operand.differs),
    "chain": lambda x, y: (x.differs(0.0) & y.differs(0.0)).choose(x * y, 0.0),
    "identity": lambda x: x,
    "sign": lambda x: (x > 0.0).choose(1.0, (x < 0.0).choose(-1.0, abs(x))),
    "shift": lambda x: (abs(x) < math.inf).choose(x, 0.0),
    # These take one more operand, which `SHARED_PARTS` names.
    "sigmoid": lambda x, tail: (x > 0.0).choose(1.0 - tail, tail),
    "tanh": _tanh,
    "sech2": _sech2,
    # These are the compiler's own operations, and not gates.
    "index": _index,
    "spread": lambda x: x,
    "share": lambda x, y: carries_nothing(x, y).choose(-0.0, x * y + 0.0),
    "switched": lambda local, switch: switch.equals(0.0).choose(-0.0, local + 0.0),
}

# Dozens of instructions each, so they are compiled once.
COSTLY: dict[str, Formula] = {
    "pow": power,
    "exp": exp,
    "log": log,
    "sin": lambda x: wave("sin", x),
    "cos": lambda x: wave("cos", x),
    "growth": growth,
    "sigmoid_tail": _sigmoid_tail,
    "logaddexp": _logaddexp,
    "softplus": lambda x: _relu(x) + log1p(decay(-abs(x))),
    "normal_cdf": _normal_cdf,
    "normal_pdf": lambda x: decay(-0.5 * x * x) / math.sqrt(math.tau),
    "log_base": lambda x: log(x.equals(0.0).choose(1.0, x)),
    **{f"arc{name}": partial(from_library, f"a{name}") for name in ("sin", "cos", "tan")},
    **{
        name: partial(from_library, name)
        for name in ("tan", "sinh", "cosh", "log1p", "expm1", "log2", "log10")
    },
}

# The costly part of a gate that its derivative needs too, so that it is computed once for both.
# Each part is the same at x and at −x.
SHARED_PARTS = {"sigmoid": "sigmoid_tail", "tanh": "growth", "sech2": "growth"}

FORMULAS = CHEAP | COSTLY
