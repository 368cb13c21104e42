"""The two loops over the parameters that `kernel(X, Y).backward()` needs, in machine code.

Written in Python, as their docstrings have them, they take twice as long as a small model does.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

from ..value import Value
from .ir import DOUBLE, INTEGER, POINTER, VOID, Function, Register, module
from .machine import OBJECT, compile_text, entry_point

_ZERO = 0.0  # stands in for a `.grad` that was cleared with None


@functools.cache
def loops() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`read_data` and `add_grads`. Each takes a tuple of Values and a float64 array as long."""
    code = compile_text(module([_read_data(), _add_grads()]))
    return code.builtin("read_data"), code.builtin("add_grads")


def _read_data() -> Function:
    """`theta[:] = seen = tuple(value.data for value in values)`, and returns `seen`."""
    function, (values, theta) = entry_point("read_data", OBJECT, POINTER)
    count = function.call(INTEGER, "PyTuple_Size", values)
    seen = function.call(POINTER, "PyTuple_New", count)
    with function.when(count > 0), function.loop(0, count) as index:
        number = _slot(values, index, "_data").load(POINTER)
        theta.at(index * 8).store(function.call(DOUBLE, "PyFloat_AsDouble", number))
        function.call(VOID, "Py_IncRef", number)
        function.call(VOID, "PyTuple_SetItem", seen, index, number)
    return function.finish(seen)


def _add_grads() -> Function:
    """`for value, slope in zip(values, gradient): value.grad = (value.grad or 0.0) + slope`."""
    function, (values, gradient) = entry_point("add_grads", OBJECT, POINTER)
    count = function.call(INTEGER, "PyTuple_Size", values)
    with function.when(count > 0), function.loop(0, count) as index:
        slot = _slot(values, index, "grad")
        address = slot.load(INTEGER)
        number = address.equals(id(None)).choose(id(_ZERO), address).cast("ptr", "inttoptr")
        old = function.call(DOUBLE, "PyFloat_AsDouble", number)
        maybe_failed = function.when(old.equals(-1.0))  # as it does if .grad is not a number
        with maybe_failed, function.when(function.call(INTEGER, "PyErr_Occurred").differs(0)):
            function.lines += ["ret ptr null", f"{function.fresh()}:"]
        replaced = slot.load(POINTER)
        slope = gradient.at(index * 8).load()
        slot.store(function.call(POINTER, "PyFloat_FromDouble", old + slope))
        function.call(VOID, "Py_DecRef", replaced)
    return function.finish(function.call(POINTER, "PyBool_FromLong", count))


def _slot(values: Register, index: Register, name: str) -> Register:
    """The address of `values[index].<name>`. A marked Value shows how far in the slot lies."""
    probe, mark = Value(0.0), object()
    setattr(probe, name, mark)
    words = (ctypes.c_void_p * (Value.__basicsize__ // 8)).from_address(id(probe))
    value = values.function.call(POINTER, "PyTuple_GetItem", values, index)
    return value.at(8 * list(words).index(id(mark)))
