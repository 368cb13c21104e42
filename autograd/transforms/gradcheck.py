"""Checking the backward pass against derivatives found by nudging."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..backward import topological_order
from ..node import Node
from ..plumbing.coercion import as_floats
from ..scope import no_grad, recording
from ..tensors.shapes import concatenate
from .derivatives import Function, as_variable, jacobian
from .trees import flatten, map_tree


class GradientError(AssertionError):
    """The backward pass and nudging disagree."""


def gradcheck(f: Function, *args: Any, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    """True if each derivative of `f(*args)` matches central differences; else GradientError.

    It works in float64 and calls `f` at least twice for each number, so keep the inputs small.
    The arguments may also come as one tuple, as in PyTorch.

    >>> wrong = ag.Gate("square", "x²", lambda x: x * x, derivatives=[lambda x, out: x])
    >>> ag.gradcheck(lambda a, b: a * wrong(b).sum(), 2.0, np.array([0.0, 3.0]))
    Traceback (most recent call last):
    gradwire.autograd.transforms.gradcheck.GradientError: 1 of 3 derivatives disagree.
    argument 1, element [1]: backward gives 6, nudging gives 12
    """
    if len(args) == 1 and type(args[0]) is tuple:
        args = args[0]
    if not args:
        raise TypeError("gradcheck needs a point to check at, as in gradcheck(f, 2.0)")
    point = map_tree(lambda path, x: _float64(x), args)
    arrays = {path: np.array(x) for path, x in flatten(point).items()}

    def flat(*args: Any) -> Any:
        return concatenate(flatten(f(*args)).values(), axis=None)

    def nudged(array: np.ndarray, at: Any, step: float) -> np.ndarray:
        start, array[at] = array[at], array[at] + step
        moved = map_tree(
            lambda path, x: as_variable(
                arrays[path] if np.ndim(x) or isinstance(x, np.ndarray) else float(arrays[path])
            ),
            point,
        )
        array[at] = start
        with no_grad():
            return _float64(flat(*moved))

    _check_used(flat, args, point)
    with no_grad():
        blocks = flatten(jacobian(flat, tuple(range(len(args))))(*point))
    faults, count = [], 0
    for path, array in arrays.items():
        for at in np.ndindex(array.shape):
            ours = blocks[path][(slice(None), *at)]
            count += ours.size
            slopes = _slopes(lambda step, a=array, at=at: nudged(a, at, step), float(array[at]))
            first = next(slopes)
            wrong = ~np.isclose(ours, first, rtol, atol)
            while wrong.any() and (slope := next(slopes, None)) is not None:
                wrong &= ~np.isclose(ours, slope, rtol, atol) | (slope == 0)  # 0: the step was lost
            for i in np.flatnonzero(wrong):
                number, _, inner = path[1:].partition("]")
                place = f"argument {number}{inner}" + (f", element {list(at)}" if at else "")
                output = f", output {i}" if ours.size > 1 else ""
                faults.append(
                    f"{place}{output}: backward gives {ours[i]:.7g}, nudging gives {first[i]:.7g}"
                )
    if faults:
        raise GradientError(
            "\n".join([f"{len(faults)} of {count} derivatives disagree.", *faults[:10]])
        )
    return True


def _check_used(f: Function, args: Any, point: Any) -> None:
    """`f` gets copies of nodes. If it uses the nodes instead, both ways agree on a false 0."""
    if not any(isinstance(x, Node) for x in flatten(args).values()):
        return
    with recording():
        copies = map_tree(lambda path, x: as_variable(x), point)
        output = f(*copies)
    reached = set(topological_order(output)) if isinstance(output, Node) else set()
    for node, copy in zip(flatten(args).values(), flatten(copies).values()):
        if isinstance(node, Node) and node in reached and copy not in reached:
            raise ValueError(
                f"gradcheck nudges a copy of {node.label or 'each argument'}, but the function "
                "uses the original, so nothing would be checked: compute from its own arguments"
            )


def _float64(x: Any) -> Any:
    x = x.data if isinstance(x, Node) else x
    numbers = as_floats(x).astype(np.float64)
    return numbers if numbers.ndim or isinstance(x, np.ndarray) else float(numbers)


def _slopes(nudged: Function, x: float) -> Iterator[np.ndarray]:
    """Central differences. No one step suits all: curves want a small one, large sums a large."""
    scale = max(abs(x), 1.0)
    for step in (1e-6 * scale, 1e-4 * scale, 1e-8 * scale, 1e-2 * scale, 1e-6 * (abs(x) or 1.0)):
        with np.errstate(all="ignore"):
            slope = (nudged(step) - nudged(-step)) / (2 * step)
        yield slope
