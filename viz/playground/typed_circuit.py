"""The Formula tab: what the page shows for a typed formula, in each of its views."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from ..drawing import draw
from ..exams.exercises import exercise
from ..exams.worksheet import Worksheet, worksheet
from ..formulas.formula import Formula
from ..lessons.spelling import key, natural
from ..networks.network import network
from ..page.walkthrough import Walkthrough, walkthrough
from ..paint.diagram import Diagram
from ..readers.roots import trace
from ..traces.trace import Trace

VIEWS = {
    "gates": "Gates",
    "names": "Named steps",
    "network": "Network",
    "formulas": "Formulas",
    "forward": "Forward mode",
    "quiz": "Quiz",
}
# Numbers for new inputs. The first row that gives no NaN and no infinity is used.
_STARTS = [
    (2, 3, 0.5, 1.5, 4, 2.5),
    (0.5, 0.2, 0.8, 0.4),  # as for asin(x)
    (3, 2, 0.5),
    (10, 4, 2),
    (-2, -3, -0.5),
]


class TypedCircuit:
    """A formula in one view. An input that the text gives no value takes it from `numbers`, or
    else gets a starting number.

    >>> TypedCircuit("x*y + z; z = 1", {"y": 5, "unused": 7}).numbers
    {'x': '2', 'y': '5'}
    """

    def __init__(
        self, formula: str, numbers: Mapping[str, Any], view: str = "gates", start: str = ""
    ) -> None:
        if view not in VIEWS:
            raise ValueError(f"the view is one of {', '.join(VIEWS)}; got {view!r}")
        program = Formula(formula, {}, needs_values=False)
        known = {key(x): _number(x, numbers[x]) for x in numbers if key(x) in program.unknown}
        values, self.trace = _started(program, known)
        self.numbers = {str(program.labels[name]): _written(x) for name, x in values.items()}
        inputs = _inputs(self.trace)
        self.inputs = sorted((str(wire.name) for wire in inputs), key=natural)
        if start not in self.inputs:  # then the first that was typed, and data only if all are
            start = str(min(inputs, key=lambda x: (x.gradient is None, formula.find(x.name))).name)
        self.view, self.start = view, start

    @property
    def _options(self) -> dict[str, Any]:
        return {
            "detail": "names" if self.view == "names" else "gates",
            "numbers": self.view != "formulas",
            "forward_from": self.start if self.view == "forward" else None,
        }

    @property
    def page(self) -> Walkthrough | Worksheet:
        if self.view == "quiz":
            return worksheet(self.trace)
        if self.view == "network":
            return walkthrough(network(self.trace))
        return walkthrough(self.trace, **self._options)

    @property
    def picture(self) -> Diagram | Worksheet:
        if self.view == "quiz":
            return worksheet(self.trace)
        if self.view == "network":
            return network(self.trace)
        return draw(self.trace, **self._options)


def _started(program: Formula, known: dict[str, float]) -> tuple[dict[str, float], Trace]:
    """A number for each input, and the Trace at those numbers."""

    def tried(starts: Sequence[float]) -> tuple[dict[str, float], Trace]:
        unused = cycle(sorted(starts, key=lambda number: number in known.values()))
        values = {x: known[x] if x in known else next(unused) for x in program.unknown}
        return values, trace(program.run(values), names={})

    for values, traced in map(tried, _STARTS):
        if len(known) == len(values) or _is_finite(traced):
            return values, traced
    return tried(_STARTS[0])


def _written(number: float) -> str:
    """Numbers go to the page as text, since JSON has no infinity."""
    return repr(float(number)).removesuffix(".0")


def _number(name: str, written: str | float) -> float:
    try:
        return float(written)
    except (ValueError, OverflowError):
        raise ValueError(f"{name} is {written!r}, which is not a number; add {name}=1") from None


def _inputs(traced: Trace) -> list[Any]:
    return [wire for wire in traced.order if wire.gate is None and wire.name]


def _is_finite(traced: Trace) -> bool:
    return all(math.isfinite(wire.value + (wire.gradient or 0)) for wire in traced.order)


def fresh_exercise(seed: int | None = None) -> tuple[str, dict[str, str]]:
    """The formula of a new exercise, and the numbers of its inputs."""
    traced = trace(exercise(seed), names={})
    numbers = {str(wire.name): _written(wire.value) for wire in _inputs(traced)}
    return walkthrough(traced).title.replace(";  ", "; "), numbers
