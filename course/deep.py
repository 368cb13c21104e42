"""The checks of notebooks 9 to 12: depth, time, attention, and derivatives of derivatives."""

import math
import tracemalloc
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from .. import autograd as ag
from .. import nn
from ..autograd import Tensor, Value
from .answers import (
    Function,
    as_numbers,
    exercise,
    expect,
    expect_number,
    gradient,
    normal,
    require,
    returned,
    unpack,
)


@exercise("9.1")
def initial_weights(draw: Function) -> None:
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
def clipping(clip: Function) -> None:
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


def as_module(block: Any) -> nn.Module:
    layers = block if isinstance(block, (list, tuple)) else [block]
    for layer in layers:
        require(not isinstance(layer, type), "call a class to make a layer, as in nn.Sigmoid().")
        require(isinstance(layer, nn.Module), f"return a module or a list of them, not {layer!r}.")
    return nn.Sequential(*layers)


@exercise("9.3")
def deep_and_healthy(build: Function) -> None:
    from sklearn.datasets import make_moons

    X, y = make_moons(200, noise=0.1, random_state=0)
    nn.manual_seed(0)
    blocks = [as_module(returned(build(), "the block")) for _ in range(20)]
    kinds = {type(part) for part in blocks[0].modules()}
    require({nn.Linear, nn.Sigmoid} <= kinds, "the block needs an nn.Linear and an nn.Sigmoid.")
    model = nn.Sequential(nn.Linear(2, 16), *blocks, nn.Linear(16, 2))
    optimizer = nn.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    nn.fit(model, X, y, nn.cross_entropy, optimizer, epochs=150, clip_norm=1.0, progress=False)
    right = nn.accuracy(nn.predict(model, X), y)
    hint = "The gradient needs a way back through 20 blocks, and the boundary needs to bend."
    require(right >= 0.97, f"it gets {right:.0%} of the moons right, and needs 97%.\n  {hint}")


@exercise("10.1")
def linear_recurrence(to_start: Any, to_weight: Any) -> None:
    def last_state(h: Any, w: Any) -> Any:
        for _ in range(4):
            h = w * h
        return h

    by_start, by_weight = gradient(last_state, 3.0, 0.5)
    expect_number(to_start, by_start, "∂h₄/∂h₀", "Each of the four steps multiplies by w.")
    expect_number(to_weight, by_weight, "∂h₄/∂w", "w forks to four gates; add them up.")


@exercise("10.2")
def through_time(function: Function) -> None:
    def last_state(w: Any, xs: list[float]) -> Any:
        h = 0.0
        for x in xs:
            h = ag.tanh(w * h + x)
        return h

    for w, xs, hint in [
        (0.8, [1.0, -0.5], "Go back through the tanh, and add each step's share to dw."),
        (-1.3, [0.2, 0.7, -0.4, 0.1], "dh goes back through both the tanh and w."),
    ]:
        right = ag.grad(last_state)(w, xs)
        expect(function(w, list(xs)), right, f"dw for w = {w}, xs = {xs}", hint)


@exercise("10.3")
def lstm_step(step: Function) -> None:
    cell = nn.LSTMCell(3, 4)
    x, h, c = normal(3, 4, 4)
    for weights, numbers in zip(cell.parameters(), normal(*(p.shape for p in cell.parameters()))):
        weights.data = numbers / 2
    scores = cell.weight_ih @ x + cell.bias_ih + cell.weight_hh @ h + cell.bias_hh
    new_h, new_c = unpack(step(*np.split(scores.data.copy(), 4), c.copy()), "h", "c")
    right_h, right_c = cell(x, (h, c))
    hint = "Keep a share of the old c, and add a share of the news."
    expect(new_c, right_c, "the new c", hint, slips=[(right_h.data, "Return h first, and then c.")])
    expect(new_h, right_h, "the new h", "Squash the new c, and let a share of it out.")


@exercise("11.1")
def skip_gram_pairs(pairs: Function) -> None:
    for text, window in [("a b c", 1), ("to be or not to be", 2), ("alone", 3)]:
        words = text.split()
        places = range(len(words))
        right = [(words[i], words[j]) for i in places for j in places if 0 < abs(i - j) <= window]
        got = returned(pairs(list(words), window), "the list of pairs")
        got, right = Counter(map(tuple, got)), Counter(right)
        case = f"for {words} and a window of {window}, there are too"
        require(got >= right, f"{case} few of {list(right - got)}.")
        require(got <= right, f"{case} many of {list(got - right)}.")


def expect_gradients(theirs: Function, ours: Function, **arrays: np.ndarray) -> None:
    """Two functions whose values agree also send the same gradient to each of their arguments."""
    hint = "Compute with the Tensors, not with their .data."
    inputs = [Tensor(array) for array in arrays.values()]
    out = theirs(*inputs)
    require(isinstance(out, (Tensor, Value)), f"no gradient comes back.\n  {hint}")
    got, right = (ag.gradients((y * y).sum(), inputs) for y in (out, ours(*inputs)))
    for name, theirs_at, ours_at in zip(arrays, got, right):
        expect(theirs_at, ours_at, f"the gradient at `{name}`", hint)


@exercise("11.2")
def negative_sampling(loss: Function) -> None:
    center, context, negatives = normal(4, 4, (3, 4))

    def ours(center: Any, context: Any, negatives: Any) -> Any:
        return nn.negative_sampling_loss(center[None], context[None], negatives[None])

    got = loss(Tensor(center), Tensor(context), Tensor(negatives))
    hint = "Each random word adds a term of its own, and its score changes sign in the sigmoid."
    expect(got, ours(center, context, negatives), "the loss", hint)
    expect_gradients(loss, ours, word=center, neighbour=context, random_words=negatives)


@exercise("11.3")
def causal_attention(attend: Function) -> None:
    Q, K, V = normal((5, 4), (5, 4), (5, 3))
    ours = partial(nn.scaled_dot_product_attention, is_causal=True)
    hint = "Divide by √d, and hide the later keys before the softmax. A word may see itself."
    expect(attend(Tensor(Q), Tensor(K), Tensor(V)), ours(Q, K, V), "the output", hint)
    expect_gradients(attend, ours, Q=Q, K=K, V=V)


@exercise("12.1")
def dual_numbers(times: Function, sin: Function) -> None:
    for a, b in [((3.0, 1.0), (4.0, 0.0)), ((0.5, 2.0), (-1.5, 3.0))]:
        right = ag.jvp(lambda a, b: a * b, *zip(a, b))
        expect(times(a, b), right, f"times{a, b}", "Both inputs move, and their effects add up.")
        right = ag.jvp(ag.sin, *zip(b))
        expect(sin(b), right, f"sin({b})", "The local derivative multiplies the input's tangent.")


@exercise("12.2")
def hessian_times_vector(product: Function) -> None:
    def f(x: Any) -> Any:
        return (x**3).sum() * x.sum()

    x, v = normal(4, 4)
    hint = "H·v is how fast the gradient changes as x moves along v."
    expect(product(f, x.copy(), v.copy()), ag.hessian(f)(x) @ v, "H·v", hint)

    x, v = normal(1500, 1500)
    tracemalloc.start()
    try:
        product(f, x, v)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    fault = f"the numbers are right, but 1,500 inputs took {peak / 1e6:.0f} MB: room for all of H."
    require(peak < x.size * x.nbytes, f"{fault}\n  {hint}")


@exercise("12.3")
def compiled_huber(huber: Function) -> None:
    w = Value(1.0)
    kernel = ag.jit(lambda x: returned(huber(w * x), "the loss"), [w])
    for error in (0.5, -0.25, 3.0, -2.0, 0.95, -1.05):
        inside = abs(error) <= 1
        right = error**2 / 2 if inside else abs(error) - 0.5
        slope = error if inside else math.copysign(1, error)
        value, (got,) = kernel.value_and_grad([1.0], [error])
        hint = "The two pieces meet at 1 and at −1, and the loss is the same on both sides of 0."
        expect([value, got / error], [right, slope], f"[loss, slope] at {error}", hint)
