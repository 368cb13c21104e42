"""Every row of the gate table against mpmath, and Value against Tensor at the edge points."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gradwire import autograd as ag
from gradwire.autograd import GATES, Tensor, Value, gates

inf, nan = math.inf, math.nan

# fmt: off
EXACT = {
    "add": lambda x, y: x + y, "sub": lambda x, y: x - y, "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y, "pow": lambda x, y: x**y, "neg": lambda x: -x, "abs": abs,
    "exp": mp.exp, "log": mp.log, "sqrt": mp.sqrt, "sin": mp.sin, "cos": mp.cos, "tanh": mp.tanh,
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)), "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, slope: x if x > 0 else slope * x,
    "softplus": lambda x: mp.log1p(mp.exp(x)), "softsign": lambda x: x / (1 + abs(x)),
    "gelu": lambda x: x * mp.ncdf(x), "maximum": max, "minimum": min,
    "clip": lambda x, low, high: min(max(x, low), high), "where": lambda t, x, y: x if t else y,
    "less": lambda x, y: x < y, "less_equal": lambda x, y: x <= y,
    "greater": lambda x, y: x > y, "greater_equal": lambda x, y: x >= y,
    "equal": lambda x, y: x == y, "not_equal": lambda x, y: x != y,
    "chain": lambda x, y: x * y, "identity": lambda x: x, "sign": mp.sign,
    "sech2": lambda x: mp.sech(x) ** 2, "normal_cdf": mp.ncdf, "normal_pdf": mp.npdf,
    "log_base": mp.log, "shift": lambda x: x,
    "tan": mp.tan, "arcsin": mp.asin, "arccos": mp.acos, "arctan": mp.atan, "sinh": mp.sinh,
    "cosh": mp.cosh, "expm1": mp.expm1, "log1p": mp.log1p, "log2": lambda x: mp.log(x, 2),
    "log10": mp.log10, "logaddexp": lambda x, y: mp.log(mp.exp(x) + mp.exp(y)),
}
# fmt: on
POSITIVE = {"pow", "log", "sqrt", "log_base", "log1p", "log2", "log10"}
WITHIN_ONE = {"arcsin", "arccos"}
DIFFERENTIABLE = [name for name, gate in GATES.items() if gate not in gates.COMPARISONS]


def run(function, kind, point):
    """The output and the gradients, as floats."""
    inputs = [kind(x) for x in point]
    output = function(*inputs)
    output.backward()
    return [output.item(), *[float(x.grad) for x in inputs]]


def exact(name, point, *by):
    with mp.workdps(200):
        orders = [by.count(i) for i in range(len(point))]
        return float(mp.diff(lambda *x: mp.mpf(EXACT[name](*x)), point, orders))


@pytest.mark.parametrize("name", GATES)
@given(st.lists(st.floats(0.01, 25) | st.floats(-25, -0.01), min_size=3, max_size=3))
def test_value_and_two_derivatives_match_mpmath(name, numbers):
    gate = GATES[name]
    point = numbers[: len(gate.derivatives)]
    point[0] = abs(point[0]) if name in POSITIVE else point[0]
    point[0] = point[0] / 25.1 if name in WITHIN_ONE else point[0]
    assume(len(set(point)) == len(point))

    def close(*by):
        return pytest.approx(
            exact(name, point, *by), rel=1e-11, abs=1e-200 if len(by) < 2 else 1e-15
        )

    assert gate(*point) == close()
    for kind in (Value, Tensor) if name in DIFFERENTIABLE else (Value,):
        assert run(gate, kind, point) == [close(), *map(close, range(len(point)))]
        inputs = [kind(x) for x in point]
        for i, slope in enumerate(ag.gradients(gate(*inputs), inputs, create_graph=True)):
            second = [float(x) for x in ag.gradients(slope, inputs)]
            assert second == [close(i, j) for j in range(len(point))]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_every_route_agrees_at_the_edges(name):
    gate = GATES[name]
    edges = [0.0, 1.0, -1.0, inf, -inf, nan, -0.0, 0.5, 2.0, -8.0, 1000.0, -1000.0, 1e300, 1e-300]
    arity = len(gate.derivatives)
    points = list(itertools.product(edges[: 6 if arity == 3 else None], repeat=arity))
    expected = np.array([run(gate, Value, point) for point in points]).T

    columns = [Tensor(column) for column in zip(*points)]
    output = gate(*columns)
    output.backward(np.ones(len(points)))
    np.testing.assert_allclose([output.data, *[x.grad for x in columns]], expected, 1e-13)
    slopes = ag.gradients(output, columns, create_graph=True, upstream=np.ones(len(points)))
    np.testing.assert_allclose([x.data for x in slopes], expected[1:], 1e-13)

    for point, row in zip(points, expected.T):
        for i, kind in itertools.product(range(arity), (Value, Tensor)):  # the others as constants
            x = kind(point[i])
            output = gate(*point[:i], x, *point[i + 1 :])
            found = ag.gradients(output, [x])[0], ag.gradients(output, [x], True)[0].data
            np.testing.assert_allclose([output.data, *found], row[[0, i + 1, i + 1]], 1e-13)


@pytest.mark.parametrize("kind", [Value, Tensor])
@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (ag.relu, [0], [0, 0]),
        (abs, [0], [0, 0]),
        (ag.maximum, [1, 1], [1, 0.5, 0.5]),
        (ag.minimum, [1, 1], [1, 0.5, 0.5]),
        (lambda x: ag.maximum(x, x), [7], [7, 1]),
        (lambda *x: ag.max(x), [3, 3, 1], [3, 0.5, 0.5, 0]),
        (lambda x: ag.clip(x, 0, 1), [0], [0, 1]),
        (lambda x: ag.clip(x, 0, 1), [1], [1, 1]),
        (lambda x: x**0, [0], [1, 0]),
        (pow, [0, 2], [0, 0, 0]),
        (pow, [3, 2], [9, 6, 9 * math.log(3)]),
        (lambda x: 3**x, [2], [9, 9 * math.log(3)]),
        (ag.sqrt, [0], [0, inf]),
        (lambda x: x ** (1 / 3), [-8], [nan, nan]),
        (ag.log, [0], [-inf, inf]),
        (lambda x: 1 / x, [0], [inf, -inf]),
        (ag.exp, [1000], [inf, inf]),
        (ag.sigmoid, [1000], [1, 0]),
        (ag.sigmoid, [-1000], [0, 0]),
        (ag.sigmoid, [40], [1, 4.248354255291589e-18]),
        (ag.tanh, [20], [1, 1.6993417021166356e-17]),
        (ag.tanh, [400], [1, 0]),
        (ag.softplus, [1000], [1000, 1]),
        (lambda x: ag.maximum(0, x), [nan], [nan]),
        (lambda x: ag.maximum(x, 0), [nan], [nan]),
        (lambda x: ag.minimum(0, x), [nan], [nan]),
        (ag.relu, [nan], [nan]),
        (lambda x: ag.where(x > 0, ag.sqrt(x), 2 * x), [-4], [-8, 2]),
        (lambda x: 0 * ag.sqrt(x), [0], [0, 0]),
        (lambda *x: ag.softmax(x)[0], [40, 0], [1, 4.248354255291589e-18, -4.248354255291589e-18]),
        (lambda *x: ag.log_softmax(x)[1], [0, -1000], [-1000, -1, 1]),
        (lambda *x: ag.softmax(x)[0], [1, 1, -inf], [0.5, 0.25, -0.25, 0]),
        (lambda *x: ag.logsumexp(x), [1000, 1000], [1000 + math.log(2), 0.5, 0.5]),
        (lambda *x: ag.logsumexp(x), [-inf, -inf], [-inf]),
    ],
)
def test_edge_points(function, point, expected, kind):
    np.testing.assert_allclose(run(function, kind, point)[: len(expected)], expected, 1e-14)


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_log_softmax_keeps_the_winners_tiny_gradient(kind):
    tiny = 4.248354255291589e-18
    np.testing.assert_allclose(
        run(lambda *x: ag.log_softmax(x)[0], kind, [40, 0])[1:], [tiny, -tiny]
    )


@pytest.mark.parametrize(
    "name", "exp log sqrt sin cos tanh sigmoid relu leaky_relu softplus softsign gelu".split()
)
def test_spellings(name):
    spellings = [getattr(ag, name), lambda x: getattr(x, name)(), getattr(np, name, None)]
    results = [run(f, kind, [0.7]) for f in spellings if f for kind in (Value, Tensor)]
    np.testing.assert_allclose(results, [results[0]] * len(results), 1e-14)
    assert getattr(ag, name)(np.array([0.7], "f")).dtype == np.float32
    assert getattr(ag, name)([Value(0.7)])[0].data == results[0][0]


def test_a_users_gate_serves_values_tensors_and_higher_orders():
    erf = ag.Gate(
        "erf", "erf", math.erf, derivatives=[lambda x, out: 2 / math.sqrt(math.pi) * ag.exp(-x * x)]
    )
    assert ag.gradcheck(erf, 0.3) and ag.gradcheck(erf, np.array([[0.3, -1.0]]))
    assert ag.gradcheck(ag.grad(erf), 0.3)
    assert "erf" not in GATES
    with pytest.raises(TypeError, match="takes 1 input"):
        erf(Value(1), Value(2))
    with pytest.raises(TypeError, match="one derivative for each"):
        ag.Gate("erf", "erf", math.erf)


def test_the_normal_cdf_of_arrays_is_exact_between_its_table_entries():
    x = np.random.default_rng(0).uniform(-12, 12, 20_000)
    expected = [0.5 * math.erfc(-number / math.sqrt(2)) for number in x]
    np.testing.assert_allclose(ag.GATES["normal_cdf"](x), expected, rtol=1e-13)
