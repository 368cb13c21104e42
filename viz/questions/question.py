"""The questions of an exercise: a name for each blank, and the scheme that marks it."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...autograd import gates
from ..circuit.circuit import Branch, CircuitGate, Wire
from ..lessons.naming import Names
from ..lessons.storyboard import Storyboard
from ..lessons.symbols import Call, NumberSlot, Symbol, call, term_of
from ..traces.operations import SUM
from . import slips
from .blanks import Blanks, NumberPlace, element_of, number_in, written
from .marking import Scheme
from .workings import ChainTerm, Constant, Read, Rounded, Workings, total

Ways = tuple[list[Any], list[tuple[str, Any]]]  # the right ones, and the slips by name


@dataclass
class Question:
    """`sources` has the slot behind each of the scheme's `reads` that is a given."""

    place: NumberPlace
    name: str
    scheme: Scheme
    sources: list[NumberSlot | None]


def plain(name: str) -> str:
    """A blank's name as anyone can type it.

    >>> plain("∂f/∂v₁")
    'df/dv1'
    """
    return " ".join(unicodedata.normalize("NFKC", name).replace("∂", "d").split())


def questions_of(board: Storyboard, blanks: Blanks, shapes: bool = False) -> list[Question]:
    """One for each blank. With `shapes`, they ask for the shapes of arrays, not their numbers."""
    writer = _QuestionWriter(board, blanks)
    return [writer.shape(place) if shapes else writer.number(place) for place in blanks.asked]


def _as_drawn(slot: NumberSlot) -> NumberSlot:
    """Where a wire does not fork, its one branch carries its gradient."""
    if slot.kind == "share" and not slot.of.wire.forks:
        return NumberSlot("gradient", slot.of.wire)
    return slot


def _json(number: float) -> float | str:
    """JSON has no inf or nan. Python and JavaScript both read these spellings."""
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


class _QuestionWriter:
    """Writes the questions in turn, so that each can refer to the entries before it."""

    def __init__(self, board: Storyboard, blanks: Blanks) -> None:
        self.names, self.precision = Names(board.circuit), board.look.precision
        self.drawn = {_as_drawn(place.slot) for place in [*blanks.asked, *blanks.given]}
        self.forward_mode = board.circuit.forward_from is not None
        self.ids: dict[tuple[NumberSlot, int], str] = {}
        self.taken: set[str] = set()
        self._workings: dict[CircuitGate, Workings] = {}

    def _called(self, slot: NumberSlot, index: str = "") -> tuple[str, str]:
        """The name, and an id that no other question has."""
        first, via, rest = getattr(self.names, slot.kind)(slot.of).text.partition(" via ")
        name = first + index + via + rest
        id = plain(name)
        while id.replace(" ", "") in self.taken:
            id += "'"
        self.taken.add(id.replace(" ", ""))
        return name, id

    def shape(self, place: NumberPlace) -> Question:
        slot = place.slot
        name, id = self._called(slot)
        sizes = list(np.shape(slot.of.value))
        if slot.kind == "value":
            across = [branch.value for branch in slot.of.gate.inputs]
        else:
            branches = slot.of.branches if slot.kind == "gradient" else [slot.of]
            across = [branch.gate.output.value for branch in branches]
        wrong = [["transposed", sizes[::-1]]]
        wrong += [["other shape", list(shape)] for shape in dict.fromkeys(map(np.shape, across))]
        return Question(place, name, {"id": id, "shape": sizes, "slips": wrong}, [])

    def number(self, place: NumberPlace) -> Question:
        slot, element = _as_drawn(place.slot), place.element
        sizes = np.shape(slot.number)
        index = [int(i) for i in np.unravel_index(element, sizes)] if sizes else []
        name, id = self._called(slot, str(index).replace(" ", "") if math.prod(sizes) > 1 else "")
        workings, wrong = self._ways(slot, element)
        if (at_gate := self._at(self._maker(slot))) and at_gate.hides_rounding():
            unit = 10.0**-self.precision  # so the last decimal may be off by one
            workings += [element_of(slot, element) + x for x in (0.0, -unit, unit)]
        if slot.kind != "value":
            wire = slot.of.wire if isinstance(slot.of, Branch) else slot.of
            wrong.append(("value", Read(NumberSlot("value", wire), element)))
        if len(sizes) == 2 and sizes[0] == sizes[1] > 1:
            wrong.append(("transposed", float(slot.number[index[1], index[0]])))
        reads: dict[Any, int] = {}
        scheme = {
            "id": id,
            "precision": self.precision,
            "answer": _json(element_of(slot, element)),
            "shown": _json(self._shown(slot, element)),
            "workings": [self._written_out(way, reads) for way in dict.fromkeys(workings)],
            "slips": [[slip, self._written_out(way, reads)] for slip, way in wrong],
        }
        scheme["reads"] = [self._source(read) for read in reads]
        given = [not isinstance(x, Constant) and x not in self.ids for x in reads]
        sources = [read[0] if is_given else None for read, is_given in zip(reads, given)]
        self.ids[slot, element] = id
        return Question(place, name, scheme, sources)

    def _shown(self, slot: NumberSlot, element: int) -> float:
        return number_in(written(slot, element, self.precision))

    def _all_shown(self, slot: NumberSlot) -> Any:
        shown = [self._shown(slot, element) for element in range(np.size(slot.number))]
        return shown[0] if type(slot.number) is float else np.reshape(shown, np.shape(slot.number))

    def _source(self, read: Any) -> Any:
        if isinstance(read, Constant):
            return [_json(read.exact), _json(read.shown)]
        return self.ids.get(read) or [_json(element_of(*read)), _json(self._shown(*read))]

    def _written_out(self, term: Any, reads: dict[Any, int]) -> Any:
        """As JSON. A number that the picture leaves out is worked out in place."""
        if isinstance(term, Call):
            name = "total" if term.operation is SUM else term.operation.name
            return [name, *(self._written_out(x, reads) for x in term.operands)]
        if isinstance(term, Rounded):
            return ["round", self._written_out(term.term, reads)]
        if isinstance(term, Read):
            slot = _as_drawn(term.slot)
            unseen = slot not in self.drawn and not self._is_taken_as_given(slot)
            if unseen and (ways := self._ways(slot, term.element)[0]):
                return self._written_out(ways[0], reads)
            return ["read", reads.setdefault((slot, term.element), len(reads))]
        if isinstance(term, Constant):
            return ["read", reads.setdefault(term, len(reads))]
        return _json(float(term))

    def _is_taken_as_given(self, slot: NumberSlot) -> bool:
        """Whether a number that is not drawn should stand as it is, with no working behind it.

        That is so at a fork, where the working would double in length, unless its gradient
        comes straight from gradients that are drawn, as a neuron's comes from the next δs.
        """
        if not getattr(slot.of, "forks", False):
            return False
        ahead = (NumberSlot("gradient", branch.gate.outputs[0]) for branch in slot.of.branches)
        return slot.kind != "gradient" or self.forward_mode or not self.drawn.issuperset(ahead)

    def _at(self, gate: CircuitGate | None) -> Workings | None:
        """None where there is no one operation to work through, as for an input or a fold."""
        if gate is None or gate.traced is None or len(gate.outputs) > 1:
            return None
        if gate not in self._workings:
            self._workings[gate] = Workings(gate, self.names, self._all_shown)
        return self._workings[gate]

    def _maker(self, slot: NumberSlot) -> CircuitGate | None:
        """The gate that works out this number; for the sum at a fork there is none."""
        if slot.kind != "gradient" or self.forward_mode:
            return slot.of.gate
        return slot.of.branches[0].gate if len(slot.of.branches) == 1 else None

    def _ways(self, slot: NumberSlot, element: int) -> Ways:
        of = slot.of
        if slot.kind == "value":
            workings = self._at(of.gate) if isinstance(of, Wire) else None
            return workings.value(element) if workings else [], []
        if self.forward_mode:
            return self._tangent(of, element)
        branches = [of] if slot.kind == "share" else of.branches
        branches = [branch for branch in branches if branch.share is not None]
        if slot.kind == "gradient" and of.forks and branches:
            shares: list[Any] = [Read(NumberSlot("share", branch), element) for branch in branches]
            return [total(shares)], _as_formulas(slips.at_a_fork([Symbol(x) for x in shares]))
        return self._through_gate(branches[0], element) if branches else ([], [])

    def _through_gate(self, branch: Branch, element: int) -> Ways:
        workings = self._at(branch.gate)
        terms = list(workings.backward_terms(branch, element)) if workings else []
        if workings is None or not terms:
            return [], []
        ways = _chain_rule(terms)
        if len(terms) > 1:
            copies = ways[0].operands if workings.operation.elementwise else ()
            return ways, [("not summed", term) for term in copies]
        value = workings.operands[branch.index].flat[element]
        upstream: Any = terms[0].upstream
        symbols = Symbol(upstream), Symbol(terms[0].locals[0]), Symbol(value)
        return ways, _as_formulas(slips.at_a_gate(*symbols, swaps=workings.operation.swaps))

    def _tangent(self, wire: Wire, element: int) -> Ways:
        """In forward mode, each input of a gate brings its derivative times the local one."""
        workings = self._at(wire.gate)
        terms = list(workings.forward_terms(element)) if workings else []
        if not terms:
            return [], []
        ways = _chain_rule(terms)
        if len(terms) > 1:
            return ways, [("one input", term) for term in ways[0].operands]
        return ways, [("no incoming", terms[0].locals[0]), ("incoming alone", terms[0].upstream)]


def _chain_rule(terms: list[ChainTerm]) -> list[Any]:
    """A local derivative may come from the gate's inputs or its output, and be rounded first."""
    ways: list[Any] = []
    for pick in 0, -1:
        pairs: list[Any] = [(term.upstream, term.locals[pick]) for term in terms]
        ways.append(total([call(gates.mul, *pair) for pair in pairs]))
        if any(isinstance(x, Call) or (isinstance(x, float) and x % 1) for _, x in pairs):
            rounded: list[Any] = [(upstream, Rounded(local)) for upstream, local in pairs]
            ways.append(total([call(gates.mul, *pair) for pair in rounded]))
    return ways


def _as_formulas(found: Iterator[tuple[str, Any]]) -> list[tuple[str, Any]]:
    return [(name, term_of(symbol)) for name, symbol in found]
