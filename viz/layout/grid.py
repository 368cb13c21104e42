"""What a layout is made of: cells that stand in columns, and the links between them.

`x` runs along the flow and `y` across it, whichever way the picture is turned in the end.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

GAP = 9.0  # between cells of a column
CHANNEL = 14.0  # between columns, at least


@dataclass(eq=False, repr=False, slots=True)
class Cell:
    """A gate, a box or a piece of wire. It reaches `before` and `after` its own line, `y`.

    Wires come in at the offsets `ins` and leave at `outs`. A cell with a `radius` is a round gate
    instead, and its inputs fan in on its centre, which is level with input `level` if one is
    given. A cell with `play` lets its outputs slide between those two offsets. Cells of the
    `spine`, such as time steps, stand in one line. `room` is what each output's label takes.
    """

    kind: str
    thing: Any
    length: float = 0.0
    before: float = 7.0
    after: float = 7.0
    ins: list[float] = field(default_factory=lambda: [0.0])
    outs: list[float] = field(default_factory=lambda: [0.0])
    radius: float = 0.0
    level: int | None = None
    play: tuple[float, float] | None = None
    spine: bool = False
    room: list[tuple[float, float]] = field(default_factory=list)
    feeds: list[Link] = field(default_factory=list)
    fed: list[Link] = field(default_factory=list)
    hangs: Link | None = None
    rank: int = 0  # its column, counted back from the end
    y: float = 0.0
    reach: tuple[float, float] = (0.0, 0.0)  # `before` and `after`, with the wires that fan in


class Link(NamedTuple):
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
