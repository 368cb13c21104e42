"""`exercises`: fresh circuits whose every value and gradient can be worked out by hand."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, overload

import numpy as np

from ...autograd import GATES, Gate, Tensor, Value, matmul
from ...autograd.scope import recording
from ..traces.trace import Trace
from .fairness import elements_of, trace_of
from .scalar_circuits import ScalarCircuits
from .tensor_circuits import tensor_circuit

MAX_SIZE = 12
MAX_COUNT = 1000
DEFAULT_GATES = "+ - * max"
TENSOR_GATES = "@ + * relu"
_TRIES = 3000  # circuits thrown away in a row before giving up

_SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow"}
_FUNCTIONS = "neg abs relu sqrt exp log sigmoid tanh sin cos".split()
_OFFERED = {
    **{sign: GATES[name] for sign, name in _SIGNS.items()},
    "max": GATES["maximum"],
    "min": GATES["minimum"],
    **{name: GATES[name] for name in _FUNCTIONS},
}
_SPELLINGS: dict[str, Any] = {
    **_OFFERED,
    **{word: gate for gate in _OFFERED.values() for word in (gate.name, gate.symbol.lower())},
    **{"**": GATES["pow"], "·": GATES["mul"], "ln": GATES["log"], "@": matmul, "matmul": matmul},
}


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
        if not isinstance(number, Integral) or not 1 <= number <= most:
            raise ValueError(f"{name} must be a whole number from 1 to {most}, got {number!r}")
    if tensors not in (False, True, "shapes"):
        raise ValueError(f'tensors is False, True or "shapes"; got {tensors!r}')
    if tensors and size < 2:
        raise ValueError("an exercise with tensors ends in a sum, so its size is at least 2")
    usual = TENSOR_GATES if tensors else DEFAULT_GATES
    chosen = _gates_named(usual if gates is None else gates)
    rng = random.Random(int(seed) if isinstance(seed, Integral) else seed)  # it refuses NumPy's
    if matmul in chosen and not tensors:
        raise ValueError("@ multiplies matrices; ask for tensors too, or use * for numbers")
    scalars, shapes = ScalarCircuits(rng, size, chosen), tensors == "shapes"
    found: dict[Any, Any] = {}
    failures = 0
    while len(found) < count:
        with recording():
            if tensors:
                root = tensor_circuit(rng, size, chosen, shapes)
            else:
                root = scalars.attempt(failures)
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

    def fingerprint(numbers: Any) -> tuple[float, ...]:
        return np.shape(numbers) if shapes else tuple(sorted(map(abs, elements_of(numbers))))

    wires = [
        (w.gate.name if w.gate else "", fingerprint(w.value), fingerprint(w.gradient))
        for w in trace.order
    ]
    return tuple(sorted(wires))


def _gates_named(gates: str | Iterable[str | Gate]) -> list[Any]:
    words = re.findall(r"\w+|\*\*|[^\s,]", gates) if isinstance(gates, str) else list(gates)
    found = [x if isinstance(x, Gate) else _SPELLINGS.get(str(x).lower()) for x in words]
    if None in found or not found:
        problem = f"unknown gate {words[found.index(None)]!r}" if found else "no gates given"
        raise ValueError(f"{problem}; choose from {' '.join(_OFFERED)} @")
    return list(dict.fromkeys(found))
