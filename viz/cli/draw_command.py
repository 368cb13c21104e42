"""`gradwire draw`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from ..drawing import draw
from ..lessons.limits import MAX_WIRES, open_circuit
from ..lessons.naming import inputs_of
from ..lessons.options import viewed
from ..lessons.writing import table
from ..readers.roots import read, trace
from ..traces.numbers import short
from .typed import (
    add_formula,
    add_network,
    add_output,
    add_theme,
    add_view,
    chosen,
    network_of,
    root_of,
    view_of,
)

PURPOSE = "draw a circuit and print its numbers"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(parser, ".svg, .png, .pdf, .tex, .pptx or .dot", "circuit.svg")
    add_view(parser)
    add_network(parser)
    add_theme(parser)
    option = parser.add_argument
    option("--values-only", action="store_true", help="leave out the gradients")
    option("--local", action="store_true", help="show the local derivatives at the gates")
    option("--widths", action="store_true", help="draw wires wider where gradients are larger")
    option("--vertical", action="store_true", help="draw from top to bottom")


def run(options: Namespace) -> None:
    gradients = not options.values_only
    if options.network:
        drawn = network_of(options, gradients=gradients, **chosen(options, "precision", "theme"))
        path = drawn.save(options.output)
        print(table_of(drawn.trace, gradients, options.precision), end="\n\n")
        print("Wrote", path)
        return
    root = trace(root_of(options))
    if options.values_only and options.forward_from:
        raise ValueError("--values-only leaves out what --forward-from shows; give one of them")
    diagram = draw(
        root,
        gradients=gradients,
        direction="TB" if options.vertical else "LR",
        **chosen(options, "local", "widths", "theme"),
        **view_of(options),
    )
    path = diagram.save(options.output)
    if diagram.circuit and diagram.circuit.numbers:
        print(table_of(root, gradients, options.precision, options.forward_from), end="\n\n")
    print("Wrote", path)


def table_of(
    root: Any, gradients: bool = True, precision: int | None = None, forward_from: str | None = None
) -> str:
    """The numbers of the inputs, the named stages and the output."""

    def cell(number: float | None) -> str:
        if number is None:
            return ""
        return f"{number + 0.0:.6g}" if precision is None else short(number, precision)

    circuit = open_circuit(viewed(read(root), forward_from=forward_from).trace, "draw", MAX_WIRES)
    stages = [wire for wire in circuit.wires if wire.gate and wire.traced and wire.traced.name]
    rows = [["", "value", f"d/d{forward_from}" if forward_from else "gradient"]]
    rows += [[w.name, cell(w.value), cell(w.gradient)] for w in [*inputs_of(circuit), *stages]]
    return table([row if gradients else row[:2] for row in rows]).replace("−", "-")
