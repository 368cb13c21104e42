"""Draws the pictures of drawing.md and the README into docs/img: `python docs/gallery.py`."""

import random
import re
import runpy
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value

DOCS = Path(__file__).parent
PICTURES = {}


def picture(function):
    def seeded(**options):
        random.seed(1)
        nn.manual_seed(1)
        return function(**options)

    PICTURES[function.__name__] = seeded
    return seeded


@picture
def first(**options):
    x, y, z = Value(-2), Value(5), Value(-4)
    q = x + y
    f = q * z
    return viz.draw(f, **options)


@picture
def neuron(**options):
    w0, x0, w1, x1, w2 = map(Value, (2, -1, -3, -2, -3))
    f = 1 / (1 + ag.exp(-(w0 * x0 + w1 * x1 + w2)))
    return viz.draw(f, **options)


@picture
def forks(**options):
    x, y = Value(3), Value(-4)
    f = (x + ag.sigmoid(y)) / (ag.sigmoid(x) + (x + y) ** 2)
    return viz.draw(f, **options)


@picture
def flow(**options):
    x, y, z, w = map(Value, (3, -4, 2, -1))
    f = 2 * (x * y + ag.maximum(z, w))
    return viz.draw(f, **{"local": True, "widths": True} | options)


@picture
def trouble(**options):
    p, y = Value(1.0), Value(0.0)
    loss = (y - 1) * ag.log(1 - p)
    return viz.draw(loss, **options)


@picture
def mlp(**options):
    x = [Value(1), Value(-2)]
    y = nn.MLP(2, [3, 1], activation="tanh")(x)
    loss = (y - 1) ** 2
    return viz.draw(loss, **options)


@picture
def closed(**options):
    return mlp(**{"close": "Neuron"} | options)


@picture
def folded(**options):
    model = nn.MLP(2, [16, 16, 1])
    X = np.random.default_rng(0).normal(size=(100, 2))
    scores = [model(row) for row in X]
    data_loss = sum((1 - y * s).relu() for y, s in zip(np.sign(X[:, 0]), scores)) / 100
    penalty = 1e-4 * sum(p**2 for p in model.parameters())
    loss = data_loss + penalty
    return viz.draw(loss, **options)


@picture
def matrices(**options):
    W, x = Tensor([[0.1, 0.5], [-0.3, 0.8]]), Tensor([[0.2], [0.4]])
    q = W @ x
    f = (q**2).sum()
    return viz.draw(f, **options)


@picture
def layers(**options):
    model = nn.Sequential(nn.Linear(784, 15), nn.Sigmoid(), nn.Linear(15, 10))
    X = np.random.default_rng(0).random((10, 784))
    loss = nn.cross_entropy(model(X), np.arange(10))
    return viz.draw(loss, **options)


@picture
def rows(**options):
    first = nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(4, 8, 3), nn.ReLU(), nn.MaxPool2d(2)
    head = nn.Flatten(), nn.Linear(200, 32), nn.ReLU(), nn.Linear(32, 10)
    X = np.random.default_rng(0).random((4, 1, 28, 28))
    loss = nn.cross_entropy(nn.Sequential(*first, *second, *head)(X), np.arange(4))
    return viz.draw(loss, **options)


@picture
def unrolled(**options):
    x = Tensor([[[1.0]], [[-1.0]], [[0.5]]])
    out, _ = nn.RNN(1, 1)(x)
    loss = (out**2).sum()
    return viz.draw(loss, **{"close": "step"} | options)


@picture
def lstm(**options):
    x, h, c = Tensor([1.0]), Tensor([0.5]), Tensor([-0.8])
    hidden, _ = nn.LSTMCell(1, 1)(x, (h, c))
    return viz.draw(hidden, **options)


@picture
def named(**options):
    x, target = Value(0.5, requires_grad=False), Value(1.0, requires_grad=False)
    w, b = Value(0.4), Value(0.6)
    net = w * x + b
    out = 1 / (1 + ag.exp(-net))
    E = 0.5 * (target - out) ** 2
    return viz.draw(E, **{"detail": "names"} | options)


@picture
def formulas(**options):
    N, D, eps = 32, 8, 1e-5
    x = Tensor(np.random.default_rng(0).normal(size=(N, D)))
    gamma, beta = Tensor(np.ones(D)), Tensor(np.zeros(D))
    mean = x.mean(0)
    centred = x - mean
    variance = (centred**2).mean(0)
    normed = centred / ag.sqrt(variance + eps)
    out = gamma * normed + beta
    return viz.draw(out, **{"numbers": False} | options)


@picture
def forward(**options):
    a, b = Value(2), Value(1)
    c, d = a + b, b + 1
    e = c * d
    return viz.draw(e, **{"forward_from": b} | options)


@picture
def caught(**options):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "your-engine.md").read_text("utf-8"), re.S)
    variables = {}
    with TemporaryDirectory() as folder, chdir(folder):  # the page saves a file
        exec("\n".join(blocks[:2]), variables)
    names = {variables[name]: name for name in "xyqf"}
    return viz.draw(variables["f"], names=names, **options)


@picture
def transformer(**options):
    gpt = runpy.run_path(str(DOCS.parent / "tests" / "scalar_gpt.py"))
    return viz.draw(
        gpt["recorded_loss"](Value, (5, 1, 2, 4, 0), 2, width=8, vocabulary=6), **options
    )


@picture
def attention(**options):
    return transformer(**{"inside": "attention"} | options)


if __name__ == "__main__":
    for name, draw in PICTURES.items():
        print(draw().save(DOCS / "img" / f"{name}.svg"))
