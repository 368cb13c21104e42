"""Arguments and results that are lists, tuples or dicts of numbers and arrays, at any nesting."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def map_tree(function: Callable[[str, Any], Any], tree: Any, path: str = "") -> Any:
    """The same containers around `function(path, item)` for each item."""
    if isinstance(tree, dict):
        return {key: map_tree(function, item, f"{path}[{key!r}]") for key, item in tree.items()}
    if isinstance(tree, (list, tuple)):
        items = [map_tree(function, item, f"{path}[{i}]") for i, item in enumerate(tree)]
        return getattr(tree, "_make", type(tree))(items)  # a named tuple has _make
    return function(path, tree)


def flatten(tree: Any) -> dict[str, Any]:
    """Each item by its path, such as "[0]['w']", in order."""
    items: dict[str, Any] = {}
    map_tree(items.__setitem__, tree)
    return items


def leaves(tree: Any) -> list[Any]:
    """The items in order, without their paths."""
    if not isinstance(tree, (dict, list, tuple)):
        return [tree]
    found = []
    for part in tree.values() if isinstance(tree, dict) else tree:
        found += leaves(part)
    return found


def refill(tree: Any, items: Iterable[Any]) -> Any:
    """The same containers around other items."""
    supply = iter(items)
    if not isinstance(tree, (dict, list, tuple)):
        return next(supply)
    return map_tree(lambda path, item: next(supply), tree)
