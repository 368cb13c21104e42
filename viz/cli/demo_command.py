"""`gradwire demo`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ... import viz
from .draw_command import table_of
from .typed import add_output

PURPOSE = "write the worked circuits"
WORKED = {
    "add-multiply": "q = x+y; f = q*z; x=-2 y=5 z=-4",
    "sigmoid-neuron": "1/(1 + exp(-(w0*x0 + w1*x1 + w2))); w0=2 x0=-1 w1=-3 x1=-2 w2=-3",
    "sigmoid-gate": "σ(w0*x0 + w1*x1 + w2); w0=2 x0=-1 w1=-3 x1=-2 w2=-3",
    "max-routes": "2*(x*y + max(z, w)); x=3 y=-4 z=2 w=-1",
    "forks": "(x + σ(y)) / (σ(x) + (x+y)^2); x=3 y=-4",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "a folder", "gradwire-demo")


def run(options: Namespace) -> None:
    folder = Path(options.output)
    if folder.is_file():
        raise ValueError(f"{folder} is a file; give -o a folder for the circuits")
    folder.mkdir(parents=True, exist_ok=True)
    roots = {name: viz.trace(viz.formula(text)) for name, text in WORKED.items()}
    paths = [viz.draw(root).save(folder / f"{name}.svg") for name, root in roots.items()]
    for (name, root), path in zip(roots.items(), paths):
        print(f"{path}: {WORKED[name].rpartition(';')[0]}", table_of(root), sep="\n", end="\n\n")
    print("Wrote", f"{len(paths)} circuits to {folder.resolve()}")
