"""The Trace: every wire of one computation, with its value and its gradient."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from ...autograd.tensors.indexing import Patches
from .operations import Operation
from .summary import Summary


@dataclass(eq=False, slots=True)
class TracedGroup:
    """A named box around gates. `kind` says which are alike, such as "Neuron" for "neuron 3"."""

    name: str
    kind: str = ""
    parent: TracedGroup | None = None
    began: int = 0  # larger for a later call, where the reader knows which came first

    @property
    def is_step(self) -> bool:
        """Whether this is one time step of a recurrent net: a cell, or a group such as "step 3"."""
        return self.kind.endswith("Cell") or bool(re.match(r"step(?![a-zA-Z])", self.name))


@dataclass(eq=False, repr=False, slots=True)
class TracedWire:
    """A value, the gradient of the output there, and the gate that made it.

    `value` and `gradient` are floats or arrays, or a `Summary` of a very large array.
    `gradient` is None where there is none.
    `gate` is None for an input. For each operand of the gate:

    - `inputs` has its wire, or None where a bare number was written;
    - `seen` has the number that the gate read;
    - `shares` has what the gate sent back to it, or None. It is empty with no backward pass;
    - `slopes` has the local derivative, or None if that is not known. It is empty where the
      gate's own rule gives them.

    A gate with several results, such as `max(dim)`, has a wire for each, all with the same
    `gate`, `inputs` and `seen`. The later ones name the first as their `first_result`. What the
    gate sends back is the sum of their `shares`, so a reader may put it all on one of them.
    """

    name: str
    value: Any
    gradient: Any = None
    gate: Operation | None = None
    inputs: tuple[TracedWire | None, ...] = ()
    seen: tuple[Any, ...] = ()
    shares: Sequence[Any] = ()
    group: TracedGroup | None = None
    requires_grad: bool = True  # False for data, which descent never moves
    trained: bool = False  # a parameter of a module
    slopes: Sequence[float | None] = ()
    options: Mapping[str, Any] | None = None  # of the gate, such as an axis
    theirs: Any = None  # the gradient that a student's engine stored, where it is not the right one
    remark: str = ""  # a sentence about this wire's gate, which a picture marks
    cut: str = ""  # the line of source that keeps the gradient from going back through this gate
    first_result: TracedWire | None = None
    constant_names: Sequence[str] = ()  # for each operand, the variable that held a bare number

    @property
    def params(self) -> Mapping[str, Any]:
        return self.options or {}

    @property
    def is_array(self) -> bool:
        return isinstance(self.value, (np.ndarray, Summary))

    def share(self, index: int) -> Any:
        """The part of operand `index`'s gradient that comes through this gate."""
        share = self.shares[index] if self.shares else None
        return share.total() if isinstance(share, Patches) else share

    def local(self, index: int) -> float | None:
        """The gate's local derivative for operand `index`, if that is one known number."""
        if self.slopes:
            return self.slopes[index]
        return self.gate.local(index, self.seen, self.value) if self.gate else None

    def __repr__(self) -> str:
        return f"<Wire {self.name or '(unnamed)'}: value {self.value}, gradient {self.gradient}>"


@dataclass(eq=False, repr=False, slots=True)
class TracedList:
    """Scalar wires that the user's code held as a vector or a matrix, such as a list of lists.

    `members` is flat, row after row. `group` is the call in which it had this `name`, or None
    outside any. The same wires may be in several, as `q` to a caller is `x` to the function.
    """

    name: str
    shape: tuple[int, ...]
    members: tuple[TracedWire, ...]
    group: TracedGroup | None = None


@dataclass(eq=False, repr=False)
class Trace:
    """A computation as plain data: it holds nothing of the engine that ran it, and it pickles.

    `order` has each wire after those that it was made from, and so the output last.

    >>> x, y = Value(3.0), Value(4.0)
    >>> f = x * y
    >>> [(wire.name, wire.value, wire.gradient) for wire in viz.trace(f).wires]
    [('x', 3.0, 4.0), ('y', 4.0, 3.0), ('f', 12.0, 1.0)]
    """

    order: list[TracedWire]
    notes: list[str] = field(default_factory=list)
    stored: bool = False  # the gradients are `.grad` as it was found, and need not add up
    branched: bool = False  # Python chose a branch by one of these numbers, as `if x > 0` does
    lists: list[TracedList] = field(default_factory=list)
    forward_from: TracedWire | None = None  # forward mode: a `gradient` is ∂wire/∂forward_from
    numbers: bool = True  # False to show names, shapes and formulas instead
    size_names: dict[int, str] = field(default_factory=dict)  # for such shapes, as in {3: "D"}

    @property
    def root(self) -> TracedWire:
        return self.order[-1]

    @cached_property
    def wires(self) -> list[TracedWire]:
        """The inputs, and then the gates' outputs in the order of the forward pass."""
        return sorted(self.order, key=lambda wire: wire.gate is not None)

    def __getitem__(self, name: str) -> TracedWire:
        found = [wire for wire in self.order if wire.name == name]
        if len(found) > 1:  # the x of the outermost code, rather than that of a function it calls
            depths = [self.groups[x.group] if x.gate and x.group else -1 for x in found]
            least = min(depths)
            nearest = [wire for wire, depth in zip(found, depths) if depth == least]
            found = nearest if len(nearest) == 1 else found
        if len(found) > 1:
            raise KeyError(f"{len(found)} wires are called {name!r}; pick one from .wires")
        if not found:
            names = dict.fromkeys(wire.name for wire in self.order if wire.name)
            near = ", ".join(map(repr, difflib.get_close_matches(str(name), names, 6, cutoff=0)))
            remedy = f"try {near}" if near else "hold it in a variable, or give it a label"
            raise KeyError(f"no wire is called {name!r}; {remedy}")
        return found[0]

    def __repr__(self) -> str:
        return f"<Trace: {len(self.order):,} wires>"

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields, `order` first: then no wire is met before its inputs, and a long chain
        pickles without recursion."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def changed(self, **changes: Any) -> Trace:
        """A copy in which every wire has these fields."""
        copies: dict[Any, Any] = {None: None}
        for wire in self.order:
            inputs, first = tuple(copies[x] for x in wire.inputs), copies[wire.first_result]
            copies[wire] = replace(wire, inputs=inputs, first_result=first, **changes)
        lists = [replace(x, members=tuple(map(copies.__getitem__, x.members))) for x in self.lists]
        order, start = [copies[wire] for wire in self.order], copies.get(self.forward_from)
        return replace(self, order=order, lists=lists, forward_from=start)

    @cached_property
    def places(self) -> dict[TracedWire, int]:
        """Each wire's index in `order`."""
        return {wire: at for at, wire in enumerate(self.order)}

    @cached_property
    def readers(self) -> dict[TracedWire, list[TracedWire]]:
        """For each wire, the outputs of the gates that read it, once for each reading."""
        readers: dict[TracedWire, list[TracedWire]] = {wire: [] for wire in self.order}
        for wire in self.order:
            for operand in wire.inputs:
                if operand is not None:
                    readers[operand].append(wire)
        return readers

    @cached_property
    def made_in(self) -> dict[TracedGroup, list[TracedWire]]:
        """The outputs of each group's gates, those of its inner groups included."""
        made: dict[TracedGroup, list[TracedWire]] = {group: [] for group in self.groups}
        for wire in self.order:
            group = wire.group if wire.gate else None
            while group is not None:
                made[group].append(wire)
                group = group.parent
        return made

    @cached_property
    def size(self) -> int:
        """How many operands the gates have in all."""
        return sum(map(len, map(attrgetter("inputs"), self.order)))

    @cached_property
    def groups(self) -> dict[TracedGroup, int]:
        """How deep each group lies. Outer groups come before those inside them."""
        depth: dict[TracedGroup, int] = {}
        for group in dict.fromkeys(map(attrgetter("group"), self.order)):
            unknown = []
            while group is not None and group not in depth:
                unknown.append(group)
                group = group.parent
            for inner in reversed(unknown):
                depth[inner] = 0 if inner.parent is None else depth[inner.parent] + 1
        return depth

    @cached_property
    def turns(self) -> dict[TracedGroup, int]:
        """1, 2, 3... for groups that share a parent and a name, and 0 for one that is alone."""
        seen: Counter[Any] = Counter()
        turns = {}
        for group in sorted(self.groups, key=attrgetter("began")):
            seen[group.parent, group.name] += 1
            turns[group] = seen[group.parent, group.name]
        return {g: turn if seen[g.parent, g.name] > 1 else 0 for g, turn in turns.items()}

    def path(self, group: TracedGroup | None) -> str:
        """The name that picks out one group, as in "MLP#2/layer 1"."""
        parts = []
        while group is not None:
            parts.append(f"{group.name}#{self.turns[group]}" if self.turns[group] else group.name)
            group = group.parent
        return "/".join(reversed(parts))
