"""Formulas as data. A gate's own derivative rule, called with symbols, spells itself out."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ...autograd import Gate, gates
from ...autograd.gate import as_float
from ...autograd.operators import Operators


class Slot(NamedTuple):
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


class Name(NamedTuple):
    """What a slot is called, as in ∂f/∂x."""

    text: str
    latex: str
    slot: Slot | None = None


class Call(NamedTuple):
    """A gate applied to terms. `name` is a gate's name, or a form that only notation has."""

    name: str
    operands: tuple[Term, ...]
    gate: Any = None


Term: TypeAlias = "Slot | Name | Call | float | str"


def call(gate: Gate, *operands: Term) -> Call:
    return Call(gate.name, operands, gate)


@dataclass(eq=False)
class Symbol(Operators):
    """Stands in for a number, and writes down what is done to it.

    >>> (3 * Symbol("x")).term
    Call(name='mul', operands=(3.0, 'x'), gate=<Gate mul>)
    """

    term: Term

    def apply(self, gate: Gate, operands: Sequence[Any]) -> Symbol:
        return Symbol(call(gate, *map(term_of, operands)))

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no number to branch on")


def term_of(operand: Any) -> Term:
    return operand.term if isinstance(operand, Symbol) else as_float(operand)


def traced(rule: Callable[..., Any], *terms: Term) -> Term | None:
    """What `rule` does to `terms`, or None if it needs real numbers, as `math.cos` or `if` do."""
    try:
        return term_of(rule(*map(Symbol, terms)))
    except Exception:  # it worked in the real pass, so only the symbols can be at fault
        return None


def local_derivative(gate: Gate, port: int, operands: Sequence[Term]) -> Term | None:
    """The gate's rule for one input as a textbook writes it, in terms of the inputs alone."""
    term = traced(lambda *x: gate.local(port, x[:-1], x[-1]), *operands, call(gate, *operands))
    return None if term is None else textbook(term)


def evaluate(term: Term) -> Any:
    """The number that a term of slots and gates comes to."""
    if isinstance(term, Call):
        return term.gate(*map(evaluate, term.operands))
    return term.number if isinstance(term, Slot) else term


def with_numbers(term: Term, known: Mapping[Term, Slot]) -> Term:
    """Each name replaced by its slot, as is each larger part that is `known`."""
    if isinstance(term, Name):
        return term.slot or term
    if not isinstance(term, Call):
        return term
    return known.get(term) or term._replace(
        operands=tuple(with_numbers(x, known) for x in term.operands)
    )


def textbook(term: Term) -> Term:
    """The same function in its usual form. The rules' own forms are chosen to round well."""
    if not isinstance(term, Call):
        return term
    operands = tuple(map(textbook, term.operands))
    if term.gate in _ARITHMETIC and all(isinstance(x, float) for x in operands):
        return term.gate(*operands)
    match term.gate, operands:
        case gates.chain, _:
            return textbook(Call(term.name, operands, gates.mul))
        case gates.log_base, _:
            return call(gates.log, *operands)
        case gates.sech2, (x,):
            return call(gates.sub, 1.0, call(gates.power, call(gates.tanh, x), 2.0))
        case gates.sigmoid, (Call(_, (x,), gates.neg),):
            return call(gates.sub, 1.0, call(gates.sigmoid, x))
        case gates.div, (Call(_, (Call(_, (x, y), gates.div),), gates.neg), again) if y == again:
            return call(gates.neg, call(gates.div, x, textbook(call(gates.power, y, 2.0))))
        case gates.div, (0.5, x):
            return call(gates.div, 1.0, call(gates.mul, 2.0, x))
        case gates.power, (_, 0.0):
            return 1.0
        case (gates.power | gates.mul, (x, 1.0)) | (gates.mul, (1.0, x)):
            return x
        case (gates.mul, (x, -1.0)) | (gates.mul, (-1.0, x)):
            return call(gates.neg, x)
    return term._replace(operands=operands)


_ARITHMETIC = (gates.add, gates.sub, gates.mul, gates.neg)
