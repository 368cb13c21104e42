"""The dot gate: all of a neuron's multiplications and additions as one node."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from .gate import Gate
from .node import is_constant


def weighted_sum(numbers: Sequence[Any]) -> Any:
    """The output of a dot gate, from the numbers on its inputs."""
    n, has_bias = divmod(len(numbers), 2)
    products = map(operator.mul, numbers, numbers[n : 2 * n])
    total = sum(products, next(products, 0.0))
    return total + numbers[-1] if has_bias else total


def send_back_dot(
    inputs: Sequence[Any], seen: Sequence[float], upstream: float, gradient: dict[Any, Any]
) -> None:
    """The chain rule for a dot gate, where the local derivative of each factor is its partner.

    A factor whose partner is the constant 0 is a branch not taken, and gets nothing.
    """
    n, has_bias = divmod(len(inputs), 2)
    for w, x, w_number, x_number in zip(inputs, inputs[n : 2 * n], seen, seen[n:]):
        if w is not None and (x_number or not is_constant(x)):
            gradient[w] += x_number * upstream
        if x is not None and (w_number or not is_constant(w)):
            gradient[x] += w_number * upstream
    if has_bias and inputs[-1] is not None:
        gradient[inputs[-1]] += upstream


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
