"""Networks, written in the ways that people write them."""

import numpy as np

from gradwire import nn, viz
from gradwire.autograd import Value


def mazur(Value=Value, squash=lambda z: z.sigmoid(), **options):
    i1, i2 = Value(0.05), Value(0.10)
    w1, w2, w3, w4 = Value(0.15), Value(0.20), Value(0.25), Value(0.30)
    w5, w6, w7, w8 = Value(0.40), Value(0.45), Value(0.50), Value(0.55)
    b1, b2 = Value(0.35), Value(0.60)
    net_h1 = w1 * i1 + w2 * i2 + b1
    net_h2 = w3 * i1 + w4 * i2 + b1
    h1, h2 = squash(net_h1), squash(net_h2)
    net_o1 = w5 * h1 + w6 * h2 + b2
    net_o2 = w7 * h1 + w8 * h2 + b2
    o1, o2 = squash(net_o1), squash(net_o2)
    E = 0.5 * (0.01 - o1) ** 2 + 0.5 * (0.99 - o2) ** 2
    return viz.network(E, **options)


W1 = np.array([[0.3, -0.8], [0.5, 0.2], [-0.6, 0.9]])
W2 = np.array([[0.7, -0.4, 0.25], [-0.15, 0.65, 0.45]])
B1, B2 = np.array([0.1, -0.2, 0.35]), np.array([0.05, -0.3])
X = np.array([[1.5, -0.5], [0.25, 2.0], [-1.0, 0.75]])
T = np.array([[0.2, 0.9], [0.6, 0.1], [0.4, 0.8]])
CLASSES = [1, 0, 1]


def by_hand(loss="squares", rows=1, biases=True, rate=0.0):
    """Backpropagation through the 2-3-2 tanh network above, from the textbook's equations."""

    def forward(W1, B1, W2, B2):
        h = np.tanh(X[:rows] @ W1.T + B1 * biases)
        y = h @ W2.T + B2 * biases
        if loss == "squares":
            return h, y, ((y - T[:rows]) ** 2).mean(), 2 * (y - T[:rows]) / y.size
        p, hot = np.exp(y) / np.exp(y).sum(1, keepdims=True), np.eye(2)[CLASSES[:rows]]
        return h, y, -(hot * np.log(p)).sum() / rows, (p - hot) / rows

    h, y, value, d2 = forward(W1, B1, W2, B2)
    d1 = d2 @ W2 * (1 - h**2)
    slopes = d1.T @ X[:rows], d1.sum(0), d2.T @ h, d2.sum(0)
    after = forward(*(old - rate * slope for old, slope in zip((W1, B1, W2, B2), slopes)))[2]
    return dict(outs=[h, y], deltas=[d1, d2], slopes=slopes[::2], loss=value, after=after)


def scalars(Value=Value, total=None, rows=1, biases=True, wrap=False, tanh=None):
    """That network's outputs for each row, with `total(weights, inputs, bias)` for each sum."""
    total = total or (lambda w, x, b: sum((wi * xi for wi, xi in zip(w, x)), b))
    tanh = tanh or (lambda z: z.tanh())
    first, second = (
        [
            ([Value(w) for w in row], Value(b) if biases else 0)
            for row, b in zip(W.tolist(), B.tolist())
        ]
        for W, B in [(W1, B1), (W2, B2)]
    )
    outputs = []
    for row in X[:rows].tolist():
        row = [Value(number) for number in row] if wrap else row
        hidden = [tanh(total(w, row, b)) for w, b in first]
        outputs.append([total(w, hidden, b) for w, b in second])
    return outputs


def squares(outputs):
    errors = [(y - t) ** 2 for ys, ts in zip(outputs, T.tolist()) for y, t in zip(ys, ts)]
    return sum(errors) / len(errors)


def with_weights(model):
    """`model`, of ours or of PyTorch's, with that network's weights."""
    for parameter, numbers in zip(model.parameters(), [W1, B1, W2, B2]):
        new = parameter.data.new_tensor(numbers) if hasattr(parameter, "new_tensor") else numbers
        parameter.data = new
    return model


def linear_model():
    return with_weights(nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2)))


def mlp():
    model = nn.MLP(2, [3, 2], activation="tanh")
    for layer, W, B in zip(model.layers, [W1, W2], [B1, B2]):
        for neuron, row, bias in zip(layer.neurons, W, B):
            for parameter, number in zip([*neuron.w, neuron.b], [*row, bias]):
                parameter.data = float(number)
    return model
