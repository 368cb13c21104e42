"""The page in windows of several sizes: what is in sight, and what a finger can do."""

import random
from itertools import product

import pytest
from page_checks import (  # noqa: F401
    FORKS,
    NEURON,
    firefox,
    in_sight,
    labelled,
    numbers,
    press,
    show,
    visit,
)

from gradwire import nn, viz

# ruff: noqa: F811

PHONE = {"width": 360, "height": 740, "is_mobile": True, "has_touch": True}
MAZUR = """h1=σ(w1*i1+w2*i2+b1); h2=σ(w3*i1+w4*i2+b1); o1=σ(w5*h1+w6*h2+b2); o2=σ(w7*h1+w8*h2+b2)
E=(0.01-o1)^2/2+(0.99-o2)^2/2; data i1=0.05, i2=0.1
w1=.15 w2=.2 w3=.25 w4=.3 w5=.4 w6=.45 w7=.5 w8=.55 b1=.35 b2=.6"""


@pytest.mark.parametrize(
    "size, formula",
    [
        *product([(1366, 650), (1920, 1080)], [NEURON, FORKS, "small network"]),
        ((1040, 660), NEURON),
    ],
)
def test_a_classroom_circuit_and_its_cards_are_whole(visit, size, formula):
    random.seed(0)
    is_network = formula == "small network"
    walk = viz.walkthrough(nn.MLP(2, [3, 1])([1.0, -2.0]) if is_network else viz.formula(formula))
    page = visit(walk, *size)
    assert in_sight(page, "#picture text")
    overflows = page.evaluate(
        """() => visit.view.steps.map((_, at) =>
          (goTo(at), byId("step").scrollHeight - byId("step").clientHeight))"""
    )
    assert max(overflows[1:]) <= 1
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_the_subject_is_in_sight(visit):
    page = visit(MAZUR, 700, 560)
    assert not in_sight(page, "#picture .gw-gate")
    assert any(in_sight(page, f"[data-input=w{k}]") for k in range(1, 5))
    page.click("#descend")
    output = page.evaluate("visit.view.output[0]")
    assert in_sight(page, f'[data-n="{output}"]')
    page.click('[title="Paths from w1"]')
    assert in_sight(page, "#picture path[data-tone]")


def test_inputs_are_listed_in_order(show):
    names = show(MAZUR).locator("#inputs button").all_text_contents()
    assert names == [*(f"w{k}" for k in range(1, 9)), "i1", "i2", "b1", "b2"]


def test_a_phone_follows_the_active_gate_and_never_scrolls(show):
    page = show(NEURON, **PHONE)
    for _ in range(8):
        page.tap("#next")
        gate = page.locator(".gw-gate[data-tone]").bounding_box()
        assert 0 < gate["x"] < 360 - gate["width"] and gate["width"] > 22
    page.tap("#mode-paths")
    size = page.evaluate("[document.documentElement.scrollWidth, document.body.scrollHeight]")
    assert size == [360, 740]


def test_a_phone_shows_the_inputs_with_the_circuit_and_has_large_targets(show):
    page = show(NEURON, **PHONE)
    box = page.locator("[data-input=x0]").bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    reach = page.evaluate(
        """([x, y]) => [...Array(80).keys()].map((k) => document.elementFromPoint(x, y + k - 40))
          .filter((hit) => hit?.closest("[data-input=x0]")).length""",
        middle,
    )
    assert reach >= 24
    page.touchscreen.tap(*middle)
    slider = labelled(page, "Slide x0").bounding_box()
    assert slider["y"] + slider["height"] < 740 and in_sight(page, "[data-input=x0] rect + rect")
    for control in page.locator("button:visible:enabled, input:visible").all():
        assert min(control.bounding_box()[side] for side in ("width", "height")) >= 40


@pytest.mark.parametrize("dx, dy", [(0, -60), (-80, 0), (30, 50)])
@pytest.mark.parametrize("start", ["[data-input=x0]", '[aria-label="Slide x0"]'])
def test_a_scroll_that_starts_on_a_number_leaves_it_alone(show, start, dx, dy):
    page = show(NEURON, **PHONE)
    if "Slide" in start:
        page.tap("#mode-inputs")
        dx, dy = dx / 20, dy or 40
    box = page.locator(start).bounding_box()
    x, y = box["x"] + box["width"] * 0.8, box["y"] + box["height"] / 2
    tools = page.context.new_cdp_session(page)
    for k, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x + dx * k / 5, "y": y + dy * k / 5}]
        tools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert numbers(page, "value")["x0"] == "−1.00"
