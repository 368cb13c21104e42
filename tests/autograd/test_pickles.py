"""Pickles made by 0.1.0 open whole, and new ones refer to public names only."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gradwire import autograd as ag
from gradwire.autograd import Tensor, Value

MODELS = ["scalar", "dense", "image", "lstm", "gru", "words"]
cube = ag.Gate("cube", "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])


class Tagged(Value):
    __slots__ = ("__dict__", "tag")


@pytest.fixture(params=["as 0.1.0 wrote it", "written again"])
def load(request):
    def load(name):
        with open(Path(__file__).parent / "fixtures" / f"{name}.pickle", "rb") as file:
            case = pickle.load(file)
        return pickle.loads(pickle.dumps(case)) if request.param == "written again" else case

    return load


def same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, 1e-12, 1e-15)


def test_a_graph_of_values(load):
    nodes, numbers = load("values")
    leaves, f = [nodes[name] for name in "xyz"], nodes["f"]
    assert f.data == numbers["f"] and [x.label for x in leaves] == ["x", "y", "z"]
    same([x.grad for x in leaves], numbers["grads"])
    same(ag.gradients(f, leaves), numbers["grads"])
    same(ag.gradients(nodes["slope"], [nodes["z"]]), numbers["second"])
    inner = nodes["total"].group
    assert (inner.name, inner.parent.kind) == ("inner", "Box") and inner.parent is nodes["q"].group
    assert nodes["q"].gate is ag.GATES["add"] and nodes["total"].inputs[-1] is nodes["q"]
    assert int(nodes["test"]) == 1 and not ~nodes["test"]
    with pytest.raises(RuntimeError, match="no_grad"):
        nodes["fixed"].backward()


def test_a_graph_of_tensors(load):
    nodes, numbers = load("tensors")
    leaves = [nodes[name] for name in ("W", "v", "single")]
    same([x.grad for x in leaves], numbers["grads"])
    same(ag.gradients(nodes["f"], leaves), numbers["grads"])
    same(ag.gradients(nodes["bend"], leaves[:1]), numbers["second"])
    assert nodes["single"].dtype == np.float32 and nodes["h"].group.name == "layer"
    assert nodes["frozen"].grad is None and not nodes["fixed"].requires_grad


def test_a_graph_of_losses(load):
    nodes, numbers = load("losses")
    same(ag.gradients(nodes["f"], [nodes["scores"]]), numbers["grads"])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_with_its_optimizer_and_graph(load, name):
    held, numbers = load(name)
    model, parameters = held["model"], held["model"].parameters()
    np.testing.assert_equal(model.state_dict(), numbers["state"])
    same([p.grad for p in parameters], numbers["grads"])
    same(ag.gradients(held["loss"], parameters), numbers["grads"])

    def loss():
        out = model(held["x"])
        return ag.sum((out[0] if isinstance(out, tuple) else out) ** 2).item()

    assert loss() == pytest.approx(numbers["loss"]) and all(p.is_parameter for p in parameters)
    held["optimizer"].step()
    assert loss() < numbers["loss"]


def names_in(thing):
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Noting(io.BytesIO(written := pickle.dumps(thing))).load()
    assert b"gradwire.autograd." not in written and b"gradwire.nn." not in written
    return {name for name in names if name.startswith("gradwire")}


@pytest.mark.parametrize("name", ["values", "tensors", "losses", "scalar", "dense", "lstm"])
def test_new_pickles_refer_to_public_names_only(load, name):
    held, _ = load(name)
    held.pop("optimizer", None)
    assert names_in(held) == {"gradwire.autograd.unpickle"}


def test_your_own_gates_and_subclasses():
    x = Tagged(2.0)
    x.tag, x.note = "slot", "attribute"
    negate = ag.Gate("negate", "−", np.negative, derivatives=[np.copysign])
    x, y, gate = pickle.loads(pickle.dumps((x, cube(x) * Tensor(1.0), negate)))
    assert (type(x), x.tag, x.note) == (Tagged, "slot", "attribute")
    assert ag.gradients(y, [x]) == [12] and y.inputs[0].gate is cube and gate(2.0) == -2
