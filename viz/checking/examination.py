"""The smallest circuits that tell one slip from another, in an order that finds causes first.

Each stage uses only the operations that passed the stages before it, so a fault shows once.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...autograd import GATES, Node
from ..readers.homemade.fields import family, fields_of, has_empty_list, operand_list
from .subject import Subject
from .trials import Row, Trial, agree, run

# At the first point of each, the output is positive and no local derivative is 0.
_POINTS: dict[str, list[tuple[float, ...]]] = {
    "pow": [(3.0, 2.0), (-2.0, 3.0), (2.0, -1.0), (4.0, 0.5), (0.7, 3.0), (1.3, -2.0)],
    "neg": [(-3.0,), (0.7,)],
    "relu": [(2.0,), (-1.5,), (0.3,)],
    "log": [(2.0,), (0.3,)],
    "sqrt": [(9.0,), (0.3,)],
    "minimum": [(2.0, 3.0), (0.7, -1.3)],
}
_ONE, _TWO = [(0.5,), (-1.5,), (2.0,)], [(5.0, 3.0), (-1.5, 4.0), (0.7, -1.3)]
_REPEATS = 8  # a set of nodes comes in another order each time


class Slip(NamedTuple):
    """`case` picks the sentence, and `operand` is the input that got the wrong gradient."""

    kind: str
    operation: str | None
    trial: Trial
    case: str = ""
    operand: int = 0


def points(op: str) -> list[tuple[float, ...]]:
    return _POINTS.get(op) or (_ONE if len(GATES[op].derivatives) == 1 else _TWO)


def wired(
    op: str, point: Sequence[float], names: str = "ab", output: str = "f"
) -> tuple[dict[str, float], Row]:
    """The inputs and the row of one gate. A power's exponent is a bare number."""
    inputs = dict(zip(names[: 1 if op == "pow" else 2], point))
    return inputs, (output, op, *inputs, *point[len(inputs) :])


class Examination:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.slips: list[Slip] = []
        self.sound: list[str] = []  # the operations with no fault so far
        self.alone = {
            op: [self.run(*wired(op, point)) for point in points(op)] for op in subject.methods
        }
        self.parts = {op: self._parts(op) for op in self.alone}

    def run(self, inputs: dict[str, float], *rows: Row) -> Trial:
        return run(self.subject, inputs, *rows)

    def _parts(self, op: str) -> set[str]:
        """The other operations that `op` is written with, as a - b may be a + b * -1. A "?"
        stands for gates that were made some other way than by the class's methods."""
        with self.subject.calls() as called:
            trial = self.run(*wired(op, points(op)[0]))
        if called - {op} or not trial.values or isinstance(trial.nodes["f"], Node):
            return called - {op}
        kind = family(trial.nodes["f"])
        listed_in = operand_list(trial.nodes["f"], kind)
        operands = fields_of(trial.nodes["f"], kind, listed_in).operands
        return {"?"} if any(fields_of(x, kind, listed_in).operands for x in operands) else set()

    def examine(self) -> list[Slip]:
        basic = [op for op, parts in self.parts.items() if not parts]
        if seed := self._seed(basic):
            return [seed]
        self._examine(basic)
        for op in sorted({*self.parts} - {*basic}, key=lambda op: (len(self.parts[op]), op)):
            faulty, parts = {slip.operation for slip in self.slips}, self.parts[op]
            if not (faulty & {None, *parts} or (faulty and "?" in parts)):
                self._examine([op])
        if not self.slips:
            self.slips += self._whole_circuits()
        return self.slips

    def _examine(self, ops: list[str]) -> None:
        self.sound += ops
        stages = self._values, self._alone, self._twins, self._in_a_row, self._forks, self._numbers
        for stage in stages:
            tested = [op for op in ops if op in self.sound]
            slips = list(stage(tested))
            faulty = {slip.operation for slip in slips}
            everywhere = len(tested) > 1 and faulty == {*tested}
            if everywhere and len({slip.kind for slip in slips}) == 1 and stage != self._values:
                slips = [slips[0]._replace(operation=None)]  # the backward pass itself
            self.slips += slips
            self.sound = [op for op in self.sound if op not in faulty and None not in faulty]

    def _seed(self, ops: list[str]) -> Slip | None:
        trials = [self.alone[op][0] for op in ops if self.alone[op][0].gradients]
        for trial in trials:
            if trial.wrong_gradients:
                if self.subject.gradient(self.subject.kind(1.0)):
                    return Slip("seed", None, trial, "not zero")
                helped = run(self.subject, trial.inputs, *trial.rows, seeded=True)
                at_output = trial.gradients["f"]
                scaled = all(
                    agree(trial.gradients[x], trial.right[x].grad * at_output) for x in trial.inputs
                )
                if helped.passed or (scaled and not any(other.passed for other in trials)):
                    return Slip("seed", None, trial)
        return None

    def _values(self, ops: list[str]) -> Iterator[Slip]:
        for op in ops:
            for trial in self.alone[op]:
                if trial.wrong_values or not trial.values:
                    yield Slip("forward" if trial.values else "error", op, trial)
                    break

    def _twins(self, ops: list[str]) -> Iterator[Slip]:
        """Two gates with the same number, which a sort must not take for one."""
        for op in [op for op in ops if op in ("add", "mul")][:1]:
            rows = ("p", op, "a", "b"), ("q", op, "c", "d"), ("f", op, "p", "q")
            twins = self.run({"a": 2.0, "b": 3.0, "c": 2.0, "d": 3.0}, *rows)
            unlike = self.run({"a": 2.0, "b": 3.0, "c": 4.0, "d": 7.0}, *rows)
            if unlike.passed and not twins.passed:
                yield Slip("error" if twins.error else "order", None, twins, "twins")

    def _alone(self, ops: list[str]) -> Iterator[Slip]:
        """One gate, whose upstream gradient is 1."""
        for op in ops:
            trials = self.alone[op]
            if failed := next((trial for trial in trials if trial.error), None):
                yield Slip("error", op, failed)
                continue
            if self.subject.has_rule(trials[0].nodes["a"]):
                yield Slip("cut", op, self._two_deep(op, op, 0), "misplaced")
                continue
            wrong = [(trial, name) for trial in trials for name in trial.wrong_gradients]
            sent = [(t, name) for t, name in wrong if any(x.gradients[name] for x in trials)]
            if sent:
                trial, name = next((x for x in sent if x[0].gradients[x[1]]), sent[0])
                kind = "local" if self._scales(trial, name) else "upstream"
                yield Slip(kind, op, trial, operand="ab".index(name))
            elif wrong:
                yield Slip("cut", op, wrong[0][0], "nothing sent", "ab".index(wrong[0][1]))

    def _scales(self, trial: Trial, name: str) -> bool:
        """Whether a wrong share at least grows with the upstream gradient."""
        inner = ("q", *trial.rows[0][1:])
        for outer in (("f", "mul", "q", "k"), ("f", "tanh", "q"), ("f", "add", "q", "q")):
            if outer[1] in self.sound:
                deeper = self.run({**trial.inputs, "k": 3.0}, inner, outer)
                if (upstream := deeper.gradients.get("q", 0)) not in (0, 1):
                    return agree(deeper.gradients[name], trial.gradients[name] * upstream)
        return True

    def _two_deep(self, inner: str, outer: str, place: int) -> Trial:
        inputs, row = wired(inner, points(inner)[0], output="q")
        other = {"maximum": -9.0, "minimum": 99.0}.get(outer, 4.0)
        operands: list[str | float] = ["q"]
        if outer == "pow":
            operands.append(3.0)
        elif len(points(outer)[0]) == 2:
            inputs["k"] = other
            operands.insert(1 - place, "k")
        return self.run(inputs, row, ("f", outer, *operands))

    def _in_a_row(self, ops: list[str]) -> Iterator[Slip]:
        """Two gates. If nothing gets through, the outer one is at fault, or the order is. If the
        wrong number does, the inner one has mishandled its upstream gradient."""
        places = [(op, at) for op in self.sound for at in range(len(wired(op, points(op)[0])[0]))]
        trials = {
            (inner, outer, at): self._two_deep(inner, outer, at)
            for outer, at in places
            for inner in self.sound
            if inner in ops or outer in ops
        }
        trials = {key: x for key, x in trials.items() if abs(x.right["a"].grad) > 1e-3}
        for trial in trials.values():
            if trial.error and not isinstance(trial.error, ArithmeticError):
                yield Slip("error", None if len(ops) > 1 else ops[0], trial)
                return
        trials = {key: x for key, x in trials.items() if x.gradients}
        blocked = {}
        for place in places:
            through = [trial for key, trial in trials.items() if key[1:] == place]
            if through and not any(trial.gradients["a"] for trial in through):
                blocked[place] = through[0]
        if len(blocked) == len(places) > 0:
            trial = blocked.get(("mul", 0)) or next(iter(blocked.values()))
            output = trial.nodes["f"]
            unlisted = has_empty_list(output) and not operand_list(output, family(output))
            yield Slip("cut", None, trial, "unlisted") if unlisted else Slip("order", None, trial)
            return
        for (outer, at), trial in blocked.items():
            if outer in ops and (at == 0 or (outer, 0) not in blocked):
                yield Slip("cut", outer, trial, "unlisted", at)
        for op in ops:
            mine = {k: x for k, x in trials.items() if k[0] == op and k[1:] not in blocked}
            wrong = sorted((k for k in mine if not mine[k].passed), key=lambda k: k[1] != "mul")
            if any(mine[key].right["q"].grad == 1 for key in wrong):
                yield Slip("order", None, mine[wrong[0]], "twice")
                return
            if wrong:
                trial = mine[wrong[0]]
                yield Slip("upstream", op, trial, operand=int("a" not in trial.wrong_gradients))

    def _forks(self, ops: list[str]) -> Iterator[Slip]:
        """One input that two gates of the same kind read, so that either may come second."""
        join = next((op for op in ("add", "mul", "sub") if op in self.sound), None)
        for op in ops:
            point = points(op)[0]
            first, row = wired(op, point, "ab", "p")
            trials = []
            if join:
                for names in ("ad", "cb")[: len(first)]:
                    inputs, again = wired(op, point, names, "q")
                    trials.append(self.run(first | inputs, row, again, ("f", join, "p", "q")))
            if len(first) == 2 and op not in ("maximum", "minimum"):
                trials.append(self.run({"a": 3.0}, ("f", op, "a", "a")))
            wrong = [trial for trial in trials if not trial.passed]
            if wrong:
                kind = "error" if wrong[-1].error else "fork"
                operand = int(wrong[0].wrong_gradients == ["b"])
                only_repeated = len(wrong[0].rows) == 1 and len(trials) > 1
                yield Slip(kind, op, wrong[-1], "repeat" if only_repeated else "", operand)

    def _numbers(self, ops: list[str]) -> Iterator[Slip]:
        """A bare number on either side. An engine may refuse one, but not get it wrong."""
        for op in ops:
            trials = self.with_numbers(op)
            for trial in trials:
                reflected = isinstance(trial.rows[0][2], float)
                offered = reflected and hasattr(self.subject.kind, self.subject.reflection(op))
                if trial.error and offered and not trials[0].error and op != "pow":
                    yield Slip("error", op, trial, "reflected")
                elif trial.wrong_values or trial.wrong_gradients:
                    kind = "forward" if trial.wrong_values else "local"
                    yield Slip(kind, op, trial, "reflected" if reflected else "")
                else:
                    continue
                break

    def with_numbers(self, op: str) -> list[Trial]:
        if op == "pow":
            exponent = self.run({"a": 3.0, "b": 2.0}, ("f", op, "a", "b"))
            return [exponent, self.run({"a": 3.0}, ("f", op, 2.0, "a"))]
        if op not in ("add", "sub", "mul", "div"):
            return []
        return [self.run({"a": 5.0}, ("f", op, *pair)) for pair in (("a", 2.0), (2.0, "a"))]

    def _whole_circuits(self) -> Iterator[Slip]:
        """Diamonds, in which a gate must wait for all of its branches, and then depth."""
        for trial in self._diamonds():
            if not trial.passed:
                kind = "error" if trial.error else "forward" if trial.wrong_values else "order"
                yield Slip(kind, None, trial, "diamond")
                return

    def _diamonds(self) -> Iterator[Trial]:
        joins = [op for op in ("add", "mul") if op in self.sound]
        if not joins:
            return
        join, gate = joins[0], joins[-1]
        start, inputs = ("q", gate, "a", "b"), {"a": 2.0, "b": 3.0, "c": -2.0}
        for _ in range(_REPEATS):
            for last in (("q", "r"), ("r", "q")):
                yield self.run(inputs, start, ("r", gate, "q", "c"), ("f", join, *last))
        for _ in range(_REPEATS):
            for last in (("q", "s"), ("s", "q")):
                longer = ("r", gate, "q", "c"), ("s", join, "r", "c")
                yield self.run(inputs, start, *longer, ("f", join, *last))
        choices = random.Random(0)
        for _ in range(40):
            names, rows = [*inputs], []
            for name in "pqrstuvf":
                operands = choices.sample([names[-1], choices.choice(names)], 2)
                rows.append((name, choices.choice([join, join, gate]), *operands))
                names.append(name)
            trial = self.run({"a": 0.5, "b": 0.75, "c": 0.25}, *rows)
            if abs(trial.right["f"].data) < 1e6:
                yield trial
        yield self.chain(60)

    def chain(self, length: int) -> Trial:
        op = "add" if "add" in self.sound else "mul"
        names = ["a", *(f"v{n}" for n in range(1, length)), "f"]
        rows = [(name, op, before, "b") for before, name in zip(names, names[1:])]
        return self.run({"a": 2.0, "b": 1.0}, *rows)
