"""A step's card on a slide: its words broken into rows, and the same card in LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from ..layout.picture import Paragraph, Text, printable, text_width
from ..lessons import cards
from ..lessons.model import Equation, Sentence, Step, filled
from ..lessons.notation import Piece, pieces
from ..lessons.storyboard import tone
from ..lessons.symbols import Name
from ..lessons.writing import prose
from ..traces import escapes
from ..traces.tex import Tex

Words = list[tuple[str, str]]  # texts, each with the role that colours it
LEADING = 1.45  # from one row to the next, in font sizes
SENTENCE = 0.86  # of the size of the equations
LEAST_STACKED = 17.0  # pixels; fractions are not stacked if the type would have to shrink below it
_DERIVATIVE = re.compile(
    r"(?:\\left\.)?\\frac{(\\partial .*?)}{(\\partial .*?)}(?:\\right\\vert _{(.*)})?"
)


class Statement(NamedTuple):
    """An equation, a title or a sentence. In `latex` its fractions and matrices are stacked,
    which takes `extra` font sizes of height. In `flat` they are written along the line.
    One that `shares_row` stands beside the one before it, if there is room."""

    words: Words
    latex: str
    flat: str
    extra: float = 0.0
    shares_row: bool = False


class Card(NamedTuple):
    """`lines` are equations, under which a `sentence` stands in smaller type."""

    lines: list[Statement]
    sentence: Statement | None = None


def card_of(step: Step, precision: int) -> Card:
    lines = [_equation(line, step, precision) for line in step.lines]
    if step.kind in ("inputs", "seed"):
        lines = [line._replace(shares_row=at > 0) for at, line in enumerate(lines)]
    elif len(lines) >= 4:  # a local derivative stands before the chain rule that uses it
        roles = [line.role for line in step.lines]
        pairs = zip(lines, zip(["", *roles], roles))
        lines = [line._replace(shares_row=two == ("local", "chain")) for line, two in pairs]
    if step.kind != "forward":  # there the one line starts with the title
        lines.insert(0, _prose(step.title, step, precision, "name"))
    return Card(
        lines, _prose(step.sentence, step, precision, "note") if step.sentence.parts else None
    )


def heading_of(title: str | Sequence[Equation]) -> Card:
    """A title as it was typed, or the equations of a formula."""
    if isinstance(title, str):
        return Card([Statement([(title, "name")], "", "")])
    words: Words = []
    for line in title:
        words += [(";  ", "name")] if words else []
        words += _words((cards.Run(piece, "") for piece in line.pieces()), 2)
    latex = r";\quad ".join(" = ".join(line.cells(latex=True)) for line in title)
    return Card([Statement(words, f"${latex}$", f"${latex}$")])


def _prose(sentence: Sentence, step: Step, precision: int, role: str) -> Statement:
    words = _words(cards.runs(sentence.pieces(), step), precision)
    latex = prose(sentence, precision)
    return Statement([(text, role if x == "name" else x) for text, x in words], latex, latex)


def _equation(line: Equation, step: Step, precision: int) -> Statement:
    words: Words = []
    stacked, flat = [], []
    before = None
    for term, runs, digits in zip(line.sides, cards.sides(line, step), line.digits(precision)):
        side = _words(runs, digits)
        if (text := "".join(text for text, _ in side)) != before:
            words += [(f" {line.sign} ", "name"), *side] if words else side
            maths = pieces(term, latex=True)
            stacked.append("".join(_coloured(x, step, digits, False) for x in maths))
            flat.append("".join(_coloured(x, step, digits, True) for x in maths))
        before = text
    # Inputs stand side by side, so a note must be nearer to its own than to the next.
    remark = line.note and (f" ({line.note})" if step.kind == "inputs" else f"    {line.note}")
    words += [(remark, "note")] if remark else []
    note = rf"\textcolor{{gw-muted}}{{{escapes.text(remark)}}}" if remark else ""
    latex, flat = (rf"$\displaystyle {f' {line.sign} '.join(x)}{note}$" for x in (stacked, flat))
    rows = max(side.count(r"\\") for side in stacked)  # of a matrix, after its first
    return Statement(words, latex, flat, max(1.25 * rows, 1.2 if r"\frac" in latex else 0.0))


def _coloured(piece: Piece, step: Step, precision: int, flat: bool) -> str:
    """One piece of an equation as LaTeX, in the colour that it has on its wire."""
    if isinstance(piece, str):
        return piece
    ink = f"gw-{tone(piece.slot, step)}" if piece.slot else ""
    parts = [filled([piece], precision, latex=True)]
    if flat and isinstance(piece, Name):
        parts = [_along_the_line(piece.latex)]
    elif flat and (text := filled([piece], precision)).startswith("["):  # it may break at a comma
        parts = [escapes.text(part) for part in re.split("(?<=, )", text)]
    return r"\allowbreak".join(rf"\textcolor{{{ink}}}{{{x}}}" if ink else x for x in parts)


def _along_the_line(name: str) -> str:
    """A derivative's LaTeX with a slash in place of its fraction."""
    found = _DERIVATIVE.fullmatch(name)
    if not found:
        return name
    top, bottom, route = found.groups()
    return f"{top}/{bottom}" + (rf"\ {route}" if route else "")


def _words(runs: Iterable[cards.Run], precision: int) -> Words:
    words: Words = []
    for piece, role in runs:
        text = printable(filled([piece], precision))
        if isinstance(piece, Name) and piece.typeset:
            text = Tex(text, _along_the_line(piece.latex))
        words.append((text, role or "name"))
    return words


def _side_by_side(lines: list[Statement], size: float, width: float) -> list[Statement]:
    joined: list[Statement] = []
    for line in lines:
        words = [*joined[-1].words, (" " * 8, "name"), *line.words] if joined else []
        if line.shares_row and words and _width(words, size) <= 0.9 * width:
            last = joined.pop()
            latex, flat = rf"{last.latex}\qquad {line.latex}", rf"{last.flat}\qquad {line.flat}"
            line = Statement(words, latex, flat, max(last.extra, line.extra))
        joined.append(line)
    return joined


def height_of(card: Card, width: float, size: float) -> float:
    """What the whole card takes."""
    lines = _side_by_side(card.lines, size, width)
    leading = sum(_leading(row) for line in lines for row in _rows(line.words, size, width))
    return size * (leading + SENTENCE * sum(map(_leading, _sentence_rows(card, size, width))))


def _leading(row: Words) -> float:
    """A name with one script above another, as w⁽¹⁾₁₂ has, makes its row taller."""
    tall = any(isinstance(x, Tex) and "^" in x.latex and "_" in x.latex for x, _ in row)
    return LEADING + 0.3 if tall else LEADING


def _sentence_rows(card: Card, size: float, width: float) -> list[Words]:
    return _rows(card.sentence.words, size * SENTENCE, width) if card.sentence else []


def paragraph(card: Card, width: float, size: float, room: float) -> Paragraph:
    """The card from its top left corner. Lines for which there is no `room` are left out."""
    shown = _side_by_side(card.lines, size, width)
    lines = [_rows(line.words, size, width) for line in shown]
    said = _sentence_rows(card, size, width)
    rows = [row for line in lines for row in line]
    spare = room / size - SENTENCE * sum(map(_leading, said)) + 1e-6
    most = max(sum(used <= spare for used in accumulate(map(_leading, rows))), 2)
    if len(rows) > most:
        whole = sum(count < most for count in accumulate(map(len, lines)))
        more = f"… and {len(rows) - most + 1} more lines"
        rows = [*rows[: most - 1], [(more, "note")]]
        latex = rf"\textcolor{{gw-muted}}{{\ldots\ and {len(lines) - whole} more}}"
        shown = [*shown[:whole], Statement([], latex, latex)] if whole > 1 else shown[:2]
    words, y = [], 0.0
    for some, row_size in (rows, size), (said, size * SENTENCE):
        for row in some:
            words += _placed(row, y + row_size * _leading(row) / 2, row_size)
            y += row_size * _leading(row)
    stacked = size / max((y + size * sum(line.extra for line in shown)) / room, 1) >= LEAST_STACKED
    maths = [line.latex if stacked else line.flat for line in shown]
    maths += [rf"\footnotesize\color{{gw-muted}}{card.sentence.latex}"] if card.sentence else []
    return Paragraph("name", "", 0, 0, width, y, size, words, "\\par\n".join(maths), room)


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
