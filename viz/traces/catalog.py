"""The entry for each built-in gate: how it is written, the words that explain it, and its traits.

`Operation` says what each field means. In a form or a sentence, #0 stands for the first operand.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...autograd import gates
from ...nn.scalar import ACTIVATIONS
from .numbers import RAISED

ANY, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly a form binds


class Form(NamedTuple):
    """How a gate is written, where that is not name(operands)."""

    text: str
    latex: str
    binds: int = ATOM
    needs: tuple[int, ...] = ()  # an operand that binds less tightly than this gets brackets
    latex_needs: tuple[int, ...] = ()  # where a fraction's bar or a raised exponent needs fewer


CATALOG: dict[str, dict[str, Any]] = {}


def entry(name: str, sentence: str, *traits: str, **fields: Any) -> None:
    CATALOG[name] = {"sentence": sentence, **dict.fromkeys(traits, True), **fields}


def function(name: str, sentence: str, *traits: str, also: str = "", **fields: Any) -> None:
    """A gate that a formula may call by its name, and `also` by these."""
    entry(name, sentence, *traits, spellings=(name, *also.split()), **fields)


# What a picture writes on a gate that has a `number` for its `first` operand, or for its second.
# Other gates need no such function: they read ×2, 2>x or max(0,x).


def _plus(number: str, first: bool) -> str:
    return number if number.startswith("−") else f"+{number}"


def _minus(number: str, first: bool) -> str:
    if first:
        return f"{number}−x"
    return f"x−({number})" if number.startswith("−") else f"−{number}"


def _over(number: str, first: bool) -> str:
    return f"{number}/x" if first else f"÷{number}"


def _power(number: str, first: bool) -> str:
    if first:
        return f"({number})^x" if number.startswith("−") else f"{number}^x"
    return f"x{number.translate(RAISED)}" if number.lstrip("−").isdigit() else f"x^{number}"


# fmt: off

# Arithmetic
_SHIFTED = "A constant shifts the value but not the slope, so the gradient passes unchanged."
_SWAPS = "Multiply swaps: each input gets the upstream gradient times the other input."
_SCALED = tuple(f"Multiplying by #{i} scales the gradient by #{i} too." for i in (1, 0))
TIMES = Form("#0 · #1", r"#0 \cdot #1", PRODUCT, (PRODUCT, PRODUCT))

entry("add", "Add distributes: each input gets the upstream gradient unchanged.",
      "infix", "commutes", "even", inscription=_plus,
      form=Form("#0 + #1", "#0 + #1", SUM, (SUM, SUM)), with_constant=(_SHIFTED, _SHIFTED))
entry("sub", "Subtract passes the upstream gradient to #0, and flips its sign for #1.",
      "infix", "even", form=Form("#0 − #1", "#0 - #1", SUM, (SUM, PRODUCT)), inscription=_minus,
      with_constant=(_SHIFTED, "#1 is subtracted, so the gradient flips its sign."))
entry("mul", _SWAPS, "infix", "commutes", "swaps", form=TIMES, with_constant=_SCALED)
entry("chain", _SWAPS, "infix", "commutes", "swaps", form=TIMES, with_constant=_SCALED,
      usual=gates.mul)
entry("div", "The numerator gets the upstream gradient divided by #1. The denominator gets the "
      "same, times minus the output.", "infix", inscription=_over,
      form=Form("#0/#1", r"\frac{#0}{#1}", PRODUCT, (PRODUCT, POWER), (ANY, ANY)),
      with_constant=("Dividing by #1 divides the gradient by #1 too.",
                     "The slope of a reciprocal is steep where #1 is near 0, and flat far from "
                     "it."))
function("pow", "The base follows the power rule, and the exponent gets the output times log(#0).",
         "infix", also="power", form=Form("#0^#1", "{#0}^{#1}", POWER, (ATOM, ATOM), (ATOM, ANY)),
         inscription=_power,
         with_constant=("The power rule: bring the exponent down, and lower it by one.",
                        "An exponential scales the gradient by its output times the log of its "
                        "base."))
entry("neg", "Negation flips the sign of the gradient.", "even",
      form=Form("−#0", "-#0", PRODUCT, (PRODUCT,)))
function("abs", "Abs passes the gradient where #0 is positive, and flips it where #0 is negative.",
         form=Form("|#0|", r"\left\lvert #0\right\rvert "), kink=lambda x: x == 0,
         cases=((lambda x: x == 0, "Abs has a kink at 0, where its slope is taken to be 0."),))
entry("dot", "Each factor gets the upstream gradient times its partner, and a bias gets it all.",
      "mixes")

# Functions
function("exp", "Exp is its own derivative: it scales the gradient by its output.")
function("expm1", "This is exp(#0) − 1, kept exact near 0. Its slope is that of exp.")
function("log", "Log divides the gradient by its input, so a small input gets a large gradient.",
         also="ln")
function("log1p", "This is log(1 + #0), kept exact near 0. It divides the gradient by 1 + #0.")
function("log2", "A log to base 2 is the natural log over log(2), and so is its slope.")
function("log10", "A log to base 10 is the natural log over log(10), and so is its slope.")
function("logaddexp", "This is a soft max of two: the larger input gets the larger share.",
         "commutes")
function("sqrt", "The square root divides the gradient by twice its output.", also="√",
         form=Form("√#0", r"\sqrt{#0}", POWER, (ATOM,), (ANY,)))
function("sin", "The slope of the sine is the cosine.")
function("cos", "The slope of the cosine is minus the sine.")
function("tan", "The slope of the tangent is 1 + tan², which grows without bound near a pole.")
function("sinh", "The slope of sinh is cosh.")
function("cosh", "The slope of cosh is sinh.")
function("arcsin", "The arcsine undoes the sine, so its slope is 1 over the sine's.", also="asin")
function("arccos", "The arccosine undoes the cosine, so its slope is 1 over the cosine's.",
         also="acos")
function("arctan", "The arctangent has slope 1 at zero, and flattens on either side.", also="atan")

# Activations
_SATURATED = "is saturated: it is nearly flat here, so it blocks almost all of the gradient."

function("tanh", "Tanh scales the gradient by 1 − tanh², which is 1 at zero and fades on either "
         "side.", saturates=(-1.0, 1.0),
         cases=((lambda x: abs(x) > 2.5, f"Tanh {_SATURATED}"),))
function("sigmoid", "The sigmoid scales the gradient by σ · (1 − σ), which is never more than "
         "0.25.", "valve", also="σ logistic", saturates=(0.0, 1.0),
         cases=((lambda x: abs(x) > 4, f"The sigmoid {_SATURATED}"),))
function("relu", "ReLU passes the gradient where #0 is positive, and blocks it elsewhere.",
         "dies", kink=lambda x: x == 0,
         cases=((lambda x: x > 0, "The ReLU is on: #0 is positive, so the gradient passes "
                 "unchanged."),
                (lambda x: x <= 0, "The ReLU is dead: #0 is not positive, so it blocks the "
                 "gradient.")))
function("leaky_relu", "Leaky ReLU passes the gradient where #0 is positive, and a little "
         "elsewhere.", also="leakyrelu", kink=lambda x, slope: x == 0)
function("softplus", "Softplus is a smooth ReLU: its slope is the sigmoid.")
function("softsign", "Softsign flattens slowly, so some gradient passes even far from zero.",
         saturates=(-1.0, 1.0))
function("gelu", "GELU is a smooth ReLU. Φ is the normal distribution function and φ its density.")
for _name in ACTIVATIONS:
    CATALOG[_name]["activation"] = True

# Routers
_TIE = (lambda x, y: x == y, "#0 and #1 tie, so they share the gradient evenly.")

entry("maximum", "Max routes: the larger input gets all of the gradient.", "routes", "commutes",
      spellings=("max", "maximum"), kink=lambda x, y: x == y,
      in_words=tuple(f"(1 if #{i} is larger, 0 if smaller)" for i in (0, 1)),
      cases=((lambda x, y: x > y, "Max routes: #0 is larger, so it takes all of the gradient."),
             (lambda x, y: x < y, "Max routes: #1 is larger, so it takes all of the gradient."),
             _TIE))
entry("minimum", "Min routes: the smaller input gets all of the gradient.", "routes", "commutes",
      spellings=("min", "minimum"), kink=lambda x, y: x == y,
      in_words=tuple(f"(1 if #{i} is smaller, 0 if larger)" for i in (0, 1)),
      cases=((lambda x, y: x < y, "Min routes: #0 is smaller, so it takes all of the gradient."),
             (lambda x, y: x > y, "Min routes: #1 is smaller, so it takes all of the gradient."),
             _TIE))
function("clip", "Clip passes the gradient between its bounds, and blocks it outside them.",
         "routes", also="clamp", kink=lambda x, low, high: x in (low, high),
         in_words=("(1 if #0 is within the bounds, else 0)", "(1 if #0 is raised to #1, else 0)",
                   "(1 if #0 is lowered to #2, else 0)"),
         cases=((lambda x, low, high: (x < low) + (x > high),
                 "#0 is clipped, so its gradient is blocked."),))
function("where", "Where routes: the input that was chosen gets all of the gradient.", "routes",
         form=Form("(#1 if #0, else #2)", r"(#1 \text{ if } #0 \text{, else } #2)"),
         in_words=("", "(1 if #0 holds, else 0)", "(0 if #0 holds, else 1)"),
         cases=((lambda test, x, y: test != 0,
                 "Where routes: the test holds, so #1 takes the gradient."),
                (lambda test, x, y: test == 0,
                 "Where routes: the test fails, so #2 takes the gradient.")))

_FLAT = "A small nudge does not change the outcome, so no gradient passes."
for _name, _text, _latex in [
    ("less", "<", "<"), ("less_equal", "≤", r"\le"), ("greater", ">", ">"),
    ("greater_equal", "≥", r"\ge"), ("equal", "=", "="), ("not_equal", "≠", r"\ne"),
]:
    entry(_name, _FLAT, "infix", "compares", kink=lambda x, y: x == y,
          form=Form(f"[#0 {_text} #1]", f"[#0 {_latex} #1]"))

# What the rules are written with
entry("sign", _FLAT, kink=lambda x: x == 0)
entry("identity", "This is the same number under another name, so the gradient passes unchanged.",
      form=Form("#0", "#0", ATOM, (ATOM,)))
entry("sech2", "This is the slope of tanh, and its own slope is −2 · tanh times itself.",
      usual=lambda x: 1.0 - gates.tanh(x) ** 2.0)
entry("normal_cdf", "The slope of the normal distribution function Φ is its density φ.")
entry("normal_pdf", "The slope of the normal density φ is −#0 times itself.")
entry("log_base", CATALOG["log"]["sentence"], usual=gates.log)
entry("shift", "The shift keeps exp from overflowing, and passes its gradient on unchanged. What "
      "its branches bring back adds up to 0, since the shift cancels out of the result.", "guards")

# Operations on whole arrays
entry("matmul", "Matrix multiply swaps too: each factor gets the upstream gradient times the "
      "other, transposed so that the shapes fit.", "matrix_product", "mixes",
      form=Form("#0 · #1", r"#0 \cdot #1", PRODUCT, (POWER, POWER)))
entry("einsum", "Each factor trades places with the result, whose gradient becomes a factor.",
      "mixes")
entry("sum", "A sum distributes: every element that went in gets the upstream gradient.", "sums")
entry("mean", "A mean shares the upstream gradient evenly among the elements that went in.")
entry("prod", "Each factor gets the upstream gradient times the product of all the others.")
entry("max", "Max routes: the largest element gets the gradient, and a tie shares it.", "routes",
      in_words=("(1 where #0 is largest, else 0)",))
entry("min", "Min routes: the smallest element gets the gradient, and a tie shares it.", "routes",
      in_words=("(1 where #0 is smallest, else 0)",))
entry("var", "Each element's gradient grows with its distance from the mean.")
entry("norm", "The gradient of a length points along the vector itself.")
entry("logsumexp", "Logsumexp is a soft max: it shares the gradient out by the softmax of #0.")
entry("softmax", "The outputs add up to 1, so what one element gains is taken from all of them.",
      usual_share=lambda g, x, p, axis: g * p - p * (g * p).sum(axis, keepdims=True))
entry("log_softmax", "Each element gets its own gradient, less its probability's share of the "
      "total.", usual_share=lambda g, x, out, axis: g - out.exp() * g.sum(axis, keepdims=True))
entry("cumsum", "An element is in every later total, so the gradient is summed from the far end.")

_MOVED = "This only moves numbers, so each gradient moves back to where its number came from."
_REPEATED = "Each repeat is a branch of a fork, so the repeats' gradients add up."

entry("index", "What was read gets the gradient, once for each reading. The rest gets 0.",
      "moves", "slices", form=Form("#0[#1]", "#0[#1]", ATOM, (ATOM, ANY)))
entry("reshape", _MOVED, "moves", "reshapes")
entry("transpose", _MOVED, "moves", "reshapes")
entry("stack", _MOVED, "moves", "joins")
entry("concatenate", _MOVED, "moves", "joins")
for _name in "pad", "scatter", "astype", "flip", "roll":
    entry(_name, _MOVED, "moves")
entry("broadcast_to", _REPEATED, "moves", "repeats", written="repeat")

# Layers and losses
entry("affine", "A linear layer: the weights get the upstream gradient times the inputs, the "
      "inputs get it times the weights, and a bias, which every row shares, gets its sum over the "
      "rows.", "linear_layer", "mixes")
entry("cross_entropy", "Each score gets its probability, less 1 for the right class, and the mean "
      "divides that by the number of rows.", "classifies", expects="scores",
      usual_share=lambda g, scores, *labels_and_out, classes:
      g * (scores.softmax(1) - (classes[:, None] == np.arange(scores.shape[1]))) / len(classes))
entry("conv", "A filter is used at every position, so its gradient adds up over them, and a "
      "pixel's adds up over every window that covers it.", "mixes")
entry("max_pool", "Max routes: in each window the largest pixel gets the gradient.", "routes")
entry("unfold", "A pixel is copied into every window that covers it, so those gradients add up.",
      "moves")
entry("fold", "Windows that overlap were added up, so each gets the gradient of its pixels.")

# What PyTorch and our losses have by these names, with no one gate of ours behind them
for _name in "swapaxes view t permute flatten squeeze unsqueeze contiguous".split():
    entry(_name, _MOVED, "moves", "reshapes")
for _name, _like in {
    "linear": "affine", "addmm": "affine", "mm": "matmul", "bmm": "matmul",
    "conv1d": "conv", "conv2d": "conv",
}.items():
    entry(_name, CATALOG[_like]["sentence"], "mixes")
for _name in "silu", "elu", "selu", "mish":
    entry(_name, "An activation scales the gradient by its slope at each input.", "activation")
for _name in "mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "binary_cross_entropy":
    entry(_name, "The gradient points from each target towards its prediction.", expects="targets")
entry("binary_cross_entropy_with_logits", "Each score's gradient grows with its sigmoid less its "
      "label.", expects="logits")
entry("nll_loss", "Only the right class's log-probability gets a gradient.",
      expects="log-probabilities")
for _name in "split", "chunk", "unbind", "to", "float":
    entry(_name, _MOVED, "moves")
entry("setitem", "What was overwritten gets 0, and what was written gets the gradient of its "
      "place.", "moves")
entry("masked_fill", "The places that were filled get 0, and the rest pass their gradient on.",
      "routes")
entry("dropout", "What was dropped gets 0, and what was kept is scaled up as its value was.",
      "routes")
for _name, _among in ("layer_norm", "its row"), ("batch_norm", "the batch"):
    entry(_name, f"Each number shares a mean and a spread with the rest of {_among}, so the part "
          "of the gradient that would only shift or stretch them all is taken out.")
for _name in "scaled_dot_product_attention", "multi_head_attention_forward":
    entry(_name, "Each value gets the gradient in proportion to the attention paid to it. The "
          "queries and keys get theirs through the softmax that set that attention.")
for _name in "lstm", "gru":
    entry(_name, "The gradient goes back through the time steps, and each weight's adds up over "
          "them.")
entry("std", CATALOG["var"]["sentence"])
entry("adaptive_avg_pool2d", "Each window shares its gradient evenly among its pixels.")

# fmt: on
