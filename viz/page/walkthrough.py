"""`walkthrough`, and the Walkthrough that it gives."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from ..layout.folding import Groups
from ..layout.labels import Look
from ..layout.picture import printable
from ..lessons.model import Step
from ..lessons.storyboard import Storyboard, roomy
from ..paint.diagram import Diagram
from ..paint.suffixes import save_by_suffix
from ..print import slides
from ..readers.roots import read
from ..traces.trace import TracedWire
from . import web
from .export import view_data
from .program import LiveProgram, Program, why_fixed
from .views import Views

SCRIPTS = "kernels numbers machine card camera stage inputs paths quiz walkthrough controls"
LONGEST_FORMULA = 100  # characters in the heading
BRANCHED = (
    "Python branched on a number here, as `if` and `max()` do. The circuit holds only the branch "
    "that was taken, whatever the inputs become. ag.where and ag.maximum record both."
)


class Walkthrough:
    """Both passes through a circuit, a step at a time. It shows itself in a notebook."""

    def __init__(self, views: Views, board: Storyboard, theme: str) -> None:
        self._views, self._board, self._theme = views, board, theme
        self._still = Diagram(board.circuit, board.picture, theme)
        self.steps: list[Step] = board.steps
        self.title = _title(board)

    @cached_property
    def html(self) -> str:
        """The page as the text of one file, which needs nothing else."""
        trace, first = self._views.trace, self._board
        nodes, reason = trace.order, why_fixed(trace)
        notices = [f"The inputs are fixed: {reason}."] if reason else []
        program, live = Program(), None
        if not reason:
            program = LiveProgram(trace)
            program.go_back(first.circuit.output.gradient)
            live = _live(program, nodes)
        notices += [BRANCHED] * trace.branched
        others = (Storyboard(circuit, first.look) for circuit in self._views.others(first.circuit))
        views = [view_data(board, program, self._theme) for board in [first, *others]]
        data = {
            "views": views[:1],
            "others": web.compressed(views[1:]),
            "tallest": max(view["size"][1] for view in views),
            "rows": program.rows,
            "live": live,
            "output": printable(first.circuit.output.name),
            "notices": notices,
            "precision": first.look.precision,
        }
        return web.page("walkthrough", self.title, self._theme, SCRIPTS.split(), data)

    @cached_property
    def _deck(self) -> slides.Deck:
        return slides.Deck(self._board, self.title, self._theme)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page (.html) or its steps: a .pdf with a page for each, a .gif, or one .svg or
        .png for each. `step.svg` stands for step-01.svg, step-02.svg, ...; the first is returned.
        """
        formats = {
            ".html": lambda: self.html,
            ".pdf": lambda: self._deck.pdf(),
            ".gif": lambda: self._deck.gif(),
        }
        suffix = Path(path).suffix.lower()
        if suffix in formats:
            return save_by_suffix(path, formats)
        if suffix in (".svg", ".png"):
            return self._deck.save_frames(Path(path))
        raise ValueError(f"cannot save {path}: end the name with .html, .pdf, .gif, .svg or .png")

    def _repr_html_(self) -> str:
        height = 420 + min(max(self._board.picture.height, 170), 480)
        return web.embedded(self.html, self.title, height, self._still._repr_html_())

    def __repr__(self) -> str:
        return f"<Walkthrough: {self.title}, {len(self.steps)} steps; .save('page.html') writes it>"


def _title(board: Storyboard) -> str:
    circuit = board.circuit
    whole = 0 < len(circuit.gates) <= 30 and circuit.unfolded
    formula = board.formula if whole else ""
    return formula if 0 < len(formula) <= LONGEST_FORMULA else board.picture.title


def _live(program: LiveProgram, nodes: list[TracedWire]) -> dict[str, Any]:
    """Descent moves a model's parameters, or every input if there is no model."""
    leaves = [node for node in nodes if node.gate is None]
    trained = [leaf for leaf in leaves if leaf.trained]
    moved = [program.nodes[leaf] for leaf in trained or leaves]
    return {
        "output": program.output,
        "forward": program.forward,
        "nearZero": program.near_zero,
        "moved": [(x.value.index, program.index(program.gradients[x])) for x in moved],
        "what": "parameter" if trained else "input",
    }


def walkthrough(
    root: Any,
    *,
    precision: int = 2,
    local: bool = False,
    open: Groups = False,
    close: Groups = False,
    theme: str = "auto",
    upstream: Any = None,
) -> Walkthrough:
    """A page that steps through both passes behind `root`, with inputs that can be dragged.

    The options are those of `viz.draw`. A large graph steps by group.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> walk = viz.walkthrough((x + y) * z)
    >>> [step.kind for step in walk.steps]
    ['inputs', 'forward', 'forward', 'seed', 'backward', 'backward']
    >>> walk.save("page.html").name, walk.save("step.svg").name
    ('page.html', 'step-01.svg')
    """
    look = roomy(Look(precision, local=local), 2)
    reading = read(root, upstream=upstream)
    views = Views(reading.trace)
    circuit = views.first(reading.picked(open), reading.picked(close))
    if circuit.output.gradient is None:
        raise ValueError(f"there is no backward pass to walk through. {' '.join(circuit.notes)}")
    return Walkthrough(views, Storyboard(circuit, look), theme)
