"""Notice when a Python variable that the function reads has changed since it was traced.

In a notebook, `alpha = 0.1` or `model = nn.MLP(...)` is run again all the time. The kernel then
traces the function anew, and does not answer for the old one.
"""

from __future__ import annotations

import array
import dis
import functools
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from ..node import Node
from .checks import Checks

_LIBRARIES = {"gradwire", *sys.stdlib_module_names}
_PLAIN = (Node, int, float, str, type(None), np.generic, np.ufunc)  # nothing inside to watch
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_ANY_ATTRIBUTE = {"getattr", "hasattr", "vars", "__dict__"}  # code with these may read them all
_SPECIAL = (
    "call getitem getattr iter next len contains bool float enter exit neg "
    "add radd sub rsub mul rmul truediv rtruediv pow rpow matmul rmatmul wrapped"
)
_UNNAMED = {"forward", "fget", *(f"__{name}__" for name in _SPECIAL.split())}  # read unasked


class Watch:
    """All that the function reaches: its variables, their items, and the attributes it names.

    It follows the user's own functions and classes, and looks all through gradwire's models.
    `changed()` says whether anything there is not as it was.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.names, known = set(_UNNAMED), 0
        while known < len(self.names):  # one function may name an attribute of another's object
            known = len(self.names)
            self.checks = Checks()
            self.copies: list[tuple[Any, Any]] = []
            self.kinds: set[type] = set()
            self.generators: list[Any] = [random, np.random]
            self.reached, opened = [function], set()
            for held in self.reached:
                if not isinstance(held, _PLAIN) and id(held) not in opened:
                    opened.add(id(held))
                    self.reached += self._open(held)
        moved, copies = self.checks.compile(), self.copies
        self.changed: Callable[[], bool] = moved
        if copies:
            self.changed = lambda: moved() or any(_contents(held) != old for held, old in copies)

    def draws(self) -> bytes:
        """The state of every random number generator within the function's reach."""
        return pickle.dumps([_state(generator) for generator in self.generators])

    def _open(self, held: Any) -> Iterator[Any]:
        """Watch what this object holds, and give that back to be opened in turn."""
        if isinstance(held, FunctionType):
            yield from self._open_function(held)
        elif isinstance(held, MethodType):
            yield from (held.__func__, held.__self__)
        elif isinstance(held, BuiltinMethodType):  # such as table.get
            yield held.__self__
        elif isinstance(held, functools.partial):
            yield from (held.func, held.args, held.keywords)
        elif isinstance(held, type):
            if not _is_library_class(held):  # the function may make one
                self.names |= {"__init__", "__post_init__"}
            yield from self._open_classes(held)
        elif isinstance(held, _GENERATORS):
            self.generators.append(held)
        elif not (isinstance(held, ModuleType) and _in_library(vars(held))):
            yield from self._open_items(held)
            if type(held) not in (list, tuple, dict, np.ndarray):
                yield from self._open_attributes(held)

    def _open_items(self, held: Any) -> Iterator[Any]:
        if isinstance(held, dict):
            self.checks.of_dict(held)
            yield from (*held, *held.values())
        elif isinstance(held, list):
            self.checks.of_list(held)
        elif _is_array(held) or isinstance(held, (set, deque)):
            self.copies.append((held, _contents(held)))
        if isinstance(held, (list, tuple, set, frozenset, deque)):
            yield from held
        elif isinstance(held, np.ndarray) and held.dtype == object:
            yield from held.flat

    def _open_attributes(self, held: Any) -> Iterator[Any]:
        yield from self._open_classes(type(held))
        if _is_array(held):  # its contents are compared, and its attributes may be caches
            return
        own: dict[str, Any] = getattr(held, "__dict__", {})
        kinds = type(held).__mro__
        ours = any(str(kind.__module__).startswith("gradwire.") for kind in kinds)
        if (ours and callable(held)) or self.names & _ANY_ATTRIBUTE:
            yield own  # library code may read any part of a model or a gate
            own = {}
        stored = set(own)  # with the slots, and the class's defaults that it could come to hide
        for kind in kinds[:-1]:
            for name in self.names & vars(kind).keys():
                found = vars(kind)[name]
                if isinstance(found, MemberDescriptorType) or not hasattr(found, "__get__"):
                    stored.add(name)
        for name in sorted(stored & self.names):
            yield self.checks.of_attribute(held, name)

    def _open_classes(self, last: type) -> Iterator[Any]:
        for kind in last.__mro__:
            if kind not in self.kinds and not _is_library_class(kind):
                for name in sorted(self.names & vars(kind).keys()):
                    yield self.checks.of_attribute(kind, name)
            self.kinds.add(kind)

    def _open_function(self, function: FunctionType) -> Iterator[Any]:
        variables = function.__globals__
        for cell in function.__closure__ or ():
            yield self.checks.of_attribute(cell, "cell_contents")
        if _in_library(variables):
            return
        self.checks.of_attribute(function, "__code__")  # IPython's autoreload swaps it
        yield from (function.__defaults__, function.__kwdefaults__)
        for name in sorted(self.names & vars(function).keys()):
            yield self.checks.of_attribute(function, name)
        codes, read = [function.__code__], set()
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            for line in dis.get_instructions(code):
                if line.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    read.add(line.argval)
                elif line.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
                    self.names.add(line.argval)
                elif line.opname == "IMPORT_NAME":
                    yield sys.modules.get(line.argval)
        self.names |= read & _ANY_ATTRIBUTE
        self.checks.of_dict(variables, sorted(read))
        yield from map(variables.get, sorted(read))


def _is_array(held: Any) -> bool:
    """NumPy's, the standard library's, or a table such as pandas has."""
    return isinstance(held, (np.ndarray, array.array, bytearray)) or hasattr(type(held), "to_numpy")


def _contents(held: Any) -> Any:
    """What equals itself for as long as the collection holds the same."""
    if isinstance(held, (set, deque)):
        return [*map(id, held)]
    numbers = np.asarray(held)
    if numbers.dtype == object and not isinstance(held, np.ndarray):  # made anew at each look
        return repr(numbers.tolist())
    return numbers.shape, numbers.tobytes()


def _in_library(variables: dict[str, Any]) -> bool:
    """Whether these are the global variables of an installed module, which nobody edits."""
    package, file = (str(variables.get(name)) for name in ("__name__", "__file__"))
    installed = "site-packages" in file or "dist-packages" in file
    return package != "__main__" and (installed or package.partition(".")[0] in _LIBRARIES)


def _is_library_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is not None and _in_library(vars(module))


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, random.SystemRandom):
        return None
    return generator.get_state() if hasattr(generator, "get_state") else generator.getstate()
