"""What nodes are called: by their label, else by the variable that holds them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from ...autograd import Node

_PRODUCT = __name__.partition(".")[0]
_MOST_ITEMS = 20_000  # looked at in each variable, so that a data set costs next to nothing
_DEEPEST = 3  # as in w[0][1][2]


def caller_names() -> dict[Node, str]:
    """Names from the variables of the nearest caller outside gradwire, locals before globals.

    >>> w = [Value(1.0), Value(2.0)]
    >>> caller_names()[w[1]]
    'w[1]'
    """
    return {node: name for scope in _scopes() for node, name in names_in(scope).items()}


def _scopes() -> list[dict[str, Any]]:
    frame = inspect.currentframe()
    while frame and _ours(frame):
        frame = frame.f_back
    if frame is None:
        return []
    return [frame.f_globals] + [frame.f_locals] * (frame.f_locals is not frame.f_globals)


def _public(variables: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [
        (name, held)
        for name, held in list(variables.items())
        if str(name).isidentifier() and not name.startswith("_") and name != "Out"  # IPython's
    ]


def _ours(frame: Any) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] == _PRODUCT and frame.f_code.co_name != "<module>"


def names_in(variables: Mapping[str, Any]) -> dict[Node, str]:
    """The name of each node that `variables` hold, directly or in lists, dicts and arrays."""
    public = _public(variables)
    names: dict[Node, str] = {}
    for name, held in public:
        if issubclass(type(held), Node):
            names.setdefault(held, name)
    plain = set(names)
    for name, held in public:
        items = list(_nodes_inside(name, held))
        for path, node in items:
            names.setdefault(node, path)
        # After `for p in w`, p still holds the last weight, which is better known as w[2].
        if len(items) > 1 and [node in plain for _, node in items].count(True) == 1:
            path, node = items[-1]
            if node.gate is None and names[items[0][1]] == items[0][0]:
                names[node] = path
    return names


def _nodes_inside(name: str, container: Any) -> Iterator[tuple[str, Node]]:
    level, left = [(name, container)], _MOST_ITEMS
    for _ in range(_DEEPEST):
        deeper = []
        for path, held in level:
            for key, item in islice(_items(held), left):
                left -= 1
                if issubclass(type(item), Node):
                    yield f"{path}[{key!r}]", item
                elif issubclass(type(item), (list, tuple, dict, np.ndarray)):
                    deeper.append((f"{path}[{key!r}]", item))
        level = deeper


def _items(held: Any) -> Iterator[tuple[Any, Any]]:
    kind = type(held)
    if issubclass(kind, dict):
        return ((key, item) for key, item in held.items() if type(key) in (str, int))
    of_objects = kind is np.ndarray and held.dtype == object and held.ndim > 0
    return enumerate(held if of_objects or issubclass(kind, (list, tuple)) else ())
