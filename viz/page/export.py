"""A walkthrough as the data that the page's scripts read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..circuit.circuit import Circuit
from ..layout.picture import Picture, Rect, Text, printable
from ..lessons import cards
from ..lessons.model import Step, filled
from ..lessons.naming import inputs_of, is_tensor
from ..lessons.notation import Hole
from ..lessons.storyboard import Storyboard, is_single, patch_of
from ..lessons.symbols import Slot
from ..paint.svg import to_svg
from . import quiz
from .program import LiveProgram, Program
from .views import opened


def numbered_svg(picture: Picture, theme: str) -> str:
    """Each shape bears its place in the list, by which scripts find it. The description, which
    gives every number away, is left out."""
    shapes = [replace(shape, data={"n": str(at)}) for at, shape in enumerate(picture.shapes)]
    return to_svg(replace(picture, shapes=shapes, description=""), theme)


def view_data(board: Storyboard, program: Program, theme: str) -> dict[str, Any]:
    circuit, picture = board.circuit, board.picture
    plain = circuit.unfolded and not any(map(is_tensor, circuit.wires))
    asks = plain and circuit.gates and len(circuit.wires) <= quiz.MOST_WIRES
    return {
        "svg": numbered_svg(picture, theme),
        "size": (picture.width, picture.height),
        "open": sorted(opened(circuit)),
        "groups": [
            (shape.data["path"], shape.role == "box", shape.x + shape.width, shape.y)
            for shape in picture.shapes
            if isinstance(shape, Rect) and shape.role in ("box", "gate") and "path" in shape.data
        ],
        "numbers": [_number(board, at, program) for at in board.numbers],
        "steps": [_step(board, step, program) for step in board.steps],
        "troubles": _troubles(board, program),
        "inputs": _inputs(board, program),
        "wires": _wires(board, program) if plain else None,
        "quiz": quiz.quiz_data(board, program) if asks else None,
    }


def _number(board: Storyboard, at: int, program: Program) -> list[Any]:
    """The shape and its step; for a lone text its patch, and then its cell if it has one."""
    shape, number = board.picture.shapes[at], board.numbers[at]
    found: list[Any] = [at, number.appears]
    if isinstance(shape, Text) and is_single(shape):
        found += [patch_of(shape), program.cell(number.term)]
    return found


def _step(board: Storyboard, step: Step, program: Program) -> dict[str, Any]:
    def written(runs: Sequence[cards.Run]) -> list[Any]:
        return [_run(run, program, board.look.precision) for run in runs]

    return {
        "kind": step.kind,
        "phase": cards.phase(step),
        "of": step.gate or "".join(step.wires[:1]),
        "title": written(cards.runs(step.title.pieces(), step)),
        "lines": [
            (line.role, line.sign, line.note, [written(side) for side in cards.sides(line, step)])
            for line in step.lines
        ],
        "sentences": [
            (program.cell(sentence.when), written(cards.runs(sentence.pieces(), step)))
            for sentence in step.sentences
        ],
        "lit": board.lit(step),
    }


def _run(run: cards.Run, program: Program, precision: int) -> Any:
    """Plain text, or a tone and then: a text; a fraction's three parts; or a cell and its place."""
    piece = run.piece
    if isinstance(piece, str):
        return piece
    if isinstance(piece, Hole) and (cell := program.cell(piece.slot)) is not None:
        return run.tone, cell, piece.place
    return run.tone, *map(printable, cards.fraction(piece) or [filled([piece], precision)])


def _troubles(board: Storyboard, program: Program) -> list[Any]:
    """Each gate with the cells on its two sides, to mark where an inf or a nan is born."""

    def cells(kinds: tuple[str, str], parts: Sequence[Any]) -> list[list[Any]]:
        return [[program.cell(Slot(kind, part)) for part in parts] for kind in kinds]

    gates = {gate.id: gate for gate in board.circuit.gates}
    return [
        (at, cells(("value", "share"), gate.inputs), cells(("value", "gradient"), gate.outputs))
        for at, shape in enumerate(board.picture.shapes)
        if isinstance(program, LiveProgram) and shape.role == "gate" and (gate := gates[shape.of])
    ]


def _inputs(board: Storyboard, program: Program) -> list[dict[str, Any]]:
    """The inputs that are single numbers."""
    shapes: dict[Any, list[int]] = {}
    for at, number in board.numbers.items():
        if number.slots[0].kind == "value" and number.appears == 0:
            of = number.slots[0].of
            shapes.setdefault(of.wire if number.copy else of, []).append(at)
    return [
        {
            "id": wire.id,
            "name": printable(wire.name),
            "value": program.cell(Slot("value", wire)),
            "gradient": program.cell(Slot("gradient", wire)),
            "shapes": shapes.get(wire, []),
        }
        for wire in inputs_of(board.circuit)
        if np.size(wire.value) == 1 and wire.gradient is not None
    ]


def _wires(board: Storyboard, program: Program) -> list[Any]:
    """For the paths: each wire, output first, with where its branches lead and what they light."""
    circuit: Circuit = board.circuit
    return [
        (
            wire.id,
            printable(wire.name),
            [
                (b.gate.output.id, program.cell(Slot("local", b)), board.along(b))
                for b in wire.branches
            ],
        )
        for wire in reversed(circuit.wires)
    ]
