"""The backward pass, written down: the engine's own loop, with operations in place of numbers.

Dot products are differentiated a whole vector at a time. If y₁ = w₁·x and y₂ = w₂·x, then the
gradient at xⱼ is (w₁ⱼ, w₂ⱼ)·(∂y₁, ∂y₂): one more dot product, with the weights transposed.

The engine sends nothing into a branch that was not taken. The usual program sends 0 there, which
is as good unless it meets an inf or a NaN, and then a result is NaN. So there is a second,
*careful* program, in which -0.0 stands for "nothing":

- `switched` makes a local derivative -0.0 where its wire is not taken, and never elsewhere;
- a `share` is -0.0 if either factor is, and never otherwise;
- a fork needs no care, since a sum is -0.0 only if all of its terms are.
"""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from itertools import compress
from typing import Any

from .. import gates
from ..gate import Gate
from .lowered import Lowered, Positions
from .program import Expression
from .scalar_tape import DETACH, LEAVES, ScalarTape, halves
from .simplified import or_refuse


def differentiate(tape: ScalarTape, loss: int, wanted: int, careful: bool) -> Lowered:
    """The program for the mean of `loss`, and its gradient at the first `wanted` input numbers."""
    program = Lowered(tape, loss, careful)
    program.outputs += _Reverse(tape, program, wanted).gradient
    return program


class _Reverse:
    """What the rows send to a number outside the loop over the rows is averaged there, so the
    rest of the way back is gone once, and not once for each row.
    """

    def __init__(self, tape: ScalarTape, program: Lowered, wanted: int) -> None:
        self.program, loss = program, program.loss
        self.asked = self._asked(tape, wanted)
        self.constant = self._constant(tape) if program.careful else set()
        # What has been sent to each position of the tape: sums that are ready to add, and pairs
        # of a local derivative and an upstream gradient, by whether the rows sent them.
        self.sums: dict[int, list[int]] = defaultdict(list)
        self.pairs: dict[tuple[int, bool], list[tuple[int, int]]] = defaultdict(list)
        # What has been sent to whole vectors waits under the last position in each.
        self.waiting: dict[int, dict[tuple[Any, ...], list[Any]]] = defaultdict(dict)
        self.transposed: dict[tuple[Positions, ...], list[Positions]] = {}

        self.sums[loss].append(program.write("live") if loss in program.in_rows else program.one)
        self.gradient = [program.zero] * wanted
        for position, (head, operands) in reversed(program.tape.items()):
            for (share_out, *key), sent in self.waiting.pop(position, {}).items():
                share_out(*key, *zip(*sent))
            if position not in self.asked or (upstream := self._total(position)) is None:
                continue
            if head == "input":
                self.gradient[int(tape.sources[operands])] = upstream
            elif isinstance(head, Gate):
                self._through_gate(position, head, operands, upstream)
            elif head == "take":
                self._through_take(position, operands[0], operands[1:], upstream)
            else:
                (left, right), from_rows = halves(operands), position in program.in_rows
                self._wait(self._through_dots, left, from_rows, (right, upstream))
                self._wait(self._through_dots, right, from_rows, (left, upstream))

    def _asked(self, tape: ScalarTape, wanted: int) -> set[int]:
        """The positions on the tape that depend on an input whose gradient is wanted."""
        program, asked = self.program, set()
        for position, (head, operands) in program.tape.items():
            if head in LEAVES:
                source = tape.sources[operands] if head == "input" else None
                if type(source) is int and source < wanted:
                    asked.add(position)
            elif head not in ("index", DETACH) and not asked.isdisjoint(operands):
                if head == "over batch":
                    raise TypeError(
                        "jit=True cannot compile a loss whose class weights are being trained: "
                        "pass them as an array, or train without jit"
                    )
                asked.add(position)
        return asked

    def _constant(self, tape: ScalarTape) -> set[int]:
        """The positions that need no gradient. A factor of 0 among these sends nothing."""
        found = set(tape.frozen)
        for position, (head, operands) in self.program.tape.items():
            if (
                head in ("constant", "column", "index", DETACH)
                or head in gates.COMPARISONS
                or head not in LEAVES
                and found.issuperset(operands)
            ):
                found.add(position)
        return found

    def _switched(self, local: int, switch: int | None) -> int:
        program = self.program
        if not program.careful or (local in program.constants and switch in (None, local)):
            return local
        return program.write("switched", (local, program.one if switch is None else switch))

    def _factor(self, position: int) -> int:
        """A dot product's factor, as the local derivative of the factor beside it."""
        value = self.program.values[position]
        return self._switched(value, value if position in self.constant else None)

    def _total(self, position: int) -> int | None:
        """The gradient at a position, once all that read it have sent their shares."""
        program, sums = self.program, self.sums.pop(position, [])
        in_rows = position in program.in_rows
        if not in_rows and (pairs := self.pairs.pop((position, True), None)):
            sums.append(program.dot("mean", *zip(*pairs)))
        pairs = self.pairs.pop((position, in_rows), ())
        if len(pairs) > 3:
            sums.append(program.dot("shares", *zip(*pairs)))
        else:
            sums += [y if x == program.one else program.write("share", (x, y)) for x, y in pairs]
        return reduce(lambda x, y: program.write("add", (x, y)), sums) if sums else None

    def _through_gate(self, position: int, gate: Gate, operands: Positions, upstream: int) -> None:
        program = self.program
        inputs = [Expression(program, program.values[x]) for x in operands]
        output = Expression(program, program.values[position])

        def local_derivative(index: int) -> int:
            local = gate.local(index, inputs, output)
            if program.constants.get(found := program.find(local)) == 0.0:
                return program.zero
            if not program.careful:
                return found
            switch = gate.switch(index, inputs, local, lambda k: operands[k] in self.constant)
            return self._switched(found, None if switch is None else program.find(switch))

        for index, operand in enumerate(operands):
            if operand in self.asked:
                local = or_refuse(gate, "derivatives", local_derivative, index)
                if local != program.zero:
                    self.pairs[operand, position in program.in_rows].append((local, upstream))

    def _wait(self, share_out: Any, vector: Positions, from_rows: bool, sent: Any) -> None:
        if not self.asked.isdisjoint(vector):
            self.waiting[max(vector)].setdefault((share_out, vector, from_rows), []).append(sent)

    def _through_dots(
        self, vector: Positions, from_rows: bool, partners: tuple[Positions, ...], sent: Positions
    ) -> None:
        """Share out the gradients `sent` by the dot products of `vector` with its `partners`."""
        program = self.program
        if (columns := self.transposed.get(partners)) is None:
            factor = self._factor if program.careful else program.values.__getitem__
            rows = [map(factor, partner) for partner in partners]
            columns = self.transposed[partners] = list(zip(*rows))
        for target, factors in zip(vector, columns):
            if target not in self.asked:
                continue
            upstreams = sent
            if program.zero in factors:  # a factor that is the constant 0 sends nothing
                kept = [x != program.zero for x in factors]
                factors, upstreams = tuple(compress(factors, kept)), tuple(compress(sent, kept))
            averaged = from_rows and target not in program.in_rows
            if len(factors) > (0 if averaged else 1):
                head = "mean" if averaged else "shares"
                self.sums[target].append(program.dot(head, factors, upstreams))
            elif factors:
                self.pairs[target, from_rows].append((factors[0], upstreams[0]))

    def _through_take(self, position: int, index: int, items: Positions, upstream: int) -> None:
        program = self.program
        if index in program.in_rows and program.in_rows.isdisjoint(items):
            self._wait(self._into_table, items, True, (program.values[index], upstream))
            return
        for k, item in enumerate(items):
            if item in self.asked:
                taken = program.apply(
                    gates.equal, program.values[index], program.constant(float(k))
                )
                local = self._switched(taken, taken)
                self.pairs[item, position in program.in_rows].append((local, upstream))

    def _into_table(self, items: Positions, _: bool, indices: Positions, sent: Positions) -> None:
        """Each row adds its gradient to the one item that it took, and touches no other."""
        program = self.program
        vectors = program.vector(indices, True), program.vector(sent, True)
        scatter = program.write("scatter", (*vectors, program.constant(float(len(items)))))
        for k, item in enumerate(items):
            if item in self.asked:
                self.sums[item].append(program.write("item", (scatter, program.constant(float(k)))))
