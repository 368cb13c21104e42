"""Reverse-mode automatic differentiation. Read `gates.py`, `value.py`, then `backward.py`."""

from typing import Any

from . import gate as _gate
from . import value as _value
from .functions import dot, log_softmax, logsumexp, softmax, take
from .gate import GATES, Gate
from .gates import (
    arccos,
    arcsin,
    arctan,
    cos,
    cosh,
    exp,
    expm1,
    gelu,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    maximum,
    minimum,
    relu,
    sigmoid,
    sin,
    sinh,
    softplus,
    softsign,
    sqrt,
    tan,
    tanh,
    where,
)
from .node import Node
from .operators import clip, leaky_relu
from .plumbing.migration import provide_old_names as _provide_old_names
from .plumbing.pickles import unpickle as unpickle
from .scope import Group as group
from .scope import no_grad
from .tensors.op import OPS, Op
from .tensors.products import einsum, matmul, outer
from .tensors.rearranging import diag, flatten, flip, repeat, roll, tile, trace, tril, triu
from .tensors.reductions import cumsum, mean, norm, prod, std, var
from .tensors.reductions import max as max
from .tensors.reductions import min as min
from .tensors.reductions import sum as sum
from .tensors.shapes import (
    broadcast_to,
    concatenate,
    expand_dims,
    pad,
    reshape,
    split,
    squeeze,
    stack,
    swapaxes,
    transpose,
)
from .tensors.tensor import Tensor
from .transforms.derivatives import grad, hessian, jacobian, jvp, value_and_grad
from .transforms.gradcheck import GradientError, gradcheck
from .transforms.gradients import gradients
from .value import Condition as Condition
from .value import Value

_provide_old_names(gate=_gate, value=_value)

# `max`, `min` and `sum` are left out, so that `import *` does not hide Python's own.
# fmt: off
__all__ = [
    "GATES", "OPS", "Gate", "GradientError", "Node", "Op", "Tensor", "Value", "arccos", "arcsin",
    "arctan", "broadcast_to", "clip", "concatenate", "cos", "cosh", "cumsum", "diag", "dot",
    "einsum", "exp", "expand_dims", "expm1", "flatten", "flip", "gelu", "grad", "gradcheck",
    "gradients", "group", "hessian", "jacobian", "jvp", "leaky_relu", "log", "log1p", "log2",
    "log10", "log_softmax", "logaddexp", "logsumexp", "matmul", "maximum", "mean", "minimum",
    "no_grad", "norm", "outer", "pad", "prod", "relu", "repeat", "reshape", "roll", "sigmoid",
    "sin", "sinh", "softmax", "softplus", "softsign", "split", "sqrt", "squeeze", "stack", "std",
    "swapaxes", "take", "tan", "tanh", "tile", "trace", "transpose", "tril", "triu",
    "value_and_grad", "var", "where",
]
# fmt: on


def __getattr__(name: str) -> Any:
    if name == "jit":  # optional, and loaded only when asked for
        from .compiler import jit

        return jit
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
