"""Probe: the gradient of one pass, summed up by layer and by time step."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...nn.utils import norm
from ..readers.runs import ModelRun, TracedWeight
from ..traces.summary import Summary
from ..traces.trace import TracedWire
from .anatomy import Anatomy


def length(arrays: Iterable[Any]) -> float:
    """The norm of all these numbers as one vector."""
    return math.hypot(*(x if type(x) is float else _length(x) for x in arrays))


def _length(numbers: Any) -> float:
    if not isinstance(numbers, Summary):
        return norm(np.asarray(numbers, np.float64))
    if numbers.rms is None:
        raise ValueError("the recording kept too little of a large tensor; pass X, y and a loss")
    return numbers.rms * math.sqrt(numbers.size)


def gradient_norm(wires: Iterable[TracedWire | None]) -> float:
    return length(wire.gradient for wire in wires if wire and wire.gradient is not None)


@dataclass
class LayerGradient:
    """`gradient` is the norm at the parameters, and `signal` at the gates that use them."""

    name: str
    weights: list[TracedWeight]
    gradient: float
    signal: float
    depth: int  # the place of its last gate in the forward pass, or -1 if it has none


class Probe:
    """A run, with its layers in the order of the forward pass."""

    def __init__(self, run: ModelRun) -> None:
        self.run, self.anatomy = run, Anatomy(run)
        self.value: float = np.asarray(run.trace.root.value).item()
        found = [self._layer(name, weights) for name, weights in run.layers.items()]
        self.layers = sorted(found, key=lambda layer: layer.depth)

    def users(self, wires: Iterable[TracedWire | None]) -> list[TracedWire]:
        """The model's gates that compute with these wires, or with their transposes."""
        readers, found = self.anatomy.readers, []
        waiting = [wire for wire in wires if wire]
        while waiting:
            users = dict.fromkeys(user for wire in waiting for user in readers[wire])
            waiting = [user for user in users if user.gate and user.gate.reshapes]
            found += [user for user in users if user.gate and not user.gate.reshapes]
        return [user for user in found if self.anatomy.inside(user)]  # a penalty reads them too

    def _layer(self, name: str, weights: list[TracedWeight]) -> LayerGradient:
        wires = [weight.wire for weight in weights]
        users = {user: self.anatomy.position[user] for user in self.users(wires)}
        depth = max(users.values(), default=-1)
        return LayerGradient(name, weights, gradient_norm(wires), gradient_norm(users), depth)

    def through_time(self) -> dict[str, dict[int, float]]:
        """For each recurrent layer, the gradient norm at each step's state, in running order."""
        return {
            name: {step: gradient_norm(state) for step, state in steps.items()}
            for name, steps in self.anatomy.states().items()
        }
