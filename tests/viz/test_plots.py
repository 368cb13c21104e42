"""Each plot draws the right numbers, keeps labels as text, and reads in light and dark styles."""

import io
import itertools
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from micrograd.nn import Neuron

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.plots import style

POINTS, CLASSES = np.array([[-2.0, 0], [-1, 1], [2, 0], [3, 1]]), np.array([0, 0, 1, 1])
LABELS = ["w_{1}", "a<b", "_hidden", r"\theta", "$5 or $6", r"$\nope$", "θ", "end\\"]


@pytest.fixture(autouse=True)
def fresh():
    nn.manual_seed(0)
    yield
    plt.close("all")


def key(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def sgd(rate):
    return lambda parameters: nn.optim.SGD(parameters, lr=rate)


def bowl(x, y):
    return x**2 + 3 * y**2


class Echo(nn.Module):
    """h′ = w·h + x in Values, so the gradient k steps before the end is wᵏ times the last."""

    def __init__(self, w):
        self.cell = nn.Neuron(2, nonlin=False)
        self.cell.w[0].data = w

    def forward(self, xs):
        h = 0.0
        for x in xs:
            h = self.cell([h, x])
        return h


def compared(plot, make):
    return lambda names, **ax: plot({name: make() for name in names}, POINTS, CLASSES, **ax)


def activations(names, **ax):
    model = nn.Sequential(nn.Linear(2, 2), *(nn.Tanh() for _ in names))
    for layer, name in zip(list(model)[1:], names):
        layer._name = name
    return viz.plot_activations(model, POINTS, **ax)


PLOTS = {
    "history": lambda names, **ax: viz.plot_history({name: [2, 1] for name in names}, **ax),
    "function": lambda names, **ax: viz.plot_function(dict.fromkeys(names, ag.sin), order=0, **ax),
    "boundary": lambda names, **ax: viz.plot_boundary(
        nn.Linear(2, len(names)), POINTS, CLASSES, names=names, **ax
    ),
    "flow": compared(viz.plot_gradient_flow, lambda: nn.MLP(2, [2, 1], "tanh")),
    "time": compared(viz.plot_gradient_time, lambda: Echo(0.5)),
    "activations": activations,
    "descent": lambda names, **ax: viz.plot_descent(
        bowl, (1, 1), dict.fromkeys(names, sgd(0.1)), **ax
    ),
    "attention": lambda names, **ax: viz.plot_attention(np.eye(len(names)), names, **ax),
    "embeddings": lambda names, **ax: viz.plot_embeddings(np.eye(len(names)), names, **ax),
}


@pytest.mark.parametrize("name", PLOTS)
def test_labels_stay_text_and_ax_is_used(name):
    from xml.etree import ElementTree

    figure, (other, ax) = plt.subplots(1, 2)
    before = dict(plt.rcParams)
    assert PLOTS[name](LABELS, ax=ax) is ax
    assert plt.get_fignums() == [figure.number] and not other.has_data()
    assert dict(plt.rcParams) == before
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    texts = [e.text or "" for e in ElementTree.fromstring(svg.getvalue()).iter() if "text" in e.tag]
    assert [label for label in LABELS if not any(label in text for text in texts)] == []


@pytest.mark.parametrize("theme", ["default", "dark_background"])
@pytest.mark.parametrize("name", PLOTS)
def test_own_figures_are_opaque_and_hold_everything(name, theme):
    with plt.style.context([theme, {"figure.facecolor": "none"}]):
        ax = PLOTS[name](["first label", "second label"])
        ax.figure.canvas.draw()
    paper = ax.figure.get_facecolor()
    assert paper[3] == 1 and contrast(paper[:3], ax.xaxis.label.get_color()) > 7
    box = ax.get_tightbbox()
    assert (box.min > -1).all() and (box.max < ax.figure.bbox.max + 1).all()


def linear(colour):
    rgb = np.array(to_rgb(colour))
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def contrast(*colours):
    low, high = sorted(linear(colour) @ [0.2126, 0.7152, 0.0722] + 0.05 for colour in colours)
    return high / low


@pytest.mark.parametrize(("dark", "paper"), [(False, "white"), (True, "#15181d")])
def test_colours_stand_out_and_differ_without_red_or_green_cones(dark, paper):
    colours = [pair[dark] for pair in style.SERIES]
    assert min(contrast(colour, paper) for colour in colours) > 2.9
    for red, green in (0.112, 0.888), (0.293, 0.707):  # protanopia and deuteranopia
        seen = [
            np.array([red * r + green * g, b]) ** (1 / 2.2) for r, g, b in map(linear, colours[:4])
        ]
        assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(seen, 2)) > 0.2


def test_matplotlib_loads_only_for_a_plot():
    code = (
        "import sys; from gradwire import nn, viz; viz.diagnose(nn.Linear(1, 1), [1], [1]);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_history():
    options = {"validation": (POINTS + 1, CLASSES), "epochs": 5, "progress": False}
    history = nn.fit(nn.Linear(2, 1), POINTS, CLASSES, **options)
    ax = viz.plot_history(history)
    assert [list(line.get_ydata()) for line in ax.lines] == [history["loss"], history["val_loss"]]
    assert key(ax) == ["training", "validation"] and list(ax.lines[0].get_xdata()) == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert key(viz.plot_history({"a": history, "b": history}))[3] == "b, validation"
    assert (
        list(viz.plot_gradient_flow(history).lines[0].get_ydata()) == history.grad_norms["Linear"]
    )


def test_history_of_your_own_loop():
    ax = viz.plot_history([Value(100.0), Tensor(1.0), 0.01])
    assert list(ax.lines[0].get_ydata()) == [100, 1, 0.01] and ax.get_yscale() == "log"
    assert key(viz.plot_history([1, 0, np.nan], log=True)) == ["exactly 0", "inf or nan"]
    assert key(viz.plot_history({"loss": [2, 1], "penalty": [1, 1]})) == ["loss", "penalty"]
    assert key(viz.plot_history({"loss": [2], "val_loss": [1]})) == ["training", "validation"]
    (line,) = viz.plot_history({"loss": [2, 1], "accuracy": [0, 1]}, "accuracy").lines
    assert list(line.get_ydata()) == [0, 1]
    ax = viz.plot_history({"b": [3, 1]}, ax=viz.plot_history({"a": [2, 1]}))
    assert key(ax) == ["a", "b"] and ax.lines[0].get_color() != ax.lines[1].get_color()


def test_no_slope_is_drawn_where_the_function_is_undefined():
    x, slope = viz.plot_function(ag.log).lines[1].get_data()
    assert np.isnan(slope[x < 0]).all() and slope[-1] == 0.25


def test_a_narrow_peak_is_not_cropped():
    assert viz.plot_function(lambda x: ag.exp(-20 * x * x), order=0).get_ylim()[1] > 1


@pytest.mark.parametrize(
    ("score", "y"),
    [
        (lambda d: d, 2 * CLASSES - 1),
        (lambda d: 3 * d, CLASSES),
        (lambda d: 0.5 + d / 4, CLASSES),
        (lambda d: 1.5 + d / 4, CLASSES + 1),
        (lambda d: ag.sigmoid(d), CLASSES.astype(bool)),
        (lambda d: np.c_[-d, d], np.eye(2)[CLASSES]),
        (lambda d: np.c_[-d, d], ["cat", "cat", "dog", "dog"]),
        (lambda d: np.c_[-d, d - 99, d], 2 * CLASSES),
    ],
)
def test_the_boundary_is_where_the_decision_changes(score, y):
    ax = viz.plot_boundary(lambda rows: score(rows[:, 0] - 0.5), POINTS, y)
    lines = [c for c in ax.collections if getattr(c, "filled", True) is False]
    edge = np.concatenate([path.vertices for line in lines for path in line.get_paths()])
    np.testing.assert_allclose(edge[:, 0], 0.5, atol=1e-3)
    left, dots = ax.collections[0], next(c for c in ax.collections if len(c.get_offsets()) > 1)
    assert left.get_paths()[0].contains_point((-1, 0.5))
    assert tuple(left.get_facecolor()[0, :3]) == tuple(dots.get_facecolor()[0, :3])
    np.testing.assert_equal(np.asarray(dots.get_offsets()), POINTS[:2])


def test_boundary_takes_frames():
    frame = pd.DataFrame(POINTS, columns=["cost in $", "age"])
    ax = viz.plot_boundary(nn.MLP(2, [3, 1]), frame, pd.Series(list("aabb")))
    assert (ax.get_xlabel(), ax.get_ylabel(), key(ax)) == ("cost in $", "age", ["a", "b"])


def test_gradient_flow_matches_backward():
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
    drawn = viz.plot_gradient_flow(model, POINTS, CLASSES, nn.cross_entropy).lines[0].get_ydata()
    nn.cross_entropy(model(POINTS), CLASSES).backward()
    norms = [
        np.linalg.norm(np.r_[m.weight.grad.ravel(), m.bias.grad]) for m in (model[0], model[2])
    ]
    np.testing.assert_allclose(drawn, norms)


def test_gradient_in_time_is_a_power_of_the_weight():
    def output(out, y):
        return out

    ax = viz.plot_gradient_time(Echo(0.5), np.ones((4, 6)), np.ones(4), output)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 0.5 ** np.arange(5, -1, -1) / 2)
    rnn = nn.RNN(1, 1, nonlinearity="relu", bias=False)
    rnn.weight_ih_l0.data, rnn.weight_hh_l0.data = np.ones((1, 1)), np.full((1, 1), 0.1)
    ax = viz.plot_gradient_time(rnn, rnn(np.ones((200, 1)))[1].sum())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 0.1 ** np.arange(199, -1, -1))


def test_time_steps_of_cells_directions_and_truncation():
    cell, state = nn.LSTMCell(1, 2), None
    for _ in range(5):
        state = cell(np.ones((3, 1)), state)
    assert list(viz.plot_gradient_time(cell, state[0].sum()).lines[0].get_xdata()) == [
        1,
        2,
        3,
        4,
        5,
    ]
    both = nn.GRU(1, 2, bidirectional=True)
    ax = viz.plot_gradient_time(both, both(np.ones((4, 1)))[1].sum())
    assert key(ax) == ["layer 1", "layer 1 reverse"]
    cut = nn.RNN(1, 2, truncate=2)
    ax = viz.plot_gradient_time(cut, cut(np.ones((6, 1)))[0][-1].sum())
    assert key(ax) == ["exactly 0"] and list(ax.lines[1].get_xdata()) == [1, 2, 3, 4]


@pytest.mark.parametrize("scalar", [False, True])
def test_activation_histograms(scalar):
    X = np.random.randn(30, 2)
    if scalar:
        model = nn.MLP(2, [5, 1], "tanh")
        hidden = [[h.data for h in model.layers[0](row)] for row in X]
    else:
        model = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 1)).requires_grad_(False)
        hidden = model[1](model[0](X)).data
    ax = viz.plot_activations(model, X)
    heights, edges, _ = ax.patches[0].get_data()
    counts, _ = np.histogram(hidden, edges)
    np.testing.assert_allclose(heights / heights.max(), counts / counts.max())
    assert counts.sum() == 150 and f"std {np.std(hidden):.2f}" in ax.texts[0].get_text()
    assert all(p.requires_grad == scalar for p in model.parameters())


def test_descent_follows_the_closed_form_and_survives_divergence():
    ax = viz.plot_descent(bowl, (2, 1), {"calm": sgd(0.1), "wild": sgd(0.5)}, steps=2000)
    k = np.arange(2001)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[2 * 0.8**k, 0.4**k], atol=1e-12)
    assert key(ax) == ["calm", "wild (diverges)", "start"] and max(ax.get_ylim()) < 10
    ax.figure.canvas.draw()
    assert max(viz.plot_descent(bowl, (2, 1), {"a": sgd(0.1), "b": sgd(1e3)}).get_ylim()) < 10


def test_a_diverging_path_ends_where_it_leaves_the_view():
    ax = viz.plot_descent(bowl, (2, 1), sgd(0.5), limits=((-5, 5), (-5, 5)))
    assert list(ax.lines[0].get_ydata()) == [1, -2, 4, -8]


def test_nearly_all_is_not_all():
    model = nn.Sequential(nn.Linear(1, 1), nn.ReLU())
    model[0].load_state_dict({"weight": [[1.0]], "bias": [-998.5]})
    assert ">99% zeros" in viz.plot_activations(model, np.arange(1000.0)).texts[0].get_text()


def test_descent_on_tensor_code_leaves_other_gradients_alone():
    data = Tensor([1.0, 2.0])
    ax = viz.plot_descent(lambda w, b: ((w * data + b - 1) ** 2).mean(), (1, 1), sgd(0.2), 500)
    np.testing.assert_allclose(ax.lines[0].get_xydata()[-1], [0, 1], atol=1e-4)
    assert not np.any(data.grad)


BAD = {
    "has no 'accuracy'": lambda: viz.plot_history(nn.History(["loss"]), "accuracy"),
    "one number or more": lambda: viz.plot_history([]),
    "log=False": lambda: viz.plot_history([1, -1], log=True),
    "one matplotlib Axes": lambda: viz.plot_history([1], ax=[None]),
    "smaller first": lambda: viz.plot_function(ag.sin, 1, 1),
    "one number": lambda: viz.plot_function(lambda x: [x, x]),
    "without .data": lambda: viz.plot_function(lambda x: np.sin(x.data)),
    "no gradient": lambda: viz.plot_descent(lambda x, y: x.data**2 + y.data, (1, 1), sgd(0.1)),
    "outside the range": lambda: viz.plot_function(ag.sin, at=9),
    "two columns": lambda: viz.plot_boundary(nn.Linear(3, 1), np.eye(3), [0, 1, 1]),
    "each of 4 rows": lambda: viz.plot_boundary(nn.Linear(2, 1), POINTS, [0, 1]),
    "no class in row 1": lambda: viz.plot_boundary(nn.Linear(2, 1), POINTS, [0, np.nan, 1, 1]),
    "parts two classes": lambda: viz.plot_boundary(nn.Linear(2, 1), POINTS, [0, 1, 2, 2]),
    "function f of one point": lambda: viz.plot_boundary(lambda p: p[0], POINTS, CLASSES),
    "no time steps": lambda: viz.plot_gradient_time(nn.MLP(2, [2, 1]), POINTS, CLASSES),
    "no activation": lambda: viz.plot_activations(nn.Linear(2, 1), POINTS),
    "function of the parameters": lambda: viz.plot_descent(bowl, (1, 1), sgd(1)([Value(1)])),
    "two finite numbers": lambda: viz.plot_descent(bowl, (1, 1, 1), sgd(1)),
    "pick one example": lambda: viz.plot_attention(np.ones((3, 2, 4, 4))),
    "needs 2 names": lambda: viz.plot_attention(np.eye(2), ["a"]),
    "softmax first": lambda: viz.plot_attention([[-1.0]]),
    "200 labels": lambda: viz.plot_embeddings(np.ones((201, 2)), range(201)),
    "20 classes": lambda: viz.plot_embeddings(np.ones((21, 2)), classes=range(21)),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_explained_and_leaves_no_figure(message):
    with pytest.raises((TypeError, ValueError), match=message):
        BAD[message]()
    assert not plt.get_fignums()


def test_the_boundary_of_a_students_own_model():
    neuron = Neuron(2, nonlin=False)
    neuron.w[0].data, neuron.w[1].data, neuron.b.data = 2.0, 0.0, -1.0
    ax = viz.plot_boundary(neuron, POINTS, 2 * CLASSES - 1)
    (line,) = [x for x in ax.collections if getattr(x, "filled", None) is False][:1]
    assert line.get_paths()[0].vertices[:, 0] == pytest.approx(0.5)
    with pytest.raises(TypeError, match="another engine"):
        viz.plot_function(type(neuron.b).relu)
