"""`ag.jit` as it is used: its results, and the work that it does for them."""

import copy
import gc
import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Gate, Value
from gradwire.autograd.compiler import emit, machine, memory
from gradwire.autograd.compiler.lowered import AFTER, BEFORE, ROWS

X = [1.0, 2.0, 6.0]  # the mean is 3


def result(kernel, *data):
    loss = kernel(*data)
    return [loss.data, *ag.gradients(loss, kernel.params)]


def schedule_of(kernel):
    ((compiled, _),) = kernel._traces.values()
    (native,) = compiled.natives.values()
    return native.schedule


def test_loss_is_the_mean_and_backward_adds_to_grad():
    w, unused = Value(2.0), Value(5.0)
    loss = ag.jit(lambda x: w * w * x, iter([w, unused]))(X)
    assert isinstance(loss, Value) and loss.data == 12.0
    loss.backward()
    w.data = 100.0
    loss.backward()
    loss.backward(0.5)
    assert (w.grad, unused.grad) == (30.0, 0.0)


def test_backward_adds_to_any_number():
    params = [Value(k + 0.5) for k in range(4)]
    for param, grad in zip(params, [0, -1.0, np.float32(2), None]):
        param.grad = grad
    ag.jit(lambda x: sum(params) * x, params)(X).backward()
    assert [p.grad for p in params] == [3.0, 2.0, 5.0, 3.0]
    ag.jit(abs)(X).backward()


def test_rows_arrive_as_values_and_lists():
    seen = []
    ag.jit(lambda *row: seen.extend(row) or 0.0)(np.ones(2), np.ones((2, 3)), np.ones((2, 4, 5)))
    one, vector, matrix = seen[:3]
    assert isinstance(one, Value) and type(vector) is list and isinstance(vector[2], Value)
    assert (len(vector), len(matrix), len(matrix[0])) == (3, 4, 5)
    cube = np.arange(24.0).reshape(2, 3, 4)
    assert ag.jit(lambda m: m[2][1])(cube).data == cube[:, 2, 1].mean()


def test_worked_circuits_with_no_data():
    x, y = Value(3.0), Value(-4.0)
    kernel = ag.jit(lambda: (x + y.sigmoid()) / (x.sigmoid() + (x + y) ** 2), [x, y])
    known = [1.5456448841066441, 2.059569795572165, 1.5922327514838093]
    assert result(kernel) == pytest.approx(known, rel=1e-14)
    z, w = Value(2.0), Value(-1.0)
    kernel = ag.jit(lambda: 2 * (x * y + ag.maximum(z, w)), [x, y, z, w])
    assert result(kernel) == [-20, -8, 6, 2, 0]
    assert result(ag.jit(lambda: ag.maximum(x, x), [x])) == [3, 1]


@pytest.mark.parametrize(
    "function, expected",
    [
        (lambda w, x: 7, [7, 0]),
        (lambda w, x: w, [2, 1]),
        (lambda w, x: x, [3, 0]),
        (lambda w, x: w * x**0, [2, 1]),
        (lambda w, x: x > w, [1 / 3, 0]),
        (lambda w, x: w * ((x > 1) & ~(x > 2)), [2 / 3, 1 / 3]),
        (lambda w, x: w * (w * x).detach(), [12, 6]),
        (lambda w, x: np.exp(w - w) * np.float64(2) * x * Value(0.5), [3, 0]),
        (lambda w, x: np.array([w, x]) @ np.array([3.0, 1.0]), [9, 3]),
        (lambda w, x: ag.gradients(w * x**3, [x], create_graph=True)[0], [82, 41]),
        (lambda w, x: ag.grad(ag.grad(lambda t: w * t**3))(x), [36, 18]),
        (lambda w, x: ag.jvp(lambda t: w * t * t, (x,), (1.0,))[1], [12, 6]),
    ],
)
def test_small_functions(function, expected):
    w = Value(2.0)
    assert result(ag.jit(lambda x: function(w, x), [w]), X) == pytest.approx(expected, rel=1e-15)


def test_micrograds_training_run():
    from sklearn.datasets import make_moons

    np.random.seed(1337)
    random.seed(1337)
    points, labels = make_moons(100, noise=0.1)
    model = nn.MLP(2, [16, 16, 1])
    params, losses = model.parameters(), []
    kernel = ag.jit(lambda x, y: (1 - y * model(x)).relu(), params)
    for step in range(100):
        loss = kernel(points, 2 * labels - 1) + 1e-4 * sum(p * p for p in params)
        model.zero_grad()
        loss.backward()
        for p in params:
            p.data -= (1 - 0.9 * step / 100) * p.grad
        losses.append(loss.data)
    known = [0.8958441028683222, 1.723590533697202, 0.010978370135492719]
    assert [losses[0], losses[1], losses[99]] == pytest.approx(known, rel=1e-10)


def test_scipy_minimizes_and_the_parameters_stay():
    from scipy.optimize import minimize

    a, k = Value(0.0), Value(0.0)
    kernel = ag.jit(lambda t, y: (a * (-k * t).exp() - y) ** 2, [a, k])
    t = np.linspace(0, 3, 50)
    fit = minimize(kernel.value_and_grad, [1, 1], args=(t, 2.5 * np.exp(-0.7 * t)), jac=True)
    assert fit.x == pytest.approx([2.5, 0.7], abs=1e-3) and (a.data, a.grad) == (0, 0)


def test_each_call_has_its_own_gradient_array():
    w = Value(0.0)
    kernel = ag.jit(lambda: w * w, [w])
    first, second = kernel.value_and_grad([1.0])[1], kernel.value_and_grad([2.0])[1]
    assert (first.tolist(), second.tolist()) == ([2.0], [4.0])


def test_the_loss_draws_copies_and_refuses_a_second_derivative():
    w = Value(2.0, "w")
    loss = ag.jit(lambda x: w * w * x, [w])(X) * 3
    assert ">36<" in viz.draw(loss).svg.replace(".00", "")
    for twin_loss, twin in [copy.deepcopy((loss, w)), pickle.loads(pickle.dumps((loss, w)))]:
        assert ag.gradients(twin_loss, [twin]) == [36.0]
    with pytest.raises(TypeError, match="create_graph.*without ag.jit"):
        ag.gradients(loss, [w], create_graph=True)


def test_under_no_grad():
    w = Value(2.0)
    kernel = ag.jit(lambda x: w * x, [w])
    with ag.no_grad():
        loss = kernel(X)
        assert kernel.value_and_grad([1.0], X) == (3.0, [3.0])
    assert loss.data == 6.0 and loss.inputs == ()
    assert result(kernel, X) == [6.0, 3.0]


def test_many_rows_that_the_function_ignores():
    w = Value(2.0)
    assert result(ag.jit(lambda x: w * w, [w]), np.zeros(3_000_000)) == [4.0, 4.0]


def test_threads_share_a_kernel():
    w = Value(0.0)
    kernel, x = ag.jit(lambda x: w * w * x, [w]), np.ones(5000)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: kernel.value_and_grad([n], x), range(200)))
    assert found == [(n * n, [2 * n]) for n in range(200)]


def test_a_kernel_outlives_the_cache_of_machine_code():
    w = Value(2.0)
    kernel = ag.jit(lambda x: w * x, [w])
    kernel(X)
    machine._compile.cache_clear()
    gc.collect()
    assert result(kernel, X) == [6.0, 3.0]


def test_a_users_gate_keeps_its_own_derivative():
    cube = Gate("exp", "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])
    through = Gate("step", "s", lambda x: x > 0, derivatives=[lambda x, out: (x > 0) & (x < 5)])
    ramp = Gate("ramp", "r", lambda x: max(x, 0), lambda x: np.maximum(x, 0), [lambda x, o: x > 0])
    w = Value(2.0)
    assert result(ag.jit(lambda x: cube(w) * x, [w]), X) == [24, 36]
    assert result(ag.jit(lambda x: through(w * x), [w]), X) == [1, 1]
    assert result(ag.jit(lambda x: ramp(w * x), [w]), X) == [6, 3]


def test_a_kernel_in_a_reference_cycle_is_collected():
    for power in (2, 3):
        cycle = [ag.jit(lambda x, power=power: x**power)]
        cycle.append(cycle)
        assert cycle[0]([2.0]).data == 2**power
        kernel = weakref.ref(cycle[0])
        del cycle
        machine._compile.cache_clear()
        gc.collect()
        assert kernel() is None and gc.isenabled()


# The work that is done


def test_dead_repeated_and_shared_work():
    w = Value(2.0)

    def function(x):
        ag.sin(x)
        return ag.tanh(w * x) + ag.tanh(x * w) + ag.log(w) * x

    kernel = ag.jit(function, [w])
    kernel(X)
    schedule = schedule_of(kernel)
    work = [(name, schedule.program.phases[x]) for x, name in schedule.names.items()]
    assert work.count(("tanh", ROWS)) == 1 and ("sin", ROWS) not in work
    assert ("log", BEFORE) in work and ("share", AFTER) in work and ("div", ROWS) not in work


def test_batch_size_needs_no_new_trace(capsys):
    kernel = ag.jit(lambda x: print("traced") or x)
    assert [kernel(np.full(n, 2.0)).data for n in (1, 7, 1000)] == [2.0] * 3
    assert capsys.readouterr().out.count("traced") == 2


def test_a_deep_circuit_needs_no_more_machine_code():
    def size(depth):
        w = Value(1.0)

        def function(x):
            for _ in range(depth):
                x = x * w - 1
            return x

        kernel = ag.jit(function, [w])
        assert result(kernel, X) == [3 - depth, 3 * depth - depth * (depth - 1) / 2]
        return emit.emit(memory.MemoryPlan(schedule_of(kernel))).count("\n")

    assert size(1000) == size(5000)


def test_a_neuron_with_1024_inputs():
    neuron, x = nn.Neuron(1024, nonlin=False), np.arange(2048.0).reshape(2, 1024)
    assert result(ag.jit(neuron, neuron.parameters()), x)[1:] == [*x.mean(0), 1.0]


def test_too_large_a_circuit_is_refused_before_it_ends():
    def endless(x):
        while True:
            x = x + 1

    with pytest.raises(ValueError, match="up to 250,000 operations.*Tensor"):
        ag.jit(endless)(X)
    with pytest.raises(ValueError, match="250,000"):
        ag.jit(sum)(np.ones((1, 10**6)))
    with pytest.raises(ValueError, match="250,000"):
        ag.jit(lambda x: sum(ag.dot(x, x) for _ in iter(int, 1)))(np.ones((1, 5000)))
