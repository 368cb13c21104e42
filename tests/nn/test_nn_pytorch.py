"""Layers, losses, optimizers and schedules against PyTorch; see fixtures/make_pytorch.py."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value

with safe_open(Path(__file__).parent / "fixtures" / "pytorch.safetensors", "np") as file:
    CASES = json.loads(file.metadata()["cases"])
    ARRAYS = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
LAYERS = CASES["layers"]
LOSSES = [name for name in LAYERS if "loss(" in name or "entropy" in name]


def part(name, section):
    prefix = f"{LAYERS[name]['key']}/{section}/"
    return {key.removeprefix(prefix): v for key, v in ARRAYS.items() if key.startswith(prefix)}


def flat(outputs):
    if isinstance(outputs, tuple):
        return [leaf for each in outputs for leaf in flat(each)]
    return [] if outputs is None else [outputs]


def close(ours, theirs, what=""):
    assert np.shape(ours) == theirs.shape, what
    assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11, err_msg=what)


def waves(outputs):
    return sum((out + np.arange(out.size).reshape(out.shape)).sin().sum() for out in outputs)


def values(array):
    return np.vectorize(Value, otypes=[object])(array)


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_two_orders_of_gradient(name):
    case = LAYERS[name]
    m = eval(case["module"] or "Identity()", dict(vars(nn)))
    m.load_state_dict(part(name, "before"))
    leaves = {key: Tensor(array) for key, array in part(name, "input").items()}
    outputs = flat(eval(case["call"], {"m": m, "F": nn, **leaves, **part(name, "fixed")}))
    assert len(outputs) == len(part(name, "output"))
    for index, expected in part(name, "output").items():
        close(outputs[int(index)].data, expected, "output")
    for key, expected in part(name, "after").items():
        close(m.state_dict()[key], expected, key)

    leaves |= dict(m.named_parameters())
    assert set(leaves) == set(part(name, "first"))
    loss = waves(outputs)
    loss.backward()
    for key, expected in part(name, "first").items():
        close(leaves[key].grad, expected, key)
    first = ag.gradients(loss, leaves.values(), create_graph=True)
    second = dict(zip(leaves, ag.gradients(sum((g * g).sum() for g in first), leaves.values())))
    for key, expected in part(name, "second").items():
        close(second[key], expected, f"second order, {key}")


@pytest.mark.parametrize("targets", ["numbers", "Values"])
@pytest.mark.parametrize("name", LOSSES)
def test_the_same_losses_serve_values(name, targets):
    leaves = {key: values(array) for key, array in part(name, "input").items()}
    names = {key: array.tolist() for key, array in (part(name, "fixed") | leaves).items()}
    if targets == "Values":
        names |= {k: values(v).tolist() for k, v in part(name, "fixed").items() if k != "w"}
    call = LAYERS[name]["call"].replace("x.sigmoid()", "ag.sigmoid(x)")
    output = np.array(eval(call, {"F": nn, "ag": ag, **names}), object)
    assert all(isinstance(v, Value) for v in output.flat)
    close(np.reshape([v.data for v in output.flat], output.shape), part(name, "output")["0"])
    sum((v + i).sin() for i, v in enumerate(output.flat)).backward()
    for key, expected in part(name, "first").items():
        close(np.reshape([v.grad for v in leaves[key].flat], expected.shape), expected, key)


@pytest.mark.parametrize("kind", ["Tensor", "Values"])
@pytest.mark.parametrize("text", CASES["optimizers"])
def test_twenty_optimizer_steps(text, kind):
    start, *path = ARRAYS[text]
    w = Tensor(start) if kind == "Tensor" else values(start)
    parameters = [w] if kind == "Tensor" else list(w.flat)
    optimizer = eval(text, {**vars(nn.optim), "p": parameters})
    for expected in path:
        optimizer.zero_grad()
        ((w[0] - w[1] ** 2) ** 2 + ag.sin(3 * w[0])).sum().backward()
        optimizer.step()
        close(np.reshape([p.data for p in parameters], (2, 3)), expected)


@pytest.mark.parametrize("text", CASES["schedules"])
def test_twenty_epochs_of_a_schedule(text):
    optimizer = nn.optim.SGD([Value(0.0)], lr=0.5)
    schedules = eval(text, {**vars(nn.optim.lr_scheduler), "o": optimizer})
    for epoch, expected in enumerate(ARRAYS[text]):
        assert optimizer.lr == pytest.approx(expected, rel=1e-12, abs=1e-15)
        for schedule in schedules:
            schedule.step(*([abs(epoch - 5.0)] if "Plateau" in text else []))
