"""From a circuit to the cells of each box: gates, inner boxes, and pieces of wire with numbers."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..circuit.circuit import Box, Branch, Circuit, Wire
from .bodies import gate_cell, name_on_top, share_is_inside
from .grid import Cell, connect
from .labels import Label, Look, local_label, share_label, wire_label
from .lettering import EMPTY, SMALL, Block, words
from .placement import arrange
from .straight import says_nothing_new
from .taps import held_by, is_tap, shortened, taps

PADDING, TITLE = 7.0, 15.0  # inside a box

Run = tuple[Wire, tuple[Branch, ...]]  # a stretch of wire, and the branches that it leads to


@dataclass
class Piece:
    """A piece of wire with a label on it, and a name at its loose end if it has one."""

    label: Label
    name: Block


@dataclass
class Level:
    """What one box holds, or the whole picture, laid out from x = 0 and y = `top`."""

    box: Box | None
    columns: list[list[Cell]]
    spans: list[tuple[float, float]]
    entries: dict[Wire, Cell]
    exits: list[Wire]
    carries: dict[tuple[Cell, int], Run]  # what comes in at each input of a gate or box, or leaves
    top: float
    bottom: float

    @property
    def length(self) -> float:
        return self.spans[0][1]


def lay_out(circuit: Circuit, look: Look) -> Level:
    """Lay out each box, innermost first, so that it is one cell to the box around it."""
    tapped, look = taps(circuit), look.of(circuit)
    wires = [tap for wire in circuit.wires for tap in tapped.get(wire, [wire])]
    held = held_by(wires)
    in_cards = {wire for weights in held.values() for wire in weights}
    wires = [wire for wire in wires if wire not in in_cards]
    routes = _routes(circuit, wires)
    inside: dict[Box | None, list[Any]] = defaultdict(list)
    for wire in wires:
        if wire.gate is None:
            inside[wire.box].append(wire)
    for gate in circuit.gates:
        inside[gate.box].append(gate_cell(gate, held.get(gate, []), circuit.output, look))
    for box in reversed(circuit.boxes):
        inside[box.parent].append(_level(box, inside[box], routes[box], look))
    return _level(None, inside[None], routes[None], look)


Routes = dict[Wire, dict[Branch | Box | None, list[Branch]]]


def _routes(circuit: Circuit, wires: list[Wire]) -> dict[Box | None, Routes]:
    """In each box, where each wire goes (a gate, an inner box, or out) and for which branches."""
    routes: dict[Box | None, Routes] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    trails = {box: [None, *box.lineage()] for box in circuit.boxes} | {None: [None]}
    for wire in wires:
        home = trails[wire.box]
        for branch in wire.branches:
            if branch.gate.box is wire.box:
                routes[wire.box][wire][branch] = [branch]
                continue
            there = trails[branch.gate.box]
            shared = sum(a is b for a, b in zip(home, there))
            for box in home[shared:]:
                routes[box][wire][None].append(branch)
            for box, inner in zip(there[shared - 1 :], [*there[shared:], branch]):
                routes[box][wire][inner].append(branch)
    for box in trails[circuit.output.box]:
        routes[box][circuit.output][None] = []
    return routes


def _level(box: Box | None, things: list[Any], routes: Routes, look: Look) -> Level:
    """`things` are what the box holds: inputs as Wires, gates as Cells, and boxes as Levels."""
    sources: dict[Wire, tuple[Cell, int]] = {}
    ports: dict[Any, tuple[Cell, int]] = {}
    weights = [thing for thing in things if isinstance(thing, Wire) and thing.trained and box]
    short = dict(zip(weights, shortened(weights, look)))
    for thing in things:
        if isinstance(thing, Wire):
            sources[thing] = _input(thing, short.get(thing, thing), look), 0
        elif isinstance(thing, Cell):
            for at, wire in enumerate(thing.thing.gate.outputs):
                sources[wire] = thing, at
            for at, branch in enumerate(thing.thing.inputs):
                ports[branch] = thing, at
        else:
            cell = _box(thing, look)
            sources |= {wire: (cell, at) for at, wire in enumerate(thing.exits)}
            ports |= {(wire, thing.box): (cell, at) for at, wire in enumerate(thing.entries)}

    exits = [wire for wire, targets in routes.items() if None in targets]
    end = Cell("end", None, PADDING if box else 0.0, 0.0, 0.0, ins=[0.0] * len(exits))
    ports |= {(wire, None): (end, at) for at, wire in enumerate(exits)}
    entries, carries = {}, {}
    for wire, targets in routes.items():
        if wire not in sources:
            entries[wire] = Cell("entry", None, PADDING + 5 if len(targets) > 1 else PADDING)
            sources[wire] = entries[wire], 0
        source = sources[wire]
        if wire in entries and len(targets) > 1:
            here = [branch for branches in targets.values() for branch in branches]
            if len(here) < len(wire.branches):  # this box's share
                source = _through(source, _piece("piece", share_label(here, look)))
        for target, branches in targets.items():
            if isinstance(target, Branch):
                port = ports[target]
                tail = _labelled(source, target, port[0], look)
            else:
                tail, port = source, ports[wire, target]
            if box is None and target is None:
                tail = _through(tail, _named("output", Label(0, 3, 3), wire.gate and wire, look))
            # A wire that shares its cell with others needs a level stretch before it slants in.
            shared = len(tail[0].outs) > 1 or (tail is source and len(targets) > 1)
            if shared and (port[0].radius or port[0] is end):
                tail = _through(tail, Cell("pass", None))
            connect(*tail, *port)
            carries[port] = wire, tuple(branches)

    columns, spans = arrange(end)
    cells = [cell for column in columns[1:] for cell in column]
    top = min([cell.y - cell.before for cell in cells])
    bottom = max([cell.y + cell.after for cell in cells])
    entries = dict(sorted(entries.items(), key=lambda entry: entry[1].y))
    return Level(box, columns, spans, entries, exits, carries, top, bottom)


def _labelled(tail: tuple[Cell, int], branch: Branch, gate: Cell, look: Look) -> tuple[Cell, int]:
    """Lead a branch past its share and its local derivative, where those are shown."""
    if _shows_share(branch, look):
        tail = _through(tail, _piece("piece", share_label([branch], look)))
        tail[0].spine = gate.spine
    if look.local and look.numbers and branch.local is not None:
        tail = _through(tail, _piece("piece", local_label(branch, look)))
    return tail


def _shows_share(branch: Branch, look: Look) -> bool:
    if not (branch.wire.forks and (look.numbers or look.blanks)):
        return False
    if branch.share is None and (branch.wire.gradient is not None or np.size(branch.value) > 1):
        return False  # there would be nothing to write, or the value alone beside a gradient
    return not (says_nothing_new(branch) or share_is_inside(branch, look))


def _input(wire: Wire, shown: Wire, look: Look) -> Cell:
    if is_tap(wire):
        return _piece("tap", share_label(wire.branches, look, shown.name))
    on_top = name_on_top(shown)
    return _named("input", wire_label(shown, look, on_top), None if on_top else shown, look)


def _through(source: tuple[Cell, int], cell: Cell) -> tuple[Cell, int]:
    connect(*source, cell)
    return cell, 0


def _piece(kind: str, label: Label) -> Cell:
    return Cell(kind, Piece(label, EMPTY), label.length, label.before, label.after)


def _named(kind: str, label: Label, wire: Wire | None, look: Look) -> Cell:
    """A piece of wire with the name of `wire` at its loose end."""
    if wire is None or not wire.name:
        return _piece(kind, label)
    name = words("name", wire.id, wire.name)
    along, across = look.turn(name.width, name.height)
    before, after = max(label.before, across / 2), max(label.after, across / 2)
    return Cell(kind, Piece(label, name), label.length + along + 5, before, after)


def _box(level: Level, look: Look) -> Cell:
    assert level.box is not None
    title = words("title", level.box.id, level.box.title, SMALL)
    ins = [cell.y for cell in level.entries.values()]
    outs = [link.ends()[0] for link in level.columns[0][0].fed]
    before, after = TITLE + PADDING - level.top, PADDING + level.bottom
    length = max(level.length + (0 if ins else PADDING), title.width + 32)  # 32 for a button
    return Cell("box", level, length, before, after, ins, outs, spine=level.box.is_step)
