"""One exercise of a worksheet: its blanks, its words, and its picture with or without answers."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..circuit.circuit import Circuit
from ..layout.labels import MOST_NUMBERS, Look
from ..layout.lettering import SIZE
from ..layout.picture import Picture, Shape, Text, printable, text_width
from ..lessons.naming import Names
from ..lessons.storyboard import Storyboard, surround
from ..lessons.symbols import NumberSlot
from ..networks.network_board import NetworkBoard
from ..page.quiz import MOST_BLANKS
from ..print.paper import Sheet
from ..questions.blanks import blanks_of, element_of, is_small, rounded, written
from ..questions.marking import from_shown
from ..questions.question import Question, questions_of
from ..traces import numbers

TASKS = {
    "both": "Write each value above its wire, then the gradient of {f} below it.",
    "values": "Write each value above its wire, from the inputs to {f}.",
    "gradients": "Write the gradient of {f} below each wire, from the output back to the inputs.",
}
_FORWARD_TASKS = TASKS | {
    "both": "Write each value above its wire, and its derivative with respect to {x} below it.",
    "gradients": "Write below each wire its derivative with respect to {x}, from the inputs on.",
}
_SHAPE_TASKS = {
    "both": "Write the shape of each value above its wire, and the shape of its gradient below.",
    "values": "Write the shape of each value above its wire.",
    "gradients": "Write the shape of each gradient below its wire.",
}
_NETWORK_TASKS = {
    "both": "Write each neuron’s weighted sum and output, and {f}. Then write each δ, the gradient "
    "of {f} at a weighted sum, and the gradient of each weight and bias.",
    "values": "Write each neuron’s weighted sum and output, from the inputs to {f}.",
    "gradients": "Write each δ, the gradient of {f} at a neuron’s weighted sum, and the gradient "
    "of each weight and bias.",
}
MOST_ALSO = 6  # answers from rounded numbers that are listed under a key


def look_for(circuit: Circuit, precision: int) -> Look:
    """With the same room for each number, enough for the longest."""
    look = Look(precision, blanks=True)
    arrays = any(np.ndim(wire.value) for wire in circuit.wires)
    if circuit.numbers and not all(is_small(wire.value) for wire in circuit.wires):
        raise ValueError(
            f"a worksheet shows the numbers of matrices up to {MOST_NUMBERS}×{MOST_NUMBERS}; "
            "use smaller ones, or pass numbers=False to ask for their shapes"
        )
    if not (circuit.numbers or arrays):
        raise ValueError(
            "with numbers=False a worksheet asks for shapes, and this circuit has no tensor; "
            "give it numbers, or use viz.explain for its formulas"
        )
    slots = [NumberSlot(kind, wire) for wire in circuit.wires for kind in ("value", "gradient")]
    slots += [NumberSlot("share", branch) for branch in circuit.branches if branch.wire.forks]
    texts = ["−000" if arrays and circuit.numbers else "−000.00"]
    for slot in (slot for slot in slots if slot.number is not None):
        elements = range(np.size(slot.number) if circuit.numbers else 1)
        texts += [_text(circuit, slot, element, precision, arrays) for element in elements]
    return replace(look, reserve=max(texts, key=lambda text: text_width(text, SIZE)))


def _text(circuit: Circuit, slot: NumberSlot, element: int, precision: int, arrays: bool) -> str:
    """A shape or a number. A circuit with `arrays` is short of room, so it has 3 for 3.00."""
    if not circuit.numbers:
        shape = np.shape(slot.of.value)
        return str(shape) if len(shape) == 1 else numbers.shape(shape) or "scalar"
    text = written(slot, element, precision)
    return text.removesuffix("." + "0" * precision) if arrays else text


class Exercise:
    """`which` says what is blank. The `id` is given by the worksheet, where it is unique."""

    def __init__(self, board: Storyboard, which: str, title: str) -> None:
        self.board, self.which, self.title, self.id = board, which, title, ""
        self.blanks = blanks_of(board, which)
        if not 0 < len(self.blanks.asked) <= MOST_BLANKS:
            raise ValueError(
                f"an exercise has 1 to {MOST_BLANKS} blanks, and this one would have "
                f"{len(self.blanks.asked)}; change blanks=, or the size of the circuit"
            )
        circuit, precision = board.circuit, board.look.precision
        arrays = any(np.ndim(wire.value) for wire in circuit.wires)
        self.texts = {
            at: _text(circuit, slot, element, precision, arrays)
            for at, slot, element in [*self.blanks.given, *self.blanks.asked]
        }

    @cached_property
    def questions(self) -> list[Question]:
        return questions_of(self.board, self.blanks, shapes=not self.board.circuit.numbers)

    @property
    def statement(self) -> str:
        """All that is asked, and nothing of the answers."""
        givens = [self.texts[place.at] for place in self.blanks.given]
        blanks = [f"{slot.kind} {slot.of.id}" for _, slot, _ in self.blanks.asked]
        return "\n".join([self.board.formula, self.task, *givens, *blanks])

    @cached_property
    def is_rounded(self) -> bool:
        if not self.board.circuit.numbers:
            return False
        scale = 10.0**self.board.look.precision
        slots = {place.slot for place in self.blanks.asked}
        scaled = np.hstack([np.ravel(slot.number) for slot in slots]) * scale
        scaled = scaled[np.isfinite(scaled)]
        return not np.allclose(scaled, np.round(scaled), rtol=1e-7, atol=1e-9)

    @cached_property
    def task(self) -> str:
        circuit, precision = self.board.circuit, self.board.look.precision
        start = ""
        if isinstance(self.board, NetworkBoard):
            tasks = _NETWORK_TASKS
        elif not circuit.numbers:
            tasks = _SHAPE_TASKS
        elif circuit.forward_from is not None:
            tasks, start = _FORWARD_TASKS, Names(circuit).start
        else:
            tasks = TASKS
        words = [printable(tasks[self.which].format(f=circuit.output.name, x=start))]
        if circuit.numbers and any(place.slot.kind == "share" for place in self.blanks.asked):
            words.append("At a fork, each branch carries its own share.")
        if self.is_rounded:
            words.append(f"Round to {precision} decimal{'' if precision == 1 else 's'} or more.")
        return " ".join(words)

    def circuit(self, solved: bool) -> Picture:
        """With a box for each blank. Unless it is `solved`, it holds no answer, seen or unseen."""
        asked, hidden = {place.at for place in self.blanks.asked}, set(self.blanks.hidden)
        picture = self.board.picture
        shapes: list[Shape] = []
        boxes: list[Shape] = []
        answers: list[Shape] = []
        for at, shape in enumerate(picture.shapes):
            shape = shape.but(text=self.texts[at]) if at in self.texts else shape
            if at in asked and isinstance(shape, Text):
                boxes.append(surround(shape.but(text=""), shape.role, 0.07))
                answers.append(shape)
            elif at not in hidden:
                shapes.append(shape if solved else _unmarked(shape))
        shapes += [*boxes, *(box.but(classes=("outline",), opacity=1.0) for box in boxes)]
        return replace(
            picture, shapes=shapes + answers if solved else shapes, description=self.task
        )

    def heading(self, solved: bool) -> str:
        return f"{self.title}{': answers' if solved else ''}  ·  {self.id}"

    def sheet(self, solved: bool) -> Sheet:
        """The circuit under its heading and formula, and its task or a note for the marker."""
        note = self.also_right() if solved else self.task
        return Sheet(self.heading(solved), self.board.formula, note, self.circuit(solved))

    def also_right(self) -> str:
        """What a student who works from the rounded numbers will have, where that differs."""
        if not self.board.circuit.numbers:
            return ""
        places = [*self.blanks.given, *self.blanks.asked]
        if all(element_of(slot, element) % 0.25 == 0 for _, slot, element in places):
            return ""  # nothing is rounded, so the schemes need not be made
        precision = self.board.look.precision
        found = zip(self.questions, from_shown([q.scheme for q in self.questions]))
        others = [f"{q.name} = {rounded(x, precision)}" for q, x in found if x is not None]
        listed = ", ".join(others[:MOST_ALSO]) + (", …" if len(others) > MOST_ALSO else "")
        return f"Also right, from the rounded numbers: {listed}" if others else ""


def _unmarked(shape: Shape) -> Shape:
    """Without the mark that a picture puts on an inf or a nan, which would give an answer away."""
    if "trouble" not in shape.classes:
        return shape
    return shape.but(classes=tuple(name for name in shape.classes if name != "trouble"))
