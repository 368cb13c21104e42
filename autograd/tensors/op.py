"""Op: an operation on whole arrays, such as a sum or a matrix product. A Gate is elementwise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..gate import Rule
from ..plumbing.coercion import as_array, as_floats
from ..plumbing.dispatch import Interpreter, leader_of
from ..plumbing.pickles import Declaration

OPS: dict[str, Op] = {}
"""The built-in operations by name."""

_recorders: list[Rule] = []


def records_ops(function: Any) -> Any:
    """Name the function that applies an Op to Values and Tensors. Its file imports this one."""
    _recorders.append(function)
    return function


class Op(Declaration):
    """An operation on whole arrays: how to compute it, and how to send a gradient back.

    An output element may depend on many inputs, so the local derivatives form a Jacobian too
    large to write out. Each of `vjps` gives the vector-Jacobian product for one input instead:
    it takes the upstream gradient, the inputs and the output. For any number of inputs, give
    one function of `(index, upstream, inputs, output)`. Keywords go to the kernel and the rules.

    Like a Gate's, the rules use only operators, gates and other Ops, and change no array.
    A `linear` Op only moves and adds the numbers of its inputs, so it is its own derivative.

    `saves` computes, from the inputs, an array that the kernel and the rules both need. They get
    it as the keyword `saved` when they run on a Tensor's bare numbers, and at no other time.

    >>> flip = ag.Op("flip", "⇅", lambda x: x[::-1], [lambda upstream, x, out: flip(upstream)])
    >>> x = Tensor([1, 2, 3])
    >>> flip(x).backward([10, 20, 30])
    >>> x.grad
    array([30., 20., 10.])
    """

    linear = False
    saves: Rule | None = None

    def __init__(
        self,
        name: str,
        symbol: str,
        kernel: Rule,
        vjps: Sequence[Rule] | Rule,
        *,
        linear: bool = False,
        saves: Rule | None = None,
    ) -> None:
        self.name, self.symbol, self.kernel, self.vjps = name, symbol, kernel, vjps
        self.linear, self.saves = linear, saves
        self.declare(vjps if callable(vjps) else next(iter(vjps), kernel))

    def __call__(self, *operands: Any, **params: Any) -> Any:
        leader: Any = leader_of(operands)
        if leader is None:
            return self.kernel(*operands, **params)
        if leader.rank > 2:  # a symbol
            return leader.apply(self, operands, **params)
        return _recorders[0](self, operands, params)

    def vjp(
        self, index: int, upstream: Any, operands: Any, output: Any, params: Mapping[str, Any]
    ) -> Any:
        """The share of `upstream` that goes back to `operands[index]`."""
        if callable(self.vjps):
            return self.vjps(index, upstream, operands, output, **params)
        return self.vjps[index](upstream, *operands, output, **params)


def row(name: str, symbol: str, kernel: Rule, vjps: Sequence[Rule] | Rule, **traits: Any) -> Op:
    OPS[name] = Op(name, symbol, kernel, vjps, **traits)
    return OPS[name]


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies `key` to one axis."""
    return (slice(None),) * axis + (key,)


STACK = row(
    "stack",
    "stack",
    lambda *parts, axis: np.stack(parts, axis),
    lambda index, g, parts, out, axis: g[along(axis, index)],
    linear=True,
)


def as_operand(data: Any) -> Any:
    """A node as it is, a list or array that holds nodes as one Tensor, and numbers as an array."""
    if isinstance(data, Interpreter):
        return data
    if isinstance(data, np.ndarray):
        array = as_array(data)
    else:
        try:
            array = np.asarray(data)
        except TypeError:  # a Tensor in the list declines to turn into bare numbers
            return STACK(*map(as_operand, data), axis=0)
    if array.dtype.hasobject and any(isinstance(x, Interpreter) for x in array.flat):
        flat = STACK(*map(as_operand, array.flat), axis=0)
        return flat if array.ndim == 1 else flat.reshape(array.shape)
    return as_floats(array)


def axes_of(name: str, shape: tuple[int, ...], axis: Any, extra: int = 0) -> tuple[int, ...]:
    """`axis` as a tuple counted from the front; None is all. `extra` axes are being added."""
    ndim = len(shape) + extra
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    if type(axis) is tuple and len(axis) == 1 and type(axis[0]) is int:
        return axes_of(name, shape, axis[0], extra)
    if isinstance(axis, (Interpreter, float)):
        other = f"; to compare two, use ag.{name}imum(a, b)" if name in ("max", "min") else ""
        raise TypeError(f"{name}'s axis is a whole number, got a {type(axis).__name__}{other}")
    try:
        return np.lib.array_utils.normalize_axis_tuple(axis, ndim)
    except ValueError as error:
        raise ValueError(f"{name} cannot use axis={axis} on shape {shape}: {error}") from None
