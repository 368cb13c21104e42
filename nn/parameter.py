"""Parameters: the leaves that training changes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..autograd import Node, Tensor, Value, gates
from ..autograd.gate import Gate
from ..autograd.scope import is_recording


def _in_place(gate: Gate, symbol: str) -> Callable[[Any, Any], Any]:
    def update(self: Any, other: Any) -> Any:
        if is_recording():
            raise RuntimeError(
                f"`p {symbol}= ...` on a parameter would make a new node and leave the model as it "
                f"was. To train, write `p.data {symbol}= ...` (as in `p.data -= 0.1 * p.grad`) or "
                f"put the line inside `with ag.no_grad():`. To compute, write `y = p {symbol} ...`"
            )
        self.data = gate(self.data, other.data if isinstance(other, Node) else other)
        return self

    return update


class InPlace:
    """`p -= step` changes the parameter under `no_grad()`, and is an error anywhere else."""

    __slots__ = ()
    __iadd__, __isub__ = _in_place(gates.add, "+"), _in_place(gates.sub, "-")
    __imul__, __itruediv__ = _in_place(gates.mul, "*"), _in_place(gates.div, "/")
    __ipow__ = _in_place(gates.power, "**")


class ScalarParameter(InPlace, Value):
    """A Value that a module trains."""

    __slots__ = ()


class Parameter(InPlace, Tensor):
    """A Tensor that a module trains. A leaf Tensor becomes one when a module stores it.

    >>> w = nn.Parameter([1.0, 2.0])
    >>> with ag.no_grad():
    ...     w -= 1
    >>> w.data
    array([0., 1.])
    """

    __slots__ = ()

    def __init__(self, data: Any, requires_grad: bool = True, label: str = "") -> None:
        super().__init__(data, label, requires_grad=False)  # a new leaf, even if made of nodes
        self.requires_grad = bool(requires_grad)


_PARAMETER_OF: dict[type, type] = {Value: ScalarParameter, Tensor: Parameter}


def adopt(leaf: Any) -> bool:
    """Make a plain leaf a parameter, in place, and say whether `leaf` now is one."""
    kind = _PARAMETER_OF.get(type(leaf))
    if kind and leaf.gate is None and leaf.requires_grad:
        leaf.__class__ = kind
    return isinstance(leaf, InPlace)


def listed(parameters: Iterable[Any]) -> list[Any]:
    """A list of parameters, from any iterable of them or from a lone one."""
    if type(parameters) is list:
        return parameters
    if hasattr(parameters, "parameters"):
        raise TypeError("this takes a list of parameters, not the model: pass model.parameters()")
    if callable(parameters):
        raise TypeError("this takes a list of parameters: call model.parameters(), with brackets")
    return [parameters] if isinstance(parameters, Node) else list(parameters)


# A place is a Tensor, a Value, a list of Values that reads and writes as one vector, or a buffer,
# as the pair of its module and its name.


def read(place: Any) -> Any:
    """The numbers, not to be changed."""
    if type(place) is list:
        return np.array([value.data for value in place])
    if type(place) is tuple:
        return getattr(*place)
    return place.frozen() if isinstance(place, Tensor) else place.data


def read_grad(place: Any) -> Any:
    """The gradient, to be used at once and not changed."""
    if type(place) is list:
        return np.array([value.grad or 0.0 for value in place], np.float64)
    if not isinstance(place, Tensor):
        return float(place.grad or 0.0)  # it may have been cleared with 0 or None
    gradient = place.frozen_grad()
    return place.grad if gradient is None else gradient


def write(place: Any, numbers: Any) -> None:
    """Set the numbers, to an array of the right shape that nothing will change."""
    if type(place) is list:
        for value, number in zip(place, numbers.tolist()):
            value.data = number
    elif isinstance(place, Tensor):
        place.assign(np.asarray(numbers, place.dtype))
    elif type(place) is tuple:
        setattr(place[0], place[1], numbers)
    else:
        place.data = numbers


def zero_grad(parameters: Iterable[Any]) -> None:
    for parameter in parameters:
        parameter.grad = 0.0
