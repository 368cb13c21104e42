"""Networks: from a loss to an SVG of neurons and weights"""

import numpy as np
import pygraphviz
from harness import against_best, alone

from gradwire import nn, viz


def with_graphviz(model, loss):
    """The same neurons and edges, by a script that is handed the model and need not find them."""
    model.zero_grad()
    loss.backward()
    lines = []
    for depth, layer in enumerate(model.layers, 1):
        for unit, neuron in enumerate(layer.neurons):
            label = f"b {neuron.b.data:.3f}\\nδ {neuron.b.grad:.3f}"
            lines.append(f'n{depth}_{unit} [shape=circle label="{label}"]')
            for source, w in enumerate(neuron.w):
                label = f"{w.data:.3f}\\n{w.grad:.3f}"
                lines.append(f'n{depth - 1}_{source} -> n{depth}_{unit} [label="{label}"]')
    source = "digraph { rankdir=LR\n" + "\n".join(lines) + "}"
    return pygraphviz.AGraph(string=source).draw(format="svg", prog="dot")


def rows():
    for sizes in (2, 2, 2), (3, 4, 4, 1):
        model = nn.MLP(sizes[0], sizes[1:], activation="tanh")
        outputs = model([1.0, -2.0, 0.5][: sizes[0]])
        loss = nn.mse_loss(outputs, [1.0, 0.0] if sizes[-1] > 1 else 1.0)
        yield against_best(
            f"network, {'-'.join(map(str, sizes))}",
            lambda loss=loss: viz.network(loss).svg,
            {"Graphviz": lambda model=model, loss=loss: with_graphviz(model, loss)},
            target=2,
        )
    yield alone("its walkthrough, as a page", lambda: viz.walkthrough(viz.network(loss)).html)
    digits = nn.Sequential(nn.Linear(784, 15), nn.Sigmoid(), nn.Linear(15, 10))
    entropy = nn.cross_entropy(digits(np.ones((32, 784))), np.arange(32) % 10)
    yield alone("network, 784-15-10 on a batch of 32", lambda: viz.network(entropy).svg)
