"""`draw` and `draw_dot`: a root goes through reader, circuit, layout and painter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .circuit.build import build
from .circuit.part import Part
from .layout.folding import Groups, fit
from .layout.labels import Look
from .layout.plans import count_gates
from .layout.scene import picture
from .lessons.options import viewed
from .paint.diagram import Diagram
from .paint.painters import PAINTERS, Job
from .readers.reading import Reading
from .readers.roots import read
from .traces.trace import Trace

if TYPE_CHECKING:
    import graphviz
    from matplotlib.axes import Axes

DOT_LIMIT = 1_000  # gates; Graphviz slows down steeply, and cannot be interrupted


def draw(
    root: Any,
    *,
    gradients: bool | str = True,
    detail: str = "gates",
    numbers: bool = True,
    forward_from: Any = None,
    precision: int = 2,
    local: bool = False,
    widths: bool = False,
    direction: str = "LR",
    open: Groups = False,
    close: Groups = False,
    inside: Any = None,
    theme: str | None = None,
    upstream: Any = None,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Diagram:
    """The circuit of `root`, with each value above its wire and each gradient below.

    - `gradients`: True computes them for the picture, False shows values only, and "stored"
      shows each `.grad` as it is now. `upstream` is the gradient to start from.
    - `detail="names"` keeps only the named values as wires, with the formulas between them.
    - `numbers=False` shows names and shapes, such as N×D where variables `N` and `D` hold those
      sizes. `forward_from=x` shows, below each wire, its derivative with respect to `x`.
    - `precision` counts decimals. `local` adds the local derivative at each input of a gate.
      `widths` makes a wire the thicker the larger its gradient. `direction` is "LR" or "TB".
    - `open` and `close` take groups by name, kind or path, or True for all. `open=True` also
      keeps a wide picture in one row. `inside` shows one group alone, or the gates in a group
      that made one value.
    - `theme` is "light", "dark" or "auto"; unasked, a saved picture is light and one in a notebook
      follows the reader's. `ax` is a matplotlib Axes to paint into.
    - `names` stands in for the caller's variables, which name the nodes that have no label, and
      the sizes: `{x: "x", 784: "D"}`.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> f = (x + y) * z
    >>> viz.draw(f).save("circuit.svg").name
    'circuit.svg'
    """
    look = Look(precision, direction, local, widths)
    reading = read(root, gradients=gradients, upstream=upstream, names=names)
    reading = viewed(reading, detail, forward_from, numbers)
    opened, closed = reading.picked(open), reading.picked(close)
    circuit, level = fit(reading.trace, opened, closed, reading.inside(inside))
    drawn = picture(circuit, look, level if look == Look() else None, wrap=open is not True)
    diagram = Diagram(circuit, drawn, theme, look)
    if ax is not None:
        diagram.plot(ax)
    return diagram


def draw_dot(root: Any, format: str = "svg", rankdir: str = "LR") -> graphviz.Digraph:
    """micrograd's picture: a `graphviz.Digraph` of the stored `.data` and `.grad`.

    It shows itself in a notebook and `.render()`s. Where Graphviz is not installed, it does so
    as `viz.draw` would, with the same numbers.

    >>> y = Value(3.0) ** 2
    >>> y.backward()
    >>> viz.draw_dot(y).render("square")
    'square.svg'
    """
    from .paint.digraph import to_dot

    look, reading = Look(precision=4, direction=rankdir), read(root, gradients="stored")
    if count_gates(Part(reading.trace), {}, DOT_LIMIT) > DOT_LIMIT:
        raise ValueError(
            f"draw_dot shows every node, and takes at most {DOT_LIMIT:,} gates; "
            "use viz.draw, which folds a large graph"
        )
    circuit = build(_as_stored(reading))

    def paint(format: str) -> bytes | None:
        if format not in ("svg", "png", "pdf"):
            return None
        drawn = picture(circuit, look)
        painted = PAINTERS[f".{format}"].paint(Job([drawn], drawn.title, "light"))
        return painted.encode() if isinstance(painted, str) else painted

    return to_dot(circuit, look, format, paint)


def _as_stored(reading: Reading) -> Trace:
    """The trace with no groups and no shares, and with each `.data` as it is now."""
    now = {wire: node.snapshot() for node, wire in reversed([*reading.wires.items()])}
    trace = reading.trace.changed(group=None, shares=())
    for wire, copy in zip(reading.trace.order, trace.order):
        copy.value = now.get(wire, wire.value)
        copy.seen = tuple(x.value if x else seen for x, seen in zip(copy.inputs, copy.seen))
    return trace
