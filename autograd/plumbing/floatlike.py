"""A Value as a Python object: its `.data` and `.grad`, its truth, its text and its copies."""

from __future__ import annotations

import math
from typing import Any

from ..node import Node, are_two_parameters
from ..scope import current, leaves_the_graph, tracing
from .coercion import as_float


class FloatLike(Node):
    """The part of Value that has nothing to do with the chain rule."""

    __slots__ = ("_b", "_data", "_x", "_y")
    _b: Any
    _data: float
    _x: Any
    _y: Any
    rank = 1
    shape, ndim = (), 0

    @property
    def data(self) -> float:
        """The number. Change it as you like: gradients keep to what the forward pass saw."""
        if current.get():
            leaves_the_graph("data")
        return self._data

    @data.setter
    def data(self, data: Any) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        if current.get():
            leaves_the_graph("write")
        self._data = data if type(data) is float else as_float(data)

    @property
    def grad(self) -> Any:
        """The gradient, 0 at first; None for data. Assign 0 or None to clear it."""
        if current.get():
            leaves_the_graph("grad")
        return self._grad if self.requires_grad else None

    @grad.setter
    def grad(self, grad: Any) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._grad = grad

    def item(self) -> float:
        """The bare number, as `.data` gives it."""
        return self.data

    def snapshot(self) -> float:
        """The number, for the engine's own use."""
        return self._data

    def overwrite(self, result: Any) -> None:
        """Take the number of `result`, for `w -= step`."""
        self.data = result.snapshot() if isinstance(result, Node) else result

    def add_to_grad(self, share: float) -> None:
        self._grad = (self._grad or 0.0) + share

    def holds(self, numbers: Any) -> bool:
        """Whether `.data` is still what a gate saw."""
        return bool(self._data == numbers) or (math.isnan(self._data) and math.isnan(numbers))

    def has_nan(self, total: float) -> bool:
        return total != total

    def __bool__(self) -> bool:
        if current.get():
            leaves_the_graph("bool")
        self._mark_branched()
        return self._data != 0.0

    def __eq__(self, other: Any) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        return not are_two_parameters(self, other) and Node.__eq__(self, other)

    def __ne__(self, other: Any) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        return are_two_parameters(self, other) or Node.__ne__(self, other)

    __hash__ = object.__hash__

    def __index__(self) -> int:
        leaves_the_graph("index")
        raise TypeError("a Value is not an integer: to look an item up by it, use ag.take")

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else str(self)

    def __repr__(self) -> str:
        if tracing():
            return "Value(traced)"
        grad = f"grad={self._grad}" if self.requires_grad else "requires_grad=False"
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, {grad}{label})"

    def _restore(self, state: dict[str, Any]) -> None:
        self._data, self._x, self._b, self._y = state["data"], state["seen"], None, None


class Truth:
    """Makes the result of a comparison act as True or False, and combine with `&`, `|`, `~`."""

    __slots__ = ()

    def __index__(self) -> int:
        return int(bool(self))

    def __int__(self) -> int:
        return self.__index__()

    def __float__(self) -> float:
        return float(bool(self))

    def __and__(self: Any, other: Any) -> Any:
        return self * other != 0.0

    def __or__(self: Any, other: Any) -> Any:
        return self + other != 0.0

    def __invert__(self: Any) -> Any:
        return self == 0.0

    __rand__, __ror__ = __and__, __or__

    def __repr__(self: Any) -> str:
        return "Value(traced)" if tracing() else repr(self._data != 0.0)
