"""A Tensor's `.data` and `.grad`: arrays that you may change, though the graph's never do.

The graph and the backward pass share arrays freely and copy none. A copy is made only when
one is handed out, and again if a gate reads it while you still hold it.
"""

from __future__ import annotations

import weakref
from copy import copy
from typing import Any, cast

import numpy as np

from ..gate import as_floats
from ..node import Node
from .indexing import Patches, add_at

SHARED, PRIVATE, LENT = range(3)

# glibc keeps freed memory up to twice the largest block that it has seen freed. Showing it one
# large block, never touched, lets each training step reuse the last graph's pages: up to 2x.
np.empty(31 << 20, np.uint8)


class Storage(Node):
    """The arrays of a Tensor."""

    # `_loan` is None while the graph may share `_array`, and otherwise refers weakly to the
    # view that `.data` handed out. `_grad` is None for all zeros.
    __slots__ = ("_array", "_grad", "_grad_state", "_loan", "_outdated", "requires_grad")
    _array: np.ndarray
    _grad: Any
    _loan: Any

    @property
    def data(self) -> np.ndarray:
        """The numbers. Change them as you like: gradients keep to what the forward pass saw."""
        if self._loan is None:
            self._array = self._array.copy()
        loan = self._loan and self._loan()
        if loan is None:
            loan = np.asarray(self._array.data)  # through a buffer, so its views keep it alive
            self._loan = weakref.ref(loan)
        return loan

    @data.setter
    def data(self, data: Any) -> None:
        if self._loan is None or data is not self._loan() or data is None:  # not `t.data -= ...`
            self.assign(self._same_shape(".data", data).copy())

    def assign(self, array: np.ndarray) -> None:
        """Set `.data` with no copy and no check, to an array that nothing will change."""
        self._array, self._loan = array, None
        if self.gate is None:
            self.output = array

    def frozen(self) -> np.ndarray:
        """`.data` for reading only, as an array that never changes, and as a rule with no copy."""
        if self._loan is not None and self._loan() is not None:
            return self._array.copy()
        self._loan = None
        return self._array

    def holds(self, numbers: Any) -> bool:
        return self._array is numbers or np.array_equal(self._array, numbers, equal_nan=True)

    @property
    def grad(self) -> Any:
        """The gradient, zeros at first; None for a constant. Assign 0 or None to clear it."""
        if self._grad is None:
            if not self.requires_grad:
                return None
            self._grad = np.zeros(self._array.shape, self._array.dtype)
        elif self._grad_state == SHARED:
            self._grad = np.array(self._grad, order="C")
        self._grad_state = LENT
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        if grad is None or (type(grad) in (int, float) and grad == 0):
            self._grad = None
        elif grad is not self._grad:
            full = np.full(self._array.shape, grad) if np.ndim(grad) == 0 else grad
            self._grad = self._same_shape(".grad", full).astype(self._array.dtype)
            self._grad_state = PRIVATE

    def frozen_grad(self) -> Any:
        """`.grad` for reading at once, with no copy; None if nothing came since it was cleared."""
        return self._grad

    def receive(self, total: Any) -> None:
        so_far = None if self.gate else self._grad
        if so_far is None and type(total) is np.ndarray:
            self._grad, self._grad_state = total, SHARED
        else:
            self._add(so_far, total)

    @np.errstate(all="ignore")
    def _add(self, so_far: Any, total: Any) -> None:
        if type(total) is Patches and so_far is not None and self._grad_state == PRIVATE:
            add_at(so_far, total.keys, total.parts)  # a look-up in a large table stays cheap
            if total.dense is not None:
                so_far += total.dense
        elif total is None:
            self._grad = so_far
        elif so_far is None:
            self._grad_state = PRIVATE if type(total) is Patches else SHARED
            self._grad = self.settle(total)
        else:
            self._grad, self._grad_state = np.asarray(so_far + self.settle(total)), PRIVATE

    def outdate(self) -> None:
        """Note that `w -= step` has made a new Tensor to take the place of this leaf.

        If that happens twice after its `.grad` was read, the first new Tensor was lost.
        """
        if self._grad is None or self._grad_state != LENT:
            return
        self._outdated = not getattr(self, "_outdated", False)
        if not self._outdated:
            raise RuntimeError(
                "`w -= ...` makes a new Tensor, and this one was left as it was by the last such "
                "step, as happens in `for w in weights`. To train, write `w.data -= 0.1 * w.grad`. "
                "To compute, write `y = w - ...`"
            )

    def _same_shape(self, what: str, numbers: Any) -> np.ndarray:
        if isinstance(numbers, Node):
            raise TypeError(
                f"{what} holds bare numbers, not a {type(numbers).__name__}: "
                "compute them from .data and .grad, as in `w.data = w.data - 0.1 * w.grad`"
            )
        array = as_floats(numbers)
        if array.shape != self._array.shape:
            raise ValueError(
                f"{what} of a Tensor of shape {self._array.shape} cannot take shape {array.shape}; "
                "reshape the numbers, or make a new Tensor"
            )
        return array

    def __getstate__(self) -> Any:
        attributes, slots = cast(Any, super().__getstate__())
        grad = self._grad if self._grad_state == SHARED else copy(self._grad)
        arrays = {"_array": self.frozen(), "_loan": None, "_grad": grad, "_grad_state": SHARED}
        return attributes, slots | arrays
