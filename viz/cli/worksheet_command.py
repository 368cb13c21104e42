"""`gradwire worksheet`."""

from __future__ import annotations

import itertools
import random
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..exams.exercises import exercises
from ..exams.worksheet import worksheet
from .typed import (
    add_formula,
    add_network,
    add_output,
    add_view,
    chosen,
    network_of,
    root_of,
    view_of,
)

PURPOSE = "make exercises with answer keys"


def add_arguments(parser: ArgumentParser) -> None:
    add_formula(parser)
    add_output(
        parser, ".pdf, .html, .tex, .pptx, .svg or .png; .csv is the key alone", "worksheet.pdf"
    )
    add_view(parser)
    add_network(parser)
    option = parser.add_argument
    option("--with-key", action="store_true", help="one file; as .html, a quiz that checks entries")
    option("--blanks", choices=["both", "values", "gradients"], default="both", help="what to ask")
    fresh = parser.add_argument_group("fresh exercises, with no formula")
    fresh.add_argument("--count", type=int, metavar="N", help="how many (default: 1)")
    fresh.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same ones")
    fresh.add_argument("--size", type=int, metavar="N", help="gates in each (default: 4)")
    gates = 'gates to choose from (default: "+ - * max", or for tensors "@ + * relu")'
    fresh.add_argument("--gates", metavar="LIST", help=gates)
    kinds = fresh.add_mutually_exclusive_group().add_argument
    kinds("--tensors", action="store_const", const=True, help="small matrices to fill in")
    kinds("--shapes", action="store_const", const="shapes", help="the shapes of large matrices")


def run(options: Namespace) -> None:
    given = chosen(options, "count", "seed", "size", "gates", "tensors", "shapes")
    if options.words and given:
        raise ValueError(f"--{next(iter(given))} is for fresh exercises; leave out the formula")
    settings = {"count": 1, "seed": random.SystemRandom().randrange(10_000), **given}
    if options.shapes:
        settings["tensors"] = settings.pop("shapes")
    if options.network:
        roots = [network_of(options)]
    else:
        roots = [root_of(options, needs_numbers=True)] if options.words else exercises(**settings)
    sheet = worksheet(roots, options.blanks, numbers=not options.shapes, **view_of(options))
    path = Path(options.output)
    is_table = path.suffix.lower() == ".csv"
    table = path if is_table else path.parent / f"{path.stem}-key.csv"
    at_random = not options.words and options.seed is None
    if at_random and (is_table or not options.with_key) and table.is_file():
        print(f"Kept the earlier key, whose sheet may be handed out, as {_set_aside(table)}")
    if options.with_key or is_table:
        print("Wrote", sheet.save(path))
    else:  # the answers get files of their own, so that they are not handed out
        sheet.save(path, key=False)
        key = sheet.save(path.with_stem(f"{path.stem}-key"), key="only")
        sheet.save(table)
        print(f"Wrote {path} and its answer key {key}, and {table} for `gradwire grade`")
    if at_random:
        print(f"To make the same again, add --seed {settings['seed']}")


def _set_aside(table: Path) -> Path:
    """Copy class-key.csv to class-key-1.csv, or to the first such name that is free."""
    names = (table.with_stem(f"{table.stem}-{number}") for number in itertools.count(1))
    return Path(shutil.copy2(table, next(name for name in names if not name.exists())))
