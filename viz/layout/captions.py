"""What goes with a circuit: the totals of tapped weights, notes, and words for screen readers."""

from __future__ import annotations

import math
import textwrap
from dataclasses import replace

import numpy as np

from ..circuit.circuit import Circuit, Wire
from ..traces import numbers
from .labels import Look, wire_label
from .lettering import SMALL
from .picture import Line, Picture, Rect, Text, printable, text_width
from .taps import full_name, taps

MARGIN = 12.0
MOST_SPOKEN = 40  # wires in the description


def captioned(drawn: Picture, circuit: Circuit, look: Look) -> Picture:
    """The picture, grown to hold them."""
    picture = Picture(drawn.width, drawn.height, [*drawn.shapes])
    for remark in circuit.remarks:
        _note(picture, remark, "remark")
    tapped = list(taps(circuit))
    if tapped and circuit.numbers:
        has_shares = any(branch.share is not None for branch in tapped[0].branches)
        summed = ": each gradient is the sum of its shares above" if has_shares else ""
        _note(picture, f"Shared weights{summed}.")
        _totals(picture, tapped, replace(look.of(circuit), direction="LR"))
    if sizes := _named_sizes(circuit):
        _note(picture, sizes)
    for note in circuit.notes:
        _note(picture, note)
    picture.width = math.ceil(picture.width)
    picture.height = math.ceil(
        picture.height + (6 if circuit.notes or circuit.remarks or sizes else 0)
    )
    name = printable(circuit.output.name)
    picture.title = f"Circuit of {name}" if name else "Circuit"
    picture.description = printable(_describe(circuit, look))
    return picture


def _named_sizes(circuit: Circuit) -> str:
    """What the letters in the shapes stand for."""
    if not circuit.size_names:
        return ""
    shapes = (np.shape(x.value) for x in circuit.wires if x.is_tensor)
    sizes = dict.fromkeys(size for shape in shapes for size in shape if size in circuit.size_names)
    said = ", ".join(f"{circuit.size_names[size]} = {size}" for size in sizes)
    return f"Here {said}." if said else ""


def _note(picture: Picture, note: str, role: str = "note") -> None:
    for line in textwrap.wrap(printable(note), max(int(picture.width / 6.4), 72)):
        picture.shapes.append(Text(role, "", line, MARGIN, picture.height + 4, SMALL, "start"))
        picture.width = max(picture.width, text_width(line, SMALL) + 2 * MARGIN)
        picture.height += 17


def _totals(picture: Picture, wires: list[Wire], look: Look) -> None:
    labels = [wire_label(replace(w, name=full_name(w, wires)), look, named=True) for w in wires]
    before, after = max(label.before for label in labels), max(label.after for label in labels)
    x, y = MARGIN, picture.height + before
    for wire, label in zip(wires, labels):
        if x > MARGIN and x + label.length + MARGIN > picture.width:
            x, y = MARGIN, y + after + 10 + before
        end = x + label.length
        leads = {"wire": wire.id, "branches": " ".join(branch.id for branch in wire.branches)}
        picture.shapes += [
            Line("wire", wire.id, [((x, y), (end, y))], data=leads, classes=("total",)),
            Rect("fork", wire.id, end - 3.2, y - 3.2, 6.4, 6.4, 3.2),
            *label.at((x + end) / 2, y),
        ]
        x, picture.width = end + 24, max(picture.width, end + MARGIN)
    picture.height = y + after + MARGIN


def _describe(circuit: Circuit, look: Look) -> str:
    called = {wire: wire.name or f"wire {at}" for at, wire in enumerate(circuit.wires, 1)}
    sentences = ["A computational circuit."]
    if len(circuit.wires) > MOST_SPOKEN:
        sentences.append(f"It has {len(circuit.wires):,} wires, of which these are the last.")
    for wire in circuit.wires[-MOST_SPOKEN:]:
        source = "an input"
        if wire.gate:
            inputs = ", ".join([called[branch.wire] for branch in wire.gate.inputs[:MOST_SPOKEN]])
            source = f"gate {wire.gate.symbol} of {inputs}"
        said = f"{called[wire]} is {source}"
        if circuit.numbers:
            said += f": value {numbers.summary(wire.value, look.precision)}"
        if circuit.numbers and wire.gradient is not None:
            kind = "derivative" if circuit.forward_from else "gradient"
            said += f", {kind} {numbers.summary(wire.gradient, look.precision)}"
        sentences.append(f"{said}.")
    return " ".join([*sentences, *circuit.remarks, *circuit.notes])
