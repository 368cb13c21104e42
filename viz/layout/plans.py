"""Plans: the ways to fold a trace, from most detail to least."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..circuit.blocks import fold_blocks, fold_reshapes, fold_unchanged
from ..circuit.build import assemble, overlaid
from ..circuit.circuit import Circuit
from ..circuit.folds import Fold, Folds, close_groups, fold_results
from ..circuit.part import Part
from ..circuit.repeats import fold_repeats, fold_splits, keep_nearest
from ..circuit.twins import find_twins
from ..traces.operations import DOT
from ..traces.trace import TracedGroup, TracedWire

MANY, MANY_BOXES, DEEPEST = 150, 40, 6  # more gates, boxes or levels than these are never readable

Twins = dict[TracedGroup, TracedGroup]


class Plan(NamedTuple):
    """Groups `depth` deep and deeper are closed.

    With `ends`, repeats fold too, and a run of groups keeps that many at each end; they need not
    be alike if it is `mixed`. With `overlay`, the calls of one function are drawn as one.
    With `nearest`, only that many gates stay, those nearest the output.
    """

    depth: int
    ends: int = 0
    mixed: bool = False
    overlay: bool = False
    nearest: int = 0

    @property
    def shows_all(self) -> bool:
        return self.depth > DEEPEST


class Planner:
    """Folds one part of a trace by any plan, given the groups that the user opens and closes."""

    def __init__(self, part: Part, opened: set[TracedGroup], closed: set[TracedGroup]) -> None:
        self.part, self.opened, self.closed = part, opened - closed, closed
        self.outer = {group.parent for group in part.groups}
        self.stay_open = set(self.opened)
        for group in reversed(part.groups):
            if group in self.stay_open and group.parent:
                self.stay_open.add(group.parent)

    @cached_property
    def twins(self) -> Twins:
        return find_twins(self.part) if self.part.trace.lists else {}

    def singled_out(self) -> list[TracedGroup]:
        """The outermost calls that the user opens or closes while leaving their twins alone."""
        found: dict[TracedGroup, None] = {}
        for picked in filter(None, (self.stay_open, self.closed)):
            left = {first for group, first in self.twins.items() if group not in picked}
            found |= {x: None for x, first in self.twins.items() if x in picked and first in left}
        return [group for group in found if group.parent not in found]

    def plans(self, overlays: bool = True) -> Iterator[Plan]:
        """From most detail to least: inner groups close before outer ones."""
        groups, twins = self.part.groups, self.twins if overlays else {}
        # How many groups there are at each depth, and how many once twins are drawn as one.
        levels = Counter(depth for depth in groups.values() if depth >= 0)
        once = Counter(depth for group, depth in groups.items() if twins.get(group, group) is group)
        shallowest = min((groups[x] for x in twins if twins[x] is not x), default=math.inf)
        if len(self.part.order) <= 4 * MANY or self.closed:
            yield Plan(len(levels) + DEEPEST + 1)
        for depth in range(min(len(levels), DEEPEST), -1, -1):
            few_boxes = sum(levels[above] for above in range(depth)) <= MANY_BOXES
            overlay = shallowest < depth
            if few_boxes and depth < len(levels) and not overlay:
                yield Plan(depth)
            if overlay and sum(once[above] for above in range(depth)) <= MANY_BOXES:
                yield Plan(depth, ends=2, overlay=True)
            if few_boxes:
                yield Plan(depth, ends=2)
                if levels[depth] > 5:
                    yield Plan(depth, ends=1)
                if levels[depth] > 9 and depth:
                    yield Plan(depth, ends=3, mixed=True)
            if shallowest == depth:  # all the calls as one card
                yield Plan(depth, ends=2, overlay=True)

    def folds(self, plan: Plan) -> Folds:
        """Close the plan's groups, and then fold what is left, each step coarser than the last."""
        part, twins = self.part, self.twins if plan.overlay else {}
        if self.opened and part.trace.lists and not plan.shows_all:  # what opens has vectors too
            plan = plan._replace(ends=plan.ends or 2)
        shut = {group for group, depth in part.groups.items() if depth >= plan.depth}
        if shut:  # a plain layer beside a block that is open closes as those inside the block do
            shut |= {x for x, depth in part.groups.items() if x.kind and depth >= 0} - self.outer
        if not plan.shows_all:
            shut |= {x for x, depth in part.groups.items() if x.kind == "Loss" and depth >= 0}
        folds = close_groups(part, self.closed | (shut - self.stay_open), twins)
        folds = fold_splits(part, fold_results(part, folds))
        if not plan.shows_all:
            folds = fold_unchanged(part, fold_blocks(part, folds, bool(plan.ends), self.opened))
            folds = fold_reshapes(part, folds)
        if plan.ends:
            folds = fold_repeats(part, folds, self.in_full(twins), plan.ends, plan.mixed, twins)
        return keep_nearest(part, folds, self.opened, plan.nearest) if plan.nearest else folds

    def in_full(self, twins: Twins) -> set[TracedGroup]:
        """The opened groups whose gates stay apart. Recorded functions open a level at a time."""
        if not self.part.trace.lists:
            return self.opened
        return self.opened - self.outer - set(twins)

    def circuit(self, plan: Plan, folds: Folds) -> Circuit | None:
        """None if the plan lays calls over each other that cannot be."""
        if not plan.overlay:
            return assemble(self.part, folds)
        return overlaid(self.part, folds, self.twins)


def count_gates(part: Part, folds: Mapping[TracedWire, Fold], enough: int) -> int:
    """How many gates there would be. Stops counting once there are more than `enough`."""
    count = len(set(folds.values()))
    for wire in part.order:
        if wire.gate and wire not in folds:
            # A dot gate opens into a × for each pair, and a gate with many inputs takes more room.
            count += 1 + len(wire.inputs) // (2 if wire.gate is DOT else 4)
            if count > enough:
                break
    return count
