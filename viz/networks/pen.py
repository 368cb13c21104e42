"""The small parts of a network's picture: numbers, names, tags and edges, and their sizes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..layout.lettering import SIZE, SMALL
from ..layout.picture import Line, Point, Rect, Shape, Text, text_width
from ..lessons.model import shown
from ..traces.numbers import short
from .labelling import Labels
from .neurons import Element, TracedNeuron

TAG = 38.0  # the height of a weight's tag
LINE, THIN_LINE = 1.3, 0.6  # the width of an edge that does not show its weight
SIGNS = ("positive-weight", "negative-weight")


class Style(NamedTuple):
    """With a `reserve`, every number has the room for that text, since it is to be replaced."""

    precision: int
    gradients: bool = True
    reserve: str = ""


class Pen:
    """Numbers and lines are smaller where the neurons are too many to be drawn `in_full`."""

    def __init__(self, labels: Labels, style: Style, in_full: bool) -> None:
        self.labels, self.style, self.in_full = labels, style, in_full
        self.size = SIZE if in_full else SMALL
        self.reserved = text_width(style.reserve, self.size)
        self._texts: dict[tuple[Element, str], str] = {}

    def text(self, element: Element, role: str) -> str:
        """Its "value" or its "gradient", or "" if that is not shown."""
        text = self._texts.get((element, role))
        if text is None:
            text = self._texts[element, role] = self._written(element, role)
        return text

    def _written(self, element: Element, role: str) -> str:
        if role == "gradient":
            gradient = element.gradient if self.style.gradients else None
            return "" if gradient is None else short(gradient, self.style.precision)
        given = element.wire is None or element.wire.gate is None
        return (shown if given else short)(element.value, self.style.precision)

    def room(self, elements: Sequence[Element], gradients: bool = True) -> float:
        roles = ("value", "gradient") if gradients else ("value",)
        widths = [text_width(self.text(x, role), self.size) for x in elements for role in roles]
        return max(self.reserved, *widths)

    def name_room(self, elements: Sequence[Element]) -> float:
        return max([text_width(self.labels[x], SIZE) for x in elements])

    def tag_width(self, elements: Sequence[Element]) -> float:
        return self.name_room(elements) + self.room(elements) + 20

    def number(self, element: Element, role: str, x: float, y: float) -> list[Shape]:
        if text := self.text(element, role):
            return [Text(role, self.labels.id(element), text, x, y, self.size, room=self.reserved)]
        return []

    def name(self, element: Element, x: float, y: float, anchor: str = "start") -> Text:
        return Text("name", self.labels.id(element), self.labels[element], x, y, SIZE, anchor)

    def line(self, start: Point, end: Point, made: Element, *read: Element) -> Line:
        """The edge by which the gate that `made` one number `read` others."""
        branches = [self.labels.branch(element, made) for element in read]
        line = Line("branch", branches[0], [(start, end)], LINE if self.in_full else THIN_LINE)
        line.data["branches"] = " ".join(branches)
        return line

    def box_width(self, loss: Element) -> float:
        return max(self.name_room([loss]), self.room([loss], False), 30) + 22

    def bias(self, neuron: TracedNeuron, rim: Point, y: float, with_numbers: bool) -> list[Shape]:
        """A tag that hangs on its neuron's `rim`. A shared bias has its numbers on one tag only."""
        bias, x = neuron.bias, rim[0]
        assert bias is not None
        down = math.copysign(1, y - rim[1])
        stub = self.line(rim, (x, y - down * 11), neuron.net, bias)
        if y == 0 and not with_numbers:  # it lies between two neurons, and the other draws it
            return [stub]
        roles = [role for role in ("value", "gradient") if self.text(bias, role) and with_numbers]
        room = self.room([bias]) + 8
        width = self.name_room([bias]) + len(roles) * room + 14
        left = x - width / 2
        frame = Rect("tag", self.labels.id(bias), left, y - 11, width, 22, 6)
        shapes = [stub, frame, self.name(bias, left + 7, y)]
        for back, role in enumerate(roles[::-1]):
            shapes += self.number(bias, role, left + width - 3 - (back + 0.5) * room, y)
        return shapes

    def tag(self, weight: Element, x: float, y: float, width: float, room: float) -> list[Shape]:
        """`room` is the part of its width that the numbers take."""
        both = bool(self.text(weight, "gradient"))
        height, middle = TAG if both else 24, x + width / 2 - 6 - room / 2
        return [
            Rect("tag", self.labels.id(weight), x - width / 2, y - height / 2, width, height, 6),
            self.name(weight, x - width / 2 + 7, y),
            *self.number(weight, "value", middle, y - 9 if both else y),
            *self.number(weight, "gradient", middle, y + 9),
        ]

    def shaded(self, line: Line, value: float, largest: float) -> Line:
        part = abs(value) / (largest or 1) if math.isfinite(value) else 1.0
        width = 0.5 + part * (4.5 if self.in_full else 2.3)
        sign = (SIGNS[value < 0],) if value and math.isfinite(value) else ()
        return line.but(classes=sign, width=width, opacity=round(0.25 + 0.6 * part, 2))

    def key(self, x: float, y: float, largest: float) -> list[Shape]:
        shapes: list[Shape] = []
        for value in largest, largest / 4, -largest / 4, -largest:
            words = f"weight {'+' if value > 0 else ''}{short(value, 2)}"
            sample = self.shaded(Line("key", "", [((x + 3, y), (x + 30, y))]), value, largest)
            shapes += [sample, Text("note", "", words, x + 38, y, SMALL, "start")]
            x += text_width(words, SMALL) + 58
        return shapes

    def caption(self, neuron: TracedNeuron, x: float, y: float) -> list[Shape]:
        """h₁ = σ(0.378), on a patch of paper that hides any edge behind it."""
        symbol = neuron.activation.symbol if neuron.activation else ""
        opening, room = f"= {symbol}(", self.room([neuron.net], False)
        named = self.name_room([neuron.out])
        width = named + (text_width(opening, SIZE) + room + 11 if symbol else 0)
        left, right = x - width / 2, x + width / 2
        shapes = [
            Rect("gap", "", left - 2, y - 9, width + 4, 18, 4),
            self.name(neuron.out, left + named, y, "end"),
        ]
        if symbol:
            net = self.labels.id(neuron.net)
            shapes.append(Text("symbol", net, opening, right - room - 7, y, SIZE, "end"))
            shapes += self.number(neuron.net, "value", right - 6 - room / 2, y)
            shapes.append(Text("symbol", net, ")", right - 5, y, SIZE, "start"))
        return shapes
