"""The picture of a network: a column of circles for each layer, then the targets and the loss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..layout.lettering import SIZE, SMALL
from ..layout.picture import Bounds, Line, Picture, Point, Rect, Shape, Text, text_width
from ..traces.numbers import short
from .labelling import Labels
from .neurons import Element, Layers, TracedNeuron
from .objective import Objective, probabilities
from .pen import LINE, TAG, Pen, Style
from .tags import place_tags

MOST_ROWS, FIRST, LAST = 10, 5, 3  # a taller layer shows only its first and last units
MOST_IN_FULL = 5  # units in a layer that have room for their sums and biases
MOST_TAGS = 12  # weights in a layer that are written as numbers
WIDEST = 1_160.0  # pixels; in a column of 1,000 a number is then 12 px high
MARGIN, STUB = 16.0, 9.0


class Connection(NamedTuple):
    source: Element
    weight: Element
    neuron: TracedNeuron


def drawn_units(count: int) -> Sequence[int]:
    return range(count) if count <= MOST_ROWS else [*range(FIRST), *range(count - LAST, count)]


class Sketch:
    """Lays a network out. It is `tagged` if the weights fit on their edges as numbers."""

    def __init__(
        self, layers: Layers, objective: Objective | None, labels: Labels, style: Style
    ) -> None:
        self.layers, self.objective, self.labels, self.style = layers, objective, labels, style
        self.inputs = [layers.inputs[at] for at in drawn_units(len(layers.inputs))]
        self.columns = [[x[at] for at in drawn_units(len(x))] for x in layers.neurons]
        self.in_full = max(layers.sizes[1:]) <= MOST_IN_FULL and len(layers.inputs) <= MOST_ROWS
        self.pen = Pen(labels, style, self.in_full)
        self.links = [self._links(depth) for depth in range(len(self.columns))]
        neurons = [neuron for column in self.columns for neuron in column]
        self.has_biases = any(neuron.bias for neuron in neurons)
        inner = self.pen.room([x.out for x in neurons] + [x.net for x in neurons])
        to_corner = math.hypot(inner / 2 + 7, self.pen.size + 4)  # of a circle's two numbers
        self.radius = max(to_corner + (4 if style.reserve else 1), 26)
        self.input_radius = max(self.pen.room(self.inputs, False) / 2 + 7, 24)
        self.tags: dict[Connection, Point] = {}
        self.tagged = self.in_full and self._fit_tags()
        if not self.tagged:
            gap = max(min(840 / len(self.columns), 320), 2 * self.radius + 130)
            self._place([gap] * len(self.columns))

    def _links(self, depth: int) -> list[Connection]:
        sources = [x.out for x in self.columns[depth - 1]] if depth else self.inputs
        width, drawn = self.layers.sizes[depth], set(sources)
        links = []
        for neuron in self.columns[depth]:
            places = drawn_units(width) if len(neuron.sources) == width else ()
            if {neuron.sources[at] for at in places} != drawn:  # it is not fully connected
                places = [at for at, source in enumerate(neuron.sources) if source in drawn]
            links += [Connection(neuron.sources[at], neuron.weights[at], neuron) for at in places]
        return links

    def _place(self, gaps: Sequence[float], stretch: float = 1.0) -> None:
        """Sets the centre and the shapes of each unit. `gaps` lie between the columns' centres."""
        between = 7  # two circles; in full, there is a caption and perhaps a bias
        if self.in_full:
            between = 72 if self.has_biases else 40
        pitch = stretch * (2 * self.radius + between)
        columns = [self.inputs, *([x.out for x in column] for column in self.columns)]
        self.centres: dict[Element, Point] = {}
        self.xs = [0.0]
        self.dots: list[Point] = []
        tallest = max(max(map(len, columns[1:])) - 1, 1) * pitch
        for column, count, gap in zip(columns, self.layers.sizes, [*gaps, 0]):
            rows: list[Element | None] = [*column]
            if count > len(column):
                rows.insert(FIRST, None)  # for the dots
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
        self.units = self._units()

    def _fit_tags(self) -> bool:
        """Layers get room by their number of edges, and are made taller until their tags fit."""
        if any(len(links) > MOST_TAGS for links in self.links):
            return False
        ends = 2 * MARGIN + self.pen.name_room(self.inputs) + 10 + self.input_radius + self.radius
        widths = [self.pen.tag_width([x.weight for x in links]) for links in self.links]
        least = [2 * self.radius + width + 80 for width in widths]
        # Edges cross by the square of their number, and each crossing takes room from the tags.
        wanted = [0.07 * width * len(links) ** 2 for width, links in zip(widths, self.links)]
        spare = WIDEST - ends - self._loss_width() - sum(least)
        if spare < 0:
            return False
        gaps = [gap + more * min(spare / sum(wanted), 1) for gap, more in zip(least, wanted)]
        for stretch in (1.3, 1.6, 1.9) if max(self.layers.sizes[1:]) <= 2 else (1.2, 1.4):
            self._place(gaps, stretch)
            taken = [shape.bounds for shape in self.units]
            if all(self._tag_layer(*layer, taken) for layer in zip(self.links, widths)):
                return True
        return False

    def _tag_layer(self, links: list[Connection], width: float, taken: list[Bounds]) -> bool:
        edges = [self._ends(x.source, x.neuron) for x in links]
        places = place_tags(edges, width, TAG, taken)
        self.tags.update(zip(links, places or ()))
        return places is not None

    def _ends(self, source: Element, neuron: TracedNeuron) -> tuple[Point, Point]:
        """Edges meet a circle at its side, which keeps them off its caption and its bias."""
        (left, top), (right, bottom) = self.centres[source], self.centres[neuron.out]
        radius = self.radius if left else self.input_radius  # the inputs stand at x = 0
        return (left + radius, top), (right - self.radius, bottom)

    def _units(self) -> list[Shape]:
        """A slide that shows part of the picture keeps the shapes of one "unit" together."""
        units = {element: self._input(element) for element in self.inputs}
        units |= {x.out: self._neuron(x) for column in self.columns for x in column}
        for element, shapes in units.items():
            for shape in shapes:
                shape.data["unit"] = self.labels.id(element)
        return [shape for shapes in units.values() for shape in shapes]

    def _input(self, element: Element) -> list[Shape]:
        (x, y), r = self.centres[element], self.input_radius
        circle = Rect("input", self.labels.id(element), x - r, y - r, 2 * r, 2 * r, r)
        name = self.pen.name(element, x - r - 8, y, "end")
        return [circle, name, *self.pen.number(element, "value", x, y)]

    def _neuron(self, neuron: TracedNeuron) -> list[Shape]:
        (x, y), r, id = self.centres[neuron.out], self.radius, self.labels.gate(neuron.net)
        shapes: list[Shape] = [Rect("gate", id, x - r, y - r, 2 * r, 2 * r, r)]
        if self.pen.text(neuron.net, "gradient"):
            room, rise = self.pen.room([neuron.net]), self.pen.size * 0.8
            shapes.append(Rect("note", id, x - 0.7 * r, y - 0.5, 1.4 * r, 1, opacity=0.35))
            shapes.append(Text("delta", id, "δ", x - room / 2 - 2, y + rise, self.pen.size))
            shapes += self.pen.number(neuron.out, "value", x, y - rise)
            shapes += self.pen.number(neuron.net, "gradient", x + 6, y + rise)
        else:
            shapes += self.pen.number(neuron.out, "value", x, y)
        if not self.in_full:
            return shapes
        column = next(column for column in self.columns if neuron in column)
        sharing = [other for other in column if other.bias == neuron.bias] if neuron.bias else []
        between = len(sharing) == len(column) == 2  # their one bias goes between the two
        below = between and neuron is column[1]
        shapes[:0] = self.pen.caption(neuron, x, y + (r + 14) * (1 if below else -1))
        if neuron.bias and between:
            shapes += self.pen.bias(neuron, (x, y - r if below else y + r), 0, below)
        elif neuron.bias:
            shapes += self.pen.bias(neuron, (x, y + r), y + r + STUB + 11, neuron is sharing[-1])
        return shapes

    def _edges(self) -> tuple[list[Shape], list[Shape], float]:
        """The lines, what lies on top of them, and the largest weight that is shown by width."""
        weighted: list[tuple[Line, float]] = []
        above: list[Shape] = []
        for depth, links in enumerate(self.links):
            alike = [x.weight for x in links]
            sizes = (self.pen.tag_width(alike), self.pen.room(alike)) if self.tagged else (0, 0)
            for link in links:
                ends = self._ends(link.source, link.neuron)
                line = self.pen.line(*ends, link.neuron.net, link.source, link.weight)
                weighted.append((line, link.weight.value if link.weight.is_known else 0.0))
                if self.tagged:
                    above += self.pen.tag(link.weight, *self.tags[link], *sizes)
            biased = [(x, x.bias) for x in self.columns[depth] if x.bias and not self.in_full]
            x, y = self.xs[depth], max(y for _, y in self.centres.values()) + self.radius + 26
            for neuron, bias in biased:
                line = self.pen.line(
                    (x + 16, y), self._ends(self.inputs[0], neuron)[1], neuron.net, bias
                )
                weighted.append((line, bias.value))
            if biased:
                above += [
                    Rect("input", "", x - 16, y - 16, 32, 32, 16),
                    Text("name", "", "+1", x, y, SMALL),
                ]
        largest = max((abs(value) for _, value in weighted if math.isfinite(value)), default=0.0)
        if self.tagged or self.style.reserve:  # widths would not follow numbers that change
            return [line for line, _ in weighted], above, 0.0
        weighted.sort(key=lambda pair: abs(pair[1]))
        return [self.pen.shaded(line, value, largest) for line, value in weighted], above, largest

    def _loss_width(self) -> float:
        if self.objective is None:
            return 20.0
        targets = self.objective.targets
        middle = self.pen.tag_width(targets) + 60 if targets else 50
        return middle + self.pen.box_width(self.objective.loss)

    def _loss(self, objective: Objective) -> tuple[list[Shape], list[Shape]]:
        """Each output runs past its target and into the box of the loss."""
        loss, outputs = objective.loss, self.layers.neurons[-1]
        start = self.xs[len(self.columns)] + self.radius
        width = self.pen.box_width(loss)
        left = start + self._loss_width() - width + (0 if self.in_full else 60)
        lines: list[Shape] = []
        shapes: list[Shape] = []
        chances = probabilities(self.layers.outputs[self.layers.example], objective.link)
        for at in drawn_units(len(outputs)):
            out, bend = outputs[at].out, start
            y = self.centres[out][1]
            if objective.targets:
                target, wide = objective.targets[at], self.pen.tag_width(objective.targets)
                corner, bend = start + 24, start + 24 + wide
                shapes.append(Rect("input", self.labels.id(target), corner, y - 12, wide, 24, 6))
                shapes.append(self.pen.name(target, corner + 7, y))
                shapes += self.pen.number(
                    target, "value", bend - 6 - self.pen.room(objective.targets) / 2, y
                )
                words = "target" if self.in_full else ""
                if objective.link in ("softmax", "sigmoid") and not self.style.reserve:
                    words = f"p = {short(chances[at], self.style.precision)}"
                if words:
                    shapes.append(Text("note", "", words, corner + wide / 2, y - 22, SMALL))
            line = self.pen.line((start, y), (bend, y), loss, out).but(width=LINE)
            middle = (bend + left) / 2
            line.strokes.append(((bend, y), (middle, y), (middle, y * 0.04), (left, y * 0.04)))
            lines.append(line)
        x = left + width / 2
        shapes.append(Rect("gate", self.labels.gate(loss), left, -26, width, 52, 9))
        shapes += [self.pen.name(loss, x, -10, "middle"), *self.pen.number(loss, "value", x, 11)]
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
        above[:0] = self.units
        for x, y in self.dots:
            above += [Rect("fork", "", x - 2, y + down - 2, 4, 4, 2) for down in (-10, 0, 10)]
        if self.objective:
            more_lines, more = self._loss(self.objective)
            lines, above = lines + more_lines, above + more
        if not self.in_full:
            above += self._headings(min(shape.bounds[1] for shape in above) - 16)
        shapes = [*lines, *above]
        left, top, right, bottom = _bounds(above)
        count, y = len(shapes), bottom + 10
        if largest:
            y += 18
            shapes += self.pen.key(left, y, largest)
        for row in (row for note in notes for row in _rows(note, max(right - left, 540))):
            y += 18
            shapes.append(Text("note", "", row, left, y, SMALL, "start"))
        if shapes[count:]:
            right, bottom = map(max, (right, bottom), _bounds(shapes[count:])[2:])
        shapes = [shape.moved(MARGIN - left, MARGIN - top) for shape in shapes]
        width, height = (math.ceil(x + 2 * MARGIN) for x in (right - left, bottom - top))
        outputs = (
            f"{self.labels[x.out]} = {self.pen.text(x.out, 'value')}" for x in self.columns[-1]
        )
        return Picture(width, height, shapes, title, " ".join([f"{', '.join(outputs)}.", *notes]))


def _bounds(shapes: Sequence[Shape]) -> Bounds:
    lefts, tops, rights, bottoms = zip(*[shape.bounds for shape in shapes])
    return min(lefts), min(tops), max(rights), max(bottoms)


def _rows(note: str, width: float) -> list[str]:
    """The note, broken into rows that are at most `width` wide."""
    rows: list[list[str]] = []
    used, space = math.inf, text_width(" ", SMALL)
    for word in note.split():
        used += space + text_width(word, SMALL)
        if used > width:
            rows.append([])
            used = text_width(word, SMALL)
        rows[-1].append(word)
    return [" ".join(row) for row in rows]
