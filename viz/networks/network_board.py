"""A network's picture and steps together, as a walkthrough or a worksheet takes them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..circuit.circuit import Circuit, Wire
from ..layout.labels import Look
from ..layout.picture import Shape, printable
from ..lessons import lines
from ..lessons.model import Step, filled
from ..lessons.notation import pieces
from ..lessons.stages import ScalarStage
from ..lessons.storyboard import Storyboard, roomy
from .network import Network
from .neuron_circuit import NeuronCircuit
from .neuron_steps import NeuronSteps, is_too_long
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
        """What the picture leaves unsaid: the loss, and any activation that has no plain name.
        It is "" if one of them is too long to write."""
        objective, loss = self.network.objective, self.circuit.output
        neurons = (neuron for layer in self.network.layers.neurons for neuron in layer[:1])
        outs = (self._steps.wires[x.out] for x in neurons if x.activation)
        written = [self._written(x) for x in outs if not _is_one_function(x)]
        if objective:
            assert loss.gate is not None
            is_plain = objective.scale == 1 and not any(x.wire.trained for x in loss.gate.inputs)
            entropy = f"{loss.name} = −Σ t · log(p), where p is the softmax of the outputs"
            written.append(
                entropy if objective.link == "softmax" and is_plain else self._written(loss)
            )
        is_whole = all(written) and len(self.network.layers.outputs) == 1
        return printable(";  ".join(written)) if is_whole else ""

    def _written(self, wire: Wire) -> str:
        assert wire.gate is not None
        if is_too_long(wire):
            return ""
        term = lines.operation(wire.gate, self._steps.names.operands(wire.gate))
        return f"{wire.name} = {filled(pieces(term))}"

    def lit(self, step: Step) -> dict[int, str]:
        """A step of the forward pass lights the numbers that it reads, too."""
        if step.kind != "forward":
            return super().lit(step)
        branches = (x for x in self.circuit.branches if x.id in step.branches)
        read = tuple(x.wire.id for x in branches if self.showing("branch", x.id))
        return super().lit(replace(step, wires=(*step.wires, *read)))


def _is_one_function(wire: Wire) -> bool:
    """As tanh is. A leaky ReLU needs its slope as well."""
    traced: Any = wire.traced
    return len(traced.seen) == 1 and not isinstance(traced.gate.rule, ScalarStage)


def _fixed(shape: Shape) -> Shape:
    """A number that is on no wire, such as a one-hot target, never changes."""
    return shape.but(role="constant", classes=("value",)) if shape.role == "value" else shape


def refuse_options(**unchanged: bool) -> None:
    """The options that choose what a circuit shows mean nothing for a network."""
    if changed := [name for name, same in unchanged.items() if not same]:
        raise ValueError(
            f"{changed[0]}= does not apply to a viz.network; to use it, pass the loss itself"
        )
