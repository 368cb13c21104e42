"""Which operand applies a gate, when a Value meets a Tensor or a symbol."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar


class Interpreter:
    """Something that gives a gate its own meaning: a Value records it, a symbol spells it.

    When the operands of a gate are of several kinds, the one of highest `rank` applies it.
    """

    __slots__ = ()
    rank: ClassVar[int] = 3

    def apply(self, gate: Any, operands: Sequence[Any]) -> Any:
        raise NotImplementedError


def leader_of(operands: Sequence[Any]) -> Interpreter | None:
    """The operand that applies a gate, or None if all are bare numbers and arrays."""
    leader = None
    for operand in operands:
        if isinstance(operand, Interpreter) and (leader is None or operand.rank > leader.rank):
            leader = operand
    return leader
