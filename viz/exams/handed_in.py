"""Reading what students entered, from the quiz's downloads or from a teacher's own table."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..questions.entries import read_number, read_shape
from ..questions.question import plain
from .answer_key import KeyedExercise
from .spreadsheets import Row, Table, read_text, table_in

_EXERCISE = ("exercise", "exercise id", "identifier")
_NAME = ("student", "name", "student name", "full name")
_NAME_PARTS = (("first name", "given name", "firstname"), ("last name", "surname", "lastname"))
_LOGIN = ("student id", "username", "email", "email address")
_BLANK, _ENTRY = ("blank",), ("entry", "response")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+[-. ]+[a-zé]{3}\.?|[a-zé]{3}[- ]\d+", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-−+]?[\d.]+,\d+")
_THOUSANDS_POINT = re.compile(r"[-−+]?[1-9]\d{0,2}\.\d{3}")

Entries = Callable[[Row], list[tuple[str, str]]]  # gives a row's blanks by name, with their entries


@dataclass
class Submission:
    """One student's entries for one exercise, by the ids of its blanks."""

    student: str
    exercise: KeyedExercise
    source: str
    entries: dict[str, str] = field(default_factory=dict)

    @property
    def identity(self) -> tuple[str, str]:
        """The same for one student and exercise, however the name's letters were typed."""
        return plain(self.student).casefold(), self.exercise.id


def _bare(name: str) -> str:
    return plain(name).replace(" ", "")


def _exercise_name(cell: str) -> str:
    """
    >>> {_exercise_name(cell) for cell in ("7", "07", "7.0", "Exercise 7")}
    {'7'}
    """
    return re.sub(r"^EXERCISE|\s|[.,]0+$", "", plain(cell).upper()).lstrip("0")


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


def _student_columns(table: Table) -> list[int]:
    """The one column that says who a row is from, or those of the first and the last name."""
    choices = [*([[name]] for name in _NAME), _NAME_PARTS, *([[name]] for name in _LOGIN)]
    for choice in choices:
        columns = [at for names in choice if (at := table.column(names)) is not None]
        if len(columns) == len(choice):
            return columns
    return []


class SubmissionReader:
    """`notes` gathers what a teacher should know about the files that were read."""

    def __init__(self, key: Sequence[KeyedExercise]) -> None:
        self.key = key
        self.exercises = {_exercise_name(name): x for x in key for name in (x.number, x.id)}
        self.blanks = {x.id: {_bare(s["id"]): s["id"] for s in x.schemes} for x in key}
        self.notes: list[str] = []
        self._any_blank = {bare.lower() for known in self.blanks.values() for bare in known}

    def read(self, path: Path, source: str) -> list[Submission]:
        """A row is one entry, under "blank" and "entry", or else has a column for each blank."""
        headings = (*_EXERCISE, *_BLANK, *_NAME, *_LOGIN) if len(self.key) == 1 else _EXERCISE
        table = table_in(read_text(path), source, headings)
        students, exercises = _student_columns(table), table.column(_EXERCISE)
        named = any(row.cells[at] for row in table.rows for at in students)
        commas = table.delimiter != "," and any(
            _DECIMAL_COMMA.fullmatch(cell) for row in table.rows for cell in row.cells
        )
        entries_in = self._by_column(table) if table.column(_BLANK) is None else _by_row(table)
        found: dict[tuple[str, str], Submission] = {}
        for row in table.rows:
            where = f"{source}, line {row.line}"
            exercise = self._exercise(None if exercises is None else row.cells[exercises], where)
            name = " ".join(word for at in students for word in row.cells[at].split())
            if named and not name:
                raise ValueError(f"{where} names no student; fill in the name on each row")
            name = name or Path(source).with_suffix("").as_posix()
            new = Submission(name, exercise, source)
            submission = found.setdefault(new.identity, new)
            for blank, entry in entries_in(row):
                _refuse_if_mangled(entry, commas, where)
                self._enter(submission, blank, entry, where)
        if table.column(_BLANK) is None:
            self._check_columns(table, {x.exercise.id for x in found.values()})
        return list(found.values())

    def _exercise(self, cell: str | None, where: str) -> KeyedExercise:
        """`cell` is None in a file with no column for it, which a sheet of one exercise allows."""
        if cell is None:
            return self.key[0]
        name = _exercise_name(cell)
        if name not in self.exercises:
            raise ValueError(f"{where}: the key has no exercise {cell!r}; is it this sheet's key?")
        return self.exercises[name]

    def _enter(self, submission: Submission, name: str, entry: str, where: str) -> None:
        exercise = submission.exercise.id
        known = self.blanks[exercise]
        if (blank := _blank_called(name, known)) is None:
            raise ValueError(
                f"{where}: exercise {exercise} has no blank {name!r}; "
                f"its blanks are {', '.join(known.values())}"
            )
        if entry and submission.entries.setdefault(blank, entry) != entry:
            raise ValueError(
                f"{where}: {submission.student} has two entries for {blank} of {exercise}, "
                f"{submission.entries[blank]!r} and {entry!r}; "
                'keep one, or tell the students apart in a column "student"'
            )

    def _by_column(self, table: Table) -> Entries:
        """Other columns, such as a time stamp, are not entries."""
        columns = [(at, name) for at, name in enumerate(table.header) if self._is_a_blank(name)]
        if not columns:
            some = list(next(iter(self.blanks.values()), {}).values())[:3]
            raise ValueError(
                f'{table.source} needs the columns "blank" and "entry", or a column for each '
                f"blank, such as {', '.join(some)}"
            )
        return lambda row: [(name, row.cells[at]) for at, name in columns if row.cells[at]]

    def _is_a_blank(self, heading: str) -> bool:
        """A misspelt derivative counts as one, so that it is reported and not passed over."""
        bare = _bare(heading)
        return bare.lower() in self._any_blank or "/d" in bare.lower()

    def _check_columns(self, table: Table, exercises: set[str]) -> None:
        """A blank with no column costs every student a point, so it must not go unnoticed."""
        missing: dict[str, None] = {}
        for exercise in sorted(exercises):
            known = self.blanks[exercise]
            present = {_blank_called(name, known) for name in table.header}
            missing |= {blank: None for blank in known.values() if blank not in present}
        if not missing:
            return
        lacks = f"{table.source} has no column for {', '.join(missing)}"
        understood = {table.column([name]) for name in (*_EXERCISE, *_NAME, *_LOGIN)}
        for at, name in enumerate(table.header):
            unread = name and at not in understood and not self._is_a_blank(name)
            if unread and any(_could_be_an_answer(row.cells[at]) for row in table.rows):
                raise ValueError(
                    f"{lacks}, and its column {name!r} holds numbers but is no blank's name; "
                    "rename that column, or remove it"
                )
        self.notes.append(f"{lacks}, so nobody in it has a point there.")


def _by_row(table: Table) -> Entries:
    blank, entry = table.column(_BLANK), table.column(_ENTRY)
    if blank is None or entry is None:
        raise ValueError(f'{table.source} has a column "blank" but no column "entry"')
    return lambda row: [(row.cells[blank], row.cells[entry])]


def _could_be_an_answer(cell: str) -> bool:
    readings = read_number(cell), read_shape(cell)
    return bool(cell) and not all(isinstance(reading, str) for reading in readings)
