"""Where a node of an unknown class keeps its number, its gradient and its operands."""

from __future__ import annotations

import enum
import numbers
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from ..variables import attributes

_VALUE = re.compile(r"_*(data|value|val|v|x|num|number|scalar|primal|item)_*", re.I)
_GRADIENT = re.compile(r"(?!.*(local|requires|needs)).*(grad|deriv|adj|bar$).*|_*(d|g|dx|dv)", re.I)
_LABEL = re.compile(r"_*(label|name)", re.I)
_OPERATION = re.compile(r"(.*_)?(op|oper|operation|operator|kind|fn|func|gate|creator)(_.*)?", re.I)
_CONSTANT = re.compile(r".*(exp|pow|const|arg|other|scalar|factor).*|_*[nkpc]", re.I)
_READERS = re.compile(r".*(consumer|user|output|succ|next|depend[ae]nt|used).*", re.I)
_COLLECTIONS = (list, tuple, set, frozenset, deque)


@dataclass
class Fields:
    """What one node says of itself.

    `operands` are in the order of the formula if `ordered`. `slopes` has the local derivatives
    that the node stores, if it does. `hints` are words that may name its gate, the student's own
    name for it first, and `constants` are bare numbers that it keeps, such as an exponent.
    """

    value: float
    gradient: float | None = None
    label: str = ""
    operands: list[Any] = field(default_factory=list)
    ordered: bool = True
    slopes: list[float] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    constants: list[float] = field(default_factory=list)
    single: bool = False  # the number is in single precision


def is_number(held: Any) -> bool:
    if isinstance(held, np.ndarray):
        return held.size == 1 and held.dtype.kind in "iuf"
    return isinstance(held, numbers.Real) and not isinstance(held, bool)


def as_number(held: Any) -> float:
    return float(held.item() if isinstance(held, np.ndarray) else held)


def value_attribute(stored: dict[str, Any]) -> str | None:
    """The attribute with the node's number: one with a usual name, or else the only one."""
    named = [name for name in stored if _VALUE.fullmatch(name) and is_number(stored[name])]
    others = [name for name in stored if is_number(stored[name]) and not _GRADIENT.fullmatch(name)]
    return named[0] if named else others[0] if len(others) == 1 else None


def gradient_attribute(stored: dict[str, Any]) -> str | None:
    named = [name for name in stored if _GRADIENT.fullmatch(name)]
    named.sort(key=lambda name: name.strip("_") not in ("grad", "gradient"))
    return next((name for name in named if stored[name] is None or is_number(stored[name])), None)


def family(node: Any) -> type:
    """The class that all of this engine's nodes belong to, such as `Node` for an `Add`."""
    foreign = ("builtins", "abc", "typing", "numbers", "numpy")
    own = [base for base in type(node).__mro__ if base.__module__.partition(".")[0] not in foreign]
    adding = [base for base in own if "__add__" in vars(base) or "__mul__" in vars(base)]
    return (adding or own or [type(node)])[-1]


def operand_list(output: Any, kind: type) -> str | None:
    """The attribute in which an output lists its operands. Some engines also list the gates that
    read a node, so the choice is made once, at the output, which no gate reads."""
    lists = (name for name, held in attributes(output).items() if _wires_in(held, kind))
    return next((name for name in lists if not _READERS.fullmatch(name)), None)


def fields_of(node: Any, kind: type, listed_in: str | None = None) -> Fields:
    """`kind` is the `family` of the engine's nodes, and `listed_in` their `operand_list`."""
    stored = attributes(node)
    value, gradient = value_attribute(stored), gradient_attribute(stored)
    if value is None:
        held = {name: type(x).__name__ for name, x in stored.items() if _VALUE.fullmatch(name)}
        what = "".join(f" (its .{name} is a {kind})" for name, kind in held.items())
        raise TypeError(
            f"a {type(node).__name__} in this graph holds no single number{what}; "
            "keep one real number in each node's .data"
        )
    number = stored.pop(value)
    found = Fields(as_number(number), single=getattr(number, "dtype", None) == np.float32)
    if gradient is not None and (held := stored.pop(gradient)) is not None:
        found.gradient = as_number(held)
    for name in filter(_LABEL.fullmatch, [*stored]):
        found.label = found.label or (stored.pop(name) if isinstance(stored[name], str) else "")
    _find_operands(found, node, stored, kind, listed_in)
    for name, held in stored.items():
        if is_number(held) and _CONSTANT.fullmatch(name):
            found.constants.append(as_number(held))
        elif _OPERATION.fullmatch(name) and held is not None and not isinstance(held, kind):
            found.hints += _words_for(held)
    for rule in _functions(stored):
        _read_rule(found, node, rule, kind)
    if found.operands and type(node) is not kind:
        found.hints.append(type(node).__name__)
    return found


def _find_operands(
    found: Fields, node: Any, stored: dict[str, Any], kind: type, listed_in: str | None
) -> None:
    """In a collection, perhaps each paired with its slope; in attributes such as `left` and
    `right`; or in an object that stands for the operation."""
    names = [listed_in] if listed_in in stored else [x for x in stored if not _READERS.fullmatch(x)]
    held = next((stored[name] for name in names if _wires_in(stored[name], kind)), None)
    if wires := _wires_in(held, kind):
        found.operands = [operand for operand, _ in wires]
        found.ordered = isinstance(held, (list, tuple, deque))
        found.slopes = [slope for _, slope in wires if slope is not None]
        for name, beside in stored.items():
            alike = isinstance(beside, (list, tuple)) and len(beside) == len(wires)
            slopes = alike and all(map(is_number, beside)) and not _CONSTANT.fullmatch(name)
            if slopes and found.ordered:
                found.slopes = found.slopes or [*map(as_number, beside)]
    elif listed_in not in stored:
        found.operands = [x for x in stored.values() if isinstance(x, kind) and x is not node]
    for name, held in stored.items():
        if not found.operands and _OPERATION.fullmatch(name) and _is_a_record(held, kind):
            _find_operands(found, node, attributes(held), kind, None)
    if len(found.slopes) != len(found.operands):
        found.slopes = []


def _is_a_record(held: Any, kind: type) -> bool:
    return not isinstance(held, (kind, enum.Enum)) and bool(attributes(held))


def _wires_in(held: Any, kind: type) -> list[tuple[Any, float | None]]:
    """The nodes in a collection, each with the number that it is paired with, if any."""
    if not isinstance(held, (*_COLLECTIONS, dict)):
        return []
    wires = []
    for item in held.items() if isinstance(held, dict) else held:
        if isinstance(item, kind):
            wires.append((item, None))
        elif isinstance(item, (tuple, list)):
            slope = next((as_number(x) for x in item if is_number(x)), None)
            wires += [(x, slope) for x in item if isinstance(x, kind)][:1]
    return wires


def _words_for(held: Any) -> list[str]:
    if isinstance(held, enum.Enum):
        return [str(held.value), held.name] if isinstance(held.value, str) else [held.name]
    if isinstance(held, str):
        return [held] if held.strip() else []
    if isinstance(held, (FunctionType, MethodType, partial, *_COLLECTIONS)) or is_number(held):
        return []
    return [getattr(held, "__name__", type(held).__name__)]


def _functions(stored: dict[str, Any]) -> Iterator[FunctionType]:
    """The backward rules that a node holds, alone or paired with its operands."""
    for held in stored.values():
        for item in held if isinstance(held, (list, tuple)) else [held]:
            for rule in item if isinstance(item, (list, tuple)) else [item]:
                rule = rule.func if isinstance(rule, partial) else rule
                rule = rule.__func__ if isinstance(rule, MethodType) else rule
                if isinstance(rule, FunctionType):
                    yield rule


def _read_rule(found: Fields, node: Any, rule: FunctionType, kind: type) -> None:
    """A closure tells which method made it, and remembers `self`, `other` and any constant."""
    maker = rule.__qualname__.rpartition(".<locals>")[0].rpartition(".")[2]
    if maker in ("__init__", "__post_init__", "__new__"):
        return
    found.hints += filter(None, (maker, rule.__name__))
    kept = {}
    for name, cell in zip(rule.__code__.co_freevars, rule.__closure__ or ()):
        with suppress(ValueError):  # an empty cell
            kept[name] = cell.cell_contents
    found.constants += [as_number(x) for x in kept.values() if is_number(x)]
    nodes = {name: x for name, x in kept.items() if isinstance(x, kind) and x is not node}
    in_order = [nodes[name] for name in sorted(nodes, key=lambda name: name != "self")]
    if not found.operands:
        found.operands, found.ordered = in_order, False
    same = {*map(id, in_order)} == {*map(id, found.operands)}
    if not found.ordered and not found.slopes and same:
        found.operands, found.ordered = in_order, "self" in nodes
