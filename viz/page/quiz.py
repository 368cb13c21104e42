"""An exercise as the data that quiz.js reads."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..circuit.folds import BEYOND
from ..layout.picture import Text
from ..lessons.storyboard import Storyboard, patch_of
from ..questions import entries
from ..questions.blanks import blanks_of, is_input, is_small
from ..questions.question import Question, questions_of
from ..questions.slips import SLIPS

MOST_WIRES = 150  # of a circuit that is set as an exercise
MOST_BLANKS = 400
RULES = {"patterns": entries.PATTERNS, "advice": entries.ADVICE, "slips": SLIPS}


def field_data(board: Storyboard, question: Question) -> dict[str, Any]:
    """Where a question's field goes and what it is called, with nothing of its answer."""
    text = board.picture.shapes[question.place.at]
    assert isinstance(text, Text)
    left, top, right, bottom = text.bounds
    tight = [round(x, 1) for x in (left - 2, top + 0.5, right - left + 4, bottom - top - 1)]
    return {
        "id": question.scheme["id"],
        "name": question.name,
        "kind": "shape" if "shape" in question.scheme else "number",
        "box": patch_of(text.but(text="")) if text.room else tight,
        "tone": text.role,
    }


def quiz_data(board: Storyboard, program: Any) -> dict[str, Any] | None:
    """A walkthrough's quiz, or None if its circuit cannot be one. Single numbers come with their
    cells, so that they follow the inputs where those are live."""
    circuit = board.circuit
    small = len(circuit.wires) <= MOST_WIRES and all(is_small(w.value) for w in circuit.wires)
    folded = any(gate.traced is None and gate.detail != BEYOND for gate in circuit.gates)
    if not (circuit.gates and circuit.numbers and small) or folded or circuit.brief:
        return None
    blanks = blanks_of(board)
    if not 0 < len(blanks.asked) <= MOST_BLANKS:
        return None

    def cell(slot: Any) -> Any:
        return program.cell(slot) if slot and np.size(slot.number) == 1 else None

    questions = [
        field_data(board, question)
        | {
            "step": board.numbers[question.place.at].appears,
            "scheme": question.scheme,
            "cells": [cell(slot) for slot in (question.place.slot, *question.sources)],
            "exact": [bool(slot and is_input(slot)) for slot in question.sources],
        }
        for question in questions_of(board, blanks)
    ]
    hidden = [*blanks.hidden, *(place.at for place in blanks.asked)]
    return {"questions": questions, "hidden": hidden, "rules": RULES}
