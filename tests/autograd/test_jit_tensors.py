"""Tensor code under `ag.jit` gives the eager engine's numbers."""

import random
import time

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import OPS, Tensor, Value


def flat(arrays):
    return np.concatenate([np.ravel(array) for array in arrays])


def check(function, params, *data):
    """Compare with the mean over the rows of the plain function, and give the gradient."""
    kernel, tensors = ag.jit(function, params), any(isinstance(p, Tensor) for p in params)

    def as_node(row):
        if row.ndim and tensors:
            return Tensor(row, requires_grad=False)
        return [*map(as_node, row)] if row.ndim else Value(row, requires_grad=False)

    losses = [function(*map(as_node, row)) for row in zip(*data)]
    want = sum(losses) / len(losses)
    slopes = flat(ag.gradients(want, params))
    loss, gradient = kernel.value_and_grad(flat(p.data for p in params), *data)
    np.testing.assert_allclose(loss, want.item(), 1e-12, 1e-14)
    np.testing.assert_allclose(gradient, slopes, 1e-11, 1e-13 * np.abs(slopes).max())
    assert np.isfinite(slopes).all() and slopes.any() and not kernel.doubt
    return gradient


# Each takes and gives an array of shape (3, 4). Between them they use every built-in Op.
STEPS = {
    "reshape": lambda h, W: h.reshape(2, 6).T.reshape(3, 4),
    "matmul": lambda h, W: h @ W.T @ W,
    "matmul of vectors": lambda h, W: h * (h[0] @ W[1]) + (h @ W[0])[:, None] + h[:, 0] @ W,
    "matmul of batches": lambda h, W: (h.reshape(3, 2, 2) @ W.reshape(3, 2, 2)).reshape(3, 4),
    "einsum": lambda h, W: ag.einsum("ij,kj,kl->il", h, W, h) + ag.einsum("ii", h[:, :3]),
    "sum": lambda h, W: h * h.sum(0) + W * h.sum(),
    "mean": lambda h, W: h - h.mean(1, keepdims=True) * W.mean(),
    "max": lambda h, W: h * h.max(0) + h.min(1, keepdims=True),
    "max with ties": lambda h, W: h + ag.stack([h[0, 0], h[0, 0], h[1, 1], h[0, 0]]).max(),
    "var": lambda h, W: h * h.var(0) + h.std(1, keepdims=True, ddof=1),
    "norm": lambda h, W: h / (1 + h.norm(axis=0)) + h.norm() + (0 * h).norm(),
    "softmax": lambda h, W: h.softmax(0) + (h + np.triu(np.full(4, -np.inf), 1)[:3]).softmax(),
    "log_softmax": lambda h, W: h.log_softmax(-1) + h.logsumexp(0),
    "cumsum": lambda h, W: h.cumsum(1) + h.prod(0),
    "index": lambda h, W: h[[2, 2, 0], ::-1] + h[1, 2] + h[np.eye(3, 4, dtype=bool)][:, None],
    "concatenate": lambda h, W: ag.concatenate([h[:, :1], W[:, 1:3], np.ones((3, 1))], 1) + h,
    "pad": lambda h, W: ag.pad(h, 1)[:3, :4] + ag.pad(h, 1, "reflect")[2:, 2:],
    "broadcast_to": lambda h, W: h[0].broadcast_to((3, 4)).astype(float) * h,
    "moves": lambda h, W: np.roll(np.flip(h), 1) + np.tril(h) + np.tile(h[0], (3, 1)) + np.trace(h),
    "masks": lambda h, W: ag.where((h > 0) & ~(W > 0.5), h * h, h) + (h < W).any(0) * W,
    "detach": lambda h, W: h * h.detach(),
    "values": lambda h, W: h * Tensor([h[0, 0].to_value() ** 2, 1, Value(2.0), W[0, 0]]),
}


def test_the_steps_use_every_op():
    used = set()
    for step in STEPS.values():
        order = ag.backward.topological_order(step(*[Tensor(np.ones((3, 4))) for _ in "hW"]))
        used |= {node.gate.name for node in order if node.gate}
    assert set(OPS) - used <= {"scatter"}  # which only a backward pass makes


@pytest.mark.parametrize("first", range(0, len(STEPS), 2))
def test_random_array_circuits(first):
    """Each step has its turn, among others drawn at random."""
    choices, rng, table = random.Random(first), np.random.default_rng(first), list(STEPS.values())
    steps = table[first : first + 2] + choices.choices(table, k=2)
    choices.shuffle(steps)
    W, V = (Tensor(rng.normal(0, 0.7, (3, 4))) for _ in range(2))

    def function(x):
        h = x * V
        for step in steps:
            h = ag.softsign(step(h, W)) + V
        return (h * W).sum()

    for rows in (1, 19):
        assert check(function, [W, V], rng.normal(size=(rows, 3, 4))).all()


def test_a_kernel_of_tensors_is_a_node_of_the_graph():
    W, b, shift = Tensor([[1.0, 2.0]]), Value(1.0), Tensor([0.0, 1.0])
    kernel, X = ag.jit(lambda x: (W @ (x + shift) + b) ** 2, [W, b]), [[1.0, 0.0], [1.0, 0.0]]
    (3 * kernel(X)).backward()
    assert (W.grad.tolist(), b.grad, shift.grad.tolist()) == ([[24, 24]], 24, [24, 48])
    W.data[0, 0], shift.data[1] = 2.0, 0.0
    with ag.no_grad():
        assert kernel(X).item() == 9
    with pytest.raises(TypeError, match="create_graph"):
        ag.gradients(kernel(X), [W], create_graph=True)


def test_a_derivative_inside_the_function():
    W = Tensor([[0.5, -1.0], [2.0, 0.3]])
    slope = ag.grad(lambda x: (W @ x).tanh().relu()[1] + (W @ x).max())
    check(lambda x: (slope(x) ** 2).sum(), [W], np.random.default_rng(0).normal(size=(5, 2)))


@pytest.mark.parametrize(
    "leak, message",
    [
        (lambda t: t.data[0], r"\.data"),
        (lambda t: t.tolist()[0], r"\.data"),
        (lambda t: t.argmax(), "argmax"),
        (lambda t: t.grad[0], r"\.grad"),
        (lambda t: 1.0 if t.sum() > 0 else 2.0, "ag.where"),
        (lambda t: t[t > 0].sum(), r"x\[x > 0\]"),
        (lambda t: t[((t > 0) * (t < 9))[::-1]].sum(), r"x\[x > 0\]"),
        (lambda t: Tensor(t, requires_grad=False).sum(), r"\.data"),
        (lambda t: ag.Op("twice", "2", lambda x: x, [lambda g, *_: 2 * g])(t).sum(), "'twice'"),
        (lambda t: nn.BatchNorm1d(1)(t[None, None]).sum(), "BatchNorm1d in training"),
        (lambda t: ag.grad(lambda u: u[t[0] * 0])(t).sum(), "through a look-up"),
    ],
)
def test_what_cannot_be_compiled_is_named(leak, message):
    w, other = Tensor([1.0, 2.0]), Tensor([1.0, 2.0])
    for function in (leak, lambda x: x[0] * leak(w), lambda x: x[0] * leak(other)):
        with pytest.raises(TypeError, match=message):
            ag.jit(function, [w])([[1.0, 2.0]])


def test_a_large_model_is_refused_quickly():
    start = time.process_time()
    for model, shape in [(nn.Linear(784, 512), (784,)), (nn.Conv2d(3, 32, 5), (3, 32, 32))]:
        with pytest.raises(ValueError, match="250,000"):
            ag.jit(lambda x, m=model: m(x).sum(), model.parameters())(np.zeros((2, *shape)))
    assert time.process_time() - start < 5


# Look-ups

LOOK_UPS = {
    "a row": lambda T, i: T[i[0]],
    "many rows": lambda T, i: T[i],
    "a later axis": lambda T, i: T[..., i.reshape(2, 2)],
    "two axes": lambda T, i: T[i[:2], :, i[2:]],
    "beside an array": lambda T, i: T[None, [0, 2, 1, 1], i],
    "a Value": lambda T, i: T[1, i[0].to_value()],
    "a table that differs by row": lambda T, i: (T * (1 + i[3]))[i[:2], i[1]],
    "a computed table and index": lambda T, i: T.exp()[abs(i) - 1],
    "an index that all rows share": lambda T, i: (T * i[0])[Value(1.0)] + T[Value(-1.0)],
    "take": lambda T, i: ag.take(list(T), i[1]) * ag.take([1.0, 2.0, 5.0], i[0]),
}


@pytest.mark.parametrize("name", LOOK_UPS)
def test_look_ups(name):
    rng = np.random.default_rng(0)
    T = Tensor(rng.normal(size=(3, 4, 5)))

    def function(i):
        found = LOOK_UPS[name](T, i).ravel()
        return found.sin() @ np.arange(1.0, found.size + 1)

    check(function, [T], rng.integers(-3, 3, (21, 4)))


def test_take_from_lists_of_values():
    table = [[Value(k + j / 4) for j in range(2)] for k in range(3)]

    def function(i, j):
        row = ag.take(table, i)
        return ag.take([row[0] * row[1], 7.0, row[1].exp()], j)

    for data in ([[0, 2, -1, 2, 1], [0, 2, 0, 1, -1]], [[2], [0]]):
        check(function, [*table[0], *table[1], *table[2]], *np.array(data))


def test_an_item_that_was_not_taken_leaks_no_nan():
    w, t = Value(0.0), Tensor([4.0, 0.0])
    kernel = ag.jit(lambda i: ag.take([3 * w, ag.sqrt(w)], i) + t.sqrt()[i], [w, t])
    assert kernel.value_and_grad([0, 4, 0], [0, 0])[1].tolist() == [3, 0.25, 0]


@pytest.mark.parametrize("bad", [3, -4, 0.5, 1e18, 2.0**52 + 1, np.inf, np.nan])
def test_an_index_out_of_range_is_an_error(bad):
    t, indices = Tensor([1.0, 2.0, 3.0]), np.zeros(100)
    indices[57] = bad
    for function in (lambda i: t[i], lambda i: 0 * ag.take([1, 2, 3], i), lambda i: [t[i], 1.0][1]):
        with pytest.raises(IndexError) as error:
            ag.jit(function, [t])(indices)
        assert "row 57" in error.value.__notes__[0]


def test_a_layer_refuses_a_negative_index_as_it_does_without_jit():
    embed = nn.Embedding(3, 2)
    with pytest.raises(ValueError, match="Embedding's index.*got -1"):
        ag.jit(lambda i: embed(i).sum(), embed.parameters())([0, -1])
    with pytest.raises(ValueError, match="a class.*got 2"):
        ag.jit(lambda y: nn.cross_entropy(embed(0), y), embed.parameters())([0, 2])


def test_a_look_up_does_not_cost_the_whole_table():
    def cost(size):
        embed = nn.Embedding(size, 2)
        kernel = ag.jit(lambda i: embed(i).tanh().sum(), embed.parameters())
        kernel(np.zeros((2, 3)))
        ((compiled, _),) = kernel._traces.values()
        return [native.schedule.cost for native in compiled.natives.values()]

    assert cost(3) == cost(3000)
