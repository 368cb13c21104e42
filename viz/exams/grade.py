"""`grade`: marking a class's entries by the quiz's rules, and summing up its slips."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..layout.picture import printable
from ..lessons.writing import table
from ..paint.suffixes import save_by_suffix
from ..questions.entries import ADVICE
from ..questions.marking import EntryMark, mark
from ..questions.slips import SLIPS
from .answer_key import answer_of, key_in, read_key
from .handed_in import Submission, SubmissionReader
from .spreadsheets import as_csv
from .worksheet import Worksheet

VERDICTS = ("right", "follows", "wrong", "unreadable", "empty")
_SUFFIXES = (".csv", ".tsv")
_IN_BRACKETS = re.compile(r"\([\d.,]+\)")  # as a spreadsheet may write a negative number

File = str | os.PathLike[str]


@dataclass
class MarkedExercise:
    """One student's work on one exercise. `marks` has a verdict and its reasons for each blank."""

    submission: Submission
    marks: dict[str, EntryMark]

    @property
    def student(self) -> str:
        return self.submission.student

    @property
    def exercise(self) -> str:
        return self.submission.exercise.id

    @property
    def score(self) -> int:
        """A point for each blank that is right, or that follows rightly from an earlier slip."""
        return sum(x.verdict in ("right", "follows") for x in self.marks.values())

    @property
    def slips(self) -> list[str]:
        return [_slip(x) for x in self.marks.values() if x.verdict == "wrong"]


def _slip(wrong: EntryMark) -> str:
    """Where several slips give the entry, none is taken for a fact."""
    return " or ".join(wrong.why) or "other"


@dataclass(repr=False)
class Grades:
    """`results` has each exercise that was handed in. `problems` says which files could not be
    marked and why, and `notes` what a teacher should look at."""

    results: list[MarkedExercise]
    problems: list[str]
    notes: list[str]
    files: list[Path]  # that were read

    @property
    def slips(self) -> Counter[str]:
        """How many entries of the class had each slip."""
        return Counter(slip for result in self.results for slip in result.slips)

    def save(self, path: File, each_blank: bool = False) -> Path:
        """Write the report as .txt, or as .csv a row for each exercise handed in, or each blank."""
        if Path(path).exists() and any(map(Path(path).samefile, self.files)):
            raise ValueError(f"{path} holds the key or entries; save the marks under another name")
        rows = self._blank_rows if each_blank else self._exercise_rows
        return save_by_suffix(path, {".csv": lambda: as_csv(rows()), ".txt": lambda: f"{self}\n"})

    def _exercise_rows(self) -> Iterator[Sequence[object]]:
        yield "student", "exercise", "score", "out of", *VERDICTS, "slips", "file"
        for x in self.results:
            counts = Counter(found.verdict for found in x.marks.values())
            scores = x.score, len(x.marks), *(counts[verdict] for verdict in VERDICTS)
            yield x.student, x.exercise, *scores, "; ".join(x.slips), x.submission.source

    def _blank_rows(self) -> Iterator[Sequence[object]]:
        yield "student", "exercise", "blank", "entry", "answer", "verdict", "why"
        for x in self.results:
            for scheme, (blank, found) in zip(x.submission.exercise.schemes, x.marks.items()):
                why = _slip(found) if found.verdict == "wrong" else " and ".join(found.why)
                why = ADVICE[why] if found.verdict == "unreadable" else why
                entry = x.submission.entries.get(blank, "")
                yield x.student, x.exercise, blank, entry, answer_of(scheme), found.verdict, why

    def __str__(self) -> str:
        scores = [["student", "exercise", "score", "after a slip"]]
        students: dict[str, set[str]] = defaultdict(set)
        for x in self.results:
            follows = sum(found.verdict == "follows" for found in x.marks.values())
            score = f"{x.score}/{len(x.marks)}"
            scores.append([printable(x.student), x.exercise, score, str(follows)])
            for slip in x.slips:
                students[slip].add(x.student)
        counts = self.slips.most_common()
        rows = [[slip, str(count), str(len(students[slip]))] for slip, count in counts]
        lines = table([["slip", "entries", "students"], *rows]).splitlines()
        meanings = ["", *(SLIPS[slip].what if slip in SLIPS else "" for slip, _ in counts)]
        slips = "\n".join(f"{line}   {what}".rstrip() for line, what in zip(lines, meanings))
        remarks = [*self.notes, *(f"Not marked: {problem}" for problem in self.problems)]
        parts = table(scores), slips if counts else "", "\n".join(map(printable, remarks))
        return "\n\n".join(filter(None, parts))

    __repr__ = __str__


def grade(key: Worksheet | File, entries: File | Sequence[File]) -> Grades:
    """Marks `entries`, a CSV file or a folder of them, by a worksheet or its key as CSV.

    >>> sheet = viz.worksheet(viz.formula("q = x+y; f = q*z", x=-2, y=5, z=-4), "values")
    >>> with open("class.csv", "w") as file:
    ...     print("student,exercise,q,f", "Ada,1,3,-12", "Ben,1,-3,12", sep="\\n", file=file)
    >>> grades = viz.grade(sheet, "class.csv")
    >>> [(result.student, result.score) for result in grades.results], grades.slips
    ([('Ada', 2), ('Ben', 1)], Counter({'sign': 1}))
    """
    keyed = key_in(key.csv, "the worksheet") if isinstance(key, Worksheet) else read_key(Path(key))
    reader = SubmissionReader(keyed)
    files = [] if isinstance(key, Worksheet) else [Path(key)]
    submissions: list[Submission] = []
    problems: list[str] = []
    for given in map(Path, [entries] if isinstance(entries, (str, os.PathLike)) else entries):
        if not given.is_dir():
            submissions += reader.read(given, given.name)
            files.append(given)
            continue
        for path in _files_in(given):
            source = path.relative_to(given).as_posix()
            try:
                if path.suffix.lower() not in _SUFFIXES:
                    raise ValueError(f"{source} is not a .csv file")
                if isinstance(key, Worksheet) or not path.samefile(key):
                    submissions += reader.read(path, source)
                    files.append(path)
            except (ValueError, OSError) as error:  # one student's file does not hold up the class
                problems.append(str(error))
    if not submissions:
        raise ValueError(problems[0] if problems else "there are no entries to mark")
    results = [_marked(submission) for submission in submissions]
    return Grades(results, problems, [*reader.notes, *_notes(results)], files)


def _files_in(folder: Path) -> list[Path]:
    """At any depth, since course sites give each student a folder. Hidden files are left out."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [x for x in files if not any(part[0] == "." for part in x.relative_to(folder).parts)]


def _marked(submission: Submission) -> MarkedExercise:
    schemes = submission.exercise.schemes
    ids = [scheme["id"] for scheme in schemes]
    marks = mark(schemes, [submission.entries.get(id, "") for id in ids])
    return MarkedExercise(submission, dict(zip(ids, marks)))


def _notes(results: Sequence[MarkedExercise]) -> Iterator[str]:
    first: dict[tuple[str, str], MarkedExercise] = {}
    for x in results:
        if (other := first.setdefault(x.submission.identity, x)) is not x:
            files = f"{other.submission.source} and {x.submission.source}"
            yield f"{x.student} handed in {x.exercise} twice, in {files}; both are marked."
        for blank, found in x.marks.items():
            place, entry = (
                f"{x.student}, {x.exercise}, {blank}",
                x.submission.entries.get(blank, ""),
            )
            if found.verdict == "unreadable":
                yield f"{place}: cannot read {entry[:40]!r} ({ADVICE[found.why[0]]})."
            elif "sign" in found.why and _IN_BRACKETS.fullmatch(entry):
                yield f"{place}: {entry!r} was read as positive; if it is negative, type a minus."
