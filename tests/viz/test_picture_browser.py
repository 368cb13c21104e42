"""Pictures as a real browser and rsvg-convert lay them out."""

import io
import subprocess

import numpy as np
import pytest
from picture_cases import GALLERY, LABELS, expression
from picture_checks import inspect
from PIL import Image

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value

OPTIONS = [
    {},
    {"direction": "TB"},
    {"local": True, "widths": True},
    {"gradients": False},
    {"precision": 6},
    {"close": True},
]


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    yield page
    page.close()


@pytest.mark.parametrize("options", OPTIONS[:3], ids=str)
@pytest.mark.parametrize("name", GALLERY)
def test_nothing_overlaps_in_the_gallery(page, name, options):
    assert inspect(page, GALLERY[name](**options).svg)["faults"] == []


@pytest.mark.parametrize("seed", range(48))
def test_nothing_overlaps_in_random_expressions(page, seed):
    root = expression(seed, gates=4 + seed % 17, groups=seed % 4 > 1)
    assert inspect(page, viz.draw(root, **OPTIONS[seed % 6]).svg)["faults"] == []


@pytest.mark.parametrize("seed", range(12))
def test_a_tree_has_no_crossings_and_keeps_its_operands_in_order(page, seed):
    direction = ("LR", "TB")[seed % 2]
    diagram = viz.draw(expression(seed, gates=20, forks=False), direction=direction)
    seen = inspect(page, diagram.svg)
    assert (seen["faults"], seen["crossings"]) == ([], 0)
    assert_operands_in_order(diagram, seen, direction)


@pytest.mark.parametrize("seed", range(8))
def test_operands_keep_their_order_among_forks(page, seed):
    diagram = viz.draw(expression(seed, gates=14, groups=seed > 3), open=True)
    assert_operands_in_order(diagram, inspect(page, diagram.svg), "LR")


def assert_operands_in_order(diagram, seen, direction):
    pairs = [gate.inputs for gate in diagram.circuit.gates if len(gate.inputs) == 2]
    assert pairs
    for pair in pairs:
        first, second = (seen["ends"][branch.id][direction == "LR"] for branch in pair)
        assert [branch.index for branch in pair] == [0, 1]
        assert first < second


@pytest.mark.parametrize("layer", [nn.RNN, nn.LSTM])
@pytest.mark.parametrize("steps", [2, 4, 30])
def test_time_steps_have_no_overlaps(page, layer, steps):
    nn.manual_seed(0)
    out, _ = layer(2, 3)(Tensor(np.linspace(-1, 1, 2 * steps).reshape(steps, 1, 2)))
    assert inspect(page, viz.draw((out**2).mean()).svg)["faults"] == []


def lstm_with_loss():
    hidden, _ = nn.LSTMCell(1, 1)(Tensor([1.0]), (Tensor([0.5]), Tensor([-0.8])))
    loss = ((hidden - 1) ** 2).sum()
    return viz.draw(loss)


@pytest.mark.parametrize(
    ("draw", "least"),
    [(GALLERY["neuron"], 12), (GALLERY["mlp"], 10), (GALLERY["lstm"], 10), (lstm_with_loss, 10)],
)
def test_numbers_are_readable_in_a_1000_px_column(page, draw, least):
    nn.manual_seed(0)
    diagram = draw()
    seen = inspect(page, diagram.svg)
    sizes = [text["size"] for text in seen["texts"] if text["role"] in ("value", "gradient")]
    assert diagram.circuit.notes == []  # nothing was folded to get there
    assert min(sizes) * min(1, 1000 / seen["width"]) >= least


def test_labels_are_shown_as_typed(page):
    labels = [*LABELS, "<script>window.ran = 1</script>", "]]>", "two  spaces"]
    with ag.group("</text><b>box"):
        total = sum(Value(1.0, label) for label in labels)
    seen = inspect(page, viz.draw(total, open=True).svg)
    assert {*labels, "</text><b>box"} <= {text["text"] for text in seen["texts"]}
    assert seen["faults"] == []
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('font-size="14"', 'font-size="40"', "overlaps"),
        ('viewBox="0 0 ', 'viewBox="0 0 200 100" data-was="', "is clipped"),
        (' d="M', ' d="M0 92L999 92M', "passes through"),
    ],
)
def test_the_check_notices_a_spoilt_picture(page, old, new, fault):
    found = inspect(page, GALLERY["forks"]().svg.replace(old, new))["faults"]
    assert any(fault in text for text in found)


def brightness(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("L")) / 255


def test_it_follows_the_browsers_theme_and_rsvg_paints_the_same(page, program):
    for theme, paper in ("light", 1.0), ("dark", 0.09):
        page.emulate_media(color_scheme=theme)
        page.set_content(f"<body style='margin:0'>{GALLERY['neuron'](theme='auto').svg}")
        chromium = brightness(page.locator("svg").screenshot())
        source = GALLERY["neuron"](theme=theme).svg.encode()
        made = subprocess.run(
            program("rsvg-convert"), input=source, capture_output=True, check=True
        )
        rsvg = brightness(made.stdout)
        assert chromium[2, 2] == rsvg[2, 2] == pytest.approx(paper, abs=0.01)
        assert np.abs(rsvg - paper).mean() > 0.015  # there is ink
        assert np.abs(chromium - rsvg).mean() < 0.01
    page.emulate_media(color_scheme="light")
