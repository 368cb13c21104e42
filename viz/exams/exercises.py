"""`exercises`: fresh circuits whose every value and gradient can be worked out by hand."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable
from typing import Any, Literal, overload

import numpy as np

from ...autograd import GATES, Gate, Tensor, Value, matmul
from ...autograd.scope import recording
from ..traces.trace import Trace
from .fairness import trace_of
from .scalar_circuits import ScalarCircuits
from .tensor_circuits import tensor_circuit

MAX_SIZE = 12
MAX_COUNT = 1000
DEFAULT_GATES = "+ - * max"
TENSOR_GATES = "@ + * relu"
_TRIES = 3000  # circuits thrown away in a row before giving up

_CHOICES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow"}
_CHOICES |= {"max": "maximum", "min": "minimum"}
_CHOICES |= {name: name for name in ("neg", "abs", "relu", "sqrt", "exp", "log", "sigmoid", "tanh")}
_CHOICES |= {"sin": "sin", "cos": "cos"}


Gates = str | Iterable[str | Gate] | None
Tensors = Literal[True, "shapes"]


@overload
def exercise(seed: int | None = ..., size: int = ..., gates: Gates = ...) -> Value: ...
@overload
def exercise(
    seed: int | None = ..., size: int = ..., gates: Gates = ..., *, tensors: Tensors
) -> Tensor: ...
def exercise(
    seed: int | None = None, size: int = 4, gates: Gates = None, *, tensors: Any = False
) -> Value | Tensor:
    """A random circuit of `size` gates in which all numbers are tidy. A seed fixes which one.

    >>> f = viz.exercise(seed=1, size=3, gates="+ * max")
    >>> f.data == viz.exercise(seed=1, size=3, gates=["+", "*", "max"]).data
    True
    """
    return exercises(1, seed, size, gates, tensors=tensors)[0]


def exercises(
    count: int,
    seed: int | None = None,
    size: int = 4,
    gates: Gates = None,
    *,
    tensors: bool | str = False,
) -> list[Any]:
    """`count` exercises, none of which repeats or mirrors another.

    They are Values, or with `tensors=True` small matrices that end in a sum. `tensors="shapes"`
    makes larger ones whose sides all differ, for `viz.worksheet(..., numbers=False)`.

    >>> len(viz.exercises(30, seed=2027))
    30
    """
    for name, number, most in ("count", count, MAX_COUNT), ("size", size, MAX_SIZE):
        if not isinstance(number, int) or not 1 <= number <= most:
            raise ValueError(f"{name} must be a whole number from 1 to {most}, got {number!r}")
    if tensors not in (False, True, "shapes"):
        raise ValueError(f'tensors is False, True or "shapes"; got {tensors!r}')
    if tensors and size < 2:
        raise ValueError("an exercise with tensors ends in a sum, so its size is at least 2")
    usual = TENSOR_GATES if tensors else DEFAULT_GATES
    chosen, rng = _gates_named(usual if gates is None else gates), random.Random(seed)
    if matmul in chosen and not tensors:
        raise ValueError("@ multiplies matrices; ask for tensors too, or use * for numbers")
    scalars, shapes = ScalarCircuits(rng, size, chosen), tensors == "shapes"
    found: dict[Any, Any] = {}
    failures = 0
    while len(found) < count:
        with recording():
            root = (
                tensor_circuit(rng, size, chosen, shapes) if tensors else scalars.attempt(failures)
            )
        signature = None if root is None else _signature(trace_of(root), shapes)
        if signature is not None and signature not in found:
            found[signature], failures = root, 0
        elif (failures := failures + 1) > _TRIES:
            raise ValueError(
                f"found {len(found)} of {count} tidy exercise(s) of size {size} with these gates; "
                "add + - * to the gates, or change the size"
            )
    return list(found.values())


def _signature(trace: Trace, shapes: bool) -> Any:
    """The same for two circuits that differ only in the order of operands, or in signs."""

    def sizes(numbers: Any) -> tuple[float, ...]:
        return np.shape(numbers) if shapes else tuple(sorted(np.abs(np.ravel(numbers)).tolist()))

    wires = [
        (w.gate.name if w.gate else "", sizes(w.value), sizes(w.gradient)) for w in trace.order
    ]
    return tuple(sorted(wires))


def _gates_named(gates: str | Iterable[str | Gate]) -> list[Any]:
    offered = {name: GATES[gate] for name, gate in _CHOICES.items()}
    known: dict[str, Any] = offered | {
        word: g for g in offered.values() for word in (g.name, g.symbol.lower())
    }
    words = re.findall(r"\w+|\*\*|[^\s,]", gates) if isinstance(gates, str) else list(gates)
    known |= {"**": known["^"], "ln": known["log"], "·": known["*"], "@": matmul, "matmul": matmul}
    unknown = [
        word for word in words if not isinstance(word, Gate) and str(word).lower() not in known
    ]
    if unknown or not words:
        problem = f"unknown gate {unknown[0]!r}" if unknown else "no gates given"
        raise ValueError(f"{problem}; choose from {' '.join(offered)} @")
    return list(dict.fromkeys(w if isinstance(w, Gate) else known[w.lower()] for w in words))
