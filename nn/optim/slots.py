"""How an optimizer divides its parameters among calls of its rule."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter, is_
from typing import Any

import numpy as np

from ...autograd import Tensor
from ..parameter import read, read_grad, write

SMALL = 4096  # above this size, copying a Tensor costs more than a call of its own

_learns = attrgetter("requires_grad")


@dataclass(eq=False)
class Slot:
    """What one call of the rule updates: a Tensor, or all of a group's Values as one vector."""

    place: Any
    group: dict[str, Any]
    state: dict[str, Any] = field(default_factory=dict)

    @property
    def frozen(self) -> bool:
        if type(self.place) is list:
            return not any(map(_learns, self.place))
        return not self.place.requires_grad

    def read(self) -> tuple[Any, Any]:
        """The weights and their gradient."""
        return read(self.place), read_grad(self.place)

    def write(self, weights: Any) -> None:
        if type(self.place) is list and not all(map(_learns, self.place)):
            # Momentum and weight decay would move a frozen Value, though its gradient is 0.
            weights = np.where([*map(_learns, self.place)], weights, read(self.place))
        write(self.place, weights)

    def unpacked(self) -> list[Slot]:
        return [self]


class Pack(Slot):
    """Small Tensors end to end, so that one call serves them all: the same bits, 3x as fast."""

    def __init__(self, slots: list[Slot]) -> None:
        super().__init__([slot.place for slot in slots], slots[0].group)
        ends = list(accumulate(tensor.size for tensor in self.place))
        self.spans = list(zip(map(slice, [0, *ends], ends), [t.shape for t in self.place]))
        self.flat: Any = None  # the weights last written, and each Tensor's view of them
        self.views: list[Any] = [None] * len(slots)
        for name, first in slots[0].state.items():
            parts = [slot.state[name] for slot in slots]
            self.state[name] = np.concatenate(parts, None) if np.ndim(first) else first

    def read(self) -> tuple[Any, Any]:
        weights = [tensor.snapshot() for tensor in self.place]
        flat = self.flat if all(map(is_, weights, self.views)) else np.concatenate(weights, None)
        return flat, np.concatenate([read_grad(tensor) for tensor in self.place], None)

    def write(self, weights: Any) -> None:
        flat = np.asarray(weights, self.place[0].dtype)
        self.flat, self.views = flat, [flat[span].reshape(shape) for span, shape in self.spans]
        for tensor, view in zip(self.place, self.views):
            tensor.assign(view)

    def unpacked(self) -> list[Slot]:
        return [
            Slot(tensor, self.group, {k: _part(v, *where) for k, v in self.state.items()})
            for tensor, where in zip(self.place, self.spans)
        ]


def _part(memory: Any, span: slice, shape: tuple[int, ...]) -> Any:
    return memory[span].reshape(shape) if np.ndim(memory) else memory


def packed(slots: Iterable[Slot]) -> list[Slot]:
    """The slots, with a Pack for small Tensors that agree in settings, type and step count."""
    alike: dict[Any, list[Slot]] = {}
    for slot in slots:
        key, tensor = slot, slot.place
        if isinstance(tensor, Tensor) and tensor.ndim and tensor.size <= SMALL and not slot.frozen:
            memory = [(k, v.dtype.name if np.ndim(v) else v) for k, v in slot.state.items()]
            key = id(slot.group), tensor.dtype, frozenset(memory)
        alike.setdefault(key, []).append(slot)
    return [Pack(several) if several[1:] else several[0] for several in alike.values()]
