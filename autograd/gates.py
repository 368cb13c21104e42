"""The gate table: every elementwise operation, declared once.

A row holds a name, a symbol, a kernel for floats, a kernel for arrays, and one local derivative
for each input. The derivatives never mention the upstream gradient: the backward pass
multiplies by it. A comparison such as `x > 0` counts as 1 where it holds and 0 elsewhere.

Nothing at all goes back along a branch that was not taken, not even a NaN. A gate that `selects`
has one wherever a local derivative is 0, and one with `factors` wherever the other is a constant 0.
"""

import math
import operator
from typing import Any

import numpy as np

from . import kernels
from .gate import GATES, Gate, Rule


def row(name: str, symbol: str, forward: Rule, array: Rule, *rules: Rule, **traits: Any) -> Gate:
    GATES[name] = Gate(name, symbol, forward, array, rules, **traits)
    return GATES[name]


# fmt: off

# Arithmetic
add = row("add", "+", operator.add, np.add,
          lambda x, y, out: 1.0,
          lambda x, y, out: 1.0)
sub = row("sub", "−", operator.sub, np.subtract,
          lambda x, y, out: 1.0,
          lambda x, y, out: -1.0)
mul = row("mul", "×", operator.mul, np.multiply,
          lambda x, y, out: y,
          lambda x, y, out: x, factors=(1, 0))
div = row("div", "÷", operator.truediv, np.divide,
          lambda x, y, out: 1.0 / y,
          lambda x, y, out: -out / y)
power = row("pow", "^", math.pow, kernels.power_array,
            lambda x, y, out: chain(y, x ** (y - 1.0)),
            lambda x, y, out: chain(out, log_base(x)), factors=(1, 0))
neg = row("neg", "×−1", operator.neg, np.negative,
          lambda x, out: -1.0)
absolute = row("abs", "abs", abs, np.absolute,
               lambda x, out: sign(x))

# Functions
exp = row("exp", "exp", math.exp, np.exp,
          lambda x, out: out)
log = row("log", "log", math.log, np.log,
          lambda x, out: 1.0 / x)
sqrt = row("sqrt", "√", math.sqrt, np.sqrt,
           lambda x, out: 0.5 / out)
sin = row("sin", "sin", math.sin, np.sin,
          lambda x, out: cos(x))
cos = row("cos", "cos", math.cos, np.cos,
          lambda x, out: -sin(x))
tan = row("tan", "tan", math.tan, np.tan,
          lambda x, out: 1.0 + out * out)
arcsin = row("arcsin", "arcsin", math.asin, np.arcsin,
             lambda x, out: 1.0 / sqrt((1.0 - x) * (1.0 + x)))
arccos = row("arccos", "arccos", math.acos, np.arccos,
             lambda x, out: -1.0 / sqrt((1.0 - x) * (1.0 + x)))
arctan = row("arctan", "arctan", math.atan, np.arctan,
             lambda x, out: 1.0 / (1.0 + x * x))
sinh = row("sinh", "sinh", math.sinh, np.sinh,
           lambda x, out: cosh(x))
cosh = row("cosh", "cosh", math.cosh, np.cosh,
           lambda x, out: sinh(x))
expm1 = row("expm1", "expm1", math.expm1, np.expm1,
            lambda x, out: exp(x))
log1p = row("log1p", "log1p", math.log1p, np.log1p,
            lambda x, out: 1.0 / (1.0 + x))
log2 = row("log2", "log₂", math.log2, np.log2,
           lambda x, out: 1.0 / (x * math.log(2.0)))
log10 = row("log10", "log₁₀", math.log10, np.log10,
            lambda x, out: 1.0 / (x * math.log(10.0)))
logaddexp = row("logaddexp", "logaddexp", kernels.logaddexp, np.logaddexp,
                lambda x, y, out: sigmoid(x - y),
                lambda x, y, out: sigmoid(y - x))

# Activations. The textbook's 1 − out² and 1 − out would round to 0 in the tails.
tanh = row("tanh", "tanh", math.tanh, np.tanh,
           lambda x, out: sech2(x))
sigmoid = row("sigmoid", "σ", kernels.sigmoid, kernels.sigmoid_array,
              lambda x, out: out * sigmoid(-x))
relu = row("relu", "ReLU", lambda x: 0.0 if x <= 0.0 else x, lambda x: np.maximum(x, 0.0),
           lambda x, out: x > 0.0, selects=True)
leaky_relu = row("leaky_relu", "leaky", lambda x, slope: x if x > 0.0 else slope * x,
                 lambda x, slope: np.where(x > 0.0, x, slope * x),
                 lambda x, slope, out: where(x > 0.0, 1.0, slope),
                 lambda x, slope, out: minimum(x, 0.0), selects=True)
softplus = row("softplus", "softplus", kernels.softplus, kernels.softplus_array,
               lambda x, out: sigmoid(x))
softsign = row("softsign", "softsign", lambda x: x / (1.0 + abs(x)), lambda x: x / (1.0 + abs(x)),
               lambda x, out: 1.0 / (1.0 + abs(x)) ** 2.0)
gelu = row("gelu", "GELU", lambda x: x * normal_cdf(x), lambda x: x * normal_cdf(x),
           lambda x, out: normal_cdf(x) + x * normal_pdf(x))

# Routers: the gradient goes to the input that was chosen, and a tie shares it.
maximum = row("maximum", "max", kernels.maximum, np.maximum,
              lambda x, y, out: (x > y) + 0.5 * (x == y),
              lambda x, y, out: (y > x) + 0.5 * (x == y), selects=True)
minimum = row("minimum", "min", kernels.minimum, np.minimum,
              lambda x, y, out: (x < y) + 0.5 * (x == y),
              lambda x, y, out: (y < x) + 0.5 * (x == y), selects=True)
clip = row("clip", "clip", kernels.clip, np.clip,
           lambda x, low, high, out: (x >= low) * (x <= high),
           lambda x, low, high, out: (x < low) * (low <= high),
           lambda x, low, high, out: maximum(x, low) > high, selects=True)
where = row("where", "where", lambda test, x, y: x if test else y, np.where,
            lambda test, x, y, out: 0.0,
            lambda test, x, y, out: test != 0.0,
            lambda test, x, y, out: test == 0.0, selects=True)

# Comparisons are flat, so they pass no gradient.
_FLAT = (lambda x, y, out: 0.0,) * 2
less = row("less", "<", operator.lt, np.less, *_FLAT, selects=True)
less_equal = row("less_equal", "≤", operator.le, np.less_equal, *_FLAT, selects=True)
greater = row("greater", ">", operator.gt, np.greater, *_FLAT, selects=True)
greater_equal = row("greater_equal", "≥", operator.ge, np.greater_equal, *_FLAT, selects=True)
equal = row("equal", "=", operator.eq, np.equal, *_FLAT, selects=True)
not_equal = row("not_equal", "≠", operator.ne, np.not_equal, *_FLAT, selects=True)

# What the rules above and the engine are written with.
# `chain` is the product in which zero times anything, even inf or nan, is zero.
chain = row("chain", "×", kernels.chain, kernels.chain_array, *mul.derivatives, factors=(1, 0))
identity = row("identity", "id", operator.pos, np.positive,
               lambda x, out: 1.0)
sign = row("sign", "sign", lambda x: math.copysign(1.0, x) if abs(x) > 0 else abs(x), np.sign,
           lambda x, out: 0.0, selects=True)
sech2 = row("sech2", "sech²", lambda x: math.cosh(x) ** -2.0, kernels.sech2_array,
            lambda x, out: -2.0 * tanh(x) * out)
normal_cdf = row("normal_cdf", "Φ", kernels.normal_cdf, kernels.normal_cdf_array,
                 lambda x, out: normal_pdf(x))
normal_pdf = row("normal_pdf", "φ", lambda x: math.exp(-0.5 * x * x) / math.sqrt(math.tau),
                 lambda x: np.exp(-0.5 * x * x) / math.sqrt(math.tau),
                 lambda x, out: -x * out)
# The log of a power's base is taken as 0 at 0, since 0**y does not change with y.
log_base = row("log_base", "log", lambda x: math.log(x or 1.0), lambda x: np.log(x + (x == 0)),
               *log.derivatives)
# What softmax subtracts to keep exp from overflowing.
shift = row("shift", "shift", lambda x: x if math.isfinite(x) else 0.0,
            lambda x: np.where(np.isfinite(x), x, 0),
            lambda x, out: x == out, selects=True)

# fmt: on

COMPARISONS = frozenset({less, less_equal, greater, greater_equal, equal, not_equal})
