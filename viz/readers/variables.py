"""What nodes are called: by the variable, the list or the dict key that holds them.

A node here is one of ours, one of a micrograd-like class, or a torch tensor. Names are keyed by
`id`, since a class that defines `==` may not be hashable.
"""

from __future__ import annotations

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from types import FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_PRODUCT = __name__.partition(".")[0]
_MOST_ITEMS = 20_000  # looked at in each variable, so that a data set costs next to nothing
_DEEPEST = 3  # as in w[0][1][2]
GRADIENT = re.compile(r".*(grad|deriv|adj|bar$).*|_*(d[a-z]?|der|g)", re.I)  # what one is called
_SIZE = re.compile(r"[A-Z]\d?(_?(in|out))?|[dn]_([a-z]|in|out|model|ff|head)")
_CONTAINERS = (list, tuple, dict, np.ndarray)


class Holding(NamedTuple):
    """One node, a list of them or a list of equally long lists, under a name.

    `nodes` is flat, row after row. `key` is the shorter name that a dict has for it, if any.
    """

    name: str
    shape: tuple[int, ...]
    nodes: list[Any]
    key: str = ""

    def names(self) -> list[str]:
        """The name of each node, such as w[2][0]."""
        names = [self.name]
        for size in self.shape:
            indices = [f"[{index}]" for index in range(size)]
            names = [name + index for name in names for index in indices]
        return names


def variable_names() -> dict[int, str]:
    """Names from the variables of the nearest caller outside gradwire, locals before globals.

    Besides nodes, a variable may name a bare float or array that a gate was given.

    >>> w = [Value(1.0), Value(2.0)]
    >>> variable_names()[id(w[1])]
    'w[1]'
    """
    names: dict[int, str] = {}
    for scope in _scopes():
        variables = reversed(_public(list(scope.items())))
        names |= {id(held): name for name, held in variables if type(held) in (float, np.ndarray)}
        names |= names_in(scope)
    return names


def size_names() -> dict[int, str]:
    """What the caller's variables call the sizes of arrays, as a textbook would: N, D_in or d_k.

    A size that two such variables hold has no name, since either could be meant.

    >>> N, D, H, epochs = 32, 8, 8, 5
    >>> size_names()
    {32: 'N'}
    """
    variables = {name: held for scope in _scopes() for name, held in list(scope.items())}
    names: dict[int, str] = {}
    for name, held in variables.items():
        if type(held) is int and held > 1 and _SIZE.fullmatch(str(name)):
            names[held] = "" if held in names else name
    return {size: name for size, name in names.items() if name}


def attribute_names() -> dict[int, str]:
    """Names of the nodes that the caller's objects hold, however deep, as a model its weights.

    >>> from types import SimpleNamespace
    >>> model = SimpleNamespace(neurons=[SimpleNamespace(w=[Value(1.0), Value(2.0)])])
    >>> attribute_names()[id(model.neurons[0].w[1])]
    'w[1]'
    """
    names: dict[int, str] = {}
    met: set[int] = set()
    for variable in [held for scope in _scopes() for _, held in _public(list(scope.items()))]:
        search, waiting = _Search(), [variable]
        for held in waiting:
            if id(held) in met or is_node(held):
                continue
            met.add(id(held))
            if not issubclass(type(held), _CONTAINERS):
                held = attributes(held)
                names |= names_in(held)
            waiting += search.items(held)
    return names


def attributes(held: Any) -> dict[str, Any]:
    """What an object has stored on itself. Runs none of the object's own code."""
    if issubclass(type(held), (type, ModuleType, FunctionType)):
        return {}
    try:
        stored = dict(object.__getattribute__(held, "__dict__"))
    except (AttributeError, TypeError):
        stored = {}
    for name, slot in _slots(type(held)):
        with suppress(AttributeError):
            stored[name] = slot.__get__(held)
    return stored


@lru_cache(maxsize=512)
def _slots(kind: type) -> list[tuple[str, Any]]:
    slotted = [vars(base) for base in kind.__mro__ if "__slots__" in vars(base)]
    return [x for base in slotted for x in base.items() if type(x[1]) is MemberDescriptorType]


def _scopes() -> list[Mapping[str, Any]]:
    frame = caller()
    if frame is None:
        return []
    own = frame.f_locals
    return [own] if own is frame.f_globals else [frame.f_globals, own]


def _public(variables: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return [
        (name, held)
        for name, held in variables
        if str(name).isidentifier() and not name.startswith("_") and name != "Out"  # IPython's
    ]


def caller() -> FrameType | None:
    """The frame of the nearest caller outside gradwire."""
    frame = inspect.currentframe()
    while frame and _ours(frame):
        frame = frame.f_back
    return frame


def _ours(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] == _PRODUCT and frame.f_code.co_name != "<module>"


def names_in(variables: Mapping[str, Any]) -> dict[int, str]:
    """The name of each node that `variables` hold, directly or in lists, dicts and arrays.

    >>> names = names_in({"state": {"wte": [[Value(1.0), Value(2.0)]]}})
    >>> list(names.values())
    ['wte[0][0]', 'wte[0][1]']
    """
    names: dict[int, str] = {}
    for holding in holdings(list(variables.items())):
        for node, name in zip(holding.nodes, holding.names()):
            names.setdefault(id(node), name)
    return names


def holdings(variables: Iterable[tuple[str, Any]]) -> list[Holding]:
    """The nodes in some variables. Where two hold the same node, the better name comes first."""
    plain: list[Holding] = []
    inside: list[list[Holding]] = []
    for name, held in _public(variables):
        if is_node(held):
            plain.append(Holding(name, (), [held]))
        elif issubclass(type(held), _CONTAINERS) and (found := _Search().within(name, held)):
            inside.append(found)
    if not inside:
        return plain
    # After `for p in w`, p still holds the last weight, which is better known as w[2].
    alone = {id(holding.nodes[0]) for holding in plain}
    left_over = {_left_over(found, alone) for found in inside} if alone else set()
    ordered = [holding for holding in plain if id(holding.nodes[0]) not in left_over]
    # Likewise after `for row in W`: a matrix comes before a vector.
    ordered += sorted(chain.from_iterable(inside), key=lambda holding: len(holding.shape) < 2)
    uses = Counter(holding.key or holding.name for holding in ordered)
    return [x._replace(name=x.key) if x.key and uses[x.key] == 1 else x for x in ordered]


def _left_over(found: list[Holding], alone: set[int]) -> int | None:
    """The `id` of a container's last node, if that is an input and no other has a variable."""
    *others, last = chain.from_iterable(holding.nodes for holding in found)
    if not others or id(last) not in alone or not alone.isdisjoint(map(id, others)):
        return None
    if any(getattr(last, name, None) for name in ("gate", "_prev", "_children")):
        return None
    return id(last) if getattr(last, "is_leaf", True) else None


def is_node(held: Any) -> bool:
    """Whether this does arithmetic and has a gradient or inputs, whichever engine it belongs to."""
    verdict = _makes_nodes(type(held))
    if verdict is None:
        return any(map(_marks_a_node, map(str, attributes(held))))
    return verdict


@lru_cache(maxsize=512)
def _makes_nodes(kind: type) -> bool | None:
    """None where only an instance can tell, since `__init__` may set `self.grad`."""
    defined = set(chain.from_iterable(map(vars, kind.__mro__)))
    if issubclass(kind, _CONTAINERS) or defined.isdisjoint(("__add__", "__mul__")):
        return False
    stored = (name for base in kind.__mro__ for name, x in vars(base).items() if not callable(x))
    if any(map(_marks_a_node, stored)):
        return True
    return None if "__dict__" in defined else False


def _marks_a_node(attribute: str) -> bool:
    """A student's first Value remembers its inputs before it has a gradient."""
    return attribute in ("_prev", "_children") or bool(GRADIENT.fullmatch(attribute))


class _Search:
    """A search through one variable, which gives up after a fixed number of items."""

    def __init__(self) -> None:
        self.left = _MOST_ITEMS

    def within(self, name: str, container: Any, key: str = "", depth: int = 1) -> list[Holding]:
        items = self.items(container)
        kinds = set(map(type, items))
        if depth == 1 and kinds <= {list, tuple}:  # a data set's rows, looked at all at once
            kinds = set(map(type, islice(chain.from_iterable(items), self.left)))
        if not any(issubclass(x, _CONTAINERS) or _makes_nodes(x) is not False for x in kinds):
            return []
        keyed = issubclass(type(container), dict)
        if not keyed and all(map(is_node, dict(zip(map(type, items), items)).values())):
            return [Holding(name, (len(items),), items, key)]
        found: list[Holding] = []
        for at, item in zip(dict.keys(container) if keyed else range(len(items)), items):
            if type(at) not in (str, int):
                continue
            path, short = f"{name}[{at!r}]", key and f"{key}[{at!r}]"
            if is_node(item):
                found.append(Holding(path, (), [item], short))
                continue
            if type(at) is str and at[:1].isalpha() and "[" not in at:
                path, short = f"{name.replace('[', '.').replace(']', '')}.{at}", at
            if depth < _DEEPEST + bool(short) and issubclass(type(item), _CONTAINERS):
                found += self.within(path, item, short, depth + 1)
        rows = [(f"{name}[{at}]", found[0].shape) for at in range(len(found))]
        if len(found) == len(items) and len(found[0].shape) == 1 and rows == [x[:2] for x in found]:
            nodes = [node for row in found for node in row.nodes]
            return [Holding(name, (len(found), *found[0].shape), nodes, key)]
        return found

    def items(self, container: Any) -> list[Any]:
        if issubclass(type(container), dict):
            container = dict.values(container)
        elif issubclass(type(container), np.ndarray):
            of_objects = type(container) is np.ndarray and container.dtype == object
            container = container if of_objects and container.ndim else ()
        else:  # a subclass's own `__iter__` might do anything
            container = (list if issubclass(type(container), list) else tuple).__iter__(container)
        items = list(islice(container, self.left))
        self.left -= len(items)
        return items
