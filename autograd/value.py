"""Value: one number that remembers the gate and the inputs that made it.

Forward, `a * b` computes the product and has `record` make a node for it.
Backward, `backward.py` visits each node in turn and calls `send_back`, which is the chain rule.
"""

from __future__ import annotations

from collections.abc import Sequence
from threading import get_ident
from typing import Any

from . import backward, gates
from .backward import NOTHING
from .dot import DOT, send_back_dot
from .gate import Gate
from .node import NO_MARKS, WEIGHT, Node, is_constant, marks_under_no_grad
from .plumbing.coercion import NUMBER_TYPES, as_float, is_collection, not_a_label
from .plumbing.floatlike import FloatLike, Truth
from .scope import Group, current


class Value(FloatLike):
    """A float that records what is computed from it.

    With `requires_grad=False` it is data: it is named and drawn, but gets no gradient.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> f = (x + y) * z
    >>> f.backward()
    >>> f.data, x.grad, y.grad, z.grad
    (-12.0, -4.0, -4.0, 3.0)
    """

    # The gate's inputs were the nodes `_a` and `_b`, which carried the numbers `_x` and `_y`.
    # A bare number has None for its node, and a gate with one input has None for `_b` and `_y`.
    # A gate with more inputs keeps a tuple of the nodes in `_a`, and of their numbers in `_x`.
    # `_data` is the number that `.data` shows, and `output` is what the forward pass computed.
    __slots__ = ()

    def __init__(
        self, data: Any, label: str = "", _op: None = None, *, requires_grad: bool = True
    ) -> None:
        if not isinstance(label, str) or _op is not None:  # micrograd's Value(data, inputs, op)
            raise not_a_label(label, "to make an operation of your own, declare an ag.Gate")
        self._data = self.output = data if type(data) is float else as_float(data)
        self._grad, self.label, self.marks = 0.0, label, NO_MARKS
        self.requires_grad = bool(requires_grad)
        self.gate = self.group = self._a = self._b = self._x = self._y = None

    @property
    def inputs(self) -> tuple[Any, ...]:  # pyright: ignore[reportIncompatibleVariableOverride]
        """The node on each of the gate's inputs."""
        if self._y is not None:
            return self._a, self._b
        return self._a if type(self._a) is tuple else (self._a,) if self.gate else ()

    @property
    def seen(self) -> tuple[Any, ...]:  # pyright: ignore[reportIncompatibleVariableOverride]
        """The number that each input had in the forward pass."""
        if self._y is not None:
            return self._x, self._y
        return self._x if type(self._x) is tuple else (self._x,) if self.gate else ()

    # The forward pass. The three busiest operators do their own arithmetic on two Values.

    def __add__(self, other: Any) -> Any:
        if type(other) is not Value:
            return binary(gates.add, self, other)
        x, y = self._data, other._data
        return record(gates.add, x + y, self, x, other, y)

    def __sub__(self, other: Any) -> Any:
        if type(other) is not Value:
            return binary(gates.sub, self, other)
        x, y = self._data, other._data
        return record(gates.sub, x - y, self, x, other, y)

    def __mul__(self, other: Any) -> Any:
        if type(other) is not Value:
            return binary(gates.mul, self, other)
        x, y = self._data, other._data
        return record(gates.mul, x * y, self, x, other, y)

    def __truediv__(self, other: Any) -> Any:
        return binary(gates.div, self, other)

    def __pow__(self, other: Any) -> Any:
        return binary(gates.power, self, other)

    def __neg__(self) -> Any:
        return unary(gates.neg, self)

    # Python calls these when the Value is on the right, as in `1 + x`.

    def __radd__(self, other: Any) -> Any:
        if type(other) is list:
            raise TypeError(
                "`list + Value` could mean two things. To put the Value in the list, write "
                "`items + [v]` or `items.append(v)`; to add it to each item, `v + items`"
            )
        return binary(gates.add, other, self)

    def __rsub__(self, other: Any) -> Any:
        return binary(gates.sub, other, self)

    def __rmul__(self, other: Any) -> Any:
        return binary(gates.mul, other, self)

    def __rtruediv__(self, other: Any) -> Any:
        return binary(gates.div, other, self)

    def __rpow__(self, other: Any) -> Any:
        return binary(gates.power, other, self)

    def relu(self) -> Any:
        return unary(gates.relu, self)

    def tanh(self) -> Any:
        return unary(gates.tanh, self)

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Any:
        """Any other gate: `x.exp()`, `ag.maximum(x, y)`, `x > 0` and `np.exp(x)` all come here."""
        if len(operands) == 1:
            return unary(gate, self)
        inputs, seen = [], []
        for operand in operands:
            if isinstance(operand, Value):
                inputs.append(operand)
                seen.append(operand._data)
            elif is_collection(operand):
                return gate.on_collections(operands)
            else:
                inputs.append(None)
                seen.append(as_float(operand))
        kind = Condition if gate in gates.COMPARISONS else Value
        return record(gate, gate.on_floats(*seen), tuple(inputs), tuple(seen), kind=kind)

    def detach(self) -> Value:
        """The same number as a new leaf, which sends no gradient back."""
        return self._detached(Value(self._data, requires_grad=self.requires_grad))

    # The backward pass

    def backward(self, upstream: Any = None) -> None:
        """Add the gradient of this node to every leaf's `.grad`, and set each inner node's."""
        backward.backward(self, upstream)

    def seed(self, upstream: Any = None) -> Any:
        """The gradient of the output with respect to itself is 1."""
        if self.cut == "no_grad" or not self.requires_grad:
            raise RuntimeError(
                "this Value has no graph to go back through: it was computed under no_grad(), "
                "or only from Values with requires_grad=False"
            )
        if upstream is None:
            return 1.0
        return upstream if isinstance(upstream, Value) else as_float(upstream)

    def send_back(self, upstream: float, gradient: dict[Any, Any]) -> None:
        """The chain rule: each input gets its local derivative × the upstream gradient.

        It is `+=` because an input may feed other gates too, and at a fork the branches add up.
        A branch that was not taken gets nothing, since 0 × an infinite upstream would be NaN.
        """
        a, b = self._a, self._b
        if type(a) is tuple:
            if self.gate is DOT:
                return send_back_dot(a, self._x, upstream, gradient)
            return self._send_back_to_many(upstream, gradient)
        gate, x, y, out = self.gate, self._x, self._y, self.output
        rules = gate.derivatives
        if a is not None:
            try:
                local = float(rules[0](x, out)) if y is None else rules[0](x, y, out)
            except (ArithmeticError, TypeError):  # Python raises for 1/0, where we want inf
                local = self.local(0)
            if local or not _not_taken(gate, b, y):
                gradient[a] += local * upstream
        if b is not None:
            try:
                local = rules[1](x, y, out)
            except (ArithmeticError, TypeError):
                local = self.local(1)
            if local or not _not_taken(gate, a, x):
                gradient[b] += local * upstream

    def _send_back_to_many(self, upstream: float, gradient: dict[Any, Any]) -> None:
        """The same rule, for a gate with any number of inputs."""
        for index, operand in enumerate(self._a):
            if operand in gradient and ((local := self.local(index)) or self.takes(index)):
                gradient[operand] = gradient[operand] + local * upstream

    def local(self, index: int) -> float:
        """The local derivative of this node with respect to its input `index`."""
        return float(self.gate.local(index, self.seen, self.output))

    def takes(self, index: int) -> bool:
        """False if input `index` is a branch not taken, such as the losing side of a max.

        Nothing goes back along such a wire. Any other 0 is a number like the rest, and is sent.
        """
        return self.gate.switch(index, self.seen, self.local(index), self.has_constant) != 0

    def receive(self, total: float) -> None:
        """An inner node's `.grad` starts afresh. A leaf adds to what earlier passes left it."""
        if self.gate is not None:
            self._grad = 0.0 if total is NOTHING else total
        elif self.requires_grad:
            self._grad = total + (self._grad or 0.0)
            if "weight" not in self.marks:  # from now on, `w -= step` means training
                self.marks = self.marks | WEIGHT if self.marks else WEIGHT

    def as_gradient(self, total: Any, create_graph: bool = False) -> Any:
        """This node's gradient as users get it: a float, or with `create_graph` a node."""
        if isinstance(total, Node):
            return total if create_graph else total.snapshot()
        return Value(float(total or 0.0)) if create_graph else float(total or 0.0)


class Condition(Truth, Value):
    """What a comparison gives: True or False to `if`, and 1 or 0 to `where` and arithmetic."""

    __slots__ = ()


def _not_taken(gate: Gate, other: Value | None, number: Any) -> Any:
    """Whether a local derivative of 0 marks a branch not taken, given the gate's other input."""
    return gate.selects or (number == 0.0 and gate.factors and is_constant(other))


def unary(gate: Gate, a: Value) -> Any:
    """The forward pass through a gate with one input."""
    x = a._data
    try:
        output = float(gate.forward(x))
    except (ArithmeticError, ValueError, TypeError):  # Python raises for log(0), where we want −inf
        output = gate.on_floats(x)
    return record(gate, output, a, x)


def binary(gate: Gate, a: Any, b: Any) -> Any:
    """The forward pass through an operator, one of whose operands may be a bare number."""
    if type(b) in NUMBER_TYPES:
        x, y, b = a._data, as_float(b), None
    elif type(a) in NUMBER_TYPES:
        x, y, a = as_float(a), b._data, None
    elif isinstance(a, Value) and isinstance(b, Value):
        x, y = a._data, b._data
    else:
        return gate(a, b)  # a Tensor, an array, or a mistake: the gate sorts it out
    try:
        output = gate.forward(x, y)
    except (ArithmeticError, ValueError):  # Python raises for 1/0, where we want inf
        output = gate.on_floats(x, y)
    return record(gate, output, a, x, b, y)


def record(
    gate: Any, output: float, a: Any, x: Any, b: Any = None, y: Any = None, kind: type = Value
) -> Any:
    """The node for a gate's output, given its input nodes `a`, `b` and their numbers `x`, `y`.

    Every computed Value is made here.
    """
    node: Any = _blank(kind)
    node._data = node.output = output
    node._grad = 0.0
    node.gate = gate
    node._a, node._x = a, x
    node._b, node._y = b, y
    node.label, node.marks = "", NO_MARKS

    # The output has a gradient if any input has.
    if type(a) is not tuple:
        node.requires_grad = a is not None and a.requires_grad or b is not None and b.requires_grad
    else:
        node.requires_grad = False
        for operand in a:
            if operand is not None and operand.requires_grad:
                node.requires_grad = True
                break

    # The `with` block that we are in: `ag.group`, a module's call, `no_grad()` or `ag.jit`.
    group = node.group = current.get()
    if group is None or group.thread == get_ident() and group.recording and not group.tracer:
        return node
    return _apply_scope(node, group)


def _apply_scope(node: Any, group: Group) -> Any:
    """Under `no_grad()` a new node forgets its inputs. Under `ag.jit` the compiler is shown it."""
    if group.thread != get_ident():  # the block is another thread's, so it does not apply here
        node.group = None
        return node
    gate, inputs, seen = node.gate, node.inputs, node.seen if group.tracer else ()
    if not group.recording:
        node.marks = marks_under_no_grad(inputs) if node.requires_grad else NO_MARKS
        node.gate = node.group = node._a = node._b = node._x = node._y = None
    return group.tracer.record(node, gate, inputs, seen, {}) if group.tracer else node


_blank = object.__new__  # makes an instance without calling `__init__`, which is for leaves
