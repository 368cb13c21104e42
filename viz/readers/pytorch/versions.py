"""Which Version each tensor is at, and how a call's results are wired to its operands."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch._C._autograd import _get_sequence_nr

from ....autograd.scope import Group, active_group, is_recording
from ..recording.marks import ByIdentity
from .snapshots import same, snapshot
from .tape import Tape, TorchCall, TorchOperand, Version

_WATCHED = 4096  # elements; an input up to this size is compared with its copy at each reading


class Versions:
    """The tensors of one recording."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.latest: ByIdentity[Version] = ByIdentity()
        self.at_edge: weakref.WeakValueDictionary[Any, Version] = weakref.WeakValueDictionary()
        self.first_node = _get_sequence_nr()  # autograd numbers its nodes as it makes them
        self.writes: Counter[int] = Counter()  # to each block of memory, through any tensor

    def peek(self, tensor: torch.Tensor) -> Version:
        """The Version to give a name to. Nothing is copied, since it may never be used."""
        return self.latest.get(tensor) or self.latest.put(tensor, Version(tensor))

    def read(self, tensor: torch.Tensor) -> Version:
        """The Version that an operation sees now."""
        version = self.peek(tensor)
        if version.value is None:
            return self.first_seen(tensor, version)
        if version.tensor() is not tensor:  # the hidden tensor under a view
            return version
        moved = node_of(tensor) is not version.grad_fn
        moved |= tensor.requires_grad != version.requires_grad
        stamp = self.stamp(tensor)
        if not moved and stamp == version.stamp and (version.made_by or tensor.numel() > _WATCHED):
            return version
        now = snapshot(tensor, self.tape.largest)  # a write through NumPy leaves no other sign
        if not moved and same(now, version.now):
            version.stamp = stamp
            return version
        base = self.base_of(tensor)
        if base is not None and base.made_by is not None and base is not version:
            return self.made(tensor, self.call("view", [base]))
        in_place = not moved and now.shape == version.now.shape
        if in_place and (tensor.requires_grad or version.path):  # as after optimizer.step()
            version.now, version.stamp = now, stamp
            return version
        was_cut = node_of(tensor) is None and version.from_trainable and version.made_by
        if was_cut and same(now, version.now):
            return self.made(tensor, self.call("requires_grad_", [version]))
        return self.first_seen(tensor, self.successor(tensor))

    def first_seen(self, tensor: torch.Tensor, version: Version) -> Version:
        """An input, unless it was made in this block by code that no mode sees, as TorchScript."""
        node = node_of(tensor)
        if node is not None and self.first_node <= node._sequence_nr() < _get_sequence_nr():
            name = node.name().rpartition("::")[2].partition("Backward")[0]
            return self.made(tensor, self.call(name.lower(), []))
        self.fill(version, tensor)
        version.from_floats = tensor.is_floating_point()
        version.trained = isinstance(tensor, torch.nn.Parameter)
        version.path = self.tape.paths.get(tensor)
        if version.path and not version.trained:
            version.group, version.from_floats = group_now(), False
        return version

    def base_of(self, tensor: torch.Tensor) -> Version | None:
        """The Version of the tensor that this one is a view of, if that has been recorded."""
        base = None if tensor._base is None else self.latest.get(tensor._base)
        return None if base is None or base.value is None else base

    def successor(self, tensor: torch.Tensor) -> Version:
        """A new Version, which takes over the name of the last."""
        last, version = self.latest.get(tensor), Version(tensor)
        if last is not None:
            version.offer(last.variable, last.depth, last.shape, last.index)
        return self.latest.put(tensor, version)

    def fill(self, version: Version, tensor: torch.Tensor) -> None:
        version.value = version.now = snapshot(tensor, self.tape.largest)
        version.stamp, version.grad_fn = self.stamp(tensor), node_of(tensor)
        version.requires_grad = version.from_trainable = tensor.requires_grad
        if version.grad_fn is not None:
            version.edge = version.grad_fn, tensor.output_nr
            self.at_edge[id(version.grad_fn), tensor.output_nr] = version

    def stamp(self, tensor: torch.Tensor) -> Any:
        """Changes with any write. `.data` has a counter of its own, so ours goes by the memory."""
        memory = memory_of(tensor)
        return writes_to(tensor), memory, self.writes.get(memory)

    def call(self, name: str, sources: Sequence[Version]) -> TorchCall:
        return TorchCall(name, None, {}, [TorchOperand(x, x.now) for x in sources], group_now())

    def made(self, tensor: torch.Tensor, call: TorchCall) -> Version:
        return self.results([tensor], call)[0]

    def results(self, tensors: Sequence[torch.Tensor], call: TorchCall) -> list[Version]:
        """Record the tensors that a call made or changed."""
        bases = [self.hidden_base(tensor) for tensor in tensors]
        tops = [node_of(x if base is None else base) for x, base in zip(tensors, bases)]
        self.wire(call, [node for node in tops if node is not None])
        from_trainable = any(port.source.from_trainable for port in call.ports)
        from_floats = any(port.source.from_floats for port in call.ports)
        versions = []
        for place, (tensor, base) in enumerate(zip(tensors, bases)):
            version = self.successor(tensor)
            self.fill(version, tensor)
            version.made_by, version.place = call, place
            version.from_trainable, version.from_floats = (
                version.from_trainable or from_trainable,
                from_floats,
            )
            if base is not None:
                self.latest.put(base, version)
                if base.grad_fn is not None:
                    version.edge = base.grad_fn, base.output_nr
                    self.at_edge[id(base.grad_fn), base.output_nr] = version
            versions.append(version)
        call.results = len(versions)
        return versions

    def hidden_base(self, tensor: torch.Tensor) -> torch.Tensor | None:
        """The tensor that this one is a reshaped view of, if only PyTorch has seen that one.

        `linear` on a batch of sequences returns such a view. An in-place operation on a view sends
        the gradient straight to its base, so the two are one wire, whose gradient is the base's.
        """
        base = tensor._base
        if base is None or base.numel() != tensor.numel() or base.dtype != tensor.dtype:
            return None
        known = self.latest.get(base)
        if known is not None and (known is not self.latest.get(tensor) or known.value is None):
            return None
        whole = base.is_contiguous() and tensor.is_contiguous() and base.grad_fn is not None
        seen = known is None and (id(base.grad_fn), base.output_nr) in self.at_edge
        return base if whole and not seen and node_of(tensor) is not None else None

    def wire(self, call: TorchCall, tops: list[Any]) -> None:
        """Find where the call's own part of autograd's graph sends gradients to its operands."""
        slots: dict[Version, list[Any]] = {}
        for source, slot in self.frontier(tops):
            slots.setdefault(source, []).append(slot)
        for source, found in slots.items():
            ports = [port for port in call.ports if port.source is source]
            if len(ports) == len(found) and len({node for node, _ in found}) == 1:
                for port, slot in zip(ports, found):  # x * x has a share for each side
                    port.slots = [slot]
                continue
            if len(ports) != 1:  # as in attention(x, x, x), where no share is one argument's alone
                call.args = None
                ports = ports or [TorchOperand(source, source.now)]
                others = [port for port in call.ports if port not in ports[1:]]
                call.ports = others if ports[0] in others else [*others, ports[0]]
            ports[0].slots = found

    def frontier(self, tops: list[Any]) -> list[tuple[Version, Any]]:
        """Each Version that the nodes below `tops` reach first, with the node and slot that do."""
        found, nodes, met = [], [*dict.fromkeys(tops)], set(tops)
        for node in nodes:
            for slot, (below, place) in enumerate(node.next_functions):
                if below is None:
                    continue
                if (source := self.at_edge.get((id(below), place))) is not None:
                    found.append((source, (node, slot)))
                elif hasattr(below, "variable"):  # a leaf
                    known = self.latest.get(below.variable)
                    if known is not None and known.value is not None:
                        found.append((known, (node, slot)))
                    else:
                        found.append((self.read(below.variable), (node, slot)))
                elif below not in met:
                    met.add(below)
                    nodes.append(below)
        return found


def group_now() -> Group | None:
    return active_group() if is_recording() else None


def node_of(tensor: torch.Tensor) -> Any:
    """`grad_fn`, which raises for some views of a tensor that has since been changed."""
    try:
        return tensor.grad_fn
    except RuntimeError:
        return None


def writes_to(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def memory_of(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout is torch.strided else 0
