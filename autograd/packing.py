"""How a Value stores its inputs. Slots take half the memory of a tuple for each gate."""

from __future__ import annotations

from typing import Any

from .node import Node


class Packed(Node):
    """Inputs `_a` and `_b` carried the numbers `_x` and `_y`; a slot that is not needed is None.

    Any gate may instead keep a tuple of all its inputs in `_a`, and one of their numbers in `_x`.
    """

    __slots__ = ("_a", "_b", "_x", "_y")
    _a: Any
    _b: Any
    _x: Any
    _y: Any

    @property
    def inputs(self) -> tuple[Node | None, ...]:
        if self._y is not None:
            return self._a, self._b
        return self._a if type(self._a) is tuple else (self._a,) if self.gate else ()

    @property
    def seen(self) -> tuple[Any, ...]:
        if self._y is not None:
            return self._x, self._y
        return self._x if type(self._x) is tuple else (self._x,) if self.gate else ()

    def pack(self) -> None:
        """Move one or two inputs from their tuples into the slots."""
        inputs, seen = self._a, self._x
        if inputs and len(inputs) == 1:
            (self._a,), (self._x,) = inputs, seen
        elif inputs and len(inputs) == 2:
            (self._a, self._b), (self._x, self._y) = inputs, seen
