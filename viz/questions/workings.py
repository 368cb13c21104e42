"""How each number is worked out from the numbers at its gate, as formulas of built-in gates.

The formulas come from the gates' own rules, called with symbols. Where a rule needs real numbers,
or there is none, the gate's linear approximation stands in, which is enough to allow for rounding.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...autograd import GATES, Gate, gates
from ...autograd.tensors.indexing import Patches
from ..circuit.circuit import Branch, CircuitGate
from ..lessons.naming import Names
from ..lessons.symbols import (
    Call,
    NumberSlot,
    Symbol,
    call,
    spelled,
    substituted,
    term_of,
    textbook,
)
from ..traces.numbers import constant
from ..traces.operations import SUM
from .blanks import number_in


class Read(NamedTuple):
    """One element of a slot's numbers. `port` tells apart the two x of x · x."""

    slot: NumberSlot
    element: int = 0
    port: int = -1


class Constant(NamedTuple):
    """A number in a gate that the picture shows rounded, as in ×0.3333."""

    exact: float
    shown: float


class Rounded(NamedTuple):
    """A local derivative that is rounded before it is used."""

    term: Any


class ChainTerm(NamedTuple):
    """One product of the chain rule: an upstream gradient, and the ways to write its local
    derivative."""

    upstream: Read
    locals: list[Any]


def total(terms: Sequence[Any]) -> Any:
    return terms[0] if len(terms) == 1 else call(SUM, *terms)


def _is_portable(term: Any) -> bool:
    """Whether a formula has only gates that a browser knows too."""
    if not isinstance(term, Call):
        return isinstance(term, (Read, Constant, float))
    known = term.operation is SUM or GATES.get(term.operation.name) is term.gate
    return known and all(map(_is_portable, term.operands))


def _portable_formula(rule: Callable[..., Any], *terms: Any) -> Any:
    """What `rule` does to `terms`, or None if that is no formula of built-in gates."""
    term = spelled(rule, *terms)
    return term if _is_portable(term) else None


def _local(rule: Gate, port: int, operands: Sequence[Any], output: Any) -> Any:
    return _portable_formula(lambda *x: rule.local(port, x[:-1], x[-1]), *operands, output)


def _filled(shape: tuple[int, ...], make: Callable[[int], Any]) -> np.ndarray:
    array = np.empty(shape, object)
    for element in range(array.size):
        array.flat[element] = make(element)
    return array


def _derivative(term: Any, read: Read) -> Any:
    """The chain rule through a formula, or None if it does not hold `read`."""
    if not isinstance(term, Call):
        return 1.0 if term == read else None
    parts = [
        call(gates.mul, _local(term.gate, port, term.operands, term), inner)
        for port, operand in enumerate(term.operands)
        if (inner := _derivative(operand, read)) is not None
    ]
    return total(parts) if parts else None


class Workings:
    """The formulas of one gate. `shown` gives a slot's numbers as the picture rounds them."""

    def __init__(self, gate: CircuitGate, names: Names, shown: Callable[[NumberSlot], Any]) -> None:
        assert gate.traced is not None and gate.traced.gate is not None
        self.gate, self.traced, self.output, self.shown = gate, gate.traced, gate.output, shown
        self.operation, self.rule = gate.traced.gate, gate.traced.gate.rule
        self._kernel: Any = getattr(self.rule, "kernel", self.rule)
        self.shape = np.shape(self.output.value)
        self.slots: list[Any] = [getattr(term, "slot", None) for term in names.operands(gate)]
        self.operands = [self._operand(port) for port in range(len(self.slots))]

    def _operand(self, port: int) -> np.ndarray:
        slot, seen = self.slots[port], self.traced.seen[port]
        if slot is not None:
            return _filled(np.shape(seen), lambda element: Read(slot, element, port))
        exact = float(np.ravel(seen)[0])
        shown = number_in(constant(exact))
        number = exact if shown == exact else Constant(exact, shown)
        return _filled(np.shape(seen), lambda _: number)

    def _at(self, element: int) -> list[Any]:
        """The operands that an elementwise gate reads for one element of its output."""
        if not self.shape:
            return [x.flat[0] for x in self.operands]
        return [np.broadcast_to(x, self.shape).flat[element] for x in self.operands]

    @cached_property
    def formulas(self) -> list[Any] | None:
        """One for each element of the output, if the gate's rule can be run on symbols."""
        if isinstance(self.rule, Gate):
            inner = getattr(self.rule, "forward", self.rule)  # a user's gate may be made of ours
            each = map(self._at, range(np.size(self.output.value)))
            terms = [_portable_formula(self.rule, *x) or _portable_formula(inner, *x) for x in each]
        else:
            symbols = [_filled(x.shape, lambda i, x=x: Symbol(x.flat[i])) for x in self.operands]
            try:
                result = self._kernel(*symbols, **self.traced.params)
                elements = [result] if isinstance(result, Symbol) else result.flat
                terms = [term_of(x) for x in elements]
            except Exception:  # there is no rule, or it needs real numbers, as softmax does
                return None
        return terms if all(map(_is_portable, terms)) else None

    def value(self, element: int) -> list[Any]:
        """The ways to work out one element of the output."""
        if self.formulas:
            return [self.formulas[element]]
        linear: list[Any] = [float(np.ravel(self.output.value)[element])]
        for port, slot in enumerate(self.slots):
            for read in self.operands[port].flat if slot else ():
                slope = self._slope(element, read)
                if slope and np.isfinite(slope):
                    exact = float(np.ravel(self.traced.seen[port])[read.element])
                    linear.append(call(gates.mul, slope, call(gates.sub, read, exact)))
        if self.rule is None:
            return [total(linear)]
        with np.errstate(all="ignore"):
            from_shown = self._kernel(*self._shown_operands, **self.traced.params)
        return [total(linear), float(np.ravel(from_shown)[element])]

    @cached_property
    def _shown_operands(self) -> list[Any]:
        pairs = zip(self.slots, self.traced.seen)
        return [seen if slot is None else self.shown(slot) for slot, seen in pairs]

    def backward_terms(self, branch: Branch, element: int) -> Iterator[ChainTerm]:
        """What comes back to one element of an operand, from each output that read it."""
        read = self.operands[branch.index].flat[element]
        for out in range(np.size(self.output.value)):
            if ways := self.locals(out, read):
                yield ChainTerm(Read(NumberSlot("gradient", self.output), out), ways)

    def hides_rounding(self) -> bool:
        """Whether the numbers at this gate are rounded, and it has no rule to tell the effect."""
        if self.rule is not None or self.traced.slopes:
            return False
        slots = [*filter(None, self.slots), NumberSlot("gradient", self.output)]
        known = [slot for slot in slots if slot.number is not None]
        return not all(np.allclose(self.shown(x), x.number, rtol=1e-6, atol=0) for x in known)

    def forward_terms(self, out: int) -> Iterator[ChainTerm]:
        """In forward mode, what reaches one element of the output from each operand."""
        for branch in self.gate.inputs:
            if branch.wire.gradient is None:
                continue
            for read in self.operands[branch.index].flat:
                if ways := self.locals(out, read):
                    yield ChainTerm(Read(NumberSlot("gradient", branch.wire), read.element), ways)

    def locals(self, out: int, read: Read) -> list[Any]:
        """The ways to write the derivative of one output by one operand; none if it is not read."""
        if isinstance(self.rule, Gate):
            operands = self._at(out)
            if operands[read.port] != read:
                return []
            output = Read(NumberSlot("value", self.output), out)
            formula: Any = self.formulas[out] if self.formulas else output
            if (from_inputs := _local(self.rule, read.port, operands, formula)) is not None:
                # The textbook's σ(x)(1 − σ(x)) is worked out from the gate's output.
                from_output = substituted(textbook(from_inputs), {textbook(formula): output})
                return [from_inputs, from_output if _is_portable(from_output) else from_inputs]
        if self.formulas:
            found = _derivative(self.formulas[out], read)
            return [] if found is None else [found]
        exact = self._slope(out, read)
        if exact is None or (exact == 0 and self.shape):
            return []
        return [exact, self._slope(out, read, as_shown=True)]

    @np.errstate(all="ignore")
    def _slope(self, out: int, read: Read, as_shown: bool = False) -> float | None:
        """That derivative as a number, or None if nothing tells it."""
        seen, value = self.traced.seen, self.traced.value
        if self.rule is None:
            return self.traced.local(read.port) if self.traced.slopes else None
        if as_shown:
            seen, value = self._shown_operands, self.shown(NumberSlot("value", self.output))
        if isinstance(self.rule, Gate):
            if self._at(out)[read.port] != read:
                return 0.0
            numbers = [float(np.broadcast_to(x, self.shape).flat[out]) for x in (*seen, value)]
            return float(self.rule.local(read.port, numbers[:-1], numbers[-1]))
        upstream = np.zeros(self.shape)
        upstream.flat[out] = 1.0
        arrays = [np.asarray(x) for x in seen]
        share = self.rule.vjp(read.port, upstream, arrays, np.asarray(value), self.traced.params)
        share = share.total() if isinstance(share, Patches) else share
        if np.size(share) != arrays[read.port].size:
            return None
        return float(np.ravel(share)[read.element])
