"""Code written for micrograd."""

import copy
import pickle
import random

import numpy as np
import pytest
from sklearn.datasets import make_moons

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Value
from gradwire.autograd.node import topological_order

KNOWN = {0: 0.8958441028683222, 1: 1.723590533697202, 99: 0.010978370135492719}


def moons():
    np.random.seed(1337)
    random.seed(1337)
    X, y = make_moons(100, noise=0.1)
    return X, y * 2 - 1, nn.MLP(2, [16, 16, 1])


def test_the_known_run_as_a_hand_written_loop():
    X, y, model = moons()
    losses = []
    for k in range(100):
        scores = [model(list(map(Value, row))) for row in X]
        loss = sum((1 + -label * score).relu() for label, score in zip(y, scores)) / len(y)
        loss = loss + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (1 - 0.9 * k / 100) * p.grad
        losses.append(loss.data)
    assert {k: losses[k] for k in KNOWN} == pytest.approx(KNOWN, abs=1e-9)


@pytest.mark.parametrize(("jit", "epochs"), [(True, 100), (False, 2)])
def test_the_known_run_through_fit(jit, epochs):
    X, y, model = moons()
    optimizer = nn.optim.SGD(model.parameters(), lr=1.0)
    history = nn.fit(
        *(model, X, y, nn.hinge_loss, optimizer),
        epochs=epochs,
        penalty=lambda weights: 1e-4 * nn.l2_penalty(weights),
        scheduler=nn.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.1, 100),
        progress=False,
        jit=jit,
    )
    known = {k: loss for k, loss in KNOWN.items() if k < epochs}
    assert {k: history["loss"][k] for k in known} == pytest.approx(known, abs=1e-9)


def test_weights_come_from_random_in_order():
    random.seed(3)
    a, b, c, d = (random.uniform(-1, 1) for _ in range(4))
    random.seed(3)
    assert [p.data for p in nn.Layer(2, 2).parameters()] == [a, b, 0, c, d, 0]


def test_repr():
    expected = "MLP of [Layer of [ReLUNeuron(2), ReLUNeuron(2)], Layer of [LinearNeuron(2)]]"
    assert repr(nn.MLP(2, [2, 1])) == expected
    assert repr(nn.Neuron(1, activation="tanh")) == "TanhNeuron(1)"


@pytest.mark.parametrize("activation", ["tanh", ag.tanh, np.tanh, nn.Tanh(), nn.Tanh])
@pytest.mark.parametrize("form", [list, tuple, np.array, ag.Tensor, lambda x: map(Value, x)])
def test_any_spelling_of_activation_and_input(activation, form):
    model = nn.MLP(2, [1, 2], activation)
    w0, w1, b, v0, c0, v1, c1 = (p.data for p in model.parameters())
    hidden = np.tanh(w0 * 0.5 - w1 * 2 + b)
    outputs = [v.item() for v in model(form([0.5, -2]))]
    assert outputs == pytest.approx([v0 * hidden + c0, v1 * hidden + c1])


@pytest.mark.parametrize("x", [[1, 2.5, -3], [Value(1), 2.0, Value(np.nan)], [Value(np.inf)] * 3])
def test_a_layer_records_what_its_neurons_would(x):
    def described(root):
        nodes = topological_order(root)
        return [(n.gate, repr(n.seen), repr(n.output), n.label, repr(n.group)) for n in nodes]

    layer = nn.Layer(3, 4)
    for ours, neuron in zip(layer(x), layer.neurons):
        assert described(ours) == described(neuron(x))


def test_neurons_and_layers_are_groups():
    group, path = nn.MLP(2, [3, 2])([1.0, 2.0])[1].group, []
    while group:
        path, group = [(group.name, group.kind), *path], group.parent
    assert path == [("MLP", "MLP"), ("layer 2", "Layer"), ("neuron 2", "Neuron")]


def test_a_neuron_with_1024_inputs():
    neuron = nn.Neuron(1024, nonlin=False)
    neuron(list(range(1024))).backward()
    assert [w.grad for w in neuron.w] == list(range(1024))


@pytest.mark.parametrize("model", [nn.Neuron(3), nn.Layer(3, 2), nn.MLP(3, [2, 1])])
def test_wrong_inputs_are_named(model):
    with pytest.raises(ValueError, match="3 weights got 1 input"):
        model([1.0])
    with pytest.raises(ValueError, match="one example at a time"):
        model(np.zeros((3, 3)))
    with pytest.raises(TypeError, match="str"):
        model(["1", "2", "3"])
    assert (Value(1) + 1).group is None


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize("model", [nn.MLP(2, [3, 1], "tanh"), nn.Sequential(nn.Linear(2, 1))])
def test_a_copy_computes_its_own_gradients(model, clone):
    twin = clone(model)
    twin([1.0, 2.0]).backward()
    assert all(np.all(p.grad != 0) for p in twin.parameters())
    assert all(np.all(p.grad == 0) for p in model.parameters())


def test_a_module_in_micrograd_style():
    class Gain(nn.Module):
        def __init__(self):
            self.k = Value(2.0)

        def __call__(self, x):
            return self.k * x

        def parameters(self):
            return [self.k]

    model = Gain()
    output = model(3.0)
    output.backward()
    assert (model.k.grad, output.group.name) == (3.0, "Gain")
    model.zero_grad()
    assert model.k.grad == 0.0
