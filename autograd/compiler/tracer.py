"""The mode in which a function is traced: the engine reports each gate here as it applies it.

The function runs on real Values and Tensors that hold made-up numbers. No number may pass from a
node to Python meanwhile, since whatever Python did with it would be stale at the next call.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from .. import gates
from ..backward import topological_order
from ..dot import DOT
from ..gate import Gate
from ..node import Node
from ..plumbing.coercion import as_float, is_collection
from ..scope import is_recording, recording, traced_by
from ..tensors.op import Op, as_operand
from ..tensors.tensor import Tensor
from ..value import Value
from .mask import Mask
from .program import Expression
from .scalar_tape import DETACH, ScalarTape, check_size, halves
from .unroll import Unrolled, elementwise, from_positions, look_up, positions_of, unroll, wrap

Shapes = tuple[tuple[int, ...], ...]

_FOR_A_DERIVATIVE = (
    "For a derivative inside the function, use ag.gradients(y, [x], create_graph=True)"
)
_REFUSALS = {
    "bool": (
        "a Python `if`, max(), min() or sorted() on a Value",
        "Keep the choice in the circuit: ag.where(x > 0, a, b) for `if`, ag.maximum(a, b) and "
        "ag.minimum(a, b) for max() and min(), & and | for `and` and `or`",
    ),
    "data": (
        "the .data, .item() or .argmax() of a Value or a Tensor",
        "Compute with the node itself, using operators and functions such as ag.exp, ag.where and "
        "ag.maximum, and .detach() to stop a gradient",
    ),
    "index": ("a Value as a Python integer", "For scores[y], write ag.take(scores, y)"),
    "mask": ("a comparison as an index", "For x[x > 0], write ag.where(x > 0, x, 0)"),
    "write": ("a change to the numbers of a node", "Assign outside the function"),
    "copy": ("a copy of a node", "Use the node itself, or .detach()"),
    "grad": ("the .grad of a node", _FOR_A_DERIVATIVE),
    "backward": ("a backward pass", _FOR_A_DERIVATIVE),
    "kernel": ("a call of another kernel", "Call its plain function"),
}
_REARRANGEMENTS = {
    "index",
    "reshape",
    "transpose",
    "broadcast_to",
    "stack",
    "concatenate",
    "flip",
    "roll",
}


def _no_inner_derivative(*_: Any) -> NoReturn:
    raise TypeError(
        "ag.jit cannot compile a derivative that the function itself takes through a look-up: "
        "take it with respect to what was looked up"
    )


# It stands between a look-up and the item that the made-up index happened to choose.
_LOOKED_UP = Gate("take", "take", lambda x: x, derivatives=[_no_inner_derivative])


class Tracer:
    """Keeps each node's place on the tape. With `batched`, the row stands for a whole batch."""

    def __init__(self, tape: ScalarTape, batched: bool = False) -> None:
        self.tape, self.batched = tape, batched
        self.scalars: dict[Any, int] = {}
        self.arrays: dict[Any, Unrolled] = {}
        self.varying: set[Node] = set()  # the parameters and the arguments
        self.fixed: set[Node] = set()  # nodes that are known to depend on none of those
        self.error: TypeError | None = None

    # What the engine calls

    def record(
        self,
        result: Any,
        gate: Any,
        inputs: Sequence[Any],
        seen: Sequence[Any],
        params: Mapping[str, Any],
    ) -> Any:
        """`gate` has made `result` from `inputs`, which have None for each bare number."""
        tape = self.tape
        if isinstance(result, Value):
            operands: Any = list(map(self.scalars.get, inputs))
            if None in operands:
                operands = list(map(self.scalar, inputs, seen))
            if gate is DOT:
                bias = [operands.pop()] if len(operands) % 2 else []
                left, right = halves(operands)
                position = tape.dot([*left, *bias], [*right, *[tape.one for _ in bias]], "dot")
            else:
                position = tape.apply(gate, *operands)
            self.scalars[result] = position if is_recording() else tape.apply(DETACH, position)
            return result
        check_size(result.size)
        operands = list(map(self.array, inputs, seen))
        if isinstance(gate, Op):
            items = unroll(tape, gate, operands, params)
            if gate.name in _REARRANGEMENTS and all(isinstance(x, Mask) for x in inputs):
                result = result.snapshot()
        else:
            items = elementwise(tape, gate, operands)
        if not isinstance(result, Tensor):
            result = Mask(np.asarray(result, float), requires_grad=False)
        return self.enter(result, items)

    def detach(self, result: Any, node: Node) -> Any:
        return self.enter(result, elementwise(self.tape, DETACH, [self.array(node)]))

    def refuse(self, what: str) -> NoReturn:
        culprit, remedy = _REFUSALS[what]
        self.error = TypeError(
            f"ag.jit cannot compile {culprit}: it runs only while the function is traced, so "
            f"later calls would be stale. {remedy}"
        )
        raise self.error

    def take(self, items: Any, index: Value | Tensor) -> Any:
        """`ag.take(items, index)`."""
        if not len(items):
            raise IndexError("ag.take got no items to choose from")
        if index.shape or any(isinstance(item, Tensor) for item in items):
            table = as_operand(items)
            return (table if isinstance(table, Tensor) else Tensor(table, "", False))[index]
        place = self.tape.index(self.scalar(index), len(items))

        def choose(items: Sequence[Any]) -> Any:
            if is_collection(items[0]):
                if any(not is_collection(x) or len(x) != len(items[0]) for x in items):
                    raise ValueError("ag.jit compiles ag.take only for lists of one length")
                return [choose(column) for column in zip(*items)]
            choices = [self.scalar(x if isinstance(x, Node) else None, x) for x in items]
            with traced_by(None):
                result = _LOOKED_UP(sum((x for x in items if isinstance(x, Value)), Value(0.0)))
            return self.enter(result, Expression(self.tape, self.tape.take(place, choices)))

        return choose(items)

    def index(self, tensor: Tensor, key: tuple[Any, ...]) -> Any:
        """`tensor[key]`, where the key has nodes in it."""
        if any(isinstance(part, Mask) for part in key):
            self.refuse("mask")
        zeros = tuple(
            np.zeros(k.shape, np.intp) if isinstance(k, (Value, Tensor)) else k for k in key
        )
        with traced_by(None):
            result = _LOOKED_UP(tensor[zeros])
        check_size(result.size)
        parts = [self.array(part) if isinstance(part, Node) else part for part in key]
        return self.enter(result, look_up(self.array(tensor), parts))

    def over_batch(self, count: Any) -> Any:
        """What a loss must divide one row's total by, for the mean of the rows to be right."""
        if not (self.batched and isinstance(count, Node)):
            return count
        mean = self.tape.write("over batch", (self.scalar(count),))
        with traced_by(None):
            result = gates.identity(count)
        return self.enter(result, Expression(self.tape, mean))

    # Nodes and their places

    def enter(self, node: Any, items: Any) -> Any:
        """Note the node's Expressions. Under `no_grad()` they pass no gradient back."""
        items = wrap(self.tape, items)
        items = items if is_recording() else elementwise(self.tape, DETACH, [items])
        if isinstance(node, Value):
            self.scalars[node] = self.tape.find(items.item())
        else:
            self.arrays[node] = items
        return node

    def enter_leaf(self, node: Any, positions: list[int]) -> None:
        if isinstance(node, Value):
            (self.scalars[node],) = positions
        else:
            self.arrays[node] = from_positions(self.tape, positions, node.shape)

    def scalar(self, node: Any, number: Any = None) -> int:
        if node is None:
            return self.tape.constant(as_float(number))
        if node in self.scalars:
            return self.scalars[node]
        return self.tape.find(self.array(node).item())

    def array(self, node: Any, numbers: Any = None) -> Unrolled:
        if node is None:
            check_size(np.size(numbers))
            return wrap(self.tape, numbers)
        if node not in self.scalars and node not in self.arrays:
            self.meet(node)
        if node in self.scalars:
            return wrap(self.tape, Expression(self.tape, self.scalars[node]))
        return self.arrays[node]

    def meet(self, node: Node) -> None:
        """A node that no traced gate made. Its numbers will be read at each call."""
        ancestors = topological_order(node, self.fixed) if node.gate else []
        if not self.varying.isdisjoint(ancestors):
            raise ValueError(
                f"the function uses {node.label or f'a {type(node).__name__}'} that was computed "
                "from the parameters beforehand, and would not follow them: compute it inside the "
                "function"
            )
        self.fixed.update(ancestors)
        self.enter_leaf(node, self.tape.add_input(node))


def arguments_for(rows: Sequence[np.ndarray], params: Sequence[Node], batched: bool) -> list[Any]:
    """One row of each argument as the function gets it, but with arrays in place of lists."""
    if batched:
        return [Tensor(row[None]) for row in rows]
    tensors = any(isinstance(param, Tensor) for param in params)
    as_values = np.frompyfunc(Value, 1, 1)
    return [Tensor(row) if tensors and row.ndim else as_values(row) for row in rows]


def call(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    return function(*[x.tolist() if isinstance(x, np.ndarray) else x for x in arguments])


def record_tape(
    function: Callable[..., Any], params: Sequence[Node], shapes: Shapes, batched: bool, fill: float
) -> ScalarTape:
    """Run the function once, on rows of these shapes in which every number is `fill`."""
    tape = ScalarTape([math.prod(shape) for shape in shapes])
    check_size(sum(tape.widths))
    tracer = Tracer(tape, batched)
    for param in params:
        tracer.enter_leaf(param, tape.add_input(param))
    arguments = arguments_for([np.full(shape, fill) for shape in shapes], params, batched)
    for which, argument in enumerate(arguments):
        columns = [tape.write("column", (which, k)) for k in range(tape.widths[which])]
        if isinstance(argument, Node):
            tracer.enter_leaf(argument, columns)
        else:
            tracer.scalars.update(zip(argument.flat, columns))
    tracer.varying.update(tracer.scalars, tracer.arrays)
    try:
        with recording(), traced_by(tracer):
            output = call(function, arguments)
    except IndexError:  # what NumPy makes of a refused index
        if not tracer.error:
            raise
        output = None
    if tracer.error:  # the function may have caught it, and gone on another way
        raise tracer.error
    tape.output = _output(tracer, output)
    return tape


def _output(tracer: Tracer, output: Any) -> int:
    if isinstance(output, np.ndarray) and output.ndim == 0:
        output = output.item()
    if isinstance(output, numbers.Real):
        return tracer.scalar(None, output)
    if isinstance(output, (Value, Tensor)) and math.prod(output.shape) == 1:
        return positions_of(tracer.tape, tracer.array(output)).item()
    shape = f" of shape {output.shape}" if isinstance(output, (Value, Tensor)) else ""
    raise TypeError(
        f"a function for ag.jit returns one Value, the loss of one example, but this one returned "
        f"{type(output).__name__}{shape}: add up several terms with sum(...)"
    )
