"""Groups, large graphs and models."""

import random

import numpy as np
import pytest
from picture_cases import GALLERY, expression, texts

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.layout.folding import LIMIT
from gradwire.viz.layout.scene import picture
from gradwire.viz.readers.roots import read


def notes(diagram):
    return " ".join(texts(diagram, "note"))


def chain(length):
    x = y = Value(0.5, "x")
    for _ in range(length):
        y = y + 1.0
    return x, y


@pytest.fixture(scope="module")
def training():
    """A model and its loss over 100 examples."""
    random.seed(1337)
    model, X = nn.MLP(2, [16, 16, 1]), np.random.default_rng(0).normal(size=(100, 2))
    losses = [(1 + -y * model(list(map(Value, x)))).relu() for x, y in zip(X, np.sign(X[:, 0]))]
    return model, sum(losses) * 0.01 + 1e-4 * sum(p * p for p in model.parameters())


def test_a_closed_group_keeps_its_boundary():
    x = Value(1.0)
    with ag.group("sigmoid") as group:
        y = 1 / (1 + ag.exp(-x))
    assert texts(viz.draw(y), "title") == ["sigmoid"]
    for close in "sigmoid", group, ["sigmoid"], True:
        diagram = viz.draw(y, close=close)
        assert (texts(diagram, "symbol"), notes(diagram)) == (["sigmoid"], "")
        assert sorted(texts(diagram, "value")) == ["0.73", "1.00"]
        assert sorted(texts(diagram, "gradient")) == ["0.20", "1.00"]


def test_a_closed_neuron_lists_its_weights():
    shown = {name: GALLERY[name]() for name in ("mlp", "closed")}
    weights = [wire for wire in shown["mlp"].circuit.inputs if wire.trained]
    said = {
        name: {(s.of, s.role): s.text for s in diagram.picture.shapes if hasattr(s, "text")}
        for name, diagram in shown.items()
    }
    assert len(weights) == 13
    for key in ((wire.id, role) for wire in weights for role in ("name", "value", "gradient")):
        assert said["closed"][key] == said["mlp"][key]


def test_an_unknown_group_gets_a_suggestion():
    with pytest.raises(ValueError, match="'layer 1'"):
        GALLERY["mlp"](close="layer1")
    with pytest.raises(ValueError, match="try 'Neuron'"):
        GALLERY["mlp"](close="Neurons")
    assert GALLERY["mlp"](close="neuron").svg == GALLERY["closed"]().svg


def test_a_group_that_is_left_and_entered_again():
    group, x = ag.group("twice"), Value(2.0)
    with group:
        y = x * 3
    y = y.tanh()
    with group:
        y = y * x
    assert texts(viz.draw(y), "title") == ["twice", "twice"]
    assert sorted(texts(viz.draw(y, close=True), "symbol")) == ["tanh", "twice", "twice"]


def test_inner_groups_fold_first():
    random.seed(0)
    diagram = viz.draw(nn.MLP(3, [4, 4, 1])([Value(2), Value(3), Value(-1)]))
    assert sorted(texts(diagram, "title")) == ["MLP", "layer 1", "layer 2", "layer 3"]
    assert 'open="MLP/layer 1/neuron 1"' in notes(diagram)


def test_a_training_loss_folds_to_repeats_with_the_right_gradients(training):
    model, loss = training
    reading = read(loss)
    node_of = {wire: node for node, wire in reading.wires.items()}
    diagram = viz.draw(reading.trace)
    assert diagram.picture.width <= 1500
    assert "MLP (100 times)" in notes(diagram)
    (weights,) = (wire for wire in diagram.circuit.inputs if wire.trained)
    nodes = [node_of[member] for member in weights.members]
    assert set(nodes) == set(model.parameters())
    assert weights.gradient == pytest.approx(ag.gradients(loss, nodes))
    assert sum(branch.share for branch in weights.branches) == pytest.approx(weights.gradient)


@pytest.mark.parametrize("path", ["MLP#7", "MLP#7/layer 2", "MLP#100/layer 2/neuron 5"])
def test_any_group_can_be_opened(training, path):
    diagram = viz.draw(training[1], open=path)
    assert path in [box.path for box in diagram.circuit.boxes]
    assert len(diagram.circuit.gates) < 80


def test_70_000_operations_with_no_groups():
    rng = random.Random(0)
    weights = [[Value(rng.uniform(-1, 1)) for _ in range(18)] for _ in range(19)]
    rows = [[Value(rng.random()) for _ in range(18)] for _ in range(100)]
    loss = sum(sum(a * b for a, b in zip(w, row)).tanh() for row in rows for w in weights)
    diagram = viz.draw(loss)
    assert diagram.picture.width <= 1500
    assert "× (34,200 times)" in notes(diagram)


def test_a_chain_of_a_million_shows_its_end():
    _, y = chain(1_000_000)
    diagram = viz.draw(y)
    shown = texts(diagram, "symbol").count("+1")
    assert 5 <= shown <= 15
    assert texts(diagram, "detail") == [f"{1_000_000 - shown:,} gates"]
    assert "nearest the output" in notes(diagram)
    assert "open=True" not in notes(diagram)
    assert (diagram.circuit.inputs[0].name, diagram.circuit.inputs[0].gradient) == ("x", 1.0)


def test_the_limit_on_open_gates(training):
    assert len(viz.draw(chain(LIMIT)[1], open=True).circuit.gates) == LIMIT
    assert "open=True" in notes(viz.draw(chain(LIMIT)[1]))
    for root, groups in (chain(LIMIT + 1)[1], True), (training[1], True), (training[1], "Neuron"):
        with pytest.raises(ValueError, match="2,000 gates"):
            viz.draw(root, open=groups)


def test_the_limits_on_wires():
    with pytest.raises(ValueError, match="8,000 wires"):
        viz.draw(nn.MLP(2, [100, 100, 1])([1.0, 2.0]), open="Layer")
    inputs = [Value(1.0) for _ in range(900)]
    with pytest.raises(ValueError, match="too many long wires"):
        viz.draw(sum(inputs + inputs), open=True)


def test_deeply_nested_groups_do_not_recurse():
    y, groups = Value(1.0), []
    for depth in range(3000):
        groups.append(ag.group(f"level {depth}").__enter__())
        y = y + 1
    for group in reversed(groups):
        group.__exit__()
    assert "level 0" in texts(viz.draw(y), "title")


def test_a_wide_neuron_folds_to_one_sum():
    diagram = viz.draw(ag.dot([Value(1.0) for _ in range(1024)], [Value(2.0) for _ in range(1024)]))
    assert texts(diagram, "detail") == ["1,024 terms"]


def test_layers_are_named():
    assert {"Linear 0", "Sigmoid 1", "Linear 2"} <= set(texts(GALLERY["layers"](), "title"))
    assert {"Conv2d 0", "MaxPool2d 2"} <= set(texts(GALLERY["rows"](), "symbol"))


def test_a_deep_net_of_unlike_layers_keeps_its_ends():
    kinds = [nn.ReLU(), nn.LayerNorm(6), nn.Tanh(), nn.Linear(6, 6), nn.BatchNorm1d(6), nn.GELU()]
    more = [nn.Linear(6, 6), nn.Sigmoid(), nn.LayerNorm(6), nn.ReLU(), nn.Linear(6, 6), nn.Tanh()]
    wider = [layer for n in range(6, 16) for layer in (nn.Linear(n, n + 1), nn.Tanh())]
    diagram = viz.draw(nn.Sequential(nn.Linear(6, 6), *kinds, *more, *wider)(np.eye(6)).sum())
    assert {"Linear 0", "Tanh 3", "Linear 4…Linear 29", "Tanh 32"} <= set(texts(diagram, "symbol"))
    assert "26 groups" in texts(diagram, "detail")


@pytest.mark.parametrize("seed", range(6))
def test_a_tangle_is_cut_until_it_is_readable(seed):
    diagram = viz.draw(expression(seed, gates=900, extreme=False))
    assert max(diagram.picture.width, diagram.picture.height) < 1900
    assert "nearest the output" in notes(diagram)


def test_each_time_step_shows_its_share_of_a_weight():
    """The oracle gives each step a copy of the weight, whose gradient is that step's share."""
    nn.manual_seed(0)
    rnn, xs = nn.RNN(1, 1), [1.0, -1.0, 0.5]
    diagram = viz.draw((rnn(Tensor(xs).reshape(3, 1, 1))[0] ** 2).sum(), precision=6)
    w, u, b, c = (p.data.item() for p in rnn.parameters())
    copies, h, loss = [Value(w) for _ in xs], 0.0, 0.0
    for copy, x in zip(copies, xs):
        h = ag.tanh(copy * x + u * h + b + c)
        loss = loss + h**2
    shares = ag.gradients(loss, copies)
    assert {"step 1", "step 2", "step 3"} <= set(texts(diagram, "symbol"))
    (wire,) = (wire for wire in diagram.circuit.inputs if wire.name == "weight_ih_l0")
    assert [branch.gate.symbol for branch in wire.branches] == ["step 1", "step 2", "step 3"]
    shown = {
        s.of: s.text for s in diagram.picture.shapes if s.role == "gradient" and hasattr(s, "text")
    }
    written = [float(shown[part.id].replace("−", "-")) for part in [*wire.branches, wire]]
    assert written == pytest.approx([*shares, sum(shares)], abs=1e-6)


@pytest.mark.parametrize("steps", [3, 4, 5, 6, 50])
@pytest.mark.parametrize("layer", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_recurrent_net_unrolls_in_a_line(layer, steps):
    nn.manual_seed(0)
    out, _ = layer(3, 8)(np.random.default_rng(0).normal(size=(steps, 40, 3)))
    diagram = viz.draw(nn.cross_entropy(nn.Linear(8, 2)(out[-1]), np.arange(40) % 2))
    cards = [gate for gate in diagram.circuit.gates if gate.symbol.startswith("step")]
    assert (cards[0].symbol, cards[-1].symbol) == ("step 1", f"step {steps}")
    assert sum(int(card.detail.split()[0]) if card.detail else 1 for card in cards) == steps
    assert len(cards) == steps or steps > 5
    assert diagram.picture.width <= 1575
    unbroken = picture(diagram.circuit, diagram.look)
    outline = {shape.of: shape for shape in unbroken.shapes if shape.role == "gate"}
    tops, bottoms = zip(*((outline[c.id].y, outline[c.id].y + outline[c.id].height) for c in cards))
    assert max(tops) + 100 < min(bottoms)


def test_an_lstm_step_names_its_gates_and_keeps_its_cell_path_straight():
    diagram = GALLERY["lstm"]()
    assert {"forget", "input", "candidate", "output", "cell"} <= set(texts(diagram, "name"))
    bold = [s for s in diagram.picture.shapes if s.role == "wire" and s.width > 2]
    names = {wire.id: wire.name for wire in diagram.circuit.wires}
    assert sorted(names[line.of] for line in bold) == ["", "c", "cell"]
    assert len({round(y, 1) for line in bold for stroke in line.strokes for _, y in stroke}) == 1


@pytest.mark.parametrize(("last", "symbol"), [(2.0, "×2"), (5.0, "×c")])
def test_a_repeated_gate_is_inscribed_with_a_constant_only_if_every_element_has_it(last, symbol):
    terms = [(ag.Tensor(np.ones(3)) * np.array([2.0, 2.0, last])).sum() for _ in range(200)]
    assert symbol in texts(viz.draw(sum(terms)), "symbol")
