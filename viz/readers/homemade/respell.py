"""From the nodes that an engine made back to the gates that were typed.

micrograd has few gates, and spells the others with them: `a - b` is `a + b * -1`, and `a / b` is
`a * b ** -1`. It also wraps each bare number in a node.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from ....autograd import GATES, Gate
from .fields import Fields, family, fields_of, operand_list
from .identify import identify, is_a_sum

_ADD, _SUB, _MUL, _DIV, _POWER, _NEG = (GATES[x] for x in "add sub mul div pow neg".split())


@dataclass(eq=False, slots=True)
class Copied:
    """One of the student's nodes. `gate` is None for an input, and where it is not known.

    `node` is None for a part of a long sum, which the student's engine made in one step.
    """

    node: Any
    fields: Fields
    gate: Gate | None = None
    operands: tuple[Copied | float, ...] = ()
    readings: int = 0  # how many times a gate reads it

    @property
    def inputs(self) -> list[Copied]:
        return [x for x in self.operands if isinstance(x, Copied)]


def copy_graph(root: Any) -> list[Copied]:
    """Each node behind `root`, after its operands, with its gate."""
    kind = family(root)
    listed_in = operand_list(root, kind)
    copies: dict[int, Copied] = {}  # by the node's `id`
    waiting: dict[int, Fields] = {}  # for their operands to be copied
    order: list[Copied] = []
    stack = [root]
    while stack:
        node = stack[-1]
        if id(node) in copies:
            stack.pop()
        elif id(node) not in waiting:
            fields = waiting[id(node)] = fields_of(node, kind, listed_in)
            if not waiting.keys().isdisjoint(map(id, fields.operands)):
                raise ValueError(
                    "a node of this graph is among its own inputs, so there is no order to go "
                    "through it in; have each operation make a new node, and change none in place"
                )
            stack += reversed(fields.operands)
        else:
            fields = waiting.pop(id(node))
            copy = copies[id(node)] = Copied(stack.pop(), fields)
            if fields.operands:
                order += _wire_up(copy, [copies[id(x)] for x in fields.operands], kind)
            order.append(copy)
    return order


def _wire_up(copy: Copied, inputs: list[Copied], kind: type) -> list[Copied]:
    """Give `copy` its gate and operands. Returns the additions before it, if it is a long sum."""
    values, parts = [x.fields.value for x in inputs], []
    if len(values) > 2 and is_a_sum(copy.fields, values):
        total = inputs[0]
        for term in inputs[1:-1]:
            so_far = Fields(total.fields.value + term.fields.value)
            parts.append(total := Copied(None, so_far, _ADD, (total, term), readings=1))
        copy.gate, copy.operands = _ADD, (total, inputs[-1])
    elif match := identify(copy.fields, values, kind):
        copy.gate, copy.operands = match.gate, tuple(match.picked(inputs))
        inputs = inputs if len(inputs) > 1 else copy.inputs  # as `a + a` reads its one node twice
    else:
        copy.operands = tuple(inputs)
    for operand in inputs:
        operand.readings += 1
    return parts


def respell(order: list[Copied], named: Container[int]) -> list[Copied]:
    """`order` without the nodes that only spell another gate. Those in `named`, by id, all stay."""
    own = {copy for copy in order if copy.fields.label or id(copy.node) in named}
    spare = {copy for copy in order if copy.readings == 1} - own
    any_input_named = any(not copy.operands for copy in own)
    bypassed: dict[Copied | float, Copied] = {}
    for copy in order:
        if not bypassed.keys().isdisjoint(copy.operands):
            copy.operands = tuple([bypassed.get(x, x) for x in copy.operands])
        if copy.gate is None or len(copy.operands) != 2:
            continue
        _unwrap(copy, spare, any_input_named)
        _fold(copy, spare)
        if copy.gate is _ADD and 0.0 in copy.operands and copy in spare:
            bypassed[copy] = copy.inputs[0]  # the 0 that sum() starts from
    return _in_order(order[-1])


def _unwrap(copy: Copied, spare: Container[Copied], any_input_named: bool) -> None:
    """Put a bare number in place of a `spare` input, one with no name and no other reader."""
    left, right = copy.operands
    if not (isinstance(left, Copied) and isinstance(right, Copied)):
        return
    unnamed = [x for x in (left, right) if not x.operands and x in spare]
    if not any_input_named:  # then only the −1 of a negation can be told from an input
        unnamed = [x for x in unnamed if copy.gate is _MUL and x.fields.value == -1][-1:]
    if len(unnamed) != 1:
        return
    if unnamed[0] is right:
        copy.operands = left, right.fields.value
        return
    # `2 * w` is made as `w * 2`, so an input on the left of + or * is the user's own, such as a
    # weight, unless it helps to spell −, / or a negation.
    turned = copy.fields.ordered and copy.gate in (_ADD, _MUL)
    spells = right.gate is (_NEG if copy.gate is _ADD else _POWER) or left.fields.value == -1
    if spells or not turned:
        copy.operands = left.fields.value, right


def _fold(copy: Copied, spare: Container[Copied]) -> None:
    """`b * -1` becomes −b, `a + -b` becomes a − b, and `a * b ** -1` becomes a / b."""
    gate, (left, right) = copy.gate, copy.operands
    pairs = [(left, right)]
    if not copy.fields.ordered or isinstance(right, float):  # 1 - b is made as -b + 1
        pairs.append((right, left))
    for first, second in pairs:
        if not isinstance(second, Copied):
            if gate is _MUL and second == -1:
                copy.gate, copy.operands = _NEG, (first,)
        elif second in spare:
            if gate is _ADD and second.gate is _NEG:
                copy.gate, copy.operands = _SUB, (first, *second.operands)
            elif gate is _MUL and second.gate is _POWER and second.operands[1] == -1.0:
                copy.gate, copy.operands = _DIV, (first, second.operands[0])
        if copy.gate is not gate:
            return


def _in_order(root: Copied) -> list[Copied]:
    """The nodes that are left behind `root`, each after its operands."""
    order, met = [], {root}
    stack = [(root, iter(root.operands))]
    while stack:
        for operand in stack[-1][1]:
            if isinstance(operand, Copied) and operand not in met:
                met.add(operand)
                stack.append((operand, iter(operand.operands)))
                break
        else:
            order.append(stack.pop()[0])
    return order
