"""Holders: the lists, dicts, namespaces and the like in which a module may keep its parts."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import is_dataclass
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np


@lru_cache(256)
def is_holder(kind: type) -> bool:
    holders = (list, tuple, deque, np.ndarray, Mapping, SimpleNamespace)
    return issubclass(kind, holders) or is_dataclass(kind)


def entries_of(holder: Any) -> list[tuple[Any, Any]]:
    """The keys and items of a list, dict, namespace, dataclass or array of objects."""
    if isinstance(holder, (list, tuple, deque)):
        return list(enumerate(holder))
    if isinstance(holder, np.ndarray):
        return list(enumerate(holder)) if holder.dtype == object and holder.ndim else []
    fields = holder if isinstance(holder, Mapping) else getattr(holder, "__dict__", {})
    return list(fields.items())


def items_of(holder: Any) -> tuple[Any, ...]:
    return tuple(holder if type(holder) is list else [item for _, item in entries_of(holder)])


def put(holder: Any, key: Any, item: Any) -> None:
    (holder if hasattr(holder, "__setitem__") else vars(holder))[key] = item


def live_items(holder: Any) -> Collection[Any] | None:
    """The items, in a collection that follows every change to them. None if there is no such."""
    if type(holder) in (list, tuple, deque):
        return holder
    if isinstance(holder, np.ndarray) and holder.dtype != object:
        return ()
    if type(holder) is SimpleNamespace:
        return vars(holder).values()
    return holder.values() if type(holder) is dict else None
