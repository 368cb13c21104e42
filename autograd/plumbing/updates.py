"""What `w -= step` and its relatives do.

On most nodes they make a new node and rebind the name, as they do on floats. On a weight that
would leave the model as it was. So there they change the weight in place under `no_grad()`, and
raise outside it.

The exception is a sum in a forward pass, `total = bias; total += w * x`, which makes a new node.
Under `no_grad()` that is a `+=` in a module's call, one that adds what was computed from weights,
or one on a line that has made a sum while recording. Any other `w += node` there raises.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from ..scope import Group, active_group, is_recording

_lines_that_sum: set[tuple[CodeType, int]] = set()


def _in_place(compute: Callable[[Any, Any], Any], symbol: str) -> Callable[[Any, Any], Any]:
    def update(node: Any, other: Any) -> Any:
        if node.gate is not None and not node.is_array:  # a computed Value, which is never a weight
            return compute(node, other)
        detached = node.is_array and node.is_detached_weight
        if symbol == "+" and isinstance(other, InPlace) and is_recording():
            _lines_that_sum.add(_calling_line())
        if not (node.is_weight or detached) or (symbol == "+" and _is_forward_sum(node, other)):
            result = compute(node, other)
            if node.gate is None and node.requires_grad and not is_recording():
                _keep_trainable(node, result)
            return result
        if detached:
            raise RuntimeError(
                f"`.detach()` gives a copy, so `{symbol}=` on it would not change the weight. To "
                f"train, write `w.data {symbol}= ...`. To compute, write `y = copy {symbol} ...`"
            )
        if is_recording():
            w = "p" if node.is_parameter else "w"
            raise RuntimeError(
                f"`{w} {symbol}= ...` on a weight or parameter would make a new node and leave the "
                f"model as it was. To train, write `{w}.data {symbol}= ...` (as in `{w}.data -= "
                f"0.1 * {w}.grad`) or put the line inside `with ag.no_grad():`. To compute, write "
                f"`y = {w} {symbol} ...`"
            )
        node.overwrite(compute(node, other))
        return node

    return update


def _keep_trainable(leaf: Any, result: Any) -> None:
    """A leaf that is scaled or moved before its first gradient can still learn afterwards."""
    if isinstance(result, InPlace):
        result.label, result.requires_grad = leaf.label, True  # pyright: ignore


def _is_forward_sum(weight: Any, other: Any) -> bool:
    """Whether `weight += other` starts a sum, as against taking a step of training."""
    in_module, has_read_grad = _surroundings()
    if in_module and not has_read_grad:
        return True
    if weight.is_parameter or not isinstance(other, InPlace):
        return False
    if is_recording():
        return True
    if not has_read_grad and (_comes_from_weights(other) or _calling_line() in _lines_that_sum):
        return True
    raise RuntimeError(
        "`w += node` under no_grad() could change the weight or start a sum. To train, write "
        "`w -= ...` or `w.data += ...`. To compute, write `total = w + ...`"
    )


def _comes_from_weights(node: Any) -> bool:
    return node.is_weight or "from weights" in node.marks


def _calling_line() -> tuple[CodeType, int]:
    """The line of the user's code that has the `+=`."""
    frame: Any = sys._getframe(2)
    while frame.f_globals is globals():
        frame = frame.f_back
    return frame.f_code, frame.f_lineno


def _surroundings() -> tuple[bool, bool]:
    """Whether this code runs in a module's call, and whether it has read a `.grad` there.

    It looks outwards as far as the nearest module's call or `no_grad()` block.
    """
    group, has_read_grad = active_group(), False
    while group is not None:
        has_read_grad = has_read_grad or group.read_grad
        if type(group) is Group and (group.kind or not group.recording):
            return bool(group.kind), has_read_grad
        group = group.parent
    return False, has_read_grad


class InPlace:
    __slots__ = ()
    __iadd__, __isub__ = _in_place(operator.add, "+"), _in_place(operator.sub, "-")
    __imul__, __itruediv__ = _in_place(operator.mul, "*"), _in_place(operator.truediv, "/")
    __ipow__, __imatmul__ = _in_place(operator.pow, "**"), _in_place(operator.matmul, "@")
