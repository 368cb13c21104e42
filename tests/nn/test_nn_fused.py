"""The fast paths give what the plain ones give, in every mode and at the edges."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value
from gradwire.autograd.node import topological_order
from gradwire.nn.scalar import ACTIVATIONS


def two_steps(cell, x):
    return cell(x, cell(x))[0]


FUSED = {
    "Linear": (lambda: nn.Linear(3, 2), (2, 2, 3)),
    "Conv1d": (lambda: nn.Conv1d(2, 2, 2, padding=1), (2, 2, 3)),
    "Conv2d": (lambda: nn.Conv2d(1, 2, 2), (2, 1, 3, 3)),
    "MaxPool2d": (lambda: nn.MaxPool2d(2, 1), (2, 1, 3, 3)),
    "LSTMCell": (lambda: partial(two_steps, nn.LSTMCell(3, 2)), (3,)),
    "cross_entropy": (lambda: partial(nn.cross_entropy, target=[2, 0]), (2, 3)),
    "LayerNorm": (lambda: nn.LayerNorm((2, 2)), (3, 2, 2)),
    "nll_loss": (lambda: partial(nn.nll_loss, target=[2, -100, 0], weight=[1, 2, 3]), (3, 3)),
    "probabilities": (lambda: lambda x: nn.binary_cross_entropy(*x.sigmoid()), (2, 3)),
    "logits": (lambda: lambda x: nn.binary_cross_entropy_with_logits(x[0], x[1].sigmoid()), (2, 3)),
}


@pytest.fixture(params=FUSED)
def case(request):
    nn.manual_seed(0)
    build, shape = FUSED[request.param]
    return build(), np.random.normal(size=shape)


def test_forward_mode_matches_finite_differences(case):
    f, x = case
    v = np.random.normal(size=x.shape)
    slope = (f(Tensor(x + 1e-6 * v)).data - f(Tensor(x - 1e-6 * v)).data) / 2e-6
    assert_allclose(ag.jvp(f, (x,), (v,))[1], slope, atol=1e-8)


def test_what_the_forward_pass_saved_gives_the_gradient_that_the_rule_alone_gives(case):
    f, x = case[0], Tensor(case[1])
    loss = f(x).sin().sum()
    x.data[...] = x.data  # the saved arrays must not be the ones that are handed out
    (slow,) = ag.gradients(loss, [x], create_graph=True)
    for _ in range(2):
        assert_allclose(ag.gradients(loss, [x])[0], slow.data, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("layer", [nn.Conv2d(1, 1, 7), nn.MaxPool2d(7, 1)], ids=repr)
def test_a_graph_does_not_keep_the_windows_of_a_large_batch(layer):
    x = Tensor(np.random.normal(size=(16, 1, 50, 50)))
    tracemalloc.start()
    loss = layer(x).sum()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 3 * x.data.nbytes
    loss.backward()
    assert_allclose(x.grad[:1], ag.grad(lambda x: layer(x).sum())(x.data[:1]), atol=1e-12)


@pytest.mark.parametrize("gap", [0.0, 40.0, 80.0, 800.0])
def test_cross_entropy_is_exact_however_sure_the_scores_are(gap):
    scores, tail = Tensor([[gap, 0.0], [gap, 0.0]]), np.exp(-gap) / (1 + np.exp(-gap))
    loss = nn.cross_entropy(scores, [0, 1])
    loss.backward()
    assert_allclose(loss.item(), gap / 2 + np.log1p(np.exp(-gap)), rtol=1e-15)
    assert_allclose(2 * scores.grad, [[-tail, tail], [1 - tail, tail - 1]], rtol=1e-15)


@pytest.mark.parametrize("y", [0.0, 0.25, 1.0])
@pytest.mark.parametrize(
    ("loss", "numbers"),
    [
        (nn.binary_cross_entropy, [0.0, 1e-50, 1e-29, 0.3, 1 - 2**-53, 1.0]),
        (nn.binary_cross_entropy_with_logits, [-np.inf, -800, -40, 0.0, 0.3, 40, 800, np.inf]),
    ],
)
def test_a_binary_loss_of_a_tensor_is_that_of_a_value(loss, numbers, y):
    for number in numbers:
        value, tensor = Value(number), Tensor([number])
        expected, found = loss(value, y), loss(tensor, [y])
        expected.backward()
        found.backward()
        assert_allclose(found.item(), expected.data, rtol=1e-14, atol=2e-29 * (number == 1e-29))
        assert_allclose(tensor.grad, [value.grad], rtol=1e-14)


@pytest.mark.parametrize("loss", [nn.nll_loss, nn.cross_entropy])
@pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf])
def test_an_ignored_row_may_hold_anything(loss, junk):
    scores, kept = Tensor([[junk, junk], [-1.0, -2.0]]), Tensor([[-1.0, -2.0]])
    found, expected = loss(scores, [-100, 1]), loss(kept, [1])
    (found + expected).backward()
    assert_allclose(found.item(), expected.item())
    assert_allclose(scores.grad, [[0, 0], *kept.grad])


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_bare_weights_and_targets_keep_a_float32_loss_float32(reduction):
    x, w, y = Tensor(np.full((2, 2), 0.5, np.float32)), [0.5, 2.0], np.eye(2)
    for loss in (
        partial(nn.cross_entropy, x, [0, 1], w),
        partial(nn.cross_entropy, x, [0, -100], label_smoothing=0.1),
        partial(nn.cross_entropy, x, y, w),
        partial(nn.nll_loss, x, [0, -100], w),
        partial(nn.binary_cross_entropy, x, y, w),
        partial(nn.binary_cross_entropy_with_logits, x, y, pos_weight=w),
    ):
        assert loss(reduction=reduction).dtype == np.float32


@pytest.mark.parametrize("width", [1, 5, 32, 33, 129])
def test_many_short_rows_reduce_as_one_row_does(width):
    x = np.random.default_rng(0).normal(size=(3, 400, width))
    x[0, :3, 0] = np.inf, -np.inf, np.nan
    for f in (ag.softmax, ag.log_softmax, ag.sum, ag.mean, ag.logsumexp):
        rows = [f(Tensor(row), -1).data for row in x[0, :8]]
        assert_allclose(f(Tensor(x), -1).data[0, :8], rows, rtol=1e-12, atol=1e-14)


def test_a_pickled_graph_computes_its_own_gradients(case):
    f, x = case[0], Tensor(case[1])
    loss = f(x).sin().sum()
    twin_x, twin_loss = pickle.loads(pickle.dumps((x, loss)))
    twin_loss.backward()
    assert not x.grad.any()
    assert_equal(twin_x.grad, ag.gradients(loss, [x])[0])


@pytest.mark.parametrize("name", ["Linear", "Conv1d", "Conv2d", "MaxPool2d", "LayerNorm"])
def test_a_row_that_is_not_used_leaks_no_nan(name):
    build, shape = FUSED[name]
    layer, x = build(), Tensor(np.ones(shape))
    x.data[1] = np.nan
    layer(x)[0].sum().backward()
    assert all(np.isfinite(leaf.grad).all() for leaf in [x, *layer.parameters()])


def test_a_convolution_and_a_cell_record_their_input_as_it_was_given():
    image = np.zeros((2, 1, 4, 4))
    assert nn.Conv2d(1, 2, 3)(image).seen[0].shape == image.shape
    h, c = nn.LSTMCell(1, 1)(Tensor([1.0]))
    assert (h.label, c.label) == ("hidden", "cell")
    assert {node.shape for node in topological_order(h) if node.gate} == {(1,), (4,)}


@pytest.mark.parametrize("training", [True, False])
def test_float32_stays_float32(training):
    layers = nn.Conv2d(1, 2, 2), nn.MaxPool2d(2), nn.Flatten(), nn.BatchNorm1d(2), nn.Linear(2, 2)
    model = nn.Sequential(*layers).train(training)
    for p in model.parameters():
        p.data = p.data.astype(np.float32)
    scores = model(np.arange(18, dtype=np.float32).reshape(2, 1, 3, 3))
    loss = nn.cross_entropy(scores, [0, 1]) + nn.mse_loss(scores, [[0, 1], [1, 0]])
    loss.backward()
    nn.optim.Adam(model.parameters()).step()
    assert {node.dtype.name for node in [loss, *model.parameters()]} == {"float32"}


@pytest.mark.parametrize("rule", ["SGD", "Adagrad", "RMSprop", "Adam", "AdamW", "Rprop"])
def test_tensors_that_share_a_call_move_as_each_would_alone(rule):
    make = partial(getattr(nn.optim, rule), lr=0.1, **({"momentum": 0.9} if rule == "SGD" else {}))

    def run(together):
        rng = np.random.default_rng(0)
        leaves = [Tensor(rng.normal(size=shape)) for shape in [(2, 3), (), (5000,), (3,), (1, 2)]]
        leaves += [Tensor(np.ones(2, np.float32)), Value(1.0)]
        groups = [leaves] if together else [[leaf] for leaf in leaves]
        optimizers = [make(group) for group in groups]
        for step in range(9):
            leaves[3].requires_grad = step not in (2, 3)
            if step == 5:
                leaves[0].data[0] = 7
            if step == 7:
                saved, optimizers = optimizers, [make(group) for group in groups]
                for old, new in zip(saved, optimizers):
                    new.load_state_dict(old.state_dict())
            (sum(leaf.sin().sum() for leaf in leaves[:-1]) + leaves[-1].sin()).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
        memory = [state for o in optimizers for state in o.state_dict()["state"].values()]
        return [leaf.data for leaf in leaves], memory

    assert_equal(run(True), run(False))


@pytest.mark.parametrize("activation", [*ACTIVATIONS, None, lambda x: x * x])
def test_predict_gives_what_a_scalar_model_gives_row_by_row(activation):
    nn.manual_seed(0)
    X = np.random.normal(size=(20, 2))
    mixed = nn.MLP(2, [3, 1, 2], activation)
    mixed.layers[0].neurons[1].activation = ag.sin
    for model in (
        mixed,
        mixed.layers[0],
        nn.Sequential(mixed, nn.Tanh()),
        nn.Neuron(2, activation=activation),
    ):
        nn.init.normal_(model.parameters())
        rows = [ag.stack(np.ravel(np.array(model(x), object))).data.squeeze() for x in X]
        assert_allclose(nn.predict(model, X), rows, rtol=1e-12, strict=True)
        with pytest.raises(ValueError, match="2 weights got 1 inputs"):
            nn.predict(model, X[:, :1])


def test_a_rule_of_your_own_sees_each_tensor_by_itself():
    class Normalised(nn.optim.SGD):
        def update(self, w, g, state, options):
            return w - g / np.linalg.norm(g)

    a, b = Tensor([0.0, 0.0]), Tensor([0.0])
    ((a * [3, 4]).sum() + 100 * b.sum()).backward()
    Normalised([a, b]).step()
    assert (a.tolist(), b.tolist()) == ([-0.6, -0.8], [-1])


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float64, 2e-15), (np.float32, 2e-6)])
def test_the_slope_of_tanh_is_the_same_in_a_large_array(dtype, rtol):
    x = np.array([*np.linspace(-40, 40, 1200), 0, -800, 800, np.inf, -np.inf, np.nan], dtype)
    slope = ag.grad(lambda x: x.tanh().sum())
    assert_allclose(slope(x), np.concatenate([slope(half) for half in np.split(x, 2)]), rtol=rtol)
