"""CSV as spreadsheets save it, and CSV that they open as text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

MOST_BYTES = 200_000_000
MOST_TITLE_LINES = 20  # above the header
# A plain number, nothing, or text that starts as neither a formula nor a date does.
SAFE_CELL = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?|[^-=+@'\s\d＝＋－＠].*|", re.DOTALL)


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    """The rows under a header, none of them empty, and each as long as the header."""

    source: str
    header: list[str]
    rows: list[Row]
    delimiter: str

    def column(self, names: Collection[str]) -> int | None:
        return next((at for at, cell in enumerate(self.header) if _heading(cell) in names), None)


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """A cell that a spreadsheet would run as a formula, or take for a date, gets a ' in front.
    The byte order mark tells Excel that this is UTF-8."""
    file = io.StringIO()
    texts = (map(str, row) for row in rows)
    csv.writer(file).writerows(
        [x if SAFE_CELL.fullmatch(x) else f"'{x}" for x in row] for row in texts
    )
    return "\ufeff" + file.getvalue()


def read_text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than {MOST_BYTES // 10**6} MB; split it")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None


def table_in(text: str, source: str, needed: Collection[str]) -> Table:
    """The header is the first line with one of the `needed` headings, and it settles whether
    commas, semicolons or tabs part the cells."""
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None).readlines()
    for start, line in enumerate(lines[:MOST_TITLE_LINES]):
        for delimiter in ",;\t|":
            reader = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            cells = next(reader, [])
            if sum(map(bool, cells)) > 1 and any(_heading(cell) in needed for cell in cells):
                return _table(source, lines, start, delimiter)
    raise ValueError(f'{source} has no header with a column "{next(iter(needed))}"')


def _table(source: str, lines: list[str], start: int, delimiter: str) -> Table:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        read = [Row(start + reader.line_num, list(map(_cell, cells))) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"{source}, line {start + reader.line_num}: {error}") from None
    header, rows = read[0].cells, []
    headed = {0, *(at for at, cell in enumerate(header) if cell)}  # the first may number the rows
    for line, cells in read[1:]:
        if any(cell and at not in headed for at, cell in enumerate(cells)):
            raise ValueError(
                f"{source}, line {line}: a cell has no heading above it; "
                f"put quotes around any cell that holds a {delimiter!r}"
            )
        if any(cells) and cells != header:  # files that were joined repeat their header
            rows.append(Row(line, (cells + [""] * len(header))[: len(header)]))
    return Table(source, header, rows, delimiter)


def _cell(text: str) -> str:
    return text.strip().removeprefix("'")


@lru_cache(maxsize=1024)
def _heading(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.lower()))
