"""`numbers=False`: formulas end as a teacher writes them, and hold at other numbers too."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import GATES, Tensor, Value
from gradwire.viz.lessons import algebra
from gradwire.viz.lessons.symbols import evaluate

LOGISTIC = "L = -(y log a + (1-y) log(1-a)); a = "


def endings(root, **options):
    """What each line ends in, by what it begins with."""
    steps = viz.explain(root, numbers=False, **options).steps
    return {line.cells()[0]: line.cells()[-1] for step in steps for line in step.lines}


@pytest.mark.parametrize("detail", ["gates", "names"])
@pytest.mark.parametrize(
    ("text", "name", "formula"),
    [
        (LOGISTIC + "σ(z)", "∂L/∂z", "a − y"),
        (LOGISTIC + "1/(1 + e^-z)", "∂L/∂z", "a − y"),
        (LOGISTIC + "σ(z); z = w x + b", "∂L/∂w", "x · (a − y)"),
        ("h = tanh(z)", "∂h/∂z", "1 − h²"),
        ("E = 1/2 (t - y)^2", "∂E/∂y", "y − t"),
        ("f = x^2 + 3x + x", "∂f/∂x", "2 · x + 4"),
        ("r = sqrt(x^2 + y^2)", "∂r/∂x", "x/r"),
        ("f = 0.01 w^2", "∂f/∂w", "0.02 · w"),
    ],
)
def test_textbook_endings(text, name, formula, detail):
    found = endings(viz.formula(text, numbers=False), detail=detail)[name]
    assert found == formula or (formula, found) == ("2 · x + 4", "4 + 2 · x")


@pytest.mark.parametrize("detail", ["gates", "names"])
def test_softmax_and_its_loss(detail):
    s = Tensor([1.0, 2.0, 0.5])
    p = s.softmax()
    L = -p[1].log()
    assert viz.explain(L, numbers=False, detail=detail).text.count("= p − one-hot(1)") == 2
    s = Tensor([[1.0, 2.0, 0.5], [0.0, 1.0, 3.0]], "s")
    p = s.softmax()
    p.label = "p"
    assert endings(-p[[0, 1], [2, 0]].log().mean(), detail=detail)["ds"] == "(p − one-hot)/2"
    s = [Value(x, f"s{i}") for i, x in enumerate([1.0, 2.0, 0.5])]
    L = nn.cross_entropy(s, 1)
    L.label = "L"
    found = endings(L, detail=detail)
    assert (found["∂L/∂s0"], found["∂L/∂s1"]) == ("p[0]", "p[1] − 1")


@pytest.mark.parametrize("detail", ["gates", "names"])
def test_a_linear_layer(detail):
    X, W, b = Tensor(np.ones((5, 3))), Tensor(np.ones((3, 4))), Tensor(np.ones(4))
    Y = X @ W + b
    text = viz.explain(Y, upstream=np.ones((5, 4)), numbers=False, detail=detail).text
    results = " ".join(text.split("Gradients")[1].split())
    assert "dW = Xᵀ · dY 3×4" in results and "db = sum(dY, axis 0)" in results


def random_function(seed):
    def function(*inputs):
        rng, nodes = random.Random(seed), list(inputs)
        for number in range(7):
            gate = GATES[rng.choice("add sub mul div tanh sigmoid exp neg softplus".split())]
            others = [rng.choice([*nodes[:-1], 1.0, 0.35]) for _ in gate.derivatives[1:]]
            nodes.append(gate(*rng.sample([nodes[-1], *others], len(gate.derivatives))))
            nodes[-1].label = f"h{number}" if rng.random() < 0.5 else ""
        return (nodes[-1] + inputs[0] * inputs[1]).tanh()

    return function


def assert_formulas_hold_elsewhere(function, make, **options):
    """A formula that was found at one point is worked out at another, against the engine there."""
    here, there = (viz.trace(function(*make(seed)), names={}) for seed in (1, 2))
    explanation = viz.explain(here, numbers=False, **options)
    circuit, other = explanation.circuit, viz.explain(there, **options).circuit
    for part, twin in zip([*circuit.wires, *circuit.branches], [*other.wires, *other.branches]):
        for field in set(vars(twin)) & {"value", "gradient", "share", "local"}:
            setattr(part, field, getattr(twin, field))
    lines = [x for step in explanation.steps for x in step.lines if x.sign == "=" and x.sides[1:]]
    assert any(np.any(line.result.number) for line in lines if line.role != "value")
    for line in lines:
        assert evaluate(line.sides[-1]) == pytest.approx(line.result.number, abs=1e-9), line.text
        assert not re.search(r"\d\.\d\d\b", re.sub(r"0\.35|0\.12", "", line.text)), line.text


@pytest.mark.parametrize("options", [{}, {"detail": "names"}, {"forward_from": "x"}])
@pytest.mark.parametrize("seed", range(8))
def test_random_circuits(seed, options):
    def make(seed):
        return [Value(random.Random(f"{seed}{name}").uniform(0.3, 1), name) for name in "xy"]

    assert_formulas_hold_elsewhere(random_function(seed), make, **options)


def labelled(label, node):
    node.label = label
    return node


@pytest.mark.parametrize("detail", ["gates", "names"])
@pytest.mark.parametrize(
    "function",
    [
        lambda X, W: (labelled("H", (X @ W).tanh()) ** 2).mean(),
        lambda X, W: -labelled("P", (X @ W).softmax())[[0, 1, 2], [2, 0, 0]].log().sum(),
        lambda X, W: (X @ W).log_softmax()[1, 2] + (X * W.T).sigmoid().sum(),
        lambda X, W: (labelled("D", X + W) / (X * X).sum()).exp()[1:].sum(),
    ],
)
def test_tensors(function, detail):
    def make(seed):
        rng = np.random.default_rng(seed)
        return [Tensor(rng.uniform(0.2, 1, (3, 3)), name) for name in "XW"]

    assert_formulas_hold_elsewhere(function, make, detail=detail)


def test_a_simplification_that_is_wrong_is_not_shown(monkeypatch):
    monkeypatch.setattr(algebra.Algebra, "shortest", lambda self, term: 42.0)
    assert endings(viz.formula("h = tanh(z)", z=0.5))["∂h/∂z"] == "1 − h²"


def test_without_sympy_the_plain_product_is_kept(monkeypatch):
    monkeypatch.setitem(sys.modules, "sympy", None)
    assert endings(viz.formula("f = 3h; h = tanh(z)", z=0.5))["∂f/∂z"] == "3 · (1 − h²)"


def test_sympy_is_loaded_only_for_formulas():
    code = "from gradwire import viz; import sys; str(viz.explain(viz.formula('2x x=1')))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'sympy' not in sys.modules"], check=True)


def test_formulas_stay_short_in_a_deep_circuit():
    y = Value(0.5, "x")
    for _ in range(12):
        y = (y + 1) / (ag.sin(y) + 3) + y
    assert max(map(len, endings(y).values())) < 120


def test_a_shorter_formula_brings_in_no_new_denominator():
    norm = "m = (a+b)/2; v = ((a-m)^2 + (b-m)^2)/2; y = (a-m)/sqrt(v+eps)"
    text = viz.explain(viz.formula(norm, numbers=False), detail="names").text
    assert "1/√(v + eps)" in text
    assert "/(a − m)" not in text and "(m − a))" not in text


def test_shapes_go_by_the_names_of_their_sizes():
    N, D, M = 5, 3, 4
    X, W, b = Tensor(np.ones((N, D))), Tensor(np.ones((D, M))), Tensor(np.ones(M))
    text = " ".join(viz.explain((X @ W + b).sum(), numbers=False).text.split())
    for words in "(D×N)(N×M) → D×M", "from M to N×M", "length M", "repeat(1, N×M)":
        assert words in text
    assert not {*"345"} & {*text}


def test_a_mean_over_no_rows_still_has_formulas():
    scores = Tensor([[1.0, 2.0], [0.5, 0.0]], "s")
    loss = nn.cross_entropy(scores, [0, 0], ignore_index=0)
    assert "ds" in viz.explain(loss, numbers=False).text.replace("∂", "d")
