"""The compiler: loss and gradient in float64, called from Python.

Each peer is written as its own users would write it, over matrices, and gets its data in its own
array type beforehand. Every peer's loss and gradient are checked against ours before timing.
"""

import gc
import math
import random
import subprocess
import sys
import time
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from harness import Row, against_best

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Value


@dataclass
class Problem:
    title: str
    shapes: list  # of the parameter arrays
    data: tuple
    scalar: Any  # (arrays of Values as nested lists, one row of each argument) -> loss
    matrix: Any  # (a library's functions, parameter arrays, arguments) -> mean loss
    by_hand: Any  # (parameter arrays, arguments) -> mean loss, gradients
    target: float | None = 2

    def __post_init__(self):
        size = sum(map(math.prod, self.shapes))
        self.theta = np.random.default_rng(0).uniform(-0.5, 0.5, size)

    def split(self, flat):
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends), self.shapes)]


def flatten(arrays):
    return np.concatenate([np.asarray(array).ravel() for array in arrays])


# The problems


def layers(sizes):
    return [shape for m, n in zip(sizes, sizes[1:]) for shape in [(m, n), (n,)]]


def scalar_net(p, x, activation):
    for k in range(0, len(p), 2):
        x = [ag.dot(w, x, b) for w, b in zip(zip(*p[k]), p[k + 1])]
        x = [activation(z) for z in x] if k + 2 < len(p) else x
    return x


def matrix_net(lib, p, X, activation):
    for k in range(0, len(p), 2):
        X = lib.affine(X, p[k], p[k + 1])
        X = activation(X) if k + 2 < len(p) else X
    return X


def net_by_hand(p, X, activation, slope, loss):
    outputs = [X]
    for k in range(0, len(p), 2):
        z = outputs[-1] @ p[k] + p[k + 1]
        outputs.append(activation(z) if k + 2 < len(p) else z)
    value, upstream = loss(outputs.pop())
    gradients = []
    for k in reversed(range(0, len(p), 2)):
        h = outputs.pop()
        gradients[:0] = h.T @ upstream, upstream.sum(0)
        upstream = (upstream @ p[k].T) * slope(h) if k else None
    return value, gradients


def relu_net(sizes=(2, 16, 16, 1), count=100):
    X = np.random.default_rng(1).normal(size=(count, sizes[0]))

    def by_hand(p, X, Y):
        def hinge(scores):
            margin = np.maximum(1 - Y * scores, 0)
            return margin.sum() / count, (margin > 0) * Y * (-1 / count)

        return net_by_hand(p, X, lambda z: np.maximum(z, 0), lambda h: h > 0, hinge)

    return Problem(
        f"{'-'.join(map(str, sizes))} ReLU net, hinge loss, {count:,} row{'s' * (count > 1)}",
        layers(sizes),
        (X, np.sign(X[:, :1] * X[:, 1:2])),
        lambda p, x, y: (1 - y[0] * scalar_net(p, x, ag.relu)[0]).relu(),
        lambda lib, p, X, Y: lib.mean(lib.relu(1 - Y * matrix_net(lib, p, X, lib.relu))),
        by_hand,
    )


def iris():
    from sklearn.datasets import load_iris

    X, labels = load_iris(return_X_y=True)

    def by_hand(p, X, Y):
        def cross_entropy(scores):
            shifted = scores - scores.max(1, keepdims=True)
            logs = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
            return -np.vdot(logs, Y) / len(Y), (np.exp(logs) - Y) / len(Y)

        return net_by_hand(p, X, np.tanh, lambda h: 1 - h * h, cross_entropy)

    return Problem(
        "4-16-3 tanh net, softmax cross-entropy, iris",
        layers([4, 16, 3]),
        ((X - X.mean(0)) / X.std(0), np.eye(3)[labels]),
        lambda p, x, y: -ag.dot(y, ag.log_softmax(scalar_net(p, x, ag.tanh))),
        lambda lib, p, X, Y: lib.cross_entropy(matrix_net(lib, p, X, lib.tanh), Y),
        by_hand,
    )


def rnn(steps=20, units=4, count=100):
    X = np.random.default_rng(2).normal(size=(count, steps))

    def scalar(p, xs, y):
        (U,), W, b, V, c = p
        h = [0.0] * units
        for x in xs:
            h = [ag.dot([u, *w], [x, *h], bias).tanh() for u, w, bias in zip(U, zip(*W), b)]
        return (ag.dot([v for (v,) in V], h, c[0]) - y[0]) ** 2

    def matrix(lib, p, X, Y):
        U, W, b, V, c = p
        h = lib.scan(
            lambda h, x: lib.tanh(lib.affine(h, W, b) + x @ U), np.zeros((count, units)), X
        )
        return lib.mean((lib.affine(h, V, c) - Y) ** 2)

    def by_hand(p, X, Y):
        U, W, b, V, c = p
        drive, h = X.T[:, :, None] * U + b, np.zeros((steps + 1, count, units))
        for t in range(steps):
            np.tanh(h[t] @ W + drive[t], out=h[t + 1])
        error = h[-1] @ V + c - Y
        top = error * (2 / count)
        upstream, dz = top @ V.T, 1 - h[1:] * h[1:]
        for t in reversed(range(steps)):
            dz[t] *= upstream
            upstream = dz[t] @ W.T
        dz = dz.reshape(-1, units)
        dU, dW = X.T.reshape(1, -1) @ dz, h[:-1].reshape(-1, units).T @ dz
        return np.vdot(error, error) / count, [dU, dW, dz.sum(0), h[-1].T @ top, top.sum(0)]

    return Problem(
        f"RNN of {steps} steps, {units} tanh unit{'s' * (units > 1)}, {count} rows",
        [(1, units), (units, units), (units,), (units, 1), (1,)],
        (X, X.mean(1, keepdims=True)),
        scalar,
        matrix,
        by_hand,
    )


def curve_fit(count=100_000):
    t = np.linspace(0, 10, count)
    y = np.exp(-0.3 * t) * np.sin(2 * t) + np.random.default_rng(3).normal(0, 0.1, count)

    def error(lib, p, t, y):
        a, decay, speed, phase, level = p
        return a * lib.exp(-decay * t) * lib.sin(speed * t + phase) + level - y

    def by_hand(p, t, y):
        a, decay, speed, phase, level = p
        envelope, angle = np.exp(-decay * t), speed * t + phase
        wave = envelope * np.sin(angle)
        e = a * wave + level - y
        turn, timed = envelope * np.cos(angle), e * t
        sums = [e @ wave, -a * (timed @ wave), a * (timed @ turn), a * (e @ turn), e.sum()]
        return e @ e / count, np.array(sums) * (2 / count)

    return Problem(
        f"damped sine fit, {count:,} rows",
        [()] * 5,
        (t, y),
        lambda p, t, y: error(ag, p, t, y) ** 2,
        lambda lib, p, t, y: lib.mean(error(lib, p, t, y) ** 2),
        by_hand,
    )


def expression():
    def thirty(lib, p):
        a, b, c, d = p
        u = lib.tanh(a * b + c)  # 3 operations
        v = lib.exp(-d * d) + lib.sin(a - c)  # 6
        w = lib.log(1 + u * u + v * v)  # 5
        s = lib.sqrt(b * b + d * d + 1)  # 5
        return w / s + (u - v) ** 2 + lib.cos(w * c) * a - 0.5 * s  # 11

    def by_hand(p):
        a, b, c, d = p
        u, bell = np.tanh(a * b + c), np.exp(-d * d)
        v = bell + np.sin(a - c)
        q, s = 1 + u * u + v * v, np.sqrt(b * b + d * d + 1)
        w = np.log(q)
        cosine, sine = np.cos(w * c), np.sin(w * c)
        dq, ds = (1 / s - sine * c * a) / q, (-w / (s * s) - 0.5) / s
        du, dv = 2 * (u - v + dq * u) * (1 - u * u), 2 * (v - u + dq * v)
        turn = dv * np.cos(a - c)
        slopes = [cosine + du * b + turn, du * a + ds * b, du - turn - sine * w * a]
        value = w / s + (u - v) ** 2 + cosine * a - 0.5 * s
        return value, np.array([*slopes, d * (ds - 2 * dv * bell)])

    title = "expression of 30 operations, one call"
    return Problem(title, [()] * 4, (), lambda p: thirty(ag, p), thirty, by_hand, target=3)


# The contestants. Each gives a function of no arguments that returns the loss and the gradients.


def library(module, **own):
    """The functions that the problems use, under one set of names."""

    def scan(step, h, X):
        for t in range(X.shape[1]):
            h = step(h, X[:, t : t + 1])
        return h

    shared = {name: getattr(module, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")}
    shared |= {"scan": scan, "affine": lambda X, W, b: X @ W + b, "mean": lambda x: x.mean()}
    return SimpleNamespace(**shared | own)


def make_kernel(problem):
    params = [Value(x) for x in problem.theta]
    p = [array.tolist() for array in problem.split(np.array(params, dtype=object))]
    return ag.jit(lambda *row: problem.scalar(p, *row), params)


def with_jit(problem):
    value_and_grad, arguments = make_kernel(problem).value_and_grad, (problem.theta, *problem.data)
    return lambda: value_and_grad(*arguments)


def with_tensor(problem):
    p = [ag.Tensor(array) for array in problem.split(problem.theta)]
    lib = library(ag, relu=ag.relu)

    def step():
        loss = problem.matrix(lib, p, *problem.data)
        return loss.data, ag.gradients(loss, p)

    return step


def with_numpy(problem):
    p = [array[()] for array in problem.split(problem.theta)]
    return lambda: problem.by_hand(p, *problem.data)


def with_jax(problem, unroll=False):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def scan(step, h, X):
        return jax.lax.scan(lambda h, x: (step(h, x), None), h, X.T[..., None], unroll=unroll)[0]

    lib = library(
        jnp,
        relu=jax.nn.relu,
        scan=scan,
        cross_entropy=lambda scores, Y: -(jax.nn.log_softmax(scores) * Y).sum(1).mean(),
    )
    # A list of scalars travels fastest as one array.
    p = problem.split(problem.theta) if any(problem.shapes) else problem.theta
    arguments = jax.block_until_ready(jax.device_put((p, *problem.data)))
    compiled = jax.jit(jax.value_and_grad(lambda p, *data: problem.matrix(lib, p, *data)))

    def step():
        result = compiled(*arguments)
        result[0].block_until_ready()
        return result

    return step


def with_torch(problem):
    import torch

    lib = library(
        torch,
        relu=torch.relu,
        affine=lambda X, W, b: torch.addmm(b, torch.as_tensor(X), W),
        cross_entropy=torch.nn.functional.cross_entropy,
    )
    p = [torch.tensor(array, requires_grad=True) for array in problem.split(problem.theta)]
    data = [torch.tensor(array) for array in problem.data]

    def step():
        loss = problem.matrix(lib, p, *data)
        return loss.detach(), torch.autograd.grad(loss, p)

    return step


def casadi_function(problem, symbols):
    import casadi as ca

    def cross_entropy(scores, Y):
        return ca.sum1(ca.log(ca.sum2(ca.exp(scores))) - ca.sum2(scores * Y)) / Y.shape[0]

    lib = library(
        ca,
        relu=lambda x: ca.fmax(x, 0),
        mean=lambda x: ca.sum1(x) / x.shape[0],
        affine=lambda X, W, b: ca.mtimes(X, W) + ca.repmat(b, X.shape[0], 1),
        cross_entropy=cross_entropy,
    )
    theta = getattr(ca, symbols).sym("theta", len(problem.theta))
    places = [np.atleast_2d(x) for x in problem.split(np.arange(len(problem.theta)))]
    p = [ca.reshape(theta[x.ravel("F").tolist()], *x.shape) for x in places]
    loss = problem.matrix(lib, p, *map(ca.DM, problem.data))  # the data are constants
    return ca.Function("loss", [theta], [loss, ca.densify(ca.gradient(loss, theta))])


def with_casadi(problem, symbols, buffers=False):
    import casadi as ca

    function, theta = casadi_function(problem, symbols), ca.DM(problem.theta)
    if not buffers:
        return lambda: function.call([theta])
    buffer, evaluate = function.buffer()
    result = np.zeros(1), np.zeros(len(problem.theta))
    buffer.set_arg(0, memoryview(problem.theta))
    for index, array in enumerate(result):
        buffer.set_res(index, memoryview(array))
    return lambda keep=(buffer, function): evaluate() or result


def with_micrograd(problem):
    from micrograd.engine import Value
    from micrograd.nn import MLP

    p = problem.split(problem.theta)
    model = MLP(len(p[0]), [len(b) for b in p[1::2]])
    for layer, W, b in zip(model.layers, p[::2], p[1::2]):
        for neuron, weights, bias in zip(layer.neurons, W.T.tolist(), b.tolist()):
            neuron.w, neuron.b = [*map(Value, weights)], Value(bias)
    X, Y = (array.tolist() for array in problem.data)

    def step():
        model.zero_grad()
        loss = sum((1 + -y * model([*map(Value, x)])).relu() for x, (y,) in zip(X, Y)) / len(X)
        loss.backward()

    return step


def peers(problem):
    """Every peer, and each way of writing it that could be its fastest."""
    found = {"JAX": with_jax(problem), "PyTorch": with_torch(problem), "NumPy": with_numpy(problem)}
    if "RNN" in problem.title:
        found["JAX, unrolled"] = with_jax(problem, unroll=True)
    if problem.data:
        found["CasADi MX"] = with_casadi(problem, "MX", buffers=True)
    if problem.data and len(problem.data[0]) * len(problem.theta) < 50_000:
        found["CasADi SX"] = with_casadi(problem, "SX", buffers=True)
    if not problem.data:
        found["CasADi"] = with_casadi(problem, "SX")
    return found


def checked(ours, others):
    loss, gradient = ours()
    for name, step in others.items():
        theirs, slopes = step()
        slopes = flatten(slopes if isinstance(slopes, (list, tuple)) else [slopes])
        np.testing.assert_allclose(flatten([theirs]), loss, rtol=1e-9, err_msg=name)
        np.testing.assert_allclose(slopes, gradient, rtol=1e-7, atol=1e-12, err_msg=name)
    gc.freeze()  # or every collection would go through all of JAX and PyTorch
    return others


# The table

TARGETS = [relu_net, iris, rnn, curve_fit, expression]
QUICK = {"rounds": 5, "slot": 0.03}


def in_new_process(*arguments):
    """The seconds that this file prints when it is run with these arguments."""
    return float(subprocess.check_output([sys.executable, __file__, *arguments]))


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
    return against_best(problem.title, ours, others, problem.target, **QUICK)


def rows():
    for make in TARGETS:
        yield beside_peers(make())

    net = relu_net()
    yield against_best(
        net.title, with_jit(net), {"micrograd": with_micrograd(net)}, 20_000, rounds=2
    )
    kernel, others = make_kernel(net), peers(net)
    work = "the same net as `kernel(X, Y).backward()`"
    yield against_best(work, lambda: kernel(*net.data).backward(), others, **QUICK)
    small = expression()
    ours, raw = with_jit(small), with_casadi(small, "SX", buffers=True)
    others = checked(ours, {"CasADi on buffers bound beforehand": raw})
    yield against_best(small.title, ours, others, **QUICK)

    for make in TARGETS:
        ours, jax = (in_new_process(contestant, make.__name__) for contestant in ("jit", "jax"))
        yield Row(f"first call: {make().title}", ours, "JAX", jax, 1)
    work = "micrograd's 100-step demo through `nn.fit(jit=True)`, compiling included"
    yield Row(work, in_new_process("demo"), "the limit,", 1.0, 1)

    for problem in [
        rnn(units=1),
        rnn(units=8),
        relu_net(count=1),
        relu_net(count=10_000),
        relu_net((2, 64, 64, 1)),
        relu_net((784, 32, 1), count=64),
    ]:
        problem.target = None
        yield beside_peers(problem)

    for width in (16, 32, 64, 96, 128, 192):  # from which size Tensor beats the compiler
        problem = relu_net((2, width, width, 1))
        ours, work = with_jit(problem), f"{problem.title} ({len(problem.theta):,} parameters)"
        yield against_best(work, ours, checked(ours, {"Tensor": with_tensor(problem)}), **QUICK)


if __name__ == "__main__":
    print(demo() if sys.argv[1] == "demo" else first_call(*sys.argv[1:]))
