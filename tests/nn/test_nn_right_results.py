"""Ordinary code that could give a believable wrong answer gives the right one, or says why not."""

import copy
import json
import math
from collections import UserDict, deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from optional import needs
from safetensors.numpy import save_file

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value
from gradwire.nn.saving import _checksum

X = np.random.default_rng(0).normal(size=(21, 2))
Y = X @ [1.0, 2.0]


@pytest.fixture(autouse=True)
def seeded():
    nn.manual_seed(0)


def fit(model, *arguments, **options):
    return nn.fit(model, *arguments, **{"epochs": 3, "progress": False} | options)


class Wrapped(nn.Module):
    def __init__(self, forward, outputs=1):
        self.layer, self.run = nn.Linear(2, outputs), forward

    def forward(self, x):
        return self.run(self.layer, x)


LOSSES = {
    "as they come": lambda o, t: ((o - t) ** 2).mean(),
    "squeezed": lambda o, t: ((o.squeeze() - t) ** 2).mean(),
    "indexed": lambda o, t: ((t - o[:, 0]) ** 2).mean(),
    "target as a column": lambda o, t: ((o - t[:, None]) ** 2).mean(),
    "built in": lambda o, t: nn.mse_loss(o.reshape(-1), t),
    "transposed": lambda o, t: ((o.T - t) ** 2).mean(),
}


@pytest.mark.parametrize("y", [Y, Y[:, None]], ids=["flat", "column"])
@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_gets_the_targets_in_the_shape_that_it_needs(name, y):
    model = nn.Linear(2, 1)
    optimizer = nn.optim.SGD(model.parameters(), 0.3)
    history = fit(model, X, y, LOSSES[name], optimizer, epochs=60, validation=(X, y))
    assert_allclose(model.weight.data, [[1, 2]], atol=1e-4)
    assert history["val_loss"][-1] < 1e-8


def test_a_loss_that_always_broadcasts_is_refused_but_a_pairwise_one_is_not():
    with pytest.raises(ValueError, match="column against a row"):
        fit(nn.Linear(2, 1), X, Y, lambda o, t: ((o - t.ravel()) ** 2).mean())
    ranking = fit(nn.Linear(2, 1), X, Y, lambda o, t: ag.softplus((o.T - o) * (t - t.T)).mean())
    assert ranking["loss"][-1] < ranking["loss"][0]


@pytest.mark.parametrize("scalar", [False, True])
def test_an_encoder_outside_the_model_trains_as_one_inside_it(scalar):
    if scalar:
        whole = nn.Sequential(nn.Layer(2, 3, activation="tanh"), nn.Neuron(3, nonlin=False))
    else:
        whole = nn.Sequential(nn.Sequential(nn.Linear(2, 3), nn.Tanh()), nn.Linear(3, 1))
    parts = copy.deepcopy(whole)
    encoder, head = parts
    features = [encoder(row) for row in X] if scalar else encoder(X)
    options = {"batch_size": 8, "shuffle": False}
    both = nn.optim.Adam(parts.parameters(), 0.01)
    apart = fit(head, features, Y, nn.mse_loss, both, validation=(features, Y), **options)
    together = fit(whole, X, Y, validation=(X, Y), **options)
    assert_allclose(apart["val_loss"], together["val_loss"])
    assert_allclose(nn.predict(parts, X), nn.predict(whole, X))


@pytest.mark.parametrize("after", [nn.Dropout(), lambda h: h * (h > 0)])
def test_features_that_cannot_be_computed_again_are_refused(after):
    encoder, head = nn.Linear(2, 3), nn.Linear(3, 1)
    both = nn.optim.SGD([*encoder.parameters(), *head.parameters()])
    with pytest.raises(ValueError, match=r"nn.Sequential\(encoder, head\)"):
        fit(head, after(encoder(X)), Y, nn.mse_loss, both)
    with pytest.raises(ValueError, match="y was computed"):
        fit(encoder, X, encoder(X) + 1, nn.mse_loss, both)
    assert fit(head, after(encoder(X)), Y).epochs == 3  # fixed features


@pytest.mark.parametrize("model", [nn.Linear(2, 1), nn.MLP(2, [3, 1], "tanh")])
def test_a_gradient_passes_through_predict(model):
    steps = 1e-6 * np.eye(2)
    slopes = [(nn.predict(model, X + d) - nn.predict(model, X - d)).ravel() / 2e-6 for d in steps]
    assert_allclose(ag.grad(lambda x: nn.predict(model, x).sum())(X).T, slopes, atol=1e-7)
    one = ag.grad(lambda a: nn.predict(model, [[a, X[0, 1]]]).sum())(X[0, 0])
    assert one == pytest.approx(slopes[0][0])
    assert type(nn.predict(model, Tensor(X))) is np.ndarray


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("n.w[0] = n.w[0] - 0.25", [0.75, 2, 0]),
        ("with ag.no_grad(): n.w[1] = n.w[1] * 2", [1, 4, 0]),
        ("n.w[:] = [w - 1 for w in n.w]", [0, 1, 0]),
        ("n.w[1] = 5", [1, 5, 0]),
        ("n.b = 0.5", [1, 2, 0.5]),
        ("n.w = [3, 4.0]", [3, 4, 0]),
        ("n.w = np.array([3, 4.0])", [3, 4, 0]),
    ],
)
def test_a_weight_that_is_assigned_numbers_is_still_trained(edit, expected):
    n = nn.Neuron(2, nonlin=False)
    n.w[0].data, n.w[1].data = 1.0, 2.0
    optimizer = nn.optim.SGD(n.parameters(), 1.0)
    exec(edit, {"n": n, "ag": ag, "np": np})
    n([10.0, 20.0]).backward()
    optimizer.step()
    assert [p.data for p in n.parameters()] == list(np.subtract(expected, [10, 20, 1]))


@dataclass
class Pair:
    first: object


class Keeps(nn.Module):
    def __init__(self, held):
        self.held = held


@pytest.mark.parametrize(
    "holder",
    [lambda x: SimpleNamespace(first=x), Pair, lambda x: deque([x]), lambda x: UserDict(a=x)],
)
def test_layers_are_found_in_any_holder(holder):
    layer = nn.Linear(2, 1)
    model = Keeps(holder(layer)).eval()
    assert model.parameters() == layer.parameters() and not layer.training


def test_edits_to_a_dict_of_tensors():
    model = Keeps({"W": Tensor([1.0, 2.0]), "b": Tensor([0.0, 0.0])})
    W, b = model.parameters()
    model.held["W"] = model.held["W"] * 2
    assert model.parameters()[0] is W and W.tolist() == [2, 4]
    model.held["b"] = W + b
    with pytest.raises(TypeError, match=r"held\['b'\] = ...` would take a parameter out"):
        model.parameters()


def test_a_class_attribute_is_trained():
    class Net(nn.Module):
        layer, gain = nn.Linear(2, 1), Tensor(1.0)

        def forward(self, x):
            return self.layer(x) * self.gain

    fit(model := Net(), X, Y)
    assert list(model.state_dict()) == ["gain", "layer.weight", "layer.bias"]
    assert model.gain.item() != 1


def test_a_weight_scaled_under_no_grad_is_trained_and_a_kept_result_is_not():
    class Net(nn.Module):
        def __init__(self):
            self.more, self.log = [], []
            with ag.no_grad():
                self.w = Tensor(np.ones(2)) * 0.01
                self.more.append(Tensor(np.ones(2)) / 2)
                self.fixed = Tensor(np.ones(2), requires_grad=False)

        def forward(self, x):
            self.last = x @ (self.w + self.more[0] + self.fixed)
            self.log.append(self.last)
            return self.last

    fit(model := Net(), X, Y, validation=(X, Y))
    assert list(model.state_dict()) == ["more.0", "w", "fixed"] and len(model.parameters()) == 2
    assert (model.w.data != 0.01).all() and (model.more[0].data != 0.5).all()


def test_a_view_made_under_no_grad_is_trained_unless_it_is_of_another_weight():
    layer = nn.Linear(2, 1)
    with ag.no_grad():
        model = Keeps(Tensor(np.ones((2, 3))).T)
        with pytest.raises(TypeError, match="came out of another weight"):
            Keeps(layer.weight.T)
    optimizer = nn.optim.SGD(model.parameters(), 0.25)
    for _ in range(2):
        optimizer.zero_grad()
        model.held.sum().backward()
        optimizer.step()
    assert model.held.tolist() == [[0.5, 0.5]] * 3


def test_a_computed_weight_in_a_list_is_refused():
    model = Keeps([])
    model.held.append(Value(1.0) / 2)
    with pytest.raises(TypeError, match="training would never change it"):
        model.parameters()


def test_fit_refuses_a_layer_built_in_forward():
    with pytest.raises(TypeError, match="builds a Linear while it runs"):
        fit(Wrapped(lambda layer, x: nn.Linear(1, 1)(layer(x))), X, Y)
    assert fit(Wrapped(lambda layer, x: nn.Tanh()(layer(x))), X, Y).epochs == 3


def test_an_overridden_train_is_called():
    class AlwaysDrops(nn.Module):
        def __init__(self):
            self.drop, self.modes = nn.Dropout(), []

        def train(self, mode=True):
            self.modes.append(mode)
            super().train(mode)
            self.drop.train()
            return self

        def forward(self, x):
            return self.drop(x)

    model = nn.Sequential(nn.Linear(2, 1), nn.Sequential(child := AlwaysDrops()))
    child.parent = model
    assert (nn.predict(model, X) == 0).any() and child.modes == [False, True]
    assert model.eval() is model and child.drop.training and not child.training


def test_forward_always_runs():
    class Doubled(nn.Neuron):
        def forward(self, x):
            return 2 * super().forward(x)

    model = nn.MLP(2, [2, 1], "tanh")
    model.layers[0].neurons[0] = Doubled(2)
    model.layers[1].neurons[0].forward = lambda x: x[0] + 7
    assert_allclose(nn.predict(model, X), [model(row).data for row in X])
    assert nn.predict(model, X).min() >= 7


class Projected(nn.Module):
    def __init__(self):
        self.fixed = [Tensor(np.random.randn(2, 2), requires_grad=False)]
        self.scale = Tensor(np.random.randn(2), requires_grad=False)
        self.layer = nn.Linear(2, 1)

    def forward(self, x):
        self.seen = x
        return self.layer(x @ self.fixed[0] * self.scale)


@pytest.mark.parametrize("names", [["a", "b"], [5, 3], [("x", 1), ("x", 2)]])
def test_a_loaded_model_predicts_the_same(names, tmp_path):
    model, other, frame = Projected(), Projected(), pd.DataFrame(X, columns=names)
    fit(model, frame, Y)
    nn.save(model, tmp_path / "model")
    nn.load(other, tmp_path / "model")
    assert_equal(nn.predict(other, frame[names[::-1]]), nn.predict(model, X))


def test_a_file_from_before_constants_and_namespaces_were_saved(tmp_path):
    class Net(Projected):
        shared = nn.Linear(1, 1)

        def __init__(self):
            super().__init__()
            self.space = SimpleNamespace(inner=nn.Linear(1, 1))

    def save(arrays):
        notes = {"version": 1, "crc32": _checksum(arrays, {"version": 1})}
        save_file(arrays, tmp_path / "old", {"gradwire": json.dumps(notes)})

    save({"layer.weight": np.ones((1, 2)), "layer.bias": np.ones(1)})
    nn.load(model := Net(), tmp_path / "old")
    assert model.layer.weight.tolist() == [[1, 1]]
    save({"layer.weight": np.ones((1, 2))})
    with pytest.raises(ValueError, match="missing layer.bias"):
        nn.load(model, tmp_path / "old")


@pytest.mark.parametrize("metadata", [None, {"1.weight": "0.weight"}])
def test_tied_weights_load_from_one_key(metadata, tmp_path):
    model, path = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3, bias=False)), tmp_path / "tied"
    if metadata is None:
        model[1].weight = model[0].weight
    save_file({"0.weight": np.ones((3, 2))}, path, metadata)
    nn.load(model, path)
    assert (model[1].weight.data == 1).all()
    model[1].weight = model[0].weight
    with pytest.raises(ValueError, match="differ, but the model ties them"):
        model.load_state_dict({"0.weight": np.ones((3, 2)), "1.weight": np.zeros((3, 2))})


SCHEDULES = [
    "s = LambdaLR(o, lambda e: 0.5**e); run(s); run(LambdaLR(o, lambda e: 0.1 * e))",
    "s = LambdaLR(o, lambda e: 0.5**e); run(s); lr(0.7); run(s)",
    "s = LinearLR(o, 1.0, 0.0, 3); run(s); lr(0.7); run(s); run(LinearLR(o))",
    "s = CosineAnnealingLR(o, 7, 0.1); run(s); lr(0.7); run(s); run(s)",
    "run(StepLR(o, 2)); run(CosineAnnealingLR(o, 9)); run(ExponentialLR(o, 0.5))",
    "run(ReduceLROnPlateau(o, patience=1), [nan, 3, 2, 1, 1, nan, 1, 0.5])",
    "run(ReduceLROnPlateau(o, patience=0), [inf, -1, -1, -0.99995] + [0] * 12)",
    "run(ReduceLROnPlateau(o, 'max', patience=0), [nan, 1, 2, 2]); run(LambdaLR(o, abs))",
]
MOVES = [
    "s = LambdaLR(o, lambda e: 1 / (1 + e))",
    "s = LinearLR(o, 0.5, 0.0, 7)",
    "s = CosineAnnealingLR(o, 3, 0.01)",
    "s = MultiStepLR(o, [0, 2, 2], 0.5)",
    "s = StepLR(o, 3)",
    "lr(0.3)",
    "pass",
]
SCHEDULES += [
    "; run(s); ".join([MOVES[seed % 5], *np.random.default_rng(seed).choice(MOVES, 5), "pass"])
    for seed in range(20)
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("script", SCHEDULES)
def test_schedules_give_the_rates_of_pytorch(script):
    torch = needs("torch")

    def rates(optim, weight):
        o, seen = optim.SGD([weight], lr=0.5), []

        def run(scheduler, scores=None):
            seen.append(o.param_groups[0]["lr"])
            for score in scores or [None] * 5:
                scheduler.step(*[score] if scores else [])
                seen.append(o.param_groups[0]["lr"])

        names = {"o": o, "run": run, "lr": lambda lr: o.param_groups[0].update(lr=lr)}
        exec(script, {**vars(optim.lr_scheduler), **vars(math), **names})
        return seen

    theirs = rates(torch.optim, torch.zeros(1, requires_grad=True))
    assert_allclose(rates(nn.optim, Value(0.0)), theirs, rtol=1e-9, atol=1e-15)


def test_accuracy_tells_logits_from_a_fit_that_overshoots():
    assert nn.accuracy([-3, 0.3, 0.4, 2], [0, 1, 1, 1]) == 1
    assert nn.accuracy([-0.1, 0.2, 0.8, 1.1], [0, 0, 1, 1]) == 1


@pytest.mark.parametrize("build", [lambda: nn.Linear(2, 1), lambda: nn.Neuron(2, nonlin=False)])
@pytest.mark.parametrize(
    ("loss", "cut"),
    [
        (lambda o, t: nn.binary_cross_entropy_with_logits(o, t), 0),
        (lambda o, t: nn.binary_cross_entropy(ag.sigmoid(o), t), 0),
        (lambda o, t: nn.hinge_loss(o, 2 * t - 1), 0),
        (lambda o, t: nn.mse_loss(o, t), 0.5),
    ],
)
def test_the_loss_says_where_accuracy_cuts(build, loss, cut):
    model = build()
    history = fit(model, X / 4, Y > 0, loss, metrics=[nn.accuracy], epochs=30)
    assert history["accuracy"][-1] == np.mean((nn.predict(model, X / 4).ravel() > cut) == (Y > 0))


def test_the_callers_arrays_are_untouched():
    def forward(layer, x):
        x *= 2
        return layer(x)

    def loss(output, target):
        target -= 1
        return nn.mse_loss(output, target)

    rows, y = np.arange(6).reshape(3, 2), np.ones(3)
    fit(model := Wrapped(forward), rows, y, loss, metrics=[lambda o, t: t.fill(0) or 0])
    nn.predict(model, rows)
    assert rows.ravel().tolist() == list(range(6)) and y.tolist() == [1, 1, 1]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("rows", [1, 2, 1025, 2049])
def test_a_model_that_ends_in_squeeze(rows, outputs):
    model = Wrapped(lambda layer, x: layer(x).squeeze(), outputs)
    shape = (rows,) if outputs == 1 else (rows, outputs)
    assert nn.predict(model, np.ones((rows, 2))).shape == shape
    loss = nn.mse_loss if outputs == 1 else nn.cross_entropy
    assert fit(model, X, Y > 0, loss, batch_size=10, epochs=1).epochs == 1
