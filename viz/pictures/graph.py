"""The engine's graph with what a picture needs beside it: gradients, names and groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ...autograd import Node
from ...autograd.backward import all_gradients
from ...autograd.dot import DOT
from ...autograd.node import topological_order
from ...autograd.scope import Group
from .names import caller_arrays, caller_names


@dataclass(eq=False)
class Fold:
    """Gates that are drawn as one. `group` is the open group around them."""

    kind: str
    symbol: str
    group: Group | None
    detail: str = ""
    closed: Group | None = None
    ordered: bool = False  # whether its gates' first operands stay apart from their second

    def port(self, node: Node, index: int) -> int:
        """Which of the fold's inputs an operand of one of its nodes counts as."""
        if not self.ordered:
            return 0
        return index // (len(node.inputs) // 2 or 1) if node.gate is DOT else index


class Graph:
    """Everything behind `root`. `gradients` is True (compute them), False or "stored"."""

    def __init__(
        self,
        root: Node,
        names: Mapping[Node, str] | None = None,
        gradients: bool | str = True,
        upstream: Any = None,
    ) -> None:
        if not isinstance(root, Node):
            several = isinstance(root, (list, tuple, np.ndarray))
            remedy = "pick one, or add them up" if several else "make the inputs with Value(...)"
            raise TypeError(f"expected one Value or Tensor, got {type(root).__name__}: {remedy}")
        if gradients not in (True, False, "stored"):
            raise ValueError(f'gradients is True, False or "stored"; got {gradients!r}')
        self.root, self.names = root, caller_names() if names is None else names
        self.arrays = caller_arrays() if names is None else {}
        self.notes: list[str] = []
        self.gradient: dict[Node, Any] = {}
        self.stored = gradients == "stored"
        if gradients and not self.stored and (upstream is not None or self._can_start()):
            self.gradient = all_gradients(root, upstream)
        self.order = list(self.gradient) or [
            node for node in topological_order(root) if node.requires_grad or node is root
        ]
        if self.stored:
            self.gradient = {node: node.grad for node in self.order if node.requires_grad}

    def _can_start(self) -> bool:
        try:
            self.root.seed()
        except RuntimeError:
            self.notes.append("No gradients: nothing was recorded, as under no_grad().")
        except ValueError:
            self.notes.append("No gradients: the output is not one number. Pass upstream=.")
        return not self.notes

    def share(self, node: Node, index: int, upstream: Any) -> Any:
        """What `node` sends back to its operand `index`, or None if that takes no gradient."""
        operand = node.inputs[index]
        if upstream is None or operand is None or not operand.requires_grad:
            return None
        if node.rank == 1 and operand.rank == 1:  # plain floats: five times as fast
            try:
                share = node.gate.local(index, node.seen, node.output) * upstream
                if type(share) is float and share == share:
                    return share
            except (ArithmeticError, ValueError, TypeError):
                pass
        return operand.settle(node.share(index, upstream))

    @cached_property
    def groups(self) -> dict[Group, int]:
        """How deep each group lies. Outer groups come before those inside them."""
        depth: dict[Group, int] = {}
        for group in dict.fromkeys(map(attrgetter("group"), self.order)):
            unknown = []
            while group is not None and group not in depth:
                unknown.append(group)
                group = group.parent
            for inner in reversed(unknown):
                depth[inner] = 0 if inner.parent is None else depth[inner.parent] + 1
        return depth

    @cached_property
    def turns(self) -> dict[Group, int]:
        """1, 2, 3... for groups that share a parent and a name, and 0 for one that is alone."""
        seen: Counter[Any] = Counter()
        turns = {}
        for group in self.groups:
            seen[group.parent, group.name] += 1
            turns[group] = seen[group.parent, group.name]
        return {group: n * (seen[group.parent, group.name] > 1) for group, n in turns.items()}

    def path(self, group: Group | None) -> str:
        """The name that picks out one group, as in "MLP#2/layer 1"."""
        parts = []
        while group is not None:
            parts.append(f"{group.name}#{self.turns[group]}" if self.turns[group] else group.name)
            group = group.parent
        return "/".join(reversed(parts))
