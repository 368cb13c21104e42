"""Remarks on what right engines may do differently."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...autograd import Node
from ...autograd.scope import recording
from ..traces.numbers import constant
from .examination import Examination
from .subject import OPERATORS, Subject
from .trials import agree

_DEEP = 3_000  # gates in a row: more than Python's usual limit on recursion


def remarks(exam: Examination) -> Iterator[str]:
    sound, subject = exam.sound, exam.subject
    for op, inputs, where in (
        ("relu", {"a": 0.0}, "At 0, relu"),
        ("abs", {"a": 0.0}, "At 0, abs"),
        ("maximum", {"a": 2.0, "b": 2.0}, "At a tie, max"),
        ("minimum", {"a": 2.0, "b": 2.0}, "At a tie, min"),
    ):
        if op in sound and (trial := exam.run(inputs, ("f", op, *inputs))).wrong_gradients:
            got = " and ".join(constant(trial.gradients[name]) for name in inputs)
            ours = " and ".join(constant(trial.right[name].grad) for name in inputs)
            yield f"{where} sends back {got}, where PyTorch sends {ours}. Either is fine."
    refused = [
        str(trial).removeprefix("f = ").partition(" at ")[0]
        for op in sound
        for trial in exam.with_numbers(op)
        if trial.error and op != "pow"
    ]
    if refused:
        yield f"It does not take a bare number in {', '.join(refused)}."
    if hasattr(subject.kind, "__matmul__") and not issubclass(subject.kind, Node):
        yield "Only single numbers were tried, so @ and broadcasting are not checked."
    if exam.slips or not {"add", "mul"} & {*sound}:
        return
    trial = exam.chain(2)
    try:
        returned = subject.backward(trial.nodes["f"])
        second = subject.gradient(trial.nodes["a"], returned)
    except Exception as error:
        yield f"A second backward() on the same graph raises {type(error).__name__}."
    else:
        if not isinstance(returned, Mapping) and not agree(second, 2 * trial.right["a"].grad):
            yield (
                f"A second backward() takes a gradient from {constant(trial.right['a'].grad)} to "
                f"{constant(second)}, where gradwire doubles it. Make a new graph for each pass."
            )
    if _recurses(subject, trial.rows[0][1]):
        yield f"It recurses, so a chain of {_DEEP:,} gates raises RecursionError."


def _recurses(subject: Subject, op: str) -> bool:
    try:
        with recording():
            node = one = subject.kind(1.0)
            for _ in range(_DEEP):
                node = OPERATORS[op][1](node, one)
            subject.backward(node)
    except (Exception, SystemExit) as error:
        return isinstance(error, RecursionError)
    return False
