"""Every equation that a lesson writes is true, and reads as a textbook would write it."""

import math
import random
import re

import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import GATES, Gate, Value
from gradwire.autograd.backward import topological_order
from gradwire.viz.lessons.symbols import evaluate, with_numbers


def lines_of(f):
    return [str(line) for step in viz.explain(f).steps for line in step.lines]


def random_circuit(seed, size=8):
    rng = random.Random(seed)
    nodes = [Value(rng.uniform(0.2, 2), name) for name in "xyz"]
    names = ["add", "sub", "mul", "div", "maximum", "tanh", "sigmoid", "neg", "relu", "sin"]
    for _ in range(size):
        gate = GATES[rng.choice(names)]
        others = [rng.choice([*nodes, -1.5]) for _ in gate.derivatives[1:]]
        node = gate(*rng.sample([nodes[-1], *others], len(gate.derivatives)))
        nodes.append(node if math.isfinite(node.data) else nodes[-1] + 1)
    return nodes[-1]


def assert_true(explanation):
    for step in explanation.steps:
        for line in step.lines:
            for side in (side for side in line.sides if not isinstance(side, str)):
                number = evaluate(with_numbers(side, {}))
                assert number == pytest.approx(line.result.number, abs=1e-12, nan_ok=True), line


def test_the_first_worked_circuit():
    x, y, z = Value(-2), Value(5), Value(-4)
    q = x + y
    f = q * z
    explanation = viz.explain(f)
    kinds = ["inputs", "forward", "forward", "seed", "backward", "backward"]
    assert [step.kind for step in explanation.steps] == kinds
    for line in [
        "f = (x + y) · z",
        "f = q · z = 3 · (−4) = −12",
        "∂f/∂z = q = 3",
        "∂f/∂x = ∂f/∂q · ∂q/∂x = −4 · 1 = −4",
        "Multiply swaps",
    ]:
        assert line in str(explanation)
    assert x.grad == 0


@pytest.mark.parametrize("gate", GATES.values(), ids=GATES)
@pytest.mark.parametrize("point", [(0.7, 0.4, 1.3), (1.9, 2.5, 3.0)])
def test_each_gate_spells_true_equations(gate, point):
    explanation = viz.explain(3 * gate(*map(Value, point[: len(gate.derivatives)])))
    assert_true(explanation)
    if gate.name != "sech2":
        assert not re.search("sech|chain|log_base|normal_", str(explanation))


@pytest.mark.parametrize("seed", range(25))
def test_random_circuits(seed):
    root = random_circuit(seed)
    explanation = viz.explain(root)
    assert_true(explanation)
    circuit, known = explanation.circuit, set()
    ids = {part.id for part in [*circuit.wires, *circuit.branches, *circuit.gates]}
    for step in explanation.steps:
        known |= set(step.reveals)
        assert {*step.wires, *step.branches, *filter(None, [step.gate])} <= ids
        holes = [piece for line in step.lines for piece in line.pieces() if hasattr(piece, "place")]
        assert {hole.slot for hole in holes} <= known  # nothing is used before it is worked out
    assert {slot.of for slot in known if slot.kind == "gradient"} == set(circuit.wires)


@pytest.mark.parametrize(
    ("formula", "line"),
    [
        ("σ(x)", "σ(x) · (1 − σ(x)) = 0.73 · (1 − 0.73) = 0.20"),
        ("tanh(x)", "1 − tanh(x)² = 1 − 0.76² = 0.42"),
        ("1/x", "−1/x² = −1/1² = −1"),
        ("x^3", "3 · x² = 3 · 1² = 3"),
        ("x^2", "2 · x = 2 · 1 = 2"),
        ("3^x", "3^x · log(3) = 3 · log(3) = 3.30"),
        ("√x", "1/(2 · √x) = 1/(2 · 1) = 0.5"),
        ("gelu(x)", "Φ(x) + x · φ(x) = Φ(1) + 1 · φ(1) = 1.08"),
        ("relu(x)", "[x > 0] = [1 > 0] = 1"),
    ],
)
def test_textbook_forms(formula, line):
    assert f"∂f/∂x = {line}" in lines_of(viz.formula(formula, x=1))


@pytest.mark.parametrize(
    "text", ["x − (y − z)", "x/(y · z)", "(x^y)^z", "x^(y^z)", "−(x + y) · z", "(−x)² · (−y)/z"]
)
def test_brackets(text):
    assert str(viz.explain(viz.formula(text, x=2, y=3, z=4))).startswith(f"f = {text}\n")


def test_negative_and_tiny_numbers_keep_their_meaning():
    assert "f = x² = (−3)² = 9" in lines_of(viz.formula("x^2", x=-3))
    assert "f = x² = (1e−6)² = 1e−12" in lines_of(viz.formula("x^2", x=1e-6))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("max(x, y) x=1 y=2", "y is larger"),
        ("max(x, y) x=2 y=1", "x is larger"),
        ("max(x, y) x=1 y=1", "tie"),
        ("relu(x) x=-1", "dead"),
        ("relu(x) x=1", "is on"),
        ("σ(x) x=9", "saturated"),
        ("tanh(x) x=-5", "saturated"),
        ("σ(x) x=1", "never more than 0.25"),
        ("0*exp(x) x=1", "No gradient arrives"),
        ("sqrt(x) x=0", "not finite"),
    ],
)
def test_sentences(formula, words):
    assert words in str(viz.explain(viz.formula(formula)).steps[-1].sentence)


def test_a_step_follows_its_numbers():
    explanation = viz.explain(viz.formula("max(x, y)", x=1, y=2))
    explanation.circuit.inputs[0].value = 7.0
    assert "x is larger" in str(explanation.steps[-1].sentence)
    assert "max(7, 2)" in str(explanation.steps[1].lines[0])


def test_a_fork_adds_its_branches():
    lines = lines_of(viz.formula("x*x", x=3))
    assert lines[-1] == "∂f/∂x = (∂f/∂x via f (left)) + (∂f/∂x via f (right)) = 3 + 3 = 6"


def test_no_name_stands_for_two_numbers():
    for root in [viz.formula("q = x*y; f = q + q*z", x=2, y=-3, z=4), *viz.exercises(20, 1, 6)]:
        meanings = {}
        for line in (line for step in viz.explain(root).steps for line in step.lines):
            number = line.result.number
            assert meanings.setdefault(line.sides[0].text, number) == number, str(line)


def test_a_label_that_is_a_formula_is_bracketed():
    product = Value(2, "x") * Value(3, "w")
    product.label = "x*w"
    assert "∂f/∂x = ∂f/∂(x*w) · ∂(x*w)/∂x = 12 · 3 = 36" in lines_of(product**2)


def test_every_wire_of_a_wide_gate_is_explained():
    weights = [Value(i, f"w{i}") for i in range(40)]
    text = str(viz.explain(ag.dot(weights, [1.0] * 40)))
    assert text.count("∂f/∂w39") == 2 and "∂f/∂v₄₀ " in text and "more" not in text


def test_notation_is_introduced_where_it_is_used():
    for formula, words in ("relu(x)", "1 if it holds"), ("σ(x)", "rounded"):
        assert words in str(viz.explain(viz.formula(formula, x=1)))
        assert words not in str(viz.explain(viz.formula("x + 1", x=1)))


def test_users_gates():
    twice = Gate("add", "2×", lambda x: 2 * x, derivatives=[lambda x, out: 2.0])
    assert "f = add(x) = add(2) = 4" in lines_of(twice(Value(2, "x")))
    cube = Gate("cube", "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])
    assert "∂f/∂x = 3 · x² = 3 · 2² = 12" in lines_of(cube(Value(2, "x")))
    for rule in lambda x, out: math.cosh(x), lambda x, out: 1.0 if x >= 0 else -1.0:
        explanation = viz.explain(Gate("relu", "s", math.sinh, derivatives=[rule])(Value(0, "x")))
        assert str(explanation.steps[-1].lines[0]) == "∂f/∂x = 1"
        assert "dead" not in str(explanation)


def test_a_dot_gate_opens_and_names_are_distinct():
    root = ag.dot([Value(2, "w"), Value(3, "w")], [Value(4), 5.0], Value(1, "f"))
    explanation = viz.explain(root)
    assert_true(explanation)
    assert str(explanation).startswith("root = w · u₁ + w#2 · 5 + f\n")


def test_numbers_are_those_that_the_forward_pass_saw():
    x = Value(3, "x")
    first = x * 2
    x.data = 10.0
    assert_true(viz.explain(first + x**2))


def test_refusals():
    with ag.no_grad():
        unrecorded = Value(1) * 2
    with pytest.raises(ValueError, match="no_grad"):
        viz.explain(unrecorded)
    with pytest.raises(TypeError, match="Value"):
        viz.explain(3.0)
    with pytest.raises(ValueError, match="precision"):
        viz.explain(Value(1), precision=-1)


# Paths


@pytest.mark.parametrize("seed", range(15))
def test_paths_are_the_largest_and_add_up(seed):
    root = random_circuit(seed, 10)

    def products(node, leaf):
        if node is leaf:
            return [1.0]
        operands = [(i, x) for i, x in enumerate(node.inputs) if x is not None]
        return [node.local(i) * p for i, x in operands for p in products(x, leaf)]

    for leaf in (node for node in topological_order(root) if node.gate is None):
        expected = sorted(map(abs, products(root, leaf)), reverse=True)
        found = viz.paths(root, leaf, limit=3)
        assert found.count == len(expected)
        assert [abs(route.product) for route in found.listed] == pytest.approx(expected[:3])
        total = sum(route.product for route in found.listed) + found.rest
        assert total == pytest.approx(ag.gradients(root, [leaf])[0], abs=1e-12)


def test_paths_are_counted_not_walked():
    y = Value(1.0, "x")
    for _ in range(3000):
        y = (y + y) * 0.5
    found = viz.paths(y, "x")
    assert (found.count, len(found.listed), found.gradient) == (2**3000, 10, 1.0)
    assert "about 1.2e903 paths" in str(found) and len(str(found)) < 4000


def test_paths_refusals():
    x = y = Value(1.0, "x")
    with pytest.raises(ValueError, match="inputs are x"):
        viz.paths(x * 2, "w")
    for _ in range(30_000):
        y = -y
    with pytest.raises(ValueError, match="up to 20,000"):
        viz.paths(y, x)


# Large graphs


def test_a_network_steps_by_group_and_a_group_opens():
    random.seed(0)
    model = nn.MLP(2, [16, 16, 1])
    out = model([1.0, -2.0])
    folded, opened = viz.explain(out), viz.explain(out, open="layer 1/neuron 2")
    assert len(folded.steps) < 40 and "Folded" in str(folded) and "Multiply" not in str(folded)
    assert "θ₁ = " in str(folded.steps[0].lines[0]) and folded.steps[0].lines[0].note[:2] == "48"
    assert "Multiplying by −2 scales" in str(opened)
    assert "layer 2" in str(viz.explain(nn.MLP(2, [2, 2, 1])([1.0, 2.0]), close="Layer"))


def test_repeated_names_get_the_numbers_of_their_layer_and_neuron():
    model = nn.MLP(2, [2, 1])
    neurons = [neuron for layer in model.layers for neuron in layer.neurons]
    for number, neuron in enumerate(neurons):
        neuron.b.data = 10.0 + number
    names = {wire.value: wire.name for wire in viz.explain(model([1.0, 2.0])).circuit.wires}
    assert [names[neuron.b.data] for neuron in neurons] == ["b[1,1]", "b[1,2]", "b[2,1]"]


def test_a_graph_that_was_cut_says_how_to_see_it_all():
    y = Value(1.0, "x")
    for _ in range(400):
        y = -y
    assert "open=True" in str(viz.explain(y))
    assert str(viz.explain(y, open=True)).count("Negation") == 400


def test_a_long_chain_shows_its_end():
    x = y = Value(1.0, "x")
    for _ in range(5000):
        y = y * 1.00001
    text = str(viz.explain(y, precision=4))
    assert f"∂y/∂x = {1.00001**5000:.4f}" in text and "· 1.00001" in text
    assert len(text) < 20_000 and x.grad == 0


def test_an_upstream_gradient_is_that_of_a_loss_further_on():
    text = " ".join(viz.explain(viz.formula("x*y", x=2, y=3), upstream=5).text.split())
    assert "∂L/∂f = 5" in text and "∂L/∂x = ∂L/∂f · ∂f/∂x = 5 · 3 = 15" in text
    assert "∂f/∂f" not in text and "nudge" not in text
    assert "∂J/∂L = 5" in viz.explain(viz.formula("L = 2x", x=2), upstream=5).text


@pytest.mark.parametrize(
    ("formula", "line"),
    [
        ("x - y; x=123456 y=123450", "f = x − y = 123456 − 123450 = 6"),
        ("x - y; x=123456 y=123450", "x = 123456"),
        ("x - y; x=123456 y=123450", "y = 123450"),
        ("x - y; x=-1234500 y=2000000", "x = −1234500"),
        ("x - y; x=-1234500 y=2000000", "y = 2e6"),
        ("x - y; x=1.0003 y=1", "f = x − y = 1.0003 − 1 = 3e−4"),
        ("x*y; x=0.125 y=8", "f = x · y = 0.125 · 8 = 1"),
        ("q = 1/x; f = q*y; x=3 y=600", "f = q · y = 0.33333 · 600 = 200"),
        ("x > y; x=1.001 y=1", "f = [x > y] = [1.001 > 1] = 1"),
        ("x + -0.8; x=1", "f = x − 0.8 = 1 − 0.8 = 0.20"),
        ("x + 123456; x=1", "f = x + 123456 = 1 + 123456 = 1.2e5"),
    ],
)
def test_a_line_has_the_digits_to_add_up(formula, line):
    assert line in lines_of(viz.formula(formula))


def test_a_sum_that_is_only_rounding_error_is_said_to_be():
    assert "floats leave of 0" in viz.explain(viz.formula("a + b - c", a=0.1, b=0.2, c=0.3)).text
    assert "floats leave of 0" not in viz.explain(viz.formula("a + b", a=1e-17, b=2e-17)).text


def test_a_step_has_the_precision_of_its_explanation():
    step = viz.explain(viz.formula("exp(x)", x=1), precision=6).steps[-1]
    assert "2.718282" in str(step) and "2.718282" in str(step.lines[0])


def test_the_outputs_gate_states_each_gradient_once():
    assert lines_of(viz.formula("max(x, y)", x=2, y=-1))[-3:] == [
        "∂f/∂f = 1",
        "∂f/∂x = (1 if x is larger, 0 if smaller) = 1",
        "∂f/∂y = (1 if y is larger, 0 if smaller) = 0",
    ]


def test_the_shift_of_a_wide_softmax_says_what_its_line_does():
    scores = [Value(float(score)) for score in range(7)]
    text = " ".join(viz.explain(ag.dot(ag.softmax(scores), scores)).text.split())
    assert "passes its gradient on unchanged" in text and "needs no gradient" not in text


@pytest.mark.parametrize(
    "text", ["x + (y − z)", "x + (y + z)", "x · (y · z)", "x · (y/z)", "x + y − z", "x + y · z"]
)
def test_the_heading_is_bracketed_as_the_circuit_is_wired(text):
    assert viz.explain(viz.formula(text, x=1, y=2, z=3)).text.startswith(f"f = {text}\n")
