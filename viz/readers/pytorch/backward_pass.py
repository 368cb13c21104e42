"""Listening to PyTorch's own backward pass, for each wire's gradient and each branch's share."""

from __future__ import annotations

import inspect
import math
import traceback
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch.autograd.graph import GradientEdge, get_gradient_edge

from ...traces.summary import Summary
from .muting import unnoticed
from .snapshots import same, snapshot
from .tape import Tape, TorchOperand, Version, ancestors


class BackwardPass:
    """The numbers of one backward pass. `gradients` and `shares` go by the `id` of each Version
    and TorchOperand, so that a root can hold its own pass and still be freed at once."""

    def __init__(self, largest: float) -> None:
        self.largest = largest
        self.gradients: dict[int, Any] = {}
        self.shares: dict[int, Any] = {}
        # Where PyTorch adds up branches out of sight, as at autocast's one copy of a weight.
        self.pooled: set[int] = set()
        self.refusal = ""  # why PyTorch could not go back
        self.muted = False  # it went without the hooks that the user has on the graph
        self._sums: dict[int, torch.Tensor] = {}  # of the shares that are still coming in
        self._arrived: Counter[int] = Counter()
        self._last: dict[int, tuple[Any, Any]] = {}

    @contextmanager
    def listening(self, order: list[Version]) -> Iterator[None]:
        """Hook autograd's nodes for as long as a backward pass runs through them."""
        arriving: dict[Any, list[tuple[int, Version]]] = defaultdict(list)
        leaving: dict[Any, list[tuple[int, TorchOperand]]] = defaultdict(list)
        for version in order:
            if edge := _edge(version):
                arriving[edge.node].append((edge.output_nr, version))
        calls = dict.fromkeys(version.made_by for version in order if version.made_by)
        ports = [port for call in calls for port in call.ports]
        users = Counter(slot for port in ports for slot in port.slots)
        for port in ports:
            if any(users[slot] > 1 for slot in port.slots):
                self.pooled.add(id(port.source))
                continue
            for node, slot in port.slots:
                leaving[node].append((slot, port))
        hooks = [node.register_prehook(partial(self._arrive, at)) for node, at in arriving.items()]
        hooks += [node.register_hook(partial(self._leave, at)) for node, at in leaving.items()]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()
        for port in {port for at in leaving.values() for _, port in at if id(port) in self._sums}:
            self._complete(port)  # some of its nodes lead only to results that were not used

    def _arrive(self, versions: list[tuple[int, Version]], gradients: Any) -> None:
        for slot, version in versions:
            self.receive(version, gradients[slot])

    def receive(self, version: Version, gradient: torch.Tensor | None) -> None:
        if gradient is not None:
            sent, numbers = self._last.pop(id(version), (None, None))
            unchanged = sent is not None and sent == _memory(gradient)
            self.gradients[id(version)] = numbers if unchanged else self._copy(gradient, version)

    def _leave(self, ports: list[tuple[int, TorchOperand]], shares: Any, _: Any) -> None:
        for slot, port in ports:
            at, share = id(port), shares[slot]
            if share is not None:
                self._sums[at] = self._sums[at] + share if at in self._sums else share
            self._arrived[at] += 1
            if self._arrived[at] == len(port.slots) and at in self._sums:
                self._complete(port)

    def _complete(self, port: TorchOperand) -> None:
        """A wire with one branch gets that very tensor as its gradient, which is copied once."""
        share, source = self._sums.pop(id(port)), id(port.source)
        numbers = self.shares[id(port)] = self._copy(share, port.source)
        self._last[source] = None if source in self._last else _memory(share), numbers

    def _copy(self, gradient: torch.Tensor, version: Version) -> Any:
        if gradient.shape != version.sizes and not gradient.is_complex():
            gradient = gradient.reshape(version.sizes)  # it is that of the tensor under a view
        return snapshot(gradient, self.largest, with_rms=True)


def _memory(tensor: torch.Tensor) -> Any:
    return (tensor.data_ptr(), tensor._version) if tensor.layout is torch.strided else None


def _edge(version: Version) -> GradientEdge | None:
    if version.edge is not None:
        return GradientEdge(*version.edge)
    leaf = version.tensor() if version.requires_grad else None
    if leaf is None or (leaf._base is not None and leaf._base.requires_grad):
        return None  # a view made under no_grad() only claims to require a gradient
    return get_gradient_edge(leaf) if leaf.requires_grad and leaf.is_leaf else None


def go_back(root: Version, tape: Tape, upstream: torch.Tensor) -> BackwardPass:
    """Run a backward pass that frees nothing, runs no hook, and leaves every `.grad` as it was."""
    done, order = BackwardPass(tape.largest), ancestors(root)
    ends = [x for x in order if x.made_by is None or x.edge is None]
    inputs = {version: edge for version in ends if (edge := _edge(version))}
    start = _edge(root)
    if start is None or not inputs:
        return done
    if (tensor := root.tensor()) is not None and root.grad_fn not in (None, start.node):
        upstream = upstream.reshape(tensor._base.shape)
    try:
        with unnoticed(start.node, order, tape) as muted, done.listening(order):
            done.muted = not all(isinstance(hook, NextPass) for hook in muted)
            gradients = torch.autograd.grad(
                [start], [*inputs.values()], [upstream], retain_graph=True, allow_unused=True
            )
            for version, gradient in zip(inputs, gradients):
                if id(version) not in done.gradients:
                    done.receive(version, gradient)
    except Exception as error:  # also whatever the user's own `backward` raises
        done = BackwardPass(tape.largest)
        said = str(error).partition(" Hint:")[0].strip() or type(error).__name__
        done.refusal = f'PyTorch cannot go back. It says: "{said}"'
    if not done.refusal and _changed_unseen(order):
        done = BackwardPass(tape.largest)
        done.refusal = "a weight was changed through .data or NumPy since the forward pass."
    return done


def _changed_unseen(order: list[Version]) -> bool:
    """After such a write, PyTorch mixes new weights with old activations and does not notice."""
    calls = (version.made_by for version in order if version.made_by)
    for version, seen in {x.source: x.seen for call in calls for x in call.ports}.items():
        weight = version.tensor() if version.requires_grad and version.edge is None else None
        if weight is None or isinstance(seen, Summary) or weight._version != version.stamp[0]:
            continue
        if not same(seen, snapshot(weight, math.inf)):
            return True
    return False


class NextPass:
    """A hook on a root, through which we listen to the user's own `backward()` after the block.

    It is for graphs that run the user's code on the way back, which must not run an extra time.
    It goes once it has heard a pass, or with the graph.
    """

    def __init__(self, root: Version, largest: float) -> None:
        self.root, self.largest = weakref.ref(root), largest
        if root.edge is not None:
            self.slot, self.handle = root.edge[1], root.edge[0].register_prehook(self)

    def __call__(self, gradients: Any) -> None:
        root, upstream = self.root(), gradients[self.slot]
        if root is None or upstream is None or upstream.ne(1) or not _is_whole_pass_from(root):
            return
        heard, listening = BackwardPass(self.largest), ExitStack()
        listening.enter_context(heard.listening(ancestors(root)))
        heard.receive(root, upstream)

        def finish() -> None:
            listening.close()
            self.handle.remove()
            root.backward = heard

        torch.autograd.Variable._execution_engine.queue_callback(finish)


def _is_whole_pass_from(root: Version) -> bool:
    """Whether the running pass began at `root` alone, and is not limited by `inputs=` or `grad()`.

    A GPU's part of a pass runs in another thread, whose stack does not say where it began.
    """
    if not torch.autograd._is_checkpoint_valid():
        return False
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is torch.autograd.backward.__code__:
            return [*map(id, frame.f_locals["tensors"])] == [id(root.tensor())]
    return True
