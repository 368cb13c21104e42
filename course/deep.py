"""The checks of notebooks 9 to 12: depth, time, attention, and derivatives of derivatives."""

import math
import tracemalloc
from collections import Counter

import numpy as np

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value

from .marking import as_numbers, exercise, expect, gradient, normal, require


@exercise("9.1")
def initial_weights(draw):
    for inputs, outputs in [(200, 800), (900, 100)]:
        weights = as_numbers(draw(inputs, outputs, np.random.default_rng(0)), "the weights")
        shape = outputs, inputs
        require(weights.shape == shape, f"the shape is {weights.shape}, but should be {shape}.")
        require(abs(weights.mean()) < 0.02 * weights.std(), "draw random weights centred on 0.")
        gain = inputs * weights.var() / 2
        hint = "A unit adds up one term for each input, and its ReLU drops half of the result."
        fault = f"a layer of {inputs} inputs multiplies the mean square by {gain:.3g}, not by 1."
        require(abs(gain - 1) < 0.05, f"{fault}\n  {hint}")


@exercise("9.2")
def clipping(clip):
    for slopes, limit, hint in [
        ([3.0, -4.0], 1.0, "Shorten the vector, and keep its direction."),
        ([-6.0, 2.0, 3.0], 3.5, "The new length is `limit`."),
        ([0.3, -0.4], 1.0, "A gradient that is short enough stays as it is."),
        ([0.0, 0.0], 1.0, "Do not divide by a length of 0."),
    ]:
        weights = Tensor(slopes)
        weights.grad = np.array(slopes)
        nn.clip_grad_norm_([weights], limit)
        with np.errstate(all="ignore"):
            got = clip(np.array(slopes), limit)
        expect(got, weights.grad, f"clip({slopes}, {limit})", hint, rtol=1e-4)


@exercise("9.3")
def deep_and_healthy(build):
    from sklearn.datasets import make_moons

    X, y = make_moons(200, noise=0.1, random_state=0)
    nn.manual_seed(0)
    blocks = [build() for _ in range(20)]
    require(isinstance(blocks[0], nn.Module), f"return a module, not {blocks[0]!r}.")
    kinds = {type(part) for part in blocks[0].modules()}
    require({nn.Linear, nn.Sigmoid} <= kinds, "the block needs an nn.Linear and an nn.Sigmoid.")
    model = nn.Sequential(nn.Linear(2, 16), *blocks, nn.Linear(16, 2))
    optimizer = nn.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    nn.fit(model, X, y, nn.cross_entropy, optimizer, epochs=150, clip_norm=1.0, progress=False)
    right = nn.accuracy(nn.predict(model, X), y)
    hint = "The gradient needs a way back through 20 blocks, and the boundary needs to bend."
    require(right >= 0.97, f"it gets {right:.0%} of the moons right, and needs 97%.\n  {hint}")


@exercise("10.1")
def linear_recurrence(to_start, to_weight):
    def last_state(h, w):
        for _ in range(4):
            h = w * h
        return h

    by_start, by_weight = gradient(last_state, 3.0, 0.5)
    expect(to_start, by_start, "∂h₄/∂h₀", "Each of the four steps multiplies by w.", secret=True)
    expect(to_weight, by_weight, "∂h₄/∂w", "w forks to four gates; add them up.", secret=True)


@exercise("10.2")
def through_time(function):
    def last_state(w, xs):
        h = 0.0
        for x in xs:
            h = ag.tanh(w * h + x)
        return h

    for w, xs, hint in [
        (0.8, [1.0, -0.5], "Go back through the tanh, and add each step's share to dw."),
        (-1.3, [0.2, 0.7, -0.4, 0.1], "dh goes back through both the tanh and w."),
    ]:
        expect(function(w, xs), ag.grad(last_state)(w, xs), f"dw for w = {w}, xs = {xs}", hint)


@exercise("10.3")
def lstm_step(step):
    cell = nn.LSTMCell(3, 4)
    x, h, c = normal(3, 4, 4)
    for weights, numbers in zip(cell.parameters(), normal(*(p.shape for p in cell.parameters()))):
        weights.data = numbers / 2
    scores = cell.weight_ih @ x + cell.bias_ih + cell.weight_hh @ h + cell.bias_hh
    new_h, new_c = step(*np.split(scores.data, 4), c.copy())
    right_h, right_c = cell(x, (h, c))
    expect(new_c, right_c, "the new c", "Keep a share of the old c, and add a share of the news.")
    expect(new_h, right_h, "the new h", "Squash the new c, and let a share of it out.")


@exercise("11.1")
def skip_gram_pairs(pairs):
    for text, window in [("a b c", 1), ("to be or not to be", 2), ("alone", 3)]:
        words = text.split()
        places = range(len(words))
        right = [(words[i], words[j]) for i in places for j in places if 0 < abs(i - j) <= window]
        got, right = Counter(map(tuple, pairs(words, window))), Counter(right)
        case = f"for {words} and a window of {window}, there are too"
        require(got >= right, f"{case} few of {list(right - got)}.")
        require(got <= right, f"{case} many of {list(got - right)}.")


@exercise("11.2")
def negative_sampling(loss):
    center, context, negatives = normal(4, 4, (3, 4))

    def ours(center, context, negatives):
        return nn.negative_sampling_loss(center[None], context[None], negatives[None])

    got = loss(Tensor(center), Tensor(context), Tensor(negatives))
    hint = "A random word should score low, so its score changes sign inside the sigmoid."
    expect(got, ours(center, context, negatives), "the loss", hint)
    got, right = (ag.grad(f)(center, Tensor(context), Tensor(negatives)) for f in (loss, ours))
    expect(got, right, "the gradient at `word`", "Compute with the Tensors, not with their .data.")


@exercise("11.3")
def causal_attention(attend):
    Q, K, V = map(Tensor, normal((5, 4), (5, 4), (5, 3)))
    right = nn.scaled_dot_product_attention(Q, K, V, is_causal=True)
    hint = "Divide by √d, and hide the later keys before the softmax. A word may see itself."
    expect(attend(Q, K, V), right, "the output", hint)


@exercise("12.1")
def dual_numbers(times, sin):
    for a, b in [((3.0, 1.0), (4.0, 0.0)), ((0.5, 2.0), (-1.5, 3.0))]:
        right = ag.jvp(lambda a, b: a * b, *zip(a, b))
        expect(times(a, b), right, f"times{a, b}", "Both inputs move, and their effects add up.")
        right = ag.jvp(ag.sin, *zip(b))
        expect(sin(b), right, f"sin({b})", "The local derivative multiplies the input's tangent.")


@exercise("12.2")
def hessian_times_vector(product):
    def f(x):
        return (x**3).sum() * x.sum()

    x, v = normal(4, 4)
    hint = "H·v is how fast the gradient changes as x moves along v."
    expect(product(f, x, v), ag.hessian(f)(x) @ v, "H·v", hint)

    x, v = normal(1500, 1500)
    tracemalloc.start()
    try:
        product(f, x, v)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    fault = (
        f"the numbers are right, but 1,500 inputs took {peak / 1e6:.0f} MB, enough for all of H."
    )
    require(peak < x.size * x.nbytes, f"{fault}\n  {hint}")


@exercise("12.3")
def compiled_huber(huber):
    w = Value(1.0)
    kernel = ag.jit(lambda x: huber(w * x), [w])
    for error in (0.5, -0.25, 3.0, -2.0):
        inside = abs(error) <= 1
        right = error**2 / 2 if inside else abs(error) - 0.5
        slope = error if inside else math.copysign(1, error)
        value, (got,) = kernel.value_and_grad([1.0], [error])
        hint = "The loss is the same for an error and for its negative."
        expect([value, got / error], [right, slope], f"[loss, slope] at {error}", hint)
