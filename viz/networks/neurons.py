"""The neurons that were found in a Trace. Each number of theirs points back to its wire."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..traces.operations import Operation
from ..traces.summary import Summary
from ..traces.trace import TracedWire

BIAS, FIRST_TARGET = -1, -2  # the `at` of bare numbers; inputs count up from 0, and targets down


class Element(NamedTuple):
    """One number: a scalar wire, or the element of an array's wire `at` a flat index.

    A bare number in the user's code has no wire, and `at` tells it from others of its value.
    """

    wire: TracedWire | None
    at: int = 0
    bare: float = 0.0

    @property
    def value(self) -> float:
        return self.bare if self.wire is None else self._of(self.wire.value)

    @property
    def gradient(self) -> float | None:
        gradient = self.wire and self.wire.gradient
        return None if gradient is None else self._of(gradient)

    @property
    def is_known(self) -> bool:
        """Of a very large tensor, only the range is recorded."""
        return self.wire is None or not isinstance(self.wire.value, Summary)

    @property
    def name(self) -> str:
        return "" if self.wire is None or self.wire.is_array else self.wire.name

    def _of(self, numbers: Any) -> float:
        if isinstance(numbers, Summary):
            return math.nan
        return float(numbers.flat[self.at] if isinstance(numbers, np.ndarray) else numbers)


@dataclass(eq=False)
class TracedNeuron:
    """net = Σ weights · sources + bias, and out = activation(net). With none, `out` is `net`.

    `between` has the gates from net to out, which are several if the activation was spelt out.
    """

    sources: Sequence[Element]
    weights: Sequence[Element]
    bias: Element | None
    net: Element
    out: Element
    activation: Operation | None = None
    between: Sequence[TracedWire] = ()


@dataclass
class Layers:
    """The `neurons` of one example, a list for each layer.

    `outputs` and their `gradients` have a row for each example of the batch. `last` has the wires
    that hold them, and `inside` all wires of the network. The other wires make up the loss.
    """

    inputs: Sequence[Element]
    neurons: list[list[TracedNeuron]]
    example: int
    outputs: np.ndarray
    gradients: np.ndarray | None
    last: set[TracedWire]
    inside: set[TracedWire]

    @property
    def sizes(self) -> list[int]:
        return [len(self.inputs), *map(len, self.neurons)]

    @property
    def count_weights(self) -> int:
        return sum(len(neuron.weights) for layer in self.neurons for neuron in layer)


def no_network(reason: str) -> ValueError:
    return ValueError(
        f"viz.network draws layers of neurons, each a weighted sum of the layer before and then "
        f"an activation, but {reason}. viz.draw shows any circuit"
    )


def described(wire: TracedWire) -> str:
    """A wire, for an error message."""
    if wire.name:
        return repr(wire.name)
    where = f" in {wire.group.name}" if wire.group else ""
    return f"the {wire.gate.name} gate{where}" if wire.gate else "an unnamed input"


def chosen(example: int, count: int) -> int:
    if not isinstance(example, (int, np.integer)) or not -count <= example < count:
        raise ValueError(f"example is an index into the batch, 0 to {count - 1}; got {example!r}")
    return int(example) % count
