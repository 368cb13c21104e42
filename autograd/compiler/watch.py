"""Notice when anything that a function reads has changed since it was traced.

In a notebook, `alpha = 0.1` or `model = nn.MLP(...)` is run again all the time. A Watch walks from
the function through everything that it can reach, and remembers what it found there. It goes only
into kinds of object whose whole state it can see. If it meets any other, it is *blind*, and the
function must be traced at each call.
"""

from __future__ import annotations

import builtins
import functools
import pickle
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Iterator
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from ..gate import GATES, Gate
from ..node import Node
from ..tensors.tensor import Tensor
from ..value import Value
from .libraries import (
    CONSTRUCTORS,
    IMPURE,
    PURE,
    is_ours,
    is_users,
    may_be_ours,
    mentions,
    package_of,
)
from .snapshot import Snapshot

_PAIR: Any = namedtuple("_PAIR", "x y")  # only here to show what type its fields have

# fmt: off
_FIXED = {
    int, float, bool, complex, str, bytes, range, slice, object, type(None), type(...),
    type(NotImplemented), np.ufunc, np.errstate, type(np.r_), type(np.c_), type(np.s_),
    MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType, type(_PAIR.x),
}
_DICTS = {dict, OrderedDict, defaultdict, Counter}
_COLLECTIONS = {list, set, deque, bytearray, *_DICTS}
_SEEN_THROUGH = {*_FIXED, *_COLLECTIONS, tuple, frozenset, SimpleNamespace}  # as base classes
_PLAIN_CLASSES = {"", "gradwire", "abc", "typing", "enum"}  # by package; "" is the user's own
# fmt: on

_SELDOM_RUN = {*CONSTRUCTORS, "__eq__", "__hash__"}
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_ANY_ATTRIBUTE = {"getattr", "hasattr", "vars", "dir", "__dict__", "__getattribute__"}


class Watch:
    """The function would do as it did, unless the Watch `differs()` or is `blind`.

    `blind` names the first thing that could not be seen into, or is "". If `ran` has all the code
    that the function runs, then constructors and comparisons that it does not run are left out.
    They tend to mention much that cannot be seen into.
    """

    def __init__(self, function: Callable[..., Any], ran: set[CodeType] | None = None) -> None:
        self.ran = ran
        self.names, known = {"forward"}, 0  # the attributes that the user's code mentions
        # A function met late may name an attribute of an object met early, so walk again until
        # no new name turns up.
        while known < len(self.names):
            known = len(self.names)
            self._walk(function)
        self._same, self.arrays = self._snapshot.test(), self._snapshot.arrays

    def differs(self) -> bool:
        """Whether anything that can be seen is not as it was."""
        try:
            return not self._same()
        except (LookupError, AttributeError, ValueError, TypeError):  # deleted, or not a number
            return True

    def draws(self) -> bytes:
        """The state of every random number generator within the function's reach."""
        return pickle.dumps([_state(generator) for generator in self._generators])

    def _walk(self, function: Callable[..., Any]) -> None:
        self.blind, self.reaches_nodes = "", False
        self._snapshot = Snapshot()
        self._generators: list[Any] = [random, np.random]
        self._classes: set[type] = set()
        reached, opened = [function, *self._open_class(Value), *self._open_class(Tensor)], set()
        for held in reached:
            if type(held) not in _FIXED and id(held) not in opened:
                opened.add(id(held))
                reached += self._open(held)

    def _lose_sight(self, of: str) -> None:
        self.blind = self.blind or of

    def _attribute(self, owner: Any, name: str) -> Any:
        try:
            return self._snapshot.attribute(owner, name)
        except (AttributeError, ValueError):
            return self._lose_sight(f"a variable or a slot that has no value yet ({name})")

    def _named(self, names: Iterable[str]) -> list[str]:
        """Those of these attributes that the user's code could read."""
        return [*names] if self.names & _ANY_ATTRIBUTE else [x for x in names if x in self.names]

    def _open(self, held: Any) -> Iterator[Any]:
        """Watch what this object holds, and give that back to be opened in turn."""
        kind = type(held)
        self.reaches_nodes |= issubclass(kind, Node)
        if issubclass(kind, Node) and package_of(kind.__module__) == "gradwire":
            for name in self.names & {"label", "requires_grad"}:  # its numbers are not baked in
                self._attribute(held, name)
        elif kind is FunctionType:
            yield from self._open_function(held)
        elif kind is MethodType:
            yield from (held.__func__, held.__self__)
        elif kind in (staticmethod, classmethod):
            yield held.__func__
        elif kind is property:
            yield held.fget
        elif kind is functools.cached_property:
            yield held.func
        elif kind is functools.partial:
            yield from (held.func, held.args, held.keywords)
        elif kind is ModuleType:
            yield from self._open_module(held)
        elif kind in _GENERATORS:
            self._generators.append(held)
        elif kind is np.ndarray:
            self._snapshot.numbers(held)
            yield from held.flat if held.dtype == object else ()
        elif isinstance(held, type):
            if package_of(held.__module__):
                self._check_pure(held.__module__, held.__name__)
            else:  # the function may make one
                self.names |= CONSTRUCTORS
            yield from self._open_class(held)
        elif kind is BuiltinFunctionType and not isinstance(held.__self__, ModuleType | None):
            yield held.__self__  # a method, such as table.get
        elif kind is BuiltinFunctionType or kind is type(np.sum) or _is_cython_function(held):
            yield from self._open_library_function(held)
        elif not (isinstance(held, (np.number, np.bool_, np.dtype)) or _is_built_in_gate(held)):
            yield from self._open_object(held)

    def _check_pure(self, module: str | None, name: str) -> None:
        makes_generator = str(module).startswith("numpy.random") and name[:1].isupper()
        if package_of(module) not in PURE or name in IMPURE or makes_generator:
            self._lose_sight(f"{module}.{name}".removeprefix("builtins."))

    def _open_library_function(self, function: Any) -> Iterator[Any]:
        self._check_pure(function.__module__, function.__name__)
        if function.__name__ in _ANY_ATTRIBUTE:
            self.names.add(function.__name__)
        yield getattr(function, "__self__", None) if _is_cython_function(function) else None

    def _open_module(self, module: ModuleType) -> Iterator[Any]:
        package, variables = package_of(module.__name__), vars(module)
        if package and (package not in PURE or self.names & {"vars", "__dict__"}):
            self._lose_sight(f"the module {module.__name__}")
        elif package:
            for name in self.names & variables.keys():
                if name in IMPURE:
                    self._lose_sight(f"{module.__name__}.{name}")
                yield self._snapshot.entry(variables, name)
            if "getattr" in self.names:
                self._lose_sight(f"getattr() beside the module {module.__name__}")
        else:
            self._snapshot.names(variables)
            names = [*self._named(variables), *{"__getattr__"} & variables.keys()]
            yield from (self._snapshot.entry(variables, name) for name in names)

    def _open_object(self, held: Any) -> Iterator[Any]:
        kinds = type(held).__mro__
        for kind in kinds:
            if kind not in _SEEN_THROUGH and package_of(kind.__module__) not in _PLAIN_CLASSES:
                return self._lose_sight(f"a {kind.__module__}.{kind.__name__}")
        if isinstance(held, tuple(_COLLECTIONS)):
            self._snapshot.items(held)
        if isinstance(held, dict):
            self._snapshot.items(dict.values(held))
            yield from dict.values(held)
        if isinstance(held, defaultdict):
            yield self._attribute(held, "default_factory")
        if isinstance(held, (*_COLLECTIONS, tuple, frozenset)):
            yield from held
        if kinds[0] in _SEEN_THROUGH and kinds[0] is not SimpleNamespace:
            return
        self._attribute(held, "__class__")
        yield from self._open_class(kinds[0])
        ours = any(map(is_ours, kinds)) and not isinstance(held, Node)  # we may read any part
        for kind in kinds[:-1]:
            slots = [x for x, slot in vars(kind).items() if type(slot) is MemberDescriptorType]
            for name in slots if ours else self._named(slots):
                yield self._attribute(held, name) if name != "__dict__" else None
        if hasattr(held, "__dict__"):
            variables = self._attribute(held, "__dict__")
            self._snapshot.names(variables)
            if ours:
                for name in variables:
                    self._snapshot.entry(variables, name)
                # The base class of a user's own module reads nothing but its layers and weights.
                own_module = next(filter(is_ours, kinds)).__name__ == "Module"
                named = self._named(variables) if own_module else variables
                yield from (x for name, x in variables.items() if name in named or may_be_ours(x))
            else:
                yield from (
                    self._snapshot.entry(variables, name) for name in self._named(variables)
                )

    def _open_class(self, last: type) -> Iterator[Any]:
        for kind in last.__mro__:
            package, variables = package_of(kind.__module__), vars(kind)
            if kind in self._classes or package not in ("", "gradwire"):
                continue
            self._classes.add(kind)
            if package:  # a student may have given one of our classes a method
                names = [x for x in variables if x == "forward" or is_users(variables[x])]
            else:
                self._snapshot.names(variables)
                # Python calls __add__ and the like without their being named, and we may read
                # whatever a subclass of one of our classes overrides.
                inherited = {x for base in kind.__mro__ if is_ours(base) for x in vars(base)}
                names = [
                    x
                    for x, found in variables.items()
                    if (_is_special(x, found, self.names) if x[:2] == "__" else x in inherited)
                ]
                names += [x for x in self._named(variables) if x[:2] != "__" and x != "_abc_impl"]
                yield from self._open_class(type(kind)) if type(kind) is not type else ()
            yield from (self._snapshot.entry(variables, name) for name in names)

    def _open_function(self, function: FunctionType) -> Iterator[Any]:
        code, variables = function.__code__, function.__globals__
        if self.ran is not None and code.co_name in _SELDOM_RUN and code not in self.ran:
            return
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            if name != "__class__":  # which is there only for super()
                yield self._attribute(cell, "cell_contents")
        if not is_users(function):
            self._check_pure(variables["__name__"], function.__name__)
            return
        self._attribute(function, "__code__")  # IPython's autoreload swaps it
        for name in ("__defaults__", "__kwdefaults__"):
            yield self._attribute(function, name) if getattr(function, name) else None
        yield from (
            self._snapshot.entry(vars(function), name) for name in self._named(vars(function))
        )
        read, attributes, imported = mentions(code)
        self.names |= attributes
        yield from map(sys.modules.get, imported)
        for name in read:
            yield self._snapshot.entry(variables, name)
            if name not in variables:
                yield getattr(builtins, name, None)
                self.names |= CONSTRUCTORS if name == "type" else set()


def _is_special(name: str, found: Any, named: set[str]) -> bool:
    """Whether Python may call this double-underscore attribute of a class by itself."""
    if name in CONSTRUCTORS or name == "__replace__":
        return name in named
    if name == "__repr__" or name.startswith("__annotate"):
        return False
    return callable(found) or isinstance(found, (classmethod, property))


def _is_built_in_gate(held: Any) -> bool:
    return type(held) is Gate and GATES.get(held.name) is held


def _is_cython_function(held: Any) -> bool:
    return type(held).__name__ == "cython_function_or_method"


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.get_state() if hasattr(generator, "get_state") else generator.getstate()
