"""Compiled code gives the eager engine's numbers, on every vector width."""

import itertools
import math
import random

import mpmath
import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.autograd import GATES, Value, gates
from gradwire.autograd.compiler import machine, schedule, workers
from gradwire.autograd.dot import DOT

INF, NAN = math.inf, math.nan
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -8.0, 3.0, 1 / 3, INF, -INF, NAN]
TAILS = [5e-324, 1e-310, 1e-200, 1e-9, 20.0, 40.0, 400.0, 709.7, 710.0, 745.0, 1000.0, 1e7, 1e308]


@pytest.fixture(params=[2, 4, 8])
def lanes(request, monkeypatch):
    """Two lanes are compiled for the oldest processor of this family, which has no FMA."""
    cpu, features, _ = machine.host()
    host = ("", "", 2) if request.param == 2 else (cpu, features, request.param)
    monkeypatch.setattr(machine, "host", lambda: host)


def eager(function, theta, *data):
    """The mean loss and its gradient, row by row on Values."""
    params = [Value(x) for x in theta]
    rows = [[Value(x, requires_grad=False) for x in row] for row in zip(*data)]
    losses = [function(params, *row) + Value(0.0) for row in rows]
    loss = sum(losses) / len(losses)
    return loss.data, ag.gradients(loss, params)


def compiled(function, count):
    params = [Value(0.0) for _ in range(count)]
    return ag.jit(lambda *row: function(params, *row), params).value_and_grad


def in_vectors(gate):
    """The gate on its parameters, made to run in the loop over the rows."""
    return lambda params, one: gate(*[ag.where(one, p, 0.0) for p in params])


@pytest.mark.parametrize("name", GATES)
def test_edge_points_and_tails(name):
    gate = GATES[name]
    count = len(gate.derivatives)
    points = (
        EDGES + TAILS + [-x for x in TAILS] if count == 1 else EDGES[:: 1 + (count > 2)] + [NAN]
    )
    function = in_vectors(gate)
    kernel = compiled(function, count)
    for theta in itertools.product(points, repeat=count):
        want, slopes = eager(function, theta, [1.0])
        for rows in ([1.0], [1.0] * 2 if abs(want) < 1e300 else [1.0]):  # one row runs alone
            loss, gradient = kernel(theta, rows)
            got, expected = [loss, *gradient], [want, *slopes]
            np.testing.assert_allclose(got, expected, rtol=1e-13, atol=1e-320, err_msg=str(theta))


@pytest.mark.parametrize("exponent", [-5, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 8, 9, 1 / 3])
def test_constant_powers(exponent):
    function = in_vectors(lambda x: x**exponent)
    kernel = compiled(function, 1)
    for x in [*EDGES, 1e-200, 1e200, 1.7, -1e-30]:
        (loss, gradient), (want, slopes) = kernel([x], [1.0]), eager(function, [x], [1.0])
        np.testing.assert_allclose([loss, *gradient], [want, *slopes], rtol=1e-14, err_msg=str(x))


EXACT = {
    "exp": (mpmath.exp, 745),
    "log": (lambda x: mpmath.log(abs(x)), 1e300),
    "tanh": (mpmath.tanh, 25),
    "sigmoid": (lambda x: 1 / (1 + mpmath.exp(-x)), 700),
    "softplus": (lambda x: mpmath.log1p(mpmath.exp(x)), 700),
    "sech2": (lambda x: mpmath.sech(x) ** 2, 350),
    "sin": (mpmath.sin, 1e8),
    "cos": (mpmath.cos, 1e8),
}


@pytest.mark.parametrize("name", EXACT)
def test_within_four_ulp(name, lanes):
    exact, reach = EXACT[name]
    rng = np.random.default_rng(0)
    sizes = np.exp(rng.uniform(math.log(1e-10), math.log(reach), 300))
    turns = rng.integers(1, 600_000, 50) * (math.pi / 2) if reach == 1e8 else []
    points = [*sizes, *-sizes, *rng.uniform(-3, 3, 300), *(1 + sizes[sizes < 1]), *turns]
    kernel = ag.jit(lambda x: GATES[name](abs(x) if name == "log" else x))
    with mpmath.workprec(150):
        for x in points:
            want = exact(mpmath.mpf(x))
            if want < 1e307:
                error = abs(kernel.value_and_grad([], [x, x])[0] - want)
                assert error <= 4 * math.ulp(float(want)), x


def test_powers_against_mpmath(lanes):
    """The error grows slowly with the size of the result's exponent. Exact powers stay exact."""
    rng, kernel = np.random.default_rng(0), ag.jit(lambda x, y: x**y)
    for reach, ulp in [(20, 2), (740, 32)]:
        logs = rng.choice([1e-6, 0.4, 3, 200], 500) * rng.uniform(-1, 1, 500)
        for x, y in zip(np.exp(logs), rng.uniform(-reach, min(reach, 709), 500) / logs):
            with mpmath.workprec(150):
                want = float(mpmath.mpf(x) ** mpmath.mpf(y))
            assert abs(kernel([x, x], [y, y]).data - want) <= ulp * math.ulp(want), (x, y)
    for n in range(1, 300):
        for x, y, want in [(n, 1, n), (n, 2, n * n), (n * n, 0.5, n), (n * n, 1.5, n**3)]:
            assert kernel([x, x], [y, y]).data == want


@pytest.mark.parametrize("width", [1, 2, 5, 11])
def test_each_column_is_read_from_its_place(width, lanes):
    used = [k for k in range(width) if k != 6]
    kernel = compiled(lambda p, row: sum(p[k] * row[k] for k in used) * row[0], width)
    for rows in (1, 7, 32, 45):
        x = np.random.default_rng(rows).integers(0, 1000, (rows, width)) * 1.0
        want = x[:, 0] @ x / rows * np.isin(range(width), used)
        assert kernel(np.ones(width), x)[1].tolist() == want.tolist()


def dot(*operands):
    weights, values, bias = DOT.split(operands)
    return ag.dot(weights, values, *bias)


def random_circuit(seed):
    """A function of three parameters and two numbers. Each gate has its turn as the seed grows."""
    rng = random.Random(seed)
    table = [*GATES.values(), DOT]
    chosen = [table[(3 * seed + k) % len(table)] for k in range(3)]
    chosen += rng.choices(table, k=5) + rng.choices([gates.add, gates.mul, gates.sub, DOT], k=5)
    rng.shuffle(chosen)
    constants = rng.choices([0.0, 1.0, -1.0, 2.0, 0.5], k=2)
    wiring = [
        (gate, rng.choices(range(7 + k), k=len(gate.derivatives) or rng.randint(2, 9)))
        for k, gate in enumerate(chosen)
    ]

    def function(params, x, y, made=None):
        """`made` shares the nodes that depend on no row, as the compiler does."""
        wires, made = [*params, x, y, *constants], {} if made is None else made
        for k, (gate, sources) in enumerate(wiring):
            operands = [wires[source] for source in sources]
            key = k, *map(id, operands)
            if key not in made:
                made[key] = (dot if gate is DOT else gate)(*operands), operands
            wires.append(made[key][0])
        # Every gate's output counts, and by a weight that moves, so the gradient is seldom 0.
        return sum(wire * params[k % 3] for k, wire in enumerate(wires[7:]))

    return function


def check_circuit(seed):
    function, rng = random_circuit(seed), np.random.default_rng(seed)
    kernel, carried = compiled(function, 3), 0
    for rows, draw in [
        (1, lambda *shape: rng.normal(size=shape)),
        (37, lambda *shape: rng.uniform(0.1, 2, shape)),
        (5, lambda *shape: rng.integers(-1, 3, shape) * 1.0),  # ties, kinks and poles
        (1, lambda *shape: rng.choice(EDGES, shape)),
    ]:
        theta, data, made = draw(3), draw(2, rows), {}
        want, slopes = eager(lambda *wires, made=made: function(*wires, made), theta, *data)
        loss, gradient = kernel(theta, *data)
        # Terms may cancel, so the error is measured against the largest number in the circuit.
        numbers = np.abs([getattr(node, "data", node) for node, _ in made.values()] + slopes)
        scale = numbers[np.isfinite(numbers)].max(initial=0)
        carried += bool(np.isfinite(slopes).all() and np.all(slopes))
        np.testing.assert_allclose([loss, *gradient], [want, *slopes], 1e-12, 1e-14 * scale)
    return carried


@pytest.mark.parametrize("first", [0, 10])
def test_random_circuits(first, lanes, monkeypatch):
    if first:  # as in a circuit too large for straight-line code
        monkeypatch.setattr(schedule, "MAX_STRAIGHT", 0)
    carried = [check_circuit(seed) for seed in range(first, first + 10)]
    assert sum(carried) >= 15  # of 40 draws have a finite gradient with no 0 in it


@pytest.mark.parametrize("seed", range(3))
def test_layers_of_any_width(seed, lanes):
    """Sums run in tiles. Each layer is used twice, and the last branch needs the careful code."""
    rng = np.random.default_rng(seed)
    width = int(rng.integers(3, 6)) + 3 * seed

    def function(params, x, y):
        h = [x * k + y for k in range(width)]
        rows = [params[k * (width + 1) :][: width + 1] for k in range(width)]
        for activation in (ag.tanh, ag.relu):
            h = [activation(ag.dot(row[1:], h, row[0])) for row in rows]
        return sum(h) + ag.where(x > 0, ag.sqrt(x * (1 + h[0])), 0.0)

    theta = rng.normal(0, 0.4, width * (width + 1))
    kernel = compiled(function, len(theta))
    for low, rows in [(0.1, 1), (0.1, 41), (-1, 33)]:
        data = rng.uniform(low, 1, (2, rows))
        (loss, gradient), (want, slopes) = kernel(theta, *data), eager(function, theta, *data)
        np.testing.assert_allclose([loss, *gradient], [want, *slopes], 1e-12, 1e-15, False)


@pytest.mark.parametrize("inputs, units", [(5, 7), (8, 6), (17, 4), (3, 19), (13, 25), (30, 2)])
def test_a_layers_gradient_in_every_shape_of_tile(inputs, units, lanes):
    """The layer is used twice, so each of its means has two terms. NumPy by hand is the oracle."""
    rng = np.random.default_rng(inputs)
    W, v = ag.Tensor(rng.normal(size=(units, inputs))), rng.normal(size=units)

    def function(x):
        return sum(ag.sqrt((W @ half).relu()) @ v for half in x)  # it needs the careful code

    kernel = ag.jit(lambda x: sum((W @ half) ** 2 @ v for half in x), [W]), ag.jit(function, [W])
    for rows in (1, 5, 16, 37, 200):
        X = rng.normal(size=(rows, 2, inputs))
        Z = X @ W.data.T
        slopes = 2 * Z, np.where(Z > 0, 0.5 / np.sqrt(abs(Z)), 0)
        for one, slope in zip(kernel, slopes):
            want = np.einsum("rtu,rti->ui", slope * v, X).ravel() / rows
            np.testing.assert_allclose(one.value_and_grad(W.data.ravel(), X)[1], want, 1e-9, 1e-11)


def test_any_batch_size_and_no_padding_leaks(lanes):
    """A zero in a padding lane would make both the log and the division blow up."""

    def function(params, x):
        return ag.log(params[0] * x) + params[1] / x

    kernel = compiled(function, 2)
    for rows in [*range(1, 36), 63, 64, 65]:
        around = np.full(rows + 80, NAN)
        x = around[40:-40]
        x[:] = np.linspace(1, 2, rows)
        (loss, gradient), (want, slopes) = kernel([2.0, 3.0], x), eager(function, [2.0, 3.0], x)
        np.testing.assert_allclose([loss, *gradient], [want, *slopes], rtol=1e-14)


def test_an_infinite_last_row_stays_infinite(lanes):
    loss, gradient = compiled(lambda p, x: p[0] * x, 1)([1.0], [1.0, 2.0, INF])
    assert (loss, *gradient) == (INF, INF)


def test_untaken_branch_leaks_no_nan_and_leaves_the_bits_alone(lanes):
    kernel = compiled(lambda p, x: ag.where(p[0] * x > 0, ag.sqrt(p[0] * x), 2 * p[0] * x), 1)
    positive = np.linspace(1, 2, 50)
    before = kernel([1.0], positive)
    assert kernel([-4.0], [1.0]) == (-8.0, [2.0])
    assert kernel([1.0], positive) == before


def test_sums_keep_their_order_so_that_ties_stay_ties(lanes):
    """0.1·3 − 0.1·3 is 0, where ReLU has no slope. A fused multiply-add would leave 1e-17."""
    kernel = compiled(lambda p, x: ag.dot(p, [x, -x, x, -x]).relu(), 4)
    loss, gradient = kernel([0.1, 0.1, 0.7, 0.7], [3.0, -3.0, 0.3])
    assert loss == 0 and not gradient.any()


def test_bits_do_not_depend_on_the_number_of_cores(monkeypatch):
    x = np.random.default_rng(0).normal(size=200_003)
    results = set()
    for count in (1, 2, 2, 5):
        monkeypatch.setattr(workers, "cores", lambda count=count: count)
        kernel = compiled(lambda p, x: ag.tanh(p[0] * x + p[1]) ** 2, 2)
        loss, gradient = kernel([0.3, 0.1], x)
        results.add((loss, *gradient))
    h = np.tanh(0.3 * x + 0.1)
    slope = 2 * h * (1 - h * h)
    (result,) = results
    np.testing.assert_allclose(result, [np.mean(h * h), np.mean(slope * x), slope.mean()], 1e-12)
