"""One picture for all steps: when each number appears in it, and what each step lights up."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..circuit.circuit import Branch, Circuit
from ..layout.labels import Look
from ..layout.picture import Line, Picture, Rect, Shape, Text, printable, text_width
from ..layout.scene import picture
from ..traces.operations import SUM
from .model import Step
from .steps import stages_of, steps_of
from .symbols import Slot, Term, call


class Number(NamedTuple):
    """A shape that shows the sum of `slots` from step `appears` on. A `copy` repeats a wire's
    value on one of its branches."""

    slots: tuple[Slot, ...]
    appears: int
    copy: bool

    @property
    def term(self) -> Term:
        first, *others = self.slots
        return call(SUM.rule, first, *others) if others else first


def is_forward(step: Step) -> bool:
    return step.kind in ("inputs", "forward")


def tone(slot: Slot, step: Step) -> str:
    """The colour of a number during a step, on its wire and on the card alike."""
    if slot.kind in ("value", "local"):
        return slot.kind
    arriving = "share" if step.kind == "fork" else "gradient" if step.kind == "backward" else ""
    return "upstream" if slot.kind == arriving and slot not in step.reveals else "gradient"


class Storyboard:
    """`numbers` and what `lit` gives are keyed by a shape's place in `picture.shapes`."""

    def __init__(self, circuit: Circuit, look: Look, wrap: bool = False) -> None:
        self.circuit, self.look = circuit, look
        self.steps = steps_of(circuit)  # first, since it names the wires
        self.picture = picture(circuit, look, wrap=wrap)
        self.numbers: dict[int, Number] = {}
        self._showing: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._parts = {part.id: part for part in [*circuit.wires, *circuit.branches]}
        self._appears = {slot: at for at, step in enumerate(self.steps) for slot in step.reveals}
        for at, shape in enumerate(self.picture.shapes):
            for key in self._index(at, shape):
                self._showing[key].append(at)

    @cached_property
    def formula(self) -> str:
        return printable(";  ".join(map(str, stages_of(self.circuit))))

    def _index(self, at: int, shape: Shape) -> list[tuple[str, str]]:
        """The kinds and ids by which a step may ask for this shape."""
        branches = shape.data.get("branches", "").split()
        if isinstance(shape, Line):
            whole = [("trunk", shape.data["wire"])] * (shape.role == "wire")
            return whole + [(shape.role, branch) for branch in branches]
        if shape.role not in ("value", "gradient", "local"):
            return [(shape.role, shape.of)]
        on_branch = "share" in shape.classes
        if not on_branch:
            slots = [Slot(shape.role, self._parts[shape.of])]
        elif shape.role == "value":
            slots = [Slot("value", self._parts[branches[0]])]
        else:
            slots = [Slot("share", self._parts[branch]) for branch in branches]
        copy = on_branch and shape.role == "value"
        known = [Slot("value", self._parts[shape.data["wire"]])] if copy else slots
        appears = max(self._appears.get(slot, len(self.steps) - 1) for slot in known)
        self.numbers[at] = Number(tuple(slots), appears, copy)
        return [(slots[0].kind, slots[0].of.id)] * (len(slots) == 1)

    def lit(self, step: Step) -> dict[int, str]:
        """The tone of each gate, line and number that takes part in a step."""
        wanted: list[tuple[str, str, str]] = []
        forward = is_forward(step)
        sent = "value" if forward else "upstream" if step.kind == "fork" else "gradient"
        here = "value" if forward else "upstream" if step.kind == "backward" else "gradient"
        for id in step.branches:
            wanted.append(("branch", id, sent))
            if forward or not self._parts[id].wire.forks:  # pyright: ignore
                wanted.append(("wire", id, sent))
            if step.kind == "fork":
                wanted.append(("share", id, sent))
        for id in step.wires:
            wanted += [("trunk", id, here), ("value" if forward else "gradient", id, here)]
        wanted += [(slot.kind, slot.of.id, tone(slot, step)) for slot in step.reveals]
        wanted.append(("gate", step.gate or "", "value" if forward else "local"))
        return {at: tone for kind, id, tone in wanted for at in self._showing.get((kind, id), ())}

    def along(self, branch: Branch) -> list[int]:
        """The lines from a wire's start, through one of its branches, to the end of the next."""
        keys = [("trunk", branch.wire.id), ("branch", branch.id), ("trunk", branch.gate.output.id)]
        return [at for key in keys for at in self._showing.get(key, ())]

    def frame(self, index: int) -> Picture:
        """The circuit as it stands at one step."""
        lit = self.lit(self.steps[index])
        behind: list[Shape] = []
        lines: list[Shape] = []
        front: list[Shape] = []
        for at, shape in enumerate(self.picture.shapes):
            if at in self.numbers and self.numbers[at].appears > index:
                continue
            if at not in lit:
                under = isinstance(shape, Line) or shape.role in ("box", "stack")
                (behind if under else front).append(shape)
            elif isinstance(shape, Line):
                lines.append(replace(shape, classes=(f"lit-{lit[at]}",), width=3.0))
            elif isinstance(shape, Text):
                front += [surround(shape, lit[at], 0.13)] * is_single(shape)
                front.append(replace(shape, role=lit[at]))
            else:
                front += [_halo(shape, lit[at])] * (shape.role == "gate") + [shape]
        return replace(self.picture, shapes=[*behind, *lines, *front])


def roomy(look: Look, digits: int) -> Look:
    """With room on each wire for any number of that many digits before the point."""
    return replace(look, reserve=f"−{'0' * digits}.{'0' * look.precision}")


def is_single(shape: Shape) -> bool:
    """Whether this is the text of a whole wire, as against one element of a tensor."""
    return isinstance(shape, Text) and "element" not in shape.classes


def surround(text: Text, role: str, opacity: float = 1.0) -> Rect:
    """A rounded patch for a number to stand on."""
    width = max(text.room, text_width(text.text, text.size) + 6)
    return Rect(role, text.of, text.x - width / 2, text.y - 8.5, width, 17, 4, opacity=opacity)


def patch_of(text: Text) -> list[float]:
    """That patch for the scripts: its corner, width and height."""
    patch = surround(text, "")
    return [round(x, 1) for x in (patch.x, patch.y, patch.width, patch.height)]


def _halo(gate: Shape, role: str) -> Rect:
    assert isinstance(gate, Rect)
    size = gate.width + 10, gate.height + 10, gate.radius + 5
    return Rect(role, gate.of, gate.x - 5, gate.y - 5, *size, opacity=0.35)
