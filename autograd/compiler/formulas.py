"""The forward kernel of each gate, on vectors. The derivatives are those of the gate table.

A gate whose kernel is written with other gates, as GELU's is, needs no formula here.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from .elementary import decay, exp, from_library, log, log1p, power, tanh, wave
from .ir import Register

Formula = Callable[..., Register]


def _count(comparison: Formula) -> Formula:
    return lambda x, y: comparison(x, y).choose(1.0, 0.0)


def _maximum(x: Register, y: Register) -> Register:
    return ((x >= y) | x.differs(x)).choose(x, y)


def _minimum(x: Register, y: Register) -> Register:
    return ((x <= y) | x.differs(x)).choose(x, y)


def _relu(x: Register) -> Register:
    return (x <= 0.0).choose(0.0, x)


def _sigmoid(x: Register) -> Register:
    small = decay(-abs(x))
    return (x >= 0.0).choose(1.0, small) / (1.0 + small)


def _sech2(x: Register) -> Register:
    small = decay(-2.0 * abs(x))
    return 4.0 * small / ((1.0 + small) * (1.0 + small))


def _normal_cdf(x: Register) -> Register:
    return 0.5 * from_library("erfc", -x * math.sqrt(0.5))


# A few instructions each, so they are written out wherever they are used.
CHEAP: dict[str, Formula] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": Register.__neg__,
    "abs": Register.__abs__,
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
    "equal": _count(Register.equals),
    "not_equal": _count(Register.differs),
    "chain": lambda x, y: (x.differs(0.0) & y.differs(0.0)).choose(x * y, 0.0),
    "identity": lambda x: x,
    "sign": lambda x: (x > 0.0).choose(1.0, (x < 0.0).choose(-1.0, abs(x))),
    "shift": lambda x: (abs(x) < math.inf).choose(x, 0.0),
}

# Dozens of instructions each, so they are compiled once.
COSTLY: dict[str, Formula] = {
    "pow": power,
    "exp": exp,
    "log": log,
    "sin": lambda x: wave("sin", x),
    "cos": lambda x: wave("cos", x),
    "tanh": tanh,
    "sigmoid": _sigmoid,
    "softplus": lambda x: _relu(x) + log1p(decay(-abs(x))),
    "sech2": _sech2,
    "normal_cdf": _normal_cdf,
    "normal_pdf": lambda x: decay(-0.5 * x * x) / math.sqrt(math.tau),
    "log_base": lambda x: log(x.equals(0.0).choose(1.0, x)),
}

FORMULAS = CHEAP | COSTLY
