"""Moving numbers between the lanes of vectors. Every count here is a power of two."""

from __future__ import annotations

from .builder import Operand


def _exchange(x: Operand, y: Operand, width: int) -> tuple[Operand, Operand]:
    """With x and y cut into pieces of `width` lanes: x₀ y₀ x₂ y₂ ..., and x₁ y₁ x₃ y₃ ..."""
    even = [lane + x.lanes - width if lane & width else lane for lane in range(x.lanes)]
    return x.pick(even, y), x.pick([lane + width for lane in even], y)


def sum_each(vectors: list[Operand]) -> list[Operand]:
    """The sum of each vector's lanes. The sums come in order, packed into vectors."""
    count, lanes = len(vectors), vectors[0].lanes
    for level in range(lanes.bit_length() - 1):
        pairs = zip(vectors[0::2], vectors[1::2] or vectors)
        vectors = [even + odd for even, odd in (_exchange(x, y, 2**level) for x, y in pairs)]
    return vectors if count >= lanes else [vectors[0].pick(range(count))]


def transpose(rows: list[Operand]) -> list[Operand]:
    """A vector for each column of these rows, which are at least as many as the columns."""
    columns, vectors = rows[0].lanes, rows
    if columns == 1:
        return [rows[0].function.pack(rows)]
    while len(vectors) > columns:  # join neighbours end to end
        both = range(2 * vectors[0].lanes)
        vectors = [x.pick(both, y) for x, y in zip(vectors[0::2], vectors[1::2])]
    both = range(2 * vectors[0].lanes)
    for _ in range(columns.bit_length() - 1):  # all the even lanes, then all the odd ones
        pairs = list(zip(vectors[0::2], vectors[1::2]))
        vectors = [x.pick(both[start::2], y) for start in (0, 1) for x, y in pairs]
    return vectors
