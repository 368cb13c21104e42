"""Finding the neurons in a Trace of single numbers, however their sums were written."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..traces.operations import ADD, DOT, MUL, NEG, SUB, SUM
from ..traces.trace import Trace, TracedWire
from .batches import by_example
from .neurons import BIAS, Element, Layers, TracedNeuron, chosen, described, no_network
from .objective import is_error
from .squashing import activation_of, gates_between, last_activation

Operand = TracedWire | float  # a wire, or a bare number
_WEIGHT_NAME = re.compile(r"(.*\.)?(w|θ|theta)", re.I)
_INPUT_NAME = re.compile(r"x|i(\d|_|n|$)", re.I)


@dataclass(eq=False)
class _WeightedSum:
    """Products and at most one bias. `wires` are the gates that add them up, the total last."""

    products: list[tuple[Operand, Operand]]
    bias: Operand | None
    wires: list[TracedWire]
    factors: set[TracedWire] = field(default_factory=set)
    source_first: bool = False  # it is written h·w


def scalar_layers(trace: Trace, example: int) -> Layers:
    search = _SumFinder(trace)
    layers = search.layers()
    examples = by_example(layers, trace)
    example = chosen(example, len(examples))
    inputs = [*dict.fromkeys(x for neuron in examples[example][0] for x in neuron.sources)]
    outs = [[neuron.out for neuron in neurons[-1]] for neurons in examples]
    gradients = np.array([[x.gradient or 0.0 for x in row] for row in outs])
    inside: set[Any] = set()
    for neuron in (neuron for layer in layers for neuron in layer):
        parts = [*neuron.sources, *neuron.weights, *filter(None, [neuron.bias])]
        gates = [*search.sums[neuron.net.wire].wires, *neuron.between]
        inside.update(gates, (x.wire for x in parts))
        inside.update(x for gate in gates for x in gate.inputs if x and not x.trained)
    return Layers(
        inputs,
        examples[example],
        example,
        np.array([[x.value for x in row] for row in outs]),
        None if trace.root.gradient is None else gradients,
        {x.wire for row in outs for x in row if x.wire},
        inside - {None},
    )


def _reads_an_array(wire: TracedWire) -> bool:
    return bool(wire.seen) and type(wire.seen[0]) is not float and np.ndim(wire.seen[0]) > 0


def _operands(wire: TracedWire) -> list[Operand]:
    return [x or float(seen) for x, seen in zip(wire.inputs, wire.seen)]


def _is_given(operand: Operand) -> bool:
    return not isinstance(operand, TracedWire) or operand.gate is None


def _element(operand: Operand, at: int = 0) -> Element:
    return Element(operand) if isinstance(operand, TracedWire) else Element(None, at, operand)


class _SumFinder:
    """One pass forward collects the weighted `sums`, and notes for each wire that is a function
    of one sum alone which sum that is: its `net`."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.has_model = trace, any(wire.trained for wire in trace.order)
        self.sums: dict[Any, _WeightedSum] = {}
        self.net: dict[Any, TracedWire] = {}
        self.after: dict[TracedWire, list[TracedWire]] = defaultdict(list)
        self.data: set[Any] = set()  # wires worked out from inputs alone, as x / 255 is
        self._activations: dict[TracedWire, Any] = {}
        for wire in trace.order:
            if wire.gate and not wire.is_array and not _reads_an_array(wire):
                self._visit(wire)

    def _visit(self, wire: TracedWire) -> None:
        if found := self._products(wire) or self._added(wire) or self._less_a_weight(wire):
            found.wires.append(wire)
            self.sums[wire], self.net[wire] = found, wire
            return
        made = [x for x in wire.inputs if x and x.gate]
        nets = {self.net.get(x) for x in made}
        if len(nets) == 1 and (net := nets.pop()):
            self.net[wire] = net
            self.after[net].append(wire)
        elif self.data.issuperset(made) and not any(map(self._may_be_weight, wire.inputs)):
            self.data.add(wire)

    def _may_be_weight(self, operand: Any) -> bool:
        if not isinstance(operand, TracedWire) or operand.gate:
            return False
        return operand.trained if self.has_model else operand.requires_grad

    def _may_be_source(self, operand: Operand) -> bool:
        return _is_given(operand) or operand in self.net or operand in self.data

    def _products(self, wire: TracedWire) -> _WeightedSum | None:
        """The sum that a × or a dot gate starts, if each product is a weight times a source."""
        if wire.gate is not MUL and wire.gate is not DOT:
            return None
        operands = _operands(wire)
        half = len(operands) // 2
        products = []
        for first, second in zip(operands[:half], operands[half:]):
            if not self._may_be_weight(first):
                first, second = second, first
            if first is second or not (self._may_be_weight(first) and self._may_be_source(second)):
                return None
            products.append((first, second))
        bias = operands[-1] if len(operands) % 2 else None
        if bias is not None and not _is_given(bias):
            return None
        factors = {x for pair in products for x in pair if isinstance(x, TracedWire)}
        source_first = products[0][0] is not operands[0]
        return _WeightedSum(products, None if bias == 0.0 else bias, [], factors, source_first)

    def _added(self, wire: TracedWire) -> _WeightedSum | None:
        """The sum that `wire` makes longer, unless it adds up whole neurons or takes a target."""
        if wire.gate is not ADD and wire.gate is not SUM:
            return None
        operands, readers = [x for x in _operands(wire) if x != 0.0], self.trace.readers
        made: list[Any] = [x for x in operands if not _is_given(x)]
        if not made or not all(x in self.sums and len(readers[x]) == 1 for x in made):
            return None
        whole, *parts = sorted((self.sums[x] for x in made), key=lambda x: -len(x.products))
        if any(not whole.factors.isdisjoint(part.factors) for part in parts):
            return None
        biases = [x.bias for x in (whole, *parts) if x.bias is not None]
        biases += filter(_is_given, operands)
        if len(biases) == 2 and _starts_a_total(biases[0]) and self._may_be_weight(biases[1]):
            del biases[0]
        takes_target = any(not isinstance(x, TracedWire) or x.gate is NEG for x in operands)
        if len(biases) > 1 or (takes_target and is_error(wire, self.trace)):
            return None
        for part in parts:
            whole.products += part.products
            whole.wires += part.wires
            whole.factors |= part.factors
        whole.bias = biases[0] if biases else None
        for operand in made:
            del self.sums[operand], self.net[operand]
        return whole

    def _less_a_weight(self, wire: TracedWire) -> _WeightedSum | None:
        """A weight on the input −1. micrograd's s + w·(−1) cannot be told from s − w."""
        if wire.gate is not SUB and wire.gate is not NEG:
            return None
        start, weight = _operands(wire) if wire.gate is SUB else (0.0, *_operands(wire))
        if not self._may_be_weight(weight) or is_error(wire, self.trace):
            return None
        if _is_given(start):
            after = [x.gate for x in self.trace.readers[wire] if x.gate]
            if not all(gate in (ADD, SUB) or gate.activation for gate in after):
                return None
            found = _WeightedSum([], None if start == 0.0 else start, [])
        else:
            found = self.sums.get(start)
            if not found or self.trace.readers[start] != [wire] or found.products[0][1] in self.net:  # pyright: ignore
                return None
            del self.sums[start], self.net[start]
        found.products.append((weight, -1.0))
        found.factors.add(weight)  # pyright: ignore
        return found

    def _activation(self, out: TracedWire) -> tuple[Any, list[TracedWire]]:
        if out not in self._activations:
            gates = gates_between(self.net[out], out)
            self._activations[out] = activation_of(self.net[out], gates), gates
        return self._activations[out]

    def _is_part_of_loss(self, net: TracedWire) -> bool:
        """A product with no bias may be no neuron, like y·log(a), or y·score in a hinge loss."""
        found = self.sums[net]
        if self.has_model or isinstance(found.bias, TracedWire):
            return False
        outs: list[Any] = [x for _, x in found.products if x in self.net]
        for out in outs:
            before, (activation, gates) = self.net[out], self._activation(out)
            unusual = activation and not activation.activation
            # An unusual function of one neuron, or one that follows an activation, is the loss's.
            if unusual and (len(outs) == 1 or self._has_activation(before, gates)):
                return True
            is_score = not activation and isinstance(self.sums[before].bias, TracedWire)
            if is_score and len(found.products) == 1:
                return True
        return False

    def _has_activation(self, net: TracedWire, gates: list[TracedWire]) -> bool:
        return last_activation(net, gates, self.trace) is not net

    def layers(self) -> list[list[TracedNeuron]]:
        """The neurons of all examples, by their depth."""
        depths: dict[TracedWire, int] = {}
        for net, found in self.sums.items():
            before = [self.net[x] for _, x in found.products if x in self.net]
            if all(x in depths for x in before) and not self._is_part_of_loss(net):
                depths[net] = 1 + max((depths[x] for x in before), default=0)
        deepest = max(depths.values(), default=0)
        outs = {
            net: last_activation(net, self.after[net], self.trace)
            for net in depths
            if depths[net] == deepest
        }
        if deepest == 1 and not self.has_model:
            outs = {net: out for net, out in outs.items() if not self._is_lone_product(net, out)}
        if not outs:
            raise no_network("there is no weighted sum here, such as w1*x1 + w2*x2 + b")
        layers: list[dict[TracedWire, TracedWire]] = [outs]
        for depth in range(deepest - 1, 0, -1):
            outs = {}
            for net in layers[0]:
                for source in (source for _, source in self.sums[net].products):
                    if source not in self.net or depths[self.net[source]] != depth:
                        raise no_network(f"a connection into {described(net)} skips a layer")
                    if outs.setdefault(self.net[source], source) is not source:
                        raise no_network(f"{described(self.net[source])} has two activations")
            layers.insert(0, outs)
        self._tell_weights_from_inputs([[self.sums[net] for net in layer] for layer in layers])
        return [[self._neuron(net, out) for net, out in layer.items()] for layer in layers]

    def _is_lone_product(self, net: TracedWire, out: TracedWire) -> bool:
        """A bare w·x, with no sum and no activation, is no neuron."""
        return out is net and len(self.sums[net].wires) == 1 and len(net.inputs) <= 2

    def _tell_weights_from_inputs(self, layers: list[list[_WeightedSum]]) -> None:
        """In x·w either factor could be the weight. Names tell; or else a weight is used once for
        each example, and an input once for each neuron; or else later layers show the habit."""
        uses = Counter(x for layer in layers for found in layer for x in found.factors)
        later = layers[-1][0] if len(layers) > 1 else None
        examples = uses[later.products[0][0]] if later else 1  # pyright: ignore

        def evidence(factor: Any, is_first: bool) -> tuple[bool, ...]:
            """That this factor is the weight, the strongest sign first."""
            by_name = bool(_WEIGHT_NAME.match(factor.name)), not _INPUT_NAME.match(factor.name)
            in_usual_place = is_first != bool(later and later.source_first)
            return *by_name, uses[factor] == examples, in_usual_place

        for found in layers[0]:
            found.products = [
                (b, a)
                if self._may_be_weight(b) and evidence(b, False) > evidence(a, True)
                else (a, b)
                for a, b in found.products
            ]

    def _neuron(self, net: TracedWire, out: TracedWire) -> TracedNeuron:
        found = self.sums[net]
        weights = [_element(weight) for weight, _ in found.products]
        sources, before = [], Counter()  # bare numbers are the same input if they are equal
        for _, source in found.products:
            sources.append(_element(source, before[source]))
            before[source] += 1
        bias = None if found.bias is None else _element(found.bias, BIAS)
        activation, gates = self._activation(out)
        return TracedNeuron(sources, weights, bias, Element(net), Element(out), activation, gates)


def _starts_a_total(operand: Operand) -> bool:
    """As the first line of `total = Value(0); for ...: total += w * x` does."""
    return isinstance(operand, TracedWire) and operand.value == 0 and not operand.trained
