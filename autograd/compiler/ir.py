"""Writing LLVM's assembly language with Python's operators: `x * y` appends an `fmul` line."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple


class Type(NamedTuple):
    element: str
    lanes: int = 1

    def __str__(self) -> str:
        return self.element if self.lanes == 1 else f"<{self.lanes} x {self.element}>"


DOUBLE, INTEGER, POINTER, VOID = Type("double"), Type("i64"), Type("ptr"), Type("void")


def _operator(on_floats: str, on_integers: str, reflected: bool = False) -> Callable[..., Register]:
    def operator(self: Register, other: Any) -> Register:
        instruction = on_floats if self.type.element == "double" else on_integers
        x, y = self, self.like(other)
        if reflected:
            x, y = y, x
        kind = Type("i1", self.type.lanes) if "cmp" in instruction else self.type
        return self.function.let(kind, f"{instruction} {x}, {y.name}")

    return operator


class Register:
    """A number, a vector or a pointer in the function being written. Arithmetic is strict IEEE."""

    def __init__(self, function: Function, kind: Type, name: str) -> None:
        self.function, self.type, self.name = function, kind, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", reflected=True)
    __and__, __or__, __xor__ = _operator("", "and"), _operator("", "or"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__, __le__ = _operator("fcmp olt", "icmp slt"), _operator("fcmp ole", "icmp sle")
    __gt__, __ge__ = _operator("fcmp ogt", "icmp sgt"), _operator("fcmp oge", "icmp sge")
    equals, differs = _operator("fcmp oeq", "icmp eq"), _operator("fcmp une", "icmp ne")

    def __neg__(self) -> Register:
        return self.function.let(self.type, f"fneg {self}")

    def __abs__(self) -> Register:
        return self.intrinsic("fabs")

    def like(self, number: Any) -> Register:
        """A number in this register's type."""
        return number if isinstance(number, Register) else self.function.constant(self.type, number)

    def cast(self, element: str, how: str = "bitcast") -> Register:
        kind = Type(element, self.type.lanes)
        return self.function.let(kind, f"{how} {self} to {kind}")

    def choose(self, yes: Any, no: Any) -> Register:
        """`yes` in the lanes where this condition holds, and `no` in the others."""
        model = self.function.constant(Type("double", self.type.lanes), 0.0)
        model = next((x for x in (yes, no) if isinstance(x, Register)), model)
        return self.function.let(model.type, f"select {self}, {model.like(yes)}, {model.like(no)}")

    def any(self) -> Register:
        return self.function.let(
            Type(f"i{self.type.lanes}"), f"bitcast {self} to i{self.type.lanes}"
        ).differs(0)

    def intrinsic(self, name: str, *others: Any) -> Register:
        suffix = "f64" if self.type.lanes == 1 else f"v{self.type.lanes}f64"
        return self.function.call(self.type, f"llvm.{name}.{suffix}", self, *map(self.like, others))

    def pick(self, lanes: Sequence[int], more: Register | None = None) -> Register:
        """These lanes, as a new vector or a number. The lanes of `more` are numbered on."""
        kind, let = Type(self.type.element, len(lanes)), self.function.let
        if kind.lanes == 1:
            return let(kind, f"extractelement {self}, i32 {lanes[0]}")
        order = ", ".join(f"i32 {lane}" for lane in lanes)
        return let(kind, f"shufflevector {self}, {more or self}, <{kind.lanes} x i32> <{order}>")

    def spread(self, lanes: int) -> Register:
        """This number in every lane."""
        if lanes == self.type.lanes:
            return self
        return self.function.pack([self, self]).pick([0] * lanes)

    # Pointers

    def at(self, offset: Any) -> Register:
        """The address `offset` bytes further on."""
        offset = offset if isinstance(offset, Register) else f"i64 {offset}"
        return self.function.let(POINTER, f"getelementptr i8, {self}, {offset}")

    def load(self, kind: Type = DOUBLE) -> Register:
        return self.function.let(kind, f"load {kind}, {self}, align 1")

    def prefetch(self) -> None:
        """Start bringing this address into the second cache. Any address is harmless."""
        options = [self.function.constant(Type("i32"), number) for number in (0, 2, 1)]
        self.function.call(VOID, "llvm.prefetch.p0", self, *options)

    def store(self, value: Register) -> None:
        self.function.lines.append(f"store {value}, {self}, align 1")


class Variable:
    """A register that can be assigned again."""

    def __init__(self, first: Register) -> None:
        function = first.function
        self.type, self.address = first.type, Register(function, POINTER, f"%{function.fresh()}")
        function.lines.insert(0, f"{self.address.name} = alloca {self.type}")
        self.set(first)

    def get(self) -> Register:
        return self.address.load(self.type)

    def set(self, value: Register) -> None:
        self.address.store(value)


class Function:
    def __init__(self, name: str, *parameters: Type) -> None:
        self.name, self.lines, self.count, self.returns = name, [], 0, VOID
        self.calls: dict[str, str] = {}  # the declaration of each function that this one calls
        self.arguments = [Register(self, kind, f"%{self.fresh()}") for kind in parameters]

    def fresh(self) -> str:
        self.count += 1
        return f"r{self.count}"

    def let(self, kind: Type, instruction: str) -> Register:
        register = Register(self, kind, f"%{self.fresh()}")
        self.lines.append(f"{register.name} = {instruction}")
        return register

    def constant(self, kind: Type, number: float) -> Register:
        text = "0x" + struct.pack(">d", number).hex() if kind.element == "double" else str(number)
        return Register(self, kind, text if kind.lanes == 1 else f"splat ({kind.element} {text})")

    def pack(self, numbers: list[Register]) -> Register:
        """A vector of these numbers."""
        if len(numbers) == 1:
            return numbers[0]
        vector = Register(self, Type(numbers[0].type.element, len(numbers)), "poison")
        for lane, number in enumerate(numbers):
            vector = self.let(vector.type, f"insertelement {vector}, {number}, i32 {lane}")
        return vector

    def call(self, kind: Type, name: str, *arguments: Register) -> Register:
        self.calls[name] = f"declare {kind} @{name}({', '.join(str(x.type) for x in arguments)})"
        instruction = f"call {kind} @{name}({', '.join(map(str, arguments))})"
        if kind != VOID:
            return self.let(kind, instruction)
        self.lines.append(instruction)
        return Register(self, VOID, "")

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        body, end = self.fresh(), self.fresh()
        self.lines += [f"br {condition}, label %{body}, label %{end}", f"{body}:"]
        yield
        self.lines += [f"br label %{end}", f"{end}:"]

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1) -> Iterator[Register]:
        """`for index in range(start, stop, step)`, where that range is not empty."""
        index = Variable(self.constant(INTEGER, 0).like(start))
        body, end = self.fresh(), self.fresh()
        self.lines += [f"br label %{body}", f"{body}:"]
        yield index.get()
        index.set(index.get() + step)
        self.lines += [f"br {index.get() < stop}, label %{body}, label %{end}", f"{end}:"]

    @contextmanager
    def until_zero(self, draw: Callable[[], Register]) -> Iterator[Register]:
        """`while number := draw()`."""
        top = self.fresh()
        self.lines += [f"br label %{top}", f"{top}:"]
        number = draw()
        with self.when(number.differs(0)):
            yield number
            self.lines += [f"br label %{top}", f"{self.fresh()}:"]

    def switch(self, number: Register, cases: range) -> Iterator[int]:
        """The body of a `for` over this writes the code for each case."""
        end = self.fresh()
        labels = " ".join(f"i64 {case}, label %{end}.{case}" for case in cases)
        self.lines.append(f"switch {number}, label %{end} [{labels}]")
        for case in cases:
            self.lines.append(f"{end}.{case}:")
            yield case
            self.lines.append(f"br label %{end}")
        self.lines.append(f"{end}:")

    def finish(self, result: Register | None = None) -> Function:
        self.returns = result.type if result else VOID
        self.lines.append(f"ret {result or 'void'}")
        return self

    def __str__(self) -> str:
        head = f"define {self.returns} @{self.name}({', '.join(map(str, self.arguments))}) nounwind"
        return "\n".join([head + " {", *self.lines, "}"])


def module(functions: list[Function]) -> str:
    calls = {name: text for function in functions for name, text in function.calls.items()}
    for function in functions:
        calls.pop(function.name, None)
    return "\n".join([*calls.values(), *map(str, functions)])
