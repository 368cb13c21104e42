"""From a trace to the circuit that is shown: the groups that the user opens and closes, the folds
that the rest needs, and a note of what was folded."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..circuit.build import assemble
from ..circuit.circuit import Circuit
from ..circuit.folds import BEYOND, Fold, Folds, close_groups
from ..circuit.part import Inside, Part
from ..circuit.twins import find_twins
from ..traces.trace import Trace, TracedGroup, TracedWire
from .choosing import choose
from .levels import Level
from .plans import Planner, count_gates

LIMIT, MOST_WIRES = 2_000, 8_000  # gates in one picture, and wires into its closed groups

Groups = bool | str | TracedGroup | Iterable[str | TracedGroup]


def fold(
    trace: Trace,
    open: Groups = False,
    close: Groups = False,
    inside: str | Inside = None,
) -> Circuit:
    """The circuit that `draw` shows, for the same options.

    >>> trace = viz.trace(nn.MLP(2, [16, 16, 1])([1.0, -2.0]))
    >>> [gate.symbol for gate in fold(trace, close="Layer").gates]
    ['layer 1', 'layer 2', 'layer 3']
    >>> [gate.symbol for gate in fold(trace, inside="layer 1/neuron 2").gates]
    ['×1', '×−2', '+', 'ReLU', '⋯']
    """
    return fit(trace, open, close, inside)[0]


def fit(
    trace: Trace, open: Groups, close: Groups, inside: str | Inside = None
) -> tuple[Circuit, Level | None]:
    """The circuit to show, and its layout with the default look if choosing it took one."""
    part = Part(trace, _looked_into(trace, inside) if isinstance(inside, str) else inside)
    opened, closed = _select(part, open), _select(part, close)
    return _in_full(part, closed) if open is True else _fitted(part, opened, closed)


def _in_full(part: Part, closed: set[TracedGroup]) -> tuple[Circuit, None]:
    folds = close_groups(part, closed, {})
    _check_size(part, folds, set(part.groups) - closed)
    return _noted(assemble(part, folds), part, closed), None


def _fitted(
    part: Part, opened: set[TracedGroup], closed: set[TracedGroup]
) -> tuple[Circuit, Level | None]:
    """The rest of the picture folds as it would have with nothing opened."""
    unopened = Planner(part, set(), closed)
    plan, circuit, level, _ = choose(unopened, overlays=not unopened.singled_out())
    if not opened:
        return _noted(circuit, part, closed), level
    planner = Planner(part, opened, closed)
    calls = planner.singled_out() if plan.overlay else []
    if calls and len(opened) == 1:  # the other calls cannot be drawn as one around it
        (call,) = opened
        alone = Part(part.trace, call)
        circuit, level = _fitted(alone, set(), closed) if alone.groups else _in_full(alone, closed)
        note = f"This is {part.trace.path(call)} alone, one of several like calls."
        return replace(circuit, notes=[*circuit.notes, note]), level
    if not calls:
        folds = planner.folds(plan)
        _check_size(part, folds, opened)
        if wider := planner.circuit(plan, folds):
            return _noted(wider, part, closed), None
    folds = planner.folds(choose(unopened, overlays=False).plan)
    _check_size(part, folds, opened)
    return _noted(assemble(part, folds), part, closed), None


def _check_size(part: Part, folds: Folds, opened: set[TracedGroup]) -> None:
    if count_gates(part, folds, LIMIT) > LIMIT or _too_many_wires(folds):
        example = next((part.trace.path(group) for group in part.groups if group in opened), None)
        other = f", or look at one group, as with inside={example!r}" if example else ""
        if not (example or part.is_whole):
            other = ", or pass one of this group's results as inside="
        raise ValueError(
            f"that opens more than the {LIMIT:,} gates or {MOST_WIRES:,} wires that one picture "
            f"can hold; leave out open= and the graph folds by itself{other}"
        )


def _too_many_wires(folds: Mapping[TracedWire, Fold]) -> bool:
    pairs = set()
    for wire, fold in folds.items():
        pairs.update((folds.get(x, x), fold) for x in wire.inputs if x is not None and x.gate)
        if len(pairs) > MOST_WIRES + LIMIT:  # each fold is also paired with itself
            return True
    return sum(source is not fold for source, fold in pairs) > MOST_WIRES


def _looked_into(trace: Trace, wanted: str) -> TracedGroup | set[TracedGroup]:
    """The first group that matches, with any later calls that can be laid over it."""
    whole = Part(trace)
    matches = _select(whole, [wanted])
    first = next(group for group in trace.groups if group in matches)
    twins = find_twins(whole) if trace.lists and len(matches) > 1 else {}
    calls = {group for group in matches if group in twins and twins[group] is twins.get(first)}
    return calls if len(calls) > 1 else first


def _select(part: Part, wanted: Groups) -> set[TracedGroup]:
    trace = part.trace
    if isinstance(wanted, bool) or wanted is None:
        return set(part.groups) if wanted else set()
    found: set[TracedGroup] = set()
    for one in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if not isinstance(one, (str, TracedGroup)):
            raise TypeError(f'a group is picked by its name, as in "layer 1"; got {one!r}')
        matches = {group for group in part.groups if _matches(trace, group, one)}
        if not matches:
            known = {name: None for g in part.groups for name in (g.name, g.kind) if name}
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


def _noted(circuit: Circuit, part: Part, closed: set[TracedGroup]) -> Circuit:
    """The circuit, with notes on what was folded without being asked for."""
    asked = {part.trace.path(group) for group in closed}
    notes = [x for x in circuit.notes if circuit.numbers or not x.startswith("No gradients")]
    folded = [gate for gate in circuit.gates if gate.traced is None and gate.path not in asked]
    folded = [gate for gate in folded if gate.kind != "split"]
    names = {
        f"{gate.symbol} ({gate.detail})" if gate.detail else gate.symbol: None
        for gate in folded
        if gate.kind != "rest"
    }
    if names:
        more = f" and {len(names) - 8} more" if len(names) > 8 else ""
        notes.append(f"Folded to fit: {', '.join([*names][:8])}{more}.")
        blocks = set(map(part.trace.path, {group.parent for group in part.groups}))
        cards = sorted(
            (gate for gate in folded if gate.path),
            key=lambda gate: (gate.path not in blocks, gate.kind != "repeat"),
        )
        overlaid = any(box.calls > 1 for box in circuit.boxes)  # a path would open one call alone
        wanted = [gate.sort if overlaid else gate.path for gate in cards[:1]]
        notes += [f'To look inside, pass open="{name}".' for name in wanted]
    notes += _partial_notes(circuit)
    if circuit.forward_from and circuit.numbers:
        start = circuit.forward_from.name or "the chosen wire"
        notes.insert(0, f"Forward mode: below each wire is its derivative with respect to {start}.")
    if any(gate.kind == "rest" and gate.detail != BEYOND for gate in folded):
        hint = " To see it all, pass open=True." if count_gates(part, {}, LIMIT) <= LIMIT else ""
        notes.append(f"Only the part nearest the output is shown; ⋯ is the rest.{hint}")
        if not part.trace.groups:
            notes.append("Compute it inside `with viz.record():` to get your functions as boxes.")
    return replace(circuit, notes=notes)


def _partial_notes(circuit: Circuit) -> list[str]:
    """Where a wire shows only a part of its gradient, say which part."""
    partial = [wire for wire in circuit.wires if wire.partial and wire.gradient is not None]
    notes: dict[str, None] = {}
    for wire in partial:
        if wire.gate:
            maker = "the folded part" if wire.gate.kind == "rest" else wire.gate.symbol
            what = (
                f"{wire.name} as well as passing it on" if wire.name else "what it passes on, too"
            )
            said = (
                f"{maker} uses {what}. That wire shows only the gradient from the gates after it."
            )
            notes[f"Inside, {said}"] = None
    listed = list(notes)[:2]
    if len(notes) > 2:
        listed.append(f"The same holds for {len(notes) - 2} more.")
    if any(wire.gate is None for wire in partial):
        listed.append(
            "Each input shows only the part of its gradient that comes through the gates shown."
        )
    return listed
