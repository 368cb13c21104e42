"""Pictures that are broken into rows, because one row would be too wide to read."""

from collections import Counter

import numpy as np
import pytest
from picture_cases import GALLERY, texts
from picture_checks import inspect

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.layout.picture import Line, Text
from gradwire.viz.layout.scene import picture


def loop(turns):
    x, w = Value(0.5, "x"), Value(1.1, "w")
    for _ in range(turns):
        x = (x * w + 0.1).tanh()
    return x


def layers(count):
    rng = np.random.default_rng(0)
    x = Tensor(rng.normal(size=(16, 8)))
    for _ in range(count):
        x = (x @ Tensor(rng.normal(size=(8, 8))) + Tensor(rng.normal(size=8))).tanh()
    return x.sum()


def unrolled(layer, steps):
    nn.manual_seed(0)
    out, _ = layer(3, 4)(Tensor(np.random.default_rng(0).normal(size=(steps, 2, 3))))
    return (out**2).mean()


def gated():
    nn.manual_seed(1)
    x = Tensor([[1, -2, 0.5], [0, 1, 2]])
    with ag.group("model"):
        scores = nn.Linear(3, 2)(x * nn.Linear(3, 3)(x).sigmoid() + x)
    return nn.cross_entropy(scores, np.array([0, 1]))


WIDE = {
    "loop": lambda: viz.draw(loop(12)),
    "loop with options": lambda: viz.draw(loop(6), local=True, widths=True, precision=5),
    "layers": lambda: viz.draw(layers(10)),
    "steps": lambda: viz.draw(unrolled(nn.LSTM, 5)),
    "convolutions": GALLERY["rows"],
    "small tensors": lambda: viz.draw(gated()),
}


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


@pytest.mark.parametrize("name", WIDE)
def test_rows_fit_a_column_and_lose_nothing(page, name):
    diagram = WIDE[name]()
    unbroken = picture(diagram.circuit, diagram.look)
    assert diagram.picture.width <= 1400 < 1575 < unbroken.width
    assert inspect(page, diagram.svg)["faults"] == []
    before, after = (
        Counter((s.role, s.of, s.text) for s in p.shapes if isinstance(s, Text) and s.of)
        for p in (unbroken, diagram.picture)
    )
    assert not before - after
    assert {role for role, _, _ in after - before} <= {"link", "title", "shape"}


@pytest.mark.parametrize("name", WIDE)
def test_each_letter_joins_two_ends_of_one_wire(name):
    shapes = WIDE[name]().picture.shapes
    marks = [s for s in shapes if s.role == "link"]
    assert set(Counter(mark.text for mark in marks).values()) == {2}

    def wires_at(mark):
        lines = (s for s in shapes if isinstance(s, Line))
        ends = ((line, stroke[end]) for line in lines for stroke in line.strokes for end in (0, -1))
        return {s.data["wire"] for s, (x, y) in ends if abs(x - mark.x) < 5 and abs(y - mark.y) < 1}

    for mark in marks:
        (twin,) = (other for other in marks if other.text == mark.text and other is not mark)
        assert len(wires_at(mark)) == 1
        assert wires_at(mark) == wires_at(twin)


def test_one_row_on_request():
    for options in {"open": True}, {"direction": "TB"}:
        assert texts(viz.draw(loop(12), **options), "link") == []


def test_a_small_tensor_model_keeps_its_numbers():
    diagram = viz.draw(gated())
    assert not any("…" in text for text in texts(diagram, "value") + texts(diagram, "gradient"))


def test_a_step_lists_its_share_of_the_state():
    """The oracle: the state's gradient, less what the loss gives it directly."""
    diagram = viz.draw(unrolled(nn.RNN, 3), precision=3)
    wire = next(wire for wire in diagram.circuit.wires if wire.name == "hidden")
    (branch,) = (branch for branch in wire.branches if branch.gate.symbol == "step 2")
    share = wire.gradient - 2 * wire.value / 24
    shapes = diagram.picture.shapes
    (text,) = (s for s in shapes if (s.role, s.of) == ("gradient", branch.id))
    (card,) = (s for s in shapes if (s.role, s.of) == ("gate", branch.gate.id))
    read = [float(x) for x in text.text.replace("−", "-").split("…")]
    assert read == pytest.approx([share.min(), share.max()], abs=1e-3)
    assert card.x < text.x < card.x + card.width


def test_a_long_worksheet_is_broken_too(page, tmp_path):
    sheet = viz.worksheet(loop(8)).save(tmp_path / "sheet.svg", key="only")
    seen = inspect(page, sheet.read_text(encoding="utf-8"))
    assert seen["width"] <= 1460
    assert "(A)" in [text["text"] for text in seen["texts"]]


def residual(blocks):
    nn.manual_seed(0)
    inner = [nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8)) for _ in range(blocks)]
    model = nn.Sequential(nn.Linear(4, 8), *map(nn.Residual, inner), nn.Linear(8, 2))
    return model(np.ones((40, 4))).sum()


@pytest.mark.parametrize("blocks", [2, 3, 4])
def test_a_row_break_leaves_a_skip_connection_whole(blocks):
    diagram = viz.draw(residual(blocks), open=["Residual", "Sequential"])
    letters = [shape for shape in diagram.picture.shapes if shape.role == "link"]
    ends = [mark for mark in letters if mark.anchor == "start"]
    assert ends
    assert not any(
        title.startswith("Residual") and "continued" in title for title in texts(diagram, "title")
    )
    assert len({round(mark.y) for mark in ends}) == len(ends) < blocks + 1


def test_a_cut_wire_goes_on_under_its_name():
    shapes = viz.draw(loop(12)).picture.shapes
    starts = [shape for shape in shapes if shape.role == "link" and shape.anchor == "end"]
    named = [shape for shape in shapes if "continued" in shape.classes]
    assert {shape.text for shape in named} == {"w"}
    assert 2 <= len(named) < len(starts)  # the other wire has no name
    assert all(any(abs(name.y - mark.y) < 1 for mark in starts) for name in named)


def skipping(turns):
    x = h = Value(0.5, "x")
    for _ in range(turns):
        h = (h * 1.1).tanh()
    return h + x


@pytest.mark.parametrize("turns", range(8, 19))
def test_every_row_has_a_gate(turns):
    shapes = viz.draw(skipping(turns)).picture.shapes
    starts = [x.y for x in shapes if x.role == "link" and x.anchor == "end"]
    gates = [x for x in shapes if x.role == "gate"]
    assert starts
    assert max(gate.bounds[3] for gate in gates) > sorted(starts)[-2:][0]


def test_a_row_stretches_to_keep_a_skip_connection_whole():
    x = Value(0.5, "x")
    for _ in range(2):
        h = x
        for _ in range(7):
            h = (h * 1.1).tanh()
        x = h + x
    diagram = viz.draw(x)
    assert texts(diagram, "link") == ["(A)", "(A)"]
    assert 1_400 < diagram.picture.width <= 1_575
