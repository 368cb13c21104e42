"""The face of a card: its name, and under that each weight on a short wire of its own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..circuit.circuit import Wire
from .labels import Label, Look, share_label, wire_label
from .lettering import Block, together, words
from .picture import Point
from .taps import is_tap, shortened

SPACE = 9.0  # between weights
TALL, WIDE = 340.0, 240.0  # weights that would make a card this tall go in rows this wide

Stubs = dict[Wire, tuple[Point, Point]]


def face(title: Block, held: list[Wire], look: Look) -> tuple[Block, Stubs]:
    """The words, and the two ends of each weight's wire. Both are measured from the centre."""
    look, shown = replace(look, direction="LR"), dict(zip(held, shortened(held, look)))
    first = held[0]
    is_bundle = first.count > 1 and not first.is_list
    if is_bundle and len(held) == 1 and not (is_tap(first) or look.full_names):
        shown = {first: replace(first, name="")}  # the card's own name says whose they are
    names = {wire: words("name", wire.id, shown[wire].name) for wire in held}
    indent = max(name.width for name in names.values()) + 4
    if indent > 30 or any(np.size(wire.value) != 1 or is_tap(wire) for wire in held):
        names, indent = {}, 0.0  # they go above the numbers instead
    labels = {
        wire: share_label(wire.branches, look, shown[wire].name, valued=wire.gradient is None)
        if is_tap(wire)
        else wire_label(shown[wire], look, named=not names)
        for wire in held
    }
    rows = _rows(labels)
    width = max(_length(row, labels) for row in rows)
    parts, stubs, y = [(title.at, 0.0, title.height / 2)], {}, title.height - SPACE / 2
    for row in rows:
        x, more = (indent - width) / 2, (width - _length(row, labels)) / len(row)
        y += SPACE + max(labels[wire].before for wire in row)
        for wire in row:
            length = labels[wire].length + more
            parts.append((labels[wire].at, x + length / 2, y))
            parts += [(names[wire].at, x - 1 - names[wire].width / 2, y)] if names else []
            stubs[wire] = x + 3, x + length - 3, y
            x += length + SPACE
        y += max(labels[wire].after for wire in row)
    whole = Block(max(indent + width - 4, title.width), y, together([(together(parts), 0, -y / 2)]))
    return whole, {w: ((a, at - y / 2), (b, at - y / 2)) for w, (a, b, at) in stubs.items()}


def _rows(labels: dict[Wire, Label]) -> list[list[Wire]]:
    tall = sum(label.before + label.after for label in labels.values()) > TALL
    rows: list[list[Wire]] = []
    for wire in labels:
        if tall and rows and np.size(wire.value) > 1 and _length([*rows[-1], wire], labels) <= WIDE:
            rows[-1].append(wire)
        else:
            rows.append([wire])
    return rows


def _length(row: list[Wire], labels: dict[Wire, Label]) -> float:
    return sum(labels[wire].length + SPACE for wire in row) - SPACE
