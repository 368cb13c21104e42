"""What is particular to arrays: sharing, dtypes, shapes, and mixing with Values."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from gradwire import autograd as ag
from gradwire.autograd import Tensor, Value


@pytest.mark.parametrize("view_first", [False, True])
def test_no_array_that_the_user_holds_reaches_the_graph(view_first):
    source, factor, rows, upstream = np.array([1.0, 2.0]), np.array([3.0, 4.0]), [1, 1], np.ones(2)
    x = Tensor(source)
    view = x.data[:][::-1] if view_first else None
    square = x * x * factor
    y = square[rows] * x[:]
    view = view if view_first else x.data[::-1]
    source[:], factor[:], rows[:], view[:], square.data[:] = 0, 0, [0, 0], 7, 0
    y.backward(upstream)
    upstream[:] = 0
    assert x.data.tolist() == [7, 7] and y.grad.tolist() == [1, 1]
    assert x.grad.tolist() == [16, 64]


def test_writes_to_data_reach_the_next_pass():
    x = Tensor([1.0, 2.0])
    held = x.data
    first = x.reshape(2, 1)
    held[0] = 5
    x.data -= 1
    x.data[1] += 10
    assert (x * 1).tolist() == held.tolist() == [4, 11] and first.tolist() == [[4], [11]]
    with pytest.raises(ValueError, match=r"\(2,\) cannot take shape \(2, 2\)"):
        x.data = x.data - np.ones((2, 1))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 3)])
def test_gradients_are_separate_writable_arrays(shape):
    a, b = Tensor(np.ones(shape)), Tensor(np.ones(shape))
    total = (a + b).sum()
    total.backward()
    a.grad *= 5
    a.data += 1
    first = b.grad
    total.backward()
    assert (a.grad == 6).all() and (b.grad == 2).all() and (first == 1).all()
    assert isinstance(a.grad, np.ndarray) and a.grad.shape == a.data.shape == shape


def test_copies_are_independent():
    x = Tensor([1.0, 2.0], label="x")
    held = x.data
    y = ag.softmax(x[[0, 1, 1]] * 2).max()
    for x_copy, y_copy in (copy.deepcopy((x, y)), pickle.loads(pickle.dumps((x, y)))):
        y_copy.backward()
        x_copy.data[0] = 9
        assert x_copy.label == "x" and held[0] == 1 and not x.grad.any()
        np.testing.assert_array_equal(x_copy.grad, ag.gradients(y, [x])[0])


@pytest.mark.parametrize(
    "other", [2, 2.0, np.float64(2), Value(2), [1, 2], np.array([1, 2]), np.array([True, False])]
)
def test_float32_stays(other):
    x = Tensor(np.ones(2, np.float32))
    assert (x * other).dtype == (other - x).dtype == np.float32


def test_constants_get_no_gradient():
    calls = []
    rules = [lambda x, y, out, i=i: calls.append(i) or 1.0 for i in range(2)]
    add = ag.Gate("add", "+", lambda x, y: x + y, derivatives=rules)
    x, fixed = Tensor([1.0]), Tensor([1.0], requires_grad=False)
    (add(x, fixed * 2) + add(x, np.ones(1))).backward()
    assert calls == [0, 0] and fixed.grad is None


def test_backward_asks_for_an_upstream_gradient():
    y = Tensor([1, 2]) * 2
    with pytest.raises(ValueError, match=r"shape \(2,\) needs an upstream"):
        y.backward()
    with pytest.raises(ValueError, match=r"\(2,\).*\(2, 1\)"):
        y.backward([[1], [1]])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda a, b: a + b, r"add.*\(2, 3\) and \(4,\)"),
        (lambda a, b: a @ b, r"matmul.*\(2, 3\) and \(4,\)"),
        (lambda a, b: ag.stack([a, b]), r"stack.*\(2, 3\) and \(4,\)"),
        (lambda a, b: ag.concatenate([a, b], 1), r"concatenate.*\(2, 3\) and \(4,\)"),
        (lambda a, b: ag.einsum("ij,j", a, b), r"einsum.*\(2, 3\) and \(4,\)"),
        (lambda a, b: ag.einsum("i,j", a, b), r"einsum.*\(2, 3\) and \(4,\)"),
        (lambda a, b: a.reshape(4), r"reshape.*\(2, 3\).*\(4,\)"),
        (lambda a, b: a.broadcast_to((4,)), r"broadcast_to.*\(2, 3\).*\(4,\)"),
        (lambda a, b: a.sum(2), r"sum.*axis=2.*\(2, 3\)"),
        (lambda a, b: a.squeeze(0), r"squeeze.*\(2, 3\)"),
        (lambda a, b: ag.split(b, 3), r"split.*\(4,\)"),
    ],
)
def test_a_shape_error_names_the_operation_and_the_shapes(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(Tensor(np.ones((2, 3))), Tensor(np.ones(4)))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (np.asarray, r"\.data"),
        (lambda t: np.array([t, t]), "ag.stack"),
        (np.sort, "np.sort"),
        (np.linalg.inv, "inv"),
        (lambda t: np.ones(2).__iadd__(t), "in place"),
        (lambda t: np.sum(t, dtype=int), "dtype"),
        (lambda t: t.__setitem__(0, 1), "in place"),
        (lambda t: t.astype(int), "floats"),
    ],
)
def test_what_is_not_supported_names_itself(attempt, message):
    with pytest.raises(TypeError, match=message):
        attempt(Tensor([0.0, 1.0]))


def test_arrays_record_on_either_side():
    t, array = Tensor([1.0, 2.0]), np.array([3.0, 4.0])
    for y in ((array * t).sum(), (t * array).sum(), array @ t, t @ array, ag.dot(array, t)):
        assert ag.gradients(y, [t])[0].tolist() == [3, 4]
    assert t[t > 1].tolist() == [2] and np.argmax(t) == 1 and np.zeros_like(t).tolist() == [0, 0]


def test_values_and_tensors_mix():
    def f(a, b, t):
        number = (a * t + ag.stack([a, b * a])).norm().to_value()
        return number.tanh() * b + (Tensor([[a, 1.0], [b, a]]) @ t).sum() + (t * [a, b])[1]

    point = (0.3, -0.7, np.array([0.5, 0.2]))
    assert ag.gradcheck(f, *point) and ag.gradcheck(ag.grad(f, (0, 1, 2)), *point)
    nodes = Value(0.3), Value(-0.7), Tensor(point[2])
    f(*nodes).to_value().backward()
    expected = ag.grad(f, (0, 1, 2))(*point)
    assert type(nodes[0].grad) is float
    np.testing.assert_allclose(np.hstack([x.grad for x in nodes]), np.hstack(expected))
    assert ag.jvp(f, point, (1.0, 0.0, np.zeros(2)))[1] == pytest.approx(expected[0])


EDGES = hnp.arrays(float, (2, 2), elements=st.sampled_from([0, 0, 1, -2, np.inf, -np.inf, np.nan]))


@given(EDGES, EDGES, st.sampled_from([ag.matmul, lambda a, b: ag.einsum("ij,jk", a, b)]))
def test_products_agree_with_values_at_the_edges(other, upstream, product):
    t = Tensor(np.ones((2, 2)))
    product(t, other).backward(upstream)
    for i in range(2):
        row = [Value(1), Value(1)]
        for k in range(2):
            ag.dot(row, other[:, k].tolist()).backward(upstream[i, k])
        np.testing.assert_array_equal(t.grad[i], [x.grad for x in row])


def test_flat_spots_of_reductions():
    for f in (ag.norm, ag.std):
        assert ag.grad(f)(np.zeros(3)).tolist() == [0, 0, 0]
    assert np.isnan(Tensor([]).mean().item())


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_look_ups_do_not_copy_the_table():
    table = Tensor(np.ones((10_000, 100)))
    held = table.data

    def look_up():
        sum(table[i].sum() + table[[i, i]].sum() for i in range(50)).backward()

    look_up()
    assert peak_memory(look_up) < held.nbytes / 10
    assert table.grad[:51, 0].tolist() == [6] * 50 + [0]


def test_training_keeps_memory_flat():
    w, x = Tensor(np.ones((4, 1))), np.ones((8, 4))

    def train(steps):
        for _ in range(steps):
            w.grad = 0
            ((x @ w).tanh() ** 2).mean().backward()
            w.data -= 0.1 * w.grad

    train(2000)  # fills Python's own free lists
    assert peak_memory(lambda: train(2000)) < peak_memory(lambda: train(20)) + 30_000


@pytest.mark.parametrize(
    "dtype, scale", [("d", 1e200), ("d", 1e-200), ("d", 1.0), ("f", 1e30), ("f", 1e-30)]
)
def test_norm_survives_squares_that_leave_the_range(dtype, scale):
    x = Tensor(np.array([[3 * scale, -4 * scale], [0, 2]], dtype))
    lengths = x.norm(axis=1)
    lengths.sum().backward()
    assert lengths.dtype == dtype
    np.testing.assert_allclose(lengths.data, [5 * scale, 2], rtol=1e-6)
    np.testing.assert_allclose(x.grad, [[0.6, -0.8], [0, 1]], rtol=1e-6)


def test_pandas_on_the_left_records():
    import pandas as pd

    w = Tensor([1, 2])
    (pd.Series([10, 20]) * w).sum().backward()
    assert w.grad.tolist() == [10, 20]
    with pytest.raises(TypeError, match="to_numpy"):  # pandas never hands `@` over
        pd.DataFrame([[3, 4]]) @ w


def test_a_mask_is_not_ignored():
    with pytest.raises(TypeError, match="filled"):
        Tensor([1, 2]) * np.ma.array([1.0, 2.0], mask=[0, 1])


def test_values_and_tensors_index_a_tensor():
    W = Tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    assert W[Value(1)].tolist() == ag.take(W, Tensor(1)).tolist() == [3, 4]
    assert W[[Value(2), 0], Value(-1)].tolist() == [6, 2]
    W[Tensor([[2, 2]])].sum().backward()
    assert W.grad.tolist() == [[0, 0], [0, 0], [2, 2]]


def test_take_picks_the_item_itself():
    table = [[Value(1), Value(2)], [Value(3), Value(4)]]
    assert (
        ag.take(table, Value(-1)) is ag.take(table, 1.0) is ag.take(table, np.int8(1)) is table[1]
    )
    assert ag.take(table[0], Value(3) > 2) is table[0][1]
    assert ag.take("abc", [Value(2), 0]) == ["c", "a"]


@pytest.mark.parametrize("index", [0.5, 2, -3, np.nan, np.inf])
def test_an_index_that_is_not_a_place_is_an_error(index):
    for items in ([Value(1), Value(2)], Tensor([1, 2])):
        with pytest.raises(IndexError):
            ag.take(items, Value(index))
