"""The checks of notebooks 5 to 8: networks, arrays, losses and optimizers."""

from typing import Any

import numpy as np

from .. import autograd as ag
from .. import nn
from ..autograd import Tensor, Value
from .answers import (
    Function,
    exercise,
    expect,
    expect_number,
    gradient,
    normal,
    one_number,
    require,
    returned,
    unpack,
)


@exercise("5.1")
def xor_by_hand(bias: Any, v1: Any, v2: Any) -> None:
    bias, v1, v2 = map(one_number, (bias, v1, v2), ("bias", "v1", "v2"))
    sums = np.array([0.0, 1.0, 1.0, 2.0])
    outputs = v1 * ag.relu(sums) + v2 * ag.relu(sums + bias)
    hint = "Keep h2 silent until both inputs are on, and then let it cancel h1."
    expect(outputs, [0, 1, 1, 0], "the output at (0,0), (0,1), (1,0), (1,1)", hint)


@exercise("5.2")
def training_step(step: Function) -> None:
    w, b = Value(1.0), Value(-1.0)
    right = np.array([1.0, -1.0])

    def loss(w: Any, b: Any) -> Any:
        return (2 * w + b - 5) ** 2

    for count, rate, hint in [
        ("one step", 0.05, "Run the backward pass, then move each .data against its .grad."),
        ("two steps", 0.02, "The first step was right. What did it leave in .grad?"),
    ]:
        step([w, b], loss(w, b), rate)
        move = rate * np.array(gradient(loss, *right))
        slips = [
            (right, "Nothing moved. Zero each .grad, call backward(), then change each .data."),
            (right + move, "That is uphill. Subtract, to move against the gradient."),
        ]
        right = right - move
        expect([w, b], right, f"[w, b] after {count}", hint, slips=slips)


@exercise("5.3")
def rings(train: Function) -> None:
    from sklearn.datasets import make_circles

    (X, y), (new_X, new_y) = (
        make_circles(200, noise=0.08, factor=0.4, random_state=seed) for seed in (0, 1)
    )
    nn.manual_seed(0)
    model = returned(train(X, np.where(y, 1, -1)), "the model")
    require(isinstance(model, nn.Module), f"return the model, not a {type(model).__name__}.")
    scores = nn.predict(model, new_X).reshape(len(new_X), -1)
    require(scores.shape[1] == 1, f"the model should have one output, but has {scores.shape[1]}.")
    right = np.mean((scores[:, 0] > 0) == new_y)
    hint = "Can your model bend its boundary, and has it trained for long enough?"
    require(right >= 0.95, f"it gets {right:.0%} of new points right, and needs 95%.\n  {hint}")


@exercise("6.1")
def linear_backward(backward: Function) -> None:
    shapes = "Each gradient has the shape of its array, and only one arrangement gives that shape."
    hints = {"dX": shapes, "dW": shapes, "db": "b forks to every row: add them up."}
    for n, d, m in [(4, 3, 2), (3, 3, 3)]:
        X, W, b, dS = normal((n, d), (d, m), m, (n, m))
        right = gradient(lambda X, W, b, dS: ((X @ W + b) * dS).sum(), X, W, b, dS)
        for name, got, wanted in zip(hints, unpack(backward(X, W, dS), *hints), right):
            expect(got, wanted, name, hints[name])


@exercise("6.2")
def unbroadcasting(unbroadcast: Function) -> None:
    uneven, square = normal((2, 4, 3), (3, 3))
    cases = [(uneven, shape) for shape in [(2, 4, 3), (3,), (4, 1), (2, 1, 3), (1, 1, 1), ()]]
    for upstream, shape in [*cases, (square, (3,)), (square, (3, 1)), (square, (1,))]:
        right, _ = gradient(lambda x, upstream: (x * upstream).sum(), np.zeros(shape), upstream)
        hint = "Sum over the axes that were added in front, and over those stretched from 1."
        what = f"the result from {upstream.shape} to {shape}"
        expect(unbroadcast(upstream.copy(), shape), right, what, hint)


@exercise("6.3")
def nudging_arrays(by_nudging: Function) -> None:
    def f(x: Any) -> Any:
        return (x**3).sum() * x.sum()

    for start in normal(3, (2, 3)):
        x = start.copy()
        hint = "Nudge one element at a time, both ways, and divide by 2h."
        expect(by_nudging(f, x), ag.grad(f)(start), "the gradient", hint, rtol=1e-4)
        expect(x, start, "x after the call", "Put each element back, or nudge a copy.")
    x = np.array([1.0, 2.0])
    got = by_nudging(lambda x: (x**3).sum(), x.copy(), 0.5)
    hint = "Use the h that is given, and compare x + h with x − h."
    expect(got, 3 * x**2 + 0.5**2, "with h = 0.5, the gradient of x³ at [1, 2]", hint)


@exercise("7.1")
def stable_softmax(softmax: Function) -> None:
    for scores, hint in [
        ([[1.0, 2.0, 3.0]], "Take exp of each score, and divide by the row's sum."),
        ([[1.0, 2.0], [0.5, 4.0]], "Each row is its own example: mind `axis` and `keepdims`."),
        ([[1000.0, 1001.0], [-1000.0, -1002.0]], "Subtract each row's own largest score first."),
        ([[-5000.0, 2000.0, 1999.0]], "After the shift, no score may be above 0."),
    ]:
        with np.errstate(all="ignore"):
            got = softmax(np.array(scores))
        expect(got, ag.softmax(Tensor(scores)), f"softmax({scores})", hint)


@exercise("7.2")
def cross_entropy_gradient(function: Function) -> None:
    hint = "Start from the probabilities, and take 1 off at each row's own label."
    for scores, labels in zip(normal((4, 3), (2, 5)), ([2, 0, 1, 2], [1, 1])):
        right = ag.grad(nn.cross_entropy)(scores, labels)
        slips = [
            (right * len(labels), "That is the gradient of the sum. The loss is the mean."),
            (right * len(labels) / scores.shape[1], "The mean is over the rows, not the classes."),
            (-right, "The sign is wrong: the right class gets the negative gradient."),
        ]
        got = function(np.array(ag.softmax(scores)), np.array(labels))
        expect(got, right, "the gradient", hint, slips=slips)


@exercise("7.3")
def convolution_sizes(side: Any, count: Any) -> None:
    layer = nn.Conv2d(3, 10, 5)
    hint = "Count the places where a window of 5 fits inside a row of 32."
    expect_number(side, layer(np.zeros((3, 32, 32))).shape[-1], "side", hint)
    hint = "Each filter spans all the input channels, and has one bias."
    expect_number(count, sum(p.size for p in layer.parameters()), "parameters", hint)


@exercise("8.1")
def stable_rates(limit: Any, best: Any) -> None:
    curvature = ag.hessian(lambda y: 4 * y**2)(0.0)
    hint = "One step multiplies y by a number that depends on the rate. When is that number {}?"
    expect_number(limit, 2 / curvature, "limit", hint.format("−1"))
    expect_number(best, 1 / curvature, "best", hint.format("0"))


def expect_steps(step: Function, make: Function, hints: tuple[str, str], size: float = 1) -> None:
    """Feeds the same gradients to `step(w, gradient, t)` and to the optimizer from `make`.

    The first hint is for a fault at step 1, and the second for a later one.
    """
    w, *slopes = normal(3, 3, 3, 3)
    weights = Tensor(w.copy())
    optimizer = make([weights])
    for t, slope in enumerate(slopes, 1):
        w = step(w, size * slope, t)
        weights.grad = size * slope
        optimizer.step()
        expect(w, weights, f"w after step {t}", hints[t > 1], rtol=1e-4)


@exercise("8.2")
def momentum(update: Function) -> None:
    velocity = np.zeros(3)

    def step(w: np.ndarray, slope: np.ndarray, t: int) -> np.ndarray:
        nonlocal velocity
        w, velocity = unpack(update(w, slope, velocity, 0.1, 0.8), "w", "velocity")
        return w

    hints = (
        "Add the whole gradient to the velocity first, then step along it.",
        "Keep `beta` of the old velocity.",
    )
    expect_steps(step, lambda weights: nn.optim.SGD(weights, lr=0.1, momentum=0.8), hints)


@exercise("8.3")
def adam(update: Function) -> None:
    m, v = np.zeros(3), np.zeros(3)

    def step(w: np.ndarray, slope: np.ndarray, t: int) -> np.ndarray:
        nonlocal m, v
        if t == 1:
            m, v = np.zeros(3), np.zeros(3)
        w, m, v = unpack(update(w, slope, m, v, t, 0.1), "w", "m", "v")
        return w

    hints = (
        "The first step has length `rate`: correct both averages.",
        "Step 1 was right. Are the old m and v kept, and returned uncorrected?",
    )
    expect_steps(step, lambda weights: nn.optim.Adam(weights, lr=0.1), hints)
    hint = "This gradient is tiny, so the 10⁻⁸ matters. Add it after taking the square root."
    expect_steps(step, lambda weights: nn.optim.Adam(weights, lr=0.1), (hint, hint), size=1e-7)
