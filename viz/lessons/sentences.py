"""What each gate does to a gradient, in plain words."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..circuit.circuit import CircuitGate
from .model import Sentence, quoted
from .notation import parts_of
from .symbols import Slot, Symbol, Term, term_of, with_numbers

# "#0" is the name of the gate's first operand.
_GENERAL = {
    "add": "Add distributes: each input gets the upstream gradient unchanged.",
    "sub": "Subtract passes the upstream gradient to #0, and flips its sign for #1.",
    "mul": "Multiply swaps: each input gets the upstream gradient times the other input.",
    "div": "The numerator gets the upstream gradient divided by #1. The denominator gets the "
    "same, times minus the output.",
    "pow": "The base follows the power rule, and the exponent gets the output times log(#0).",
    "neg": "Negation flips the sign of the gradient.",
    "abs": "Abs passes the gradient where #0 is positive, and flips it where #0 is negative.",
    "exp": "Exp is its own derivative: it scales the gradient by its output.",
    "log": "Log divides the gradient by its input, so a small input gets a large gradient.",
    "sqrt": "The square root divides the gradient by twice its output.",
    "sin": "The slope of the sine is the cosine.",
    "cos": "The slope of the cosine is minus the sine.",
    "tanh": "Tanh scales the gradient by 1 − tanh², which is 1 at zero and fades on either side.",
    "sigmoid": "The sigmoid scales the gradient by σ · (1 − σ), which is never more than 0.25.",
    "relu": "ReLU passes the gradient where #0 is positive, and blocks it elsewhere.",
    "leaky_relu": "Leaky ReLU passes the gradient where #0 is positive, and a little elsewhere.",
    "softplus": "Softplus is a smooth ReLU: its slope is the sigmoid.",
    "softsign": "Softsign flattens slowly, so some gradient passes even far from zero.",
    "gelu": "GELU is a smooth ReLU. Φ is the normal distribution function and φ its density.",
    "maximum": "Max routes: the larger input gets all of the gradient.",
    "minimum": "Min routes: the smaller input gets all of the gradient.",
    "clip": "Clip passes the gradient between its bounds, and blocks it outside them.",
    "where": "Where routes: the input that was chosen gets all of the gradient.",
    "identity": "This is the same number under another name, so the gradient passes unchanged.",
    "shift": "The shift only guards exp against overflow. It cancels, so it needs no gradient.",
    "matmul": "Matrix multiply swaps too: each factor gets the upstream gradient times the other, "
    "transposed so that the shapes fit.",
    "einsum": "Each factor trades places with the result, whose gradient becomes a factor.",
    "sum": "A sum distributes: every element that went in gets the upstream gradient.",
    "mean": "A mean shares the upstream gradient evenly among the elements that went in.",
    "max": "Max routes: the largest element gets the gradient, and a tie shares it.",
    "min": "Min routes: the smallest element gets the gradient, and a tie shares it.",
    "var": "Each element's gradient grows with its distance from the mean.",
    "norm": "The gradient of a length points along the vector itself.",
    "logsumexp": "Logsumexp is a soft max: it shares the gradient out by the softmax of #0.",
    "softmax": "The outputs add up to 1, so what one element gains is taken from all of them.",
    "log_softmax": "Each element gets its own gradient, less its probability's share of the total.",
    "cumsum": "An element is in every later total, so the gradient is summed from the far end.",
    "index": "What was read gets the gradient, once for each reading. The rest gets 0.",
    "affine": "A linear layer: the weights get the upstream gradient times the inputs, the inputs "
    "get it times the weights, and a bias, which every row shares, gets its sum over the rows.",
    "cross_entropy": "Each score gets its probability, less 1 for the right class, and the mean "
    "divides that by the number of rows.",
    "conv": "A filter is used at every position, so its gradient adds up over them, and a pixel's "
    "adds up over every window that covers it.",
    "max_pool": "Max routes: in each window the largest pixel gets the gradient.",
    "unfold": "A pixel is copied into every window that covers it, so those gradients add up.",
}
_GENERAL["chain"] = _GENERAL["mul"]
_GENERAL |= dict.fromkeys(
    ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "sign"),
    "A small nudge does not change the outcome, so no gradient passes.",
)
_GENERAL |= dict.fromkeys(
    ("reshape", "transpose", "stack", "concatenate", "pad", "scatter", "astype"),
    "This only moves numbers, so each gradient moves back to where its number came from.",
)
_GENERAL["broadcast_to"] = "Each repeat is a branch of a fork, so the repeats' gradients add up."

# For a gate with one wire and one constant, by the position of the wire.
_WITH_CONSTANT = {
    **dict.fromkeys(
        [("add", 0), ("add", 1), ("sub", 0)],
        "A constant shifts the value but not the slope, so the gradient passes unchanged.",
    ),
    ("sub", 1): "#1 is subtracted, so the gradient flips its sign.",
    ("mul", 0): "Multiplying by #1 scales the gradient by #1 too.",
    ("mul", 1): "Multiplying by #0 scales the gradient by #0 too.",
    ("div", 0): "Dividing by #1 divides the gradient by #1 too.",
    ("div", 1): "The slope of a reciprocal is steep where #1 is near 0, and flat far from it.",
    ("pow", 0): "The power rule: bring the exponent down, and lower it by one.",
    ("pow", 1): "An exponential scales the gradient by its output times the log of its base.",
}

_TIE = "#0 and #1 tie, so they share the gradient evenly."
_SATURATED = "is saturated: it is nearly flat here, so it blocks almost all of the gradient."
_CASES: dict[str, list[tuple[Callable[..., Any], str]]] = {
    "sigmoid": [(lambda x: abs(x) > 4, f"The sigmoid {_SATURATED}")],
    "tanh": [(lambda x: abs(x) > 2.5, f"Tanh {_SATURATED}")],
    "relu": [
        (lambda x: x > 0, "The ReLU is on: #0 is positive, so the gradient passes unchanged."),
        (lambda x: x <= 0, "The ReLU is dead: #0 is not positive, so it blocks the gradient."),
    ],
    "abs": [(lambda x: x == 0, "Abs has a kink at 0, where its slope is taken to be 0.")],
    "maximum": [
        (lambda x, y: x > y, "Max routes: #0 is larger, so it takes all of the gradient."),
        (lambda x, y: x < y, "Max routes: #1 is larger, so it takes all of the gradient."),
        (lambda x, y: x == y, _TIE),
    ],
    "minimum": [
        (lambda x, y: x < y, "Min routes: #0 is smaller, so it takes all of the gradient."),
        (lambda x, y: x > y, "Min routes: #1 is smaller, so it takes all of the gradient."),
        (lambda x, y: x == y, _TIE),
    ],
    "clip": [
        (lambda x, low, high: (x < low) + (x > high), "#0 is clipped, so its gradient is blocked."),
    ],
    "where": [
        (lambda test, x, y: test != 0, "Where routes: the test holds, so #1 takes the gradient."),
        (lambda test, x, y: test == 0, "Where routes: the test fails, so #2 takes the gradient."),
    ],
}


def general(gate: CircuitGate, operands: Sequence[Term]) -> Sentence:
    """What holds for this gate whatever its numbers are."""
    assert gate.traced is not None
    name = gate.traced.gate.name
    if name not in _GENERAL or not gate.traced.gate.built_in:
        rest = " gate turns the upstream gradient into one for each input, by its own rule."
        called = gate.traced.gate.symbol if gate.traced.gate.built_in else name
        return Sentence(("The ", quoted(called), rest))
    alone = (
        (name, gate.inputs[0].index) if len(gate.inputs) == 1 and len(operands) == 2 else ("", 0)
    )
    return _said(_WITH_CONSTANT.get(alone) or _GENERAL[name], operands)


def for_scalars(gate: CircuitGate, operands: Sequence[Term]) -> tuple[Sentence, ...]:
    """All that may be said of a scalar gate, the most particular first."""
    assert gate.traced is not None
    upstream = Symbol(Slot("gradient", gate.output))
    slopes = [abs(Symbol(Slot("local", branch))) < math.inf for branch in gate.inputs[:3]]
    finite = math.prod(slopes[1:], start=slopes[0]) if slopes else 1.0
    cases = [
        (upstream == 0, "No gradient arrives at this gate, so none goes on."),
        (finite == 0, "A local derivative is not finite here, and that spoils what lies behind."),
    ]
    if gate.traced.gate.built_in:
        numbers = [Symbol(with_numbers(operand, {})) for operand in operands]
        cases += [(test(*numbers), text) for test, text in _CASES.get(gate.traced.gate.name, [])]
    return *(_said(text, operands, term_of(when)) for when, text in cases), general(gate, operands)


def for_fold(fold: CircuitGate) -> Sentence:
    if fold.kind == "sum":
        return Sentence((_GENERAL["add"],))
    how = "each on its own wires" if fold.kind == "repeat" else "one after another"
    return Sentence((f"The gates folded in here apply the chain rule, {how}.",))


def _said(template: str, operands: Sequence[Term], when: Term = 1.0) -> Sentence:
    parts = [operands[part] if isinstance(part, int) else part for part in parts_of(template)]
    return Sentence(tuple(parts), when)
