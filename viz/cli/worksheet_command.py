"""`gradwire worksheet`."""

from __future__ import annotations

import random
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ... import viz
from .typed import add_formula, add_output, root_of

PURPOSE = "make exercises with answer keys"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(parser, ".pdf, .html, .svg or .png", "worksheet.pdf")
    option = parser.add_argument
    option("--with-key", action="store_true", help="one file; as .html, a quiz that checks entries")
    option("--blanks", choices=["both", "values", "gradients"], default="both", help="what to ask")
    option("--count", type=int, metavar="N", help="with no formula: how many (default: 1)")
    option("--seed", type=int, metavar="N", help="the same seed gives the same exercises")
    option("--size", type=int, metavar="N", help="gates in each exercise (default: 4)")
    option("--gates", metavar="LIST", help='gates to choose from (default: "+ - * max")')


def run(options: Namespace) -> None:
    choices = {name: getattr(options, name) for name in ("count", "seed", "size", "gates")}
    given = {name: choice for name, choice in choices.items() if choice is not None}
    if options.words and given:
        raise ValueError(f"--{next(iter(given))} is for fresh exercises; leave out the formula")
    settings = {"count": 1, "seed": random.SystemRandom().randrange(10_000), **given}
    roots = [root_of(options)] if options.words else viz.exercises(**settings)
    sheet, path = viz.worksheet(roots, blanks=options.blanks), Path(options.output)
    sheet.save(path, key=options.with_key)
    if options.with_key:
        print("Wrote", path)
    else:  # a file of its own, so that it is not handed out
        key = sheet.save(path.with_stem(f"{path.stem}-key"), key="only")
        print("Wrote", f"{path} and its answer key {key}")
    if not options.words and options.seed is None:
        print(f"To make the same again, add --seed {settings['seed']}")
