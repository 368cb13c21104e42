"""What a reader gives back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..traces.trace import Trace, TracedGroup, TracedWire


@dataclass
class Reading:
    """A Trace, and which of its parts stand for which of the user's objects.

    A public function needs the second only for its options, as for `x` in `paths(f, x)`.
    """

    trace: Trace
    wires: Mapping[Any, TracedWire] = field(default_factory=dict)
    groups: Mapping[Any, TracedGroup] = field(default_factory=dict)
    by_id: Mapping[int, TracedWire] = field(default_factory=dict)  # for nodes that do not hash

    def wire_of(self, node: Any) -> TracedWire | None:
        """The wire of one of the user's nodes, or None if it is not in this graph."""
        if isinstance(node, TracedWire):
            return node if node in self.trace.order else None
        hashed = (wire for held, wire in self.wires.items() if held is node)
        return self.by_id.get(id(node)) or next(hashed, None)

    def inside(self, wanted: Any) -> str | TracedGroup | TracedWire | None:
        """What `inside=` was given: a group's name or path, a group, or a node."""
        if wanted is None or isinstance(wanted, str):
            return wanted
        group = next((group for held, group in self.groups.items() if held is wanted), wanted)
        if isinstance(group, TracedGroup) and group in self.trace.groups:
            return group
        wire = self.wire_of(wanted)
        if wire is None:
            raise ValueError(
                'inside= takes one group, as in "layer 1", or one value that the output depends on'
            )
        return wire

    def picked(self, wanted: Any) -> Any:
        """What `open=` or `close=` was given, with each `ag.group` as the Trace has it."""
        if isinstance(wanted, Iterable) and not isinstance(wanted, str):
            return [self.picked(one) for one in wanted]
        return next((group for held, group in self.groups.items() if held is wanted), wanted)
