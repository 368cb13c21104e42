"""Formulas as data. A gate's own derivative rule, called with symbols, spells itself out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ...autograd import Gate, gates
from ...autograd.gate import as_float
from ...autograd.operators import Operators


class Slot(NamedTuple):
    """A place for one of the circuit's numbers.

    `kind` is "value" or "gradient" of the node with id `node`, or else the "local" derivative
    or the "share" of the gradient on the wire into that node's input number `port`.
    """

    kind: str
    node: Any
    port: int = 0


class Call(NamedTuple):
    """A gate applied to terms. `name` is a gate's name, or a form that only notation has."""

    name: str
    operands: tuple[Term, ...]
    gate: Any = None


Term: TypeAlias = "Slot | Call | float"


def call(gate: Gate, *operands: Term) -> Call:
    return Call(gate.name, operands, gate)


@dataclass(eq=False)
class Symbol(Operators):
    """Stands in for a number, and writes down what is done to it.

    >>> x = Symbol(Slot("value", 0))
    >>> (3 * x).term.name
    'mul'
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
    except (TypeError, ValueError, AttributeError):
        return None


def local_derivative(gate: Gate, port: int, operands: Sequence[Term]) -> Term | None:
    """The gate's rule for one input as a textbook writes it, in terms of the inputs alone."""
    term = traced(lambda *x: gate.local(port, x[:-1], x[-1]), *operands, call(gate, *operands))
    return None if term is None else textbook(term)


def replaced(term: Term, old: Term, new: Term) -> Term:
    if term == old or not isinstance(term, Call):
        return new if term == old else term
    return term._replace(operands=tuple(replaced(x, old, new) for x in term.operands))


def textbook(term: Term) -> Term:
    """The same function in its usual form. The rules' own forms are chosen to round well."""
    if not isinstance(term, Call):
        return term
    operands = tuple(map(textbook, term.operands))
    if term.gate in _ARITHMETIC and all(isinstance(x, float) for x in operands):
        return term.gate(*operands)
    match term.gate, operands:
        case gates.chain, _:
            return textbook(call(gates.mul, *operands))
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
    return term._replace(operands=operands)


_ARITHMETIC = (gates.add, gates.sub, gates.mul, gates.neg)
