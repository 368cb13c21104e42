"""What `ag.jit` returns: it checks each call's arguments, and traces when it has to."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

from ..node import Node
from ..plumbing.coercion import as_floats
from ..scope import is_recording, leaves_the_graph
from .compilation import Compilation, no_collecting, raveled, trace
from .native import OutOfRange
from .result import as_tensor, as_value
from .scalar_tape import check_size
from .tracer import Shapes, arguments_for, call, record_tape
from .watch import Watch

_number = attrgetter("_data")
_ARRAY, _FLOAT64 = np.ndarray, np.dtype(np.float64)


class Kernel:
    """A function of one example, compiled at the first call with each shape of row.

    With `batched`, `fn` is a function of a batch, and gets Tensors with a first axis of 1.
    """

    def __init__(
        self, fn: Callable[..., Any], params: Iterable[Node] = (), batched: bool = False
    ) -> None:
        if not callable(fn):
            raise TypeError(
                f"ag.jit takes a function of one example, got {type(fn).__name__}: write "
                "ag.jit(lambda x, y: (model(x) - y) ** 2, model.parameters())"
            )
        self.fn, self.params, self.batched = fn, _check_params(params), batched
        self.size = sum(np.size(param.output) for param in self.params)
        check_size(self.size)
        self.doubt = ""  # why the function is traced again at each call, if it is
        self._traces: dict[Shapes, tuple[Compilation, Watch]] = {}

    def __call__(self, *data: Any) -> Any:
        """The mean loss at the parameters' present numbers: a Value, or a Tensor if any is one."""
        compiled, rows, arrays = self._prepare(data)
        inputs, wanted = compiled.inputs, compiled.size if is_recording() else 0
        if compiled.has_tensors:
            return as_tensor(*self._run(compiled, wanted, raveled(inputs), rows, arrays), inputs)
        seen = tuple(map(_number, inputs))
        numbers = np.frombuffer(struct.pack(f"{len(seen)}d", *seen))  # quicker than np.array
        loss, gradient = self._run(compiled, wanted, numbers, rows, arrays)
        return as_value(loss, gradient, inputs, seen, compiled.all_leaves)

    def value_and_grad(self, theta: Any, *data: Any) -> tuple[float, np.ndarray]:
        """The mean loss and its gradient with `theta` in place of the parameters, which it leaves.

        `theta` has the numbers of the parameters, raveled and in order, and so has the gradient.

        >>> w = Value(0.0)
        >>> ag.jit(lambda x: (w - x) ** 2, [w]).value_and_grad([3.0], [0.0, 2.0])
        (5.0, array([4.]))
        """
        theta, wanted = as_plain_array(theta), self.size
        if theta.ndim != 1 or len(theta) != wanted:
            raise ValueError(
                f"theta needs shape ({wanted},), for all the parameters' numbers, but has shape "
                f"{theta.shape}: start from np.concatenate([np.ravel(p.data) for p in params])"
            )
        compiled, rows, arrays = self._prepare(data)
        if compiled.size > wanted:
            theta = np.concatenate([theta, raveled(compiled.inputs[len(self.params) :])])
        return self._run(compiled, wanted, theta, rows, arrays)

    def calls(
        self, data: Sequence[np.ndarray], rows: int, times: int
    ) -> tuple[np.ndarray, list[tuple[int, int, int]]]:
        """What machine code needs to do `value_and_grad` itself, `times` times on `rows` rows.

        That is an array for the inputs, which starts with room for theta, and the calls to make.
        Each call is the address of a function `evaluate` (see emit.py), that of its job, and the
        place in the array for its result. The last gives the loss. Until they are done, no other
        thread may use this kernel.
        """
        compiled = self._prepare(data)[0]
        last = compiled.native(compiled.tape.output, self.size, rows)
        natives = [*[compiled.native(x, 0, rows) for x in last.batch_means], last]
        inputs = np.empty(compiled.size + len(natives))
        if compiled.size > self.size:
            inputs[self.size : compiled.size] = raveled(compiled.inputs[len(self.params) :])
        places = enumerate(natives, compiled.size)
        return inputs, [(*native.addresses(rows, times), place) for place, native in places]

    def watched_arrays(self) -> list[np.ndarray]:
        """The NumPy arrays that the function can reach. Their numbers are compiled in."""
        return [array for _, watch in self._traces.values() for array in watch.arrays]

    def _run(
        self, compiled: Compilation, wanted: int, numbers: Any, rows: int, arrays: list[np.ndarray]
    ) -> tuple[float, np.ndarray]:
        try:
            return compiled.run(compiled.tape.output, wanted, numbers, rows, arrays)
        except OutOfRange:
            pass
        first, stop = 0, rows  # halve the batch, to find the first row with a bad index
        while stop - first > 1:
            middle = (first + stop) // 2
            try:
                half = [array[first:middle] for array in arrays]
                compiled.run(compiled.tape.output, wanted, numbers, middle - first, half)
                first = middle
            except OutOfRange:
                stop = middle
        self._explain_index([array[first] for array in arrays], first)

    def _explain_index(self, row: list[np.ndarray], number: int) -> NoReturn:
        """Machine code only notes that an index is bad. The plain function can say which."""
        try:
            call(self.fn, arguments_for(row, self.params, self.batched))
        except (IndexError, ValueError) as error:
            error.add_note(f"This is about row {number} of the kernel's arguments.")
            raise
        raise IndexError(
            f"row {number} looks an item up by a number that is not one of its indices"
        )

    def _prepare(self, data: Sequence[Any]) -> tuple[Compilation, int, list[np.ndarray]]:
        """The trace that fits the arguments, their number of rows, and them as plain arrays."""
        leaves_the_graph("kernel")
        arrays, shapes, rows = [], (), 1
        for argument in data:
            array = as_plain_array(argument)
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
        compiled, watch = self._traces.get(shapes, (None, None))
        if compiled is None or watch is None or watch.blind or watch.differs():
            compiled = self._trace(shapes, compiled)
        return compiled, rows, arrays

    def _trace(self, shapes: Shapes, known: Compilation | None) -> Compilation:
        record = partial(record_tape, self.fn, self.params, shapes, self.batched)
        with no_collecting():
            compiled, watch = self._traces[shapes] = trace(self.fn, record, known)
        if watch.blind:
            self.doubt = f"it uses {watch.blind}, in which a change could not be seen"
        else:
            self.doubt = "it changes a variable or an attribute" if watch.differs() else ""
        return compiled

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.fn, self.params, self.batched)

    def __repr__(self) -> str:
        name = getattr(self.fn, "__name__", type(self.fn).__name__)
        doubt = f", traced again at each call because {self.doubt}" if self.doubt else ""
        return f"<Kernel of {name} with {self.size} parameters{doubt}>"


def _check_params(params: Iterable[Node]) -> tuple[Node, ...]:
    if isinstance(params, Node) or not isinstance(params, Iterable):
        raise TypeError("params is a list of Values or Tensors: [w, b], or model.parameters()")
    params = tuple(params)
    first: dict[Node, int] = {}
    for index, param in enumerate(params):
        if not isinstance(param, Node):
            raise TypeError(f"params[{index}] is a {type(param).__name__}, not a Value or a Tensor")
        if param.gate is not None:
            raise ValueError(
                f"params[{index}] is the output of a gate, so it cannot move by itself: pass the "
                "leaves that it was computed from, and compute it inside the function"
            )
        if first.setdefault(param, index) != index:
            raise ValueError(
                f"params[{first[param]}] and params[{index}] are the same node, which theta could "
                "give two numbers: list it once, as list(dict.fromkeys(params)) does"
            )
    return params


def as_plain_array(numbers: Any) -> np.ndarray:
    """All that machine code can read: float64 in this machine's byte order, with no gaps."""
    if type(numbers) is _ARRAY and numbers.dtype is _FLOAT64 and numbers.flags.c_contiguous:
        return numbers
    if isinstance(numbers, Node):
        raise TypeError(
            f"a kernel takes plain numbers, and would drop the gradient of this "
            f"{type(numbers).__name__}: pass its .data, or use a Value inside the function"
        )
    return np.asarray(as_floats(numbers), _FLOAT64, order="C")
