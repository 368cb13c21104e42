"""Run the function on one made-up example, and write down the gates that it passes through."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..gate import as_float
from ..node import Node, topological_order
from ..scope import recording
from ..value import Value, _Unrecorded
from .guard import check_size, guarded, not_scalar
from .watch import Watch

Shapes = tuple[tuple[int, ...], ...]


@dataclass
class Tape:
    """The circuit of one example, with the output last. An entry is one of

    - `("input", k)`: the Value `inputs[k]`. The parameters come first, then those closed over;
    - `("column", (a, k))`: number k in the row of argument a;
    - `("constant", text)`: a number in hex, so that nan equals nan and 0.0 is not -0.0;
    - `(gate, positions)`: a gate applied to earlier entries.
    """

    entries: list[tuple[Any, Any]]
    inputs: list[Value]
    widths: list[int]


def trace(function: Callable[..., Any], params: Sequence[Value], shapes: Shapes) -> Tape:
    """The function's tape for rows of these shapes. A second run shows that it stays the same."""
    check_size(sum(map(math.prod, shapes)))
    watch = Watch(function)
    draws = watch.draws()
    first, second = (_run(function, params, shapes, number) for number in (0.0, 1.0))
    same = first.entries == second.entries and [*map(id, first.inputs)] == [*map(id, second.inputs)]
    if not same or watch.draws() != draws:
        raise TypeError(
            "ag.jit cannot compile a function that differs from call to call, as one with random "
            "numbers, dropout or a counter does: the kernel would repeat one draw for ever. Draw "
            "the numbers outside and pass them as one more argument, or call model.eval()"
        )
    return first


def _run(
    function: Callable[..., Any], params: Sequence[Value], shapes: Shapes, number: float
) -> Tape:
    widths = [math.prod(shape) for shape in shapes]
    rows = [[Value(number) for _ in range(width)] for width in widths]
    arguments = [np.array(row, object).reshape(shape).tolist() for row, shape in zip(rows, shapes)]
    with recording(), guarded() as made:
        output = _as_value(function(*arguments))

    tape = Tape([], list(params), widths)
    position: dict[Any, int] = {}

    def write(key: Any, *entry: Any) -> None:
        position[key] = len(tape.entries)
        tape.entries.append(entry)

    def find(node: Any, seen: float) -> int:
        key = seen.hex() if node is None else node
        if key not in position:
            if node is None:
                write(key, "constant", key)
            else:
                write(node, "input", len(tape.inputs))
                tape.inputs.append(node)
        return position[key]

    for index, param in enumerate(params):
        write(param, "input", index)
    for argument, row in enumerate(rows):
        for index, node in enumerate(row):
            write(node, "column", (argument, index))
    for node in _behind(output, made):
        if node.gate is None:
            write(node, "constant", node.output.hex())
        else:
            write(node, node.gate, tuple(map(find, node.inputs, node.seen)))
    _check_closed_over(tape.inputs[len(params) :], params)
    return tape


def _as_value(output: Any) -> Value:
    """The function's result as a new node, so that it comes last on the tape."""
    if isinstance(output, np.ndarray) and output.ndim == 0:
        output = output.item()
    if isinstance(output, Value):
        return output * 1.0
    if isinstance(output, numbers.Real):
        return Value(as_float(output))
    if isinstance(output, Node):
        raise not_scalar(output)
    raise TypeError(
        f"a function for ag.jit returns one Value, the loss of one example, but this one returned "
        f"{type(output).__name__}: add up several terms with sum(...)"
    )


def _behind(output: Value, made: list[Value]) -> list[Value]:
    """Those of the new nodes that the output depends on, oldest first."""
    needed: set[Any] = {output}
    found = []
    for node in reversed(made):
        if node in needed:
            if isinstance(node, _Unrecorded):
                raise TypeError(
                    "ag.jit cannot compile what is computed under no_grad() inside the function, "
                    "since nothing records it: compute it as usual and call .detach() on it"
                )
            found.append(node)
            needed.update(node.inputs)
    return found[::-1]


def _check_closed_over(nodes: list[Value], params: Sequence[Value]) -> None:
    """A node made earlier from a parameter would keep its number when the parameter moves."""
    visited: set[Node] = set()
    known = set(params)
    for node in nodes:
        if not isinstance(node, Value):
            raise not_scalar(node)
        ancestors = topological_order(node, visited)
        if not known.isdisjoint(ancestors):
            raise ValueError(
                f"the function uses {node.label or 'a Value'} that was computed from the "
                "parameters beforehand, and would not follow them: compute it inside the function"
            )
        visited.update(ancestors)
