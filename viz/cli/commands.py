"""What each command does."""

from __future__ import annotations

import random
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ... import viz
from ...autograd import Value
from ..formulas.tokens import MAX_LENGTH
from ..lessons.limits import MAX_WIRES, open_circuit
from ..lessons.naming import inputs_of
from ..lessons.writing import table
from ..traces.numbers import short

WORKED = {
    "add-multiply": "q = x+y; f = q*z; x=-2 y=5 z=-4",
    "sigmoid-neuron": "1/(1 + exp(-(w0*x0 + w1*x1 + w2))); w0=2 x0=-1 w1=-3 x1=-2 w2=-3",
    "sigmoid-gate": "σ(w0*x0 + w1*x1 + w2); w0=2 x0=-1 w1=-3 x1=-2 w2=-3",
    "max-routes": "2*(x*y + max(z, w)); x=3 y=-4 z=2 w=-1",
    "forks": "(x + σ(y)) / (σ(x) + (x+y)^2); x=3 y=-4",
}
_FILE = re.compile(r"\S+\.(?:svg|png|pdf|gif|dot|html|md|tex|txt|py)", re.IGNORECASE)


def _text(words: Sequence[str]) -> str:
    """Rejoins what the shell cut at spaces. A word such as x=2 is whole; `x`, `=`, `2` are not."""
    text = previous = ""
    for word in map(str.strip, words):
        if _FILE.fullmatch(word):
            raise ValueError(
                f"{word} is a file's name; write to it with -o FILE, or read with - < FILE"
            )
        if word == "-" and not text:
            word = sys.stdin.buffer.read(4 * MAX_LENGTH + 4).decode("utf-8") + "\n"
        whole = "=" in previous.rstrip("=") and word.strip("+-*/^")
        text += ("\n" if whole else " ") + word
        previous = word
    return text


def _root(options: Namespace) -> Value:
    return viz.formula(_text(options.words))


def _numbers(root: Value, gradients: bool = True, precision: int | None = None) -> str:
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


def _wrote(what: object) -> None:
    print(f"Wrote {what}")


def draw(options: Namespace) -> None:
    root, gradients = _root(options), not options.values_only
    path = viz.draw(
        root,
        gradients=gradients,
        precision=2 if options.precision is None else options.precision,
        local=options.local,
        widths=options.widths,
        direction="TB" if options.vertical else "LR",
    ).save(options.output)
    print(_numbers(root, gradients, options.precision), end="\n\n")
    _wrote(path)


def explain(options: Namespace) -> None:
    if options.output and options.format:
        raise ValueError("give -o, whose suffix picks the format, or --format, but not both")
    root, precision = _root(options), options.precision
    if options.paths:
        lesson = viz.paths(root, options.paths, precision=precision)
    else:
        lesson = viz.Explanation(open_circuit(viz.trace(root), "explain", MAX_WIRES), precision)
    if options.output:
        _wrote(lesson.save(options.output))
    else:
        print(lesson if options.format in (None, "text") else getattr(lesson, options.format))


def walkthrough(options: Namespace) -> None:
    path = viz.walkthrough(_root(options)).save(options.output)
    _wrote(f"{path} and the frames after it" if path.suffix.lower() in (".svg", ".png") else path)


def worksheet(options: Namespace) -> None:
    choices = {name: getattr(options, name) for name in ("count", "seed", "size", "gates")}
    given = {name: choice for name, choice in choices.items() if choice is not None}
    if options.words and given:
        raise ValueError(f"--{next(iter(given))} is for fresh exercises; leave out the formula")
    settings = {"count": 1, "seed": random.SystemRandom().randrange(10_000), **given}
    roots = [_root(options)] if options.words else viz.exercises(**settings)
    sheet, path = viz.worksheet(roots, blanks=options.blanks), Path(options.output)
    sheet.save(path, key=options.with_key)
    if options.with_key:
        _wrote(path)
    else:  # a file of its own, so that it is not handed out
        key = sheet.save(path.with_stem(f"{path.stem}-key"), key="only")
        _wrote(f"{path} and its answer key {key}")
    if not options.words and options.seed is None:
        print(f"To make the same again, add --seed {settings['seed']}")


def mistakes(options: Namespace) -> None:
    found = viz.mistakes(_root(options))
    if options.output:
        _wrote(found.save(options.output))
    else:
        print(found)


def demo(options: Namespace) -> None:
    folder = Path(options.output)
    if folder.is_file():
        raise ValueError(f"{folder} is a file; give -o a folder for the circuits")
    folder.mkdir(parents=True, exist_ok=True)
    roots = {name: viz.formula(text) for name, text in WORKED.items()}
    paths = [viz.draw(root).save(folder / f"{name}.svg") for name, root in roots.items()]
    for (name, root), path in zip(roots.items(), paths):
        print(f"{path}: {WORKED[name].rpartition(';')[0]}", _numbers(root), sep="\n", end="\n\n")
    _wrote(f"{len(paths)} circuits to {folder.resolve()}")
