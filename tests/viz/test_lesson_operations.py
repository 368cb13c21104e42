"""One record for each gate; gates that are a user's, or that have no rule at all."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.circuit.build import build
from gradwire.viz.lessons.naming import Names, named
from gradwire.viz.lessons.steps import steps_of
from gradwire.viz.traces import operations
from gradwire.viz.traces.operations import RECORDS, SUM, Operation
from gradwire.viz.traces.summary import Summary


def test_every_built_in_gate_has_its_sentence():
    assert [name for name, record in RECORDS.items() if not record.sentence] == []


@pytest.mark.parametrize("name", ["matmul", "affine", "index", "reshape", "transpose", "sum"])
def test_a_users_op_may_have_any_name(name):
    double = ag.Op(name, "2×", lambda x: 2 * x, [lambda g, x, out: 2 * g])
    x = Tensor([1.0, 2.0])
    y = double(x)
    for options in {}, {"numbers": False}:
        text = " ".join(viz.explain((y * y).sum(), **options).text.split())
        assert f"y = {name}(x)" in text and "dx = 2 · dy" in text and "its own rule" in text


def test_records_are_found_again_in_a_fresh_process(tmp_path):
    model = nn.Sequential(nn.Conv2d(1, 1, 2), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(1, 2))
    trace = viz.trace(nn.cross_entropy(model(Tensor(np.ones((1, 1, 3, 3)))), [1]))
    (tmp_path / "trace").write_bytes(pickle.dumps(trace))
    code = (
        "import pickle; from gradwire import viz; trace = pickle.load(open('trace', 'rb'));"
        "assert all(wire.gate.rule for wire in trace.wires if wire.gate);"
        "viz.explain(trace).save('steps.txt')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "steps.txt").read_text("utf-8") == viz.explain(trace).text + "\n"


def test_a_record_pickles_with_its_changes():
    assert pickle.loads(pickle.dumps(SUM)) is SUM
    bare = pickle.loads(pickle.dumps(replace(operations.named("relu"), rule=None, built_in=False)))
    assert bare.rule is None and bare.dies and bare.cases and not bare.built_in
    assert not pickle.loads(pickle.dumps(Operation("relu", "r"))).dies


def test_naming_changes_nothing():
    circuit = build(viz.trace(Value(1.0) * Value(2.0) + 1))
    Names(circuit), steps_of(circuit)
    assert [wire.name for wire in named(circuit).wires] == ["u₁", "u₂", "v₁", "f"]
    assert [wire.name for wire in circuit.wires] == [""] * 4


def test_invented_names_do_not_look_like_the_authors():
    text = viz.explain(viz.formula("v1*v2 + v1", v1=1, v2=2)).text
    assert "t₁ = v1 · v2" in text and "v₁" not in text


def with_unknown_gate(**fields):
    """f = q·x with q = erf(x), as if the slope of erf at x = 3 were 6."""
    trace = viz.trace(viz.formula("q = x^2; f = q*x", x=3))
    q = trace["q"]
    q.gate, q.inputs, q.seen, q.shares = Operation("erf", "erf"), q.inputs[:1], (3.0,), q.shares[:1]
    for name, held in fields.items():
        setattr(q, name, held)
    return trace


def test_an_unknown_gate_with_slopes():
    trace = with_unknown_gate(slopes=[6.0])
    text = " ".join(viz.explain(trace).text.split())
    assert "q = erf(x) = erf(3) = 9" in text and "∂q/∂x = 6" in text
    assert "erf gate is not known: its local derivatives are given as numbers only" in text
    assert viz.explain(trace, forward_from="x").circuit.output.gradient == 27
    assert viz.explain(trace, detail="names", numbers=False).text


def test_an_unknown_gate_is_known_by_what_it_sent_back():
    trace = with_unknown_gate()
    assert "only what it sent back is shown" in " ".join(viz.explain(trace).text.split())
    assert [route.product for route in viz.paths(trace, "x").listed] == [18, 9]
    assert "27 18 wrong" in " ".join(viz.mistakes(trace).text.split())


def test_an_unknown_gate_that_tells_nothing():
    trace = with_unknown_gate(shares=())
    assert "∂f/∂x via q = ?" in viz.explain(trace).text
    for lesson in viz.paths(trace, "x"), viz.mistakes(trace):
        assert "derivative of the erf gate is not known" in " ".join(lesson.text.split())
    assert {route.product for route in viz.paths(trace, "x").listed} == {None, 9}
    assert viz.mistakes(trace).diagram().svg
    with pytest.raises(ValueError, match="'erf' are not known"):
        viz.explain(trace, forward_from="x")


def test_what_a_reader_noticed_is_said():
    trace = with_unknown_gate(slopes=[6.0], remark="Your erf forgets its upstream gradient.")
    trace["x"].theirs = 15.0
    text = " ".join(viz.explain(trace).text.split())
    assert "forgets its upstream" in text and text.endswith("∂f/∂x = 27 but your engine has 15")
    trace = with_unknown_gate(shares=(), cut="train.py:12: q = x.detach()")
    trace["x"].gradient = 9.0
    assert "cut at train.py:12: q = x.detach()" in " ".join(viz.explain(trace).text.split())
    assert [route.product for route in viz.paths(trace, "x").listed] == [9, 0]


def test_a_tensor_that_was_kept_as_its_range():
    X, W = Tensor(np.ones((8, 9))), Tensor(np.ones((9, 7)))
    trace = viz.trace((X @ W).sum())
    trace["X"].value = Summary.of(X.data)
    trace.order[2].seen = (trace["X"].value, W.data)
    for options in {}, {"numbers": False}, {"detail": "names"}:
        assert "dW = Xᵀ · " in viz.explain(trace, **options).text
