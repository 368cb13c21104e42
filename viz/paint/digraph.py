"""Circuits in Graphviz's language, and micrograd's `draw_dot`."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import graphviz
import numpy as np

from ...nn.atomic import atomic_write
from ..circuit.circuit import Box, Circuit, Wire
from ..layout.labels import Look
from ..layout.picture import printable
from ..traces import numbers
from .theme import INKS

_REDIRECTING = threading.RLock()
_ALARM = INKS["alarm"][0]
_PLAIN = {"\\": "\\\\", "&": "&amp;", '"': "&quot;"}
_IN_RECORD = _PLAIN | {char: f"\\{char}" for char in "{}|<> "}


class Digraph(graphviz.Digraph):
    """A `graphviz.Digraph` that needs no `dot` program.

    It uses the Graphviz inside pygraphviz, or else `dot`. With neither, `stand_in` paints it in a
    given format, for as long as its source is still `original`.
    """

    stand_in: Callable[[str], bytes | None] | None = None
    original = ""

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
        format, engine = format or self.format, engine or self.engine
        try:
            import pygraphviz  # pyright: ignore[reportMissingImports]
        except ImportError:
            if shutil.which("dot"):
                options: Any = {"engine": engine, "encoding": encoding}
                return super().pipe(format, renderer, formatter, neato_no_op, quiet, **options)
            drawn: Any = self._without_graphviz(format, engine)
        else:
            parts = format, renderer or self.renderer, formatter or self.formatter
            with _fontconfig_silenced():
                drawn = pygraphviz.AGraph(string=self.source).draw(
                    format=":".join(filter(None, parts)),
                    prog=engine,
                    args=f"-n{int(neato_no_op)}" if neato_no_op else "",
                )
        return drawn.decode(encoding) if encoding else drawn

    def _without_graphviz(self, format: str, engine: str) -> bytes:
        if format in ("dot", "gv"):
            return self.source.encode()
        unchanged = self.source == self.original and engine == "dot"
        drawn = self.stand_in(format) if self.stand_in and unchanged else None
        if drawn is None:
            what = f"the format {format!r}" if unchanged else "a Digraph that has been changed"
            raise RuntimeError(
                f"{what} needs Graphviz: run `pip install pygraphviz`, or install it from "
                "graphviz.org/download. viz.draw, and draw_dot as SVG, PNG or PDF, need neither"
            )
        return drawn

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


@contextmanager
def _fontconfig_silenced() -> Iterator[None]:
    """Drop Fontconfig's warnings from what C code writes to stderr, and pass on the rest.

    The copy of it inside pygraphviz warns of each setting that the system's newer one has added.
    """
    if sys.__stderr__ is None:  # as in a windowed program
        yield
        return
    with _REDIRECTING, tempfile.TemporaryFile() as caught:
        stderr = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            caught.seek(0)
            os.write(2, b"".join(x for x in caught if not x.startswith(b"Fontconfig warning")))


def to_dot(
    circuit: Circuit,
    look: Look,
    format: str = "svg",
    stand_in: Callable[[str], bytes | None] | None = None,
) -> Digraph:
    """A record for each wire and an oval for each gate. Groups are clusters."""
    dot = Digraph(format=format, graph_attr={"rankdir": look.direction})
    inside: dict[Box | None, Any] = {None: dot}
    for box in circuit.boxes:
        label = _quoted(box.title)
        inside[box] = graphviz.Digraph(f"cluster_{box.id}", graph_attr={"label": label})
    show: Callable[[Any], str] = lambda x: numbers.summary(x, look.precision).replace("−", "-")  # noqa: E731
    for wire in circuit.wires:
        record = _record(wire, show if circuit.numbers else None)
        inside[wire.box].node(wire.id, record, shape="record", color=_ALARM if wire.cut else None)
    for gate in circuit.gates:
        shape = {"shape": "box"} if gate.traced is None else {}
        shape |= {"color": _ALARM} if gate.marked else {}
        inside[gate.box].node(gate.id, _quoted(f"{gate.symbol} {gate.detail}".strip()), **shape)
        for branch in gate.inputs:
            shared = circuit.numbers and branch.wire.forks and branch.share is not None
            dot.edge(branch.wire.id, gate.id, show(branch.share) if shared else None)
        dot.edges((gate.id, wire.id) for wire in gate.outputs)
    if circuit.remarks:
        dot.attr(label="\\l".join([*map(_quoted, circuit.remarks), ""]), fontcolor=_ALARM)
    for box in reversed(circuit.boxes):
        inside[box.parent].subgraph(inside[box])
    dot.stand_in, dot.original = stand_in, dot.source
    return dot


def _record(wire: Wire, show: Callable[[Any], str] | None) -> str:
    fields = [wire.name, numbers.shape(np.shape(wire.value))]
    said = {"data": wire.value, "grad": wire.gradient, "stored": wire.theirs}
    fields += [f"{word} {show(x)}" for word, x in said.items() if show and x is not None]
    first = printable(fields[0]).translate(str.maketrans(_IN_RECORD))
    return f"{{{'|'.join(filter(None, [first, *fields[1:]]))}}}"


def _quoted(text: str) -> str:
    return graphviz.nohtml(printable(text).translate(str.maketrans(_PLAIN)))
