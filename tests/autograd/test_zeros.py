"""Only a branch that was not taken is an exact zero, by every route to a derivative."""

import math
import random

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value
from gradwire.autograd.backward import all_gradients
from gradwire.autograd.plumbing.passes import Pass

nan = math.nan


def by_backward(f, x):
    f(x).backward()
    return x.grad


def by_forward_mode(f, x, nested=False):
    point = x if nested else x.data
    slopes = [ag.jvp(f, (point,), (e.reshape(x.shape),))[1] for e in np.eye(np.size(x.data))]
    return np.reshape([slope.item() if nested else slope for slope in slopes], x.shape)


ROUTES = {
    "backward": by_backward,
    "gradients": lambda f, x: ag.gradients(f(x), [x])[0],
    "graph": lambda f, x: ag.gradients(f(x), [x], create_graph=True)[0].data,
    "jacobian": lambda f, x: ag.jacobian(lambda x: ag.stack([f(x)] * 5))(x.data)[3],
    "forward": by_forward_mode,
    "forward graph": lambda f, x: by_forward_mode(f, x, nested=True),
}
routes = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)

NOT_TAKEN = [
    (lambda x: ag.where(x > 0, ag.sqrt(x), 2 * x), -4, 2),
    (lambda x: ag.where(x > 0, ag.exp(ag.sqrt(x) * x) + 1, 2 * x), -4, 2),
    (lambda x: ag.sqrt(ag.relu(x)), -1, 0),
    (lambda x: ag.relu(ag.sqrt(x) - 1), 0, 0),
    (lambda x: ag.maximum(ag.log(x), -5), 0, 0),
    (lambda x: ag.sqrt(ag.minimum(x, 0)), 1, 0),
    (lambda x: ag.log(ag.clip(x, 0, 1)), -2, 0),
    (lambda x: 0 * ag.sqrt(x) + x, 0, 1),
    (lambda x: ag.sqrt(x * 0) + x, 3, 1),
    (lambda x: ag.sqrt(x) * type(x)(0.0, requires_grad=False), 0, 0),
    (lambda x: ag.sqrt(x) * (x > 1), 0, 0),
    (lambda x: ag.dot([ag.sqrt(x), x], [0, 3]), 0, 3),
    (lambda x: ag.sqrt(x) ** 0, 0, 0),
    (lambda x: x**0, 0, 0),
    (lambda x: x**2, 0, 0),
    (ag.sigmoid, 1000, 0),
    (ag.sigmoid, -1000, 0),
    (ag.tanh, 400, 0),
]
ARITHMETIC = [  # each has a finite derivative, which a zero that beat inf would get wrong
    (lambda x: ag.sqrt(x) ** 2, 0, 1),
    (lambda x: ag.log(1 + ag.exp(x)), 800, 1),
    (lambda x: ag.sqrt(x) * ag.sqrt(x), 0, 1),
    (lambda x: (x * x * x) ** (1 / 3), 0, 1),
    (lambda x: ag.exp(ag.log(x)), 0, 1),
    (lambda x: ag.cos(ag.sqrt(x)), 0, -0.5),
    (lambda x: ag.log(ag.sigmoid(x)), -1000, 1),
    (lambda x: ag.dot([ag.sqrt(x)], [ag.sqrt(x)]), 0, 1),
    (lambda x: 1 / (1 / x), 0, 1),
]
M = np.array([[1.0, 0.0], [2.0, 0.0]])
ARRAYS_NOT_TAKEN = [
    (lambda x: ag.log(x)[0], [2, 0], [0.5, 0]),
    (lambda x: ag.log(x)[[0, 0]].sum(), [2, 0], [1, 0]),
    (lambda x: (3 * ag.sqrt(x)).reshape(2, 1).T.tanh()[0, 1:].mean() * 0, [0, 0], [0, 0]),
    (lambda x: ag.sqrt(x).max(), [4, 0], [0.25, 0]),
    (lambda x: ag.sqrt(x).cumsum()[0], [4, 0], [0.25, 0]),
    (lambda x: ag.where(x > 0, ag.sqrt(x), 2 * x).sum(), [4, -4], [0.25, 2]),
    (lambda x: ag.sqrt(ag.relu(x)).sum(), [4, -1], [0.25, 0]),
    (lambda x: (ag.sqrt(x) * np.array([2, 0])).sum(), [4, 0], [0.5, 0]),
    (lambda x: ag.sqrt(x) @ np.array([2.0, 0.0]), [4, 0], [0.5, 0]),
    (lambda x: ag.sqrt(M.T @ x).sum(), [2, 1], [0.25, 0.5]),
    (lambda x: (np.array([[1, 2], [nan, np.inf]]) @ x)[0], [1, 1], [1, 2]),
    (lambda x: ag.einsum("i,j->ij", ag.sqrt(x), x)[0, 0], [4, 0], [3, 0]),
    (lambda x: ag.log(x).reshape(2, 1).logsumexp(1)[0], [2, 0], [0.5, 0]),
    (lambda x: ag.stack([x, ag.sqrt(-x)]).var(1)[0], [1, 3], [-1, 1]),
    (lambda x: ag.sqrt(ag.pad(x, 1)).sum(), [4, 1], [0.25, 0.5]),
    (lambda x: ag.tril(ag.sqrt(x).reshape(1, 2)).sum(), [4, 0], [0.25, 0]),
    (lambda x: ag.log(ag.softmax(x))[0], [0, -1000], [0, 0]),
    (lambda x: ag.sqrt(x[1].to_value().relu()) + x[0], [1, -1], [1, 0]),
    (ag.std, [3, 3], [0, 0]),
    (ag.norm, [0, 0], [0, 0]),
    (lambda x: ag.norm(x, 3), [0, 0], [0, 0]),
]
ARRAYS_ARITHMETIC = [
    (lambda x: ag.sqrt(x) @ ag.sqrt(x), [0, 1], [1, 1]),
    (lambda x: (x @ (x * x)) ** (1 / 3), [0], [1]),
    (lambda x: ag.log(1 + np.array([np.inf]) @ x.exp()), [1], [1]),
    (lambda x: ag.log(1 + ag.exp(x[:1]) @ x[1:]), [800, 2], [1, 0.5]),
    (lambda x: ag.log(ag.softmax(x))[1], [0, -1000], [-1, 1]),
    (lambda x: ag.norm(ag.sqrt(x)), [0, 1], [0.5, 0.5]),
    (lambda x: ag.sqrt(x).prod(), [0, 0], [0, 0]),
    (lambda x: (ag.sqrt(x) ** 2)[:2].sum(), [0, 1, 0], [1, 1, 0]),
]


@routes
@pytest.mark.parametrize("kind", [Value, Tensor])
@pytest.mark.parametrize(("f", "x", "slope"), NOT_TAKEN)
def test_a_branch_not_taken_sends_nothing(route, kind, f, x, slope):
    assert route(f, kind(x)) == slope


@routes
@pytest.mark.parametrize(("f", "x", "slope"), ARRAYS_NOT_TAKEN)
def test_an_element_not_taken_sends_nothing(route, f, x, slope):
    np.testing.assert_allclose(route(f, Tensor(x)), slope, atol=1e-15)


def right_or_nan(found, slope):
    return (np.isnan(found) | np.isclose(found, slope)).all()


@routes
@pytest.mark.parametrize("kind", [Value, Tensor])
@pytest.mark.parametrize(("f", "x", "slope"), ARITHMETIC)
def test_a_zero_from_arithmetic_gives_no_wrong_number(route, kind, f, x, slope):
    assert right_or_nan(route(f, kind(x)), slope)


@routes
@pytest.mark.parametrize(("f", "x", "slope"), ARRAYS_ARITHMETIC)
def test_a_zero_in_an_array_gives_no_wrong_number(route, f, x, slope):
    assert right_or_nan(route(f, Tensor(x)), slope)


@pytest.mark.parametrize("point", [float, np.array])
def test_second_derivatives(point):
    def second(f, x):
        return ag.grad(ag.grad(f))(point(x))

    assert second(lambda x: x**2, 0.0) == 2
    assert second(lambda x: ag.where(x > 0, ag.sqrt(x), x**3), -4.0) == -24
    assert second(lambda x: ag.where(x > 0, x**1.5, x * x) ** 2, 0.0) == 0
    assert second(lambda x: ag.sqrt(ag.relu(x)), -1.0) == 0
    hessian = ag.hessian(lambda x: ag.log(x)[0] ** 2)(np.array([1.0, 0.0]))
    assert hessian.tolist() == [[2, 0], [0, 0]]


def test_a_zero_in_the_seed_is_not_taken():
    slopes = ag.jacobian(ag.sqrt)(np.array([0.0, 4.0, 1.0, 1.0]))
    assert slopes.tolist() == np.diag([np.inf, 0.25, 0.5, 0.5]).tolist()


def test_dropout_and_layers_leak_no_nan():
    np.random.seed(0)
    x = Tensor(np.zeros(50))
    nn.Dropout(0.5)(ag.sqrt(x)).sum().backward()
    assert set(x.grad) == {0.0, np.inf}
    layer = nn.Linear(2, 1)
    layer(np.array([[1.0, 2.0], [nan, nan]]))[0].sum().backward()
    assert layer.weight.grad.tolist() == [[1, 2]]


def test_a_pass_tells_a_branch_not_taken_from_a_zero():
    x = Tensor([4.0, -4.0])
    root = ag.sqrt(x)
    chosen = ag.where(x > 0, root, x * 0)
    found = Pass(chosen.sum())
    assert found.share(root, 0).tolist() == [0.25, 0]
    assert found.taken(chosen, 2) and not found.taken(chosen.inputs[2], 0)


def random_circuit(seed):
    """A function of three numbers, through gates that keep it finite and far from flat."""
    rng = random.Random(seed)
    plan = [(rng.choice([*ag.GATES.values(), None]), rng.random()) for _ in range(12)]

    def f(*inputs):
        nodes = list(inputs)
        for gate, draw in plan:
            pick = random.Random(draw)
            if gate is None:
                out = ag.dot(pick.choices(nodes, k=2), [nodes[-1], 2.0], pick.choice(nodes))
            else:
                operands = [nodes[-1], *pick.choices([*nodes, 2.0], k=len(gate.derivatives) - 1)]
                operands = [0.5 + 0.4 * ag.sin(x * (i + 1)) for i, x in enumerate(operands)]
                out = gate(*pick.sample(operands, len(operands)))
            nodes.append(out + 0.3 * pick.choice(nodes))
        return nodes[-1] * nodes[-2] + sum(nodes)

    return f, [rng.gauss(0, 1) for _ in range(3)]


@pytest.mark.parametrize("seed", range(60))
def test_all_routes_agree_on_random_circuits_that_carry_gradients(seed):
    f, point = random_circuit(seed)
    values, tensors = list(map(Value, point)), list(map(Tensor, point))
    expected = ag.gradients(f(*values), values)
    assert all(1e-9 < abs(slope) < math.inf for slope in expected) and ag.gradcheck(f, *point)
    found = all_gradients(f(*values))
    assert sum(map(bool, found.values())) > len(found) / 2
    for inputs in (values, tensors):
        graph = [slope.item() for slope in ag.gradients(f(*inputs), inputs, create_graph=True)]
        np.testing.assert_allclose([graph, ag.gradients(f(*inputs), inputs)], [expected] * 2, 1e-9)
    assert ag.jvp(f, point, [1.0, 2.0, 3.0])[1] == pytest.approx(np.dot(expected, [1, 2, 3]))


@pytest.mark.parametrize("seed", range(60))
def test_arrays_and_graphs_take_the_same_branches_as_floats(seed):
    """At points where zeros, infinities and NaNs arise, beside a path that always carries."""
    rough = [ag.sqrt, ag.log, ag.relu, ag.maximum, ag.minimum, ag.exp, ag.clip, ag.where]
    rough += [ag.GATES[name] for name in ("mul", "add", "sub", "div")]

    def f(x, y):
        rng, nodes = random.Random(seed), [x, y]
        for gate in rng.choices(rough, k=6):
            count = 3 if gate is ag.clip else len(gate.derivatives)
            operands = [nodes[-1], *rng.choices([*nodes, 0.0, 1.0], k=count - 1)]
            nodes.append(gate(*rng.sample(operands, count)))
        return nodes[-1] + 7 * x

    points = [(x, y) for x in (-1.0, 0.0, 2.0) for y in (-1.0, 0.0, 2.0)]
    expected = [ag.grad(f, (0, 1))(*point) for point in points]
    assert np.count_nonzero(expected) >= len(points)
    graphs = [ag.grad(f, (0, 1))(*map(Value, point)) for point in points]
    np.testing.assert_allclose([[slope.data for slope in pair] for pair in graphs], expected)
    columns = [Tensor(column) for column in zip(*points)]
    plain = ag.gradients(f(*columns).sum(), columns)
    graphs = [slope.data for slope in ag.gradients(f(*columns).sum(), columns, True)]
    np.testing.assert_allclose([plain, graphs], [np.transpose(expected)] * 2)
