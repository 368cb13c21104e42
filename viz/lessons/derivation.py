"""`numbers=False`: each gradient as a formula in the values that the author named."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from ...autograd.tensors.indexing import add_at
from ..circuit.circuit import Branch, Circuit, Wire
from ..traces.operations import MUL
from ..traces.summary import Summary
from . import lines, matrices
from .algebra import Algebra
from .model import Equation, Step, filled
from .naming import Names, is_tensor
from .notation import ELEMENTWISE, Hole, pieces
from .symbols import (
    Call,
    Name,
    NumberSlot,
    Term,
    added,
    call,
    evaluate,
    size,
    substituted,
    subterms,
    textbook,
)

LONGEST_VALUE = 12  # signs in the formula of a value with no name, which then stands in for it
LONGEST = 25  # in the formula of a gradient; past that it is given in terms of earlier ones
MOST_SIMPLIFIED = 150  # gates; a larger circuit keeps its plain products


class Derivation:
    """The `formulas` of a circuit's gradients, shares and local derivatives, by their slots.

    Each simplified formula is worked out at the circuit's own numbers and compared with what the
    engine found. If they differ, or SymPy is missing, the plain product is kept.
    """

    def __init__(self, circuit: Circuit, names: Names) -> None:
        self.names, self.formulas = names, dict[NumberSlot, Term]()
        self._values: dict[Term, Term] = {}  # what stands in for the name of an unnamed wire
        self._algebra = _algebra_for(circuit)
        with np.errstate(all="ignore"):
            for gate in circuit.gates:
                if gate.traced is not None and len(gate.outputs) == 1:
                    self._define(gate.output)
            if circuit.forward_from is None:
                self._go_back(circuit)
            else:
                self._go_forward(circuit)

    def _define(self, wire: Wire) -> None:
        assert wire.gate is not None and wire.traced is not None and wire.traced.gate is not None
        name, operands = self.names.value(wire), self.names.operands(wire.gate)
        formula = substituted(lines.operation(wire.gate, operands), self._values)
        if any(type(x) is Call and x.gate is None for x in subterms(formula)):
            return
        if not wire.traced.name and size(formula) <= LONGEST_VALUE:
            self._values[name] = formula
        elif self._algebra and not lines.on_arrays(wire.gate):
            self._algebra.define(name, formula)

    def _in_named_values(self, term: Term, branch: Branch) -> Term:
        """σ(z) becomes a, and a name that we made up becomes what it stands for."""
        gate = branch.gate
        own = textbook(lines.operation(gate, self.names.operands(gate)))
        return substituted(substituted(term, {own: self.names.value(gate.output)}), self._values)

    def _go_back(self, circuit: Circuit) -> None:
        for wire in reversed(circuit.wires):
            slot = NumberSlot("gradient", wire)
            if wire is circuit.output and not self.names.from_upstream:
                self.formulas[slot] = 1.0
            branches = lines.carrying(wire.branches)
            shares = [self._share(branch) for branch in branches]
            if len(shares) == 1 and shares[0] is not None:
                self.formulas[slot] = shares[0]
            elif 1 < len(shares) <= lines.MAX_LINES:
                terms = [self.names.share(b) if x is None else x for b, x in zip(branches, shares)]
                plain = added([*map(self.names.share, branches)])
                self._keep(slot, added(terms), plain)

    def _go_forward(self, circuit: Circuit) -> None:
        for wire in circuit.wires:
            slot, gate = NumberSlot("gradient", wire), wire.gate
            if wire.gradient is None or np.ndim(wire.value):
                continue
            if gate is None or wire.traced is circuit.forward_from:
                self.formulas[slot] = float(wire.gradient)
            elif gate.traced is not None and not lines.on_arrays(gate):
                moving = [branch for branch in gate.inputs if branch.wire.gradient is not None]
                links = [(branch.wire, self._local(branch)) for branch in moving]
                plain = added([call(MUL, self.names.gradient(x), local) for x, local in links])
                whole = substituted(plain, {self.names.gradient(x): self._of(x) for x, _ in links})
                self._keep(slot, whole, plain)

    def _of(self, wire: Wire) -> Term:
        """Its gradient's formula, unless that is only the sum of its branches by name."""
        name = self.names.gradient(wire)
        formula = self.formulas.get(NumberSlot("gradient", wire), name)
        slots = (x.slot for x in subterms(formula) if isinstance(x, Name) and x.slot)
        return name if any(slot.kind == "share" for slot in slots) else formula

    def _local(self, branch: Branch) -> Term:
        rule, slot = lines.rule_of(branch, self.names), NumberSlot("local", branch)
        if rule is None:
            return self.names.local(branch)
        self.formulas[slot] = self._shortest(self._in_named_values(rule, branch), slot)
        return self.formulas[slot]

    def _share(self, branch: Branch) -> Term | None:
        gate, slot = branch.gate, NumberSlot("share", branch)
        if gate.traced is None or len(gate.outputs) > 1:
            return None
        upstream, formula = self.names.gradient(gate.output), self._of(gate.output)
        if not lines.on_arrays(gate):
            if branch.local is None:
                return None
            local = self._local(branch)
            return self._keep(slot, call(MUL, formula, local), call(MUL, upstream, local))
        share = matrices.share_of(branch, self.names)
        if share is None:
            return None
        plain = self._in_named_values(share.term, branch)
        whole = substituted(plain, {upstream: formula})
        if share.key is not None:
            whole = self._scattered(whole, branch, share.key)
            return None if whole is None else self._keep(slot, whole, None)
        # A teacher writes dW = Xᵀ · dY, and puts in what dY is only where that makes it shorter.
        familiar = is_tensor(gate.output) and gate.traced.name
        return self._keep(slot, whole, plain, 0 if familiar else LONGEST)

    def _scattered(self, part: Term, branch: Branch, key: Any) -> Term | None:
        """The gradient of p[k] as one of all of p: one-hot(k) times the same formula in p."""
        if isinstance(branch.value, Summary):
            return None
        gate, shape = branch.gate, np.shape(branch.value)
        mask = add_at(np.zeros(shape), [key], [np.ones(np.shape(branch.value[key]))])
        own = lines.operation(gate, self.names.operands(gate))
        picked = [x for x in subterms(own) if type(x) is Call and x.operation.slices]
        if mask.max(initial=0) != 1 or len(picked) != 1 or not self._algebra:
            return None
        read = substituted(picked[0], self._values)
        assert isinstance(read, Call)
        same = {read: read.operands[0]}
        same |= {self.names.value(gate.output): read.operands[0]} if own == picked[0] else {}
        marker = matrices.fixed("read", 1.0)
        marked = substituted(part, dict.fromkeys(same, marker))
        if not _is_elementwise_in(marked, marker):  # softmax(p[0]) is no part of softmax(p)
            return None
        rest = self._algebra.term(self._algebra.expression(marked))
        if np.ndim(evaluate(rest)):  # it has other arrays, which are shaped like the part
            return None
        single = not np.ndim(branch.value[key])
        by_rows = mask.ndim > 1 and (mask.sum(-1) == 1).all()
        name = f"one-hot({matrices.key_text(key)})" if single else "one-hot" if by_rows else "mask"
        whole = substituted(rest, {marker: read.operands[0]})
        return call(ELEMENTWISE, matrices.fixed(name, mask), whole)

    def _keep(
        self, slot: NumberSlot, whole: Term, plain: Term | None, longest: int = LONGEST
    ) -> Term | None:
        """Keeps `whole` if it simplifies to something short, and else `plain`."""
        best = self._shortest(whole, slot)
        if plain is not None and size(best) > max(longest, size(plain)):
            best = self._shortest(plain, slot)
        elif plain is None and not _agrees(best, slot.number):
            return None
        self.formulas[slot] = best
        return best

    def _shortest(self, term: Term, slot: NumberSlot) -> Term:
        if self._algebra and type(term) is Call and size(term) <= 4 * LONGEST:
            try:
                short = self._algebra.shortest(term)
                if _agrees(short, slot.number):
                    return short
            except (TypeError, ValueError):  # it has a number that the Trace does not know
                pass
        return textbook(term)


def _algebra_for(circuit: Circuit) -> Algebra | None:
    summarised = any(isinstance(wire.value, Summary) for wire in circuit.wires)
    if summarised or len(circuit.gates) > MOST_SIMPLIFIED:
        return None
    try:
        return Algebra(any(map(is_tensor, circuit.wires)))
    except ImportError:
        return None


def _is_elementwise_in(term: Term, name: Term) -> bool:
    """Whether no operation in `term` mixes the elements of `name` with one another."""
    calls = (x for x in subterms(term) if type(x) is Call and name in subterms(x))
    return all(
        x.operation.elementwise or x.operation.repeats or x.operation.reshapes for x in calls
    )


def _agrees(formula: Term, number: Any) -> bool:
    found = evaluate(formula)
    if number is None or np.shape(found) != np.shape(number):
        return False
    rounding = 1e-4 if np.asarray(number).dtype == np.float32 else 1e-8
    scale = max(1.0, np.max(np.abs(np.nan_to_num(number, posinf=0, neginf=0)), initial=0))
    return np.allclose(found, number, rounding, rounding * scale, equal_nan=True)


def in_symbols(steps: Sequence[Step], derivation: Derivation) -> list[Step]:
    """The same steps with no numbers. What is said of a gate holds whatever its inputs are."""
    return [
        replace(
            step,
            lines=tuple(symbolic(line, derivation) for line in step.lines),
            sentences=step.sentences[-1:],
        )
        for step in steps
    ]


def symbolic(line: Equation, derivation: Derivation) -> Equation:
    """Without the sides that have numbers, and ending in the formula of its result."""
    sides = [x for x in line.sides if not any(isinstance(piece, Hole) for piece in pieces(x))]
    result, sign = line.result, line.sign
    if isinstance(result, NumberSlot) and (formula := derivation.formulas.get(result)) is not None:
        branches = [result.of] if isinstance(result.of, Branch) else result.of.branches
        for branch in (b for b in branches if b.gate.traced is not None):
            formula = matrices.tidied(formula, branch)
        if sign != "=":  # dp[k] += ... has become a formula for all of dp
            assert isinstance(sides[0], Call)
            sides, sign = [sides[0].operands[0]], "="
        same = [_letters(side) == _letters(formula) for side in sides[1:]]
        sides = [*sides[: same.index(True) + 2]] if any(same) else [*sides, formula]
    sides = [_with_named_sizes(side, derivation.names.sizes) for side in sides]
    sides = [next(group) for _, group in groupby(sides, lambda side: filled(pieces(side)))]
    unknown = len(sides) == 1 and line.role in ("local", "chain", "sum")
    given = result == NumberSlot("gradient", derivation.names.output)
    note = f"{line.note}   no formula".strip() if unknown and not given else line.note
    return replace(line, sides=tuple(sides), sign=sign, note=note)


def _with_named_sizes(term: Term, sizes: Mapping[int, str]) -> Term:
    """repeat(dL, 5×3) as repeat(dL, N×M)."""
    if type(term) is not Call or not sizes:
        return term
    settings = term.settings
    if (
        settings
        and settings.shown
        and (term.operation.repeats or term.operation is matrices.RESHAPE)
    ):
        called = {str(size): name for size, name in sizes.items()}
        shape = "×".join(called.get(size, size) for size in settings.shown[0].split("×"))
        settings = replace(settings, shown=(shape,))
    operands = tuple([_with_named_sizes(x, sizes) for x in term.operands])
    return Call(term.operation, operands, settings)


def _letters(term: Term) -> Any:
    """Equal for two products that differ only in the order of their factors."""
    if type(term) is Call and term.gate is MUL.rule:
        return frozenset(map(_letters, term.operands))
    return term.text if isinstance(term, Name) else filled(pieces(term))
