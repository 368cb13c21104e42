"""A Tensor's `.data` and `.grad`: arrays that you may change, though the graph's never do.

It is copy-on-write. The graph and the backward pass share arrays freely and change none. A copy
is made only when one is handed out, and again if a gate reads it while you still hold it.

A slice, a transpose or a reshape is a view, as in NumPy: its `.data` is part of another Tensor's.
"""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from ..backward import NOTHING
from ..kernels import has_nan
from ..node import WEIGHT, Node
from ..plumbing.coercion import as_floats
from ..scope import current, leaves_the_graph
from .indexing import Patches, add_at

# Who else may hold the array in `_grad`: other nodes, nobody, or the user.
SHARED, PRIVATE, HANDED_OUT = range(3)
VIEW = object()
DETACHED_WEIGHT = frozenset({"detached weight"})


class Storage(Node):
    """The arrays of a Tensor."""

    # `_handed_out` is None while the graph may share `_array`. Otherwise it is a weak reference to
    # the array that `.data` handed out, or VIEW. `_grad` is None for all zeros.
    #
    # `_origin` is None, or the Tensor that this one was picked from, with the operation and its
    # options. A view also has `_whole`, the first Tensor in that line, and `_source`, the array
    # that `_whole` had when `_array` was picked from it.
    __slots__ = ("_array", "_grad_state", "_handed_out", "_origin", "_source", "_whole")
    _array: np.ndarray
    _handed_out: Any
    _origin: Any
    _source: Any
    _whole: Any

    # .data

    @property
    def data(self) -> np.ndarray:
        """The numbers. Change them as you like: gradients keep to what the forward pass saw."""
        if current.get():
            leaves_the_graph("data")
        if self._handed_out is VIEW:
            array = self._whole.data
            return _read_only_unless_part_of(array, self._picked_from(self._whole, array))
        if self._is_copy_from_a_weight() or self.is_detached_weight:
            return _read_only(self._array)
        if self._handed_out is None:
            self._array = self._array.copy()
        array = self._handed_out and self._handed_out()
        if array is None:
            array = np.asarray(self._array.data)  # through a buffer, so its views keep it alive
            self._handed_out = weakref.ref(array)
        return array

    @data.setter
    def data(self, data: Any) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        leaves_the_graph("write")
        if self._handed_out is VIEW or self._is_copy_from_a_weight():
            writable(self.data, ".data")[...] = self._same_shape(".data", data)
        elif self._handed_out is None or data is None or data is not self._handed_out():
            self._handed_out = None  # a new array: `t.data -= x` assigns the old one back
            self.assign(self._same_shape(".data", data).copy())

    def assign(self, array: np.ndarray) -> None:
        """Take the numbers of an array that nothing will change, with no check and no copy.

        Whoever holds `.data` sees the new numbers, and can still write to them.
        """
        if self._handed_out is VIEW or self._origin is not None and self._is_copy_from_a_weight():
            self.data = array
        elif self._handed_out is not None and self._handed_out() is not None:
            self._array[...] = array
        else:
            self._array, self._handed_out = array, None
        if self.gate is None:
            self.output = array

    def overwrite(self, result: Any) -> None:
        """Take the numbers of `result`, for `w -= step`."""
        leaves_the_graph("write")
        self.assign(self._same_shape(".data", result.snapshot()).astype(self._array.dtype))

    def snapshot(self) -> np.ndarray:
        """`.data` for reading only, as an array that never changes, and as a rule with no copy."""
        handed = self._handed_out
        if handed is VIEW:
            whole = self._whole
            if whole._array is not self._source:
                self._array = self._picked_from(whole, whole._array).copy()
                self._source = whole._array if whole._handed_out is None else None
        elif handed is not None:
            if handed() is not None:
                return self._array.copy()
            self._handed_out = None
        return self._array

    def peek(self) -> np.ndarray:
        """The numbers, for Python to read at once. It never copies more than a view."""
        if current.get():
            leaves_the_graph("data")
        return self.snapshot() if self._handed_out is VIEW else self._array

    def holds(self, numbers: Any) -> bool:
        """Whether `.data` is still what a gate saw."""
        now = self.snapshot() if self._handed_out is VIEW else self._array
        return now is numbers or np.array_equal(now, numbers, equal_nan=True)

    # Views

    @property
    def is_weight(self) -> bool:
        return "weight" in self.marks or (
            self._handed_out is VIEW and "weight" in self._whole.marks
        )

    @property
    def is_detached_weight(self) -> bool:
        """`W.detach()` is a copy, though in PyTorch a write to it would reach `W`."""
        whole = self._whole if self._handed_out is VIEW else self
        return "detached weight" in whole.marks and not whole.requires_grad

    def _is_copy_from_a_weight(self) -> bool:
        """`W[[0, 2]]` is a copy, as in NumPy, so a write to it would never reach the weight."""
        return (
            self._origin is not None and self._handed_out is not VIEW and self._origin[0].is_weight
        )

    def copies_to_reshape(self, reshaped: np.ndarray) -> bool:
        """Whether NumPy must copy this view to give it that array's shape, as for `W.T.ravel()`."""
        whole = self._whole._array
        if not reshaped.size or np.may_share_memory(reshaped, whole):
            return False
        if np.may_share_memory(self._array, whole):
            return True
        part = self._picked_from(self._whole, whole)  # `_array` is itself a copy, so cannot tell
        return not np.may_share_memory(part.reshape(reshaped.shape), whole)

    def _picked_from(self, whole: Any, array: np.ndarray) -> np.ndarray:
        """The part of `array` that corresponds to this Tensor's place in the Tensor `whole`."""
        steps, part = [], self
        while part is not whole:
            part, op, params = part._origin
            steps.append((op, params))
        for op, params in reversed(steps):
            array = op.kernel(array, **params)
        return array

    # .grad

    @property
    def grad(self) -> Any:
        """The gradient, zeros at first; None for a constant. Assign 0 or None to clear it.

        A part such as `W[0]`, if no backward pass has gone through it, shows that part of `W.grad`.
        """
        if current.get():
            leaves_the_graph("grad")
        if self._grad is None:
            if self._origin is not None:
                return self._part_of_the_gradient()
            if not self.requires_grad:
                return None
            self._grad = np.zeros(self._array.shape, self._array.dtype)
        elif self._grad_state == SHARED:
            self._grad = np.array(self._grad, order="C")
        self._grad_state = HANDED_OUT
        return self._grad

    @grad.setter
    def grad(self, grad: Any) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        if self._origin is not None and self._grad is None and (part := self.grad) is not None:
            writable(part, ".grad")[...] = self._checked_gradient(0.0 if grad is None else grad)
        elif grad is None or (type(grad) in (int, float) and grad == 0):
            self._grad = None
        elif grad is not self._grad:
            self._grad, self._grad_state = self._checked_gradient(grad), PRIVATE

    def _part_of_the_gradient(self) -> Any:
        whole = self._origin[0]
        while whole._grad is None and whole._origin is not None:
            whole = whole._origin[0]
        if (gradient := whole.grad) is None:
            return None
        return _read_only_unless_part_of(gradient, self._picked_from(whole, gradient))

    def _checked_gradient(self, grad: Any) -> np.ndarray:
        full = np.full(self._array.shape, grad) if np.ndim(grad) == 0 else grad
        return self._same_shape(".grad", full).astype(self._array.dtype)

    def peek_grad(self) -> Any:
        """`.grad` for reading at once, with no copy; None if nothing came since it was cleared."""
        return self._grad

    def receive(self, total: Any) -> None:
        """An inner node's `.grad` starts afresh. A leaf adds to what earlier passes left it."""
        if self.gate is not None:
            self._grad = total if type(total) is np.ndarray else self.as_gradient(total)
            self._grad_state = SHARED
        elif self.requires_grad:
            if "weight" not in self.marks:
                self.marks |= WEIGHT
            if self._grad is None and type(total) is np.ndarray:
                self._grad, self._grad_state = total, SHARED
            elif total is not NOTHING:
                self.add_to_grad(total)

    @np.errstate(all="ignore")
    def add_to_grad(self, share: Any) -> None:
        so_far = self._grad
        if so_far is None:
            self._grad_state = PRIVATE if type(share) is Patches else SHARED
            self._grad = self.as_gradient(share)
        elif self._grad_state != PRIVATE:
            if self._grad_state == HANDED_OUT:  # `.grad` gets a new array: lock the user's old one
                so_far.flags.writeable = False
            self._grad, self._grad_state = np.asarray(so_far + self.as_gradient(share)), PRIVATE
        elif type(share) is Patches:  # a look-up in a large table stays cheap
            add_at(so_far, share.keys, share.parts)
            if share.dense is not None:
                so_far += share.dense
        else:
            so_far += self.as_gradient(share)

    def has_nan(self, total: Any) -> bool:
        if type(total) is np.ndarray:
            return has_nan(total)
        for part in [*total.parts, total.dense] if type(total) is Patches else [total]:
            if part is not None and has_nan(np.asarray(part)):
                return True
        return False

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


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _read_only_unless_part_of(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """NumPy copies where it cannot make a view, and a write to the copy would be lost."""
    return part if not part.size or np.may_share_memory(whole, part) else _read_only(part)


def writable(array: np.ndarray, what: str) -> np.ndarray:
    if not array.flags.writeable:
        raise ValueError(
            f"this Tensor is a copy taken from another, so a write to its {what} would be lost. "
            f"Write to the whole, as in `W{what}[rows] = ...`; Tensor(x.data) makes a free copy"
        )
    return array
