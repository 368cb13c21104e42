"""One small circuit, run on a student's engine and on ours."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...autograd import GATES, Value
from ...autograd.scope import recording
from ..readers.roots import trace
from ..traces.numbers import constant
from ..traces.trace import Trace
from .subject import Subject

Row = tuple[Any, ...]  # a wire's name, its operation, and for each operand a name or a float
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**"}


def agree(got: float, right: float) -> bool:
    """Loosely, so that single precision or a small ε under a log is no fault."""
    return math.isclose(got, right, rel_tol=2e-4, abs_tol=1e-6)


@dataclass
class Trial:
    """`rows` make the gates from the `inputs`, and the last is the output.

    `right` has our Values after a backward pass, and `nodes` the student's, each by name.
    """

    inputs: Mapping[str, float]
    rows: Sequence[Row]
    right: dict[str, Any] = field(default_factory=dict)
    nodes: dict[str, Any] = field(default_factory=dict)
    values: dict[str, float] = field(default_factory=dict)
    gradients: dict[str, float] = field(default_factory=dict)
    error: BaseException | None = None

    @property
    def output(self) -> str:
        return self.rows[-1][0]

    @property
    def wrong_values(self) -> list[str]:
        return [name for name, x in self.values.items() if not agree(x, self.right[name].data)]

    @property
    def wrong_gradients(self) -> list[str]:
        """Of the inputs alone: an engine need not keep the others."""
        kept = [name for name in self.inputs if name in self.gradients]
        return [name for name in kept if not agree(self.gradients[name], self.right[name].grad)]

    @property
    def passed(self) -> bool:
        return not (self.error or self.wrong_values or self.wrong_gradients)

    def __str__(self) -> str:
        """As the student would type it."""
        given = [f"{name} = {constant(x)}" for name, x in self.inputs.items()]
        lines = [f"{name} = {_typed(op, operands)}" for name, op, *operands in self.rows]
        lines = lines if len(lines) < 10 else [*lines[:2], "…", lines[-1]]
        return f"{'; '.join(lines)} at {', '.join(given)}"

    def trace(self) -> Trace:
        """The right circuit, with the student's numbers where they differ."""
        found = trace(self.right[self.output], names={})
        for wire in found.order:
            name = wire.name
            if name in self.wrong_values:
                wire.name = f"{name} (yours: {constant(self.values[name])})"
            elif name in self.gradients and not agree(self.gradients[name], wire.gradient):
                wire.theirs = self.gradients[name]
        return found


def run(subject: Subject, inputs: Mapping[str, float], *rows: Row, seeded: bool = False) -> Trial:
    """With `seeded`, the output's gradient is set to 1 for the engine before it starts."""
    trial = Trial(inputs, rows)
    right, nodes = trial.right, trial.nodes
    with recording():
        right |= {name: Value(x, name) for name, x in inputs.items()}
        for name, op, *operands in rows:
            right[name] = GATES[op](*(right.get(x, x) for x in operands))
            right[name].label = name
        right[trial.output].backward()
        try:
            nodes |= {name: subject.kind(x) for name, x in inputs.items()}
            for name, op, *operands in rows:
                nodes[name] = subject.apply(op, [nodes.get(x, x) for x in operands])
            trial.values = {name: subject.value(node) for name, node in nodes.items()}
            if not trial.wrong_values:
                if seeded:
                    subject.set_gradient(nodes[trial.output], 1.0)
                returned = subject.backward(nodes[trial.output])
                trial.gradients = {name: subject.gradient(x, returned) for name, x in nodes.items()}
                if isinstance(returned, Mapping):  # which need not list the output
                    trial.gradients[trial.output] = trial.gradients[trial.output] or 1.0
        except (Exception, SystemExit) as error:
            trial.error = error
    return trial


def _typed(op: str, operands: Sequence[Any]) -> str:
    first, *rest = (x if isinstance(x, str) else f"{x:g}" for x in operands)
    if op in _SIGNS:
        return f"{first} {_SIGNS[op]} {rest[0]}"
    return f"-{first}" if op == "neg" else f"{first}.{op}({', '.join(rest)})"
