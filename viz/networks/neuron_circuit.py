"""A network as a Circuit whose gates are its weighted sums, its activations, and the whole loss."""

from __future__ import annotations

from typing import Any

from ..circuit.circuit import Branch, Circuit, CircuitGate, Wire
from ..lessons.options import viewed
from ..lessons.rewiring import rewired
from ..readers.reading import Reading
from ..traces.numbers import size
from ..traces.operations import DOT, MUL, SUB, Operation
from ..traces.trace import Trace, TracedWire
from .labelling import MOST_NAMED, Labels
from .neurons import Element, Layers, TracedNeuron
from .objective import Objective
from .unrolling import unrolled

MOST_PRODUCTS = 20_000  # weights times examples


class NeuronCircuit:
    """The scalar `trace` that a page runs, its `circuit`, and the Wire of each Element.

    All that is not this example's network, the rest of its batch included, is in the loss's gate.
    """

    def __init__(
        self, trace: Trace, layers: Layers, objective: Objective | None, labels: Labels
    ) -> None:
        _check(trace, layers)
        self.labels = labels
        if any(wire.is_array for wire in trace.order):
            trace, self._scalars = unrolled(trace)
        else:
            self._scalars = {Element(wire): wire for wire in trace.order}
        if unread := [x.out for x in layers.neurons[-1] if x.out not in self._scalars]:
            raise ValueError(
                "a network's lesson carries δ back from every output, and this loss does not read "
                f"{labels[unread[0]]}; use a loss of all outputs, such as cross_entropy, or pass "
                "the loss itself to go a layer at a time"
            )
        self._added: list[TracedWire] = []
        self._elements: dict[str, Element] = {}
        plain = {"name": "", "trained": False, "remark": "", "theirs": None, "group": None}
        self._changes: dict[TracedWire, dict[str, Any]] = {}
        for element in layers.inputs:
            self._keep(element, gate=None, inputs=(), seen=(), shares=(), slopes=())
            self._keep(element, requires_grad=False, gradient=None)
        for neuron in (neuron for layer in layers.neurons for neuron in layer):
            self._keep_neuron(neuron)
        if objective:
            self._keep(objective.loss)
            gate = MUL if objective.is_hinge else SUB  # that reads a target
            for neuron, target in zip(layers.neurons[-1], objective.targets):
                self._keep_target(target, trace.readers[self._scalars[neuron.out]], gate)
        whole = Trace([*self._added, *trace.order], branched=trace.branched)
        changes = {wire: plain | self._changes.get(wire, {}) for wire in whole.order}
        self.trace = viewed(rewired(Reading(whole), changes), "names").trace
        self.wires: dict[Element, Wire] = {}
        self.circuit = self._circuit()

    def _keep(self, element: Element, **changes: Any) -> TracedWire:
        """Only what has a name stays a wire. A bare number is given one, to be moved by."""
        if element not in self._scalars:
            self._scalars[element] = TracedWire("", element.value, requires_grad=False)
            self._added.append(self._scalars[element])
        wire, name = self._scalars[element], self.labels[element]
        self._elements[name] = element
        self._changes.setdefault(wire, {}).update(changes, name=name)
        return wire

    def _keep_neuron(self, neuron: TracedNeuron) -> None:
        weights = [self._keep(x, trained=x.gradient is not None) for x in neuron.weights]
        sources = [self._scalars[x] for x in neuron.sources]
        biases = [self._keep(x, trained=x.gradient is not None) for x in [neuron.bias] if x]
        operands = (*weights, *sources, *biases)
        net = self._keep(neuron.net)
        self._rewire(net, DOT, operands)
        out = self._keep(neuron.out)
        activation = neuron.activation
        if activation and activation.built_in and len(activation.rule.derivatives) == 1:
            self._rewire(out, activation, (net,))  # however it was spelt

    def _rewire(self, wire: TracedWire, gate: Any, operands: tuple[TracedWire, ...]) -> None:
        seen = tuple(operand.value for operand in operands)
        slopes = [gate.local(at, seen, wire.value) for at in range(len(seen))]
        shares = [slope * (wire.gradient or 0.0) for slope in slopes]
        self._changes[wire].update(gate=gate, inputs=operands, seen=seen, shares=shares, slopes=())

    def _keep_target(self, target: Element, readers: list[TracedWire], gate: Operation) -> None:
        """A target is a wire if the loss reads it, and not if it only chose what the loss reads."""
        data = {"requires_grad": False, "gradient": None}
        if target in self._scalars:
            self._keep(target, **data)
        elif len(readers) == 1 and readers[0].gate is gate:
            reader = readers[0]
            if (None, target.value) in zip(reader.inputs, reader.seen):
                wire = self._keep(target, **data)
                self._changes[reader] = {"inputs": tuple(x or wire for x in reader.inputs)}

    def _circuit(self) -> Circuit:
        labels, gates = self.labels, []
        for traced in self.trace.order:
            element = self._elements.get(traced.name, Element(traced))
            wire = Wire(labels.id(element), traced.name, traced.value, traced.gradient, traced)
            wire.trained, wire.members = traced.trained, [traced]
            self.wires[element] = wire
            if traced.gate is None:
                continue
            gate = wire.gate = CircuitGate(labels.gate(element), traced.gate.symbol, traced)
            gate.outputs.append(wire)
            gates.append(gate)
            for at, operand in enumerate(traced.inputs):
                if operand is not None:
                    read = self._elements.get(operand.name, Element(operand))
                    share = None if operand.gradient is None else traced.share(at)
                    id = labels.branch(read, element)
                    branch = Branch(id, self.wires[read], gate, at, operand.value, share)
                    branch.local, branch.readings = traced.local(at), [[(traced, at)]]
                    gate.inputs.append(branch)
                    branch.wire.branches.append(branch)
        wires = list(self.wires.values())
        return Circuit(wires, gates, [], wires[-1], full_names=True)


def _check(trace: Trace, layers: Layers) -> None:
    if layers.gradients is None or size(trace.root.value) > 1:
        raise ValueError("this network has no backward pass; give viz.network a loss")
    if trace.stored:
        raise ValueError("stored gradients need not add up; leave out gradients='stored'")
    if cut := next((wire.cut for wire in trace.order if wire.cut and wire.gate), ""):
        raise ValueError(f"the graph is cut at {cut}; pass the loss itself, which shows the cut")
    weights, examples = layers.count_weights, len(layers.outputs)
    if weights > MOST_NAMED:
        raise ValueError(
            f"a network's lesson takes up to {MOST_NAMED:,} weights, and this one has {weights:,}; "
            "use smaller layers, or pass the loss itself to go a layer at a time"
        )
    if weights * examples > MOST_PRODUCTS:
        raise ValueError(
            f"a lesson on these {weights:,} weights takes a batch of up to "
            f"{MOST_PRODUCTS // weights:,} examples, and this one has {examples:,}; use fewer"
        )
