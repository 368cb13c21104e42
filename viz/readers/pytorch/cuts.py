"""Following numbers that leave autograd's graph, as by `.item()`, to where they come back in."""

from __future__ import annotations

import linecache
import sys
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from ..recording.authors import package_of
from .tape import Port, TorchCall, Version
from .versions import group_now

_PRODUCT = __name__.partition(".")[0]
CUTTING = {"detach", "detach_", "data", "tensor", "new_tensor", "asarray", "__deepcopy__"}
LEAVING = {"item", "tolist", "numpy", "__array__", "__float__"}


class Exits:
    """The floats, lists and arrays that were taken out of tensors which need a gradient."""

    def __init__(self) -> None:
        self.taken: dict[int, tuple[Any, Version]] = {}  # kept, so that no `id` is used again
        self.in_memory: dict[int, Version] = {}

    def note(self, name: str, source: Version, result: Any) -> Version:
        """The Version that stands for `result`, should it come back."""
        version = Version(None)
        version.value = version.now = source.now
        version.blocked, version.carries = True, source.carries
        ports = [Port(source, source.now)]
        version.made_by = TorchCall(name.strip("_"), None, {}, ports, group_now())
        version.cut = source_line() if source.requires_grad else ""
        self.taken[id(result)] = result, version
        if isinstance(result, np.ndarray):
            self.in_memory[result.ctypes.data] = version
        return version

    def find(self, held: Any) -> Version | None:
        entry = self.taken.get(id(held))
        return entry and entry[1]


def user_frame() -> FrameType:
    """The nearest caller that is neither PyTorch nor gradwire."""
    frame = sys._getframe(1)
    while frame.f_back and package_of(frame) in ("torch", "copy", "contextlib", _PRODUCT):
        if frame.f_code.co_filename.startswith("<doctest"):
            break
        frame = frame.f_back
    return frame


def source_line() -> str:
    """As in "train.py:12: h = h.detach()". A notebook's cell has no file name worth giving."""
    frame = user_frame()
    filename, number = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(filename, number, frame.f_globals).strip()
    nameless = filename.startswith("<") or Path(filename).stem.isdigit()
    place = f"line {number}" if nameless else f"{Path(filename).name}:{number}"
    return f"{place}: {text}" if text else place
