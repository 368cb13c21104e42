"""From a graph to the circuit that is shown: the groups that the user opens and closes, the folds
that the rest needs, and a note of what was folded."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping

from ..circuit.build import assemble
from ..circuit.circuit import Circuit
from ..circuit.folds import Fold
from ..traces.trace import Trace, TracedGroup, TracedWire
from .choosing import Plan, choose, close_groups, count_gates, folds_for
from .levels import Level

LIMIT, MOST_WIRES = 2_000, 8_000  # gates in one picture, and wires into its closed groups

Groups = bool | str | TracedGroup | Iterable[str | TracedGroup]


def fold(trace: Trace, open: Groups = False, close: Groups = False) -> Circuit:
    """The circuit that `draw` shows, for the same options.

    >>> out = nn.MLP(2, [16, 16, 1])([1.0, -2.0])
    >>> [gate.symbol for gate in fold(viz.trace(out), close="Layer").gates]
    ['layer 1', 'layer 2', 'layer 3']
    """
    return fit(trace, open, close)[0]


def fit(trace: Trace, open: Groups, close: Groups) -> tuple[Circuit, Level | None]:
    """The circuit to show, and its layout with the default look if choosing it took one."""
    opened, closed = _select(trace, open), _select(trace, close)
    if open is True:
        folds = close_groups(trace, Plan(0), opened - closed, closed)
    else:
        plan, circuit, level = choose(trace, closed)
        if not opened:
            return _noted(circuit, trace, closed), level
        folds = folds_for(trace, plan, opened - closed, closed)
    if count_gates(trace, folds, LIMIT) > LIMIT or _too_many_wires(folds):
        example = next((trace.path(group) for group in trace.groups if group in opened), None)
        other = f", or open one group, as in {example!r}" if example else ""
        raise ValueError(
            f"that opens more than the {LIMIT:,} gates or {MOST_WIRES:,} wires that one picture "
            f"can hold; leave out open= and the graph folds by itself{other}"
        )
    return _noted(assemble(trace, folds), trace, closed), None


def _too_many_wires(folds: Mapping[TracedWire, Fold]) -> bool:
    pairs = set()
    for node, fold in folds.items():
        pairs.update((folds.get(x, x), fold) for x in node.inputs if x is not None and x.gate)
        if len(pairs) > MOST_WIRES + LIMIT:  # each fold is also paired with itself
            return True
    return sum(source is not fold for source, fold in pairs) > MOST_WIRES


def _select(trace: Trace, wanted: Groups) -> set[TracedGroup]:
    if isinstance(wanted, bool) or wanted is None:
        return set(trace.groups) if wanted else set()
    found: set[TracedGroup] = set()
    for one in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if not isinstance(one, (str, TracedGroup)):
            raise TypeError(f'a group is picked by its name, as in "layer 1"; got {one!r}')
        matches = {group for group in trace.groups if _matches(trace, group, one)}
        if not matches:
            known = {name: None for g in trace.groups for name in (g.name, g.kind) if name}
            near = difflib.get_close_matches(str(one), known, 6, cutoff=0)
            remedy = f"try {', '.join(map(repr, near))}" if near else "make one with ag.group(name)"
            raise ValueError(f"this graph has no group {one!r}; {remedy}")
        found |= matches
    return found


def _matches(trace: Trace, group: TracedGroup | None, wanted: str | TracedGroup) -> bool:
    """Whether `wanted` is the group itself, its name or kind, or the end of its path."""
    while group is not None and isinstance(wanted, str):
        kind = group.kind or group.name
        spellings = group.name, f"{group.name}#{trace.turns[group] or 1}", kind, kind.lower()
        if wanted in spellings:
            return True
        last = next((part for part in spellings if wanted.endswith(f"/{part}")), None)
        if last is None:
            return False
        group, wanted = group.parent, wanted.removesuffix(f"/{last}")
    return group is wanted


def _noted(circuit: Circuit, trace: Trace, closed: set[TracedGroup]) -> Circuit:
    """Say what was folded without being asked for."""
    asked = {trace.path(group) for group in closed}
    folded = [gate for gate in circuit.gates if gate.traced is None and gate.path not in asked]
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
        hint = " To see it all, pass open=True." * (count_gates(trace, {}, LIMIT) <= LIMIT)
        circuit.notes.append(f"Only the part nearest the output is shown; ⋯ is the rest.{hint}")
    return circuit
