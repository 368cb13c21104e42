"""Reverse-mode automatic differentiation. Read `gates.py`, `value.py`, then `backward.py`."""

from .backward import gradients
from .functions import dot, log_softmax, logsumexp, softmax
from .gate import GATES, Gate
from .gates import (
    cos,
    exp,
    gelu,
    log,
    maximum,
    minimum,
    relu,
    sigmoid,
    sin,
    softplus,
    softsign,
    sqrt,
    tanh,
    where,
)
from .node import Node
from .operators import clip, leaky_relu
from .scope import Group as group
from .scope import no_grad
from .value import Value
