"""The Trace as plain data, and pictures of traces that no engine of ours made."""

import gc
import math
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
from picture_cases import texts
from picture_checks import inspect

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Node, Tensor, Value
from gradwire.viz.traces.operations import ADD, MUL, Operation
from gradwire.viz.traces.summary import Summary, total
from gradwire.viz.traces.trace import Trace, TracedGroup, TracedWire

HYPOT = ag.Gate(
    "hypot",
    "hypot",
    math.hypot,
    np.hypot,
    derivatives=[lambda x, y, out: x / out, lambda x, y, out: y / out],
)


def chain():
    y = Value(0.5, "x")
    for _ in range(5_000):
        y = y + 1
    return y


def own_gate():
    x = Value(3.0, "x")
    return HYPOT(x, x + 1) * x


def model():
    nn.manual_seed(0)
    out, _ = nn.LSTM(2, 3)(Tensor(np.linspace(-1, 1, 8).reshape(4, 1, 2)))
    return nn.cross_entropy(nn.Linear(3, 2)(out[-1]), [1])


def scalar_model():
    nn.manual_seed(0)
    return nn.MLP(2, [2, 1])([1.0, -2.0])


GRAPHS = [chain, own_gate, model, scalar_model]


def test_a_pickled_trace_draws_the_same_in_a_fresh_process():
    traces = [viz.trace(make()) for make in GRAPHS]
    pictures = [viz.draw(trace, local=True).svg for trace in traces]
    script = """
import pickle, sys
from gradwire import viz
traces = pickle.load(sys.stdin.buffer)
pickle.dump([viz.draw(trace, local=True).svg for trace in traces], sys.stdout.buffer)
"""
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(traces))
    assert pickle.loads(output) == pictures


@pytest.mark.parametrize("make", GRAPHS)
def test_a_trace_holds_no_node(make):
    trace = viz.trace(make())
    viz.draw(trace)
    met, waiting = set(), [trace]
    while waiting:
        held = waiting.pop()
        assert not isinstance(held, Node)
        if id(held) not in met and not isinstance(held, (type, Operation)):
            met.add(id(held))
            waiting += gc.get_referents(held)
    assert len(met) > len(trace.order)


def test_a_drawn_trace_is_freed():
    with viz.record():
        root = sum(x * x for x in [Value(float(n)) for n in range(50)])
    trace = viz.trace(root)
    viz.draw(trace)
    reference = weakref.ref(trace)
    del trace
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("gradients", [True, "stored"])
def test_no_array_of_a_trace_can_be_written_to(gradients):
    X, W = np.ones((2, 3)), Tensor(np.arange(6.0).reshape(3, 2))
    hidden = (X @ W).tanh()
    loss = (hidden[np.array([1, 0])] * hidden).sum() + (W * W).sum()
    loss.backward()
    arrays = [
        held
        for wire in viz.trace(loss, gradients=gradients).wires
        for part in (wire.value, wire.gradient, *wire.seen, *wire.shares, *wire.params.values())
        for held in (part if isinstance(part, tuple) else [part])
        if isinstance(held, np.ndarray)
    ]
    assert len(arrays) > 20
    for array in arrays:
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0


def test_training_on_does_not_change_a_trace():
    layer = nn.Linear(3, 1)
    held, optimizer = layer.weight.data, nn.optim.SGD(layer.parameters(), lr=0.5)
    loss = layer(np.ones((2, 3))).sum()
    loss.backward()
    traces = viz.trace(loss), viz.trace(loss, gradients="stored")
    before = [viz.draw(trace).svg for trace in traces]
    optimizer.step()
    held[:] = 7
    layer.weight.grad[:] = 7
    assert [viz.draw(trace).svg for trace in traces] == before


def test_drawing_changes_no_trace():
    trace = viz.trace(model())
    before = pickle.dumps(trace)
    for options in (
        {},
        {"open": True},
        {"inside": "step 2"},
        {"numbers": False},
        {"gradients": False},
    ):
        viz.draw(trace, **options)
    assert pickle.dumps(trace) == before


def test_a_users_gate_named_affine_keeps_its_operand_order():
    rules = [lambda a, x, b, out: x, lambda a, x, b, out: a, lambda a, x, b, out: 1.0]
    affine = ag.Gate("affine", "ax+b", lambda a, x, b: a * x + b, derivatives=rules)
    a, x, b = Value(2.0), Value(3.0), Value(4.0)
    names = [s for s in viz.draw(affine(a, x, b)).picture.shapes if s.role == "name"]
    assert [name.text for name in sorted(names, key=lambda name: name.y)] == ["a", "x", "b"]


def test_a_bare_array_is_named_by_identity():
    X, W = np.arange(6.0).reshape(2, 3), Tensor(np.ones(3))
    assert set(texts(viz.draw((X @ W).sum()), "name")) == {"X", "W"}
    assert set(texts(viz.draw((X.copy() @ W).sum()), "name")) == {"W"}
    twice = viz.trace((X @ W + X @ W).sum())
    assert (twice["X"].gradient, len(twice.readers[twice["X"]])) == (None, 2)


def test_an_array_that_changed_between_two_uses_is_two_wires():
    X, w = np.ones(2), Tensor([1.0, 2.0])
    first = X * w
    X[:] = 5
    values = [x.value.tolist() for x in viz.trace((first + X * w).sum()).wires if x.name == "X"]
    assert values == [[1, 1], [5, 5]]


def test_sums_own_zero_is_not_drawn():
    a, b = Value(2.0), Value(3.0)
    diagram = viz.draw(sum([a, b]) * a)
    assert sorted(texts(diagram, "symbol")) == ["+", "×"]
    (wire,) = (wire for wire in diagram.circuit.inputs if wire.name == "a")
    assert (wire.gradient, [branch.share for branch in wire.branches]) == (7.0, [2.0, 5.0])
    assert texts(viz.draw((a + 0) * b), "symbol").count("+0") == 1


def test_a_branch_that_was_not_taken_has_a_share_of_zero():
    x = Value(0.0)
    (wire,) = viz.draw(ag.where(x > 0, x.sqrt(), 2 * x)).circuit.inputs
    shares = {branch.gate.symbol: branch.share for branch in wire.branches}
    assert (shares["√"], shares["×2"], wire.gradient) == (0.0, 2.0, 2.0)


def made(name, value, gradient, gate, inputs, shares, **more):
    seen = tuple(wire.value for wire in inputs)
    return TracedWire(name, value, gradient, gate, tuple(inputs), seen, shares, **more)


def foreign():
    """An unknown gate with two results, a wrong stored gradient, a cut, and a huge weight."""
    box, big = TracedGroup("block", "Block"), (5_000, 5_000)
    x = TracedWire("x", 3.0, 8.0, theirs=2.0)
    W = TracedWire("W", Summary(big, -1.0, 1.0), Summary(big, -0.5, 0.25), trained=True)
    both, shares = Operation("frobnicate", "frob"), (6.0, W.gradient)
    u = made("u", 4.0, 2.0, both, [x, W], shares, group=box, remark="It forgets the upstream.")
    v = made("v", 2.0, 4.0, both, [x, W], (), group=box, first_result=u)
    product = made("", 8.0, 1.0, MUL, [u, v], (2.0, 4.0), group=box)
    kept = made("", 3.0, 1.0, Operation("detach", "detach"), [x], (), cut="a.py:7: x.detach()")
    other = made("", 6.0, 1.0, Operation("twice", "twice"), [x], (2.0,))
    partly = made("", 11.0, 1.0, ADD, [product, kept], (1.0, 1.0))
    f = made("f", 17.0, 1.0, ADD, [partly, other], (1.0, 1.0))
    return Trace([x, W, u, v, product, kept, other, partly, f])


VIEWS = [{}, {"close": True}, {"direction": "TB"}, {"local": True, "widths": True}]


@pytest.mark.parametrize("options", VIEWS, ids=str)
def test_foreign_operations_and_gradients_are_drawn(browser, options):
    diagram = viz.draw(pickle.loads(pickle.dumps(foreign())), **options)
    assert texts(diagram, "theirs") == [".grad 2.00"]
    assert {"8.00", "6.00", "2.00", "−0.50…0.25"} <= set(texts(diagram, "gradient"))
    assert "5000×5000" in texts(diagram, "shape")
    said = " ".join(texts(diagram, "remark"))
    assert "It forgets the upstream." in said
    assert "cut at a.py:7: x.detach()" in said
    marked = {shape.of for shape in diagram.picture.shapes if "marked" in shape.classes}
    symbols = [gate.symbol for gate in diagram.circuit.gates if gate.id in marked]
    assert sorted(symbols) == sorted(["block" if "close" in options else "frob", "detach"])
    assert sum(shape.role == "cut" for shape in diagram.picture.shapes) == 1
    page = browser.new_page()
    assert inspect(page, diagram.svg)["faults"] == []
    page.close()


def test_a_gate_with_several_results_is_one_gate():
    (gate,) = (gate for gate in viz.draw(foreign()).circuit.gates if gate.symbol == "frob")
    assert [wire.name for wire in gate.outputs] == ["u", "v"]
    assert [(b.wire.name, np.size(b.share)) for b in gate.inputs] == [("x", 1), ("W", 25_000_000)]


@pytest.mark.parametrize("suffix", [".png", ".pdf", ".dot", ".tex"])
def test_foreign_traces_save_in_every_format(tmp_path, suffix):
    saved = viz.draw(foreign()).save(tmp_path / f"a{suffix}").read_bytes()
    assert b"frob" in saved if suffix in (".dot", ".tex") else len(saved) > 2_000


def test_a_stored_gradient_is_shown_with_enough_digits_to_differ():
    x = TracedWire("x", 1.0, 0.5, theirs=0.5004)
    trace = Trace([x, made("f", 0.5, 1.0, Operation("half", "½"), [x], (0.5,))])
    assert texts(viz.draw(trace), "theirs") == [".grad 0.5004"]


def test_summaries_are_never_added_up():
    span, nothing = Summary((9, 9), -1.0, 2.0), Summary((9, 9), 0.0, 0.0)
    assert total([span, span]) is None
    assert total([span, nothing, np.zeros((9, 9))]) == span
    assert Summary.of(np.array([1.0, np.nan, -2.0])) == Summary((3,), -2.0, 1.0, True)
