"""What each number of a network is called: the user's names if they all have one, or else ours."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..layout.picture import printable
from ..traces.numbers import LOWERED, RAISED
from ..traces.tex import Tex
from .neurons import Element, Layers, TracedNeuron
from .objective import Objective

LONGEST = 12  # characters in a name of the user's
MOST_NAMED = 2_000  # weights; more are never shown by name


class Labels:
    """A name and an id for each Element. Ours are x for inputs, h for hidden neurons, y for
    outputs, z for weighted sums and t for targets; w²₃₁ leads into neuron 3 of layer 2."""

    def __init__(self, layers: Layers, objective: Objective | None) -> None:
        self._names: dict[Element, str] = {}
        self._ids: dict[Element, str] = {}
        self._taken: set[str] = set()
        groups = [(list(layers.inputs), _numbered("x", len(layers.inputs)))]
        depth, before = len(layers.neurons), layers.inputs
        few_weights = layers.count_weights <= MOST_NAMED
        for number, layer in enumerate(layers.neurons, 1):
            level = str(number).translate(RAISED) if depth > 1 else ""
            apart = f"⁽{level}⁾" if level else ""  # h⁽²⁾ may be squared, and h²² would not do
            letter = "y" if number == depth else f"h{apart}" if depth > 2 else "h"
            outs = [neuron.out for neuron in layer]
            groups.append((outs, _numbered(letter, len(layer))))
            groups.append(([x.net for x in layer], _numbered(f"z{apart}", len(layer))))
            if biases := [*dict.fromkeys(x.bias for x in layer if x.bias)]:
                groups.append((biases, _numbered(f"b{level}", len(biases))))
            if few_weights:
                groups.append(_weights(layer, before, f"w{level}"))
            before = outs
        if objective:
            groups.append((objective.targets, _numbered("t", len(objective.targets))))
            groups.append(([objective.loss], ["L"]))
        self._name(groups)

    def _name(self, groups: list[tuple[list[Element], list[str]]]) -> None:
        """A loop leaves its variable on one neuron only, so a group's names are all or none."""
        uses = Counter(x.name for x in {x for elements, _ in groups for x in elements})
        for elements, _ in groups:
            if all(0 < len(x.name) <= LONGEST and uses[x.name] == 1 for x in elements):
                for element in elements:
                    name = element.name
                    self._give(element, name if isinstance(name, Tex) else printable(name))
        for elements, ours in groups:
            for element, name in zip(elements, ours):
                self._give(element, name)

    def _give(self, element: Element, name: str) -> None:
        if element not in self._names:
            while name in self._taken:
                name += "′"
            self._names[element] = name
            self._taken.add(name)

    def __getitem__(self, element: Element) -> str:
        return self._names[element]

    def __contains__(self, element: Element) -> bool:
        return element in self._names

    def id(self, element: Element) -> str:
        """Of the element's wire, in the picture and in the circuit."""
        return self._ids.get(element) or self._ids.setdefault(element, f"w{len(self._ids)}")

    def gate(self, made: Element) -> str:
        return f"g{self.id(made)}"

    def branch(self, read: Element, made: Element) -> str:
        return f"{self.id(read)}-{self.id(made)}"


def _numbered(letter: str, count: int) -> list[str]:
    if count == 1:
        return [letter]
    return [letter + str(number).translate(LOWERED) for number in range(1, count + 1)]


def _weights(
    layer: list[TracedNeuron], before: Sequence[Element], letter: str
) -> tuple[list[Element], list[str]]:
    places = {source: at for at, source in enumerate(before, 1)}
    comma = "," if max(len(layer), len(before)) > 9 else ""
    names: dict[Element, str] = {}
    for unit, neuron in enumerate(layer, 1):
        for weight, source in zip(neuron.weights, neuron.sources):
            index = f"{unit}{comma}{places[source]}" if len(layer) > 1 else str(places[source])
            names.setdefault(weight, letter + index.translate(LOWERED))
    return list(names), list(names.values())
