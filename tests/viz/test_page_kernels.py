"""The browser computes and writes numbers as Python does."""

import itertools
import json
import math
import random

import mpmath
import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire.viz.lessons.model import shown
from gradwire.viz.lessons.notation import placed
from gradwire.viz.page import web
from gradwire.viz.page.quiz import RULES
from gradwire.viz.page.wiring import Wiring
from gradwire.viz.readers.roots import read
from gradwire.viz.traces.numbers import short, summary

EDGES = [0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 0.3, -1.7, 20.0, -37.0, 1000.0, -1000.0, 1e-200]
EDGES += [math.inf, -math.inf, math.nan]


@pytest.fixture(scope="module")
def run(browser):
    page = browser.new_page()
    scripts = [
        web.source(f"{name}.js") for name in ("kernels", "numbers", "graph", "marking", "inputs")
    ]
    page.add_script_tag(content="\n".join([f"const PAGE = {json.dumps(RULES)};", *scripts]))
    # JSON text crosses much faster than Playwright's own encoding, and `eval` reads NaN.
    yield lambda function, given: page.evaluate(f"({function})({json.dumps(given)})")
    page.close()


def test_every_gate_has_a_kernel_and_nothing_else_has(run):
    assert sorted(run("() => Object.keys(KERNELS)", None)) == sorted(ag.GATES)


@pytest.mark.parametrize("name", ag.GATES)
def test_values_and_gradients_agree_with_python(run, name):
    gate = ag.GATES[name]
    arity = len(gate.derivatives)
    points = list(itertools.product(EDGES if arity < 3 else EDGES[:5] + EDGES[-3:], repeat=arity))
    agrees_with_python(run, lambda *leaves: gate(*leaves) * 3, points)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x.sqrt() ** 2 * y,
        lambda x, y: (1 + x.exp()).log() + y,
        lambda x, y: ag.where(x > 0, x.sqrt(), y * x),
        lambda x, y: x.relu().sqrt() + ag.maximum(x, y).log(),
        lambda x, y: x.log() * 0 + y**0,
        lambda x, y: x.sqrt() * (y > 0),
        lambda x, y: ag.dot([x.log(), 0.0], [y, x.sqrt()], y),
        lambda x, y: x.sqrt() * ag.Value(0.0, requires_grad=False) + y,
    ],
)
def test_only_a_branch_that_is_not_taken_is_an_exact_zero(run, function):
    agrees_with_python(run, function, list(itertools.product(EDGES, repeat=2)))


def agrees_with_python(run, function, points):
    leaves = [ag.Value(0.7) for _ in points[0]]
    reading = read(function(*leaves))
    found = run(
        """([wiring, inputs, points]) => {
          const graph = new Graph(wiring);
          return points.map((point) => {
            graph.write(point.map((x, at) => [inputs[at], x]));
            return [graph.value[graph.root], ...inputs.map((wire) => graph.gradient[wire])];
          }).join(";");
        }""",
        [
            Wiring(reading.trace).data,
            [reading.trace.places[reading.wire_of(x)] for x in leaves],
            points,
        ],
    )
    for point, numbers in zip(points, found.split(";"), strict=True):
        leaves = [ag.Value(x) for x in point]
        root = function(*leaves)
        expected = [root.data, *ag.gradients(root, leaves)]
        got = [float(x) for x in numbers.split(",")]
        np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-305, err_msg=str(point))


def test_the_normal_distribution_keeps_its_tail(run):
    points = np.linspace(-30, 8, 381).tolist()
    found = run("(points) => points.map(KERNELS.normal_cdf)", points)
    np.testing.assert_allclose(found, [float(mpmath.ncdf(x)) for x in points], rtol=1e-12)


@pytest.mark.parametrize("precision", [0, 1, 2, 4, 7, 17])
def test_numbers_read_as_in_python(run, precision):
    rng = random.Random(precision)
    xs = [rng.uniform(-10, 10) * 10.0 ** rng.randint(-8, 7) for _ in range(300)]
    xs += [k / 32 for k in range(-90, 90)]  # exact ties
    xs += [*EDGES, -0.0, 0.001, 0.01, 0.0099999, 99999.999, 1e5, 125000.0, 250000.0, 1e300, 5e-324]
    found = run(
        """([xs, p]) => xs.map((x) =>
          [short(x, p), ...[0, 1, 2].map((place) => placed(shown(x, p), place))].join(" "))""",
        [xs, precision],
    )
    for x, text in zip(xs, found):
        holes = [placed(shown(x, precision), place, False) for place in range(3)]
        assert text.split() == [short(x, precision), *holes], x


def test_bundles_read_as_in_python(run):
    bundles = [[1.0, -0.5], [2.0] * 7, [0.1 * k for k in range(9)], [math.nan] * 8]
    bundles.append([1.0] * 7 + [math.nan])
    bundles.append([1.0, math.nan, -math.inf, 2.0, 2.0, 2.0, 2.0])
    found = run("(all) => all.map((xs) => [summary(xs, 2), shown(xs, 2)])", bundles)
    assert found == [[summary(np.array(xs)), shown(np.array(xs))] for xs in bundles]


def test_numbers_as_people_type_them(run):
    typed = {"−4": -4, " +2. ": 2, ".5": 0.5, "0,25": 0.25, "0,125": 0.125, "-1/4": -0.25}
    typed |= {"1E-3": 0.001, "1e−6": 1e-6, "(-3)": -3, "- 3": -3, "½": 0.5, "－１２": -12}
    typed |= {"-inf": -math.inf, "∞": math.inf}
    typed |= {"12345.678": 12345.678, "1.000": 1, "1,000.5": 1000.5, "1.000,5": 1000.5}
    typed |= {"1,000,000": 1e6, "1 000": 1e3, "1\u202f234,5": 1234.5, "1'000": 1e3}
    assert dict(zip(typed, run("(all) => all.map(parsed)", list(typed)))) == typed
    refused = ["", "x", "1 2", "1,000", "-12,500", "1/1,000", "1.2.3", "1,00,0", "--1"]
    refused += ["1/", "1/0", "0x10", "2²", "5%", "1e999", "1e-999", "1,000,5"]
    assert all(type(words) is str for words in run("(all) => all.map(parsed)", refused))
