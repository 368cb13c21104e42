"""Put the work in order, and give each number a place in memory.

The rows go through a block at a time. Cheap operations are fused into *stages*: straight-line
code that keeps its numbers in registers. Everything else is a *routine*, compiled once however
often it is used, which reads the places of its operands from a table.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .formulas import COSTLY
from .fuse import SUMS, Work, fuse
from .passes import AFTER, BEFORE, ROWS, Passes

# LLVM takes more than linear time over straight-line code, so a phase with more cheap operations
# than this runs them as routines too. That bounds the machine code for a circuit of any size.
MAX_STRAIGHT = 600

# Memory starts with these integers, then a pointer into each argument.
FIRST_ROW, ROWS_LEFT, ARGUMENTS = 0, 8, 16


class Routine(NamedTuple):
    name: str
    phase: int
    in_rows: tuple[bool, ...]  # for each operand: a number for each row, or one for all?
    product: str = ""
    tile: int = 1  # how many sums or columns it handles side by side


class Stage(NamedTuple):
    phase: int
    positions: tuple[int, ...]


Step = tuple[Routine | Stage, list[int]]


class Schedule:
    """`places` and `starts` are in bytes from the start of `memory()`.

    For each step the table has the number of its piece of `code`; then, for a routine, how many
    tiles it runs and a line of places for each. A 0 ends a phase.
    """

    def __init__(self, program: Passes, lanes: int) -> None:
        self.program, self.work = program, fuse(program)
        self.lanes, self.block = lanes, max(4 * lanes, 16)
        self.tile = lanes // 2  # as many sums over a block as fit in the registers
        self.code: dict[Routine | Stage, int] = {}
        phases = [self._order(phase) for phase in (BEFORE, ROWS, AFTER)]
        self.means = [x for _, group in phases[ROWS] for x in group if self.work[x].name == "mean"]
        self._place(phases)
        self.table: list[int] = []
        self.starts = [self._tabulate(steps) for steps in phases]
        self.outputs = self.size + 4 * len(self.table)
        self.table += [self.places[x] for x in program.outputs]
        self.cost = sum(  # of one row, in multiplications
            20 if self.work[x].name in COSTLY else 1 + len(self.work[x].operands) // 2
            for _, positions in phases[ROWS]
            for x in positions
        )

    def in_rows(self, position: int) -> bool:
        return self.program.phases[position] == ROWS

    def _order(self, phase: int) -> list[Step]:
        """Routines run as early as they can, many at a time; cheap work waits until it is read."""
        mine = {
            x: piece
            for x, piece in self.work.items()
            if phase == (ROWS if piece.name == "mean" else self.program.phases[x])
            and piece.name not in ("input", "constant")
        }
        tabled = {*COSTLY, *SUMS, "column", "live"}
        cheap = {x: rank for rank, x in enumerate(mine) if mine[x].name not in tabled}
        if len(cheap) > MAX_STRAIGHT:
            cheap = {}
        depth: dict[int, int] = {}
        levels: dict[int, dict[Routine, list[int]]] = defaultdict(lambda: defaultdict(list))
        for x, piece in mine.items():
            depth[x] = max([depth.get(y, 0) for y in piece.operands], default=0) + (x not in cheap)
            if x not in cheap:
                levels[depth[x]][self._routine(piece, phase)].append(x)

        def stage(needed: list[int]) -> list[Step]:
            found = {}
            while needed:
                if (x := needed.pop()) in cheap:
                    found[cheap.pop(x)] = x
                    needed += mine[x].operands
            positions = [found[rank] for rank in sorted(found)]
            return [(Stage(phase, tuple(positions)), positions)] if positions else []

        steps: list[Step] = []
        for _, level in sorted(levels.items()):
            steps += stage([y for group in level.values() for x in group for y in mine[x].operands])
            for routine, group in level.items():
                steps += self._tiled(routine, group)
        return steps + stage(list(cheap))

    def _tiled(self, routine: Routine, positions: list[int]) -> list[Step]:
        """Sums with factors in common, and neighbouring columns, share their loads in a tile."""
        if routine.name not in (*SUMS, "column") or routine.phase != ROWS:
            return [(routine, positions)]
        alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for x in positions:
            if routine.name == "column":
                argument, column = self.program.operations[x][1]
                alike[argument, column // self.tile].append(x)
            else:
                alike[self.work[x].operands[1::2]].append(x)
        tiled, single = [], []
        for group in alike.values():
            end = len(group) - len(group) % self.tile
            tiled += group[:end]
            single += group[end:]
        steps = [(routine._replace(tile=self.tile), tiled), (routine, single)]
        return [(code, group) for code, group in steps if group]

    def _routine(self, piece: Work, phase: int) -> Routine:
        operands = piece.operands[:2] if piece.name in SUMS else piece.operands
        in_rows = tuple(map(self.in_rows, operands))
        return Routine(piece.name, ROWS if phase == ROWS else BEFORE, in_rows, piece.product)

    def _reserve(self, size: int) -> int:
        """The place of `size` more bytes, aligned for a vector if they can hold one."""
        place = self.size + -self.size % (64 if size > 8 else 8)
        self.size = place + size
        return place

    def _place(self, phases: list[list[Step]]) -> None:
        """A row's number gives up its place after its last reader, to keep the cache warm."""
        self.size = ARGUMENTS + 8 * len(self.program.widths)
        self.inputs = self._reserve(8 * self.program.inputs)
        self.totals_size = 64 * math.ceil(len(self.means) / 8)  # in whole vectors
        self.totals = self._reserve(self.totals_size)
        self.places = {x: self.totals + 8 * k for k, x in enumerate(self.means)}
        for x, piece in self.work.items():
            if piece.name == "input":
                self.places[x] = self.inputs + 8 * self.program.operations[x][1]
            elif piece.name == "constant":
                self.places[x] = self._reserve(8)

        steps = [positions for phase in phases for _, positions in phase]
        last_read = {
            y: step
            for step, positions in enumerate(steps)
            for x in positions
            for y in self.work[x].operands
        } | dict.fromkeys(self.program.outputs, len(steps))
        free: list[int] = []
        expiring: dict[int, list[int]] = defaultdict(list)
        for step, positions in enumerate(steps):
            for x in positions:
                if x in self.places or last_read[x] == step:
                    continue
                if self.in_rows(x):
                    self.places[x] = free.pop() if free else self._reserve(8 * self.block)
                    expiring[last_read[x]].append(self.places[x])
                else:
                    self.places[x] = self._reserve(8)
            free += expiring.pop(step, ())

    def _tabulate(self, steps: list[Step]) -> int:
        start = self.size + 4 * len(self.table)
        for code, positions in steps:
            self.table.append(self.code.setdefault(code, len(self.code) + 1))
            if isinstance(code, Routine):
                self.table.append(len(positions) // code.tile)
                for first in range(0, len(positions), code.tile):
                    self.table += self._line(positions[first : first + code.tile])
        self.table.append(0)
        return start

    def _line(self, positions: list[int]) -> list[int]:
        """Where the results go, then what they are made from."""
        name, operands, _ = self.work[positions[0]]
        results = [self.places[x] for x in positions]
        if name == "column":
            argument, column = self.program.operations[positions[0]][1]
            stride = 8 * self.program.widths[argument]
            return [*results, ARGUMENTS + 8 * argument, stride, 8 * column]
        if name not in SUMS:
            return results + [self.places[x] for x in operands]
        # The number of terms; then for each term the factor that the sums share, and their own.
        terms = zip(operands[1::2], *[self.work[x].operands[::2] for x in positions])
        return [*results, len(operands) // 2, *[self.places[x] for term in terms for x in term]]

    def memory(self) -> np.ndarray:
        """All that a call starts with: the constants in their places, then the table."""
        memory = np.zeros(self.size + 4 * len(self.table), np.uint8)
        memory[self.size :].view(np.int32)[:] = self.table
        numbers = memory[: self.size].view(np.float64)
        for position, number in self.program.constants.items():
            if position in self.places:
                numbers[self.places[position] // 8] = number
        return memory
