"""The steps of a walkthrough as slides that project.

Every slide of a deck has the same arrangement: the card is below the circuit or beside it,
whichever lets the circuit be larger. If its numbers would still be too small to read, the slides
follow the active part, beside an overview.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ..layout.picture import Line, Paragraph, Picture, Rect, Shape, Text, printable, text_width
from ..lessons import cards
from ..lessons.model import Equation
from ..lessons.storyboard import Storyboard, is_forward
from ..paint.painters import save_pictures
from .captioning import Card, card_of, heading_of, height_of, paragraph
from .window import clipped, overview, window_on

HEIGHT = 720.0  # pixels. A projector's 1,080 makes everything half as large again.
WIDTHS = {"16:9": 1280.0, "4:3": 960.0}
LEAST_NUMBER = 13.4  # the size of a number, which is then 20 px on that projector
MOST_SLIDES = 300
MARGIN, RULE, GAP, PADDING = 32.0, 58.0, 16.0, 14.0
LARGEST_ZOOM = 2.4
CARD_SIZES = (24.0, 22.0, 20.0, 18.0, 16.0)  # of its font, the best first
LEAST_CARD = 14.0  # for a card that would otherwise lose lines
OVERVIEW = 250.0, 170.0


class Area(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Arrangement(NamedTuple):
    """Where the parts of each slide go. With an `overview`, only a part of the circuit shows."""

    board: Storyboard
    zoom: float
    circuit: Area
    card: Area
    size: float  # of the card's font
    overview: Area | None = None


class Deck:
    """`steps` are numbered from 1, as on the slides. Slides are light unless `theme` is "dark".

    `formula` has the title's equations, if it is a formula.
    """

    def __init__(
        self,
        board: Storyboard,
        title: str,
        theme: str,
        steps: Iterable[int] | None = None,
        aspect: str = "16:9",
        formula: Sequence[Equation] = (),
    ) -> None:
        if aspect not in WIDTHS:
            raise ValueError(f'aspect is "16:9" or "4:3"; got {aspect!r}')
        self.board, self.title, self.width = board, printable(title), WIDTHS[aspect]
        self.theme = "dark" if theme == "dark" else "light"
        self.steps, self.formula = _chosen(steps, len(board.steps)), formula
        self._heights: dict[tuple[float, float], list[float]] = {}

    def save(self, path: str | os.PathLike[str], others: Mapping[str, Callable[[], str]]) -> Path:
        options = {"scale": 1080 / HEIGHT, "numbered": True}
        return save_pictures(
            path, lambda _: self.slides(), self.title, self.theme, others, **options
        )

    def slides(self) -> list[Picture]:
        if len(self.steps) > MOST_SLIDES:
            raise ValueError(
                f"a deck has at most {MOST_SLIDES} slides, and this one {len(self.steps):,}; pick "
                "some with steps=range(1, 40), close groups with close=, or save the page as .html"
            )
        return [self._slide(index) for index in self.steps]

    @cached_property
    def _cards(self) -> dict[int, Card]:
        return {at: card_of(self.board.steps[at], self.board.look.precision) for at in self.steps}

    @cached_property
    def _arrangement(self) -> Arrangement:
        boards = [self.board.relaid(wrap=False)]
        best = max((self._arranged(boards[0], beside) for beside in (False, True)), key=_merit)
        if best.zoom < 1.3:
            wrapped = self.board.relaid(wrap=True)
            best = max(best, *(self._arranged(wrapped, x) for x in (False, True)), key=_merit)
        if best.zoom >= _least_zoom(best.board):
            return best
        picture = boards[0].picture
        return self._arranged(boards[0], picture.width < 2.5 * picture.height, follows=True)

    def _arranged(self, board: Storyboard, beside: bool, follows: bool = False) -> Arrangement:
        body = Area(MARGIN, RULE + GAP, self.width - 2 * MARGIN, HEIGHT - RULE - GAP - MARGIN)
        small = None
        if beside:
            width = 0.36 * body.width
            circuit = body._replace(width=body.width - width - GAP)
            card = body._replace(x=body.x + body.width - width, width=width)
            if follows:
                small = card._replace(height=OVERVIEW[1])
                card = card._replace(
                    y=card.y + small.height + GAP, height=card.height - small.height - GAP
                )
            size, _ = self._fitted(card.width, card.height)
        else:
            width = body.width - (OVERVIEW[0] + GAP if follows else 0)
            # The card may have all that the circuit does not need.
            needed = board.picture.height * min(body.width / board.picture.width, LARGEST_ZOOM)
            spare = 0.0 if follows else body.height - needed - GAP
            size, height = self._fitted(width, max(0.38 * body.height, spare))
            whole = self._card_heights(width, LEAST_CARD)[-1]  # no line is left out
            height = max(height, min(0.85 * spare, 0.45 * body.height), min(whole, body.height / 2))
            circuit = body._replace(height=body.height - height - GAP)
            card = Area(body.x, body.y + circuit.height + GAP, width, height)
            small = card._replace(x=card.x + width + GAP, width=OVERVIEW[0]) if follows else None
        picture = board.picture
        fits = circuit.width / picture.width, circuit.height / picture.height
        zoom = min(*fits, LARGEST_ZOOM)
        if follows:  # a little more than the least, unless that would just cut off one side
            least = _least_zoom(board)
            zoom = min([1.1 * least, *(fit for fit in fits if fit >= least)])
        return Arrangement(board, zoom, circuit, card, size, small)

    def _fitted(self, width: float, room: float) -> tuple[float, float]:
        """The largest font in which most cards fit, and the height of the card's place.

        That is also enough, if there is `room`, for the longest card in a smaller font.
        """
        longest = min(self._card_heights(width, CARD_SIZES[-2])[-1], room)
        for size in CARD_SIZES:
            heights = self._card_heights(width, size)
            if (usual := heights[len(heights) * 4 // 5]) <= room:
                return size, max(usual, longest)
        return CARD_SIZES[-1], room

    def _card_heights(self, width: float, size: float) -> list[float]:
        """In order, with their padding. The list of inputs may be cut short, so it is left out."""
        if (width, size) not in self._heights:
            steps = [at for at in self.steps if self.board.steps[at].kind != "inputs"] or self.steps
            heights = (height_of(self._cards[at], width - 3 * PADDING, size) for at in steps)
            self._heights[width, size] = sorted(height + 2 * PADDING for height in heights)
        return self._heights[width, size]

    @cached_property
    def _title(self) -> Paragraph:
        """The same on every slide. One that is too long for small type loses its end."""
        count = len(self.board.steps)
        room = self.width - 2 * MARGIN - text_width(f"Backward pass · {count} of {count}", 18) - 30
        title = self.title
        while text_width(title, 16) > room:
            title = f"{title[: len(title) * 9 // 10 - 1]}…"
        size = min(26, room / max(text_width(title, 1), 1) - 0.3)
        card = heading_of(self.formula if self.formula and title == self.title else title)
        words = paragraph(card, 1e4, size, 1e4)
        return words.moved(MARGIN, 32 - words.height / 2)

    def _slide(self, index: int) -> Picture:
        step, count = self.board.steps[index], len(self.board.steps)
        place = f"{cards.phase(step, self.board.circuit)} · {index + 1} of {count}"
        ink, inside = "value" if is_forward(step) else "gradient", self.width - 2 * MARGIN
        heading: list[Shape] = [
            self._title,
            Text(ink, "", place, self.width - MARGIN, 33, 18, "end"),
            Rect("note", "", MARGIN, RULE - 2, inside, 2, opacity=0.25),
            Rect(ink, "", MARGIN, RULE - 2, inside * (index + 1) / count, 2),
        ]
        heading = [shape.but(classes=("heading",)) for shape in heading]
        shapes = [*heading, *self._circuit(index), *self._card(index)]
        description = printable(" ".join(str(step).split()))
        return Picture(self.width, HEIGHT, shapes, f"{self.title}: {place}", description)

    def _card(self, index: int) -> list[Shape]:
        """In a box that is just as tall. A long card is set smaller before it loses lines."""
        area, card = self._arrangement.card, self._cards[index]
        width, room = area.width - 3 * PADDING, area.height - 2 * PADDING
        sizes = [
            size for size in (*CARD_SIZES, LEAST_CARD) if size <= max(self._arrangement.size, 20)
        ]
        size = next((x for x in sizes if height_of(card, width, x) <= room + 0.1), 16.0)
        words = paragraph(card, width, size, room)
        box = Rect("box", "", area.x, area.y, area.width, words.height + 2 * PADDING, 10)
        return [box.but(classes=("card",)), words.moved(area.x + 1.5 * PADDING, area.y + PADDING)]

    def _circuit(self, index: int) -> list[Shape]:
        board, zoom, area, _, _, small = self._arrangement
        picture, frame = board.picture, board.frame(index)
        lit = _active(board, index) if small else []
        window = window_on(picture, (x.bounds for x in lit), area.width / zoom, area.height / zoom)
        corner = area.x - zoom * window[0], area.y - zoom * window[1]
        seen = clipped(frame.shapes, window) if small else frame.shapes
        shapes = [shape.scaled(zoom).moved(*corner) for shape in seen]
        if small:
            tiny, x, y, drawn = self._overview
            left, top = max(window[0], 0), max(window[1], 0)
            size = min(window[2], picture.width) - left, min(window[3], picture.height) - top
            mark = Rect("upstream", "", left, top, *size, opacity=0.22).scaled(tiny).moved(x, y)
            shapes += [Rect("box", "", *area, 6, classes=("outline",)), *drawn, mark]
        return shapes

    @cached_property
    def _overview(self) -> tuple[float, float, float, list[Shape]]:
        """Its zoom, its corner and its shapes."""
        area, picture = self._arrangement.overview, self._arrangement.board.picture
        assert area is not None
        zoom = min(area.width / picture.width, area.height / picture.height)
        x = area.x + (area.width - zoom * picture.width) / 2
        y = area.y + max(min(area.height, OVERVIEW[1]) - zoom * picture.height, 0) / 2
        return zoom, x, y, [shape.moved(x, y) for shape in overview(picture, zoom)]


def _active(board: Storyboard, index: int) -> list[Shape]:
    """What a slide should show, the most needed first: the gate, each number with the name of its
    wire, and the lines."""
    shapes = board.picture.shapes
    lit = [shapes[at] for at in board.lit(board.steps[index])]
    words: list[Shape] = []
    for id, numbers in groupby((x for x in lit if isinstance(x, Text)), lambda x: x.of):
        words += [*numbers, *(shapes[at] for at in board.showing("name", id))]
    wires = [x for x in lit if isinstance(x, Line)]
    names = [shapes[at] for x in wires for at in board.showing("name", x.data.get("wire", x.of))]
    frames = [x for x in lit if isinstance(x, Rect)]
    frames.sort(key=lambda x: x.role != "gate")
    return [*frames[:1], *words, *frames[1:], *names, *wires]


def _chosen(steps: Iterable[int] | None, count: int) -> list[int]:
    """Their places in the list of steps."""
    if steps is None:
        return list(range(count))
    numbers = [steps] if isinstance(steps, int) else steps
    ends = (*numbers[:1], *numbers[-1:]) if isinstance(numbers, range) else (numbers := [*numbers])
    if not ends or not all(isinstance(x, int) and 1 <= x <= count for x in ends):
        raise ValueError(f"steps are numbers from 1 to {count}, as in range(1, 4); got {steps!r}")
    return [number - 1 for number in numbers]


def _least_zoom(board: Storyboard) -> float:
    shapes = (board.picture.shapes[at] for at in board.numbers)
    return LEAST_NUMBER / min((x.size for x in shapes if isinstance(x, Text)), default=14.0)


def _merit(arrangement: Arrangement) -> tuple[bool, float]:
    """Readable numbers come first. Past a point, a larger circuit matters less than large words."""
    readable = arrangement.zoom >= _least_zoom(arrangement.board)
    return readable, min(arrangement.zoom, 1.7) * arrangement.size**0.5
