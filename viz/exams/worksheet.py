"""`worksheet`: circuits with blanks to fill in, and their answer key."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ..circuit.build import build
from ..layout.picture import Picture
from ..lessons.naming import named
from ..lessons.options import viewed
from ..lessons.steps import steps_of
from ..lessons.storyboard import Storyboard
from ..networks.network import Network
from ..networks.network_board import NetworkBoard, refuse_options
from ..page import web
from ..page.embedding import Embedded
from ..page.quiz import MOST_WIRES, RULES, field_data
from ..paint.diagram import Diagram
from ..paint.painters import save_pictures
from ..paint.svg import to_svg
from ..print import paper
from ..readers.roots import read
from .answer_key import KeyedExercise, key_as_csv
from .exercise_sheet import TASKS, Exercise, look_for
from .exercises import MAX_COUNT
from .spreadsheets import SAFE_CELL

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no word, and no spreadsheet takes them for a number
MOST_IN_A_STILL = 5  # exercises in the picture that stands in for the quiz
MOST_IN_A_PNG = 60  # exercises and answers; a longer picture would be too coarse to read

Key = bool | Literal["only"]


class Worksheet(Embedded):
    """Exercises to print. In a notebook or a browser they are a quiz that checks each entry."""

    title = "Worksheet"

    def __init__(self, exercises: Sequence[Exercise]) -> None:
        self._exercises = exercises
        taken: set[str] = set()
        for exercise in exercises:
            exercise.id = _identifier(exercise.statement)
            while exercise.id in taken:
                exercise.id = _identifier(exercise.id + exercise.title)
            taken.add(exercise.id)

    @property
    def identifiers(self) -> list[str]:
        """Six letters for each exercise. The same exercise gets the same ones on any sheet."""
        return [exercise.id for exercise in self._exercises]

    @cached_property
    def html(self) -> str:
        """The quiz as the text of one file, with the answers folded away."""
        return self._html(True)

    @property
    def key(self) -> Diagram:
        """The answers as a picture, which shows in a notebook."""
        return Diagram(self._exercises[0].board.circuit, self._column("only"))

    @property
    def csv(self) -> str:
        """The answers as the text of a CSV file, which `viz.grade` marks by."""
        return key_as_csv(
            KeyedExercise(exercise.id, str(number), [q.scheme for q in exercise.questions])
            for number, exercise in enumerate(self._exercises, 1)
        )

    def save(self, path: str | os.PathLike[str], key: Key = True) -> Path:
        """Write a .pdf, .html, .tex, .pptx, .svg or .png, or the key as .csv.

        `key` is True (the answers follow the exercises), False (the file holds no answer, so it
        cannot check entries) or "only".
        """
        if key not in (True, False, "only"):
            raise ValueError(f'key is True, False or "only"; got {key!r}')
        suffix = Path(path).suffix.lower()
        if key is False and suffix == ".csv":
            raise ValueError("a .csv holds the key; for the exercises, save a .pdf or .html")
        inches = paper.INCHES if suffix == ".pdf" else None
        others = {".html": lambda: self._html(key), ".csv": lambda: self.csv}
        return save_pictures(
            path, lambda many: self._pages(key, suffix), self.title, "light", others, inches=inches
        )

    def _sheets(self, key: Key) -> tuple[list[paper.Sheet], list[paper.Sheet]]:
        questions = [exercise.sheet(False) for exercise in self._exercises if key != "only"]
        return questions, [exercise.sheet(True) for exercise in self._exercises if key]

    def _column(self, key: Key) -> Picture:
        questions, answers = self._sheets(key)
        return paper.column([*questions, *answers])

    def _pages(self, key: Key, suffix: str) -> list[Picture]:
        """Pages to print; figures for a teacher's own paper; slides; or else one long picture."""
        questions, answers = self._sheets(key)
        sheets = [*questions, *answers]
        if suffix == ".pdf":
            size = paper.page_size(questions) if questions else paper.LYING
            pages = [paper.own_page(sheet, size) for sheet in questions]
            return [*pages, *(paper.shared_pages(answers, size) if answers else ())]
        if suffix == ".tex":
            return [paper.column([sheet]) for sheet in sheets]
        if suffix in (".pptx", ".gif"):
            return paper.screens(sheets)
        if suffix == ".png" and len(sheets) > MOST_IN_A_PNG:
            raise ValueError(f"one .png holds up to {MOST_IN_A_PNG} circuits; save a .pdf")
        return [paper.column(sheets)]

    def _html(self, key: Key) -> str:
        exercises = []
        for exercise in self._exercises:
            solved = key == "only"
            data: dict[str, Any] = {
                "id": exercise.id,
                "heading": exercise.heading(solved),
                "formula": exercise.board.formula,
                "task": exercise.also_right() if solved else exercise.task,
                "size": (exercise.board.picture.width, exercise.board.picture.height),
                "svg": to_svg(exercise.circuit(solved), "auto"),
            }
            if not solved:
                data["questions"] = [field_data(exercise.board, q) for q in exercise.questions]
            if key is True:
                data["key"] = to_svg(exercise.circuit(True), "auto")
                for field, question in zip(data["questions"], exercise.questions):
                    field["scheme"] = question.scheme
            exercises.append(data)
        scripts = ["kernels", "marking", "quiz", "storage", "worksheet"]
        data = {"exercises": exercises, "rules": RULES, "safeCell": SAFE_CELL.pattern}
        return web.page("worksheet", "Worksheet", "auto", scripts, data)

    def _still(self) -> Diagram:
        sheets = [exercise.sheet(False) for exercise in self._exercises[:MOST_IN_A_STILL]]
        return Diagram(self._exercises[0].board.circuit, paper.column(sheets))

    def _frame(self) -> tuple[str, float]:
        # In pixels: a circuit is enlarged by a quarter, and has its words above and below it.
        heights = (1.25 * exercise.board.picture.height + 215 for exercise in self._exercises)
        return self.html, min(60 + sum(heights), 900)

    def __repr__(self) -> str:
        count = len(self._exercises)
        exercises = "1 exercise" if count == 1 else f"{count} exercises"
        return f"<Worksheet: {exercises}; .save('sheet.pdf') writes it>"


def _identifier(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace")).digest()
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:6])


def _network_board(
    network: Network, precision: int | None, detail: str, forward_from: Any, numbers: bool
) -> Storyboard:
    refuse_options(detail=detail == "gates", forward_from=forward_from is None, numbers=numbers)
    board = NetworkBoard(network, precision, look_for)
    if not board.tagged:
        raise ValueError(
            "a worksheet needs room for every weight on its edge, and this network has too many; "
            "2-3-2 fits, and a smaller precision= makes more room"
        )
    if network.objective and not board.formula:
        raise ValueError("a worksheet writes out the loss, so it takes a short one on one example")
    return board


def _storyboard(root: Any, precision: int | None, **view: Any) -> Storyboard:
    if isinstance(root, Network):
        return _network_board(root, precision, **view)
    trace = viewed(read(root), **view).trace
    if trace.size > MOST_WIRES:
        raise ValueError(
            f"a worksheet takes circuits of up to {MOST_WIRES} operands (about {MOST_WIRES // 2} "
            'gates) and this one has more; try one example or one neuron, or detail="names"'
        )
    circuit = named(build(trace))
    if not circuit.gates:
        raise ValueError("a worksheet needs a gate to ask about; pass a result, such as x * y")
    if circuit.output.gradient is None:
        remedy = "its .sum(), or viz.trace(..., upstream=)"  # a worksheet has no upstream=
        why = " ".join(circuit.notes).replace("upstream=", remedy)
        raise ValueError(f"a worksheet needs a backward pass. {why}")
    look = look_for(circuit, 2 if precision is None else precision)
    steps = steps_of(replace(circuit, numbers=True))  # their order is all that is needed of them
    return Storyboard(circuit, look, wrap=True, steps=steps)


def worksheet(
    root: Any,
    blanks: str = "both",
    *,
    precision: int | None = None,
    detail: str = "gates",
    forward_from: Any = None,
    numbers: bool = True,
) -> Worksheet:
    """An exercise from `root`, or one from each of a list, with the answer key.

    `blanks` says what is left to fill in: "values", "gradients" or "both". With `numbers=False`
    the blanks are for shapes. `detail` and `forward_from` are as in `viz.draw`. A `viz.network` is
    asked for a neuron at a time, at its own `precision`; any other root at 2 decimals.

    >>> sheet = viz.worksheet(viz.exercises(3, seed=1), blanks="gradients")
    >>> sheet.save("class.pdf", key=False).name, sheet.save("key.csv").name
    ('class.pdf', 'key.csv')
    """
    if blanks not in tuple(TASKS):
        raise ValueError(f'blanks is "values", "gradients" or "both"; got {blanks!r}')
    is_one = isinstance(root, str) or hasattr(type(root), "grad")  # a tensor is iterable too
    roots = list(root) if isinstance(root, Iterable) and not is_one else [root]
    if not 0 < len(roots) <= MAX_COUNT:
        raise ValueError(f"a worksheet takes 1 to {MAX_COUNT} circuits; got {len(roots)}")
    view = {"detail": detail, "forward_from": forward_from, "numbers": numbers}
    exercises = []
    for number, one in enumerate(roots, 1):
        title = f"Exercise {number}" if len(roots) > 1 else "Exercise"
        exercises.append(Exercise(_storyboard(one, precision, **view), blanks, title))
    return Worksheet(exercises)
