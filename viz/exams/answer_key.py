"""The answer key as CSV: a row for each blank, with its answer and the scheme that marks it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..questions.marking import Scheme
from .spreadsheets import as_csv, read_text, table_in

HEADER = ("exercise", "number", "blank", "answer", "marking")
_TO_LOOK_AT = (".html", ".pdf", ".tex", ".pptx", ".svg", ".png")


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
    """With its place among the exercise's blanks, and a checksum that shows up any edit."""
    placed = {"order": [order, count], **scheme}
    return _compact({**placed, "checksum": _checksum(placed)})


def _compact(scheme: Scheme) -> str:
    return json.dumps(scheme, separators=(",", ":"))


def _checksum(scheme: Scheme) -> int:
    return zlib.crc32(_compact(scheme).encode())


def key_in(text: str, source: str) -> list[KeyedExercise]:
    """The rows may have been sorted since, but the column "marking" must be as it was written."""
    try:
        table = table_in(text, source, ["marking"])
    except ValueError as error:
        raise ValueError(f"{error}, so it is no answer key; the key comes first") from None
    found: dict[str, KeyedExercise] = {}
    try:
        columns = [table.column([name]) for name in ("exercise", "number", "marking")]
        for row in table.rows:
            id, number, marking = (row.cells[at] for at in columns)  # pyright: ignore
            scheme = json.loads(marking)
            if scheme.pop("checksum") != _checksum(scheme):
                raise ValueError(marking)
            found.setdefault(id, KeyedExercise(id, number, [])).schemes.append(scheme)
        for _, _, schemes in found.values():
            schemes.sort(key=lambda scheme: scheme["order"])
            if [x["order"] for x in schemes] != [[at, len(schemes)] for at in range(len(schemes))]:
                raise ValueError(schemes)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(
            f"{source} has lost a row or a column, or was edited; make the key again, from the "
            "same formula or --seed"
        ) from None
    return list(found.values())


def read_key(path: Path) -> list[KeyedExercise]:
    if path.is_dir():
        raise ValueError(f"{path} is a folder; give the key's .csv first, and then the entries")
    if path.suffix.lower() in _TO_LOOK_AT:
        table = path.with_suffix(".csv")
        remedy = f"give {table}" if table.is_file() else "give the key's .csv"
        raise ValueError(f"{path} is for reading, and has nothing to mark by; {remedy}")
    return key_in(read_text(path), str(path))
