"""Live inputs, paths, the nudge and descent."""

import math
import random

import pytest
from page_checks import (  # noqa: F401
    ADD_MULTIPLY,
    FORKS,
    MAX_ROUTES,
    firefox,
    labelled,
    lines,
    numbers,
    press,
    show,
    type_in,
    visible,
    visit,
)

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Value

# ruff: noqa: F811


def test_a_max_gate_reroutes(visit):
    page = visit(MAX_ROUTES)
    press(page, "End")
    press(page, "ArrowLeft")
    for w, gradients, words in [
        (-1, ("2.00", "0.00"), "z is larger"),
        (7, ("0.00", "2.00"), "w is larger"),
        (2, ("1.00", "1.00"), "tie"),
    ]:
        type_in(page, w=w)
        assert tuple(numbers(page, "gradient")[name] for name in "zw") == gradients
        assert words in page.text_content("#step .said")


def test_drag_slide_and_reset(visit):
    page = visit(ADD_MULTIPLY)
    press(page, "End")
    box = page.locator("[data-input=z]").bounding_box()
    x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 80, y, steps=4)
    page.mouse.up()
    assert (numbers(page, "value")["f"], numbers(page, "gradient")["x"]) == ("−6.00", "−2.00")
    assert labelled(page, "z").input_value() == "-2"
    labelled(page, "Slide x").press("ArrowRight")
    assert numbers(page, "value")["q"] == "3.05"
    page.click("#reset")
    assert numbers(page, "value")["f"] == "−12.00"


@pytest.mark.parametrize(
    "typed, words", [("two", "Type a number"), ("1,000", "1000 or 1.000"), ("1e999", "1e308")]
)
def test_what_cannot_be_read_changes_nothing_and_says_why(visit, typed, words):
    page = visit(ADD_MULTIPLY)
    field = labelled(page, "x")
    field.evaluate("(x) => (x.focus(), x.select())")
    for key in typed:
        press(page, key)
    press(page, "Tab")
    assert (field.get_attribute("aria-invalid"), field.input_value()) == ("true", typed)
    assert words in page.text_content("#descended") and numbers(page, "value")["x"] == "−2.00"
    page.click("#reset")
    assert (field.get_attribute("aria-invalid"), field.input_value()) == ("false", "-2")


def test_a_field_holds_the_number_that_is_used(visit):
    page = visit("x + y + z; x=12345.678 y=1 z=2")
    press(page, "End")
    type_in(page, y="0.123456789012", z="1,234.5")
    assert [labelled(page, x).input_value() for x in "xy"] == ["12345.678", "0.123456789012"]
    assert numbers(page, "value")["f"] == "13580.30"


def test_a_slider_keeps_its_range(visit):
    page = visit("(b + w - 0.01)^2; b=0 w=0.004")
    page.click("#descend")
    assert [labelled(page, f"Slide {name}").get_attribute("max") for name in "bw"] == ["5", "5"]


def test_the_gate_where_a_nan_is_born_stands_out(visit):
    page = visit("log(x) + 1; x=2")
    press(page, "End")
    assert page.locator(".born").count() == 0
    type_in(page, x=-1)
    assert numbers(page, "value")["f"] == "nan"
    born = page.locator(".born").get_attribute("data-of")
    assert dict(visible(page, "symbol"))[born] == "log"


@pytest.mark.parametrize("seed", range(4))
def test_cards_of_random_circuits_follow_the_inputs(visit, seed):
    root = viz.exercise(seed, size=6, gates="+ - * / max relu ^")
    page, rng = visit(viz.walkthrough(root)), random.Random(seed)
    typed = {
        x: round(rng.uniform(-3, 3), 3) for x in page.locator("#inputs button").all_text_contents()
    }
    type_in(page, **typed)

    def again(node, made={}):  # noqa: B006
        if node not in made:
            operands = [x if y is None else again(y) for x, y in zip(node.seen, node.inputs)]
            made[node] = node.gate(*operands) if node.gate else Value(typed[node.label])
            made[node].label = node.label
        return made[node]

    for step in viz.explain(again(root)).steps:
        assert lines(page) == list(map(str, step.lines))
        assert page.text_content("#step .said") == str(step.sentence)
        press(page, "ArrowRight")


def test_paths_add_up_and_the_nudge_is_predicted(visit):
    def f(x, y=-4):
        return (x + 1 / (1 + math.exp(-y))) / (1 / (1 + math.exp(-x)) + (x + y) ** 2)

    page = visit(FORKS)
    page.locator("[data-input=x]").first.click()
    assert page.text_content("#routes h2") == "3 paths from x to f"
    assert page.text_content(".total") == "∂f/∂x = 0.51 + (−0.04) + 1.58 = 2.06"
    all_lit = page.locator("#picture path[data-tone]").count()
    page.locator(".route").first.focus()
    assert 0 < page.locator("#picture path[data-tone]").count() < all_lit
    page.select_option("#nudge", "0.01")
    assert page.text_content("#predicted") == "+0.0206"
    assert page.text_content("#real") == f"{f(3.01) - f(3):+.4}"


def test_paths_are_counted_and_not_all_listed(visit):
    y = x = Value(1.0, "x")
    for _ in range(30):
        y = y + y
    page = visit(viz.walkthrough(y - x))
    page.click("#mode-paths")
    assert page.text_content("#routes h2").startswith("1,073,741,825 paths")
    assert len(set(page.locator(".route small").all_text_contents())) == 8


def test_a_branch_that_is_not_taken_has_a_path_of_zero(visit):
    x = Value(-4.0, "x")
    page = visit(viz.walkthrough(ag.where(x > 0, x.sqrt(), 2 * x)))
    page.click("#mode-paths")
    assert page.text_content(".total").endswith(" = 2") and "nan" not in page.text_content(".total")


def test_descent_moves_each_input_against_its_gradient(visit):
    page = visit(ADD_MULTIPLY)
    page.click("#descend")
    assert [numbers(page, "value")[x] for x in "xyzf"] == ["−1.60", "5.40", "−4.30", "−16.34"]
    assert page.text_content("#descended").startswith("f fell from −12 to −16.34")
    page.fill("#rate", "fast")
    page.click("#descend")
    assert "must be a number" in page.text_content("#descended")
    assert numbers(page, "value")["x"] == "−1.60"


def test_descent_on_a_network_takes_its_rate(visit):
    loss = viz.formula("y = σ(w*x + b); E = (y - 1)^2; x=1 w=0.3 b=0.1; data x")
    page = visit(viz.walkthrough(viz.network(loss, rate=0.75)))
    assert page.input_value("#rate") == "0.75"


def test_descent_on_a_model_leaves_its_data_alone(visit):
    neuron, x = nn.Neuron(1, nonlin=False), Value(2.0, "x")
    neuron.w[0].data = 1.5
    page = visit(viz.walkthrough(neuron([x]) ** 2))
    page.click("#descend")
    assert [numbers(page, "value")[name] for name in ("x", "w0", "b")] == ["2.00", "0.30", "−0.60"]


def test_data_can_be_changed_but_descent_leaves_it(visit):
    w, x = Value(1.5, "w"), Value(2.0, "x", requires_grad=False)
    page = visit(viz.walkthrough((w * x) ** 2))
    type_in(page, x=1)
    page.click("#descend")
    assert [numbers(page, "value")[name] for name in "wx"] == ["1.20", "1.00"]
    assert "x" not in numbers(page, "gradient")


def test_named_stages_are_live(visit):
    stages = "n = w*x + b; o = σ(n); E = (1 - o)^2 / 2; b=0.3 x=0.5 "
    page = visit(viz.walkthrough(viz.formula(stages + "w=2"), detail="names"))
    type_in(page, w=-1.3)
    for step in viz.explain(viz.formula(stages + "w=-1.3"), detail="names").steps:
        assert lines(page) == list(map(str, step.lines))
        press(page, "ArrowRight")
    assert page.locator("#picture .gw-gate").count() == 3


@pytest.mark.parametrize("name", ["cube", "exp"])
def test_a_users_gate_fixes_the_inputs_and_says_why(visit, name):
    cube = ag.Gate(name, "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])
    page = visit(viz.walkthrough(cube(Value(2.0, "x"))))
    assert f"“{name}” is written in Python" in page.text_content("#notices")
    assert not page.is_visible("#controls")
    page.click("[data-input=x]")
    assert page.text_content(".total") == "∂f/∂x = 12" and page.locator(".route").count() == 1


def test_data_changed_during_the_pass_fixes_the_inputs_and_after_it_does_not(visit):
    x = Value(3.0)
    y = x * x
    x.data = 10.0
    page = visit(viz.walkthrough(y))
    press(page, "End")
    assert page.is_visible("#controls") and numbers(page, "gradient")["x"] == "6.00"
    page = visit(viz.walkthrough(y * x))
    press(page, "End")
    assert "in the middle" in page.text_content("#notices")
    assert numbers(page, "gradient")["x"] == "69.00"


def test_the_page_says_when_python_chose_a_branch(visit):
    x, y = Value(3.0), Value(3.0)
    assert "only the branch" in visit(viz.walkthrough(x * 2 if x > 0 else -x)).text_content(
        "#notices"
    )
    assert visit(viz.walkthrough(ag.where(y > 0, y * 2, -y))).text_content("#notices") == ""
