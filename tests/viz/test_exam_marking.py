"""What is marked right, what is not, and that the browser marks as Python does."""

import json
import math
import random
import subprocess

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.exams.answer_key import key_in
from gradwire.viz.page import web
from gradwire.viz.questions.entries import PATTERNS, read_number, read_shape
from gradwire.viz.questions.marking import from_shown, mark
from gradwire.viz.traces.operations import Operation
from gradwire.viz.traces.trace import TracedWire

THIRD = "q=x/y; f=q*z; x=1 y=3 z=6"
LOSS = "m=w*x; z=m+b; a=σ(z); l=log(a); L=-l; w=-1 x=3 b=0.5"
FORKED = "q = x*y; r = q + x; s = r*x; f = 7*s; x=3 y=5"


def schemes_of(root, *blanks, **options):
    root = viz.formula(root) if isinstance(root, str) else root
    return key_in(viz.worksheet(root, *blanks, **options).csv, "key")[0].schemes


def last_mark(root, entries, *blanks, **options):
    schemes = schemes_of(root, *blanks, **options)
    ids = [scheme["id"] for scheme in schemes]
    assert set(entries) <= set(ids), ids
    return mark(schemes, [entries.get(id, "") for id in ids])[ids.index([*entries][-1])]


@pytest.mark.parametrize(
    ("formula", "entries", "verdict"),
    [
        (THIRD, {"q": "0.33", "f": "1.98"}, "right"),
        (THIRD, {"f": "1.98"}, "right"),
        (THIRD, {"q": "1/3", "f": "2"}, "right"),
        (THIRD, {"q": "0.333", "f": "1.998"}, "right"),
        (THIRD, {"q": "0.33", "f": "1.99"}, "wrong"),
        (THIRD, {"q": "0.34"}, "wrong"),
        (THIRD, {"q": "3", "f": "18"}, "follows"),
        (THIRD, {"q": "3", "f": "18", "df/dq": "6", "df/dz": "3"}, "follows"),
        (THIRD, {"q": "3", "f": "2"}, "right"),
        (THIRD, {"f": "18"}, "wrong"),
        (LOSS, {"a": "0.08", "dL/da": "-1/0.08"}, "right"),
        (LOSS, {"dL/da": "-13.18"}, "right"),
        (LOSS, {"dL/da": "-12.8"}, "wrong"),
        (LOSS, {"dL/da": "-12.5", "dL/dz": "-0.92"}, "right"),  # × 0.08 × 0.92
        (LOSS, {"dL/da": "-12.5", "dL/dz": "-0.88"}, "right"),  # × 0.07, jotted down first
        ("q=x+y; x=1.1 y=2.2", {"q": "3.3"}, "right"),
        ("q=x+y; x=1.1 y=2.2", {"q": "3.33"}, "wrong"),
        ("q=x+y; x=1.1 y=2.2", {"q": "3.31"}, "wrong"),
        ("q=x+y; x=1.1 y=2.2", {"q": "3.301"}, "wrong"),
        ("q=x+y; x=1.1 y=2.2", {"q": "3.299"}, "wrong"),
        ("q=x+y; x=123450 y=6", {"q": "123456"}, "right"),
        ("q=x+y; x=123450 y=6", {"q": "1.2e5"}, "wrong"),
        ("q=x+y; x=123450 y=6", {"q": "123460"}, "wrong"),
        ("q=w*x; w=0.125 x=8", {"q": "0.96"}, "wrong"),
        ("q=exp(x); x=20", {"q": "4.852e8"}, "right"),
        ("q=exp(x); x=20", {"q": "4.8e8"}, "wrong"),
        ("q=x*(1/3); x=3000", {"q": "999.9"}, "right"),  # the gate reads ×0.3333
        ("q=x+y-z; x=0.1 y=0.2 z=0.3", {"q": "0"}, "right"),
        ("f=σ(x); x=7", {"df/dx": "0"}, "wrong"),
        ("f=σ(x); x=7", {"df/dx": "9e-4"}, "right"),
        ("f=log(x); x=0", {"f": "-∞"}, "right"),
        ("f=log(x); x=0", {"f": "-1e9"}, "wrong"),
    ],
)
def test_working_from_the_numbers_shown_is_right_and_nothing_else(formula, entries, verdict):
    assert last_mark(formula, entries).verdict == verdict


@pytest.mark.parametrize(
    ("formula", "entries", "slips"),
    [
        (FORKED, {"df/dy": "-63"}, ["sign"]),
        (FORKED, {"df/dy": "3"}, ["no upstream"]),
        (FORKED, {"df/dy": "21"}, ["no local"]),
        (FORKED, {"df/dy": "105"}, ["not swapped"]),
        (FORKED, {"df/dy": "24"}, ["added"]),
        (FORKED, {"df/dy": "5"}, ["value"]),
        (FORKED, {"df/dx": "105"}, ["one branch"]),
        (FORKED, {"df/dx": "231"}, ["forgotten branch"]),
        (FORKED, {"df/dq": "10", "df/dy": "50"}, ["not swapped"]),  # a slip upon a slip
        ("x*y; x=3 y=5", {"df/dx": "3"}, ["not swapped", "value"]),
        (THIRD, {"q": "0.3"}, ["digits"]),
    ],
)
def test_every_slip_that_gives_the_entry_is_named(formula, entries, slips):
    assert last_mark(formula, entries) == ("wrong", tuple(slips))


NUMBERS = {
    **dict.fromkeys(["−0,5", "-.5", "- 1/2", "(-0.5)", "-(1/2)", "1/(-2)", "–½", "-5E-1"], -0.5),
    **dict.fromkeys(["1 000", "1’000", "1,000.0", "1.000,0", "1e3", "1×10³", "1*10^3"], 1000),
    **dict.fromkeys(["1 1/2", "1½", "q = 1.5", "3/2=1.5", "≈1.5", "１．５", "+1.5\u00a0"], 1.5),
    **{
        "12345.678": 12345.678,
        "1,000,000": 1e6,
        "1.000.000": 1e6,
        "1₀": "number",
        "0,125": 0.125,
        "2·10⁻³": 0.002,
        "3.": 3,
    },
    **{"-∞": -math.inf, "1/0": math.inf, "0.33…": 0.33, "1,000": "comma", "-12,345/2": "comma"},
    **dict.fromkeys(
        ["2²", "2(3)", "1 2", "--4", "1.2.3", "1,2,3", "2*3", "٣", "5%", "-"], "number"
    ),
}
SHAPES = {"3x4": [3, 4], "(3, 4)": [3, 4], "3 × 4": [3, 4], "[3 4]": [3, 4], "3 by 4": [3, 4]}
SHAPES |= {"torch.Size([3, 4])": [3, 4], "(5,)": [5], "()": [], "Scalar": [], "3x": "shape"}


def test_entries_as_people_type_them():
    assert {typed: read_number(typed) for typed in NUMBERS} == NUMBERS
    assert {typed: read_shape(typed) for typed in SHAPES} == SHAPES


def layer():
    X, W = Tensor([[1, 2], [3, -1]], label="X"), Tensor([[2, 0], [-1, 3]], label="W")
    Y = X @ W
    Z = Y + Tensor([1, 5], label="b")
    Y.label, Z.label = "Y", "Z"
    return (Z * Z).sum()


def test_matrices_are_marked_element_by_element():
    # Y is [[0, 6], [7, −3]], so dZ is [[2, 22], [16, 4]].
    assert last_mark(layer(), {"Y[1,0]": "7"}).verdict == "right"
    assert last_mark(layer(), {"Y[1,0]": "6"}) == ("wrong", ("transposed",))
    assert last_mark(layer(), {"Y[1,0]": "6", "Z[1,0]": "7"}) == ("follows", ("Y[1,0]",))
    assert last_mark(layer(), {"dW[0,1]": "34"}).verdict == "right"
    assert last_mark(layer(), {"dY[0,1]": "20", "dW[0,1]": "32"}).verdict == "follows"
    assert last_mark(layer(), {"db[1]": "22"}) == ("wrong", ("not summed",))


def test_shapes_of_arrays_of_any_size():
    X, W = Tensor(np.ones((32, 10)), label="X"), Tensor(np.ones((10, 7)), label="W")
    root = (X @ W + Tensor(np.ones(7), label="b")).sum()
    for entries, found in [
        ({"dW": "10x7"}, ("right", ())),
        ({"dW": "(7, 10)"}, ("wrong", ("transposed",))),
        ({"db": "32×7"}, ("wrong", ("other shape",))),
        ({"root": "scalar"}, ("right", ())),
    ]:
        assert last_mark(root, entries, numbers=False) == found


def test_forward_mode():
    a, b = Value(2.0, label="a"), Value(1.0, label="b")
    e = viz.formula("c = a + b; d = b + 1; e = c*d", a=a, b=b)
    assert last_mark(e, {"de/db": "5"}, forward_from=b).verdict == "right"
    assert last_mark(e, {"de/db": "3"}, forward_from=b) == ("wrong", ("one input",))
    assert last_mark(e, {"dc/db": "2", "de/db": "7"}, forward_from=b).verdict == "follows"


def test_a_named_stage_is_one_gate():
    formula = "z = w*x + b; L = z^2/3; w=2 x=3 b=1"
    ids = {scheme["id"] for scheme in schemes_of(formula, detail="names")}
    assert ids == {"z", "L", "dL/dz", "dL/dw", "dL/dx", "dL/db"}
    assert last_mark(formula, {"z": "6", "L": "12"}, detail="names").verdict == "follows"
    assert last_mark(formula, {"dL/dz": "4.67", "dL/dx": "9.34"}, detail="names").verdict == "right"


def foreign(slopes):
    """f = erf(q), with q = x/3, from an engine whose erf we have never heard of."""
    slope = 2 / math.sqrt(math.pi) * math.exp(-1 / 9)
    x = TracedWire("x", 1.0, slope / 3)
    third = viz.trace(Value(1.0) / 3).root.gate
    q = TracedWire("q", 1 / 3, slope, third, (x, None), (1.0, 3.0), (slope / 3, None))
    f = TracedWire("f", math.erf(1 / 3), 1.0, Operation("erf", "erf"), (q,), (1 / 3,), (slope,))
    f.slopes = [slope] if slopes else ()
    return viz.Trace([x, q, f])


@pytest.mark.parametrize("slopes", [True, False])
def test_an_unknown_operation(slopes, tmp_path):
    assert last_mark(foreign(slopes), {"f": "0.36"}).verdict == "right"
    assert last_mark(foreign(slopes), {"f": "0.359"}).verdict == ("right" if slopes else "wrong")
    assert last_mark(foreign(slopes), {"df/dq": "1.02"}).verdict == ("wrong" if slopes else "right")
    assert last_mark(foreign(slopes), {"f": "0.4"}).verdict == "wrong"
    assert last_mark(foreign(slopes), {"df/dq": "3", "df/dx": "1"}).verdict == "follows"
    assert "erf" in viz.worksheet(foreign(slopes)).save(tmp_path / "a.svg").read_text("utf-8")


def many_kinds():
    hypot = ag.Gate("add", "hyp", math.hypot, derivatives=[lambda x, y, o: x / o] * 2)
    scores = Tensor([[0.5, -1.0, 2.0], [1.0, 0.3, 0.0]]) / 3
    formulas = THIRD, LOSS, FORKED, "(x + σ(y)) / (σ(x) + (x+y)^2); x=3 y=-4", "log(x)*x; x=0"
    roots = [*map(viz.formula, formulas), layer(), foreign(True), foreign(False)]
    roots += [hypot(Value(1.0) / 3, Value(1.0) / 3) * 7, nn.cross_entropy(scores, [2, 0])]
    roots += [(scores.softmax(1).T[1:] ** 2).mean(), scores.max(0).tanh().sum()]
    roots += [nn.cross_entropy([Value(1.0) / 3, Value(2.0), Value(0.5)], 1)]
    roots += [nn.Linear(3, 2)(scores).relu().sum(), nn.Neuron(2)([0.3, -1.0])]
    return [*map(schemes_of, roots), schemes_of(layer(), numbers=False)]


def test_the_key_and_rounded_working_are_right_on_every_kind_of_gate():
    for schemes in many_kinds()[:-1]:
        rounded = [x or s["shown"] for x, s in zip(from_shown(schemes), schemes)]
        for entries in [s["answer"] for s in schemes], [s["shown"] for s in schemes], rounded:
            assert {x.verdict for x in mark(schemes, list(map(str, entries)))} == {"right"}


def test_the_browser_marks_as_python_does(program):
    rng, cases = random.Random(0), []
    for schemes in many_kinds():
        for _ in range(25):
            pool = [float(s.get("answer", 1)) for s in schemes]
            entries = []
            for answer in pool:
                near = rng.choice([answer, answer, -answer, rng.choice(pool), answer + 0.01])
                typed = rng.choice([*NUMBERS, *SHAPES, "2x2", "2", ""])
                entries.append(f"{near:.{rng.randint(0, 3)}f}" if rng.random() < 0.8 else typed)
            cases.append((schemes, entries))
    script = web.source("kernels.js") + web.source("marking.js")
    script += f"const [cases, patterns] = {json.dumps([cases, PATTERNS])};"
    script += "console.log(JSON.stringify(cases.map((one) => markAll(...one, patterns))));"
    theirs = json.loads(subprocess.check_output([program("node")], input=script.encode()))
    ours = [[[x.verdict, list(x.why)] for x in mark(*case)] for case in cases]
    assert theirs == ours
    verdicts = [verdict for marks in ours for verdict, _ in marks]
    assert all(verdicts.count(x) > 15 for x in ("right", "follows", "wrong", "unreadable"))
