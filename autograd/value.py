"""Value: one number that remembers the gate and the inputs that made it.

`a * b` calls the gate `mul`, which calls `Value.apply`: that is the forward pass. On the way back,
`Value.share` is the chain rule along one wire, and `backward.py` calls it for every wire in turn.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from . import backward, fastpath, gates
from .gate import Gate, as_float, is_collection
from .node import Node, not_a_label
from .packing import Packed
from .scope import OFF, current


class Value(Packed):
    """A float that records what is computed from it.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> f = (x + y) * z
    >>> f.backward()
    >>> f.data, x.grad, y.grad, z.grad
    (-12.0, -4.0, -4.0, 3.0)
    """

    __slots__ = ("_data", "grad")
    rank = 1
    shape, ndim = (), 0

    def __init__(self, data: Any, label: str = "", _op: None = None) -> None:
        if not isinstance(label, str) or _op is not None:  # micrograd's Value(data, inputs, op)
            raise not_a_label(label, "to make an operation of your own, declare an ag.Gate")
        self._data = self.output = data if type(data) is float else as_float(data)
        self.grad = 0.0
        self.label = label
        self.gate = self.group = self._a = self._b = self._x = self._y = None

    @property
    def data(self) -> float:
        return self._data

    @data.setter
    def data(self, data: Any) -> None:
        self._data = data if type(data) is float else as_float(data)

    # Forward

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Any:
        """Compute a gate's output, and record where it came from."""
        if any(map(is_collection, operands)):
            return gate.on_collections(operands)
        inputs = tuple([x if isinstance(x, Value) else None for x in operands])
        seen = tuple([x._data if isinstance(x, Value) else as_float(x) for x in operands])
        node = record(gate, gate.on_floats(*seen), inputs, seen)
        node.pack()
        if gate in gates.COMPARISONS:
            node.__class__ = Condition
        return node

    # Backward

    def backward(self, upstream: Any = None) -> None:
        """Add the gradient of this node to every leaf's `.grad`, and set each inner node's."""
        if not fastpath.backward(self, self.seed(upstream)):
            backward.backward(self, upstream)

    def seed(self, upstream: Any = None) -> Any:
        """The gradient of the output with respect to itself is 1."""
        if upstream is None:
            return 1.0
        return upstream if isinstance(upstream, Value) else as_float(upstream)

    def local(self, index: int) -> float:
        """The local derivative of this node with respect to its input `index`."""
        return float(self.gate.local(index, self.seen, self.output))

    def share(self, index: int, upstream: Any, create_graph: bool = False) -> Any:
        """The chain rule: local derivative × upstream gradient."""
        if not create_graph:
            return gates.chain(self.local(index), upstream)
        local = self.gate.local(index, *self.operands())  # the same rule, given nodes, records
        if isinstance(local, Node):
            return _recorded_product(local, upstream)
        return _recorded_product(float(local), upstream) if local else None

    def receive(self, total: float | None) -> None:
        """A leaf adds to what earlier passes left it. An inner node starts afresh."""
        self.grad = self.settle(total) + (0.0 if self.gate else self.grad or 0.0)

    def settle(self, total: Any, create_graph: bool = False) -> Any:
        if isinstance(total, Node):
            return total if create_graph else total.data
        return Value(total or 0.0) if create_graph else float(total or 0.0)

    # The number itself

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


def record(gate: Any, output: float, inputs: Any, seen: Any) -> Value:
    """The node for what `gate` made of a tuple of inputs, or of a lone one."""
    group = _scope()
    if group is OFF:
        return _Unrecorded(output)
    node = _new(Value)
    node._data = node.output = output
    node.grad, node.label, node.gate = 0.0, "", gate
    node.group, node._a, node._x = group, inputs, seen
    node._b = node._y = None
    return node


def _recorded_product(local: Any, upstream: Any) -> Any:
    """Local derivative × upstream gradient, with no gate for a multiplication by 1."""
    if type(local) is float and local == 1.0:
        return upstream
    if type(upstream) is float and upstream == 1.0 and isinstance(local, Node):
        return local
    return gates.chain(upstream, local)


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


# Fast paths. The rest of this file makes the same nodes as `Value.apply`, five times as fast.

_new = object.__new__
_scope = current.get


def _operator(gate: Gate, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """`a + b` for two scalars, with no loop and no further call."""
    kernel = gate.forward

    def operator(a: Any, b: Any) -> Any:
        if isinstance(b, Value):
            y = b._data
        elif (type(b) is int and b.bit_length() < 1024) or isinstance(b, float):
            b, y = None, float(b)
        elif reflected and gate is gates.add and type(b) is list:
            raise TypeError(
                "`list + Value` could mean two things. To put the Value in the list, write "
                "`items + [v]` or `items.append(v)`; to add it to each item, `v + items`"
            )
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
    """`a.tanh()`, likewise."""
    kernel = gate.forward

    def method(a: Any) -> Any:
        x = a._data
        try:
            return record(gate, kernel(x), a, x)
        except (ArithmeticError, ValueError):
            return record(gate, gate.on_floats(x), a, x)

    return method


for _name, _gate in (
    ("add", gates.add),
    ("sub", gates.sub),
    ("mul", gates.mul),
    ("truediv", gates.div),
    ("pow", gates.power),
):
    setattr(Value, f"__{_name}__", _operator(_gate))
    setattr(Value, f"__r{_name}__", _operator(_gate, reflected=True))
for _gate in (gates.neg, gates.relu, gates.tanh, gates.exp, gates.log, gates.sigmoid):
    setattr(Value, "__neg__" if _gate is gates.neg else _gate.name, _method(_gate))
