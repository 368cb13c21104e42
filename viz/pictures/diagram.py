"""`draw`, and the Diagram that it gives."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...autograd import Node
from .build import assemble
from .choosing import count_gates
from .circuit import Circuit
from .files import save_by_suffix
from .folding import Groups, fit
from .graph import Graph
from .labels import Look
from .scene import picture
from .shapes import Picture
from .svg import to_svg

if TYPE_CHECKING:
    import graphviz
    from matplotlib.axes import Axes

DOT_LIMIT = 1_000  # gates; Graphviz slows down steeply, and cannot be interrupted


class Diagram:
    """A picture of a circuit. It shows itself in a notebook."""

    def __init__(
        self, circuit: Circuit, picture: Picture, theme: str = "auto", look: Look | None = None
    ) -> None:
        if theme not in ("auto", "light", "dark"):
            raise ValueError(f'theme is "auto", "light" or "dark"; got {theme!r}')
        self.circuit, self.picture, self.theme = circuit, picture, theme
        self.look = look or Look()

    @cached_property
    def svg(self) -> str:
        """The picture as the text of an SVG file."""
        return to_svg(self.picture, self.theme)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .svg, .png, .pdf or .dot file. If that fails, an existing one is untouched."""
        formats = {
            ".svg": lambda: self.svg,
            ".png": lambda: self._painted("png"),
            ".pdf": lambda: self._painted("pdf"),
            ".dot": self._dot,
        }
        return save_by_suffix(path, formats)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Paint into a matplotlib Axes, or into a new figure of the picture's size."""
        from .canvas import paint_into

        if ax is None:
            from matplotlib import pyplot

            size = self.picture.width / 96, self.picture.height / 96
            ax = pyplot.figure(figsize=size).add_axes((0, 0, 1, 1))
        paint_into(ax, self.picture, self.theme)
        return ax

    def _painted(self, format: str) -> bytes:
        from .canvas import to_bytes

        return to_bytes(self.picture, format, self.theme)

    def _dot(self) -> str:
        from .dot import to_dot

        return to_dot(self.circuit, self.look).source

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        """An image, which is the one form that an untrusted notebook keeps."""
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"
        return f'<img src="{source}" alt="{escape(self.picture.title)}" style="max-width:100%">'

    def __repr__(self) -> str:
        size = f"{self.picture.width:g} × {self.picture.height:g} px"
        return f"<Diagram: {self.picture.title}, {size}; .save('circuit.svg') writes it>"


def draw(
    root: Node,
    *,
    gradients: bool | str = True,
    precision: int = 2,
    local: bool = False,
    widths: bool = False,
    direction: str = "LR",
    open: Groups = False,
    close: Groups = False,
    theme: str = "auto",
    upstream: Any = None,
    names: Mapping[Node, str] | None = None,
    ax: Axes | None = None,
) -> Diagram:
    """The circuit of `root`, with each value above its wire and each gradient below.

    - `gradients`: True computes them for the picture, False shows values only, and "stored"
      shows each `.grad` as it is now. `upstream` is the gradient to start from.
    - `precision` counts decimals. `local` adds the local derivative at each input of a gate.
      `widths` makes a wire the thicker the larger its gradient. `direction` is "LR" or "TB".
    - `open` and `close` take groups by name, kind or path, or True for all. `open=True` also
      keeps a wide picture in one row.
    - `theme` is "auto", "light" or "dark". `ax` is a matplotlib Axes to paint into.
    - `names` stands in for the caller's variables, which name the nodes that have no label.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> f = (x + y) * z
    >>> viz.draw(f).save("circuit.svg").name
    'circuit.svg'
    """
    look = Look(precision, direction, local, widths)
    circuit, level = fit(Graph(root, names, gradients, upstream), open, close)
    drawn = picture(circuit, look, level if look == Look() else None, wrap=open is not True)
    diagram = Diagram(circuit, drawn, theme, look)
    if ax is not None:
        diagram.plot(ax)
    return diagram


def draw_dot(root: Node, format: str = "svg", rankdir: str = "LR") -> graphviz.Digraph:
    """micrograd's picture: a `graphviz.Digraph` of the stored `.data` and `.grad`.

    It shows itself in a notebook and `.render()`s with no `dot` program installed.

    >>> y = Value(3.0) ** 2
    >>> y.backward()
    >>> viz.draw_dot(y).render("square")
    'square.svg'
    """
    from .dot import to_dot

    look, graph = Look(precision=4, direction=rankdir), Graph(root, gradients="stored")
    if count_gates(graph, {}, DOT_LIMIT) > DOT_LIMIT:
        raise ValueError(
            f"draw_dot shows every node, and takes at most {DOT_LIMIT:,} gates; "
            "use viz.draw, which folds a large graph"
        )
    circuit = assemble(graph, {})
    circuit.boxes = []
    for part in [*circuit.wires, *circuit.gates]:
        part.box = None
    for wire in circuit.wires:
        wire.value = wire.value if wire.node is None else wire.node.data
    for branch in circuit.branches:
        branch.share = None
    return to_dot(circuit, look, format)
