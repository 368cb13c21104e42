"""Notice when a Python variable that the function reads has changed since it was traced.

In a notebook, `alpha = 0.1` or `model = nn.MLP(...)` is run again all the time. The kernel then
traces the function anew, and does not answer for the old one.
"""

from __future__ import annotations

import dis
import functools
import inspect
import pickle
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..node import Node
from .checks import Checks

MAX_ITEMS = 10_000  # in a list, dict or array whose contents are compared at every call

_LIBRARIES = {"gradwire", *sys.stdlib_module_names}
_PLAIN = (Node, int, float, str, type(None), np.generic, np.ufunc)  # nothing inside to watch


class Watch:
    """All that the function reaches: its variables, their items, and the attributes it names.

    It follows the user's own functions and methods, and looks all through gradwire's models.
    `changed()` says whether anything there is not as it was.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.names, known = {"__call__", "forward"}, 0
        while known < len(self.names):  # one function may name an attribute of another's object
            known = len(self.names)
            self.checks = Checks()
            self.arrays: list[tuple[np.ndarray, bytes]] = []
            self.generators: list[Any] = [random, np.random]
            reached, opened = [function], set()
            for held in reached:
                if not isinstance(held, _PLAIN) and id(held) not in opened:
                    opened.add(id(held))
                    reached += self._open(held)
        moved, arrays = self.checks.compile(), self.arrays
        self.changed: Callable[[], bool] = moved
        if arrays:
            self.changed = lambda: moved() or any(now.tobytes() != old for now, old in arrays)

    def draws(self) -> bytes:
        """The state of every random number generator within the function's reach."""
        return pickle.dumps([_state(generator) for generator in self.generators])

    def _open(self, held: Any) -> Iterable[Any]:
        """Watch what this object holds, and give that back to be opened in turn."""
        if isinstance(held, (list, tuple, dict, np.ndarray)):
            size = held.size if isinstance(held, np.ndarray) else len(held)
            return self._open_collection(held) if size <= MAX_ITEMS else ()
        if isinstance(held, (np.random.Generator, np.random.RandomState, random.Random)):
            self.generators.append(held)
            return ()
        if isinstance(held, MethodType):
            return held.__func__, held.__self__
        if isinstance(held, functools.partial):
            return held.func, held.args, held.keywords
        if isinstance(held, FunctionType):
            return self._open_function(held)
        if isinstance(held, ModuleType) and _in_library(vars(held)):
            return ()
        return self._open_object(held)

    def _open_collection(self, held: Any) -> Iterable[Any]:
        if isinstance(held, np.ndarray):
            self.arrays.append((held, held.tobytes()))
            return held.flat if held.dtype == object else ()
        if isinstance(held, dict):
            self.checks.of_dict(held)
            return held.values()
        if isinstance(held, list):
            self.checks.of_list(held)
        return held

    def _open_object(self, held: Any) -> Iterator[Any]:
        own: dict[str, Any] = {} if isinstance(held, type) else getattr(held, "__dict__", {})
        ours = any(str(kind.__module__).startswith("gradwire.") for kind in type(held).__mro__)
        names = self.names
        if ours and callable(held):  # a model or a gate, any part of which library code may read
            names = names - own.keys()
            yield own
        for name in sorted(names):
            found = inspect.getattr_static(held, name, self)
            stored = name in own or isinstance(found, MemberDescriptorType)
            if not stored and hasattr(found, "__get__"):  # a method or a property: read its code
                yield getattr(found, "fget", None) or getattr(found, "__func__", found)
            elif found is not self:
                yield self.checks.of_attribute(held, name)

    def _open_function(self, function: FunctionType) -> Iterator[Any]:
        variables = function.__globals__
        for cell in function.__closure__ or ():
            yield self.checks.of_attribute(cell, "cell_contents")
        if _in_library(variables):
            return
        self.checks.of_attribute(function, "__code__")  # IPython's autoreload swaps it
        yield from (function.__defaults__, function.__kwdefaults__)
        codes, read = [function.__code__], set()
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            for line in dis.get_instructions(code):
                if line.opname == "LOAD_GLOBAL":
                    read.add(line.argval)
                elif line.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                    self.names.add(line.argval)
        self.checks.of_dict(variables, sorted(read))
        yield from map(variables.get, sorted(read))


def _in_library(variables: dict[str, Any]) -> bool:
    """Whether these are the global variables of an installed module, which nobody edits."""
    package, file = (str(variables.get(name)) for name in ("__name__", "__file__"))
    installed = "site-packages" in file or "dist-packages" in file
    return package != "__main__" and (installed or package.partition(".")[0] in _LIBRARIES)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, random.SystemRandom):
        return None
    return generator.get_state() if hasattr(generator, "get_state") else generator.getstate()
