"""Making a random circuit of Tensors: a row of gates on a matrix X, and then a sum."""

from __future__ import annotations

import math
import random
from typing import Any

import numpy as np

from ...autograd import Tensor, gates, matmul
from .fairness import is_worth_asking, trace_of

_SMALL = [(2, 2), (2, 2), (2, 3), (3, 2)]
_SIDES = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 20, 24, 32, 50, 64]
_ELEMENTS = [-3, -2, -1, -1, 1, 1, 2, 2, 3]


def tensor_circuit(rng: random.Random, size: int, chosen: list[Any], shapes: bool) -> Any:
    """None if its numbers are not tidy. For `shapes` any numbers do, and the sides differ."""
    sides = rng.sample(_SIDES, len(_SIDES))
    weights, matrices, vectors = iter("WVUTSRQPNMK"), iter("ABCDEFGHIJO"), iter("bcaeghkmnpr")

    def fresh(name: str, *shape: int) -> Tensor:
        count = math.prod(shape)
        numbers = np.ones(count) if shapes else np.array(rng.choices(_ELEMENTS, k=count), float)
        return Tensor(numbers.reshape(shape), label=name)

    plan = rng.sample(chosen, min(size - 1, len(chosen)))
    if matmul in chosen:  # first, as in a layer
        plan = [matmul, *(gate for gate in plan if gate is not matmul)][: size - 1]
    plan += rng.choices(chosen, k=size - 1 - len(plan))
    last: Any = fresh("X", *((sides.pop(), sides.pop()) if shapes else rng.choice(_SMALL)))
    for number, gate in enumerate(plan, 1):
        rows, columns = last.shape
        if gate is matmul:
            on_the_left = rng.random() < 0.3
            inner, kept = (rows, columns) if on_the_left else (columns, rows)
            side = sides.pop() if shapes else rng.choice([2, 3]) if inner == kept == 2 else 2
            shape = (side, inner) if on_the_left else (inner, side)
            weight = fresh(next(weights), *shape)
            last = weight @ last if on_the_left else last @ weight
        elif gate is gates.power:
            last = last**2
        elif len(gate.derivatives) == 1:
            last = gate(last)
        elif rng.random() < (0.7 if gate is gates.add else 0.25):  # broadcast, as a bias is
            as_column = shapes and rng.random() < 0.3
            last = gate(last, fresh(next(vectors), *((rows, 1) if as_column else (columns,))))
        else:
            last = gate(last, fresh(next(matrices), rows, columns))
        last.label = f"Z{number}"
    root = last.sum()
    root.label = "f"
    return root if shapes or is_worth_asking(trace_of(root)) else None
