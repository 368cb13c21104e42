"""Text, Markdown and LaTeX: labels stay as typed, and the LaTeX compiles."""

import subprocess

import numpy as np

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
    for name, document in enumerate(
        [viz.explain(root, open=True), viz.paths(root, inputs[10]), viz.explain(tensors)]
    ):
        document.save(tmp_path / f"{name}.tex")
        command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", str(name)]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert run.returncode == 0, run.stdout[-1500:]


def test_a_label_cannot_steer_the_terminal():
    root = Value(2, "\x1b[2Ja\nb") ** 2
    for lesson in viz.explain(root), viz.paths(root, root.inputs[0]), viz.mistakes(root):
        assert "\x1b" not in str(lesson) and r"\x1b[2Ja\nb" in str(lesson)
