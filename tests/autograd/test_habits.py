"""Habits brought from micrograd, NumPy and PyTorch give the right result or name the remedy."""

import copy
import math
import threading

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.autograd import Tensor, Value


@pytest.mark.parametrize("cleared", [0, 0.0, None])
def test_every_backward_pass_takes_a_cleared_gradient(cleared):
    x = Value(3.0)
    for result in (x * x, Tensor(3.0) * x * 2, ag.where(x > 0, x * x, ag.sqrt(-x))):
        x.grad = cleared
        result.backward()
        assert x.grad == 6.0
    y = x * x
    x.grad, y.grad = cleared, 1.0
    y._backward()
    assert x.grad == 6.0


def test_threads_that_share_a_leaf_lose_no_gradient():
    w = Tensor(np.zeros(100_000))
    loss = w.sum()

    def work():
        for _ in range(150):
            loss.backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (w.grad == 600).all()


def test_a_leaf_that_was_frozen_in_the_forward_pass_gets_no_part_of_a_gradient():
    critic, x = Tensor([2.0], requires_grad=False), Tensor([3.0])
    loss = (critic * x + critic * critic).sum() + Tensor([critic, x]).sum()
    critic.requires_grad = True
    loss.backward()
    assert (critic.grad.tolist(), x.grad.tolist()) == ([0.0], [3.0])


def test_forward_mode_joins_moving_and_fixed_parts():
    def joined(a, x):
        return ag.concatenate([ag.stack([a * a, 7.0, x[0]]), [1.0], x])

    _, moved = ag.jvp(joined, (3.0, np.ones(2)), (1.0, np.array([2.0, 5.0])))
    assert moved.tolist() == [6, 0, 2, 0, 2, 5]
    assert ag.grad(lambda a: ag.jvp(joined, (a, np.ones(2)), (a, np.ones(2)))[1].sum())(3.0) == 12


def test_forward_mode_on_large_arrays_keeps_the_tangents_that_are_results():
    def f(x):
        square = x * x
        return x, square, (square * square + x).sum()

    ones = np.ones(20_000)
    first, second, third = ag.jvp(f, (2 * ones,), (ones,))[1]
    assert (first == 1).all() and (second == 4).all() and third == 33 * len(ones)


def test_a_tensor_made_of_nodes_keeps_their_gradients():
    a, b, row = Value(1.0), Value(2.0), Tensor([3.0, 4.0])
    weights = np.array([[1.0, 2.0], [3.0, 4.0]])
    for nodes, wanted in (([[a, b], [b, 5]], [1, 5]), ([[a, b], row], [1, 2])):
        assert ag.gradients((Tensor(nodes) * weights).sum(), [a, b]) == wanted
    stacked = ag.stack([a, b])
    assert ag.gradients(Tensor(stacked).sum(), [stacked])[0].tolist() == [1, 1]
    assert ag.gradients(Tensor([a, b]) @ row, [a, b]) == [3, 4]
    assert ag.gradients(Tensor(a) * 2, [a]) == [2]
    for leaf in (Tensor([row.detach()]), Tensor(row.detach())):
        leaf.sum().backward()
        assert leaf.gate is None and leaf.grad.sum() == 2


def test_a_transform_of_an_array_of_values_keeps_their_graph():
    a = Value(2.0)
    slopes = ag.grad(lambda v: (v**3).sum())(np.array([a, 1.0]))
    assert ag.gradients(slopes.sum(), [a]) == [12.0]


def test_a_shallow_copy_keeps_its_own_gradient():
    x = Tensor([1.0, 2.0])
    x.grad = [1.0, 1.0]
    twin = copy.copy(x)
    x[0].backward()
    x.grad[1] = 7
    assert twin.grad.tolist() == [1.0, 1.0]


def test_gradcheck_refuses_a_function_that_ignores_its_copy():
    w = Tensor([1.0, 2.0], "w")
    with pytest.raises(ValueError, match="copy of w"):
        ag.gradcheck(lambda unused: (w * w).sum(), w)
    assert ag.gradcheck(lambda v: (v * w).sum(), w)


def test_a_rule_gives_nan_or_inf_where_python_would_not():
    root = ag.Gate("root", "r", math.sqrt, derivatives=[lambda x, out: 0.5 * x**-0.5])
    assert math.isnan(root(Value(-1.0)).local(0))
    assert root(Value(0.0)).local(0) == math.inf
    assert ag.sqrt.local(0, [0.0], 0.0) == math.inf


@pytest.mark.parametrize("function", [ag.softmax, ag.log_softmax, ag.logsumexp])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_a_list_of_values_stays_scalar_along_its_only_axis(function, axis):
    result = function((Value(x) for x in (1.0, 2.0)), axis=axis)
    values = result if isinstance(result, list) else [result]
    assert all(type(v) is Value for v in values)
    assert np.allclose([v.data for v in values], function(np.array([1.0, 2.0])))


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("W.transpose(0, 1)", "swapaxes"),
        ("W.transpose(-2, -1)", "swapaxes"),
        ("W.view(4)", "reshape"),
        ("W.unsqueeze(0)", "expand_dims"),
        ("W.gather(1, [[0]])", "an index"),
        ("W.detach().numpy()", r"\.data"),
        ("W.copy()", r"Tensor\(x\.data\)"),
        ("W.data = W - 1", r"w\.data - "),
        ("W.grad = W", "bare numbers"),
        ("len(W.sum())", "item"),
        ("Tensor(2, 3)", "np.zeros"),
        ("ag.max(W, W)", "ag.maximum"),
        ("ag.min(v, 0.5)", "ag.minimum"),
        ("ag.sum(v for _ in range(2))", "in a list"),
        ("Value(1.0, (v,), 'tanh')", "ag.Gate"),
        ("[v, v] + v", r"items \+ \[v\]"),
        ("losses = []; losses += v", "append"),
    ],
)
def test_a_slip_names_its_remedy(code, remedy):
    names = {"ag": ag, "Tensor": Tensor, "Value": Value, "W": Tensor(np.eye(2)), "v": Value(1.0)}
    with pytest.raises((TypeError, ValueError, AttributeError), match=remedy):
        exec(code, names)


@pytest.mark.parametrize(
    "number",
    [True, 1, np.float32(1), np.float64(1), np.int8(1), np.int64(1), np.True_, np.ones(())],
)
def test_every_kind_of_bare_number_works_on_either_side(number):
    x = Value(4.0)
    y = number * x + x / number - number**x
    y.backward()
    assert (type(y.data), y.data, x.grad) == (float, 7.0, 2.0)


def test_a_numpy_function_that_is_not_recorded_is_named():
    with pytest.raises(TypeError, match=r"does not record np\.sort.*bare numbers"):
        np.sort(Tensor([2.0, 1.0]))
