"""Which gate made a node. A hint suggests one, and only the numbers can confirm it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import permutations
from typing import Any, NamedTuple

from ....autograd import GATES, Gate
from .fields import Fields

_SPELLINGS = {
    "add": "+ plus sum addition",
    "sub": "- − minus subtract subtraction",
    "mul": "* × · times multiply mult multiplication product",
    "div": "/ ÷ truediv divide division",
    "pow": "** ^ power",
    "neg": "- − negate negative negation",
    "log": "ln",
    "exp": "e^x exponential",
    "sigmoid": "σ sig logistic",
    "sqrt": "√",
    "abs": "absolute",
    "leaky_relu": "leakyrelu lrelu leaky",
    "maximum": "max",
    "minimum": "min",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
}
_PLAIN = "tanh relu sin cos tan sinh cosh softplus softsign gelu log2 log10 log1p expm1"
NAMES = [*_SPELLINGS, *_PLAIN.split()]
_ALL = tuple(GATES[name] for name in NAMES)
_POWER, *_LINEAR = (GATES[name] for name in ("pow", "add", "mul", "sub"))
_EITHER_WAY = ("add", "mul", "maximum", "minimum")  # the order of their operands does not matter
_TIDY = 12  # an exponent that is worked out from the numbers is in twelfths, as 2, −1 and ⅓ are


class Match(NamedTuple):
    """A gate and its operands. Each is a place in the node's own list, or a float constant."""

    gate: Gate
    operands: tuple[int | float, ...]

    def picked(self, own: Sequence[Any]) -> list[Any]:
        """The operands, given the node's `own` or their numbers."""
        return [x if isinstance(x, float) else own[x] for x in self.operands]

    def slopes(self, values: Sequence[float]) -> list[float]:
        """The local derivative for each of the node's own operands."""
        numbers, slopes = self.picked(values), [0.0] * len(values)
        output = self.gate.on_floats(*numbers)
        for at, place in enumerate(self.operands):
            if not isinstance(place, float):
                slopes[place] += float(self.gate.local(at, numbers, output))
        return slopes


def close(first: float, second: float, tolerance: float = 1e-9) -> bool:
    if first == second or (math.isnan(first) and math.isnan(second)):
        return True
    return math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance * 1e-6)


_same_slope = partial(close, tolerance=1e-5)


@lru_cache(maxsize=256)
def gates_called(hint: str) -> tuple[str, ...]:
    """The gates that a word may stand for.

    >>> gates_called("__rmul__"), gates_called("**2"), gates_called("ReluBackward")
    (('mul',), ('pow',), ('relu',))
    """
    word = re.sub(r"backward|grad_?fn|node|^op|op$|\(.*", "", hint.strip().lower()).strip("_ ")
    word = re.sub(r"^(\*\*|\^|pow[_ ]?(?!er)).*", "pow", word)
    word = re.sub(r"^[ri](?=add|sub|mul|truediv|div|pow)", "", word)
    return tuple(name for name in NAMES if word in (name, *_SPELLINGS.get(name, "").split()))


@lru_cache(maxsize=256)
def _hinted(hints: tuple[str, ...]) -> tuple[Gate, ...]:
    return tuple({GATES[name]: None for hint in hints for name in gates_called(hint)})


@lru_cache(maxsize=64)
def _gates_of(kind: type) -> tuple[Gate, ...]:
    """The gates that a class has methods for."""
    methods = _hinted(tuple(dir(kind)))
    return tuple(gate for gate in _ALL if gate in methods)


def identify(fields: Fields, values: Sequence[float], kind: type) -> Match | None:
    """The one gate that makes the node's number from its operands' `values`, or else None."""
    if hinted := _hinted(fields.hints):
        matches = _fitting(hinted, fields, values)
        if not matches and not _written(fields):
            matches = _fitting(hinted, fields, values, unseen=True)
        if len(matches) == 1:
            return matches[0]
        return _only(_agreeing(matches, fields, values) or matches, fields)
    own = _gates_of(kind)
    matches = _fitting(own, fields, values)
    if fields.hints and _is_a_name(fields.hints[0]):  # "e" may be the class's own exp
        return None if _could_be_chance(fields, values) else _only(matches, fields)
    if agreed := _agreeing(matches, fields, values):
        return _only(agreed, fields)
    if len(values) == 1:
        powers = _fitting([_POWER], fields, values, unseen=True)
        if agreed := _agreeing(powers, fields, values):
            return _only(agreed, fields)
        matches = matches or (powers if _POWER in own else [])
        # These fit any two numbers, so they count only where nothing else does.
        if agreed := _agreeing(_fitting(_LINEAR, fields, values, unseen=True), fields, values):
            return None if matches else agreed[0]
    if not matches:
        matches = _fitting(_ALL, fields, values)
        by_number = [] if _could_be_chance(fields, values) else matches
        matches = _agreeing(matches, fields, values) or by_number
    return _only(matches, fields)


def _fitting(
    gates: Sequence[Gate], fields: Fields, values: Sequence[float], unseen: bool = False
) -> list[Match]:
    """The ways to wire up these gates that give the node's number."""
    tolerance, found = 1e-5 if fields.single else 1e-9, []
    for gate in gates:
        if len(gate.derivatives) == len(values):
            matches = () if unseen else _orders(gate)
        elif len(gate.derivatives) == 2 and len(values) == 1:
            matches = _with_a_constant(gate, fields, values[0], unseen)
        else:
            continue
        for match in matches:
            if close(gate.on_floats(*match.picked(values)), fields.value, tolerance):
                found.append(match)
    return found


def _agreeing(matches: list[Match], fields: Fields, values: Sequence[float]) -> list[Match]:
    """Those that have the local derivatives which the node stores. None do if it stores none."""
    return [
        match
        for match in matches
        if fields.slopes and all(map(_same_slope, match.slopes(values), fields.slopes))
    ]


@cache
def _orders(gate: Gate) -> list[Match]:
    places = tuple(range(len(gate.derivatives)))
    orders = [places] if gate.name in _EITHER_WAY else permutations(places)
    return [Match(gate, order) for order in orders]


def _with_a_constant(gate: Gate, fields: Fields, x: float, unseen: bool) -> Iterator[Match]:
    """Each way to wire up a gate of two operands, where the node has only `x`. With `unseen`, a
    constant that the node does not keep is worked out from the numbers."""
    if unseen:
        yield from _solved(gate, x, fields.value)
        return
    constants = [*_written(fields), *fields.constants]
    if gate.name in ("leaky_relu", "maximum", "minimum"):  # a rule may also keep its input
        constants = [c for c in constants if c != x]
    yield from (Match(gate, (0, c)) for c in constants)
    if gate.name != "leaky_relu":
        yield from (Match(gate, (c, 0)) for c in constants)
        if not fields.ordered and not constants:  # a set holds the `a` of `a + a` once
            yield Match(gate, (0, 0))


def _written(fields: Fields) -> list[float]:
    """The number in a name such as "**2"."""
    found = (re.search(r"-?\d*\.?\d+(e[-+]?\d+)?", hint) for hint in fields.hints[:1])
    return [float(number[0]) for number in found if number]


def is_a_sum(fields: Fields, values: Sequence[float]) -> bool:
    """Whether a node adds up its operands, by its name or its slopes, and by its number."""
    named = any("add" in gates_called(hint) for hint in fields.hints)
    return (named or {*fields.slopes} == {1.0}) and close(sum(values), fields.value)


def _solved(gate: Gate, x: float, out: float) -> Iterator[Match]:
    def tidy(number: float) -> float:
        return float(f"{number:.12g}")

    if not (math.isfinite(x) and math.isfinite(out)):
        return
    if gate is GATES["add"]:
        yield Match(gate, (0, tidy(out - x)))
    elif gate is GATES["sub"]:
        yield from (Match(gate, (0, tidy(x - out))), Match(gate, (tidy(out + x), 0)))
    elif gate is GATES["mul"] and x:
        yield Match(gate, (0, tidy(out / x)))
    elif gate is GATES["div"] and x and out:
        yield from (Match(gate, (0, tidy(x / out))), Match(gate, (tidy(out * x), 0)))
    elif gate is GATES["leaky_relu"] and x < 0:
        yield Match(gate, (0, tidy(out / x)))
    elif gate is GATES["pow"] and out and abs(x) not in (0, 1):
        exponent = round(_TIDY * math.log(abs(out)) / math.log(abs(x))) / _TIDY
        if exponent not in (0, 1):
            yield Match(gate, (0, exponent))


def _only(matches: list[Match], fields: Fields) -> Match | None:
    """The match, if all say the same. Where only the order is in doubt, the node's own counts."""
    if len(matches) < 2:
        return matches[0] if matches else None
    first = matches[0]
    if any(match.gate is not first.gate for match in matches):
        return None
    swapped = first.gate.name in _EITHER_WAY
    spelt = [[*map(repr, match.operands)] for match in matches]
    if len({(*(sorted(x) if swapped else x),) for x in spelt}) == 1:
        return first
    reflected = any(hint.startswith("__r") for hint in fields.hints)
    constants = any(isinstance(x, float) for x in first.operands)
    if constants and any(hint.startswith("__") for hint in fields.hints):
        return next((m for m in matches if isinstance(m.operands[0], float) == reflected), None)
    return first if fields.ordered and not reflected and not constants else None


def _is_a_name(hint: Any) -> bool:
    return not re.search(r"backward|lambda", hint, re.I)


def _could_be_chance(fields: Fields, values: Sequence[float]) -> bool:
    """Many gates agree on round numbers, and on passing a number through; few on 0.462117."""
    return round(fields.value, 4) == fields.value or any(
        close(abs(x), abs(fields.value), 1e-4) for x in values
    )
