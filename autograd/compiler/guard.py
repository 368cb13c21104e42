"""While a function is traced, no number may pass from a Value to Python.

Whatever Python did with that number would be baked into the kernel, and be stale at the next
call. The function can reach any Value, not only its arguments, so the guard stands on the
class, for as long as the trace takes. Other threads pass through it.
"""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from .. import fastpath
from ..gate import Gate
from ..tensors import tensor
from ..tensors.tensor import Tensor
from ..value import Value

MAX_OPERATIONS = 250_000

DETACH = Gate("detach", "detach", lambda x: x, derivatives=[lambda x, out: 0.0])

_CHOOSE = (
    "Keep the choice in the circuit: ag.where(x > 0, a, b) for `if`, ag.maximum(a, b) and "
    "ag.minimum(a, b) for max() and min(), & and | for `and` and `or`"
)
_COMPUTE = (
    "Compute with the Value itself, using operators and functions such as ag.exp, ag.where and "
    "ag.maximum, and .detach() to stop a gradient"
)
_PICK = "For scores[y], write sum(ag.where(y == k, s, 0) for k, s in enumerate(scores))"
_SLOPE = "For a derivative inside the function, use ag.gradients(y, [x], create_graph=True)"
_LEAKS = {
    "__bool__": ("a Python `if`, max(), min() or sorted() on a Value", _CHOOSE),
    "data": ("the .data of a Value", _COMPUTE),
    "__float__": ("float() or a function of the math module on a Value", _COMPUTE),
    "__int__": ("int() of a Value", _PICK),
    "__reduce__": ("a copy of a Value", _COMPUTE),
    "grad": ("the .grad of a Value", _SLOPE),
}
_one_at_a_time = threading.RLock()
standing: list[Guard] = []  # the guard of the trace that is under way, if one is


def check_size(operations: int) -> None:
    if operations > MAX_OPERATIONS:
        raise ValueError(
            f"ag.jit compiles up to {MAX_OPERATIONS:,} operations for one example (a weight counts "
            "as two), and this function has more. Write it for one row, not for the whole batch; "
            "a model this large is faster with Tensor"
        )


def not_scalar(culprit: Any) -> TypeError:
    """The error for a Tensor, or for an operation that would make one."""
    if isinstance(culprit, Tensor):
        label = f" {culprit.label!r}" if culprit.label else ""
        what = f"Tensor{label} of shape {culprit.output.shape}"
    else:
        what = f"Tensor operation {culprit.name!r}"
    return TypeError(
        f"ag.jit compiles Values, and cannot compile the {what}: use one Value for each number, "
        "as nn.MLP does, or run the Tensor code without ag.jit"
    )


class Guard:
    """`made` lists the Values that this thread has made under the guard, oldest first."""

    def __init__(self) -> None:
        self.made: list[Value] = []
        self.size = 0
        self.thread = threading.get_ident()
        self.error: TypeError | None = None

    @property
    def here(self) -> bool:
        return threading.get_ident() == self.thread

    def fail(self, error: TypeError) -> NoReturn:
        self.error = error
        raise error

    def refuse(self, what: str, remedy: str) -> NoReturn:
        reason = "it runs only while the function is traced, so later calls would be stale"
        self.fail(TypeError(f"ag.jit cannot compile {what}: {reason}. {remedy}"))

    def shut(self, kind: type, name: str) -> property:
        """An attribute that raises in this thread."""
        usual = inspect.getattr_static(kind, name)

        def read(node: Any) -> Any:
            if not self.here:
                return usual.__get__(node, kind)
            return self.refuse(*_LEAKS[name]) if kind is Value else self.fail(not_scalar(node))

        def write(node: Any, number: Any) -> None:
            if name == "data" and self.here:
                self.refuse("an assignment to .data", "Assign outside the function")
            usual.__set__(node, number)

        return property(read, write)

    def patches(self) -> Iterator[tuple[Any, str, Any]]:
        """Each owner, attribute and stand-in."""
        output = inspect.getattr_static(Value, "output")
        detach, show, sweep, record = Value.detach, Value.__repr__, fastpath.sweep, tensor.record

        def born(node: Value, number: float) -> None:
            output.__set__(node, number)
            if self.here:
                # The node before this one is complete by now, so its inputs can be counted.
                self.size += max(len(self.made[-1].inputs) - 1, 1) if self.made else 0
                check_size(self.size)
                self.made.append(node)

        def no_index(node: Value) -> NoReturn:
            if self.here:
                self.refuse("a Value used as an index", _PICK)
            raise TypeError("a Value is not an integer")

        def no_sweep(root: Any, *rest: Any) -> Any:
            return self.refuse("a backward pass", _SLOPE) if self.here else sweep(root, *rest)

        def no_tensor(gate: Any, operands: Any, *rest: Any) -> Any:
            if self.here:
                self.fail(not_scalar(next((x for x in operands if isinstance(x, Tensor)), gate)))
            return record(gate, operands, *rest)

        yield Value, "output", property(output.__get__, born)
        yield Value, "detach", lambda node: DETACH(node) if self.here else detach(node)
        yield Value, "__repr__", lambda node: "Value(traced)" if self.here else show(node)
        yield Value, "__index__", no_index
        yield fastpath, "sweep", no_sweep
        for name in _LEAKS:
            yield Value, name, self.shut(Value, name)
        yield tensor, "record", no_tensor
        for name in ("data", "grad", "_array"):
            yield Tensor, name, self.shut(Tensor, name)


def _undo(owner: Any, name: str) -> Callable[[], None]:
    usual = vars(owner).get(name)
    return lambda: delattr(owner, name) if usual is None else setattr(owner, name, usual)


@contextmanager
def guarded() -> Iterator[list[Value]]:
    """Stand guard, and give the list of the Values made meanwhile."""
    with _one_at_a_time, ExitStack() as stack:
        guard = Guard()
        standing.append(guard)
        stack.callback(standing.pop)
        for owner, name, stand_in in list(guard.patches()):
            stack.callback(_undo(owner, name))
            setattr(owner, name, stand_in)
        try:
            yield guard.made
        except IndexError:  # what NumPy makes of a refused index
            if not guard.error:
                raise
        if guard.error:  # the function caught it, and went on another way
            raise guard.error
