"""How a term is written, as plain text or as LaTeX, with holes where the numbers go."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias, TypeGuard

from ..layout.picture import printable
from ..traces import catalog, escapes
from ..traces.catalog import ANY, ATOM, Form
from ..traces.numbers import RAISED, constant
from ..traces.operations import ADD, MUL, NEG, POWER, SUB, SUM, Operation, named
from .symbols import Call, Name, NumberSlot, Term, Worked

FREE, SIGNED, BASE = range(3)  # what stands beside a hole

# Forms that only notation has
EQUALS = Operation("=", "=", form=Form("#0 = #1", "#0 = #1", ANY))
PATH, LIST = Operation("path", "→"), Operation("list", ",")
_EACH = Form("#0 ⊙ #1", r"#0 \odot #1", catalog.PRODUCT, (catalog.POWER, catalog.POWER))
ELEMENTWISE = replace(MUL, form=_EACH)
TRANSPOSED = replace(named("transpose"), form=Form("#0ᵀ", r"{#0}^{\top}", catalog.POWER, (ATOM,)))


class Hole(NamedTuple):
    """Where a slot's number goes. `bracketed` says when it needs brackets there."""

    slot: NumberSlot | Worked
    place: int = FREE


Piece: TypeAlias = "str | Name | Hole"


def bracketed(text: str, place: int) -> bool:
    """−4 needs brackets after a sign or under a power, and 1e-6 under a power."""
    if place == BASE:
        return bool(re.match(r"[-−]|[\d.]+e", text))
    return place == SIGNED and text.startswith(("-", "−"))


def pieces(term: Term, latex: bool = False, place: int = FREE) -> list[Piece]:
    """`term` from left to right: fixed text, names, and a hole for each slot.

    >>> pieces(Call(named("sub"), (1.0, Call(named("sigmoid"), (-2.0,)))))
    ['1', ' − ', 'σ', '(', '−2', ')']
    """
    if type(term) is Name:
        return [term]
    if isinstance(term, (NumberSlot, Worked)):
        return [Hole(term, place)]
    if isinstance(term, str):
        return [escapes.text(term) if latex else term]
    if not isinstance(term, Call):
        return [placed(_constant(term), place, latex)]
    operation, operands, settings = term
    if settings:
        operands = (*settings.shown, *operands) if settings.lead else (*operands, *settings.shown)
    if operation.rule is ADD.rule and _is_negative(last := operands[-1]):  # x + (−2) reads as x − 2
        operation, operands = SUB, (operands[0], -last)
    if operation is SUM:
        return _sum(operands, latex, place)
    if operation is PATH:
        return _joined(operands, r" \to " if latex else " → ", latex)
    if operation is LIST:
        return _joined(operands, ", ", latex)
    form = operation.form
    if form is None or (form.needs and len(operands) != len(form.needs)):
        return _function(operation, operands, latex)
    raised = form is POWER.form
    if raised and not latex and isinstance(operands[1], float) and operands[1] in range(-9, 100):
        return [*_operand(operands[0], ATOM, latex, BASE), constant(operands[1]).translate(RAISED)]
    template = form.latex if latex else form.text
    needs = (latex and form.latex_needs) or form.needs
    found: list[Piece] = []
    for index in parts_of(template):
        if isinstance(index, str):
            found.append(index)
            continue
        need = needs[index] if needs else ANY
        if operation is ELEMENTWISE and getattr(operands[index], "operation", None) is operation:
            need = ANY
        beside = FREE if need == ANY else SIGNED if found else place
        found += _operand(operands[index], need, latex, BASE if raised and not index else beside)
    return found


@cache
def parts_of(template: str) -> tuple[str | int, ...]:
    """
    >>> parts_of("#0 − #1")
    (0, ' − ', 1)
    """
    parts = enumerate(re.split(r"#(\d)", template))
    return tuple(int(part) if at % 2 else part for at, part in parts if part)


@lru_cache(maxsize=1024)
def _constant(number: float) -> str:
    """Exactly, if that takes few digits, and never so short as to pass 1.00001 off as 1."""
    text, exact = constant(number), f"{number:.7g}"
    looks_whole = text.lstrip("−").isdigit() and number % 1 != 0
    if looks_whole or (float(exact) == number and abs(number) >= 1e-3 and "e" not in exact):
        return repr(float(number)).removesuffix(".0").replace("-", "−")
    return text


def _operand(term: Term, need: int, latex: bool, place: int) -> list[Piece]:
    if type(term) is Call:
        form = term.operation.form
        if form and (form.binds < need or (form is NEG.form and place != FREE)):
            return _brackets(pieces(term, latex), latex)
    elif type(term) is Name and term.binds < ATOM:
        shaped = latex and term.binds == ANY  # its last words are a subscript there
        if not shaped and (term.binds if place == FREE else ANY) < need:
            return _brackets([term], latex)
    return pieces(term, latex, place)


def _sum(terms: tuple[Term, ...], latex: bool, place: int) -> list[Piece]:
    """Any number of terms, and the two ends of a long sum."""
    first, *rest = _abridged(terms)
    found = _operand(first, catalog.SUM, latex, place)
    for term in rest:
        if _is_negative(term):
            found += [" - " if latex else " − ", *pieces(-term, latex)]
        else:
            found += [" + ", *_operand(term, catalog.SUM, latex, SIGNED)]
    return found


def _is_negative(term: Term) -> TypeGuard[float]:
    return isinstance(term, float) and term < 0


def _function(operation: Operation, operands: tuple[Term, ...], latex: bool) -> list[Piece]:
    """A user's gate is written by its name, whatever it is called."""
    ours = operation.built_in and operation.elementwise and operation.symbol.isalnum()
    name = printable(operation.written or (operation.symbol if ours else operation.name))
    inside = _joined(operands, ", ", latex)
    return [escapes.text(name) if latex else name, *_brackets(inside, latex)]


def _joined(terms: tuple[Term, ...], sign: str, latex: bool) -> list[Piece]:
    return [piece for x in _abridged(terms) for piece in (sign, *pieces(x, latex))][1:]


def _abridged(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """All of a short list, and the two ends of a long one."""
    return terms if len(terms) <= 12 else (*terms[:3], "…", *terms[-2:])


def _brackets(inside: list[Piece], latex: bool) -> list[Piece]:
    tall = latex and any(isinstance(piece, str) and r"\frac" in piece for piece in inside)
    return [r"\left(", *inside, r"\right)"] if tall else ["(", *inside, ")"]


@lru_cache(maxsize=1024)
def placed(number: str, place: int, latex: bool) -> str:
    """A number's text as it goes into a hole."""
    shown = escapes.number(number) if latex else number
    return f"({shown})" if bracketed(number, place) else shown
