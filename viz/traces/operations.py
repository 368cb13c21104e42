"""One record for each gate: all that pictures and lessons know about it."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ...autograd import GATES, OPS, Gate
from ...autograd.dot import DOT as DOT_GATE

_PRODUCT = __name__.partition(".")[0]


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """What a gate is called, and its traits. `rule` is the engine's Gate or Op, if there is one.

    An operation that we have never heard of is `Operation(name, symbol)`. Its wires carry all
    of their numbers themselves.
    """

    name: str
    symbol: str
    rule: Any = None
    built_in: bool = False  # a user's gate may share a name with one of ours, and do something else
    infix: bool = False  # written between its two operands
    commutes: bool = False  # the order of its operands does not matter
    even: bool = False  # its local derivatives are the same for every element
    activation: bool = False
    slices: bool = False  # reads a part of an array
    joins: bool = False  # puts any number of arrays together
    linear_layer: bool = False  # recorded as (x, W, ..., b), and read as Wx + b

    @property
    def elementwise(self) -> bool:
        return isinstance(self.rule, Gate)

    def local(self, index: int, seen: Sequence[Any], output: Any) -> float | None:
        """The local derivative for one operand, by the gate's rule, if it is one number."""
        if not self.elementwise:
            return None
        if not isinstance(output, np.ndarray):
            return float(self.rule.local(index, seen, output))
        if output.size != 1 and not self.even:
            return None
        return float(np.ravel(self.rule.local(index, seen, output))[0])

    def __repr__(self) -> str:
        return f"<Operation {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A rule is made of lambdas, which do not pickle: ours are found again by name."""
        return (named, (self.name,)) if self.built_in else (Operation, (self.name, self.symbol))


class _SumOfTerms(Gate):
    """The + of any number of terms."""

    def __init__(self) -> None:
        self.name, self.symbol, self.array, self.derivatives = "add", "+", None, ()
        self.forward = lambda *terms: reduce(operator.add, terms)

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        return 1.0

    def __call__(self, *operands: Any) -> Any:
        return self.forward(*operands)


_ACTIVATIONS = "relu leaky_relu gelu softplus tanh sigmoid softsign".split()
_COMPARISONS = "less less_equal greater greater_equal equal not_equal".split()
_TRAITS: dict[str, dict[str, bool]] = {
    "add": {"infix": True, "commutes": True, "even": True},
    "sub": {"infix": True, "even": True},
    "mul": {"infix": True, "commutes": True},
    "chain": {"infix": True, "commutes": True},
    "div": {"infix": True},
    "pow": {"infix": True},
    "neg": {"even": True},
    "index": {"slices": True},
    "stack": {"joins": True},
    "concatenate": {"joins": True},
    "affine": {"linear_layer": True},
    **dict.fromkeys(_COMPARISONS, {"infix": True}),
    **dict.fromkeys(_ACTIVATIONS, {"activation": True}),
}
_RECORDS: dict[str, Operation] = {}


def is_built_in(rule: Any) -> bool:
    if rule in (GATES.get(rule.name), OPS.get(rule.name), DOT_GATE, SUM.rule):
        return True
    home = str(getattr(getattr(rule, "kernel", None), "__module__", ""))
    return home.startswith(f"{_PRODUCT}.nn.")  # layers and losses have Ops of their own


def operation_of(rule: Any) -> Operation:
    """The record for one of the engine's Gates or Ops, or for a user's."""
    if not is_built_in(rule):
        return Operation(rule.name, rule.symbol, rule)
    if rule.name not in _RECORDS:
        traits = _TRAITS.get(rule.name, {})
        _RECORDS[rule.name] = Operation(rule.name, rule.symbol, rule, True, **traits)
    return _RECORDS[rule.name]


def named(name: str) -> Operation:
    """The record of a built-in gate, such as `named("tanh")`."""
    rule = GATES.get(name) or OPS.get(name)
    return _RECORDS.get(name) or (operation_of(rule) if rule else Operation(name, name))


SUM = Operation("add", "+", _SumOfTerms(), True)
"""The + of any number of terms, which a dot gate opens into."""
ADD, SUB, MUL, DIV, POWER = map(named, ("add", "sub", "mul", "div", "pow"))
DOT = operation_of(DOT_GATE)
