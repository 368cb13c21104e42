"""Reading what students entered, from the quiz's downloads or from a teacher's own table."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..questions.question import plain
from .answer_key import KeyedExercise
from .spreadsheets import Row, Table, read_text, table_in

_EXERCISE = ("exercise", "exercise id", "identifier")
_STUDENT = ("student", "name", "student name", "student id", "email", "email address")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+[-. ]+[a-zé]{3}\.?|[a-zé]{3}[- ]\d+", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-−+]?[\d.]+,\d+")
_THOUSANDS_POINT = re.compile(r"[-−+]?[1-9]\d{0,2}\.\d{3}")


@dataclass
class Submission:
    """One student's entries for one exercise, by the ids of its blanks."""

    student: str
    exercise: KeyedExercise
    source: str
    entries: dict[str, str] = field(default_factory=dict)


def _bare(name: str) -> str:
    return plain(name).replace(" ", "")


def _refuse_if_mangled(entry: str, decimal_commas: bool, where: str) -> None:
    """A student should not lose a point for what a spreadsheet did to an entry."""
    if _DATE.fullmatch(entry) and "inf" not in entry.lower():
        raise ValueError(
            f"{where}: {entry!r} looks like a date, which a spreadsheet makes of a fraction such "
            "as 3/4; format the column as text and type it again"
        )
    if decimal_commas and _THOUSANDS_POINT.fullmatch(entry):
        raise ValueError(
            f"{where}: this file has decimal commas, so the point in {entry!r} may mark thousands; "
            "leave it out, or type a comma"
        )


def _blank_called(name: str, known: dict[str, str]) -> str | None:
    """Case matters only where it tells two blanks apart."""
    bare = _bare(name)
    alike = [bare] if bare in known else [x for x in known if x.lower() == bare.lower()]
    return known[alike[0]] if len(alike) == 1 else None


class SubmissionReader:
    def __init__(self, key: Sequence[KeyedExercise]) -> None:
        self.exercises = {name: x for x in key for name in (x.number, x.id)}
        self.blanks = {x.id: {_bare(s["id"]): s["id"] for s in x.schemes} for x in key}
        self._any_blank = {bare.lower() for known in self.blanks.values() for bare in known}

    def read(self, path: Path, source: str) -> list[Submission]:
        """A row is one entry, under "blank" and "entry", or else has a column for each blank."""
        table = table_in(read_text(path), source, _EXERCISE)
        student = next((at for x in _STUDENT if (at := table.column([x])) is not None), None)
        named = student is not None and any(row.cells[student] for row in table.rows)
        commas = table.delimiter != "," and any(
            _DECIMAL_COMMA.fullmatch(cell) for row in table.rows for cell in row.cells
        )
        found: dict[tuple[str, str], Submission] = {}
        for row in table.rows:
            where = f"{source}, line {row.line}"
            exercise = self._exercise(row.cells[table.column(_EXERCISE) or 0], where)
            name = "" if student is None else " ".join(row.cells[student].split())
            if named and not name:
                raise ValueError(f"{where} names no student; fill in the name on each row")
            new = Submission(name or Path(source).with_suffix("").as_posix(), exercise, source)
            submission = found.setdefault((new.student, exercise.id), new)
            for blank, entry in self._entries(table, row, exercise, where):
                _refuse_if_mangled(entry, commas, where)
                if entry and submission.entries.setdefault(blank, entry) != entry:
                    raise ValueError(
                        f"{where}: {new.student} has two entries for {blank} of {exercise.id}, "
                        f"{submission.entries[blank]!r} and {entry!r}; "
                        'keep one, or tell the students apart in a column "student"'
                    )
        return list(found.values())

    def _exercise(self, cell: str, where: str) -> KeyedExercise:
        name = re.sub(r"^EXERCISE|\s|[.,]0+$", "", plain(cell).upper()).lstrip("0")
        if name not in self.exercises:
            raise ValueError(f"{where}: the key has no exercise {cell!r}; is it this sheet's key?")
        return self.exercises[name]

    def _entries(
        self, table: Table, row: Row, exercise: KeyedExercise, where: str
    ) -> Iterator[tuple[str, str]]:
        known = self.blanks[exercise.id]
        blank, entry = table.column(["blank"]), table.column(["entry", "response"])
        if blank is not None and entry is None:
            raise ValueError(f'{table.source} has a column "blank" but no column "entry"')
        if blank is not None and entry is not None:
            pairs = [(row.cells[blank], row.cells[entry])]
        else:  # other columns, such as a time stamp, are not entries
            headed = zip(table.header, row.cells)
            pairs = [(name, cell) for name, cell in headed if cell and self._is_a_blank(name)]
            if not any(map(self._is_a_blank, table.header)):
                raise ValueError(
                    f'{table.source} needs the columns "blank" and "entry", or a column for each '
                    f"blank, such as {', '.join(list(known.values())[:3])}"
                )
        for name, cell in pairs:
            if (id := _blank_called(name, known)) is None:
                raise ValueError(
                    f"{where}: exercise {exercise.id} has no blank {name!r}; "
                    f"its blanks are {', '.join(known.values())}"
                )
            yield id, cell

    def _is_a_blank(self, heading: str) -> bool:
        """A misspelt derivative counts as one, so that it is reported and not passed over."""
        bare = _bare(heading)
        return bare.lower() in self._any_blank or "/d" in bare.lower()
