"""The work that the compiler is timed on: each problem in scalars, in matrices and by hand."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwire import autograd as ag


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


def power_law(count=100_000):
    x = np.random.default_rng(4).uniform(0.1, 50, count)

    def loss(p, x, y):
        return (p[0] * x ** p[1] - y) ** 2

    def by_hand(p, x, y):
        power = x ** p[1]
        e = p[0] * power - y
        sums = [e @ power, p[0] * ((e * power) @ np.log(x))]
        return e @ e / count, np.array(sums) * (2 / count)

    title, data = f"power law fit, {count:,} rows", (x, 2 * x**0.75)
    return Problem(title, [()] * 2, data, loss, lambda lib, *rest: lib.mean(loss(*rest)), by_hand)


def least_squares(width=20, count=20_000):
    X = np.random.default_rng(5).normal(size=(count, width))

    def by_hand(p, X, Y):
        e = X @ p[0] + p[1] - Y
        return np.vdot(e, e) / count, [X.T @ e * (2 / count), e.sum(0) * (2 / count)]

    return Problem(
        f"linear regression, {width} inputs, {count:,} rows",
        layers([width, 1]),
        (X, X.sum(1, keepdims=True)),
        lambda p, x, y: (scalar_net(p, x, None)[0] - y[0]) ** 2,
        lambda lib, p, X, Y: lib.mean((lib.affine(X, *p) - Y) ** 2),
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
