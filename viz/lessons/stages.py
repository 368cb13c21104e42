"""`detail="names"`: the named values are the wires, and all the gates between them are one."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...autograd import Gate
from ...autograd.plumbing.masked import Masked, through
from ...autograd.tensors.indexing import Patches
from ...autograd.tensors.shapes import unbroadcast
from ..readers.reading import Reading
from ..traces.numbers import size
from ..traces.operations import DOT, Operation, StagePart
from ..traces.summary import total
from ..traces.tex import Tex
from ..traces.trace import Trace, TracedWire
from .chain_rule import is_taken, slope
from .matrices import array_term, sent_back, shapes_of
from .model import filled
from .naming import INNER, fresh, name_for
from .notation import pieces
from .rewiring import rewired
from .symbols import Symbol, added, local_symbol, term_of, textbook

MOST_SHARING = 16  # stages that may each repeat one unnamed number; past that it stays a wire
MOST_WRITTEN = 80  # gates and operands in a formula that is written out
WIDEST_SYMBOL = 48  # characters

_SENTENCE = "Each local derivative is that of the whole formula."


def by_names(reading: Reading, keep: TracedWire | None = None) -> Reading:
    """`keep` stays a wire even if it has no name."""
    trace = reading.trace
    kept, shared, inside = _division(trace, keep)
    invented = fresh(INNER, (wire.name for wire in trace.order))
    nameless = (wire for wire in trace.order[:-1] if wire in kept and not wire.name)
    names = {wire: next(invented) for wire in nameless}
    changes: dict[TracedWire, dict[str, Any]] = {w: {"name": name} for w, name in names.items()}
    for wire, gates in inside.items():
        constants = any(x is not None and x not in kept for x in wire.inputs)
        if len(gates) > 1 or constants or wire.gate is DOT:
            repeats = not shared.isdisjoint(gates)
            changes.setdefault(wire, {}).update(_stage(gates, kept, repeats, names))
    return rewired(reading, changes)


def _division(
    trace: Trace, keep: TracedWire | None
) -> tuple[set[Any], set[TracedWire], dict[TracedWire, list[TracedWire]]]:
    """The wires that stay, the gates that are in several stages, and each stage's gates."""
    kept: set[Any] = {trace.root, keep}
    any_named = any(wire.name and wire.gate is None for wire in trace.order)
    for wire in trace.order:
        if wire.cut or wire.remark or wire.first_result:  # these gates are shown as they are
            kept.update((wire, wire.first_result, *wire.inputs))
        elif wire.name or (wire.gate is None and (wire.trained or wire.is_array or not any_named)):
            kept.add(wire)
    readers: dict[Any, set[TracedWire]] = defaultdict(set)  # the stages that need each wire
    on_arrays = any(wire.is_array for wire in trace.order)
    shared, inside = set(), defaultdict(list)
    for wire in reversed(trace.order):
        stages = readers.pop(wire, set())
        if wire.gate is None:
            continue
        if len(stages) > (1 if on_arrays else MOST_SHARING):
            kept.add(wire)
        stages = {wire} if wire in kept else stages
        if len(stages) > 1:
            shared.add(wire)
        for stage in stages:
            inside[stage].append(wire)
        for operand in wire.inputs:
            if operand not in kept:
                readers[operand] |= stages
    return kept - {None}, shared, {wire: gates[::-1] for wire, gates in inside.items()}


def _stage(
    gates: list[TracedWire], kept: set[Any], repeats: bool, names: dict[TracedWire, str]
) -> dict[str, Any]:
    """The fields of the last of `gates`, as the one gate that stands for them all."""
    output, members = gates[-1], set(gates)
    readings: dict[Any, list[tuple[TracedWire, int]]] = defaultdict(list)
    for gate in gates:
        for index, (operand, seen) in enumerate(zip(gate.inputs, gate.seen)):
            if operand not in members and (operand in kept or size(seen) != 1):
                # A leaf's `.data` may have changed between two readings.
                number = repr(seen) if type(seen) is float else ""
                readings[operand or id(seen), number].append((gate, index))
    first = [found[0] for found in readings.values()]
    inputs = tuple([gate.inputs[index] for gate, index in first])
    port = {reading: at for at, found in enumerate(readings.values()) for reading in found}
    place = {gate: len(inputs) + at for at, gate in enumerate(gates)}

    def source(gate: TracedWire, index: int) -> int | float:
        at = place.get(gate.inputs[index], port.get((gate, index)))  # pyright: ignore
        if at is not None:
            return at
        seen = gate.seen[index]
        return seen if type(seen) is float else np.asarray(seen, float).item()

    parts = [
        StagePart(x.gate, tuple([source(x, i) for i in range(len(x.seen))]), x.params, shapes_of(x))
        for x in gates
        if x.gate
    ]
    scalar = not any(x.is_array for x in gates) and not any(any(x.shapes) for x in parts)
    slopes = _slopes(gates, port, len(inputs)) if scalar else []
    shares = [total([gate.share(i) for gate, i in found]) for found in readings.values()]
    if repeats:  # the shares of a gate that is in two stages are those of both together
        shares = [_times(x, output.gradient, both) for x, both in zip(slopes, shares)]
    called = [(x.name or names[x]) if x is not None else "C" for x in inputs]
    return {
        "gate": _operation(tuple(parts), called, scalar),
        "inputs": inputs,
        "seen": tuple([gate.seen[index] for gate, index in first]),
        "shares": shares if output.shares else (),
        "slopes": slopes,
        "options": None,
    }


def _times(local: float | None, upstream: float | None, together: float | None) -> float | None:
    if local is None or upstream is None or together is None:
        return None
    unreached = not (local and upstream) and not math.isnan(together)  # 0 · inf did not happen
    return 0.0 if unreached else local * upstream


def _slopes(
    gates: list[TracedWire], port: dict[tuple[TracedWire, int], int], count: int
) -> list[float | None]:
    """The stage's local derivatives: a backward pass through its gates that starts from 1."""
    found: dict[Any, float | None] = {gates[-1]: 1.0}
    members = set(gates)
    for gate in reversed(gates):
        for index, operand in enumerate(gate.inputs if gate in found else ()):
            target = operand if operand in members else port.get((gate, index))
            if target is not None and is_taken(gate, index):
                local, upstream, so_far = slope(gate, index), found[gate], found.get(target, 0.0)
                if local is None or upstream is None or so_far is None:
                    found[target] = None
                else:
                    found[target] = so_far + local * upstream
    return [found.get(at, 0.0) for at in range(count)]


def _operation(parts: tuple[StagePart, ...], called: Sequence[str], scalar: bool) -> Operation:
    sizes = [1] * len(called)
    for part in parts:
        sizes.append(min(1 + sum(sizes[x] if type(x) is int else 1 for x in part.operands), 10**6))
    brief = sizes[-1] <= MOST_WRITTEN
    rule = None
    if all(part.operation.elementwise if scalar else part.operation.rule for part in parts):
        rule = ScalarStage(parts, brief) if scalar else ArrayStage(parts, brief)
    ours = rule is not None and all(part.operation.built_in for part in parts)
    symbol = f"⋯ {len(parts):,} gates"
    if brief:
        term = array_term(Operation("", "", parts=parts), [*map(name_for, called)], [()], {})
        symbol = filled(pieces(term)).replace(" · ", "·")
        if len(symbol) > WIDEST_SYMBOL:
            symbol = f"{symbol[: WIDEST_SYMBOL - 16].rstrip()} … {symbol[-13:].lstrip()}"
        elif any(isinstance(name, Tex) for name in called):
            symbol = Tex(symbol, filled(pieces(term, latex=True), latex=True))
    return Operation("stage", symbol, rule, ours, parts if brief else (), sentence=_SENTENCE)


class _ComposedRule:
    """A rule that is composed of the rules of `parts`. Only a `brief` one is spelled out."""

    name = symbol = "stage"

    def __init__(self, parts: tuple[StagePart, ...], brief: bool) -> None:
        self.parts_in_order, self.brief = parts, brief

    def __call__(self, *operands: Any) -> Any:
        return self.values(operands)[-1]

    def values(self, operands: Sequence[Any]) -> list[Any]:
        """The inputs, and then the output of each part."""
        known = list(operands)
        for part in self.parts_in_order:
            known.append(part.operation.rule(*_operands(part, known), **part.params))
        return known

    def backwards(self, known: Sequence[Any], found: dict[int, Any]) -> Any:
        """Each reading by a part that `found` has a gradient for, last first."""
        for at, part in zip(range(len(known) - 1, -1, -1), reversed(self.parts_in_order)):
            for index, source in enumerate(part.operands if at in found else ()):
                if type(source) is int:
                    yield at, part, index, source

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.parts_in_order, self.brief)


def _operands(part: StagePart, known: Sequence[Any]) -> list[Any]:
    return [known[x] if type(x) is int else x for x in part.operands]


class ScalarStage(_ComposedRule, Gate):
    array, derivatives = None, ()
    _last: tuple[Sequence[Any], dict[int, Masked]] = ((), {})  # one pass serves all the inputs

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        if any(isinstance(x, Symbol) for x in operands):
            return self._spelled(index, operands)
        before, found = self._last
        if not before or any(x is not y for x, y in zip(before, operands)):
            known = self.values(operands)
            found = {len(known) - 1: Masked(1.0)}
            for at, part, port, source in self.backwards(known, found):

                def constant(other: int, part: StagePart = part) -> bool:
                    return type(part.operands[other]) is float

                seen = _operands(part, known)
                share = through(part.operation.rule, port, seen, known[at], found[at], constant)
                if share:
                    found[source] = found[source] + share if source in found else share
            self._last = tuple(operands), found
        return found[index].gradient if index in found else 0.0

    def _spelled(self, index: int, operands: Sequence[Any]) -> Any:
        if not self.brief:
            raise TypeError("this formula is too long to write out")
        known = self.values(operands)
        found: dict[int, list[Any]] = {len(known) - 1: [1.0]}
        for at, part, port, source in self.backwards(known, found):
            local = local_symbol(part.operation, port, _operands(part, known), known[at])
            share = textbook(term_of(Symbol(added(found[at])) * local))
            found.setdefault(source, []).insert(0, share)
        return Symbol(added(found.get(index, [])))


class ArrayStage(_ComposedRule):
    def vjp(self, index: int, upstream: Any, operands: Any, output: Any, params: Any) -> Any:
        if not self.brief:
            raise TypeError("this formula is too long to write out")
        known = [*self.values(operands)[:-1], output]
        found = {len(known) - 1: upstream}
        for at, part, port, source in self.backwards(known, found):
            if isinstance(found[at], Patches):
                found[at] = found[at].total()
            seen = _operands(part, known)
            share = sent_back(part.operation, port, found[at], seen, known[at], part.params)
            if part.operation.elementwise:
                share = unbroadcast(share, part.shapes[port])
            found[source] = found[source] + share if source in found else share
        sent = found[index]
        several = isinstance(sent, Patches) and (len(sent.keys) > 1 or sent.dense is not None)
        return sent.total() if several else sent
