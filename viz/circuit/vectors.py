"""Recognising the user's own vectors and matrices among many scalar wires."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ..traces.trace import Trace, TracedGroup, TracedList, TracedWire

_KEY = re.compile(r".*\[(['\"])(.+)\1\]")


class Vectors:
    """The lists that were recorded, and those that names such as w[0][1] imply."""

    def __init__(self, trace: Trace) -> None:
        self.order, self.groups = trace.order, trace.groups
        self._matrices: dict[TracedGroup, frozenset[Any]] = {}
        self.lists: dict[TracedWire, list[TracedList]] = defaultdict(list)
        # Outer calls name a list best: what the caller calls q is only x to the function.
        depth = {None: -1} | trace.groups
        known = [x for x in trace.lists if x.group in depth]
        calls = {group.name for group in trace.groups}  # a result is named for its function
        for one in sorted(known, key=lambda x: (-len(x.members), x.name in calls, depth[x.group])):
            for member in one.members:
                self.lists[member].append(one)

    def matrices_of(self, group: TracedGroup) -> frozenset[Any]:
        """The matrices of scalar weights that a group reads, which tell `linear` from `linear`."""
        if not self._matrices:
            read: dict[Any, set[Any]] = defaultdict(set)
            for wire in self.order:
                read[wire.group].update(wire.inputs)
            held = {x: self.matrix_of(x) for x in self.order if not x.gate}
            found = {g: {held.get(x) for x in read[g]} - {None} for g in self.groups}
            for inner in reversed(found):
                if inner.parent is not None:
                    found[inner.parent] |= found[inner]
            self._matrices = {inner: frozenset(keys) for inner, keys in found.items()}
        return self._matrices[group]

    def matrix_of(self, leaf: TracedWire) -> Any:
        """What tells the matrix that holds an input from any other, or None if none does."""
        if not leaf.requires_grad:
            return None
        found = self.lists.get(leaf)
        if found and len(found[0].shape) > 1:
            return found[0].members[0]
        name, indices = split_name(leaf.name)
        return (name, indices[:-2]) if len(indices) > 1 else None

    def find(self, wires: Sequence[TracedWire]) -> TracedList | None:
        """The vector or matrix that `wires` make up, whatever their order."""
        if wires[0].gate is None:
            return _by_names(wires) or self._recorded(wires)
        return self._recorded(wires) or _by_names(wires)

    def _recorded(self, wires: Sequence[TracedWire]) -> TracedList | None:
        """One list, or like lists from several calls as the rows of one."""
        left, rows = set(wires), []
        for wire in wires:
            if wire in left:
                fitting = [x for x in self.lists.get(wire, ()) if left.issuperset(x.members)]
                if not fitting:
                    return None
                alike = [x for x in fitting if rows and x.name == rows[0].name]
                rows.append((alike or fitting)[0])
                left.difference_update(rows[-1].members)
        if len(rows) == 1:
            return rows[0]
        members = tuple(dict.fromkeys(member for row in rows for member in row.members))
        if len(members) != sum(len(row.members) for row in rows):
            return None
        shapes = {row.shape[1:] if row.shape[0] == 1 else row.shape for row in rows}
        shape = (len(rows), *shapes.pop()) if len(shapes) == 1 else (len(members),)
        return TracedList(self._name_of(rows), shape, members)

    def _name_of(self, rows: list[TracedList]) -> str:
        """The name that the rows share, or for a pair such as a key and a value, both names."""
        if len(rows) == 2:
            first, second = (self.lists[row.members[0]][0].name for row in rows)
            if first != second:
                return f"{first}, {second}"
        return rows[0].name if len({row.name for row in rows}) == 1 else ""


def split_name(name: str) -> tuple[str, tuple[int, ...]]:
    """The list that an item is in, and where.

    >>> split_name("state['wte'][3][0]")
    ("state['wte']", (3, 0))
    """
    indices: tuple[int, ...] = ()
    while name.endswith("]"):
        before, bracket, index = name[:-1].rpartition("[")
        if not (bracket and index.isdecimal() and len(index) < 10):
            break
        name, indices = before, (int(index), *indices)
    return name, indices


def own_name(name: str) -> str:
    """A dict's item goes by its key.

    >>> own_name("state['wte']"), own_name("w")
    ('wte', 'w')
    """
    keyed = _KEY.fullmatch(name)
    return keyed[2] if keyed else name


def _by_names(wires: Sequence[TracedWire]) -> TracedList | None:
    """Items of one list: all of it, one row such as w[3], or some rows, which are w[…]."""
    name, first = split_name(wires[0].name)
    places: dict[tuple[int, ...], TracedWire] = {}
    for wire in wires if first else ():
        held_in, place = split_name(wire.name)
        if held_in != name or len(place) != len(first) or place in places:
            return None
        places[place] = wire
    if not places:
        return None
    order, name = sorted(places), own_name(name)
    members = tuple(places[place] for place in order)
    axes = [sorted(set(axis)) for axis in zip(*order)]
    while len(axes) > 1 and len(axes[0]) == 1:
        name += f"[{axes.pop(0)[0]}]"
    rows = [len(list(row)) for _, row in groupby(order, key=lambda place: place[:-1])]
    whole = all(axis[-1] == len(axis) - 1 for axis in axes)
    shape = tuple(map(len, axes))
    if set(rows) != {shape[-1]} or len(rows) * shape[-1] != math.prod(shape):
        whole, shape = False, (len(members),)
    return TracedList(name if whole else f"{name}[…]", shape, members)
