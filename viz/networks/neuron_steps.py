"""Backpropagation a neuron at a time: δ at the outputs, δ carried back, and δ × input."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..circuit.circuit import Branch, Wire
from ..lessons import lines
from ..lessons.model import Equation, Step
from ..lessons.naming import Names
from ..lessons.stages import ScalarStage
from ..lessons.symbols import Name, NumberSlot, Term, Worked, added, call, substituted
from ..traces import escapes
from ..traces.operations import DIV, MUL, SUB, named
from .descent_steps import descent_steps, step_of, worked_out
from .network_picture import drawn_units
from .neuron_circuit import NeuronCircuit
from .neurons import Layers, TracedNeuron
from .objective import Objective


def is_too_long(wire: Wire) -> bool:
    """Whether it comes from so many gates that there is no formula to show."""
    operation = wire.traced and wire.traced.gate
    is_stage = operation and (operation.rule is None or isinstance(operation.rule, ScalarStage))
    return bool(operation and is_stage and not operation.parts)


class NeuronSteps:
    """Only the neurons that the picture shows have steps of their own."""

    def __init__(self, found: NeuronCircuit, layers: Layers, objective: Objective | None) -> None:
        self.found, self.layers, self.objective = found, layers, objective
        self.wires, self.names = found.wires, Names(found.circuit)
        self.columns = [[x[at] for at in drawn_units(len(x))] for x in layers.neurons]
        self.neuron_of = {self.wires[x.net].gate: x for layer in layers.neurons for x in layer}

    def steps(self, rate: float, precision: int) -> list[Step]:
        steps = [self._inputs(), *(self._forward(x) for column in self.columns for x in column)]
        if self.objective:
            steps.append(self._loss(self.wires[self.objective.loss]))
        last_user = {
            parameter: neuron
            for column in self.columns[::-1]
            for neuron in column
            for parameter in self._parameters(neuron)
        }
        for column in self.columns[::-1]:
            for neuron in column:
                steps.append(self._delta_step(neuron, column is self.columns[-1]))
                ready = [x for x in self._parameters(neuron) if last_user[x] is neuron]
                steps += [self._gradients(neuron, ready)] if ready else []
        if self.objective:
            by_layer = [self._parameters(*layer) for layer in self.layers.neurons]
            steps += descent_steps(self.found.trace, self.found.circuit, by_layer, rate, self.names)
        return [
            replace(step, lines=tuple(replace(line, precision=precision) for line in step.lines))
            for step in steps
        ]

    def _parameters(self, *neurons: TracedNeuron) -> list[Wire]:
        """Those that have a gradient: the weights, and then the biases."""
        weights = [weight for neuron in neurons for weight in neuron.weights]
        biases = [neuron.bias for neuron in neurons if neuron.bias]
        wires = (self.wires[x] for x in dict.fromkeys(weights + biases))
        return [wire for wire in wires if wire.gradient is not None]

    def _name(self, element: Any) -> Name:
        return self.names.value(self.wires[element])

    def _delta(self, neuron: TracedNeuron) -> Name:
        out, slot = self._name(neuron.out), NumberSlot("gradient", self.wires[neuron.net])
        return Name(f"δ({out.text})", rf"\delta({out.latex})", slot, typeset=out.typeset)

    def _inputs(self) -> Step:
        given = self.found.circuit.inputs
        data = [self.wires[x] for x in self.layers.inputs]
        data += [wire for wire in given if not wire.trained and wire not in data]
        said = "The inputs and weights are given. The forward pass works out each neuron in turn."
        if (count := len(self.layers.outputs)) > 1:
            said += f" This is example {self.layers.example} of a batch of {count:,}."
        written = [replace(lines.given(wire, self.names), note="") for wire in data]
        step = step_of("inputs", ["Inputs"], written, [said], wires=data)
        return replace(step, reveals=tuple(NumberSlot("value", wire) for wire in given))

    def _forward(self, neuron: TracedNeuron) -> Step:
        net, out = self.wires[neuron.net], self.wires[neuron.out]
        pairs = zip(neuron.weights, neuron.sources)
        terms: list[Term] = [call(MUL, self._name(w), self._name(x)) for w, x in pairs]
        terms += [self._name(neuron.bias)] if neuron.bias else []
        written = [worked_out("value", self.names.value(net), added(terms))]
        said = "The neuron multiplies each input by its weight, and adds them up"
        said += " with its bias." if neuron.bias else "."
        if out is not net:
            written.append(lines.value(out, self.names))
            said += " The activation turns that sum into its output."
        assert net.gate is not None
        title = ["Neuron ", self.names.value(out)]
        made = [NumberSlot("value", wire) for wire in (net, out)]
        return step_of("forward", title, written, [said], net, [out], net.gate.inputs, made)

    def _loss(self, loss: Wire) -> Step:
        assert loss.gate is not None and loss.gate.traced and self.objective
        name, slot = self.names.value(loss), NumberSlot("value", loss)
        count, written = len(self.layers.outputs), []
        said = "The loss is one number that says how wrong the outputs are."
        if self.objective.link in ("softmax", "sigmoid"):
            chances = [self._probability(x) for x in self.columns[-1]]
            written = [Equation("value", None, (p, p.slot)) for p in chances if p.slot]
            said = f"The {self.objective.link} turns outputs into probabilities p, and the loss "
            said += "is their cross-entropy: −log of the probability given to the right answer."
        if count > 1:
            said += f" It covers all {count:,} examples of the batch."
        if written or is_too_long(loss):
            written.append(Equation("value", slot, (name, slot)))
        else:
            written.append(lines.value(loss, self.names))
        branches = loss.gate.inputs
        return step_of("forward", ["The loss"], written, [said], loss, [loss], branches, [slot])

    def _probability(self, neuron: TracedNeuron) -> Name:
        assert self.objective is not None
        score, out = NumberSlot("value", self.wires[neuron.out]), self._name(neuron.out)
        p = call(named("sigmoid"), score)
        if self.objective.link == "softmax":
            others = (NumberSlot("value", self.wires[x.out]) for x in self.layers.neurons[-1])
            p = call(DIV, 1.0, added([call(named("exp"), call(SUB, x, score)) for x in others]))
        return Name(f"p({out.text})", f"p({out.latex})", Worked(*p), typeset=out.typeset)

    def _delta_step(self, neuron: TracedNeuron, is_output: bool) -> Step:
        net, out, names = self.wires[neuron.net], self.wires[neuron.out], self.names
        delta, slot = self._delta(neuron), NumberSlot("gradient", net)
        arriving = self._from_loss(neuron) if is_output else self._carried_back(out)
        written = [worked_out("sum", names.gradient(out), arriving)]
        said: list[Term] = ["δ is the gradient at the neuron’s weighted sum. "]
        if not is_output:
            said = ["The next layer’s δ come back along the same weights, and add up. "]
        if out is net:
            written = [replace(written[0], sides=(delta, *written[0].sides))]
            said.append("With no activation, δ is the gradient at the neuron’s output.")
        else:
            assert out.gate is not None
            written += self._through_activation(out.gate.inputs[0], delta)
            said.append("The gradient at the output is multiplied by the activation’s slope.")
        title = ["δ at the output " if is_output else "δ carried back to ", names.value(out)]
        known = [slot, *([NumberSlot("gradient", out)] if out is not net else [])]
        return step_of("backward", title, written, said, net, [], out.branches, known)

    def _through_activation(self, branch: Branch, delta: Name) -> list[Equation]:
        """The slope is written with the output where it can be, as in h·(1 − h)."""
        names, gate = self.names, branch.gate
        rule = lines.rule_of(branch, names)
        if rule is not None:
            output = {lines.operation(gate, names.operands(gate)): names.value(gate.output)}
            rule = substituted(rule, output)
        product = call(MUL, names.gradient(gate.output), names.local(branch))
        return [worked_out("local", names.local(branch), rule), worked_out("chain", delta, product)]

    def _from_loss(self, neuron: TracedNeuron) -> Term | None:
        objective, out = self.objective, self.wires[neuron.out]
        if objective is None or len(out.branches) != 1:
            return None
        if objective.link not in ("softmax", "sigmoid"):
            return lines.rule_of(out.branches[0], self.names)
        target = objective.targets[self.layers.neurons[-1].index(neuron)]
        if objective.link == "softmax" and target in self.wires:  # they might not add up to 1
            wanted = added([self._name(x) for x in objective.targets])
            error = call(SUB, call(MUL, wanted, self._probability(neuron)), self._name(target))
        else:
            t = self._name(target) if target in self.wires else target.value
            error = call(SUB, self._probability(neuron), t)
        count = float(round(1 / objective.scale))
        return error if math.isclose(count, 1) else call(DIV, error, count)

    def _carried_back(self, out: Wire) -> Term:
        return added([*self._shares(out.branches)])

    def _shares(self, branches: Sequence[Branch]) -> Iterator[Term]:
        """What comes back along each branch: a neuron's δ times the other factor of the product."""
        for branch in branches:
            neuron = self.neuron_of.get(branch.gate)
            if neuron is None:
                yield Name("rest", escapes.text("rest"), NumberSlot("share", branch))
                continue
            factors = [*zip(neuron.weights, neuron.sources), *zip(neuron.sources, neuron.weights)]
            other = next((b for a, b in factors if self.wires[a] is branch.wire), None)
            delta = self._delta(neuron)
            yield call(MUL, delta, self._name(other)) if other else delta

    def _gradients(self, neuron: TracedNeuron, ready: list[Wire]) -> Step:
        names, net = self.names, self.wires[neuron.net]
        written = [
            worked_out("chain", names.gradient(x), added([*self._shares(x.branches)]))
            for x in ready
        ]
        branches = [x for wire in ready for x in wire.branches if x.gate in self.neuron_of]
        said = "A weight’s gradient is δ of the neuron that it leads into, times its own input."
        if neuron.bias and (bias := self.wires[neuron.bias]) in ready:
            shared = sum(x.wire is bias for x in branches) > 1
            said += " A shared bias adds up its neurons’ δ." if shared else " A bias gets δ itself."
        if any(x.gate not in self.neuron_of for wire in ready for x in wire.branches):
            if len(self.layers.outputs) > 1:
                said += " The rest comes from the other examples, and any penalty."
            else:
                said += " The rest comes from the loss’s own use of it."
        title = ["The weights into ", self._name(neuron.out)]
        known = [NumberSlot("gradient", wire) for wire in ready]
        return step_of("backward", title, written, [said], net, [net], branches, known)
