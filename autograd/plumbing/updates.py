"""What `w -= step` and its relatives do.

On most nodes they make a new node and rebind the name, as they do on floats. On a weight that
would leave the model as it was. So there they change the weight in place under `no_grad()`, and
raise outside it. The exception is a sum in a forward pass, `total = bias; total += w * x`, which
makes a new node. Where a `+=` under `no_grad()` could be either, it raises.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ..scope import Group, active_group, is_recording


def _in_place(compute: Callable[[Any, Any], Any], symbol: str) -> Callable[[Any, Any], Any]:
    def update(node: Any, other: Any) -> Any:
        if not node.is_weight or (symbol == "+" and _is_forward_sum(node, other)):
            result = compute(node, other)
            if node.gate is None and node.requires_grad and not is_recording():
                _pass_on(node, result)
            return result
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


def _pass_on(leaf: Any, result: Any) -> None:
    """A leaf that is scaled or moved before its first gradient can still learn afterwards."""
    if isinstance(result, InPlace):
        result.label, result.requires_grad = leaf.label, True  # pyright: ignore


def _is_forward_sum(weight: Any, other: Any) -> bool:
    """Whether `weight += other` starts a sum, as against taking a step of training."""
    in_module, stepping = _surroundings()
    if in_module and not stepping:
        return True
    if weight.is_parameter or not isinstance(other, InPlace):
        return False
    if not is_recording() and (stepping or not _adds_a_models_term(weight, other)):
        raise RuntimeError(
            "`w += node` under no_grad() could change the weight or start a sum. To train, write "
            "`w -= ...` or `w.data += ...`. To compute, write `total = w + ...`"
        )
    return True


def _adds_a_models_term(weight: Any, other: Any) -> bool:
    """True for `bias += w * x` and `table[token] += position`, and False for `w += noise`."""
    return other.is_weight or "from weights" in other.marks or "weight" not in weight.marks


def _surroundings() -> tuple[bool, bool]:
    """Whether this code runs in a module's call, and whether it has read a `.grad` there.

    A `no_grad()` block is surroundings of its own, even inside a module.
    """
    group, stepping = active_group(), False
    while group is not None:
        stepping = stepping or hasattr(group, "read_grad")
        if type(group) is Group and (group.kind or not group.recording):
            return bool(group.kind), stepping
        group = group.parent
    return False, stepping


class InPlace:
    __slots__ = ()
    __iadd__, __isub__ = _in_place(operator.add, "+"), _in_place(operator.sub, "-")
    __imul__, __itruediv__ = _in_place(operator.mul, "*"), _in_place(operator.truediv, "/")
    __ipow__, __imatmul__ = _in_place(operator.pow, "**"), _in_place(operator.matmul, "@")
