"""Choosing what to show of a large trace: the most detail that is still readable."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from ..circuit import repeats
from ..circuit.build import assemble
from ..circuit.circuit import Circuit
from ..circuit.folds import Fold
from ..traces.numbers import size
from ..traces.operations import DOT
from ..traces.trace import Trace, TracedGroup, TracedWire
from .labels import MOST_NUMBERS, Look
from .levels import Level, lay_out
from .straight import is_step
from .wrapping import WIDEST, WIDTH

FEW = 40  # gates that are always shown, unless they have groups to fold into
BY_HAND = 12  # gates in an example that is worked on a blackboard
MANY, MANY_BOXES, DEEPEST = 150, 40, 6  # more than these is never readable
HEIGHT = WIDTH
NEARLY = 1.5  # times that size is still better than showing next to nothing
UNROLLED = 2.0  # the same, for a row of time steps


class Plan(NamedTuple):
    """Groups `depth` deep and deeper are closed.

    With `ends`, repeats fold too, and a run of groups keeps that many at each end; they need not
    be alike if it is `mixed`. With `cut`, only that many gates stay, those nearest the output.
    """

    depth: int
    ends: int = 0
    mixed: bool = False
    cut: int = 0


class Choice(NamedTuple):
    """A plan and its circuit. `level` is the layout with the default look, if one was made."""

    plan: Plan
    circuit: Circuit
    level: Level | None = None

    @property
    def excess(self) -> float:
        """How many times too large the picture is."""
        if self.level is None:
            return math.inf
        return max(self.level.length / WIDTH, (self.level.bottom - self.level.top) / HEIGHT)

    @property
    def nearly_fits(self) -> bool:
        return self.excess <= (UNROLLED if any(map(is_step, self.circuit.gates)) else NEARLY)


def choose(trace: Trace, closed: set[TracedGroup]) -> Choice:
    """The first plan that fits. One that hides nearly all loses to one that nearly fits."""
    misses: list[Choice] = []
    plan, folds = Plan(0), {}
    for plan in _plans(trace, closed):
        if plan.mixed and any(miss.nearly_fits for miss in misses):
            continue  # two rows of layers say more than a fold of unlike ones
        folds = folds_for(trace, plan, set(), closed)
        if count_gates(trace, folds, MANY) > MANY:
            continue
        circuit = assemble(trace, folds)
        small = len(circuit.gates) <= FEW and plan.depth > DEEPEST
        if small and not trace.groups:
            return Choice(plan, circuit)
        choice = _measured(plan, circuit)
        if small and choice.nearly_fits and _is_worked_by_hand(circuit):
            return choice
        if choice.excess <= (WIDEST / WIDTH if small else 1):
            if any(miss.nearly_fits for miss in misses) and _hides_most(trace, folds):
                break
            return choice
        if choice.nearly_fits or small:
            misses.append(choice)
    if misses:
        return min(misses, key=lambda miss: (not miss.nearly_fits, miss.excess))
    cuts = (  # of the last plan, which folds the most
        _measured(plan._replace(cut=kept), assemble(trace, repeats.cut(trace, folds, set(), kept)))
        for kept in (24, 8, 1)
    )
    return next(choice for choice in cuts if choice.excess <= 1.25 or choice.plan.cut == 1)


def _measured(plan: Plan, circuit: Circuit) -> Choice:
    """If closed groups are still too large, it may help to show each tensor as its range."""
    if not _may_fit(circuit):
        return Choice(plan, circuit)
    choice = Choice(plan, circuit, lay_out(circuit, Look()))
    tensors = any(wire.count == 1 and size(wire.value) > 1 for wire in circuit.wires)
    if choice.excess > 1 and plan.depth <= DEEPEST and tensors:
        brief = replace(circuit, brief=True)
        other = Choice(plan, brief, lay_out(brief, Look()))
        return other if other.excess <= max(1, 0.95 * choice.excess) else choice
    return choice


def _is_worked_by_hand(circuit: Circuit) -> bool:
    """Such a circuit is drawn for its numbers, so two rows of them are better than any fold."""
    tiny = all(size(wire.value) <= MOST_NUMBERS**2 for wire in circuit.wires)
    unrolled = any(box.is_step for box in circuit.boxes)  # better as a row of cards
    return tiny and len(circuit.gates) <= BY_HAND and not unrolled


def _may_fit(circuit: Circuit) -> bool:
    """A count, which spares laying out a circuit that is far too long or too tall."""
    depth = circuit.depths()
    abreast = Counter(depth[branch.gate] for branch in circuit.branches)
    least = max(80 * max(depth.values()) / WIDTH, 22 * max(abreast.values(), default=0) / HEIGHT)
    return least <= UNROLLED and abreast.total() <= 3 * MANY


def _hides_most(trace: Trace, folds: Mapping[TracedWire, Fold]) -> bool:
    """Whether one closed group holds most of what is in groups."""
    sizes = Counter(fold for fold in folds.values() if fold.kind == "group")
    grouped = sum(node.group is not None for node in trace.order)
    return 2 * max(sizes.values(), default=0) > grouped


def _plans(trace: Trace, closed: set[TracedGroup]) -> Iterator[Plan]:
    """From most detail to least: inner groups close before outer ones."""
    levels = Counter(trace.groups.values())
    if len(trace.order) <= 4 * MANY or closed:
        yield Plan(len(levels) + DEEPEST + 1)
    for depth in range(min(len(levels), DEEPEST), -1, -1):
        if sum(levels[above] for above in range(depth)) <= MANY_BOXES:
            if depth < len(levels):
                yield Plan(depth)
            yield Plan(depth, ends=2)
            if levels[depth] > 5:
                yield Plan(depth, ends=1)
            if levels[depth] > 9 and depth:
                yield Plan(depth, ends=3, mixed=True)


def folds_for(
    trace: Trace, plan: Plan, opened: set[TracedGroup], closed: set[TracedGroup]
) -> dict[TracedWire, Fold]:
    folds = repeats.fold_splits(trace, close_groups(trace, plan, opened, closed))
    if plan.ends:
        folds = repeats.fold_repeats(trace, folds, opened, plan.ends, plan.mixed)
    return repeats.cut(trace, folds, opened, plan.cut) if plan.cut else folds


def close_groups(
    trace: Trace, plan: Plan, opened: set[TracedGroup], closed: set[TracedGroup]
) -> dict[TracedWire, Fold]:
    stay_open = set(opened)
    for group in reversed(trace.groups):
        if group in stay_open and group.parent:
            stay_open.add(group.parent)
    shut: dict[TracedGroup | None, Fold] = {}
    for group, depth in trace.groups.items():
        too_deep = depth >= plan.depth or (group.kind == "Loss" and plan.depth <= DEEPEST)
        if group.parent in shut:
            shut[group] = shut[group.parent]
        elif group in closed or (too_deep and group not in stay_open):
            shut[group] = Fold("group", group.name, group.parent, closed=group)
    if not shut:
        return {}
    return {node: shut[node.group] for node in trace.order if node.group in shut and node.gate}


def count_gates(trace: Trace, folds: Mapping[TracedWire, Fold], enough: int) -> int:
    """How many gates there would be. Stops counting once there are more than `enough`."""
    count = len(set(folds.values()))
    for node in filter(attrgetter("gate"), trace.order):
        if count > enough:
            break
        if node not in folds:
            count += 1 + len(node.inputs) // 2 if node.gate is DOT else 1 + len(node.inputs) // 4
    return count
