"""Clicking through a walkthrough."""

import numpy as np
import pytest
from page_checks import (  # noqa: F401
    ADD_MULTIPLY,
    AWKWARD,
    FORKS,
    MAX_ROUTES,
    NEURON,
    firefox,
    lines,
    numbers,
    press,
    show,
    type_in,
    visible,
    visit,
)
from picture_checks import faults

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value

# ruff: noqa: F811

PLACES = """() => [...document.querySelectorAll("#picture .gw-gate, nav > *, section, #stage")]
  .map((element) => element.getBoundingClientRect())
  .flatMap(({ left, right, top, bottom }) => [left + right, top + bottom])"""


def test_numbers_appear_as_they_are_computed(visit):
    page = visit(ADD_MULTIPLY)
    values, gradients = {"x": "−2.00", "y": "5.00", "z": "−4.00"}, {}
    for new_values, new_gradients in [
        ({}, {}),
        ({"q": "3.00"}, {}),
        ({"f": "−12.00"}, {}),
        ({}, {"f": "1.00"}),
        ({}, {"q": "−4.00", "z": "3.00"}),
        ({}, {"x": "−4.00", "y": "−4.00"}),
    ]:
        values, gradients = values | new_values, gradients | new_gradients
        assert (numbers(page, "value"), numbers(page, "gradient")) == (values, gradients)
        page.click("#next", force=True)
    assert "∂f/∂x = ∂f/∂q · ∂q/∂x = −4 · 1 = −4" in lines(page)
    page.click("#back")
    assert numbers(page, "gradient") == {"f": "1.00", "q": "−4.00", "z": "3.00"}


def test_the_sigmoid_neuron_is_small_and_right(show):
    walk = viz.walkthrough(viz.formula(NEURON))
    assert len(walk.html.encode()) < 150_000
    page = show(walk)
    press(page, "End")
    expected = {"w0": "−0.20", "x0": "0.39", "w1": "−0.39", "x1": "−0.59", "w2": "0.20"}
    assert expected.items() <= numbers(page, "gradient").items()
    assert numbers(page, "value")["f"] == "0.73"
    assert faults(show(f"<!doctype html>{page.evaluate('visit.view.svg')}")) == []


@pytest.mark.parametrize("formula", [FORKS, MAX_ROUTES, "(x - y) * w; x=123456 y=123450 w=0.125"])
def test_cards_are_the_lesson_steps_and_nothing_moves(visit, formula):
    walk = viz.walkthrough(viz.formula(formula))
    page = visit(walk)
    places = page.evaluate(PLACES)
    for step in walk.steps:
        assert lines(page) == list(map(str, step.lines))
        assert page.text_content("#step .said") == str(step.sentence)
        lit = page.locator(".gw-gate[data-tone]").evaluate_all(
            "(all) => all.map((x) => x.dataset.of)"
        )
        assert lit == ([step.gate] if step.gate else [])
        assert page.evaluate(PLACES) == pytest.approx(places, abs=0.2)
        press(page, "ArrowRight")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_card_has_the_colours_of_the_wires(show, scheme):
    page = show(ADD_MULTIPLY, color_scheme=scheme)
    press(page, "End")
    wires = {name: of for of, name in visible(page, "name")}

    def colour(locator, property):
        return locator.first.evaluate(f"(x) => getComputedStyle(x).{property}")

    inks = []
    for name in "qx":
        inks.append(colour(page.locator("#step .fraction", has_text=f"∂f/∂{name}"), "color"))
        assert colour(page.locator(f"path[data-of={wires[name]}]"), "stroke") == inks[-1]
        assert colour(page.locator(f"text.gw-gradient[data-of={wires[name]}]"), "fill") == inks[-1]
    inks.append(colour(page.locator("#step .fraction", has_text="∂q/∂x"), "color"))
    assert colour(page.locator(".gw-gate[data-tone]"), "stroke") == inks[-1]
    assert len(set(inks)) == 3
    paper = colour(page.locator("body"), "backgroundColor")
    assert paper == colour(page.locator(".gw-paper"), "fill")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")


def test_keys_scrubber_and_play(show):
    page = show(NEURON)
    for key, count in [("End", 18), ("ArrowRight", 18), ("PageUp", 17), ("Home", 1)]:
        press(page, key)
        assert page.text_content("#count") == f"{count} / 18"
    page.fill("#scrubber", "9")
    assert page.text_content("#phase") == "Backward pass"
    page.clock.install()
    press(page, " ")
    assert (page.text_content("#play"), page.text_content("#count")) == ("Pause", "11 / 18")
    page.clock.run_for(60_000)
    assert (page.text_content("#play"), page.text_content("#count")) == ("Play", "18 / 18")


def test_space_plays_after_next(visit):
    page = visit(NEURON)
    page.click("#next")
    press(page, " ")
    assert page.text_content("#play") == "Pause"
    press(page, " ")
    assert page.text_content("#play") == "Play"


def test_forward_mode_carries_derivatives_to_the_output(visit):
    walk = viz.walkthrough(viz.formula("c=a+b; d=b+1; e=c*d; a=2 b=1"), forward_from="b")
    page = visit(walk)
    for step in walk.steps:
        assert lines(page) == list(map(str, step.lines))
        press(page, "ArrowRight")
    assert page.text_content("#phase") == "Forward mode" and not page.is_visible("#descend")
    assert numbers(page, "gradient") == dict(a="0.00", b="1.00", c="1.00", d="1.00", e="5.00")
    type_in(page, a=10, b=3)
    assert numbers(page, "gradient")["e"] == "17.00"


def test_formulas_in_place_of_numbers(visit):
    loss = viz.formula("a = σ(z); L = -(y*log(a) + (1-y)*log(1-a)); z=0.37; data y=0.81")
    walk = viz.walkthrough(loss, numbers=False)
    page = visit(walk)
    for step in walk.steps:
        assert lines(page) == list(map(str, step.lines))
        assert "0.37" not in page.text_content("main")
        press(page, "ArrowRight")
    assert lines(page)[-1].endswith("a − y") and not page.is_visible("#controls")


@pytest.mark.parametrize("motion, moves", [("reduce", False), ("no-preference", True)])
def test_reduced_motion(show, motion, moves):
    page = show(NEURON, reduced_motion=motion)
    assert page.evaluate("byId('next').click(), document.getAnimations().length > 0") == moves


def test_pan_and_zoom(visit):
    page = visit(NEURON)
    gate = page.locator("#picture .gw-gate").nth(3)
    start = gate.bounding_box()
    press(page, "+", 2)
    zoomed = gate.bounding_box()
    assert zoomed["width"] == pytest.approx(start["width"] * 1.3**2, rel=0.01)
    page.mouse.move(500, 80)
    page.mouse.down()
    page.mouse.move(460, 80)
    page.mouse.up()
    press(page, "Shift+ArrowRight")
    assert gate.bounding_box()["x"] == pytest.approx(zoomed["x"] - 120, abs=1)
    page.click("#zoom-fit")
    assert gate.bounding_box() == pytest.approx(start)


def test_tensors_step_by_their_matrix_rules(visit):
    rng = np.random.default_rng(0)
    W, X, b = (Tensor(rng.normal(size=size)) for size in [(5, 3), (3, 10), (5, 1)])
    D = W @ X
    page = visit(viz.walkthrough(((D + b) ** 2).sum()))
    assert "tensors" in page.text_content("#notices") and not page.is_visible("#controls")
    assert page.locator("rect.gw-gradient:not(.later)").count() == 0
    press(page, "End")
    assert lines(page)[0].startswith("dW = dD · Xᵀ") and lines(page)[0].endswith(
        "(5×10)(10×3) → 5×3"
    )
    dW = 2 * (D.data + b.data) @ X.data.T
    assert numbers(page, "gradient")["W"] == f"{dW.min():.2f}…{dW.max():.2f}".replace("-", "−")
    press(page, "ArrowLeft")
    assert "summed over axis 1" in page.text_content("#step .said")


def test_a_large_graph_steps_by_group(show):
    model = nn.MLP(2, [16, 16, 1])
    walk = viz.walkthrough(sum((model([k / 50, 1.0]) - 1) ** 2 for k in range(50)))
    assert len(walk.steps) < 60 and len(walk.html) < 1_000_000
    page = show(walk)
    press(page, "End")
    page.fill("#rate", "0.0001")
    page.click("#descend")
    assert " fell from " in page.text_content("#descended")


@pytest.mark.parametrize(
    "model, shape",
    [(lambda: nn.LSTM(2, 3), (4, 1, 2)), (lambda: nn.Conv2d(1, 2, 3), (1, 1, 5, 5))],
    ids=["LSTM", "Conv2d"],
)
def test_every_step_of_a_tensor_model_has_a_card(show, model, shape):
    walk = viz.walkthrough(model()(Tensor(np.ones(shape)))[0].sum())
    page = show(walk)
    for step in walk.steps:
        assert page.text_content("#step h2") == str(step.title)
        press(page, "ArrowRight")
    assert page.locator(".later").count() == 0


def test_a_lone_input_has_a_walkthrough(show):
    page = show(viz.walkthrough(Value(3.0, "x")))
    press(page, "End")
    assert numbers(page, "gradient") == {"x": "1.00"}
    page.click("#mode-paths")
    assert page.text_content(".total") == "∂x/∂x = 1"


def test_labels_stay_text(show):
    with ag.group(AWKWARD[0]):
        root = sum(Value(1.0, label) for label in AWKWARD)
    walk = viz.walkthrough(root)
    assert AWKWARD[0] in show(viz.walkthrough(root, close=True)).text_content(".toggle")
    page = show(f"<!doctype html><meta charset=utf-8>{walk._repr_html_()}").frames[1]
    assert set(AWKWARD) <= numbers(page, "value").keys()
    assert page.locator("#inputs button").all_text_contents() == AWKWARD
    assert page.locator("script").count() == 2
    sheet = show(viz.worksheet(root))
    assert all(label in sheet.text_content(".formula") for label in AWKWARD)


def test_two_on_one_page_are_apart_and_hide_their_stills(show):
    frames = [viz.walkthrough(viz.formula(text))._repr_html_() for text in (NEURON, FORKS)]
    page = show("<!doctype html><meta charset=utf-8>" + "".join(frames))
    first, second = page.frames[1:]
    second.click("#next")
    press(page, "ArrowRight")
    assert [frame.text_content("#count") for frame in (first, second)] == ["1 / 18", "3 / 18"]
    assert (page.locator("img").count(), page.locator("img:visible").count()) == (2, 0)
