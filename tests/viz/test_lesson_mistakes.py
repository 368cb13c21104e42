"""Each replayed mistake gives what faulty code gives, and just its wrong numbers are marked."""

import xml.etree.ElementTree as ET

import pytest

from gradwire import viz
from gradwire.autograd import Value
from gradwire.autograd.backward import topological_order


def by_name(found, name):
    mistake, wires = found[name], found.circuit.wires
    got = {wire.name: mistake.numbers[wire.id] for wire in wires}
    return got, {wire.name for wire in wires if wire.id in mistake.wrong}


def test_a_worked_case():
    found = viz.mistakes(viz.formula("q = x*y; f = q + q*z", x=2, y=-3, z=4))
    for name, x, wrong in ("overwrite", -12, "qxy"), ("order", -3, "xy"), ("zero_grad", -30, "xyz"):
        got, marked = by_name(found, name)
        assert (got["x"], marked) == (x, set(wrong))
    assert "leaves q too early" in found["order"].story
    assert "∂f/∂x −15 −12 wrong" in " ".join(str(found).split())


def overwrite(root):
    root.grad = 1.0
    for node in reversed(topological_order(root)):
        for index, operand in enumerate(node.inputs):
            operand.grad = node.local(index) * node.grad


def dive(root, step):
    def visit(node):
        if node not in visited:
            visited.add(node)
            node._backward()
            for operand in node._prev[::step]:
                visit(operand)

    visited, root.grad = set(), 1.0
    visit(root)


@pytest.mark.parametrize("seed", range(20))
def test_against_faulty_code(seed):
    def run(name, code):
        root = viz.exercise(seed, size=7)
        found = viz.mistakes(root)
        code(root, found[name])
        for wire in found.circuit.wires:
            left = topological_order(root)[int(wire.id[1:])].grad
            assert found[name].numbers[wire.id] == left
            assert (wire.id in found[name].wrong) == (left != wire.gradient)

    run("overwrite", lambda root, _: overwrite(root))
    run("order", lambda root, mistake: dive(root, 1 if "left" in mistake.story else -1))
    run("zero_grad", lambda root, _: (root.backward(), root.backward()))


def test_a_tree_hides_two_of_them():
    found = viz.mistakes(viz.formula("(x+y)*z", x=-2, y=5, z=-4))
    assert [bool(mistake.wrong) for mistake in found] == [False, False, True]
    assert "no value is used twice" in str(found)


def test_a_nan_that_is_right_is_not_marked():
    assert not viz.mistakes(viz.formula("x^0.5", x=-1))["overwrite"].wrong


def test_the_picture_marks_the_wrong_numbers(tmp_path):
    x = Value(3.0, "</svg>")
    found = viz.mistakes(x * x + x)
    texts = list(ET.fromstring(found.diagram("overwrite").svg).iterfind(".//{*}text"))
    assert [text.text for text in texts if "wrong" in text.get("class")] == ["3.00"]
    assert {"7.00", "</svg>", "The right answer"} <= {text.text for text in texts}
    assert found.save(tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    assert "<img" in found._repr_html_()
    assert found.circuit.inputs[0].gradient == 7


def test_refusals():
    y = Value(1.0)
    with pytest.raises(KeyError, match="overwrite, order, zero_grad"):
        viz.mistakes(y)["typo"]
    for _ in range(400):
        y = -y
    with pytest.raises(ValueError, match="up to 300"):
        viz.mistakes(y)
