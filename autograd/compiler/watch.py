"""Notice when a Python variable that the function reads has changed since it was traced.

In a notebook, `alpha = 0.1` or `model = nn.MLP(...)` is run again all the time. The kernel then
traces the function anew, and does not answer for the old one.
"""

from __future__ import annotations

import dis
import inspect
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import call, is_
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..node import Node

MAX_ITEMS = 10_000  # in a list, dict or array whose contents are compared at every call

_LIBRARIES = {"gradwire", "numpy", *sys.stdlib_module_names}
# Read by library code on the user's behalf: from a model, and from a Gate.
_ALWAYS = {"__call__", "forward", "training", "derivatives"}
_MISSING = object()


class Watch:
    """All that the function reaches by name: variables, their attributes and their items.

    It follows the user's own functions and methods, and stops at those of libraries.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.names, known = set(_ALWAYS), 0
        while known < len(self.names):  # one function may name an attribute of another's object
            known = len(self.names)
            self.readers: list[Callable[[], Any]] = []
            self.collections: list[Any] = []
            self.arrays: list[tuple[np.ndarray, bytes]] = []
            self.generators: list[Any] = [random, np.random]
            seen, waiting = {}, [function]
            while waiting:
                held = waiting.pop()
                if id(held) not in seen:
                    seen[id(held)] = held
                    waiting += self._open(held)
        self.before = self._read()

    def changed(self) -> bool:
        now = self._read()
        if len(now) != len(self.before) or not all(map(is_, now, self.before)):
            return True
        return bool(self.arrays) and any(array.tobytes() != old for array, old in self.arrays)

    def draws(self) -> bytes:
        """The state of every random number generator within the function's reach."""
        return pickle.dumps([_state(generator) for generator in self.generators])

    def _read(self) -> list[Any]:
        now = [*map(call, self.readers)]
        for collection in self.collections:
            now.append(_MISSING)
            now += collection
        return now

    def _reader(self, *reader: Any) -> Any:
        self.readers.append(partial(*reader))
        return self.readers[-1]()

    def _open(self, held: Any) -> Iterator[Any]:
        """Watch what this object holds, and give that back to be opened in turn."""
        if (
            held is None
            or held is _MISSING
            or isinstance(held, (Node, int, float, str, np.generic))
        ):
            return
        if isinstance(held, (list, tuple, dict, set, np.ndarray)):
            yield from self._open_collection(held)
        elif isinstance(held, (np.random.Generator, np.random.RandomState, random.Random)):
            self.generators.append(held)
        elif isinstance(held, MethodType):
            yield from (held.__func__, held.__self__)
        elif isinstance(held, partial):
            yield from (held.func, held.args, held.keywords)
        elif isinstance(held, FunctionType):
            yield from self._open_function(held)
        elif not (isinstance(held, ModuleType) and _in_library(held.__name__)):
            for name in sorted(self.names):
                found = inspect.getattr_static(held, name, _MISSING)
                if isinstance(found, MemberDescriptorType) or not hasattr(found, "__get__"):
                    if found is not _MISSING:
                        yield self._reader(getattr, held, name, None)
                else:  # a method or a property, which is read but not run
                    yield getattr(found, "fget", None) or getattr(found, "__func__", found)

    def _open_collection(self, held: Any) -> Iterator[Any]:
        if (held.size if isinstance(held, np.ndarray) else len(held)) > MAX_ITEMS:
            return
        if isinstance(held, np.ndarray):
            self.arrays.append((held, held.tobytes()))
            yield from held.flat if held.dtype == object else ()
            return
        items = held.values() if isinstance(held, dict) else held
        if not isinstance(held, tuple):
            self.collections.append(items)
        yield from items

    def _open_function(self, function: FunctionType) -> Iterator[Any]:
        if _in_library(function.__globals__.get("__name__", "")):
            # Its own variables stay as they are, but it may wrap something of the user's.
            yield from (_contents(cell) for cell in function.__closure__ or ())
            return
        yield from (function.__defaults__, function.__kwdefaults__)
        for cell in function.__closure__ or ():
            yield self._reader(_contents, cell)
        codes, variables = [function.__code__], set()
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            for line in dis.get_instructions(code):
                if line.opname == "LOAD_GLOBAL":
                    variables.add(line.argval)
                elif line.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                    self.names.add(line.argval)
        for variable in sorted(variables & function.__globals__.keys()):
            yield self._reader(function.__globals__.get, variable)


def _in_library(module: str) -> bool:
    return module != "__main__" and module.partition(".")[0] in _LIBRARIES


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable has no value yet
        return _MISSING


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, random.SystemRandom):
        return None
    return generator.get_state() if hasattr(generator, "get_state") else generator.getstate()
