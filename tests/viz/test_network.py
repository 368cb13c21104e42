"""A network's picture, walkthrough and worksheet, on Matt Mazur's worked example."""

import csv
import io
import itertools
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from networks import X, linear_model, mazur, mlp
from page_checks import firefox, lines, numbers, type_in, visit  # noqa: F401

from gradwire import nn, viz
from gradwire.autograd import Value
from gradwire.viz.cli import main
from gradwire.viz.layout.picture import Line, Rect, Text
from gradwire.viz.questions.marking import mark

# ruff: noqa: F811

UNITS = {  # net, out, ∂E/∂out and δ
    "h1": (0.3775, 0.593269992, 0.036350306, 0.008771355),
    "h2": (0.3925, 0.596884378, 0.041370323, 0.009954255),
    "o1": (1.105905967, 0.751365070, 0.741365070, 0.138498562),
    "o2": (1.224921404, 0.772928465, -0.217071535, -0.038098237),
}
FORMULA = (
    "h = sigmoid(w1*x1 + w2*x2 + b1); y = sigmoid(w3*h + b2); E = (y - 1)^2; "
    "x1=1 x2=2 w1=0.1 w2=-0.2 w3=0.5 b1=0.3 b2=0"
)


def shapes(diagram, kind, *roles):
    return [x for x in diagram.picture.shapes if isinstance(x, kind) and x.role in roles]


def drawn(diagram, role):
    names = {x.of: x.text for x in shapes(diagram, Text, "name")}
    return {names[x.of]: x.text for x in shapes(diagram, Text, role) if x.of in names}


def results(walk):
    """The number of each line, by the words before its first equals sign."""
    found = (line for step in walk.steps for line in step.lines if line.result)
    return {line.cells()[0].partition(" ←")[0] + "←" * ("←" in line.text): line for line in found}


def mlp_loss(inputs, layers):
    random.seed(1)
    outputs = np.ravel(nn.MLP(inputs, layers, "tanh")([1.0, -2.0, 0.5, 3.0][:inputs]))
    return sum((y - 1) ** 2 for y in outputs)


@pytest.fixture(scope="module")
def walk():
    return viz.walkthrough(mazur())


@pytest.mark.parametrize("unit", UNITS)
def test_mazurs_units(unit, walk):
    lines = results(walk)
    names = f"net_{unit}", unit, f"∂E/∂{unit}", f"δ({unit})"
    assert [lines[name].result.number for name in names] == pytest.approx(UNITS[unit], abs=1e-9)
    net, out, _, delta = (f"{x:.4f}".replace("-", "−") for x in UNITS[unit])
    assert {net, out, delta} <= {x.text for x in shapes(mazur(), Text, "value", "gradient")}


def test_mazurs_gradients_and_update(walk):
    lines = results(walk)
    right = {
        "∂o1/∂net_o1": 0.186815602,
        "∂E/∂w5": 0.082167041,
        "∂E/∂w1": 0.000438568,
        "∂E/∂b2": 0.138498562 - 0.038098237,
        "w5←": 0.358916480,
        "w1←": 0.149780716,
    }
    assert {name: lines[name].result.number for name in right} == pytest.approx(right, abs=1e-9)
    assert walk.steps[-1].lines[0].result.number == pytest.approx(0.298371109, abs=1e-9)
    assert {x for x in lines if "←" in x} == {f"w{n}←" for n in range(1, 9)} | {"b1←", "b2←"}
    assert lines["∂E/∂w5"].text == "∂E/∂w5 = δ(o1) · h1 = 0.1385 · 0.5933 = 0.0822"
    assert lines["∂E/∂h1"].text.startswith("∂E/∂h1 = δ(o1) · w5 + δ(o2) · w7 = ")
    assert len(walk.steps) <= 20


def test_biases_that_are_data_stay_where_they_are():
    """Mazur himself moves only the weights, and gets this loss."""

    def held(number):
        return Value(number, requires_grad=number not in (0.35, 0.60))

    last = viz.walkthrough(mazur(held)).steps[-1]
    assert last.lines[-1].result.number == pytest.approx(0.291027774, abs=1e-9)


def test_the_rate():
    assert "= 0.4 − 0.1 · 0.0822 = 0.3918" in results(viz.walkthrough(mazur(rate=0.1)))["w5←"].text
    loss = (nn.Neuron(2, nonlin=False)([3.0, 4.0]) - 9) ** 2
    assert "too far" in viz.walkthrough(viz.network(loss, rate=5)).steps[-1].text


def test_biases_targets_and_the_loss_are_drawn():
    values, gradients = drawn(mazur(), "value"), drawn(mazur(), "gradient")
    assert [values[x] for x in ("b1", "b2", "t₁", "t₂", "E")] == "0.35 0.6 0.01 0.99 0.2984".split()
    assert [gradients[x] for x in ("w5", "w1", "b1")] == ["0.0822", "0.0004", "0.0187"]
    assert not drawn(mazur(gradients=False), "gradient")


def smallest_number(diagram):
    sizes = (x.size for x in shapes(diagram, Text, "value", "gradient"))
    return min(sizes) * min(1000 / diagram.picture.width, 1)


def test_sizes_in_a_column_of_1000_px():
    assert smallest_number(mazur()) >= 12
    middling = viz.network(mlp_loss(3, [4, 4, 1]))
    assert smallest_number(middling) >= 10
    edges = [x for x in shapes(middling, Line, "branch") if x.classes]
    weights = [w.value for layer in middling.layers.neurons for x in layer for w in x.weights]
    by_width = [x.classes[0] for x in sorted(edges, key=lambda x: x.width)]
    assert by_width == [
        f"{'posi' if w > 0 else 'nega'}tive-weight" for w in sorted(weights, key=abs)
    ]


def test_a_large_layer_shows_its_ends():
    model = nn.Sequential(nn.Linear(784, 15), nn.Sigmoid(), nn.Linear(15, 10))
    net = viz.network(nn.cross_entropy(model(np.ones((4, 784))), [7, 1, 2, 3]))
    assert len(shapes(net, Rect, "gate")) == 8 + 10 + 1
    assert {"784 inputs", "15 × σ"} <= {x.text for x in shapes(net, Text, "title")}
    assert drawn(net, "value")["t₈"] == drawn(net, "value")["x₇₈₄"] == "1"
    assert smallest_number(net) >= 10 and net.picture.height < 1000
    with pytest.raises(ValueError, match="up to 2,000 weights"):
        viz.walkthrough(net)


@pytest.mark.parametrize(
    "sizes", [(1, [1]), (2, [2, 2]), (2, [3, 2]), (3, [3, 1]), (4, [12, 7, 3])]
)
def test_no_words_overlap(sizes):
    texts = [x for x in viz.network(mlp_loss(*sizes)).picture.shapes if isinstance(x, Text)]
    for first, second in itertools.combinations(texts, 2):
        (a, b, c, d), (e, f, g, h) = first.bounds, second.bounds
        assert min(c, g) - max(a, e) < 1 or min(d, h) - max(b, f) < 1, (first.text, second.text)


@pytest.mark.parametrize("suffix", [".svg", ".png", ".pdf", ".tex", ".pptx", ".dot"])
def test_formats(suffix, tmp_path):
    content = mazur().save(tmp_path / f"network{suffix}").read_bytes()
    assert b"0.0822" in content if suffix in (".svg", ".tex", ".dot") else len(content) > 5000


def test_names_stay_text(tmp_path):
    x, w, b = Value(1.0, "x<&>"), Value(0.5, 'w"\\N'), Value(0.1, viz.tex(r"\beta_1"))
    net = viz.network((w * x + b).tanh())
    assert {"x<&>", 'w"\\N'} <= set(ElementTree.fromstring(net.svg).itertext())
    assert r"w\"\\N" in net.save(tmp_path / "net.dot").read_text(encoding="utf-8")
    assert viz.walkthrough(net).save(tmp_path / "slides.tex").exists()


def test_a_slide_shows_only_what_is_known(walk, tmp_path):
    first = walk.save(tmp_path / "step.svg", steps=[7]).read_text(encoding="utf-8")
    assert "0.1385" in first and "0.0822" not in first


def test_the_page_follows_its_inputs(walk, visit):
    page = visit(walk)
    type_in(page, i1=1.0, w5=-0.4)
    page.evaluate("goTo(lastStep())")
    moved = {0.05: 1.0, 0.40: -0.4}
    net = mazur(lambda number: Value(moved.get(number, number)))
    after = viz.walkthrough(net).steps[-1].lines[-1].result.number
    assert numbers(page, "gradient") == drawn(net, "gradient")
    assert f"{after:.4f}" in lines(page)[-1]


def test_a_page_of_tensors_is_live_too(visit):
    def net(first):
        return viz.network(nn.cross_entropy(linear_model()(np.array([[first, 2.0], X[1]])), [0, 1]))

    page = visit(viz.walkthrough(net(1.0)))
    type_in(page, **{"x₁": -0.5})
    page.evaluate("goTo(lastStep())")
    assert numbers(page, "gradient") == drawn(net(-0.5), "gradient")


def schemes_of(sheet):
    rows = csv.DictReader(io.StringIO(sheet.csv.lstrip("\ufeff")))
    return [json.loads(row["marking"]) for row in rows]


def test_a_worksheet(tmp_path):
    sheet = viz.worksheet(mazur())
    answers = {scheme["id"]: scheme["answer"] for scheme in schemes_of(sheet)}
    assert len(answers) == 4 * 3 + 1 + 8 + 2
    assert answers["dE/dw5"] == pytest.approx(0.082167041)
    assert answers["dE/dnet_h1"] == pytest.approx(0.008771355)
    blank = sheet.save(tmp_path / "sheet.svg", key=False).read_text(encoding="utf-8")
    in_sight = {f"{x:.4f}" for x in answers.values() if f"{abs(x):.4f}" in blank}
    assert "0.1500" in blank and in_sight == {"0.0100"}  # which is the first target too
    assert len(schemes_of(viz.worksheet(mazur(), "values"))) == 9
    assert len(schemes_of(viz.worksheet([mazur(), mazur()], "gradients", precision=3))) == 28


def test_a_slip_costs_one_mark():
    """The wrong δ is carried back to the hidden neurons, and into the weights."""
    schemes = schemes_of(viz.worksheet(mazur()))
    entries = {scheme["id"]: scheme["shown"] for scheme in schemes}
    entries["dE/dnet_o1"] = 0.7414
    entries["dE/dw5"] = 0.7414 * 0.5933
    entries["dE/dnet_h1"] = (0.7414 * 0.4 - 0.0381 * 0.5) * 0.5933 * (1 - 0.5933)
    marks = mark(schemes, [f"{x:.4f}" for x in entries.values()])
    verdicts = {id: x.verdict for id, x in zip(entries, marks) if x.verdict != "right"}
    assert verdicts == {"dE/dnet_o1": "wrong", "dE/dw5": "follows", "dE/dnet_h1": "follows"}


def test_worksheets_of_models():
    for loss in nn.cross_entropy(mlp()([1.0, 2.0]), 1), nn.mse_loss(linear_model()(X[0]), X[1]):
        schemes = schemes_of(viz.worksheet(viz.network(loss)))
        assert {x.verdict for x in mark(schemes, [str(x["shown"]) for x in schemes])} == {"right"}
    with pytest.raises(ValueError, match="room for every weight"):
        viz.worksheet(viz.network(mlp_loss(4, [4, 4, 1])))
    with pytest.raises(ValueError, match="one example"):
        viz.worksheet(viz.network(nn.mse_loss(linear_model()(X), X)))


@pytest.mark.parametrize("lesson", [viz.walkthrough, viz.worksheet])
def test_options_for_circuits_are_refused(lesson):
    with pytest.raises(ValueError, match="detail= does not apply"):
        lesson(mazur(), detail="names")


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["draw", "--network", FORMULA]) == 0
    assert "A 2-1-1 network" in (tmp_path / "circuit.svg").read_text(encoding="utf-8")
    assert main(["walkthrough", "--network", "--rate", "0.25", FORMULA, "-o", "s.tex"]) == 0
    assert "0.25" in (tmp_path / "s.tex").read_text(encoding="utf-8")
    assert main(["worksheet", "--network", FORMULA, "-o", "key.csv"]) == 0
    assert "dE/dw3" in (tmp_path / "key.csv").read_text(encoding="utf-8")
    for words, cause in [
        (["draw", "--network", "--local", FORMULA], "--local is for circuits"),
        (["draw", "--network", "x + y; x=1 y=2"], "no weighted sum"),
        (["walkthrough", "--rate", "1", FORMULA], "add --network"),
        (["worksheet", "--network"], "needs a formula"),
    ]:
        assert main(words) != 0 and cause in capsys.readouterr().err


def test_a_worksheet_says_what_an_unusual_activation_is():
    loss = (nn.MLP(1, [2, 1], lambda z: z * z.sigmoid())([1.0]) - 1) ** 2
    assert "h₁ = z⁽¹⁾₁ · σ(z⁽¹⁾₁);  loss = (y − t)²" in viz.worksheet(viz.network(loss)).key.svg


def test_the_manuals_pictures_have_the_numbers_of_its_examples(tmp_path, monkeypatch):
    """To renew them, run the page's `python` blocks in docs/img."""
    docs, names = Path(__file__).parents[2] / "docs", {}
    page = (docs / "networks.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.S | re.M)), names)
    made = list(tmp_path.glob("*.svg"))
    assert len(made) == 3
    for path in made:
        now, kept = (ElementTree.parse(x).getroot() for x in (path, docs / "img" / path.name))
        assert list(now.itertext()) == list(kept.itertext())
