"""An optimizer's own rule as machine code, on all the weights as one flat array."""

from __future__ import annotations

import pickle
from functools import cache, partial
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...autograd.compiler.elementwise import Elementwise
from ...autograd.compiler.program import Expression
from ...autograd.compiler.step_loop import Update
from ..parameter import read
from .flat_parameters import FlatParameters
from .optimizer import Optimizer
from .slots import Slot

_RULES_KEPT = 64  # a setting that changes at every epoch would otherwise leave a rule for each


class Segment(NamedTuple):
    """Columns that lie side by side, and have the same settings and the same count of steps."""

    span: slice
    group: dict[str, Any] | None  # None where the optimizer does not train these weights
    steps: int


class SlotCopy(NamedTuple):
    """A slot of the optimizer, its columns, and its state when it was copied into them."""

    slot: Slot
    columns: Any
    state: dict[str, Any]


class FlatState(NamedTuple):
    """The weights are row 0 of `table`, and the optimizer's memory is in the rows below."""

    table: np.ndarray
    steps: int  # taken since the table was filled
    gradient: np.ndarray  # of the last of those
    parameters: FlatParameters
    segments: list[Segment]
    sources: list[SlotCopy]

    def after(self, steps: int, table: np.ndarray, gradient: np.ndarray) -> FlatState:
        return FlatState(table, self.steps + steps, gradient, *self[3:])


class FlatOptimizer:
    """Its `updates` give the bits that `optimizer.step()` would."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer, self.height = optimizer, 1 + len(optimizer.memory)
        self.settings = [name for name in optimizer.defaults if name != "lr"]
        self.rules: dict[bytes, Elementwise] = {}

    def load(self, parameters: FlatParameters) -> FlatState | None:
        """Copy the weights and the optimizer's memory into a table.

        The result is None where `optimizer.step()` itself must run: for a weight's first step,
        for a user's own optimizer, for float32 weights, and for a slot that is partly frozen.
        """
        optimizer, sources = self.optimizer, []
        is_ours = type(optimizer).__module__.startswith("gradwire.")
        if not is_ours or any(map(callable, vars(optimizer).values())):
            return None
        for slot in (slot for slot in optimizer.slots if not slot.frozen):
            own = slot.place if type(slot.place) is list else [slot.place]
            if not slot.state.get("step") or np.result_type(read(own[0])) != np.float64:
                return None
            if not all(p.requires_grad for p in own):
                return None
            sources.append(SlotCopy(slot, parameters.index(own), slot.state))
        size = parameters.size
        table = np.zeros((self.height, size))
        table[0] = parameters.gather(read)
        for _, columns, state in sources:
            for row, name in zip(table[1:], optimizer.memory):
                row[columns] = np.ravel(state[name])
        return FlatState(table, 0, np.zeros(size), parameters, _segments(sources, size), sources)

    def updates(self, state: FlatState) -> list[Update]:
        """What the next steps do to each segment of the table."""
        return [
            Update(self._rule(group), span, (group["lr"], earlier + state.steps))
            if group
            else Update(_unchanged(self.height), span, ())
            for span, group, earlier in state.segments
        ]

    def store(self, state: FlatState) -> None:
        """Bring the weights, their gradients and the optimizer's memory up to date."""
        state.parameters.set_weights(state.table[0])
        state.parameters.set_gradient(state.gradient)
        for slot, columns, then in state.sources:
            now = then | {"step": then["step"] + state.steps}
            for row, name in zip(state.table[1:], self.optimizer.memory):
                if type(then[name]) is not int or row[columns].any():  # unused memory stays 0
                    now[name] = row[columns].reshape(getattr(slot.place, "shape", -1))
            slot.state = now

    def _rule(self, group: dict[str, Any]) -> Elementwise:
        """A rule may branch on its settings, so it is traced again when any but `lr` changes."""
        key = pickle.dumps([group[name] for name in self.settings])
        if (rule := self.rules.get(key)) is None:
            if len(self.rules) >= _RULES_KEPT:
                self.rules.clear()
            rule = self.rules[key] = Elementwise(partial(self._trace, group), self.height, 3)
        return rule

    def _trace(self, group: dict[str, Any], column: list[Any], g: Any, *settings: Any) -> list[Any]:
        (w, *memory), (lr, earlier, step), names = column, settings, self.optimizer.memory
        state = SimpleNamespace(**dict(zip(names, memory)))
        state.step = _LaterStep(step.program, (earlier + step).position)
        w = self.optimizer.update(w, g, state, SimpleNamespace(**group | {"lr": lr}))
        return [w, *[getattr(state, name) for name in names]]


class _LaterStep(Expression):
    """The count of steps. A rule may ask whether it is above 1, and here it always is."""

    __slots__ = ()

    def __gt__(self, other: Any) -> Any:  # pyright: ignore[reportIncompatibleVariableOverride]
        return True if type(other) is int and other == 1 else super().__gt__(other)


@cache
def _unchanged(height: int) -> Elementwise:
    return Elementwise(lambda column, *_: column, height, 1)


def _segments(sources: list[SlotCopy], size: int) -> list[Segment]:
    """Number each pair of a group and a count of steps, and cut where the number changes."""
    kinds: list[tuple[Any, int]] = [(None, 0)]
    numbers, kind_of = {}, np.zeros(size, int)
    for slot, columns, state in sources:
        kind_of[columns] = numbers.setdefault((id(slot.group), state["step"]), len(kinds))
        kinds.append((slot.group, state["step"]))
    ends = [0, *(np.flatnonzero(np.diff(kind_of)) + 1).tolist(), size] if size else []
    return [Segment(slice(start, stop), *kinds[kind_of[start]]) for start, stop in pairwise(ends)]
