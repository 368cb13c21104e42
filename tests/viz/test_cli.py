"""The commands, as a user runs them."""

import io
import os
import re
import subprocess
import sys

import pytest

from gradwire.viz.cli import main

FIRST = ["(x+y)*z", "x=-2", "y=5", "z=-4"]
PROGRAM = [sys.executable, "-m", "gradwire.viz.cli"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(words)
        return status, *capsys.readouterr()

    return run


def rows(text):
    cells = [row.split() for row in text.splitlines()]
    return {
        row[0]: tuple(map(float, row[1:])) for row in cells if len(row) == 3 and ":" not in row[0]
    }


def test_draw(run, tmp_path):
    status, out, err = run("draw", *FIRST, "-o", "c.svg")
    assert (status, err) == (0, "")
    assert rows(out) == {"x": (-2, -4), "y": (5, -4), "z": (-4, 3), "f": (-12, 1)}
    assert "Wrote c.svg" in out and "−12.00" in (tmp_path / "c.svg").read_text("utf-8")


def test_draw_options(run, tmp_path):
    _, out, _ = run("draw", "--values-only", "x/3", "--precision", "4", "x=1", "--vertical")
    assert "0.3333\n" in out and "gradient" not in out
    assert 'class="gw-gradient"' not in (tmp_path / "circuit.svg").read_text("utf-8")
    run("draw", *FIRST, "--local", "--widths")
    assert 'class="gw-local"' in (tmp_path / "circuit.svg").read_text("utf-8")


@pytest.mark.parametrize(
    "words",
    [
        ["-x*h", "x=-2", "h=3"],
        ["-h*x", "x", "=", "-2", "h", "=3"],
        ["--", "-x*h", "x=", "-2", "h=3"],
        ["x=-2", "h=3", "-x*h"],
        ["f", "=", "h", "-", "x", "+", "1", "x=-2,", "h=3"],
        ["f=h", "-", "x", "+", "1", "x=−2;h=3;"],
    ],
    ids=" ".join,
)
def test_however_the_shell_cuts_it(run, words):
    status, out, err = run("draw", *words)
    assert (status, err, rows(out)["f"]) == (0, "", (6, 1))


def test_standard_input(run, monkeypatch):
    text = "\ufeffq = x×y\r\nf = q + 1  # the loss\r\ny = 3"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert rows(run("draw", "-", "x=2")[1])["x"] == (2, 3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["draw", "x+y", "x=1"], "no value for y"),
        (["draw", "x+1", "x=1", "y=2"], "does not use y"),
        (["draw", "foo(x)", "x=1"], "unknown function foo"),
        (["draw", "2x", "x=1,5"], "comma"),
        (["draw"], "no formula"),
        (["draw", *FIRST, "-o", "c.bmp"], ".svg"),
        (["draw", *FIRST, "-o", "nowhere/c.svg"], "nowhere"),
        (["draw", *FIRST, "--precision", "-1"], "precision"),
        (["draw", *FIRST, "--colour"], "--colour"),
        (["walkthrough", *FIRST, "-o", "a.mp4"], ".html"),
        (["worksheet", *FIRST, "-o", "a.docx"], ".pdf"),
        (["worksheet", *FIRST, "--count", "3"], "leave out the formula"),
        (["worksheet", "--count", "0"], "from 1 to 1000"),
        (["worksheet", "--gates", "+ foo"], "unknown gate 'foo'"),
        (["walkthrough", *FIRST, "--steps", "5-2"], "as in 4-9"),
        (["draw", *FIRST, "c.svg"], "-o FILE"),
        (["draw", *FIRST, "-oc.svg"], "-o FILE"),
        (["worksheet", "-o", "."], ".pdf"),
        (["mistakes", *FIRST, "-o", "m.dot"], ".txt"),
        (["(x+y)*z"], "not a command"),
        (["explain", *FIRST, "--paths", "w"], "inputs are x, y, z"),
        (["explain", *FIRST, "-o", "a.tex", "--format", "text"], "not both"),
    ],
)
def test_one_line_names_the_cause(run, tmp_path, words, cause):
    status, out, err = run(*words)
    assert status != 0 and out == "" and cause in err and err.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


def test_help_and_version(run):
    assert run("--version")[1].startswith("gradwire 0.")
    assert run() == run("--help")
    for command in "draw", "demo", "explain", "walkthrough", "worksheet", "mistakes", "grade":
        status, out, _ = run(command, "-h")
        assert status == 0 and f"gradwire {command}" in out and command in run()[1]


def test_demo(run, tmp_path):
    status, out, _ = run("demo", "-o", "a/b")
    assert status == 0 and str(tmp_path / "a" / "b") in out
    expected = {
        "add-multiply": {"x": -4, "y": -4, "z": 3},
        "sigmoid-neuron": {"w0": -0.196612, "x0": 0.393224, "x1": -0.589836, "w2": 0.196612},
        "sigmoid-gate": {"w2": 0.196612},
        "max-routes": {"x": -8, "y": 6, "z": 2, "w": 0},
        "forks": {"x": 2.05957, "y": 1.59223},
    }
    for (name, gradients), text in zip(expected.items(), out.split("\n\n")):
        assert {input: rows(text)[input][1] for input in gradients} == gradients
        assert (tmp_path / "a" / "b" / f"{name}.svg").read_text("utf-8").startswith("<svg")


def test_explain_and_mistakes(run, tmp_path):
    words = ["q = x+y; f = q*z", *FIRST[1:]]
    assert "∂f/∂x = ∂f/∂q · ∂q/∂x = −4 · 1 = −4" in run("explain", *words)[1]
    assert "$$" in run("explain", *words, "--format", "markdown")[1]
    assert "x → q → f" in run("explain", *words, "--paths", "x")[1]
    run("explain", *words, "-o", "a.tex")
    assert (tmp_path / "a.tex").read_text("utf-8").startswith("\\documentclass")
    assert "wrong" in run("mistakes", "x*x", "x=3")[1]


def test_walkthrough(run, tmp_path):
    assert run("walkthrough", *FIRST) == (0, "Wrote walkthrough.html\n", "")
    assert "<title>f = (x + y) · z<" in (tmp_path / "walkthrough.html").read_text("utf-8")
    assert "frames after it" in run("walkthrough", *FIRST, "-o", "step.svg")[1]
    assert len(list(tmp_path.glob("step*.svg"))) == 6


def test_a_worksheet_is_made_again_from_its_seed(run, tmp_path):
    seed = run("worksheet", "--count", "3", "-o", "a.html")[1].split()[-1]
    assert run("worksheet", "--count", "3", "--seed", seed, "-o", "b.html")[0] == 0
    a, a_key, b, b_key = (
        (tmp_path / f"{x}.html").read_bytes() for x in ("a", "a-key", "b", "b-key")
    )
    assert (a, a_key) == (b, b_key)


def test_a_new_random_worksheet_keeps_the_earlier_key(run, tmp_path):
    run("worksheet", "-o", "a.svg")
    first = (tmp_path / "a-key.csv").read_bytes()
    assert "a-key-1.csv" in run("worksheet", "-o", "a.svg")[1]
    assert (tmp_path / "a-key-1.csv").read_bytes() == first


def test_slide_options(run, tmp_path):
    options = "--title", "Lecture 3", "--steps", "4-5", "--aspect", "4:3"
    assert run("walkthrough", *FIRST, *options, "-o", "s.svg")[0] == 0
    frames = [path.read_text("utf-8") for path in tmp_path.iterdir()]
    assert len(frames) == 2 and all("Lecture 3" in frame for frame in frames)
    width, height = re.search(r'width="([\d.]+)" height="([\d.]+)"', frames[0]).groups()
    assert float(width) / float(height) == pytest.approx(4 / 3, rel=0.01)


def test_views_and_themes(run, tmp_path):
    olah = ["c = a+b; d = b+1; e = c*d", "a=2", "b=1", "--forward-from", "b"]
    assert rows(run("draw", *olah, "--theme", "dark")[1].partition("\n")[2])["e"] == (6, 5)
    assert "#15181d" in (tmp_path / "circuit.svg").read_text("utf-8")
    assert "∂e/∂b" in run("explain", *olah)[1] and "∂e/∂a" not in run("explain", *olah)[1]
    for command in "explain", "draw", "walkthrough", "worksheet":
        status, out, err = run(command, "z = w*x+1; L = z^2/2", "w=2", "x=3", "--detail", "names")
        assert (status, err) == (0, "") and "v₁" not in out
        assert run(command, *olah)[0] == 0
    assert run("explain", *olah, "--table")[1] not in ("", run("explain", *olah)[1])


def test_a_formula_with_no_inputs_gives_formulas(run, tmp_path):
    loss = "a = σ(z); L = -(y*log(a) + (1-y)*log(1-a))"
    assert "a − y" in run("explain", loss)[1]
    assert run("draw", loss) == (0, "Wrote circuit.svg\n", "")
    assert not re.search(r">−?\d\.\d\d<", (tmp_path / "circuit.svg").read_text("utf-8"))
    assert "no value for" in run("worksheet", loss)[2]


def test_data_gets_no_gradient(run):
    out = run("draw", "(w*x-y)^2", "w=1", "data", "x=2", "y=3")[1]
    assert set(rows(out)) == {"w", "f"} and rows(out)["w"] == (1, -4)


@pytest.mark.parametrize("kind", [[], ["--tensors"], ["--shapes"]])
def test_an_exam_is_marked_by_its_own_key(run, tmp_path, kind):
    assert run("worksheet", "--count", "2", "--seed", "1", *kind, "-o", "a.html")[0] == 0
    key = (tmp_path / "a-key.csv").read_text("utf-8")
    (tmp_path / "ada.csv").write_text(key.replace("answer", "entry", 1), "utf-8")
    scores = re.findall(r"ada +[A-Z]{6} +(\d+)/(\d+)", run("grade", "a-key.csv", "ada.csv")[1])
    assert len(scores) == 2 and all(score == most for score, most in scores)


def test_a_quiz_is_one_file(run, tmp_path):
    assert run("worksheet", *FIRST, "--with-key", "-o", "q.html") == (0, "Wrote q.html\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["q.html"]


def test_the_answers_are_only_in_the_key(run, tmp_path):
    run("worksheet", "x*y", "x=7", "y=13", "-o", "a.svg")
    sheet, key = ((tmp_path / name).read_text("utf-8") for name in ("a.svg", "a-key.svg"))
    assert not re.search(r">91(\.00)?<", sheet) and re.search(r">91(\.00)?<", key)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_terminal_without_maths_signs(encoding):
    environment = {**os.environ, "PYTHONIOENCODING": encoding}
    command = [*PROGRAM, "explain", "θ^-12 + 重", "θ=-1", "重=1"]
    done = subprocess.run(command, env=environment, capture_output=True, encoding=encoding)
    assert (done.returncode, done.stderr) == (0, "")
    assert "df/dtheta" in done.stdout and "theta = -1" in done.stdout


@pytest.mark.parametrize("terms", [1, 400])
def test_a_closed_pipe(terms):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*PROGRAM, "explain", "x+" * terms + "x", "x=1"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
