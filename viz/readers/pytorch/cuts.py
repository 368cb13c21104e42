"""Following numbers that leave autograd's graph, as by `.item()`, to where they come back in."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import torch

from ..recording.authors import package_of
from .expressions import argument, operands_of, running_expression, source_of
from .snapshots import snapshot
from .tape import Version
from .versions import Versions, node_of

_PRODUCT = __name__.partition(".")[0]
CUTTING = {"detach", "detach_", "data", "tensor", "new_tensor", "asarray", "__deepcopy__"}
LEAVING = {"item", "tolist", "numpy", "__array__", "__float__"}


class Exits:
    """The floats, lists and arrays that were taken out of tensors which need a gradient.

    One that comes back as the very same object is known by that. Arithmetic on it makes new
    objects that nothing can watch, so there it is followed through the function's source.
    """

    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        self.taken: dict[int, tuple[Any, Version]] = {}  # kept, so that no `id` is used again
        self.made_at: dict[FrameType, dict[ast.AST | None, list[Version]]] = {}
        self.followed: dict[int, Version] = {}  # for one operation: it may be a shared constant
        self.tensor_valued: set[ast.AST | None] = set()

    def note(self, name: str, source: Version, result: Any) -> None:
        version = self.outside(name.strip("_"), [source], source.now)
        version.cut = source_line() if source.requires_grad else ""
        self.take(result, version, user_frame())

    def outside(self, name: str, sources: list[Version], value: Any) -> Version:
        """A Version for numbers that are in no tensor."""
        version = Version(None)
        version.value = version.now = value
        version.from_trainable = version.from_floats = True
        version.made_by = self.versions.call(name, sources)
        return version

    def take(self, held: Any, version: Version, frame: FrameType | None) -> None:
        self.taken[id(held)] = held, version
        if frame is not None:
            made = self.made_at.setdefault(_function(frame), {})
            made.setdefault(running_expression(frame), []).append(version)

    def find(self, held: Any) -> Version | None:
        entry = self.taken.get(id(held))
        return entry[1] if entry else self.followed.get(id(held))

    def entering(self, operands: list[Any]) -> None:
        """An operation is about to read these. Recognise those that were made from an exit."""
        self.followed.clear()
        frame = user_frame()
        unknown = [x for x in operands if self.is_plain(x) and self.find(x) is None]
        if unknown and (node := running_expression(frame)) is not None:
            parts = operands_of(node)
            for part in [x for x in parts if isinstance(x, ast.Name)]:
                held = _value(frame, part)
                parts.remove(part)
                if any(held is x for x in unknown):
                    unknown = [x for x in unknown if x is not held]
                    self.follow(held, frame, [part])
            if len(unknown) == 1:
                self.follow(unknown[0], frame, parts)
        while frame is not None:
            if _function(frame) in self.made_at:
                self.tensor_valued.add(running_expression(frame))
            frame = frame.f_back

    def returning(self, frame: FrameType, result: Any) -> None:
        """What a function made from an exit is an exit of its caller's."""
        self.followed.clear()
        constant = any(result is x for x in frame.f_code.co_consts)
        if not constant and self.find(result) is None and self.is_plain(result):
            node = running_expression(frame) or _only_expression(frame)
            self.follow(result, frame, [node] if node else [])
        if (version := self.find(result)) is not None:
            self.take(result, version, frame.f_back)
        del self.made_at[frame]

    def is_plain(self, held: Any) -> bool:
        """Whether this holds numbers of which the recording does not know the origin."""
        if isinstance(held, torch.Tensor):  # no mode sees `from_numpy` or `torch.Tensor(...)`
            new = self.versions.peek(held).value is None and node_of(held) is None
            return new and held.is_floating_point() and type(held) is torch.Tensor
        if isinstance(held, (list, tuple)):
            return bool(held) and self.find(held[0]) is None and _are_floats(held)
        return _are_floats(held)

    def follow(self, held: Any, frame: FrameType, parts: list[ast.AST]) -> None:
        sources = [*dict.fromkeys(x for part in parts for x in self.sources(frame, part, False))]
        if not sources:
            return
        if isinstance(held, torch.Tensor):
            self.versions.made(held, self.versions.call("tensor", sources))
            return
        value = snapshot(torch.as_tensor(np.array(held)), self.versions.tape.largest)
        name = "NumPy" if isinstance(held, (np.ndarray, np.generic)) else "Python"
        self.followed[id(held)] = self.outside(name, sources, value)

    def sources(self, frame: FrameType, node: ast.AST, every: bool) -> Iterator[Version]:
        """The exits that an expression was made from: the last at each place, or `every` one."""
        if made := self.made_at.get(_function(frame), {}).get(node):
            yield from made if every else made[-1:]
        elif isinstance(node, ast.Name):
            held = _value(frame, node)
            if (version := self.find(held)) is not None:
                yield version
            elif not isinstance(held, torch.Tensor) or self.is_plain(held):
                if isinstance(held, (list, tuple)):
                    yield from filter(None, map(self.find, held))
                origins = source_of(frame).origins(node)
                for origin, added in origins:
                    yield from self.sources(frame, origin, every or added)
                if not origins and frame.f_back is not None:
                    caller = user_frame(frame.f_back)
                    if (given := argument(node.id, frame, caller)) is not None:
                        yield from self.sources(caller, given, every)
        elif isinstance(node, (ast.ListComp, ast.GeneratorExp)):
            yield from self.sources(frame, node.elt, True)
        elif node not in self.tensor_valued:
            for part in operands_of(node):
                yield from self.sources(frame, part, every)


def _function(frame: FrameType) -> FrameType:
    """A comprehension may run in a frame of its own, but belongs to the function around it."""
    while frame.f_back and frame.f_code.co_name in ("<listcomp>", "<genexpr>"):
        frame = frame.f_back
    return frame


def _value(frame: FrameType, name: ast.Name) -> Any:
    return frame.f_locals.get(name.id, frame.f_globals.get(name.id))


def _are_floats(held: Any) -> bool:
    if isinstance(held, (list, tuple)):
        return bool(held) and all(map(_are_floats, held))
    if isinstance(held, (np.ndarray, np.generic)):
        return held.dtype.kind == "f"
    return isinstance(held, float)


def _only_expression(frame: FrameType) -> ast.AST | None:
    """The body of a lambda, whose return has no place in the source."""
    spans = source_of(frame).spans
    nodes = [spans[span] for span in frame.f_code.co_positions() if span in spans]
    return nodes[-1] if nodes and frame.f_code.co_name == "<lambda>" else None


def user_frame(start: FrameType | None = None) -> FrameType:
    """The nearest caller that is neither PyTorch nor gradwire."""
    frame = start or sys._getframe(1)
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
