"""Hearing of every call and return in this thread, beside any profiler or debugger."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

Called = Callable[[FrameType], bool]  # True to hear of this frame's return
Returned = Callable[[FrameType, Any], None]  # may also be told of frames that it did not ask for


def watching(called: Called, returned: Returned) -> AbstractContextManager[None]:
    """Python has two hooks. Debuggers need the trace hook, so the profile hook is ours if it can
    be shared. Before Python 3.12, cProfile holds it with an object that cannot be called."""
    profiler = sys.getprofile()
    watch = _by_profile_hook if profiler is None or callable(profiler) else _by_trace_hook
    return watch(called, returned)


@contextmanager
def _by_profile_hook(called: Called, returned: Returned) -> Iterator[None]:
    profiler = sys.getprofile()

    def hook(frame: FrameType, event: Any, result: Any) -> None:
        if event == "call":
            called(frame)
        elif event == "return":
            returned(frame, result)
        if profiler is not None:
            profiler(frame, event, result)

    sys.setprofile(hook)
    try:
        yield
    finally:
        if sys.getprofile() is hook:  # or else a profiler was started in the block, and stays
            sys.setprofile(profiler)


@contextmanager
def _by_trace_hook(called: Called, returned: Returned) -> Iterator[None]:
    tracer = sys.gettrace()

    def hook(frame: FrameType, event: Any, result: Any) -> Any:
        theirs = tracer and tracer(frame, event, result)
        if not called(frame):
            return theirs

        def in_frame(frame: FrameType, event: Any, result: Any) -> Any:
            nonlocal theirs
            theirs = theirs and (theirs(frame, event, result) or theirs)
            if event == "return":
                returned(frame, result)
            return in_frame

        return in_frame

    sys.settrace(hook)
    try:
        yield
    finally:
        if sys.gettrace() is hook:
            sys.settrace(tracer)
