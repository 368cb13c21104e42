"""The playground's Python: its answers, its examples and the command. No browser is needed."""

import base64
import json
import math
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradwire import viz
from gradwire.viz.cli import main
from gradwire.viz.playground.runtime import PYODIDE
from gradwire.viz.playground.session import Session
from gradwire.viz.playground.typed_circuit import VIEWS, TypedCircuit, fresh_exercise

ROOT = Path(__file__).parents[2]
CORE = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip"]
WHEELS = [
    "numpy-2.6.0-cp314-cp314-pyemscripten_2026_0_wasm32.whl",
    "sympy-1.14.0-py3-none-any.whl",
    "mpmath-1.3.0-py3-none-any.whl",
]


def ask(method, session=None, **arguments):
    return json.loads((session or Session()).answer(json.dumps({"method": method, **arguments})))


def script(page, name):
    return re.search(f'id="{name}">(.*?)</script>', page.read_text(encoding="utf-8"), re.S)[1]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["playground", *words]), capsys.readouterr().err)


@pytest.fixture
def mock_runtime(tmp_path):
    folder = tmp_path / "copy"
    folder.mkdir()
    for name in [*CORE, *WHEELS, "console.html"]:
        (folder / name).write_text(name)
    (folder / "pyodide-lock.json").write_text('{"info": {"abi_version": "2026_0"}}')
    return folder


@pytest.mark.parametrize(
    "marked",
    [
        "x + «*» y",
        "«(»x + y*z",
        "x «+»",
        "x y «3»",
        "x² + y³ + «?» + z",
        "x·y − «sinn»(x)",
        "𝑥 + y «)»",
        "x «**»",
        "q = x + y\r\nf = q * «)»",
        r"\frac{x}{y} + «@»",
        r"\«sqrt[3]»{x}",
        "«max»(x)",
        "2«½» x",
        "x«.»y",
        "x = 1; «x» = 2; x*x",
        "«f» = x*y; g = x + 1",
        "«q» = q + 1",
        "x*y; «x» + y",
        "x*y; data «z»",
    ],
)
def test_an_error_has_its_place_in_the_text_as_typed(marked):
    text = re.sub("[«»]", "", marked)
    start, end = ask("show", formula=text, numbers={})["place"]
    assert f"{text[:start]}«{text[start:end]}»{text[end:]}" == marked


@given(
    st.lists(st.sampled_from([*"xy2+*^()=;,²½·|√ \n𝑥\u200b", "sin", r"\frac", "data"]), max_size=9)
)
def test_any_text_gives_a_circuit_or_an_error_inside_the_text(pieces):
    text = "".join(pieces)
    reply = ask("show", formula=text, numbers={})
    if "html" not in reply:
        start, end = reply["place"] or (0, math.inf)
        assert 0 <= start < end and (end <= len(text) or reply["place"] is None)


def test_new_inputs_get_numbers_and_old_ones_keep_theirs():
    numbers = ask("show", formula="x*y + θ1 + z; z = 1", numbers={"x": "2", "theta_1": "-inf"})
    assert numbers["numbers"] == {"x": "2", "y": "3", "θ1": "-inf"}
    assert numbers["inputs"] == ["x", "y", "z", "θ1"]
    assert "not a number" in ask("show", formula="x*x", numbers={"x": "1,5"})["error"]


@pytest.mark.parametrize("text", ["asin(x)", "log(1 - p)", "sqrt(a - b)", "log(-x)", "1/(x - 2)"])
def test_starting_numbers_lie_where_the_formula_is_defined(text):
    wires = TypedCircuit(text, {}).trace.order
    assert all(math.isfinite(wire.value + (wire.gradient or 0)) for wire in wires)


def test_a_fresh_exercise_reads_back_as_the_same_circuit():
    for seed in range(100):
        typed, made = TypedCircuit(*fresh_exercise(seed)).trace, viz.trace(viz.exercise(seed))
        assert len(typed.order) == len(made.order)
        assert sorted((x.value, x.gradient) for x in typed.order) == sorted(
            (x.value, x.gradient) for x in made.order
        )


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_downloads(view):
    typed = {"formula": "z = w*x + b; a = σ(z); data x", "numbers": {"w": 2, "x": 1.5, "b": -3}}
    svg, tikz = (ask("download", suffix=x, view=view, **typed)["text"] for x in (".svg", ".tex"))
    assert "<svg" in svg and r"\begin{tikzpicture}" in tikz
    assert (">0.50" in svg) == (view not in ("formulas", "quiz"))


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        ("x = 1\ny = (", 2, "SyntaxError"),
        ("def f():\n    return 1 / 0\nf()", 2, "ZeroDivisionError"),
        ("\nfloat('a')", 2, "ValueError"),
        ("raise SystemExit", 1, "SystemExit"),
        ("import no_such_package", 1, "no_such_package is not here"),
    ],
)
def test_a_programs_error_names_its_line(code, line, words):
    reply = ask("run", code=code)
    assert reply["line"] == line and words in reply["error"]


def test_a_program_shows_its_last_line_under_its_own_names(capsys):
    session = Session()
    code = "from gradwire.autograd import Value\nspeed = Value(3.0)\nenergy = speed**2\nenergy"
    assert "<title>energy = speed²" in ask("run", session, code=code)["html"]
    assert ">6.00<" in ask("download", session, suffix=".svg")["text"]
    assert ask("run", session, code="[1, 2]") == {"html": None}
    assert capsys.readouterr().out == "[1, 2]\n"
    assert "no picture" in ask("download", session, suffix=".svg")["error"]
    assert "NameError" in ask("run", session, code="speed")["error"]
    assert "no class" in ask("check", session, code="x = 1")["error"]


def test_the_page_is_small_and_its_package_stands_alone(command, tmp_path):
    assert command() == (0, "")
    page = tmp_path / "index.html"
    assert page.stat().st_size < 1_500_000
    assert f"/v{PYODIDE}/" in json.loads(script(page, "data"))["runtime"]["address"]
    packed = json.loads(zlib.decompress(base64.b64decode(script(page, "package"))))
    assert packed["gradwire/autograd/gates.py"] == (ROOT / "autograd/gates.py").read_text("utf-8")
    absent = "matplotlib graphviz safetensors tqdm reportlab".split()
    program = f"""import sys; sys.modules.update(dict.fromkeys({absent}))
from gradwire.viz.playground.session import Session
for view in "gates", "names", "network", "forward", "quiz":
    Session().show(formula="a = σ(w*x + b); data x", numbers={{}}, view=view)
assert "sympy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_teachers_examples_replace_the_menu(command, tmp_path):
    text = r"""[[example]]
title = "</script><b>$x"
formula = '\frac{x}{y}'
inputs = { x = 1 }
view = "quiz"
[[example]]
title = "Never run here"
python = "open('ran', 'w')"
"""
    (tmp_path / "week.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert command("--examples", "week.toml", "--title", "<CS 1>") == (0, "")
    data = json.loads(script(tmp_path / "index.html", "data"))
    assert [x["title"] for x in data["examples"]] == ["</script><b>$x", "Never run here"]
    assert data["opening"]["numbers"] == {"x": "1", "y": "2"}
    assert "<h1>&lt;CS 1&gt;</h1>" in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ('formula = "x +"', "example 1: in 'x +'"),
        ('formula = "x*y"\ninputs = { z = 1 }', "no input z"),
        ('formula = "x*y"\ninputs = { x = "1" }', "no quotes"),
        ('formula = "x*y"\nview = "pretty"', "one of gates, names"),
        ('formula = "sin(x)"\nview = "network"', "weighted sum"),
        ('formula = "\\tanh(x)"', "single quotes"),
        ('formula = "\\frac{x}{y}"', "single quotes"),
        ('formula = "\\sigma(x)"', "single quotes"),
        ('formla = "x*y"', "'formla' is not one of"),
        ("formula = x*y", "not TOML"),
        ('formula = "x*y"\npython = "1"', "either formula"),
        ('formula = "x*y"\n[[examples]]', "'examples' outside"),
    ],
)
def test_a_faulty_example_is_named(command, tmp_path, entry, words):
    (tmp_path / "week.toml").write_text(f'[[example]]\ntitle = "One"\n{entry}')
    status, error = command("--examples", "week.toml")
    assert status == 2 and words in error
    assert not (tmp_path / "index.html").exists()


def test_a_local_runtime_is_copied_beside_the_page(command, mock_runtime, tmp_path):
    for source in mock_runtime, "site/pyodide":
        assert command("-o", "site/index.html", "--runtime", str(source)) == (0, "")
        copied = {path.name for path in (tmp_path / "site/pyodide").iterdir()}
        assert copied == {*CORE, *WHEELS, "pyodide-lock.json"}
    assert "jsdelivr" not in json.dumps(json.loads(script(tmp_path / "site/index.html", "data")))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (CORE[2], "other", "lacks pyodide.asm.wasm"),
        (WHEELS[0], "numpy-2.6.0-cp311-cp311-win_amd64.whl", "is for another platform"),
        (WHEELS[1], "other", "no wheel of sympy"),
        ("console.html", "mpmath-1.4.1-py3-none-any.whl", "keep one"),
    ],
)
def test_a_faulty_runtime_is_refused(command, mock_runtime, old, new, words):
    (mock_runtime / old).rename(mock_runtime / new)
    status, error = command("--runtime", "copy")
    assert status == 2 and words in error


def test_the_manual_names_the_pinned_version():
    manual = (ROOT / "docs/playground.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\b3\d\d\.\d+\.\d+\b", manual)) == {PYODIDE}
