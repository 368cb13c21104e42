"""A network in Graphviz's language, with the units that its picture shows."""

from __future__ import annotations

import graphviz

from .network_picture import Sketch
from .neurons import Element


def network_dot(sketch: Sketch) -> str:
    labels = sketch.labels
    graph = graphviz.Digraph(graph_attr={"rankdir": "LR", "splines": "line", "ranksep": "1.5"})

    def label(element: Element, *more: str, gradient: str = "") -> str:
        rows = [f"{labels[element]} = {sketch.pen.text(element, 'value')}", *more]
        if gradient and (number := sketch.pen.text(element, "gradient")):
            rows.append(f"{gradient} {number}")
        plain = (graphviz.escape(row).replace("&", "&amp;") for row in rows)
        return graphviz.nohtml(r"\n".join(plain))

    for element in sketch.inputs:
        graph.node(labels.id(element), label(element), shape="circle", style="filled")
    for neuron in (neuron for column in sketch.columns for neuron in column):
        delta = sketch.pen.text(neuron.net, "gradient")
        words = label(neuron.out, f"δ {delta}") if delta else label(neuron.out)
        graph.node(labels.id(neuron.out), words, shape="circle")
        if neuron.bias:
            graph.node(labels.id(neuron.bias), label(neuron.bias, gradient="grad"), shape="plain")
            graph.edge(labels.id(neuron.bias), labels.id(neuron.out))
    for source, weight, neuron in (link for links in sketch.links for link in links):
        if weight in labels:
            words = label(weight, gradient="grad")
        else:
            words = sketch.pen.text(weight, "value")
        graph.edge(labels.id(source), labels.id(neuron.out), words if weight.is_known else None)
    if objective := sketch.objective:
        graph.node("loss", label(objective.loss), shape="box")
        targets = dict(zip(sketch.layers.neurons[-1], objective.targets))
        for neuron in sketch.columns[-1]:
            graph.edge(labels.id(neuron.out), "loss", label(targets[neuron]) if targets else None)
    return graph.source
