"""Weights that many boxes share. Long wires to every box would bury the circuit, so, as in a
wiring diagram, each box taps the weight by name, and its total is written once, underneath."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ..circuit.circuit import Box, Branch, Circuit, CircuitGate, Wire
from .labels import Look

MOST_WIRED = 2  # shared weights whose wires still run all the way: one above, one below
FAR = 3  # gates between the two readers of a tied matrix, beyond which it is tapped too


def taps(circuit: Circuit) -> dict[Wire, list[Wire]]:
    """For each weight that is tapped, a wire for each box, with that box's branches."""
    forks = {wire: _uses(wire) for wire in circuit.inputs if wire.name and wire.forks}
    if not any(forks.values()):
        return {}
    depth = circuit.depths()
    found: dict[Wire, list[Wire]] = {}
    far: set[Wire] = set()
    # A wire is tapped if it is a weight, or is read at several depths.
    for wire, uses in forks.items():
        depths = sorted({min(depth[branch.gate] for branch in use) for use in uses})
        if len(uses) > 1 and (wire.trained or len(depths) > 1):
            found[wire] = [replace(wire, branches=use, box=_around(use)) for use in uses]
            tied = wire.trained and len(depths) == 2 and np.ndim(wire.value) > 1
            if tied and depths[1] - depths[0] > FAR:
                far.add(wire)
    if len(found) > MOST_WIRED:
        return found
    return {wire: found[wire] for wire in found if wire in far}


def is_tap(wire: Wire) -> bool:
    """A tap is a copy of its weight's wire, so its branches still point to the original."""
    return bool(wire.branches) and wire.branches[0].wire is not wire


def held_by(wires: list[Wire]) -> dict[CircuitGate, list[Wire]]:
    """The weights and taps that each card lists inside it, because nothing else reads them."""
    held: dict[CircuitGate, list[Wire]] = defaultdict(list)
    for wire in wires:
        if wire.trained or is_tap(wire):
            readers = {branch.gate for branch in wire.branches}
            if len(readers) == 1 and wire.branches[0].gate.is_card:
                held[wire.branches[0].gate].append(wire)
    return held


def shortened(weights: list[Wire], look: Look) -> list[Wire]:
    """The weights of one box, without the "encoder.0." that all their names begin with."""
    if not weights or look.full_names or (len(weights) == 1 and is_tap(weights[0])):
        return weights
    module = os.path.commonprefix([wire.name for wire in weights]).rpartition(".")[0]
    if not module:  # a `viz.tex` name stays the object that it is
        return weights
    return [replace(wire, name=wire.name.removeprefix(f"{module}.")) for wire in weights]


def _around(branches: list[Branch]) -> Box | None:
    return reduce(Box.around, (branch.gate.box for branch in branches))


def _uses(wire: Wire) -> list[list[Branch]]:
    """The branches by the box or fold that they go into; none unless there are several such."""
    home = _around(wire.branches)
    level = len(home.lineage()) if home else 0
    uses: dict[Any, list[Branch]] = defaultdict(list)
    for branch in wire.branches:
        gate = branch.gate
        place = gate.box.lineage()[level] if gate.box and gate.box is not home else gate
        uses[place].append(branch)
    grouped = sum(isinstance(use, Box) or use.traced is None for use in uses)
    return list(uses.values()) if grouped > 1 else []


def full_name(wire: Wire, among: list[Wire]) -> str:
    """The weight's name, after that of its place if another weight has the same."""
    if sum(other.name == wire.name for other in among) == 1:
        return wire.name
    places = [_place(branch.gate) for branch in wire.branches]
    place = max(places, key=lambda path: path.count("/"))
    outermost, *inner = place.split("/")
    return "/".join(filter(None, [*(inner or [outermost.partition("#")[0]]), wire.name]))


def _place(gate: CircuitGate) -> str:
    """The path of a closed group. A stack of like groups goes by the box around them all."""
    if gate.path and not (gate.kind == "repeat" and gate.box and gate.box.parent):
        return gate.path
    return gate.box.path if gate.box else ""
