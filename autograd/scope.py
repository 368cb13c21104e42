"""Where new nodes go: into a named group, to the compiler, or nowhere. Each thread has its own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from threading import get_ident
from typing import Any

from .plumbing import migration, pickles

current: ContextVar[Group | None] = ContextVar("gradwire scope", default=None)
_transforming: ContextVar[int | None] = ContextVar("thread in a transform", default=None)


def active_group() -> Group | None:
    """The innermost group of this thread. A thread may start with a copy of another's context."""
    group = current.get()
    return group if group is not None and group.thread == get_ident() else None


class Group:
    """A named box around the gates made inside a `with` block. Groups nest.

    `kind` says which boxes are alike, such as "Neuron" for the box "neuron 3".

    >>> with ag.group("square"):
    ...     y = Value(3.0) ** 2
    >>> y.group.name
    'square'
    """

    # `recording` is False inside `no_grad()`, and `tracer` is set while `ag.jit` watches.
    # `read_grad` is set once a `.grad` is read here, as a training step does.
    __slots__ = ("_outer", "kind", "name", "parent", "read_grad", "recording", "thread", "tracer")

    def __init__(self, name: str, kind: str = "") -> None:
        if not isinstance(name, str):
            raise TypeError(f"a group's name is text, as in group('layer 1'); got {name!r}")
        self.name, self.kind, self.read_grad = name, kind, False
        self.thread = thread = get_ident()
        self._outer: tuple[Group | None, ...] = ()
        parent = current.get()
        if parent is None or parent.thread != thread:
            self.parent, self.recording, self.tracer = None, True, None
        else:
            self.parent, self.recording, self.tracer = parent, parent.recording, parent.tracer

    def __enter__(self) -> Group:
        self._outer += (current.get(),)
        if is_recording():
            self.thread, self.recording, self.tracer = get_ident(), True, tracing()
            current.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        current.set(self._outer[-1])
        self._outer = self._outer[:-1]

    def __repr__(self) -> str:
        return f"group({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return *pickles.blank(self), {"name": self.name, "kind": self.kind, "parent": self.parent}

    def __setstate__(self, state: Any) -> None:
        state = migration.upgraded_group(state)
        self.name, self.kind, self.parent = state["name"], state["kind"], state["parent"]
        self._outer, self.thread, self.recording, self.tracer = (), 0, True, None
        self.read_grad = False


def is_recording() -> bool:
    """False inside `no_grad()`."""
    group = current.get()
    return group is None or group.recording or group.thread != get_ident()


def tracing() -> Any:
    """The compiler's tracer, while this thread runs a function for `ag.jit`, or else None."""
    group = current.get() and active_group()
    return group and group.tracer


def leaves_the_graph(what: str) -> None:
    """Call this before a node's number goes to Python, where the compiler could not follow it.

    It also notes that a `.grad` was read, which `w += ...` takes as the sign of a training step.
    """
    group = active_group()
    if group is not None and group.tracer is not None:
        group.tracer.refuse(what)
    if group is not None and what == "grad":
        group.read_grad = True


def in_transform() -> bool:
    """True inside a function that `ag.grad`, `ag.jvp` or the like is running."""
    return _transforming.get() == get_ident()


@contextmanager
def _inside(group: Group | None) -> Iterator[None]:
    token = current.set(group)
    try:
        yield
    finally:
        current.reset(token)


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording, as when testing a model or updating its weights.

    >>> with ag.no_grad():
    ...     y = Value(3.0) * 2
    >>> y.inputs
    ()
    """
    group = Group("no_grad")
    group.recording = False
    token = current.set(group)
    try:
        yield
    finally:
        current.reset(token)


def _last_recording() -> Group | None:
    """The innermost group that is outside every `no_grad()`."""
    group = active_group()
    while group is not None and not group.recording:
        group = group.parent
    return group


def recording() -> AbstractContextManager[None]:
    """A `with` block that records, even inside `no_grad()`."""
    return _inside(_last_recording())


def run_in_transform(function: Any, *args: Any) -> Any:
    """`function(*args)`, recorded, with `in_transform()` true."""
    scope, mark = current.set(_last_recording()), _transforming.set(get_ident())
    try:
        return function(*args)
    finally:
        _transforming.reset(mark)
        current.reset(scope)


def traced_by(tracer: Any) -> AbstractContextManager[None]:
    """A `with` block in which every new node is shown to `tracer`; None suspends tracing."""
    group = Group("jit")
    group.tracer, group.recording = tracer, group.recording or tracer is not None
    return _inside(group)
