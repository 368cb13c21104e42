"""The graph that folding works on. A *unit* is a fold, or a gate that is in none."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

from ..traces.trace import TracedWire
from .folds import Fold, Folds
from .part import Part


class Units:
    """A gate is known here by its output's wire."""

    def __init__(self, part: Part, folds: Folds) -> None:
        self.folds, self.last = folds, folds.get(part.root, part.root)
        self.entering = entering = part.entering
        self.loose = [wire for wire in part.order if wire.gate and wire not in folds]
        # What each fold reads. `loose` has the gates in no fold, and `readers` counts readings.
        self.fed: dict[Fold, dict[Any, None]] = {fold: {} for fold in dict.fromkeys(folds.values())}
        for wire, fold in folds.items():
            for x in wire.inputs:
                if x is not None and x.gate and folds.get(x) is not fold and x not in entering:
                    self.fed[fold][folds.get(x, x)] = None
        read = chain.from_iterable(map(attrgetter("inputs"), self.loose))
        self.readers = Counter([folds.get(x, x) for x in read] if folds else read)
        self.readers.update(chain.from_iterable(self.fed.values()))

    def sources(self, unit: Any) -> list[tuple[int, Any]]:
        """The units that `unit` reads, each with the operand that it is."""
        if type(unit) is Fold:
            return [(0, source) for source in self.fed[unit]]
        return [
            (at, self.folds.get(x, x))
            for at, x in enumerate(unit.inputs)
            if x is not None and x.gate and x not in self.entering
        ]

    def backwards(self) -> Iterator[tuple[Any, list[tuple[int, Any]]]]:
        """The units with their sources, nearest the output first, each after all that read it."""
        queue, waiting = deque([self.last]), dict[Any, int]()
        while queue:
            unit = queue.popleft()
            yield unit, (sources := self.sources(unit))
            for _, source in sources:
                waiting[source] = left = waiting.get(source, self.readers[source]) - 1
                if not left and source is not self.last:
                    queue.append(source)

    def forwards(self) -> dict[Any, list[Any]]:
        """What each unit reads, with each unit after those."""
        return {unit: [x for _, x in sources] for unit, sources in [*self.backwards()][::-1]}

    def merged(self, into: dict[Any, Fold]) -> Folds:
        """The folds, once these units have gone `into` larger ones."""
        if not into:
            return self.folds
        folds = {wire: into.get(fold, fold) for wire, fold in self.folds.items()}
        return folds | {unit: fold for unit, fold in into.items() if type(unit) is TracedWire}


def between(reads: dict[Any, list[Any]], chosen: Iterable[Any]) -> list[Any]:
    """The `chosen` units and all that lie on a path from one to another, in order."""
    after = set(chosen)
    before = set(after)
    for unit, sources in reads.items():
        if not after.isdisjoint(sources):
            after.add(unit)
    for unit in reversed(reads):
        if unit in before:
            before.update(reads[unit])
    return [unit for unit in reads if unit in before and unit in after]
