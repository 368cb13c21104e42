"""Where a node of an unknown class keeps its number, its gradient and its operands."""

from __future__ import annotations

import enum
import numbers
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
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
_COLLECTIONS = (list, tuple, set, frozenset, deque, dict)
_MOST_ITEMS = 100  # of one node, that are searched for its backward rules
_FUNCTIONS = (FunctionType, MethodType, partial)


@dataclass(slots=True)
class Fields:
    """What one node says of itself.

    `operands` are in the order of the formula if `ordered`. `slopes` has the local derivatives
    that the node stores, if it does. `hints` are words that may name its gate, the student's own
    name for it first, and `constants` are bare numbers that it keeps, such as an exponent.
    """

    value: float
    gradient: float | None = None
    label: str = ""
    operands: Sequence[Any] = ()
    ordered: bool = True
    slopes: tuple[float, ...] = ()
    hints: tuple[str, ...] = ()
    constants: tuple[float, ...] = ()
    single: bool = False  # the number is in single precision


def is_number(held: Any) -> bool:
    if type(held) is float:
        return True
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


def value_attribute(stored: dict[str, Any], names: _Names | None = None) -> str:
    """The attribute with the node's number: one with a usual name, or else the only one."""
    names = names or _by_name(*stored)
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


def number_of(node: Any) -> float:
    stored = attributes(node)
    return as_number(stored[value_attribute(stored)])


def gradient_attribute(stored: dict[str, Any], names: _Names | None = None) -> str | None:
    for name in (names or _by_name(*stored)).gradient:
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
    for name, held in attributes(output).items():
        _read_collection(found := Fields(0.0), held, kind)
        if found.operands and not _READERS.fullmatch(name):
            return name
    return None


def has_empty_list(node: Any) -> bool:
    return any(isinstance(x, _COLLECTIONS) and not x for x in attributes(node).values())


def fields_of(node: Any, kind: type, listed_in: str | None = None) -> Fields:
    """`kind` is the `family` of the engine's nodes, and `listed_in` their `operand_list`."""
    stored = attributes(node)
    names = _by_name(*stored)
    value, gradient = value_attribute(stored, names), gradient_attribute(stored, names)
    number = stored.pop(value)
    found = Fields(number)
    if type(number) is not float:
        found.value, found.single = as_number(number), getattr(number, "dtype", None) == np.float32
    if gradient is not None and (held := stored.pop(gradient)) is not None:
        found.gradient = as_number(held)
    for name in names.label:
        if not found.label and isinstance(stored.get(name), str):
            found.label = stored[name]
    _find_operands(found, node, stored, names, kind, listed_in)
    for name in names.constant:
        if is_number(stored.get(name)):
            found.constants += (as_number(stored[name]),)
    for name in names.operation:
        found.hints += _words_for(stored.get(name), kind)
    for rule in _functions(stored):
        _read_rule(found, node, rule, kind)
    if found.operands and type(node) is not kind:
        found.hints += (type(node).__name__,)
    return found


def _find_operands(
    found: Fields,
    node: Any,
    stored: dict[str, Any],
    names: _Names,
    kind: type,
    listed_in: str | None,
) -> None:
    """In a collection; in attributes such as `left` and `right`; or in an object that stands for
    the operation."""
    if listed_in in stored:
        _read_collection(found, stored[listed_in], kind)
    else:
        places = [name for name in stored if name not in names.readers]
        for place in places:
            if not found.operands:
                _read_collection(found, stored[place], kind)
    if found.operands:
        if found.ordered and not found.slopes:
            found.slopes = _slopes_beside(len(found.operands), stored, names)
        return
    if listed_in not in stored:
        others = (name for name in stored if name not in (*names.readers, *names.gradient))
        found.operands = [
            x for x in map(stored.get, others) if isinstance(x, kind) and x is not node
        ]
    for name in names.operation:
        if not found.operands and _is_a_record(stored.get(name), kind):
            inside = attributes(stored[name])
            _find_operands(found, node, inside, _by_name(*inside), kind, None)


def _read_collection(found: Fields, held: Any, kind: type) -> None:
    """The nodes in `held` are the operands. A number that is paired with one is its slope."""
    if not isinstance(held, _COLLECTIONS):
        return
    operands, slopes = [], []
    for item in held.items() if isinstance(held, dict) else held:
        if isinstance(item, kind):
            operands.append(item)
        elif isinstance(item, (tuple, list)):
            node = [x for x in item if isinstance(x, kind)][:1]
            operands += node
            slopes += [as_number(x) for x in item if is_number(x)][:1] if node else []
    if operands:
        found.operands, found.ordered = operands, isinstance(held, (list, tuple, deque))
        found.slopes = tuple(slopes) if len(slopes) == len(operands) else ()


def _slopes_beside(count: int, stored: dict[str, Any], names: _Names) -> tuple[float, ...]:
    """A list of their own, with one number for each operand."""
    for name, held in stored.items():
        fits = isinstance(held, (list, tuple)) and len(held) == count
        if fits and name not in names.constant and all(map(is_number, held)):
            return tuple(map(as_number, held))
    return ()


def _is_a_record(held: Any, kind: type) -> bool:
    return not isinstance(held, (str, kind, enum.Enum)) and bool(attributes(held))


def _words_for(held: Any, kind: type) -> tuple[str, ...]:
    """What an attribute such as `_op` calls the gate."""
    if type(held) is not str and isinstance(held, enum.Enum):
        return (str(held.value), held.name) if isinstance(held.value, str) else (held.name,)
    if isinstance(held, str):
        return (held,) if held.strip() else ()
    if held is None or is_number(held) or isinstance(held, (kind, *_FUNCTIONS, *_COLLECTIONS)):
        return ()
    inside = attributes(held)  # of a record, such as a `ctx` with an `op` of its own
    named = (inside[x] for x in _by_name(*inside).operation if not _is_a_record(inside[x], kind))
    own = getattr(held, "__name__", type(held).__name__)
    return *(word for x in named for word in _words_for(x, kind)), own


def _functions(stored: dict[str, Any]) -> list[FunctionType]:
    """The backward rules that a node holds, alone or paired with its operands."""
    rules, waiting = [], [*stored.values()]
    for held in waiting:
        sort = type(held)
        if sort is FunctionType:
            rules.append(held)
        elif (sort is list or sort is tuple) and len(waiting) < _MOST_ITEMS:
            waiting += held
        elif sort is partial or sort is MethodType:
            waiting.append(held.func if sort is partial else held.__func__)
    return rules


@lru_cache(maxsize=256)
def _maker(qualified_name: str) -> str:
    """The method in which a function was defined.

    >>> _maker("Value.__add__.<locals>._backward")
    '__add__'
    """
    return qualified_name.rpartition(".<locals>")[0].rpartition(".")[2]


def _read_rule(found: Fields, node: Any, rule: FunctionType, kind: type) -> None:
    """A closure tells which method made it, and remembers `self`, `other` and any constant."""
    maker = _maker(rule.__qualname__)
    if maker in ("__init__", "__post_init__", "__new__"):
        return
    found.hints += (maker, rule.__name__) if maker else (rule.__name__,)
    nodes, has_self = [], False
    for name, cell in zip(rule.__code__.co_freevars, rule.__closure__ or ()):
        try:
            kept = cell.cell_contents
        except ValueError:  # an empty cell
            continue
        if kept is node:
            continue
        if not isinstance(kept, kind):
            found.constants += (as_number(kept),) if is_number(kept) else ()
        elif name == "self":
            nodes, has_self = [kept, *nodes], True
        else:
            nodes.append(kept)
    in_a_set = not (found.ordered or found.slopes)
    same = in_a_set and {*map(id, nodes)} == {*map(id, found.operands)}
    if same or not found.operands:
        found.operands, found.ordered = nodes, has_self
