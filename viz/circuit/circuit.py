"""A circuit as plain data: what a picture or a lesson says about a trace.

A *wire* carries one value. A *branch* is one reading of a wire by a gate, so a wire with several
branches is a fork. Ids are the same in every run, and whichever groups are open.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..traces.numbers import size
from ..traces.summary import total
from ..traces.trace import TracedWire


@dataclass(eq=False, repr=False)
class Box:
    """An open group. `path` is what `open=` and `close=` take, as in "MLP#2/layer 1"."""

    id: str
    name: str
    path: str
    parent: Box | None
    kind: str = ""  # of a module or a loss; a user's own group has none
    is_step: bool = False  # one time step of a recurrent net
    calls: int = 1  # how many calls of one function are laid over each other here

    @property
    def title(self) -> str:
        return f"{self.name}, {self.calls:,} times" if self.calls > 1 else self.name

    def lineage(self) -> list[Box]:
        """The boxes around this one, outermost first, and then itself."""
        boxes, box = [], self
        while box:
            boxes.append(box)
            box = box.parent
        return boxes[::-1]

    @staticmethod
    def around(first: Box | None, second: Box | None) -> Box | None:
        """The innermost box that holds both."""
        pairs = zip(first.lineage(), second.lineage()) if first and second else ()
        return [None, *(a for a, b in pairs if a is b)][-1]


@dataclass(eq=False, repr=False)
class Wire:
    """A value, and the gradient of the circuit's output there (None for a constant).

    Many folded wires travel as one bundle: `count` says how many, the numbers are arrays, and
    `traced` is None. `members` lists all that the wire stands for, in the order of those arrays.
    The arrays are flat, unless the bundle `is_list`: a vector or matrix of the user's own.

    A wire is `partial` if gates that are not shown read it too, as the fold that drives it may.
    Its gradient is then what comes back along the branches that are shown: their shares' sum.
    """

    id: str
    name: str
    value: Any
    gradient: Any
    traced: TracedWire | None
    gate: CircuitGate | None = None  # what drives it; None for an input
    box: Box | None = None
    branches: list[Branch] = field(default_factory=list)
    count: int = 1
    trained: bool = False  # a parameter of a module, or a recorded matrix of weights
    members: list[TracedWire] = field(default_factory=list)
    partial: bool = False
    is_list: bool = False
    theirs: Any = None  # the gradient that a student's engine stored, where that is wrong
    cut: bool = False  # no gradient goes back from here, as after `.detach()`

    @property
    def forks(self) -> bool:
        return len(self.branches) > 1

    @property
    def is_tensor(self) -> bool:
        """Whether it carries several numbers in a shape that the user gave them."""
        return (self.count == 1 or self.is_list) and size(self.value) > 1


@dataclass(eq=False, repr=False)
class Branch:
    """`wire` as operand `index` of `gate`, and the `share` of its gradient that comes back there.

    `local` is the gate's local derivative, or None where that is not one number. `readings`
    has, for each of the wire's members, the operands whose shares are summed here: each is a
    gate's output and an index.
    """

    id: str
    wire: Wire
    gate: CircuitGate
    index: int
    value: Any
    share: Any
    local: float | None = None
    readings: Sequence[list[tuple[TracedWire, int]]] = ()

    @property
    def is_cut(self) -> bool:
        """Whether it leads only to gates that send no gradient back."""
        if self.share is not None:
            return False
        readers = (reader for readings in self.readings for reader, _ in readings)
        return all(reader.gradient is None or reader.cut for reader in readers)


def total_share(branches: Sequence[Branch]) -> Any:
    """The sum of the branches' shares, or None where they have none."""
    return total([branch.share for branch in branches if not branch.is_cut] or [None])


@dataclass(eq=False, repr=False)
class CircuitGate:
    """One operation, or many folded into one.

    `traced` is its output in the Trace: `traced.gate` is the operation, and `traced.seen[i]` is
    operand i, a constant unless one of `inputs` has that index. The × and + that a dot gate opens
    into have wires made for the purpose. A fold has no `traced`; its `kind` is "group", "repeat",
    "sum", "split" or "rest", and `detail` says what it holds.
    """

    id: str
    symbol: str  # with constants folded in, as in ×2 or 1/x
    traced: TracedWire | None
    box: Box | None = None
    inputs: list[Branch] = field(default_factory=list)
    outputs: list[Wire] = field(default_factory=list)
    kind: str = "gate"
    detail: str = ""
    path: str = ""  # of a closed group
    sort: str = ""  # the same for closed groups that are alike, such as "LSTMCell"
    marked: bool = False  # one of the circuit's remarks is about this gate, or about one inside it
    trouble: bool = False  # an inf or a nan is born here, going forward or back

    @property
    def output(self) -> Wire:
        return self.outputs[0]

    @property
    def is_card(self) -> bool:
        """Whether this is drawn as a rectangle, where one operation is round."""
        return self.kind in ("group", "rest", "split") or bool(self.path) or len(self.outputs) > 1


@dataclass(eq=False, repr=False)
class Circuit:
    """Wires and gates, each after those it depends on. `notes` say what was folded, and
    `remarks` what is wrong.

    A `brief` circuit is so large that its picture shows each tensor as a range.
    """

    wires: list[Wire]
    gates: list[CircuitGate]
    boxes: list[Box]
    output: Wire
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    brief: bool = False
    forward_from: TracedWire | None = None  # as in the Trace
    numbers: bool = True  # as in the Trace
    size_names: dict[int, str] = field(default_factory=dict)  # empty where numbers are shown
    full_names: bool = False  # a weight keeps the "encoder.0." that its box makes plain

    @property
    def inputs(self) -> list[Wire]:
        return [wire for wire in self.wires if wire.gate is None]

    @property
    def branches(self) -> list[Branch]:
        return [branch for gate in self.gates for branch in gate.inputs]

    @property
    def unfolded(self) -> bool:
        """Whether every gate is one operation."""
        return all(gate.traced is not None for gate in self.gates)

    def depths(self) -> dict[CircuitGate | None, int]:
        """How many gates lie in a row up to each gate. None, for the inputs, has 0."""
        depth: dict[CircuitGate | None, int] = {None: 0}
        for gate in self.gates:
            depth[gate] = 1 + max([0] + [depth[branch.wire.gate] for branch in gate.inputs])
        return depth
