"""From a graph to the circuit that is shown: the groups that the user opens and closes, the folds
that the rest needs, and a note of what was folded."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from ...autograd import Node
from ...autograd.scope import Group
from .build import assemble
from .cells import Level
from .choosing import Plan, choose, close_groups, count_gates, folds_for
from .circuit import Circuit
from .graph import Fold, Graph

LIMIT, MOST_WIRES = 2_000, 8_000  # gates in one picture, and wires into its closed groups

Groups = bool | str | Group | Iterable[str | Group]


def fold(root: Node, open: Groups = False, close: Groups = False, upstream: Any = None) -> Circuit:
    """The circuit that `draw` shows, for the same options.

    >>> out = nn.MLP(2, [16, 16, 1])([1.0, -2.0])
    >>> [gate.symbol for gate in fold(out, close="Layer").gates]
    ['layer 1', 'layer 2', 'layer 3']
    """
    return fit(Graph(root, upstream=upstream), open, close)[0]


def fit(graph: Graph, open: Groups, close: Groups) -> tuple[Circuit, Level | None]:
    """The circuit to show, and its layout with the default look if choosing it took one."""
    opened, closed = _select(graph, open), _select(graph, close)
    if open is True:
        folds = close_groups(graph, Plan(0), opened - closed, closed)
    else:
        plan, circuit, level = choose(graph, closed)
        if not opened:
            return _noted(circuit, graph, closed), level
        folds = folds_for(graph, plan, opened - closed, closed)
    if count_gates(graph, folds, LIMIT) > LIMIT or _too_many_wires(folds):
        example = next((graph.path(group) for group in graph.groups if group in opened), None)
        other = f", or open one group, as in {example!r}" if example else ""
        raise ValueError(
            f"that opens more than the {LIMIT:,} gates or {MOST_WIRES:,} wires that one picture "
            f"can hold; leave out open= and the graph folds by itself{other}"
        )
    return _noted(assemble(graph, folds), graph, closed), None


def _too_many_wires(folds: Mapping[Node, Fold]) -> bool:
    pairs = set()
    for node, fold in folds.items():
        pairs.update((folds.get(x, x), fold) for x in node.inputs if x is not None and x.gate)
        if len(pairs) > MOST_WIRES + LIMIT:  # each fold is also paired with itself
            return True
    return sum(source is not fold for source, fold in pairs) > MOST_WIRES


def _select(graph: Graph, wanted: Groups) -> set[Group]:
    if isinstance(wanted, bool) or wanted is None:
        return set(graph.groups) if wanted else set()
    found: set[Group] = set()
    for one in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if not isinstance(one, (str, Group)):
            raise TypeError(f'a group is picked by its name, as in "layer 1"; got {one!r}')
        matches = {group for group in graph.groups if _matches(graph, group, one)}
        if not matches:
            known = {name: None for g in graph.groups for name in (g.name, g.kind) if name}
            near = difflib.get_close_matches(str(one), known, 6, cutoff=0)
            remedy = f"try {', '.join(map(repr, near))}" if near else "make one with ag.group(name)"
            raise ValueError(f"this graph has no group {one!r}; {remedy}")
        found |= matches
    return found


def _matches(graph: Graph, group: Group | None, wanted: str | Group) -> bool:
    """Whether `wanted` is the group itself, its name or kind, or the end of its path."""
    while group is not None and isinstance(wanted, str):
        kind = group.kind or group.name
        spellings = group.name, f"{group.name}#{graph.turns[group] or 1}", kind, kind.lower()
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
        circuit.notes.append(f"Folded to fit: {', '.join(names[:8])}{more}.")
        circuit.notes += [f'To look inside, pass open="{path}".'] if path else []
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
