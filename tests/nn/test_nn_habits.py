"""Habits brought from PyTorch and NumPy give the right result or name the remedy."""

from contextlib import nullcontext

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value


@pytest.mark.parametrize("cleared", [0, None])
def test_a_cleared_gradient_is_zero_to_optimizers_and_clipping(cleared):
    used, unused = Value(1.0), Value(2.0)
    used.grad, unused.grad = 4, cleared
    assert nn.utils.grad_norm([used, unused]) == 4.0
    nn.optim.SGD([used, unused], lr=0.25).step()
    assert (used.data, unused.data) == (0.0, 2.0)
    nn.clip_grad_value_([used, unused], 3.0)
    assert [(type(p.grad), p.grad) for p in (used, unused)] == [(float, 3.0), (float, 0.0)]


class Holder(nn.Module):
    def __init__(self, make):
        self.layer = nn.Linear(2, 2)
        self.held = make(self.layer)

    def forward(self, x):
        self.last = self.layer(x)
        return self.last


@pytest.mark.parametrize(
    "make",
    [
        lambda layer: Tensor(np.ones(2)) * 0.01,
        lambda layer: layer.weight.T,
        lambda layer: [Value(1.0) / 2],
    ],
)
def test_a_weight_that_was_computed_is_refused(make):
    with pytest.raises(TypeError, match="training would never change it"):
        Holder(make)


def test_computed_nodes_may_be_kept_where_they_do_no_harm():
    model = Holder(lambda layer: nn.Parameter(Tensor(np.ones(2)) * 0.01))
    model(np.ones(2))
    assert len(model.parameters()) == 3

    class Listed(Holder):  # micrograd's way, in which any Value can be trained
        def parameters(self):
            return self.held

    (weight,) = Listed(lambda layer: [Value(1.0) / 2]).parameters()
    assert weight.data == 0.5


@pytest.mark.parametrize("scope", [nullcontext, ag.no_grad])
def test_a_step_written_as_an_assignment_is_refused(scope):
    neuron, model = nn.Neuron(2), Holder(lambda layer: [Tensor([1.0])])
    with scope():
        with pytest.raises(TypeError, match="out of training"):
            neuron.b = neuron.b - 0.1
        with pytest.raises(TypeError, match="out of training"):
            neuron.w = [w - 0.1 for w in neuron.w]
        with pytest.raises(TypeError, match="out of training"):
            model.held = [w - 0.1 for w in model.held]
    neuron.w, neuron.b = [Value(2.0), Value(-3.0)], Value(1.0)
    assert [p.data for p in neuron.parameters()] == [2.0, -3.0, 1.0]


def test_a_parameter_made_of_nodes_is_a_leaf():
    weight = nn.Parameter([Value(1.0), Value(2.0)])
    (weight * weight).sum().backward()
    nn.optim.SGD([weight], lr=0.25).step()
    assert weight.tolist() == [0.5, 1.0]


@pytest.mark.parametrize("scope", [nullcontext, ag.no_grad])
def test_init_writes_through_a_slice_or_a_transpose(scope):
    cell = nn.LSTMCell(1, 1)
    with scope():
        nn.init.zeros_(cell.weight_ih.T)
        nn.init.constant_(cell.weight_ih[2:4], 1)
    assert cell.weight_ih.tolist() == [[0], [0], [1], [1]]


def test_init_fills_data_and_slices_of_it():
    cell = nn.LSTMCell(1, 1)
    nn.init.zeros_(cell.bias_ih.data)
    nn.init.ones_(cell.bias_ih.data[1:2])
    assert cell.state_dict()["bias_ih"].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("nn.init.ones_(layer.bias[[0]])", "would be lost"),
        ("nn.init.xavier_normal_((2 * layer.weight).T)", "leave the weights"),
        ("nn.init.zeros_(layer)", "layer.weight"),
        ("nn.init.zeros_(None)", "bias=False"),
        ("nn.optim.SGD(layer.parameters)", "brackets"),
        ("layer.load_state_dict('model.safetensors')", "nn.load"),
        ("layer.load_state_dict(layer)", r"state_dict\(\)"),
        ("nn.MLP(2, [2, 1])([[0, 1], [1, 0]])", "one example at a time"),
        ("nn.Softmax(layer([1, 2]))", r"Softmax\(1\)\(x\)"),
        ("nn.MSELoss()", r"nn\.mse_loss\("),
        ("nn.CrossEntropyLoss()", r"nn\.cross_entropy\("),
        ("nn.BCEWithLogitsLoss()", r"nn\.binary_cross_entropy_with_logits\("),
        ("nn.functional.relu", "ag.relu"),
    ],
)
def test_a_slip_names_its_remedy(code, remedy):
    with pytest.raises((TypeError, ValueError, AttributeError), match=remedy):
        exec(code, {"nn": nn, "layer": nn.Linear(2, 2)})


def test_an_array_given_to_a_layer_keeps_its_name():
    rows, counts = np.ones((3, 2)), np.ones((3, 2), int)
    layer = nn.Linear(2, 1)
    loss = (layer(rows) + layer(counts)).sum()
    assert {"rows", "counts"} <= {wire.name for wire in viz.trace(loss).wires}


def test_a_pytorch_model_is_refused_as_pytorchs(tmp_path):
    module = type("Module", (), {"__module__": "torch.nn.modules.module"})
    model, path = type("Net", (module,), {})(), tmp_path / "net.safetensors"
    for call, arguments in [
        (nn.fit, ([[0.0]], [0.0])),
        (nn.predict, ([[0.0]],)),
        (nn.save, (path,)),
        (nn.load, (path,)),
    ]:
        with pytest.raises(TypeError, match=rf"nn\.{call.__name__} .* this Net is PyTorch's"):
            call(model, *arguments)


def test_class_numbers_given_to_the_squared_error_suggest_cross_entropy():
    with pytest.raises(ValueError, match="cross_entropy"):
        nn.mse_loss(nn.Linear(2, 3)(np.zeros((4, 2))), [0, 1, 2, 1])
