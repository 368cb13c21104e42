"""A Fold: gates that are drawn as one."""

from __future__ import annotations

from dataclasses import dataclass

from ..traces.operations import DOT
from ..traces.trace import TracedGroup, TracedWire


@dataclass(eq=False)
class Fold:
    """Gates that are drawn as one. `group` is the open group around them."""

    kind: str
    symbol: str
    group: TracedGroup | None
    detail: str = ""
    closed: TracedGroup | None = None
    ordered: bool = False  # whether its gates' first operands stay apart from their second

    def port(self, node: TracedWire, index: int) -> int:
        """Which of the fold's inputs an operand of one of its nodes counts as."""
        if not self.ordered:
            return 0
        return index // (len(node.inputs) // 2 or 1) if node.gate is DOT else index
