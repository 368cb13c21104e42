"""What a picture says: its numbers, symbols and names."""

import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_cases import GALLERY, expression, texts

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.readers.roots import read
from gradwire.viz.traces.numbers import short


def readings(diagram):
    """Each wire as it is painted: its name or its gate, then the numbers above and below it."""
    shown = {(s.role, s.of): s for s in diagram.picture.shapes if hasattr(s, "text")}
    rows = []
    for wire in diagram.circuit.wires:
        value, gradient = shown["value", wire.id], shown["gradient", wire.id]
        assert value.y < gradient.y
        source = shown["symbol", wire.gate.id] if wire.gate else shown["name", wire.id]
        rows.append(f"{source.text} {value.text} {gradient.text}".replace("−", "-"))
    return sorted(rows)


WORKED = {
    "first": "x -2.00 -4.00; y 5.00 -4.00; z -4.00 3.00; + 3.00 -4.00; × -12.00 1.00",
    "neuron": "w0 2.00 -0.20; x0 -1.00 0.39; w1 -3.00 -0.39; x1 -2.00 -0.59; w2 -3.00 0.20; "
    "× -2.00 0.20; × 6.00 0.20; + 4.00 0.20; + 1.00 0.20; ×-1 -1.00 -0.20; exp 0.37 -0.53; "
    "+1 1.37 -0.53; 1/x 0.73 1.00",
    "flow": "x 3.00 -8.00; y -4.00 6.00; z 2.00 2.00; w -1.00 0.00; × -12.00 2.00; "
    "max 2.00 2.00; + -10.00 2.00; ×2 -20.00 1.00",
}


@pytest.mark.parametrize("name", WORKED)
def test_worked_circuits(name):
    assert readings(GALLERY[name]()) == sorted(WORKED[name].split("; "))


def test_branches_show_shares_and_the_trunk_their_sum():
    diagram = GALLERY["forks"]()
    x, y = sorted(diagram.circuit.inputs, key=lambda wire: wire.name)
    assert (x.gradient, y.gradient) == pytest.approx((2.059569795572165, 1.5922327514838093))
    shares = [s for s in diagram.picture.shapes if s.role == "gradient" and "share" in s.classes]
    assert sorted(s.text for s in shares if s.data["wire"] == x.id) == ["0.51", "1.58", "−0.04"]
    assert any(shape.role == "fork" for shape in diagram.picture.shapes)


def test_a_plus_a_has_two_wires():
    a = Value(3.0)
    diagram = viz.draw(a + a)
    assert sum(shape.role == "branch" for shape in diagram.picture.shapes) == 2
    assert sorted(texts(diagram, "gradient")) == ["1.00", "1.00", "1.00", "2.00"]


@pytest.mark.parametrize("seed", range(30))
def test_shares_add_up_whatever_is_closed(seed):
    root = expression(seed, gates=10 + 2 * seed, groups=True, extreme=False)
    reading = read(root)
    node_of = {wire: node for node, wire in reading.wires.items()}
    for options in {}, {"open": True}, {"close": True}, {"close": "inner"} if seed > 5 else {}:
        for wire in viz.draw(reading.trace, **options).circuit.wires:
            if not wire.partial:
                nodes = [node_of[member] for member in wire.members]
                assert np.ravel(wire.gradient) == pytest.approx(ag.gradients(root, nodes))
            if wire.branches:
                assert sum(b.share for b in wire.branches) == pytest.approx(wire.gradient)


def test_an_output_that_its_closed_group_also_reads():
    x = Value(3.0)
    with ag.group("both"):
        square = x**2
        cube = square * x
    with ag.group("sum"):
        f = 10 * square + cube
    diagram = viz.draw(f, close=True)
    gradients = {wire.name: wire.gradient for wire in diagram.circuit.wires}
    assert gradients == {"x": 10 * 6 + 1 * 27, "square": 10, "cube": 1, "f": 1}
    assert "both uses square as well as passing it on" in texts(diagram, "note")[0]


def test_gradients_are_right_before_backward_and_after_two():
    x = Value(2.0)
    y = x * 3
    before = viz.draw(y).svg
    assert x.grad == 0
    y.backward()
    y.backward()
    assert viz.draw(y).svg == before
    assert "6.00" in texts(viz.draw(y, gradients="stored"), "gradient")
    assert texts(viz.draw(y, gradients=False), "gradient") == []


def test_numbers_are_those_that_the_forward_pass_saw():
    x = Value(3.0)
    y = x * x
    x.data = 10.0
    assert "x 3.00 6.00" in readings(viz.draw(y))


def test_upstream_gradient():
    x = Tensor([1.0, 2.0])
    assert "Pass upstream=" in texts(viz.draw(x * 3), "note")[0]
    shown = texts(viz.draw(x * 3, upstream=[1, 10]), "gradient")
    assert sorted(shown) == ["1.00", "10.00", "3.00", "30.00"]


def test_a_lone_leaf_and_an_unrecorded_result():
    x = Value(2.0)
    assert readings(viz.draw(x)) == ["x 2.00 1.00"]
    with ag.no_grad():
        y = x * 2
    assert "no_grad" in texts(viz.draw(y), "note")[0]


def test_local_derivatives_and_widths():
    diagram = GALLERY["flow"]()
    locals_ = ["∂=0.00", "∂=1.00", "∂=1.00", "∂=1.00", "∂=2.00", "∂=3.00", "∂=−4.00"]
    assert sorted(texts(diagram, "local")) == locals_
    width = {shape.of: shape.width for shape in diagram.picture.shapes if shape.role == "wire"}
    x, y, z, w = (width[wire.id] for wire in diagram.circuit.inputs)
    assert x > y > z > w > 0


@given(st.floats(), st.integers(0, 8))
def test_a_number_never_lies_about_zero_or_sign(x, precision):
    text = short(x, precision)
    shown = float(text.replace("−", "-"))
    assert math.isnan(x) or (np.sign(shown) == np.sign(x) and text.startswith("−") == (x < 0))
    assert len(text) <= precision + 9


def test_small_gradients_and_precision():
    assert "1e−6" in texts(viz.draw(Value(1.0) * 1e-6), "gradient")
    assert "0.731059" in texts(GALLERY["neuron"](precision=6), "value")


@pytest.mark.parametrize(
    ("make", "at", "born"),
    [
        (lambda x: ag.exp(x) * 2 + 1, 1000.0, ["exp"]),
        (lambda x: ag.log(x - 1) + 1, 0.0, ["log"]),
        (lambda x: ag.sqrt(x * 2) + 1, 0.0, ["√"]),  # going back
        (lambda x: x**0.5 + 1, -1.0, ["x^0.5"]),
        (lambda x: x * x, 3.0, []),
    ],
)
def test_the_gate_where_trouble_is_born_stands_out(make, at, born):
    diagram = viz.draw(make(Value(at)))
    marked = {shape.of for shape in diagram.picture.shapes if "trouble" in shape.classes}
    assert [gate.symbol for gate in diagram.circuit.gates if gate.id in marked] == born


def test_constants_fold_into_their_gates_in_order():
    x = Value(2.0)
    spelt = {"−3": x - 3, "3−x": 3 - x, "÷4": x / 4, "4/x": 4 / x, "x³": x**3, "3^x": 3**x}
    assert {texts(viz.draw(y), "symbol")[0]: y for y in spelt.values()}.keys() == spelt.keys()


def test_names_come_from_labels_then_variables():
    w, held = [Value(1.0), Value(2.0)], {"bias": Value(3.0)}
    x = Value(4.0, label="θ")
    for p in w:  # leaves p holding w[1]
        p.grad = 0.0
    out = w[0] * w[1] + held["bias"] * x
    assert set(texts(viz.draw(out), "name")) == {"w[0]", "w[1]", "held['bias']", "θ", "out"}
    assert set(texts(viz.draw(out, names={out: "f"}), "name")) == {"θ", "f"}


def test_a_dot_gate_opens_into_products_and_a_sum():
    random.seed(0)
    diagram = viz.draw(nn.Neuron(2, activation="tanh")([Value(1.0), Value(2.0)]))
    assert sorted(texts(diagram, "symbol")) == ["+", "tanh", "×", "×"]
    assert sorted(texts(diagram, "name")) == ["b", "w0", "w1"]


def test_small_tensors_show_their_numbers():
    diagram = GALLERY["matrices"]()
    assert {"2×2", "2×1"} <= set(texts(diagram, "shape"))
    assert {"0.09", "0.18", "0.10", "0.21", "−0.11", "0.64"} <= set(texts(diagram, "gradient"))


@pytest.mark.parametrize(
    ("shape", "shades", "values"),
    [
        ((1, 1), 0, ["1.00"]),
        ((5, 10), 100, ["1.00…50.00"]),
        ((100, 100), 0, ["1.00…10000.00"]),
        ((2, 3, 4), 0, ["1.00…24.00"]),
        ((0, 3), 0, ["empty"]),
    ],
)
def test_a_tensor_is_a_number_a_heat_map_or_a_range(shape, shades, values):
    x = Tensor(1.0 + np.arange(math.prod(shape)).reshape(shape))
    diagram = viz.draw(x.sum())
    mine = [s for s in diagram.picture.shapes if s.of == diagram.circuit.inputs[0].id]
    assert sum("element" in s.classes for s in mine) == shades
    assert [s.text for s in mine if s.role == "value" and hasattr(s, "text")] == values


def test_the_graph_of_a_gradient_draws():
    x = Value(2.0)
    (slope,) = ag.gradients(x**3, [x], create_graph=True)
    assert "x 2.00 12.00" in readings(viz.draw(slope))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"direction": "up"}, '"LR"'),
        ({"precision": -1}, "0 to 17"),
        ({"precision": 2.5}, "0 to 17"),
        ({"theme": "pink"}, '"dark"'),
        ({"gradients": "yes"}, '"stored"'),
        ({"open": "layer"}, "ag.group"),
    ],
)
def test_bad_options_name_the_remedy(options, words):
    with pytest.raises(ValueError, match=words):
        viz.draw(Value(1.0) + 1, **options)


@pytest.mark.parametrize(("root", "words"), [(3.0, "Value"), ([Value(1.0)], "pick one")])
def test_only_a_node_can_be_drawn(root, words):
    with pytest.raises(TypeError, match=words):
        viz.draw(root)
