"""Array operations as scalar gates: each one's own kernel runs on arrays of Expressions.

The gradient then comes from the gates, so no array operation's rule is needed here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from .. import gates
from ..gate import Gate
from ..operators import Operators
from ..tensors.op import Op
from .program import Expression
from .scalar_tape import DETACH, REDIRECT, ScalarTape, check_size


class Unrolled(np.ndarray):
    """An array of Expressions. NumPy's arithmetic on it writes gates on the tape."""

    tape: ScalarTape

    def __array_finalize__(self, source: Any) -> None:
        self.tape = getattr(source, "tape", None)  # pyright: ignore[reportAttributeAccessIssue]

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        tape, gate = self.tape, Operators.numpy_functions.get(ufunc)
        options.pop("out", None)
        if method == "reduce" and ufunc in _REDUCTIONS:
            axis, keepdims = options.get("axis", 0), options.get("keepdims", False)
            return _along(_REDUCTIONS[ufunc], self, axis, keepdims)
        if method == "__call__" and ufunc is np.matmul:
            return _matmul(*[wrap(tape, x) for x in operands])
        if method == "__call__" and isinstance(gate, Gate):
            return elementwise(tape, gate, operands)
        return wrap(tape, getattr(ufunc, method)(*map(np.asarray, operands), **options))

    def dot(self, other: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self @ other


def wrap(tape: ScalarTape, items: Any) -> Unrolled:
    """Expressions or bare numbers, in any shape, as an Unrolled."""
    array = np.asarray(items, object).view(Unrolled)
    array.tape = tape
    return array


def from_positions(tape: ScalarTape, positions: Iterable[int], shape: Sequence[int]) -> Unrolled:
    items = np.fromiter([Expression(tape, x) for x in positions], object)
    return wrap(tape, items.reshape(shape))


def positions_of(tape: ScalarTape, items: Any) -> np.ndarray:
    items = np.asarray(items, object)
    return np.fromiter(map(tape.find, items.flat), np.intp, items.size).reshape(items.shape)


def elementwise(tape: ScalarTape, gate: Gate, operands: Sequence[Any]) -> Unrolled:
    arrays = np.broadcast_arrays(*[positions_of(tape, x) for x in operands])
    outputs = map(partial(tape.apply, gate), *[x.ravel().tolist() for x in arrays])
    return from_positions(tape, outputs, arrays[0].shape)


def unroll(
    tape: ScalarTape, op: Op, operands: Sequence[Any], params: Mapping[str, Any]
) -> Unrolled:
    rule = op.vjps if callable(op.vjps) else op.vjps[0]
    if not str(getattr(rule, "__module__", "")).startswith("gradwire."):
        raise TypeError(
            f"ag.jit cannot compile the Op {op.name!r}, since its own rule for the gradient would "
            "be lost: write it as a function of Tensors, or as an ag.Gate"
        )
    kernel = _KERNELS.get(op.name, op.kernel)
    try:
        return wrap(tape, kernel(*[wrap(tape, x) for x in operands], **params))
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"ag.jit cannot compile the array operation {op.name!r}: write it with gates, sums "
            "and products, or run it without ag.jit"
        ) from error


def _along(
    combine: Callable[[ScalarTape, list[int]], int], x: Unrolled, axis: Any, keepdims: bool = True
) -> Unrolled:
    """One number from each line of `x` along the axes."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    kept = [i for i in range(x.ndim) if i not in axes]
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i in kept]
    lines = positions_of(x.tape, x).transpose([*kept, *axes])
    lines = lines.reshape(math.prod(shape), math.prod(x.shape[i] for i in axes))
    return from_positions(x.tape, [combine(x.tape, line) for line in lines.tolist()], shape)


def _sum(tape: ScalarTape, line: list[int]) -> int:
    return line[0] if len(line) == 1 else tape.dot([tape.one] * len(line), line)


def _fixed_extreme(gate: Gate, tape: ScalarTape, line: list[int]) -> int:
    return tape.apply(DETACH, reduce(partial(tape.apply, gate), line))


def _extreme(gate: Gate, tape: ScalarTape, line: list[int]) -> int:
    """The numbers that tie share the gradient equally, as a chain of `maximum` would not."""
    best = _fixed_extreme(gate, tape, line)
    won = [tape.apply(gates.equal, x, best) for x in line]
    return tape.apply(REDIRECT, best, tape.apply(gates.div, tape.dot(won, line), _sum(tape, won)))


_REDUCTIONS = {
    np.add: _sum,
    np.maximum: partial(_extreme, gates.maximum),
    np.minimum: partial(_extreme, gates.minimum),
}


def _dots(tape: ScalarTape, left: np.ndarray, right: np.ndarray) -> Unrolled:
    """The dot products along the last axis of two arrays of positions, which broadcast."""
    left, right = np.broadcast_arrays(left, right)
    check_size(2 * left.size)
    shape = math.prod(left.shape[:-1]), left.shape[-1]
    dots = map(tape.dot, left.reshape(shape).tolist(), right.reshape(shape).tolist())
    return from_positions(tape, dots, left.shape[:-1])


def _matmul(a: Unrolled, b: Unrolled, **_: Any) -> Unrolled:
    left, right = positions_of(a.tape, a), positions_of(a.tape, b)
    if b.ndim == 1:
        return _dots(a.tape, left, right)
    right = right.swapaxes(-1, -2)
    if a.ndim == 1:
        return _dots(a.tape, left, right)
    return _dots(a.tape, left[..., None, :], right[..., None, :, :])


def _einsum(*factors: Unrolled, subscripts: str, **_: Any) -> Unrolled:
    tape, (inputs, output) = factors[0].tape, subscripts.split("->")
    terms = inputs.split(",")
    letters = list(dict.fromkeys(output + "".join(terms)))
    aligned = []  # each factor with one axis for each letter
    for term, factor in zip(terms, factors):
        lines = [
            [n if c == letter else 1 for letter in letters] for c, n in zip(term, factor.shape)
        ]
        key = tuple(np.arange(math.prod(shape)).reshape(shape) for shape in lines)
        aligned.append(wrap(tape, factor[key]))
    check_size(math.prod(np.broadcast_shapes(*[x.shape for x in aligned])))
    rest = reduce(np.multiply, aligned[1:]) if aligned[1:] else 1.0
    left, right = np.broadcast_arrays(positions_of(tape, aligned[0]), positions_of(tape, rest))
    shape = *left.shape[: len(output)], math.prod(left.shape[len(output) :])
    return _dots(tape, left.reshape(shape), right.reshape(shape))


def _largest(x: Unrolled, axis: Any) -> Unrolled:
    """What is taken out to keep a sum from overflowing. It cancels, so it needs no gradient."""
    top = _along(partial(_fixed_extreme, gates.maximum), x, axis)
    return elementwise(x.tape, gates.shift, [top])


def _softmax(x: Unrolled, axis: Any) -> Any:
    powers: Any = np.exp(x - _largest(x, axis))
    return powers * (1.0 / _along(_sum, powers, axis))


def _log_softmax(x: Unrolled, axis: Any) -> Any:
    shifted: Any = x - _largest(x, axis)
    return shifted - np.log(_along(_sum, np.exp(shifted), axis))


def _logsumexp(x: Unrolled, axis: Any, keepdims: bool) -> Any:
    top: Any = _largest(x, axis)
    total = np.log(_along(_sum, np.exp(x - top), axis)) + top
    return total if keepdims else total.squeeze(axis)


def _norm(x: Any, axis: Any, keepdims: bool) -> Any:
    top = _largest(abs(x), axis)
    scale: Any = elementwise(x.tape, gates.where, [top, top, 1.0])
    scaled = x / scale
    squares = _along(_sum, scaled * scaled, axis)
    length = elementwise(x.tape, gates.where, [squares, np.sqrt(squares) * scale, 0.0])
    return length if keepdims else length.squeeze(axis)


# The operations whose own kernels look at the numbers, or need them to be floats.
_KERNELS: dict[str, Callable[..., Any]] = {
    "index": lambda x, key: x[key],
    "astype": lambda x, dtype: x,
    "matmul": _matmul,
    "einsum": _einsum,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
    "norm": _norm,
}


def look_up(table: Unrolled, key: Sequence[Any]) -> Unrolled:
    """`table[key]`, where each Unrolled in the key has indices that only the rows will tell."""
    tape = table.tape
    zeros = [np.zeros(k.shape, np.intp) if isinstance(k, Unrolled) else k for k in key]
    places = np.arange(table.size).reshape(table.shape)
    starts = places[tuple(zeros)]  # where each result would come from if those indices were all 0
    offsets, chosen = np.zeros(1, np.intp), None
    for part, axis in enumerate(_axes(zeros, table.ndim)):
        if not isinstance(given := key[part], Unrolled):
            continue
        count, stride = table.shape[axis], math.prod(table.shape[axis + 1 :])
        offsets = np.add.outer(offsets, stride * np.arange(count)).ravel()
        checked = [tape.index(x, count) for x in positions_of(tape, given).ravel().tolist()]
        # Let NumPy's own rules of indexing say which of these indices each result uses.
        along = np.reshape(checked, [-1 if i == axis else 1 for i in range(table.ndim)])
        shape = *table.shape[:axis], given.size, *table.shape[axis + 1 :]
        in_order = *zeros[:part], np.arange(given.size).reshape(given.shape), *zeros[part + 1 :]
        used = np.broadcast_to(along, shape)[in_order]
        indices = from_positions(tape, used.ravel().tolist(), used.shape)
        chosen = indices if chosen is None else chosen * float(count) + indices
    items = positions_of(tape, table).ravel()
    firsts = starts.ravel().tolist()
    choices = {start: items[start + offsets].tolist() for start in set(firsts)}
    pairs = zip(positions_of(tape, chosen).ravel().tolist(), firsts)
    return from_positions(tape, [tape.take(x, choices[start]) for x, start in pairs], starts.shape)


def _axes(key: Sequence[Any], ndim: int) -> list[int]:
    """The first axis that each part of a key applies to."""
    arrays = [np.asarray(part) for part in key]
    spans = [
        0 if part is None or part is ... else array.ndim if array.dtype == bool else 1
        for part, array in zip(key, arrays)
    ]
    spans = [ndim - sum(spans) if part is ... else span for part, span in zip(key, spans)]
    return [sum(spans[:i]) for i in range(len(key))]
