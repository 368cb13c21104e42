"""Folding a deep model as its author would sketch it: one block, and how many times it repeats."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..traces.trace import TracedGroup, TracedWire
from .folds import Fold, Folds
from .part import Part
from .repeats import many
from .units import Units, between

FEWEST_BLOCKS = 3  # that are folded, as long as they have layers inside
FEWEST_LAYERS = 6  # in a row that repeats, such as three times Linear and ReLU
LONGEST = 6  # layers in the stretch that repeats


def fold_blocks(part: Part, folds: Folds, layers_too: bool, opened: set[TracedGroup]) -> Folds:
    """Fold closed groups that follow each other and differ only in the values of their weights.

    A block is a group with groups inside it. With `layers_too`, plain layers fold as well.
    """
    outer = {group.parent for group in part.groups}
    closed = [x for x in dict.fromkeys(folds.values()) if x.closed and not x.closed.is_step]
    kinds = Counter((x.group, x.sort) for x in closed if layers_too or x.closed in outer)
    if max(kinds.values(), default=0) < (2 if layers_too else FEWEST_BLOCKS):
        return folds
    weights = _weights(part, folds)
    if not weights:
        return folds
    units = Units(part, folds)
    reads, depth = units.forwards(), {}
    rows: dict[TracedGroup | None, list[Fold]] = defaultdict(list)
    for unit, sources in reads.items():
        depth[unit] = 1 + max((depth.get(x, 0) for x in sources), default=0)
        if type(unit) is Fold and unit.closed and not unit.closed.is_step:
            rows[unit.group].append(unit)
    into: dict[Any, Fold] = {}
    for row in rows.values():
        row.sort(key=depth.__getitem__)
        structures = [(x.sort, sorted(weights.get(x, {}).values())) for x in row]
        for start, period, times in _repeating(structures, LONGEST if layers_too else 1):
            run = row[start : start + period * times]
            of_blocks = period == 1 and run[0].closed in outer and times >= FEWEST_BLOCKS
            held = [weight for fold in run for weight in weights.get(fold, ())]
            in_series = all(depth[a] < depth[b] for a, b in pairwise(run))
            of_layers = layers_too and len(run) >= FEWEST_LAYERS and run[0].group not in opened
            own_weights = held and len(held) == len(set(held))
            if (of_blocks or of_layers) and in_series and own_weights:
                members = between(reads, run)
                alone = all(unit.group is run[0].group and unit not in into for unit in members)
                # A + that brings in a skip connection is no part of a repeating stretch.
                if alone and (period == 1 or all(len(reads[unit]) <= 1 for unit in members)):
                    into |= dict.fromkeys(members, _repeat(run, period))
    return units.merged(into)


def fold_unchanged(part: Part, folds: Folds) -> Folds:
    """A view or slice of a closed group's result that changes nothing goes into that group."""
    more: Folds = {}
    for wire in part.order if folds else ():
        if wire.gate and (wire.gate.reshapes or wire.gate.slices) and wire not in folds:
            source = wire.inputs[0]
            fold = source and (folds.get(source) or more.get(source))
            arrays = type(wire.value) is type(wire.seen[0]) is np.ndarray
            if source and fold and fold.closed and arrays and not wire.cut:
                alone = len(part.trace.readers[source]) == 1
                if alone and np.array_equal(wire.value, wire.seen[0]):
                    more[wire] = fold
    return folds | more if more else folds


def fold_reshapes(part: Part, folds: Folds) -> Folds:
    """Gates in a row that only rearrange an array are one, as in "view, T"."""
    rows: dict[TracedWire, list[TracedWire]] = {}  # by the last wire of each
    for wire in part.order:
        if wire.gate and wire.gate.reshapes and wire not in folds:
            source = wire.inputs[0] or wire
            goes_on = source in rows and source.group is wire.group
            alone = goes_on and len(part.trace.readers[source]) == 1
            rows[wire] = [*rows.pop(source), wire] if alone else [wire]
    more: Folds = {}
    for row in rows.values():
        if len(row) > 1:
            symbols = dict.fromkeys(wire.gate.symbol for wire in row if wire.gate)
            more |= dict.fromkeys(row, Fold("split", ", ".join(symbols), row[0].group))
    return folds | more if more else folds


def _weights(part: Part, folds: Folds) -> dict[Fold, dict[Any, tuple[int, ...]]]:
    """The shape of each tensor, or matrix of scalars, that each fold is trained in."""
    found: dict[Fold, dict[Any, tuple[int, ...]]] = defaultdict(dict)
    for fold in set(folds.values()):
        if fold.matrices:
            found[fold] = dict.fromkeys(fold.matrices, ())
    for wire, fold in folds.items():
        if type(wire.value) is not float:
            found[fold] |= {x: np.shape(x.value) for x in wire.inputs if x and x.trained}
    return found if any(found.values()) else {}


def _repeating(items: list[Any], longest: int) -> Iterator[tuple[int, int, int]]:
    """Where a stretch that repeats starts, how long it is, and how many times it comes."""
    start = 0
    while start < len(items):
        period, times = 1, 1
        for length in range(1, longest + 1):
            stretch, count = items[start : start + length], 1
            while items[start + count * length : start + (count + 1) * length] == stretch:
                count += 1
            if count > 1 and count * length > period * times:
                period, times = length, count
        if times > 1:
            yield start, period, times
        start += period * times


def _repeat(run: list[Fold], period: int) -> Fold:
    if period == 1:
        return many(run)
    name = ", ".join(fold.sort for fold in run[:period])
    return Fold("repeat", name, run[0].group, f"{len(run) // period:,} times", run[0].closed)
