"""Where the gradients that a student's engine stored first part from the right ones, and how."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...traces.numbers import constant
from ...traces.trace import Trace, TracedWire

Use = tuple[TracedWire, int]  # a gate's output, and which of its operands a wire is


def compare(trace: Trace, theirs: Mapping[TracedWire, float], tolerance: float) -> None:
    """Note their gradient on each wire where it differs, and remark on the first going back."""
    if all(_agrees(wire.gradient, gradient, tolerance) for wire, gradient in theirs.items()):
        return
    uses: dict[TracedWire, list[Use]] = defaultdict(list)
    for wire in trace.order:
        for index, operand in enumerate(wire.inputs):
            if operand is not None:
                uses[operand].append((wire, index))
    sizes: dict[TracedWire, float] = {}  # of what was added up, which rounding is a part of
    first = None
    for wire in reversed(trace.order):
        if wire.gradient is None:
            continue
        parts = (abs(gate.local(index) or 0.0) * sizes.get(gate, 0.0) for gate, index in uses[wire])
        size = sizes[wire] = max(sum(parts), abs(wire.gradient))
        if wire in theirs and not _same(theirs[wire], wire.gradient, tolerance * size):
            wire.theirs = theirs[wire]
            first = first or wire
    if first is not None:
        gate, sentence = _what_happened(first, uses, tolerance * sizes[first])
        gate.remark = sentence


def _agrees(right: float | None, theirs: float, tolerance: float) -> bool:
    return right is None or right == theirs or _same(theirs, right, tolerance * abs(right))


def _same(first: float, second: float, noise: float) -> bool:
    if not (math.isfinite(first) and math.isfinite(second)):
        return first == second or not (math.isfinite(first) or math.isfinite(second))
    return abs(first - second) <= (noise if math.isfinite(noise) else 1e-6 * abs(second)) + 1e-300


def _what_happened(
    wire: TracedWire, uses: Mapping[TracedWire, Sequence[Use]], noise: float
) -> tuple[TracedWire, str]:
    """The gate to mark, and a sentence. All the gates that read `wire` have the right gradient.

    The numbers cannot prove a cause, so the sentence offers those that would give them.
    """
    got, readers = wire.theirs, uses[wire]
    name = wire.name or (f"the output of {wire.gate.symbol}" if wire.gate else "an input")
    opening = f"Your gradient at {name} is {constant(got)}, not {constant(wire.gradient)}"
    if not readers:
        return wire, f"{opening}: the backward pass must start by setting it to 1."

    def comes_to(number: float) -> bool:
        return _same(got, number, noise)

    shares = [gate.share(index) for gate, index in readers]
    seen: list[tuple[TracedWire, str]] = []
    for (gate, index), share in zip(readers, shares):
        symbol, local = gate.gate.symbol if gate.gate else "", gate.local(index) or 0.0
        rest, the_gate = wire.gradient - share, f"the {symbol} gate"
        if _at_a_kink(gate):
            return gate, f"{opening}: {the_gate} is at a kink, where either slope may be taken."
        if comes_to(rest - share):
            seen.append((gate, f"what {the_gate} sent back had the wrong sign"))
        if comes_to(rest + local):
            seen.append((gate, f"{the_gate} did not multiply by its upstream gradient"))
        early = [reader.share(at) for reader, at in uses[gate]] if len(uses[gate]) > 1 else []
        if any(comes_to(rest + local * (gate.gradient - late)) for late in early if late):
            seen.append((gate, f"{the_gate} took its turn before all of its gradient had arrived"))
        if comes_to(rest) and len(readers) == 1:
            seen.append((gate, f"{the_gate} sent nothing back, or took its turn too early"))
    if len(readers) > 1:
        kept = [at for at, share in enumerate(shares) if comes_to(share)]
        lost = [at for at, share in enumerate(shares) if comes_to(wire.gradient - share)]
        if kept or lost:
            marked = readers[kept[0]][0] if kept else readers[lost[0]][0]
            how = "only one branch of its fork counted" if kept else "a branch of its fork was lost"
            seen.insert(0, (marked, f"{how} (= in place of +=)"))
    gate, index = readers[0]
    if comes_to(2 * wire.gradient):
        seen.append((gate, "it was counted twice"))
    stale = " Or else .grad was not zeroed after another backward pass."
    if not got:
        stale = " Or else .grad has been zeroed since." if wire.gate is None else ""
    if seen:
        causes = list(dict.fromkeys(cause for _, cause in seen))
        innocent = stale if not got or comes_to(2 * wire.gradient) else ""
        return seen[0][0], f"{opening}, as if {'; or '.join(causes[:2])}.{innocent}"
    if len(readers) > 1 or not gate.gradient or gate.gate is None:
        symbols = " or ".join(dict.fromkeys(g.gate.symbol for g, _ in readers[:4] if g.gate))
        return (
            gate,
            f"{opening}, as if a {symbols} gate that reads it sent back a wrong share.{stale}",
        )
    used, right = constant(got / gate.gradient), constant(gate.local(index) or 0.0)
    how = f"the {gate.gate.symbol} gate used {used} for its local derivative, which is {right}"
    return gate, f"{opening}, as if {how}.{stale}"


def _at_a_kink(wire: TracedWire) -> bool:
    return bool(wire.gate and wire.gate.kink and wire.gate.kink(*wire.seen))
