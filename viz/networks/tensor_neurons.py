"""Finding the neurons in a Trace of arrays, where a layer is one matrix product."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..traces.operations import ADD
from ..traces.summary import Summary
from ..traces.trace import Trace, TracedWire
from .neurons import Element, Layers, TracedNeuron, chosen, described, no_network
from .squashing import activation_of, gates_between, last_activation


class _Elements(Sequence[Element]):
    """Some elements of one array, by their flat indices. Each is made only when it is asked for,
    since a picture shows few of a large layer's weights."""

    def __init__(self, wire: TracedWire | None, seen: Any, indices: np.ndarray) -> None:
        self.wire, self.seen, self.indices = wire, seen, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        at = int(self.indices[index])
        return Element(self.wire, at) if self.wire else Element(None, at, self.seen.item(at))


@dataclass
class _Dense:
    """One layer. Each array holds flat indices: `reads` into the `source` for each example and
    input, `weights` into the `matrix` for each neuron and input, and `writes` into `net` for each
    example and neuron. `wires` are its gates and parameters."""

    source: TracedWire | None
    seen: Any
    reads: np.ndarray
    matrix: TracedWire
    weights: np.ndarray
    net: TracedWire
    writes: np.ndarray
    wires: list[TracedWire]
    bias: _Elements | None = None


def has_matrix_product(trace: Trace) -> bool:
    return any(x.gate and (x.gate.linear_layer or x.gate.matrix_product) for x in trace.order)


def tensor_layers(trace: Trace, example: int) -> Layers:
    runs = _runs(trace)
    if not runs:
        raise no_network("no matrix product here has a matrix of weights for a factor")
    if len({tuple(layer.matrix for layer, _ in run) for run in runs}) > 1:
        raise no_network("the layers here do not follow one another in a single line")
    if len({layer.matrix for layer, _ in runs[0]}) < len(runs[0]):
        raise no_network("several layers use the same weights, as in a recurrent network")
    inside: set[Any] = set()
    for layer, out in (pair for run in runs for pair in run):
        inside.update(layer.wires, gates_between(layer.net, out), [layer.source])
    matrices = {
        wire for run in runs for layer, _ in run for wire in layer.wires if _is_matrix(wire, layer)
    }
    for wire in inside - {None} - matrices:
        if isinstance(wire.value, Summary) or isinstance(wire.gradient, Summary):
            raise ValueError(
                f"only the range of {described(wire)} was recorded, since it is so large; "
                "draw the network on one example, or with narrower layers"
            )
    ends = [run[-1] for run in runs]
    outputs = np.vstack([np.ravel(out.value)[layer.writes] for layer, out in ends])
    gradients = None
    if all(out.gradient is not None for _, out in ends):
        gradients = np.vstack([np.ravel(out.gradient)[layer.writes] for layer, out in ends])
    example = chosen(example, len(outputs))
    run, row = [(run, row) for run in runs for row in range(len(run[0][0].reads))][example]
    first = run[0][0]
    inputs = sources = _Elements(first.source, first.seen, first.reads[row])
    layers = []
    for layer, out in run:
        layers.append(_neurons(layer, out, sources, row))
        sources = [neuron.out for neuron in layers[-1]]
    last = {out for _, out in ends}
    return Layers(inputs, layers, example, outputs, gradients, last, inside - {None})


def _is_matrix(wire: TracedWire, layer: _Dense) -> bool:
    """Whether this is the layer's matrix or its transpose, which may be too large to record."""
    return wire is layer.matrix or layer.matrix in _weights_behind(wire, False)


def _neurons(layer: _Dense, out: TracedWire, sources: Any, row: int) -> list[TracedNeuron]:
    gates = gates_between(layer.net, out)
    activation = activation_of(layer.net, gates)
    return [
        TracedNeuron(
            sources,
            _Elements(layer.matrix, None, layer.weights[unit]),
            layer.bias[unit] if layer.bias else None,
            Element(layer.net, at),
            Element(out if activation else layer.net, at),
            activation,
            gates,
        )
        for unit, at in enumerate(layer.writes[row].tolist())
    ]


def _runs(trace: Trace) -> list[list[tuple[_Dense, TracedWire]]]:
    """For each call of the model, its layers, each with the wire that has its activations."""
    has_model = any(wire.trained for wire in trace.order)
    runs: dict[TracedWire, list[Any]] = {}  # by the net of the last layer so far
    nets: dict[Any, TracedWire] = {}  # for each wire that is a function of one net, elementwise
    learned: set[Any] = set()  # the wires that depend on a weight
    for wire in trace.order:
        made = [x for x in wire.inputs if x and x.gate]
        if wire.trained or not learned.isdisjoint(wire.inputs):
            learned.add(wire)
        if wire in nets or wire.gate is None:
            continue
        if layer := _dense(wire, trace, has_model, learned):
            run, source = [], layer.source
            if source in nets and nets[source] in runs:
                *run, (before, _) = runs.pop(nets[source])
                run.append((before, source))
                if not np.array_equal(before.writes, layer.reads):
                    raise no_network(f"{described(wire)} mixes the examples of a batch")
            elif source and source in learned:
                raise no_network(_obstacle(source, nets, learned))
            runs[layer.net] = [*run, (layer, layer.net)]
            nets[layer.net] = layer.net
            learned.add(wire)
        elif len({*map(nets.get, made)}) == 1 and made[0] in nets and _acts_on_each(wire):
            nets[wire] = nets[made[0]]
    for net, run in runs.items():
        after = [wire for wire in nets if nets[wire] is net and wire is not net]
        run[-1] = run[-1][0], last_activation(net, after, trace)
    return list(runs.values())


def _obstacle(wire: TracedWire, nets: dict[Any, TracedWire], learned: set[Any]) -> str:
    """Why `wire` is neither data nor the activations of a layer."""
    while _acts_on_each(wire):
        before = [x for x in wire.inputs if x in learned and x not in nets and x and x.gate]
        if len(before) != 1:
            break
        wire = before[0]
    where = f" in {wire.group.name}" if wire.group else ""
    what = f"the {wire.gate.name} gate{where}" if wire.gate else described(wire)
    hint = " (after model.eval(), dropout does nothing)" if "dropout" in what.lower() else ""
    return f"{what} comes before a layer and is neither{hint}"


def _acts_on_each(wire: TracedWire) -> bool:
    """Whether a gate does the same to every element, and leaves each at its flat index."""
    gate = wire.gate
    if gate is None or (gate.reshapes and "axes" in wire.params):
        return False
    constants = (seen for x, seen in zip(wire.inputs, wire.seen) if not (x and x.gate))
    alike = gate.elementwise or gate.activation or gate.reshapes
    return alike and all(np.size(x) == 1 for x in constants)


def _indices(array: Any) -> np.ndarray:
    return np.arange(np.size(array)).reshape(np.shape(array))


def _weights_behind(wire: TracedWire | None, has_model: bool) -> list[TracedWire]:
    """The parameter that `wire` is, perhaps transposed, and then those transposes."""
    path: list[TracedWire] = []
    while wire and wire.gate and wire.gate.reshapes and "axes" in wire.params:
        path.insert(0, wire)
        wire = wire.inputs[0]
    if wire is None or wire.gate or np.ndim(wire.value) not in (1, 2):
        return []
    return [wire, *path] if (wire.trained if has_model else wire.requires_grad) else []


def _dense(wire: TracedWire, trace: Trace, has_model: bool, learned: set[Any]) -> _Dense | None:
    """x·Wᵀ + b as one gate; x @ W with an example in each row; or W @ x, with one in a column."""
    gate: Any = wire.gate
    if not (gate.matrix_product or (gate.linear_layer and len(wire.inputs) <= 3)):
        return None
    paths = [_weights_behind(x, has_model) for x in wire.inputs[:2]]
    side = 1 if gate.linear_layer else _side(wire, paths)
    if not paths[side]:
        return None
    matrix, *transposes = paths[side]
    weights = _indices(matrix.value)
    for transpose in transposes:
        weights = weights.transpose(transpose.params["axes"])
    source, seen = wire.inputs[1 - side], wire.seen[1 - side]
    weights = np.atleast_2d(weights.T if side and not gate.linear_layer else weights)

    def by_example(indices: np.ndarray, width: int) -> np.ndarray:
        in_columns = not side and indices.ndim > 1
        return (indices.swapaxes(-1, -2) if in_columns else indices).reshape(-1, width)

    units, width = weights.shape
    reads, writes = by_example(_indices(seen), width), by_example(_indices(wire.value), units)
    layer = _Dense(source, seen, reads, matrix, weights, wire, writes, [*paths[side], wire])
    readers = trace.readers[wire]
    adder, port = (wire, 2) if len(wire.inputs) == 3 else (None, 0)
    if adder is None and len(readers) == 1 and readers[0].gate is ADD:
        adder, port = readers[0], 1 - readers[0].inputs.index(wire)
    if adder is None or np.shape(adder.value) != np.shape(wire.value):
        return layer
    bias, numbers = adder.inputs[port], adder.seen[port]
    spread = by_example(np.broadcast_to(_indices(numbers), np.shape(wire.value)), units)
    if not (bias and bias.gate) and (spread == spread[0]).all():
        layer.net, layer.bias = adder, _Elements(bias, np.asarray(numbers), spread[0])
        layer.wires += filter(None, [adder, bias])
    return layer


def _side(wire: TracedWire, paths: list[list[TracedWire]]) -> int:
    """Which factor is the weights. If either could be, it is W by name, or else the matrix."""
    if not all(paths):
        return 0 if paths[0] else 1
    left, right = (
        (path[0].name[:1] in ("w", "W"), path[0].name[:1] not in ("x", "X"), np.ndim(seen))
        for path, seen in zip(paths, wire.seen)
    )
    return int(right >= left)
