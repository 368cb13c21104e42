"""Drop the operations that no output needs, and turn long sums into dot products.

Nearly all of a network is sums of products. As one operation each, they are quick to
differentiate and to compile. A sum of Values keeps the order of its terms, and so its bits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .. import gates
from .program import Operation
from .scalar_tape import LEAVES, ScalarTape, halves


@dataclass
class _Chain:
    """((a + b) + c) + d, as pairs of factors. A term that is not a product has a factor of 1."""

    left: list[int]
    right: list[int]
    products: int = 0
    head: str = "dot"


def needed(operations: list[Operation], outputs: Iterable[int]) -> tuple[list[int], Counter[int]]:
    """The positions that the outputs depend on, in order, and how many times each is read."""
    readers, found = Counter(outputs), set(outputs)
    read: list[int] = []
    for position in range(max(found), -1, -1):
        if position in found:
            head, operands = operations[position]
            if head not in LEAVES:
                found.update(operands)
                read += operands
    readers.update(read)
    return sorted(found), readers


def fuse(tape: ScalarTape, outputs: list[int]) -> tuple[dict[int, Operation], set[int]]:
    """The operations that are left, by position; and the positions that differ from row to row."""
    operations = list(tape.operations)
    positions, readers = needed(operations, outputs)
    in_rows: set[int] = set()
    chains: dict[int, _Chain] = {}

    def is_product(term: int, total: int) -> bool:
        """Whether this term's factors can go straight into the sum."""
        alone = readers[term] == 1 and (term in in_rows) == (total in in_rows)
        return alone and operations[term][0] in (gates.mul, "array dot")

    def is_sum_of_products(term: int) -> bool:
        found = chains[term].products > 0 if term in chains else operations[term][0] == "array dot"
        return found and readers[term] == 1

    def extend(chain: _Chain, term: int, total: int) -> _Chain:
        if is_product(term, total):
            left, right = halves(operations[term][1])
            chain.products += len(left)
            chain.head = "array dot" if operations[term][0] == "array dot" else chain.head
        else:
            left, right = (tape.one,), (term,)
        if total in in_rows and in_rows.isdisjoint(right):  # keep the weights on the left
            left, right = right, left
        chain.left += left
        chain.right += right
        return chain

    for position in positions:
        head, operands = operations[position]
        if head in LEAVES or head == "over batch":
            if head == "column":
                in_rows.add(position)
            continue
        if not in_rows.isdisjoint(operands):
            in_rows.add(position)
        if head is not gates.add:
            continue
        first, term = operands
        if is_sum_of_products(term) and not is_sum_of_products(first):
            first, term = term, first
        alone = readers[first] == 1 and (first in in_rows) == (position in in_rows)
        chain = chains.get(first) if alone else None
        # The sums of a layer run fastest if all have the same right factors, so a term that
        # each has for itself, as in `layer(x) + x`, is left outside.
        has_products = chain.products if chain else is_product(first, position)
        if has_products and term in in_rows and not is_product(term, position):
            continue
        chain = chains.pop(first) if chain else extend(_Chain([], []), first, position)
        chains[position] = extend(chain, term, position)

    for position, chain in chains.items():
        if len(chain.left) >= (3 if chain.products > 1 else 8):
            operations[position] = chain.head, (*chain.left, *chain.right)
    return {x: operations[x] for x in needed(operations, outputs)[0]}, in_rows
