"""A student's engine: drawing its graph, and checking its class.

The peer is the picture of micrograd's notebook, made by Graphviz in this process.
"""

import random
import runpy
from pathlib import Path

import pygraphviz
from harness import against_best, alone
from micrograd.engine import Value
from micrograd.nn import MLP

from gradwire import viz


def with_graphviz(root):
    lines, nodes, met = [], [root], {root}
    for node in nodes:
        at = id(node)
        lines.append(f'v{at} [shape=record label="{{data {node.data:.4f}|grad {node.grad:.4f}}}"]')
        if node._op:
            lines.append(f'g{at} [label="{node._op}"] g{at} -> v{at}')
            lines += [f"v{id(operand)} -> g{at}" for operand in node._prev]
        nodes += node._prev - met
        met |= node._prev
    source = "digraph { rankdir=LR\n" + "\n".join(lines) + "}"
    return pygraphviz.AGraph(string=source).draw(format="svg", prog="dot")


def loss_of(sizes, rows):
    random.seed(0)
    model = MLP(2, sizes)
    loss = sum((model([random.random(), random.random()]) - 1) ** 2 for _ in range(rows))
    loss.backward()
    return model, loss


def drawing(work, sizes, rows, **options):
    model, loss = loss_of(sizes, rows)

    def ours(model=model):  # a variable holds the model, as in a user's program
        return viz.draw(loss).svg

    return against_best(work, ours, {"Graphviz": lambda: with_graphviz(loss)}, 2, **options)


def rows():
    yield drawing("SVG of micrograd's neuron, with its loss", [1], 1)
    yield drawing("SVG of its 2-3-1 MLP", [3, 1], 1)
    yield drawing("SVG of its 2-8-8-1 MLP on 4 rows", [8, 8, 1], 4, rounds=3)
    _, loss = loss_of([16, 16, 1], 100)
    yield alone("Trace of its 2-16-16-1 MLP on 100 rows", lambda: viz.trace(loss), rounds=2)
    yield alone("check_engine, micrograd's 7 operations", lambda: viz.check_engine(Value))
    engines = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "homemade_engines.py"))
    larger = engines["engine"]("closures")
    yield alone("check_engine, an engine with more operations", lambda: viz.check_engine(larger))
