"""Losses and optimizers: extremes, mistakes, and what PyTorch has no twin for."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value

BOTH = pytest.mark.parametrize("kind", ["Tensor", "Values"])


def run(kind, loss, numbers, *rest):
    """A loss and its gradient at a vector."""
    x = Tensor(numbers) if kind == "Tensor" else [Value(n) for n in numbers]
    value = loss(x, *rest)
    value.backward()
    return value.item(), list(x.grad) if kind == "Tensor" else [v.grad for v in x]


@BOTH
@pytest.mark.parametrize("z", [-1e300, -1000, -40, 0, 40, 1000, 1e300])
@pytest.mark.parametrize("y", [0, 1])
def test_logits_of_any_size(kind, z, y):
    wrong = mpmath.mpf(z if y == 0 else -z)
    tail = mpmath.exp(-min(abs(wrong), 2000))
    loss = float(max(wrong, 0) + mpmath.log1p(tail))
    slope = float((1 if wrong > 0 else tail) / (1 + tail)) * (1 - 2 * y)
    value, gradient = run(kind, nn.binary_cross_entropy_with_logits, [z], [y])
    assert_allclose([value, *gradient], [loss, slope], rtol=1e-12)
    for target in (y, [1 - y, y]):
        value, gradient = run(kind, nn.cross_entropy, [0, z], target)
        assert_allclose([value, *gradient], [loss, -slope, slope], rtol=1e-12, atol=1e-16)


@BOTH
def test_a_masked_class_and_a_certain_probability(kind):
    for target in (0, [1, 0, 0]):
        assert run(kind, nn.cross_entropy, [0, 0, -np.inf], target) == (np.log(2), [-0.5, 0.5, 0])
    assert run(kind, nn.binary_cross_entropy, [0, 1], [0, 1]) == (0, [0.5, -0.5])
    assert run(kind, nn.binary_cross_entropy, [0], [1])[0] == 100
    assert run(kind, nn.binary_cross_entropy_with_logits, [np.inf, -np.inf], [1, 0]) == (0, [0, 0])


@pytest.mark.parametrize("ignored", [-100, 0, 2])
def test_compiled_cross_entropy_weighs_and_ignores_row_by_row(ignored):
    scores, labels, weight = [Value(0.5), Value(-1), Value(2)], [0, 1, 2, ignored], [1, 5, 3]
    options = {"weight": weight, "ignore_index": ignored, "reduction": "sum"}
    kernel = ag.jit(lambda y: nn.cross_entropy(scores, y, **options), scores)
    each = weight * (np.log(np.exp([0.5, -1, 2]).sum()) - [0.5, -1, 2])
    assert kernel(labels).data == pytest.approx(sum(each[k] for k in labels if k != ignored) / 4)


@BOTH
def test_hinge_and_penalties(kind):
    assert run(kind, nn.hinge_loss, [0.5, 2, 1, 1], [1, 1, 1, -1]) == (0.625, [-0.25, 0, 0, 0.25])
    assert run(kind, nn.l1_penalty, [3, -4, 0]) == (7, [1, -1, 0])
    assert run(kind, nn.l2_penalty, [3, -4, 0]) == (25, [6, -8, 0])


@BOTH
def test_negative_sampling(kind):
    center, context, negatives = (
        np.array([0.5, -1]),
        np.array([2, 0.3]),
        np.array([[1, 3], [-2, 1]]),
    )
    near, far = 1 / (1 + np.exp(-center @ context)), 1 / (1 + np.exp(-negatives @ center))
    value, gradient = run(kind, nn.negative_sampling_loss, center, context, negatives)
    assert value == pytest.approx(-np.log(near) - np.log(1 - far).sum())
    assert_allclose(gradient, (near - 1) * context + far @ negatives)


X = Tensor(np.zeros((3, 2)))
MISTAKES = [
    (r"\(3, 1\) and \(3,\)", lambda f=f: f(Tensor(np.ones((3, 1))), np.ones(3)))
    for f in (nn.mse_loss, nn.l1_loss, nn.hinge_loss, nn.binary_cross_entropy)
] + [
    (r"\(2,\) and \(\)", lambda: nn.mse_loss([Value(1), Value(2)], 1)),
    ("0 to 1, got 2 in row 1", lambda: nn.cross_entropy(X, [0, 2, 1])),
    ("0 to 1, got -1", lambda: nn.cross_entropy(X, np.array([0, -1, 1]))),
    ("0 to 1, got 0.5", lambda: nn.nll_loss(X, [0, 0.5, 1])),
    ("0 to 1, got nan", lambda: nn.multi_margin_loss(X, [0, np.nan, 1])),
    ("0 to 1, got 2", lambda: nn.cross_entropy([Value(0), Value(1)], Value(2))),
    (r"\(3, 2\) and a target of shape \(3, 1\)", lambda: nn.cross_entropy(X, [[0], [1], [0]])),
    ("one score", lambda: nn.cross_entropy(X[:, :1], [[0], [1], [0]])),
    ("add up to 1", lambda: nn.cross_entropy(X[:, 0], [0, 1, 1])),
    ("one score for each class", lambda: nn.cross_entropy(Value(1), 0)),
    ("each of 2 classes", lambda: nn.cross_entropy(X, [0, 1, 1], [1, 2, 3])),
    (r"2 \* y - 1", lambda: nn.hinge_loss(Value(1), 0)),
    ("with_logits", lambda: nn.binary_cross_entropy(Value(1.5), 1)),
    (r"\(y \+ 1\) / 2", lambda: nn.binary_cross_entropy_with_logits(Value(1.5), -1)),
    (r"\(N, K, D\)", lambda: nn.negative_sampling_loss(X, X, X)),
    ("would do nothing", lambda: nn.cross_entropy([Value(0), Value(1)], 1, [1, 9])),
    ("finite p", lambda: nn.triplet_margin_loss(X, X, X, p=np.inf)),
    ("betas is a pair", lambda: nn.optim.Adam([X], betas=0.9)),
    ("reduction is", lambda: nn.mse_loss(X, X, reduction="avg")),
    ("model.parameters", lambda: nn.optim.SGD(nn.Linear(1, 1))),
    ("no parameters", lambda: nn.optim.SGD([])),
    ("mul gate", lambda: nn.optim.SGD([0.1 * X])),
    ("lr must be", lambda: nn.optim.Adam([X], -0.1)),
    ("betas must be", lambda: nn.optim.Adam([X], betas=(0.9, 1))),
    ("needs a momentum", lambda: nn.optim.SGD([X], nesterov=True)),
    ("no setting 'rate'", lambda: nn.optim.SGD([{"params": [X], "rate": 1}])),
    ("above 0", lambda: nn.clip_grad_norm_([X], -1)),
]


@pytest.mark.parametrize(("message", "mistake"), MISTAKES)
def test_mistakes_are_named(message, mistake):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


def test_groups_mix_values_and_tensors_and_a_repeat_steps_once():
    a, b = Value(1.0), Tensor(np.ones(2, np.float32))
    optimizer = nn.optim.SGD([{"params": [a, a]}, {"params": b, "lr": 0.5}], lr=0.25)
    (a + b.sum()).backward()
    optimizer.step()
    assert (a.data, b.tolist(), b.dtype) == (0.75, [0.5, 0.5], np.float32)


@pytest.mark.parametrize("kind", ["SGD", "Adagrad", "RMSprop", "Adam", "AdamW", "Rprop"])
def test_a_step_leaves_the_old_graph_and_the_gradient_alone(kind):
    w = Tensor([3.0])
    loss = (w * w).sum()
    loss.backward()
    getattr(nn.optim, kind)([w], 0.5).step()
    assert w.item() < 3 and w.grad == [6] and ag.gradients(loss, [w]) == [6]


@pytest.mark.parametrize("size", [1, 1e200])
def test_clipping(size):
    a, b = Value(0), Tensor([0, 0])
    a.grad, b.grad = 2.0 * size, np.array([-3.0, 6.0]) * size
    assert nn.clip_grad_norm_([a, b], 3.5) == pytest.approx(7 * size)
    assert_allclose([a.grad, *b.grad], [1, -1.5, 3], rtol=1e-6)
    assert nn.clip_grad_norm_([a, b], 10, norm_type=1) == pytest.approx(5.5)
    assert nn.clip_grad_norm_([a, b], 10, norm_type=np.inf) == pytest.approx(3)
    nn.clip_grad_value_([a, b], 1.25)
    assert_allclose([a.grad, *b.grad], [1, -1.25, 1.25], rtol=1e-6)


def test_accuracy():
    assert nn.accuracy([[0, 1, 0], [2, 1, 0]], [[0, 1, 0], [0, 0, 1]]) == 0.5
    assert nn.accuracy([0.2, -0.2, np.nan, 3], [1, -1, -1, -1]) == 0.5
    assert nn.accuracy([[0.2], [0.7]], [0, 1]) == 1
    assert nn.accuracy([0.2, 0.7], [0, 1], threshold=0) == 0.5
    assert nn.accuracy([[1, -1], [1, 1]], [[1, 0], [0, 1]], threshold=0) == 0.75
