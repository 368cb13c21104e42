"""The course's checks refuse wrong answers for the right reason, and accept unusual right ones."""

import doctest
import importlib
import math

import numpy as np
import pytest
from course_answers import MICROGRAD_STYLE, RIGHT, WRONG
from coursework import by_exercise, each_notebook, read, solutions, tagged
from optional import needs

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.course import check, has_compiler
from gradwire.course.answers import EXERCISES

ENGINE = [
    c.source for c in read(4).cells if c.source.startswith(("class Scalar", "def inputs_first("))
]


@pytest.fixture
def run(tmp_path, capsys):
    """Runs an answer as a cell would, and gives what `check` printed and returned."""

    def run(exercise, source):
        results = []
        names = {"ag": ag, "nn": nn, "np": np, "math": math, "Value": ag.Value}
        names["check"] = lambda *answers: results.append(check(*answers))
        names["has_compiler"] = has_compiler
        if exercise.startswith("13."):
            names["F"] = needs("torch").nn.functional
        path = tmp_path / "cell.py"
        path.write_text("\n".join([*ENGINE, source]), "utf-8")
        exec(compile(path.read_text("utf-8"), str(path), "exec"), names)
        return capsys.readouterr().out, results[0]

    return run


def edited(exercise, old, new):
    solution = solutions(int(exercise.split(".")[0]))[exercise]
    assert old in solution, f"the solution to {exercise} no longer has {old!r}"
    return solution.replace(old, new)


def cases(table):
    rows = [(exercise, i, row) for exercise in table for i, row in enumerate(table[exercise])]
    return [pytest.param(exercise, *row, id=f"{exercise}-{i}") for exercise, i, row in rows]


@pytest.mark.parametrize("exercise, old, new, words", cases(WRONG))
def test_a_wrong_answer_is_refused_with_a_hint_that_fits(run, exercise, old, new, words):
    said, _ = run(exercise, edited(exercise, old, new))
    assert said.startswith(f"✗ Exercise {exercise}, not yet: ") and words in said


@pytest.mark.parametrize("exercise, old, new", cases(RIGHT))
def test_an_unusual_right_answer_is_accepted(run, exercise, old, new):
    assert run(exercise, edited(exercise, old, new))[0] == f"✓ Exercise {exercise} is right.\n"


@each_notebook
def test_each_exercise_has_a_check_a_solution_and_other_answers(number):
    asked = list(by_exercise(cell.source for cell in tagged(read(number), "exercise")))
    assert len(asked) >= 3
    for table in (EXERCISES, solutions(number), WRONG, RIGHT):
        assert [name for name in table if name.startswith(f"{number}.")] == asked


def test_a_students_engine_is_drawn_whether_right_or_wrong(run):
    _, picture = run("4.3", MICROGRAD_STYLE)
    assert isinstance(picture, viz.Diagram) and "wrong .grad" not in picture.svg
    said, picture = run("4.3", MICROGRAD_STYLE.replace("self.grad += out", "self.grad = out"))
    assert "__add__ overwrites a gradient" in said and "self.grad = out.grad" in said
    assert "wrong .grad" in picture.svg


def test_a_blank_is_found_beside_a_comment_at_the_margin_in_a_dataclass(run):
    said, picture = run("4.3", MICROGRAD_STYLE.replace("out.send = send", "out.send = ..."))
    assert "is waiting" in said and picture is None


def test_an_ellipsis_in_an_index_is_not_a_blank(run):
    said, _ = run("7.2", 'def f(p, labels):\n    return p[..., labels]\ncheck("7.2", f)')
    assert said.startswith("✗")


def test_a_result_that_the_check_cannot_use_is_named(run):
    said, _ = run("11.1", 'def pairs(words, window):\n    return 7\ncheck("11.1", pairs)')
    assert "`pairs` returned 7" in said


def test_a_mistyped_call_of_check_says_how_to_mend_it():
    with pytest.raises(ValueError, match="as text"):
        check(1.2, abs)
    with pytest.raises(TypeError, match="has 3 to check, but got 2"):
        check("1.1", 1, 2)


@pytest.mark.parametrize("name", ["check", "has_compiler"])
def test_examples(name):
    result = doctest.testmod(importlib.import_module(f"gradwire.course.{name}"))
    assert result.attempted and not result.failed
