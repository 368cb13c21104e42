"""Sorting scalar neurons into the examples of a batch, and into the order of their layer."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from ..lessons.spelling import natural
from ..traces.trace import Trace
from .neurons import TracedNeuron, no_network

Run = list[list[TracedNeuron]]  # the layers of one example


def by_example(layers: Run, trace: Trace) -> list[Run]:
    """The neurons of each example, in the user's order.

    A Trace does not say what was computed first, so names and the order of sums decide.
    """
    added = _as_added(trace)

    def turns(neurons: list[TracedNeuron]) -> dict[TracedNeuron, Any]:
        keys: dict[TracedNeuron, list[Any]] = {neuron: [] for neuron in neurons}
        for names in zip(*map(_names, neurons)):
            for key, name in zip(keys.values(), names if all(names) else ()):
                key.append(natural(name))
        return {neuron: (key, added[neuron.out.wire]) for neuron, key in keys.items()}

    runs = _runs(layers)
    turn = turns(runs[0][-1])
    places = {neuron.weights[0]: key for neuron, key in turn.items()}
    for run in runs:
        # Every example's outputs take the order of the first's, whose weights they share.
        run[-1].sort(key=lambda x: places[x.weights[0]] if len(runs) > 1 else turn[x])
        _as_they_are_read(run)
    firsts = turns([run[-1][0] for run in runs])
    return sorted(runs, key=lambda run: firsts[run[-1][0]])


def _as_added(trace: Trace) -> dict[Any, int]:
    """Numbers the wires by a walk from the root that takes the longest branch first, and else the
    left one. That meets the terms of a `sum` in turn, even if another gate picks one of them."""
    heights: dict[Any, int] = {None: 0}
    for wire in trace.order:
        heights[wire] = 1 + max(map(heights.__getitem__, wire.inputs), default=0)
    met: dict[Any, int] = {}
    waiting = [trace.root]
    while waiting:
        if (wire := waiting.pop()) not in met:
            met[wire] = len(met)
            waiting += sorted(filter(None, wire.inputs[::-1]), key=heights.__getitem__)
    return met


def _names(neuron: TracedNeuron) -> tuple[str, ...]:
    group = neuron.net.wire and neuron.net.wire.group
    return group.name if group else "", neuron.weights[0].name, neuron.out.name


def _as_they_are_read(run: Run) -> None:
    """Puts hidden neurons in the order in which the next layer reads them."""
    for layer, following in zip(run[-2::-1], run[::-1]):
        widest_first = sorted(following, key=lambda neuron: -len(neuron.sources))
        read = dict.fromkeys(x for neuron in widest_first for x in neuron.sources)
        places = {source: at for at, source in enumerate(read)}
        layer.sort(key=lambda neuron, places=places: places[neuron.out])


def _runs(layers: Run) -> list[Run]:
    """A batch runs the same weights once for each example. These are the layers of each run."""
    depths: dict[Any, int] = {}
    for depth, layer in enumerate(layers):
        for neuron in layer:
            if depths.setdefault(neuron.weights[0], depth) != depth:
                raise no_network("several layers use the same weights, as in a recurrent network")
    if len({tuple(neuron.weights) for neuron in layers[-1]}) == len(layers[-1]):
        return [layers]
    runs: dict[Any, list[TracedNeuron]] = defaultdict(list)
    repeats: Counter[Any] = Counter()  # two examples may have the same bare numbers
    for neuron in layers[-1]:
        sources = frozenset(neuron.sources)
        repeats[sources, neuron.weights[0]] += 1
        runs[sources, repeats[sources, neuron.weights[0]]].append(neuron)
    if len({frozenset(x.weights[0] for x in run) for run in runs.values()}) > 1:
        raise no_network("the loss does not read the same outputs for every example")
    makers = {neuron.out: neuron for layer in layers for neuron in layer}
    examples = [[run] for run in runs.values()]
    for example in examples:
        while len(example) < len(layers):
            before = (makers[x] for neuron in example[0] for x in neuron.sources)
            example.insert(0, list(dict.fromkeys(before)))
    return examples
