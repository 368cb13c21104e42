"""The checks of notebooks 1 to 3: single circuits."""

import math
from typing import Any

import numpy as np

from .. import autograd as ag
from .answers import Function, exercise, expect, expect_number, gradient, one_number, unpack

POINTS = [(0.5, -1.5), (2.0, 0.25), (-1.0, -0.75)]


@exercise("1.1")
def by_pencil(by_x: Any, by_y: Any, by_z: Any) -> None:
    x, y, z = gradient(lambda x, y, z: (x - y) * z, 4, 1, -2)
    expect_number(by_x, x, "∂f/∂x", "Find ∂f/∂q for q = x − y first. How far does x move q?")
    expect_number(by_y, y, "∂f/∂y", "When y goes up, which way does q = x − y go?")
    expect_number(by_z, z, "∂f/∂z", "In a product, the slope for one factor is the other factor.")


@exercise("1.2")
def central_difference(slope: Function) -> None:
    hint = "Take f at x + h and at x − h. How far apart are those two points?"
    for x, h in [(2.0, 0.1), (-1.0, 0.5)]:
        what, right = f"the slope of x³ at {x} with h = {h}", 3 * x**2 + h**2
        slips = [(right * h**2, "`/ 2 * h` divides by 2 and then multiplies by h. Add brackets.")]
        expect(slope(lambda x: x**3, x, h), right, what, hint, slips=slips)
    expect(slope(math.sin, 1.0, 1e-5), math.cos(1), "the slope of sin at 1", hint)


@exercise("1.3")
def one_step(step: Function) -> None:
    hint = "Each input moves against its own gradient, by `rate` times that gradient."
    for *point, rate in [(-2.0, 5.0, -4.0, 0.01), (1.0, 2.0, 5.0, 0.5)]:
        move = rate * np.array(gradient(lambda x, y, z: (x + y) * z, *point))
        slips = [
            (point, "Nothing moved. Each .grad is 0 until you call backward() on the output."),
            (point + move, "That is uphill. Subtract, to move against the gradient."),
        ]
        what = f"step_down{(*point, rate)}"
        expect(step(*point, rate), point - move, what, hint, slips=slips, plain=True)


@exercise("2.1")
def patterns(by_a: Any, by_b: Any, by_c: Any) -> None:
    a, b, c = gradient(lambda a, b, c: ag.maximum(a, b) * c + a, 3, 1, -2)
    expect_number(by_a, a, "∂f/∂a", "a is used twice, so add the shares of its two branches.")
    expect_number(by_b, b, "∂f/∂b", "Which input did the max choose?")
    expect_number(by_c, c, "∂f/∂c", "A multiply gives each input the value of the other.")


@exercise("2.2")
def backward_rules(multiply: Function, maximum: Function) -> None:
    # Either input wins with either sign, and by less than 1.
    pairs = [(3.0, -4.0), (-1.0, 5.0), (1.5, 1.75), (-0.25, -0.5), (2.0, 2.0), (0.0, 0.0)]
    for rule, gate, name, hint in [
        (multiply, lambda a, b: a * b, "multiply", "Each gets upstream times the other input."),
        (maximum, ag.maximum, "max", "The larger gets all of upstream, and a tie splits it."),
    ]:
        for a, b in pairs:
            for upstream in (3.0, -0.5):
                right = upstream * np.array(gradient(gate, a, b))
                slips = [(np.floor(right), "`//` rounds down. Divide with `/`.")]
                what = f"{name}_backward{a, b, upstream}"
                expect(rule(a, b, upstream), right, what, hint, slips=slips)


@exercise("2.3")
def design(x: Any, y: Any, z: Any) -> None:
    point = map(one_number, (x, y, z), "xyz")
    slopes = gradient(lambda x, y, z: x * y + ag.maximum(x, z), *point)
    hint = "Start from ∂f/∂y. Then decide who must win the max, and make x's branches cancel."
    expect(slopes, [0, 3, 0], "the gradient at your point", hint)


@exercise("3.1")
def tanh_from_its_output(slope: Function) -> None:
    for x in (0.5, -2.0, 0.0):
        out = math.tanh(x)
        hint = "Find the slope in terms of σ, then σ in terms of `out`."
        slips = [(1 - math.tanh(out) ** 2, "`out` is tanh(x) already.")]
        expect(slope(out), ag.grad(ag.tanh)(x), f"tanh_slope({out:.4f})", hint, slips=slips)


@exercise("3.2")
def staged(function: Function) -> None:
    def formula(x: Any, y: Any) -> Any:
        return ag.sigmoid(x * y) * (x + y)

    for x, y in POINTS:
        f, *slopes = unpack(function(x, y), "f", "d_x", "d_y")
        expect(f, formula(x, y), f"f at {x, y}", "Leave the forward pass as it was.")
        for name, got, right in zip("xy", slopes, gradient(formula, x, y)):
            hint = f"{name} reaches f twice: through the product and through the sum."
            expect(got, right, f"d_{name} at {x, y}", hint)


@exercise("3.3")
def two_inputs(by_a: Function, by_b: Function) -> None:
    hint = "Differentiate out² = a² + b² on both sides."
    for a, b in [(3.0, 4.0), *POINTS]:
        out, slopes = math.hypot(a, b), gradient(lambda a, b: ag.sqrt(a**2 + b**2), a, b)
        for name, rule, right in zip("ab", (by_a, by_b), slopes):
            expect(rule(a, b, out), right, f"by_{name}({a}, {b}, {out:.4g})", hint)
