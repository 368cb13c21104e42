"""The outline of a gate, what is written in it, and where wires meet it.

One operation is round. A closed group is a *card*, which lists its weights under its name.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from ..circuit.circuit import Branch, CircuitGate, Wire
from ..traces.numbers import size
from .faces import Stubs, face
from .grid import GAP, Cell
from .labels import Label, Look, share_label, wire_label
from .lettering import SMALL, Block, stacked, words
from .straight import in_port_order, is_state, is_unrolled, level_input, says_nothing_new

RADIUS = 17.0
SYMBOL_SIZES = {1: 18.0, 2: 14.0, 3: 14.0}  # of the font, by the count of characters
TALLEST = 600.0  # of a card's row of inputs


@dataclass
class Body:
    """A gate's outline, `length` along the flow and `breadth` across it, with its words.

    `stubs` has the ends of each wire that a card holds, measured from the card's centre.
    """

    gate: CircuitGate
    length: float
    breadth: float
    text: Block
    labels: list[Label]
    inputs: list[Branch]
    stubs: Stubs = field(default_factory=dict)


def gate_cell(gate: CircuitGate, held: list[Wire], output: Wire, look: Look) -> Cell:
    """The gate with the weights `held` inside it, and the numbers on its outputs."""
    labels = []
    for wire in gate.outputs:
        labels.append(wire_label(wire, look, wire is not output))
        labels[-1].length += 4 if wire.forks else 0  # for the dot
    inputs = in_port_order(gate)
    if held:
        inside = {branch for wire in held for branch in wire.branches}
        inputs = [branch for branch in inputs if branch not in inside]
    is_card = gate.is_card
    font = 14.0 if is_card else SYMBOL_SIZES.get(len(gate.symbol), 13.0)
    text = words("symbol", gate.id, gate.symbol, font)
    if gate.detail:
        text = stacked(text, words("detail", gate.id, gate.detail, SMALL if is_card else 11))
    body = Body(gate, 0.0, 0.0, text, labels, inputs)
    if is_card:
        shares = [replace(b.wire, branches=[b]) for b in inputs if share_is_inside(b, look)]
        cell = _card(body, [*shares, *held], look)
    else:
        cell = _round(body, look)
    spare = 6.0 if gate.kind == "repeat" else 0.0  # for the copies that show behind it
    first, last = cell.play or (cell.outs[0], cell.outs[-1])
    cell.before = max(body.breadth / 2 + spare, labels[0].before - first)
    cell.after = max(body.breadth / 2, labels[-1].after + last)
    if len(labels) > 1:
        cell.room = [(label.before, label.after) for label in labels]
    cell.length = body.length + spare + max([label.length for label in labels])
    return cell


def share_is_inside(branch: Branch, look: Look) -> bool:
    """Where room is short, a time step lists its share of the state by name, as it does those of
    its weights. On the wire, that share would set the steps half as far apart again."""
    gate, wire = branch.gate, branch.wire
    if not (look.brief and wire.forks and wire.name) or branch.share is None:
        return False
    unique = [other.wire.name for other in gate.inputs].count(wire.name) == 1
    return unique and is_unrolled(gate) and is_state(wire) and not says_nothing_new(branch)


def _round(body: Body, look: Look) -> Cell:
    radius, padding = (RADIUS + 6, 26) if body.gate.detail else (RADIUS, 12)
    width = 2 * radius if body.text.width <= 26 else max(body.text.width + padding, 2 * radius)
    body.length, body.breadth = look.turn(width, 2 * radius)
    cell = Cell("gate", body)
    cell.ins, cell.radius = [0.0] * len(body.inputs), radius
    cell.level = level_input(body.gate, body.inputs)
    return cell


def _card(body: Body, held: list[Wire], look: Look) -> Cell:
    gate = body.gate
    if held:
        inside = look if gate.kind == "split" else replace(look, brief=True)
        body.text, body.stubs = face(body.text, held, inside)
    elif look.direction == "LR" and body.text.width > 40 and _has_upward_name(gate):
        body.text = _turned(body.text)
    ins, outs = _ports(body.inputs, look), _spread(body.labels)
    unrolled = is_unrolled(gate)
    if ins and unrolled:  # the state runs straight through
        state = [y for y, wire in zip(outs, gate.outputs) if is_state(wire)] or outs
        if len(ins) >= len(state):
            more = [y - ins[len(state) - 1] + state[-1] for y in ins[len(state) :]]
            ins = [*state, *more]
            middle = (min(ins[0], outs[0]) + max(ins[-1], outs[-1])) / 2
            ins, outs = ([y - middle for y in ys] for ys in (ins, outs))
    body.length, breadth = look.turn(body.text.width + 18, body.text.height + 14)
    body.breadth = max(breadth, 2 * max(map(abs, [*ins, *outs])) + 26)
    play = (13 - body.breadth / 2, body.breadth / 2 - 13) if gate.kind == "split" else None
    return Cell("gate", body, ins=ins, outs=outs, play=play, spine=unrolled)


def _turned(name: Block) -> Block:
    return Block(
        name.height - 6,
        name.width,
        lambda x, y: [text.but(upright=False) for text in name.at(x, y)],
    )


def _has_upward_name(gate: CircuitGate) -> bool:
    """A layer with no weights is a narrow card with its name running upward, to save width."""
    return gate.kind == "group" and np.ndim(gate.output.value) > 1


def _ports(inputs: list[Branch], look: Look) -> list[float]:
    """As far apart as the inputs' labels, so that they run straight in; closer if they are many."""
    if not inputs:
        return []
    ports = _spread([_label_before(branch, look) for branch in inputs])
    most = max(TALLEST, 12.0 * len(ports)) / 2
    return [y * most / ports[-1] for y in ports] if ports[-1] > most else ports


def _label_before(branch: Branch, look: Look) -> Label:
    wire = branch.wire
    if wire.forks:
        return share_label([branch], look)
    return wire_label(wire, look, named=bool(wire.gate) or name_on_top(wire))


def name_on_top(wire: Wire) -> bool:
    """Whether an input's name goes above it. A tensor has a caption anyway, for its shape."""
    return size(wire.value) != 1 and (wire.trained or len(wire.name) > 4)


def _spread(labels: list[Label]) -> list[float]:
    """Lines around 0 that leave room for the labels."""
    steps = [a.after + GAP + b.before for a, b in zip(labels, labels[1:])]
    return [y - sum(steps) / 2 for y in accumulate(steps, initial=0.0)]
