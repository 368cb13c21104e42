"""Finding a model's parts in its Trace: time steps, and layers of activations.

Every call of a module is a group of its own, so the Trace says which gates belong together.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..readers.runs import ModelRun
from ..traces.operations import Operation
from ..traces.summary import Summary
from ..traces.trace import TracedGroup, TracedWire

_CHANNELS_FIRST = ("Conv", "BatchNorm", "MaxPool", "AvgPool")  # how these modules' kinds begin

Chain = tuple[TracedGroup, ...]


@dataclass
class Activations:
    """One layer of activation gates. Its arrays have a column for each unit."""

    name: str
    gate: Operation
    wires: list[TracedWire]
    inputs: np.ndarray
    outputs: np.ndarray


class Anatomy:
    """A run's wires, with what each one feeds and which module call it is in."""

    def __init__(self, run: ModelRun) -> None:
        trace = run.trace
        self.order, self.position, self.readers = trace.order, trace.places, trace.readers
        self._parameters = {wire for wire in self.order if wire.trained}
        self._kinds, self._model, self._turns = run.kinds, run.model, trace.turns
        self._chains: dict[TracedGroup | None, Chain] = {None: ()}
        self._in_model: set[TracedGroup | None] = set()
        for group in trace.groups:  # outer groups come first
            self._chains[group] = (*self._chains[group.parent], group)
            if group.kind in self._kinds or group.parent in self._in_model:
                self._in_model.add(group)
        self._steps = self._find_steps()

    def _call(self, group: TracedGroup) -> int:
        """1 for the first call by that name in the outer group, 2 for the second, and so on."""
        return self._turns[group] or 1

    def chain(self, wire: TracedWire) -> Chain:
        """The groups around a gate, outermost first."""
        return self._chains[wire.group] if wire.gate else ()

    def inside(self, wire: TracedWire) -> bool:
        """Whether the model made this gate, and not the loss."""
        return wire.gate is not None and wire.group in self._in_model

    def in_time(self, wire: TracedWire) -> bool:
        """Whether this gate is part of a time step."""
        return not self._steps.keys().isdisjoint(self.chain(wire))

    @cached_property
    def outputs(self) -> list[TracedWire]:
        """The model's gates that the loss reads."""
        read = {x for wire in self.order if not self.inside(wire) for x in wire.inputs}
        return [wire for wire in self.order if wire in read and self.inside(wire)]

    def title(self, groups: Chain) -> str:
        names = [g.name for g in groups if not g.is_step or g.kind in self._kinds]
        return ".".join(names[names[:1] == [self._model] :]) or self._model

    def _find_steps(self) -> dict[TracedGroup, tuple[str, int]]:
        """Each group that is a time step, with its layer's name and its number.

        Beside those that say so themselves, a call of a module that feeds its own later calls.
        """
        gates = [wire for wire in self.order if wire.gate]
        weighted = {wire.group for wire in gates if not self._parameters.isdisjoint(wire.inputs)}
        says_so = {g for g in self._chains if g and g.kind not in self._kinds and g.is_step}
        steps, series, met = {}, defaultdict(set), set()
        for innermost in dict.fromkeys(wire.group for wire in gates):
            chain = self._chains[innermost]
            for depth, group in enumerate(chain, 1):
                if group in says_so:
                    if group not in steps:
                        written = re.search(r"\d+", group.name)
                        number = int(written[0]) if written else self._call(group)
                        steps[group] = self.title(chain[:depth]), number
                    break
                if innermost in weighted and group not in met:
                    met.add(group)
                    series[tuple([outer.name for outer in chain[:depth]])].add(chain[:depth])
        for _, chains in sorted(series.items(), key=lambda item: len(item[0])):
            calls = {chain[-1] for chain in chains if steps.keys().isdisjoint(chain)}
            if any(self._call(call) > 1 for call in calls) and self._feed_each_other(calls):
                steps |= {c[-1]: (self.title(c), self._call(c[-1])) for c in chains}
        return steps

    def _feed_each_other(self, calls: set[TracedGroup]) -> bool:
        within = {g: call for g, chain in self._chains.items() for call in chain if call in calls}
        source: dict[TracedWire | None, TracedGroup] = {}  # a call that the wire comes from
        for wire in self.order:
            earlier = [source[operand] for operand in wire.inputs if operand in source]
            own = within.get(wire.group) if wire.gate else None
            if own and earlier.count(own) < len(earlier):
                return True
            if own or earlier:
                source[wire] = own or earlier[0]
        return False

    def states(self) -> dict[str, dict[int, list[TracedWire]]]:
        """For each recurrent layer and each of its steps, the gates that the step hands on."""
        found: dict[str, dict[int, list[TracedWire]]] = defaultdict(lambda: defaultdict(list))
        for wire in self.order if self._steps else ():
            step = next((group for group in self.chain(wire) if group in self._steps), None)
            if step and any(step not in self.chain(reader) for reader in self.readers[wire]):
                name, number = self._steps[step]
                found[name][number].append(wire)
        return found

    def activations(self) -> list[Activations]:
        """The model's activation gates by layer, with all examples and time steps together."""
        layers: dict[Any, dict[Any, list[TracedWire]]] = defaultdict(lambda: defaultdict(list))
        counts: Counter[Any] = Counter()
        for wire in self.order:
            if wire.gate and wire.gate.activation and self.inside(wire) and _is_whole(wire):
                chain, scalar = self.chain(wire), not wire.is_array
                label = "" if scalar else wire.name
                counts[wire.group, wire.gate, label] += 1
                unit = tuple(map(self._role, chain)), counts[wire.group, wire.gate, label]
                if scalar and chain[-1].kind == "Neuron" and len(chain) > 1:
                    chain = chain[:-1]
                place = unit[0][: len(chain)] if scalar else (unit, _by_unit(wire, 0).shape[1])
                layers[self.title(chain), label, wire.gate, place][unit].append(wire)
        found, seen = [], Counter()
        for (title, label, gate, _), units in layers.items():
            plain = title.rpartition(".")[2].lower().startswith(gate.name.replace("_", ""))
            name = f"{title} {label}" if label else title if plain else f"{title} {gate.name}"
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            wires = [wire for unit in units.values() for wire in unit]
            found.append(Activations(name, gate, wires, *(_table(units, k) for k in (0, 1))))
        return found

    def _role(self, group: TracedGroup) -> Any:
        """What is the same for a call in each example and at each time step."""
        if group in self._steps:
            return self._steps[group][0]
        return group.name, self._call(group) if group.parent else 0


def _is_whole(wire: TracedWire) -> bool:
    """Whether the Trace has every number of this gate, and not only their range."""
    return not any(isinstance(numbers, Summary) for numbers in (wire.value, wire.seen[0]))


def _table(units: dict[Any, list[TracedWire]], side: int) -> np.ndarray:
    """The inputs (side 0) or the outputs (side 1) of a layer's gates, a column for each unit."""
    parts = [_rows(unit, side) for unit in units.values()]
    rows = max(map(len, parts))  # a unit has fewer where Python's `if` passed it over
    return np.concatenate([np.resize(part, (rows, part.shape[1])) for part in parts], 1)


def _rows(wires: list[TracedWire], side: int) -> np.ndarray:
    if any(wire.is_array for wire in wires):
        return np.concatenate([_by_unit(wire, side) for wire in wires])
    return np.array([[wire.value if side else wire.seen[0]] for wire in wires])


def _by_unit(wire: TracedWire, side: int) -> np.ndarray:
    """After a convolution a unit is a channel, and elsewhere a place along the last axis."""
    numbers = np.atleast_2d(wire.value if side else wire.seen[0])
    source: TracedWire | None = wire
    while numbers.ndim > 2 and source is not None and source.gate is not None:
        if source.group is not None and source.group.kind.startswith(_CHANNELS_FIRST):
            numbers = np.moveaxis(numbers, 1, -1)
            break
        same = (x for x in source.inputs if x is not None and np.shape(x.value) == numbers.shape)
        source = None if source.gate.mixes else next(same, None)
    return numbers.reshape(-1, numbers.shape[-1])
