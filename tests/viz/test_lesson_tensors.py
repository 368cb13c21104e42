"""The matrix rules, with their shapes and the axes that a broadcast gradient is summed over."""

import re

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.lessons.matrices import share_of
from gradwire.viz.lessons.naming import Names
from gradwire.viz.lessons.symbols import evaluate


def tensor(label, *shape):
    return Tensor(np.random.default_rng(0).uniform(0.5, 2, shape), label)


def last_step(D):
    D.label = "D"
    steps = viz.explain(D, upstream=np.ones(D.shape)).steps
    return [step for step in steps if step.kind == "backward"][0]


def lines(D):
    return [str(line) for line in last_step(D).lines]


def test_the_matrix_rule():
    assert lines(tensor("W", 5, 10) @ tensor("X", 10, 3)) == [
        "dW = dD · Xᵀ   (5×3)(3×10) → 5×10",
        "dX = Wᵀ · dD   (10×5)(5×3) → 10×3",
    ]


def test_a_vector_is_a_column_on_the_right_and_a_row_on_the_left():
    assert lines(tensor("W", 8, 9) @ tensor("x", 9)) == [
        "dW = dD · xᵀ   (8×1)(1×9) → 8×9",
        "dx = Wᵀ · dD   (9×8)(8×1) → 9×1 → 9",
    ]
    assert lines(tensor("x", 8) @ tensor("W", 8, 9))[1] == "dW = xᵀ · dD   (8×1)(1×9) → 8×9"


def test_a_constant_gets_no_rule():
    assert lines(tensor("W", 5, 10) @ np.ones((10, 3))) == ["dW = dD · C₁ᵀ   (5×3)(3×10) → 5×10"]


@pytest.mark.parametrize(
    ("shape", "line", "axes"),
    [
        ((8,), "db = sum(dD, axes 0 and 1)   2×7×8 → 8", "from 8 to 2×7×8, so its gradient is"),
        ((7, 1), "db = sum(dD, axes 0 and 2)   2×7×8 → 7×1", "summed over axes 0 and 2."),
        ((2, 1, 8), "db = sum(dD, axis 1)   2×7×8 → 2×1×8", "summed over axis 1."),
    ],
)
def test_broadcasting(shape, line, axes):
    step = last_step(tensor("A", 2, 7, 8) + tensor("b", *shape))
    assert [str(line) for line in step.lines] == ["dA = dD   2×7×8", line]
    assert axes in str(step.sentence) and "A was" not in str(step.sentence)


def test_a_matrix_shared_by_a_batch_and_a_value_that_scales():
    assert "A was broadcast from 3×4 to 5×3×4" in str(
        last_step(tensor("A", 3, 4) @ tensor("B", 5, 4, 2))
    )
    assert lines(Value(2, "s") * tensor("A", 3, 4))[0].startswith("∂L/∂s = sum(dD ⊙ A) = ")


@pytest.mark.parametrize(
    ("operation", "rule"),
    [
        (lambda X: X.tanh(), "dX = dD ⊙ (1 − tanh(X)²)"),
        (lambda X: X.relu(), "dX = dD ⊙ [X > 0]"),
        (lambda X: X.max(1), "dX = reshape(dD, 3×1) ⊙ (1 where X is largest, else 0)"),
        (lambda X: ag.maximum(X, 1), "dX = dD ⊙ (1 if X is larger, 0 if smaller)"),
        (lambda X: X.T, "dX = dDᵀ"),
        (lambda X: 1 - X, "dX = −dD"),
        (lambda X: X.mean(), "dX = repeat(dD/12, 3×4)"),
        (lambda X: X.softmax(), "dX = dD ⊙ D − D ⊙ sum(dD ⊙ D, axis 1)"),
        (lambda X: X.log_softmax(), "dX = dD − exp(D) ⊙ sum(dD, axis 1)"),
        (lambda X: X[[2, 2, 0], 1:], "dX[[2, 2, 0], 1:] += dD"),
        (lambda X: ag.einsum("ij,j->i", X, np.ones(4)), "dX = einsum('i,j->ij', dD, C₁)"),
    ],
)
def test_rules(operation, rule):
    assert lines(operation(tensor("X", 3, 4)))[0].split("   ")[0].split(" = [[")[0] == rule


@pytest.mark.parametrize(
    "operation",
    [
        lambda X: X.max(1) + X.min(1) + X.var(1) + X.norm(axis=1) + X.logsumexp(1),
        lambda X: ag.concatenate([X, X]).cumsum(0) + ag.stack([X[0]] * 6),
        lambda X: X.pad(1).reshape(-1).astype(np.float32).broadcast_to((2, 30)),
        lambda X: ag.where(X > 1, X, 0.5).clip(0, 1) ** X / X[X > 0].sum(),
        lambda X: X.softmax(0)[0] * X.log_softmax()[1] + nn.cross_entropy(X, [0, 3, 1]),
        lambda X: X.prod(1) + ag.tril(X[:, :3]).trace() + X.std(1),
        lambda X: ag.einsum("ii", X[:, :3]) + X[:0].sum(),
        lambda X: ag.gradients((X[0] ** 3).sum(), [X], create_graph=True)[0],
    ],
)
def test_every_operation_spells_its_rule(operation):
    explanation = viz.explain(operation(tensor("X", 3, 4)).sum())
    for step in explanation.steps:
        if step.kind == "backward":
            assert all(line.sides[1] != line.result for line in step.lines), str(step)
    for branch in explanation.circuit.branches:  # before any reshape is left out for the reader
        share = branch.share is not None and share_of(branch, Names(explanation.circuit))
        if share and share.key is None:
            assert evaluate(share.term) == pytest.approx(branch.share, abs=1e-6)
    assert "dX" in str(explanation) and "dX" in explanation.markdown


def test_a_linear_layer_and_its_loss_read_as_formulas():
    layer = nn.Linear(4, 3)
    layer.weight.label, layer.bias.label = "W", "b"
    D = layer(tensor("X", 600, 4))
    assert str(last_step(D).title) == "D = X · Wᵀ + b"
    assert re.fullmatch(r"dW = dDᵀ · X = \[\[.*]]   \(3×600\)\(600×4\) → 3×4", lines(D)[1])
    assert [line.split(" = ")[1] for line in lines(layer(tensor("x", 4)))[::2]] == ["dD · W", "dD"]
    text = str(viz.explain(nn.cross_entropy(D, np.arange(600) % 3)))
    assert "cross_entropy(D, labels)" in text and "(softmax(D, axis 1) − one-hot)/600" in text


def test_users_operations():
    flip = ag.Op("flip", "⇅", lambda x: x[::-1], [lambda upstream, x, out: flip(upstream)])
    assert lines(flip(tensor("x", 8))) == ["dx = flip(dD)   length 8"]
    roll = ag.Op("roll", "↻", lambda x: np.roll(x, 1), [lambda g, x, out: np.roll(g, -1)])
    assert lines(roll(tensor("x", 2))) == ["dx = [1, 1]   length 2"]


def test_an_array_output_needs_an_upstream_and_paths_need_values():
    X = tensor("X", 2, 2)
    with pytest.raises(ValueError, match="upstream="):
        viz.explain(X * 2)
    with pytest.raises(TypeError, match="not Tensors"):
        viz.paths(X.sum(), X)
