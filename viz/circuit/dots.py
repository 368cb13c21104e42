"""A dot gate as it is drawn: a × for each weight, and one + for all the terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..traces.operations import ADD, DOT, MUL, SUM, Operation
from ..traces.trace import TracedWire


def open_dot(dot: TracedWire, forward_mode: bool) -> list[TracedWire]:
    """A wire for each product of a dot gate, and last for their sum."""

    def make(gate: Operation, operands: Sequence[tuple[Any, Any, Any]]) -> TracedWire:
        inputs, seen, shares = zip(*operands)
        wire = TracedWire("", gate.rule(*seen), dot.gradient, gate, inputs, seen, shares)
        if all(x is None or not x.requires_grad for x in inputs):
            wire.gradient, wire.requires_grad = None, False
        elif forward_mode and gate is MUL:
            moving = [(x.gradient, other) for x, other in zip(inputs, seen[::-1]) if x is not None]
            wire.gradient = sum((slope * other for slope, other in moving if slope), 0.0)
        return wire

    shares = dot.shares or [None] * len(dot.inputs)
    weights, values, terms = DOT.rule.split(list(zip(dot.inputs, dot.seen, shares)))
    products = [make(MUL, pair) for pair in zip(weights, values)]
    if len(products) == 1 and not terms:
        return products
    sent = [(x, x.value, None if forward_mode else x.gradient) for x in products]
    return [*products, make(ADD if len(sent) + len(terms) == 2 else SUM, [*sent, *terms])]
