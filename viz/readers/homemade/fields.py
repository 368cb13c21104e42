"""Where a node of an unknown class keeps its number, its gradient and its operands."""

from __future__ import annotations

import enum
import numbers
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from ..variables import GRADIENT, attributes

_VALUE = re.compile(r"_*(data|value|val|var|v|x|num|number|scalar|primal|item)_*", re.I)
OWN_GRADIENT = re.compile(f"(?!.*(local|requires|needs|fn|func))({GRADIENT.pattern})", re.I)
_LABEL = re.compile(r"_*(label|name)", re.I)
_OPERATION = re.compile(
    r"(.*_)?(op|oper|operation|operator|kind|fn|func|function|gate|creator|ctx|context|history)"
    r"(_.*)?",
    re.I,
)
_CONSTANT = re.compile(r".*(exp|pow|const|arg|other|scalar|factor).*|_*[nkpc]", re.I)
_READERS = re.compile(r".*(consumer|user|output|succ|next|depend[ae]nt|used).*", re.I)
_COLLECTIONS = (list, tuple, set, frozenset, deque)
_MOST_ITEMS = 100  # of one node, that are searched for its backward rules
_FUNCTIONS = (FunctionType, MethodType, partial)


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
    if type(held) is np.ndarray:
        return held.size == 1 and held.dtype.kind in "iuf"
    return _is_real(type(held))


@lru_cache(maxsize=256)
def _is_real(kind: type) -> bool:
    return issubclass(kind, numbers.Real) and kind is not bool


class _Names(NamedTuple):
    """The attributes that may play each part, going by their names, the likeliest first."""

    value: list[str]
    gradient: list[str]
    label: list[str]
    operation: list[str]
    constant: list[str]
    readers: list[str]


@lru_cache(maxsize=256)
def _by_name(*names: str) -> _Names:
    patterns = _VALUE, OWN_GRADIENT, _LABEL, _OPERATION, _CONSTANT, _READERS
    found = _Names(*([*filter(pattern.fullmatch, names)] for pattern in patterns))
    found.gradient.sort(key=lambda name: name.strip("_") not in ("grad", "gradient"))
    return found


def as_number(held: Any) -> float:
    return float(held.item() if isinstance(held, np.ndarray) else held)


def value_attribute(stored: dict[str, Any]) -> str:
    """The attribute with the node's number: one with a usual name, or else the only one."""
    names = _by_name(*stored)
    for name in names.value:
        if is_number(stored[name]):
            return name
    others = [name for name in stored if is_number(stored[name]) and name not in names.gradient]
    if len(others) == 1:
        return others[0]
    what = "".join(f" (its .{name} is a {type(stored[name]).__name__})" for name in names.value)
    raise TypeError(
        f"a node of this graph holds no single number{what}; "
        "keep one real number in each node's .data"
    )


def gradient_attribute(stored: dict[str, Any]) -> str | None:
    for name in _by_name(*stored).gradient:
        if stored[name] is None or is_number(stored[name]):
            return name
    return None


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


def has_empty_list(node: Any) -> bool:
    return any(isinstance(x, _COLLECTIONS) and not x for x in attributes(node).values())


def fields_of(node: Any, kind: type, listed_in: str | None = None) -> Fields:
    """`kind` is the `family` of the engine's nodes, and `listed_in` their `operand_list`."""
    stored = attributes(node)
    value, gradient = value_attribute(stored), gradient_attribute(stored)
    number = stored.pop(value)
    found = Fields(as_number(number), single=getattr(number, "dtype", None) == np.float32)
    if gradient is not None and (held := stored.pop(gradient)) is not None:
        found.gradient = as_number(held)
    names = _by_name(*stored)
    for name in names.label:
        if not found.label and isinstance(stored[name], str):
            found.label = stored[name]
    _find_operands(found, node, stored, kind, listed_in)
    found.constants += [as_number(stored[x]) for x in names.constant if is_number(stored[x])]
    for name in names.operation:
        found.hints += _words_for(stored[name], kind)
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
    names = _by_name(*stored)
    places = [listed_in] if listed_in in stored else [x for x in stored if x not in names.readers]
    for place in places:
        if wires := _wires_in(stored[place], kind):
            found.operands = [operand for operand, _ in wires]
            found.ordered = isinstance(stored[place], (list, tuple, deque))
            found.slopes = [slope for _, slope in wires if slope is not None]
            break
    if found.operands and found.ordered and not found.slopes:
        lists = (x for name, x in stored.items() if name not in names.constant)
        alike = (x for x in lists if isinstance(x, (list, tuple)) and len(x) == len(found.operands))
        found.slopes = next(([*map(as_number, x)] for x in alike if all(map(is_number, x))), [])
    if not found.operands and listed_in not in stored:
        single = (stored[name] for name in places if name not in names.gradient)
        found.operands = [x for x in single if isinstance(x, kind) and x is not node]
    for name in names.operation:
        if not found.operands and _is_a_record(stored[name], kind):
            _find_operands(found, node, attributes(stored[name]), kind, None)
    if len(found.slopes) != len(found.operands):
        found.slopes = []


def _is_a_record(held: Any, kind: type) -> bool:
    return not isinstance(held, (str, kind, enum.Enum)) and bool(attributes(held))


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


def _words_for(held: Any, kind: type) -> list[str]:
    """What an attribute such as `_op` calls the gate."""
    if isinstance(held, enum.Enum):
        return [str(held.value), held.name] if isinstance(held.value, str) else [held.name]
    if isinstance(held, str):
        return [held] if held.strip() else []
    if held is None or is_number(held) or isinstance(held, (kind, *_FUNCTIONS, *_COLLECTIONS)):
        return []
    inside = attributes(held)  # of a record, such as a `ctx` with an `op` of its own
    named = (inside[x] for x in _by_name(*inside).operation if not _is_a_record(inside[x], kind))
    own = getattr(held, "__name__", type(held).__name__)
    return [*(word for x in named for word in _words_for(x, kind)), own]


def _functions(stored: dict[str, Any]) -> Iterator[FunctionType]:
    """The backward rules that a node holds, alone or paired with its operands."""
    waiting = [*stored.values()]
    for held in waiting:
        if type(held) is FunctionType:
            yield held
        elif type(held) in (list, tuple) and len(waiting) < _MOST_ITEMS:
            waiting += held
        elif type(held) in (partial, MethodType):
            waiting.append(held.func if type(held) is partial else held.__func__)


def _read_rule(found: Fields, node: Any, rule: FunctionType, kind: type) -> None:
    """A closure tells which method made it, and remembers `self`, `other` and any constant."""
    maker = rule.__qualname__.rpartition(".<locals>")[0].rpartition(".")[2]
    if maker in ("__init__", "__post_init__", "__new__"):
        return
    found.hints += filter(None, (maker, rule.__name__))
    nodes = {}
    for name, cell in zip(rule.__code__.co_freevars, rule.__closure__ or ()):
        try:
            kept = cell.cell_contents
        except ValueError:  # an empty cell
            continue
        if isinstance(kept, kind):
            if kept is not node:
                nodes[name] = kept
        elif is_number(kept):
            found.constants.append(as_number(kept))
    in_order = [nodes[name] for name in sorted(nodes, key=lambda name: name != "self")]
    if not found.operands:
        found.operands, found.ordered = in_order, False
    same = {*map(id, in_order)} == {*map(id, found.operands)}
    if not found.ordered and not found.slopes and same:
        found.operands, found.ordered = in_order, "self" in nodes
