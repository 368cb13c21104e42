"""The usual slips: what each is called, the hint that it earns, and the number that it gives.

The functions take numbers, for the generator of exercises, or symbols, for marking.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

MOST_FORGOTTEN = 6  # branches of a fork that are each checked for


class Hint(NamedTuple):
    """`what` ends the sentence "That is …", and `remedy` follows it."""

    what: str
    remedy: str


SLIPS = {
    "sign": Hint("the right size, but the sign is wrong", "Check each minus."),
    "no upstream": Hint("the local derivative alone", "Multiply it by the upstream gradient."),
    "no local": Hint(
        "the upstream gradient unchanged", "Multiply it by this gate's local derivative."
    ),
    "not swapped": Hint(
        "the upstream gradient times this input", "Multiply swaps: take the other input."
    ),
    "added": Hint(
        "the upstream gradient plus the local derivative",
        "The chain rule multiplies them; it does not add them.",
    ),
    "one branch": Hint("one branch of the fork", "Add up the shares of all its branches."),
    "forgotten branch": Hint(
        "what is left when a branch of the fork is missing", "Add up all of them."
    ),
    "multiplied branches": Hint("the product of the fork's branches", "They add up."),
    "value": Hint("the wire's value", "Below the wire goes its derivative."),
    "no incoming": Hint("the local derivative alone", "Multiply it by the input's derivative."),
    "incoming alone": Hint(
        "the input's derivative unchanged", "Multiply it by this gate's local derivative."
    ),
    "one input": Hint("what one input brings", "Add up what each input of the gate brings."),
    "not summed": Hint(
        "the gradient before it is summed",
        "This input was broadcast, so add up what comes back from each of its copies.",
    ),
    "transposed": Hint("from the transpose", "Check which are the rows and which the columns."),
    "other shape": Hint("the shape on the other side of the gate", "See what the gate does to it."),
    "digits": Hint("rounded too far", "Keep more digits."),
}


def at_a_gate(upstream: Any, local: Any, value: Any, swaps: bool) -> Iterator[tuple[str, Any]]:
    """For the gradient that a gate sends back to an input that holds `value`."""
    yield "no upstream", local
    yield "no local", upstream
    if swaps:
        yield "not swapped", upstream * value
    yield "added", upstream + local


def at_a_fork(shares: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """For the gradient of a wire whose branches bring back `shares`."""
    for at, share in enumerate(shares[:MOST_FORGOTTEN]):
        yield "one branch", share
        if len(shares) > 2:
            first, *others = *shares[:at], *shares[at + 1 :]
            yield "forgotten branch", sum(others, first)
    if len(shares) == 2:
        yield "multiplied branches", shares[0] * shares[1]
