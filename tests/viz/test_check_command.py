"""`gradwire check` on a teacher's folder."""

import json

from homemade_engines import source_of

from gradwire.viz.cli.command_line import main

RIGHT = source_of("closures")
WRONG = source_of("dispatch", "b.gradient -= up", "b.gradient += up")


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [x]} for x in cells]})


def test_one_bad_submission_does_not_spoil_the_rest(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "class"
    submissions = {
        "a_exits.py": f"{RIGHT}\nprint('{{')\nopen('litter', 'w')\ninput()\nraise SystemExit(3)",
        "b_dies.py": f"import os\nos._exit(7)\n{RIGHT}",
        "c_broken.py": "class Value:\n    def __add__(self, other)\n",
        "d_empty.py": "",
        "e/nn.py": "from engine import Value",
        "e/engine.py": WRONG,
        "f/engine.py": "\ufeff" + RIGHT.replace("\n", "\r\n"),
        "g.ipynb": notebook("%matplotlib inline\nimport no_such_module", "ls -l ~", RIGHT),
    }
    for name, text in submissions.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(text.encode())
    assert main(["check", "class", "--json", "-o", "reports", "--timeout", "120"]) == 1
    exits, dies, broken, empty, wrong, windows, cells = json.loads(capsys.readouterr().out)
    assert [x["passed"] for x in (exits, windows, cells)] == [True] * 3
    assert "status 7" in dies["problem"]
    assert "line 2" in broken["problem"]
    assert "no class" in empty["problem"]
    (finding,) = wrong["findings"]
    assert (finding["kind"], finding["operation"]) == ("local", "sub")
    assert finding["source"] == WRONG.splitlines()[finding["line"] - 1].strip()
    assert len(list((tmp_path / "reports").iterdir())) == 7
    assert "<img" in (tmp_path / "reports" / "e-engine.html").read_text(encoding="utf-8")
    assert not list(tmp_path.rglob("litter"))


def test_a_package_a_missing_module_and_a_notebooks_cells(tmp_path, capsys):
    submissions = {
        "a/micrograd/__init__.py": "from .engine import Value",
        "a/micrograd/start.py": "ZERO = 0.0",
        "a/micrograd/engine.py": "from .start import ZERO\n" + RIGHT.replace("0.0", "ZERO"),
        "b.py": "import no_such_module\n" + RIGHT.replace("math.exp", "no_such_module.exp"),
        "c.ipynb": notebook("x = 1\ny = 2", WRONG),
        "d.ipynb": "[1]",
    }
    for name, text in submissions.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    main(["check", str(tmp_path), "--timeout", "120"])
    package, missing, cells, junk = capsys.readouterr().out.splitlines()[:4]
    assert "right (has no" in package
    assert "not checked: line 1 raised ModuleNotFoundError" in missing
    line = WRONG[: WRONG.index("b.gradient += up\n", WRONG.index('== "sub"'))].count("\n") + 1
    assert cells.endswith(f"cell 2, line {line}")
    assert "not a notebook" in junk


def test_a_hang_is_cut_short(tmp_path, capsys):
    (tmp_path / "slow.py").write_text("while True: pass")
    assert main(["check", str(tmp_path / "slow.py"), "--timeout", "1"]) == 1
    assert "did not finish in 1 s" in capsys.readouterr().out


def test_the_exit_status(tmp_path, capsys):
    for name in ("one.py", "two.py"):
        (tmp_path / name).write_text(RIGHT)
    assert main(["check", str(tmp_path), "--timeout", "120"]) == 0
    assert "2 of 2 right" in capsys.readouterr().out
    assert main(["check", str(tmp_path / "three.py")]) == 2
    assert "there is no file" in capsys.readouterr().err
