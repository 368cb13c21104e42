"""`parameters()` of a scalar model is remembered, and follows every change to the model."""

import copy
import gc
import pickle
import weakref
from collections import OrderedDict
from types import SimpleNamespace

import numpy as np
import pytest

from gradwire import nn
from gradwire.autograd import Tensor, Value


def build(extra):
    class Net(nn.Module):
        def __init__(self):
            self.mlp, self.extra = nn.MLP(2, [2, 1]), extra
            self.empty, self.table, self.space = [[]], {}, SimpleNamespace()

    return Net()


CHANGES = [
    "neuron.w.append(Value(1))",
    "neuron.w.pop()",
    "neuron.w.reverse()",
    "neuron.w[0] = Value(neuron.w[0].data)",
    "neuron.w[0] = neuron.w[0].data",
    "neuron.w[0] = neuron.w[0] - 0.5",
    "neuron.w = [Value(1), Value(2)]",
    "neuron.b = Value(1)",
    "del neuron.b",
    "vars(neuron)['c'] = Value(1)",
    "net.mlp.layers[1].neurons[0].w.insert(0, neuron.w.pop())",
    "net.mlp.layers.append(nn.Linear(1, 1))",
    "net.empty[0].append(Value(1))",
    "net.table['k'] = Value(1)",
    "net.space.k = Value(1)",
    "type(net).shared = Value(1)",
]
UNUSUAL = [
    (lambda: Tensor([1.0], requires_grad=False), "net.extra.requires_grad = True"),
    (lambda: np.array([None]), "net.extra[0] = Value(1)"),
    (OrderedDict, "net.extra['k'] = Value(1)"),
]


@pytest.mark.parametrize(("extra", "change"), [(float, change) for change in CHANGES] + UNUSUAL)
def test_the_list_follows_a_change(extra, change):
    net = build(extra())
    neuron = net.mlp.layers[0].neurons[0]
    net.parameters().clear()
    assert len(net.parameters()) == 9
    exec(change, {"nn": nn, "Value": Value, "net": net, "neuron": neuron})
    found = [net.parameters(), net.parameters()]
    assert set(neuron.w) <= set(found[0])
    assert found[0] == found[1] == [p for _, p in net.named_parameters()]


def test_copies_have_their_own_parameters_and_no_model_is_kept_alive():
    model = nn.MLP(2, [2, 1])
    parameters = model.parameters()
    for twin in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert set(twin.parameters()).isdisjoint(parameters)
    layer = weakref.ref(model.layers[0])
    del model
    gc.collect()
    assert layer() is None
