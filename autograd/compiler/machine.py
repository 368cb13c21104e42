"""From LLVM's text to functions that Python can call. Only this file uses llvmlite."""

from __future__ import annotations

import ctypes
import functools
import re
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from .ir import INTEGER, POINTER, Function, Register

_FASTCALL = 0x80
OBJECT = "a Python object"


@functools.cache
def python_address(name: str) -> int:
    """Where a function of Python's C interface is."""
    return ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0


@functools.cache
def llvm() -> Any:
    try:
        import llvmlite.binding as binding
    except ImportError as error:
        raise ImportError(
            "ag.jit needs llvmlite: run `pip install llvmlite`, or `pip install '.[jit]'` in a "
            "clone of gradwire"
        ) from error
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@functools.cache
def host() -> tuple[str, str, int]:
    """The processor's name, its features, and how many doubles one of its vectors holds."""
    features = llvm().get_host_cpu_features()
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return llvm().get_host_cpu_name(), features.flatten(), lanes


def entry_point(name: str, *kinds: Any) -> tuple[Function, list[Register]]:
    """A function for `Code.builtin`, and its arguments.

    An INTEGER is given as an int, a POINTER as a NumPy array, and a list of them as a list. An
    OBJECT arrives as it is.
    """
    function = Function(name, POINTER, POINTER)

    def unpack(given: Register, kind: Any) -> list[Register]:
        if kind == OBJECT:
            return [given]
        if kind == INTEGER:
            return [function.call(kind, "PyLong_AsSsize_t", given)]
        if kind == POINTER:  # NumPy's ABI has the address of the numbers just after the header
            return [given.at(object.__basicsize__).load(POINTER)]
        indices = [function.constant(INTEGER, index) for index in range(len(kind))]
        items = [function.call(POINTER, "PyList_GetItem", given, index) for index in indices]
        return [x for item, inner in zip(items, kind) for x in unpack(item, inner)]

    given = [function.arguments[1].at(8 * index).load(POINTER) for index in range(len(kinds))]
    return function, [x for pair in zip(given, kinds) for x in unpack(*pair)]


class Code:
    """A compiled module."""

    def __init__(self, text: str, cpu: str, features: str) -> None:
        binding = llvm()
        for name in re.findall(r"^declare \w+ @(Py\w+)", text, re.MULTILINE):  # all stable ABI
            binding.add_symbol(name, python_address(name))
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(cpu, features, opt=1, jit=True)
        # In LLVM's global context: the garbage collector could free a private one too soon.
        module = binding.parse_assembly(text)
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()  # puts each Variable in a register; other passes would buy nothing
        options = binding.create_pipeline_tuning_options()
        passes.run(module, binding.create_pass_builder(machine, options))
        self.engine = binding.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()

    def builtin(self, name: str) -> Callable[..., Any]:
        """An entry point as a built-in function, which is ten times as quick to call as ctypes.

        It checks nothing, and keeps the machine code alive.
        """
        address = self.engine.get_function_address(name)
        method = np.zeros(64, np.uint8)  # a PyMethodDef, then the name that it points to
        place = method.ctypes.data
        fields = place + struct.calcsize("PPiP"), address, _FASTCALL, 0, name.encode()
        struct.pack_into("PPiP16s", method.data, 0, *fields)
        pointer, thing = ctypes.c_void_p, ctypes.py_object
        new = ctypes.PYFUNCTYPE(thing, pointer, thing, pointer)(python_address("PyCFunction_NewEx"))
        return new(place, (self, method), None)


_compile = functools.lru_cache(maxsize=32)(Code)


def compile_text(text: str) -> Code:
    """Constants and tables are not in the text, so circuits of one form share their code."""
    return _compile(text, *host()[:2])
