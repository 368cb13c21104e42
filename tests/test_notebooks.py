"""The course: each notebook runs by itself from the wheel, and shows what it claims."""

import itertools
import json
import re
import shutil
import subprocess
import zipfile

import nbformat
import pytest
from coursework import FOLDER, each_notebook, read, refresh, solutions, tagged
from optional import needs

# What the prose says of a training run, in terms of the notebook's variables at its end.
CLAIMS = {
    3: ["math.isnan(ag.gradients(1 / (1 + ag.exp(-far)), [far])[0])"],
    4: ["viz.check_engine(Scalar).passed"],
    5: [
        "runs['neuron, AND'][-1] < 0.1 and abs(runs['neuron, XOR'][-1] - 1) < 0.01",
        "xor_losses[-1] < 0.001 and right_side.mean() > 0.95",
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
    13: ["healthy[-1] < 0.1 and 0.55 < min(floored) < 0.6 and flat[-1] > 0.5"],
    14: [
        "abs(by_key + by_value - by_nudging) < 1e-5",
        "np.isclose(by_python, by_kernel) and not kernel.doubt",
        "runs['words kept aside'][-1] < 2.4",
        "sum(word not in words for word in made_up) > 15",
    ],
}


@pytest.fixture(scope="module")
def wheel(program, tmp_path_factory):
    """Built from a copy, which leaves no build folder in the checkout."""
    place = tmp_path_factory.mktemp("wheel")
    others = shutil.ignore_patterns(
        ".*", "build", "dist", "*.egg-info", "notebooks", "docs", "tests"
    )
    shutil.copytree(FOLDER.parent, place / "source", ignore=others)
    subprocess.run(
        [program("uv"), "build", "-q", "--wheel", "-o", place, place / "source"], check=True
    )
    return next(place.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.parent / "installed")
    return str(wheel.parent / "installed")


def code_cell(source, tag):
    return nbformat.v4.new_code_cell(source, metadata={"tags": [tag]})


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def shown(cell):
    return [output.get("text") or output.data for output in cell.outputs]


@each_notebook
def test_it_runs_alone_and_each_cell_gives_the_same_again(number, installed):
    """After the last cell come the claims and solutions, and then the cells again, backwards."""
    if number == 13:
        needs("torch")
    notebook = read(number)
    others = tagged(notebook, "exercise") + tagged(notebook, "live")
    first = [cell for cell in notebook.cells if cell.cell_type == "code" and cell not in others]
    again = [code_cell(cell.source, "again") for cell in first]
    from_wheel = (
        f"all(module.__file__.startswith({installed!r}) for name, module"
        " in __import__('sys').modules.items() if name.startswith('gradwire.'))"
    )
    claims = [*CLAIMS.get(number, []), from_wheel]
    notebook.cells += [code_cell(f"print(bool({claim}))", "claim") for claim in claims]
    notebook.cells += [code_cell(source, "solution") for source in solutions(number).values()]
    notebook.cells += reversed(again)
    refresh.run(notebook, PYTHONPATH=installed)

    for cell in notebook.cells:
        warnings = [o.text for o in cell.get("outputs", []) if o.get("name") == "stderr"]
        assert not [text for text in warnings if "font cache" not in text], cell.source
    verdicts = {
        "exercise": r"Exercise [\d.]+ is waiting for you",
        "solution": r"✓ Exercise [\d.]+ is right\.\n$",
        "claim": r"True\n$",
    }
    for tag, verdict in verdicts.items():
        for cell in tagged(notebook, tag):
            assert re.match(verdict, printed(cell)), f"{cell.source}\n{printed(cell)}"
    changed = [one.source for one, two in zip(first[1:], again[1:]) if shown(one) != shown(two)]
    assert not changed


@pytest.mark.parametrize("number", [12, 14])
def test_an_old_llvmlite_skips_the_compiled_cells_and_says_why(number, tmp_path):
    (tmp_path / "llvmlite.py").write_text('__version__ = "0.44.0"')
    notebook = read(number)
    notebook.cells.append(code_cell(solutions(number)[f"{number}.3"], "solution"))
    refresh.run(notebook, PYTHONPATH=str(tmp_path))
    skipped = [cell for cell in notebook.cells if "has_compiler()" in cell.source]
    assert len(skipped) == 3
    for cell in [*skipped, notebook.cells[-1]]:
        assert "pip install --upgrade" in printed(cell) and "✗" not in printed(cell)
    assert all("is waiting" in printed(cell) for cell in tagged(notebook, "exercise"))


@each_notebook
def test_no_cell_compiles_without_asking_first(number):
    code = [cell.source for cell in read(number).cells if cell.cell_type == "code"]
    for source in [*code, *solutions(number).values()]:
        assert "has_compiler()" in source or not re.search(r"\bjit\b", source)


def test_the_set_up_cell_names_the_wheel_that_is_built(wheel):
    assert f"%pip install {wheel.name}" in (FOLDER / "README.md").read_text("utf-8")


@each_notebook
def test_stored_outputs_are_whole_small_and_need_no_javascript(number):
    notebook, path = read(number), refresh.NOTEBOOKS[number]
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert sum("image/" in json.dumps(output) for output in outputs) >= 3
    assert not re.search(r"<script|<iframe|it/s|site-packages| at 0x|<Axes", json.dumps(outputs))
    assert "without the compiler" not in "".join(map(printed, code))
    assert path.stat().st_size < 300_000
    assert all("is waiting" in printed(cell) for cell in tagged(notebook, "exercise"))


@each_notebook
def test_a_prediction_keeps_its_answer_out_of_sight(number):
    notebook = read(number)
    predictions = tagged(notebook, "prediction")
    assert predictions
    for cell, following in itertools.pairwise(notebook.cells):
        if "**Predict.**" in cell.source:
            assert following in predictions
        if cell in predictions:
            cover, *answer = shown(cell)
            assert cell.metadata.collapsed and answer and cover == {"text/plain": refresh.COVER}
            assert following in predictions or following.source.startswith("<details>")


def test_links_lead_to_files_and_the_index_has_every_notebook():
    pages = {path: path.read_text("utf-8") for path in FOLDER.glob("**/*.md")}
    for number, path in refresh.NOTEBOOKS.items():
        pages[path] = "\n".join(c.source for c in read(number).cells if c.cell_type == "markdown")
        assert f"({path.name})" in pages[FOLDER / "README.md"]
    for path, text in pages.items():
        for target in re.findall(r"\]\(([\w./-]+)\)", text):
            assert (path.parent / target).exists(), f"{path.name} links to {target}"


def test_a_failed_refresh_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "broken.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 / 0")]), path)
    before = path.read_bytes()
    with pytest.raises(Exception, match="ZeroDivisionError"):
        refresh.refresh(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
