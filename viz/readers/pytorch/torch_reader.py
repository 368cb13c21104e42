"""Reading a torch tensor that was computed under `viz.record()`."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch._C import DisableTorchFunction

from ...traces.summary import Summary, extremes
from ...traces.trace import Trace, TracedWire
from ..nodes import TracedGroups
from ..reading import Reading
from ..recording.annotate import best_name
from ..recording.record import running
from .backward_pass import BackwardPass, go_back
from .known import identify
from .recorder import finished, last_failure
from .snapshots import same, snapshot
from .tape import Tape, TorchCall, TorchOperand, Version, ancestors
from .versions import writes_to

_BLOCK = """compute it inside the block, and draw it there or afterwards:

    with viz.record():
        loss = F.cross_entropy(model(x), y)
    viz.draw(loss)"""


def read_torch(
    root: torch.Tensor, names: Mapping[int, str], given: bool, gradients: bool | str, upstream: Any
) -> Reading:
    """Touches no `.grad`. `names` is keyed by each tensor's `id`; `given` if the user passed it."""
    with DisableTorchFunction():
        version, tape = _recorded(root)
        order = ancestors(version)
        done, notes = BackwardPass(tape.largest), []
        if gradients is True:
            done, notes = _backward(root, version, tape, upstream)
        elif gradients:
            done = _stored(order, tape)
        boxes = TracedGroups({None: None})
        wires = _Wires(order, done, boxes).made()
        live = {version: tensor for version in order if (tensor := version.tensor()) is not None}
    _name(wires, {version: names.get(id(x), "") for version, x in live.items()}, given, tape)
    trace = Trace([*dict.fromkeys(wires.values())], notes + _remarks(wires), gradients == "stored")
    trace.branched = any(version.branched for version in order)
    if gradients is True and not _adds_up(trace, {wires[x] for x in order if id(x) in done.pooled}):
        trace.stored = True
        trace.notes.append(
            "Some gradients are not the sum of the branches shown: a hook changed them, or they "
            "also come back through a tensor that was computed outside the block."
        )
    return Reading(trace, groups=boxes, by_id={id(x): wires[v] for v, x in live.items()})


def _recorded(root: torch.Tensor) -> tuple[Version, Tape]:
    calls, failure = running.calls, last_failure.get()
    if calls is not None and calls.torch is not None:
        calls.look(last=True)
        versions, failure = calls.torch.versions, calls.torch.tape.failure
        if versions.peek(root).made_by is not None and not failure:
            return versions.read(root), calls.torch.tape
    found = finished.get(root)
    if found is None and failure:
        raise ValueError(f"viz.record() could not copy a tensor, and stopped at {failure}")
    if found is None:
        raise ValueError(
            f"PyTorch keeps no values of a tensor computed outside viz.record(); {_BLOCK}"
        )
    if found[0].stamp[0] != writes_to(root):
        raise ValueError(f"this tensor was changed in place after viz.record() ended; {_BLOCK}")
    return found


def _backward(
    root: torch.Tensor, version: Version, tape: Tape, upstream: Any
) -> tuple[BackwardPass, list[str]]:
    """The backward pass from the root, and why it is empty if it is."""
    done, why = BackwardPass(tape.largest), ""
    if not version.requires_grad:
        why = "no tensor behind the output has requires_grad=True."
        if version.made_by and version.made_by.no_grad:
            why = "the output was computed under no_grad()."
        elif version.from_trainable:
            why = "the output is cut off from every tensor that requires one."
    elif upstream is not None:
        done = go_back(version, tape, _shaped_like(root, upstream))
    elif root.numel() != 1:
        why = "the output is not one number. Pass upstream=."
    else:
        done = version.backward or go_back(version, tape, torch.ones_like(root))
        version.backward = None if done.refusal else done
    if "a second time" in done.refusal:
        why = "backward() has freed PyTorch's graph. Draw first, or pass it retain_graph=True."
    elif done.refusal:
        why = done.refusal
    elif done.muted:
        return done, ["These gradients are without your backward hooks, which backward() runs."]
    return done, [f"No gradients: {why}"] if why else []


def _shaped_like(root: torch.Tensor, upstream: Any) -> torch.Tensor:
    seed = torch.as_tensor(upstream, dtype=root.dtype, device=root.device).detach()
    if seed.ndim and seed.shape != root.shape:
        raise ValueError(
            f"upstream has shape {tuple(seed.shape)}, but the output has {tuple(root.shape)}"
        )
    return seed.expand(root.shape).contiguous()


def _stored(order: list[Version], tape: Tape) -> BackwardPass:
    """Each `.grad` as it is now. PyTorch stores one only at a leaf, or after `retain_grad()`."""
    done = BackwardPass(tape.largest)
    latest: dict[Any, Version] = {version.tensor(): version for version in order}
    for tensor, version in latest.items():
        if tensor is None or not (tensor.is_leaf or tensor.retains_grad):
            continue
        if tensor.grad is not None:
            done.gradients[id(version)] = snapshot(tensor.grad, tape.largest, with_rms=True)
    return done


class _Wires:
    """A wire for each Version. A lone number is a float, as on a Value, up to the first tensor."""

    def __init__(self, order: list[Version], done: BackwardPass, boxes: TracedGroups) -> None:
        self.order, self.done, self.boxes = order, done, boxes
        self.wires: dict[Version, TracedWire] = {}
        self.first: dict[TorchCall, TracedWire] = {}
        self.gates = {x: identify(x.made_by, x) for x in order if x.made_by is not None}
        self.all_lone = all(x.value.size == 1 for x in order) and all(
            gate.elementwise or gate.rule is None for gate, _, _ in self.gates.values()
        )
        self.read: set[TracedWire] = set()

    def made(self) -> dict[Version, TracedWire]:
        for version in self.order:
            call = version.made_by
            if call is not None and version is not self.order[-1] and _does_nothing(call, version):
                self.wires[version] = self.wires[call.ports[0].source]
                continue
            wire = self.wires[version] = TracedWire("", version.value)
            in_a_layer = version.depth < 0 and version.requires_grad and version.edge is None
            wire.requires_grad, wire.trained = version.requires_grad, version.trained or in_a_layer
            wire.group, wire.cut = self.boxes[call.group if call else version.group], version.cut
            if call is not None:
                self.connect(version, wire, call)
            if version.value.size == 1 and (self.all_lone or _is_scalar(wire)):
                wire.value = float(version.value.item())
            wire.gradient = _like(self.done.gradients.get(id(version)), wire)
        return self.wires

    def connect(self, version: Version, wire: TracedWire, call: TorchCall) -> None:
        first = self.first.setdefault(call, wire)
        if first is not wire:
            wire.gate, wire.options, wire.first_result = first.gate, first.options, first
            wire.inputs, wire.seen = first.inputs, first.seen
            return
        wire.gate, operands, wire.options = self.gates[version]
        waiting: dict[Version, list[TorchOperand]] = defaultdict(list)
        for port in call.ports:
            waiting[port.source].append(port)
        ports = [waiting[x].pop(0) if isinstance(x, Version) else None for x in operands]
        wire.inputs = tuple(port and self.wires[port.source] for port in ports)
        wire.seen = tuple(self.seen(p, call) if p else _number(x) for p, x in zip(ports, operands))
        shares = [port and self.done.shares.get(id(port)) for port in ports]
        if any(share is not None for share in shares):
            wire.shares = [_like(share, x) for share, x in zip(shares, wire.inputs)]
        if not wire.gate.elementwise and wire.gate.rule is not None:  # our Ops take arrays
            wire.seen = tuple(np.asarray(x) if type(x) is float else x for x in wire.seen)

    def seen(self, port: TorchOperand, call: TorchCall) -> Any:
        source = self.wires[port.source]
        before = port.source.made_by
        if before and before.no_grad and not call.no_grad and not source.requires_grad:
            floats = not isinstance(port.seen, np.ndarray) or port.seen.dtype.kind == "f"
            source.cut = source.cut or (before.no_grad if floats else "")
        if before is None and source not in self.read:  # a weight may have been updated
            source.value = _like(port.seen, source)
            self.read.add(source)
        return _like(port.seen, source)


def _does_nothing(call: TorchCall, result: Version) -> bool:
    """A library's `view` to the same shape, or `x[:, :]`, would only lengthen the picture."""
    if not call.in_library or call.no_grad or len(call.ports) != 1:
        return False
    idle = call.name in ("view", "reshape", "contiguous", "expand")
    if call.name == "__getitem__" and call.args is not None:
        key = call.args[1]
        idle = all(type(part) is slice for part in (key if type(key) is tuple else [key]))
    return idle and same(call.ports[0].seen, result.value)


def _is_scalar(wire: TracedWire) -> bool:
    of_arrays = wire.gate is not None and wire.gate.rule is not None and not wire.gate.elementwise
    return not (wire.value.ndim or of_arrays or any(x and x.is_array for x in wire.inputs))


def _like(numbers: Any, wire: TracedWire | None) -> Any:
    if numbers is not None and wire is not None and type(wire.value) is float:
        return float(numbers.item())
    return numbers


def _number(operand: Any) -> Any:
    return operand if isinstance(operand, np.ndarray) else float(operand)


def _name(
    wires: dict[Version, TracedWire], now: dict[Version, str], given: bool, tape: Tape
) -> None:
    """A weight goes by its path, after the name of its model where there are several."""
    paths = {x: tape.paths.get(x.tensor()) or x.path for x in wires}
    models = {path[0] for path in paths.values() if path}
    latest = {version.tensor(): version for version in wires} if now else {}
    for version, wire in wires.items():
        name = now.get(version, "") if latest.get(version.tensor()) is version else ""
        if wire.name:
            continue  # it has the name of the tensor that it is a copy of
        if (path := paths[version]) and not (given and name):
            wire.name = ".".join(path[len(models) == 1 :])
        else:
            wire.name = best_name(version, name, given)


def _remarks(wires: dict[Version, TracedWire]) -> list[str]:
    outside = [x.name or "an input" for v, x in wires.items() if v.edge and not v.made_by]
    if not outside:
        return []
    names = ", ".join([*dict.fromkeys(outside)][:4])
    return [f"Shown as an input, since viz.record() did not see how it was computed: {names}."]


def _adds_up(trace: Trace, but: set[TracedWire]) -> bool:
    """Whether each gradient is the sum of its branches' shares, to within rounding."""
    shares: dict[TracedWire | None, list[Any]] = defaultdict(list)
    for wire in trace.order:
        for source, share in zip(wire.inputs, wire.shares):
            shares[source] += [] if share is None or source in but else [share]
    for wire, terms in shares.items():
        if wire is None or not terms or wire.gradient is None or terms[0] is wire.gradient:
            continue
        if isinstance(wire.gradient, Summary):
            if len(terms) == 1 and not terms[0].has_nan and terms[0] != wire.gradient:
                return False
            continue
        with np.errstate(all="ignore"):
            scale = float(np.max(sum(abs(extremes(term)) for term in terms), initial=0))
            gap = float(np.max(abs(sum(terms) - wire.gradient), initial=0))
        if math.isfinite(scale) and gap > _rounding(wire.gradient, len(terms)) * scale:
            return False
    return True


def _rounding(gradient: Any, terms: int) -> float:
    """A float16 or bfloat16 gradient was widened, and is known by its unused low bits."""
    with np.errstate(all="ignore"):
        narrow = not np.any(np.asarray(gradient, np.float32).view(np.uint32) & 0x1FFF)
    return (terms - 1) * (1e-2 if narrow else 1e-6)
