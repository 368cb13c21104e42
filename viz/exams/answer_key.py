"""The answer key as CSV: a row for each blank, with its answer and the scheme that marks it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

from ..questions.marking import Scheme, mark
from .spreadsheets import as_csv, table_in

HEADER = ("exercise", "number", "blank", "answer", "marking")


class KeyedExercise(NamedTuple):
    id: str
    number: str
    schemes: list[Scheme]


def answer_of(scheme: Scheme) -> str:
    if "shape" in scheme:
        return str(tuple(scheme["shape"])) if scheme["shape"] else "scalar"
    return f"{float(scheme['answer']) + 0.0:.10g}"


def key_as_csv(exercises: Iterable[KeyedExercise]) -> str:
    rows = (
        (id, number, scheme["id"], answer_of(scheme), _marking(scheme, order, len(schemes)))
        for id, number, schemes in exercises
        for order, scheme in enumerate(schemes)
    )
    return as_csv([HEADER, *rows])


def _marking(scheme: Scheme, order: int, count: int) -> str:
    return json.dumps({"order": [order, count], **scheme}, separators=(",", ":"))


def key_in(text: str, source: str) -> list[KeyedExercise]:
    """The rows may have been sorted since, but the column "marking" must be as it was written."""
    remedy = "save the key again, as with `gradwire worksheet ... -o key.csv`"
    try:
        table = table_in(text, source, ["marking"])
    except ValueError as error:
        raise ValueError(f"{error}, so it is no answer key; {remedy}") from None
    columns = [table.column([name]) for name in ("exercise", "number", "marking")]
    found: dict[str, KeyedExercise] = {}
    try:
        for row in table.rows:
            id, number, scheme = (row.cells[at] for at in columns)  # pyright: ignore
            found.setdefault(id, KeyedExercise(id, number, [])).schemes.append(json.loads(scheme))
        for exercise in found.values():
            exercise.schemes.sort(key=lambda scheme: scheme["order"])
            count = len(exercise.schemes)
            if [x["order"] for x in exercise.schemes] != [[at, count] for at in range(count)]:
                raise LookupError(exercise.id)
            mark(exercise.schemes, ["-987"] * count)  # a wrong entry tries all ways
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{source} has lost a row or a column, or was edited; {remedy}") from None
    return list(found.values())
