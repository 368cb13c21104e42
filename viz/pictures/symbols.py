"""What is written on a gate, with its constants folded in: ×2, +1, 1/x, x²."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...autograd import Gate, Node, gates
from .numbers import MINUS, constant

RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_EITHER_ORDER = (gates.add, gates.mul, gates.chain)
_INFIX = (*_EITHER_ORDER, gates.sub, gates.div, gates.power, *gates.COMPARISONS)


class Sum(Gate):
    """The + of any number of terms that a dot gate opens into."""

    def __init__(self) -> None:
        self.name, self.symbol, self.array, self.derivatives = "add", "+", None, ()
        self.forward = lambda *terms: reduce(operator.add, terms)

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        return 1.0

    def __call__(self, *operands: Any) -> Any:
        return self.forward(*operands)


SUM = Sum()


def is_drawn(node: Node, index: int) -> bool:
    """Whether an operand gets a wire. Only a bare number does not: it goes in the symbol."""
    return node.inputs[index] is not None or np.size(node.seen[index]) != 1


def symbol_of(node: Node) -> str:
    """The text on the gate that made `node`.

    >>> x = Value(3.0)
    >>> [symbol_of(y) for y in (x + 1, 1 - x, 1 / x, x**2, x * x, ag.maximum(0, x))]
    ['+1', '1−x', '1/x', 'x²', '×', 'max(0,x)']
    """
    if node.gate.name == "index" and "key" in node.params:
        key = node.params["key"]
        return f"[{', '.join(map(subscript, key if isinstance(key, tuple) else (key,)))}]".replace(
            "-", MINUS
        )
    constants = [
        None if operand is not None or np.size(seen) != 1 else constant(np.ravel(seen)[0])
        for operand, seen in zip(node.inputs, node.seen)
    ]
    return spell(node.gate, constants)


def subscript(key: Any) -> str:
    """One part of an index, as it is written between the brackets."""
    if isinstance(key, slice):
        parts = ["" if part is None else str(part) for part in (key.start, key.stop, key.step)]
        return ":".join(parts[: 2 + bool(parts[2])])
    if isinstance(key, (np.ndarray, list, tuple)) and np.ndim(key):
        return "mask" if np.asarray(key).dtype == bool else "ids"
    return "…" if key is Ellipsis else str(key)


def detail_of(node: Node) -> str:
    """The axis that a gate works along, where its input has several to choose from."""
    axis = node.params.get("axis")
    axes = () if axis is None else np.atleast_1d(axis)
    if not 0 < len(axes) < np.ndim(node.seen[0]):
        return ""
    return f"ax{'i' if len(axes) == 1 else 'e'}s {','.join(map(str, axes))}"


def spell(gate: Any, constants: Sequence[str | None]) -> str:
    """`gate` with the text of each constant operand, and None for each wire."""
    symbol = str(gate.symbol)
    known = [text for text in constants if text is not None]
    if not known:
        return symbol
    if gate is SUM:
        return symbol + known[0] if known[0][0] != MINUS else known[0]
    if gate not in _INFIX or len(known) == 2:
        letters = iter("xyzuvw" * len(constants))
        return f"{symbol}({','.join(text or next(letters) for text in constants)})"
    (number,) = known
    negative, first = number.startswith(MINUS), constants[0] is not None
    bracketed = f"({number})" if negative else number
    if gate is gates.power:
        if first:
            return f"{bracketed}^x"
        return f"x{number.translate(RAISED)}" if number.lstrip(MINUS).isdigit() else f"x^{number}"
    if gate is gates.add and negative:
        return number
    if first and gate not in _EITHER_ORDER:
        return f"{number}{'/' if gate is gates.div else symbol}x"
    if gate is gates.sub:
        return f"x{symbol}{bracketed}" if negative else f"{symbol}{number}"
    return symbol + number
