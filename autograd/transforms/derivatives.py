"""Derivatives of functions, as in JAX: plain numbers and arrays go in and come out.

Each call wraps its arguments in nodes of its own and differentiates with respect to those
alone, so one level never mistakes another's variable for its own. Inside another transform,
or given Values or Tensors, the results stay nodes and can be differentiated in turn.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from .. import gates
from ..backward import topological_order
from ..node import Node
from ..plumbing.coercion import is_collection
from ..scope import in_transform, is_recording, leaves_the_graph, run_in_transform
from ..tensors import jacobians
from ..tensors.op import as_operand
from ..tensors.shapes import reshape, stack
from ..tensors.tensor import Tensor
from ..value import Value
from . import forward
from .gradients import downstream, gradients, gradients_over
from .trees import flatten, leaves, map_tree, refill

Function = Callable[..., Any]
Argnums = int | tuple[int, ...]


def as_variable(x: Any, keep_graph: bool = False) -> Node:
    """A new node with the numbers of `x`: a Value for a number, a Tensor for an array."""
    if isinstance(x, np.ndarray) and x.dtype.hasobject:
        x = as_operand(x)
    if isinstance(x, Node):
        if keep_graph and x.requires_grad:
            return gates.identity(x)
        x = _numbers(x)
    return Tensor(x) if isinstance(x, np.ndarray) or is_collection(x) else Value(x)


def _numbers(node: Node) -> Any:
    """A node's numbers, in an array of the caller's own."""
    leaves_the_graph("data")
    return node.snapshot().copy() if isinstance(node, Tensor) else node.snapshot()


def _holds_nodes(x: Any) -> bool:
    if isinstance(x, np.ndarray) and x.dtype.hasobject:
        return any(isinstance(item, Node) for item in x.flat)
    return isinstance(x, Node)


class _Evaluation:
    """One run of a function on fresh variables.

    It is `nested`, and its results stay nodes, inside another transform, or if there are nodes
    among the arguments or among `others`, which are jvp's tangents.
    """

    def __init__(
        self, f: Function, args: Any, kwargs: Any, argnums: Argnums, others: Any = ()
    ) -> None:
        places = (argnums,) if isinstance(argnums, int) else tuple(argnums)
        for i in places:
            if not -len(args) <= i < len(args):
                raise TypeError(
                    f"argnums={argnums}, but the call has {len(args)} positional argument(s)"
                )
        if len(places) > 1 and len({i % len(args) for i in places}) < len(places):
            raise ValueError(f"argnums={argnums} names an argument twice")
        given = [leaves(args[i]) for i in places]
        self.nested = is_recording() and (
            in_transform() or any(map(_holds_nodes, chain(*given, others)))
        )
        run_in_transform(self._run, f, list(args), kwargs, dict(zip(places, given)))
        if isinstance(argnums, int):
            (self.chosen,) = self.chosen

    def _run(self, f: Function, args: list[Any], kwargs: Any, given: dict[int, list[Any]]) -> None:
        self.variables: list[Any] = []
        self.chosen: Any = ()  # in containers of its own, since `f` may change those that it gets
        for i, items in given.items():
            variables = [as_variable(x, self.nested) for x in items]
            self.variables += variables
            self.chosen += (refill(args[i], variables),)
            args[i] = refill(args[i], variables)
        self.result = map_tree(_as_output, f(*args, **kwargs))

    def gradients(self, output: Node) -> list[Any]:
        """The gradient of `output` at each variable."""
        if not (output.requires_grad and (output.gate or output in set(self.variables))):
            return [x.as_gradient(None, self.nested) for x in self.variables]
        return gradients(output, self.variables, self.nested)

    def plain(self, x: Any) -> Any:
        """A result as the caller gets it."""
        if isinstance(x, Node):
            if self.nested:
                return x
            x = _numbers(x)
        return x if isinstance(x, np.ndarray) and x.ndim else float(x)


def _as_output(path: str, x: Any) -> Node:
    if x is None:
        raise TypeError("the function returned None: return the result to differentiate")
    x = as_operand(x) if isinstance(x, np.ndarray) else x
    return x if isinstance(x, Node) else as_variable(x)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that gives `f`'s value and its gradient, as `minimize(..., jac=True)` wants.

    >>> ag.value_and_grad(lambda x: (x**2).sum())(np.array([3.0, 4.0]))
    (25.0, array([6., 8.]))
    """

    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = _Evaluation(f, args, kwargs, argnums)
        output = call.result
        if not isinstance(output, Node) or isinstance(output, Tensor) and output.size != 1:
            got = f"shape {np.shape(output.output)}" if isinstance(output, Node) else "several"
            raise TypeError(
                f"grad needs a function that returns one number, got {got}: "
                "reduce the result with .sum() or .mean(), or use jacobian"
            )
        return call.plain(output), refill(call.chosen, call.gradients(output))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of `f` with respect to its argument `argnums`, or a tuple of them.

    An argument is a number, an array, or lists and dicts of them; its gradient has its form.

    >>> ag.grad(ag.grad(lambda x: x**3))(2.0)
    12.0
    """
    both = value_and_grad(f, argnums)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Every output's derivative by every input, with the output's axes and containers first.

    >>> ag.jacobian(lambda x: x * x[0])(np.array([2.0, 3.0]))
    array([[4., 0.],
           [3., 2.]])
    """

    def derivatives(*args: Any, **kwargs: Any) -> Any:
        call = _Evaluation(f, args, kwargs, argnums)

        def of(path: str, output: Any) -> Any:
            if output.shape == ():
                return refill(call.chosen, call.gradients(output))
            order = downstream(call.variables, topological_order(output), call.nested)
            if not call.nested and (fast := jacobians.blocks(order, call.variables)):
                return refill(call.chosen, fast)
            seeds = (_one_hot(output, i) for i in range(output.size))
            rows = [gradients_over(order, call.variables, seed, call.nested) for seed in seeds]
            blocks = [
                reshape(stack([row[i] for row in rows]) if rows else [], output.shape + np.shape(x))
                for i, x in enumerate(call.variables)
            ]
            return refill(call.chosen, blocks)

        return map_tree(of, call.result)

    return derivatives


def _one_hot(like: Tensor, place: int) -> np.ndarray:
    array = np.zeros(like.shape, like.dtype)
    array.flat[place] = 1.0
    return array


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of a function that returns one number.

    >>> ag.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    return jacobian(grad(f, argnums), argnums)


def jvp(f: Function, primals: Any, tangents: Any) -> tuple[Any, Any]:
    """`f(*primals)`, and how fast it changes as they move along `tangents`, by forward mode.

    >>> ag.jvp(lambda x, y: x * y, (3.0, 4.0), (1.0, 0.0))
    (12.0, 4.0)
    """
    if not all(isinstance(x, (tuple, list)) for x in (primals, tangents)):
        raise TypeError("jvp takes tuples with an item for each argument: jvp(f, (x,), (dx,))")
    moves = _matched(primals, tangents)
    call = _Evaluation(f, primals, {}, tuple(range(len(primals))), moves)
    directions = [_direction(move, x, call.nested) for move, x in zip(moves, call.variables)]
    outputs = leaves(call.result)
    found = forward.tangents(outputs, dict(zip(call.variables, directions)), call.nested)
    moved = [call.plain(y.as_gradient(tangent, call.nested)) for y, tangent in zip(outputs, found)]
    moved = [np.array(x) if isinstance(x, np.ndarray) else x for x in moved]
    return refill(call.result, map(call.plain, outputs)), refill(call.result, moved)


def _matched(primals: Any, tangents: Any) -> list[Any]:
    """The tangent for each number or array among the primals, in their order."""
    pairs = zip(primals, tangents)
    if len(primals) == len(tangents) and all([_alike(x, move) for x, move in pairs]):
        return list(tangents)
    points, moves = flatten(primals), flatten(tangents)
    for path in points | moves:
        wanted = _shape(points[path]) if path in points else "missing"
        got = _shape(moves[path]) if path in moves else "missing"
        if wanted != got:
            raise ValueError(
                f"jvp needs tangents shaped like the primals, but at {path} the primal is "
                f"{wanted} and the tangent {got}"
            )
    return [moves[path] for path in points]


def _alike(x: Any, move: Any) -> bool:
    if type(x) is type(move) is np.ndarray:
        return x.shape == move.shape
    return type(x) is type(move) is float


def _shape(x: Any) -> tuple[int, ...]:
    return x.shape if hasattr(x, "shape") else np.shape(x)


def _direction(move: Any, variable: Node, nested: bool) -> Any:
    if nested:
        return as_variable(move, True)
    if type(move) is np.ndarray and move.dtype.char in "df" and variable.is_array:
        return move
    return as_variable(move).snapshot()
