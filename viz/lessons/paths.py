"""The paths from one wire to the output. The products along them add up to its gradient."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import reduce
from operator import itemgetter
from typing import Any, NamedTuple

from ..circuit.circuit import Branch, Circuit, Wire
from ..readers.roots import read
from ..traces.operations import MUL, SUM
from .chain_rule import is_taken
from .derivation import Derivation, symbolic
from .limits import MAX_WIRES, open_circuit
from .model import Equation, Sentence
from .naming import Names
from .notation import PATH
from .options import viewed
from .rewiring import wire_for
from .sentences import unknowns
from .spelling import called
from .steps import finished
from .symbols import Name, NumberSlot, Term, call, substituted, subterms, with_numbers
from .writing import Document, Passage

MAX_LISTED = 100
MAX_FACTORS = 8  # written out in one product


class Route(NamedTuple):
    """One path: its branches from the wire to the output, and their local derivatives' product.

    That is None where one of them is not known.
    """

    branches: tuple[Branch, ...]
    product: float | None


def count_routes(circuit: Circuit, wire: Wire) -> int:
    """How many paths lead from `wire` to the output. Twenty forks in a row make a million."""
    counts = {circuit.output: 1}
    for gate in reversed(circuit.gates):
        for branch in gate.inputs:
            counts[branch.wire] = counts.get(branch.wire, 0) + counts[gate.output]
        if gate.output is not wire:
            del counts[gate.output]  # the numbers may have thousands of digits
    return counts[wire]


def heaviest_routes(circuit: Circuit, wire: Wire, limit: int) -> tuple[list[Route], float | None]:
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
    seed = circuit.output.gradient
    waiting = [_Turning(0.0, 1.0, wire, [], 0, None)]
    routes, others = [], []
    while waiting and len(routes) < limit:
        _, product, here, earlier, shared, turn = waiting.pop(0)
        trail = [*earlier[:shared], turn] if turn else []
        while here is not circuit.output:
            (_, chosen), *passed = ranked[here]
            for weight, other in passed:
                size, turned = _log_size(product) + weight, _along(product, other)
                waiting.append(_Turning(size, turned, other.gate.output, trail, len(trail), other))
            trail.append(chosen)
            product, here = _along(product, chosen), chosen.gate.output
        routes.append(Route(tuple(trail), 0.0 if product is _NOT_TAKEN else product))
        waiting.sort(key=itemgetter(0), reverse=True)
        room = limit - len(routes)  # the turnings past these can never be listed
        others += [
            (x.product, x.wire.gradient) for x in waiting[room:] if x.product is not _NOT_TAKEN
        ]
        del waiting[room:]
    if any(product is None or gradient is None for product, gradient in others):
        return routes, None
    return routes, sum((product * gradient / seed for product, gradient in others if gradient), 0.0)


class _NotTaken(float):
    """The product along a path with a branch that was not taken: 0, whatever else is on it."""


_NOT_TAKEN = _NotTaken()


def _along(product: float | None, branch: Branch) -> float | None:
    """`product` times the branch's local derivative, or None if either is not known."""
    wire, local = branch.gate.traced, branch.local
    if product is _NOT_TAKEN or (local == 0 and wire and not is_taken(wire, branch.index)):
        return _NOT_TAKEN
    return None if product is None or local is None else product * local


class _Turning(NamedTuple):
    """The paths that follow `trail` for `shared` branches, and then take `branch` to `wire`."""

    size: float  # the log of their largest product
    product: float | None  # up to `wire`
    wire: Wire
    trail: list[Branch]
    shared: int
    branch: Branch | None


def _log_size(number: float | None) -> float:
    """Kept finite, so that sums of these can always be compared. An unknown number counts as 1."""
    if not number:
        return 0.0 if number is None else -1e100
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
        if unlisted:
            which = "the {} largest products" if circuit.numbers else "{} of them"
            words.append(f" These are {which.format(len(self.listed))}.")
        words += unknowns(branch for route in self.listed for branch in route.branches)
        blocks = [Passage((), Sentence(tuple(words)))]
        blocks += [_worked(route, wire, names) for route in self.listed if route.branches]
        terms: list[Term] = [NumberSlot("product", route) for route in self.listed]
        said = "The paths add up to the gradient."
        if unlisted and circuit.numbers:
            terms.append(NumberSlot("rest", self))
            said += f" The last term is the sum of the other {_counted(unlisted, False)}."
        total = [call(SUM, *terms)] if len(terms) > 1 else []
        if names.from_upstream:
            said = "The paths add up to the gradient, once multiplied by the upstream gradient."
            total = [call(MUL, NumberSlot("gradient", circuit.output), call(SUM, *terms))]
        result = NumberSlot("gradient", wire)
        line = Equation("sum", result, (names.gradient(wire), *total, result))
        blocks.append(Passage([finished(line, precision)], Sentence((said,))))
        if not circuit.numbers:
            derivation = Derivation(circuit, names)
            blocks = [
                x._replace(lines=[_in_symbols(y, derivation) for y in x.lines]) for x in blocks
            ]
        self.sections = {"Paths": blocks}


def _in_symbols(line: Equation, derivation: Derivation) -> Equation:
    """With each local derivative's formula where its number would be."""
    if line.role != "chain":
        return symbolic(line, derivation)
    factors = [x for x in subterms(line.sides[0]) if isinstance(x, Name) and x.slot]
    formulas = {x: derivation.formulas.get(x.slot, x) for x in factors}  # pyright: ignore
    return replace(line, sides=(line.sides[0], substituted(line.sides[0], formulas)))


def _counted(count: int, verb: bool = True) -> str:
    digits = math.log10(count)
    number = f"{count:,}" if digits < 15 else f"about {10 ** (digits % 1):.1f}e{int(digits)}"
    if count == 1:
        return "There is 1 path" if verb else "path"
    return f"{'There are ' * verb}{number} paths"


def _worked(route: Route, wire: Wire, names: Names) -> Passage:
    wires = [wire, *(branch.gate.output for branch in route.branches)]
    stops: list[Term] = [names.value(stop) for stop in wires[-MAX_FACTORS - 1 :]]
    factors: list[Term] = [names.local(branch) for branch in route.branches[-MAX_FACTORS:]]
    if len(route.branches) > MAX_FACTORS:
        stops = [*map(names.value, wires[:3]), f"… {len(wires) - 6:,} more …", *stops[-3:]]
        factors = [*map(names.local, route.branches[:2]), "…", *factors[-2:]]
    product = reduce(lambda left, right: call(MUL, left, right), reversed(factors))
    worked = [with_numbers(product)] if len(factors) > 1 else []
    result = NumberSlot("product", route)
    line = Equation("chain", result, (product, *worked, result))
    return Passage([line], None, Sentence((call(PATH, *stops),)))


def paths(
    root: Any,
    start: Any,
    *,
    limit: int = 10,
    precision: int = 2,
    detail: str = "gates",
    numbers: bool = True,
) -> Paths:
    """The paths from `start`, a Value or its name, to `root`: at most `limit`, largest first.

    `detail` and `numbers` are as in `viz.explain`.

    >>> x = Value(3.0)
    >>> found = viz.paths(x * x + x, x)
    >>> found.count, [route.product for route in found.listed], found.gradient
    (3, [3.0, 3.0, 1.0], 7.0)
    """
    if not isinstance(limit, int) or not 1 <= limit <= MAX_LISTED:
        raise ValueError(f"limit is a whole number from 1 to {MAX_LISTED}, got {limit!r}")
    reading = viewed(read(root), detail, numbers=numbers)
    traced = None if isinstance(start, str) else wire_for(reading, start)
    circuit = open_circuit(reading.trace, "paths", MAX_WIRES)
    if circuit.forward_from is not None:
        raise ValueError("paths takes a Trace with its gradients, not one in forward mode")
    if isinstance(start, str):
        found = called(start, circuit.wires)
    else:
        found = [wire for wire in circuit.wires if traced and wire.traced is traced]
    if len(found) != 1:
        inputs = ", ".join(wire.name for wire in circuit.inputs[:12])
        raise ValueError(f"{start!r} is not in this circuit, whose inputs are {inputs}")
    if found[0].traced and not found[0].traced.requires_grad:
        raise ValueError(f"{found[0].name} is data, and has no gradient; start from a weight")
    return Paths(circuit, found[0], limit, precision)
