"""The picture of a network: a column of circles for each layer, then the targets and the loss."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..layout.lettering import SIZE, SMALL
from ..layout.picture import Bounds, Line, Picture, Point, Rect, Shape, Text, text_width
from ..lessons.model import shown
from ..traces.numbers import short
from .labelling import Labels
from .neurons import Element, Layers, TracedNeuron
from .objective import Objective, probabilities
from .tags import place_tags

MOST_ROWS = 10  # a taller layer shows only its first and last units
MOST_IN_FULL = 5  # units in a layer that have room for their sums and biases
WIDEST = 1_160.0  # pixels; in a column of 1,000 a number is then 12 px high
MARGIN, TAG, STUB = 16.0, 38.0, 9.0
SIGNS = ("positive-weight", "negative-weight")


class Style(NamedTuple):
    """With a `reserve`, every number has the room for that text, since it is to be replaced."""

    precision: int
    gradients: bool = True
    reserve: str = ""


class Link(NamedTuple):
    source: Element
    weight: Element
    neuron: TracedNeuron


def drawn_units(count: int) -> Sequence[int]:
    return range(count) if count <= MOST_ROWS else [*range(5), *range(count - 3, count)]


class Sketch:
    """Lays a network out. It is `tagged` if the weights fit on their edges as numbers."""

    def __init__(
        self, layers: Layers, objective: Objective | None, labels: Labels, style: Style
    ) -> None:
        self.layers, self.objective, self.labels, self.style = layers, objective, labels, style
        self.inputs = [layers.inputs[at] for at in drawn_units(len(layers.inputs))]
        self.columns = [[x[at] for at in drawn_units(len(x))] for x in layers.neurons]
        self.in_full = max(layers.sizes[1:]) <= MOST_IN_FULL and len(layers.inputs) <= MOST_ROWS
        self.size = SIZE if self.in_full else SMALL
        self.links = [self._links(depth) for depth in range(len(self.columns))]
        neurons = [neuron for column in self.columns for neuron in column]
        self.bias_uses = Counter(neuron.bias for neuron in neurons)
        inner = self._room([x.out for x in neurons] + [x.net for x in neurons])
        self.radius = max(math.hypot(inner / 2 + 6, self.size + 2) + 2, 26)
        self.input_radius = max(self._room(self.inputs, False) / 2 + 7, 24)
        self.tags: dict[Link, Point] = {}
        self.tagged = self.in_full and self._fit_tags()
        if not self.tagged:
            self._place([max(min(760 / len(self.columns), 300), 2 * self.radius + 110)] * 999)

    def _links(self, depth: int) -> list[Link]:
        sources = [x.out for x in self.columns[depth - 1]] if depth else self.inputs
        width, drawn = self.layers.sizes[depth], set(sources)
        links = []
        for neuron in self.columns[depth]:
            places = drawn_units(width) if len(neuron.sources) == width else ()
            if {neuron.sources[at] for at in places} != drawn:  # it is not fully connected
                places = [at for at, source in enumerate(neuron.sources) if source in drawn]
            links += [Link(neuron.sources[at], neuron.weights[at], neuron) for at in places]
        return links

    def text(self, element: Element, role: str) -> str:
        if role == "gradient":
            known = self.style.gradients and element.gradient is not None
            return short(element.gradient, self.style.precision) if known else ""
        given = element.wire is None or element.wire.gate is None
        return (shown if given else short)(element.value, self.style.precision)

    def _room(self, elements: Sequence[Element], gradients: bool = True) -> float:
        roles = ("value", "gradient") if gradients else ("value",)
        texts = [self.style.reserve, *(self.text(x, role) for x in elements for role in roles)]
        return max(text_width(text, self.size) for text in texts)

    def _name_room(self, elements: Sequence[Element]) -> float:
        return max(text_width(self.labels[x], SIZE) for x in elements)

    def _tag_width(self, elements: Sequence[Element]) -> float:
        return self._name_room(elements) + self._room(elements) + 20

    def _place(self, gaps: Sequence[float], stretch: float = 1.0) -> None:
        """Sets the centre of each unit. `gaps` are the distances from one column to the next."""
        has_biases = any(self.bias_uses)
        pitch = 2 * self.radius + ((40 + (32 if has_biases else 0)) if self.in_full else 7)
        columns = [self.inputs, *([x.out for x in column] for column in self.columns)]
        self.centres: dict[Element, Point] = {}
        self.xs = [0.0]
        self.dots: list[Point] = []
        pitch *= stretch
        tallest = max(max(map(len, columns[1:])) - 1, 1) * pitch
        for column, count, gap in zip(columns, self.layers.sizes, [*gaps, 0]):
            rows: list[Any] = [*column[:5], None, *column[5:]] if count > len(column) else column
            step = pitch
            if column is self.inputs and len(rows) > 1:
                step = min(pitch, max(tallest / (len(rows) - 1), 2 * self.input_radius + 30))
            for row, unit in enumerate(rows):
                centre = self.xs[-1], (row - (len(rows) - 1) / 2) * step
                if unit is None:
                    self.dots.append(centre)
                else:
                    self.centres[unit] = centre
            self.xs.append(self.xs[-1] + gap)

    def _fit_tags(self) -> bool:
        """Tries each layer ever wider and taller, for as long as the picture would be readable."""
        if any(len(links) > 16 for links in self.links):
            return False
        ends = 2 * MARGIN + self._name_room(self.inputs) + 10 + self.input_radius + self.radius
        spare = WIDEST - ends - self._loss_width()
        for stretch in (1.3, 1.6) if max(self.layers.sizes[1:]) <= 2 else (1.0, 1.2):
            gaps: list[float] = []
            for links in self.links:
                least = 2 * self.radius + self._tag_width([x.weight for x in links]) + 70
                tried = (least + 30 * more for more in range(2 if len(links) > 3 else 0, 12))
                gap = next((x for x in tried if self._tags_at([*gaps, x], stretch)), math.inf)
                gaps.append(gap)
                if sum(gaps) > spare:
                    break
            else:
                return True
        return False

    def _tags_at(self, gaps: list[float], stretch: float) -> bool:
        self._place(gaps, stretch)
        depth = len(gaps) - 1
        links = self.links[depth]
        neurons = [x for column in self.columns[max(depth - 1, 0) : depth + 1] for x in column]
        taken: list[Bounds] = [shape.bounds for x in neurons for shape in self._neuron(x)]
        taken += [shape.bounds for x in self.inputs for shape in self._input(x)]
        edges = [(self.centres[x.source], self.centres[x.neuron.out]) for x in links]
        places = place_tags(edges, self._tag_width([x.weight for x in links]), TAG, taken)
        self.tags.update(zip(links, places or ()))
        return places is not None

    def _number(self, element: Element, role: str, x: float, y: float) -> list[Shape]:
        text, room = self.text(element, role), text_width(self.style.reserve, self.size)
        return [Text(role, self.labels.id(element), text, x, y, self.size, room=room)] * bool(text)

    def _name(self, element: Element, x: float, y: float, anchor: str = "start") -> Text:
        return Text("name", self.labels.id(element), self.labels[element], x, y, SIZE, anchor)

    def _input(self, element: Element) -> list[Shape]:
        (x, y), r = self.centres[element], self.input_radius
        circle = Rect("box", self.labels.id(element), x - r, y - r, 2 * r, 2 * r, r)
        name = self._name(element, x - r - 8, y, "end")
        return [circle.but(role="input"), name, *self._number(element, "value", x, y)]

    def _neuron(self, neuron: TracedNeuron) -> list[Shape]:
        (x, y), r, id = self.centres[neuron.out], self.radius, self.labels.gate(neuron.net)
        shapes: list[Shape] = [Rect("gate", id, x - r, y - r, 2 * r, 2 * r, r)]
        if self.text(neuron.net, "gradient"):
            room, rise = self._room([neuron.net]), self.size * 0.8
            shapes.append(Rect("note", id, x - 0.7 * r, y - 0.5, 1.4 * r, 1, opacity=0.35))
            shapes.append(Text("delta", id, "δ", x - room / 2 - 2, y + rise, self.size))
            shapes += self._number(neuron.out, "value", x, y - rise)
            shapes += self._number(neuron.net, "gradient", x + 6, y + rise)
        else:
            shapes += self._number(neuron.out, "value", x, y)
        if not self.in_full:
            return shapes
        column = next(column for column in self.columns if neuron in column)
        sharing = [other for other in column if other.bias == neuron.bias] if neuron.bias else []
        between = len(sharing) == len(column) == 2  # their one bias goes between the two
        below = between and neuron is column[1]
        shapes += self._caption(neuron, x, y + (r + 13) * (1 if below else -1))
        if neuron.bias and between:
            shapes += self._bias(neuron, x, 0, below)
        elif neuron.bias:
            shapes += self._bias(neuron, x, y + r + STUB + 11, neuron is sharing[-1])
        return shapes

    def _caption(self, neuron: TracedNeuron, x: float, y: float) -> list[Shape]:
        """h₁ = σ(0.378), on a patch of paper that hides any edge behind it."""
        symbol = neuron.activation.symbol if neuron.activation else ""
        opening, room = f"= {symbol}(", self._room([neuron.net], False)
        named = self._name_room([neuron.out])
        width = named + (text_width(opening, SIZE) + room + 11 if symbol else 0)
        left, right = x - width / 2, x + width / 2
        shapes = [
            Rect("gap", "", left - 2, y - 9, width + 4, 18, 4),
            self._name(neuron.out, left, y),
        ]
        if symbol:
            shapes.append(Text("symbol", "", opening, right - room - 7, y, SIZE, "end"))
            shapes += self._number(neuron.net, "value", right - 6 - room / 2, y)
            shapes.append(Text("symbol", "", ")", right - 5, y, SIZE, "start"))
        return shapes

    def _bias(self, neuron: TracedNeuron, x: float, y: float, in_full: bool) -> list[Shape]:
        """A tag that hangs on its neuron. A shared bias has its numbers on one tag only."""
        bias, (_, centre) = neuron.bias, self.centres[neuron.out]
        assert bias is not None
        down = math.copysign(1, y - centre)
        stub = self._line((x, centre + down * self.radius), (x, y - down * 11), neuron.net, bias)
        if not (in_full or y):
            return [stub]
        roles = [role for role in ("value", "gradient") if self.text(bias, role) and in_full]
        room = self._room([bias]) + 8
        width = self._name_room([bias]) + len(roles) * room + 14
        left = x - width / 2
        frame = Rect("tag", self.labels.id(bias), left, y - 11, width, 22, 6)
        shapes = [stub, frame, self._name(bias, left + 7, y)]
        for back, role in enumerate(roles[::-1]):
            shapes += self._number(bias, role, left + width - 3 - (back + 0.5) * room, y)
        return shapes

    def _line(self, start: Point, end: Point, made: Element, *read: Element) -> Line:
        branches = [self.labels.branch(element, made) for element in read]
        return Line(
            "branch", branches[0], [(start, end)], 1.3, data={"branches": " ".join(branches)}
        )

    def _edges(self) -> tuple[list[Shape], list[Shape], float]:
        """The lines, what lies on top of them, and the largest weight that is shown by width."""
        weighted: list[tuple[Line, float]] = []
        above: list[Shape] = []
        for depth, links in enumerate(self.links):
            for link in links:
                ends = self.centres[link.source], self.centres[link.neuron.out]
                line = self._line(*ends, link.neuron.net, link.source, link.weight)
                weighted.append((line, link.weight.value))
                above += self._tag(link, [x.weight for x in links]) if self.tagged else []
            biased = [(x, x.bias) for x in self.columns[depth] if x.bias and not self.in_full]
            x, y = self.xs[depth], max(y for _, y in self.centres.values()) + self.radius + 26
            for neuron, bias in biased:
                line = self._line((x, y), self.centres[neuron.out], neuron.net, bias)
                weighted.append((line, bias.value))
            if biased:
                above += [
                    Rect("input", "", x - 16, y - 16, 32, 32, 16),
                    Text("name", "", "+1", x, y, SMALL),
                ]
        largest = max((abs(value) for _, value in weighted if math.isfinite(value)), default=0.0)
        if self.tagged or self.style.reserve:  # widths would not follow numbers that change
            return [x.but(width=1.3 if self.in_full else 0.6) for x, _ in weighted], above, 0.0
        weighted.sort(key=lambda pair: abs(pair[1]))
        return [self._shaded(line, value, largest) for line, value in weighted], above, largest

    def _shaded(self, line: Line, value: float, largest: float) -> Line:
        part = abs(value) / (largest or 1) if math.isfinite(value) else 1.0
        width = 0.5 + part * (4.5 if self.in_full else 2.3)
        sign = (SIGNS[value < 0],) if value and math.isfinite(value) else ()
        return line.but(classes=sign, width=width, opacity=round(0.25 + 0.6 * part, 2))

    def _tag(self, link: Link, alike: list[Element]) -> list[Shape]:
        (x, y), weight, width = self.tags[link], link.weight, self._tag_width(alike)
        both = bool(self.text(weight, "gradient"))
        height, middle = TAG if both else 24, x + width / 2 - 6 - self._room(alike) / 2
        return [
            Rect("tag", self.labels.id(weight), x - width / 2, y - height / 2, width, height, 6),
            self._name(weight, x - width / 2 + 7, y),
            *self._number(weight, "value", middle, y - 9 if both else y),
            *self._number(weight, "gradient", middle, y + 9),
        ]

    def _loss_width(self) -> float:
        if self.objective is None:
            return 20.0
        targets = self.objective.targets
        middle = self._tag_width(targets) + 60 if targets else 50
        return middle + self._box_width(self.objective.loss)

    def _box_width(self, loss: Element) -> float:
        return max(self._name_room([loss]), self._room([loss], False), 30) + 22

    def _loss(self, objective: Objective) -> tuple[list[Shape], list[Shape]]:
        """Each output runs past its target and into the box of the loss."""
        loss, outputs = objective.loss, self.layers.neurons[-1]
        start = self.xs[len(self.columns)] + self.radius
        width = self._box_width(loss)
        left = start + self._loss_width() - width + (0 if self.in_full else 60)
        lines: list[Shape] = []
        shapes: list[Shape] = []
        chances = probabilities(self.layers.outputs[self.layers.example], objective.link)
        for at in drawn_units(len(outputs)):
            out, bend = outputs[at].out, start
            y = self.centres[out][1]
            if objective.targets:
                target, wide = objective.targets[at], self._tag_width(objective.targets)
                corner, bend = start + 24, start + 24 + wide
                shapes.append(Rect("input", self.labels.id(target), corner, y - 12, wide, 24, 6))
                shapes.append(self._name(target, corner + 7, y))
                shapes += self._number(
                    target, "value", bend - 6 - self._room(objective.targets) / 2, y
                )
                words = "target" if self.in_full else ""
                if objective.link in ("softmax", "sigmoid") and not self.style.reserve:
                    words = f"p = {short(chances[at], self.style.precision)}"
                if words:
                    shapes.append(Text("note", "", words, corner + wide / 2, y - 22, SMALL))
            line = self._line((start, y), (bend, y), loss, out)
            middle = (bend + left) / 2
            line.strokes.append(((bend, y), (middle, y), (middle, y * 0.04), (left, y * 0.04)))
            lines.append(line)
        x = left + width / 2
        shapes.append(Rect("gate", self.labels.gate(loss), left, -26, width, 52, 9))
        shapes += [self._name(loss, x, -10, "middle"), *self._number(loss, "value", x, 11)]
        return lines, shapes

    def _headings(self, y: float) -> list[Shape]:
        """Over each column, where the circles have no captions of their own."""
        words = [f"{len(self.layers.inputs):,} input{'s' if len(self.layers.inputs) > 1 else ''}"]
        for layer in self.layers.neurons:
            symbols = dict.fromkeys(
                x.activation.symbol if x.activation else "linear" for x in layer
            )
            words.append(f"{len(layer):,} × {', '.join(symbols)}")
        return [Text("title", "", text, x, y, SIZE) for text, x in zip(words, self.xs)]

    def picture(self, notes: Sequence[str], title: str) -> Picture:
        lines, above, largest = self._edges()
        above += [shape for element in self.inputs for shape in self._input(element)]
        above += [shape for column in self.columns for x in column for shape in self._neuron(x)]
        for x, y in self.dots:
            above += [Rect("fork", "", x - 2, y + down - 2, 4, 4, 2) for down in (-10, 0, 10)]
        if self.objective:
            more_lines, more = self._loss(self.objective)
            lines, above = lines + more_lines, above + more
        if not self.in_full:
            above += self._headings(min(shape.bounds[1] for shape in above) - 16)
        shapes = [*lines, *above]
        left, top, right, bottom = _bounds(shapes)
        y = bottom + 10
        if largest:
            y += 18
            shapes += self._key(left, y, largest)
        for row in (row for note in notes for row in _rows(note, max(right - left, 480))):
            y += 18
            shapes.append(Text("note", "", row, left, y, SMALL, "start"))
        left, top, right, bottom = _bounds(shapes)
        shapes = [shape.moved(MARGIN - left, MARGIN - top) for shape in shapes]
        width, height = (math.ceil(x + 2 * MARGIN) for x in (right - left, bottom - top))
        outputs = (f"{self.labels[x.out]} = {self.text(x.out, 'value')}" for x in self.columns[-1])
        return Picture(width, height, shapes, title, " ".join([f"{', '.join(outputs)}.", *notes]))

    def _key(self, x: float, y: float, largest: float) -> list[Shape]:
        shapes: list[Shape] = []
        for value in largest, largest / 4, -largest / 4, -largest:
            words = f"weight {'+' if value > 0 else ''}{short(value, 2)}"
            sample = self._shaded(Line("key", "", [((x + 3, y), (x + 30, y))]), value, largest)
            shapes += [sample, Text("note", "", words, x + 38, y, SMALL, "start")]
            x += text_width(words, SMALL) + 58
        return shapes


def _bounds(shapes: Sequence[Shape]) -> Bounds:
    lefts, tops, rights, bottoms = zip(*(shape.bounds for shape in shapes))
    return min(lefts), min(tops), max(rights), max(bottoms)


def _rows(note: str, width: float) -> list[str]:
    rows = [""]
    for word in note.split():
        if rows[-1] and text_width(f"{rows[-1]} {word}", SMALL) > width:
            rows.append("")
        rows[-1] = f"{rows[-1]} {word}".lstrip()
    return rows
