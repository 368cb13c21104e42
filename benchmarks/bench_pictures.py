"""Pictures: from a graph to a finished file"""

import operator
import random
import runpy
import tempfile
from pathlib import Path

import numpy as np
import pygraphviz
from harness import against_best, alone

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Value
from gradwire.autograd.backward import topological_order


def with_graphviz(root, format="svg"):
    """micrograd's kind of picture, by Graphviz in this process, so with no program to start."""
    root.backward()
    numbers = {node: at for at, node in enumerate(topological_order(root))}
    lines = []
    for node, at in numbers.items():
        lines.append(f'v{at} [shape=record label="{{data {node.data:.4f}|grad {node.grad:.4f}}}"]')
        if node.gate:
            lines.append(f'g{at} [label="{node._op}"] g{at} -> v{at}')
            lines += [f"v{numbers[operand]} -> g{at}" for operand in node._prev]
    source = "digraph { rankdir=LR\n" + "\n".join(lines) + "}"
    return pygraphviz.AGraph(string=source).draw(format=format, prog="dot")


def neuron():
    w0, x0, w1, x1, w2 = map(Value, (2, -1, -3, -2, -3))
    return 1 / (1 + ag.exp(-(w0 * x0 + w1 * x1 + w2)))


def expression(gates):
    """A random formula in which a fifth of the operands are forks of a recent wire."""
    unread, read = [], [Value(1.0)]

    def operand():
        if random.random() < 0.2:
            return random.choice(read[-10:])
        read.append(unread.pop() if unread and random.random() < 0.7 else Value(random.random()))
        return read[-1]

    for _ in range(gates):
        unread.append(random.choice([operator.add, operator.mul, ag.maximum])(operand(), operand()))
    return sum(unread[1:], unread[0])


def by_operators(model, x):
    """The model's output with a × and a + for each weight, and no groups."""
    for layer in model.layers:
        x = [sum(map(operator.mul, neuron.w, x), neuron.b) for neuron in layer.neurons]
        x = x if layer is model.layers[-1] else [total.relu() for total in x]
    return x[0]


def training_loss(forward):
    model, X = nn.MLP(2, [16, 16, 1]), np.random.default_rng(0).normal(size=(100, 2)).tolist()
    losses = [(1 - np.sign(x[0]) * forward(model, list(map(Value, x)))).relu() for x in X]
    return sum(losses) / 100 + 1e-4 * sum(p * p for p in model.parameters())


def chain(length):
    y = Value(0.5)
    for _ in range(length // 2):
        y = (y * 1.01).tanh()
    return y


def beside_graphviz(work, root, theirs=None, **options):
    peer = {"Graphviz": lambda: with_graphviz(root if theirs is None else theirs)}
    return against_best(work, lambda: viz.draw(root, **options).svg, peer, 2, rounds=3)


def rows():
    random.seed(0)
    yield beside_graphviz("SVG of the sigmoid neuron", neuron())
    model, x = nn.MLP(2, [3, 1]), [Value(1), Value(-2)]
    losses = (model(x) - 1) ** 2, (by_operators(model, x) - 1) ** 2
    yield beside_graphviz("SVG of a 2-3-1 MLP with its loss", *losses)
    for gates in 30, 150, 600:
        work = f"SVG of a random formula of about {gates:,} gates, all open"
        yield beside_graphviz(work, expression(gates), open=True)
    yield beside_graphviz("SVG of a random formula of about 30 gates, in rows", expression(30))
    model = nn.MLP(2, [16, 16, 1])
    yield beside_graphviz(
        "SVG of a 2-16-16-1 MLP, all open", model(x), by_operators(model, x), open=True
    )

    root = neuron()
    with tempfile.TemporaryDirectory() as folder:
        for format in "png", "pdf":
            path = Path(folder, f"neuron.{format}")
            peer = {"Graphviz": lambda p=path, f=format: p.write_bytes(with_graphviz(root, f))}
            work = f"{format.upper()} file of the sigmoid neuron"
            yield against_best(work, lambda p=path: viz.draw(root).save(p), peer, 2, rounds=3)
    peer = {"Graphviz": lambda: with_graphviz(root)}
    yield against_best("`draw_dot` of the sigmoid neuron", lambda: viz.draw_dot(root).pipe(), peer)

    gpt = runpy.run_path(str(Path(__file__).parent.parent / "tests" / "scalar_gpt.py"))
    large = {
        "a recorded GPT of 40,000 scalars": lambda: gpt["recorded_loss"](Value),
        "a training loss through `nn.MLP`": lambda: training_loss(nn.MLP.__call__),
        "the same as 70,000 plain operations": lambda: training_loss(by_operators),
        "an LSTM over 200 steps": lambda: nn.LSTM(8, 32)(np.ones((200, 16, 8)))[0].mean(),
        "a chain of 100,000": lambda: chain(100_000),
        "a chain of a million": lambda: chain(1_000_000),
    }
    for work, make in large.items():
        graph = make()
        yield alone(f"Folded SVG of {work}", lambda graph=graph: viz.draw(graph).svg, rounds=2)
