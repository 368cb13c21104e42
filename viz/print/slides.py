"""The steps as slides: the circuit above, the card below, and everything in the same place."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from ...nn.atomic import atomic_write
from ..layout.picture import Picture, Rect, Shape, Text, printable, text_width
from ..layout.wrapping import WIDEST
from ..lessons import cards
from ..lessons.model import Step, filled
from ..lessons.storyboard import Storyboard, is_forward
from ..paint import pages as printing
from ..paint.svg import to_svg

MARGIN, NARROWEST = 28.0, 760.0
USUAL_WIDTH = 1_150  # on a wider slide the words grow, so that they project at the same size
WORDS_HEIGHT = 300  # of the heading and a usual card
MOST_SHAPES = {"SVG": 1_000_000, "painted": 30_000}  # in all frames together

Words = list[tuple[str, str]]  # texts, each with the role that colours it


class Deck:
    def __init__(self, board: Storyboard, title: str, theme: str) -> None:
        if board.picture.width > WIDEST:
            board = min(board, Storyboard(board.circuit, board.look, wrap=True), key=_screen_width)
        self.board, self.title, self.theme = board, title, theme
        self.width = max(board.picture.width + 2 * MARGIN, NARROWEST)
        self.width = max(self.width, text_width(title, 17) + 2 * MARGIN + 190)
        self.zoom = max(self.width / USUAL_WIDTH, 1.0)

    def frames(self, kind: str) -> Iterator[Picture]:
        count = len(self.board.steps)
        if count * len(self.board.picture.shapes) > MOST_SHAPES[kind]:
            raise ValueError(
                f"{count} steps of a circuit this large are too many to save as {kind} frames; "
                "save the page as .html, close groups with close=, or walk through a part"
            )
        return map(self._frame, range(count))

    def pdf(self) -> bytes:
        return printing.pdf(self.frames("painted"), self.title, self.theme)

    def gif(self) -> bytes:
        seconds = [1.3 if step.kind == "forward" else 3.0 for step in self.board.steps]
        return printing.gif(self.frames("painted"), seconds, self.theme)

    def save_frames(self, path: Path) -> Path:
        """All are made before any is written, so a failure leaves earlier files as they were."""
        if path.suffix.lower() == ".svg":
            files = [to_svg(frame, self.theme).encode() for frame in self.frames("SVG")]
        else:
            files = [printing.png(frame, self.theme) for frame in self.frames("painted")]
        digits = max(len(str(len(files))), 2)
        paths = [path.with_stem(f"{path.stem}-{n + 1:0{digits}}") for n in range(len(files))]
        for numbered, content in zip(paths, files):
            atomic_write(numbered, content)
        return paths[0]

    @cached_property
    def _cards(self) -> list[tuple[list[Shape], float]]:
        return [self._card(step) for step in self.board.steps]

    @property
    def _title_size(self) -> float:
        room = self.width - 2 * MARGIN - 190 * self.zoom
        return min(17 * self.zoom, room / text_width(self.title, 1))

    def _frame(self, index: int) -> Picture:
        circuit, step, width = self.board.frame(index), self.board.steps[index], self.width
        zoom, tallest = self.zoom, max(height for _, height in self._cards)
        rule = 46 * zoom
        top = rule + 24 + circuit.height
        count, inside = len(self.board.steps), width - 2 * MARGIN
        place = f"{cards.phase(step)} · {index + 1} of {count}"
        ink = "value" if is_forward(step) else "gradient"
        shapes: list[Shape] = [
            Text("name", "", self.title, MARGIN, 27 * zoom, self._title_size, "start"),
            Text(ink, "", place, width - MARGIN, 27 * zoom, 14 * zoom, "end"),
            Rect("note", "", MARGIN, rule, inside, 2, opacity=0.25),
            Rect(ink, "", MARGIN, rule, inside * (index + 1) / count, 2),
            *(shape.moved((width - circuit.width) / 2, rule + 14) for shape in circuit.shapes),
            Rect("box", "", MARGIN, top, inside, tallest, 10),
            *(shape.moved(MARGIN + 20, top) for shape in self._cards[index][0]),
        ]
        size = math.ceil(width), math.ceil(top + tallest + MARGIN)
        return Picture(
            *size, shapes, f"{self.title}: {place}", printable(" ".join(str(step).split()))
        )

    def _card(self, step: Step) -> tuple[list[Shape], float]:
        """The shapes of a card from its top left corner, and its height."""
        rows: list[tuple[Words, float]] = []
        if step.kind != "forward":  # there the one line starts with the title
            rows.append((self._words(cards.runs(step.title.pieces(), step)), 18))
        lines = []
        for line in step.lines:
            sides = [self._words(side) for side in cards.sides(line, step)]
            texts = ["".join(text for text, _ in side) for side in sides]
            kept = [side for at, side in enumerate(sides) if not at or texts[at] != texts[at - 1]]
            words = [word for side in kept for word in [(f" {line.sign} ", "name"), *side]][1:]
            lines.append(words + [(f"    {line.note}", "note")] * bool(line.note))
        if step.kind == "inputs":
            lines = [[word for words in lines for word in [*words, ("      ", "name")]]]
        rows += [(words, 18) for words in lines]
        said = self._words(cards.runs(step.sentence.pieces(), step))
        rows += [([(text, role.replace("name", "note")) for text, role in said], 15)] * bool(said)
        shapes, y = [], 12.0
        for words, size in rows:
            for row in _wrapped(words, size * self.zoom, self.width - 2 * MARGIN - 40):
                shapes += _written(row, y + 14 * self.zoom, size * self.zoom)
                y += 28 * self.zoom
        return shapes, y + 12

    def _words(self, runs: Sequence[cards.Run]) -> Words:
        precision = self.board.look.precision
        return [(printable(filled([run.piece], precision)), run.tone or "name") for run in runs]


def _screen_width(board: Storyboard) -> float:
    """Of the smallest 16:9 screen that holds the slide."""
    return max(board.picture.width, (board.picture.height + WORDS_HEIGHT) * 16 / 9)


def _wrapped(words: Words, size: float, room: float) -> list[Words]:
    rows: list[Words] = [[]]
    used = 0.0
    for text, role in words:
        for word in re.findall(r"\S{1,40}\s*|\s+", text):
            width = text_width(word, size) + 1
            if used and used + width > room and not word.isspace():
                rows.append([])
                used = 0.0
            row, used = rows[-1], used + width
            if row and row[-1][1] == role:
                word = row.pop()[0] + word
            row.append((word, role))
    return rows


def _written(words: Words, y: float, size: float) -> Iterator[Shape]:
    x = 0.0
    for text, role in words:
        if not text.isspace():
            indent = text_width(text[: len(text) - len(text.lstrip())], size)
            middle = x + indent + text_width(text.strip(), size) / 2  # evens out a font's misfit
            yield Text(role, "", text.strip(), middle, y, size)
        x += text_width(text, size) + 1
