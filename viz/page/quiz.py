"""The blanks of an exercise, and the wrong answers that give away a usual slip."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...autograd import gates
from ..circuit.circuit import Branch, Wire
from ..layout.picture import Text
from ..lessons.naming import Names
from ..lessons.storyboard import Storyboard, patch_of
from ..lessons.symbols import Slot, Term, call
from ..traces.operations import MUL
from .program import Program

MOST_WIRES = 150  # of a circuit that is set as an exercise
MOST_FORGOTTEN = 6  # branches of a fork that are each checked for


def blanks_of(board: Storyboard, blanks: str = "both") -> tuple[list[int], list[int]]:
    """The shapes to ask for, in the order of the steps, and those that would give answers away."""
    asked, hidden = [], []
    for at, number in sorted(board.numbers.items(), key=lambda item: item[1].appears):
        kind, step = number.slots[0].kind, board.steps[number.appears]
        if step.kind == "inputs" or (blanks, kind) == ("gradients", "value"):
            continue
        if (blanks == "values" and kind != "value") or number.copy or kind == "local":
            hidden.append(at)
        elif step.kind != "seed":
            (asked if len(number.slots) == 1 else hidden).append(at)
    return asked, hidden


def quiz_data(board: Storyboard, program: Program, blanks: str = "both") -> dict[str, Any]:
    """What quiz.js needs. Answers are cells, so they follow the inputs where those are live."""
    asked, hidden = blanks_of(board, blanks)
    names, questions = Names(board.circuit), []
    for at in asked:
        (slot,), text = board.numbers[at].slots, board.picture.shapes[at]
        assert isinstance(text, Text)
        question = {
            "shape": at,
            "box": patch_of(text),
            "name": getattr(names, slot.kind)(slot.of).text,
            "tone": text.role,
            "step": board.numbers[at].appears,
            "answer": program.cell(slot),
            "slips": [(program.cell(term), slip) for term, slip in slips(slot)],
        }
        questions.append(question)
    return {"questions": questions, "hidden": hidden, "precision": board.look.precision}


def slips(slot: Slot) -> Iterator[tuple[Term, str]]:
    """Wrong answers, the most telling first, each with its key in the messages of quiz.js."""
    of = slot.of
    if slot.kind == "gradient" and of.forks:
        yield from _at_a_fork(of)
    elif slot.kind != "value":
        yield from _on_a_branch(of if slot.kind == "share" else of.branches[0])
    if slot.kind != "value":
        yield Slot("value", of), "value"


def _at_a_fork(wire: Wire) -> Iterator[tuple[Term, str]]:
    shares = [Slot("share", branch) for branch in wire.branches[:MOST_FORGOTTEN]]
    for share in shares:
        yield share, "one branch"
    for share in shares:
        yield call(gates.sub, Slot("gradient", wire), share), "forgotten branch"
    if len(shares) == 2:
        yield call(gates.mul, *shares), "multiplied branches"


def _on_a_branch(branch: Branch) -> Iterator[tuple[Term, str]]:
    upstream, local = Slot("gradient", branch.gate.output), Slot("local", branch)
    yield local, "no upstream"
    yield upstream, "no local"
    if branch.gate.traced is not None and branch.gate.traced.gate is MUL:
        yield call(gates.mul, upstream, Slot("value", branch)), "not swapped"
    yield call(gates.add, upstream, local), "added"
