"""What is written on a gate, with its constants folded in: ×2, +1, 1/x, x²."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..traces.numbers import MINUS, constant, size
from ..traces.operations import ADD, DIV, POWER, SUB, SUM
from ..traces.trace import TracedWire

RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def is_drawn(wire: TracedWire, index: int) -> bool:
    """Whether an operand gets a wire. Only a bare number does not: it goes in the symbol."""
    return wire.inputs[index] is not None or size(wire.seen[index]) != 1


def symbol_of(wire: TracedWire, numbers: bool = True) -> str:
    """The text on the gate that made `wire`. Without `numbers`, a named constant is its name.

    >>> x = Value(3.0)
    >>> ys = x + 1, 1 - x, 1 / x, x**2, x * x, ag.maximum(0, x)
    >>> [symbol_of(viz.trace(y).root) for y in ys]
    ['+1', '1−x', '1/x', 'x²', '×', 'max(0,x)']
    """
    assert wire.gate is not None
    if wire.gate.slices and "key" in wire.params:
        key = wire.params["key"]
        return f"[{', '.join(map(subscript, key if isinstance(key, tuple) else (key,)))}]".replace(
            "-", MINUS
        )
    constants = [
        None
        if operand is not None or size(seen) != 1
        else constant(seen if type(seen) is float else np.ravel(seen)[0])
        for operand, seen in zip(wire.inputs, wire.seen)
    ]
    if not numbers and wire.constant_names:
        constants = [text and (name or text) for name, text in zip(wire.constant_names, constants)]
    return spell(wire.gate, constants)


def subscript(key: Any) -> str:
    """One part of an index, as it is written between the brackets."""
    if isinstance(key, slice):
        parts = ["" if part is None else str(part) for part in (key.start, key.stop, key.step)]
        return ":".join(parts[: 2 + bool(parts[2])])
    if isinstance(key, (np.ndarray, list, tuple)) and np.ndim(key):
        return "mask" if np.asarray(key).dtype == bool else "ids"
    return "…" if key is Ellipsis else str(key)


def detail_of(wire: TracedWire) -> str:
    """The axis that a gate works along, where its input has several to choose from."""
    axis = wire.params.get("axis")
    if axis is None:
        return ""
    axes = np.atleast_1d(axis)
    if not 0 < len(axes) < np.ndim(wire.seen[0]):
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
    if not gate.infix or len(known) == 2:
        letters = iter("xyzuvw" * len(constants))
        return f"{symbol}({','.join(text or next(letters) for text in constants)})"
    (number,) = known
    negative, first = number.startswith(MINUS), constants[0] is not None
    bracketed = f"({number})" if negative else number
    if gate is POWER:
        if first:
            return f"{bracketed}^x"
        return f"x{number.translate(RAISED)}" if number.lstrip(MINUS).isdigit() else f"x^{number}"
    if gate is ADD and negative:
        return number
    if first and not gate.commutes:
        return f"{number}{'/' if gate is DIV else symbol}x"
    if gate is SUB:
        return f"x{symbol}{bracketed}" if negative else f"{symbol}{number}"
    return symbol + number
