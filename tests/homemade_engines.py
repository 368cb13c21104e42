"""Engines as students write them, in several styles, and the slips that they make.

A slip is a change to an engine's source: (kind, operation, old text, new text).
"""

import linecache
import sys
import types

OPERATORS = """
    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + (-other)

    def __rsub__(self, other):
        return other + (-self)

    def __radd__(self, other):
        return self + other

    def __rmul__(self, other):
        return self * other

    def __truediv__(self, other):
        return self * other**-1

    def __rtruediv__(self, other):
        return other * self**-1
"""

CLOSURES = (
    """
import math

class Value:
    def __init__(self, data, inputs=(), op="", label=""):
        self.data, self.label, self._op = data, label, op
        self.grad = 0.0
        self._prev = set(inputs)
        self._backward = lambda: None

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data + other.data, (self, other), "+")
        def spread():
            self.grad += 1.0 * out.grad
            other.grad += 1.0 * out.grad
        out._backward = spread
        return out

    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        out = Value(self.data * other.data, (self, other), "*")
        def swap():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out._backward = swap
        return out

    def __pow__(self, n):
        assert isinstance(n, (int, float))
        out = Value(self.data**n, (self,), f"**{n}")
        def lower():
            self.grad += n * self.data ** (n - 1) * out.grad
        out._backward = lower
        return out

    def tanh(self):
        t = math.tanh(self.data)
        out = Value(t, (self,), "tanh")
        def squash():
            self.grad += (1 - t * t) * out.grad
        out._backward = squash
        return out

    def exp(self):
        out = Value(math.exp(self.data), (self,), "exp")
        def grow():
            self.grad += out.data * out.grad
        out._backward = grow
        return out

    def relu(self):
        out = Value(max(self.data, 0.0), (self,), "ReLU")
        def route():
            self.grad += (self.data > 0) * out.grad
        out._backward = route
        return out

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for source in node._prev:
                    visit(source)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            node._backward()
"""
    + OPERATORS
)

STORED = (
    """
import math

class Value:
    __slots__ = ("data", "grad", "sources", "slopes")

    def __init__(self, data, sources=(), slopes=()):
        self.data, self.sources, self.slopes = data, sources, slopes
        self.grad = 0

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.data + other.data, (self, other), (1, 1))

    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.data * other.data, (self, other), (other.data, self.data))

    def __pow__(self, n):
        return Value(self.data**n, (self,), (n * self.data ** (n - 1),))

    def log(self):
        return Value(math.log(self.data), (self,), (1 / self.data,))

    def exp(self):
        return Value(math.exp(self.data), (self,), (math.exp(self.data),))

    def tanh(self):
        return Value(math.tanh(self.data), (self,), (1 - math.tanh(self.data) ** 2,))

    def relu(self):
        return Value(max(0, self.data), (self,), (float(self.data > 0),))

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for source in node.sources:
                    visit(source)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            for source, slope in zip(node.sources, node.slopes):
                source.grad += slope * node.grad
"""
    + OPERATORS
)

DISPATCH = """
from dataclasses import dataclass, field
import numpy as np

@dataclass(eq=False)
class Value:
    value: float
    parents: list = field(default_factory=list)
    operation: str | None = None
    gradient: float = 0.0

    def __post_init__(self):
        self.value = np.float64(self.value)

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.value + other.value, [self, other], "add")

    def __sub__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.value - other.value, [self, other], "sub")

    def __rsub__(self, other):
        return Value(other) - self

    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.value * other.value, [self, other], "mul")

    def __truediv__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.value / other.value, [self, other], "div")

    def tanh(self):
        return Value(np.tanh(self.value), [self], "tanh")

    def sigmoid(self):
        return Value(1 / (1 + np.exp(-self.value)), [self], "sigmoid")

    def send(self):
        up, a, b = self.gradient, self.parents[0], self.parents[-1]
        if self.operation == "add":
            a.gradient += up
            b.gradient += up
        elif self.operation == "sub":
            a.gradient += 1 * up
            b.gradient -= up
        elif self.operation == "mul":
            a.gradient += b.value * up
            b.gradient += a.value * up
        elif self.operation == "div":
            a.gradient += up / b.value
            b.gradient += -a.value / b.value**2 * up
        elif self.operation == "tanh":
            a.gradient += (1 - self.value**2) * up
        elif self.operation == "sigmoid":
            a.gradient += self.value * (1 - self.value) * up

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for source in node.parents:
                    visit(source)
                order.append(node)
        visit(self)
        self.gradient = 1.0
        for node in reversed(order):
            if node.parents:
                node.send()
"""

# No sort and no `.grad` at inner nodes: each path is followed to its end, with its own share.
PATHS = """
import math

class Value:
    def __init__(self, number, wires=()):
        self.number, self.wires, self.deriv = number, list(wires), None

    def __add__(self, other):
        if not isinstance(other, Value):
            return Value(self.number + other, [(1.0, self)])
        return Value(self.number + other.number, [(1.0, self), (1.0, other)])

    def __mul__(self, other):
        if not isinstance(other, Value):
            return Value(self.number * other, [(other, self)])
        return Value(self.number * other.number, [(other.number, self), (self.number, other)])

    def __sub__(self, other):
        return self + other * -1

    def tanh(self):
        return Value(math.tanh(self.number), [(math.cosh(self.number) ** -2, self)])

    def backward(self, upstream):
        print("sending", upstream)
        if not self.wires:
            self.deriv = (self.deriv or 0.0) + upstream
        for slope, source in self.wires:
            source.backward(slope * upstream)
"""

# A class for each gate, in single precision, with links both ways.
SUBCLASSES = """
import numpy as np

class Value:
    def __init__(self, data, *inputs):
        self.children, self.inputs = [], inputs
        self.data, self.grad = np.float32(data), np.float32(0)
        for source in inputs:
            source.children.append(self)

    def __add__(self, other):
        return Add(self.data + other.data, self, other)

    def __sub__(self, other):
        return Subtract(self.data - other.data, self, other)

    def __mul__(self, other):
        return Multiply(self.data * other.data, self, other)

    def tanh(self):
        return Tanh(np.tanh(self.data), self)

    def slopes(self):
        return ()

    def backward(self):
        waiting, stack = {}, [self]
        while stack:
            for source in stack.pop().inputs:
                waiting[source] = waiting.get(source, 0) + 1
                if waiting[source] == 1:
                    stack.append(source)
        self.grad, stack = np.float32(1), [self]
        while stack:
            node = stack.pop()
            for source, slope in zip(node.inputs, node.slopes()):
                source.grad += slope * node.grad
                waiting[source] -= 1
                if not waiting[source]:
                    stack.append(source)

class Add(Value):
    def slopes(self):
        return 1, 1

class Subtract(Value):
    def slopes(self):
        return 1, -1

class Multiply(Value):
    def slopes(self):
        return self.inputs[1].data, self.inputs[0].data

class Tanh(Value):
    def slopes(self):
        return (1 - self.data**2,)
"""

TAPE = """
import math
TAPE = []
class Value:
    def __init__(self, x):
        self.x, self.dx = x, 0.0
    @staticmethod
    def lift(v): return v if isinstance(v, Value) else Value(v)
    def emit(self, x, *pairs):
        out = Value(x)
        TAPE.append((out, pairs))
        return out
    def __add__(self, o):
        o = self.lift(o)
        return self.emit(self.x + o.x, (self, 1.0), (o, 1.0))
    def __sub__(self, o):
        o = self.lift(o)
        return self.emit(self.x - o.x, (self, 1.0), (o, -1.0))
    def __mul__(self, o):
        o = self.lift(o)
        return self.emit(self.x * o.x, (self, o.x), (o, self.x))
    def __truediv__(self, o):
        o = self.lift(o)
        return self.emit(self.x / o.x, (self, 1 / o.x), (o, -self.x / o.x**2))
    __radd__, __rmul__ = __add__, __mul__
    def exp(self): return self.emit(math.exp(self.x), (self, math.exp(self.x)))
    def relu(self): return self.emit(max(self.x, 0), (self, float(self.x > 0)))
    def backward(self):
        self.dx = 1.0
        for out, pairs in reversed(TAPE):
            for source, slope in pairs:
                source.dx += slope * out.dx
        TAPE.clear()
"""

FUNCTIONS = """
import math
class Function:
    @classmethod
    def apply(cls, *args):
        args = [x if isinstance(x, Value) else Value(x) for x in args]
        ctx = cls()
        ctx.parents = args
        out = Value(ctx.forward(*[x.data for x in args]))
        out._ctx = ctx
        return out
class Add(Function):
    def forward(self, a, b): return a + b
    def backward(self, g): return g, g
class Sub(Function):
    def forward(self, a, b): return a - b
    def backward(self, g): return g, -g
class Mul(Function):
    def forward(self, a, b):
        self.saved = a, b
        return a * b
    def backward(self, g): return g * self.saved[1], g * self.saved[0]
class Log(Function):
    def forward(self, a):
        self.a = a
        return math.log(a)
    def backward(self, g): return (g / self.a,)
class Sigmoid(Function):
    def forward(self, a):
        self.s = 1 / (1 + math.exp(-a))
        return self.s
    def backward(self, g): return (g * self.s * (1 - self.s),)
class Value:
    def __init__(self, data):
        self.data, self.grad, self._ctx = data, None, None
    def __add__(self, o): return Add.apply(self, o)
    def __sub__(self, o): return Sub.apply(self, o)
    def __rsub__(self, o): return Sub.apply(o, self)
    def __mul__(self, o): return Mul.apply(self, o)
    def log(self): return Log.apply(self)
    def sigmoid(self): return Sigmoid.apply(self)
    def tanh(self): return (self * 2).sigmoid() * 2 - 1
    def backward(self):
        order, seen = [], set()
        def walk(v):
            if v._ctx and v not in seen:
                seen.add(v)
                for p in v._ctx.parents: walk(p)
                order.append(v)
        walk(self)
        self.grad = 1.0
        for v in reversed(order):
            for p, g in zip(v._ctx.parents, v._ctx.backward(v.grad or 0.0)):
                p.grad = g if p.grad is None else p.grad + g
"""

COUNTING = """
import math
class Value:
    def __init__(self, val, edges=()):
        self._val, self._adjoint, self.edges, self.pending = val, 0.0, list(edges), 0
        for source, _ in self.edges: source.pending += 1
    @property
    def grad(self): return self._adjoint
    def __add__(a, b): return Value(a._val + b._val, [(a, lambda g: g), (b, lambda g: g)])
    def __mul__(a, b):
        return Value(a._val * b._val, [(a, lambda g: g * b._val), (b, lambda g: g * a._val)])
    def __neg__(a): return Value(-a._val, [(a, lambda g: -g)])
    def __sub__(a, b): return a + -b
    def __pow__(a, n): return Value(a._val**n, [(a, lambda g: g * n * a._val ** (n - 1))])
    def tanh(a):
        t = math.tanh(a._val)
        return Value(t, [(a, lambda g: g * (1 - t * t))])
    def backward(self):
        self._adjoint, ready = 1.0, [self]
        while ready:
            node = ready.pop()
            for source, pull in node.edges:
                source._adjoint += pull(node._adjoint)
                source.pending -= 1
                if source.pending == 0: ready.append(source)
"""

STYLES = {
    "closures": CLOSURES,
    "stored": STORED,
    "dispatch": DISPATCH,
    "paths": PATHS,
    "subclasses": SUBCLASSES,
    "functions": FUNCTIONS,
    "counting": COUNTING,
    "tape": TAPE,
}

IN_THE_SORT = [
    ("order", None, "reversed(order)", "order"),
    ("order", None, "if node not in seen:", "if True:"),
    ("order", None, "seen.add(node)", "pass"),
    ("order", None, "visit(source)", "pass"),
    (
        "order",
        None,
        "order.append(node)\n        visit",
        "order.insert(0, node)\n        visit",
    ),
    (
        "order",
        None,
        "seen.add(node)",
        "seen.add(node); order.insert(0, node)",
        "order.append(node)",
        "pass",
    ),
]
IN_THE_OPERATORS = [
    ("forward", "neg", "self * -1", "self * 1"),
    ("forward", "sub", "self + (-other)", "-self + other"),
    ("forward", "sub", "other + (-self)", "self + (-other)"),
    ("forward", "div", "self * other**-1", "self * other**1"),
    ("forward", "div", "other * self**-1", "self * other**-1"),
    ("error", "add", "return self + other\n", "return other + self\n"),
    ("error", "neg", "return self * -1", "self * -1"),
    ("seed", None, "self.grad = 1.0", "pass"),
    ("seed", None, "self.grad = 1.0", "self.grad = self.data"),
    ("seed", None, "self.grad = 1.0", "self.grad == 1.0"),
    ("forward", "add", "self.data + other.data", "self.data - other.data"),
    ("forward", "mul", "self.data * other.data", "self.data * self.data"),
    ("forward", "pow", "self.data**n", "self.data*n"),
    ("error", "add", "self.data + other.data", "self.data + other.value"),
]
SLIPS = {
    "closures": [
        *IN_THE_SORT,
        *IN_THE_OPERATORS,
        ("seed", None, "self.grad = 0.0", "self.grad = 1.0"),
        ("forward", "relu", "max(self.data, 0.0)", "self.data"),
        ("forward", "tanh", "math.tanh(self.data)", "math.tan(self.data)"),
        ("fork", "add", "self.grad += 1.0", "self.grad = 1.0"),
        ("fork", "add", "other.grad += 1.0", "other.grad = 1.0"),
        ("fork", "mul", "self.grad += other.data", "self.grad = other.data"),
        ("fork", "mul", "other.grad += self.data", "other.grad = self.data"),
        ("fork", "tanh", "+= (1 - t", "= (1 - t"),
        ("fork", "exp", "+= out.data", "= out.data"),
        ("fork", "pow", "+= n *", "= n *"),
        ("fork", "relu", "+= (self.data > 0)", "= (self.data > 0)"),
        ("fork", None, "grad +=", "grad ="),
        ("local", "mul", "self.grad += other.data", "self.grad += self.data"),
        ("local", "add", "other.grad += 1.0", "other.grad -= 1.0"),
        ("local", "add", "self.grad += 1.0", "self.grad += self.data"),
        ("local", "pow", "(n - 1)", "(n + 1)"),
        ("local", "pow", "+= n * self", "+= self"),
        ("local", "tanh", "(1 - t * t)", "(1 - t)"),
        ("local", "tanh", "(1 - t * t)", "(1 - self.data**2)"),
        ("local", "exp", "out.data * out", "self.data * out"),
        ("local", "relu", "(self.data > 0)", "(self.data < 0)"),
        ("local", "relu", "(self.data > 0)", "(out.data >= 0)"),
        ("local", "relu", "(self.data > 0)", "out.data"),
        ("upstream", "add", "1.0 * out.grad", "1.0"),
        ("upstream", "mul", "other.data * out.grad", "other.data"),
        ("upstream", "mul", "self.data * out.grad", "self.data + out.grad"),
        ("upstream", "mul", "other.data * out.grad", "other.data * out.data"),
        ("upstream", "tanh", "(1 - t * t) * out", "1 - t * t * out"),
        ("upstream", "exp", "out.data * out.grad", "out.data"),
        ("upstream", "pow", "(n - 1) * out.grad", "(n - 1)"),
        ("upstream", "relu", "> 0) * out.grad", "> 0)"),
        ("cut", "add", "out._backward = spread", "pass"),
        ("cut", "mul", "out._backward = swap", "self._backward = swap"),
        ("cut", "tanh", "out._backward = squash", "out.backward_ = squash"),
        ("cut", "mul", "other.grad += self.data * out.grad", "pass"),
        ("cut", "add", '(self, other), "+"', '(self,), "+"'),
        ("cut", "mul", '(self, other), "*"', '(other,), "*"'),
        ("cut", "exp", '(self,), "exp"', '(), "exp"'),
        ("cut", None, "set(inputs)", "set()"),
        ("cut", None, "node._backward()", "node._backward"),
        ("error", "tanh", '(self,), "tanh"', '(self), "tanh"'),
        ("error", "exp", "out._backward = grow", "out._backward = grow()"),
        ("error", "relu", "out._backward = route\n        return out", "out._backward = route"),
        ("error", None, "reversed(order)", "order.reverse()"),
    ],
    "stored": [
        *IN_THE_SORT,
        *IN_THE_OPERATORS,
        ("forward", "relu", "max(0, self.data)", "abs(self.data)"),
        ("forward", "log", "math.log(", "math.log10("),
        ("fork", None, "source.grad +=", "source.grad ="),
        ("upstream", None, "slope * node.grad", "slope"),
        ("upstream", None, "slope * node.grad", "slope + node.grad"),
        ("local", "mul", "(other.data, self.data)", "(self.data, other.data)"),
        ("local", "add", "(1, 1)", "(1, -1)"),
        ("local", "log", "1 / self.data", "self.data"),
        ("local", "exp", "(math.exp(self.data),)", "(self.data,)"),
        ("local", "pow", "(n - 1)", "n"),
        ("local", "relu", "self.data > 0", "True"),
        ("local", "tanh", "1 - math.tanh", "1 + math.tanh"),
        ("cut", "add", "(1, 1)", "(1,)"),
        ("cut", "log", "(self,), (1 / self.data,)", ""),
        ("cut", "mul", "(self, other), (other.data,", "(self,), (other.data,"),
    ],
    "dispatch": [
        *IN_THE_SORT,
        ("seed", None, "self.gradient = 1.0", "pass"),
        ("local", "sub", "b.gradient -= up", "b.gradient += up"),
        ("local", "div", "-a.value /", "a.value /"),
        ("local", "div", "b.value**2", "b.value"),
        ("local", "sigmoid", "self.value * (1 - self.value)", "a.value * (1 - a.value)"),
        ("forward", "sub", "Value(other) - self", "self - other"),
        ("forward", "sigmoid", "np.exp(-self", "np.exp(self"),
        ("fork", "sub", "b.gradient -= up", "b.gradient = -up"),
        ("fork", "div", "a.gradient += up /", "a.gradient = up /"),
        ("upstream", "div", "up / b.value", "1 / b.value"),
        ("upstream", "sub", "1 * up", "1"),
        ("cut", "mul", '== "mul"', '== "*"'),
        ("cut", "tanh", '[self], "tanh"', '[], "tanh"'),
    ],
    "paths": [
        ("fork", None, "(self.deriv or 0.0) + upstream", "upstream"),
        ("upstream", None, "slope * upstream", "slope"),
        ("local", "mul", "[(other, self)]", "[(self.number, self)]"),
        ("local", "tanh", "** -2", "** 2"),
    ],
    "subclasses": [
        ("local", "sub", "1, -1", "1, 1"),
        ("order", None, "if not waiting[source]:", "if True:"),
        ("seed", None, "np.float32(1), [", "np.float32(0), ["),
    ],
    "tape": [
        ("local", "sub", "(o, -1.0)", "(o, 1.0)"),
        ("local", "mul", "(self, o.x), (o, self.x)", "(self, self.x), (o, o.x)"),
        ("local", "div", "-self.x / o.x**2", "self.x / o.x**2"),
        ("forward", "relu", "max(self.x, 0)", "self.x"),
        ("local", "relu", "float(self.x > 0)", "1.0"),
        ("local", "exp", "(self, math.exp(self.x))", "(self, self.x)"),
        ("fork", None, "source.dx +=", "source.dx ="),
        ("upstream", None, "slope * out.dx", "slope"),
        ("order", None, "reversed(TAPE)", "TAPE"),
        ("seed", None, "self.dx = 1.0", "pass"),
        ("cut", "add", "(self, 1.0), (o, 1.0)", "(self, 1.0)"),
        (
            "forward",
            "sub",
            "__radd__, __rmul__ = __add__, __mul__",
            "__radd__, __rmul__, __rsub__ = __add__, __mul__, __sub__",
        ),
    ],
    "functions": [
        ("local", "sub", "g, -g", "g, g"),
        ("upstream", "log", "g / self.a", "1 / self.a"),
        ("upstream", "add", "return g, g", "return 1, 1"),
        ("upstream", "mul", "g * self.saved[1], g * self.saved[0]", "self.saved[1], self.saved[0]"),
        ("local", "sigmoid", "(1 - self.s)", "(1 + self.s)"),
        ("forward", "sigmoid", "exp(-a)", "exp(a)"),
        ("forward", "log", "math.log(a)", "math.log10(a)"),
        ("forward", "sub", "Sub.apply(o, self)", "Sub.apply(self, o)"),
        ("fork", None, "g if p.grad is None else p.grad + g", "g"),
        ("order", None, "reversed(order)", "order"),
        ("order", None, " and v not in seen", ""),
        ("seed", None, "self.grad = 1.0", "pass"),
        ("error", "log", "return (g / self.a,)", "return g / self.a"),
        ("cut", None, "out._ctx = ctx", "pass"),
    ],
    "counting": [
        ("local", "neg", "lambda g: -g", "lambda g: g"),
        ("local", "pow", "(n - 1)", "n"),
        ("local", "pow", "g * n *", "g *"),
        ("upstream", "tanh", "g * (1 - t * t)", "1 - t * t"),
        ("upstream", "tanh", "g * (1 - t * t)", "g * 1 - t * t"),
        ("cut", "tanh", "[(a, lambda g: g * (1 - t * t))]", "[]"),
        ("fork", None, "_adjoint +=", "_adjoint ="),
        ("order", None, "if source.pending == 0: ", ""),
        ("seed", None, "ready = 1.0", "ready = 0.0"),
        ("forward", "sub", "a + -b", "-a + b"),
        ("error", "tanh", "return Value(t,", "Value(t,"),
        ("local", "mul", "g * a._val)]", "g * b._val)]"),
    ],
}


def source_of(style, *changes):
    source = STYLES[style]
    for old, new in zip(changes[::2], changes[1::2]):
        assert old in source
        source = source.replace(old, new)
    return source


def engine(style, *changes):
    """The class, with its source where `inspect` finds it, as for a notebook's cell."""
    source = source_of(style, *changes)
    name = f"homework{abs(hash(source))}"
    linecache.cache[f"{name}.py"] = len(source), None, source.splitlines(True), f"{name}.py"
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"{name}.py", "exec"), vars(module))
    return module.Value
