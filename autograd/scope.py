"""Where new nodes go: into a named group, or nowhere. Each thread has its own scope."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

current: ContextVar[Group | None] = ContextVar("gradwire scope", default=None)


class Group:
    """A named box around the gates made inside a `with` block. Groups nest.

    `kind` says which boxes are alike, such as "Neuron" for the box "neuron 3".

    >>> with ag.group("square"):
    ...     y = Value(3.0) ** 2
    >>> y.group.name
    'square'
    """

    __slots__ = ("_outer", "kind", "name", "parent")

    def __init__(self, name: str, kind: str = "") -> None:
        if not isinstance(name, str):
            raise TypeError(f"a group's name is text, as in group('layer 1'); got {name!r}")
        self.name, self.kind = name, kind
        self.parent: Group | None = current.get()
        self._outer: tuple[Group | None, ...] = ()

    def __enter__(self) -> Group:
        outer = current.get()
        self._outer += (outer,)
        if outer is not OFF:
            current.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        current.set(self._outer[-1])
        self._outer = self._outer[:-1]

    def __repr__(self) -> str:
        return f"group({self.name!r})"


OFF = Group("no_grad")
"""The scope in which nothing is recorded."""


def is_recording() -> bool:
    """False inside `no_grad()`."""
    return current.get() is not OFF


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording, as when testing a model.

    >>> with ag.no_grad():
    ...     y = Value(3.0) * 2
    >>> y.inputs
    ()
    """
    token = current.set(OFF)
    try:
        yield
    finally:
        current.reset(token)


@contextmanager
def recording() -> Iterator[None]:
    """Record, even inside `no_grad()`."""
    token = current.set(current.get() if is_recording() else None)
    try:
        yield
    finally:
        current.reset(token)
