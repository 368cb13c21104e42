"""`detail="names"`, forward mode and the evaluation trace, against worked cases and the engine."""

import math
import pickle
import random

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import GATES, Tensor, Value
from gradwire.viz.lessons.options import viewed
from gradwire.viz.lessons.symbols import evaluate
from gradwire.viz.readers.roots import read

MAZUR = """
net_h1 = w1*i1 + w2*i2 + b1; out_h1 = 1/(1 + e^-net_h1)
net_h2 = w3*i1 + w4*i2 + b1; out_h2 = 1/(1 + e^-net_h2)
net_o1 = w5*out_h1 + w6*out_h2 + b2; out_o1 = 1/(1 + e^-net_o1)
net_o2 = w7*out_h1 + w8*out_h2 + b2; out_o2 = 1/(1 + e^-net_o2)
E = 1/2 (0.01 - out_o1)^2 + 1/2 (0.99 - out_o2)^2
w1=.15 w2=.2 w3=.25 w4=.3 w5=.4 w6=.45 w7=.5 w8=.55 b1=.35 b2=.6
data i1=0.05, i2=0.10
"""
BAYDIN = "ln x1 + x1*x2 - sin x2; x1=2 x2=5"


def view(root, **options):
    return viewed(read(root, names={}), **options).trace


def random_circuit(seed, size=10):
    """The inputs, and an output that depends on x. About a third of the gates have names."""
    rng = random.Random(seed)
    nodes = [Value(rng.uniform(0.3, 1.5), name) for name in "zyx"]
    inputs, kinds = nodes[::-1], "add sub mul div maximum tanh sigmoid neg sin softplus".split()
    for number in range(size):
        gate = GATES[rng.choice(kinds)]
        others = [rng.choice([*nodes[:-1], -1.5]) for _ in gate.derivatives[1:]]
        nodes.append(gate(*rng.sample([nodes[-1], *others], len(gate.derivatives))))
        nodes[-1].label = f"h{number}" if rng.random() < 0.35 else ""
    return inputs, nodes[-1] + 0.5 * nodes[len(nodes) // 2] + sum(inputs)


def assert_true(explanation):
    for line in (line for step in explanation.steps for line in step.lines if line.sign == "="):
        for side in (side for side in line.sides if not isinstance(side, str)):
            assert evaluate(side) == pytest.approx(line.result.number, abs=1e-9), line.text


def test_mazurs_three_factors():
    E = viz.formula(MAZUR)
    found = viz.paths(E, "w5", detail="names", precision=9)
    line = "∂E/∂out_o1 · ∂out_o1/∂net_o1 · ∂net_o1/∂w5"
    assert f"{line} = 0.741365070 · 0.186815602 · 0.593269992 = 0.082167041" in found.text
    assert viz.paths(E, "w1", detail="names").gradient == pytest.approx(0.000438568, abs=1e-9)
    trace = view(E, detail="names")
    assert all(wire.name for wire in trace.wires) and trace["i1"].gradient is None
    assert trace["net_h1"].gate.symbol == "w1·i1 + w2·i2 + b1"
    text = " ".join(viz.explain(E, detail="names", precision=4).text.split())
    assert "∂E/∂out_o1 = −(0.01 − out_o1) = −(0.01 − 0.7514) = 0.7414" in text
    with pytest.raises(ValueError, match="i1 is data"):
        viz.paths(E, "i1")


@pytest.mark.parametrize("seed", range(20))
def test_stages_have_the_engines_gradients(seed):
    inputs, root = random_circuit(seed)
    trace = view(root, detail="names")
    assert all(wire.name for wire in trace.order[:-1])
    arrived = dict.fromkeys(trace.order, 0.0)
    for wire in (wire for wire in trace.order if wire.gate):
        assert wire.gate.rule(*wire.seen) == pytest.approx(wire.value)
        for index, operand in enumerate(wire.inputs):
            by_rule = wire.gate.rule.local(index, wire.seen, wire.value)
            assert wire.local(index) == pytest.approx(by_rule)
            if operand is not None:
                assert wire.share(index) == pytest.approx(by_rule * wire.gradient)
                arrived[operand] += wire.share(index)
    expected = ag.gradients(root, inputs)
    assert [arrived[trace[x.label]] for x in inputs] == pytest.approx(expected) and any(expected)
    assert_true(viz.explain(trace))
    assert viz.explain(pickle.loads(pickle.dumps(trace))).text == viz.explain(trace).text


def test_a_long_stage_is_not_written_out():
    y = Value(0.5, "x")
    for _ in range(60):
        y = (y + y.sin()) * 0.5
    explanation = viz.explain(view(y, detail="names"))
    assert len(explanation.text) < 1000 and explanation.circuit.gates[0].symbol == "⋯ 180 gates"
    assert_true(explanation)


def test_a_branch_not_taken_inside_a_stage_is_an_exact_zero():
    for text, slope in ("sqrt(relu(x))", 0), ("where(x > 0, sqrt(x), 2x)", 2), ("0*sqrt(x)", 0):
        root = viz.formula(text, x=-4)
        assert view(root, detail="names").root.local(0) == slope
        assert view(root, forward_from="x").root.gradient == slope
        assert sum(route.product for route in viz.paths(root, "x").listed) == slope
    root = viz.formula("sqrt(x)^2", x=0)  # this 0 comes of arithmetic
    assert math.isnan(view(root, detail="names").root.local(0))
    assert math.isnan(view(root, forward_from="x").root.gradient)
    assert math.isnan(viz.paths(root, "x").listed[0].product)
    assert "not finite" in viz.explain(root).text


def test_stages_of_tensors():
    rng = np.random.default_rng(0)
    X, W, b = (Tensor(rng.normal(size=n), name) for name, n in zip("XWb", [(5, 3), (3, 7), 7]))
    H = (X @ W + b).tanh()
    H.label = "H"
    explanation = viz.explain(view((H[1:] ** 2).sum() + H[0, 0], detail="names"))
    assert len(explanation.circuit.gates) == 2
    assert "dW = Xᵀ · (dH ⊙ (1 − H²))" in explanation.text.replace("tanh(X · W + b)", "H")
    assert_true(explanation)


def test_olahs_forward_mode():
    trace = view(viz.formula("c = a+b; d = b+1; e = c*d", a=2, b=1), forward_from="b")
    assert [trace[name].gradient for name in "abcde"] == [0, 1, 1, 1, 5]
    assert trace.forward_from is trace["b"]
    *_, last = viz.explain(trace).steps
    assert last.lines[0].text == "∂e/∂b = ∂c/∂b · d + ∂d/∂b · c = 1 · 2 + 1 · 3 = 5"


def test_baydins_evaluation_traces():
    f = viz.formula(BAYDIN)
    forward = viz.explain(f, forward_from="x1", table=True, precision=3).text.splitlines()[4:]
    assert [row.rpartition(" ")[2] for row in forward] == ["0.5", "5", "5.5", "0", "5.5"]
    assert "= 11.652  |" in forward[-1]
    reverse = viz.explain(f, table=True, precision=3)
    assert reverse.text.splitlines()[3].endswith("= 1.716")
    assert all(row.count("|") == 3 for row in reverse.markdown.splitlines())
    assert reverse.latex.count(r"\parbox") == 16


@pytest.mark.parametrize("detail", ["gates", "names"])
@pytest.mark.parametrize("seed", range(10))
def test_the_two_modes_agree(seed, detail):
    inputs, root = random_circuit(seed)
    for x, gradient in zip(inputs, ag.gradients(root, inputs)):
        explanation = viz.explain(root, forward_from=x, detail=detail)
        assert explanation.circuit.output.gradient == pytest.approx(gradient)
        assert_true(explanation)


def test_forward_mode_through_tensors_from_data_and_from_an_inner_wire():
    s, x = Value(0.7, "s"), Value(2.0, "x", requires_grad=False)
    A = Tensor([[1.0, 2.0], [3.0, 4.0]])
    f = ((s * A) @ (A + s)).softmax()[0, 0] * x
    explanation = viz.explain(f, forward_from=s)
    assert explanation.circuit.output.gradient == pytest.approx(ag.gradients(f, [s])[0])
    assert_true(explanation)
    assert view(f, forward_from=x).root.gradient == pytest.approx(f.item() / 2)
    q = s * s
    assert view(q * s, forward_from=q, detail="names").root.gradient == 0.7
    with pytest.raises(ValueError, match="nudges one number"):
        viz.explain(f, forward_from=A)


def test_refusals():
    f = viz.formula(BAYDIN)
    for options, cause in [
        ({"detail": "neurons"}, '"gates" or "names"'),
        ({"forward_from": "y"}, "inputs are x1, x2"),
        ({"forward_from": Value(2.0)}, "not in this circuit"),
        ({"forward_from": "x1", "upstream": 2}, "leave it out"),
        ({"numbers": "no"}, "True or False"),
    ]:
        with pytest.raises(ValueError, match=cause):
            viz.explain(f, **options)


@pytest.mark.parametrize("scores", [[1.0, 2.0, 0.5], [900.0, 901.0, 899.5]])
@pytest.mark.parametrize("detail", ["gates", "names"])
def test_cross_entropy_shows_probabilities_and_the_label(scores, detail):
    s = [Value(score) for score in scores]
    explanation = viz.explain(2 * nn.cross_entropy(s, 1), detail=detail)
    text = " ".join(explanation.text.split())
    assert "= 0.23 p[1] =" in text and "= 0.63 the label" in text and "p[1] − 1" in text
    assert "shift" not in text and "max(" not in text
    assert [wire.gradient for wire in explanation.circuit.inputs] == pytest.approx(
        [0.4624478, -0.7429366, 0.2804888]
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda s: ag.softmax(s)[2] - 3 * ag.softmax([*s, 1.0])[0],
        lambda s: ag.dot(ag.log_softmax(s), [0.2, 0.3, 0.5]),
        lambda s: ag.logsumexp([0.5, *s]),
        lambda s: ag.dot(ag.softmax([s[0], s[0], s[1]]), s),
    ],
)
def test_each_softmax_has_the_engines_shares(function):
    s = [Value(score) for score in (1.0, 2.0, 0.5)]
    explanation = viz.explain(function(s))
    assert "shift" not in explanation.text
    assert_true(explanation)
    for wire in explanation.circuit.inputs:
        assert sum(branch.share for branch in wire.branches) == pytest.approx(wire.gradient)


def test_the_cross_entropy_of_a_tensor():
    explanation = viz.explain(nn.cross_entropy(Tensor([[0, 0], [0, math.log(3)]], "S"), [0, 1]))
    text = " ".join(explanation.text.split())
    assert "probabilities = softmax(S) = [[0.5, 0.5], [0.25, 0.75]] labels = [0, 1]" in text
    assert_true(explanation)


def test_the_heading_keeps_the_authors_stages():
    f = viz.formula("z = w*x + b; a = σ(z); L = (a - 1)^2; w=0.5 x=2 b=1")
    heading = viz.explain(f, detail="names").text.splitlines()[:3]
    assert [" ".join(line.split()) for line in heading] == [
        "z = w · x + b",
        "a = σ(z)",
        "L = (a − 1)²",
    ]


def test_the_weights_of_one_neuron_share_their_number():
    nn.manual_seed(0)
    circuit = viz.explain(nn.MLP(2, [3, 2, 1])([2.0, 3.0]), open=True).circuit
    numbers = {}
    for wire in circuit.wires:
        if wire.trained:
            numbers.setdefault(wire.box, set()).add(wire.name[-4:-1])
    assert sorted(map(tuple, numbers.values())) == [(x,) for x in "1,1 1,2 1,3 2,1 2,2 3,1".split()]


def test_so_do_the_weights_of_a_closed_neuron():
    circuit = viz.explain(nn.MLP(2, [3, 1])([2.0, 3.0]), open=True, close="Neuron").circuit
    for gate in circuit.gates:
        weights = [branch.wire.name for branch in gate.inputs if branch.wire.trained]
        assert len({name.partition("#")[2] for name in weights}) == 1


def test_beside_a_latex_name_a_plain_subscript_is_typeset_too():
    def typeset(text):
        wires = viz.trace(viz.formula(text, numbers=False)).wires
        return [hasattr(wire.name, "latex") for wire in wires if wire.gate is None]

    assert typeset(r"w^{(1)}_{12} * x_2 + b_i") == [True] * 3
    assert typeset("w_1 * x_2") == [False] * 2
