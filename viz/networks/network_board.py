"""A network's picture and steps together, as a walkthrough or a worksheet takes them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..circuit.circuit import Circuit
from ..layout.labels import Look
from ..layout.picture import Shape, printable
from ..lessons import lines
from ..lessons.model import Step, filled
from ..lessons.notation import pieces
from ..lessons.storyboard import Storyboard, roomy
from .network import Network
from .neuron_circuit import NeuronCircuit
from .neuron_steps import NeuronSteps
from .pen import Style


class NetworkBoard(Storyboard):
    """`look_for` gives the room for a worksheet's blanks. `trace` is what a page runs."""

    def __init__(
        self,
        network: Network,
        precision: int | None = None,
        look_for: Callable[[Circuit, int], Look] | None = None,
    ) -> None:
        layers, objective = network.layers, network.objective
        found = NeuronCircuit(network.trace, layers, objective, network.labels)
        look = network.look if precision is None else Look(precision)
        look = look_for(found.circuit, look.precision) if look_for else roomy(look, 1)
        self.network, self.trace = network, found.trace
        self._steps = NeuronSteps(found, layers, objective)
        sketch = network.sketch(Style(look.precision, True, look.reserve))
        self.tagged = sketch.tagged
        picture = sketch.picture([], network.picture.title)
        ids = {wire.id for wire in found.circuit.wires}
        picture.shapes = [x if x.of in ids else _fixed(x) for x in picture.shapes]
        steps = self._steps.steps(network.rate, look.precision)
        super().__init__(found.circuit, look, steps=steps, picture=picture)

    @cached_property
    def formula(self) -> str:
        """The loss, which is all that the picture leaves unsaid; or "" if it is too long."""
        objective, loss = self.network.objective, self.circuit.output
        gate: Any = loss.gate
        if objective is None or len(self.network.layers.outputs) > 1:
            return ""
        if objective.link == "softmax" and objective.scale == 1 and not self.is_penalised:
            return printable(f"{loss.name} = −Σ t · log(p), where p is the outputs’ softmax")
        if not gate.traced.gate.parts and gate.traced.gate.name == "stage":
            return ""
        term = lines.operation(gate, self._steps.names.operands(gate))
        return printable(f"{loss.name} = {filled(pieces(term))}")

    @property
    def is_penalised(self) -> bool:
        gate: Any = self.circuit.output.gate
        return any(branch.wire.trained for branch in gate.inputs)

    def lit(self, step: Step) -> dict[int, str]:
        """A step that uses δ lights the number in its circle, and a forward one its inputs."""
        if step.kind != "forward":
            return super().lit(step)
        branches = (x for x in self.circuit.branches if x.id in step.branches)
        read = tuple(x.wire.id for x in branches if self.showing("branch", x.id))
        return super().lit(replace(step, wires=(*step.wires, *read)))


def _fixed(shape: Shape) -> Shape:
    """A number that is on no wire, such as a one-hot target, never changes."""
    return shape.but(role="constant", classes=("value",)) if shape.role == "value" else shape


def refuse_options(**unchanged: bool) -> None:
    """The options that choose what a circuit shows mean nothing for a network."""
    if changed := [name for name, same in unchanged.items() if not same]:
        raise ValueError(
            f"{changed[0]}= does not apply to a viz.network; to use it, pass the loss itself"
        )
