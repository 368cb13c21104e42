"""Many parameters as one flat array, which is the `theta` that a kernel takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ...autograd import Node, Tensor
from ..parameter import write, zero_grad


class FlatParameters:
    """Those that learn are raveled and joined in order, and `spans` says where each one is."""

    def __init__(self, parameters: Sequence[Any]) -> None:
        self.learning = [p for p in parameters if p.requires_grad]
        self.frozen = [p for p in parameters if not p.requires_grad]
        ends = [0, *accumulate(math.prod(p.shape) for p in self.learning)]
        self.size, self.spans = ends[-1], dict(zip(self.learning, map(slice, ends, ends[1:])))
        self.tensors = [p for p in self.learning if isinstance(p, Tensor)]
        self.values = [p for p in self.learning if not isinstance(p, Tensor)]
        self._value_index = self.index(self.values)

    def fits(self, parameters: Sequence[Any]) -> bool:
        """Whether the same ones learn, in the same order."""
        return [id(p) for p in parameters if p.requires_grad] == [*map(id, self.learning)]

    def joined_spans(self, parameters: Iterable[Node]) -> list[slice]:
        """The spans of those that learn. Two that touch become one."""
        starts, stops = [], []
        for span in filter(None, map(self.spans.get, parameters)):
            if stops and stops[-1] == span.start:
                stops[-1] = span.stop
            else:
                starts.append(span.start)
                stops.append(span.stop)
        return [*map(slice, starts, stops)]

    def index(self, parameters: Iterable[Node]) -> Any:
        """What picks the numbers of these parameters out of the flat array."""
        spans = self.joined_spans(parameters) or [slice(0, 0)]
        return spans[0] if len(spans) == 1 else np.r_[*spans]

    def gather(self, reader: Callable[[Any], Any]) -> np.ndarray:
        """The flat array of the weights with `read`, or of their gradients with `read_grad`."""
        flat = np.empty(self.size)
        flat[self._value_index] = reader(self.values)
        for p in self.tensors:
            flat[self.spans[p]] = np.ravel(reader(p))
        return flat

    def set_weights(self, theta: np.ndarray) -> None:
        for p in self.tensors:
            write(p, theta[self.spans[p]].reshape(p.shape))
        write(self.values, theta[self._value_index])

    def set_gradient(self, gradient: np.ndarray) -> None:
        for p in self.tensors:
            p.grad = gradient[self.spans[p]].reshape(p.shape)
        for p, slope in zip(self.values, gradient[self._value_index].tolist()):
            p.grad = slope
        zero_grad(self.frozen)
