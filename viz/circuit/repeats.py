"""Folding what has no group of its own: repeats, long sums, and all that is far from the output.

Each function takes the folds made so far and gives coarser ones. A *unit* is a fold, or a gate's
node that is in none.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from ..traces.numbers import constant
from ..traces.operations import ADD, DOT
from ..traces.trace import Trace, TracedGroup, TracedWire
from .folds import Fold
from .inscriptions import spell

MOST_UNITS = 200_000  # in which repeats are looked for
MOST_SORTS = 2_000  # of unlike units; what lies behind that many is never shown
FEWEST = 5  # copies that make a repeat
SHORTEST = 4  # steps that are worth hiding
WIDE = 8  # inputs of a gate that can still be told apart
NEAR_STEPS = 11  # gates in a row that a cut keeps; a bulky one counts twice

Folds = dict[TracedWire, Fold]


class _Units:
    def __init__(self, trace: Trace, folds: Folds) -> None:
        self.folds, self.last = folds, folds.get(trace.root, trace.root)
        self.loose = [node for node in trace.order if node.gate and node not in folds]
        self.fed: dict[Fold, dict[Any, None]] = {fold: {} for fold in dict.fromkeys(folds.values())}
        for node, fold in folds.items():
            for operand in node.inputs:
                if operand is not None and operand.gate and folds.get(operand) is not fold:
                    self.fed[fold][folds.get(operand, operand)] = None
        read = chain.from_iterable(map(attrgetter("inputs"), self.loose))
        self.readers = Counter(map(lambda x: folds.get(x, x), read) if folds else read)  # noqa: C417
        self.readers.update(chain.from_iterable(self.fed.values()))

    def sources(self, unit: Any) -> list[tuple[int, Any]]:
        """The units that `unit` reads, each with the operand that it is."""
        if isinstance(unit, Fold):
            return [(0, source) for source in self.fed[unit]]
        operands = enumerate(unit.inputs)
        return [(at, self.folds.get(x, x)) for at, x in operands if x is not None and x.gate]

    def backwards(self) -> Iterator[Any]:
        """The units, nearest the output first, each after all that read it."""
        queue, met = deque([self.last]), Counter()
        while queue:
            yield (unit := queue.popleft())
            for _, source in self.sources(unit):
                met[source] += 1
                if met[source] == self.readers[source] and source is not self.last:
                    queue.append(source)

    def merged(self, into: dict[Any, Fold]) -> Folds:
        folds = {node: into.get(fold, fold) for node, fold in self.folds.items()}
        return folds | {unit: fold for unit, fold in into.items() if isinstance(unit, TracedWire)}


def fold_splits(trace: Trace, folds: Folds) -> Folds:
    """Several slices of one tensor are one gate, rather than a fork whose shares are mostly 0."""
    slices: dict[Any, list[TracedWire]] = defaultdict(list)
    for node in trace.order:
        if node.gate and node.gate.slices and node not in folds:
            slices[node.inputs[0], node.group].append(node)
    slices = {key: nodes for key, nodes in slices.items() if len(nodes) >= 3}
    readers = Counter(x for node in trace.order for x in node.inputs) if slices else {}
    for (whole, group), nodes in slices.items():
        fused = whole.gate and whole.gate.linear_layer and whole.group is group
        if fused and readers[whole] == len(nodes):  # all of a recurrent cell's Wx + b at once
            folds |= dict.fromkeys([whole, *nodes], Fold("split", whole.gate.symbol, group))
        else:
            folds |= dict.fromkeys(nodes, Fold("split", "split", group))
    return folds


def fold_repeats(
    trace: Trace, folds: Folds, opened: set[TracedGroup], ends: int, mixed: bool
) -> Folds:
    """Fold long runs of like groups but for `ends` at each end, then like gates side by side."""
    if len(trace.order) - len(folds) > MOST_UNITS:
        return folds
    units = _Units(trace, folds)
    alike: dict[Any, set[Fold]] = defaultdict(set)
    for fold in units.fed:
        if fold.group not in opened:
            alike[fold.group, (mixed and fold.closed is not None) or _sort_of(fold)].add(fold)
    for run in sorted(alike.values(), key=len, reverse=True)[:WIDE]:
        middle = _middle(units, run, ends) if len(run) >= 2 * ends + SHORTEST else None
        if middle:
            units = _Units(trace, units.merged(middle))
    return units.merged(_side_by_side(units, opened))


def _sort_of(unit: Any) -> Any:
    if isinstance(unit, Fold):
        group = unit.closed
        return group.kind or group.name.rstrip("0123456789 #=") if group else unit
    constants = tuple(x is None for x in unit.inputs) if len(unit.inputs) <= WIDE else ()
    return unit.gate, constants


def _middle(units: _Units, run: set[Fold], ends: int) -> dict[Any, Fold]:
    """One fold for the inner steps of a chain of like groups, and what lies between them."""
    order = list(units.backwards())[::-1]
    step: dict[Any, int] = {}
    for unit in order:
        step[unit] = max((step.get(x, 0) for _, x in units.sources(unit)), default=0) + (
            unit in run
        )
    steps = max(step.values())
    inner = [unit for unit in order if unit in run and ends < step[unit] <= steps - ends]
    if steps < 2 * ends + SHORTEST:
        return {}
    after, before = set(inner), set(inner)
    for unit in order:
        if any(source in after for _, source in units.sources(unit)):
            after.add(unit)
    for unit in reversed(order):
        if unit in before:
            before.update(source for _, source in units.sources(unit))
    # A step that is open stays so, and parts those before it from those after it.
    group, part, parts = inner[0].group, {}, defaultdict(list)
    for unit in (unit for unit in order if unit in before and unit in after):
        inside = unit.group is not group
        sources = [
            part[x] + (x.group is not unit.group) for _, x in units.sources(unit) if x in part
        ]
        part[unit] = max(sources, default=0)
        parts[part[unit]] += [] if inside else [unit]
    into: dict[Any, Fold] = {}
    for members in parts.values():
        copies = [unit for unit in members if unit in run]
        into |= dict.fromkeys(members, _many(copies)) if len(copies) > 1 else {}
    return into


def _side_by_side(units: _Units, opened: set[TracedGroup]) -> dict[Any, Fold]:
    """Two units are alike if they do the same and are read by like units in the same way.

    A chain of + counts as one sum, whose terms are all read in the same way.
    """
    read_by: dict[Any, set[tuple[int, int]]] = defaultdict(set)
    numbers: dict[Any, int] = {}
    copies: dict[int, list[Any]] = defaultdict(list)
    links: dict[int, list[Any]] = defaultdict(list)  # the other + gates of each sum
    joins: dict[Any, int] = {}
    for unit in units.backwards():
        if len(numbers) > MOST_SORTS:
            break
        if unit in joins:
            number = joins[unit]
            links[number].append(unit)
        else:
            key = _sort_of(unit), unit.group, frozenset(read_by.pop(unit, ()))
            number = numbers.setdefault(id(unit) if unit.group in opened else key, len(numbers))
            copies[number].append(unit)
        adds = _adds(unit)
        for at, source in units.sources(unit):
            read_by[source].add((number, 0 if adds or _wide(unit) else at))
            chained = adds and _adds(source) and source.group is unit.group
            if chained and units.readers[source] == 1 and unit.group not in opened:
                joins[source] = number

    into: dict[Any, Fold] = {}
    for number, members in copies.items():
        first, more = members[0], links[number]
        if len(members) >= FEWEST:
            into |= dict.fromkeys(members + more, _many(members[::-1], summed=bool(more)))
        elif len(more) + 2 >= FEWEST:
            terms = sum(x is not None for unit in members + more for x in unit.inputs) - len(more)
            into |= dict.fromkeys(members + more, Fold("sum", "Σ", first.group, f"{terms:,} terms"))
        elif first.group not in opened:
            into |= {unit: _one_wide(unit) for unit in members if _wide(unit)}
    return into


def _adds(unit: Any) -> bool:
    if isinstance(unit, Fold) or unit.gate is not ADD:
        return False
    return not any([np.any(unit.seen[at]) for at, x in enumerate(unit.inputs) if x is None])


def _wide(unit: Any) -> bool:
    if isinstance(unit, Fold):
        return False
    return len(unit.inputs) >= (FEWEST if unit.gate.joins else WIDE + 1)


def _one_wide(node: TracedWire) -> Fold:
    if node.gate is DOT:
        return Fold("sum", "Σwx", node.group, f"{len(node.inputs) // 2:,} terms", ordered=True)
    return Fold("sum", node.gate.symbol, node.group, f"{len(node.inputs):,} inputs")


def _many(members: list[Any], summed: bool = False) -> Fold:
    first, count = members[0], f"{len(members):,} times"
    if len({_sort_of(unit) for unit in members}) > 1:
        name = f"{first.symbol}…{members[-1].symbol}"
        return Fold("repeat", name, first.group, f"{len(members):,} groups", first.closed)
    if isinstance(first, Fold):
        names = sorted({fold.symbol for fold in members}, key=lambda name: (len(name), name))
        stem = names[0].rstrip("0123456789")
        name = f"{names[0]}…{names[-1].removeprefix(stem)}" if len(names) > 1 else names[0]
        closed = next(fold.closed for fold in members if fold.symbol == names[0])
        return Fold("repeat", name, first.group, count, closed)
    if summed or _wide(first):
        return Fold("repeat", "Σ" if summed else _one_wide(first).symbol, first.group, count)
    constants = []
    for at, operand in enumerate(first.inputs):
        seen = (
            {x for node in members for x in np.ravel(node.seen[at])[:2]} if operand is None else {}
        )
        constants.append(None if not seen else constant(*seen) if len(seen) == 1 else "c")
    return Fold("repeat", spell(first.gate, constants), first.group, count, ordered=True)


def cut(trace: Trace, folds: Folds, opened: set[TracedGroup], most: int) -> Folds:
    """Keep the `most` gates nearest the output, and those in opened groups. Fold the rest."""
    units = _Units(trace, folds)
    near: dict[Any, None] = {}
    steps, gates_kept = {units.last: 1}, 0
    for unit in units.backwards():
        wide = _wide(unit)
        gates_kept += 1 if wide or isinstance(unit, Fold) else 1 + len(unit.inputs) // 3
        if gates_kept > most or steps[unit] > NEAR_STEPS:
            break
        near[unit] = None
        bulky = isinstance(unit, Fold) or unit.is_array
        steps |= {source: steps[unit] + 1 + bulky for _, source in units.sources(unit)}
    if opened:
        near |= dict.fromkeys(unit for unit in [*units.loose, *units.fed] if unit.group in opened)
    rest = Fold("rest", "⋯", None)
    coarser = dict.fromkeys(units.loose, rest)
    coarser |= {node: fold if fold in near else rest for node, fold in folds.items()}
    for unit in near:
        if _wide(unit) and unit.group not in opened:
            coarser[unit] = _one_wide(unit)
        elif isinstance(unit, TracedWire):
            del coarser[unit]
    rest.detail = f"{list(coarser.values()).count(rest):,} gates"
    return coarser
