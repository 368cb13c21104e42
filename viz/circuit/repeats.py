"""Folding what has no group of its own: repeats, long sums, and all that is far from the output.

Each function takes the folds made so far and gives coarser ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..traces.numbers import constant
from ..traces.operations import ADD, DOT
from ..traces.summary import Summary, extremes
from ..traces.trace import TracedGroup, TracedWire
from .folds import Fold, Folds
from .inscriptions import spell
from .part import Part
from .units import Units, between

MOST_UNITS = 200_000  # in which repeats are looked for
MOST_SORTS = 2_000  # of unlike units; what lies behind that many is never shown
MOST_RUNS = 8  # of like groups that are tried as chains, the longest first
FEWEST = 5  # copies that make a repeat
SHORTEST = 4  # steps that are worth hiding
WIDE = 8  # inputs of a gate that can still be told apart
NEAR_STEPS = 11  # gates in a row that `keep_nearest` keeps; a fold or a tensor counts twice


def fold_splits(part: Part, folds: Folds) -> Folds:
    """Several slices of one tensor are one gate, rather than a fork whose shares are mostly 0."""
    slices: dict[Any, list[TracedWire]] = defaultdict(list)
    for wire in part.order:
        if wire.gate and wire.gate.slices and wire not in folds:
            slices[wire.inputs[0], wire.group].append(wire)
    more: Folds = {}
    for (whole, group), wires in slices.items():
        if len(wires) < 3:
            continue
        fused = whole and whole.gate and whole.gate.linear_layer and whole.group is group
        if fused and len(part.trace.readers[whole]) == len(wires):  # a recurrent cell's Wx + b
            more |= dict.fromkeys([whole, *wires], Fold("split", whole.gate.symbol, group))
        else:
            more |= dict.fromkeys(wires, Fold("split", "split", group))
    return folds | more if more else folds


def fold_repeats(
    part: Part,
    folds: Folds,
    opened: set[TracedGroup],
    ends: int,
    mixed: bool,
    twins: Mapping[Any, TracedGroup],
) -> Folds:
    """Fold long runs of like groups but for `ends` at each end, then like gates side by side."""
    if len(part.order) - len(folds) > MOST_UNITS:
        return folds
    units = Units(part, folds)
    alike: dict[Any, set[Fold]] = defaultdict(set)
    for fold in units.fed:
        if fold.group not in opened:
            sort = "any group" if mixed and fold.closed else _sort_of(fold)
            alike[fold.group, sort].add(fold)
    for run in sorted(alike.values(), key=len, reverse=True)[:MOST_RUNS]:
        middle = _middle(units, run, ends) if len(run) >= 2 * ends + SHORTEST else None
        if middle:
            units = Units(part, units.merged(middle))
    fewest = 2 if part.trace.lists else FEWEST  # a list of two is still a vector
    return units.merged(_side_by_side(units, opened, twins, fewest))


def _sort_of(unit: Any) -> tuple[Any, Any]:
    """Equal for units that do the same."""
    if type(unit) is Fold:
        return unit.sort if unit.closed else unit, unit.matrices
    inputs = unit.inputs
    has_constants = None in inputs and len(inputs) <= WIDE
    return unit.gate, tuple([x is None for x in inputs]) if has_constants else ()


def _middle(units: Units, run: set[Fold], ends: int) -> dict[Any, Fold]:
    """One fold for the inner steps of a chain of like groups, and what lies between them."""
    reads = units.forwards()
    step: dict[Any, int] = {}  # how many groups of the run lie in a row up to each unit
    for unit, sources in reads.items():
        step[unit] = max((step.get(x, 0) for x in sources), default=0) + (unit in run)
    steps = max(step.values())
    if steps < 2 * ends + SHORTEST:
        return {}
    inner = [unit for unit in reads if unit in run and ends < step[unit] <= steps - ends]
    # A step that is open stays so, and parts those before it from those after it.
    stretch: dict[Any, int] = {}
    stretches: dict[int, list[Any]] = defaultdict(list)
    for unit in between(reads, inner):
        earlier = [stretch[x] + (x.group is not unit.group) for x in reads[unit] if x in stretch]
        stretch[unit] = max(earlier, default=0)
        if unit.group is inner[0].group:
            stretches[stretch[unit]].append(unit)
    into: dict[Any, Fold] = {}
    for members in stretches.values():
        copies = [unit for unit in members if type(unit) is Fold and unit.closed]
        if len(copies) > 1:
            into |= dict.fromkeys(members, many(copies))
    return into


def _side_by_side(
    units: Units, opened: set[TracedGroup], twins: Mapping[Any, TracedGroup], fewest: int
) -> dict[Any, Fold]:
    """Two units are alike if they do the same and are read by like units in the same way.

    A chain of + counts as one sum, whose terms are all read in the same way. Going back from the
    output, each sort of unit gets a number, and what it reads is told that number.
    """
    read_by: dict[Any, set[tuple[int, int]]] = defaultdict(set)
    numbers: dict[Any, int] = {}
    copies: dict[int, list[Any]] = defaultdict(list)
    links: dict[int, list[Any]] = defaultdict(list)  # the other + gates of each sum
    joins: dict[Any, int] = {}  # the sum that a + goes on into
    for unit, sources in units.backwards():
        if len(numbers) > MOST_SORTS:
            break
        group, adds = unit.group, unit in joins or _adds(unit)
        if unit in joins:
            number = joins[unit]
            links[number].append(unit)
        else:
            sort = ADD if adds else _sort_of(unit)
            key = sort, twins.get(group, group), frozenset(read_by.pop(unit, ()))
            number = numbers.setdefault(id(unit) if group in opened else key, len(numbers))
            copies[number].append(unit)
        unordered = adds or _wide(unit)
        for at, source in sources:
            chained = adds and source.group is group and units.readers[source] == 1
            if chained and _adds(source) and group not in opened:
                joins[source] = number
            else:
                read_by[source].add((number, 0 if unordered else at))

    into: dict[Any, Fold] = {}
    for number, members in copies.items():
        first, more = members[0], links[number]
        if len(members) >= fewest:
            made = dict.fromkeys(members + more, many(members[::-1], summed=bool(more)))
        elif len(more) + 2 >= max(fewest, 3) or (more and first.group in twins):
            terms = sum(x is not None for unit in members + more for x in unit.inputs) - len(more)
            made = dict.fromkeys(members + more, Fold("sum", "Σ", first.group, f"{terms:,} terms"))
        elif first.group in twins and type(first) is not Fold:
            made = {first: many(members)}
        elif first.group not in opened:
            made = {unit: _one_wide(unit) for unit in members if _wide(unit)}
        else:
            continue
        for fold in set(made.values()):
            fold.group = twins.get(fold.group, fold.group)
        into |= made
    return into


def _adds(unit: Any) -> bool:
    """Whether this is a + of two wires, or the 0 + x that `sum` begins with."""
    if type(unit) is Fold or unit.gate is not ADD:
        return False
    if None not in unit.inputs:
        return True
    return not any(np.any(extremes(seen)) for x, seen in zip(unit.inputs, unit.seen) if x is None)


def _wide(unit: Any) -> bool:
    if isinstance(unit, Fold):
        return False
    return len(unit.inputs) >= (FEWEST if unit.gate.joins else WIDE + 1)


def _one_wide(wire: TracedWire) -> Fold:
    if wire.gate is DOT:
        return Fold("sum", "Σwx", wire.group, f"{len(wire.inputs) // 2:,} terms", ordered=True)
    assert wire.gate is not None
    return Fold("sum", wire.gate.symbol, wire.group, f"{len(wire.inputs):,} inputs")


def many(members: list[Any], summed: bool = False) -> Fold:
    """One fold for like units, with their count."""
    first, count = members[0], f"{len(members):,} times" if len(members) > 1 else ""
    if isinstance(first, Fold):
        if len({fold.sort for fold in members}) > 1:
            name = f"{first.symbol}…{members[-1].symbol}"
            return Fold("repeat", name, first.group, f"{len(members):,} groups", first.closed)
        count = f"{sum(fold.calls for fold in members):,} times"
        names = sorted({fold.symbol for fold in members}, key=lambda name: (len(name), name))
        stem = names[0].rstrip("0123456789")
        name = f"{names[0]}…{names[-1].removeprefix(stem)}" if len(names) > 1 else names[0]
        closed = min(members, key=lambda fold: (fold.symbol != names[0], fold.turn)).closed
        return Fold("repeat", name, first.group, count, closed)
    if summed or _wide(first):
        return Fold("repeat", "Σ" if summed else _one_wide(first).symbol, first.group, count)
    constants = [None if x else _constant_of(members, at) for at, x in enumerate(first.inputs)]
    symbol = first.gate.symbol if _adds(first) else spell(first.gate, constants)
    return Fold("repeat", symbol, first.group, count, ordered=True)


def _constant_of(gates: list[TracedWire], index: int) -> str:
    """The number that all have as one operand, or "c" if each has its own."""
    seen: set[float] = set()
    for wire in gates:
        number = wire.seen[index]
        if type(number) is float:
            seen.add(number)
        else:
            span = Summary.of(number)
            seen.update((span.low, span.high))
        if len(seen) > 1:
            return "c"
    return constant(*seen)


def keep_nearest(part: Part, folds: Folds, opened: set[TracedGroup], most: int) -> Folds:
    """Keep the `most` gates nearest the output, and those in opened groups. Fold the rest."""
    units = Units(part, folds)
    near: dict[Any, None] = {}
    steps, gates_kept = {units.last: 1}, 0
    for unit, sources in units.backwards():
        wide = _wide(unit)
        gates_kept += 1 if wide or isinstance(unit, Fold) else 1 + len(unit.inputs) // 3
        if gates_kept > most or steps[unit] > NEAR_STEPS:
            break
        near[unit] = None
        length = 2 if isinstance(unit, Fold) or unit.is_array else 1
        steps |= {source: steps[unit] + length for _, source in sources}
    if opened:
        near |= dict.fromkeys(unit for unit in [*units.loose, *units.fed] if unit.group in opened)
    rest = Fold("rest", "⋯", None)
    coarser = dict.fromkeys(units.loose, rest)
    coarser |= {wire: fold if fold in near else rest for wire, fold in folds.items()}
    for unit in near:
        if _wide(unit) and unit.group not in opened:
            coarser[unit] = _one_wide(unit)
        elif isinstance(unit, TracedWire):
            del coarser[unit]
    rest.detail = f"{list(coarser.values()).count(rest):,} gates"
    return coarser
