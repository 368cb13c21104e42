"""The chain rule through one gate of a Trace, as far as the Trace tells it."""

from __future__ import annotations

from collections.abc import Container

from ..traces.trace import TracedWire


def slope(wire: TracedWire, index: int) -> float | None:
    """The local derivative for operand `index` of a scalar gate, or None if it is not known.

    A gate with no rule gives it away by what it sent back, unless its upstream gradient was 0.
    """
    local = 0.0 if wire.cut else wire.local(index)
    if local is None and wire.gradient and (share := wire.share(index)) is not None:
        return float(share) / float(wire.gradient)
    return local


def is_taken(wire: TracedWire, index: int, moving: Container[TracedWire] = ()) -> bool:
    """Whether anything passes between a scalar gate and operand `index`.

    Nothing does on the losing side of a max, or past a factor that is the constant 0. That is
    more than a slope of 0, which would make a nan of an inf. Data that is `moving` is no constant.
    """
    operation, local = wire.gate, slope(wire, index)
    if wire.cut or operation is None:
        return False
    if local != 0:
        return True
    if not operation.elementwise or operation.parts:
        return not (operation.routes or operation.dies or operation.parts)

    def constant(at: int) -> bool:
        operand = wire.inputs[at]
        if operand is None or (operand.gate and operand.gate.compares):
            return True
        return not operand.requires_grad and operand not in moving

    switch = operation.rule.switch(index, wire.seen, local, constant)
    return switch is None or bool(switch)
