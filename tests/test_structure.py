"""The source stays easy to find your way in: imports run one way, and no name is used twice."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ["autograd", "nn", "viz", "course"]  # each may import only those before it
SOURCE = {
    path: list(ast.walk(ast.parse(path.read_text("utf-8"))))
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def file_of(module):
    return next(
        (p for p in (module.with_suffix(".py"), module / "__init__.py") if p in SOURCE), None
    )


def imported_by(path):
    """Our files that this one imports: at its top, inside a function, or only for annotations."""
    for line in SOURCE[path]:
        if isinstance(line, ast.Import):
            homes = [ROOT.joinpath(*x.name.split(".")[1:]) for x in line.names if is_ours(x.name)]
            yield from map(file_of, homes)
        elif isinstance(line, ast.ImportFrom) and (line.level or is_ours(line.module)):
            start = path.parents[line.level - 1] if line.level else ROOT
            home = start.joinpath(*(line.module or "").split(".")[0 if line.level else 1 :])
            yield from (file_of(home / x.name) or file_of(home) for x in line.names)


def is_ours(module):
    return module.partition(".")[0] == "gradwire"


def twice(names):
    return sorted(name for name, count in Counter(names).items() if count > 1)


def test_imports_have_no_cycle():
    needs = {path: set(imported_by(path)) - {None} for path in SOURCE}
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index(ROOT / "autograd/backward.py") < order.index(ROOT / "autograd/value.py")


def test_a_package_imports_only_those_below_it():
    def level(path):
        return PACKAGES.index(path.relative_to(ROOT).parts[0])

    upward = [(a, b) for a in SOURCE for b in imported_by(a) if b and level(b) > level(a)]
    assert upward == []


def test_no_file_name_is_used_twice():
    assert twice(path.name for path in SOURCE if not path.name.startswith("__")) == []


def test_no_class_name_is_used_twice():
    classes = [x for lines in SOURCE.values() for x in lines if isinstance(x, ast.ClassDef)]
    assert twice(x.name for x in classes) == []
