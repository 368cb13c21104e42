"""A kernel's result as a node of the eager graph: one gate, with a wire from each parameter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ..gate import Gate, Rule
from ..node import Node
from ..value import Value, record
from .slots import loops


def as_value(
    loss: float,
    gradient: np.ndarray,
    inputs: tuple[Value, ...],
    seen: tuple[float, ...],
    all_leaves: bool,
) -> Value:
    node = record(Compiled(seen, loss, gradient), loss, inputs, seen)
    if node.gate and all_leaves:
        node.__class__ = Loss
    return node


class Compiled(Gate):
    """The gate behind one call of a kernel. Its local derivatives were found with the loss."""

    name, symbol, array = "jit", "jit", None

    def __init__(self, seen: tuple[float, ...], loss: float, gradient: np.ndarray) -> None:
        self.seen, self.loss, self.gradient = seen, loss, gradient

    def forward(self, *operands: Any) -> float:  # pyright: ignore
        if not all(isinstance(x, float) for x in operands) or operands != self.seen:
            self._refuse("its loss at other numbers")
        return self.loss

    def local(self, index: int, operands: Sequence[Any], output: Any) -> float:
        if isinstance(output, Node):
            self._refuse("second derivatives, so create_graph=True cannot pass through it")
        return self.gradient.item(index)

    @property
    def derivatives(self) -> tuple[Rule, ...]:  # pyright: ignore
        def rule(index: int) -> Rule:
            return lambda *wires: self.local(index, wires, wires[-1])

        return tuple(map(rule, range(len(self.gradient))))

    def _refuse(self, what: str) -> NoReturn:
        raise TypeError(
            f"the result of a compiled kernel holds one loss and one gradient, and not {what}: "
            "call the plain function, without ag.jit"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.seen, self.loss, self.gradient)


class Loss(Value):
    """A result whose inputs are all leaves: its backward pass needs no sorting, and is one loop."""

    __slots__ = ()

    def backward(self, upstream: Any = None) -> None:
        if upstream is not None:
            return super().backward(upstream)
        self.grad = 1.0
        _, add_grads = loops()
        add_grads(self._a, self.gate.gradient)
