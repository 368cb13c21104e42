"""What a comparison of Tensors gives while a function is traced."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import gates
from ..tensors.tensor import Tensor


def _is_boolean(operand: Any) -> bool:
    return isinstance(operand, (Mask, bool)) or getattr(operand, "dtype", None) == np.bool_


class Mask(Tensor):
    """Zeros and ones that act as an array of booleans. A bare array would never change again."""

    __slots__ = ()
    is_mask = True

    def __and__(self, other: Any) -> Any:
        return gates.mul(self, other) != 0.0

    def __or__(self, other: Any) -> Any:
        return gates.add(self, other) != 0.0

    def __xor__(self, other: Any) -> Any:
        return self != other

    def __invert__(self) -> Any:
        return self == 0.0

    def __mul__(self, other: Any) -> Any:
        return self & other if _is_boolean(other) else gates.mul(self, other)

    def __add__(self, other: Any) -> Any:
        return self | other if _is_boolean(other) else gates.add(self, other)

    __rand__, __ror__, __rxor__, __rmul__, __radd__ = __and__, __or__, __xor__, __mul__, __add__

    def any(self, axis: Any = None, keepdims: bool = False) -> Any:
        return self.sum(axis, keepdims=keepdims) != 0.0

    def all(self, axis: Any = None, keepdims: bool = False) -> Any:
        return ~(~self).any(axis, keepdims)
