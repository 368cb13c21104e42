"""Following the user's code: each call is a group, and its variables name the nodes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from ....autograd import Node
from ....autograd.scope import Group, current, is_recording
from ....nn import Module
from ..variables import attributes, holdings, is_node
from .authors import LAYER_METHODS, Role, package_of, role_of
from .marks import ByIdentity, NodeMark

if TYPE_CHECKING:
    from ..pytorch.recorder import Recorder

_RESULT = 1e9  # the depth of a function's name as the name of its result: any variable beats it
_CALLS = itertools.count(1)  # so that calls are numbered in the order in which they ran


class Findings:
    """What one `record()` block found out about nodes, and the lists that held them."""

    def __init__(self) -> None:
        self.ours: ByIdentity[NodeMark] = ByIdentity()
        self.foreign: ByIdentity[NodeMark] = ByIdentity()
        # By group, name and first member: its shape, its members, and whether it was returned.
        self.lists: dict[
            tuple[Any, str, NodeMark], tuple[tuple[int, ...], list[NodeMark], bool]
        ] = {}


class CallGroup(Group):
    """The box of one call. Through it, our own nodes keep the findings as long as they live."""

    __slots__ = ("began", "findings")

    def __init__(self, name: str, kind: str, findings: Findings) -> None:
        super().__init__(name, kind)
        self.findings, self.began = findings, next(_CALLS)

    def __reduce__(self) -> tuple[Any, ...]:
        """The findings go by `id`, which a copy does not keep, so a copy is a plain Group."""
        return Group, (self.name, self.kind), super().__reduce__()[2]


@dataclass(slots=True)
class _OpenCall:
    frame: FrameType
    role: Role
    outer: Group | None  # the group to go back to
    group: Group | None
    owner: Any = None  # `self`, in a layer's method
    names: bool = False  # whether its variables name wires
    seen: dict[str, tuple[Any, int]] = field(default_factory=dict)  # each variable, and its length


class Calls:
    """The calls that are under way in a `record()` block, which is itself the first."""

    def __init__(self, frame: FrameType, findings: Findings, named: bool) -> None:
        self.findings, self.named, self.home = findings, named, package_of(frame)
        self.torch: Recorder | None = None
        self.stack = [_OpenCall(frame, Role.BOX, None, current.get(), names=named)]
        self.roles: dict[int, Role] = {}
        self.codes: list[CodeType] = []  # kept, so that no `id` in `roles` is used again
        self.with_globals: set[int] = set()
        self.owners: ByIdentity[bool] = ByIdentity()

    @property
    def in_library(self) -> bool:
        return self.stack[-1].role is Role.LAYER

    def called(self, frame: FrameType) -> bool:
        role = self.roles.get(id(frame.f_code))
        if role is None:
            self.codes.append(frame.f_code)
            role = self.roles[id(frame.f_code)] = role_of(frame, self.home)
        if role is Role.NONE:
            return False
        outer = current.get()
        call = _OpenCall(frame, role, outer, outer)
        if role in (Role.BOX, Role.LAYER):
            if self.stack[-1].role in (Role.GATE, Role.CUSTOM):
                return False  # a helper of one gate
            self.open(call)
        elif role is Role.CUSTOM and not (self.torch and self.torch.begin_custom(frame)):
            return False
        self.stack.append(call)
        if call.names:
            self.look()
        return True

    def open(self, call: _OpenCall) -> None:
        frame, code = call.frame, call.frame.f_code
        first: Any = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        method = getattr(getattr(type(first), code.co_name, None), "__code__", None) is code
        if method and is_node(first):
            call.role = self.roles[id(code)] = Role.GATE
            return
        if not is_recording() and self.torch is None:
            return
        self.look()
        call.names = self.named and package_of(frame) != "torch"
        name = kind = code.co_name.strip("_") if self.named else ""
        if code.co_name in LAYER_METHODS and (method or code.co_varnames[:1] == ("self",)):
            call.owner, name = first, type(first).__name__ if self.named else ""
            kind = name
        if self.torch is not None and self.meet(first):
            if call.owner is not None:
                name, kind = self.torch.modules.box(first)
                if self.torch.begin_fused(frame, first):
                    call.role = Role.CUSTOM
        elif call.names and (method or call.owner is not None) and not self.owners.get(first):
            self.owners.put(first, True)
            self.name(attributes(first).items(), -1, call.outer, only_better=True)
        again = call.owner is not None and call.owner is self.stack[-1].owner  # super().forward
        boxed = isinstance(call.owner, Module) and getattr(call.outer, "kind", "") == kind
        if name and not again and not boxed and is_recording():
            call.group = CallGroup(name, kind, self.findings)
            current.set(call.group)

    def returned(self, frame: FrameType, result: Any) -> None:
        if self.torch is not None and self.torch.exits.made_at:
            self.torch.returned(frame, result)
        call = self.stack[-1]
        if call.frame is not frame or len(self.stack) == 1:
            return
        if call.role is Role.CONSTRUCTOR:
            made = frame.f_locals.get(frame.f_code.co_varnames[0])
            if is_node(made) and not isinstance(made, Node) and is_recording():
                self.mark(made).group = call.group
        elif call.role is Role.CUSTOM and self.torch is not None:
            self.torch.end_one_gate(result)
        elif call.names:
            self.look(last=True)
            if call.owner is None and call.group is not call.outer:
                self.name([(frame.f_code.co_name.strip("_"), result)], _RESULT, call.outer)
        self.stack.pop()
        if call.group is not call.outer and current.get() is call.group:
            current.set(call.outer)

    def look(self, last: bool = False) -> None:
        """Name nodes after the variables of the running call that changed since the last look.

        A list that is still being filled is looked at again when it is replaced, or at the `last`.
        """
        call = self.stack[-1]
        if not call.names:
            return
        code, variables = call.frame.f_code, call.frame.f_locals
        everywhere = call.frame.f_globals
        if variables is everywhere:
            variables = {name: everywhere[name] for name in code.co_names if name in everywhere}
        elif id(code) not in self.with_globals:
            self.with_globals.add(id(code))
            self.name([(x, everywhere[x]) for x in code.co_names if x in everywhere], 0, None)
        changed = []
        for name, held in list(variables.items()):
            before, length = call.seen.get(name, (None, 0))
            if held is before and not last:
                continue
            if _length(before) != length:
                changed.append((name, before))
            elif held is before and (not length or name in code.co_varnames[: code.co_argcount]):
                continue
            if held is not before or _length(before) == length:
                changed.append((name, held))
            call.seen[name] = held, _length(held)
        if changed:
            self.name(changed, len(self.stack) - 1, call.group)

    def name(
        self,
        variables: Iterable[tuple[str, Any]],
        depth: float,
        group: Group | None,
        only_better: bool = False,
    ) -> None:
        variables = list(variables)
        if self.torch is not None:
            for variable, held in variables:
                self.meet(held, variable)
        for variable, shape, nodes, _ in holdings(variables):
            marks = list(map(self.mark, nodes))
            for index, mark in enumerate(marks):
                if not only_better or mark.depth > 0 or len(shape) < mark.name.count("["):
                    mark.offer(variable, depth, shape, index)
            if len(marks) > 1 and not (self.torch and self.torch.owns(nodes[0])):
                self.findings.lists[group, variable, marks[0]] = shape, marks, depth == _RESULT

    def meet(self, held: Any, variable: str = "") -> bool:
        """Whether this is a torch module. One that is still being built cannot name its parts."""
        if self.torch is None or not self.torch.modules.is_module(held):
            return False
        if all(call.role is not Role.CONSTRUCTOR for call in self.stack):
            self.torch.modules.meet(held, variable)
        return True

    def mark(self, node: Any) -> NodeMark:
        if isinstance(node, Node):
            table = self.findings.ours
        elif self.torch is not None and self.torch.owns(node):
            return self.torch.versions.peek(node)
        else:
            table = self.findings.foreign
        return table.get(node) or table.put(node, NodeMark())


def _length(held: Any) -> int:
    return len(held) if type(held) in (list, dict) else 0
