"""What a recording knows about a node, kept beside the node so that the node is not changed."""

from __future__ import annotations

import math
import weakref
from typing import Any, Generic, TypeVar

import numpy as np

from ....autograd.scope import Group

Item = TypeVar("Item")


class NodeMark:
    """The group that a node was made in, and the best name that it has had.

    `depth` counts the calls around the variable, and is −1 for an attribute of `self`. The node
    is item `index` of what that variable held, which had `shape`.
    """

    __slots__ = ("depth", "group", "index", "shape", "variable")

    def __init__(self, group: Group | None = None) -> None:
        self.group, self.variable, self.depth = group, "", math.inf
        self.shape: tuple[int, ...] = ()
        self.index = 0

    @property
    def name(self) -> str:
        place = np.unravel_index(self.index, self.shape) if self.shape else ()
        return self.variable + "".join([f"[{at}]" for at in place])

    def offer(
        self, variable: str, depth: float, shape: tuple[int, ...] = (), index: int = 0
    ) -> None:
        """The caller's name wins: `q[0]` says more than `out[0]` inside `linear`. A place in a
        larger collection does not, so `k[0]` stays when `k` is added to a list of keys."""
        if depth >= self.depth:
            return
        brackets = variable.count("[") + len(shape)
        if self.depth == math.inf or brackets <= max(1, self.variable.count("[") + len(self.shape)):
            self.variable, self.depth, self.shape, self.index = variable, depth, shape, index


class ByIdentity(Generic[Item]):
    """A table keyed by objects that need not be hashable. An entry goes when its key does.

    A key with `__slots__` may allow no weak reference. The table then `keeps` it alive, or its
    `id` could pass to another object.
    """

    def __init__(self) -> None:
        self.entries: dict[int, tuple[Any, Item]] = {}
        self.keeps = False

    def get(self, key: Any) -> Item | None:
        entry = self.entries.get(id(key))
        return entry and entry[1]

    def put(self, key: Any, item: Item) -> Item:
        at, table = id(key), weakref.ref(self)

        def forget(_: Any) -> None:
            if (alive := table()) is not None:
                alive.entries.pop(at, None)

        weak = bool(type(key).__weakrefoffset__)
        self.keeps |= not weak
        self.entries[at] = weakref.ref(key, forget) if weak else key, item
        return item
