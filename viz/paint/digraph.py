"""Circuits in Graphviz's language, and micrograd's `draw_dot`."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import graphviz
import numpy as np

from ...nn.atomic import atomic_write
from ..circuit.circuit import Box, Circuit, Wire
from ..layout.labels import Look
from ..layout.picture import printable
from ..traces import numbers

_PLAIN = {"\\": "\\\\", "&": "&amp;", '"': "&quot;"}
_IN_RECORD = _PLAIN | {char: f"\\{char}" for char in "{}|<> "}


class Digraph(graphviz.Digraph):
    """A `graphviz.Digraph` that needs no `dot` program: pygraphviz brings Graphviz along."""

    def pipe(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        format: str | None = None,
        renderer: str | None = None,
        formatter: str | None = None,
        neato_no_op: Any = None,
        quiet: bool = False,
        *,
        engine: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        try:
            import pygraphviz
        except ImportError as error:
            if not shutil.which("dot"):
                raise RuntimeError(
                    f"pygraphviz does not load here ({error}) and there is no dot program: install "
                    "Graphviz from graphviz.org/download, or use viz.draw, which needs neither"
                ) from error
            options: Any = {"engine": engine, "encoding": encoding}
            return super().pipe(format, renderer, formatter, neato_no_op, quiet, **options)
        parts = format or self.format, renderer or self.renderer, formatter or self.formatter
        drawn: Any = pygraphviz.AGraph(string=self.source).draw(
            format=":".join(filter(None, parts)),
            prog=engine or self.engine,
            args=f"-n{int(neato_no_op)}" if neato_no_op else "",
        )
        return drawn.decode(encoding) if encoding else drawn

    def render(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        filename: str | os.PathLike[str] | None = None,
        directory: str | os.PathLike[str] | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *,
        outfile: str | os.PathLike[str] | None = None,
        quiet_view: bool = False,
        **options: Any,
    ) -> str:
        if outfile is not None:
            format = format or Path(outfile).suffix[1:].lower()
            filename = filename or Path(outfile).with_suffix(".gv")
        drawn = self.pipe(format, **options)
        source = self.save(filename, directory=directory)
        named = f"{source}.{format or self.format}"
        target = named if outfile is None else os.path.join(str(self.directory), outfile)
        atomic_write(target, drawn)
        if cleanup and source != target:
            os.remove(source)
        if view or quiet_view:
            graphviz.view(target, quiet=quiet_view)
        return target


def to_dot(circuit: Circuit, look: Look, format: str = "svg") -> Digraph:
    """A record for each wire and an oval for each gate. Groups are clusters."""
    dot = Digraph(format=format, graph_attr={"rankdir": look.direction})
    inside: dict[Box | None, Any] = {None: dot}
    for box in circuit.boxes:
        label = _quoted(box.name)
        inside[box] = graphviz.Digraph(f"cluster_{box.id}", graph_attr={"label": label})
    show: Callable[[Any], str] = lambda x: numbers.summary(x, look.precision).replace("−", "-")  # noqa: E731
    for wire in circuit.wires:
        inside[wire.box].node(wire.id, _record(wire, show), shape="record")
    for gate in circuit.gates:
        shape = {"shape": "box"} if gate.traced is None else {}
        inside[gate.box].node(gate.id, _quoted(f"{gate.symbol} {gate.detail}".strip()), **shape)
        for branch in gate.inputs:
            shared = branch.wire.forks and branch.share is not None
            dot.edge(branch.wire.id, gate.id, show(branch.share) if shared else None)
        dot.edges((gate.id, wire.id) for wire in gate.outputs)
    for box in reversed(circuit.boxes):
        inside[box.parent].subgraph(inside[box])
    return dot


def _record(wire: Wire, show: Callable[[Any], str]) -> str:
    fields = [wire.name, numbers.shape(np.shape(wire.value)), f"data {show(wire.value)}"]
    fields += [] if wire.gradient is None else [f"grad {show(wire.gradient)}"]
    first = printable(fields[0]).translate(str.maketrans(_IN_RECORD))
    return f"{{{'|'.join(filter(None, [first, *fields[1:]]))}}}"


def _quoted(text: str) -> str:
    return graphviz.nohtml(printable(text).translate(str.maketrans(_PLAIN)))
