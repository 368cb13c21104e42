"""The same slips, plots and silences for gradwire's models and for PyTorch's."""

import copy
import random
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from optional import needs

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.readers.recording.record import record

X = np.random.default_rng(0).normal(size=(24, 2))
Y, CLASSES = X @ [1.0, 2.0], (X[:, 0] > 0).astype(int)
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.0, 1, 1, 0])


@pytest.fixture(autouse=True)
def fresh():
    nn.manual_seed(0)
    yield
    plt.close("all")


@pytest.fixture
def torch():
    torch = needs("torch")
    torch.manual_seed(0)
    return torch


@pytest.fixture(params=["gradwire", "torch"])
def lib(request):
    """One spelling for both libraries."""
    if request.param == "gradwire":
        return SimpleNamespace(nn=nn, F=nn, top=ag, tensor=Tensor, leaf=Tensor)
    torch = request.getfixturevalue("torch")

    def tensor(data, requires_grad=False):
        return torch.tensor(data, dtype=torch.float32, requires_grad=requires_grad)

    F, leaf = torch.nn.functional, lambda data: tensor(data, True)
    return SimpleNamespace(nn=torch.nn, F=F, top=torch, tensor=tensor, leaf=leaf)


def net(lib, forward, outputs=2, **more):
    class Net(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.head = lib.nn.Linear(2, 8), lib.nn.Linear(8, outputs)
            for name, held in more.items():
                setattr(self, name, held)

        def forward(self, x):
            return forward(self, x)

    return Net()


def plain(m, x):
    return m.head(m.first(x).tanh())


def kinds(*arguments):
    return [finding.kind for finding in viz.diagnose(*arguments)]


def test_a_column_against_a_row(lib):
    model = net(lib, plain, 1)
    (found,) = viz.diagnose(model, X, Y, lambda o, t: ((o - t.reshape(-1)) ** 2).mean())
    assert found.kind == "broadcast" and "(24, 1) and targets of shape (24,)" in found.problem
    assert "576 pairs" in found.problem and "y.reshape(-1, 1)" in found.advice
    assert kinds(model, X, Y, lambda o, t: abs(t.reshape(-1, 1) - o[:, 0]).mean()) == ["broadcast"]
    assert kinds(model, X, Y, lambda o, t: ((o[:, 0] - t) ** 2).mean()) == []
    assert kinds(model, X, Y, lambda o, t: ((o - o.T) ** 2).mean()) == []
    assert kinds(model, X, Y[:, None]) == []


@pytest.mark.filterwarnings("ignore:Using a target size")
def test_a_broadcast_inside_one_of_pytorchs_losses(torch):
    model = torch.nn.Linear(2, 1)
    assert kinds(model, X, Y) == kinds(model, X, Y, torch.nn.L1Loss()) == ["broadcast"]


def test_a_broadcast_in_a_loss_that_you_computed():
    model = nn.Linear(2, 1)
    assert kinds(model, ((model(X) - Y) ** 2).mean()) == ["broadcast"]
    assert kinds(model, ((model(X) - Tensor(Y)) ** 2).mean()) == ["broadcast"]


def test_softmax_before_cross_entropy(lib):
    def by_hand(m, x):
        powers = plain(m, x).exp()
        return powers / powers.sum(1).reshape(-1, 1)

    for forward in (lambda m, x: plain(m, x).softmax(1), by_hand):
        for loss in (lib.F.cross_entropy, lib.F.nll_loss):
            assert kinds(net(lib, forward), X, CLASSES, loss) == ["double softmax"]
    smoothed = lambda o, t: lib.F.cross_entropy(o, t, label_smoothing=0.1)  # noqa: E731
    assert kinds(net(lib, by_hand), X, CLASSES, smoothed) == ["double softmax"]
    assert kinds(net(lib, plain), X, CLASSES, lib.F.cross_entropy) == []
    assert kinds(net(lib, lambda m, x: by_hand(m, x).log()), X, CLASSES, lib.F.nll_loss) == []
    hidden = net(lib, lambda m, x: m.head(m.first(x).softmax(1)))
    assert kinds(hidden, X, CLASSES, lib.F.cross_entropy) == []


def test_softmax_before_cross_entropy_in_scalars():
    model = nn.Sequential(nn.MLP(2, [4, 3], "tanh"), nn.Softmax())
    assert kinds(model, X, CLASSES, nn.cross_entropy) == ["double softmax"]
    assert kinds(model[0], X, CLASSES, nn.cross_entropy) == []


def test_a_sigmoid_before_the_loss_on_logits(lib):
    model, y = net(lib, lambda m, x: plain(m, x).sigmoid().reshape(-1), 1), 1.0 * CLASSES
    assert kinds(model, X, y, lib.F.binary_cross_entropy_with_logits) == ["double sigmoid"]
    assert kinds(model, X, y, lib.F.binary_cross_entropy) == []


def test_weights_that_are_not_registered(lib):
    W, outside = lib.leaf(np.eye(2)), lib.nn.Linear(2, 2)
    for forward in (
        lambda m, x: lib.nn.Linear(2, 2)(plain(m, x)),
        lambda m, x: outside(plain(m, x)),
        lambda m, x: plain(m, x) @ W.T,
    ):
        assert kinds(net(lib, forward), X, CLASSES, lib.F.cross_entropy) == ["unregistered"]
    kept = net(lib, lambda m, x: m.last(plain(m, x)), last=outside)
    assert kinds(kept, X, CLASSES, lib.F.cross_entropy) == []
    state = net(lib, lambda m, x: plain(m, x) + m.head(lib.leaf(np.zeros((24, 8)))))
    assert kinds(state, X, CLASSES, lib.F.cross_entropy) == []


def test_what_pytorch_does_not_register(torch):
    lib, loss = SimpleNamespace(nn=torch.nn), torch.nn.CrossEntropyLoss()
    for held, use in [
        ([torch.nn.Linear(2, 2)], lambda held, h: held[0](h)),
        (torch.eye(2), lambda held, h: h @ held),
        (torch.zeros(2, requires_grad=True), lambda held, h: h + held),
        (torch.nn.Parameter(torch.eye(2)) * 0.5, lambda held, h: h @ held),
    ]:
        model = net(lib, lambda m, x, use=use: use(m.held, plain(m, x)), held=held)
        assert kinds(model, X, CLASSES, loss) == ["unregistered"]
    model = net(lib, lambda m, x: plain(m, x) @ m.fixed + m.shift, shift=torch.ones(2))
    model.register_buffer("fixed", torch.eye(2))
    assert kinds(model, X, CLASSES, loss) == []


def test_another_models_weights_are_not_this_ones():
    first, second = nn.Sequential(nn.Linear(2, 2)), nn.Sequential(nn.Linear(2, 1))
    assert kinds(first, nn.mse_loss(second(first(Tensor(X))), Y[:, None])) == []


def test_a_scalar_neuron_built_in_forward():
    class Net(nn.Module):
        def __init__(self):
            self.layer = nn.Layer(2, 2, activation="tanh")

        def forward(self, x):
            return nn.Neuron(2, nonlin=False)(self.layer(x)) + Value(0.0)

    (found,) = viz.diagnose(Net(), X, Y)
    assert found.kind == "unregistered" and "Neuron" in found.problem


def test_a_cut_is_named_and_a_harmless_one_is_not(lib):
    def unrecorded(m, x):
        with lib.top.no_grad():
            hidden = m.first(x).tanh()
        return m.head(hidden)

    def detached(m, x):
        return m.head(m.first(x).detach())

    for forward, word in (
        (detached, "detach"),
        (unrecorded, "no_grad" if lib.nn is nn else "tanh()"),
    ):
        (found,) = viz.diagnose(net(lib, forward), X, CLASSES, lib.F.cross_entropy)
        assert (found.kind, found.where) == ("unreached", ("first",))
        assert "is cut" in found.problem and word in found.problem
    centred = net(lib, lambda m, x: plain(m, x) - plain(m, x).detach().mean())
    assert kinds(centred, X, CLASSES, lib.F.cross_entropy) == []
    cut_loss = lambda o, t: lib.F.cross_entropy(o.detach(), t)  # noqa: E731
    assert viz.diagnose(net(lib, plain), X, CLASSES, cut_loss)[0].where == ("first", "head")


def twins(torch, build):
    ours, theirs = build(nn), build(torch.nn).double()
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def stack(activation, depth):
    def build(lib):
        pairs = [(lib.Linear(8 if k else 2, 8), getattr(lib, activation)()) for k in range(depth)]
        return lib.Sequential(*(part for pair in pairs for part in pair), lib.Linear(8, 2))

    return build


@pytest.mark.parametrize(
    ("activation", "depth", "shift", "expected"),
    [
        ("ReLU", 2, 0, []),
        ("Sigmoid", 7, 0, ["vanishing"]),
        ("ReLU", 1, -20, ["dead", "unreached"]),
        ("Tanh", 1, 4, ["saturated"]),
    ],
)
def test_both_libraries_get_the_same_findings_and_plots(torch, activation, depth, shift, expected):
    ours, theirs = twins(torch, stack(activation, depth))
    ours[0].bias.data += shift
    theirs[0].bias.data += shift
    data = torch.tensor(X), torch.tensor(CLASSES)
    found = viz.diagnose(ours, X, CLASSES, nn.cross_entropy)
    assert [finding.kind for finding in found] == expected
    assert viz.diagnose(theirs, *data, torch.nn.CrossEntropyLoss()) == found
    with record():
        loss = torch.nn.functional.cross_entropy(theirs(data[0]), data[1])
    assert kinds(theirs, loss) == expected

    a, b = (viz.plot_gradient_flow(m, X, CLASSES, nn.cross_entropy) for m in (ours, theirs))
    assert_allclose(a.lines[0].get_ydata(), b.lines[0].get_ydata())
    a, b = viz.plot_activations(ours, X), viz.plot_activations(theirs, data[0])
    for part in (lambda ax: ax.texts, lambda ax: ax.get_yticklabels()):
        assert [text.get_text() for text in part(a)] == [text.get_text() for text in part(b)]
    a, b = viz.plot_boundary(ours, X, CLASSES), viz.plot_boundary(theirs, *data)
    assert_allclose(*(ax.collections[0].get_paths()[0].vertices for ax in (a, b)))


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
def test_pytorchs_recurrent_layers_have_time_steps(torch, kind):
    def build(lib):
        class Reader(lib.Module):
            def __init__(self):
                super().__init__()
                self.rnn, self.head = getattr(lib, kind)(1, 4, batch_first=True), lib.Linear(4, 2)

            def forward(self, x):
                return self.head(self.rnn(x)[0][:, -1])

        return Reader()

    rows = np.random.randn(24, 9, 1)
    models = dict(zip("ab", twins(torch, build)))
    ours, theirs = viz.plot_gradient_time(models, rows, CLASSES, nn.cross_entropy).lines
    assert list(theirs.get_xdata()) == list(range(1, 10))
    # PyTorch's gate hides the part of c's gradient that comes through the same step's h.
    assert_allclose(theirs.get_ydata(), ours.get_ydata(), rtol=0.5 if kind == "LSTM" else 1e-9)
    assert "forward" not in vars(models["b"].rnn)


def test_each_of_pytorchs_recurrent_layers_has_its_own_line(torch):
    def forward(m, x):
        return m.head(m.late(m.early(x)[0])[0][:, -1])

    early, late = (torch.nn.GRU(size, 8, batch_first=True) for size in (1, 8))
    model = net(SimpleNamespace(nn=torch.nn), forward, early=early, late=late)
    ax = viz.plot_gradient_time(model, np.ones((24, 3, 1)), CLASSES, nn.cross_entropy)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["early", "late"]


def test_a_nan_in_pytorch_is_traced_to_its_gate(torch):
    model = torch.nn.Linear(2, 1)
    (found,) = viz.diagnose(model, X, Y, lambda o, t: (o - 100).log().sum())
    assert "nan first came out of the log gate" in found.problem
    (found,) = viz.diagnose(model, X, Y, lambda o, t: (o - o.detach()).sqrt().sum())
    assert "backward step of the sqrt gate" in found.problem


@pytest.mark.parametrize("tool", ["diagnose", "plot_activations", "plot_boundary", "fails"])
def test_a_pytorch_model_is_left_as_it_was(torch, tool):
    def forward(m, x):
        m.log.append(random.random())
        m.first.weight.data *= 0.5
        return m.head(m.drop(m.norm(m.first(x)).relu_()))

    parts = {"norm": torch.nn.BatchNorm1d(8), "drop": torch.nn.Dropout(), "log": []}
    model, loss = net(SimpleNamespace(nn=torch.nn), forward, **parts), torch.nn.CrossEntropyLoss()
    pending = loss(model(torch.tensor(X).float()), torch.tensor(CLASSES))
    pending.backward(retain_graph=True)

    def state():
        tensors = [*model.state_dict().values(), *(p.grad for p in model.parameters())]
        arrays = [tensor.numpy().copy() for tensor in (*tensors, torch.get_rng_state())]
        return arrays, random.getstate(), copy.copy(model.log), model.drop.training

    before = state()
    if tool == "fails":
        with pytest.raises(IndexError):
            viz.diagnose(model, X, CLASSES + 5, loss)
    else:
        more = {"diagnose": (CLASSES, loss), "plot_boundary": (CLASSES,)}.get(tool, ())
        getattr(viz, tool)(model, X, *more)
    assert_equal(state(), before)
    pending.backward()


def test_our_weights_are_put_back_if_forward_changes_them():
    def forward(m, x):
        m.first.weight.data *= 0.5
        m.counts["calls"] += 1
        return plain(m, x)

    model = net(SimpleNamespace(nn=nn), forward, counts={"calls": 0})
    before = model.state_dict()
    viz.diagnose(model, X, CLASSES, nn.cross_entropy)
    assert_equal((model.state_dict(), model.counts), (before, {"calls": 0}))


def test_columns_go_by_name():
    frame, model = pd.DataFrame(X * [1, 1000], columns=["a", "b"]), nn.Linear(2, 1)
    nn.fit(model, frame, Y, epochs=0, progress=False)
    model.load_state_dict({"weight": [[1, 0.002]], "bias": [0.001]})
    assert kinds(model, frame[["b", "a"]], Y) == kinds(model, frame, Y) == []
    assert viz.plot_boundary(model, frame[["b", "a"]], CLASSES).get_xlabel() == "a"


@pytest.mark.parametrize("scalar", [False, True])
def test_a_stuck_relu_net_has_dead_units_and_a_solved_one_has_none(scalar):
    stuck = 0
    for seed in range(8 if scalar else 16):
        nn.manual_seed(seed)
        layers = nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 1)
        model = nn.MLP(2, [4, 1]) if scalar else nn.Sequential(*layers)
        optimizer = nn.optim.Adam(model.parameters(), 0.05)
        loss = nn.fit(model, *XOR, nn.mse_loss, optimizer, epochs=250, progress=False)["loss"][-1]
        found = kinds(model, *XOR)
        assert "vanishing" not in found and (loss > 0.01 or not found)
        if loss > 0.1 and "0 of 4" not in (
            note := viz.plot_activations(model, XOR[0]).texts[0].get_text()
        ):
            assert "dead" in found or "1 of 4" in note
            stuck += 1
    assert stuck


def test_a_dead_layer_looks_dead():
    model = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1))
    model[0].bias.data[1:] = -20
    others, zeros = (patch.get_data()[0] for patch in viz.plot_activations(model, X).patches)
    share = np.mean(model[1](model[0](X)).data == 0)
    assert share > 0.9
    assert_allclose([zeros[0], others.max()], [0.85 * share, 0.85 * (1 - share)])


def test_pytorchs_functions_and_tables_are_plotted(torch):
    for ours, theirs in (ag.log, torch.log), (ag.relu, torch.nn.ReLU(inplace=True)):
        plots = [viz.plot_function(f, -1.01, 3, order=2) for f in (ours, theirs)]
        for one, other in zip(*(ax.lines for ax in plots), strict=True):
            assert_allclose(one.get_ydata(), other.get_ydata(), rtol=1e-3, atol=1e-6)
    table = torch.nn.Embedding(5, 2)
    for given in table, table.weight:
        points = viz.plot_embeddings(given).collections[0].get_offsets()
        assert_allclose(points, table.weight.detach())


def test_a_classifier_with_the_default_loss_is_told_so(torch):
    with pytest.raises(ValueError, match="pass your own loss"):
        viz.diagnose(torch.nn.Linear(2, 3), torch.ones(5, 2), torch.tensor([0, 1, 2, 0, 1]))
