"""Choosing what to show of a large trace: the most detail that is still readable."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from ..circuit.build import assemble
from ..circuit.circuit import Circuit
from ..circuit.folds import Folds
from ..circuit.part import Part
from ..circuit.repeats import keep_nearest
from ..traces.numbers import size
from .captions import MARGIN
from .labels import MOST_NUMBERS, Look
from .levels import Level, lay_out
from .plans import MANY, Plan, Planner, count_gates
from .straight import is_unrolled
from .wrapping import NARROW, WIDEST, WIDTH, is_narrow

FEW = 40  # gates that are always shown, unless they have groups to fold into
BY_HAND = 12  # gates in an example that is worked on a blackboard
FEW_CARDS = 3  # closed groups that say next to nothing, if one of them holds most
HEIGHT = WIDTH  # of a picture that fits
GATE_LENGTH, WIRE_HEIGHT = 80, 22  # the least room that each takes, with its numbers

# A picture that is too large may still be better than the next fold, which shows far less.
# This is how many times too large it may be.
NEARLY = 1.5  # for any circuit
UNROLLED = 2.0  # for a row of time steps
SKETCHED = 3.0  # for a model that is long and thin, and so breaks well into rows
LONGEST = 6.0  # where the next fold leaves a tangle of calls, or only the last gates
LAST_GATES = 1.25  # for a picture of only the last gates, where the next has fewer of them


class Choice(NamedTuple):
    """A plan and its circuit. `level` is the layout with the default look, if one was made."""

    plan: Plan
    circuit: Circuit
    level: Level | None = None
    hides_most: bool = False

    @property
    def excess(self) -> float:
        """How many times too large the picture is."""
        if self.level is None:
            return math.inf
        return max(self.level.length / WIDTH, (self.level.bottom - self.level.top) / HEIGHT)

    @property
    def fits(self) -> bool:
        """Whether it is readable in one row. With nothing folded, it may be a little wider."""
        if self.level and self.level.length + 2 * MARGIN > NARROW and is_narrow(self.circuit):
            return False
        small = len(self.circuit.gates) <= FEW and self.plan.shows_all
        return self.excess <= (WIDEST / WIDTH if small else 1)

    @property
    def nearly_fits(self) -> bool:
        """Whether it is readable once it is broken into rows."""
        if self.excess <= (UNROLLED if any(map(is_unrolled, self.circuit.gates)) else NEARLY):
            return True
        if self.level is None:
            return False
        rows, height = _most_rows(self.plan, self.circuit), self.level.bottom - self.level.top
        return self.excess <= rows and height <= (HEIGHT if rows == LONGEST else HEIGHT / 2)


def choose(planner: Planner, overlays: bool = True) -> Choice:
    """What to show unasked. A model that is nothing but repeated blocks has the first one open."""
    choice = _first_that_fits(planner, overlays)
    part, cards = planner.part, [gate for gate in choice.circuit.gates if gate.path]
    one_card = len(cards) == 1 and not choice.plan.ends
    says_little = choice.hides_most if part.trace.lists else one_card
    repeated = {card.path for card in cards if card.kind == "repeat"}
    if planner.closed or choice.plan.overlay or not (says_little and repeated):
        return choice
    first = {group for group in planner.outer if group and part.trace.path(group) in repeated}
    if len(first) != 1:
        return choice
    opened = Planner(part, first, set())
    circuit = opened.circuit(choice.plan, opened.folds(choice.plan))
    other = _measured(choice.plan, circuit) if circuit else choice
    return other if other.nearly_fits else choice


def _first_that_fits(planner: Planner, overlays: bool) -> Choice:
    """The first plan that fits. One that hides nearly all loses to one that nearly fits."""
    part, plan, folds = planner.part, Plan(0), {}
    misses: list[Choice] = []  # too large, but kept in case nothing better comes
    tried: set[tuple[int, int]] = set()  # by depth and count of gates, which tell plans apart
    overlaid = math.inf  # the least depth at which calls could be laid over each other
    for plan in planner.plans(overlays):
        near_misses = [miss for miss in misses if miss.nearly_fits and not miss.hides_most]
        if plan.mixed and near_misses:
            continue  # two rows of layers say more than a fold of unlike ones
        if plan.depth == overlaid and not plan.overlay:
            continue  # it is no smaller with the calls apart
        folds = planner.folds(plan)
        count = count_gates(part, folds, MANY)
        most = FEW if part.trace.lists and not plan.ends else MANY  # a vector beats its elements
        if count > most or (plan.depth, count) in tried:
            continue
        circuit = planner.circuit(plan, folds)
        if circuit is None:
            continue
        tried.add((plan.depth, count))
        overlaid = plan.depth if plan.overlay else overlaid
        small = len(circuit.gates) <= FEW and plan.shows_all
        if small and not part.groups:
            return Choice(plan, circuit)
        hides_most = _hides_most(part, folds)
        deeper = any(miss.nearly_fits and miss.plan.depth > plan.depth for miss in misses)
        if hides_most and (near_misses or deeper):
            break
        choice = _measured(plan, circuit)._replace(hides_most=hides_most)
        if choice.fits or (small and choice.nearly_fits and _is_worked_by_hand(circuit)):
            return choice
        if choice.nearly_fits or small:
            misses.append(choice)
    if misses:
        return min(misses, key=lambda miss: (not miss.nearly_fits, miss.hides_most, miss.excess))
    for kept in 24, 8:  # of the last plan, which folds the most
        choice = _nearest(part, plan, folds, kept)
        if choice.excess <= LAST_GATES:
            return choice
    return _nearest(part, plan, folds, 1)


def _nearest(part: Part, plan: Plan, folds: Folds, kept: int) -> Choice:
    circuit = assemble(part, keep_nearest(part, folds, set(), kept))
    return _measured(plan._replace(nearest=kept), circuit)


def _measured(plan: Plan, circuit: Circuit) -> Choice:
    """Lay the circuit out. If it is too large, try it with each tensor shown as its range."""
    if not _may_fit(circuit, max(_most_rows(plan, circuit), UNROLLED)):
        return Choice(plan, circuit)
    choice = Choice(plan, circuit, lay_out(circuit, Look()))
    if not choice.fits and not plan.shows_all and any(x.is_tensor for x in circuit.wires):
        brief = replace(circuit, brief=True)
        other = Choice(plan, brief, lay_out(brief, Look()))
        return other if other.fits or other.excess <= 0.95 * choice.excess else choice
    return choice


def _most_rows(plan: Plan, circuit: Circuit) -> float:
    """How many rows are better than a picture that says next to nothing, if the rows are thin."""
    if plan.shows_all:  # a long program on tensors may have no layers to close
        return LONGEST if len(circuit.boxes) <= 2 and is_narrow(circuit) else 0.0
    if not _is_sketch(circuit):
        return 0.0
    return LONGEST if plan.overlay else SKETCHED


def _is_sketch(circuit: Circuit) -> bool:
    """Whether closed layers make up a good part of the circuit, and vectors run between them."""
    cards = sum(bool(gate.path) for gate in circuit.gates)
    vectors = any(wire.gate and wire.is_tensor for wire in circuit.wires)
    return vectors and 4 * cards >= len(circuit.gates)


def _is_worked_by_hand(circuit: Circuit) -> bool:
    """Such a circuit is drawn for its numbers, so two rows of them are better than any fold."""
    tiny = all(size(wire.value) <= MOST_NUMBERS**2 for wire in circuit.wires)
    unrolled = any(box.is_step for box in circuit.boxes)  # better as a row of cards
    return tiny and len(circuit.gates) <= BY_HAND and not unrolled


def _may_fit(circuit: Circuit, excess: float) -> bool:
    """A count, which spares laying out a circuit that is far too long or too tall."""
    depth = circuit.depths()
    abreast = Counter(depth[branch.gate] for branch in circuit.branches)
    long = GATE_LENGTH * max(depth.values()) / WIDTH
    tall = WIRE_HEIGHT * max(abreast.values(), default=0) / HEIGHT
    return long <= excess and tall <= UNROLLED and abreast.total() <= 3 * MANY


def _hides_most(part: Part, folds: Folds) -> bool:
    """Whether there are few closed groups, and one holds most of what is in groups."""
    sizes: Counter[Any] = Counter()
    for fold, count in Counter(folds.values()).items():
        if fold.closed and part.trace.lists:  # calls of one function count as one
            sizes[fold.sort, fold.matrices] += count
        elif fold.closed:
            sizes[fold] = count if fold.kind == "group" else 0
    if not sizes or (len(sizes) > FEW_CARDS and not part.trace.lists):
        return False
    most = 0.7 if part.trace.lists else 0.5  # in scalars, a block's MLP alone is over half
    return max(sizes.values()) > most * sum(wire.group in part.groups for wire in part.order)
