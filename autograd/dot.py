"""The dot gate: all of a neuron's multiplications and additions as one node."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from .gate import Gate


def weighted_sum(numbers: Sequence[Any]) -> Any:
    """The output of a dot gate, from the numbers on its inputs."""
    n = len(numbers) // 2
    bias = numbers[-1] if len(numbers) % 2 else None
    products = map(operator.mul, numbers, numbers[n : 2 * n])
    total = sum(products, next(products, 0.0))
    return total if bias is None else total + bias


class Dot(Gate):
    """w₀x₀ + w₁x₁ + ... + b. Its inputs are the n weights, the n values, then the bias if any."""

    def __init__(self) -> None:
        self.name, self.symbol, self.array, self.derivatives = "dot", "Σ", None, ()
        self.forward = lambda *numbers: weighted_sum(numbers)
        self.declare(self.forward)

    @staticmethod
    def split(inputs: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any], Sequence[Any]]:
        """The weights, the values, and a sequence with the bias or nothing."""
        n = len(inputs) // 2
        return inputs[:n], inputs[n : 2 * n], inputs[2 * n :]

    def local(self, index: int, operands: Sequence[Any], output: Any) -> Any:
        """Each factor's local derivative is its partner, and the bias's is 1."""
        partner = self.factor(index, len(operands))
        return 1.0 if partner is None else operands[partner]

    def factor(self, index: int, count: int) -> int | None:
        n = count // 2
        return None if index == 2 * n else (index + n) % (2 * n)

    def __call__(self, *operands: Any) -> Any:
        """The same sum as separate × and + gates. `ag.dot` is what records it as one."""
        return self.forward(*operands)


DOT = Dot()
