"""The checks of notebooks 5 to 8: networks, arrays, losses and optimizers."""

import numpy as np

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value

from .marking import as_numbers, exercise, expect, gradient, normal, require


@exercise("5.1")
def xor_by_hand(*weights):
    bias, v1, v2 = as_numbers(weights, "each weight")
    sums = np.array([0.0, 1.0, 1.0, 2.0])
    outputs = v1 * ag.relu(sums) + v2 * ag.relu(sums + bias)
    hint = "Keep h2 silent until both inputs are on, and then let it cancel h1."
    expect(outputs, [0, 1, 1, 0], "the output at (0,0), (0,1), (1,0), (1,1)", hint)


@exercise("5.2")
def training_step(step):
    w, b = Value(1.0), Value(-1.0)
    right = np.array([1.0, -1.0])

    def loss(w, b):
        return (2 * w + b - 5) ** 2

    for count, rate, hint in [
        ("one step", 0.05, "Run the backward pass, then move each .data against its .grad."),
        ("two steps", 0.02, "The first step was right. What did it leave in .grad?"),
    ]:
        step([w, b], loss(w, b), rate)
        right -= rate * np.array(gradient(loss, *right))
        expect([w, b], right, f"[w, b] after {count}", hint)


@exercise("5.3")
def rings(train):
    from sklearn.datasets import make_circles

    (X, y), (new_X, new_y) = (
        make_circles(200, noise=0.08, factor=0.4, random_state=seed) for seed in (0, 1)
    )
    nn.manual_seed(0)
    model = train(X, np.where(y, 1, -1))
    require(isinstance(model, nn.Module), f"return the trained model, not {model!r}.")
    right = np.mean((nn.predict(model, new_X).ravel() > 0) == new_y)
    hint = "Can your model bend its boundary, and has it trained for long enough?"
    require(right >= 0.95, f"it gets {right:.0%} of new points right, and needs 95%.\n  {hint}")


@exercise("6.1")
def linear_backward(backward):
    hint = "Each gradient has the shape of its array, and only one arrangement gives that shape."
    for n, d, m in [(4, 3, 2), (3, 3, 3)]:
        X, W, b, dS = normal((n, d), (d, m), m, (n, m))
        right = gradient(lambda X, W, b, dS=dS: ((X @ W + b) * dS).sum(), X, W, b)
        for name, got, wanted in zip(("dX", "dW", "db"), backward(X, W, dS), right, strict=True):
            expect(got, wanted, name, hint)


@exercise("6.2")
def unbroadcasting(unbroadcast):
    (upstream,) = normal((2, 4, 3))
    for shape in [(2, 4, 3), (3,), (4, 1), (2, 1, 3), (1, 1, 1), ()]:
        right = ag.grad(lambda x: (x * upstream).sum())(np.zeros(shape))
        hint = "Sum over the axes that were added in front, and over those stretched from 1."
        expect(unbroadcast(upstream.copy(), shape), right, f"the result for shape {shape}", hint)


@exercise("6.3")
def nudging_arrays(by_nudging):
    def f(x):
        return (x**3).sum() * x.sum()

    for start in normal(3, (2, 3)):
        x = start.copy()
        hint = "Nudge one element at a time, both ways, and divide by 2h."
        expect(by_nudging(f, x), ag.grad(f)(start), "the gradient", hint, rtol=1e-4)
        expect(x, start, "x after the call", "Put each element back, or nudge a copy.")


@exercise("7.1")
def stable_softmax(softmax):
    for scores, hint in [
        ([[1.0, 2.0, 3.0]], "Take exp of each score, and divide by the row's sum."),
        (
            [[1.0, 2.0], [0.0, 4.0]],
            "Each row is an example of its own: mind `axis` and `keepdims`.",
        ),
        ([[1000.0, 1001.0], [-1000.0, -1002.0]], "Subtract each row's own largest score first."),
    ]:
        with np.errstate(all="ignore"):
            got = softmax(np.array(scores))
        expect(got, ag.softmax(Tensor(scores)), f"softmax({scores})", hint)


@exercise("7.2")
def cross_entropy_gradient(function):
    (scores,), labels = normal((4, 3)), np.array([2, 0, 1, 2])
    right = ag.grad(nn.cross_entropy)(scores, labels)
    hint = "Start from the probabilities, take 1 off at each label, and remember the mean."
    expect(function(ag.softmax(Tensor(scores)).data.copy(), labels), right, "the gradient", hint)


@exercise("7.3")
def convolution_sizes(side, count):
    layer = nn.Conv2d(3, 10, 5)
    hint = "Count the places where a window of 5 fits inside a row of 32."
    expect(side, layer(np.zeros((3, 32, 32))).shape[-1], "side", hint, secret=True)
    hint = "Each filter spans all the input channels, and has one bias."
    expect(count, sum(p.size for p in layer.parameters()), "parameters", hint, secret=True)


@exercise("8.1")
def stable_rates(limit, best):
    curvature = ag.hessian(lambda y: 4 * y**2)(0.0)
    hint = "One step multiplies y by a number that depends on the rate. When is that number {}?"
    expect(limit, 2 / curvature, "limit", hint.format("−1"), secret=True)
    expect(best, 1 / curvature, "best", hint.format("0"), secret=True)


def race(step, make_optimizer, hints):
    """Feeds the same gradients to `step(w, gradient, t)` and to one of gradwire's optimizers."""
    w, *slopes = normal(3, 3, 3, 3)
    weights = Tensor(w.copy())
    optimizer = make_optimizer([weights])
    for t, slope in enumerate(slopes, 1):
        w = step(w, slope.copy(), t)
        weights.grad = slope
        optimizer.step()
        expect(w, weights, f"w after step {t}", hints[t > 1])


@exercise("8.2")
def momentum(update):
    velocity = np.zeros(3)

    def step(w, slope, t):
        nonlocal velocity
        w, velocity = update(w, slope, velocity, 0.1, 0.8)
        return w

    hints = "Update the velocity first, then step along it.", "Keep `beta` of the old velocity."
    race(step, lambda weights: nn.optim.SGD(weights, lr=0.1, momentum=0.8), hints)


@exercise("8.3")
def adam(update):
    m, v = np.zeros(3), np.zeros(3)

    def step(w, slope, t):
        nonlocal m, v
        w, m, v = update(w, slope, m, v, t, 0.1)
        return w

    hints = (
        "The first step has length `rate`: correct both averages.",
        "Step 1 was right. Are the old m and v kept, and returned uncorrected?",
    )
    race(step, lambda weights: nn.optim.Adam(weights, lr=0.1), hints)
