"""Whatever `ag.jit` is given is converted, or refused with the cause."""

import ctypes
import math
import re
import subprocess
import sys

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.autograd import Gate, Value
from gradwire.autograd.compiler import machine, step_loop, workers

X = [1.0, 2.0, 6.0]  # the mean is 3


def test_any_layout_of_numbers_is_converted():
    kernel, plain = ag.jit(lambda x: x[0] - 10 * x[1]), np.array([[1.0, 0], [2, 1], [6, 1]])
    unaligned = np.frombuffer(b"." + plain.tobytes(), offset=1).reshape(3, 2)
    for data in [
        plain.tolist(),
        *(plain.astype(kind) for kind in (np.float32, np.uint8, ">f8", object, np.longdouble)),
        np.asfortranarray(plain),
        plain[::-1],
        np.repeat(plain, 2, axis=1)[:, ::2],
        unaligned,
    ]:
        assert kernel(data).data == -11 / 3
    assert kernel(np.broadcast_to([1.0, 2.0], (9, 2))).data == -19
    a, b = Value(0.0), Value(0.0)
    assert ag.jit(lambda: a - b, [a, b]).value_and_grad(np.arange(6.0)[::-3])[0] == 3


@pytest.mark.parametrize(
    "data, error, message",
    [
        ((X, [1.0]), ValueError, r"\(3,\), \(1,\)"),
        (([], []), ValueError, "at least one"),
        ((X, 2.0), ValueError, "in a Value"),
        ((X, ["a", "b", "c"]), TypeError, "real number"),
        ((X, [1j, 2j, 3j]), TypeError, "real number"),
        ((X, [None, 1, 2]), TypeError, "real number"),
        ((X, [Value(1.0)] * 3), TypeError, r"\.data"),
        ((X, Value(1.0)), TypeError, r"\.data"),
        ((X, [[1.0], [1.0, 2.0], []]), ValueError, "inhomogeneous"),
        ((X, np.ma.masked_equal(X, 2.0)), TypeError, "masked"),
        ((X,), TypeError, "missing 1 required"),
    ],
)
def test_bad_data(data, error, message):
    with pytest.raises(error, match=message):
        ag.jit(lambda x, y: x * y)(*data)


@pytest.mark.parametrize("theta", [[], [1.0, 2.0], [[1.0]], 1.0])
def test_bad_theta(theta):
    w = Value(1.0)
    with pytest.raises(ValueError, match=r"shape \(1,\)"):
        ag.jit(lambda: w, [w]).value_and_grad(theta)


def test_bad_functions_and_params():
    w = Value(1.0)
    for arguments, error, message in [
        ((w * 2, [w]), TypeError, "takes a function"),
        ((abs, w), TypeError, "list of Values"),
        ((abs, [w, 2.0]), TypeError, r"params\[1\]"),
        ((abs, [w * 2]), ValueError, "output of a gate"),
        ((abs, [w, Value(1.0), w]), ValueError, r"params\[0\] and params\[2\]"),
    ]:
        with pytest.raises(error, match=message):
            ag.jit(*arguments)
    for function in (lambda x: [x, x], lambda x: None):
        with pytest.raises(TypeError, match="returns one Value"):
            ag.jit(function)(X)


def test_without_llvmlite():
    script = """
import sys
sys.modules["llvmlite"] = None
from gradwire import autograd as ag
assert "gradwire.autograd.compiler" not in sys.modules
ag.jit(abs)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: ag.jit needs llvmlite: run `pip install llvmlite`" in run.stderr


def test_an_old_llvmlite_gives_the_upgrade_command(monkeypatch):
    monkeypatch.setattr("llvmlite.__version__", "0.44.0")
    with pytest.raises(
        ImportError, match=r'0\.44\.0: run `pip install --upgrade "llvmlite>=0\.45"`'
    ):
        machine.import_llvmlite.__wrapped__()


def test_code_for_windows_calls_only_functions_that_are_bound(monkeypatch):
    """Every gate is compiled for Windows, on a processor that needs a library to multiply-add."""
    texts, compile_text = [], machine.compile_text
    monkeypatch.setattr(machine, "compile_text", lambda x: texts.append(x) or compile_text(x))
    w = Value(0.5)
    table = ag.GATES.values()
    ag.jit(lambda x: sum(gate(*[w * x] * len(gate.derivatives)) for gate in table), [w])(X)
    binding = machine.import_llvmlite().binding
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    windows = binding.Target.from_triple("x86_64-pc-windows-msvc").create_target_machine(opt=0)
    texts += [workers.worker_text(), step_loop.loop_text()]
    assembly = "".join(windows.emit_assembly(binding.parse_assembly(text)) for text in texts)
    called = set(re.findall(r"(?:callq\s+|movabsq\s+\$)([a-z]\w+|__chkstk)", assembly))
    called = {x for x in called if f"\n{x}:" not in assembly}

    libraries, everything = [], ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)

    def load(name):
        libraries.append(name)
        own = {"ntdll": "__chkstk", "kernel32": "SwitchToThread"}.get(name)
        return {own: everything["pow"]} if own else everything

    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr(sys, "platform", "win32")
    bound = machine.c_addresses()
    monkeypatch.undo()
    assert {"pow", "erfc", "fma", "asin", "sched_yield"} <= called <= bound.keys() and all(
        bound.values()
    )
    assert libraries == ["ucrtbase", "kernel32", "ntdll"]


@pytest.mark.parametrize(
    "forward, derivative",
    [
        (math.erf, lambda x, out: 1.0),
        (lambda x: x if x > 0 else 0.0, lambda x, out: 1.0),
        (lambda x: x, lambda x, out: 1.0 if x > 0 else 0.0),
        (lambda x: x, lambda x, out: Value(2.0)),
    ],
)
def test_a_gate_that_cannot_be_compiled_is_named(forward, derivative):
    odd, w = Gate("odd one", "?", forward, derivatives=[derivative]), Value(1.0)
    with pytest.raises(TypeError, match="gate 'odd one'"):
        ag.jit(lambda x: odd(w * x), [w])(X)
