"""From an LLVM module to machine code for this processor."""

from __future__ import annotations

import ctypes
import functools
import re
import sys
from typing import Any

OLDEST_LLVMLITE = (0, 45)

# All that compiled code may call. LLVM itself adds calls of the last four, for a processor with
# no fused multiply-add and for copying memory.
# fmt: off
C_FUNCTIONS = (
    "acos", "asin", "atan", "cos", "cosh", "erfc", "expm1", "log10", "log1p", "log2", "pow", "sin",
    "sinh", "tan", "fma", "memcpy", "memmove", "memset",
)
# fmt: on


@functools.cache
def import_llvmlite() -> Any:
    """The package, with `ir` and `binding` ready, or an error that says how to get it."""
    try:
        import llvmlite
    except ImportError as error:
        raise ImportError(
            "ag.jit needs llvmlite: run `pip install llvmlite`, or `pip install '.[jit]'` in a "
            "clone of gradwire"
        ) from error
    if tuple(map(int, re.findall(r"\d+", llvmlite.__version__)[:2])) < OLDEST_LLVMLITE:
        oldest = ".".join(map(str, OLDEST_LLVMLITE))
        raise ImportError(
            f"ag.jit needs llvmlite {oldest} or later, and this is {llvmlite.__version__}: run "
            f'`pip install --upgrade "llvmlite>={oldest}"`, then restart Python'
        )
    import llvmlite.binding
    import llvmlite.ir

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    for name, address in c_addresses().items():
        llvmlite.binding.add_symbol(name, address)
    return llvmlite


def c_addresses() -> dict[str, int]:
    """Where the C functions are. LLVM would not find them by itself on Windows."""
    windows = sys.platform == "win32"
    library = ctypes.CDLL("ucrtbase" if windows else None)  # None is all that Python has loaded
    functions = {name: library[name] for name in C_FUNCTIONS}
    if windows:
        functions["sched_yield"] = ctypes.CDLL("kernel32")["SwitchToThread"]
        # It is called by any function with over 4 kB of local variables.
        functions["__chkstk"] = ctypes.CDLL("ntdll")["__chkstk"]
    else:
        functions["sched_yield"] = library["sched_yield"]
    return {name: ctypes.cast(f, ctypes.c_void_p).value or 0 for name, f in functions.items()}


@functools.cache
def host() -> tuple[str, str, int]:
    """The processor's name, its features, and how many doubles one of its vectors holds."""
    binding = import_llvmlite().binding
    features = binding.get_host_cpu_features()
    lanes = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return binding.get_host_cpu_name(), features.flatten(), lanes


class MachineCode:
    """A compiled module. Its functions work for as long as this object lives."""

    def __init__(self, text: str, cpu: str, features: str) -> None:
        binding = import_llvmlite().binding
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

    def function(self, name: str, parameters: int) -> Any:
        """A function that takes addresses and counts, and returns a float.

        ctypes lets other threads run during the call.
        """
        signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * parameters)
        function: Any = signature(self.address(name))
        function.code = self  # which must live as long
        return function

    def address(self, name: str) -> int:
        return self.engine.get_function_address(name)


_compile = functools.lru_cache(maxsize=32)(MachineCode)


def compile_text(text: str) -> MachineCode:
    """Constants and tables are not in the text, so circuits of one form share their code."""
    return _compile(text, *host()[:2])
