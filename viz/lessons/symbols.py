"""Formulas as data. A gate's own derivative rule, called with symbols, spells itself out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...autograd import Gate, Op
from ...autograd.operators import Operators
from ...autograd.plumbing.coercion import as_float
from ..traces.catalog import ATOM, Form
from ..traces.operations import (
    ADD,
    DIV,
    DOT,
    MUL,
    NEG,
    POWER,
    SUB,
    SUM,
    Operation,
    named,
    operation_of,
)


class NumberSlot(NamedTuple):
    """A place for one of the circuit's numbers.

    `kind` is the "value" or "gradient" of a wire, or the "local" derivative or "share" of a branch.
    """

    kind: str
    of: Any

    @property
    def number(self) -> Any:
        return getattr(self.of, self.kind)

    def __repr__(self) -> str:
        return f"<{self.kind} of {self.of.id}>"


@dataclass(eq=False)
class Fixed:
    """Numbers that a line mentions and no wire carries, such as a mask."""

    value: Any
    id: str = ""


class Name(NamedTuple):
    """What a slot is called, as in ∂f/∂x. A label such as x*w + b `binds` loosely."""

    text: str
    latex: str
    slot: NumberSlot | Worked | None = None
    binds: int = ATOM
    typeset: bool = False  # a `viz.tex` label is part of it


@dataclass(frozen=True)
class Settings:
    """An array operation's `params`, and those that are `shown`, as in "axis 0"."""

    shown: tuple[str, ...]
    params: Mapping[str, Any] = field(compare=False)
    lead: bool = False  # they are written before the operands


class Call(NamedTuple):
    """An operation applied to terms."""

    operation: Operation
    operands: tuple[Term, ...]
    settings: Settings | None = None

    @property
    def gate(self) -> Any:
        return self.operation.rule


class Worked(Call):
    """A call on slots that is shown as the one number which it comes to."""

    __slots__ = ()
    kind = "value"

    @property
    def number(self) -> Any:
        return evaluate(self)


Term: TypeAlias = "NumberSlot | Name | Call | float | str"


def call(gate: Operation | Gate, *operands: Term) -> Call:
    return Call(gate if isinstance(gate, Operation) else operation_of(gate), operands)


@dataclass(eq=False)
class Symbol(Operators):
    """Stands in for a number, and writes down what is done to it.

    >>> (3 * Symbol("x")).term
    Call(operation=<Operation mul>, operands=(3.0, 'x'), settings=None)
    """

    term: Term

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Symbol:
        return Symbol(Call(_operation_of(gate), tuple(map(term_of, operands))))

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no number to branch on")


_operation_of = lru_cache(256)(operation_of)  # two calls of a user's gate are then equal terms


def term_of(operand: Any) -> Term:
    return operand.term if isinstance(operand, Symbol) else as_float(operand)


def spelled(rule: Callable[..., Any], *terms: Term) -> Term | None:
    """What `rule` does to `terms`, or None if it needs real numbers, as `math.cos` or `if` do."""
    try:
        return term_of(rule(*map(Symbol, terms)))
    except Exception:  # it worked in the real pass, so only the symbols can be at fault
        return None


def applied(operation: Operation, operands: Sequence[Term]) -> Term:
    """What a scalar gate computes. A stage is written out as its formula."""
    if not operation.parts:
        return Call(operation, tuple(operands))
    return written_out(operation, operands, lambda part, terms: in_formula(part.operation, terms))


def in_formula(operation: Operation, operands: tuple[Term, ...]) -> Term:
    """One gate of a longer formula, where a dot gate is its products and `sum` adds no 0."""
    if operation is DOT:
        return term_of(DOT.rule(*map(Symbol, operands)))
    if operation is ADD and isinstance(operands[0], float) and operands[0] == 0:
        return operands[1]
    return Call(operation, operands)


def written_out(stage: Operation, operands: Sequence[Any], apply: Callable[..., Any]) -> Any:
    """The result of `apply(part, its operands)` for each of a stage's parts in turn."""
    known = list(operands)
    for part in stage.parts:
        known.append(apply(part, tuple([known[x] if type(x) is int else x for x in part.operands])))
    return known[-1]


def local_symbol(operation: Operation, index: int, operands: Sequence[Any], output: Any) -> Any:
    """A local derivative, given Symbols: in words if the gate has them, and else by its rule."""
    if operation.in_words and operation.in_words[index]:
        return Symbol(Call(in_words(operation, index), tuple(map(term_of, operands))))
    return operation.rule.local(index, operands, output)


@cache
def in_words(operation: Operation, index: int) -> Operation:
    """The local derivative for one operand, as an operation that is written in words."""
    words = operation.in_words[index]
    latex = r"\text{" + words.replace("#", "}#") + "}"
    for digit in "012":
        latex = latex.replace(f"#{digit}", rf"#{digit}\text{{")

    def slope(*operands: Any, **params: Any) -> Any:
        output = operation.rule(*operands, **params)
        if operation.elementwise:
            return 1.0 * operation.rule.local(index, operands, output)
        return operation.rule.vjp(index, np.ones_like(output), operands, output, params)

    return Operation("slope", "slope", slope, form=Form(words, latex))


def local_derivative(gate: Operation | Gate, index: int, operands: Sequence[Term]) -> Term | None:
    """The gate's rule for one input as a textbook writes it, in terms of the inputs alone."""
    operation = gate if isinstance(gate, Operation) else _operation_of(gate)
    if not operation.elementwise:
        return None
    blanks = tuple([x if isinstance(x, float) else f"#{at}" for at, x in enumerate(operands)])
    term = _rule_with_blanks(operation, index, blanks)
    return None if term is None else _filled_in(term, dict(zip(blanks, operands)))


@lru_cache(maxsize=256)  # a circuit has the same few gates again and again
def _rule_with_blanks(operation: Operation, index: int, blanks: tuple[Term, ...]) -> Term | None:
    output = applied(operation, blanks)
    term = spelled(lambda *x: local_symbol(operation, index, x[:-1], x[-1]), *blanks, output)
    return None if term is None else textbook(term)


def _filled_in(term: Term, blanks: Mapping[Term, Term]) -> Term:
    if isinstance(term, Call):
        operands = tuple([_filled_in(x, blanks) for x in term.operands])
        if type(term) is Worked:
            operands = tuple(map(with_numbers, operands))
        return type(term)(term.operation, operands, term.settings)
    if isinstance(term, Name) and isinstance(term.slot, Worked):
        return term._replace(slot=_filled_in(term.slot, blanks))
    return blanks.get(term, term)


def added(terms: Sequence[Term]) -> Term:
    """The sum of some terms, with a − b for a + (−b)."""
    if len(terms) > 12:
        return call(SUM, *terms)
    total, *rest = terms or [0.0]
    for term in rest:
        negated = _negated(term)
        total = call(ADD, total, term) if negated is None else call(SUB, total, negated)
    return total


def _negated(term: Term) -> Term | None:
    """−term, if `term` begins with a minus sign."""
    if isinstance(term, float):
        return -term if term < 0 else None
    if inner := _inside(term, NEG):
        return inner[0]
    if type(term) is Call and term.gate in (MUL.rule, DIV.rule):
        first = _negated(term.operands[0])
        return None if first is None else term._replace(operands=(first, term.operands[1]))
    return None


def evaluate(term: Term) -> Any:
    """The number that a term comes to."""
    if isinstance(term, NumberSlot):
        return getattr(term.of, term.kind)
    if isinstance(term, Call):
        operands = map(evaluate, term.operands)
        if isinstance(rule := term.operation.rule, Op) or term.settings:
            params = term.settings.params if term.settings else {}
            return rule(*map(np.asarray, operands), **params)
        return rule(*operands)
    return term.slot.number if isinstance(term, Name) and term.slot else term


def subterms(term: Term) -> Iterator[Term]:
    """`term` and all that it is made of."""
    waiting = [term]
    while waiting:
        yield (term := waiting.pop())
        if type(term) is Call:
            waiting += term.operands


def size(term: Term) -> int:
    """How many names, numbers and signs it has."""
    return sum(1 for _ in subterms(term))


def substituted(term: Term, known: Mapping[Any, Any]) -> Term:
    """Each part of `term` that is `known` replaced."""
    if term in known:
        return known[term]
    if type(term) is not Call:
        return term
    return term._replace(operands=tuple([substituted(x, known) for x in term.operands]))


def with_numbers(term: Term, known: Mapping[Term, NumberSlot] | None = None) -> Term:
    """Each name replaced by its slot, as is each larger part that is `known`."""
    if isinstance(term, Name):
        return term.slot or term
    if type(term) is not Call:
        return term
    if known and term in known:
        return known[term]
    operands = tuple([with_numbers(x, known) for x in term.operands])
    return Call(term.operation, operands, term.settings)


_SIGMOID = named("sigmoid")


def textbook(term: Term) -> Term:
    """The same function in its usual form. The rules' own forms are chosen to round well."""
    if type(term) is not Call:
        return term
    operation, operands = term.operation, tuple(map(textbook, term.operands))
    if operation.usual:
        return textbook(term_of(operation.usual(*map(Symbol, operands))))
    if operation in (ADD, SUB, MUL, NEG) and all(isinstance(x, float) for x in operands):
        return operation.rule(*operands)
    if operation in (MUL, NEG):
        return _product(Call(operation, operands))
    first, last = operands[0], operands[-1]
    if operation is _SIGMOID and (inner := _inside(first, NEG)):
        return call(SUB, 1.0, call(_SIGMOID, *inner))
    if operation is DIV and (ratio := _inside(first, DIV)) and ratio[1] == last:  # (x/y)/y
        return call(DIV, ratio[0], call(POWER, last, 2.0))
    if operation is DIV and first == 0.5:
        return call(DIV, 1.0, call(MUL, 2.0, last))
    if operation is POWER and last in (0.0, 1.0):
        return first if last else 1.0
    return Call(operation, operands, term.settings)


def _inside(term: Term, operation: Operation) -> tuple[Term, ...]:
    return term.operands if type(term) is Call and term.operation is operation else ()


def _product(term: Term) -> Term:
    """With its signs and constants gathered in front, so that ½ · 2 · x · (−1) is −x."""
    constant, factors, below, waiting = 1.0, [], [], [term]
    while waiting:
        factor = waiting.pop()
        if inner := _inside(factor, MUL) or _inside(factor, NEG):
            constant *= -1.0 if len(inner) == 1 else 1.0
            waiting += inner[::-1]
        elif isinstance(factor, float):
            constant *= factor
        elif ratio := _inside(factor, DIV):
            waiting.append(ratio[0])
            below.append(ratio[1])
        else:
            factors.append(factor)
    product, *rest = factors if abs(constant) == 1 and factors else [constant, *factors]
    if constant == -1 and factors:
        product = call(NEG, product)
    product = reduce(partial(call, MUL), rest, product)
    return call(DIV, product, reduce(partial(call, MUL), below)) if below else product
