"""Higher views: functions as boxes, PyTorch's models, one group alone, formulas, forward mode."""

import numpy as np
import pytest
import scalar_gpt
from optional import needs
from picture_cases import GALLERY, expression, texts
from picture_checks import inspect

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.layout.folding import fold


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


@pytest.fixture(scope="module")
def gpt():
    sizes = {"width": 8, "vocabulary": 6, "heads": 2}
    return viz.trace(scalar_gpt.recorded_loss(Value, tokens=(5, 1, 2, 2, 0), **sizes))


def symbols(diagram):
    return [gate.symbol for gate in diagram.circuit.gates]


def assert_readable(page, diagram):
    seen = inspect(page, diagram.svg)
    sizes = [text["size"] for text in seen["texts"] if text["role"] in ("value", "gradient")]
    assert seen["faults"] == []
    assert min(sizes) * 1000 / seen["width"] >= 10


def assert_true_to(circuit, trace):
    """Each number is that of the trace's wire in its place, and each fork adds up."""
    for wire in circuit.wires:
        members = [member for member in wire.members if member in trace.places]
        if members and wire.gradient is not None:
            assert np.ravel(wire.value) == pytest.approx([x.value for x in members])
            if not wire.partial:
                assert np.ravel(wire.gradient) == pytest.approx([x.gradient for x in members])
            if wire.branches:
                assert sum(b.share for b in wire.branches) == pytest.approx(wire.gradient)


def test_a_scalar_gpt_draws_as_a_transformer(page, gpt):
    diagram = viz.draw(gpt)
    block = ["+", "rmsnorm", "attention", "+", "rmsnorm", "mlp", "+", "linear", "softmax"]
    assert symbols(diagram)[:9] == block
    assert texts(diagram, "title")[0] == "gpt, 4 times"
    shapes = {wire.name: np.shape(wire.value) for wire in diagram.circuit.wires}
    assert (shapes["x"], shapes["logits"], shapes["layer0.up"]) == ((4, 8), (4, 6), (32, 8))
    assert_true_to(diagram.circuit, gpt)
    assert_readable(page, diagram)


def test_a_matrix_keeps_its_rows_and_columns(gpt):
    (wire,) = (wire for wire in viz.draw(gpt).circuit.wires if wire.name == "layer0.up")
    assert wire.value[20, 3] == gpt["layer0.up[20][3]"].value
    assert wire.gradient[20, 3] == gpt["layer0.up[20][3]"].gradient


@pytest.mark.parametrize("option", ["open", "inside"])
def test_attention_opens_for_all_tokens_at_once(page, gpt, option):
    diagram = viz.draw(gpt, **{option: "attention"})
    assert {"q", "keys", "values", "wq", "wk", "wv", "wo"} <= set(texts(diagram, "name"))
    assert symbols(diagram).count("head") == 1
    assert_true_to(diagram.circuit, gpt)
    assert_readable(page, diagram)


def test_a_gpt_opens_down_to_one_multiplication(gpt):
    diagram = viz.draw(gpt, open="gpt#2/attention/head#1/linear#1")
    products = [gate for gate in diagram.circuit.gates if gate.symbol == "×"]
    assert len(products) == 2 * 4
    for gate in products:
        assert gate.output.value == gate.inputs[0].value * gate.inputs[1].value
    assert_true_to(diagram.circuit, gpt)


def test_the_blocks_of_a_scalar_model_are_told_apart_by_their_weights():
    root = scalar_gpt.recorded_loss(Value, (1, 2, 0), heads=1, layers=2, width=4, vocabulary=3)
    assert symbols(viz.draw(root, open="gpt")).count("attention") == 2


def test_a_model_of_nothing_but_blocks_shows_the_first_one():
    def block(xs, W):
        return [scalar_gpt.linear(scalar_gpt.rmsnorm(x), W) for x in xs]

    weights = [[[Value(0.1 * (n - k)) for k in range(8)] for n in range(8)] for _ in range(12)]
    with viz.record():
        xs = [[Value(1.0 + n * k, requires_grad=False) for k in range(8)] for n in range(3)]
        for W in weights:
            xs = block(xs, W)
        loss = sum(x[0] * x[1] * x[2] * x[3] * x[4] * x[5] * x[6] * x[7] for x in xs)
    gates = viz.draw(loss).circuit.gates
    shown = [("rmsnorm", "3 times"), ("linear", "3 times"), ("block", "11 times")]
    assert [(gate.symbol, gate.detail) for gate in gates[:3]] == shown


def test_a_recurrent_function_is_not_laid_over_itself():
    def squash(values):
        return [value.tanh() for value in values]

    def cell(h, W):
        return squash(scalar_gpt.linear(h, W))

    W = [[Value(0.1 * (row - column)) for column in range(6)] for row in range(6)]
    with viz.record():
        h = [Value(1.0) for _ in range(6)]
        for _ in range(3):
            h = cell(h, W)
        loss = sum(h)
    trace = viz.trace(loss)
    circuit = viz.draw(trace).circuit
    assert all(box.calls == 1 for box in circuit.boxes)
    assert_true_to(circuit, trace)


def test_matrices_in_a_dict_go_by_their_keys():
    rng = np.random.default_rng(0)
    state = {key: [[Value(x) for x in row] for row in rng.random((6, 6))] for key in ("W1", "W2")}
    x = [Value(1.0) for _ in range(6)]
    with ag.group("net"):
        loss = sum(scalar_gpt.linear(scalar_gpt.linear(x, state["W1"]), state["W2"]))
    shapes = {w.name: np.shape(w.value) for w in viz.draw(loss, close=True).circuit.inputs}
    assert shapes == {"W1": (6, 6), "W2": (6, 6), "x": (6,)}


@pytest.mark.parametrize("seed", range(20))
def test_any_group_or_run_of_gates_can_be_drawn_alone(seed):
    trace = viz.trace(expression(seed, gates=25, groups=True, extreme=False))
    gates = [wire for wire in trace.order if wire.gate]
    whole = {wire.traced: wire.id for wire in fold(trace, open=True).wires}
    for inside in *trace.groups, gates[5:15], gates[::2], gates[seed % len(gates)]:
        circuit = fold(trace, inside=inside)
        assert_true_to(circuit, trace)
        assert circuit.output.traced is trace.root
        assert all(whole[wire.traced] == wire.id for wire in circuit.wires if wire.traced)
    for group in trace.groups:
        assert group.name in texts(viz.draw(trace, inside=group), "title")


def test_an_input_shows_the_share_that_comes_through_the_group():
    x = Value(3.0)
    with ag.group("square") as square:
        y = x * x
    f = y + 10 * x
    for inside in "square", square, y:
        diagram = viz.draw(f, inside=inside)
        assert symbols(diagram) == ["×", "⋯"]
        assert diagram.circuit.inputs[0].gradient == 6
        assert "only the part of its gradient" in " ".join(texts(diagram, "note"))
    for wrong, words in ("cube", "try 'square'"), (x, "no gate inside"), (Value(1), "one value"):
        with pytest.raises(ValueError, match=words):
            viz.draw(f, inside=wrong)


MODELS = {
    "resnet": (["conv1", "layer1", "layer3", "fc"], "layer2/BasicBlock 0", ["conv2", "+"]),
    "encoder": (["self_attn", "linear1", "layers.1…3"], "layers.2", ["self_attn", "linear2"]),
    "character_mlp": (["mean", "std", "tanh"], False, []),
}


@pytest.mark.parametrize("name", MODELS)
def test_pytorch_models_fit_a_column(page, name):
    needs("torch")
    import torch_models

    shown, block, inside = MODELS[name]
    trace = viz.trace(getattr(torch_models, name)())
    for options, wanted in ({}, shown), ({"open": block}, inside):
        diagram = viz.draw(trace, **options)
        assert set(wanted) <= set(symbols(diagram))
        assert_readable(page, diagram)


def test_a_gpt_2_folds_its_blocks_and_taps_its_tied_weights(page):
    torch, transformers = needs("torch"), pytest.importorskip("transformers")
    sizes = {"n_layer": 6, "n_embd": 64, "n_head": 2, "vocab_size": 3_000}
    model, ids = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)), torch.arange(8)
    with viz.record():
        loss = model.eval()(ids[None], labels=ids[None]).loss
    first, opened = viz.draw(loss), viz.draw(loss, open="h.0")
    assert {"wte", "wpe", "h.0…5", "ln_f", "lm_head"} <= set(symbols(first))
    assert {"ln_1", "attn", "ln_2", "mlp", "h.1…5"} <= set(symbols(opened))
    assert "Shared weights" in texts(first, "note")[0]
    assert_readable(page, first)
    assert_readable(page, opened)


def test_the_results_of_one_gate_stay_together():
    torch = needs("torch")
    cell, x = torch.nn.GRUCell(3, 8), torch.randn(12, 2, 3, requires_grad=True)
    with viz.record():
        h = torch.zeros(2, 8)
        for row in x:
            h = cell(row, h)
        loss = h.sum()
    trace = viz.trace(loss)
    rows = [wire for wire in trace.order if wire.inputs[:1] == (trace["x"],)]
    for inside in None, rows[5:6]:
        (wire,) = (wire for wire in fold(trace, inside=inside).inputs if wire.name == "x")
        assert len(wire.branches) == 1
        assert wire.branches[0].share == pytest.approx(
            torch.autograd.grad(loss, x, retain_graph=True)[0]
        )


def test_a_long_program_on_tensors_is_shown_in_rows(page):
    rng = np.random.default_rng(0)
    h = Tensor(rng.normal(size=(40, 40)))
    with ag.group("forward"):
        for _ in range(4):
            pre = h @ Tensor(rng.normal(size=(40, 40)))
            centred = pre - pre.mean(0)
            h = (2 * centred / ((centred**2).mean(0) + 1e-5).sqrt()).tanh()
    diagram = viz.draw(h.sum())
    assert diagram.circuit.unfolded
    assert_readable(page, diagram)


def test_layers_that_repeat_fold_together():
    hidden = [x for _ in range(8) for x in (nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Tanh())]
    diagram = viz.draw(nn.Sequential(nn.Linear(3, 8), *hidden, nn.Linear(8, 1))(np.eye(3)).sum())
    (gate,) = (gate for gate in diagram.circuit.gates if gate.kind == "repeat")
    assert (gate.symbol, gate.detail) == ("Linear, BatchNorm1d, Tanh", "8 times")


def test_data_is_named_and_has_no_gradient():
    x, w = Value(0.05, requires_grad=False), Value(2.0)
    diagram = viz.draw(ag.dot([w, x], [x * x, x]) * w)
    shown = {shape.of for shape in diagram.picture.shapes if shape.role == "gradient"}
    data = [wire for wire in diagram.circuit.wires if wire.gradient is None]
    assert sorted(wire.name for wire in data) == ["", "", "x"]
    assert shown.isdisjoint(part.id for wire in data for part in [wire, *wire.branches])
    assert "x" in texts(diagram, "name")


def test_only_named_values_are_wires():
    diagram = GALLERY["named"]()
    assert all(wire.name for wire in diagram.circuit.wires)
    assert len(diagram.circuit.gates) == 3


def test_a_picture_with_no_numbers_has_names_and_shapes(page):
    diagram = GALLERY["formulas"]()
    assert texts(diagram, "value") == texts(diagram, "gradient") == []
    assert {"x", "mean", "gamma"} <= set(texts(diagram, "name"))
    assert {"N×D", "(D,)"} <= set(texts(diagram, "shape"))
    assert "+eps" in symbols(diagram)
    assert "value" not in diagram.picture.description
    assert inspect(page, diagram.svg)["faults"] == []


def test_forward_mode_shows_each_derivative_once():
    diagram = GALLERY["forward"]()
    slopes = {wire.name: wire.gradient for wire in diagram.circuit.wires}
    assert slopes == {"a": 0, "b": 1, "c": 1, "d": 1, "e": 5}
    assert sorted(texts(diagram, "gradient")) == ["0.00", "1.00", "1.00", "1.00", "5.00"]
    assert "with respect to b" in " ".join(texts(diagram, "note"))


@pytest.mark.parametrize("close", [False, True, "Neuron"])
def test_forward_mode_through_a_network(close):
    nn.manual_seed(0)
    x = [Value(1.0), Value(-2.0)]
    y = nn.MLP(2, [3, 1], activation="tanh")(x)
    circuit = viz.draw(y, forward_from=x[0], close=close).circuit
    assert circuit.output.gradient == pytest.approx(ag.gradients(y, x)[0])
    for gate in (gate for gate in circuit.gates if gate.symbol == "+"):
        assert gate.output.gradient == pytest.approx(sum(b.wire.gradient for b in gate.inputs))


@pytest.mark.parametrize(("noise", "dtype"), [(1e-17, np.float64), (1e-9, np.float32)])
def test_rounding_error_makes_no_heat_map(noise, dtype):
    x = Tensor(np.random.default_rng(0).normal(size=(8, 6)).astype(dtype))
    diagram = viz.draw((x * np.full((8, 6), noise, dtype)).sum())
    cells = [s for s in diagram.picture.shapes if "element" in s.classes]
    mine = [cell.role for cell in cells if cell.of == diagram.circuit.inputs[0].id]
    assert (mine.count("value"), mine.count("gradient")) == (48, 0)


@pytest.mark.parametrize("close", [False, True])
def test_a_weights_typeset_name_reaches_the_picture(close):
    neuron = nn.Neuron(1)
    neuron.b.label = name = viz.tex(r"\beta_0")
    shapes = viz.draw(neuron([Value(1.0)]), close=close).picture.shapes
    assert any(getattr(shape, "text", None) is name for shape in shapes)


def linear_layer(rows, inputs, outputs):
    X, W = Tensor(np.ones((rows, inputs)), "X"), Tensor(np.ones((inputs, outputs)), "W")
    return X @ W + Tensor(np.ones(outputs), "b")


def test_without_numbers_a_size_goes_by_its_variable():
    N, D, M = 2, 300, 4
    Y = linear_layer(N, D, M)
    diagram = viz.draw(Y, numbers=False)
    assert set(texts(diagram, "shape")) == {"N×D", "D×M", "N×M", "(M,)"}
    assert "Here N = 2, D = 300, M = 4." in texts(diagram, "note")
    assert "2×300" in texts(viz.draw(Y), "shape")
    assert "N×D" in texts(viz.draw(viz.trace(Y), numbers=False, detail="names"), "shape")
    assert "2×width" in texts(viz.draw(Y, numbers=False, names={300: "width"}), "shape")


def test_a_size_keeps_its_number_unless_one_variable_plainly_names_it():
    N, D, M, epochs = 2, 3, 3, 5
    shapes = texts(viz.draw(linear_layer(N, D, M), numbers=False), "shape")
    assert set(shapes) == {"N×3", "3×3", "(3,)"}
    assert "5×7" in texts(viz.draw(linear_layer(epochs, 7, 7), numbers=False), "shape")


def test_a_key_and_a_value_read_alike_from_each_call():
    def scaled(x, by):
        return [a * by for a in x]

    def step(x, keys, values):
        keys.append(scaled(x, 2.0))
        values.append(scaled(x, 3.0))
        return sum(ag.dot(k, v) for k, v in zip(keys, values))

    keys, values = [], []
    with viz.record():
        for _ in range(3):
            last = step([Value(float(at)) for at in range(6)], keys, values)
    cached = [x for x in viz.draw(last, close="step").circuit.wires if x.gate and x.count > 1]
    assert [(x.name, x.value.shape) for x in cached] == [("keys, values", (2, 6))] * 2


@pytest.mark.parametrize(
    ("root", "remedy"),
    [(nn.MLP(2, [1]), "model"), (1.5, r"not its \.data"), (np.ones(2), r"not its \.data")],
)
def test_what_is_no_node_gets_its_own_remedy(root, remedy):
    with pytest.raises(TypeError, match=remedy):
        viz.draw(root)


def test_a_first_value_class_is_drawn_before_it_has_a_grad():
    class First:
        def __init__(self, data, _children=(), _op=""):
            self.data, self._prev, self._op = data, set(_children), _op

        def __add__(self, other):
            return First(self.data + other.data, (self, other), "+")

        def __mul__(self, other):
            return First(self.data * other.data, (self, other), "*")

    a, b, c = First(2.0), First(-3.0), First(10.0)
    trace = viz.trace(a * b + c)
    assert [trace[name].gradient for name in "abc"] == [-3.0, 2.0, 1.0]
