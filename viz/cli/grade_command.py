"""`gradwire grade`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..exams.grade import grade
from .typed import add_output

PURPOSE = "mark a class's entries, and sum up its slips"


def add_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("key", metavar="KEY", help="the answer key as .csv, from `gradwire worksheet`")
    option("entries", nargs="+", metavar="ENTRIES", help="a .csv of entries, or a folder of them")
    add_output(parser, "the marks as .csv, or the report as .txt")
    option("--each-blank", action="store_true", help="in the .csv, a row for each blank")


def run(options: Namespace) -> int:
    """The exit status is 1 if some file of a folder could not be marked."""
    if options.each_blank and not str(options.output).lower().endswith(".csv"):
        raise ValueError("--each-blank is for a table; add -o marks.csv")
    grades = grade(options.key, options.entries)
    path = options.output and grades.save(options.output, options.each_blank)
    print(grades)
    if path:
        print(f"\nWrote {path}")
    return 1 if grades.problems else 0
