"""Tensor: an array that remembers the gate and the inputs that made it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import backward, gates, value
from ..gate import Gate, as_float, as_floats
from ..kernels import QUIET, chain_array
from ..node import Node, not_a_label
from ..scope import OFF, current, is_recording
from ..value import Value
from .indexing import INDEX, Patches
from .methods import Methods
from .op import Op, as_operand
from .products import MATMUL, matmul
from .shapes import RESHAPE, unbroadcast
from .storage import SHARED, Storage

_NO_PARAMS = Node.params


def _operator(gate: Any, plain: Any = None, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """Beside a Tensor, a number or an array, skip the search for who applies the gate."""

    def operator(a: Any, b: Any) -> Any:
        operands = (b, a) if reflected else (a, b)
        if isinstance(b, (Tensor, float, int, np.ndarray)):
            return record(gate, operands, _NO_PARAMS)
        return (plain or gate)(*operands)

    return operator


def _method(gate: Gate) -> Callable[[Any], Any]:
    return lambda self: record(gate, (self,), _NO_PARAMS)


class Tensor(Methods, Storage):
    """An array that records what is computed from it: float64, unless given float32.

    >>> W, x = Tensor([[1, 2], [3, 4]]), np.array([10, 20])
    >>> (W @ x).sum().backward()
    >>> W.grad
    array([[10., 20.],
           [10., 20.]])
    """

    # `_frozen` has the places of the inputs that needed no gradient when the gate ran.
    __slots__ = ("_frozen", "inputs", "params", "seen")
    inputs: Any
    seen: Any
    rank = 2

    def __init__(self, data: Any, label: str = "", requires_grad: bool = True) -> None:
        if not isinstance(label, str):
            raise not_a_label(label, "for a shape, pass an array, as in Tensor(np.zeros((2, 3)))")
        made = as_operand(data)
        if getattr(made, "requires_grad", False) and requires_grad and is_recording():
            # Given nodes, it is a gate that keeps their gradients: the stack of a list, or a copy.
            if isinstance(data, Node):
                made = record(gates.identity, (data,), _NO_PARAMS)
            self._become(made.output, made.gate, made.inputs, made.seen, made.params)
            self._frozen = made._frozen
        else:
            numbers = made.data if isinstance(made, Node) else made
            self._become(np.array(numbers, order="C"), None, (), (), _NO_PARAMS)
        self.label, self.requires_grad = label, bool(requires_grad)

    def _become(self, output: Any, gate: Any, inputs: Any, seen: Any, params: Any) -> None:
        self._array = self.output = output
        self.gate, self.inputs, self.seen, self.params = gate, inputs, seen, params
        self.group = gate and current.get()
        self.label, self.requires_grad = "", gate is not None
        self._loan = self._grad = None
        self._grad_state = SHARED

    def apply(self, gate: Gate | Op, operands: Sequence[Any], **params: Any) -> Any:
        return record(gate, operands, params)

    def share(self, index: int, upstream: Any, create_graph: bool = False) -> Any:
        gate, operands, output = self.gate, self.seen, self.output
        seen = operands[index]
        if index in self._frozen:  # thawed since, but not all of its uses were recorded
            return np.zeros_like(seen)
        if create_graph:
            operands, output = self.operands()
        if isinstance(gate, Op):
            share = gate.vjp(index, upstream, operands, output, self.params)
        else:
            local = gate.local(index, operands, output)
            if type(local) is float and local == 1.0:
                share = upstream
            else:
                share = (gates.chain if create_graph else chain_array)(upstream, local)
        if type(share) is not np.ndarray:
            if type(share) is Patches:
                return share
            share = np.float64(share) if type(share) is float else share
        if self.inputs[index].rank == 1:  # a Value
            share = unbroadcast(share, ())
            return as_tensor(share).to_value() if isinstance(share, Node) else float(share)
        if share.shape != seen.shape:
            share = unbroadcast(share, seen.shape)
        return share if share.dtype == seen.dtype else share.astype(seen.dtype)

    def backward(self, upstream: Any = None) -> None:
        """Add the gradient of this node to every leaf's `.grad`, and set each inner node's.

        A Tensor of more than one number needs `upstream`, the gradient at this node.
        """
        backward.backward(self, upstream)

    def gather(self, total: Any) -> Any:
        if type(total) is np.ndarray:
            return total
        if type(total) is Patches:
            total = total.total()
        return as_tensor(total) if isinstance(total, Node) else np.asarray(total, self.dtype)

    def settle(self, total: Any, create_graph: bool = False) -> Any:
        if type(total) is np.ndarray and not create_graph:
            return total
        total = np.zeros(self.shape, self.dtype) if total is None else self.gather(total)
        if isinstance(total, Node):
            return total if create_graph else total.data
        return Tensor(total) if create_graph else total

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
            return np.array(1, self.dtype, ndmin=self.ndim)
        upstream = as_operand(upstream)
        if upstream.shape != self.shape:
            raise ValueError(
                f"backward from shape {self.shape} got an upstream gradient of shape "
                f"{upstream.shape}; the two must be the same"
            )
        return upstream if isinstance(upstream, Node) else upstream.astype(self.dtype)

    def detach(self) -> Tensor:
        """The same numbers as a constant, which sends no gradient back."""
        tensor = constant(self.frozen())
        tensor.label = self.label
        return tensor

    def to_value(self) -> Value:
        """The one number of this Tensor as a Value, which sends its gradient back here."""
        number = self.item()
        return value.record(
            gates.identity, number, (self.reshape(()) if self.ndim else self,), (number,)
        )

    def __repr__(self) -> str:
        numbers = np.array2string(self._array, separator=", ", prefix="Tensor(")
        notes = [f"shape={self.shape}"] * (not 0 < self.size <= np.get_printoptions()["threshold"])
        notes += [f"dtype={self.dtype}"] * (self.dtype != np.float64)
        notes += [f"label={self.label!r}"] * bool(self.label)
        notes += ["requires_grad=False"] * (not self.requires_grad)
        return f"Tensor({', '.join([numbers, *notes])})"

    __add__, __radd__ = _operator(gates.add), _operator(gates.add, reflected=True)
    __sub__, __rsub__ = _operator(gates.sub), _operator(gates.sub, reflected=True)
    __mul__, __rmul__ = _operator(gates.mul), _operator(gates.mul, reflected=True)
    __truediv__, __pow__ = _operator(gates.div), _operator(gates.power)
    __matmul__, __rmatmul__ = _operator(MATMUL, matmul), _operator(MATMUL, matmul, reflected=True)
    __neg__, relu, tanh = _method(gates.neg), _method(gates.relu), _method(gates.tanh)


def constant(array: np.ndarray) -> Tensor:
    """A Tensor with no gradient, around an array that nothing will change. Makes no copy."""
    tensor = object.__new__(Tensor)
    tensor._become(array, None, (), (), _NO_PARAMS)
    return tensor


def as_tensor(node: Any) -> Tensor:
    """A Value as a Tensor of no axes."""
    return node if isinstance(node, Tensor) else RESHAPE(node, shape=())


def record(gate: Any, operands: Sequence[Any], params: Mapping[str, Any]) -> Any:
    """The forward pass through one gate or operation."""
    inputs: list[Any] = []
    seen: list[Any] = []
    tracked = False
    frozen: Any = ()
    for x in operands:
        if isinstance(x, Tensor):
            numbers = x._array if x._loan is None or gate is INDEX else x.frozen()
        else:
            x, numbers = _other_operand(x, gate, operands)
        if x is not None:
            if x.requires_grad:
                tracked = True
            else:
                frozen = frozen or set()
                frozen.add(len(inputs))
        inputs.append(x)
        seen.append(numbers)
    try:
        if isinstance(gate, Op):
            output = QUIET.copy().run(gate.kernel, *seen, **params)
        else:
            output = QUIET.copy().run(gate.array or gate.on_arrays, *seen)
    except (ValueError, IndexError) as error:
        raise _misfit(gate, seen, error) from None
    if type(output) is not np.ndarray or output.dtype.kind != "f":
        if gate in gates.COMPARISONS:
            return output
        output = as_floats(output)
    if not tracked or current.get() is OFF:
        return constant(output)
    node = object.__new__(Tensor)
    node._become(output, gate, tuple(inputs), tuple(seen), params)
    node._frozen = frozen
    return node


def _other_operand(x: Any, gate: Any, operands: Sequence[Any]) -> tuple[Node | None, Any]:
    """The node, if any, and the numbers of an operand that is not a Tensor."""
    if type(x) in (float, int) and not isinstance(gate, Op):
        return None, x if type(x) is float else as_float(x)
    if type(x) is np.ndarray and x.dtype.kind in "biuf":
        node, numbers = None, x
    elif isinstance(x, (float, int, np.integer, np.floating, Value)):
        node, number = (x, x.data) if isinstance(x, Value) else (None, as_float(x))
        return node, np.asarray(number) if isinstance(gate, Op) else number
    else:
        numbers = as_operand(x)
        if isinstance(numbers, Tensor):
            return numbers, numbers.frozen()
        node, numbers = None, np.asarray(x) if numbers.dtype == np.float64 else numbers
    if numbers.dtype.char in "df":
        return node, numbers.copy("K") if is_recording() else numbers
    # Masks and whole numbers take the precision of the Tensor beside them.
    return node, numbers.astype(next((t.dtype for t in operands if isinstance(t, Tensor)), float))


def _misfit(gate: Any, seen: Sequence[Any], error: Exception) -> Exception:
    shapes = list(map(str, map(np.shape, seen)))
    shapes = shapes if len(shapes) < 4 else list(dict.fromkeys(shapes))[:4]
    reason = str(error).strip()
    if gate.name == "matmul":
        reason = (
            "the first needs as many columns as the second has rows, and batches must broadcast"
        )
    elif isinstance(gate, Gate) and "broadcast" in reason:
        reason = "counting from the last axis, sizes must be equal or 1"
    return (IndexError if isinstance(error, IndexError) else ValueError)(
        f"{gate.name} cannot take shape{'s' * (len(shapes) > 1)} {' and '.join(shapes)}: {reason}"
    )
