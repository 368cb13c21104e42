import math
from collections import namedtuple

import numpy as np
import pytest
import scipy.optimize

from gradwire import autograd as ag
from gradwire.autograd import Tensor, Value, grad


def forward(f):
    return lambda x: ag.jvp(f, (x,), (x * 0 + 1,))[1]


MODES = [grad, forward, ag.jacobian]


@pytest.mark.parametrize("outer", MODES)
@pytest.mark.parametrize("inner", MODES)
@pytest.mark.parametrize("number", [float, np.array])
def test_levels_do_not_confuse_their_variables(outer, inner, number):
    assert outer(lambda x: x * inner(lambda y: x + y)(number(1.0)))(number(1.0)) == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(x))(number(3.0)) == 6
    assert outer(lambda x: x * inner(lambda y: x)(x))(number(3.0)) == 0
    assert outer(inner(outer(lambda x: x**4)))(number(2.0)) == 48


@pytest.mark.parametrize("outer", MODES)
def test_forward_mode_nests_through_array_operations(outer):
    def f(x):
        return ag.logsumexp(ag.stack([x, x * x, ag.sin(x)])[[0, 1, 1, 2]].cumsum())

    assert outer(forward(forward(f)))(0.4) == pytest.approx(grad(grad(grad(f)))(0.4))


def test_any_order():
    f = ag.sin
    for order in range(1, 7):
        f = grad(f)
        assert f(0.3) == pytest.approx(math.sin(0.3 + order * math.pi / 2))


def test_containers_in_and_out():
    Pair = namedtuple("Pair", "a b")
    params = {"w": np.array([1, 2]), "rest": [3, Pair(4.0, np.float32(5))]}

    def f(scale, p, power=1):
        return scale * (p["w"].sum() * p["rest"][0] + p["rest"][1].a ** power)

    value, (by_scale, by_params) = ag.value_and_grad(f, (0, 1))(2, params, power=2)
    assert (value, by_scale, by_params["rest"]) == (50, 25, [6, Pair(16, 0)])
    assert type(value) is type(by_scale) is float and by_params["w"].tolist() == [6, 6]
    assert ag.jacobian(lambda p: {"y": [p[0] * p[1], 7]})([2, 3]) == {"y": [[3, 2], [0, 0]]}
    assert ag.hessian(lambda x, y: x * x * y, (0, 1))(1, 3) == ((6, 2), (2, 0))
    assert ag.jvp(lambda p: [p["a"] * p["b"], 1], [{"a": 2, "b": 3}], [{"b": 0, "a": 1}])[1] == [
        3,
        0,
    ]


def test_given_nodes_the_result_is_a_node():
    x, t = Value(2.0), Tensor([1.0, 2.0])
    (grad(lambda x: x**3)(x) + ag.jacobian(lambda t: t**3)(t).sum()).backward()
    assert x.grad == 12 and t.grad.tolist() == [6, 12]
    with ag.no_grad():
        assert grad(lambda x: x**3)(x) == 12


def test_scipy_takes_them_directly():
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start = np.array([-1.2, 1.0, 0.5])
    np.testing.assert_allclose(ag.hessian(rosenbrock)(start), scipy.optimize.rosen_hess(start))
    found = scipy.optimize.minimize(
        ag.value_and_grad(rosenbrock),
        start,
        jac=True,
        hess=ag.hessian(rosenbrock),
        method="trust-exact",
    )
    np.testing.assert_allclose(found.x, 1, atol=1e-5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: grad(lambda x: x)(np.ones(2)), r"shape \(2,\).*jacobian"),
        (lambda: grad(lambda x: None)(1.0), "returned None"),
        (lambda: grad(lambda x: x, 1)(1.0), "argnums=1"),
        (lambda: grad(lambda x: x)("1"), "real number"),
        (lambda: ag.jvp(ag.sin, 1.0, 1.0), "tuples"),
        (lambda: ag.jvp(ag.sin, (np.ones(2),), (np.ones(3),)), r"\(2,\).*\(3,\)"),
    ],
)
def test_misuse_is_named(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt()


@pytest.mark.parametrize("slope", [lambda x: 2.001 * x, lambda x: 0.0, lambda x: x * math.nan])
@pytest.mark.parametrize("x", [3.0, 1e-3, 1e6])
def test_gradcheck_catches_a_wrong_gate(slope, x):
    wrong = ag.Gate("square", "x²", lambda x: x * x, derivatives=[lambda x, out: slope(x)])
    point = {"fine": 1.0, "w": np.array([[0.0, x]])}
    with pytest.raises(ag.GradientError, match=r"argument 0\['w'\], element \[0, 1\]"):
        ag.gradcheck(lambda p: p["fine"] + wrong(p["w"]).sum(), point)


@pytest.mark.parametrize(
    ("f", "x"),
    [
        (ag.log, 1e-9),
        (ag.exp, 50.0),
        (ag.relu, 1e-7),
        (lambda x: 1e7 + ag.sin(x), 1.0),
        (ag.tanh, np.ones(2, np.float32)),
    ],
)
def test_gradcheck_passes_right_gradients_at_awkward_points(f, x):
    assert ag.gradcheck(f, x)


def test_a_jacobian_too_large_for_one_pass():
    x = np.linspace(-1, 1, 1100)
    expected = np.tril(np.ones((1100, 1100))) * np.cos(x)
    np.testing.assert_allclose(ag.jacobian(lambda x: ag.sin(x).cumsum())(x), expected, atol=1e-15)


def test_an_infinite_slope_stays_in_its_own_row_of_a_jacobian():
    found = ag.jacobian(ag.sqrt)(np.array([0, 1, 4, 16], np.float32))
    np.testing.assert_array_equal(
        found, np.diag(np.float32([np.inf, 0.5, 0.25, 0.125])), strict=True
    )
