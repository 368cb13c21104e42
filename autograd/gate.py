"""What a gate is, and how a call to it finds the right kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .kernels import QUIET
from .plumbing.coercion import as_array, as_float, is_collection
from .plumbing.dispatch import Interpreter, leader_of
from .plumbing.pickles import Declaration

Rule = Callable[..., Any]

GATES: dict[str, Gate] = {}
"""The built-in gates by name; `gates.py` fills it."""


class Gate(Declaration):
    """An elementwise operation: how to compute it, and its local derivative for each input.

    `forward` takes floats. `array` takes NumPy arrays, and is made from `forward` if left out.
    Each of `derivatives` takes the gate's inputs and then its output. It may use operators
    and other gates but no `if`, so that one rule serves numbers, arrays, graphs and symbols.

    Two traits say when a wire is a branch not taken, along which nothing goes back:

    - `selects`: the gate chooses among its inputs, so a local derivative of 0 marks a loser.
    - `factors`: for each input, the other input that scales its derivative, if there is one.
      The wire is not taken when that other input is the constant 0.

    >>> cube = Gate("cube", "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])
    >>> x = Value(2.0)
    >>> cube(x).backward()
    >>> x.grad
    12.0
    """

    selects = False
    factors: tuple[int | None, ...] = ()

    def __init__(
        self,
        name: str,
        symbol: str,
        forward: Rule,
        array: Rule | None = None,
        derivatives: Sequence[Rule] = (),
        *,
        selects: bool = False,
        factors: Sequence[int | None] = (),
    ) -> None:
        rules = list(derivatives) if isinstance(derivatives, Sequence) else []
        if not (callable(forward) and rules and all(map(callable, rules))):
            raise TypeError(
                f"Gate {name!r} needs a forward function and a list with one derivative for each "
                "input, as in Gate('cube', 'x³', lambda x: x**3, "
                "derivatives=[lambda x, out: 3 * x**2])"
            )
        self.name, self.symbol = name, symbol
        self.forward, self.array, self.derivatives = forward, array, tuple(rules)
        self.selects, self.factors = selects, tuple(factors)
        self.declare(rules[0])

    def __call__(self, *operands: Any) -> Any:
        if len(operands) == 1 == len(self.derivatives):  # the usual calls, without the search below
            (x,) = operands
            if type(x) is float:
                return self.on_floats(x)
            if isinstance(x, Interpreter):
                return x.apply(self, operands)
            if type(x) is np.ndarray and x.dtype.kind == "f":
                return self.on_arrays(x)
        if len(operands) != len(self.derivatives):
            raise TypeError(
                f"{self.name} takes {len(self.derivatives)} input(s), one for each of its "
                f"derivatives, but got {len(operands)}"
            )
        arrays = False
        for operand in operands:
            if type(operand) is not float:
                if type(operand) is not np.ndarray or operand.dtype.kind != "f":
                    break
                arrays = True
        else:
            return self.on_arrays(*operands) if arrays else self.on_floats(*operands)
        if (leader := leader_of(operands)) is not None:
            return leader.apply(self, operands)
        if not any([type(x) is np.ndarray or is_collection(x) for x in operands]):
            output = self.on_floats(*map(as_float, operands))
            return np.float64(output) if np.float64 in map(type, operands) else output
        return self.on_collections(operands)

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        """The local derivative of `output` with respect to `operands[index]`."""
        rule = self.derivatives[index]
        try:
            if type(local := rule(*operands, output)) is not complex:
                return local
        except (ArithmeticError, TypeError):
            pass
        with np.errstate(all="ignore"):  # NumPy's floats never raise, nor turn complex
            return rule(*[np.float64(x) if type(x) is float else x for x in (*operands, output)])

    def factor(self, index: int, count: int) -> int | None:
        """Which of the gate's `count` inputs scales the derivative for input `index`."""
        return self.factors[index] if self.factors else None

    def switch(
        self, index: int, operands: Sequence[Any], local: Any, constant: Callable[[int], bool]
    ) -> Any:
        """A number that is 0 when input wire `index` is not taken, or None if it always is.

        `local` is that wire's local derivative, and `constant(i)` says if input i is a constant.
        """
        if self.selects:
            return local
        other = self.factor(index, len(operands))
        return operands[other] if other is not None and constant(other) else None

    def on_floats(self, *operands: float) -> float:
        """The output as IEEE arithmetic has it: inf or nan where Python would raise."""
        try:
            output = self.forward(*operands)
            if type(output) is not complex:
                return float(output)
        except (ArithmeticError, ValueError):
            pass
        try:
            with np.errstate(all="ignore"):
                return float((self.array or self.forward)(*map(np.float64, operands)))
        except (ArithmeticError, ValueError):  # a kernel written with the math module
            return math.nan

    def on_arrays(self, *operands: Any) -> Any:
        """The output for arrays, with NumPy's warnings off."""
        return QUIET.copy().run(self.array or self._by_elements, *operands)

    def _by_elements(self, *operands: Any) -> Any:
        operands = np.broadcast_arrays(*operands)
        try:
            return np.broadcast_to(self.forward(*operands), operands[0].shape)
        except (TypeError, ValueError):  # it uses `if` or the math module
            return np.vectorize(self.on_floats, otypes=[float])(*operands)

    def on_collections(self, operands: Sequence[Any]) -> Any:
        """Apply the gate to each element of lists or arrays, which may hold Values."""
        arrays = [as_array(x) for x in operands]
        if all(x.dtype.kind in "biuf" for x in arrays):
            dtype = np.result_type(
                *[x for x in arrays if x.dtype.kind == "f" and x.ndim] or [float]
            )
            return self.on_arrays(
                *[x.astype(np.promote_types(dtype, "f"), copy=False) for x in arrays]
            )
        with np.errstate(all="ignore"):
            outputs = np.frompyfunc(self, len(arrays), 1)(*arrays)
        return outputs if any(isinstance(x, np.ndarray) for x in operands) else outputs.tolist()
