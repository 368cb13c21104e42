"""Pickle and deepcopy for graphs of any depth.

Left alone, both recurse from a node into its inputs. So each node first has them write out
its ancestors, oldest first: every input is then in their memo by the time that it is needed.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import Any

_thread = threading.local()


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


def _blank(kind: type, *written_first: Any) -> Any:
    return object.__new__(kind)


def reduce(node: Any, order: Callable[..., list[Any]]) -> tuple[Any, ...]:
    """The `__reduce__` of a node; `order` lists its ancestors."""
    state = node.__getstate__()
    if node.gate is None:
        return _blank, (type(node),), state
    written = _thread.written() if hasattr(_thread, "written") else None
    if written is None:
        written = _Written()
        _thread.written = weakref.ref(written)
    return _blank, (type(node), written, _Ancestors(node, written, order)), state
