"""A view as the data that the page's scripts read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..circuit.circuit import Wire
from ..layout.picture import Picture, Rect, Text, printable
from ..lessons import cards
from ..lessons.model import Equation, Step, filled
from ..lessons.naming import inputs_of
from ..lessons.notation import Hole
from ..lessons.storyboard import is_single, patch_of
from ..lessons.symbols import Call, NumberSlot
from ..paint.svg import to_svg
from . import quiz
from .calculations import Calculations, WiredCalculations, distances
from .views import View

MOST_ASKED = 24  # wires of a part that has a quiz of its own


def _numbered_svg(picture: Picture, theme: str) -> str:
    """Each shape bears its place in the list, by which scripts find it. The description, which
    gives every number away, is left out."""
    shapes = [shape.but(data={"n": str(at)}) for at, shape in enumerate(picture.shapes)]
    return to_svg(replace(picture, shapes=shapes, description=""), theme)


def view_data(view: View, wired: bool, theme: str) -> dict[str, Any]:
    """`wired` says that the browser has the graph, and looks the numbers up there."""
    return _Export(view, wired).data(theme)


class _Export:
    def __init__(self, view: View, wired: bool) -> None:
        self.view, self.board, self.circuit = view, view.board, view.board.circuit
        self.wired = WiredCalculations(view.place, view.outside) if wired else None
        self.calculations = self.wired or Calculations()

    def cell(self, term: Any) -> int | None:
        numbered = self.circuit.numbers or not isinstance(term, NumberSlot)
        return self.calculations.cell(term) if numbered else None

    def data(self, theme: str) -> dict[str, Any]:
        board, view = self.board, self.view
        asks = self.circuit.numbers and (not view.depth or len(self.circuit.wires) <= MOST_ASKED)
        return {
            "svg": _numbered_svg(board.picture, theme),
            "size": (board.picture.width, board.picture.height),
            "gates": view.gates,
            "doors": self.doors(),
            "numbers": [self.number(at) for at in board.numbers] + [*board.beside.items()],
            "output": board.showing("value", self.circuit.output.id),
            "steps": [self.step(step) for step in board.steps],
            "troubles": self.troubles(),
            "inputs": self.inputs(),
            "wires": self.wires(),
            "quiz": quiz.quiz_data(board, self.calculations) if asks else None,
            "rows": self.calculations.rows,  # last, when every cell is there
        }

    def doors(self) -> list[dict[str, Any]]:
        """Each gate that can be stepped into, and with no parts, the one that leads back out."""
        gates = {gate.id: (gate, parts) for gate, parts in self.view.doors.items()}
        if self.view.outside:
            gates[self.view.outside.id] = self.view.outside, []
        shapes = self.board.picture.shapes
        outlines = [shape for shape in shapes if isinstance(shape, Rect) and shape.role == "gate"]
        return [
            {
                "gate": shape.of,
                "label": printable(gates[shape.of][0].symbol),
                "corner": (round(shape.x + shape.width), round(shape.y)),
                "parts": [
                    (printable(x.label), x.view, distances(x.places)) for x in gates[shape.of][1]
                ],
            }
            for shape in sorted(outlines, key=lambda shape: (shape.x, shape.y))
            if shape.of in gates
        ]

    def number(self, at: int) -> list[Any]:
        """The shape and its step; for a lone text its patch, and then its cell if it has one."""
        shape, number = self.board.picture.shapes[at], self.board.numbers[at]
        found: list[Any] = [at, number.appears]
        if isinstance(shape, Text) and is_single(shape):
            found += [patch_of(shape), self.cell(number.term) if self.wired else None]
        return found

    def step(self, step: Step) -> dict[str, Any]:
        return {
            "kind": step.kind,
            "phase": cards.phase(step, self.circuit),
            "gate": step.gate,
            "title": self.written(cards.runs(step.title.pieces(), step)),
            "lines": [self.line(line, step) for line in step.lines],
            "sentences": [
                (self.cell(sentence.when), self.written(cards.runs(sentence.pieces(), step)))
                for sentence in step.sentences
            ],
            "lit": self.board.lit(step),
        }

    def line(self, line: Equation, step: Step) -> dict[str, Any]:
        """A note that `compares` with another engine holds only for the inputs that it had."""
        of = getattr(line.result, "of", None)
        return {
            "role": line.role,
            "sign": line.sign,
            "sides": [self.written(side) for side in cards.sides(line, step)],
            "check": self.check(line),
            "note": line.note,
            "compares": getattr(getattr(of, "wire", of), "theirs", None) is not None,
        }

    def written(self, runs: Sequence[cards.Run]) -> list[Any]:
        return [self.run(run) for run in runs]

    def check(self, line: Equation) -> list[Any] | None:
        """For `Equation.digits` in the browser: the result, and what must come to it as shown."""
        if not (self.circuit.numbers and line.result and isinstance(line.result.number, float)):
            return None
        if line.given:
            return [self.cell(line.result)]
        worked = line.sides[-2] if len(line.sides) > 2 and line.sides[-1] == line.result else None
        shown = self.calculations.from_shown(worked) if type(worked) is Call else None
        return None if shown is None else [self.cell(line.result), shown]

    def run(self, run: cards.Run) -> Any:
        """Plain text, or a tone and then a text, a fraction's parts, or a cell and its place."""
        piece = run.piece
        if isinstance(piece, str):
            return piece
        if isinstance(piece, Hole) and (cell := self.cell(piece.slot)) is not None:
            return run.tone, cell, piece.place
        parts = cards.fraction(piece)
        if parts and not parts[2] and self.is_share_of_input(piece.slot):
            parts = parts[0], parts[1], "via this part"
        return run.tone, *map(printable, parts or [filled([piece], self.board.look.precision)])

    def is_share_of_input(self, slot: Any) -> bool:
        """Whether this gradient leaves out what other parts of the circuit send to the input."""
        wire = slot.of if isinstance(slot.of, Wire) else slot.of.wire
        return slot.kind != "local" and wire.partial and wire.gate is None

    def troubles(self) -> list[Any]:
        """Each gate with the cells on its two sides, to mark where an inf or a nan is born."""

        def cells(back: str, parts: Sequence[Any]) -> list[list[Any]]:
            slots = [[NumberSlot(kind, part) for part in parts] for kind in ("value", back)]
            return [[self.cell(x) for x in row if x.number is not None] for row in slots]

        gates = {gate.id: gate for gate in self.circuit.gates if gate is not self.view.outside}
        return [
            (at, cells("share", gate.inputs), cells("gradient", gate.outputs))
            for at, shape in enumerate(self.board.picture.shapes)
            if self.wired and shape.role == "gate" and (gate := gates.get(shape.of))
        ]

    def inputs(self) -> list[dict[str, Any]]:
        """The inputs of the whole circuit that are single numbers here."""
        shapes: dict[Any, list[int]] = {}
        for at, number in self.board.numbers.items():
            if number.slots[0].kind == "value" and number.appears == 0:
                of = number.slots[0].of
                shapes.setdefault(of.wire if number.copy else of, []).append(at)
        wires = [
            wire
            for wire in inputs_of(self.circuit)
            if wire.traced and wire.traced.gate is None and self.circuit.numbers
            if np.size(wire.value) == 1 and (self.wired or wire.gradient is not None)
        ]
        at = {wire: index for index, wire in enumerate(self.circuit.wires)}
        return [
            {
                "wire": at[wire],
                "name": printable(wire.name),
                "gradient": self.gradient_cell(wire),
                "shapes": shapes.get(wire, []),
            }
            for wire in wires
        ]

    def gradient_cell(self, wire: Wire) -> int | None:
        return None if wire.gradient is None else self.cell(NumberSlot("gradient", wire))

    def wires(self) -> list[dict[str, Any]]:
        """Which wires of the graph each one stands for, and for the paths, where it leads."""
        if not self.wired:
            return []
        at = {wire: index for index, wire in enumerate(self.circuit.wires)}
        return [
            {
                "name": printable(wire.name),
                "first": printable(self.view.name_of(wire.members[0])) if wire.members else "",
                "places": distances(self.wired.places(wire)),
                "lines": self.board.showing("trunk", wire.id),
                "branches": [
                    (self.board.showing("branch", branch.id), [at[x] for x in branch.gate.outputs])
                    for branch in wire.branches
                ],
            }
            for wire in self.circuit.wires
        ]
