"""What is kept of a PyTorch program: each call of an operation, and each state of a tensor."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ....autograd.scope import Group
from ..recording.marks import ByIdentity, NodeMark

Edge = tuple[Any, int]  # one of autograd's nodes, and which of its inputs or outputs


class Version(NodeMark):
    """A tensor, from its making until an in-place operation changes it. It becomes one wire.

    It does not keep the tensor alive. `value` is None until an operation makes or reads it.
    """

    __slots__ = (
        "__weakref__", "backward", "branched", "cut", "edge", "from_floats", "from_trainable",
        "grad_fn", "hooks", "made_by", "now", "path", "place", "requires_grad", "stamp", "tensor",
        "trained", "value",
    )  # fmt: skip

    def __init__(self, tensor: torch.Tensor | None) -> None:
        super().__init__()
        self.tensor: Callable[[], Any] = (lambda: None) if tensor is None else weakref.ref(tensor)
        self.made_by: TorchCall | None = None
        self.place = 0  # among the results of that call
        self.value: Any = None
        self.now: Any = None  # differs from `value` after a write that autograd does not see
        self.stamp: Any = None  # tells of such a write
        self.requires_grad = self.trained = self.branched = False
        self.grad_fn: Any = None
        self.edge: Edge | None = None  # where its gradient arrives, unless it is a leaf
        self.path: tuple[str, str] | None = None  # of a weight: its model, and the path in that
        self.cut = ""  # the line at which it left autograd's graph
        self.from_trainable = False  # it was made from a tensor that requires a gradient, or is one
        self.from_floats = False  # it was made from floats that the user supplied
        self.hooks: Callable[[], Any] = lambda: None  # the user's, which outlive the tensor
        self.backward: Any = None  # the backward pass from here, in case the graph is freed

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.value.shape)


@dataclass(eq=False, slots=True)
class TorchOperand:
    """One operand of a call. Its share is the sum of what autograd sends out at `slots`."""

    source: Version
    seen: Any
    slots: list[Edge] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class TorchCall:
    """A call as the user wrote it, with a Version for each tensor among its arguments.

    `args` is None where the operation is not simply `name` of its arguments.
    """

    name: str
    args: Any
    kwargs: dict[str, Any]
    ports: list[TorchOperand]
    group: Group | None
    results: int = 1
    no_grad: str = ""  # its line, if it ran under no_grad()
    sentence: str = ""
    in_library: bool = False  # the user did not write it
    runs_python: bool = False  # on the way back, as a custom Function and a checkpoint do


@dataclass(eq=False)
class Tape:
    """What the tensors of one `record()` block share."""

    largest: float
    buffers: list[weakref.ref[torch.Tensor]] = field(default_factory=list)
    paths: ByIdentity[tuple[str, str]] = field(default_factory=ByIdentity)
    failure: str = ""


def ancestors(root: Version, skip: Callable[[Version], bool] = lambda _: False) -> list[Version]:
    """All that `root` was made from, each after its inputs, in the order of the formula."""

    def sources(version: Version) -> Iterator[Version]:
        return (port.source for port in (version.made_by.ports if version.made_by else ()))

    order, met, stack = [], {root}, [(root, sources(root))]
    while stack:
        source = next((x for x in stack[-1][1] if x not in met and not skip(x)), None)
        if source is None:
            order.append(stack.pop()[0])
        else:
            met.add(source)
            stack.append((source, sources(source)))
    return order
