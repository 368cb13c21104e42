"""The checks of notebook 14: a GPT."""

import numpy as np

from .. import autograd as ag
from .. import nn
from ..autograd import Tensor, Value
from .answers import Function, exercise, expect, normal, returned


@exercise("14.1")
def weights_in_a_gpt(count: Function) -> None:
    hint = "Add up the sizes of the nine matrices. Two of them depend on the alphabet."
    for width, alphabet, length in [(16, 27, 9), (8, 100, 32)]:
        tables, attention, mlp = (2 * alphabet + length) * width, 4 * width**2, 8 * width**2
        what = f"count_weights({width}, {alphabet}, {length})"
        expect(count(width, alphabet, length), tables + attention + mlp, what, hint)


@exercise("14.2")
def gradients_at_the_scores(gradients: Function) -> None:
    scores, values = normal(4, 4)
    right = ag.grad(lambda s: ag.softmax(s) @ values)(scores)
    hint = "More attention for one value is less for the others: compare each value with the mean."
    expect(gradients(ag.softmax(scores).tolist(), values.tolist()), right, "the gradient", hint)


@exercise("14.3")
def compiled_bigram(loss: Function) -> None:
    (numbers,) = normal((3, 3))
    tokens, following = np.array([0, 2, 2, 1]), np.array([1, 0, 1, 1])
    table = [[Value(x) for x in row] for row in numbers]
    weights = [x for row in table for x in row]
    kernel = ag.jit(lambda a, b: returned(loss(table, a, b), "the loss"), weights)
    got, _ = kernel.value_and_grad(numbers.ravel(), tokens, following)
    hint = "The first token picks a row. The loss is −log of its softmax at the following token."
    expect(got, nn.cross_entropy(Tensor(numbers[tokens]), following), "the mean loss", hint)
