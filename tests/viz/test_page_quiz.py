"""Worksheets, and the quiz on both kinds of page."""

import re
import subprocess

import pytest
from page_checks import ADD_MULTIPLY, AWKWARD, NEURON, show, type_in, visible  # noqa: F401

from gradwire import viz
from gradwire.autograd import Tensor, Value

# ruff: noqa: F811

FORKED = "q = x*y; r = q + x; s = r*x; f = 7*s; x=3 y=5"


def answer(page, name, entry):
    field = page.locator(f'input.blank[aria-label="{name}"]')
    field.fill(entry)
    field.press("Enter")
    return field.get_attribute("data-verdict"), page.text_content(".verdict")


def test_the_usual_slips_are_named(show):
    page = show(viz.worksheet(viz.formula(FORKED)))
    # ∂f/∂q is 21, and x's three branches carry 105, 21 and 126.
    for name, entry, words in [
        ("∂f/∂y", "-63", "sign is wrong"),
        ("∂f/∂y", "3", "local derivative alone"),
        ("∂f/∂y", "21", "upstream gradient unchanged"),
        ("∂f/∂y", "105", "Multiply swaps"),
        ("∂f/∂y", "24", "does not add"),
        ("∂f/∂y", "5", "wire's value"),
        ("∂f/∂y", "62.9", "Not yet"),
        ("∂f/∂y", "sixty", "type one number"),
        ("∂f/∂x", "105", "one branch of the fork"),
        ("∂f/∂x", "231", "branch of the fork is missing"),
        ("∂f/∂x via q", "5", "local derivative alone"),
        ("q", "-15", "sign is wrong"),
    ]:
        verdict, said = answer(page, name, entry)
        assert verdict == "wrong" and words in said, (name, entry, said)
    assert answer(page, "∂f/∂x", "252")[0] == answer(page, "∂f/∂y", "126/2")[0] == "right"


def test_rounded_working_is_accepted_but_not_a_wrong_zero(show):
    page = show(viz.worksheet(viz.formula(NEURON), "gradients"))
    for entry, verdict in [("-0.59", "right"), ("−0,6", "right"), ("-0.62", "wrong")]:
        assert answer(page, "∂f/∂x1", entry)[0] == verdict
    page = show(viz.worksheet(viz.formula("σ(x); x=7"), "gradients"))
    for entry, verdict in [("0", "wrong"), ("-0.0009", "wrong"), ("9e-4", "right")]:
        assert answer(page, "∂f/∂x", entry)[0] == verdict


def test_the_keyboard_alone_completes_a_walkthroughs_quiz_for_new_inputs(show):
    page = show(ADD_MULTIPLY)
    type_in(page, z=2)
    page.press("#mode-quiz", "Enter")
    assert [text for _, text in visible(page, "gradient")] == ["1.00"]
    page.keyboard.type("3\n6\n")
    page.click("#mode-step")
    page.click("#mode-quiz")
    assert page.text_content("#score") == "2 of 6 right"
    for name, entry in {"q": "2", "z": "3", "x": "2"}.items():
        answer(page, f"∂f/∂{name}", entry)
    page.click("#hint")
    assert "∂f/∂y = ∂f/∂q · ∂q/∂y = 2 · 1 = 2" in page.text_content("#working")
    assert answer(page, "∂f/∂y", "2") == ("right", "Every blank is right.")


@pytest.mark.parametrize("blanks, count", [("values", 2), ("gradients", 4), ("both", 6)])
def test_blanks_and_answers(show, blanks, count):
    page = show(viz.worksheet(viz.formula(ADD_MULTIPLY), blanks))
    assert page.locator("input.blank").count() == count
    assert page.locator("text:visible", has_text="−12.00").count() == (blanks == "gradients")
    assert page.locator("text.name:visible").count() == 5
    page.get_by_text("Answers").click()
    assert page.locator("text:visible", has_text="−12.00").count() == 1


@pytest.mark.parametrize("suffix", [".html", ".svg", ".pdf"])
def test_a_handout_holds_no_answer(tmp_path, program, suffix):
    sheet = viz.worksheet(viz.formula("q = x*y; f = q*q + x; x=1.37 y=5.93"))

    def answers(key):
        path = sheet.save(tmp_path / f"sheet{suffix}", key=key)
        text = pdf_text(program, path) if suffix == ".pdf" else path.read_text(encoding="utf-8")
        return {number for number in ("8.12", "67.37", "97.35", "22.26") if number in text}

    assert answers(False) == set()
    assert len(answers(True)) == len(answers("only")) == 4


def pdf_text(program, path):
    return subprocess.check_output([program("pdftotext"), path, "-"], text=True)


def test_each_student_gets_an_a4_page_and_the_keys_share_pages(tmp_path, program):
    path = viz.worksheet(viz.exercises(6, seed=3)).save(tmp_path / "class.pdf")
    pages = [
        re.findall(r"Exercise \d.*", page) for page in pdf_text(program, path).split("\f")[:-1]
    ]
    assert pages[:6] == [[f"Exercise {n}"] for n in range(1, 7)]
    assert sum(pages[6:], []) == [f"Exercise {n}: answers" for n in range(1, 7)]
    assert len(pages) <= 9
    assert "(A4)" in subprocess.check_output([program("pdfinfo"), path], text=True)


def test_labels_stay_text_on_paper(tmp_path, program):
    labels = AWKWARD[:-1]  # the last needs a font that may not be installed
    sheet = viz.worksheet(sum(Value(1.0, label) for label in labels))
    text = pdf_text(program, sheet.save(tmp_path / "sheet.pdf"))
    assert all(label in text for label in labels)


def test_the_key_is_a_picture_and_names_come_from_variables():
    width, height = Value(3.0), Value(7.0)
    area = width * height
    key = viz.worksheet(area).key.svg
    assert all(f">{text}<" in key for text in ("area", "width", "21.00"))


def test_bad_input_names_the_remedy(tmp_path):
    x = Value(2.0)
    for error, words, call in [
        (ValueError, '"values", "gradients" or "both"', lambda: viz.worksheet(x * x, "all")),
        (ValueError, "1 to 200", lambda: viz.worksheet([])),
        (ValueError, "needs a gate", lambda: viz.worksheet(x)),
        (ValueError, "up to 150", lambda: viz.worksheet(sum([x] * 500))),
        (TypeError, "from Values", lambda: viz.worksheet(Tensor([1.0, 2.0]).sum())),
        (TypeError, "Value", lambda: viz.worksheet("x*y")),
        (ValueError, '"only"', lambda: viz.worksheet(x * x).save(tmp_path / "a.pdf", key="no")),
        (ValueError, r"\.pdf", lambda: viz.worksheet(x * x).save(tmp_path / "a.docx")),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert list(tmp_path.iterdir()) == []
