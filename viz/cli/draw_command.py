"""`gradwire draw`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ... import viz
from ...autograd import Value
from ..lessons.limits import MAX_WIRES, open_circuit
from ..lessons.naming import inputs_of
from ..lessons.writing import table
from ..traces.numbers import short
from .typed import add_formula, add_output, root_of

PURPOSE = "draw a circuit and print its numbers"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(parser, ".svg, .png, .pdf or .dot", "circuit.svg")
    option = parser.add_argument
    option("--values-only", action="store_true", help="leave out the gradients")
    option("--local", action="store_true", help="show the local derivatives at the gates")
    option("--widths", action="store_true", help="draw wires wider where gradients are larger")
    option("--vertical", action="store_true", help="draw from top to bottom")
    option("--precision", type=int, metavar="N", help="decimals to show")


def run(options: Namespace) -> None:
    root, gradients = root_of(options), not options.values_only
    path = viz.draw(
        root,
        gradients=gradients,
        precision=2 if options.precision is None else options.precision,
        local=options.local,
        widths=options.widths,
        direction="TB" if options.vertical else "LR",
    ).save(options.output)
    print(table_of(root, gradients, options.precision), end="\n\n")
    print("Wrote", path)


def table_of(root: Value, gradients: bool = True, precision: int | None = None) -> str:
    """The table of the inputs, the named stages and the output."""

    def cell(number: float) -> str:
        return f"{number + 0.0:.6g}" if precision is None else short(number, precision)

    circuit = open_circuit(viz.trace(root), "draw", MAX_WIRES)
    stages = [
        wire for wire in circuit.wires if wire.gate and wire.traced is not None and wire.traced.name
    ]
    rows = [["", "value", "gradient"]]
    rows += [[w.name, cell(w.value), cell(w.gradient)] for w in [*inputs_of(circuit), *stages]]
    return table([row[: 2 + gradients] for row in rows]).replace("−", "-")
