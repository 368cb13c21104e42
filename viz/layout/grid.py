"""What a layout is made of: cells that stand in columns, and the links between them.

`x` runs along the flow and `y` across it, whichever way the picture is turned in the end.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

GAP = 9.0  # between cells of a column
CHANNEL = 14.0  # between columns, at least


@dataclass(eq=False, repr=False, slots=True)
class Cell:
    """A gate, a box or a piece of wire. It reaches `before` and `after` its own line, `y`.

    Wires come in at the offsets `ins` and leave at `outs`. A cell with a `radius` is a round gate
    instead, and its inputs fan in on its centre, which is level with input `level` if one is
    given. A cell with `play` lets its outputs slide between those two offsets. Cells of the
    `spine`, such as time steps, stand in one line. Where there are several outputs, `room` has
    what the label of each takes.
    """

    kind: str
    thing: Any
    length: float = 0.0
    before: float = 7.0
    after: float = 7.0
    ins: Sequence[float] = (0.0,)
    outs: Sequence[float] = (0.0,)
    radius: float = 0.0
    level: int | None = None
    play: tuple[float, float] | None = None
    spine: bool = False
    room: Sequence[tuple[float, float]] = ()
    feeds: list[Link] = field(default_factory=list)  # the links that leave it
    fed: list[Link] = field(default_factory=list)  # those that come in
    hangs: Link | None = None  # the one of `feeds` by which it is placed
    rank: int = 0  # its column, counted back from the end
    y: float = 0.0
    reach: tuple[float, float] = (0.0, 0.0)  # `before` and `after`, with the wires that fan in


@dataclass(eq=False, repr=False, slots=True)
class Link:
    """From output `out` of one cell to input `into` of a cell in the next column."""

    source: Cell
    out: int
    target: Cell
    into: int

    @property
    def in_spine(self) -> bool:
        return self.source.spine and self.target.spine

    def ends(self) -> tuple[float, float]:
        start = self.source.y + self.source.outs[self.out]
        if self.target.kind == "end":  # a wire leaves its box wherever it happens to be
            return start, start
        return start, self.target.y + self.target.ins[self.into]


def connect(source: Cell, out: int, target: Cell, into: int = 0) -> None:
    link = Link(source, out, target, into)
    source.feeds.append(link)
    target.fed.append(link)


def fan(drop: float) -> float:
    """The channel that a wire needs to slant into a round gate from `drop` away."""
    return min(CHANNEL + 0.15 * max(drop - 24, 0), 60.0)
