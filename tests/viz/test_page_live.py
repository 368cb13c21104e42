"""Live inputs, paths, the nudge and descent."""

import math
import random
import re

import pytest
from page_checks import (
    ADD_MULTIPLY,
    FORKS,
    MAX_ROUTES,
    lines,
    numbers,
    press,
    show,  # noqa: F401
    type_in,
    visible,
)

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Value

# ruff: noqa: F811

EVERY_VIEW = """async (inputs) => {
  const views = [DATA.views[0], ...(await expanded(DATA.others))];
  for (const { name, value } of views[0].inputs) {
    if (name in inputs) machine.write([[value, inputs[name]]]);
  }
  const texts = (holder) => [...holder.querySelectorAll("text")].map((text) => text.textContent);
  return views.map((view) => {
    const drawn = html("div");
    mount(drawn, view.svg);
    openView(view);
    return { live: texts(byId("picture")), drawn: texts(drawn) };
  });
}"""


def test_a_max_gate_reroutes(show):
    page = show(MAX_ROUTES)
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


def test_drag_slide_and_reset(show):
    page = show(ADD_MULTIPLY)
    press(page, "End")
    page.hover("[data-input=z]")
    box = page.locator("[data-input=z]").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 80, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    assert (numbers(page, "value")["f"], numbers(page, "gradient")["x"]) == ("−6.00", "−2.00")
    assert page.get_by_label("z", exact=True).input_value() == "-2"
    page.get_by_label("Slide x").press("ArrowRight")
    assert numbers(page, "value")["q"] == "3.05"
    page.click("#reset")
    assert numbers(page, "value")["f"] == "−12.00"


def test_what_is_not_a_number_changes_nothing(show):
    page = show(ADD_MULTIPLY)
    field = page.get_by_label("x", exact=True)
    field.fill("two")
    assert field.get_attribute("aria-invalid") == "true"
    field.blur()
    assert (field.input_value(), numbers(page, "value")["x"]) == ("-2", "−2.00")


def test_the_gate_where_a_nan_is_born_stands_out(show):
    page = show("log(x) + 1; x=2")
    press(page, "End")
    assert page.locator(".born").count() == 0
    type_in(page, x=-1)
    assert numbers(page, "value")["f"] == "nan"
    born = page.locator(".born").get_attribute("data-of")
    assert dict(visible(page, "symbol"))[born] == "log"


def denoised(texts):
    """What is left where terms cancel depends on the last bit of exp."""
    return [re.sub(r"−?[\d.]+e−1[5-9]$", "0.00", text) for text in texts]


def every_kind_of_gate(a, b):
    scores = ag.softmax([a * b, ag.clip(a, -1, b), a.gelu()])
    return ag.where(a > b, scores[0].log(), ag.dot([a, 2.0, b], [b, 3.0, scores[1]], a)) / (
        b**2 + 1
    )


def small_network(a, b):
    random.seed(1)
    return nn.MLP(2, [3, 1], activation=ag.tanh)([a, b])


def wide_network(a, b):
    random.seed(2)
    return nn.MLP(2, [16, 16, 1], activation=ag.tanh)([a, b])


def group_that_reads_its_own_output(a, b):
    with ag.group("cell"):
        c = a * b
        h = c.tanh() * a
    return h * c + c


@pytest.mark.parametrize(
    "function", [every_kind_of_gate, small_network, wide_network, group_that_reads_its_own_output]
)
def test_every_view_reads_as_python_would_draw_it_for_other_inputs(show, function):
    def views(a, b, /, **typed):
        page = show(viz.walkthrough(function(Value(a, "a"), Value(b, "b")), local=True))
        assert page.is_visible("#controls")
        return page.evaluate(EVERY_VIEW, typed)

    changed, fresh = views(0.3, 0.9, a=1.37, b=-0.61), views(1.37, -0.61)
    assert len(changed) > 1 and changed[0]["live"] != changed[0]["drawn"]
    for view, expected in zip(changed, fresh, strict=True):
        assert expected["live"] == expected["drawn"]
        assert denoised(view["live"]) == denoised(expected["drawn"])


@pytest.mark.parametrize("seed", range(4))
def test_cards_of_random_circuits_follow_the_inputs(show, seed):
    root = viz.exercise(seed, size=6, gates="+ - * / max relu ^")
    page, rng = show(viz.walkthrough(root)), random.Random(seed)
    typed = {
        x: round(rng.uniform(-3, 3), 3) for x in page.locator("#inputs button").all_inner_texts()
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


def test_paths_add_up_and_the_nudge_is_predicted(show):
    def f(x, y=-4):
        return (x + 1 / (1 + math.exp(-y))) / (1 / (1 + math.exp(-x)) + (x + y) ** 2)

    page = show(FORKS)
    page.locator("[data-input=x]").first.click()
    assert page.text_content("#routes h2") == "3 paths from x to f"
    assert page.text_content(".total") == "∂f/∂x = 0.51 + (−0.04) + 1.58 = 2.06"
    all_lit = page.locator("#picture path[data-tone]").count()
    page.locator(".route").first.focus()
    assert 0 < page.locator("#picture path[data-tone]").count() < all_lit
    page.select_option("#nudge", "0.01")
    assert page.text_content("#predicted") == "+0.0206"
    assert page.text_content("#real") == f"{f(3.01) - f(3):+.4}"


def test_paths_are_counted_and_not_all_listed(show):
    y = x = Value(1.0, "x")
    for _ in range(30):
        y = y + y
    page = show(viz.walkthrough(y - x))
    page.click("#mode-paths")
    assert page.text_content("#routes h2").startswith("1,073,741,825 paths")
    assert page.locator(".route").count() == 8


def test_descent_moves_each_input_against_its_gradient(show):
    page = show(ADD_MULTIPLY)
    page.click("#descend")
    assert [numbers(page, "value")[x] for x in "xyzf"] == ["−1.60", "5.40", "−4.30", "−16.34"]
    assert page.text_content("#descended").startswith("f fell from −12 to −16.34")
    page.fill("#rate", "fast")
    page.click("#descend")
    assert "must be a number" in page.text_content("#descended")
    assert numbers(page, "value")["x"] == "−1.60"


def test_descent_on_a_model_leaves_its_data_alone(show):
    neuron, x = nn.Neuron(1, nonlin=False), Value(2.0, "x")
    neuron.w[0].data = 1.5
    page = show(viz.walkthrough(neuron([x]) ** 2))
    page.click("#descend")
    assert [numbers(page, "value")[name] for name in ("x", "w0", "b")] == ["2.00", "0.30", "−0.60"]


@pytest.mark.parametrize("name", ["cube", "exp"])
def test_a_users_gate_fixes_the_inputs_and_says_why(show, name):
    cube = ag.Gate(name, "x³", lambda x: x**3, derivatives=[lambda x, out: 3 * x**2])
    page = show(viz.walkthrough(cube(Value(2.0, "x"))))
    assert f"“{name}” is written in Python" in page.text_content("#notices")
    assert not page.is_visible("#controls")
    page.click("[data-input=x]")
    assert page.text_content(".total") == "∂f/∂x = 12"


def test_data_changed_during_the_pass_fixes_the_inputs_and_after_it_does_not(show):
    x = Value(3.0)
    y = x * x
    x.data = 10.0
    page = show(viz.walkthrough(y))
    press(page, "End")
    assert page.is_visible("#controls") and numbers(page, "gradient")["x"] == "6.00"
    page = show(viz.walkthrough(y * x))
    press(page, "End")
    assert "in the middle" in page.text_content("#notices")
    assert numbers(page, "gradient")["x"] == "69.00"


def test_the_page_says_when_python_chose_a_branch(show):
    x, y = Value(3.0), Value(3.0)
    assert "only the branch" in show(viz.walkthrough(x * 2 if x > 0 else -x)).inner_text("#notices")
    assert show(viz.walkthrough(ag.where(y > 0, y * 2, -y))).text_content("#notices") == ""
