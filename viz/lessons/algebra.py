"""Putting a formula in its shortest form, with SymPy.

SymPy sees only sums, products and whole powers. Anything else, such as exp(x) or a matrix product,
is one symbol to it, so that it cannot rewrite a gate into something that the circuit does not have.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from ..traces import numbers
from ..traces.operations import ADD, DIV, MUL, NEG, POWER, SUB, SUM, named
from .notation import ELEMENTWISE
from .symbols import Call, Fixed, Name, Settings, Term, added, call, evaluate, size, subterms

# What factoring costs: a formula's terms, once it is multiplied out, times its symbols.
MOST_AT_ONCE = 150
MOST_IN_ALL = 2_000  # for one circuit, which comes to a second at most
MOST_POWER = 8
REPEAT, IDENTITY = named("broadcast_to"), named("identity")


class Algebra:
    """Raises ImportError without SymPy."""

    def __init__(self, on_arrays: bool) -> None:
        import sympy  # a third of a second, which only formulas need

        self.sympy: Any = sympy
        self.on_arrays, self.effort_left = on_arrays, MOST_IN_ALL
        self._symbols: dict[Any, Any] = {}
        self._terms: dict[Any, Term] = {}
        self._shapes: dict[Any, tuple[int, ...]] = {}
        self._solved: dict[Any, list[Any]] = {}

    def define(self, name: Name, formula: Term) -> None:
        """With a = 1/(1 + exp(−z)) known, exp(−z) can be written in terms of a."""
        expression = self.expression(formula)
        inner = [x for x in expression.free_symbols if type(self._terms[x]) is Call]
        if inner == [expression]:
            self._solved.setdefault(expression, []).append(self.expression(name))
            return
        if len(inner) != 1 or _terms_in(expression) > 8:
            return
        above, below = self.sympy.fraction(self.sympy.together(expression))
        equation = self.sympy.Poly(above - self.expression(name) * below, inner[0])
        if equation.degree() == 1:
            slope, rest = equation.all_coeffs()
            self._solved.setdefault(inner[0], []).append(-rest / slope)

    def shortest(self, term: Term) -> Term:
        """The same numbers in the same shape, written with as few signs as can be found."""
        expression = self.expression(term)
        if expression.has(self.sympy.zoo, self.sympy.nan):
            return term
        forms = list(self._forms(expression))
        solved = {x: self._solved[x][-1] for x in expression.free_symbols if x in self._solved}
        if solved:
            # With y = (a − m)/√v, 1/√v is y/(a − m). But that is 0/0 at a = m, where 1/√v is fine.
            renamed = expression.xreplace({x: new for x, new in solved.items() if new.is_Symbol})
            safe = self._divisors(expression) | self._divisors(renamed)
            others = self._forms(expression.xreplace(solved))
            forms += [form for form in others if self._divisors(form) <= safe]
        best = min(map(self.term, forms), key=size)
        if self.on_arrays and (shape := self.shape(term)) != self.shape(best):
            return Call(REPEAT, (best,), Settings((numbers.shape(shape),), {"shape": shape}))
        return best

    def _divisors(self, expression: Any) -> set[Any]:
        """The symbols that stand in a denominator."""
        below = [x.base for x in expression.atoms(self.sympy.Pow) if x.exp.is_negative]
        return {symbol for base in below for symbol in base.free_symbols}

    def _forms(self, expression: Any) -> Iterable[Any]:
        yield expression
        terms = _terms_in(expression)
        cost = terms * len(expression.free_symbols)
        if terms > 1 and cost <= min(MOST_AT_ONCE, self.effort_left):
            self.effort_left -= cost
            yield self.sympy.factor_terms(expression)
            if _may_cancel(expression):
                yield self.sympy.factor(expression)

    def shape(self, term: Term) -> tuple[int, ...]:
        if not self.on_arrays or isinstance(term, float):
            return ()
        if type(term) is Call and term.operation.elementwise:
            return np.broadcast_shapes(*map(self.shape, term.operands))
        key = _key(term)
        if key not in self._shapes:
            self._shapes[key] = np.shape(evaluate(term))
        return self._shapes[key]

    def expression(self, term: Term) -> Any:
        """`term` for SymPy."""
        if isinstance(term, float) and abs(term) < 1e9 and term * 2 % 1 == 0:
            return self.sympy.Rational(term)
        if isinstance(term, float) and term < 0:
            return -self._symbol(-term)
        if type(term) is not Call:
            return self._symbol(term)
        operation, last = term.operation, term.operands[-1]
        if operation.repeats or operation is IDENTITY:  # `shortest` repeats it again if need be
            return self.expression(last)
        whole = operation is POWER and isinstance(last, float) and last % 1 == 0
        if whole and abs(last) <= MOST_POWER:  # pyright: ignore[reportArgumentType]
            return self.expression(term.operands[0]) ** self.expression(last)
        if operation in (ADD, SUB, SUM, MUL, ELEMENTWISE, DIV, NEG):
            return term.gate.forward(*map(self.expression, term.operands))
        term = term._replace(operands=tuple(map(self._operand, term.operands)))
        if operation.sums or operation.reshapes:
            return self._linear(term)
        return self._symbol(term)

    def _operand(self, term: Term) -> Term:
        """A scalar gate's operand is left as its author wrote it."""
        return self.shortest(term) if self.on_arrays and type(term) is Call else term

    def _linear(self, term: Call) -> Any:
        """Scalar factors come out of a sum, and the sum of a one-hot row is 1."""
        (inside,) = term.operands
        whole = self.expression(inside)
        arrays = [x for x in whole.free_symbols if self.shape(self._terms[x])]
        factor, rest = whole.as_independent(*arrays, as_Add=False)
        left = self.term(rest)
        if not arrays and term.operation.reshapes:
            return whole
        if self.shape(left) != self.shape(inside):
            return self._symbol(term)
        term = term._replace(operands=(left,))
        is_mask = isinstance(left, Name) and isinstance(getattr(left.slot, "of", None), Fixed)
        return factor if is_mask and np.all(evaluate(term) == 1) else factor * self._symbol(term)

    def _symbol(self, term: Term) -> Any:
        key = _key(term)
        if key not in self._symbols:
            upstream = isinstance(term, Name) and term.slot and term.slot.kind == "gradient"
            name = f"{'a' if upstream else 'b'}{len(self._symbols):06}"  # the order of factors
            symbol = self._symbols[key] = self.sympy.Symbol(name)
            self._terms[symbol] = term
        return self._symbols[key]

    def term(self, expression: Any) -> Term:
        """SymPy's expression as a person would write it: a − y, not −y + a."""
        if expression.is_Symbol:
            return self._terms[expression]
        if expression.is_Integer or (expression.is_Rational and expression.q == 2):
            return float(expression)
        if expression.is_Atom and not expression.is_Rational:  # SymPy's result of dividing by 0
            return math.nan
        if expression.is_Add:
            parts = sorted(expression.args, key=lambda x: (_is_negative(x), _place(x)))
            return added([*map(self.term, parts)])
        number, factors = expression.as_coeff_mul()
        decimals, above, below = 1.0, [], []
        for factor in sorted(factors, key=_place):
            base, power = factor.as_base_exp()
            if number < 0 and base.is_Add and power % 2 and any(map(_is_negative, base.args)):
                number, base = -number, -base
            term = self.term(base)
            if isinstance(term, float) and power > 0:
                decimals *= term ** int(power)
            else:
                raised = term if abs(power) == 1 else call(POWER, term, float(abs(power)))
                (above if power > 0 else below).append(raised)
        decimals *= float(abs(number.p))
        first, *rest = above if above and decimals == 1 else [decimals, *above]
        if number < 0:
            first = -first if isinstance(first, float) else call(NEG, first)
        product = reduce(self._times, rest, first)
        below = below if number.q == 1 else [float(number.q), *below]
        return call(DIV, product, reduce(self._times, below)) if below else product

    def _times(self, left: Term, right: Term) -> Term:
        return call(ELEMENTWISE if self.shape(left) and self.shape(right) else MUL, left, right)


def _key(term: Term) -> Any:
    """Two sums that read the same may differ in whether they keep their axis."""
    calls = (x for x in subterms(term) if type(x) is Call and x.settings)
    return term, tuple(x.settings.params.get("keepdims") for x in calls if x.settings)


def _is_negative(expression: Any) -> bool:
    return bool(expression.as_coeff_Mul()[0] < 0)


def _place(expression: Any) -> str:
    """Symbols are numbered as they are met, so this keeps the order of the author's formula."""
    return min((symbol.name for symbol in expression.free_symbols), default="")


def _may_cancel(expression: Any) -> bool:
    """Whether it has a denominator, or a sum inside a sum. Otherwise factoring gains little."""
    if expression.is_Pow and expression.exp < 0:
        return True
    if expression.is_Add and any(part.has(type(expression)) for part in expression.args):
        return True
    return any(map(_may_cancel, expression.args))


def _terms_in(expression: Any) -> int:
    """At most how many terms it has when multiplied out over one denominator."""
    if expression.is_Pow:
        return _terms_in(expression.base) ** abs(int(expression.exp))
    if expression.is_Mul:
        return math.prod(map(_terms_in, expression.args))
    if not expression.is_Add:
        return 1
    factors = {factor for part in expression.args for factor in part.as_coeff_mul()[1]}
    below = math.prod(_terms_in(x) for x in factors if x.is_Pow and x.exp < 0)
    return max(sum(map(_terms_in, expression.args)), below)
