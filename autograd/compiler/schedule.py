"""Put the operations in order, and group them into steps.

The rows go through a block at a time. A step is one of two things:

- a `Straight` run of cheap operations, written out one by one, with its numbers in registers;
- a `Routine`, which loops over many operations of one kind and reads the addresses of their
  operands from a table. It is compiled once however often it is used.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from .formulas import CHEAP, COSTLY
from .fuse import needed
from .lowered import AFTER, BEFORE, ROWS, Lowered
from .scalar_tape import LEAVES

# LLVM takes more than linear time over straight-line code, so a phase with more cheap operations
# than this runs them as routines too. That bounds the machine code for a circuit of any size.
MAX_STRAIGHT = 600
MANY_ALIKE = 24  # this many cheap operations of one kind and depth are run as a routine

DOTS = ("dot", "array dot", "shares")
TOTALS = ("mean", "scatter")  # added up while the rows go through, and ready after them


class Routine(NamedTuple):
    """It works on a tile of `tile` × `groups` operations at a time, which share their loads."""

    name: str
    in_rows: bool
    operands_in_rows: tuple[bool, ...]
    tile: int = 1
    groups: int = 1


class Straight(NamedTuple):
    in_rows: bool
    positions: tuple[int, ...]


Task = tuple[Routine | Straight, list[int]]


class Schedule:
    """`phases` has the steps of each phase, as code and the positions that it computes."""

    def __init__(self, program: Lowered, lanes: int) -> None:
        self.program, self.lanes = program, lanes
        self.block = max(4 * lanes, 16) if lanes > 1 else 1
        positions, self.readers = needed(program.operations, program.outputs)
        self.names = {x: program.operations[x][0] for x in positions}
        self.operands: dict[int, tuple[int, ...]] = {
            x: () if name in LEAVES else program.operations[x][1] for x, name in self.names.items()
        }
        by_phase: list[list[int]] = [[], [], []]
        for x, name in self.names.items():
            if name not in ("input", "constant", "item"):
                by_phase[ROWS if name in TOTALS else program.phases[x]].append(x)
        self.phases = [self._order(by_phase[x], x == ROWS) for x in (BEFORE, ROWS, AFTER)]
        self.cost = sum(map(self._cost, by_phase[ROWS]))  # of one row, in multiplications

    def in_rows(self, position: int) -> bool:
        return self.program.phases[position] == ROWS

    def _cost(self, position: int) -> int:
        name = self.names[position]
        if name in DOTS or name in TOTALS:
            return len(self.operands[self.operands[position][0]])
        return 20 if name in COSTLY else 0 if name == "vector" else 2

    def _order(self, positions: list[int], in_rows: bool) -> list[Task]:
        """Routines run level by level, many operations at a time; the rest waits until read."""
        names, operands = self.names, self.operands
        cheap = {x for x in positions if names[x] in CHEAP}
        waiting = {x for x in positions if names[x] == "vector"}
        waiting |= self._unlike_others(cheap) if len(cheap) <= MAX_STRAIGHT else set()
        levels: dict[int, dict[Routine, list[int]]] = defaultdict(lambda: defaultdict(list))
        mean = Routine("mean", True, (True, True))  # there is one for each weight
        for x, level in self._levels(positions, waiting).items():
            if x not in waiting:
                levels[level][mean if names[x] == "mean" else self._routine(x, in_rows)].append(x)

        def straight(read: list[int]) -> list[Task]:
            """A step for the waiting operations that these positions need, if there are any."""
            found = []
            while read:
                if (x := read.pop()) in waiting:
                    waiting.remove(x)
                    found.append(x)
                    read += waiting.intersection(operands[x])
            found = sorted(cheap.intersection(found))
            return [(Straight(in_rows, tuple(found)), found)] if found else []

        steps: list[Task] = []
        for _, level in sorted(levels.items()):
            steps += straight([y for group in level.values() for x in group for y in operands[x]])
            for routine, group in level.items():
                steps += [step for step in self._tiled(routine, group) if step[1]]
        return steps + straight(list(waiting))

    def _unlike_others(self, cheap: set[int]) -> set[int]:
        """Those worth writing out. The units of a wide layer are alike, and can share a routine."""
        depths: dict[int, int] = {}
        alike: dict[tuple[str, int], list[int]] = defaultdict(list)
        for x in sorted(cheap):
            depths[x] = 1 + max(depths.get(y, 0) for y in self.operands[x])
            alike[self.names[x], depths[x]].append(x)
        return {x for group in alike.values() if len(group) < MANY_ALIKE for x in group}

    def _levels(self, positions: list[int], waiting: set[int]) -> dict[int, int]:
        """How many routines, one after another, must run before each operation is done.

        Sums and means then run as early as they can, so that those of one layer stay together.
        Other work runs as late as it can, so that its result is still in the cache when read.
        """
        operands, level = self.operands, dict.fromkeys(self.names, 0)
        for x in positions:
            below = max(map(level.__getitem__, operands[x])) if operands[x] else 0
            level[x] = below + (x not in waiting)
        latest: dict[int, int] = {}
        early = {*DOTS, "column", *TOTALS}
        for x in reversed(positions):
            if self.names[x] not in early:
                level[x] = latest.get(x, level[x])
            before = level[x] - (x not in waiting)
            for y in operands[x]:
                if latest.get(y, before) >= before:
                    latest[y] = before
        return {x: level[x] for x in positions}

    def _routine(self, position: int, in_rows: bool) -> Routine:
        name, operands = self.names[position], self.operands[position]
        if name in ("dot", "array dot"):
            # A tile shares its second vector, so that should be the more widely read.
            order = sorted(operands, key=lambda x: (self.in_rows(x), self.readers[x]))
            operands = self.operands[position] = tuple(order)
        return Routine(name, in_rows, tuple(map(self.in_rows, operands)))

    def _tiled(self, routine: Routine, positions: list[int]) -> list[Task]:
        """Sums with a vector in common, and neighbouring columns, share their loads in a tile."""
        if routine.name == "mean":
            return self._tiled_means(routine, positions)
        alike: dict[object, list[int]] = defaultdict(list)
        if routine.name == "column":
            tile = max(self.lanes // 2, 1)
            for x in positions:
                argument, column = self.program.operations[x][1]
                alike[argument, column // tile].append(x)
        elif routine.name in DOTS:
            tile = self._sums_in_a_tile(routine)
            for x in positions:
                alike[self.operands[x][1]].append(x)
        else:
            return [(routine, positions)]
        tiled, single = [], []
        for group in alike.values():
            end = len(group) - len(group) % tile
            tiled += group[:end]
            single += group[end:]
        return [(routine._replace(tile=tile), tiled), (routine, single)]

    def _sums_in_a_tile(self, routine: Routine) -> int:
        """As many as fit in the registers, for a whole block each."""
        if self.lanes == 1 or not routine.in_rows:
            return 4
        # A product that is rounded, or a left factor that differs by row, takes registers too.
        has_room = self.lanes == 4 and routine.name != "dot" and not routine.operands_in_rows[0]
        return 3 if has_room else self.lanes // 2

    def _tiled_means(self, routine: Routine, positions: list[int]) -> list[Task]:
        """A layer's means pair each of its inputs with each of its gradients, like a matrix."""
        by_gradient: dict[int, dict[int, int]] = defaultdict(dict)
        for x in positions:
            factors, gradients = self.operands[x]
            by_gradient[gradients][factors] = x
        layers: dict[tuple[int, ...], list[list[int]]] = defaultdict(list)
        for means in by_gradient.values():
            factors = tuple(sorted(means))
            layers[factors].append([means[x] for x in factors])
        steps: list[Task] = []
        narrow: dict[Routine, list[int]] = defaultdict(list)
        for matrix in layers.values():
            height, width = len(matrix), len(matrix[0])
            if min(height, width) > 2 and height * width >= 32:
                steps += self._strips(routine, matrix)
                continue
            tile = 4 if max(height, width) > 2 else 1
            for row in self._transposed(matrix) if height > width else matrix:
                narrow[routine._replace(tile=tile)] += padded(row, tile)
        return [*steps, *narrow.items()]

    def _strips(self, routine: Routine, matrix: list[list[int]]) -> list[Task]:
        """A step for each strip of columns. Its tiles of 6 rows just fill the registers."""
        tile, groups = max(2 * self.lanes, 8), 6

        def area(height: int, width: int) -> int:
            """With the padding that makes whole tiles."""
            return (height + -height % groups) * (width + -width % tile)

        if area(len(matrix[0]), len(matrix)) < area(len(matrix), len(matrix[0])):
            matrix = self._transposed(matrix)
        rows = [padded(row, tile) for row in padded(matrix, groups)]
        routine = routine._replace(name="outer", tile=tile, groups=groups)
        return [
            (routine, [x for row in rows for x in row[column : column + tile]])
            for column in range(0, len(rows[0]), tile)
        ]

    def _transposed(self, matrix: list[list[int]]) -> list[list[int]]:
        """The transpose of a matrix of means, with the two vectors of each mean swapped."""
        self.operands.update({x: self.operands[x][::-1] for row in matrix for x in row})
        return [*map(list, zip(*matrix))]


def padded(items: list[Any], multiple: int) -> list[Any]:
    """Where tiles do not come out even, the last item is computed more than once."""
    return items + items[-1:] * (-len(items) % multiple)
