"""Tensor and the transforms, forward plus backward, float64."""

import tracemalloc

import autograd as hips
import autograd.numpy as anp
import numpy as np
import torch
from harness import Row, against_best, race
from threadpoolctl import threadpool_limits

from gradwire import autograd as ag

rng = np.random.default_rng(0)


def net(sizes, count):
    """One step of a ReLU net with a hinge loss: ours, PyTorch's, and NumPy's by hand."""
    X, Y = rng.normal(size=(count, sizes[0])), rng.choice([-1.0, 1.0], (count, sizes[-1]))
    arrays = [(rng.normal(size=(m, n)) / m**0.5, np.zeros(n)) for m, n in zip(sizes, sizes[1:])]

    def engine(leaf, constant):
        layers = [(leaf(W), leaf(b)) for W, b in arrays]
        x, y = constant(X), constant(Y)

        def run():
            h = x
            for W, b in layers:
                W.grad = b.grad = None
                h = h @ W + b
                h = h if W is layers[-1][0] else h.relu()
            (1 - y * h).relu().mean().backward()
            return layers[0][0].grad

        return run

    def by_hand():
        hs = [X]
        for W, b in arrays[:-1]:
            hs.append(np.maximum(hs[-1] @ W + b, 0))
        margins = np.maximum(1 - Y * (hs[-1] @ arrays[-1][0] + arrays[-1][1]), 0)
        margins.mean()
        d, gradients = (margins > 0) * Y / -Y.size, []
        for (W, _), h in zip(arrays[::-1], hs[::-1]):
            gradients.append((h.T @ d, d.sum(0)))
            if h is not X:
                d = (d @ W.T) * (h > 0)
        return gradients[-1][0]

    ours = engine(ag.Tensor, lambda x: ag.Tensor(x, requires_grad=False))
    theirs = engine(lambda x: torch.tensor(x, requires_grad=True), torch.tensor)
    np.testing.assert_allclose([ours(), theirs().numpy()], [by_hand()] * 2, atol=1e-12)
    return ours, theirs, by_hand


def peaks(step, counts):
    """The most bytes in use while `step` runs each of `counts` times."""
    tracemalloc.start()
    sizes = []
    for done in range(1, max(counts) + 1):
        step()
        sizes += [tracemalloc.get_traced_memory()[1]] * (done in counts)
    tracemalloc.stop()
    return sizes


def stepwise(leaf, shape, keys):
    table = leaf(rng.normal(size=shape))

    def run():
        table.grad = None
        sum((table[key] ** 2).sum() for key in keys).backward()

    return run


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def transforms(n):
    x, v = rng.normal(size=n), rng.normal(size=n)
    t, u = torch.tensor(x), torch.tensor(v)
    calls = {
        "grad": (
            lambda: ag.grad(rosenbrock)(x),
            lambda: hips.grad(rosenbrock)(x),
            lambda: torch.func.grad(rosenbrock)(t),
        ),
        "jvp": (
            lambda: ag.jvp(rosenbrock, (x,), (v,)),
            lambda: hips.make_jvp(rosenbrock)(x)(v),
            lambda: torch.func.jvp(rosenbrock, (t,), (u,)),
        ),
        "hessian": (
            lambda: ag.hessian(rosenbrock)(x),
            lambda: hips.hessian(rosenbrock)(x),
            lambda: torch.func.hessian(rosenbrock)(t),
        ),
        "jacobian": (
            lambda: ag.jacobian(lambda x: ag.tanh(x * x[0]))(x),
            lambda: hips.jacobian(lambda x: anp.tanh(x * x[0]))(x),
            lambda: torch.func.jacrev(lambda x: torch.tanh(x * x[0]))(t),
        ),
    }
    for name, (ours, *peers) in calls.items():
        if n <= 100 or name in ("grad", "jvp"):
            peers = dict(zip(["HIPS autograd", "PyTorch"], peers))
            yield against_best(f"`{name}`, {n:,} inputs", ours, peers, 2, rounds=3)


def rows():
    torch.set_num_threads(1)
    threadpool_limits(1)
    ours, theirs, _ = net([2, 16, 16, 1], 100)
    yield against_best("2-16-16-1 net, 100 rows", ours, {"PyTorch": theirs}, 2, rounds=15)
    early, late = peaks(ours, (100, 10_000))
    yield Row("the same, peak memory of 10,000 steps", late, "100 steps:", early, unit="B")
    ours, theirs, by_hand = net([784, 256, 10], 256)
    work = "784-256-10 net, 256 rows"
    yield against_best(work, ours, {"NumPy by hand": by_hand}, 1 / 1.15, rounds=15)
    yield against_best(work, ours, {"PyTorch": theirs})

    def torch_leaf(x):
        return torch.tensor(x, requires_grad=True)

    for work, shape, keys in (
        ("1,000 steps of `x[t]`", (1000, 64), range(1000)),
        ("20 look-ups in a 100,000 × 64 table", (100_000, 64), rng.integers(10**5, size=(20, 32))),
    ):
        peers = {"PyTorch": stepwise(torch_leaf, shape, keys)}
        yield against_best(work, stepwise(ag.Tensor, shape, keys), peers, 2, rounds=3)
    seconds = race({n: stepwise(ag.Tensor, (n, 64), range(n)) for n in (1000, 10_000)}, rounds=3)
    yield Row("10,000 steps of `x[t]`", seconds[10_000], "ten of 1,000:", 10 * seconds[1000], 0.5)
    for n in (10, 100, 100_000):
        yield from transforms(n)
