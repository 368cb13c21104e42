"""Where things go, within one box.

Cells stand in columns, and wires bend only in the channels between columns, where nothing is
written. Each cell hangs from one of its readers, which makes the circuit a tree. A tree is packed
with its operands in order and no crossings; only the remaining branches of forks may cross.

`x` runs along the flow and `y` across it, whichever way the picture is turned in the end.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

GAP = 9.0  # between cells of a column
CHANNEL = 14.0  # between columns, at least
EFFORT = 20_000  # cells placed in the search for fewer crossings


@dataclass(eq=False, repr=False)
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

    def ends(self) -> tuple[float, float]:
        start = self.source.y + self.source.outs[self.out]
        if self.target.kind == "end":  # a wire leaves its box wherever it happens to be
            return start, start
        return start, self.target.y + self.target.ins[self.into]


def connect(source: Cell, out: int, target: Cell, into: int = 0) -> None:
    link = Link(source, out, target, into)
    source.feeds.append(link)
    target.fed.append(link)


def arrange(end: Cell) -> tuple[list[list[Cell]], list[tuple[float, float]]]:
    """Place all that leads to `end`. Gives the columns, last first, and the span of each."""
    cells = _rank(end)
    columns: list[list[Cell]] = [[] for _ in range(1 + max(cell.rank for cell in cells))]
    for cell in [*cells, *_carry(cells)]:
        columns[cell.rank].append(cell)
    for column in columns:
        for cell in column:
            cell.fed.sort(key=lambda link: link.into)
    _hang(columns)
    _untangle(columns)
    _centre_forks(columns)
    for cell in cells:
        _slide_outputs(cell)
    spans, x = [], 0.0
    for column in reversed(columns):
        x += max((_channel(link) for cell in column for link in cell.fed), default=0.0)
        spans.append((x, x + max(cell.length + _clear(cell) for cell in column)))
        x = spans[-1][1]
    return columns, spans[::-1]


def _clear(cell: Cell) -> float:
    """Room after a box, so that no dot, bend or gate touches its frame."""
    if cell.kind != "box" or all(link.target.kind == "end" for link in cell.feeds):
        return 0.0
    return 12.0 if len(cell.feeds) > len(cell.outs) else 8.0


def _channel(link: Link) -> float:
    start, end = link.ends()
    drop = abs(end - start)
    if link.target.radius:
        return _fan(drop) if len(link.target.fed) > 1 else 0.0
    return 0.0 if drop < 0.01 else min(CHANNEL + 8 + 0.2 * drop, 80.0)


def _fan(drop: float) -> float:
    return min(CHANNEL + 0.15 * max(drop - 24, 0), 60.0)


def _rank(end: Cell) -> list[Cell]:
    """Put each cell as late as it can be, but line up the boxes: they make a column wide."""
    cells, waiting, stage = [end], {}, {end: 0}
    for cell in cells:
        for source, *_ in cell.fed:
            stage[source] = max(stage.get(source, 0), stage[cell] + (cell.kind == "box"))
            waiting[source] = waiting.get(source, len(source.feeds)) - 1
            if not waiting[source]:
                cells.append(source)
    stages: dict[int, list[Cell]] = defaultdict(list)
    for cell in cells[1:]:
        stages[stage[cell]].append(cell)
    for _, members in sorted(stages.items()):
        for cell in members:
            cell.rank = 1 + max(link.target.rank for link in cell.feeds)
        boxes = [cell for cell in members if cell.kind == "box"]
        shared = max((box.rank for box in boxes), default=0)
        for box in boxes:
            box.rank = shared
    first = 1 + max(cell.rank for cell in cells if cell.kind != "entry")
    for cell in cells:
        cell.rank = first if cell.kind == "entry" else cell.rank
    return cells


def _carry(cells: list[Cell]) -> list[Cell]:
    """Give a wire a cell in each column that it passes. Its branches leave as late as they can."""
    passing = []
    for cell in cells:
        links, cell.feeds = cell.feeds, []
        lines: dict[int, list[tuple[Cell, int]]] = {}
        for link in links:
            line = lines.setdefault(link.out, [(cell, link.out)])
            while len(line) < cell.rank - link.target.rank:
                room = cell.room[link.out] if len(line) <= 2 and len(cell.room) > 1 else (7.0, 7.0)
                passing.append(Cell("pass", None, 0.0, *room, rank=cell.rank - len(line)))
                connect(*line[-1], passing[-1])
                line.append((passing[-1], 0))
            link.target.fed.remove(link)
            connect(*line[cell.rank - link.target.rank - 1], link.target, link.into)
    return passing


def _hang(columns: list[list[Cell]]) -> None:
    """A first choice: a wire that goes on stays straight, and a fork faces its middle branch."""
    place = {columns[0][0]: 0}
    for column in columns[1:]:
        for cell in column:
            links = sorted(cell.feeds, key=lambda link: (place[link.target], link.into))
            onward = [link for link in links if link.target.kind == "pass" and len(cell.outs) == 1]
            onward = [link for link in links if _in_spine(link)] or onward
            cell.hangs = onward[0] if onward else links[(len(links) - 1) // 2]
        keys = {cell: (place[link.target], link.into) for cell in column if (link := cell.hangs)}
        place |= {cell: at for at, cell in enumerate(sorted(column, key=keys.__getitem__))}


def _in_spine(link: Link) -> bool:
    return link.source.spine and link.target.spine


def _untangle(columns: list[list[Cell]]) -> None:
    """Hang each fork from each of its branches in turn, and keep what looks best."""
    forks = [cell for column in columns for cell in column if len(cell.feeds) > 1]
    forks = [cell for cell in forks if not any(map(_in_spine, cell.feeds))]
    tries = EFFORT // sum(map(len, columns)) if forks else 0
    best = _cost(columns) if tries > len(forks) / 2 else 0.0
    improved = best > 0
    while improved:
        improved = False
        for cell, link in [(fork, link) for fork in forks for link in fork.feeds]:
            if tries and link is not cell.hangs:
                tries -= 1
                before, cell.hangs = cell.hangs, link
                cost = _cost(columns)
                if cost < best - 1:
                    best, improved = cost, True
                else:
                    cell.hangs = before
    _pack(columns)


def _cost(columns: list[list[Cell]]) -> float:
    _pack(columns)
    cost = 0.0
    for column in columns[1:]:
        links = [link for cell in column for link in cell.feeds]
        ends = [(*link.ends(), link is link.source.hangs) for link in links]
        for link, (start, end, in_tree) in zip(links, ends):
            cost += abs(end - start) * 0.2
            if not in_tree:
                cost += 40 * (link.target.kind == "pass")  # a long wire looks best straight
                crossed = [(start - a) * (end - b) < 0 and 1 + other for a, b, other in ends]
                cost += 40 * sum(crossed)  # two loose branches are each counted from the other
    ys = [cell.y for column in columns for cell in column]
    return cost + 0.3 * (max(ys) - min(ys))


@dataclass
class _Outline:
    """The top and bottom of a subtree in each of its columns, farthest first, less `shift`."""

    spans: list[tuple[float, float]] = field(default_factory=list)
    shift: float = 0.0

    def copy(self, lower: float) -> _Outline:
        return _Outline([*self.spans], self.shift + lower)

    def clearance(self, below: _Outline) -> float:
        """How far down `below` must move to clear this one."""
        pairs = zip(reversed(self.spans), reversed(below.spans))
        return max(upper[1] - lower[0] for upper, lower in pairs) + self.shift - below.shift + GAP

    def joined(self, other: _Outline) -> _Outline:
        deep, shallow = (self, other) if len(self.spans) >= len(other.spans) else (other, self)
        by = shallow.shift - deep.shift
        for at, (top, bottom) in enumerate(shallow.spans, len(deep.spans) - len(shallow.spans)):
            known = deep.spans[at]
            deep.spans[at] = min(known[0], top + by), max(known[1], bottom + by)
        return deep


def _pack(columns: list[list[Cell]]) -> None:
    """Stack each cell's subtrees as closely as their outlines allow, and centre it on them."""
    outlines: dict[Cell, _Outline] = {}
    for column in reversed(columns):
        for cell in column:
            links = [link for link in cell.fed if link.source.hangs is link]
            outline = _gather(cell, links, [outlines.pop(link.source) for link in links])
            outline.spans.append((-cell.reach[0] - outline.shift, cell.reach[1] - outline.shift))
            outlines[cell] = outline
    columns[0][0].y = 0.0
    for column in columns[1:]:
        for cell in column:
            cell.y += cell.hangs.target.y if cell.hangs else 0.0


def _gather(cell: Cell, links: list[Link], outlines: list[_Outline]) -> _Outline:
    """Set each source's `y` relative to `cell`, and give their joint outline."""
    cell.reach = cell.before, cell.after
    if not links:
        return _Outline()
    if len(links) == 1:
        source, out, _, into = links[0]
        source.y = cell.ins[into] - source.outs[out]
        outlines[0].shift += source.y
        return outlines[0]
    for link, outline in zip(links, outlines):
        outline.shift -= link.source.outs[link.out]
    ys, packed = [0.0], outlines[0].copy(0.0)  # where the wires run when packed tight
    for outline in outlines[1:]:
        ys.append(max(packed.clearance(outline), ys[-1] + 2 * cell.radius))
        packed = packed.joined(outline.copy(ys[-1]))
    if cell.radius:
        middle = ys[-1] / 2
        nearest = min(ys, key=lambda y: abs(y - middle))
        middle = nearest if len(ys) > 2 and abs(nearest - middle) <= 0.2 * ys[-1] else middle
        middle = next((y for y, link in zip(ys, links) if link.into == cell.level), middle)
        ys = [y - middle for y in ys]
        # The wires that fan in cut the corners of this column.
        up, down = (y * cell.radius / (cell.radius + _fan(y)) for y in (-ys[0], ys[-1]))
        cell.reach = max(cell.before, up), max(cell.after, down)
    elif cell.kind != "end":
        wanted = [cell.ins[link.into] - y for link, y in zip(links, ys)]
        if spine := [at for at, link in enumerate(links) if _in_spine(link)]:  # the rest give way
            at, fixed = spine[0], wanted[spine[0]]
            wanted = [(min if other < at else max)(y, fixed) for other, y in enumerate(wanted)]
        ys = [y + more for y, more in zip(ys, _rising(wanted))]
    for link, outline, y in zip(links, outlines, ys):
        link.source.y = y - link.source.outs[link.out]
        outline.shift += y
    return reduce(_Outline.joined, outlines)


def _rising(wanted: list[float]) -> list[float]:
    """The rising sequence nearest to `wanted`. Medians leave some wires exactly straight."""
    pools: list[list[float]] = []
    for number in wanted:
        pools.append([number])
        while len(pools) > 1 and _median(pools[-2]) > _median(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return [_median(pool) for pool in pools for _ in pool]


def _median(numbers: list[float]) -> float:
    return sorted(numbers)[len(numbers) // 2]


def _slide_outputs(cell: Cell) -> None:
    """Move outputs apart until they are level with their readers, where there is room."""
    if cell.play is None:
        return
    outs, gaps = cell.outs, [b - a for a, b in zip(cell.outs, cell.outs[1:])]
    wanted = {link.out: link.ends()[1] - cell.y for link in cell.feeds}
    for at in [*range(len(outs)), *reversed(range(len(outs)))]:
        low = outs[at - 1] + gaps[at - 1] if at else cell.play[0]
        high = outs[at + 1] - gaps[at] if at < len(gaps) else cell.play[1]
        outs[at] = min(max(wanted[at], low), high)


def _centre_forks(columns: list[list[Cell]]) -> None:
    """Move a two-way fork, and all that hangs from it, halfway between its branches if free."""
    above, below = {}, {}
    for column in columns:
        column.sort(key=lambda cell: cell.y)
        above |= dict(zip(column[1:], column))
        below |= dict(zip(column, column[1:]))
    for fork in (cell for column in columns for cell in column):
        if len(fork.outs) > 1 or len(fork.feeds) != 2:
            continue
        if any(link.target.kind == "pass" or _in_spine(link) for link in fork.feeds):
            continue
        by = sum(end - start for start, end in map(Link.ends, fork.feeds)) / 2
        tree = [fork]
        for cell in tree:
            tree += [link.source for link in cell.fed if link.source.hangs is link]
        moving = set(tree)
        pairs = [(cell, below.get(cell)) if by > 0 else (above.get(cell), cell) for cell in tree]
        if all(
            upper.y + upper.reach[1] + GAP + abs(by) <= lower.y - lower.reach[0] + 0.01
            for upper, lower in pairs
            if upper and lower and not (upper in moving and lower in moving)
        ):
            for cell in tree:
                cell.y += by
