"""Parameters: the leaves that training changes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..autograd import Node, Value, gates
from ..autograd.gate import Gate
from ..autograd.scope import is_recording


def _in_place(gate: Gate, symbol: str) -> Callable[[Any, Any], Any]:
    def update(self: Any, other: Any) -> Any:
        if is_recording():
            raise RuntimeError(
                f"`p {symbol} ...` on a parameter would make a new node and leave the model as it "
                f"was. To train, write `p.data {symbol} ...` (as in `p.data -= 0.1 * p.grad`) or "
                f"put the line inside `with ag.no_grad():`. To compute, write `y = p {symbol[:-1]} "
                "...`"
            )
        self.data = gate(self.data, other.data if isinstance(other, Node) else other)
        return self

    return update


class InPlace:
    """`p -= step` changes the parameter under `no_grad()`, and is an error anywhere else."""

    __slots__ = ()
    __iadd__, __isub__ = _in_place(gates.add, "+="), _in_place(gates.sub, "-=")
    __imul__, __itruediv__ = _in_place(gates.mul, "*="), _in_place(gates.div, "/=")
    __ipow__ = _in_place(gates.power, "**=")


class ScalarParameter(Value, InPlace):
    """A Value that a module trains."""

    __slots__ = ()


def adopt(leaf: Any) -> bool:
    """Make a plain leaf a parameter, in place, and say whether `leaf` now is one."""
    if type(leaf) is Value and leaf.gate is None:
        leaf.__class__ = ScalarParameter
    return isinstance(leaf, InPlace)
