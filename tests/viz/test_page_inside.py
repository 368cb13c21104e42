"""Stepping into groups and other folded gates, and back out."""

import random
import re

import numpy as np
import pytest
from page_checks import (  # noqa: F401
    firefox,
    labelled,
    lines,
    numbers,
    press,
    show,
    type_in,
    visit,
)
from scalar_gpt import recorded_loss

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.layout.picture import Text
from gradwire.viz.page import views
from gradwire.viz.page.interiors import gates_in

# ruff: noqa: F811

STATE = """() => [
  [...document.querySelectorAll("#picture [data-n]")].map((shape) => [
    shape.textContent, shape.matches(".later"), shape.dataset.tone,
    shape.getAttribute("x"), shape.getAttribute("y"), shape.getAttribute("d"),
  ]),
  stage.picture.getAttribute("transform"),
  byId("step").textContent, byId("count").textContent,
  byId("trail").textContent, byId("stage").getBoundingClientRect(),
]"""
REVEAL = """(toggle) => {
  const { e, f } = toggle.transform.baseVal[0].matrix;
  camera.reveal([e, f, 0, 0]);
}"""
EVERY_PART = """() => {
  const seen = [];
  const walk = (here) => {
    seen.push([...byId("picture").querySelectorAll("text")].map((text) => text.textContent));
    const doors = [...here.view.doors].sort((a, b) => (a.gate < b.gate ? -1 : 1));
    for (const door of doors) {
      door.parts.forEach((_, part) => {
        enter(here, door, part);
        walk(visit);
        leave(here);
      });
    }
  };
  walk(visit);
  return seen;
}"""


def network(sizes, a, b):
    random.seed(1)
    return nn.MLP(2, sizes, activation=ag.tanh)([a, b])


def drawn_one_by_one(walk):
    """The texts of every part, each laid out by Python with its own names and numbers."""
    found = views.Views(walk._trace, walk._board, shared=False).found

    def texts(view):
        yield [shape.text for shape in view.board.picture.shapes if isinstance(shape, Text)]
        for gate in sorted(view.doors, key=lambda gate: gate.id):
            for door in view.doors[gate]:
                yield from texts(found[door.view])

    return list(texts(found[0]))


def denoised(texts):
    """What is left where terms cancel depends on the last bit of exp."""
    return sorted(re.sub(r"−?[\d.]+e−1[5-9]\b", "0.00", text) for text in texts)


@pytest.mark.parametrize("close", ["Neuron", "Layer", "MLP"])
def test_every_click_of_a_small_network_changes_nothing_else(visit, close):
    walk = viz.walkthrough(network([3, 1], Value(1.0, "a"), Value(-2.0, "b")), close=close)
    page, entered = visit(walk), []

    def click_each(trail):
        press(page, "ArrowRight", 2)
        press(page, "+")
        doors = page.locator('.toggle[aria-label^="Look inside"]')
        for at in range(doors.count()):
            doors.nth(at).evaluate(REVEAL)
            label = doors.nth(at).get_attribute("aria-label").removeprefix("Look inside ")
            before = page.evaluate(STATE)
            doors.nth(at).click()
            assert page.locator("#trail li").all_text_contents() == [*trail, label]
            entered.append(label)
            click_each([*trail, label])
            press(page, "Escape") if at % 2 else page.locator("#way button").nth(len(trail)).click()
            assert page.evaluate(STATE) == before

    click_each([])
    assert {"Neuron": 4, "Layer": 2, "MLP": 1}[close] <= len(entered)


def every_kind_of_gate(a, b):
    with ag.group("scores"):
        scores = ag.softmax([a * b, ag.clip(a, -1, b), a.gelu()])
    with ag.group("mix"):
        dot = ag.dot([a, 2.0, b], [b, 3.0, scores[1]], a)
    return ag.where(a > b, scores[0].log(), dot) / (b**2 + 1)


def group_that_reads_its_own_output(a, b):
    with ag.group("cell"):
        c = a * b
        h = c.tanh() * a
    return h * c + c


def group_that_is_entered_twice(a, b):
    cell = ag.group("cell")
    with cell:
        c = a * b
    d = c.sin()
    with cell:
        e = d * c
    return e + a


def many_examples(a, b):
    random.seed(3)
    model = nn.MLP(2, [2, 1], activation=ag.tanh)
    return a * b * sum((model([k / 7, 1 - k / 5]) - k / 9) ** 2 for k in range(10))


@pytest.mark.parametrize(
    "function, close",
    [
        (every_kind_of_gate, True),
        (group_that_reads_its_own_output, True),
        (group_that_is_entered_twice, True),
        (lambda a, b: network([3, 3, 1], a, b), "Layer"),
        (lambda a, b: network([11, 6, 1], a, b), False),
        (many_examples, False),
    ],
)
def test_every_part_reads_as_python_would_draw_it_for_other_inputs(visit, function, close):
    def walk(a, b):
        return viz.walkthrough(function(Value(a, "y"), Value(b, "z")), local=True, close=close)

    page = visit(walk(0.3, 0.9))
    type_in(page, y=1.37, z=-0.61)
    expected = drawn_one_by_one(walk(1.37, -0.61))
    assert len(expected) > 1
    for live, drawn in zip(page.evaluate(EVERY_PART), expected, strict=True):
        assert denoised(live) == denoised(drawn)


def unreachable(walk):
    """The gates that no run of clicks shows."""
    found = views.Views(walk._trace, walk._board, shared=True).found
    shown = set()

    def look(view, wires):
        ours = dict(zip(sorted(view.place, key=view.place.get), wires))
        for gate in view.board.circuit.gates:
            shown.update(ours.get(x) for x in gate.output.members if gate.traced)
            for door in view.doors.get(gate, ()):
                look(found[door.view], [wires[at] for at in door.places] or walk._trace.order)

    look(found[0], walk._trace.order)
    return {wire for wire in walk._trace.order if wire.gate} - shown


def test_any_neuron_of_a_wide_network_opens(visit):
    walk = viz.walkthrough(network([16, 16, 1], Value(1.0, "a"), Value(-2.0, "b")))
    assert len(walk.html) < 150_000 and not unreachable(walk)
    page = visit(walk)
    press(page, "End")
    page.locator('.toggle[aria-label^="Look inside neuron 1…16"]').nth(1).press("Enter")
    page.select_option("#trail select", "neuron 11")
    order = viz.trace(network([16, 16, 1], Value(1.0), Value(-2.0))).order
    *_, output = (x for x in order if x.group and x.group.name == "neuron 11" and x.gate)
    assert f"{output.value:.2f}".replace("-", "−") in numbers(page, "value").values()


def test_a_scalar_gpt_opens_down_to_each_multiplication(show):
    walk = viz.walkthrough(recorded_loss(Value, tokens=(3, 1, 2), heads=2, width=6, vocabulary=5))
    assert len(walk.html) < 600_000 and not unreachable(walk)
    page = show(walk)
    assert page.is_visible("#descend")
    for _ in range(6):
        labels = page.locator(".toggle title").all_text_contents()
        wanted = (
            x for word in ("linear", "×", "mlp", "gpt") for x in labels if x.endswith(f" {word}")
        )
        if label := next(wanted, None):
            labelled(page, label).first.press("Enter")
    press(page, "End")
    assert sorted(page.locator("#picture text.gw-symbol").all_text_contents()) == ["×", "⋯"]
    assert "Multiply swaps" in page.text_content("#step .said")


def test_a_long_chain_with_no_groups_is_reached_a_run_at_a_time():
    y = x = Value(0.5)
    for k in range(150):
        y = (y * x).tanh() if k % 7 else y.sin() + x
    assert not unreachable(viz.walkthrough(y))


def test_a_page_that_has_no_more_room_says_so(show, monkeypatch):
    monkeypatch.setattr(views, "MOST_DRAWN", 1)
    page = show(viz.walkthrough(every_kind_of_gate(Value(1.0), Value(2.0)), close=True))
    assert page.locator('.toggle[aria-label^="Look inside"]').count() == 1
    assert "no room" in page.locator('.toggle[aria-disabled="true"]').get_attribute("aria-label")


def test_the_pass_stands_inside_where_it_stands_outside(visit):
    x, w = Value(2.0, "x"), Value(-0.3, "w")
    u = x * 2
    with ag.group("inner"):
        y = (u * w).tanh()
    walk = viz.walkthrough(y * w, close="inner")
    page, titles = visit(walk), []
    for _ in walk.steps:
        page.locator(".toggle").click()
        titles.append((page.text_content("#phase")[0], page.text_content("#count")))
        page.locator('[aria-label="Back out"]').click()
        press(page, "ArrowRight")
    before, between, after = [("F", "1 / 6")] * 3, [("F", "3 / 6")] * 3, [("B", "6 / 6")] * 2
    assert titles == [*before, *between, ("B", "4 / 6"), *after]
    page.locator(".toggle").click()
    assert lines(page)[-1].startswith("∂f/∂w via this part = ")
    assert lines(page)[1].startswith("∂f/∂u = ")


def test_paths_go_through_closed_boxes(visit):
    a = Value(1.0, "a")
    loss = (network([3, 3, 1], a, Value(-2.0, "b")) - 1) ** 2
    page = visit(viz.walkthrough(loss))
    page.click('[title="Paths from a"]')
    assert page.text_content("#routes h2") == "9 paths from a to loss"
    products = page.evaluate("pathsFrom(chosen.wire, visit.stops).paths.map((x) => x.product)")
    every = [route.product for route in viz.paths(loss, a).listed]
    np.testing.assert_allclose(products, every[:8])
    assert len(set(page.locator(".route small").all_text_contents())) == 8


def test_the_modules_of_a_tensor_model_open(show):
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1))
    X = Tensor(np.array([[1.0, 2.0]]))
    walk = viz.walkthrough(model(X).sum(), close="Sequential")
    page = show(walk)
    press(page, "End")
    outer = numbers(page, "gradient")
    page.click(".toggle")
    assert page.text_content("#trail") == "Sequential"
    assert outer["f"] == numbers(page, "gradient")["f"]
    press(page, "Escape")
    assert page.evaluate(EVERY_PART) == drawn_one_by_one(walk)


def test_every_time_step_of_a_tensor_model_is_reached():
    walk = viz.walkthrough(nn.LSTM(8, 16)(Tensor(np.ones((24, 4, 8))))[0].sum())
    found = views.Views(walk._trace, walk._board, shared=False).found
    doors = [door for view in found for doors in view.doors.values() for door in doors]
    assert len(doors) >= 24 and all(door.view for door in doors)


def test_a_fold_holds_all_between_its_inputs_and_outputs():
    walk = viz.walkthrough(network([3, 1], Value(1.0), Value(2.0)), close="Layer")
    held = [gates_in(gate) for gate in walk._board.circuit.gates]
    assert [len(gates) for gates in held] == [6, 1]


@pytest.mark.parametrize("calls", [1, 12])
def test_groups_may_hold_constant_arrays(calls, show):
    p = Tensor([0.25, 0.5], "p")
    loss = sum(nn.binary_cross_entropy(p, np.array([k / 12, 1.0])) for k in range(calls))
    page = show(viz.walkthrough(loss))
    press(page, "End")
    assert numbers(page, "value")["loss"] == f"{loss.item():.2f}"
