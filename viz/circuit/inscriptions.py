"""What is written on a gate, with its constants folded in: ×2, +1, 1/x, x²."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from ..traces.numbers import MINUS, constant, size
from ..traces.operations import Operation
from ..traces.trace import TracedWire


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
        parts = map(subscript, key if isinstance(key, tuple) else (key,))
        return f"[{', '.join(parts)}]".replace("-", MINUS)
    if None not in wire.inputs:
        return str(wire.gate.symbol)
    constants = [
        None if is_drawn(wire, at) else constant(seen if type(seen) is float else np.ravel(seen)[0])
        for at, seen in enumerate(wire.seen)
    ]
    if not numbers and wire.constant_names:
        constants = [text and (name or text) for name, text in zip(wire.constant_names, constants)]
    return spell(wire.gate, constants)


def subscript(key: Any) -> str:
    """One part of an index, as it is written between the brackets."""
    if isinstance(key, slice):
        parts = (key.start, key.stop) if key.step is None else (key.start, key.stop, key.step)
        return ":".join("" if part is None else str(part) for part in parts)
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
    return f"{'axis' if len(axes) == 1 else 'axes'} {','.join(map(str, axes))}"


def spell(gate: Operation, constants: Sequence[str | None]) -> str:
    """`gate` with the text of each constant operand, and None for each wire."""
    symbol = str(gate.symbol)
    known = [text for text in constants if text is not None]
    if not known:
        return symbol
    if len(known) == 1 and (gate.inscription or gate.infix):
        number, first = known[0], constants[0] is not None
        if gate.inscription:
            return gate.inscription(number, first)
        return f"{number}{symbol}x" if first and not gate.commutes else symbol + number
    letters = cycle("xyzuvw")
    return f"{symbol}({','.join(text or next(letters) for text in constants)})"
