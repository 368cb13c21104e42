"""Choosing what to show of a large graph: the most detail that is still readable."""

from __future__ import annotations

import difflib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from ...autograd import Node
from ...autograd.dot import DOT
from ...autograd.scope import Group
from . import repeats
from .build import assemble
from .cells import lay_out
from .circuit import Circuit
from .graph import Fold, Graph
from .labels import Look
from .straight import is_step

LIMIT = 2_000  # gates in one picture
FEW = 30  # gates that are always shown, unless they have groups to fold into
MANY, MANY_BOXES, DEEPEST = 150, 40, 6  # more than these is never readable
WIDTH, HEIGHT = 1_400, 1_400  # at this width, numbers are 10 px high in a 1,000 px column
NEARLY = 1.5  # times that size is still better than showing next to nothing
UNROLLED = 2.0  # the same, for a row of time steps

Groups = bool | str | Group | Iterable[str | Group]


class Plan(NamedTuple):
    """Groups `depth` deep and deeper are closed. With `ends`, repeats fold too, and a run of
    like groups keeps that many at each end. `cut` hides all that is far from the output."""

    depth: int
    ends: int = 0
    cut: bool = False


def fold(
    root: Node,
    names: Mapping[Node, str] | None = None,
    *,
    open: Groups = False,
    close: Groups = False,
    gradients: bool | str = True,
    upstream: Any = None,
) -> Circuit:
    """The circuit that `draw` shows, for the same options.

    >>> out = nn.MLP(2, [16, 16, 1])([1.0, -2.0])
    >>> [gate.symbol for gate in fold(out, close="Layer").gates]
    ['layer 1', 'layer 2', 'layer 3']
    """
    graph = Graph(root, names, gradients, upstream)
    opened, closed = _select(graph, open), _select(graph, close)
    if open is True:
        folds = _close(graph, Plan(0), opened - closed, closed)
    else:
        plan, circuit = _choose(graph, closed)
        if not opened:
            return _noted(circuit, graph, closed)
        folds = _folds(graph, plan, opened - closed, closed)
    count = count_gates(graph, folds, LIMIT)
    if count > LIMIT:
        example = next((graph.path(group) for group in graph.groups if group in opened), None)
        other = f", or open one group, as in {example!r}" if example else ""
        raise ValueError(
            f"that opens more than the {LIMIT:,} gates that one picture can hold; leave out open= "
            f"and the graph folds by itself{other}"
        )
    return _noted(assemble(graph, folds), graph, closed)


def _choose(graph: Graph, closed: set[Group]) -> tuple[Plan, Circuit]:
    """The first plan that fits. One that hides nearly all loses to one that nearly fits."""
    near_misses: list[tuple[float, Plan, Circuit]] = []
    for plan in _plans(graph, closed):
        if plan.cut and near_misses:
            break
        folds = _folds(graph, plan, set(), closed)
        if not plan.cut and count_gates(graph, folds, MANY) > MANY:
            continue
        circuit = assemble(graph, folds)
        small = len(circuit.gates) <= FEW and plan.depth > DEEPEST
        if plan.cut or (small and not graph.groups):
            return plan, circuit
        nearly = UNROLLED if any(map(is_step, circuit.gates)) else NEARLY
        excess = _excess(circuit, nearly)
        if excess <= 1 + small / 8:
            if near_misses and _hides_most(graph, folds):
                break
            return plan, circuit
        if excess <= nearly:
            near_misses.append((excess, plan, circuit))
    return min(near_misses, key=lambda miss: miss[0])[1:]


def _excess(circuit: Circuit, enough: float) -> float:
    """How many times too large the picture is. A count spares laying out one that is far off."""
    depth = circuit.depths()
    abreast = Counter(depth[branch.gate] for branch in circuit.branches)
    least = max(80 * max(depth.values()) / WIDTH, 22 * max(abreast.values(), default=0) / HEIGHT)
    if least > enough or abreast.total() > 3 * MANY:
        return math.inf
    level = lay_out(circuit, Look())
    return max(level.length / WIDTH, (level.bottom - level.top) / HEIGHT)


def _hides_most(graph: Graph, folds: Mapping[Node, Fold]) -> bool:
    """Whether one closed group holds most of what is in groups."""
    sizes = Counter(fold for fold in folds.values() if fold.kind == "group")
    grouped = sum(node.group is not None for node in graph.order)
    return 2 * max(sizes.values(), default=0) > grouped


def _plans(graph: Graph, closed: set[Group]) -> Iterator[Plan]:
    """From most detail to least: inner groups close before outer ones."""
    levels = Counter(graph.groups.values())
    if len(graph.order) <= 4 * MANY or closed:
        yield Plan(len(levels) + DEEPEST + 1)
    for depth in range(min(len(levels), DEEPEST), -1, -1):
        if sum(levels[above] for above in range(depth)) <= MANY_BOXES:
            if depth < len(levels):
                yield Plan(depth)
            if levels or len(graph.order) <= repeats.MOST_UNITS:
                yield from (Plan(depth, ends) for ends in (2, 1)[: 1 + (levels[depth] > 5)])
    yield Plan(0, ends=1, cut=True)


def _folds(graph: Graph, plan: Plan, opened: set[Group], closed: set[Group]) -> dict[Node, Fold]:
    folds = repeats.fold_splits(graph, _close(graph, plan, opened, closed))
    if plan.ends:
        folds = repeats.fold_repeats(graph, folds, opened, plan.ends)
    return repeats.cut(graph, folds, opened) if plan.cut else folds


def _close(graph: Graph, plan: Plan, opened: set[Group], closed: set[Group]) -> dict[Node, Fold]:
    stay_open = set(opened)
    for group in reversed(graph.groups):
        if group in stay_open and group.parent:
            stay_open.add(group.parent)
    shut: dict[Group | None, Fold] = {}
    for group, depth in graph.groups.items():
        if group.parent in shut:
            shut[group] = shut[group.parent]
        elif group in closed or (depth >= plan.depth and group not in stay_open):
            shut[group] = Fold("group", group.name, group.parent, closed=group)
    if not shut:
        return {}
    return {node: shut[node.group] for node in graph.order if node.group in shut and node.gate}


def count_gates(graph: Graph, folds: Mapping[Node, Fold], enough: int) -> int:
    """How many gates there would be. Stops counting once there are more than `enough`."""
    count = len(set(folds.values()))
    for node in filter(attrgetter("gate"), graph.order):
        if count > enough:
            break
        if node not in folds:
            count += 1 + len(node.inputs) // 2 if node.gate is DOT else 1 + len(node.inputs) // 4
    return count


def _select(graph: Graph, wanted: Groups) -> set[Group]:
    if isinstance(wanted, bool) or wanted is None:
        return set(graph.groups) if wanted else set()
    found: set[Group] = set()
    for one in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if not isinstance(one, (str, Group)):
            raise TypeError(f'a group is picked by its name, as in "layer 1"; got {one!r}')
        matches = {group for group in graph.groups if _matches(graph, group, one)}
        if not matches:
            known = list(dict.fromkeys(group.name for group in graph.groups))
            near = difflib.get_close_matches(str(one), known, 6, cutoff=0)
            remedy = f"try {', '.join(map(repr, near))}" if near else "make one with ag.group(name)"
            raise ValueError(f"this graph has no group {one!r}; {remedy}")
        found |= matches
    return found


def _matches(graph: Graph, group: Group | None, wanted: str | Group) -> bool:
    """Whether `wanted` is the group itself, its name or kind, or the end of its path."""
    while group is not None and isinstance(wanted, str):
        spellings = group.name, f"{group.name}#{graph.turns[group] or 1}", group.kind or group.name
        if wanted in spellings:
            return True
        last = next((part for part in spellings if wanted.endswith(f"/{part}")), None)
        if last is None:
            return False
        group, wanted = group.parent, wanted.removesuffix(f"/{last}")
    return group is wanted


def _noted(circuit: Circuit, graph: Graph, closed: set[Group]) -> Circuit:
    """Say what was folded without being asked for."""
    asked = {graph.path(group) for group in closed}
    folded = [gate for gate in circuit.gates if gate.node is None and gate.path not in asked]
    folded = [gate for gate in folded if gate.kind != "split"]
    names = [
        f"{gate.symbol} ({gate.detail})" if gate.detail else gate.symbol
        for gate in folded
        if gate.kind != "rest"
    ]
    names = list(dict.fromkeys(names))
    if names:
        more = f" and {len(names) - 8} more" * (len(names) > 8)
        path = next((gate.path for gate in folded if gate.path), "")
        hint = f' To look inside, pass open="{path}".' * bool(path)
        circuit.notes.append(f"Folded to fit: {', '.join(names[:8])}{more}.{hint}")
    partial = [w.name or "an output" for w in circuit.wires if w.partial and w.gradient is not None]
    if partial:
        circuit.notes.append(
            f"Also read inside its fold: {', '.join([*dict.fromkeys(partial)][:4])}. "
            "The gradient shown is the part that comes from outside."
        )
    if any(gate.kind == "rest" for gate in folded):
        hint = " To see it all, pass open=True." * (count_gates(graph, {}, LIMIT) <= LIMIT)
        circuit.notes.append(f"Only the part nearest the output is shown; ⋯ is the rest.{hint}")
    return circuit
