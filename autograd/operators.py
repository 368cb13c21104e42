"""The spellings of the gates: `x * y`, `x.exp()` and `np.exp(x)` all call a row of the table."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from . import gates
from .gate import GATES, Gate
from .plumbing.coercion import is_collection
from .plumbing.dispatch import Interpreter
from .plumbing.numpy_protocols import NumPyProtocols


def leaky_relu(x: Any, negative_slope: Any = 0.01) -> Any:
    """`x` where it is positive, and `negative_slope * x` elsewhere.

    >>> ag.leaky_relu(-2.0)
    -0.02
    """
    return gates.leaky_relu(x, negative_slope)


def clip(x: Any, min: Any = None, max: Any = None) -> Any:
    """`x` kept between two bounds; None is no bound. The gradient passes at the bounds.

    >>> ag.clip(Value(5.0), 0, 1).data
    1.0
    """
    return gates.clip(x, -math.inf if min is None else min, math.inf if max is None else max)


def _unary(gate: Gate) -> Callable[[Any], Any]:
    return lambda self: self.apply(gate, (self,))


def _binary(gate: Gate) -> Callable[[Any, Any], Any]:
    return lambda self, other: gate(self, other)


def _reflected(gate: Gate) -> Callable[[Any, Any], Any]:
    return lambda self, other: gate(other, self)


def _equality(gate: Gate) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        numeric = isinstance(other, (Interpreter, numbers.Real, np.ndarray, np.bool_))
        return gate(self, other) if numeric or is_collection(other) else NotImplemented

    return compare


class Operators(Interpreter, NumPyProtocols):
    """Gives a subclass that defines `apply` all of Python's and NumPy's spellings."""

    __slots__ = ()

    __add__, __radd__ = _binary(gates.add), _reflected(gates.add)
    __sub__, __rsub__ = _binary(gates.sub), _reflected(gates.sub)
    __mul__, __rmul__ = _binary(gates.mul), _reflected(gates.mul)
    __truediv__, __rtruediv__ = _binary(gates.div), _reflected(gates.div)
    __pow__, __rpow__ = _binary(gates.power), _reflected(gates.power)
    __neg__, __abs__ = _unary(gates.neg), _unary(gates.absolute)
    __lt__, __le__ = _binary(gates.less), _binary(gates.less_equal)
    __gt__, __ge__ = _binary(gates.greater), _binary(gates.greater_equal)
    __eq__ = _equality(gates.equal)  # pyright: ignore[reportAssignmentType]
    __ne__ = _equality(gates.not_equal)  # pyright: ignore[reportAssignmentType]
    __hash__ = object.__hash__

    exp, log, sqrt = _unary(gates.exp), _unary(gates.log), _unary(gates.sqrt)
    sin, cos, tanh = _unary(gates.sin), _unary(gates.cos), _unary(gates.tanh)
    sigmoid, relu, gelu = _unary(gates.sigmoid), _unary(gates.relu), _unary(gates.gelu)
    tan, sinh, cosh = _unary(gates.tan), _unary(gates.sinh), _unary(gates.cosh)
    arcsin, arccos, arctan = _unary(gates.arcsin), _unary(gates.arccos), _unary(gates.arctan)
    log1p, expm1, logaddexp = _unary(gates.log1p), _unary(gates.expm1), _binary(gates.logaddexp)
    log2, log10 = _unary(gates.log2), _unary(gates.log10)
    softplus, softsign = _unary(gates.softplus), _unary(gates.softsign)
    abs = __abs__
    leaky_relu, clip = leaky_relu, clip

    def __pos__(self) -> Any:
        return self

    def conjugate(self) -> Any:
        """A real number is its own conjugate; `np.var` of an array of Values asks for it."""
        return self

    numpy_functions: ClassVar[dict[Any, Callable[..., Any]]] = {
        **{gate.array: gate for gate in GATES.values() if isinstance(gate.array, np.ufunc)},
        np.power: gates.power,
        np.where: gates.where,
        np.clip: lambda x, a_min=None, a_max=None, min=None, max=None: clip(
            x, min if a_min is None else a_min, max if a_max is None else a_max
        ),
        np.fabs: gates.absolute,
        np.square: lambda x: x**2,
        np.reciprocal: lambda x: 1 / x,
    }
