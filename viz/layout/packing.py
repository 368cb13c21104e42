"""Where each cell stands across the flow, once it is known which reader it hangs from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import attrgetter

from .grid import GAP, Cell, Link, fan


@dataclass(slots=True)
class _Outline:
    """The top and bottom of a subtree in each of its columns, farthest first, less `shift`."""

    spans: list[tuple[float, float]]
    shift: float = 0.0

    def copy(self, lower: float) -> _Outline:
        return _Outline([*self.spans], self.shift + lower)

    def clearance(self, below: _Outline) -> float:
        """How far down `below` must move to clear this one."""
        pairs = zip(reversed(self.spans), reversed(below.spans))
        return max([upper[1] - lower[0] for upper, lower in pairs]) + self.shift - below.shift + GAP

    def joined(self, other: _Outline) -> _Outline:
        deep, shallow = (self, other) if len(self.spans) >= len(other.spans) else (other, self)
        by = shallow.shift - deep.shift
        for at, (top, bottom) in enumerate(shallow.spans, len(deep.spans) - len(shallow.spans)):
            (above, below), top, bottom = deep.spans[at], top + by, bottom + by
            deep.spans[at] = above if above < top else top, below if below > bottom else bottom
        return deep


def pack(columns: list[list[Cell]]) -> None:
    """Stack each cell's subtrees as closely as their outlines allow, and centre it on them."""
    outlines: dict[Cell, _Outline] = {}
    for column in reversed(columns):
        for cell in column:
            fed, cell.reach = cell.fed, (cell.before, cell.after)
            if len(fed) > 1:
                fed = [link for link in fed if link.source.hangs is link]
            if len(fed) > 1:
                outline = _gather(cell, fed, [outlines[link.source] for link in fed])
            elif fed and fed[0].source.hangs is fed[0]:  # one wire, which runs straight
                link, source = fed[0], fed[0].source
                source.y, outline = cell.ins[link.into] - source.outs[link.out], outlines[source]
                outline.shift += source.y
            else:
                outline = _Outline([])
            outline.spans.append((-cell.reach[0] - outline.shift, cell.reach[1] - outline.shift))
            outlines[cell] = outline
    columns[0][0].y = 0.0
    for column in columns[1:]:
        for cell in column:
            cell.y += cell.hangs.target.y if cell.hangs else 0.0


def _gather(cell: Cell, links: list[Link], outlines: list[_Outline]) -> _Outline:
    """Set each source's `y` relative to `cell`, and give their joint outline."""
    for link, outline in zip(links, outlines):
        outline.shift -= link.source.outs[link.out]
    ys, packed = [0.0], outlines[0]  # where the wires run when packed tight
    for outline in outlines[1:]:
        ys.append(max(packed.clearance(outline), ys[-1] + 2 * cell.radius))
        if outline is not outlines[-1]:
            packed = packed.copy(0.0).joined(outline.copy(ys[-1]))
    if cell.radius:
        centre = _centre(cell, links, ys)
        ys = [y - centre for y in ys]
        cell.reach = max(cell.before, _corner(cell, -ys[0])), max(cell.after, _corner(cell, ys[-1]))
    elif cell.kind != "end":
        wanted = [cell.ins[link.into] - y for link, y in zip(links, ys)]
        if spine := [at for at, link in enumerate(links) if link.in_spine]:  # the rest give way
            at, fixed = spine[0], wanted[spine[0]]
            wanted = [(min if other < at else max)(y, fixed) for other, y in enumerate(wanted)]
        ys = [y + more for y, more in zip(ys, _rising(wanted))]
    for link, outline, y in zip(links, outlines, ys):
        link.source.y = y - link.source.outs[link.out]
        outline.shift += y
    return reduce(_Outline.joined, outlines)


def _centre(gate: Cell, links: list[Link], ys: list[float]) -> float:
    """Where a round gate stands among its wires, which run at `ys`, the first at 0."""
    for link, y in zip(links, ys):
        if link.into == gate.level:
            return y
    middle = ys[-1] / 2
    if len(ys) == 2:
        return middle
    nearest = min(ys, key=lambda y: abs(y - middle))
    return nearest if abs(nearest - middle) <= 0.2 * ys[-1] else middle


def _corner(gate: Cell, drop: float) -> float:
    """How far aside a wire that fans in from `drop` away enters the gate's column."""
    return drop * gate.radius / (gate.radius + fan(drop))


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


def slide_outputs(cell: Cell) -> None:
    """Move outputs apart until they are level with their readers, where there is room."""
    assert cell.play is not None
    outs, gaps = [*cell.outs], [b - a for a, b in zip(cell.outs, cell.outs[1:])]
    wanted = {link.out: link.ends()[1] - cell.y for link in cell.feeds}
    for at in [*range(len(outs)), *reversed(range(len(outs)))]:
        low = outs[at - 1] + gaps[at - 1] if at else cell.play[0]
        high = outs[at + 1] - gaps[at] if at < len(gaps) else cell.play[1]
        outs[at] = min(max(wanted[at], low), high)
    cell.outs = outs


def centre_forks(columns: list[list[Cell]]) -> None:
    """Move a two-way fork, and all that hangs from it, halfway between its branches if free."""
    for column in columns:
        column.sort(key=attrgetter("y"))
    forks = [
        cell
        for column in columns
        for cell in column
        if len(cell.feeds) == 2 and len(cell.outs) == 1
        if not any(link.target.kind == "pass" or link.in_spine for link in cell.feeds)
    ]
    if not forks:
        return
    below = {upper: lower for column in columns for upper, lower in pairwise(column)}
    above = dict(zip(below.values(), below))
    for fork in forks:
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
