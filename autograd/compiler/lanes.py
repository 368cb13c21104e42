"""Moving numbers between the lanes of vectors. Every count here is a power of two."""

from __future__ import annotations

from .ir import Register


def fold(vector: Register, lanes: int) -> Register:
    """Add the halves of a vector until `lanes` are left."""
    while (half := vector.type.lanes // 2) >= lanes:
        vector = vector.pick(range(half)) + vector.pick(range(half, 2 * half))
    return vector


def _deal(vectors: list[Register]) -> tuple[list[Register], list[Register]]:
    """All the even lanes and all the odd lanes, each in half as many vectors or in a half one."""
    lanes = range(vectors[0].type.lanes * min(len(vectors), 2))
    pairs = list(zip(vectors[0::2], vectors[1::2] or vectors))
    return [x.pick(lanes[0::2], y) for x, y in pairs], [x.pick(lanes[1::2], y) for x, y in pairs]


def sum_each(vectors: list[Register]) -> Register:
    """One vector of these vectors' sums, by adding neighbouring lanes again and again."""
    for _ in range(vectors[0].type.lanes.bit_length() - 1):
        vectors = [even + odd for even, odd in zip(*_deal(vectors))]
    return vectors[0]


def transpose(rows: list[Register]) -> list[Register]:
    """A vector for each column of these rows, which are at least as many as the columns."""
    columns, vectors = rows[0].type.lanes, rows
    if columns == 1:
        return [rows[0].function.pack(rows)]
    while len(vectors) > columns:  # end to end
        both = range(2 * vectors[0].type.lanes)
        vectors = [x.pick(both, y) for x, y in zip(vectors[0::2], vectors[1::2])]
    for _ in range(columns.bit_length() - 1):
        evens, odds = _deal(vectors)
        vectors = evens + odds
    return vectors
