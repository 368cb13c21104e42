"""Finding a model's parts in its graph: time steps, and layers of activations.

Every call of a module is a group of its own, so the graph says which gates belong together.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import nn
from ...autograd import Node, Value
from ...autograd.node import topological_order
from ...autograd.scope import Group

ACTIVATIONS = ("relu", "leaky_relu", "gelu", "softplus", "tanh", "sigmoid", "softsign")
_STEP = re.compile(r"step (\d+)")
_CHANNELS_FIRST = ("Conv1d", "Conv2d", "BatchNorm1d", "MaxPool2d", "AvgPool2d")


@dataclass
class Activations:
    """One layer of activation gates. Its arrays have a column for each unit."""

    name: str
    gate: Any
    nodes: list[Node]
    inputs: np.ndarray
    outputs: np.ndarray


class Anatomy:
    """The graph behind `root`, with what each gate feeds and which module call it is in."""

    def __init__(self, model: nn.Module, root: Node) -> None:
        self.order = topological_order(root)
        self.position = {node: i for i, node in enumerate(self.order)}
        self.readers: dict[Node, list[Node]] = defaultdict(list)
        self._parameters = set(model.parameters())
        self._kinds = {type(module).__name__ for module in model.modules()}
        self._model = type(model).__name__
        self._chains: dict[Group | None, tuple[Group, ...]] = {None: ()}
        self._calls: dict[Group, int] = {}  # 1 for the first call by that name in the outer group
        counts: Counter[Any] = Counter()
        for node in self.order:
            for operand in node.inputs:
                if operand is not None:
                    self.readers[operand].append(node)
            for group in self.chain(node):
                if group not in self._calls:
                    counts[group.parent, group.name] += 1
                    self._calls[group] = counts[group.parent, group.name]
        self._steps = self._find_steps()

    def chain(self, node: Node) -> tuple[Group, ...]:
        """The groups around a gate, outermost first."""
        group = node.group if node.gate else None
        if group not in self._chains:
            chain, outer = [], group
            while outer is not None:
                chain.append(outer)
                outer = outer.parent
            self._chains[group] = tuple(reversed(chain))
        return self._chains[group]

    def inside(self, node: Node) -> bool:
        """Whether the model made this gate, and not the loss."""
        return any(group.kind in self._kinds for group in self.chain(node))

    def in_time(self, node: Node) -> bool:
        """Whether this gate is part of a time step."""
        return not self._steps.keys().isdisjoint(self.chain(node))

    def outputs(self) -> list[Node]:
        """The model's gates that the loss reads."""
        inner = {node for node in self.order if self.inside(node)}
        return [n for n in self.order if n in inner and not inner.issuperset(self.readers[n])]

    def _title(self, groups: tuple[Group, ...]) -> str:
        names = [group.name for group in groups if not _STEP.fullmatch(group.name)]
        return ".".join(names[names[:1] == [self._model] :]) or self._model

    def _find_steps(self) -> dict[Group, tuple[str, int]]:
        """Each group that is a time step, with its layer's name and its number.

        A step is a group named "step 3", or a call of a module that feeds its own later calls.
        """
        steps, series = {}, defaultdict(set)
        for node in self.order:
            chain = self.chain(node)
            weighted = not self._parameters.isdisjoint(node.inputs)
            for depth, group in enumerate(chain, 1):
                if match := _STEP.fullmatch(group.name):
                    if group not in steps:
                        steps[group] = self._title(chain[:depth]), int(match[1])
                    break
                if weighted:
                    series[tuple(outer.name for outer in chain[:depth])].add(chain[:depth])
        for _, chains in sorted(series.items(), key=lambda item: len(item[0])):
            calls = {chain[-1] for chain in chains if steps.keys().isdisjoint(chain)}
            if any(self._calls[call] > 1 for call in calls) and self._feed_each_other(calls):
                steps |= {c[-1]: (self._title(c), self._calls[c[-1]]) for c in chains}
        return steps

    def _feed_each_other(self, calls: set[Group]) -> bool:
        source: dict[Node | None, Group] = {}  # a call that the node comes from
        for node in self.order:
            earlier = {source[operand] for operand in node.inputs if operand in source}
            own = calls.intersection(self.chain(node))
            if own and earlier - own:
                return True
            if own or earlier:
                source[node] = (own or earlier).pop()
        return False

    def states(self) -> dict[str, dict[int, list[Node]]]:
        """For each recurrent layer and each of its steps, the gates that the step hands on."""
        found: dict[str, dict[int, list[Node]]] = defaultdict(lambda: defaultdict(list))
        for node in self.order:
            step = next((group for group in self.chain(node) if group in self._steps), None)
            if step and any(step not in self.chain(reader) for reader in self.readers[node]):
                name, number = self._steps[step]
                found[name][number].append(node)
        return found

    def activations(self) -> list[Activations]:
        """The model's activation gates by layer, with all examples and time steps together."""
        layers: dict[Any, dict[Any, list[Node]]] = defaultdict(lambda: defaultdict(list))
        counts: Counter[Any] = Counter()
        for node in self.order:
            if node.gate and node.gate.name in ACTIVATIONS and self.inside(node):
                chain, scalar = self.chain(node), isinstance(node, Value)
                label = "" if scalar else node.label
                counts[node.group, node.gate, label] += 1
                unit = tuple(map(self._role, chain)), counts[node.group, node.gate, label]
                if scalar and chain[-1].kind == "Neuron" and len(chain) > 1:
                    chain = chain[:-1]
                place = unit[0][: len(chain)] if scalar else (unit, _by_unit(node, 0).shape[1])
                layers[self._title(chain), label, node.gate, place][unit].append(node)
        found, seen = [], Counter()
        for (title, label, gate, _), units in layers.items():
            plain = title.rpartition(".")[2].lower().startswith(gate.name.replace("_", ""))
            name = f"{title} {label}" if label else title if plain else f"{title} {gate.name}"
            seen[name] += 1
            name += f" ({seen[name]})" * (seen[name] > 1)
            nodes = [node for unit in units.values() for node in unit]
            found.append(Activations(name, gate, nodes, *(_table(units, k) for k in (0, 1))))
        return found

    def _role(self, group: Group) -> Any:
        """What is the same for a call in each example and at each time step."""
        if group in self._steps:
            return self._steps[group][0]
        return group.name, self._calls[group] if group.parent else 0


def _table(units: dict[Any, list[Node]], side: int) -> np.ndarray:
    """The inputs (side 0) or the outputs (side 1) of a layer's gates, a column for each unit."""
    parts = [np.concatenate([_by_unit(node, side) for node in unit]) for unit in units.values()]
    rows = max(map(len, parts))  # a unit has fewer where Python's `if` passed it over
    return np.concatenate([np.resize(part, (rows, part.shape[1])) for part in parts], 1)


def _by_unit(node: Node, side: int) -> np.ndarray:
    """After a convolution a unit is a channel, and elsewhere a place along the last axis."""
    numbers = np.atleast_2d(node.output if side else node.seen[0])
    source: Any = node
    while numbers.ndim > 2 and source is not None and source.gate is not None:
        if source.group is not None and source.group.kind in _CHANNELS_FIRST:
            numbers = np.moveaxis(numbers, 1, -1)
            break
        same = (x for x in source.inputs if x is not None and np.shape(x.output) == numbers.shape)
        source = None if source.gate.name in ("affine", "matmul") else next(same, None)
    return numbers.reshape(-1, numbers.shape[-1])
