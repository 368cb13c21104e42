"""What `ag.jit` returns: it checks each call's arguments, and traces when it has to."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..gate import as_floats
from ..node import Node
from ..scope import is_recording
from ..value import Value
from .guard import check_size, guarded, not_scalar, standing
from .machine import llvm
from .native import Native
from .passes import Passes
from .result import as_value
from .slots import loops
from .trace import Shapes, Tape, trace
from .watch import Watch

_ARRAY, _FLOAT64 = np.ndarray, np.dtype(np.float64)


def jit(fn: Callable[..., Any], params: Iterable[Value] = ()) -> Kernel:
    """Compile `fn`, the loss of one example, together with its gradient at `params`.

    Calling the kernel gives the mean over the rows of its arguments, as a Value. `fn` gets a
    Value from each 1-D argument, and a list of Values from each 2-D argument.

    >>> w = Value(1.0)
    >>> kernel = ag.jit(lambda x, y: (w * x - y) ** 2, [w])
    >>> loss = kernel([1.0, 2.0], [3.0, 6.0])
    >>> loss.backward()
    >>> loss.data, w.grad
    (10.0, -10.0)
    """
    return Kernel(fn, params)


class Kernel:
    """A function of one example, compiled at the first call with each width of row."""

    def __init__(self, fn: Callable[..., Any], params: Iterable[Value] = ()) -> None:
        if not callable(fn):
            raise TypeError(
                f"ag.jit takes a function of one example, got {type(fn).__name__}: write "
                "ag.jit(lambda x, y: (model(x) - y) ** 2, model.parameters())"
            )
        self.fn, self.params = fn, _check_params(params)
        self._traces: dict[Shapes, _Traced] = {}
        llvm()

    def __call__(self, *data: Any) -> Value:
        """The mean loss at the parameters' current numbers."""
        traced, rows, arrays = self._prepare(data)
        inputs = traced.inputs
        wanted = len(inputs) if is_recording() else 0
        native = traced.natives.get(wanted) or traced.compile(wanted)
        theta, (read_data, _) = np.empty(len(inputs)), loops()
        seen = read_data(inputs, theta)
        return as_value(*native.run(theta, rows, arrays), inputs, seen, traced.all_leaves)

    def value_and_grad(self, theta: Any, *data: Any) -> tuple[float, np.ndarray]:
        """The mean loss and its gradient with `theta` in place of the parameters, which it leaves.

        >>> w = Value(0.0)
        >>> ag.jit(lambda x: (w - x) ** 2, [w]).value_and_grad([3.0], [0.0, 2.0])
        (5.0, array([4.]))
        """
        theta, wanted = _as_array(theta), len(self.params)
        if theta.ndim != 1 or len(theta) != wanted:
            raise ValueError(
                f"theta needs shape ({wanted},), one number for each parameter, but has shape "
                f"{theta.shape}: start from np.array([p.data for p in params])"
            )
        traced, rows, arrays = self._prepare(data)
        if len(traced.inputs) > wanted:
            theta = np.concatenate([theta, [node._data for node in traced.inputs[wanted:]]])
        return (traced.natives.get(wanted) or traced.compile(wanted)).run(theta, rows, arrays)

    def _prepare(self, data: Sequence[Any]) -> tuple[_Traced, int, list[np.ndarray]]:
        """The trace that fits the arguments, their number of rows, and them as plain arrays."""
        for guard in standing:
            if guard.here:
                guard.refuse("a call of another kernel", "Call its plain function")
        arrays, shapes, rows = [], (), 1
        for argument in data:
            array = _as_array(argument)
            shape = array.shape
            if not (shape and shape[0]) or (arrays and shape[0] != rows):
                raise ValueError(
                    "every argument needs one row for each example, and at least one, but their "
                    f"shapes are {', '.join(str(np.shape(x)) for x in data)}. Keep a number that "
                    "all the examples share in a Value"
                )
            rows = shape[0]
            arrays.append(array)
            shapes += (shape[1:],)
        traced = self._traces.get(shapes)
        if traced is None or traced.watch.changed():
            with _no_collecting():
                tape = trace(self.fn, self.params, shapes)
                traced = self._traces[shapes] = _Traced(tape, Watch(self.fn))
        return traced, rows, arrays

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.fn, self.params)

    def __repr__(self) -> str:
        name = getattr(self.fn, "__name__", type(self.fn).__name__)
        return f"<Kernel of {name} with {len(self.params)} parameters>"


class _Traced:
    """A tape, and its machine code by the number of its inputs whose gradient is wanted."""

    def __init__(self, tape: Tape, watch: Watch) -> None:
        self.tape, self.inputs, self.watch = tape, tuple(tape.inputs), watch
        self.all_leaves = all(node.gate is None for node in tape.inputs)
        self.natives: dict[int, Native] = {}

    def compile(self, wanted: int) -> Native:
        with _no_collecting():
            with guarded():  # a user's gate has rules of its own, which may read a Value
                program = Passes(self.tape, wanted)
            return self.natives.setdefault(wanted, Native(program))


@contextmanager
def _no_collecting() -> Iterator[None]:
    """Python's search for garbage would go through a large circuit again and again, in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _check_params(params: Iterable[Value]) -> tuple[Value, ...]:
    if isinstance(params, Node) and not isinstance(params, Value):
        raise not_scalar(params)
    if isinstance(params, Node) or not isinstance(params, Iterable):
        raise TypeError("params is a list of Values, such as [w, b] or model.parameters()")
    params = tuple(params)
    check_size(len(params))
    first: dict[Value, int] = {}
    for index, param in enumerate(params):
        if isinstance(param, Node) and not isinstance(param, Value):
            raise not_scalar(param)
        if not isinstance(param, Value):
            raise TypeError(f"params[{index}] is of type {type(param).__name__}, and not a Value")
        if param.gate is not None:
            raise ValueError(
                f"params[{index}] is the output of a gate, so it cannot move by itself: pass the "
                "Values that it was computed from, and compute it inside the function"
            )
        if first.setdefault(param, index) != index:
            raise ValueError(
                f"params[{first[param]}] and params[{index}] are the same Value, which theta could "
                "give two numbers: list it once, as list(dict.fromkeys(params)) does"
            )
    return params


def _as_array(numbers: Any) -> np.ndarray:
    """All that machine code can read: float64 in this machine's byte order, with no gaps."""
    if type(numbers) is _ARRAY and numbers.dtype is _FLOAT64 and numbers.flags.c_contiguous:
        return numbers
    if isinstance(numbers, Node):
        raise TypeError(
            f"a kernel takes plain numbers, and would drop the gradient of this "
            f"{type(numbers).__name__}: pass its .data, or use a Value inside the function"
        )
    if np.ma.is_masked(numbers):
        raise ValueError("a kernel cannot skip masked numbers: drop their rows, or use .filled(0)")
    return np.asarray(as_floats(numbers), _FLOAT64, order="C")
