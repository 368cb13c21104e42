"""Uses an installed gradwire as a newcomer would: no extras, no checkout, no Graphviz program."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import autograd as hips

from gradwire import autograd as ag
from gradwire import course, nn, viz

assert shutil.which("dot") is None
assert hips.grad(lambda x: x * x)(3.0) == ag.grad(lambda x: x * x)(3.0) == 6.0

checkout = Path(__file__).parent.parent
for package in (ag, course, nn, viz):
    installed = Path(package.__file__).parent
    assert checkout not in installed.parents
    source = checkout / installed.name
    files = [x.relative_to(source) for x in source.rglob("*.*") if "__pycache__" not in x.parts]
    missing = [x for x in files if not (installed / x).exists()]
    assert not missing, f"add these to the package data in pyproject.toml: {missing}"

x, y, z = ag.Value(-2), ag.Value(5), ag.Value(-4)
f = (x + y) * z
f.backward()
for suffix in ("svg", "png", "pdf", "dot"):
    viz.draw(f).save(f"circuit.{suffix}")
assert "−12" in Path("circuit.svg").read_text(encoding="utf-8")
assert "<svg" in Path(viz.draw_dot(f).render("micrograd")).read_text(encoding="utf-8")
assert "<script" in viz.walkthrough(f).html
for command in (["demo"], ["playground", "-o", "index.html"]):
    subprocess.run(["gradwire", *command], check=True, stdout=subprocess.DEVNULL)

assert importlib.util.find_spec("llvmlite") is None
try:
    ag.jit(lambda: x * y, [x, y])
except ImportError as error:
    assert "pip install" in str(error)
else:
    raise AssertionError("jit without llvmlite must say how to install it")
print("installed copy works")
