"""Fresh exercises whose every value and gradient can be worked out by hand."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable
from typing import Any

from ...autograd import GATES, Gate, Value
from ...autograd.backward import all_gradients
from ...autograd.scope import recording

MAX_SIZE = 12
MAX_COUNT = 200
DEFAULT_GATES = "+ - * max"
_TRIES = 1500  # circuits thrown away in a row before giving up

_NAMES = "xyzwuvabcdpqrs"
_CHOICES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "pow"}
_CHOICES |= {"max": "maximum", "min": "minimum"}
_CHOICES |= {name: name for name in ("neg", "abs", "relu", "sqrt", "exp", "log", "sigmoid", "tanh")}
_CHOICES |= {"sin": "sin", "cos": "cos"}


def exercise(
    seed: int | None = None, size: int = 4, gates: str | Iterable[str | Gate] = DEFAULT_GATES
) -> Value:
    """A random circuit of `size` gates in which all numbers are tidy. A seed fixes which one.

    >>> f = viz.exercise(seed=1, size=3, gates="+ * max")
    >>> f.data == viz.exercise(seed=1, size=3, gates=["+", "*", "max"]).data
    True
    """
    return exercises(1, seed, size, gates)[0]


def exercises(
    count: int,
    seed: int | None = None,
    size: int = 4,
    gates: str | Iterable[str | Gate] = DEFAULT_GATES,
) -> list[Value]:
    """`count` exercises, no two alike.

    >>> len(viz.exercises(30, seed=2027))
    30
    """
    for name, number, most in ("count", count, MAX_COUNT), ("size", size, MAX_SIZE):
        if not isinstance(number, int) or not 1 <= number <= most:
            raise ValueError(f"{name} must be a whole number from 1 to {most}, got {number!r}")
    chosen, rng = _gates_named(gates), random.Random(seed)
    found: dict[Any, Value] = {}
    failures = 0
    while len(found) < count:
        with recording():
            root = _attempt(rng, size, chosen)
        gradients = all_gradients(root) if root is not None else {}
        signature = tuple((node.gate, node.seen) for node in gradients)
        if root is not None and signature not in found and _worth_asking(gradients):
            for name, leaf in zip(_NAMES, (node for node in gradients if node.gate is None)):
                leaf.label = name
            root.label, found[signature], failures = "f", root, 0
        elif (failures := failures + 1) > _TRIES:
            raise ValueError(
                f"found {len(found)} of {count} tidy exercise(s) of size {size} with these gates; "
                "add + - * to the gates, or change the size"
            )
    return list(found.values())


def _gates_named(gates: str | Iterable[str | Gate]) -> list[Gate]:
    offered = {name: GATES[gate] for name, gate in _CHOICES.items()}
    known = offered | {word: g for g in offered.values() for word in (g.name, g.symbol.lower())}
    words = re.findall(r"\w+|\*\*|[^\s,]", gates) if isinstance(gates, str) else list(gates)
    known |= {"**": known["^"], "ln": known["log"], "·": known["*"]}
    unknown = [
        word for word in words if not isinstance(word, Gate) and str(word).lower() not in known
    ]
    if unknown or not words:
        problem = f"unknown gate {unknown[0]!r}" if unknown else "no gates given"
        raise ValueError(f"{problem}; choose from {' '.join(offered)}")
    return list(dict.fromkeys(w if isinstance(w, Gate) else known[w.lower()] for w in words))


def _attempt(rng: random.Random, size: int, gates: list[Gate]) -> Value | None:
    """Adds one gate at a time, drawing its operands again until its output is tidy."""
    joining = [gate for gate in gates if len(gate.derivatives) > 1]
    plan = rng.sample(gates, min(size, len(gates)))  # each gate once, if there is room
    plan += rng.choices(joining * 3 + gates, k=size - len(plan))
    rng.shuffle(plan)
    loose: list[Value] = []  # outputs that no gate reads yet
    used: list[Value] = []
    for position, gate in enumerate(plan):
        joins_left = sum(later in joining for later in plan[position + 1 :])
        for _ in range(25):
            operands = _operands(rng, gate, loose, used)
            wires = [x for x in operands if isinstance(x, Value)]
            left = [node for node in loose if node not in set(wires)]
            if len(left) <= joins_left and len(set(wires)) == len(wires):
                node = gate(*operands)
                if _tidy(node.data) and not _at_a_kink(node):
                    loose, used = [*left, node], used + wires
                    break
        else:
            return None
    return loose[0]


def _operands(rng: random.Random, gate: Gate, loose: list[Value], used: list[Value]) -> list[Any]:
    alone = len(gate.derivatives) == 1

    def draw() -> Value:
        luck = rng.random()
        if loose and luck < 0.5:
            return rng.choice(loose)
        if used and luck > 0.8:
            return rng.choice(used)  # a fork
        return Value(rng.choice([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5] + [0, 9] * alone))

    if gate is GATES["pow"]:
        return [draw(), rng.choice([2.0, 2.0, 3.0])]
    return [draw() for _ in gate.derivatives]


def _tidy(number: float) -> bool:
    """A whole number up to 100, or a small one in quarters."""
    return abs(number) <= 100 and (number if abs(number) > 10 else number * 4) % 1 == 0


def _at_a_kink(node: Value) -> bool:
    """There the answer would be a matter of convention."""
    if node.gate.name in ("maximum", "minimum"):
        return node.seen[0] == node.seen[1]
    return node.gate.name in ("relu", "abs") and node.seen[0] == 0


def _worth_asking(gradients: dict[Any, float]) -> bool:
    """All gradients are tidy, and most are not 0."""
    shares = [
        number
        for node, upstream in gradients.items()
        for port, operand in enumerate(node.inputs)
        if operand is not None
        for number in (node.local(port), node.share(port, upstream))
    ]
    zeros = sum(gradient == 0 for gradient in gradients.values())
    return all(map(_tidy, [*gradients.values(), *shares])) and 3 * zeros <= len(gradients)
