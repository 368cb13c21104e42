"""`worksheet`: circuits with blanks to fill in, and their answer key."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ..layout.labels import Look
from ..layout.picture import Picture, Shape, Text, printable
from ..lessons.limits import open_circuit
from ..lessons.storyboard import Storyboard, roomy, surround
from ..page import web
from ..page.export import numbered_svg
from ..page.program import Program
from ..page.quiz import MOST_WIRES, blanks_of, quiz_data
from ..paint import pages as printing
from ..paint.diagram import Diagram
from ..paint.suffixes import save_by_suffix
from ..paint.svg import to_svg
from ..print import paper
from ..readers.roots import read

MOST_EXERCISES = 200
TASKS = {
    "both": "Write each value above its wire, then the gradient of {} below it.",
    "values": "Write each value above its wire, from the inputs to {}.",
    "gradients": "Write the gradient of {} below each wire, from the output back to the inputs.",
}

Key = bool | Literal["only"]


@dataclass
class Exercise:
    board: Storyboard
    blanks: str
    heading: str

    @property
    def task(self) -> str:
        task = TASKS[self.blanks].format(printable(self.board.circuit.output.name))
        forks = self.blanks != "values" and any(wire.forks for wire in self.board.circuit.wires)
        return task + " At a fork, each branch carries its own share." * forks

    def circuit(self, solved: bool) -> Picture:
        """With a box for each blank. Unless it is `solved`, it holds no answer, seen or unseen."""
        asked, hidden = map(set, blanks_of(self.board, self.blanks))
        picture = self.board.picture
        texts = [x for at, x in enumerate(picture.shapes) if at in asked and isinstance(x, Text)]
        boxes = [surround(replace(text, text=""), text.role, 0.07) for text in texts]
        shapes = [x for at, x in enumerate(picture.shapes) if not (at in asked or at in hidden)]
        shapes = [*(shapes if solved else map(_untroubled, shapes)), *boxes]
        shapes += [replace(box, classes=("outline",), opacity=1.0) for box in boxes]
        return replace(picture, shapes=shapes + texts * solved, description=self.task)

    def sheet(self, solved: bool) -> Picture:
        """The circuit under its heading, formula and task."""
        circuit = self.circuit(solved)
        width = max(circuit.width, 620)
        rows = [(self.heading + ": answers" * solved, "title", 13)]
        rows += [(row, "name", 17) for row in textwrap.wrap(self.board.formula, int(width / 10))]
        rows += [(row, "note", 12) for row in textwrap.wrap(self.task, int(width / 5.5))]
        shapes: list[Shape] = []
        y = 10.0
        for text, role, size in rows:
            shapes.append(Text(role, "", text, 12, y + size / 2, size, "start"))
            y += size + 9
        shapes += [shape.moved((width - circuit.width) / 2, y + 6) for shape in circuit.shapes]
        return Picture(width, y + 6 + circuit.height, shapes, self.heading, self.task)


def _untroubled(shape: Shape) -> Shape:
    return replace(shape, classes=tuple(name for name in shape.classes if name != "trouble"))


class Worksheet:
    """Exercises to print. In a notebook or a browser they are a quiz that checks each entry."""

    def __init__(self, exercises: Sequence[Exercise]) -> None:
        self._exercises = exercises

    @cached_property
    def html(self) -> str:
        """The quiz as the text of one file, with the answers folded away."""
        return self._html(True)

    @property
    def key(self) -> Diagram:
        """The answers as a picture, which shows in a notebook."""
        return Diagram(self._exercises[0].board.circuit, self._column("only"))

    def save(self, path: str | os.PathLike[str], key: Key = True) -> Path:
        """Write a .pdf, .html, .svg or .png. `key` is True (the answers follow the exercises),
        False (the file holds no answer, so it cannot check entries) or "only".
        """
        if key not in (True, False, "only"):
            raise ValueError(f'key is True, False or "only"; got {key!r}')
        formats = {
            ".pdf": lambda: printing.pdf(self._pages(key), "Worksheet", "light", paper.INCHES),
            ".html": lambda: self._html(key),
            ".svg": lambda: to_svg(self._column(key), "light"),
            ".png": lambda: printing.png(self._column(key), "light"),
        }
        return save_by_suffix(path, formats)

    def _sheets(self, key: Key) -> tuple[list[Picture], list[Picture]]:
        questions = [exercise.sheet(False) for exercise in self._exercises if key != "only"]
        return questions, [exercise.sheet(True) for exercise in self._exercises if key]

    def _column(self, key: Key) -> Picture:
        questions, answers = self._sheets(key)
        return paper.column([*questions, *answers])

    def _pages(self, key: Key) -> list[Picture]:
        questions, answers = self._sheets(key)
        return [*map(paper.own_page, questions), *paper.shared_pages(answers)]

    def _html(self, key: Key) -> str:
        program, entries = Program(), []
        for exercise in self._exercises:
            board = exercise.board
            entry = {"heading": exercise.heading, "formula": board.formula}
            entry["task"] = exercise.task
            if key is True:
                quiz = quiz_data(board, program, exercise.blanks)
                entry |= {"svg": numbered_svg(board.picture, "auto"), "quiz": quiz}
                entry["key"] = to_svg(exercise.circuit(True))
            else:
                entry["svg"] = to_svg(exercise.circuit(bool(key)))
                entry["heading"] += ": answers" * bool(key)
            entries.append(entry)
        scripts = ["kernels", "numbers", "machine", "quiz", "worksheet"]
        data = {"exercises": entries, "rows": program.rows}
        return web.page("worksheet", "Worksheet", "auto", scripts, data)

    def _repr_html_(self) -> str:
        first = self._exercises[0].board
        height = min(sum(x.board.picture.height * 1.25 + 215 for x in self._exercises), 900)
        still = Diagram(first.circuit, self._column(False))._repr_html_()
        return web.embedded(self.html, "Worksheet", height, still)

    def __repr__(self) -> str:
        count = len(self._exercises)
        return f"<Worksheet: {count} exercise{'s' * (count > 1)}; .save('sheet.pdf') writes it>"


def worksheet(root: Any, blanks: str = "both", *, precision: int = 2) -> Worksheet:
    """An exercise from `root`, or one from each of a list, with the answer key.

    `blanks` says what is left to fill in: "values", "gradients" or "both".

    >>> sheet = viz.worksheet(viz.exercises(3, seed=1), blanks="gradients")
    >>> sheet.save("class.pdf", key=False).name, sheet.save("key.pdf", key="only").name
    ('class.pdf', 'key.pdf')
    """
    if blanks not in tuple(TASKS):
        raise ValueError(f'blanks is "values", "gradients" or "both"; got {blanks!r}')
    several = isinstance(root, Iterable) and not isinstance(root, str) and not hasattr(root, "grad")
    roots = list(root) if several else [root]  # pyright: ignore
    if not 0 < len(roots) <= MOST_EXERCISES:
        raise ValueError(f"a worksheet takes 1 to {MOST_EXERCISES} circuits; got {len(roots)}")
    look = roomy(Look(precision), 3)
    exercises = []
    for number, one in enumerate(roots, 1):
        circuit = open_circuit(read(one).trace, "a worksheet", MOST_WIRES)  # pyright: ignore
        if not circuit.gates:
            raise ValueError("a worksheet needs a gate to ask about; pass a result, such as x * y")
        heading = f"Exercise {number}" if len(roots) > 1 else "Exercise"
        exercises.append(Exercise(Storyboard(circuit, look, wrap=True), blanks, heading))
    return Worksheet(exercises)
