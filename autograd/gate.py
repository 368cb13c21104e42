"""What a gate is, and how a call to it finds the right kernel."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

Rule = Callable[..., Any]

GATES: dict[str, Gate] = {}
"""The built-in gates by name; `gates.py` fills it."""


class Interpreter:
    """Something that gives a gate its own meaning: a Value records it, a symbol spells it.

    When the operands of a gate are of several kinds, the one of highest `rank` applies it.
    """

    __slots__ = ()
    rank: ClassVar[int] = 3

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Any:
        raise NotImplementedError


def leader_of(operands: Sequence[Any]) -> Interpreter | None:
    """The operand that applies a gate, or None if all are bare numbers and arrays."""
    leader = None
    for operand in operands:
        if isinstance(operand, Interpreter) and (leader is None or operand.rank > leader.rank):
            leader = operand
    return leader


class Record:
    """The declaration of an operation. Nodes point to it, and copies of nodes share it."""

    name: str
    symbol: str

    def parts(self) -> tuple[Any, ...]:
        """The arguments that it was declared with, its rules last."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Record:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Lambdas cannot be pickled, so name the variable that holds the record, if one does."""
        rules = self.parts()[-1]
        module = sys.modules.get(getattr(rules if callable(rules) else rules[0], "__module__", ""))
        for variable, held in vars(module).items() if module else ():
            if module and held is self:
                return _find, (module.__name__, variable)
        return type(self), self.parts()


class Gate(Record):
    """An elementwise operation: how to compute it, and its local derivative for each input.

    `forward` takes floats. `array` takes NumPy arrays, and is made from `forward` if left out.
    Each of `derivatives` takes the gate's inputs and then its output. It may use operators
    and other gates but no `if`, so that one rule serves numbers, arrays, graphs and symbols.

    >>> cube = Gate("cube", "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])
    >>> x = Value(2.0)
    >>> cube(x).backward()
    >>> x.grad
    12.0
    """

    def __init__(
        self,
        name: str,
        symbol: str,
        forward: Rule,
        array: Rule | None = None,
        derivatives: Sequence[Rule] = (),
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

    def __call__(self, *operands: Any) -> Any:
        if len(operands) != len(self.derivatives):
            raise TypeError(
                f"{self.name} takes {len(self.derivatives)} input(s), one for each of its "
                f"derivatives, but got {len(operands)}"
            )
        for operand in operands:
            if type(operand) is not float:
                break
        else:
            return self.on_floats(*operands)
        if (leader := leader_of(operands)) is not None:
            return leader.apply(self, operands)
        if not any([type(x) is np.ndarray or is_collection(x) for x in operands]):
            return self.on_floats(*map(as_float, operands))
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

    @np.errstate(all="ignore")
    def on_arrays(self, *operands: Any) -> Any:
        if self.array is not None:
            return self.array(*operands)
        operands = np.broadcast_arrays(*operands)
        try:
            return np.broadcast_to(self.forward(*operands), operands[0].shape)
        except (TypeError, ValueError):  # it uses `if` or the math module
            return np.vectorize(self.on_floats, otypes=[float])(*operands)

    def on_collections(self, operands: Sequence[Any]) -> Any:
        """Apply the gate to each element of lists or arrays, which may hold Values."""
        if all(
            [type(x) is float or (type(x) is np.ndarray and x.dtype.kind == "f") for x in operands]
        ):
            return self.on_arrays(*operands)
        arrays = [np.asarray(x) for x in operands]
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

    def parts(self) -> tuple[Any, ...]:
        return self.name, self.symbol, self.forward, self.array, self.derivatives


def _find(module: str, variable: str) -> Any:
    return getattr(__import__(module, fromlist=[variable]), variable)


def is_collection(operand: Any) -> bool:
    """Whether this is a list or an array, as against one number or one node."""
    if isinstance(operand, Interpreter):
        return False
    return isinstance(operand, (list, tuple, range)) or getattr(operand, "ndim", 0) > 0


def as_float(number: Any) -> float:
    """Turn a real number of any type into a float, and refuse all else."""
    if isinstance(number, (np.ndarray, np.generic)) and number.ndim == 0:
        number = number.item()
    if isinstance(number, (float, int, numbers.Real)):
        try:
            return float(number)
        except OverflowError:
            return math.inf if number > 0 else -math.inf  # pyright: ignore[reportOperatorIssue]
    if isinstance(number, Interpreter):
        remedy = "use it as it is to keep its gradient, or take its .data to drop it"
    elif is_collection(number):
        remedy = "use a Tensor, or one Value for each number"
    elif isinstance(number, Iterator):
        remedy = "put its items in a list first"
    else:
        remedy = "pass an int or a float"
    raise TypeError(f"expected a real number, got {type(number).__name__}: {remedy}")


def as_floats(data: Any) -> np.ndarray:
    """Turn real numbers into an array, float64 unless they are float32, and refuse all else."""
    array = np.asarray(data)
    if array.dtype.char in "df":
        return array
    if array.dtype.kind in "biuf":
        return array.astype(np.float64)
    return np.array([as_float(x) for x in array.flat], dtype=np.float64).reshape(array.shape)
