"""How a term is written, as plain text or as LaTeX, with holes where the numbers go."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

from ...autograd import GATES
from ..circuit.inscriptions import RAISED
from ..layout.picture import printable
from ..traces.numbers import constant
from ..traces.operations import is_built_in
from . import tex
from .symbols import Call, Name, Slot, Term

ANY, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a form binds
FREE, SIGNED, BASE = range(3)  # what stands beside a hole


class Hole(NamedTuple):
    """Where a slot's number goes. `bracketed` says when it needs brackets there."""

    slot: Slot
    place: int = FREE


Piece: TypeAlias = "str | Name | Hole"


def bracketed(text: str, place: int) -> bool:
    """−4 needs brackets after a sign or under a power, and 1e-6 under a power."""
    if place == BASE:
        return bool(re.match(r"[-−]|[\d.]+e", text))
    return place == SIGNED and text.startswith(("-", "−"))


class Form(NamedTuple):
    text: str  # "#0" stands for the first operand
    latex: str
    binds: int = ATOM
    needs: tuple[int, ...] = ()  # an operand that binds less tightly gets brackets


def _comparison(text: str, latex: str) -> Form:
    return Form(f"[#0 {text} #1]", f"[#0 {latex} #1]")


_FORMS = {
    "=": Form("#0 = #1", "#0 = #1", ANY),
    "add": Form("", "", SUM),
    "sub": Form("#0 − #1", "#0 - #1", SUM, (SUM, PRODUCT)),
    "mul": Form("#0 · #1", r"#0 \cdot #1", PRODUCT, (PRODUCT, PRODUCT)),
    "elementwise": Form("#0 ⊙ #1", r"#0 \odot #1", PRODUCT, (POWER, POWER)),
    "matmul": Form("#0 · #1", r"#0 \cdot #1", PRODUCT, (POWER, POWER)),
    "div": Form("#0/#1", r"\frac{#0}{#1}", PRODUCT, (PRODUCT, POWER)),
    "neg": Form("−#0", "-#0", PRODUCT, (PRODUCT,)),
    "pow": Form("#0^#1", "{#0}^{#1}", POWER, (ATOM, ATOM)),
    "T": Form("#0ᵀ", r"{#0}^{\top}", POWER, (ATOM,)),
    "index": Form("#0[#1]", "#0[#1]", ATOM, (ATOM, ANY)),
    "abs": Form("|#0|", r"\left|#0\right|"),
    "sqrt": Form("√#0", r"\sqrt{#0}", PRODUCT, (ATOM,)),
    "where": Form("(#1 if #0, else #2)", r"(#1 \text{ if } #0 \text{, else } #2)"),
    "identity": Form("#0", "#0", ATOM, (ATOM,)),
    "less": _comparison("<", "<"),
    "less_equal": _comparison("≤", r"\le"),
    "greater": _comparison(">", ">"),
    "greater_equal": _comparison("≥", r"\ge"),
    "equal": _comparison("=", "="),
    "not_equal": _comparison("≠", r"\ne"),
}
_FORMS["chain"] = _FORMS["mul"]
_OPERATOR = re.compile("[-−+*·×^/]")


def pieces(term: Term, latex: bool = False, place: int = FREE) -> list[Piece]:
    """`term` from left to right: fixed text, names, and a hole for each slot.

    >>> pieces(Call("sub", (1.0, Call("sigmoid", (-2.0,), ag.sigmoid))))
    ['1', ' − ', 'σ', '(', '−2', ')']
    """
    if isinstance(term, Slot):
        return [Hole(term, place)]
    if isinstance(term, Name):
        return [term]
    if isinstance(term, str):
        return [tex.text(term) if latex else term]
    if not isinstance(term, Call):
        return [placed(_constant(term), place, latex)]
    if term.name == "add" and _form(term):
        return _sum(term.operands, latex, place)
    if term.name == "path":
        return _joined(term.operands, r" \to " if latex else " → ", latex)
    form = _form(term)
    if form is None:
        return _function(term, latex)
    first, *rest = term.operands
    if term.name == "pow" and not latex and rest[0] in range(-9, 100):
        return [*_operand(first, ATOM, latex, BASE), constant(rest[0]).translate(RAISED)]
    template = form.latex if latex else form.text
    found: list[Piece] = []
    for index in parts_of(template):
        if isinstance(index, str):
            found.append(index)
            continue
        need = form.needs[index] if form.needs else ANY
        if latex and (term.name in ("div", "sqrt") or (term.name == "pow" and index)):
            need = ANY  # the layout itself shows where the operand ends
        beside = FREE if need == ANY else place if template.startswith(f"#{index}") else SIGNED
        beside = BASE if term.name == "pow" and not index else beside
        found += _operand(term.operands[index], need, latex, beside)
    return found


@cache
def parts_of(template: str) -> tuple[str | int, ...]:
    """
    >>> parts_of("#0 − #1")
    (0, ' − ', 1)
    """
    parts = enumerate(re.split(r"#(\d)", template))
    return tuple(int(part) if at % 2 else part for at, part in parts if part)


def _form(term: Call) -> Form | None:
    """A user's gate is written as a function, whatever it is called."""
    return _FORMS.get(term.name) if term.gate is None or is_built_in(term.gate) else None


def _constant(number: float) -> str:
    """Short, unless that would pass 1.00001 off as 1."""
    text = constant(number)
    looks_whole = text.lstrip("−").isdigit() and number % 1 != 0
    return repr(number).replace("-", "−") if looks_whole else text


def _operand(term: Term, need: int, latex: bool, place: int) -> list[Piece]:
    name = term.name if isinstance(term, Call) else ""
    binds = form.binds if isinstance(term, Call) and (form := _form(term)) else ATOM
    kind = term.slot.kind if isinstance(term, Name) and term.slot else ""
    if isinstance(term, Name) and kind == "share" and " via " in term.text:
        binds = ATOM if latex else ANY
    elif isinstance(term, Name) and kind == "value" and _OPERATOR.search(term.text):
        binds = SUM if place == FREE else ANY  # a label such as x*w + b
    if binds < need or (name == "neg" and place != FREE):
        return _brackets(pieces(term, latex), latex)
    return pieces(term, latex, place)


def _sum(terms: tuple[Term, ...], latex: bool, place: int) -> list[Piece]:
    """Any number of terms, and the two ends of a long sum."""
    first, *rest = _abridged(terms)
    found = _operand(first, SUM, latex, place)
    for term in rest:
        found += [" + ", *_operand(term, SUM, latex, SIGNED)]
    return found


def _function(term: Call, latex: bool) -> list[Piece]:
    ours = GATES.get(term.name)
    name = ours.symbol if ours and ours is term.gate else printable(term.name)
    inside = _joined(term.operands, ", ", latex)
    return [tex.text(name) if latex else name, *_brackets(inside, latex)]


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
    shown = tex.number(number) if latex else number
    return f"({shown})" if bracketed(number, place) else shown
