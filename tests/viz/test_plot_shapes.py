"""Functions, attention maps and embeddings are drawn as they are."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.decomposition import PCA

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor


@pytest.fixture(autouse=True)
def fresh():
    nn.manual_seed(0)
    yield
    plt.close("all")


def test_function_and_derivatives():
    ax = viz.plot_function(ag.sin, order=3, at=1)
    x = ax.lines[0].get_xdata()
    for line, right in zip(ax.lines, [np.sin(x), np.cos(x), -np.sin(x), -np.cos(x)]):
        np.testing.assert_allclose(line.get_ydata(), right, atol=1e-15)
    x, y = ax.lines[4].get_data()
    np.testing.assert_allclose(y, np.sin(1) + np.cos(1) * (np.array(x) - 1))


@pytest.mark.parametrize(
    "f", [ag.relu, nn.ReLU(), lambda x: max(0, x), lambda x: x if x > 0 else 0]
)
def test_a_jump_is_not_joined(f):
    value, slope = (line.get_ydata() for line in viz.plot_function(f).lines)
    assert not np.isnan(value).any() and np.nanmax(abs(np.diff(slope))) == 0
    assert (slope[0], slope[-1]) == (0, 1)


@pytest.mark.parametrize(
    "f", [lambda x: 1 / x, lambda x: 1 / (x - 0.013), lambda x: ag.sin(x) / ag.cos(x)]
)
def test_a_pole_is_not_joined_and_does_not_flatten_the_rest(f):
    ax = viz.plot_function(f, -2, 2)
    y = ax.lines[0].get_ydata()
    assert not (np.isfinite(y[1:] * y[:-1]) & (y[1:] * y[:-1] < -1)).any()
    assert np.ptp(ax.get_ylim()) < 200


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.MLP(1, [3, 1], "tanh"),
        lambda: nn.Sequential(nn.Linear(1, 3), nn.Tanh(), nn.Dropout(), nn.Linear(3, 1)),
    ],
)
def test_a_model_as_a_function(build):
    model = build()
    value, slope = viz.plot_function(model).lines
    x = value.get_xdata()[:, None]
    np.testing.assert_allclose(value.get_ydata(), nn.predict(model, x).ravel(), atol=1e-12)
    rise = nn.predict(model, x + 1e-6) - nn.predict(model, x - 1e-6)
    np.testing.assert_allclose(slope.get_ydata(), rise.ravel() / 2e-6, atol=1e-7)
    assert model.training


def test_attention_rows_are_queries():
    weights = ag.softmax(Tensor(np.random.randn(1, 2, 2, 3)), -1)
    ax = viz.plot_attention(weights, "le chat", "abc")
    np.testing.assert_equal([np.asarray(image.get_array()) for image in ax.images], weights.data[0])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["le", "chat"]
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abcabc")


def test_embeddings_are_principal_components():
    table = nn.Embedding(12, 5)
    ax = viz.plot_embeddings(table, {f"word {i}": i for i in reversed(range(12))})
    pca = PCA(2)
    np.testing.assert_allclose(
        ax.collections[0].get_offsets(), pca.fit_transform(table.weight.data)
    )
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()
    assert ax.texts[0].get_text() == "word 0"


def test_labels_stay_in_the_frame():
    _, (ax, _) = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
    viz.plot_embeddings([[-9, 0], [-8.5, 0], [9, 0]], ["a long label"] * 3, ax=ax)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_labels_of_close_points_do_not_overlap():
    points = np.repeat([[0, 0], [1, 1], [2, 0]], 5, 0) + 0.02 * np.random.randn(15, 2)
    ax = viz.plot_embeddings(points, [f"word {i}" for i in range(15)])
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text()]
    assert len(boxes) == 15 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
