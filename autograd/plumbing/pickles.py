"""Pickle and deepcopy, for graphs of any depth, by public names only.

A pickle names `ag.unpickle` and no file of ours, so the source can move without breaking it.

Left alone, pickle and deepcopy recurse from a node into its inputs. So each node first has them
write out its ancestors, oldest first: every input is then in their memo when it is needed.
"""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

_thread = threading.local()
_declared: dict[tuple[str, str], Declaration] = {}  # gradwire's gates and Ops, by package and name


def unpickle(home: Any, name: str = "", *written_first: Any) -> Any:
    """What a pickle calls for an operation, or for a blank instance of a class."""
    found = home
    if isinstance(home, str):
        module = import_module(home)
        found = _declared.get((home, name)) or getattr(module, name)
    return object.__new__(found) if isinstance(found, type) else found


unpickle.__module__ = "gradwire.autograd"


def _package(module: str) -> str:
    """ "gradwire.nn" for any file inside it, and "" for a module that is not ours."""
    return ".".join(module.split(".")[:2]) if module.startswith("gradwire.") else ""


@cache
def _public_name(kind: type) -> tuple[Any, str]:
    package = _package(kind.__module__)
    exported = vars(sys.modules[package]).items() if package else ()
    return next(((package, name) for name, held in exported if held is kind), (kind, ""))


def blank(instance: Any, *written_first: Any) -> tuple[Any, ...]:
    """The start of a `__reduce__`: how to make an instance of this class with no state yet."""
    return unpickle, (*_public_name(type(instance)), *written_first)


class Declaration:
    """A Gate or an Op. Nodes point to it, and copies of nodes share it."""

    name: str
    symbol: str
    _module = ""

    def declare(self, rule: Any) -> None:
        """Note where it was declared, which is where its rules were written."""
        self._module = getattr(rule, "__module__", None) or ""
        if package := _package(self._module):
            _declared.setdefault((package, self.name), self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Declaration:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Lambdas cannot be pickled, so give its name, or else the variable that holds it."""
        if _declared.get(key := (_package(self._module), self.name)) is self:
            return unpickle, key
        module = sys.modules.get(self._module)
        for variable, held in vars(module).items() if module else ():
            if held is self:
                return unpickle, (self._module, variable)
        return *blank(self), vars(self)


class _Written(set[Any]):
    """The nodes that the running pickler has been given. Its memo keeps this alive."""

    def __reduce__(self) -> tuple[Any, ...]:
        self.clear()  # a pickler asks only once, so this is a new pickler
        return tuple, ()


class _Ancestors:
    def __init__(self, node: Any, written: _Written, order: Callable[..., list[Any]]) -> None:
        self.node, self.written, self.order = node, written, order

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = self.order(self.node, self.written)
        self.written.update(nodes)
        return tuple, (nodes[:-1],)


def reduce(node: Any, order: Callable[..., list[Any]]) -> tuple[Any, ...]:
    """The `__reduce__` of a node; `order` lists its ancestors."""
    if node.gate is None:
        return *blank(node), node.__getstate__()
    written = _thread.written() if hasattr(_thread, "written") else None
    if written is None:
        written = _Written()
        _thread.written = weakref.ref(written)
    return *blank(node, written, _Ancestors(node, written, order)), node.__getstate__()


@cache
def _added_slots(kind: type) -> tuple[str, ...]:
    theirs = [vars(c).get("__slots__", ()) for c in kind.__mro__ if not _package(c.__module__)]
    names = [name for slots in theirs for name in ([slots] if isinstance(slots, str) else slots)]
    return tuple(name for name in names if not name.startswith("__"))


def added_attributes(node: Any) -> dict[str, Any]:
    """What a user's subclass keeps on a node."""
    slots = {name: getattr(node, name) for name in _added_slots(type(node)) if hasattr(node, name)}
    return getattr(node, "__dict__", {}) | slots
