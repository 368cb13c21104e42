"""Graphs for the picture tests: the manual's gallery, and seeded random ones."""

import operator
import random
import runpy
from contextlib import nullcontext
from pathlib import Path

from gradwire import autograd as ag
from gradwire.autograd import Value

GALLERY = runpy.run_path(str(Path(__file__).parent.parent / "docs" / "gallery.py"))["PICTURES"]
LABELS = [
    "w_{1}",
    "a<b",
    "|x|",
    "<w>",
    r"\theta",
    "$5",
    "$x$",
    'a"b',
    "a\\",
    "θ",
    "重み",
    "a&b c:d",
]

_NAMES = ["", "x", "w1", "learning_rate_of_the_second_layer", "WWWWWWWW", "θ", "重み", "a<b"]
_NUMBERS = [0.0, 1.0, -2.5, 0.3, 1e-6, -3e-300, 1e300, -98765.4321, 1000.0]
_UNARY = [ag.exp, ag.log, ag.tanh, ag.relu, ag.sigmoid, ag.softplus, ag.sqrt, abs, operator.neg]
_BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, ag.maximum]


def expression(seed, gates=12, forks=True, groups=False, extreme=True):
    """Without `forks` it is a tree. `extreme` brings long names, and numbers up to inf and nan."""
    rng = random.Random(seed)
    unread, read = [], []
    boxes = [nullcontext()] * 2 + [ag.group("first box")] * groups
    with boxes[-1]:
        boxes += [ag.group("inner")] * groups
    boxes += [ag.group("a group with a long name")] * groups

    def number():
        return rng.choice(_NUMBERS) if extreme else rng.uniform(0.5, 2)

    def operand():
        if forks and read and rng.random() < 0.3:
            return rng.choice(read)
        fresh = not unread or rng.random() < 0.3
        read.append(Value(number(), rng.choice(_NAMES)) if fresh else unread.pop())
        return read[-1]

    for _ in range(gates):
        with rng.choice(boxes):
            kind = rng.random()
            if kind < 0.2:
                node = rng.choice(_UNARY if extreme else _UNARY[2:6])(operand())
            else:
                pair = [operand(), number() if kind < 0.35 else operand()]
                node = rng.choice(_BINARY if extreme else _BINARY[:3])(*rng.sample(pair, 2))
        node.label = rng.choice(_NAMES) if rng.random() < 0.2 else ""
        unread.append(node)
    return sum(unread[1:], unread[0])


def texts(diagram, role):
    """What is written in one role, such as "value", from the first shape to the last."""
    return [s.text for s in diagram.picture.shapes if s.role == role and hasattr(s, "text")]
