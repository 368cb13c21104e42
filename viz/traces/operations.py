"""One record for each gate: all that pictures and lessons know about it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ...autograd import GATES, OPS, Gate
from ...autograd.dot import DOT as DOT_GATE
from ...nn.layers.affine import AFFINE
from ...nn.layers.cells import BLOCK
from ...nn.layers.convolution import CONVOLVE, MAX_POOL
from ...nn.layers.windows import FOLD, UNFOLD
from ...nn.losses.fused import CROSS_ENTROPY
from .catalog import CATALOG, Form
from .summary import Summary


class StagePart(NamedTuple):
    """One gate of a stage. An int among `operands` counts through the stage's inputs and then
    its earlier parts, and a float is a constant. `shapes` are its operands' and then its own."""

    operation: Operation
    operands: tuple[Any, ...]
    params: Any
    shapes: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """What a gate is called, and its traits. `rule` is the engine's Gate or Op, if there is one.

    An operation that we have never heard of is `Operation(name, symbol)`. Its wires carry all
    of their numbers themselves. The built-in gates' records are filled in from catalog.py.
    """

    name: str
    symbol: str  # on the gate, in a picture
    rule: Any = None
    built_in: bool = False  # a user's gate may share a name with one of ours, and do something else
    parts: tuple[StagePart, ...] = ()  # of a stage, which is several gates shown as one

    # Notation
    form: Form | None = None
    inscription: Callable[[str, bool], str] | None = None  # with a constant, and if that is first
    written: str = ""  # its name in an equation, where that is neither `name` nor `symbol`
    spellings: tuple[str, ...] = ()  # what a typed formula may call it
    usual: Callable[..., Any] | None = None  # the same function as a textbook writes it
    usual_share: Callable[..., Any] | None = None  # likewise, where `rule` is written to round well
    in_words: tuple[str, ...] = ()  # each local derivative, where words are clearer than its rule

    # What a lesson says of it
    sentence: str = ""
    with_constant: tuple[str, ...] = ()  # instead, when only that operand is a wire
    cases: tuple[tuple[Callable[..., Any], str], ...] = ()  # instead, when the test holds

    # Traits
    infix: bool = False  # written between its two operands
    commutes: bool = False  # the order of its operands does not matter
    even: bool = False  # its local derivatives are the same for every element
    swaps: bool = False  # each operand's local derivative is the other operand
    routes: bool = False  # the gradient goes to the input that was chosen
    compares: bool = False  # gives 1 or 0
    guards: bool = False  # is there only to keep exp from overflowing
    kink: Callable[..., Any] | None = None  # whether its slope at these operands is a convention
    activation: bool = False
    saturates: tuple[float, float] | None = None  # the two outputs near which it is flat
    dies: bool = False  # gives 0, and passes no gradient, for every negative input
    valve: bool = False  # its output, from 0 to 1, may be used to let part of a wire through
    moves: bool = False  # only moves or copies numbers
    reshapes: bool = False  # the same numbers, each once, in another shape
    slices: bool = False  # reads a part of an array
    joins: bool = False  # puts any number of arrays together
    repeats: bool = False  # broadcasts
    sums: bool = False  # adds up along axes
    matrix_product: bool = False
    mixes: bool = False  # sums products over an axis
    linear_layer: bool = False  # recorded as (x, W, ..., b), and read as Wx + b
    classifies: bool = False  # a loss that compares the softmax of its scores with a label
    expects: str = ""  # of a loss: "scores", "logits", "log-probabilities" or "targets"

    @property
    def elementwise(self) -> bool:
        return isinstance(self.rule, Gate)

    def local(self, index: int, seen: Sequence[Any], output: Any) -> float | None:
        """The local derivative for one operand, by the gate's rule, if it is one number."""
        if not self.elementwise:
            return None
        if isinstance(output, Summary):
            return float(self.rule.local(index, [0.0] * len(seen), 0.0)) if self.even else None
        if not isinstance(output, np.ndarray):
            return float(self.rule.local(index, seen, output))
        if output.size != 1 and not self.even:
            return None
        return float(np.ravel(self.rule.local(index, seen, output))[0])

    def __repr__(self) -> str:
        return f"<Operation {self.name}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A rule is made of lambdas, which do not pickle: ours are found again by name, and a
        user's is left behind."""
        if self is SUM:
            return "SUM"
        ours = self.built_in or self.sentence is CATALOG.get(self.name, {}).get("sentence")
        usual = _restored(self.name, ours, {})
        mine = {field.name: getattr(self, field.name) for field in fields(self)}
        changes = {key: held for key, held in mine.items() if held is not getattr(usual, key)}
        if not self.built_in:
            changes["rule"] = None
        return _restored, (self.name, ours, changes)


def _restored(name: str, ours: bool, changes: dict[str, Any]) -> Operation:
    usual = named(name) if ours else Operation(name, name)
    return replace(usual, **changes) if changes else usual


class _SumOfTerms(Gate):
    """The + of any number of terms."""

    def __init__(self) -> None:
        self.name, self.symbol, self.array, self.derivatives = "add", "+", None, ()
        self.forward = lambda *terms: reduce(operator.add, terms)

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        return 1.0

    def __call__(self, *operands: Any) -> Any:
        return self.forward(*operands)


_LAYERS = AFFINE, CONVOLVE, MAX_POOL, UNFOLD, FOLD, CROSS_ENTROPY
RECORDS = {
    rule.name: Operation(rule.name, rule.symbol, rule, True, **CATALOG.get(rule.name, {}))
    for rule in (*GATES.values(), *OPS.values(), DOT_GATE, *_LAYERS)
}
"""The record of each built-in gate, by its name."""


def named(name: str) -> Operation:
    """The record of a built-in gate, such as `named("tanh")`, or what we know of another."""
    return RECORDS.get(name) or Operation(name, name, **CATALOG.get(name, {}))


ADD, SUB, MUL, DIV, POWER, NEG, DOT = map(named, "add sub mul div pow neg dot".split())
SUM = replace(ADD, rule=_SumOfTerms(), infix=False, even=False)
"""The + of any number of terms, which a dot gate opens into."""

_BY_RULE = {record.rule: record for record in (*RECORDS.values(), SUM)} | {BLOCK: named("index")}


def operation_of(rule: Any) -> Operation:
    """The record for one of the engine's Gates or Ops, or for a user's."""
    return _BY_RULE.get(rule) or Operation(rule.name, rule.symbol, rule)
