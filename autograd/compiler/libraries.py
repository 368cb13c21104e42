"""Whose code is this: the user's, ours, or another library's? And what does it mention?"""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType
from typing import Any

CONSTRUCTORS = {"__init__", "__post_init__", "__new__"}

# fmt: off
# The libraries whose functions compute from their arguments alone, and the exceptions.
PURE = {
    "gradwire", "numpy", "builtins", "math", "cmath", "operator", "functools", "itertools",
    "collections", "contextlib", "statistics", "typing", "abc", "enum", "heapq", "bisect", "random",
}
IMPURE = {
    "open", "input", "eval", "exec", "globals", "locals", "__import__", "attrgetter",
    "methodcaller", "load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap",
    "datetime64", "default_rng", "seed", "Random", "SystemRandom", "getstate", "get_state",
}
# fmt: on


def package_of(module: str | None) -> str:
    """The installed package that a module is part of, or "" if the module is the user's own."""
    package = str(module).partition(".")[0]
    file = str(getattr(sys.modules.get(str(module)), "__file__", ""))
    installed = "site-packages" in file or "dist-packages" in file
    if module is None or package in sys.stdlib_module_names:
        return package.lstrip("_")
    return package if package == "gradwire" or (installed and package != "__main__") else ""


def is_ours(kind: type) -> bool:
    return str(kind.__module__).startswith("gradwire.")


def may_be_ours(held: Any) -> bool:
    """Whether this is one of our objects, or may hold some."""
    return package_of(type(held).__module__) in ("", "gradwire", "builtins", "types", "collections")


def is_users(found: Any) -> bool:
    return type(found) is FunctionType and not package_of(found.__globals__.get("__name__", ""))


@contextmanager
def code_that_runs() -> Iterator[set[CodeType]]:
    """The set fills with the code of each Python function that is called inside the block."""
    ran: set[CodeType] = set()
    sys.setprofile(lambda frame, *_: ran.add(frame.f_code))
    try:
        yield ran
    finally:
        sys.setprofile(None)


@functools.lru_cache(maxsize=1024)
def mentions(outer: CodeType) -> tuple[set[str], set[str], set[str]]:
    """The global variables, attributes and modules that this code and the code in it name."""
    codes, read, attributes, imported = [outer], set(), set(), set()
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        for line in dis.get_instructions(code):
            if line.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                read.add(line.argval)
            elif line.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
                attributes.add(line.argval)
            elif line.opname == "MATCH_CLASS":
                attributes.add("__getattribute__")
            elif line.opname == "IMPORT_NAME":  # a relative import is not in sys.modules by name
                imported.add(line.argval if line.argval in sys.modules else "importlib")
    return read, attributes | (CONSTRUCTORS if "__class__" in attributes else set()), imported
