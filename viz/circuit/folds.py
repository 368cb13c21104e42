"""Folds: gates that are drawn as one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from ..traces.operations import DOT
from ..traces.trace import TracedGroup, TracedWire
from .inscriptions import detail_of, symbol_of
from .part import Part

BEYOND = "the rest"  # written on the fold that stands for all that follows the group in view


@dataclass(eq=False)
class Fold:
    """Gates that are drawn as one. `group` is the open group around them."""

    kind: str
    symbol: str
    group: TracedGroup | None
    detail: str = ""
    closed: TracedGroup | None = None
    ordered: bool = False  # whether its gates' first operands stay apart from their second
    turn: int = 0  # which of several groups of one name it is
    calls: int = 1  # how many closed groups it stands for
    matrices: frozenset[Any] = frozenset()  # the matrices of scalar weights that it reads

    @property
    def sort(self) -> str:
        """The same for closed groups that are alike, such as "step" for "step 3"."""
        group = self.closed
        return group.kind or group.name.rstrip("0123456789 #=") if group else ""

    def port(self, wire: TracedWire, index: int) -> int:
        """Which input of an `ordered` fold an operand of one of its gates counts as."""
        return index // (len(wire.inputs) // 2 or 1) if wire.gate is DOT else index


Folds = dict[TracedWire, Fold]


def close_groups(
    part: Part, closed: set[TracedGroup], twins: Mapping[TracedGroup, TracedGroup]
) -> Folds:
    """A fold for each outermost group of `closed`, which a group shares with its twin."""
    shut: dict[TracedGroup | None, Fold] = {}
    for group in part.groups:
        twin = twins.get(group, group)
        if group.parent in shut:
            shut[group] = shut[group.parent]
        elif twin in shut:
            shut[group] = shut[twin]
            shut[group].calls += 1
        elif group in closed:
            around = group.parent and twins.get(group.parent, group.parent)
            shut[group] = Fold("group", group.name, around, closed=group)
            shut[group].turn = part.trace.turns[group]
            if part.trace.lists:
                shut[group].matrices = part.vectors.matrices_of(group)
    calls = Counter[Any](twins.values())
    for fold in set(shut.values()):
        if fold.calls > calls.get(fold.group, 1):  # more than once in each call around it
            fold.kind, fold.detail = "repeat", f"{fold.calls:,} times"
    inside = part.order if shut else ()
    folds = {wire: shut[wire.group] for wire in inside if wire.group in shut and wire.gate}
    folds.update(dict.fromkeys(part.beyond, Fold("rest", "⋯", None, BEYOND)))
    return folds


def fold_results(part: Part, folds: Folds) -> Folds:
    """One fold for each gate with several results, which share what it sends back."""
    more: Folds = {}
    for wire in filter(attrgetter("first_result"), part.order):
        first = wire.first_result
        if first and wire not in folds and first not in folds:
            fold = Fold("split", symbol_of(first), first.group, detail_of(first), ordered=True)
            more[wire] = more.setdefault(first, fold)
    return folds | more if more else folds
