"""ShapedLoss: giving a loss function its targets as a column or flat, whichever it needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..autograd import Gate, Node, Tensor
from ..autograd.backward import topological_order
from ..autograd.scope import recording
from .evaluation import with_batch_axis


def pairs_every_two(shapes: Iterable[tuple[int, ...]], result: tuple[int, ...]) -> bool:
    """Whether broadcasting made n × n numbers from two lists of n, as (n, 1) − (n,) does.

    >>> pairs_every_two([(5, 1), (5,)], (5, 5)), pairs_every_two([(5, 5), (5,)], (5, 5))
    (True, False)
    """
    n = max(result, default=1)
    lists = [shape for shape in shapes if math.prod(shape) == max(shape, default=1) == n]
    return n > 1 and len(lists) > 1 and math.prod(result) == n * n


class ShapedLoss:
    """A flat list of targets and a column of them are the same data, but not to a formula.

    `output - target` needs the output's shape, and `output.squeeze() - target` needs a flat one;
    the wrong one broadcasts to a square and trains on nonsense. So the first batch tries both.
    If neither fits that is an error, unless `strict` is False.
    """

    def __init__(self, loss: Callable[[Any, Any], Any], strict: bool = True) -> None:
        self.loss, self.strict = loss, strict
        self.form: int | None = None  # which of `_forms` fits, once that is known

    def __call__(self, output: Any, target: Any) -> Any:
        output = with_batch_axis(output, len(target))
        forms = _forms(getattr(output, "shape", ()), target)
        if self.form is None and len(target) > 1 and isinstance(output, Tensor):
            if output.gate is not None:
                return self._choose(output, forms)
            with recording():  # scoring, with no graph to look at
                self._choose(Tensor(output.data), forms)
        return self.loss(output, _own(forms[self.form or 0]))

    def _choose(self, output: Tensor, forms: list[Any]) -> Any:
        outcomes: list[Any] = []
        for number, target in enumerate(forms):
            try:
                loss = self.loss(output, _own(target))
            except (ValueError, IndexError) as error:
                outcomes.append(error)
                continue
            if not _broadcasts(loss, output):
                self.form = number
                return loss
            outcomes.append(loss)
        squares = [outcome for outcome in outcomes if isinstance(outcome, Node)]
        if not squares:
            raise outcomes[0]
        if not self.strict:
            return squares[0]
        raise ValueError(
            f"the loss broadcasts a column against a row, which compares each of {len(output)} "
            "outputs with every target, not only its own; give the two one shape, as in "
            "output - target.reshape(output.shape)"
        )


def _forms(shape: tuple[int, ...], target: Any) -> list[Any]:
    """The target with and without a last axis of 1; first the one that the output suggests."""
    flat = target[..., 0] if target.ndim > 1 and target.shape[-1] == 1 else target
    column = flat[..., None]
    return [column, flat] if shape == column.shape else [flat, column]


def _own(target: Any) -> Any:
    """A copy, so that a loss that says `target -= 1` leaves the caller's array alone."""
    return target.copy() if isinstance(target, np.ndarray) else target


def _broadcasts(loss: Any, output: Tensor) -> bool:
    """Whether a gate between `output` and `loss` pairs every output with every target."""
    return isinstance(loss, Node) and any(
        isinstance(node.gate, Gate)
        and not all(x is not None and x.requires_grad for x in node.inputs)
        and np.size(node.output) == len(output) ** 2
        and pairs_every_two(map(np.shape, node.seen), np.shape(node.output))
        for node in topological_order(loss, {output})
    )
