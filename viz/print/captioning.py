"""A step's card on a slide: its words broken into rows, and the same card in LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..layout.picture import Paragraph, Text, printable, text_width
from ..lessons import cards
from ..lessons.model import Equation, Step, filled
from ..lessons.symbols import Name
from ..lessons.writing import prose
from ..traces import escapes
from ..traces.tex import Tex

Words = list[tuple[str, str]]  # texts, each with the role that colours it
LEADING = 1.45  # from one row to the next, in font sizes
SENTENCE = 0.86  # of the size of the equations


class Card(NamedTuple):
    """`lines` are equations, under which a `sentence` stands in smaller type."""

    lines: list[Words]
    sentence: Words
    latex: str


def card_of(step: Step, precision: int) -> Card:
    lines = [_equation(line, step, precision) for line in step.lines]
    maths = [_latex(line, precision) for line in step.lines]
    if step.kind == "inputs":  # many short ones, side by side
        lines = [[word for words in lines for word in [*_unbroken(words), ("      ", "name")]]]
        maths = [r"\qquad ".join(rf"\mbox{{{line}}}" for line in maths)]
    if step.kind != "forward":  # there the one line starts with the title
        lines.insert(0, _words(cards.runs(step.title.pieces(), step), precision))
        maths.insert(0, prose(step.title, precision))
    said = _words(cards.runs(step.sentence.pieces(), step), precision)
    said = [(text, "note" if role == "name" else role) for text, role in said]
    maths += [rf"\small\color{{gw-muted}}{prose(step.sentence, precision)}"] if said else []
    return Card(lines, said, "\\par\\smallskip\n".join(maths))


def _equation(line: Equation, step: Step, precision: int) -> Words:
    words: Words = []
    before = None
    for runs, digits in zip(cards.sides(line, step), line.digits(precision)):
        side = _words(runs, digits)
        if (text := "".join(text for text, _ in side)) != before:
            words += [(f" {line.sign} ", "name"), *side] if words else side
        before = text
    return [*words, (f"    {line.note}", "note")] if line.note else words


def _latex(line: Equation, precision: int) -> str:
    note = rf"\quad {escapes.text(line.note)}" if line.note else ""
    return rf"$\displaystyle {f' {line.sign} '.join(line.cells(precision, latex=True))}{note}$"


def _words(runs: Iterable[cards.Run], precision: int) -> Words:
    words: Words = []
    for piece, tone in runs:
        text = printable(filled([piece], precision))
        if isinstance(piece, Name) and piece.typeset:
            fraction = re.fullmatch(r"\\frac{(\\partial .*)}{(\\partial .*)}", piece.latex)
            text = Tex(text, "/".join(fraction.groups()) if fraction else piece.latex)
        words.append((text, tone or "name"))
    return words


def _unbroken(words: Words) -> Words:
    return [(x if isinstance(x, Tex) else x.replace(" ", "\xa0"), role) for x, role in words]


def paragraph(card: Card, width: float, size: float, room: float) -> Paragraph:
    """The card from its top left corner. Lines for which there is no `room` are left out."""
    lines = [_rows(words, size, width) for words in card.lines]
    said = _rows(card.sentence, size * SENTENCE, width) if card.sentence else []
    most = max(int(room / (size * LEADING) - len(said) * SENTENCE + 1e-6), 2)
    rows = [row for line in lines for row in line]
    if len(rows) > most:
        rows = [*rows[: most - 1], [(f"… and {len(rows) - most + 1} more lines", "note")]]
    words, y = [], 0.0
    for row, row_size in [
        *((row, size) for row in rows),
        *((row, size * SENTENCE) for row in said),
    ]:
        words += _placed(row, y + row_size * LEADING / 2, row_size)
        y += row_size * LEADING
    return Paragraph("name", "", 0, 0, width, y, size, words, card.latex, room)


def _rows(words: Words, size: float, width: float) -> list[Words]:
    """A row breaks before an equals sign if it can, and otherwise at a space."""
    sides: list[Words] = [[]]
    for text, role in words:
        sides += [[]] if text in (" = ", " += ") else []
        sides[-1].append((text, role))
    chunks: list[Words] = []
    for side in sides:
        chunks += [side] if _width(side, size) <= width else _broken(side, size, width)
    rows: list[Words] = [[]]
    used = 0.0
    for chunk in filter(None, chunks):
        needed = _width(chunk, size)
        if used and used + needed > width and "".join(text for text, _ in chunk).strip():
            rows.append([])
            used = 0.0
        used += needed
        for piece, role in chunk:
            last, last_role = rows[-1][-1] if rows[-1] else ("", "")
            if last_role == role and not isinstance(last, Tex) and not isinstance(piece, Tex):
                piece = rows[-1].pop()[0] + piece
            rows[-1].append((piece, role))
    return rows


def _broken(words: Words, size: float, width: float) -> list[Words]:
    chunks: list[Words] = [[]]
    for text, role in words:
        for piece in [text] if isinstance(text, Tex) else re.findall(r"[^ ]{1,24} *| +", text):
            chunks[-1].append((piece, role))
            if piece.endswith(" ") or _width(chunks[-1], size) > width / 2:
                chunks.append([])
    return chunks


def _width(words: Words, size: float) -> float:
    return sum(text_width(text, size) + 1 for text, _ in words)


def _placed(words: Words, y: float, size: float) -> Iterator[Text]:
    x = 0.0
    for text, role in words:
        core = text if isinstance(text, Tex) else text.replace("\xa0", " ").strip()
        if core:
            indent = text_width(text[: len(text) - len(text.lstrip())], size)
            middle = x + indent + text_width(core, size) / 2  # evens out a font's misfit
            starts_row = not x + indent
            yield Text(
                role,
                "",
                core,
                0 if starts_row else middle,
                y,
                size,
                "start" if starts_row else "middle",
            )
        x += text_width(text, size) + 1
