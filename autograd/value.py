"""Value: one number that remembers the gate and the inputs that made it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import backward, fastpath, gates
from .gate import Gate, as_float, is_collection
from .node import Node
from .scope import OFF, current

_new = object.__new__
_scope = current.get


def _operator(gate: Gate, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """`Value.apply` for two scalars, with no loop and no further call: five times as fast."""
    kernel = gate.forward

    def operator(a: Any, b: Any) -> Any:
        if isinstance(b, Value):
            y = b._data
        elif (type(b) is int and b.bit_length() < 1024) or isinstance(b, float):
            b, y = None, float(b)
        else:
            return gate(b, a) if reflected else gate(a, b)
        x = a._data
        if reflected:
            a, b, x, y = b, a, y, x
        try:
            output = kernel(x, y)
        except (ArithmeticError, ValueError):
            output = gate.on_floats(x, y)
        group = _scope()
        if group is OFF:
            return _Unrecorded(output)
        node = _new(Value)
        node._data = node.output = output
        node.grad, node.label, node.gate = 0.0, "", gate
        node.group, node._a, node._b = group, a, b
        node._x, node._y = x, y
        return node

    return operator


def _method(gate: Gate) -> Callable[[Any], Any]:
    kernel = gate.forward

    def method(a: Any) -> Any:
        x = a._data
        try:
            return record(gate, kernel(x), a, x)
        except (ArithmeticError, ValueError):
            return record(gate, gate.on_floats(x), a, x)

    return method


class Value(Node):
    """A float that records what is computed from it.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> f = (x + y) * z
    >>> f.backward()
    >>> f.data, x.grad, y.grad, z.grad
    (-12.0, -4.0, -4.0, 3.0)
    """

    # Inputs `_a` and `_b` carried the numbers `_x` and `_y`. Slots take half the memory of
    # tuples; only a gate with more than two inputs keeps tuples, in `_a` and `_x`.
    __slots__ = ("_a", "_b", "_data", "_x", "_y", "grad")
    _a: Any
    _b: Any
    _x: Any
    _y: Any
    rank = 1
    shape, ndim = (), 0

    def __init__(self, data: Any, label: str = "") -> None:
        self._data = self.output = data if type(data) is float else as_float(data)
        if not isinstance(label, str):  # micrograd takes a node's inputs in this place
            raise TypeError(
                f"a label is text, got {type(label).__name__}; "
                "to make an operation of your own, declare an ag.Gate"
            )
        self.grad = 0.0
        self.label = label
        self.gate = self.group = self._a = self._b = self._x = self._y = None

    @property
    def data(self) -> float:
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        self._data = data if type(data) is float else as_float(data)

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

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Any:
        """The forward pass through one gate."""
        if any(map(is_collection, operands)):
            return gate.on_collections(operands)
        inputs = [x if isinstance(x, Value) else None for x in operands]
        seen = [x._data if isinstance(x, Value) else as_float(x) for x in operands]
        output = gate.on_floats(*seen)
        if len(inputs) > 2:
            return record(gate, output, tuple(inputs), tuple(seen))
        node = record(gate, output, inputs[0], seen[0])
        if len(inputs) == 2 and node.gate:
            node._b, node._y = inputs[1], seen[1]
        if gate in gates.COMPARISONS:
            node.__class__ = Condition
        return node

    def local(self, index: int) -> float:
        """The local derivative of this node with respect to its input `index`."""
        with np.errstate(all="ignore"):  # NumPy's floats give inf or nan where Python's raise
            return float(self.gate.local(index, _IEEE(self.seen), np.float64(self.output)))

    def share(self, index: int, upstream: Any, create_graph: bool = False) -> Any:
        if not create_graph:
            return gates.chain(self.local(index), upstream)
        local = self.gate.local(index, *self.operands())
        if isinstance(local, Node):
            return backward.chain_rule(local, upstream)
        return backward.chain_rule(float(local), upstream) if local else None

    def backward(self, upstream: Any = None) -> None:
        """Add the gradient of this node to every leaf's `.grad`, and set each inner node's."""
        found = fastpath.sweep(self, self.seed(upstream))
        if found is None:
            return backward.backward(self, upstream)
        for node, gradient in found.items():
            node.grad = gradient if node.gate else node.grad + gradient

    def receive(self, total: float | None) -> None:
        self.grad = self.settle(total) + (0.0 if self.gate else self.grad)

    def seed(self, upstream: Any = None) -> Any:
        if upstream is None:
            return 1.0
        return upstream if isinstance(upstream, Value) else as_float(upstream)

    def settle(self, total: Any, create_graph: bool = False) -> Any:
        if isinstance(total, Node):
            return total if create_graph else total.data
        return Value(total or 0.0) if create_graph else float(total or 0.0)

    def holds(self, numbers: Any) -> bool:
        return bool(self._data == numbers) or (math.isnan(self._data) and math.isnan(numbers))

    def detach(self) -> Value:
        """The same number as a new leaf, which sends no gradient back."""
        return Value(self._data, self.label)

    def item(self) -> float:
        """The bare number, as `.data` gives it."""
        return self.data

    def __bool__(self) -> bool:
        self._mark_branched()
        return self._data != 0.0

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else str(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"

    __add__, __radd__ = _operator(gates.add), _operator(gates.add, reflected=True)
    __sub__, __rsub__ = _operator(gates.sub), _operator(gates.sub, reflected=True)
    __mul__, __rmul__ = _operator(gates.mul), _operator(gates.mul, reflected=True)
    __truediv__, __rtruediv__ = _operator(gates.div), _operator(gates.div, reflected=True)
    __pow__, __rpow__ = _operator(gates.power), _operator(gates.power, reflected=True)
    __neg__, relu, tanh = _method(gates.neg), _method(gates.relu), _method(gates.tanh)
    exp, log, sigmoid = _method(gates.exp), _method(gates.log), _method(gates.sigmoid)


def record(gate: Any, output: float, inputs: Any, seen: Any) -> Value:
    """The node for what `gate` made of one input, or of a tuple of them."""
    group = _scope()
    if group is OFF:
        return _Unrecorded(output)
    node = _new(Value)
    node._data = node.output = output
    node.grad, node.label, node.gate = 0.0, "", gate
    node.group, node._a, node._x = group, inputs, seen
    node._b = node._y = None
    return node


class _IEEE(Sequence[Any]):
    """Floats that turn into NumPy's as they are read, so a wide gate converts only those."""

    def __init__(self, floats: Sequence[float]) -> None:
        self.floats = floats

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, index: Any) -> Any:
        return np.float64(self.floats[index])


class _Unrecorded(Value):
    """What is computed under `no_grad()`: a leaf, with nothing behind it to go back to."""

    __slots__ = ()

    def seed(self, upstream: Any = None) -> Any:
        raise RuntimeError(
            "this Value was computed under no_grad(), so it has no graph to go back through; "
            "compute it outside the `with` block"
        )


class Condition(Value):
    """What a comparison gives: True or False to `if`, and 1 or 0 to `where` and arithmetic."""

    __slots__ = ()

    def __index__(self) -> int:
        return int(bool(self))

    def __int__(self) -> int:
        return self.__index__()

    def __float__(self) -> float:
        return float(bool(self))

    def __and__(self, other: Any) -> Any:
        return self * other != 0.0

    def __or__(self, other: Any) -> Any:
        return self + other != 0.0

    def __invert__(self) -> Any:
        return self == 0.0

    __rand__, __ror__ = __and__, __or__

    def __repr__(self) -> str:
        return repr(self._data != 0.0)
