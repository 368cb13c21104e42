"""A training step (forward, loss, backward, Adam), whole runs through `fit`, and the plots.

Ours is always in float64. PyTorch is timed in float64 and in its default, float32.
"""

import copy
import random
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from harness import Row, against_best, alone, race
from sklearn.datasets import make_moons

from gradwire import autograd as ag
from gradwire import nn, viz


def mlp(lib, inputs, hidden, classes):
    return lib.Sequential(
        lib.Linear(inputs, hidden),
        lib.ReLU(),
        lib.Linear(hidden, hidden),
        lib.ReLU(),
        lib.Linear(hidden, classes),
    )


def convnet(lib, side, channels):
    return lib.Sequential(
        lib.Conv2d(1, channels, 3, padding=1),
        lib.ReLU(),
        lib.MaxPool2d(2),
        lib.Conv2d(channels, 2 * channels, 3, padding=1),
        lib.ReLU(),
        lib.MaxPool2d(2),
        lib.Flatten(),
        lib.Linear(2 * channels * (side // 4) ** 2, 10),
    )


def recurrent(lib, kind, inputs, hidden):
    class Reader(lib.Module):
        def __init__(self):
            super().__init__()
            self.rnn = getattr(lib, kind)(inputs, hidden, batch_first=True)
            self.head = lib.Linear(hidden, 10)

        def forward(self, x):
            return self.head(self.rnn(x)[0][:, -1])

    return Reader()


def transformer(lib, width, heads):
    class Block(lib.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm = lib.Embedding(10, width), lib.LayerNorm(width)
            self.attend = lib.MultiheadAttention(width, heads, batch_first=True)
            self.head = lib.Linear(width, 10)

        def forward(self, tokens):
            x = self.embed(tokens)
            x = self.norm(x + self.attend(x, x, x, need_weights=False)[0])
            return self.head(x).reshape(-1, 10)

    return Block()


def normed(lib, width):
    middle = lib.BatchNorm1d(width), lib.GELU(), lib.Dropout(0.2)
    return lib.Sequential(lib.Linear(64, width), *middle, lib.Linear(width, 10))


# "Ten times" is ten times the arithmetic or more: once by a larger batch, once by a larger model.
WORK = [
    ("MLP 2-16-16-2, 100 rows", mlp, (2, 16, 2), (100, 2), 2),
    ("MLP 64-32-32-10, 32 rows", mlp, (64, 32, 10), (32, 64), 2),
    ("MLP 2-16-16-2, 1,000 rows", mlp, (2, 16, 2), (1000, 2), 0.5),
    ("MLP 640-320-320-10, 320 rows", mlp, (640, 320, 10), (320, 640), 0.5),
    ("conv net, 8 and 16 channels, 32 images of 8×8", convnet, (8, 8), (32, 1, 8, 8), 0.5),
    ("conv net, 8 and 16 channels, 320 images of 8×8", convnet, (8, 8), (320, 1, 8, 8), 0.5),
    ("conv net, 16 and 32 channels, 32 images of 28×28", convnet, (28, 16), (32, 1, 28, 28), 0.5),
    ("LSTM of 32, 20 steps, 32 rows", recurrent, ("LSTM", 8, 32), (32, 20, 8), 0.5),
    ("LSTM of 32, 20 steps, 320 rows", recurrent, ("LSTM", 8, 32), (320, 20, 8), 0.5),
    ("LSTM of 128, 50 steps, 32 rows", recurrent, ("LSTM", 32, 128), (32, 50, 32), 0.5),
    ("GRU of 32, 20 steps, 32 rows", recurrent, ("GRU", 8, 32), (32, 20, 8), 0.5),
    ("RNN of 32, 50 steps, 32 rows", recurrent, ("RNN", 8, 32), (32, 50, 8), 0.5),
    ("attention, width 32, 10 tokens, 32 rows", transformer, (32, 4), (32, 10), 0.5),
    ("attention, width 32, 10 tokens, 320 rows", transformer, (32, 4), (320, 10), 0.5),
    ("attention, width 64, 50 tokens, 32 rows", transformer, (64, 4), (32, 50), 0.5),
    ("MLP 784-15-15-10, 10 rows", mlp, (784, 15, 10), (10, 784), 0.5),
    ("MLP 64-64-64-2,000, 256 rows", mlp, (64, 64, 2000), (256, 64), 0.5),
    ("GRU of 64, 100 steps, 1 row", recurrent, ("GRU", 8, 64), (1, 100, 8), 0.5),
    ("LSTM of 16, 50 steps, 4 rows", recurrent, ("LSTM", 2, 16), (4, 50, 2), 0.5),
    ("batch norm, GELU and dropout of 128, 64 rows", normed, (128,), (64, 64), 0.5),
]


def stepper(model, optim, loss, x, y):
    optimizer = optim.Adam(model.parameters(), lr=1e-4)

    def step():
        optimizer.zero_grad()
        value = loss(model(x), y)
        value.backward()
        optimizer.step()
        return value.item()

    return step


def steppers(build, sizes, shape):
    """The same step in both libraries, from the same weights."""
    rng = np.random.default_rng(0)
    x = rng.integers(10, size=shape) if build is transformer else rng.normal(size=shape)
    ours, theirs = build(nn, *sizes), build(torch.nn, *sizes).double()
    ours.load_state_dict(theirs.state_dict())
    rows, classes = ours(x).shape
    y = rng.integers(classes, size=rows)
    entropy = torch.nn.functional.cross_entropy
    mine = stepper(ours, nn.optim, nn.cross_entropy, x, y)
    narrow = torch.tensor(x) if build is transformer else torch.tensor(x).float()
    single = stepper(copy.deepcopy(theirs).float(), torch.optim, entropy, narrow, torch.tensor(y))
    peer = stepper(theirs, torch.optim, entropy, torch.tensor(x), torch.tensor(y))
    if build is not normed:  # dropout draws other numbers
        assert np.allclose([mine(), mine()], [peer(), peer()], rtol=1e-6)
    return {"": mine, "PyTorch float64": peer, "PyTorch float32": single}


def small_losses():
    """Forward and backward through one loss or layer, where Python's cost for each call counts."""
    rng = np.random.default_rng(3)
    scores, classes, weight = rng.normal(size=(32, 10)), rng.integers(10, size=32), rng.random(10)
    p, labels = rng.random((32, 1)), rng.random((32, 1)).round()

    def both_passes(f, leaf, *arguments):
        def run():
            leaf.grad = None
            f(leaf, *arguments).backward()

        return run

    def contestants(ours, theirs, x, *arguments):
        leaf = torch.tensor(x, requires_grad=True)
        peer = both_passes(theirs, leaf, *map(torch.tensor, arguments))
        return both_passes(ours, ag.Tensor(x), *arguments), {"PyTorch float64": peer}

    for name, note, *arguments in [
        ("binary_cross_entropy", "", p, labels),
        ("binary_cross_entropy_with_logits", "", p, labels),
        ("nll_loss", "", scores, classes),
        ("cross_entropy", "", scores, classes),
        ("cross_entropy", " with class weights", scores, classes, weight),
    ]:
        losses = getattr(nn, name), getattr(torch.nn.functional, name)
        yield against_best(f"`{name}`{note}, 32 rows", *contestants(*losses, *arguments), rounds=3)
    ours, theirs = nn.LayerNorm(10), torch.nn.LayerNorm(10).double()
    sums = (lambda x: ours(x).sum()), (lambda x: theirs(x).sum())
    yield against_best("`LayerNorm` of 10, 32 rows", *contestants(*sums, scores), rounds=3)


def demo(jit):
    """micrograd's demo: 100 steps on the moons, with its penalty and its falling rate."""
    np.random.seed(1337)
    random.seed(1337)
    X, y = make_moons(100, noise=0.1)
    start = time.perf_counter()
    model = nn.MLP(2, [16, 16, 1])
    optimizer = nn.optim.SGD(model.parameters(), lr=1.0)
    history = nn.fit(
        *(model, X, 2 * y - 1, nn.hinge_loss, optimizer),
        penalty=lambda weights: 1e-4 * nn.l2_penalty(weights),
        scheduler=nn.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.1, 100),
        progress=False,
        jit=jit,
    )
    assert abs(history["loss"][99] - 0.010978370135492719) < 1e-9
    return time.perf_counter() - start


def drawn(plot, *arguments):
    """From the call to pixels."""

    def draw():
        figure = plot(*arguments).figure
        figure.canvas.draw()
        plt.close(figure)

    return draw


def looks():
    """`diagnose` and each plot, on small and large models of each kind."""
    plt.switch_backend("agg")
    rng = np.random.default_rng(2)
    moons, images = make_moons(200, noise=0.2), (rng.random((200, 784)), rng.integers(10, size=200))
    series = rng.normal(size=(64, 50, 8)), rng.integers(10, size=64)
    for name, model, (X, y) in [
        ("2-16-16-2", mlp(nn, 2, 16, 2), moons),
        ("2-16-16-2 in Values", nn.MLP(2, [16, 16, 2]), moons),
        ("2-16-16-2 in PyTorch", mlp(torch.nn, 2, 16, 2), moons),
        ("784-512-512-10", mlp(nn, 784, 512, 10), images),
        ("784-512-512-10 in PyTorch", mlp(torch.nn, 784, 512, 10), images),
        ("LSTM of 32, 50 steps", recurrent(nn, "LSTM", 8, 32), series),
        ("LSTM of 32, 50 steps, in PyTorch", recurrent(torch.nn, "LSTM", 8, 32), series),
    ]:
        work, data = f"{name}, {len(X)} rows", (model, X, y, nn.cross_entropy)
        yield f"`diagnose`, {work}", lambda data=data: viz.diagnose(*data)
        if X.ndim == 3:
            yield f"`plot_gradient_time`, {work}", drawn(viz.plot_gradient_time, *data)
            continue
        yield f"`plot_gradient_flow`, {work}", drawn(viz.plot_gradient_flow, *data)
        yield f"`plot_activations`, {work}", drawn(viz.plot_activations, model, X)
        if X.shape[1] == 2:
            yield f"`plot_boundary`, {work}", drawn(viz.plot_boundary, model, X, y)
    bowl = (lambda x, y: x**2 + 3 * y**2), (2, 1), lambda weights: nn.optim.SGD(weights, 0.1)
    yield "`plot_history`, 1,000 epochs", drawn(viz.plot_history, rng.random(1000))
    yield "`plot_function`", drawn(viz.plot_function, ag.tanh)
    yield "`plot_descent`, 50 steps", drawn(viz.plot_descent, *bowl)
    yield (
        "`plot_attention`, 4 heads of 20 tokens",
        drawn(viz.plot_attention, rng.random((4, 20, 20))),
    )
    words = rng.random((100, 16)), range(100)
    yield "`plot_embeddings`, 100 words", drawn(viz.plot_embeddings, *words)


def rows():
    yield Row("micrograd's demo, `fit(jit=True)`, with compiling", demo(True), "limit", 1.0, 1)
    yield Row("micrograd's demo, `fit`", demo(False))
    for work, build, sizes, shape, target in WORK:
        seconds = race(steppers(build, sizes, shape), rounds=5, slot=0.2)
        ours = seconds.pop("")
        for (peer, theirs), goal in zip(seconds.items(), (target, None)):
            yield Row(work, ours, peer, theirs, goal)
    yield from small_losses()

    rng = np.random.default_rng(1)
    X, y, model = rng.random((4000, 784)), rng.integers(10, size=4000), mlp(nn, 784, 64, 10)
    options = {"epochs": 1, "batch_size": 32, "progress": False}
    work = "`fit`, one epoch of 4,000 rows, 784-64-64-10"
    yield alone(work, lambda: nn.fit(model, X, y, nn.cross_entropy, **options), rounds=3)
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder) / "model.safetensors", mlp(nn, 784, 700, 10)
        yield alone("`save`, a million weights", lambda: nn.save(model, path), rounds=3)
        yield alone("`load`, a million weights", lambda: nn.load(model, path), rounds=3)
    for work, call in looks():
        yield alone(work, call, rounds=3)
