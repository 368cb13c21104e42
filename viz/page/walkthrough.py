"""`walkthrough`, and the Walkthrough that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from ..layout.folding import Groups
from ..layout.labels import Look
from ..layout.picture import printable
from ..lessons import cards
from ..lessons.model import Step
from ..lessons.naming import Names
from ..lessons.options import viewed
from ..lessons.storyboard import Storyboard, roomy
from ..networks.network import Network
from ..networks.network_board import NetworkBoard, refuse_options
from ..paint.diagram import Diagram
from ..print.slides import Deck
from ..readers.roots import read
from ..traces.trace import Trace
from . import quiz, web
from .embedding import Embedded
from .export import view_data
from .interiors import with_data_wires
from .views import Views, first_circuit
from .wiring import Wiring, why_unwired

SCRIPTS = (
    "kernels numbers graph machine visit card camera stage inputs paths marking quiz arrange "
    "walkthrough controls"
)
MOST_OPERANDS = 2_000_000
RATE = 0.1  # of the Descend button, unless a network has its own
LONGEST_FORMULA = 100  # characters in the heading
BRANCHED = (
    "Python branched on a number here, as `if` and `max()` do. The circuit holds only the branch "
    "that was taken, whatever the inputs become. ag.where and ag.maximum record both."
)


class Walkthrough(Embedded):
    """Both passes through a circuit, a step at a time. It shows itself in a notebook.

    `board` is any picture of `trace` with any steps through it.
    """

    def __init__(self, trace: Trace, board: Storyboard, theme: str | None = None) -> None:
        self._trace, self._board, self._theme = trace, board, theme
        self._diagram = Diagram(board.circuit, board.picture, theme)
        self.steps: list[Step] = board.steps
        self.title = _title(board)

    @cached_property
    def html(self) -> str:
        """The page as the text of one file, which needs nothing else."""
        trace, circuit, theme = self._trace, self._board.circuit, self._theme or "auto"
        reason = why_unwired(trace)
        wiring = None if reason else Wiring(trace)
        reason = wiring.why_fixed if wiring else reason
        notices = [f"The inputs are fixed: {reason}."] if reason and trace.numbers else []
        if trace.branched and trace.numbers:
            notices.append(BRANCHED)
        views, names = Views(trace, self._board, shared=bool(wiring)).found, Names(circuit)
        page = {
            "views": [view_data(view, bool(wiring), theme) for view in views],
            "wiring": wiring and wiring.data,
            "live": not reason,
            "forward": trace.forward_from is not None,
            "output": printable(circuit.output.name),
            "top": printable(names.top),
            "derivative": f"∂/∂{printable(names.start)}" if names.start else "gradient",
            "scripts": [(x.name, *at) for x in circuit.wires if (at := cards.scripts(x.name))],
            "numbers": trace.numbers,
            "patterns": quiz.RULES["patterns"],
            "notices": notices,
            "precision": self._board.look.precision,
            "rate": self._board.network.rate if isinstance(self._board, NetworkBoard) else RATE,
        }
        data = {"packed": web.compressed(page)}
        return web.page("walkthrough", self.title, theme, SCRIPTS.split(), data)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        steps: Iterable[int] | None = None,
        aspect: str = "16:9",
    ) -> Path:
        """Write the page (.html), or slides: .pdf, .pptx, .tex (Beamer), .gif, .svg or .png.

        `step.svg` stands for step-01.svg, step-02.svg, ..., and the first is returned. `title`,
        the numbers of the `steps` to take, and an `aspect` of "16:9" or "4:3" are for slides.
        """
        board, theme = self._board, self._diagram.theme
        formula = [] if title or self.title == board.picture.title else board.equations
        deck = Deck(board, title or self.title, theme, steps, aspect, formula)
        return deck.save(path, {".html": lambda: self.html})

    def _frame(self) -> tuple[str, float]:
        return self.html, 400 + min(max(self._board.picture.height, 170), 480)

    def _still(self) -> Diagram:
        return self._diagram

    def __repr__(self) -> str:
        return f"<Walkthrough: {self.title}, {len(self.steps)} steps; .save('page.html') writes it>"


def _title(board: Storyboard) -> str:
    circuit = board.circuit
    whole = 0 < len(circuit.gates) <= 30 and circuit.unfolded
    formula = board.formula if whole else ""
    return formula if 0 < len(formula) <= LONGEST_FORMULA else board.picture.title


def walkthrough(
    root: Any,
    *,
    precision: int | None = None,
    local: bool = False,
    open: Groups = False,
    close: Groups = False,
    theme: str | None = None,
    upstream: Any = None,
    detail: str = "gates",
    forward_from: Any = None,
    numbers: bool = True,
) -> Walkthrough:
    """A page that steps through both passes behind `root`, with inputs that can be dragged.

    The options are those of `viz.draw`. A large graph steps by group, and ⊕ looks inside one.
    A `viz.network` steps by neuron, at its own `precision`; any other root shows 2 decimals.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> walk = viz.walkthrough((x + y) * z)
    >>> [step.kind for step in walk.steps]
    ['inputs', 'forward', 'forward', 'seed', 'backward', 'backward']
    >>> walk.save("page.html").name, walk.save("step.svg").name
    ('page.html', 'step-01.svg')
    """
    if isinstance(root, Network):
        refuse_options(
            local=not local,
            open=not open,
            close=not close,
            upstream=upstream is None,
            detail=detail == "gates",
            forward_from=forward_from is None,
            numbers=numbers,
        )
        board = NetworkBoard(root, precision)
        return Walkthrough(board.trace, board, theme)
    look = roomy(Look(2 if precision is None else precision, local=local), 2)
    reading = viewed(read(root, upstream=upstream), detail, forward_from, numbers)
    if reading.trace.size > MOST_OPERANDS:
        raise ValueError(
            f"a walkthrough takes graphs of up to {MOST_OPERANDS:,} wires and this one has more; "
            "walk through one example, or through the same model made of Tensors"
        )
    trace = with_data_wires(reading.trace)
    circuit = first_circuit(trace, reading.picked(open), reading.picked(close))
    if circuit.output.gradient is None and trace.forward_from is None:
        raise ValueError(f"there is no backward pass to walk through. {' '.join(circuit.notes)}")
    return Walkthrough(trace, Storyboard(circuit, look), theme)
