"""The promises of docs/semantics.md, for Value and Tensor alike."""

import contextvars
import copy
import gc
import math
import operator
import pickle
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.autograd import Tensor, Value, backward

both = pytest.mark.parametrize("kind", [Value, Tensor])


@both
def test_worked_circuits(kind):
    x, y, z = map(kind, [-2, 5, -4])
    q = x + y
    (q * z).backward()
    assert [n.grad for n in (x, y, z, q)] == [-4, -4, 3, -4]

    inputs = w0, x0, w1, x1, w2 = list(map(kind, [2, -1, -3, -2, -3]))
    f = 1 / (1 + ag.exp(-(w0 * x0 + w1 * x1 + w2)))
    slope = 0.19661193324148185
    np.testing.assert_allclose(f.data, 0.7310585786300049)
    np.testing.assert_allclose(ag.gradients(f, inputs), np.array([-1, 2, -2, -3, 1]) * slope)
    assert sum(node.gate is not None for node in backward.all_gradients(f)) == 8

    inputs = x, y, z, w = list(map(kind, [3, -4, 2, -1]))
    assert ag.gradients(2 * (x * y + ag.maximum(z, w)), inputs) == [-8, 6, 2, 0]

    f = (x + y.sigmoid()) / (x.sigmoid() + (x + y) ** 2)
    expected = [1.5456448841066441, 2.059569795572165, 1.5922327514838093]
    np.testing.assert_allclose([f.data, *ag.gradients(f, [x, y])], expected, 1e-14)
    assert x.grad == 0


@both
def test_leaves_add_up_and_inner_nodes_do_not(kind):
    x = kind(1)
    inner = x * 3
    y = inner * 4
    for expected in (12, 24, 36):
        y.backward()
        assert (x.grad, inner.grad, y.grad) == (expected, 4, 1)
    for _ in range(2):
        x.grad = 0
        y.backward()
        assert x.grad == 12


@both
def test_gradients_belong_to_the_forward_pass(kind):
    x = kind(3)
    square = x * x
    y = square.exp()
    x.data = square.data = y.data = 10.0
    y.backward()
    assert x.grad == pytest.approx(6 * math.exp(9))
    with pytest.raises(RuntimeError, match="changed after the forward pass"):
        ag.gradients(y, [x], create_graph=True)


@both
def test_nothing_recurses_on_depth(kind):
    x = y = kind(1.0)
    for _ in range(20_000):
        y = y * 1.0 + 0.0
    assert len(repr(y)) < 100
    for x_copy, y_copy in (copy.deepcopy((x, y)), pickle.loads(pickle.dumps((y, x)))[::-1]):
        y_copy.backward()
        assert (x_copy.grad, x.grad) == (1, 0)
    assert ag.gradients(y, [x], create_graph=True)[0].item() == 1


@both
def test_no_reference_cycles(kind):
    gc.collect()
    gc.disable()
    try:
        x = kind(2.0)
        with ag.group("box"):
            y = ag.softmax([x, x * x])[0]
        y.backward()
        ag.gradients(y, [x], create_graph=True)[0].backward()
        del x, y
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_operands_keep_their_order_and_repeats():
    a, b = Value(5), Value(2)
    assert list(map(id, (a - b).inputs)) == [id(a), id(b)]
    assert list(map(id, (a + a)._prev)) == [id(a), id(a)]
    assert ((1 - a).inputs[0], (1 - a).seen, (1 - a)._op) == (None, (1, 5), "-")


@both
@pytest.mark.parametrize("drop", [float, int, round, math.exp, np.floor, np.median, np.add.reduce])
def test_a_gradient_is_never_dropped_silently(kind, drop):
    with pytest.raises(TypeError, match=r"ag\.exp.*\.data"):
        drop(kind(1.5))


@both
def test_formatting_comparison_and_hashing(kind):
    a, b = kind(1.256), kind(2)
    assert f"{a:.2f}" == "1.26" and f"{a}" == repr(a)
    assert max(a, b) is b and sorted([b, a])[0] is a
    assert a > 0 and not a > b and b == 2 and b == kind(2) and a != "text"
    assert not kind(0) and len({b, kind(2)}) == 2


@both
@pytest.mark.parametrize("bad", ["3", None, 1j, np.complex64(1), object()])
def test_only_real_numbers_enter(kind, bad):
    x = kind(1)
    for attempt in (kind, lambda bad: x * bad, lambda bad: setattr(x, "data", bad)):
        with pytest.raises(TypeError, match="real number"):
            attempt(bad)
    assert x.data == 1


@both
@pytest.mark.parametrize(
    "number", [2, True, np.int8(2), np.float16(2), Fraction(1, 2), np.array(2)]
)
def test_numbers_become_floats(kind, number):
    assert type(kind(number).item()) is float
    assert (kind(3) * number).item() == (number * kind(3)).item() == 3 * float(number)


@both
def test_plus_equals_rebinds(kind):
    x = total = kind(2)
    total += x * x
    total.backward()
    assert (x.data, total.data, x.grad) == (2, 6, 5)


@both
def test_descent_under_no_grad_keeps_learning(kind):
    w = kind(0.0)
    for _ in range(3):
        ((w - 8) ** 2).backward()
        with ag.no_grad():
            w -= 0.25 * w.grad
        w.grad = 0
    assert w.data == 7


@both
def test_no_grad_and_detach(kind):
    x = kind(3)
    with ag.no_grad():
        y = x * x
    assert y.inputs == () and y.data == 9
    with pytest.raises(RuntimeError, match="no_grad"):
        y.backward()
    assert ag.gradients(x * y + x * x.detach(), [x]) == [12]


@both
def test_scopes_are_per_thread(kind):
    made = []
    with ag.group("outer"), ag.group("inner"):
        here = kind(1) * 2
        with ag.no_grad():
            thread = threading.Thread(target=lambda: made.append(kind(1) * 2))
            thread.start()
            thread.join()
    assert (here.group.name, here.group.parent.name) == ("inner", "outer")
    assert made[0].gate is not None and made[0].group is None


@both
def test_a_thread_that_inherits_the_context_does_not_inherit_the_scope(kind):
    """Free-threaded Python 3.14 starts each thread so, as `asyncio.to_thread` does everywhere."""
    made = []

    def work():
        made.append(kind(1) * 2)
        with ag.group("own"):
            made.append(kind(1) * 2)

    with ag.group("outer"), ag.no_grad():
        thread = threading.Thread(target=contextvars.copy_context().run, args=(work,))
        thread.start()
        thread.join()
    assert made[0].gate is not None and made[0].group is None
    assert made[1].gate is not None and made[1].group.parent is None


@both
def test_data_is_named_and_gets_no_gradient(kind):
    x, w = kind(0.05, "x", requires_grad=False), kind(2.0)
    scaled = x * 10
    (w * scaled).backward()
    assert (x.grad, scaled.grad, w.grad, x.label) == (None, None, 0.5, "x")
    assert not scaled.requires_grad and "requires_grad=False" in repr(x)
    with pytest.raises(RuntimeError, match="requires_grad=False"):
        scaled.backward()
    with pytest.raises(ValueError, match="requires_grad=False"):
        ag.gradients(w * x, [x])


def test_values_computed_from_data_keep_their_gates():
    x = Value(3.0, "x", requires_grad=False)
    square = ag.dot([x], [x])
    assert square.gate.name == "dot" and square.inputs[0] is x and not square.requires_grad
    assert list(backward.all_gradients(square * Value(2.0)).values()) == [9.0, 1.0]


@both
def test_a_masked_array_is_refused_everywhere(kind):
    masked = np.ma.array([1.0, 2.0], mask=[0, 1])
    for attempt in (Tensor, ag.exp, ag.sum, lambda m: kind(1.0) * m, lambda m: kind(m[1])):
        with pytest.raises(TypeError, match="filled"):
            attempt(masked)


def test_the_files_that_students_read_are_what_runs():
    called = []

    def note(frame, event, argument):
        if event == "call" and "numpy" not in frame.f_code.co_filename:
            called.append((Path(frame.f_code.co_filename).name, frame.f_code.co_name))

    x, y, z = Value(-2), Value(5), Value(-4)
    sys.setprofile(note)
    f = (x + y) * z
    forward, called = called, []
    f.backward()
    sys.setprofile(None)
    assert forward == [("value.py", name) for name in ("__add__", "record", "__mul__", "record")]
    story = [call for call in called if call[1] in ("sweep", "send_back") or call[0] == "gates.py"]
    one_gate = [("value.py", "send_back"), ("gates.py", "<lambda>"), ("gates.py", "<lambda>")]
    assert story == [("backward.py", "sweep"), *one_gate, *one_gate]
    checks = {"bare_seed", "leaves_the_graph", "active_group", "cut", "has_nan"}
    assert {call[0] for call in called if call[1] not in checks} == {call[0] for call in story}


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's count of pages")
def test_importing_leaves_memory_to_be_freed_as_usual():
    code = """
import numpy as np, os, sys
if sys.argv[1:]:
    import gradwire.autograd
pairs = [(np.ones(2_500_000), np.ones(1000)) for _ in range(10)]
kept = [small for _, small in pairs]
del pairs
print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
"""
    without, with_us = (
        int(subprocess.check_output([sys.executable, "-c", code, *more])) for more in ([], ["1"])
    )
    assert with_us < without + 15e6


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv, pow])
def test_numpy_on_either_side_of_a_value(op):
    x, array = Value(1.5), np.array([2.0, 3.0])
    assert op(np.float64(2), x).data == op(2, 1.5) and op(x, np.float32(2)).data == op(1.5, 2)
    for f in (lambda x: op(array, x).sum(), lambda x: op(x, array).sum()):
        assert f(x).data == pytest.approx(f(1.5))
        assert ag.gradcheck(f, 1.5)


def test_object_arrays_of_values():
    W = np.array([[Value(1), Value(2)], [Value(3), Value(4)]])
    np.mean(np.tanh(W @ np.array([0.1, -0.2])) ** 2).backward()
    expected = ag.grad(lambda W: (ag.tanh(W @ [0.1, -0.2]) ** 2).mean())(np.array([[1, 2], [3, 4]]))
    np.testing.assert_allclose([[w.grad for w in row] for row in W], expected)
    assert ag.relu(W - 2)[1, 1].data == 2
    with pytest.raises(TypeError):
        np.zeros(2)[0] = W[0, 0]


def test_dot_is_one_gate_of_any_width():
    weights = [Value(i) for i in range(1024)]
    total = ag.dot(weights, weights[::-1], bias=1)
    expected = [2.0 * (1023 - i) for i in range(1024)]
    assert ag.gradients(total, weights) == expected
    assert [g.data for g in ag.gradients(total, weights, create_graph=True)] == expected
    with pytest.raises(ValueError, match="lengths 2 and 1"):
        ag.dot(weights[:2], [1.0])


@both
def test_one_manual_step(kind):
    a, b = kind(2), kind(5)
    c = a * b
    c.grad = 3.0
    c._backward()
    assert (a.grad, b.grad) == (15, 6)


def test_the_engine_imports_nothing_heavy():
    code = "import sys, gradwire.autograd; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = ("llvmlite", "matplotlib", "gradwire.nn", "gradwire.viz", "gradwire.autograd.compiler")
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_micrograds_hand_made_nodes_are_refused():
    with pytest.raises(TypeError, match=r"ag\.Gate"):
        Value(1.0, (Value(2.0),))
