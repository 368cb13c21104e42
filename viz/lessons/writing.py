"""Steps written out: aligned text for a terminal, LaTeX for print, Markdown for a notebook."""

from __future__ import annotations

import os
import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..layout.labels import Look
from ..paint.suffixes import save_by_suffix
from ..traces import escapes
from .encoding import Printed
from .model import Equation, Sentence, filled
from .notation import pieces

WIDTH = 88  # of prose in a terminal
LONG_CELL = 36  # one that is longer does not stretch its column
ROW = 80  # a typeset equation of more characters goes on in a new row
# Latin, Greek and maths signs take one column each.
_ODD_WIDTH = re.compile("[^ -˿Ͱ-Ͽᵀ‐-⁞⁰-ₜ←-⋿]")
_UNSEEN = re.compile(r"\\partial [^}]*}+{|\\[a-zA-Z]+|[{}_^]")  # takes no width in print, roughly


class Passage(NamedTuple):
    """Equations under a title and a sentence, either of which may be missing."""

    lines: Sequence[Equation]
    sentence: Sentence | None = None
    title: Sentence | None = None


class Columns(NamedTuple):
    """Equations side by side under two headings. A cell may be empty."""

    headings: tuple[str, str]
    rows: Sequence[tuple[Equation | None, Equation | None]]


class Markup(NamedTuple):
    """How one typeset format writes a heading, displayed rows, and maths inside a line."""

    heading: str
    display: str
    inline: Callable[[str], str] = "${}$".format


def _protected(maths: str) -> str:
    """GitHub reads Markdown between dollar signs first, unless backticks stand inside them."""
    return f"$`{maths}`$" if re.search(r"\\[^a-zA-Z]|[_*<\[]", maths) else f"${maths}$"


_ALIGNED = "\\begin{{aligned}}\n{}\n\\end{{aligned}}"
NOTEBOOK = Markup("#### {}", f"$$\n{_ALIGNED}\n$$")
GITHUB = Markup("#### {}", f"```math\n{_ALIGNED}\n```", _protected)
PAPER = Markup("\\subsection*{{{}}}", "\\begin{{align*}}\n{}\n\\end{{align*}}")


class Document(Printed):
    """Sections of blocks. `str()` is text for a terminal, and a notebook shows typeset maths."""

    sections: Mapping[str, Sequence[Passage | Columns]]

    def __init__(self, precision: int) -> None:
        self.precision = Look(precision).precision  # checked as for a picture

    @property
    def text(self) -> str:
        paragraphs = []
        for heading, blocks in self.sections.items():
            texts = ["\n".join(self._plain(block)) for block in blocks]
            body = textwrap.indent("\n\n".join(texts), "  " * bool(heading))
            paragraphs.append(f"{heading}\n{body}".strip("\n"))
        return "\n\n".join(filter(None, paragraphs))

    def __repr__(self) -> str:
        return str(self)

    @property
    def markdown(self) -> str:
        """Markdown with its maths between dollar signs."""
        return self._typeset(NOTEBOOK)

    @property
    def latex(self) -> str:
        """A whole LaTeX file. The part inside `document` needs amsmath and amssymb."""
        return escapes.document(self._typeset(PAPER))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write .txt, .md or .tex, by the name's suffix. The .md has GitHub's fenced maths."""
        formats = {".txt": lambda: f"{self.text}\n", ".md": lambda: self._typeset(GITHUB)}
        return save_by_suffix(path, formats | {".tex": lambda: self.latex})

    def _repr_markdown_(self) -> str:
        return self.markdown

    def _plain(self, block: Passage | Columns) -> list[str]:
        if isinstance(block, Columns):
            return list(self._plain_columns(block))
        words = wrapped(filled(block.sentence.pieces(), self.precision)) if block.sentence else ()
        rows = [*words, *self._aligned(block.lines)]
        if not block.title:
            return rows
        return [filled(block.title.pieces(), self.precision), *[f"  {row}" for row in rows]]

    def _plain_columns(self, block: Columns) -> Iterator[str]:
        columns = []
        for heading, cells in zip(block.headings, zip(*block.rows)):
            written = iter(self._aligned([cell for cell in cells if cell]))
            column = [heading, *(next(written) if cell else "" for cell in cells)]
            columns.append([column[0], "-" * max(map(width, column)), *column[1:]])
        room = len(columns[0][1])
        for left, right in zip(*columns):
            yield f"{left}{' ' * (room - width(left))}  |  {right}".rstrip()

    def _aligned(self, lines: Sequence[Equation]) -> list[str]:
        """All first signs stand in one column, and so do the later ones of lines that are alike."""
        widest: defaultdict[object, int] = defaultdict(int)
        rows = []
        for line in lines:
            cells, row = line.cells(self.precision), []
            for index, cell in enumerate(cells):
                column, size = index and (line.role, len(cells), index), width(cell)
                if len(cells) > 1 and widest[column] < size <= LONG_CELL:
                    widest[column] = size
                row.append((cell, column, size))
            rows.append(row)
        padded = [[cell + " " * (widest[at] - size) for cell, at, size in row] for row in rows]
        return [f"{f' {x.sign} '.join(row)}   {x.note}".rstrip() for row, x in zip(padded, lines)]

    def _typeset(self, markup: Markup) -> str:
        paragraphs = []
        for name, blocks in self.sections.items():
            paragraphs += [markup.heading.format(name)] if name else []
            for block in blocks:
                if isinstance(block, Columns):
                    paragraphs.append(self._typeset_columns(block, markup))
                    continue
                said = [
                    prose(s, self.precision, markup) for s in (block.title, block.sentence) if s
                ]
                rows = " \\\\[3pt]\n".join(map(self._row, block.lines))
                parts = [": ".join(said), markup.display.format(rows) if rows else ""]
                paragraphs.append(("\n" if markup is PAPER else "\n\n").join(filter(None, parts)))
        return "\n\n".join(paragraphs) + "\n"

    def _typeset_columns(self, block: Columns, markup: Markup) -> str:
        def cell(line: Equation | None) -> str:
            if line is None:
                return ""
            maths = f" {line.sign} ".join(line.cells(self.precision, latex=True)).strip()
            maths += rf"\quad {escapes.text(line.note)}" if line.note else ""
            maths = maths.replace(r"\|", r"\Vert ").replace("|", r"\vert ")  # a bar ends a cell
            return markup.inline(rf"\displaystyle {maths}".strip())

        headings = [
            prose(Sentence((heading,)), self.precision, markup) for heading in block.headings
        ]
        rows = [[*map(cell, row)] for row in block.rows]
        if markup is not PAPER:
            return "\n".join(f"| {a} | {b} |" for a, b in [headings, ("---", "---"), *rows])
        box = r"\parbox[t]{{{}\linewidth}}{{\raggedright\lineskip=3pt\strut {}}}"
        first, *rest = [
            rf"{box.format(0.4, a)}\hfill{box.format(0.57, b)}\par\medskip"
            for a, b in [[rf"\textbf{{{heading}}}" for heading in headings], *rows]
        ]
        return "\n".join([first, r"\hrule\medskip", *rest, r"\hrule"])

    def _row(self, line: Equation) -> str:
        first, *rest = line.cells(self.precision, latex=True)
        row, length = f"{first} &" if rest else f"& {first}", 0
        sign = line.sign.replace("+", r"\mathrel{+}")
        for cell in rest:
            size = len(_UNSEEN.sub("", cell))
            if length and length + size > ROW:
                row, length = row + " \\\\\n&", 0
            row, length = f"{row}{sign} {cell} ", length + size + 3
        return row + rf"\qquad {escapes.text(line.note)}" if line.note else row.rstrip()


def prose(sentence: Sentence, precision: int, markup: Markup = PAPER) -> str:
    """Our own words are text. All that came from a user is maths, where it stays as typed."""
    words = ""
    for part in sentence.parts:
        if not isinstance(part, str):
            words += markup.inline(filled(pieces(part, True), precision, True).strip())
        elif markup is PAPER:
            words += re.sub(r"[^ -~]+", lambda signs: f"${escapes.text(signs[0])}$", part)
        else:
            words += part
    return words


@lru_cache(maxsize=256)  # most sentences come again and again
def wrapped(words: str) -> tuple[str, ...]:
    if len(words) <= WIDTH:
        return (words,)
    return tuple(textwrap.wrap(words, WIDTH, break_on_hyphens=False))


def width(text: str) -> int:
    """The columns that `text` takes in a terminal, where 重 takes two."""
    if text.isascii() or not _ODD_WIDTH.search(text):
        return len(text)
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in letters)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Names in the first column, and right-aligned numbers in the others."""
    sizes = [max(map(width, column)) for column in zip(*rows)]
    lines = []
    for name, *cells in rows:
        numbers = [" " * (size - width(cell)) + cell for cell, size in zip(cells, sizes[1:])]
        lines.append("   ".join([name + " " * (sizes[0] - width(name)), *numbers]).rstrip())
    return "\n".join(lines)
