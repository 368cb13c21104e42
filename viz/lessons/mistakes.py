"""`mistakes`: the faulty passes beside the right one, as tables and as pictures."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..circuit.circuit import Circuit
from ..layout.labels import SIZE, SMALL, Look
from ..layout.picture import Picture, Rect, Shape, Text, text_width
from ..layout.scene import MARGIN, picture
from ..paint.diagram import Diagram
from ..paint.painters import save_pictures
from ..readers.roots import read
from .encoding import Printed
from .limits import open_circuit
from .model import Sentence, shown
from .naming import Names, copied
from .options import viewed
from .replays import Mistake, disorder, not_zeroing, overwriting
from .sentences import unknowns
from .writing import table, wrapped

MAX_WIRES = 300
_TITLE = "Classic mistakes in a backward pass"
_WIDEST_PAIR = 1300  # pictures stand side by side if two fit in this many pixels


class Mistakes(Printed):
    """Three `Mistake`s, found by name as in `found["order"]`. A notebook shows the pictures."""

    def __init__(self, circuit: Circuit, precision: int) -> None:
        self.circuit, self.look = circuit, Look(precision)
        replays = overwriting(circuit), disorder(circuit), not_zeroing(circuit)
        self._by_name = {mistake.name: mistake for mistake in replays}

    def __iter__(self) -> Iterator[Mistake]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> Mistake:
        if name not in self._by_name:
            raise KeyError(f"no mistake is called {name!r}; choose from {', '.join(self._by_name)}")
        return self._by_name[name]

    @property
    def text(self) -> str:
        caveat = "\n".join(wrapped(Sentence(tuple(unknowns(self.circuit.branches))).text.strip()))
        return "\n\n".join(filter(None, [caveat, *map(self._text, self)]))

    def __repr__(self) -> str:
        return str(self)

    def _text(self, mistake: Mistake) -> str:
        names, precision = Names(self.circuit), self.look.precision
        rows = [["", "right", "got", ""]]
        for wire in reversed(self.circuit.wires):
            if wire.gradient is None:
                continue
            verdict = "wrong" if wire.id in mistake.wrong else ""
            numbers = [shown(x, precision) for x in (wire.gradient, mistake.numbers[wire.id])]
            rows.append([names.gradient(wire).text, *numbers, verdict])
        body = [*wrapped(f"{mistake.story} {mistake.remedy}")]
        body += [table(rows)] if mistake.wrong else []
        return mistake.title + "\n" + textwrap.indent("\n".join(body), "  ")

    def diagram(self, name: str | None = None) -> Diagram:
        """The right answer beside the mistake of this name, or beside all three."""
        chosen = list(self) if name is None else [self[name]]
        panels = [(picture(self.circuit, self.look), "The right answer", "")]
        panels += [(self._marked(m), m.title, f"{m.story} {m.remedy}") for m in chosen]
        return Diagram(self.circuit, _side_by_side(panels))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the pictures in any format of a Diagram, or the tables as .txt."""
        tables = {".txt": lambda: f"{self.text}\n"}
        return save_pictures(path, lambda many: [self.diagram().picture], _TITLE, others=tables)

    def _repr_html_(self) -> str:
        return self.diagram()._repr_html_()

    def _marked(self, mistake: Mistake) -> Picture:
        """The circuit as the mistake leaves it, with a frame behind each wrong number."""
        drawn = picture(_with_gradients(self.circuit, mistake.numbers), self.look)
        shapes: list[Shape] = []
        for shape in drawn.shapes:
            ids = shape.data.get("branches", shape.of).split()
            if isinstance(shape, Text) and shape.role == "gradient" and mistake.wrong & {*ids}:
                half = text_width(shape.text, shape.size) / 2 + 3
                corner = shape.x - half, shape.y - 8
                shapes.append(Rect("trouble", shape.of, *corner, 2 * half, 16, 4))
                shape.classes += ("nonfinite", "wrong")  # the first gives it the colour of alarm
            shapes.append(shape)
        drawn.shapes = shapes
        return drawn


def _with_gradients(circuit: Circuit, numbers: dict[str, Any]) -> Circuit:
    """A copy of `circuit` that carries other gradients."""
    faulty = copied(circuit)
    for wire in faulty.wires:
        wire.gradient = numbers[wire.id]
    for branch in faulty.branches:
        branch.share = numbers[branch.id]
    return faulty


def _side_by_side(panels: list[tuple[Picture, str, str]]) -> Picture:
    """Pictures in a grid, each under its title and over its caption."""
    width = max(400, *(drawn.width for drawn, _, _ in panels)) + 2 * MARGIN
    across = 2 if 2 * width <= _WIDEST_PAIR else 1
    shapes: list[Shape] = []
    top = bottom = 0.0
    for index, (drawn, title, caption) in enumerate(panels):
        left = index % across * width
        top = bottom if index % across == 0 else top
        shapes.append(Text("name", "", title, left + MARGIN, top + 20, SIZE + 2, "start"))
        shapes += [shape.moved(left, top + 30) for shape in drawn.shapes]
        y = top + 36 + drawn.height
        for row in textwrap.wrap(caption, int(width / 6.6)):
            shapes.append(Text("note", "", row, left + MARGIN, y, SMALL, "start"))
            y += 17
        bottom = max(bottom, y)
    words = " ".join(f"{title}. {caption} {drawn.description}" for drawn, title, caption in panels)
    return Picture(across * width, bottom, shapes, _TITLE, words)


def mistakes(root: Any, *, precision: int = 2) -> Mistakes:
    """Replays `=` for `+=` at a fork, no topological order, and gradients that are not zeroed.

    >>> x = Value(3.0)
    >>> [(mistake.name, len(mistake.wrong)) for mistake in viz.mistakes(x * x)]
    [('overwrite', 1), ('order', 0), ('zero_grad', 1)]
    """
    return Mistakes(open_circuit(viewed(read(root)).trace, "mistakes", MAX_WIRES), precision)
