"""The compiler: loss and gradient in float64, called from Python.

Each peer is written as its own users would write it, over matrices, and gets its data in its own
array type beforehand. Every peer's loss and gradient are checked against ours before timing.
The targets are for peers in float64; JAX and PyTorch are also timed in float32.
"""

import random
import sys
import time

import numpy as np
from harness import Row, against_best
from jit_contestants import (
    QUICK,
    beside,
    checked,
    in_float32,
    in_new_process,
    peers,
    with_jax,
    with_jit,
    with_micrograd,
    with_tensor,
)
from jit_problems import curve_fit, expression, iris, least_squares, power_law, relu_net, rnn

from gradwire import autograd as ag
from gradwire import nn

TARGETS = [relu_net, iris, rnn, curve_fit, expression]


def first_call(contestant, name):
    """Tracing, compiling and one call. Ours includes loading llvmlite; JAX is loaded before."""
    problem = globals()[name]()
    step = with_jax(problem) if contestant == "jax" else None
    start = time.perf_counter()
    (step or with_jit(problem))()
    return time.perf_counter() - start


def demo():
    """micrograd's 100 steps on the two moons."""
    from sklearn.datasets import make_moons

    np.random.seed(1337)
    random.seed(1337)
    X, y = make_moons(100, noise=0.1)
    model = nn.MLP(2, [16, 16, 1])
    start = time.perf_counter()
    optimizer = nn.optim.SGD(model.parameters(), lr=1.0)
    losses = nn.fit(
        model,
        X,
        2 * y - 1,
        lambda score, label: (1 - label * score).relu(),
        optimizer,
        penalty=lambda params: 1e-4 * sum(p * p for p in params),
        scheduler=nn.optim.lr_scheduler.LambdaLR(optimizer, lambda k: 1 - 0.9 * k / 100),
        progress=False,
        jit=True,
    )["loss"]
    seconds = time.perf_counter() - start
    known = [0.8958441028683222, 1.723590533697202, 0.010978370135492719]
    np.testing.assert_allclose([losses[0], losses[1], losses[99]], known, rtol=1e-9)
    return seconds


def beside_peers(problem):
    ours = with_jit(problem)
    others = checked(ours, peers(problem))
    singles = checked(ours, in_float32(problem), 1e-3)
    return beside(problem.title, ours, others, singles, problem.target)


def beside_tensor():
    """Ever wider nets, up to the first on which Tensor wins. Its row says where the two tie."""
    sizes, leads = [], []
    for width in (16, 32, 64, 96, 128, 192, 256, 320):
        problem = relu_net((2, width, width, 1))
        ours, work = with_jit(problem), f"{problem.title} ({len(problem.theta):,} parameters)"
        row = against_best(work, ours, checked(ours, {"Tensor": with_tensor(problem)}), **QUICK)
        sizes.append(len(problem.theta))
        leads.append(np.log(row.ours / row.theirs))
        if leads[-1] > 0:
            tie = np.exp(np.interp(0, leads[-2:], np.log(sizes[-2:])))
            row.work += f": **Tensor is faster from about {round(tie, -3):,.0f} parameters**"
        yield row
        if leads[-1] > 0:
            return


def rows():
    for make in TARGETS:
        yield from beside_peers(make())

    net = relu_net()
    yield against_best(
        net.title, with_jit(net), {"micrograd": with_micrograd(net)}, 20_000, rounds=2
    )
    model = nn.MLP(2, [16, 16, 1])
    kernel = ag.jit(lambda x, y: (1 - y[0] * model(x)).relu(), model.parameters())
    work = "the same net as `nn.MLP`, through `kernel(X, Y).backward()`"
    yield from beside(work, lambda: kernel(*net.data).backward(), peers(net), in_float32(net), 2)

    for make in TARGETS:
        ours, jax = (in_new_process(__file__, name, make.__name__) for name in ("jit", "jax"))
        yield Row(f"first call: {make().title}", ours, "JAX", jax, 1)
    work = "micrograd's 100-step demo through `nn.fit(jit=True)`, compiling included"
    yield Row(work, in_new_process(__file__, "demo"), "the limit,", 1.0, 1)

    for problem in [
        rnn(units=1),
        rnn(units=8),
        curve_fit(count=50),
        power_law(),
        least_squares(),
        relu_net(count=1),
        relu_net(count=10_000),
        relu_net((2, 64, 64, 1)),
        relu_net((784, 32, 1), count=64),
    ]:
        problem.target = None
        yield from beside_peers(problem)
    yield from beside_tensor()


if __name__ == "__main__":
    print(demo() if sys.argv[1] == "demo" else first_call(*sys.argv[1:]))
