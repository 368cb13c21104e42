"""A kernel's result as a node of the eager graph: one gate, with a wire from each parameter."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NoReturn

import numpy as np

from ..backward import store
from ..gate import Gate, Rule
from ..node import Node
from ..tensors.op import Op
from ..value import Value, record


def _refuse(what: str) -> NoReturn:
    raise TypeError(
        f"the result of a compiled kernel holds one loss and one gradient, and not {what}: "
        "call the plain function, without ag.jit"
    )


def _first_order_only(output: Any) -> None:
    if isinstance(output, Node):
        _refuse("second derivatives, so create_graph=True cannot pass through it")


class Compiled(Gate):
    """The gate behind one call of a kernel. Its local derivatives were found with the loss."""

    name, symbol, array = "jit", "jit", None

    def __init__(self, seen: tuple[float, ...], loss: float, gradient: np.ndarray) -> None:
        self.seen, self.loss, self.gradient = seen, loss, gradient

    def forward(self, *operands: Any) -> float:  # pyright: ignore
        if not all(isinstance(x, float) for x in operands) or operands != self.seen:
            _refuse("its loss at other numbers")
        return self.loss

    def local(self, index: int, operands: Sequence[Any], output: Any) -> float:
        _first_order_only(output)
        return self.gradient.item(index)

    @property
    def derivatives(self) -> tuple[Rule, ...]:  # pyright: ignore
        def rule(index: int) -> Rule:
            return lambda *wires: self.local(index, wires, wires[-1])

        return tuple(map(rule, range(len(self.gradient))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.seen, self.loss, self.gradient)


class Loss(Value):
    """A result whose inputs are all leaves: its backward pass needs no sorting."""

    __slots__ = ()

    def backward(self, upstream: Any = None) -> None:
        if upstream is not None or self.gate is None:
            return super().backward(upstream)
        self.grad = self.bare_seed()
        store(zip(self.inputs, self.gate.gradient.tolist()))


def as_value(
    loss: float,
    gradient: np.ndarray,
    inputs: tuple[Node, ...],
    seen: tuple[float, ...],
    all_leaves: bool,
) -> Value:
    kind = Loss if all_leaves else Value
    node = record(Compiled(seen, loss, gradient), loss, inputs, seen, kind=kind)
    return node if inputs else Value(loss)


def _vjp(index: int, upstream: Any, _: Any, output: Any, loss: float, slopes: Any) -> Any:
    _first_order_only(output)
    return upstream * slopes[index]


JIT = Op("jit", "jit", lambda *_, loss, slopes: np.asarray(loss), _vjp)
"""The same as `Compiled`, where some of the inputs are Tensors."""


def as_tensor(loss: float, gradient: np.ndarray, inputs: Sequence[Node]) -> Any:
    return JIT(*inputs, loss=loss, slopes=unraveled(gradient, inputs) if len(gradient) else [])


def unraveled(numbers: np.ndarray, nodes: Sequence[Any]) -> list[np.ndarray]:
    """The numbers cut into one array for each node, of its shape."""
    ends = list(accumulate(getattr(node, "size", 1) for node in nodes))
    return [numbers[a:b].reshape(node.shape) for node, a, b in zip(nodes, [0, *ends], ends)]
