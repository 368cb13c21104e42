"""Formulas as people type or paste them give the obvious circuit, or one line with the cause."""

import math
import random
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradwire import autograd as ag
from gradwire import viz
from gradwire.autograd import Value
from gradwire.viz.formulas.tokens import MissingInputs

x, y, z = 1.5, 2.5, -4.0
SIGMOID = 1 / (1 + math.exp(-x))

SPELLINGS = {
    "(x+y)*z": (x + y) * z,
    "(x+y)z": (x + y) * z,
    "(x + y) × z;": (x + y) * z,
    "[x\u00a0+\u202fy]·z.": (x + y) * z,
    "\ufeff“(x+y)*z”": (x + y) * z,
    "'(x+y)*z'": (x + y) * z,
    "(𝑥＋𝑦)⋅𝑧": (x + y) * z,
    "f(x, y, z) = (x+y)z": (x + y) * z,
    "q = x+y; f = q*z": (x + y) * z,
    "q = x+y, f = q*z": (x + y) * z,
    "q = x+y  # the sum\r\n\r\nf = q*z\r\n": (x + y) * z,
    "f = q*z where q = x+y": (x + y) * z,
    "(x +\ny) *\nz": (x + y) * z,
    "x – y — z": x - y - z,
    "−x^2": -(x**2),
    "-x**2": -(x**2),
    "2^-x": 2**-x,
    "x^y^2": x ** (y**2),
    "x^2*y": x**2 * y,
    "x^2y": x**2 * y,
    "x²y⁻¹": x**2 / y,
    "2x": 2 * x,
    "-2xy": -2 * x * y,
    "2 x y": 2 * x * y,
    "x(y+1)": x * (y + 1),
    "(x+1)(y+1)": (x + 1) * (y + 1),
    "x/y*z": x / y * z,
    "x ÷ y": x / y,
    "½x": x / 2,
    "1e-3x": 1e-3 * x,
    "1×10⁻³ + x": 1e-3 + x,
    "2πx": 2 * math.pi * x,
    "pi*x": math.pi * x,
    "e^x": math.exp(x),
    "2eˣ": 2 * math.exp(x),
    "xe^x": x * math.exp(x),
    "1/(1+e^-x)": SIGMOID,
    r"$\frac{1}{1+e^{-x}}$": SIGMOID,
    r"\sigma\left(x\right)": SIGMOID,
    "σ(x)": SIGMOID,
    "ln x": math.log(x),
    "log2(x)": math.log2(x),
    "log_10(x)": math.log10(x),
    "√x": math.sqrt(x),
    "2√(x+y)": 4.0,
    "sin x": math.sin(x),
    "sinx": math.sin(x),
    "sin 2x": math.sin(2 * x),
    "sin x²": math.sin(x**2),
    "sin(x)^2": math.sin(x) ** 2,
    "sin²x": math.sin(x) ** 2,
    "sin x cos y + 1": math.sin(x) * math.cos(y) + 1,
    "tan(x)": math.tan(x),
    "np.exp(x)": math.exp(x),
    "(x*y).tanh()": math.tanh(x * y),
    "ReLU(z)": 0.0,
    "max(x, y, z)": y,
    "|z|": 4.0,
    "2|z||x|": 8 * x,
    "||z| - |y||": 1.5,
    "where(z ≥ 0, x, y)": y,
    "x": x,
    "1/2 (x-y)^2": 0.5,
    r"\frac12 x": x / 2,
    r"\max\{0, z\}": 0.0,
    r"\begin{align*} q &= x+y \\ f &= q z \end{align*}": (x + y) * z,
    "g(x, y) = x+y; f = g(x, y)*z": (x + y) * z,
    "torch.nn.functional.relu(x)": x,
    "return x*y": x * y,
    "eʸˣ": math.exp(x * y),
    "e⁻⁽ˣ⁺ʸ⁾": math.exp(-x - y),
    r"\sqrt x y": math.sqrt(x) * y,
    r"\sqrt x^2": x,
    r"\frac1x": 1 / x,
    r"\frac{1}x y": y / x,
    "log₂x": math.log2(x),
    r"\log_2x": math.log2(x),
    "sin x * y": math.sin(x) * y,
    "sin x*cos y": math.sin(x) * math.cos(y),
    "√2*x": math.sqrt(2) * x,
    "sinh x + cosh y": math.sinh(x) + math.cosh(y),
    "atan(x) + arcsin(1/y) + acos(1/y)": math.atan(x) + math.pi / 2,
    "log1p(x) + expm1(y)": math.log1p(x) + math.expm1(y),
    "logaddexp(x, y)": math.log(math.exp(x) + math.exp(y)),
    "e^{(x)}": math.exp(x),
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_spellings(text):
    plain = re.sub("max|exp", "", unicodedata.normalize("NFKC", text))
    inputs = {name: number for name, number in dict(x=x, y=y, z=z).items() if name in plain}
    assert viz.formula(text, **inputs).data == pytest.approx(SPELLINGS[text], rel=1e-14)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x*y x=-2 y=5", -10),
        ("x*y; x = − 2, y = +5", -10),
        ("x = 2\ny = 5\nx*y", 10),
        ("sin(x) x=π/2", 1),
        ("2x x=1/4", 0.5),
        ("w[0]*w[1] w=[2, 3]", 6),
        ("w0x0 + w_1 x₁; w[0]=2 x_0=3 w1=4 x_{1}=5", 26),
        ("θ*2 theta=3", 6),
        ("重み*2 重み=3", 6),
        ("e^2 e=3", 9),
        ("x/σ x=6 σ=3", 2),
        ("x+1 x=inf", math.inf),
        ("x^2 at x=3", 9),
        ("f(x) = x^2\nfor x=3", 9),
        ("a*t + 2 at a=2 t=3", 18),
        ("let x = 1_000; 2x", 2000),
        (r"(\hat{y} - y)^2 ŷ=3 y=1", 4),
        ("2xᵢ x_i=3", 6),
        ("eʷˣ w=0 x=3", 1),
        ("2hₜ₋₁ h_{t-1}=3", 6),
        (r"2w⁽¹⁾₁₂; w_{12}^{(1)}=3", 6),
        (r"2w_\theta; w_{θ}=3", 6),
        (r"2\mathbf{x}_{\text{in}}; x_in=3", 6),
        ("w*data; w=2 data=3", 6),
        ("a = Value(2.0, label='a')\nb = Value(-3)\nc = a*b", -6),
    ],
)
def test_inputs_in_the_text(text, value):
    assert viz.formula(text).data == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x+y x=1", "no value for y"),
        ("x+1 x=1 y=2", "does not use y"),
        ("q = x+1; f = x*2; x=1", "does not use q"),
        ("foo(x) x=1", "unknown function foo"),
        ("erf x; x=1 r=2 f=3", "unknown function erf"),
        ("sin 2*x x=1", "argument ends"),
        ("sin 2 * x x=1", "argument ends"),
        ("sin x/2 x=1", "argument ends"),
        ("log x y; x=1 y=2", "argument ends"),
        ("sqrt x y; x=1 y=2", "√ ends"),
        ("sqrt 2*x x=1", "√ ends"),
        ("log2x x=8", "log2(x) or log(2x)"),
        ("ylog10x x=8 y=1", "log10(x) or log(10x)"),
        ("asin(x) a=2 x=0", "a*sin or arcsin"),
        ("xₜ₊₁ x_t=1", "no value for x_{t+1}"),
        ("x^{(2)} x=3", "no value for x^{(2)}"),
        ("q = 2w; f = 2q; w=1; data q", "not an input"),
        ("2w; w=1; data", "data marks inputs"),
        ("data x+1; w=1 x=2", "data marks inputs"),
        ("sigmiod(x) x=1", "did you mean sigmoid"),
        ("2x x=1,5", "comma"),
        ("2x x=1 000", "operator is missing"),
        ("2x x=1.2.3", "operator is missing"),
        ("2x x=", "x has no value"),
        ("2x x=1 x=2", "given twice"),
        ("x1+x_1 x1=1 x_1=2", "given twice"),
        ("1/2x x=1", "add brackets"),
        ("g(x) = x^2; f = g(2x); x=3", "not a function to call"),
        ("w*2 w=[1, 2]", "w is a list"),
        ("2x X=1", "X is another name"),
        ("g(x) x=1", "no function"),
        ("x/2 y x=1 y=1", "add brackets"),
        ("x/yz x=1 y=1 z=1", "add brackets"),
        ("e^2x x=1", "exponent ends"),
        ("√2x x=1", "√ ends"),
        ("sin^-1(x) x=1", "ambiguous"),
        ("1½x x=1", "ambiguous"),
        ("abc a=1 bc=1 ab=1 c=1", "can mean"),
        ("(x+1", "no value for x"),
        ("x=1; (x+1", "never closed"),
        ("(x+1 x=1", "never closed"),
        ("x+1) x=1", "not expected"),
        ("x+ x=1", "missing at the end"),
        ("max(x) x=1", "2 or more arguments"),
        ("log(x, 2) x=1", "takes 1 argument but has 2"),
        ("x% x=1", "'%' has no meaning"),
        ("x = x+1", "defined by itself"),
        ("x+y=3", "only a name"),
        ("x+1; x+2; x=1", "separate formulas"),
        ("", "no formula"),
        ("2+3", "no formula"),
        ("__import__('os').system('true')", "unknown function"),
        ("(" * 60 + "x" + ")" * 60 + " x=1", "nests more than 50"),
        ("sin " * 60 + "x x=1", "nests more than 50"),
        ("x^" * 60 + "x x=1", "nests more than 50"),
        ("x+" * 6000 + "x x=1", "limit is 10,000"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(text, cause):
    with pytest.raises(viz.FormulaError) as error:
        viz.formula(text)
    assert cause in str(error.value)
    assert "\n" not in str(error.value) and len(str(error.value)) < 250


def test_labels_gates_and_given_values():
    w = [Value(2.0), Value(3.0, "mine")]
    with ag.no_grad():
        f = viz.formula("q = w[0]*w[1]; L = e^q", w=w)
    f.backward()
    assert (f.label, f.gate.name, f.inputs[0].label) == ("L", "exp", "q")
    assert [(v.label, v.grad) for v in w] == [("w[0]", 3 * f.data), ("mine", 2 * f.data)]
    assert viz.formula(r"\frac{f}{2}", f=1).label == "L"


def test_a_long_formula_within_the_limits():
    assert viz.formula("x+" * 4000 + "-" * 1000 + "x", x=1).data == 4001
    assert viz.formula("sin(" * 49 + "x" + ")" * 49, x=0).data == 0


def test_precedence_is_pythons():
    rng = random.Random(0)

    def expression(depth):
        if depth == 0:
            return rng.choice(["x", "y", "-y", "-x"])
        text = (
            expression(depth - 1) + rng.choice(["+", "-", "*", "/", "**"]) + expression(depth - 1)
        )
        return rng.choice(["{}", "{}", "({})", "-({})"]).format(text)

    for _ in range(300):
        text = f"x+y+{expression(2)}"
        expected = eval(text, {"x": Value(x), "y": Value(y)}).data
        assert viz.formula(text, x=x, y=y).data == pytest.approx(expected, nan_ok=True)


def test_names_in_latex_are_typeset():
    text = r"\mathcal{L} = (\hat{y} - y)^2; \hat{y} = w^{(1)}_{12} \theta"
    f = viz.formula(text, **{r"w^{(1)}_{12}": 2}, theta=3, y=5)
    labels = {wire.name: getattr(wire.name, "latex", None) for wire in viz.trace(f).wires}
    assert labels == {
        "w⁽¹⁾₁₂": r"w^{(1)}_{12}",
        "θ": r"\theta",
        "y": None,
        "ŷ": r"\hat{y}",
        "L": r"\mathcal{L}",
        "": None,
    }
    assert viz.paths(f, r"w^{(1)}_{12}").gradient == 6


@pytest.mark.parametrize(
    "text",
    [
        "w*x + y; w=1; data x=2, y=3",
        "data x, y\nw*x + y at w=1, x=2, y=3",
        "w*x + y w=1 data: x=2 y=3",
        "x = Value(2, requires_grad=False)\ny = Value(3, label='y', requires_grad=False)\n"
        "w = Value(1)\nw*x + y",
    ],
)
def test_data_gets_no_gradient(text):
    found = viz.trace(viz.formula(text))
    assert [found[name].gradient for name in "wxy"] == [2, None, None] and found.root.value == 5


def test_data_that_is_passed_in():
    mine = Value(3.0)
    f = viz.formula("w*x[0] + x[1] + y; data x and y", w=1, x=[2, 4], y=mine)
    assert [wire.name for wire in viz.trace(f).wires if wire.gradient and wire.name] == ["w", "f"]
    assert mine.requires_grad


def test_a_formula_with_no_inputs():
    for text, all_missing in ("q = x+y; f = q*z", True), ("x*y x=1", False):
        with pytest.raises(MissingInputs) as error:
            viz.formula(text)
        assert error.value.all_missing is all_missing
    symbolic = viz.formula("f = wx + w + log(x - 1); data w", numbers=False)
    assert {wire.name for wire in symbolic.wires if wire.gate is None} == {"w", "x"}
    assert "∂f/∂x = w + 1/(x − 1)" in " ".join(viz.explain(symbolic).text.split())
    assert not symbolic.numbers and viz.formula("2numbers", numbers=4).data == 8
    with pytest.raises(viz.FormulaError, match="g"):
        viz.formula("g(x)", numbers=False)


PIECES = [*"xye12.,;=+-*/^()[]{}|√²<_\\ \nʷₜ₊⁽⁾:", "sin", "max", "x=1", "y=2", "where", "frac"]
PIECES += ["w[0]", "data ", "log2", r"\sqrt ", r"\hat", r"\theta", "^{(1)}", "_{1}", "Value(", "f="]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=12),
    st.booleans(),
)
def test_any_text_gives_a_circuit_or_one_line(text, numbers):
    try:
        circuit = viz.formula(text + " x=1" * numbers, numbers=numbers)
        assert isinstance(circuit, Value if numbers else viz.Trace)
    except viz.FormulaError as error:
        assert "\n" not in str(error)
