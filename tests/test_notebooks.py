"""The course: every notebook runs, shows what it claims, and marks its exercises rightly."""

import importlib
import json
import re
import sys
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).resolve().parent.parent / "notebooks"
sys.path.insert(0, str(FOLDER))
checks, refresh = map(importlib.import_module, ("checks", "refresh"))
sys.path.remove(str(FOLDER))

each_notebook = pytest.mark.parametrize("number", range(1, 13))

# Slips that students make, as edits to the solution. None may be accepted.
SLIPS = {
    "1.1": [("df_dy = 2", "df_dy = -2"), ("df_dz = 3", 'df_dz = "3"')],
    "1.2": [("(2 * h)", "h"), ("f(x - h)) / (2 * h)", "f(x)) / h"), ("return ", "")],
    "1.3": [("z.data - rate", "z.data + rate"), (".backward()", "")],
    "2.1": [("df_da = -1", "df_da = -2")],
    "2.2": [("upstream * b, upstream * a", "b, a"), ("a == b", "False")],
    "2.3": [("z = 0", "z = 3"), ("y = -1", "y = 0")],
    "3.1": [("1 - out**2", "out * (1 - out)"), ("out**2", "math.tanh(out) ** 2")],
    "3.2": [("y * d_product + d_total", "y * d_product")],
    "3.3": [("b / out", "2 * b / out")],
    "4.1": [("-a.data", "a.data"), ("(a, out)", "(a, a.data)")],
    "4.2": [("return order", "return order[::-1]"), ("return order", "return inputs_first(root)")],
    "4.3": [("+=", "="), ("reversed(", "("), ("float(self.data > 0)", "1.0")],
    "5.1": [("v2 = -2", "v2 = -1")],
    "5.2": [("p.grad = 0", "pass"), ("-=", "+=")],
    "5.3": [("[8, 1]", "[1]"), ("epochs=300", "epochs=1"), ("return model", "return None")],
    "6.1": [("dS.sum(axis=0)", "dS.mean(axis=0)"), ("W.T", "W")],
    "6.2": [(", keepdims=True", "")],
    "6.3": [("nudge[index] = h", "nudge[index] = h; x += nudge"), ("(2 * h)", "h")],
    "7.1": [("scores.max(axis=1, keepdims=True)", "scores.max()"), ("sum(axis=1", "sum(axis=0")],
    "7.2": [(" / len(labels)", "")],
    "7.3": [("32 - 5 + 1", "32 - 5"), ("3 * 5 * 5", "5 * 5")],
    "8.1": [("limit = 1 / 4", "limit = 1 / 2")],
    "8.2": [("beta * velocity", "velocity"), ("+ gradient", "+ (1 - beta) * gradient")],
    "8.3": [("m / (1 - 0.9**t)", "m"), ("1e-8), m, v", "1e-8), mean, mean_square")],
    "9.1": [("2 / inputs", "2 / outputs"), ("np.sqrt(2 / inputs)", "2 / inputs")],
    "9.2": [("max(np.linalg.norm(gradient), limit)", "np.linalg.norm(gradient)")],
    "9.3": [("Residual(nn.BatchNorm1d(16), ", "Sequential("), ("Sigmoid", "ReLU")],
    "10.1": [("4 * 0.5**3", "0.5**3")],
    "10.2": [("dw +=", "dw ="), ("w * slope", "slope")],
    "10.3": [("ag.tanh(c)", "c"), ("ag.tanh(news_sum)", "ag.sigmoid(news_sum)")],
    "11.1": [("max(i - window, 0)", "i - window")],
    "11.2": [("-(random_words @ word)", "random_words @ word"), ("(word @", "(word.data @")],
    "11.3": [("-np.inf", "0"), (" / d**0.5", "")],
    "12.1": [("dx * y + x * dy", "dx * dy"), ("np.cos(x) * dx", "np.cos(x)")],
    "12.2": [("ag.jvp(ag.grad(f), (x,), (v,))[1]", "ag.hessian(f)(x) @ v"), ("[1]", "[0]")],
    "12.3": [("abs(error) <= 1", "error <= 1"), ("abs(error) - 0.5", "max(error, -error) - 0.5")],
}

# What the prose says of a training run, in terms of the notebook's variables at its end.
CLAIMS = {
    4: ["all(map(agree, range(500)))"],
    5: [
        "runs['neuron, AND'][-1] < 0.1 and abs(runs['neuron, XOR'][-1] - 1) < 0.01",
        "runs['network, XOR'][-1] < 0.001 and right_side.mean() > 0.95",
    ],
    7: [
        "all(abs(run.batch_loss[0] - 2.30) < 0.05 for run in runs.values())",
        "runs['convolutional']['val_accuracy'][-1] > runs['dense']['val_accuracy'][-1] + 0.02",
    ],
    8: ["np.all(np.diff([run['loss'][-1] for run in runs.values()]) > 0.1)"],
    9: [
        "train(deep(sigmoid_block))['loss'][-1] > 2.25 > 1.5 > train(deep(relu_block))['loss'][-1]",
        "clipped['loss'][-1] < 1.5",
        "runs['dropout 0.7']['val_accuracy'][-1] > runs['no dropout']['val_accuracy'][-1] + 0.05",
    ],
    10: ["all((run['val_accuracy'][-1] > 0.8) == ('bias' in name) for name, run in runs.items())"],
    11: [
        "{words[i] for i in nearest} == set(kinds['place']) - {'farm'}",
        "right_digits.mean() > 0.99",
        "list(model.attend(example)[1].data[0].argmax(1)) == [5, 4, 3, 2, 1, 0]",
    ],
    12: ["np.allclose(by_python, by_kernel)", "nn.accuracy(nn.predict(layers, X), y) == 1"],
}


def read(number):
    return nbformat.read(refresh.NOTEBOOKS[number], as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def by_exercise(sources):
    return {re.findall(r'^check\("([\d.]+)"', source, re.M)[0]: source for source in sources}


def solutions(number):
    page = FOLDER / "solutions" / f"{refresh.NOTEBOOKS[number].stem}.md"
    return by_exercise(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def executed(number):
    """The notebook, run with more cells at its end: its claims, slips and solutions."""
    notebook = read(number)
    added = [("claim", f"print(bool({claim}))") for claim in CLAIMS.get(number, [])]
    for exercise, solution in solutions(number).items():
        for old, new in SLIPS[exercise]:
            assert old in solution, f"the solution to {exercise} no longer has {old!r}"
            added.append(("slip", solution.replace(old, new)))
        added.append(("solution", solution))
    for tag, source in added:
        notebook.cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": [tag]}))
    return refresh.run(notebook)


@each_notebook
def test_it_runs_and_marks_blanks_slips_and_solutions(number):
    notebook = executed(number)
    for cell in notebook.cells:
        warnings = [o.text for o in cell.get("outputs", []) if o.get("name") == "stderr"]
        assert not [text for text in warnings if "font cache" not in text], cell.source
    verdicts = {
        "exercise": r"Exercise [\d.]+ is waiting for you",
        "slip": r"✗ Exercise [\d.]+, not yet: \S",
        "solution": r"✓ Exercise [\d.]+ is right\.\n$",
        "claim": r"True\n$",
    }
    for tag, verdict in verdicts.items():
        for cell in tagged(notebook, tag):
            assert re.match(verdict, printed(cell)), f"{cell.source}\n{printed(cell)}"


@each_notebook
def test_each_exercise_has_a_check_a_solution_and_a_slip(number):
    asked = list(by_exercise(cell.source for cell in tagged(read(number), "exercise")))
    assert len(asked) >= 3
    for table in (checks.EXERCISES, solutions(number), SLIPS):
        assert [name for name in table if name.startswith(f"{number}.")] == asked


@each_notebook
def test_stored_outputs_are_whole_small_and_need_no_javascript(number):
    notebook, path = read(number), refresh.NOTEBOOKS[number]
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert sum(any(kind.startswith("image/") for kind in o.get("data", {})) for o in outputs) >= 3
    assert not re.search(r"<script|<iframe|it/s|site-packages| at 0x|<Axes", json.dumps(outputs))
    assert path.stat().st_size < 400_000
    assert tagged(notebook, "prediction")
    assert all(cell.outputs and cell.metadata.collapsed for cell in tagged(notebook, "prediction"))
    assert all("is waiting" in printed(cell) for cell in tagged(notebook, "exercise"))


def test_links_lead_to_files_and_the_index_has_every_notebook():
    pages = {path: path.read_text("utf-8") for path in FOLDER.glob("**/*.md")}
    for number, path in refresh.NOTEBOOKS.items():
        pages[path] = "\n".join(c.source for c in read(number).cells if c.cell_type == "markdown")
        assert f"({path.name})" in pages[FOLDER / "README.md"]
    for path, text in pages.items():
        for target in re.findall(r"\]\(([\w./-]+)\)", text):
            assert (path.parent / target).exists(), f"{path.name} links to {target}"


def test_an_error_in_an_answer_is_shown_with_its_line(capsys):
    def slope(f, x, h):
        return f(x) / (h - h)

    checks.check("1.2", slope)
    said = capsys.readouterr().out
    assert "ZeroDivisionError" in said and "return f(x) / (h - h)" in said


def test_an_ellipsis_in_an_index_is_not_a_blank(capsys):
    def gradient(probabilities, labels):
        probabilities[..., labels][0] = 0
        return probabilities

    checks.check("7.2", gradient)
    assert capsys.readouterr().out.startswith("✗")


def test_a_failed_refresh_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "broken.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 / 0")]), path)
    before = path.read_bytes()
    with pytest.raises(Exception, match="ZeroDivisionError"):
        refresh.refresh(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
