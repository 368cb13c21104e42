"""Explanations, paths, mistakes, exercises and the command line."""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import micrograd.engine
import numpy as np
import sympy
from harness import against_best, alone
from sympy.parsing import sympy_parser

from gradwire import nn, viz
from gradwire.autograd import Tensor, Value

NEURON = "1/(1 + exp(-(w0*x0 + w1*x1 + w2)))"
INPUTS = {"w0": 2.0, "x0": -1.0, "w1": -3.0, "x1": -2.0, "w2": -3.0}


def random_stages(count):
    """Lines such as `v7 = v6*v2`, each of which uses the one before."""
    rng, names, stages = random.Random(count), ["x", "y"], {}
    forms = ["{}+{}", "{}*{}", "{}-{}", "tanh({})", "sin({})"]
    for number in range(count):
        form = rng.choice(forms) if number else forms[0]
        stages[f"v{number}"] = form.format(names[-1], rng.choice(names[:-1]))
        names.append(f"v{number}")
    return stages


def sympy_derivation(stages, inputs, show):
    """No tool explains a backward pass, so this writes the same equations with SymPy."""
    numbers = {sympy.Symbol(name): sympy.Float(number) for name, number in inputs.items()}
    lines = []

    def worked(term):
        """In symbols, with the numbers put in, and worked out."""
        put_in = {x: sympy.Symbol(f"({float(numbers[x]):.2f})") for x in term.free_symbols}
        return f"{show(term)} = {show(term.xreplace(put_in))} = {float(term.xreplace(numbers)):.2f}"

    for name, term in stages.items():
        numbers[name] = term.xreplace(numbers)
        lines.append(f"{name} = {worked(term)}")
    gradient = {name: 1.0}
    for name, term in reversed(stages.items()):
        lines.append(f"{name} = {show(term)}")
        for operand in term.free_symbols:
            rule = term.diff(operand)
            local = float(rule.xreplace(numbers))
            gradient[operand] = gradient.get(operand, 0.0) + gradient[name] * local
            lines.append(f"d{name}/d{operand} = {worked(rule)}")
            lines.append(f"{gradient[name]:.2f} * {local:.2f} = {gradient[name] * local:.2f}")
    return "\n".join(lines)


def explain_rows(count):
    stages, inputs = random_stages(count), {"x": 0.5, "y": -1.25}
    root = viz.formula("; ".join(f"{name} = {text}" for name, text in stages.items()), **inputs)
    terms = {sympy.Symbol(name): sympy.sympify(text) for name, text in stages.items()}
    yield against_best(
        f"explain {count} gates, as text",
        lambda: str(viz.explain(root)),
        {"SymPy": lambda: sympy_derivation(terms, inputs, str)},
    )
    yield against_best(
        f"explain {count} gates, as LaTeX",
        lambda: viz.explain(root).latex,
        {"SymPy": lambda: sympy_derivation(terms, inputs, sympy.latex)},
    )
    yield against_best(
        f"explain {count} gates in forward mode, as a table",
        lambda: str(viz.explain(root, forward_from="x", table=True)),
        {"SymPy": lambda: sympy_forward(terms, inputs)},
    )


def sympy_formulas(text, names):
    """The gradients as simplified formulas, which is all that SymPy's users would ask of it."""
    loss = sympy.sympify(text)
    sympy.core.cache.clear_cache()
    return [str(sympy.simplify(loss.diff(name))) for name in names]


def sympy_forward(terms, inputs):
    """Forward mode from x, with each line in symbols and in numbers."""
    numbers = {sympy.Symbol(name): sympy.Float(number) for name, number in inputs.items()}
    tangents, lines = {sympy.Symbol("x"): 1.0}, []
    for name, term in terms.items():
        numbers[name] = term.xreplace(numbers)
        rules = {x: term.diff(x) for x in term.free_symbols}
        parts = [(float(rule.xreplace(numbers)), tangents.get(x, 0.0)) for x, rule in rules.items()]
        tangents[name] = sum(local * tangent for local, tangent in parts)
        lines.append(f"{name} = {term} = {float(numbers[name]):.2f}")
        lines.append(" + ".join(f"{rule} * d{x}" for x, rule in rules.items()) + f" = {parts}")
    return "\n".join(lines)


def formula_rows():
    text = "a = σ(z); z = w x + b; L = -(y log a + (1-y) log(1-a)); data x, y"
    a = "1/(1 + exp(-(w*x + b)))"

    def ours():
        sympy.core.cache.clear_cache()
        return str(viz.explain(viz.formula(text, numbers=False)))

    yield against_best(
        "logistic regression's gradients as formulas",
        ours,
        {"SymPy": lambda: sympy_formulas(f"-(y*log({a}) + (1-y)*log(1 - {a}))", "wb")},
    )
    stages = random_stages(100)
    root = viz.formula("; ".join(f"{name} = {x}" for name, x in stages.items()), numbers=False)
    yield alone("explain 100 gates as formulas", lambda: str(viz.explain(root)), rounds=2)


def training_loss():
    random.seed(0)
    model = nn.MLP(2, [16, 16, 1])
    losses = [(1 - model([random.random(), random.random()])).relu() for _ in range(100)]
    return sum(losses) / 100 + 1e-4 * sum(p * p for p in model.parameters())


def forks(count):
    y = Value(1.0, "x")
    for _ in range(count):
        y = (y + y.tanh()) * 0.5
    return y


def command_rows():
    with tempfile.TemporaryDirectory() as folder:
        # With compiled modules, as after an install.
        settings = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}

        def run(*words):
            command = [sys.executable, *words]
            subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)

        formula = [NEURON, *(f"{name}={number}" for name, number in INPUTS.items())]
        Path(folder, "class.csv").write_text("name,exercise,f\nAda,1,0.73\n")
        for words in (
            ["--help"],
            ["draw", *formula],
            ["explain", *formula],
            ["walkthrough", *formula],
            ["worksheet", *formula],
            ["grade", "worksheet-key.csv", "class.csv"],
            ["mistakes", *formula],
            ["check", micrograd.engine.__file__],
            ["playground"],
            ["demo"],
        ):
            yield against_best(
                f"`gradwire {words[0]}`, start to exit",
                lambda words=words: run("-m", "gradwire.viz.cli", *words),
                {"`import numpy` alone": lambda: run("-c", "import numpy")},
                rounds=5,
            )


def grading_row(count):
    """Each student has an exercise of their own, and gets three blanks in ten wrong."""
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        key = viz.worksheet(viz.exercises(count, seed=1, size=6)).save(Path(folder, "key.csv"))
        lines = ["student,exercise,blank,entry"]
        for row in csv.DictReader(key.read_text("utf-8-sig").splitlines()):
            entry = row["answer"] if rng.random() < 0.7 else rng.randint(-50, 50)
            lines.append(f"student {row['number']},{row['exercise']},{row['blank']},{entry}")
        entries = Path(folder, "class.csv")
        entries.write_text("\n".join(lines), "utf-8")
        return alone(f"grade {count} students", lambda: str(viz.grade(key, entries)), rounds=2)


def rows():
    spellings = sympy_parser.T[:]
    yield against_best(
        "read the sigmoid neuron's formula",
        lambda: viz.formula(NEURON, **INPUTS),
        {
            "SymPy": lambda: sympy.parse_expr(
                NEURON, {n: sympy.Symbol(n) for n in INPUTS}, spellings
            )
        },
    )
    yield from explain_rows(8)
    yield from explain_rows(100)
    yield from formula_rows()
    loss = training_loss()
    yield alone(
        "explain a 2-16-16-1 net's loss by its names",
        lambda: str(viz.explain(loss, detail="names")),
        rounds=2,
    )
    yield alone("explain a 2-16-16-1 net's loss on 100 examples", lambda: str(viz.explain(loss)))
    rng = np.random.default_rng(0)
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    wide = nn.cross_entropy(model(Tensor(rng.normal(size=(256, 784)))), rng.integers(10, size=256))
    yield alone("explain a 784-256-10 net on 256 rows", lambda: str(viz.explain(wide)))
    neuron = viz.formula(NEURON, **INPUTS)
    yield alone("mistakes of the sigmoid neuron, drawn", lambda: viz.mistakes(neuron).diagram().svg)
    for count in 3, 3000:
        root = forks(count)
        yield alone(f"paths, 2^{count} of them", lambda root=root: str(viz.paths(root, "x")))
    yield alone("30 different exercises", lambda: viz.exercises(30, seed=1))
    yield grading_row(200)
    yield from command_rows()
