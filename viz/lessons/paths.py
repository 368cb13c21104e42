"""The paths from one wire to the output. The products along them add up to its gradient."""

from __future__ import annotations

import math
from functools import reduce
from operator import itemgetter
from typing import Any, NamedTuple

from ...autograd.kernels import chain
from ..circuit.circuit import Branch, Circuit, Wire
from ..formulas.tokens import key
from ..readers.roots import read
from .limits import MAX_WIRES, open_circuit
from .model import Equation, Sentence
from .naming import Names
from .symbols import Call, Slot, Term, with_numbers
from .writing import Block, Document

MAX_LISTED = 100
MAX_FACTORS = 8  # written out in one product


class Route(NamedTuple):
    """One path: its branches from the wire to the output, and their local derivatives' product."""

    branches: tuple[Branch, ...]
    product: float


def count_routes(circuit: Circuit, wire: Wire) -> int:
    """How many paths lead from `wire` to the output. Twenty forks in a row make a million."""
    counts = {circuit.output: 1}
    for gate in reversed(circuit.gates):
        for branch in gate.inputs:
            counts[branch.wire] = counts.get(branch.wire, 0) + counts[gate.output]
        if gate.output is not wire:
            del counts[gate.output]  # the numbers may have thousands of digits
    return counts[wire]


def heaviest_routes(circuit: Circuit, wire: Wire, limit: int) -> tuple[list[Route], float]:
    """The `limit` paths with the largest products, and the sum over all the others.

    Each round follows the best branches to the output, and queues the turnings that it passed.
    """
    best = {circuit.output: 0.0}  # the log of the largest product from each wire on
    ranked: dict[Wire, list[tuple[float, Branch]]] = {}
    for here in reversed(circuit.wires):
        if here is not circuit.output:
            weights = [(_log_size(b.local) + best[b.gate.output], b) for b in here.branches]
            ranked[here] = sorted(weights, key=itemgetter(0), reverse=True)
            best[here] = ranked[here][0][0]
    waiting = [_Turning(0.0, 1.0, wire, [], 0, None)]
    routes, rest = [], 0.0
    while waiting and len(routes) < limit:
        _, product, here, earlier, shared, turn = waiting.pop(0)
        trail = [*earlier[:shared], turn] if turn else []
        while here is not circuit.output:
            (_, chosen), *others = ranked[here]
            for weight, other in others:
                size, turned = _log_size(product) + weight, chain(product, other.local or 0.0)
                waiting.append(_Turning(size, turned, other.gate.output, trail, len(trail), other))
            trail.append(chosen)
            product, here = chain(product, chosen.local or 0.0), chosen.gate.output
        routes.append(Route(tuple(trail), product))
        waiting.sort(key=itemgetter(0), reverse=True)
        room = limit - len(routes)  # the turnings past these can never be listed
        rest += sum(chain(turning.product, turning.wire.gradient) for turning in waiting[room:])
        del waiting[room:]
    return routes, rest


class _Turning(NamedTuple):
    """The paths that follow `trail` for `shared` branches, and then take `branch` to `wire`."""

    size: float  # the log of their largest product
    product: float  # up to `wire`
    wire: Wire
    trail: list[Branch]
    shared: int
    branch: Branch | None


def _log_size(number: float | None) -> float:
    """Kept finite, so that sums of these can always be compared."""
    if not number:
        return -1e100
    return math.log(abs(number)) if math.isfinite(number) else 1e6


class Paths(Document):
    """`count` paths in all, the `listed` ones, and the `rest` of the `gradient` from the others."""

    def __init__(self, circuit: Circuit, wire: Wire, limit: int, precision: int) -> None:
        super().__init__(precision)
        names = Names(circuit)
        self.count, self.gradient = count_routes(circuit, wire), wire.gradient
        self.listed, self.rest = heaviest_routes(circuit, wire, limit)
        unlisted = self.count - len(self.listed)
        words: list[Term] = [f"{_counted(self.count)} from ", names.value(wire), " to "]
        words += [names.value(circuit.output), ". Along a path the local derivatives multiply."]
        words += [f" These are the {len(self.listed)} largest products."] * bool(unlisted)
        blocks = [Block((), Sentence(tuple(words)))]
        blocks += [_worked(route, wire, names) for route in self.listed if route.branches]
        terms: list[Term] = [Slot("product", route) for route in self.listed]
        said = "The paths add up to the gradient."
        if unlisted:
            terms.append(Slot("rest", self))
            said += f" The last term is the sum of the other {_counted(unlisted, False)}."
        total = [Call("add", tuple(terms))] if len(terms) > 1 else []
        result = Slot("gradient", wire)
        line = Equation("sum", result, (names.gradient(wire), *total, result))
        self.sections = {"Paths": [*blocks, Block([line], Sentence((said,)))]}


def _counted(count: int, verb: bool = True) -> str:
    digits = math.log10(count)
    number = f"{count:,}" if digits < 15 else f"about {10 ** (digits % 1):.1f}e{int(digits)}"
    if count == 1:
        return "There is 1 path" if verb else "path"
    return f"{'There are ' * verb}{number} paths"


def _worked(route: Route, wire: Wire, names: Names) -> Block:
    wires = [wire, *(branch.gate.output for branch in route.branches)]
    stops: list[Term] = [names.value(stop) for stop in wires[-MAX_FACTORS - 1 :]]
    factors: list[Term] = [names.local(branch) for branch in route.branches[-MAX_FACTORS:]]
    if len(route.branches) > MAX_FACTORS:
        stops = [*map(names.value, wires[:3]), f"… {len(wires) - 6:,} more …", *stops[-3:]]
        factors = [*map(names.local, route.branches[:2]), "…", *factors[-2:]]
    product = reduce(lambda left, right: Call("mul", (left, right)), reversed(factors))
    worked = [with_numbers(product, {})] if len(factors) > 1 else []
    result = Slot("product", route)
    line = Equation("chain", result, (product, *worked, result))
    return Block([line], None, Sentence((Call("path", tuple(stops)),)))


def paths(root: Any, start: Any, *, limit: int = 10, precision: int = 2) -> Paths:
    """The paths from `start`, a Value or its name, to `root`: at most `limit`, largest first.

    >>> x = Value(3.0)
    >>> found = viz.paths(x * x + x, x)
    >>> found.count, [route.product for route in found.listed], found.gradient
    (3, [3.0, 3.0, 1.0], 7.0)
    """
    if not isinstance(limit, int) or not 1 <= limit <= MAX_LISTED:
        raise ValueError(f"limit is a whole number from 1 to {MAX_LISTED}, got {limit!r}")
    reading = read(root)
    traced = reading.wire_of(start)
    circuit = open_circuit(reading.trace, "paths", MAX_WIRES)
    for wire in circuit.wires:
        if wire.name == start if isinstance(start, str) else traced and wire.traced is traced:
            return Paths(circuit, wire, limit, precision)
    alike = [w for w in circuit.wires if isinstance(start, str) and key(w.name) == key(start)]
    if len(alike) == 1:  # θ typed as theta
        return Paths(circuit, alike[0], limit, precision)
    inputs = ", ".join(wire.name for wire in circuit.inputs[:12])
    raise ValueError(f"{start!r} is not in this circuit, whose inputs are {inputs}")
