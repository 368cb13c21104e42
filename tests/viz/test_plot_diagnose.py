"""`diagnose` names each classic fault, says nothing of healthy nets, and changes nothing."""

import random

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_digits, make_moons

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value

CE = nn.cross_entropy
MOONS = make_moons(60, noise=0.15, random_state=0)
DIGITS = load_digits().data[:80] / 16, load_digits().target[:80]
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
HE, XAVIER = nn.init.kaiming_normal_, nn.init.xavier_uniform_


@pytest.fixture(autouse=True)
def seeded():
    nn.manual_seed(0)
    yield
    plt.close("all")


def stack(activation, widths, init=None, extra=None, data=MOONS):
    parts, sizes = [], [data[0].shape[1], *widths]
    for inputs, outputs in zip(sizes, widths):
        parts.append(nn.Linear(inputs, outputs))
        if init:
            init(parts[-1].weight)
            nn.init.zeros_(parts[-1].bias)
        parts += [extra(outputs), activation()] if extra else [activation()]
    return nn.Sequential(*parts, nn.Linear(widths[-1], int(data[1].max()) + 1))


def normal(std):
    return lambda weight: nn.init.normal_(weight, 0, std)


class Reader(nn.Module):
    def __init__(self, layer, **options):
        self.rnn = layer(1, 12, batch_first=True, **options)
        self.head = nn.Linear(12 * (1 + self.rnn.bidirectional), 2)

    def forward(self, x):
        return self.head(self.rnn(x)[0][:, -1])


class Block(nn.Module):
    def __init__(self):
        self.embed, self.place = nn.Embedding(10, 16), Tensor(np.zeros((6, 16)))
        self.attention = nn.MultiheadAttention(16, 2, batch_first=True)
        self.mlp = nn.Residual(nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16))
        self.head = nn.Linear(16, 2)

    def forward(self, tokens):
        x = self.embed(tokens) + self.place
        return self.head(self.mlp(x + self.attention(x, x, x, is_causal=True)[0]).mean(1))


def series(steps):
    X = np.random.default_rng(0).normal(size=(24, steps, 1))
    return X, (X[:, -1, 0] > 0).astype(int)


def convolutional():
    features = nn.Unflatten(1, (1, 8, 8)), nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*features, nn.Flatten(), nn.Linear(72, 10))


def kinds(model, *data):
    return {finding.kind: finding.where for finding in viz.diagnose(model, *data)}


def check_silent(model, X, y, loss, epochs=25):
    assert repr(viz.diagnose(model, X, y, loss)) == "No problems found."
    nn.fit(model, X, y, loss, epochs=epochs, progress=False)
    assert str(viz.diagnose(model, X, y, loss)) == ""


STACKS = {
    "relu": (nn.ReLU, [16, 16]),
    "wide relu": (nn.ReLU, [64] * 3),
    "deep relu, He": (nn.ReLU, [32] * 8, HE),
    "batch norm": (nn.ReLU, [16] * 8, None, nn.BatchNorm1d),
    "layer norm": (nn.GELU, [16] * 6, None, nn.LayerNorm),
    "dropout": (nn.ReLU, [32, 32], None, lambda _: nn.Dropout(0.5)),
    "tanh": (nn.Tanh, [16] * 3),
    "deep tanh, Xavier": (nn.Tanh, [32] * 6, XAVIER),
    "sigmoid": (nn.Sigmoid, [16, 16]),
    "leaky": (nn.LeakyReLU, [8, 8]),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("data", [XOR, MOONS, DIGITS], ids=["xor", "moons", "digits"])
@pytest.mark.parametrize("name", STACKS)
def test_healthy_stacks_are_silent_before_and_after_training(name, data, seed):
    nn.manual_seed(seed)
    check_silent(stack(*STACKS[name], data=data), *data, CE)


OTHERS = {
    "conv": (convolutional, DIGITS, CE),
    "rnn": (lambda: Reader(nn.RNN), series(10), CE),
    "gru": (lambda: Reader(nn.GRU, num_layers=2), series(10), CE),
    "two-way lstm": (lambda: Reader(nn.LSTM, bidirectional=True), series(12), CE),
    "truncated": (lambda: Reader(nn.LSTM, truncate=5), series(40), CE),
    "transformer": (Block, (np.arange(120).reshape(20, 6) % 7, np.arange(20) % 2), CE),
    "micrograd": (
        lambda: nn.MLP(2, [8, 8, 1]),
        (MOONS[0][:20], 2 * MOONS[1][:20] - 1),
        nn.hinge_loss,
    ),
    "scalar tanh": (lambda: nn.MLP(2, [4, 4, 1], "tanh"), XOR, nn.mse_loss),
    "logistic": (
        lambda: nn.Sequential(nn.Linear(2, 1), nn.Sigmoid()),
        MOONS,
        nn.binary_cross_entropy,
    ),
    "one row": (
        lambda: nn.Sequential(nn.Linear(1, 32), nn.ReLU(), nn.Linear(32, 1)),
        ([1.0], [2.0]),
        nn.mse_loss,
    ),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", OTHERS)
def test_other_healthy_models_are_silent(name, seed):
    nn.manual_seed(seed)
    build, data, loss = OTHERS[name]
    check_silent(build(), *data, loss, epochs=10)


def test_a_trained_net_may_saturate():
    model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1), nn.Sigmoid())
    nn.fit(
        model, *XOR, nn.binary_cross_entropy, nn.optim.Adam(model.parameters(), 0.3), progress=False
    )
    model[0].weight.data *= 3  # the same decisions, made more sharply
    model[0].bias.data *= 3
    assert nn.accuracy(nn.predict(model, XOR[0]), XOR[1]) == 1
    assert np.mean(abs(model[1](model[0](XOR[0])).data) > 0.975) > 0.6
    assert not viz.diagnose(model, *XOR, nn.binary_cross_entropy)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "place", "recipe"),
    [
        ("vanishing", "Linear 0", (nn.Sigmoid, [16] * 6)),
        ("vanishing", "Linear 0", (nn.Tanh, [32] * 5, normal(0.01))),
        ("vanishing", "Linear 0", (nn.ReLU, [32] * 20)),
        ("exploding", "Linear 0", (nn.ReLU, [32] * 10, normal(1))),
        ("saturated", "Tanh 3", (nn.Tanh, [64] * 3, normal(2))),
        ("saturated", "Sigmoid 1", (nn.Sigmoid, [16], normal(30))),
        ("unreached", "Linear 0", (nn.Tanh, [8, 8], nn.init.zeros_)),
    ],
)
def test_classic_faults(kind, place, recipe, seed):
    nn.manual_seed(seed)
    assert place in kinds(stack(*recipe), *MOONS, CE)[kind]


def test_the_factor_is_the_product_of_the_weights():
    chain = nn.Sequential(*(nn.Linear(1, 1, bias=False) for _ in range(5)))
    for layer in chain:
        layer.weight.data = np.array([[0.1]])
    (finding,) = viz.diagnose(chain, [1.0], [1.0])
    assert "from Linear 4 to Linear 0 the gradient becomes 10,000 times smaller" in finding.problem


def test_scalar_models_have_the_same_faults():
    data = MOONS[0][:20], MOONS[1][:20]
    assert "layer 1" in kinds(nn.MLP(2, [3] * 7 + [1], "sigmoid"), *data)["vanishing"]
    assert "layer 1 tanh" in kinds(nn.MLP(2, [4, 1], "tanh"), data[0] * 100, data[1])["saturated"]
    model = nn.MLP(2, [8, 1])
    for neuron in model.layers[0].neurons[1:]:
        neuron.b.data = -10.0
    model.layers[0].neurons[0].b.data = 10.0
    assert "layer 1 relu: 7 of 8 units" in str(viz.diagnose(model, *data))


def test_a_dead_unit_of_a_convolution_is_a_channel():
    model = convolutional()
    model[1].bias.data = np.array([-9.0] * 7 + [0.5])
    assert "ReLU 2: 7 of 8 units" in str(viz.diagnose(model, *DIGITS, CE))


def test_a_dead_net_is_reported_however_small_its_targets():
    model = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1, bias=False))
    model[0].bias.data -= 10
    assert "dead" in kinds(model, MOONS[0], MOONS[1] / 1000)


def test_a_shared_activation_is_judged_at_each_use():
    class Net(nn.Module):
        def __init__(self):
            self.a, self.b, self.c, self.act = *(nn.Linear(2, 2) for _ in "abc"), nn.ReLU()

        def forward(self, x):
            return self.c(self.act(self.b(self.act(self.a(x)))))

    model = Net()
    model.a.bias.data += 10
    model.b.bias.data -= 100
    assert kinds(model, *MOONS, CE)["dead"] == ("act relu (2)",)


def test_a_module_of_bare_matrices_has_layers():
    class Bare(nn.Module):
        def __init__(self):
            self.W = [Tensor(np.random.randn(2, 2) * 0.05) for _ in range(6)]

        def forward(self, x):
            for W in self.W:
                x = ag.tanh(x @ W.T)
            return x

    assert "W.0" in kinds(Bare(), *MOONS, CE)["vanishing"]


def test_a_confidently_wrong_sigmoid_is_stuck_only_under_squared_error():
    model = nn.Sequential(nn.Linear(1, 1), nn.Sigmoid())
    model[0].bias.data += 8
    assert kinds(model, [1.0], [0.0]) == {"saturated": ("Sigmoid 1",)}
    assert kinds(model, [1.0], [0.0], nn.binary_cross_entropy) == {}
    assert kinds(model, [1.0], [1.0]) == {}
    assert kinds(model, [1.0], [1.0], nn.binary_cross_entropy) == {}


def test_through_time():
    assert kinds(Reader(nn.RNN), *series(50), CE) == {"vanishing": ("rnn",)}
    model = Reader(nn.RNN, nonlinearity="relu")
    model.rnn.weight_hh_l0.data = 1.5 * np.eye(12)
    assert kinds(model, *series(30), CE)["exploding"] == ("rnn",)


def test_unscaled_data_explodes():
    (finding,) = viz.diagnose(nn.Linear(1, 1), [1200.0, 2500.0], [3e5, 5e5])
    assert finding.kind == "exploding" and "scaled" in finding.advice


def test_unreached_parameters_are_named_and_frozen_ones_are_not():
    class Net(nn.Module):
        def __init__(self):
            self.cut, self.spare, self.frozen, self.head = (nn.Linear(2, 2) for _ in range(4))
            self.frozen.requires_grad_(False)

        def forward(self, x):
            return self.head(self.frozen(self.cut(x).detach()))

    assert kinds(Net(), *MOONS, CE) == {"unreached": ("cut", "spare")}


def test_a_loss_of_your_own_and_a_penalty_that_hides_nothing():
    model = stack(nn.Sigmoid, [16] * 6)
    loss = CE(model(MOONS[0]), MOONS[1])
    assert viz.diagnose(model, loss) == viz.diagnose(model, *MOONS, CE) != []
    assert "vanishing" in kinds(model, loss + 1e-4 * nn.l2_penalty(model.parameters()))


def test_inf_is_traced_to_its_gate():
    model = nn.Linear(1, 1)
    (finding,) = viz.diagnose(model, [1.0], [1.0], lambda out, y: ag.log(out * 0).sum())
    assert finding.kind == "not finite" and "log gate" in finding.problem
    (finding,) = viz.diagnose(model, [1.0], [1.0], lambda out, y: ag.sqrt(out - out.data).sum())
    assert "gradient is not finite" in finding.problem and "sqrt gate" in finding.problem


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("tool", [viz.diagnose, viz.plot_gradient_flow])
def test_nothing_changes(tool, fails):
    class Net(nn.Module):
        def __init__(self):
            self.body = stack(nn.ReLU, [8], extra=nn.BatchNorm1d)
            self.drop, self.scale, self.calls, self.log = nn.Dropout(), Value(1.0), 0, []
            self.register_buffer("seen", np.zeros(()))

        def forward(self, x):
            self.calls += 1
            self.seen += random.random()
            self.log.append("called")
            return self.drop(self.body(x)) * self.scale

    def snapshot():
        grads = [np.array(p.grad) for p in model.parameters()]
        modes = [module.training for module in model.modules()]
        generators = random.getstate(), np.random.get_state()
        return model.state_dict(), grads, modes, generators, model.calls, list(model.log)

    model = Net()
    CE(model(MOONS[0]), MOONS[1]).backward()
    model.body[0].eval()
    before = snapshot()
    if fails:
        with pytest.raises(ValueError):
            tool(model, MOONS[0], MOONS[1] + 5, CE)
    else:
        with ag.no_grad():
            tool(model, *MOONS, CE)
    np.testing.assert_equal(snapshot(), before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ag.tanh, *MOONS), "nn.Module"),
        ((nn.ReLU(), *MOONS), "no parameters"),
        ((nn.Linear(2, 1), MOONS[0]), "X, y and a loss"),
        ((nn.Linear(2, 1), *MOONS, "mse"), "loss is a function"),
        ((nn.Linear(2, 1), [[1, np.nan]], [1]), "row 0"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        viz.diagnose(*arguments)
