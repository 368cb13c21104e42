"""One picture for all steps: when each number appears in it, and what each step lights up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ..circuit.circuit import Circuit
from ..layout import scene
from ..layout.labels import Look
from ..layout.picture import Line, Picture, Rect, Shape, Text, printable, text_width
from ..traces.operations import SUM
from .lines import stages_of
from .model import Equation, Step
from .naming import named
from .steps import steps_of
from .symbols import NumberSlot, Term, Worked, call


class Number(NamedTuple):
    """A shape that shows the sum of `slots` from step `appears` on. A `copy` repeats a wire's
    value on one of its branches."""

    slots: tuple[NumberSlot, ...]
    appears: int
    copy: bool

    @property
    def term(self) -> Term:
        first, *others = self.slots
        return call(SUM.rule, first, *others) if others else first


def is_forward(step: Step) -> bool:
    return step.kind in ("inputs", "forward")


def tone(slot: NumberSlot | Worked, step: Step) -> str:
    """The colour of a number during a step, on its wire and on the card alike."""
    if slot.kind in ("value", "local"):
        return slot.kind
    if step.kind == "tangent":
        return "gradient" if slot in step.reveals else "upstream"
    arriving = "share" if step.kind == "fork" else "gradient" if step.kind == "backward" else ""
    return "upstream" if slot.kind == arriving and slot not in step.reveals else "gradient"


class Storyboard:
    """`numbers` and what `lit` gives are keyed by a shape's place in `picture.shapes`.

    It lays out `circuit` and steps through it a gate at a time, unless it is given other `steps`
    or another `picture`. Those refer to the circuit's wires, branches and gates by their ids.
    """

    def __init__(
        self,
        circuit: Circuit,
        look: Look,
        wrap: bool = False,
        steps: Sequence[Step] | None = None,
        picture: Picture | None = None,
    ) -> None:
        if steps is None:
            circuit = named(circuit)
            steps = steps_of(circuit, precision=look.precision)
        self.circuit, self.look, self.steps = circuit, look, list(steps)
        self._has_own_picture = picture is not None
        self.picture = picture or scene.picture(circuit, look, wrap=wrap)
        self.numbers: dict[int, Number] = {}
        self.beside: dict[int, int] = {}  # the step at which another engine's gradient appears
        self._showing: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._parts = {part.id: part for part in [*circuit.wires, *circuit.branches]}
        self._appears = {slot: at for at, step in enumerate(self.steps) for slot in step.reveals}
        for at, shape in enumerate(self.picture.shapes):
            for key in self._index(at, shape):
                self._showing[key].append(at)

    def relaid(self, wrap: bool) -> Storyboard:
        """The same steps, with no room kept for other numbers, and in rows if `wrap`."""
        if self._has_own_picture:
            return self
        return Storyboard(self.circuit, replace(self.look, reserve=""), wrap, self.steps)

    @cached_property
    def equations(self) -> list[Equation]:
        """Those of `formula`, for typesetting. A board with a picture of its own has none."""
        return [] if self._has_own_picture else list(stages_of(self.circuit))

    @cached_property
    def formula(self) -> str:
        return printable(";  ".join(stage.text for stage in stages_of(self.circuit)))

    def _index(self, at: int, shape: Shape) -> list[tuple[str, str]]:
        """The kinds and ids by which a step may ask for this shape."""
        branches = shape.data.get("branches", "").split()
        if isinstance(shape, Line) and shape.role in ("wire", "branch"):
            whole = [("trunk", shape.data.get("wire", shape.of))] if shape.role == "wire" else []
            return whole + [(shape.role, branch) for branch in branches]
        if shape.role == "theirs":  # it appears with the right gradient
            slot = NumberSlot("gradient", self._parts[shape.of])
            self.beside[at] = self._appears.get(slot, len(self.steps) - 1)
        if shape.role not in ("value", "gradient", "local"):
            return [(shape.role, shape.of)]
        on_branch = "share" in shape.classes
        if not on_branch:
            slots = [NumberSlot(shape.role, self._parts[shape.of])]
        elif shape.role == "value":
            slots = [NumberSlot("value", self._parts[branches[0]])]
        else:
            slots = [NumberSlot("share", self._parts[branch]) for branch in branches]
        copy = on_branch and shape.role == "value"
        known = [NumberSlot("value", self._parts[shape.data["wire"]])] if copy else slots
        appears = max(self._appears.get(slot, len(self.steps) - 1) for slot in known)
        self.numbers[at] = Number(tuple(slots), appears, copy)
        return [(slots[0].kind, slots[0].of.id)] if len(slots) == 1 else []

    def lit(self, step: Step) -> dict[int, str]:
        """The tone of each gate, line and number that takes part in a step."""
        wanted: list[tuple[str, str, str]] = []
        forward = is_forward(step)
        sent = "value" if forward else "upstream" if step.kind == "fork" else "gradient"
        sent = "upstream" if step.kind == "tangent" else sent
        here = "value" if forward else "upstream" if step.kind == "backward" else "gradient"
        for id in step.branches:
            wanted.append(("branch", id, sent))
            if step.kind == "tangent":
                wanted.append(("gradient", self._parts[id].wire.id, sent))  # pyright: ignore
            if forward or step.kind == "tangent" or not self._parts[id].wire.forks:  # pyright: ignore
                wanted.append(("wire", id, sent))
            if step.kind == "fork":
                wanted.append(("share", id, sent))
        for id in step.wires:
            wanted += [("trunk", id, here), ("value" if forward else "gradient", id, here)]
        wanted += [(slot.kind, slot.of.id, tone(slot, step)) for slot in step.reveals]
        wanted.append(("gate", step.gate or "", "value" if forward else "local"))
        return {at: tone for kind, id, tone in wanted for at in self.showing(kind, id)}

    def showing(self, kind: str, id: str) -> list[int]:
        """The shapes of a wire's "trunk", "value" or "gradient", of a "branch", or of a "gate"."""
        return self._showing.get((kind, id), [])

    def frame(self, index: int) -> Picture:
        """The circuit as it stands at one step."""
        lit = self.lit(self.steps[index])
        behind: list[Shape] = []
        lines: list[Shape] = []
        front: list[Shape] = []
        for at, shape in enumerate(self.picture.shapes):
            if (self.numbers[at].appears if at in self.numbers else self.beside.get(at, 0)) > index:
                continue
            if at not in lit:
                under = isinstance(shape, Line) or shape.role in ("box", "stack")
                (behind if under else front).append(shape)
            elif isinstance(shape, Line):
                lines.append(replace(shape, classes=(f"lit-{lit[at]}",), width=3.0))
            elif isinstance(shape, Text):
                front += [surround(shape, lit[at], 0.13)] if is_single(shape) else []
                front.append(replace(shape, role=lit[at]))
            else:
                front += [_halo(shape, lit[at]), shape] if shape.role == "gate" else [shape]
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
