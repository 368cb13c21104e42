"""Give each number of a schedule a place in memory, and write the table that its steps read."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from .lowered import AFTER, BEFORE, ROWS
from .schedule import DOTS, TOTALS, Routine, Schedule, Straight, padded

# Memory starts with these integers. The first three say where a block is in its part of the batch.
FIRST_ROW, ROWS_DONE, ROWS_LEFT = 0, 8, 16
TOTALS_BASE = 24  # the address from which the totals' places count, while the rows add to them
ARGUMENTS = 32  # the address of each argument

WIDTH = 8  # loops over the totals and the outputs take this many numbers at a time


class MemoryPlan:
    """All places are in bytes from the start of `initial_memory()`.

    The table comes last. It starts with the places of each vector's numbers. Then for each step
    it has the number of its piece of `code` and, for a routine, the count of its tiles and a line
    of places for each. A 0 ends a phase, and `starts` has where each phase begins. After that
    come the places of the outputs.
    """

    def __init__(self, schedule: Schedule) -> None:
        self.schedule, program = schedule, schedule.program
        self.size = ARGUMENTS + 8 * len(program.widths)
        self.inputs = self._reserve(8 * program.inputs)
        self.places: dict[int, int] = {}
        self.tile_totals: list[int] = []  # the first total of each tile of means, in order
        self.totals = self._reserve(0, 64)
        self._place_tables()
        self.tables_size = self._reserve(0, 64) - self.totals
        self._place_means()
        self.totals_size = self._reserve(0, 64) - self.totals
        self.strip = self._reserve(self._longest_strip(), 64)
        self._place_the_rest()

        self.table: list[int] = []
        for x, name in schedule.names.items():
            if name == "vector":
                self.places[x] = self._end()
                self.table += map(self.places.__getitem__, schedule.operands[x])
        self.code: dict[Routine | Straight, int] = {}
        self.starts = [self._tabulate(phase) for phase in (BEFORE, ROWS, AFTER)]
        self.outputs = self._end()
        self.table += [self.places[x] for x in padded(program.outputs, WIDTH)]

    def _reserve(self, size: int, alignment: int = 8) -> int:
        place = self.size + -self.size % alignment
        self.size = place + size
        return place

    def _end(self) -> int:
        return self.size + 4 * len(self.table)

    def _place_tables(self) -> None:
        """The totals start with the gradients of the tables that the rows look items up in."""
        schedule, constants = self.schedule, self.schedule.program.constants
        for x, name in schedule.names.items():
            if name == "scatter":
                self.places[x] = self._reserve(8 * int(constants[schedule.operands[x][2]]))

    def _place_means(self) -> None:
        """They lie side by side, in the order in which they are added to."""
        for code, positions in self.schedule.phases[ROWS]:
            if isinstance(code, Routine) and code.name in ("mean", "outer"):
                first, size = self._reserve(8 * len(positions), 32), 8 * code.tile * code.groups
                self.places.update(zip(positions, range(first, self.size, 8)))
                self.tile_totals += range(first, self.size, size)
        self.tile_totals.reverse()

    def _longest_strip(self) -> int:
        """The room that the routine `outer` needs for a transposed copy of its left vectors."""
        schedule, operands = self.schedule, self.schedule.operands
        sizes = [
            8 * schedule.block * code.tile * len(operands[operands[positions[0]][0]])
            for code, positions in schedule.phases[ROWS]
            if isinstance(code, Routine) and code.name == "outer"
        ]
        return max(sizes, default=0)

    def _place_the_rest(self) -> None:
        """A row's number gives up its place after its last reader, to keep the cache warm."""
        schedule, program, places = self.schedule, self.schedule.program, self.places
        steps = [positions for phase in schedule.phases for _, positions in phase]
        last_read = {
            y: step
            for step, positions in enumerate(steps)
            for x in positions
            for y in schedule.operands[x]
        } | dict.fromkeys(program.outputs, len(steps))
        in_vectors: dict[int, int] = {}
        vectors = [(step, x) for x, step in last_read.items() if schedule.names[x] == "vector"]
        for step, x in sorted(vectors):  # to read a vector is to read each of its numbers
            in_vectors.update(dict.fromkeys(schedule.operands[x], step))
        last_read.update({x: max(step, last_read.get(x, 0)) for x, step in in_vectors.items()})

        for x, name in schedule.names.items():
            if name == "input":
                places[x] = self.inputs + 8 * program.operations[x][1]
            elif name == "constant":
                places[x] = self._reserve(8)
            elif name == "item":
                scatter, number = schedule.operands[x]
                places[x] = places[scatter] + 8 * int(program.constants[number])
        size, free = 8 * schedule.block, []
        expiring: dict[int, list[int]] = defaultdict(list)
        for step, positions in enumerate(steps):
            for x in positions:
                # A number that only its own step reads stays in a register.
                if x in places or last_read[x] == step:
                    continue
                if schedule.in_rows(x):
                    places[x] = free.pop() if free else self._reserve(size, min(size, 64))
                    expiring[last_read[x]].append(places[x])
                else:
                    places[x] = self._reserve(8)
            free += expiring.pop(step, ())

    def _tabulate(self, phase: int) -> int:
        start = self._end()
        for code, positions in self.schedule.phases[phase]:
            self.table.append(self.code.setdefault(code, len(self.code) + 1))
            if isinstance(code, Routine):
                size = code.tile * code.groups
                if code.name == "outer":  # all its tiles have the same left vectors
                    self.table += self._vectors(positions[: code.tile], 0)
                self.table.append(len(positions) // size)
                for first in range(0, len(positions), size):
                    self.table += self._line(code, positions[first : first + size])
        self.table.append(0)
        return start

    def _line(self, routine: Routine, tile: list[int]) -> list[int]:
        """Where the results go, then what they are made from."""
        places, operands, name = self.places, self.schedule.operands, routine.name
        if name == "outer":
            return [self.tile_totals.pop(), *self._vectors(tile[:: routine.tile], 1)]
        results = [self.tile_totals.pop()] if name == "mean" else [places[x] for x in tile]
        if name == "column":
            program = self.schedule.program
            argument, column = program.operations[tile[0]][1]
            return [*results, ARGUMENTS + 8 * argument, 8 * program.widths[argument], 8 * column]
        if name not in (*DOTS, *TOTALS):
            return results + [places[x] for x in operands[tile[0]]]
        return [*results, *self._vectors(tile, 0), places[operands[tile[0]][1]]]

    def _vectors(self, sums: list[int], side: int) -> list[int]:
        """The length in the table of these sums' vectors, and the places of those on one side."""
        operands = self.schedule.operands
        vectors = [operands[x][side] for x in sums]
        return [4 * len(operands[vectors[0]]), *map(self.places.__getitem__, vectors)]

    def initial_memory(self) -> np.ndarray:
        """The bytes that a call starts with: the constants in their places, then the table."""
        memory = np.zeros(self._end(), np.uint8)
        memory[self.size :].view(np.int32)[:] = self.table
        numbers = memory[: self.size].view(np.float64)
        for position, number in self.schedule.program.constants.items():
            if position in self.places:
                numbers[self.places[position] // 8] = number
        return memory
