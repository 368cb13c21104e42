"""Text, Markdown and LaTeX: labels stay as typed, and the LaTeX compiles."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import viz
from gradwire.autograd import GATES, Gate, Value
from gradwire.viz.lessons.writing import width

LABELS = ["w_{1}", "a<b", "|x|", "<w>", r"\theta", "$5", 'a"b', "a\\", "θ", "重み", "50%_{a}"]
LABELS += ["</script>", "[a]", "a&b#~^`", "é--ŷ", "*b*", "two\nlines", "😀", "ſĸŉ\x00"]


def test_wide_letters_line_up():
    text = str(viz.explain(Value(1, "重み") * Value(2, "x")))
    rows = text.split("Gradients\n")[1].splitlines()
    assert len({width(row.split("=")[0]) for row in rows}) == 1


def awkward_circuit():
    inputs = [Value(0.5 + i, label) for i, label in enumerate(LABELS)]
    odd = Gate("50%_{$", "?", lambda x: x, derivatives=[lambda x, out: 1.0])
    total = Value(1e-6, "tiny") ** 2 + ag.sqrt(Value(0.0)) + odd(inputs[0])
    for x in inputs:
        total = total + x**2 * x.relu()
    for gate in GATES.values():
        total = total + gate(*(Value(0.5) for _ in gate.derivatives))
    return total, inputs


def test_labels_stay_text():
    root, _ = awkward_circuit()
    explanation = viz.explain(root, open=True)
    assert all(f"ReLU({label})" in str(explanation) for label in LABELS[:16])
    assert "</script>" not in explanation.markdown and "<w>" not in explanation.markdown
    assert r"\text{50}\%\_\{\text{a}\}" in explanation._repr_markdown_()


def test_latex_compiles(program, tmp_path):
    root, inputs = awkward_circuit()
    W = ag.Tensor(np.ones((2, 3)), "W_%")
    tensors = (W.T @ W + ag.Tensor([1, 2, 3], "b"))[[0, 0], 1:].softmax().max()
    typeset = viz.formula(r"\mathcal{L} = max(\hat{y}, |w^{(1)}_{12}|)^2", numbers=False)
    documents = [viz.explain(root, open=True), viz.paths(root, inputs[10]), viz.explain(tensors)]
    documents += [viz.explain(x, table=True, open=True) for x in (root, tensors, typeset)]
    for name, document in enumerate([*documents, viz.explain(typeset, detail="names")]):
        document.save(tmp_path / f"{name}.tex")
        command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", str(name)]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert run.returncode == 0, run.stdout[-1500:]


def test_a_label_cannot_steer_the_terminal():
    root = Value(2, "\x1b[2Ja\nb") ** 2
    for lesson in viz.explain(root), viz.paths(root, root.inputs[0]), viz.mistakes(root):
        assert "\x1b" not in str(lesson) and r"\x1b[2Ja\nb" in str(lesson)


def test_a_saved_markdown_file_keeps_its_backslashes_on_github(tmp_path):
    explanation = viz.explain(Value(2, "a_b") * Value(3, "x"))
    saved = explanation.save(tmp_path / "steps.md").read_text("utf-8")
    assert saved.count("```math\n\\begin{aligned}") == explanation.markdown.count("$$") / 2 > 0
    assert "$$" not in saved and r"$`f = a\_\text{b} \cdot x`$" in saved


def test_printing_never_fails(monkeypatch, tmp_path):
    f = viz.formula("σ(θ x^-12 + 重)", θ=1, x=2, 重=0)
    explanation, raw = viz.explain(f), io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw, "cp1252", write_through=True))
    step = explanation.steps[-1]
    print(explanation, step, [step], step.lines[0], viz.paths(f, "x"), viz.mistakes(f))
    assert "df/dtheta" in raw.getvalue().decode("cp1252")
    assert "∂f/∂θ" in explanation.save(tmp_path / "steps.txt").read_text("utf-8")


def test_a_small_matrix_is_shown():
    A = ag.Tensor(np.arange(9).reshape(3, 3))
    explanation = viz.explain((A * A).sum())
    assert "dA = [[0, 2, 4], [6, 8, 10], [12, 14, 16]]" in explanation.text
    assert r"\begin{bmatrix}0 & 2 & 4 \\ 6 & 8" in explanation.markdown


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"\hat{y}", "ŷ"),
        (r"$w^{(1)}_{12}$", "w⁽¹⁾₁₂"),
        (r"\frac{1}{\sqrt{d}}", "1/√d"),
        (r"\mathbf{W}_{\text{out}}", "W_out"),
        (r"\sigma^2", "σ²"),
    ],
)
def test_a_typeset_label(source, text):
    label = viz.tex(source)
    assert (label, label.latex) == (text, source.strip("$"))
    trace = pickle.loads(pickle.dumps(viz.trace(Value(1.0, label) * Value(2.0, label))))
    explanation = viz.explain(trace)
    assert f"{text} = 1" in " ".join(explanation.text.split())
    assert f"{label.latex} &= 1" in explanation.latex
    assert rf"{label.latex}\#2 &= 2" in explanation.markdown


@pytest.mark.parametrize("source", ["{a", "a}{", "", "a$b", "50%", "\theta", "\beta", "a\\"])
def test_a_label_that_cannot_be_typeset_is_refused(source):
    with pytest.raises(ValueError):
        viz.tex(source)
