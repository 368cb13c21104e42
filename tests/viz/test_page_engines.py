"""Pages of circuits that were not computed with gradwire's own Values."""

import math

from optional import needs
from page_checks import lines, numbers, press, show, type_in, visible  # noqa: F401

from gradwire import viz
from gradwire.viz.traces.operations import Operation
from gradwire.viz.traces.trace import Trace, TracedWire

# ruff: noqa: F811


class Mine:
    """A student's engine that assigns where it should add."""

    def __init__(self, data, children=(), op=""):
        self.data, self.grad, self._prev, self._op = data, 0.0, children, op
        self._backward = lambda: None

    def __add__(self, other):
        return self._gate(other, self.data + other.data, "+", 1.0, 1.0)

    def __mul__(self, other):
        return self._gate(other, self.data * other.data, "*", other.data, self.data)

    def _gate(self, other, data, op, left, right):
        out = Mine(data, (self, other), op)

        def backward():
            self.grad, other.grad = left * out.grad, right * out.grad

        out._backward = backward
        return out


def test_a_students_wrong_gradient_appears_with_the_right_one_until_an_input_changes(show):
    x, y = Mine(3.0), Mine(4.0)
    q = x * y
    f = q + x
    f.grad = 1.0
    f._backward(), q._backward()
    page = show(viz.walkthrough(f))
    assert visible(page, "theirs") == []
    press(page, "End")
    assert numbers(page, "gradient")["x"] == "5.00" and "4.00" in numbers(page, "theirs")["x"]
    assert "your engine has 4" in lines(page)[-1]
    type_in(page, y=10)
    assert "your engine" not in page.text_content("#step")
    assert numbers(page, "gradient")["x"] == "11.00" and visible(page, "theirs") == []
    page.click("#reset")
    assert len(visible(page, "theirs")) == 1


def test_scalar_pytorch_is_live_and_a_detached_wire_passes_no_gradient(show):
    torch = needs("torch")
    x, w = (torch.tensor(number, requires_grad=True) for number in (0.3, 2.0))
    with viz.record():
        f = torch.tanh(w * x) + x * w.detach()
    page = show(viz.walkthrough(f))
    press(page, "End")
    type_in(page, x=0.5, w=-1)
    slope = 1 - math.tanh(-0.5) ** 2
    expected = {"w": f"{0.5 * slope:.2f}", "x": f"−{slope + 1:.2f}"}
    assert expected.items() <= numbers(page, "gradient").items()


def test_an_operation_that_nobody_knows_keeps_its_numbers(show):
    x = TracedWire("x", 2.0, 7.0)
    f = TracedWire("f", 5.0, 1.0, Operation("mystery", "?"), (x,), (2.0,), (7.0,))
    walk = viz.walkthrough(Trace([x, f]))
    page = show(walk)
    for step in walk.steps:
        assert lines(page) == [line.text for line in step.lines]
        press(page, "ArrowRight")
    assert "“mystery”" in page.text_content("#notices") and not page.is_visible("#controls")
    assert numbers(page, "gradient") == {"x": "7.00", "f": "1.00"}
