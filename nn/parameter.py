"""Parameters: the leaves that training changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..autograd import Node, Tensor, Value

_PARAMETER = frozenset({"parameter", "weight"})

ScalarParameter = "parameter"  # a name in the pickles of 0.1.0: see autograd/plumbing/migration.py


class Parameter(Tensor):
    """A Tensor for a module to train. Any leaf that a module stores is trained too.

    >>> w = nn.Parameter([1.0, 2.0])
    >>> with ag.no_grad():
    ...     w -= 1
    >>> w.data
    array([0., 1.])
    """

    __slots__ = ()

    def __init__(self, data: Any, requires_grad: bool = True, label: str = "") -> None:
        super().__init__(data, label, requires_grad=False)  # a new leaf, even if made of nodes
        self.requires_grad, self.marks = bool(requires_grad), _PARAMETER


def adopt(leaf: Any) -> bool:
    """Mark a plain leaf as a parameter, and say whether `leaf` now is one."""
    if not isinstance(leaf, Node):
        return False
    if "parameter" in leaf.marks:
        return True
    if leaf.gate is not None or not leaf.requires_grad or leaf.cut == "no_grad":
        return False
    leaf.marks = leaf.marks | _PARAMETER if leaf.marks else _PARAMETER
    return True


def listed(parameters: Iterable[Any]) -> list[Any]:
    """A list of parameters, from any iterable of them or from a lone one."""
    if type(parameters) is list:
        return parameters
    if hasattr(parameters, "parameters"):
        raise TypeError("this takes a list of parameters, not the model: pass model.parameters()")
    if callable(parameters):
        raise TypeError("this takes a list of parameters: call model.parameters(), with brackets")
    return [parameters] if isinstance(parameters, Node) else list(parameters)


# The functions below read and write a `place` that holds numbers. That is a Tensor, a Value, a
# list of Values that counts as one vector, or a buffer, given as the pair (module, name).


def read(place: Any) -> Any:
    """The numbers, not to be changed."""
    if type(place) is list:
        return np.array([value.data for value in place])
    if type(place) is tuple:
        return getattr(*place)
    return place.snapshot() if isinstance(place, Tensor) else place.data


def read_grad(place: Any) -> Any:
    """The gradient, to be used at once and not changed."""
    if type(place) is list:
        return np.array([value.grad or 0.0 for value in place], np.float64)
    if not isinstance(place, Tensor):
        return float(place.grad or 0.0)  # it may have been cleared with 0 or None
    gradient = place.peek_grad()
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
        if type(parameter) is Value:  # a scalar model has many, so spare each a call
            parameter._grad = 0.0
        else:
            parameter.grad = 0.0
