"""Is each of these Python objects still where it was? Answered by a loop in machine code.

In Python, looking at each weight of a small model would take as long as the kernel does.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .ir import INTEGER, POINTER, VOID, Function, Type, Variable, module
from .machine import Code, compile_text, entry_point, python_address


class Checks:
    """Each check is four words f, a, b, c, and fails if f(a, b) is not c.

    f is a function of Python's C interface, and objects go by address, so `kept` keeps them alive.
    """

    def __init__(self) -> None:
        self.words: list[int] = []
        self.kept: list[Any] = []

    def of_list(self, held: list[Any]) -> None:
        items, item_at = list(held), python_address("PyList_GetItem")
        self.kept += held, items
        self.words += python_address("PyList_Size"), id(held), 0, len(items)
        for index, item in enumerate(items):
            self.words += item_at, id(held), index, id(item)

    def of_dict(self, held: dict[Any, Any], keys: Iterable[Any] | None = None) -> None:
        """All of it, or only these keys, which may be absent."""
        if keys is None:
            self.words += python_address("PyDict_Size"), id(held), 0, len(held)
        self.kept.append(held)
        for key in list(held if keys is None else keys):
            item = dict.get(held, key, self)
            self._expect(python_address("PyDict_GetItemWithError"), held, key, item)

    def of_attribute(self, owner: Any, name: str) -> Any:
        """Also gives the attribute, or None if it has no value yet."""
        try:
            found = getattr(owner, name)
            if found is not getattr(owner, name):  # made at each look, as a bound method is
                return found
        except (AttributeError, ValueError):
            found = self
        self._expect(_code().engine.get_function_address("attribute"), owner, name, found)
        return None if found is self else found

    def _expect(self, function: int, owner: Any, key: Any, found: Any) -> None:
        """`self` stands for nothing found."""
        self.kept += owner, key, None if found is self else found
        self.words += function, id(owner), id(key), 0 if found is self else id(found)

    def compile(self) -> Callable[[], bool]:
        """A function that says whether any check fails. It needs `self` to stay alive."""
        return functools.partial(_code().builtin("failed"), np.array([*self.words, 0], np.uint64))


@functools.cache
def _code() -> Code:
    attribute = Function("attribute", POINTER, POINTER)
    found = attribute.call(POINTER, "PyObject_GetAttr", *attribute.arguments)
    attribute.call(VOID, "Py_DecRef", found)  # only its address is needed
    attribute.call(VOID, "PyErr_Clear")

    function, (table,) = entry_point("failed", POINTER)
    line, failed = Variable(table), Variable(function.constant(Type("i1"), 0))
    with function.until_zero(lambda: failed.get().choose(0, line.get().load(INTEGER))) as f:
        a, b, c = (line.get().at(place).load(INTEGER) for place in (8, 16, 24))
        answer = function.let(INTEGER, f"call i64 {f.cast('ptr', 'inttoptr').name}({a}, {b})")
        failed.set(answer.differs(c))
        line.set(line.get().at(32))
    verdict = function.call(POINTER, "PyBool_FromLong", failed.get().cast("i64", "zext"))
    return compile_text(module([attribute.finish(found), function.finish(verdict)]))
