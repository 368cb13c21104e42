"""Where things go, within one box.

Cells stand in columns, and wires bend only in the channels between columns, where nothing is
written. Each cell hangs from one of its readers, which makes the circuit a tree. A tree is packed
with its operands in order and no crossings; only the remaining branches of forks may cross.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from itertools import count, cycle, islice
from operator import attrgetter

from .grid import CHANNEL, Cell, Link, connect, fan
from .packing import centre_forks, pack, slide_outputs

EFFORT = 10_000  # cells placed in the search for fewer crossings
MEASURED = 800  # cells times branches of forks, up to which the search also weighs bends
CROSSING, BEND = 80, 40  # the cost of two wires that cross, and of a bend in a long wire
MOST_PASSES = 200_000  # columns that wires run past, in all


def arrange(end: Cell) -> tuple[list[list[Cell]], list[tuple[float, float]]]:
    """Place all that leads to `end`. Gives the columns, last first, and the span of each."""
    cells = _rank(end)
    columns: list[list[Cell]] = [[] for _ in range(1 + max(map(attrgetter("rank"), cells)))]
    for cell in [*cells, *_carry(cells)]:
        columns[cell.rank].append(cell)
        if len(cell.fed) > 1:
            cell.fed.sort(key=attrgetter("into"))
    _hang(columns)
    _untangle(columns)
    centre_forks(columns)
    for cell in filter(attrgetter("play"), cells):
        slide_outputs(cell)
    spans, x = [], 0.0
    for column in reversed(columns):
        x += max([0.0] + [_channel(link) for cell in column for link in cell.fed])
        length = max([cell.length + (_clear(cell) if cell.kind == "box" else 0) for cell in column])
        spans.append((x, x + length))
        x += length
    return columns, spans[::-1]


def _clear(box: Cell) -> float:
    """Room after a box, so that no dot, bend or gate touches its frame."""
    if all(link.target.kind == "end" for link in box.feeds):
        return 0.0
    return 12.0 if len(box.feeds) > len(box.outs) else 8.0


def _channel(link: Link) -> float:
    """The room between two columns that a link needs to bend in."""
    start, end = link.ends()
    drop = abs(end - start)
    if link.target.radius:
        return fan(drop) if len(link.target.fed) > 1 else 0.0
    return 0.0 if drop < 0.01 else min(CHANNEL + 8 + 0.2 * drop, 80.0)


def _rank(end: Cell) -> list[Cell]:
    """Put each cell as late as it can be, but line up the boxes: they make a column wide.

    Gives the cells, each after its readers. A cell's stage counts the boxes that come after it.
    """
    cells, waiting, stage = [end], {}, {end: 0}
    stages: dict[int, list[Cell]] = defaultdict(list)
    for cell in cells:
        earlier = stage[cell] + (cell.kind == "box")
        for link in cell.fed:
            source = link.source
            if stage.get(source, -1) < earlier:
                stage[source] = earlier
            waiting[source] = left = waiting.get(source, len(source.feeds)) - 1
            if not left:
                cells.append(source)
                stages[stage[source]].append(source)
    for _, members in sorted(stages.items()):
        for cell in members:
            for link in cell.feeds:
                if cell.rank <= link.target.rank:
                    cell.rank = link.target.rank + 1
        boxes = [cell for cell in members if cell.kind == "box"]
        shared = max((box.rank for box in boxes), default=0)
        for box in boxes:
            box.rank = shared
    if entries := [cell for cell in cells if cell.kind == "entry"]:
        first = 1 + max(cell.rank for cell in cells if cell.kind != "entry")
        for cell in entries:
            cell.rank = first
    return cells


def _carry(cells: list[Cell]) -> list[Cell]:
    """Give a wire a cell in each column that it passes. Its branches leave as late as they can."""
    long = [link for cell in cells for link in cell.feeds if cell.rank - link.target.rank > 1]
    lengths: dict[tuple[Cell, int], int] = defaultdict(int)
    for link in long:
        wire = link.source, link.out
        lengths[wire] = max(lengths[wire], link.source.rank - link.target.rank - 1)
    if sum(lengths.values()) > MOST_PASSES:
        raise ValueError(
            f"too many long wires for one picture: they pass over {MOST_PASSES:,} columns in all; "
            "leave out open= and the graph folds by itself"
        )
    passing = []
    for cell in dict.fromkeys(link.source for link in long):
        links, cell.feeds = cell.feeds, []
        lines: dict[int, list[tuple[Cell, int]]] = {}
        for link in links:
            line = lines.setdefault(link.out, [(cell, link.out)])
            while len(line) < cell.rank - link.target.rank:
                room = cell.room[link.out] if len(line) <= 2 and cell.room else (7.0, 7.0)
                passing.append(Cell("pass", None, 0.0, *room))
                passing[-1].rank = cell.rank - len(line)
                connect(*line[-1], passing[-1])
                line.append((passing[-1], 0))
            link.source, link.out = line[cell.rank - link.target.rank - 1]
            link.source.feeds.append(link)
    return passing


def _hang(columns: list[list[Cell]]) -> None:
    """A first choice: a wire that goes on stays straight, and a fork faces its middle branch."""
    order = columns[0]
    for column in columns[1:]:
        links = [link for cell in order for link in cell.fed]  # from top to bottom
        leaving: dict[Cell, list[Link]] = defaultdict(list)
        for link in links:
            leaving[link.source].append(link)
        for cell in column:
            cell.hangs = cell.feeds[0] if len(cell.feeds) == 1 else _straightest(leaving[cell])
        order = [link.source for link in links if link.source.hangs is link]


def _straightest(links: list[Link]) -> Link:
    onward = [link for link in links if link.target.kind == "pass" and len(link.source.outs) == 1]
    onward = [link for link in links if link.in_spine] or onward
    return onward[0] if onward else links[(len(links) - 1) // 2]


def _untangle(columns: list[list[Cell]]) -> None:
    """Hang each fork from each of its branches in turn, keep what looks best, and pack that.

    Crossings can be counted from the order of the cells alone, which is quick. Only a small
    circuit is also packed at each try, to measure how far its wires bend.
    """
    forks = [cell for column in columns for cell in column if len(cell.feeds) > 1]
    free = [fork for fork in forks if not any(link.in_spine for link in fork.feeds)]
    choices, cells = [link for fork in free for link in fork.feeds], sum(map(len, columns))
    tries = EFFORT // cells
    if not choices or tries <= len(choices) / 2:
        pack(columns)
        return
    measured = cells * len(choices) <= MEASURED
    tangle = packed = _Tangle(columns)
    best = tangle.cost + (_bends(columns) if measured else 0)
    beaten: set[Link] = set()  # tried since the last change, and no better
    for link in islice(cycle(choices), 2 * tries):
        fork, before = link.source, link.source.hangs
        if len(beaten) == len(choices) - len(free):
            break
        if link is before or link in beaten:
            continue
        fork.hangs = link
        other = tangle.recounted(fork.rank)
        cost = other.cost
        if measured and cost < best - 1:
            cost, packed = cost + _bends(columns), other
        if cost < best - 1:
            tangle, best = other, cost
            beaten = {x for x in [*beaten, before] if x and x.source is fork}
        else:
            fork.hangs = before
            beaten.add(link)
    if not (measured and packed is tangle):
        pack(columns)


class _Tangle:
    """The order of the cells in each column, and what the wires that leave it cost."""

    def __init__(
        self, columns: list[list[Cell]], known: _Tangle | None = None, start: int = 1
    ) -> None:
        self.columns = columns
        self.orders = known.orders[:start] if known else [columns[0]]
        self.costs = known.costs[:start] if known else [0]
        for rank in range(start, len(columns)):
            links = [link for cell in self.orders[-1] for link in cell.fed]
            order = [link.source for link in links if link.source.hangs is link]
            self.orders.append(order)
            self.costs.append(0 if len(order) == len(links) else _crossed(order, links))
            if known and order == known.orders[rank]:  # then so are all the columns after it
                self.orders += known.orders[rank + 1 :]
                self.costs += known.costs[rank + 1 :]
                break
        self.cost = sum(self.costs)

    def recounted(self, rank: int) -> _Tangle:
        """The same, once a cell of that column hangs from another link."""
        return _Tangle(self.columns, self, rank)


def _crossed(order: list[Cell], links: list[Link]) -> int:
    """`links` are in the order of their ends, and `order` is that of their sources."""
    place, cost = dict(zip(order, count())), 0
    above: list[tuple[int, int]] = []  # where the wires that end above this one start
    for link in links:
        start = place[link.source], link.out
        at = bisect(above, start)
        cost += CROSSING * (len(above) - at)
        above.insert(at, start)
        if link.target.kind == "pass" and link is not link.source.hangs:
            cost += BEND
    return cost


def _bends(columns: list[list[Cell]]) -> float:
    """Pack the cells, and give what the height of the bends costs, and that of the whole."""
    pack(columns)
    ends = [link.ends() for column in columns for cell in column for link in cell.fed]
    ys = [cell.y for column in columns for cell in column]
    drop = sum([abs(end - start) for start, end in ends])
    return 0.2 * drop + 0.3 * (max(ys) - min(ys))
