"""Whatever `ag.jit` is given is converted, or refused with the cause."""

import math
import subprocess
import sys

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.autograd import Gate, Value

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
        ((X, np.ma.masked_equal(X, 2.0)), ValueError, "masked"),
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


def test_a_tensor_is_named():
    t = ag.Tensor([1.0, 2.0], label="weights")
    with pytest.raises(TypeError, match="Tensor 'weights'"):
        ag.jit(abs, [t])
    for function in (lambda x: (t * x).sum(), lambda x: x * t.data[0], lambda x: x * t.argmax()):
        with pytest.raises(TypeError, match=r"Tensor 'weights' of shape \(2,\)"):
            ag.jit(function)(X)
    with pytest.raises(TypeError, match="Tensor operation 'stack'"):
        ag.jit(lambda x: ag.stack([x, x]).sum())(X)
    with pytest.raises(TypeError, match=r"Tensor.*\.data"):
        ag.jit(abs)(t)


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
