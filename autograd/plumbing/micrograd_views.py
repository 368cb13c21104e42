"""A node as micrograd shows it, so that code written for micrograd runs."""

from __future__ import annotations

from typing import Any

from .. import gates

_OPS = {"sub": "-", "mul": "*", "div": "/", "pow": "**", "neg": "-", "relu": "ReLU"}


class MicrogradViews:
    __slots__ = ()

    @property
    def _prev(self: Any) -> tuple[Any, ...]:
        return tuple(node for node in self.inputs if node is not None)

    @property
    def _op(self: Any) -> str:
        if self.gate is gates.power and self.inputs[1] is None and type(self.seen[1]) is float:
            return f"**{self.seen[1]:g}"
        return (_OPS.get(self.gate.name) or self.gate.symbol) if self.gate else ""

    def _backward(self: Any) -> None:
        """One step of the backward pass: add this gate's shares to its inputs' `.grad`."""
        upstream = self.as_gradient(self._grad)
        for index, node in enumerate(self.inputs):
            if node is not None and node.requires_grad:
                node.add_to_grad(node.as_gradient(self.share(index, upstream)))
