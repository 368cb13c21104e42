"""`fit(jit=True)` trains as `jit=False` does, or refuses."""

import copy
import itertools
from functools import partial

import numpy as np
import pytest

from gradwire import nn

rng = np.random.default_rng(0)
X, Y, CLASSES = rng.normal(size=(21, 4)), rng.normal(size=21), rng.integers(0, 3, 21)
SEQUENCES, IMAGES = rng.normal(size=(21, 3, 2)), rng.integers(0, 2, (21, 1, 5, 5)) * 1.0
LENGTHS = rng.integers(1, 5, (21, 1))
TOKENS = np.where(np.arange(4) < LENGTHS, rng.integers(1, 5, (21, 4)), 0)
NEXT = np.where(TOKENS > 0, rng.integers(0, 5, (21, 4)), -100)


class Net(nn.Module):
    def __init__(self, function, *layers):
        self.function, self.layers = function, list(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def recurrent(kind, **options):
    layer = kind(2, 3, batch_first=True, **options)
    head = nn.Linear(6 if options.get("bidirectional") else 3, 1)
    return Net(lambda x, layer, head: head(layer(x)[0][:, -1]), layer, head)


def transformer():
    def forward(tokens, embed, norm, attend, head):
        h = embed(tokens)
        h = h + attend(*[norm(h)] * 3, key_padding_mask=tokens == 0, is_causal=True)[0]
        return head(h).swapaxes(1, 2)

    attention = nn.MultiheadAttention(4, 2, batch_first=True)
    return Net(forward, nn.Embedding(5, 4, 0), nn.LayerNorm(4), attention, nn.Linear(4, 5))


def masked_mean():
    def forward(tokens, embed, head):
        real = (tokens != 0)[..., None]
        return head((embed(tokens) * real).sum(1) / real.sum(1))

    return Net(forward, nn.Embedding(5, 3), nn.Linear(3, 3))


def convolution(pool):
    return nn.Sequential(nn.Conv2d(1, 2, 2, padding=1), pool(3), nn.Flatten(), nn.Linear(8, 3))


def mlp(outputs=1, activation=nn.Tanh):
    return nn.Sequential(nn.Linear(4, 5), activation(), nn.Linear(5, outputs))


def alike(model, X, y, loss=nn.mse_loss, options=lambda model: {}, tolerance=1e-9):
    runs = []
    for jit in (False, True):
        np.random.seed(0)
        twin = copy.deepcopy(model)
        settings = {"optimizer": nn.optim.SGD(twin.parameters(), 0.05, 0.9)} | options(twin)
        history = nn.fit(
            twin, X, y, loss, epochs=3, batch_size=8, progress=False, jit=jit, **settings
        )
        weights = [np.ravel(p.data) for p in twin.parameters()]
        slopes = [np.ravel(p.grad) for p in twin.parameters() if p.requires_grad]
        runs.append(np.concatenate([history.batch_loss, *history.grad_norms.values(), *weights]))
        runs[-1] = np.concatenate([runs[-1], *slopes])
    np.testing.assert_allclose(*runs, tolerance, tolerance)
    assert len(set(history["loss"])) == 3


CASES = {
    "mse": (mlp, X, Y, nn.mse_loss),
    "a loss of one's own": (mlp, X, Y, lambda out, y: ((out.squeeze() - y) ** 2).mean()),
    "l1": (partial(mlp, 1, nn.GELU), X, Y, nn.l1_loss),
    "hinge": (partial(mlp, 1, nn.LeakyReLU), X, np.sign(Y), nn.hinge_loss),
    "logits": (mlp, X, Y > 0, nn.binary_cross_entropy_with_logits),
    "bce": (lambda: nn.Sequential(mlp(), nn.Sigmoid()), X, Y > 0, nn.binary_cross_entropy),
    "classes": (partial(mlp, 3, nn.ReLU), X, CLASSES, nn.cross_entropy),
    "one-hot": (partial(mlp, 3), X, np.eye(3)[CLASSES], nn.cross_entropy),
    "margin": (partial(mlp, 3), X, CLASSES, nn.multi_margin_loss),
    "weights": (
        partial(mlp, 3),
        X,
        CLASSES,
        partial(nn.cross_entropy, weight=[1, 2, 5], label_smoothing=0.1, ignore_index=1),
    ),
    "rnn": (partial(recurrent, nn.RNN, num_layers=2, truncate=2), SEQUENCES, Y, nn.mse_loss),
    "gru": (partial(recurrent, nn.GRU, bidirectional=True), SEQUENCES, Y, nn.mse_loss),
    "lstm": (partial(recurrent, nn.LSTM), SEQUENCES, Y, nn.mse_loss),
    "padded attention": (transformer, TOKENS, NEXT, nn.cross_entropy),
    "a mask": (masked_mean, TOKENS, CLASSES, nn.cross_entropy),
    "max pool": (partial(convolution, nn.MaxPool2d), IMAGES, CLASSES, nn.cross_entropy),
    "mean pool": (partial(convolution, nn.AvgPool2d), IMAGES, CLASSES, nn.cross_entropy),
}


@pytest.mark.parametrize("name", CASES)
def test_tensor_models(name):
    make, *problem = CASES[name]
    np.random.seed(1)
    alike(make(), *problem)


class Projected(nn.optim.SGD):
    def step(self):
        super().step()
        for p in self.parameters():
            p.data = np.clip(p.data, -0.3, 0.3)


def decaying_penalty(model):
    optimizer = nn.optim.SGD(model.parameters(), 0.1)
    return {
        "optimizer": optimizer,
        "scheduler": nn.optim.lr_scheduler.ExponentialLR(optimizer, 0.5),
        "penalty": lambda weights: optimizer.lr * nn.l2_penalty(weights),
    }


def two_groups(model):
    first, *rest = model.parameters()
    groups = [{"params": rest[::2], "lr": 0.1}, {"params": [first]}]
    return {"optimizer": nn.optim.AdamW(groups), "clip_norm": 0.1, "clip_value": 0.05}


def freezing(model):
    return {"callback": lambda _: setattr(model.parameters()[0], "requires_grad", False)}


@pytest.mark.parametrize("make", [mlp, lambda: nn.MLP(4, [3, 1], "tanh")], ids=["Tensor", "Value"])
@pytest.mark.parametrize(
    "options",
    [lambda model: {"optimizer": Projected(model.parameters(), 0.1)}]
    + [decaying_penalty, two_groups, freezing],
)
def test_optimizers_and_settings(make, options):
    alike(make(), X, Y, options=options)


def test_float32():
    layer = nn.Linear(4, 1)
    layer.weight = nn.Parameter(layer.weight.data.astype(np.float32))
    layer.bias = nn.Parameter(layer.bias.data.astype(np.float32))
    alike(layer, X.astype(np.float32), Y, tolerance=1e-5)


class WarmUp(nn.Module):
    def __init__(self, inner):
        self.inner, self.calls = inner, 0

    def forward(self, x):
        self.calls += 1
        return self.inner(x) * (1.0 if self.calls > 500 else 0.5)


def hidden_counter():
    counter = itertools.count()
    return Net(lambda x, inner: inner(x) * (1 + (next(counter) > 500)), mlp())


@pytest.mark.parametrize(
    "make, loss, message",
    [
        (lambda: WarmUp(mlp()), nn.mse_loss, "changes a variable"),
        (lambda: WarmUp(nn.MLP(4, [1])), nn.mse_loss, "changes a variable"),
        (hidden_counter, nn.mse_loss, "itertools.count"),
        (lambda: nn.Sequential(nn.BatchNorm1d(4), mlp()), nn.mse_loss, "BatchNorm1d"),
        (lambda: nn.Sequential(nn.Dropout(0.1), mlp()), nn.mse_loss, "dropout"),
        (lambda: Net(lambda x, inner: inner(x - x.mean(0)), mlp()), nn.mse_loss, "mixes the rows"),
        (mlp, partial(nn.mse_loss, reduction="sum"), "mixes the rows"),
        (mlp, lambda out, y: nn.mse_loss(out, y).sqrt(), "mixes the rows"),
    ],
)
def test_what_would_differ_is_refused_before_a_weight_moves(make, loss, message):
    model = make()
    before = [np.copy(p.data) for p in model.parameters()]
    with pytest.raises(TypeError, match=message):
        nn.fit(model, X, Y, loss, progress=False, jit=True)
    assert all(map(np.array_equal, before, [p.data for p in model.parameters()]))


def test_what_a_module_holds_but_never_reads_does_no_harm(tmp_path):
    model = Net(lambda x, inner: inner(x), mlp())
    model.folder = tmp_path
    alike(model, X, Y)
