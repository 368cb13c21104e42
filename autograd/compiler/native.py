"""Compile a program for this processor, and call it. Only this file uses llvmlite."""

from __future__ import annotations

import ctypes
import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .emit import emit
from .program import Program
from .schedule import Schedule

# A batch is cut into parts of at least this many multiplications, some 100 µs of work. The cuts
# depend on nothing but the circuit and the number of rows, so neither do the bits of the result.
PART_COST, MAX_PARTS = 500_000, 32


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


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MAX_PARTS, "gradwire jit")


class Code:
    """The entry points of a module from `emit`. Its machine code lives as long as this does."""

    def __init__(self, text: str, arguments: int, cpu: str, features: str) -> None:
        binding = llvm()
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(cpu, features, opt=1, jit=True)
        module = binding.parse_assembly(text, binding.create_context())
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()  # puts each Variable in a register; other passes would buy nothing
        options = binding.create_pipeline_tuning_options()
        passes.run(module, binding.create_pass_builder(machine, options))
        self.engine = binding.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()

        def entry(name: str, *types: Any) -> Any:
            return ctypes.CFUNCTYPE(*types)(self.engine.get_function_address(name))

        array, integer, data = ctypes.py_object, ctypes.c_int64, [ctypes.py_object] * arguments
        self.whole = entry("whole", ctypes.c_double, array, array, array, integer, *data)
        self.parts = entry("parts", None, array, array, array, integer, integer, *data)
        self.finish = entry("finish", ctypes.c_double, array, array, integer)


# Constants and tables are not in the text, so circuits of one form share their machine code.
_compile = functools.lru_cache(maxsize=32)(Code)


class Native:
    """A compiled program. The arrays that `run` is given must be of exactly the traced form."""

    def __init__(self, program: Program) -> None:
        self.schedule = Schedule(program, host()[2])
        self.wanted = len(program.outputs) - 1
        self.part_rows = max(PART_COST // max(self.schedule.cost, 1), 4 * self.schedule.block)
        self._blank = self.schedule.memory()
        self._idle: list[np.ndarray] = []  # memories: each running call has one to itself
        self._code, self._careful = self._build(careful=False), None

    def _build(self, careful: bool) -> Code:
        return _compile(
            emit(self.schedule, careful), len(self.schedule.program.widths), *host()[:2]
        )

    def _memory(self) -> np.ndarray:
        try:
            return self._idle.pop()
        except IndexError:
            room = np.empty(self._blank.size + 64, np.uint8)
            memory = room[-room.ctypes.data % 64 :][: self._blank.size]
            memory[:] = self._blank
            return memory

    def run(self, theta: np.ndarray, rows: int, data: list[np.ndarray]) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        code, memory, gradient = self._code, self._memory(), np.empty(self.wanted)
        whole = code.whole if rows < 2 * self.part_rows else functools.partial(self._split, code)
        loss = whole(memory, theta, gradient, rows, *data)
        self._idle.append(memory)
        if loss != loss and code is not self._careful:
            # It may have been zero times inf. The careful code gives the same bits otherwise.
            self._code = self._careful = self._careful or self._build(careful=True)
            loss, gradient = self.run(theta, rows, data)
            if loss != loss:
                self._code = code
        return loss, gradient

    def _split(
        self,
        code: Code,
        memory: np.ndarray,
        theta: np.ndarray,
        gradient: np.ndarray,
        rows: int,
        *data: np.ndarray,
    ) -> float:
        """`code.whole` on every core. The totals of the parts are added in their order."""
        schedule = self.schedule
        size = max(self.part_rows, -(-rows // MAX_PARTS))
        size += -size % schedule.block
        parts, means = -(-rows // size), len(schedule.means)
        ledger = np.zeros(1 + parts * means)

        def assist() -> None:
            own = self._memory()
            code.parts(own, theta, ledger, rows, size, *data)
            self._idle.append(own)

        helpers = [_helpers(os.getpid()).submit(assist) for _ in range(min(cores(), parts) - 1)]
        code.parts(memory, theta, ledger, rows, size, *data)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        totals = memory[schedule.totals :][: 8 * means].view(np.float64)
        with np.errstate(all="ignore"):
            np.add.reduce(ledger[1:].reshape(parts, means), out=totals)
        return code.finish(memory, gradient, rows)
