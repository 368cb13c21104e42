"""Value, forward plus backward."""

import random
import subprocess
import sys
import tracemalloc

import micrograd.engine
import micrograd.nn
from harness import Row, against_best, race

from gradwire import nn
from gradwire.autograd import Value

sys.setrecursionlimit(100_000)  # micrograd's backward pass recurses
random.seed(0)
ROWS = [([random.gauss(0, 1), random.gauss(0, 1)], random.choice([-1, 1])) for _ in range(100)]


class Lean:
    """About the least that an engine can be: tuples of inputs and of local derivatives."""

    __slots__ = ("data", "grad", "inputs", "slopes")

    def __init__(self, data, inputs=(), slopes=()):
        self.data, self.grad, self.inputs, self.slopes = data, 0.0, inputs, slopes

    def __add__(self, other):
        if type(other) is Lean:
            return Lean(self.data + other.data, (self, other), (1.0, 1.0))
        return Lean(self.data + other, (self,), (1.0,))

    def __mul__(self, other):
        if type(other) is Lean:
            return Lean(self.data * other.data, (self, other), (other.data, self.data))
        return Lean(self.data * other, (self,), (other,))

    def __rsub__(self, other):
        return Lean(other - self.data, (self,), (-1.0,))

    __radd__, __rmul__ = __add__, __mul__

    def relu(self):
        return Lean(max(self.data, 0.0), (self,), (float(self.data > 0),))

    def backward(self):
        order, visited = [], set()

        def visit(node):
            visited.add(node)
            for operand in node.inputs:
                if operand not in visited:
                    visit(operand)
            order.append(node)

        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            for operand, slope in zip(node.inputs, node.slopes):
                operand.grad += slope * node.grad


def expression(kind):
    """Thirty operations."""
    a, b, c = kind(1.5), kind(-2.0), kind(0.25)
    d = (a * b + c) ** 2 - a / (b * b + 1)
    e = (d * c - b).relu() + (a - d).relu() * 3
    f = (e + a) * (e - c) / (2 + d * d) - (b * c + 4) ** 3
    (f * a + (-f * c + e) / 5).backward()


def plain_net(kind, sizes=(2, 16, 16, 1)):
    """A training step of a ReLU net that is written with operators alone."""
    random.seed(1)  # every engine gets the same weights, and so the same dead units
    layers = [
        [([kind(random.uniform(-1, 1)) for _ in range(m)], kind(0.0)) for _ in range(n)]
        for m, n in zip(sizes, sizes[1:])
    ]

    def model(x):
        for layer in layers:
            x = [sum((w * v for w, v in zip(weights, x)), bias) for weights, bias in layer]
            x = x if layer is layers[-1] else [v.relu() for v in x]
        return x[0]

    return step(kind, model)


def step(kind, model, rows=ROWS):
    def run():
        losses = [(1 - y * model([kind(v) for v in x])).relu() for x, y in rows]
        (sum(losses) * (1 / len(rows))).backward()

    return run


def online(kind, model):
    """micrograd's training loop on one row, where listing and updating the weights count too."""
    run = step(kind, model, ROWS[:1])

    def update():
        model.zero_grad()
        run()
        for p in model.parameters():
            p.data -= 1e-9 * p.grad

    return update


def chain(length):
    x = Value(1.0)
    for _ in range(length // 2):
        x = x * 1.0000001 + 0.5
    x.backward()


def peak(function):
    tracemalloc.start()
    function()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def import_time():
    code = "import numpy, time; t = time.perf_counter(); import gradwire.autograd; "
    command = [sys.executable, "-c", code + "print(time.perf_counter() - t)"]
    return min(float(subprocess.check_output(command)) for _ in range(7))


def rows():
    theirs = micrograd.engine.Value
    peers = {"micrograd": lambda: expression(theirs)}
    yield against_best("expression of 30 operations", lambda: expression(Value), peers, 3)

    peers = {"micrograd": plain_net(theirs)}
    work = "2-16-16-1 net, 100 rows, plain operators"
    yield against_best(work, plain_net(Value), peers, 7, rounds=4, slot=1.0)
    peers = {"a lean slotted class": plain_net(Lean)}
    yield against_best(work, plain_net(Value), peers, 1, rounds=4, slot=1.0)
    memory = peak(plain_net(Value)), peak(plain_net(theirs))
    yield Row("the same, peak memory", memory[0], "micrograd", memory[1], 2, "B")

    for sizes, count, target in (([16, 16, 1], 100, 25), ([3, 1], 4, 2), ([64, 64, 1], 10, 2)):
        ours = step(Value, nn.MLP(2, sizes), ROWS[:count])
        peers = {"micrograd": step(theirs, micrograd.nn.MLP(2, sizes), ROWS[:count])}
        work = f"`nn.MLP(2, {sizes})`, {count} rows"
        yield against_best(work, ours, peers, target, rounds=4, slot=0.5)

    ours = online(Value, nn.MLP(2, [16, 16, 1]))
    peers = {"micrograd": online(theirs, micrograd.nn.MLP(2, [16, 16, 1]))}
    yield against_best("`nn.MLP(2, [16, 16, 1])`, one row and an update", ours, peers, 2)

    long, short = (lambda: chain(10**6)), (lambda: chain(10**5))
    seconds = race({"long": long, "short": short}, rounds=3, slot=0.5)
    peer = "ten chains of 100,000:"
    yield Row("chain of a million", seconds["long"], peer, 10 * seconds["short"], 0.5)
    yield Row("the same, peak memory", peak(long), peer, 10 * peak(short), 0.5, "B")
    yield Row("`import gradwire.autograd`, beyond NumPy", import_time(), "budget", 0.05, 1)
