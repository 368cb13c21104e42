"""Drop the operations that no output needs, and turn long sums of products into one each.

Nearly all of a network, forward and backward, is such sums. As one loop over a table they take
no time to compile. The terms keep their order, so the sum keeps its bits.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from .passes import LEAVES, ROWS, Passes

SUMS = ("sum", "mean")


class Work(NamedTuple):
    """An operation. The operands of a sum or a mean are pairs, which `product` multiplies."""

    name: str
    operands: tuple[int, ...]
    product: str = ""


def fuse(program: Passes) -> dict[int, Work]:
    """The work that is left, by position, each piece after its operands."""
    operations, phases = program.operations, program.phases
    readers = Counter(program.outputs)
    for position in reversed(range(len(operations))):
        name, operands = operations[position]
        if position in readers and name not in LEAVES:
            for operand in operands:
                readers[operand] += 1

    def terms(position: int) -> list[int]:
        """((a + b) + c) + d as [a, b, c, d], as far as nothing else reads the partial sums."""
        found, phase = [], phases[position]
        while operations[position][0] == "add" and phases[position] == phase:
            if found and readers[position] > 1:
                break
            position, term = operations[position][1]
            if operations[position][0] != "add":
                position, term = term, position
            found.append(term)
        return [position, *reversed(found)]

    def as_sum(name: str, position: int) -> Work | None:
        found, phase = terms(position), phases[position]
        kinds = [operations[x][0] if phases[x] == phase else "" for x in found]
        product = "share" if name == "mean" or "share" in kinds else "mul"
        if name == "sum" and len(found) < (3 if kinds.count(product) > 1 else 8):
            return None
        pairs = [
            operations[x][1] if kind == product else (program.one, x)
            for x, kind in zip(found, kinds)
        ]
        if name == "mean":  # a tile shares second factors, so a widely read input goes there
            pairs = [(y, x) if readers[x] >= 8 and x != program.one else (x, y) for x, y in pairs]
            pairs = [(spread(x), spread(y)) for x, y in pairs]
        elif phase == ROWS:  # either every pair is a weight and a row's number, or none is
            pairs = [(y, x) if phases[x] == ROWS else (x, y) for x, y in pairs]
            weighted = all(phases[x] != ROWS for x, _ in pairs)
            pairs = [(y, x) if x == program.one and phases[y] != ROWS else (x, y) for x, y in pairs]
            pairs = [(x if weighted else spread(x), spread(y)) for x, y in pairs]
        return Work(name, tuple([x for pair in pairs for x in pair]), product)

    def spread(position: int) -> int:
        if phases[position] == ROWS:
            return position
        needed.add(position)
        spreads[position] = program.write("spread", (position,))
        return spreads[position]

    needed = set(program.outputs)
    spreads: dict[int, int] = {}
    work: dict[int, Work] = {}
    for position in reversed(range(len(operations))):
        if position in needed:
            name, operands = operations[position]
            if position in spreads:
                work[spreads[position]] = Work("spread", (position,))
            piece = None
            if name in ("add", "mean"):
                piece = as_sum("sum", position) if name == "add" else as_sum(name, operands[0])
            work[position] = piece or Work(name, () if name in LEAVES else operands)
            needed.update(work[position].operands)
    return dict(reversed(work.items()))
