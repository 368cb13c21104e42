"""Python's operators and `with` blocks over `llvmlite.ir`, so that `x * y` adds an `fmul`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .machine import import_llvmlite

ir: Any = import_llvmlite().ir

DOUBLE, POINTER, VOID = ir.DoubleType(), ir.PointerType(), ir.VoidType()
BYTE, INT32, INTEGER = ir.IntType(8), ir.IntType(32), ir.IntType(64)


@functools.cache
def vector_of(element: Any, lanes: int) -> Any:
    """The type of `lanes` such elements. A single one is not a vector."""
    return element if lanes == 1 else ir.VectorType(element, lanes)


@functools.cache
def _constant(kind: Any, number: float, spelling: str) -> Any:
    """`spelling` keeps 0.0 and -0.0 apart in the cache."""
    return ir.Constant(kind, [number] * kind.count if isinstance(kind, ir.VectorType) else number)


def _arithmetic(on_floats: str, on_integers: str, reflected: bool = False) -> Callable[..., Any]:
    def operator(self: Operand, other: Any) -> Operand:
        x, y = (self.like(other), self) if reflected else (self, self.like(other))
        return self.function.let(on_floats if self.is_float else on_integers, x, y)

    return operator


def _comparison(sign: str) -> Callable[..., Any]:
    """As in Python, only != holds for a NaN."""
    on_floats = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"

    def compare(self: Operand, other: Any) -> Operand:
        how = on_floats if self.is_float else "icmp_signed"
        return self.function.let(how, sign, self, self.like(other))

    return compare


class Operand:
    """A number, a vector or a pointer in the function being written. Arithmetic is strict IEEE."""

    def __init__(self, function: Procedure, value: Any) -> None:
        self.function, self.value, self.type = function, value, value.type
        self.element = getattr(self.type, "element", self.type)
        self.lanes: int = getattr(self.type, "count", 1)
        self.is_float = isinstance(self.element, ir.DoubleType)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", reflected=True)
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __xor__, __floordiv__ = _arithmetic("", "xor"), _arithmetic("", "udiv")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __neg__(self) -> Operand:
        return self.function.let("fneg", self)

    def __abs__(self) -> Operand:
        return self.intrinsic("fabs")

    def like(self, number: Any) -> Operand:
        """A number in this operand's type."""
        return number if isinstance(number, Operand) else self.function.constant(self.type, number)

    def cast(self, element: Any, how: str = "bitcast") -> Operand:
        return self.function.let(how, self, vector_of(element, self.lanes))

    def choose(self, yes: Any, no: Any) -> Operand:
        """`yes` in the lanes where this condition holds, and `no` in the others."""
        model = self.function.constant(vector_of(DOUBLE, self.lanes), 0.0)
        model = next((x for x in (yes, no) if isinstance(x, Operand)), model)
        return self.function.let("select", self, model.like(yes), model.like(no))

    def any(self) -> Operand:
        return self.function.let("bitcast", self, ir.IntType(self.lanes)).differs(0)

    def intrinsic(self, name: str, *others: Any) -> Operand:
        suffix = "f64" if self.lanes == 1 else f"v{self.lanes}f64"
        return self.function.call(self.type, f"llvm.{name}.{suffix}", self, *map(self.like, others))

    # Vectors

    def lane(self, index: Operand) -> Operand:
        return self.function.let("extract_element", self, index)

    def with_lane(self, index: Operand, number: Operand) -> Operand:
        return self.function.let("insert_element", self, number, index)

    def pick(self, lanes: Sequence[int], more: Operand | None = None) -> Operand:
        """These lanes, as a new vector or a number. The lanes of `more` follow this one's."""
        if len(lanes) == 1:
            return self.lane(self.function.constant(INT32, lanes[0]))
        order = [_constant(INT32, lane, "") for lane in lanes]
        mask = ir.Constant(vector_of(INT32, len(lanes)), order)
        return self.function.let("shuffle_vector", self, more or self, mask)

    def spread(self, lanes: int) -> Operand:
        """This number in every lane."""
        if lanes == self.lanes:
            return self
        pair = self.function.constant(vector_of(self.type, 2), 0)
        return pair.with_lane(self.function.constant(INT32, 0), self).pick([0] * lanes)

    # Pointers

    def at(self, offset: Operand | int) -> Operand:
        """The address `offset` bytes further on."""
        if isinstance(offset, int) and offset == 0:
            return self
        step = offset if isinstance(offset, Operand) else self.function.constant(INTEGER, offset)
        return self.function.let("gep", self, [step.value], source_etype=BYTE)

    def load(self, kind: Any = DOUBLE) -> Operand:
        return self.function.let("load", self, align=1, typ=kind)

    def store(self, value: Operand) -> None:
        self.function.let("store", value, self, align=1)

    def peek(self) -> Operand:
        """Load an integer that other threads write."""
        return self.function.let("load_atomic", self, "acquire", 8, typ=INTEGER)

    def swap(self, expected: Operand, new: Operand) -> Operand:
        """Compare and swap, as one step among threads. Gives whether `new` was stored."""
        pair = self.function.let("cmpxchg", self, expected, new, "seq_cst")
        return self.function.let("extract_value", pair, 1)

    def prefetch(self) -> None:
        """Start bringing this address into the level-2 cache. Any address is harmless."""
        options = [self.function.constant(INT32, number) for number in (0, 2, 1)]
        self.function.call(VOID, "llvm.prefetch.p0", self, *options)


class Variable:
    """An operand that can be assigned again."""

    def __init__(self, first: Operand) -> None:
        self.type, self.address = first.type, first.function.allocate(first.type)
        self.set(first)

    def get(self) -> Operand:
        return self.address.load(self.type)

    def set(self, value: Operand) -> None:
        self.address.store(value)


class Procedure:
    """A function of an LLVM module, while it is being written."""

    def __init__(self, module: Any, name: str, returns: Any, *parameters: Any) -> None:
        self.module = module
        self.value = ir.Function(module, ir.FunctionType(returns, parameters), name)
        self.value.attributes.add("nounwind")
        self.arguments = [Operand(self, argument) for argument in self.value.args]
        self._entry, self._builder = ir.IRBuilder(self._block()), ir.IRBuilder(self._block())
        self._entry.position_before(self._entry.branch(self._builder.block))

    def _block(self) -> Any:
        return self.value.append_basic_block()

    def let(self, instruction: str, *operands: Any, **options: Any) -> Operand:
        """Add an instruction, by the name of its method in llvmlite's IRBuilder."""
        values = [x.value if type(x) is Operand else x for x in operands]
        return Operand(self, getattr(self._builder, instruction)(*values, **options))

    def allocate(self, kind: Any) -> Operand:
        address = self._entry.alloca(kind)
        address.type = POINTER  # llvmlite 0.45 would write a typed pointer, which LLVM refuses
        return Operand(self, address)

    def constant(self, kind: Any, number: float) -> Operand:
        return Operand(self, _constant(kind, number, repr(number)))

    def pack(self, numbers: Sequence[Operand]) -> Operand:
        """A vector of these numbers."""
        if len(numbers) == 1:
            return numbers[0]
        vector = self.constant(vector_of(numbers[0].type, len(numbers)), 0)
        for lane, number in enumerate(numbers):
            vector = vector.with_lane(self.constant(INT32, lane), number)
        return vector

    def call(self, returns: Any, name: str, *arguments: Operand) -> Operand:
        """Call a function of this module, an intrinsic, or a function of the C library."""
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(returns, [x.type for x in arguments]), name)
        return self.let("call", self.module.globals[name], [x.value for x in arguments])

    def call_address(self, returns: Any, address: Operand, *arguments: Operand) -> Operand:
        """Call a function by its address, which is an integer."""
        kind = ir.FunctionType(returns, [x.type for x in arguments]).as_pointer()
        return self.let("call", self.let("inttoptr", address, kind), [x.value for x in arguments])

    def when(self, condition: Operand) -> Any:
        """`if condition:`"""
        return self._builder.if_then(condition.value)

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1) -> Iterator[Operand]:
        """`for index in range(start, stop, step)`, where that range is not empty."""
        index = Variable(self.constant(INTEGER, 0).like(start))
        body, end = self._block(), self._block()
        self._builder.branch(body)
        self._builder.position_at_end(body)
        yield index.get()
        index.set(index.get() + step)
        self.let("cbranch", index.get() < stop, body, end)
        self._builder.position_at_end(end)

    def in_vectors(
        self, start: Operand, stop: Operand, lanes: int
    ) -> Iterator[tuple[Operand, int]]:
        """Go through doubles `start` to `stop`: whole vectors first, and then the rest one by one.

        The body of a `for` over this writes both loops. It gets the offset in bytes, and the lanes.
        """
        rest = stop - ((stop - start) & (lanes - 1))
        for first, end, step in (start, rest, lanes), (rest, stop, 1):
            with self.when(first < end), self.loop(first * 8, end * 8, 8 * step) as offset:
                yield offset, step

    @contextmanager
    def until_zero(self, draw: Callable[[], Operand]) -> Iterator[Operand]:
        """`while number := draw()`."""
        top = self._block()
        self._builder.branch(top)
        self._builder.position_at_end(top)
        number = draw()
        with self.when(number.differs(0)):
            yield number
            self._builder.branch(top)

    def switch(self, number: Operand, cases: range) -> Iterator[int]:
        """The body of a `for` over this writes the code for each case."""
        end = self._block()
        switch = self._builder.switch(number.value, end)
        for case in cases:
            switch.add_case(case, block := self._block())
            self._builder.position_at_end(block)
            yield case
            self._builder.branch(end)
        self._builder.position_at_end(end)

    def finish(self, result: Operand | None = None) -> None:
        if result is None:
            self._builder.ret_void()
        else:
            self._builder.ret(result.value)
