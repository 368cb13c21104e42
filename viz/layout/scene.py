"""From laid-out cells to shapes."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ..circuit.circuit import Branch, Circuit, Wire, total_share
from ..traces.summary import extremes
from . import wrapping
from .bodies import Body
from .captions import MARGIN, captioned
from .grid import Cell, Link
from .labels import Look
from .lettering import EMPTY, SMALL, with_cells
from .levels import PADDING, TITLE, Level, Piece, Run, lay_out
from .picture import Line, Picture, Point, Rect, Shape, Stroke, Text, printable
from .straight import cell_paths

MOST_LISTED = 40  # branches in a line's data


def picture(
    circuit: Circuit, look: Look, level: Level | None = None, wrap: bool = False
) -> Picture:
    """Everything there is to paint. `level` is the layout, if that has been made already.
    With `wrap`, a picture that is too wide is broken into rows.

    Each text has the role "value", "gradient", "local", "name", "shape", "symbol", "detail",
    "title", "link" or "note". Numbers on a branch have the class "share", and a tensor's "element".
    A line is a "wire" up to its fork and a "branch" after it; its data list where it leads.
    """
    level = level or lay_out(circuit, look)
    scene = _Scene(look, cell_paths(circuit))
    pending = [(level, MARGIN, MARGIN - level.top, 0.0)]
    while pending:
        pending += scene.level(*pending.pop())
    shapes = [*scene.boxes, *scene.lines(), *scene.front]
    width, height = look.turn(level.length + 2 * MARGIN, level.bottom - level.top + 2 * MARGIN)
    whole = Picture(width, height, shapes)
    if wrap and look.direction == "LR" and (rows := wrapping.wrapped(whole, circuit)):
        whole, circuit = rows, replace(circuit, notes=[wrapping.NOTE, *circuit.notes])
    whole = captioned(whole, circuit, look)
    whole.shapes = with_cells(whole.shapes)
    return whole


class _Scene:
    def __init__(self, look: Look, bold: set[Branch]) -> None:
        self.look, self.bold = look, bold
        self.held: set[Run] = set()
        self.boxes: list[Shape] = []
        self.front: list[Shape] = []
        self.strokes: dict[Run, list[Stroke]] = defaultdict(list)

    def level(self, level: Level, x: float, y: float, lead: float) -> list[Any]:
        """Paint what a box holds, `lead` beyond its edge at x. Gives the boxes inside it."""
        runs, inner = _runs(level), []
        for column, (start, end), ahead in zip(level.columns[1:], level.spans[1:], level.spans):
            start, end, following = x + lead + start, x + lead + end, x + lead + ahead[0]
            for cell in column:
                kind, line, begin = cell.kind, y + cell.y, start  # its wires begin at `begin`
                if kind == "gate":
                    begin += self.gate(cell, start, line)
                elif kind == "piece":
                    self.piece(cell, end - cell.length, line)
                elif kind in ("input", "tap"):
                    begin = end - cell.length
                    begin += self.piece(cell, begin, line)
                    if kind == "tap":
                        self.dot(runs[cell, 0][0], begin, line)
                elif kind == "box":
                    begin += max(other.length for other in column if other.kind == "box")
                    inner.append(self.box(cell, start, line, begin - start))
                elif kind == "entry":
                    begin = x
                elif kind == "output":
                    self.piece(cell, start, line)
                    continue
                self.leave(cell, runs, begin, end, y)
                for link in cell.feeds:
                    self.link(link, runs[link], end, following, y)
        return inner

    def leave(self, cell: Cell, runs: dict[Any, Run], begin: float, end: float, y: float) -> None:
        """The wires from a cell to the end of its column, with a dot on each that forks there."""
        for out, offset in enumerate(cell.outs):
            run, line = runs[cell, out], y + cell.y + offset
            self.strokes[run].append(((begin, line), (end, line)))
            if len(cell.feeds) > 1 and [link.out for link in cell.feeds].count(out) > 1:
                self.dot(run[0], end, line)

    def dot(self, wire: Wire, x: float, y: float) -> None:
        radius = 4.5 if self.look.widths else 3.2
        self.front.append(self.rect("fork", wire.id, x - radius, y, 2 * radius, 2 * radius, radius))

    def link(self, link: Link, run: Run, start: float, end: float, y: float) -> None:
        y0, y1 = link.ends()
        y0, y1 = y + y0, y + y1
        if link.target.radius:
            stroke = (start, y0), _on_outline(link.target, (start, y0), end, y1)
        elif abs(y1 - y0) < 0.01:
            end += link.target.length if link.target.kind == "end" else 0
            if end == start:
                return
            stroke = (start, y0), (end, y0)
        else:
            middle = (start + end) / 2
            stroke = (start, y0), (middle, y0), (middle, y1), (end, y1)
        self.strokes[run].append(stroke)

    def rect(
        self, role: str, of: str, x: float, y: float, length: float, breadth: float, radius: float
    ) -> Rect:
        """From x along the flow, and centred on y across it."""
        if self.look.direction == "LR":
            return Rect(role, of, x, y - breadth / 2, length, breadth, radius)
        return Rect(role, of, y - breadth / 2, x, breadth, length, radius)

    def box(self, cell: Cell, x: float, y: float, length: float) -> tuple[Any, ...]:
        level, box = cell.thing, cell.thing.box
        breadth, top = cell.before + cell.after, y - cell.before
        frame = self.rect("box", box.id, x, top + breadth / 2, length, breadth, 9)
        frame.classes = () if len(box.lineage()) % 2 else ("nested",)
        frame.data = {"path": box.path}
        across = self.look.direction == "LR"
        at = self.look.turn(x + 9, top + (TITLE + PADDING) / 2 + 1)
        name = printable(box.title)
        self.boxes.append(frame)
        self.front.append(
            Text("title", box.id, name, *at, SMALL, "start" if across else "end", across)
        )
        return level, x, y, length - level.length

    def gate(self, cell: Cell, x: float, y: float) -> float:
        body: Body = cell.thing
        gate, turn = body.gate, self.look.turn
        outline = self.rect("gate", gate.id, x, y, body.length, body.breadth, cell.radius or 8)
        if gate.kind == "repeat":
            self.boxes += [replace(outline.moved(*turn(d, -d)), role="stack") for d in (6, 3)]
        traits = not cell.radius, gate.marked, gate.trouble
        outline.classes = tuple(compress(("closed", "marked", "trouble"), traits))
        if gate.path:
            outline.data = {"path": gate.path}
        (self.boxes if body.stubs else self.front).append(outline)
        self.front += body.text.at(*turn(x + body.length / 2, y))
        for wire, ends in body.stubs.items():
            run, offsets = (wire, tuple(wire.branches)), (turn(*end) for end in ends)
            self.strokes[run].append(tuple((x + body.length / 2 + a, y + b) for a, b in offsets))
            self.held.add(run)
        middle = x + cell.length - max([label.length for label in body.labels]) / 2
        for label, offset, wire in zip(body.labels, cell.outs, gate.outputs):
            self.front += label.at(*turn(middle - 2 if wire.forks else middle, y + offset))
        return body.length

    def piece(self, cell: Cell, x: float, y: float) -> float:
        """Paint a label, after the name if there is one. Gives the room that the name took."""
        piece: Piece = cell.thing
        named = cell.length - piece.label.length
        if piece.name is not EMPTY:
            middle = x + named / 2 + (2.5 if cell.kind == "output" else -2.5)
            self.front += piece.name.at(*self.look.turn(middle, y))
        at = self.look.turn(x + named + piece.label.length / 2, y)
        self.front += piece.label.at(*at)
        return named

    def lines(self) -> list[Shape]:
        sizes = {run: _size(*run) for run in self.strokes} if self.look.widths else {}
        largest = max((size for size in sizes.values() if size < math.inf), default=0.0) or 1.0
        lines: list[Shape] = []
        for (wire, branches), strokes in self.strokes.items():
            trunk = _is_trunk(branches)
            of = branches[0].id if len(branches) == 1 and not trunk else wire.id
            turned = _joined(strokes) if len(strokes) > 1 else strokes
            if self.look.direction != "LR":
                turned = [tuple(self.look.turn(*point) for point in s) for s in turned]
            line = Line("wire" if trunk else "branch", of, turned)
            line.data["wire"] = wire.id
            if len(branches) <= MOST_LISTED:
                line.data["branches"] = " ".join([branch.id for branch in branches])
            if self.held and (wire, branches) in self.held:
                line.classes = ("held",)
            if self.look.widths:
                part = min(sizes[wire, branches] / largest, 1)
                line.width = round(0.6 + 5.4 * math.sqrt(part), 2)
            elif not self.bold.isdisjoint(branches):
                line.width = 3.0
            lines.append(line)
        return lines


def _runs(level: Level) -> dict[Any, Run]:
    """The run that each link is part of, and that of each output of a cell."""
    runs: dict[Any, Run] = {}
    for column in level.columns[1:]:
        for cell in column:
            for link in cell.feeds:
                port = link.target, link.into
                run = runs[link] = level.carries.get(port) or runs[port]
                known = runs.setdefault((cell, link.out), run)
                if known is not run:  # it forks here
                    wire, both = run[0], {*known[1], *run[1]}
                    runs[cell, link.out] = wire, tuple([b for b in wire.branches if b in both])
    return runs


def _joined(strokes: list[Stroke]) -> list[Stroke]:
    """The strokes in order, with straight ones that continue each other made one."""
    strokes = sorted(strokes, key=lambda stroke: ((stroke[0][0] + 0.005) // 0.01, stroke[-1][0]))
    joined = strokes[:1]
    for stroke in strokes[1:]:
        last, y = joined[-1], stroke[1][1]
        if len(last) == len(stroke) == 2 and abs(last[0][1] - y) + abs(last[1][1] - y) < 0.01:
            joined[-1] = last[0], stroke[1]
        else:
            joined.append(stroke)
    return joined


def _on_outline(cell: Cell, start: Point, x: float, y: float) -> Point:
    """Where a line from `start` to the nearest centre of a round gate at x, y meets its outline."""
    flat = cell.thing.breadth / 2 - cell.radius  # a wide gate, seen from above, has a flat side
    aside = start[1] - y
    if abs(aside) <= flat:
        return x, start[1]
    centre = x + cell.radius, y + math.copysign(flat, aside)
    part = cell.radius / math.dist(start, centre)
    return centre[0] + (start[0] - centre[0]) * part, centre[1] + (start[1] - centre[1]) * part


def _is_trunk(branches: tuple[Branch, ...]) -> bool:
    return not branches or len(branches) == len(branches[0].wire.branches)


def _size(wire: Wire, branches: tuple[Branch, ...]) -> float:
    gradient = wire.gradient if _is_trunk(branches) else total_share(branches)
    if gradient is None:
        return 0.0
    return float(
        np.nan_to_num(np.abs(extremes(gradient)), nan=0.0, posinf=math.inf).max(initial=0.0)
    )
