"""Modules: parameters, names, state, and what the PyTorch fixtures cannot show."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value
from gradwire.autograd.node import topological_order


class Net(nn.Module):
    def __init__(self):
        self.first = nn.Linear(2, 3)
        self.scale = Tensor([2.0])
        self.offset = Tensor([1.0], requires_grad=False)
        self.blocks = [nn.Residual(nn.Linear(3, 3), nn.Tanh())]
        self.again = self.first

    def forward(self, x):
        return self.blocks[0](self.first(x)) * self.scale + self.offset


def boxes(node):
    group, names = node.group, []
    while group:
        names, group = [group.name, *names], group.parent
    return tuple(names)


def test_parameters_are_found_named_and_listed_once():
    net = Net()
    names = ["scale", "first.weight", "first.bias", "blocks.0.0.weight", "blocks.0.0.bias"]
    assert [name for name, _ in net.named_parameters()] == names
    assert [p.label for p in net.parameters()] == names
    assert list(net.state_dict()) == ["scale", "offset", *names[1:], "again.weight", "again.bias"]


def test_each_call_is_a_named_group():
    found = {boxes(node) for node in topological_order(Net()([1.0, 2.0])) if node.gate}
    inner = {("Net", "blocks.0", "Linear 0"), ("Net", "blocks.0", "Tanh 1")}
    assert found == {("Net",), ("Net", "first"), ("Net", "blocks.0"), *inner}


def test_apply_goes_from_the_inside_out_and_a_slice_can_grow():
    model, seen = nn.Sequential(nn.ReLU(), nn.Residual(nn.Tanh()), nn.GELU())[1:], []
    model.extend([nn.Sigmoid()])
    model.apply(lambda module: seen.append(type(module).__name__))
    assert seen == ["Tanh", "Residual", "GELU", "Sigmoid", "Sequential"]


def test_a_neuron_keeps_short_labels_inside_a_model():
    assert [p.label for p in nn.MLP(2, [1]).parameters()] == ["w0", "w1", "b"]


def test_summary():
    model = nn.Sequential(nn.Linear(784, 15), nn.Sigmoid(), nn.Linear(15, 10))
    assert [line.split() for line in model.summary().splitlines()[1:]] == [
        ["Linear", "0", "Linear", "15×784,", "15", "11,775"],
        ["Sigmoid", "1", "Sigmoid", "0"],
        ["Linear", "2", "Linear", "10×15,", "10", "160"],
        ["Total", "11,935"],
    ]


@pytest.mark.parametrize("build", [lambda: nn.MLP(2, [2, 1]), Net])
def test_in_place_updates(build):
    model = pickle.loads(pickle.dumps(build()))
    before = [np.copy(p.data) for p in model.parameters()]
    with pytest.raises(RuntimeError, match=r"p\.data -= "):
        for p in model.parameters():
            p -= 0.1 * p.grad
    with ag.no_grad():
        for p in model.parameters():
            p -= 1
            p *= 2
    for p, old in zip(model.parameters(), before):
        assert_array_equal(p.data, (old - 1) * 2)


@pytest.mark.parametrize("build", [lambda: nn.MLP(2, [2, 1]), Net])
def test_a_state_dict_is_a_copy_and_loads_whole_or_not_at_all(build):
    model, other = build(), build().state_dict()
    before = model.state_dict()
    last = list(other)[-1]
    for bad in ({**other, last: np.zeros(7)}, {**other, "more": 1}, {**other, last: "1"}, {}):
        with pytest.raises(ValueError, match="do not fit"):
            model.load_state_dict(bad)
        np.testing.assert_equal(model.state_dict(), before)
    model.load_state_dict(other)
    expected = {key: array.copy() for key, array in other.items()}
    for array in [*other.values(), *model.state_dict().values()]:
        array += 1
    np.testing.assert_equal(model.state_dict(), expected)


def test_state_holds_values_wherever_they_are_kept():
    class Holder:
        pass

    class Odd(nn.Module):
        def __init__(self, k):
            self.grid = [[Value(k), Value(k + 1)], [Value(k + 2), Value(k + 3)]]
            self.named, self.hidden = {"a": Value(k + 4)}, Holder()
            self.hidden.v = Value(k + 5)

        def parameters(self):
            return [*super().parameters(), self.hidden.v]

    model = Odd(0)
    model.load_state_dict(Odd(10).state_dict())
    assert [p.data for p in model.parameters()] == [10, 11, 12, 13, 14, 15]


def test_frozen_weights_stay():
    model = nn.Sequential(nn.Linear(2, 2).requires_grad_(False), nn.Linear(2, 1))
    before = model.state_dict()
    optimizer = nn.optim.AdamW(model.parameters())
    nn.fit(model, [[1, 2]], [3], optimizer=optimizer, epochs=2, clip_norm=1, progress=False)
    same = [np.array_equal(before[key], array) for key, array in model.state_dict().items()]
    assert same == [True, True, False, False]


def test_dropout():
    nn.manual_seed(0)
    layer, x = nn.Dropout(0.25), Tensor(np.ones(20_000))
    y = layer(x)
    y.sum().backward()
    assert set(y.data) == {0, 4 / 3} and y.data.mean() == pytest.approx(1, abs=0.02)
    assert_array_equal(x.grad, y.data)
    assert {v.data for v in layer([Value(3)] * 50)} == {0, 4}
    assert not nn.Dropout(1)(x).data.any()
    assert nn.Sequential(layer).eval()(x) is x


@pytest.mark.parametrize(
    ("fill", "variance"),
    [
        (nn.init.xavier_normal_, 2 / (360 + 540)),
        (nn.init.xavier_uniform_, 2 / (360 + 540)),
        (nn.init.kaiming_normal_, 2 / 360),
        (lambda w: nn.init.kaiming_uniform_(w, mode="fan_out", nonlinearity="relu"), 2 / 540),
    ],
)
def test_initial_variance(fill, variance):
    nn.manual_seed(0)
    assert fill(nn.Conv2d(40, 60, 3).weight).data.var() == pytest.approx(variance, rel=0.03)


def test_initialising_a_scalar_layer():
    nn.manual_seed(0)
    rows = nn.init.kaiming_normal_([neuron.w for neuron in nn.Layer(50, 80).neurons])
    assert np.var([[w.data for w in row] for row in rows]) == pytest.approx(2 / 50, rel=0.1)


@given(st.data())
def test_convolution_is_cross_correlation(data):
    k, stride, pad = (data.draw(st.tuples(*[st.integers(low, 3)] * 2)) for low in (1, 1, 0))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    x = rng.normal(size=(2, 2, *(n + rng.integers(4) for n in k)))
    conv = nn.Conv2d(2, 3, k, stride, pad, bias=False)
    padded = np.pad(x, [(0, 0), (0, 0), *zip(pad, pad)])
    full = np.array([[correlate(im, w, "valid")[0] for w in conv.weight.data] for im in padded])
    leaf = Tensor(x)
    y = conv(leaf)
    assert_allclose(y.data, full[..., :: stride[0], :: stride[1]], atol=1e-12)
    upstream = rng.normal(size=y.shape)
    y.backward(upstream)  # a linear map's gradient is its adjoint
    for factor in (leaf, conv.weight):
        assert (factor.grad * factor.data).sum() == pytest.approx((upstream * y.data).sum())


def test_pixels_that_tie_share_the_gradient():
    x = Tensor([[[3, 3], [1, 0]]])
    nn.MaxPool2d(2)(x).backward()
    assert x.grad.tolist() == [[[0.5, 0.5], [0, 0]]]


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_truncation_stops_the_gradient_and_keeps_the_values(kind):
    whole, cut, x = kind(2, 3), kind(2, 3, truncate=3), Tensor(np.ones((7, 1, 2)))
    cut.load_state_dict(whole.state_dict())
    assert_array_equal(cut(x)[0].data, whole(x)[0].data)
    (full,), (short,) = (ag.gradients(m(x)[0][-1].sum(), [x]) for m in (whole, cut))
    assert full.all() and not short[:4].any()
    assert_allclose(short[4:], full[4:])


def test_a_recurrent_net_has_a_box_per_step_and_named_gates():
    lstm = nn.LSTM(1, 1)
    nodes = topological_order(lstm(np.ones((3, 1, 1)))[0])
    readers = [boxes(node) for node in nodes if any(x is lstm.weight_hh_l0 for x in node.inputs)]
    assert readers == [("LSTM", f"step {t}") for t in (1, 2, 3)]
    labels = {node.label for node in nodes if boxes(node)[:2] == ("LSTM", "step 2")}
    assert labels >= {"forget", "input", "output", "candidate", "cell", "hidden"}


def test_a_causal_mask_hides_the_future():
    x = Tensor(np.random.default_rng(0).normal(size=(5, 4)))
    output, weights = nn.MultiheadAttention(4, 2)(x, x, x, is_causal=True)
    output[2].sum().backward()
    assert x.grad[:3].all() and not x.grad[3:].any() and not np.triu(weights.data, 1).any()


def test_an_input_array_may_change_after_the_forward_pass():
    layer, x = nn.Linear(2, 1), np.array([[1.0, 2.0]])
    y = layer(x)
    x[:] = 0
    y.backward()
    assert layer.weight.grad.tolist() == [[1, 2]]


Z = np.zeros
MISTAKES = {
    r"\(\.\.\., 3\), got \(5, 2\)": lambda: nn.Linear(3, 1)(Z((5, 2))),
    "in_features is a whole number": lambda: nn.Linear(2.5, 1),
    r"\(N, 3, H, W\), got \(5, 8, 8, 3\)": lambda: nn.Conv2d(3, 1, 3)(Z((5, 8, 8, 3))),
    "larger than its input": lambda: nn.MaxPool2d(3)(Z((1, 2, 2))),
    "needs stride 1": lambda: nn.Conv1d(1, 1, 3, 2, "same"),
    "0 to 4, got 5": lambda: nn.Embedding(5, 2)([1, 5]),
    "0 to 4, got -1": lambda: nn.Embedding(5, 2)(np.array([-1])),
    "0 to 4, got 1.5": lambda: nn.Embedding(5, 2)(Tensor([1.5])),
    "at least two examples": lambda: nn.BatchNorm1d(2)(Z((1, 2))),
    r"\(\.\.\., 3\), got \(4, 1\)": lambda: nn.LayerNorm(3)(Z((4, 1))),
    "for its state": lambda: nn.GRU(2, 3)(Z((4, 5, 2)), Z((1, 1, 3))),
    r"pair, \(h, c\)": lambda: nn.LSTMCell(2, 3)(Z((2, 2)), Z((2, 3))),
    "output, _ = ": lambda: nn.Sequential(nn.RNN(2, 3), nn.Linear(3, 1))(Z((1, 1, 2))),
    "with the brackets": lambda: nn.Sequential(nn.ReLU),
    r"\(4, 3\) and \(4, 1\)": lambda: nn.Residual(nn.Linear(3, 1))(Z((4, 3))),
    "equal heads": lambda: nn.MultiheadAttention(5, 2),
    "astype": lambda: nn.scaled_dot_product_attention(*[Z((2, 2))] * 3, np.eye(2, dtype=int)),
    "does not fit scores": lambda: nn.scaled_dot_product_attention(*[Z((2, 2))] * 3, Z((3, 2, 2))),
    "hide nothing": lambda: nn.scaled_dot_product_attention(*[Z((2, 2))] * 3, Tensor(np.tri(2))),
    "not one of 3 rows": lambda: nn.Embedding(3, 2, 5),
    "ends before it starts": lambda: nn.Flatten(2, 0)(Z((2, 3, 4))),
    "out of training": lambda: setattr(m := nn.Linear(2, 1), "weight", m.weight - 1),
    "chance from 0 to 1": lambda: nn.Dropout(50),
    "unknown activation": lambda: nn.MLP(2, [1], "swish"),
    "list of layer sizes": lambda: nn.MLP(2, 3),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()
