"""From the nodes that an engine made back to the gates that were typed.

micrograd has few gates, and spells the others with them: `a - b` is `a + b * -1`, and `a / b` is
`a * b ** -1`. It also wraps each bare number in a node.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from ....autograd import GATES, Gate
from .fields import Fields, family, fields_of, operand_list
from .identify import identify, is_long_sum


@dataclass(eq=False)
class Copied:
    """One of the student's nodes. `gate` is None for an input, and where it is not known.

    `node` is None for a part of a long sum, which the student's engine made in one step.
    """

    node: Any
    fields: Fields
    gate: Gate | None = None
    operands: list[Copied | float] = field(default_factory=list)

    @property
    def inputs(self) -> list[Copied]:
        return [x for x in self.operands if isinstance(x, Copied)]


def copy_graph(root: Any) -> list[Copied]:
    """Each node behind `root`, after its operands, with its gate."""
    kind = family(root)
    listed_in = operand_list(root, kind)
    copies = {id(root): Copied(root, fields_of(root, kind, listed_in))}
    order: dict[Copied, None] = {}
    stack = [(copies[id(root)], iter(copies[id(root)].fields.operands))]
    while stack:
        copy, waiting = stack[-1]
        for node in waiting:
            if id(node) not in copies:
                inner = copies[id(node)] = Copied(node, fields_of(node, kind, listed_in))
                stack.append((inner, iter(inner.fields.operands)))
                break
            if copies[id(node)] not in order:
                raise ValueError(
                    "a node of this graph is among its own inputs, so there is no order to go "
                    "through it in; have each operation make a new node, and change none in place"
                )
        else:
            stack.pop()
            for made in _wired_up(copy, [copies[id(x)] for x in copy.fields.operands], kind):
                order[made] = None
    return [*order]


def _wired_up(copy: Copied, inputs: list[Copied], kind: type) -> list[Copied]:
    """`copy` with its gate and operands, after the parts of it if it is a long sum."""
    values, parts = [x.fields.value for x in inputs], []
    copy.operands = [*inputs]
    if is_long_sum(copy.fields, values):
        total = inputs[0]
        for term in inputs[1:-1]:
            so_far = Fields(total.fields.value + term.fields.value)
            parts.append(total := Copied(None, so_far, GATES["add"], [total, term]))
        copy.gate, copy.operands = GATES["add"], [total, inputs[-1]]
    elif inputs and (match := identify(copy.fields, values, kind)):
        copy.gate = match.gate
        copy.operands = [x if isinstance(x, float) else inputs[x] for x in match.operands]
    return [*parts, copy]


def respell(order: list[Copied], named: Container[int]) -> list[Copied]:
    """`order` without the nodes that only spell another gate. Those in `named`, by id, all stay."""
    readers = Counter(x for copy in order for x in copy.inputs)

    def is_own(copy: Copied) -> bool:
        return bool(copy.fields.label) or id(copy.node) in named

    def is_spare(x: Copied | float) -> bool:
        return isinstance(x, Copied) and readers[x] == 1 and not is_own(x)

    any_named = any(is_own(copy) for copy in order if not copy.operands)
    bypassed: dict[Copied | float, Copied] = {}
    for copy in order:
        copy.operands = [bypassed.get(x, x) for x in copy.operands]
        if copy.gate is not None and len(copy.operands) == 2:
            spare = [x for x in _may_be_wrapped(copy) if is_spare(x)]
            if not any_named:  # then only the −1 of a negation can be told from an input
                spare = [x for x in spare if copy.gate is GATES["mul"] and x.fields.value == -1]
            unnamed = [x for x in copy.inputs if is_spare(x) and not x.operands]
            if spare and len(copy.inputs) == 2 and (len(unnamed) == 1 or not any_named):
                copy.operands = [x.fields.value if x is spare[-1] else x for x in copy.inputs]
            _fold(copy, [x for x in copy.inputs if is_spare(x)])
            if copy.gate is GATES["add"] and 0.0 in copy.operands and is_spare(copy):
                bypassed[copy] = copy.inputs[0]  # the 0 that sum() starts from
    return _in_order(order[-1])


def _may_be_wrapped(copy: Copied) -> list[Copied]:
    """The inputs that may only wrap a bare number. `2 * w` is made as `w * 2`, so one on the left
    of + or * is the user's own, such as a weight, unless it helps to spell −, / or a negation."""
    leaves, right = [x for x in copy.inputs if not x.operands], copy.operands[1]
    if not copy.fields.ordered or copy.gate not in (GATES["add"], GATES["mul"]):
        return leaves
    inverse = GATES["neg" if copy.gate is GATES["add"] else "pow"]
    spells = isinstance(right, Copied) and right.gate is inverse
    return [x for x in leaves if x is right or spells or x.fields.value == -1]


def _fold(copy: Copied, spare: list[Copied]) -> None:
    gate, (left, right) = copy.gate, copy.operands
    pairs = [(left, right)]
    if not copy.fields.ordered or isinstance(right, float):  # 1 - b is made as -b + 1
        pairs.append((right, left))
    for first, second in pairs:
        if gate is GATES["mul"] and second == -1.0:
            copy.gate, copy.operands = GATES["neg"], [first]
        elif not (isinstance(second, Copied) and second in spare):
            continue
        elif gate is GATES["add"] and second.gate is GATES["neg"]:
            copy.gate, copy.operands = GATES["sub"], [first, *second.operands]
        elif gate is GATES["mul"] and second.gate is GATES["pow"] and second.operands[1] == -1.0:
            copy.gate, copy.operands = GATES["div"], [first, second.operands[0]]
        else:
            continue
        return


def _in_order(root: Copied) -> list[Copied]:
    order, met = [], {root}
    stack = [(root, iter(root.inputs))]
    while stack:
        fresh = next((x for x in stack[-1][1] if x not in met), None)
        if fresh is None:
            order.append(stack.pop()[0])
        else:
            met.add(fresh)
            stack.append((fresh, iter(fresh.inputs)))
    return order
