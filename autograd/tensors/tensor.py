"""Tensor: an array that remembers the gate and the inputs that made it."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from copy import copy as copied
from threading import get_ident
from typing import Any

import numpy as np

from .. import backward, gates, value
from ..gate import Gate
from ..kernels import QUIET
from ..node import NO_MARKS, Node, are_two_parameters, marks_under_no_grad
from ..plumbing.coercion import as_float, as_floats, not_a_label
from ..scope import current, is_recording, tracing
from ..value import Value
from .comparing import compare_parameters
from .indexing import INDEX
from .op import STACK, Op, as_operand, records_ops
from .products import EINSUM, MATMUL, matmul, only_rearranges
from .shapes import BROADCAST, RESHAPE, TRANSPOSE
from .shares import Shares
from .storage import DETACHED_WEIGHT, SHARED, VIEW

_NO_PARAMS = Node.params
_blank = object.__new__  # makes an instance without calling `__init__`, which is for leaves
_FLOAT64 = np.dtype(np.float64)
_VIEWS = frozenset({INDEX, RESHAPE, TRANSPOSE, BROADCAST, EINSUM})  # in NumPy, these can give one


def _operator(gate: Any, plain: Any = None, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """Beside a Tensor, a number or an array, skip the search for who applies the gate."""

    def operator(a: Any, b: Any) -> Any:
        operands = (b, a) if reflected else (a, b)
        if type(b) is Tensor or isinstance(b, (float, int, np.ndarray, Tensor)):
            return record(gate, operands, _NO_PARAMS)
        return (plain or gate)(*operands)

    return operator


class Tensor(Shares):
    """An array that records what is computed from it: float64, unless given float32.

    >>> W, x = Tensor([[1, 2], [3, 4]]), np.array([10, 20])
    >>> (W @ x).sum().backward()
    >>> W.grad
    array([[10., 20.],
           [10., 20.]])
    """

    __slots__ = ("_given",)
    _given: Any
    rank, is_array = 2, True

    def __init__(self, data: Any, label: str = "", requires_grad: bool = True) -> None:
        if not isinstance(label, str):
            raise not_a_label(label, "for a shape, pass an array, as in Tensor(np.zeros((2, 3)))")
        made = as_operand(data)
        if getattr(made, "requires_grad", False) and requires_grad and is_recording():
            # Given nodes, it is a gate that keeps their gradients: the stack of a list, or a copy.
            if isinstance(data, Node) or made.gate is not STACK or tracing():
                made = record(gates.identity, (made,), _NO_PARAMS)
            self._fill(made.output, made.gate, made.inputs, made.seen, made.params)
            self._constants, self.group = made._constants, made.group
            if tracer := tracing():
                tracer.record(self, self.gate, self.inputs, self.seen, self.params)
        else:
            numbers = made.data if isinstance(made, Node) else made
            self._fill(np.array(numbers, order="C"))
        self.label, self.requires_grad = label, bool(requires_grad)

    def _fill(
        self,
        output: Any,
        gate: Any = None,
        inputs: Any = (),
        seen: Any = (),
        params: Any = _NO_PARAMS,
        group: Any = None,
        constants: Any = (),
        given: Any = None,
        saved: Any = None,
    ) -> None:
        """Set every field of a new Tensor. Given only an output, it is a constant."""
        self._array = self.output = output
        self._a = self.inputs = inputs
        self.gate, self.seen, self.params = gate, seen, params
        self.label, self.marks, self.requires_grad = "", NO_MARKS, gate is not None
        self.group, self._constants = group, constants
        self._given, self._saved = given, saved
        self._handed_out = self._origin = self._grad = None
        self._grad_state = SHARED

    def given(self, index: int) -> Any:
        """The very array that was passed as input `index`, if it was one and is still alive."""
        reference = self._given and self._given.get(index)
        return reference() if reference else None

    def apply(self, gate: Gate | Op, operands: Sequence[Any], **params: Any) -> Any:
        return record(gate, operands, params or _NO_PARAMS)

    def new_leaf(self, array: np.ndarray, requires_grad: bool = False) -> Tensor:
        return Tensor(array) if requires_grad else constant(array)

    def backward(self, upstream: Any = None) -> None:
        """Add the gradient of this node to every leaf's `.grad`, and set each inner node's.

        A Tensor of more than one number needs `upstream`, the gradient at this node.
        """
        backward.backward(self, upstream)

    def seed(self, upstream: Any = None) -> Any:
        if not self.requires_grad:
            raise RuntimeError(
                "this Tensor has no graph to go back through: it was computed under no_grad(), "
                "or only from Tensors with requires_grad=False"
            )
        if upstream is None:
            if self.output.size != 1:
                raise ValueError(
                    f"a Tensor of shape {self.shape} needs an upstream gradient of that shape, "
                    "as in .backward(upstream); or reduce it to one number with .sum() or .mean()"
                )
            return np.array(1, self.output.dtype, ndmin=self.output.ndim)
        upstream = as_operand(upstream)
        if upstream.shape != self.shape:
            raise ValueError(
                f"backward from shape {self.shape} got an upstream gradient of shape "
                f"{upstream.shape}; the two must be the same"
            )
        return upstream if isinstance(upstream, Node) else upstream.astype(self.dtype)

    def detach(self) -> Tensor:
        """A copy of the numbers as a constant, which sends no gradient back."""
        copy = self._detached(constant(self.snapshot()))
        if self.is_weight or self.is_detached_weight:
            copy.marks |= DETACHED_WEIGHT
        return copy

    def to_value(self) -> Value:
        """The one number of this Tensor as a Value, which sends its gradient back here."""
        number = self.snapshot().item() if self.size == 1 else self.item()
        lone = self.reshape(()) if self.ndim else self
        return value.record(gates.identity, number, (lone,), (number,))

    def __repr__(self) -> str:
        if tracing():
            return f"Tensor(traced, shape={self.shape})"
        notes = [np.array2string(self.peek(), separator=", ", prefix="Tensor(")]
        if not 0 < self.size <= np.get_printoptions()["threshold"]:
            notes.append(f"shape={self.shape}")
        if self.dtype != np.float64:
            notes.append(f"dtype={self.dtype}")
        if self.label:
            notes.append(f"label={self.label!r}")
        if not self.requires_grad:
            notes.append("requires_grad=False")
        return f"Tensor({', '.join(notes)})"

    def __eq__(self, other: Any) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        if are_two_parameters(self, other):
            return compare_parameters(self, other)
        return Node.__eq__(self, other)

    __hash__ = object.__hash__

    def __getstate__(self) -> dict[str, Any]:
        grad = self._grad if self._grad_state == SHARED else copied(self._grad)
        own = {"grad": grad, "params": dict(self.params), "frozen": sorted(self._constants)}
        return super().__getstate__() | own

    def _restore(self, state: dict[str, Any]) -> None:
        self._fill(state["data"], None, state["inputs"], state["seen"], state["params"])
        self._constants = set(state["frozen"]) or ()

    __rtruediv__ = _operator(gates.div, reflected=True)
    __add__, __radd__ = _operator(gates.add), _operator(gates.add, reflected=True)
    __sub__, __rsub__ = _operator(gates.sub), _operator(gates.sub, reflected=True)
    __mul__, __rmul__ = _operator(gates.mul), _operator(gates.mul, reflected=True)
    __truediv__, __pow__ = _operator(gates.div), _operator(gates.power)
    __matmul__, __rmatmul__ = _operator(MATMUL, matmul), _operator(MATMUL, matmul, reflected=True)


def constant(array: np.ndarray, given: Any = None) -> Tensor:
    """A Tensor with no gradient, around an array that nothing will change. Makes no copy.

    `given` is the caller's own array of these numbers, whose name a picture shows.
    """
    tensor = _blank(Tensor)
    tensor._fill(array)
    if type(given) is np.ndarray:
        tensor._given = {0: weakref.ref(given)}
    return tensor


@records_ops
def record(gate: Any, operands: Sequence[Any], params: Mapping[str, Any]) -> Any:
    """The forward pass through one gate or operation. Every computed Tensor is made here."""
    # 1. Read each operand's node and numbers.
    inputs, seen = operands, []
    needs_grad, constants, given = False, (), None
    for x in operands:
        if isinstance(x, Tensor):
            numbers = x._array
            if x._handed_out is not None and (gate is not INDEX or x._handed_out is VIEW):
                numbers = x.snapshot()  # a look-up copies only what it reads, in `_note_origin`
        else:
            if type(x) is np.ndarray:
                given = given or {}
                given[len(seen)] = weakref.ref(x)
            if type(gate) is Gate and (type(x) is float or type(x) is int and abs(x) < 2**53):
                x, numbers = None, float(x)
            else:
                x, numbers = _other_operand(x, gate, operands)
            inputs = [*inputs] if inputs is operands else inputs
            inputs[len(seen)] = x  # pyright: ignore[reportIndexIssue]
        if x is not None:
            if x.requires_grad:
                needs_grad = True
            else:
                constants = constants or set()
                constants.add(len(seen))
        seen.append(numbers)

    # 2. Compute the output, with NumPy's warnings off.
    saved = None
    try:
        if isinstance(gate, Gate):
            output = QUIET.copy().run(gate.array or gate.on_arrays, *seen)
        elif gate.saves is None:
            output = QUIET.copy().run(gate.kernel, *seen, **params)
        else:
            saved = QUIET.copy().run(gate.saves, *seen, **params)
            output = QUIET.copy().run(gate.kernel, *seen, **params, saved=saved)
    except (ValueError, IndexError) as error:
        raise _shape_error(gate, seen, error) from None
    group = current.get()
    if group is not None and group.thread != get_ident():  # another thread's block
        group = None
    if type(output) is not np.ndarray or output.dtype is not _FLOAT64 and output.dtype.kind != "f":
        if gate in gates.COMPARISONS:
            tracer = group and group.tracer
            return tracer.record(output, gate, inputs, seen, params) if tracer else output
        output = as_floats(output)

    # 3. Make its node, which keeps its inputs only if a gradient can go back to one of them.
    node = _blank(Tensor)
    if needs_grad and (group is None or group.recording):
        node._fill(output, gate, tuple(inputs), tuple(seen), params, group, constants, given, saved)
    else:
        node._fill(output)
        if needs_grad or any(x is not None and "no_grad" in x.marks for x in inputs):
            node.marks = marks_under_no_grad(inputs)
    if gate in _VIEWS and isinstance(inputs[0], Tensor):
        _note_origin(node, inputs[0], gate, params)
    if group is not None and group.tracer is not None:
        return group.tracer.record(node, gate, inputs, seen, params)
    return node


def _note_origin(part: Tensor, tensor: Tensor, op: Op, params: Mapping[str, Any]) -> None:
    """Make `part` a view of `tensor` where NumPy would give one that can be written to."""
    if op is EINSUM and not only_rearranges(params["subscripts"]):
        return
    if (
        (op is INDEX and np.ndarray in map(type, params["key"]))
        or (op is RESHAPE and tensor._handed_out is VIEW and tensor.copies_to_reshape(part._array))
        or op is BROADCAST
    ):
        if part.gate is not None or tensor.requires_grad or tensor.is_weight:
            part._origin = tensor, op, params
        return
    if op is INDEX and tensor._handed_out is not None and tensor._handed_out is not VIEW:
        part._array = part.output = part.output.copy()
    whole = tensor._whole if tensor._handed_out is VIEW else tensor
    part._origin, part._handed_out, part._whole = (tensor, op, params), VIEW, whole
    part._source = whole._array if whole._handed_out is None else None


def _other_operand(x: Any, gate: Any, operands: Sequence[Any]) -> tuple[Node | None, Any]:
    """The node, if any, and the numbers of an operand that is not a Tensor."""
    if type(x) in (float, int) and not isinstance(gate, Op):
        return None, x if type(x) is float else as_float(x)
    if type(x) is np.ndarray and x.dtype.kind in "biuf":
        node, numbers = None, x
    elif isinstance(x, (float, int, np.integer, np.floating, Value)):
        node, number = (x, x._data) if isinstance(x, Value) else (None, as_float(x))
        return node, np.asarray(number) if isinstance(gate, Op) else number
    else:
        numbers = as_operand(x)
        if isinstance(numbers, Tensor):
            return numbers, numbers.snapshot()
        node, numbers = None, np.asarray(x) if numbers.dtype == np.float64 else numbers
    if numbers.dtype.char in "df":
        return node, numbers.copy("K") if is_recording() else numbers
    # Masks and whole numbers take the precision of the Tensor beside them.
    return node, numbers.astype(next((t.dtype for t in operands if isinstance(t, Tensor)), float))


def _shape_error(gate: Any, seen: Sequence[Any], error: Exception) -> Exception:
    shapes = list(map(str, map(np.shape, seen)))
    shapes = shapes if len(shapes) < 4 else list(dict.fromkeys(shapes))[:4]
    reason = str(error).strip()
    if gate.name == "matmul":
        reason = (
            "the first needs as many columns as the second has rows, and batches must broadcast"
        )
    elif isinstance(gate, Gate) and "broadcast" in reason:
        reason = "counting from the last axis, sizes must be equal or 1"
    noun = "shapes" if len(shapes) > 1 else "shape"
    return (IndexError if isinstance(error, IndexError) else ValueError)(
        f"{gate.name} cannot take {noun} {' and '.join(shapes)}: {reason}"
    )
