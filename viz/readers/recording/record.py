"""`record`: keeping what a graph alone does not."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from ....autograd.scope import current
from .calls import Calls, Findings
from .hooks import watching

LARGEST = 2**16  # elements of a torch tensor that are kept; of a larger one, only the range
_MOST_KEPT = 8  # recordings that keep their nodes alive, where the class has no weak references


class _Running(threading.local):
    calls: Calls | None = None  # of this thread's block


running = _Running()
recent: list[Findings] = []
"""Where the nodes of other people's classes are looked up, since they cannot point there."""


class record:
    """Keep PyTorch's operations, and the calls and variables of your own functions.

    Inside the block each call of your function, method or torch module becomes a box, and its
    variables name the wires. No result changes. A torch tensor with more than `largest` elements
    is kept as its shape and range. `functions=False` leaves out your functions and variables.

    >>> def square(x):
    ...     return x * x
    >>> with viz.record():
    ...     y = square(Value(3.0)) + 1
    >>> wire = viz.trace(y)["square"]
    >>> wire.group.name, wire.value
    ('square', 9.0)
    """

    def __init__(self, *, largest: float = LARGEST, functions: bool = True) -> None:
        if not isinstance(largest, (int, float)) or not largest >= 1:
            raise ValueError(f"largest is a number of elements, 1 or more; got {largest!r}")
        self.largest, self.functions = largest, functions
        self.blocks: list[ExitStack] = []

    def __enter__(self) -> None:
        block = ExitStack()
        if running.calls is None:  # a block inside another adds nothing to it
            block.enter_context(_recording(sys._getframe(1), self.largest, self.functions))
        self.blocks.append(block)

    def __exit__(self, *error: object) -> None:
        self.blocks.pop().__exit__(*error)  # pyright: ignore[reportArgumentType]


@contextmanager
def _recording(frame: FrameType, largest: float, functions: bool) -> Iterator[None]:
    findings = Findings()
    with ExitStack() as undo:
        undo.callback(_remember, findings)
        undo.callback(current.set, current.get())
        calls = Calls(frame, findings, functions)
        running.calls = calls
        undo.callback(setattr, running, "calls", None)
        undo.callback(calls.stack.clear)  # frames hold every variable
        if sys.modules.get("torch") is not None:  # PyTorch is optional, and slow to import
            from ..pytorch.recorder import Recorder

            calls.torch = Recorder(calls, largest)
            undo.enter_context(calls.torch.listening())
        calls.look()
        with watching(calls.called, calls.returned):
            yield
        del calls.stack[1:]
        calls.look(last=True)


def _remember(findings: Findings) -> None:
    useful = [x for x in [*recent, findings] if x.foreign.entries]
    old = [x for x in useful if x.foreign.keeps][:-_MOST_KEPT]
    recent[:] = [x for x in useful if x not in old]
