"""Worksheets, and the quiz on both kinds of page."""

import re
import subprocess

import pytest
from page_checks import ADD_MULTIPLY, AWKWARD, NEURON, firefox, show, type_in, visible, visit  # noqa: F401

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


def test_two_slips_that_give_one_number_are_both_named(show):
    _, said = answer(show(viz.worksheet(viz.formula("x*y; x=3 y=5"))), "∂f/∂x", "3")
    assert "may be" in said and "Multiply swaps" in said and "wire's value" in said


def test_right_working_after_a_slip_is_said_to_be_so(show):
    page = show(viz.worksheet(viz.formula(ADD_MULTIPLY)))
    answer(page, "q", "7")
    verdict, said = answer(page, "f", "-28")
    assert verdict == "follows" and "See q" in said
    answer(page, "q", "3")
    assert page.get_by_label("f", exact=True).get_attribute("data-verdict") == "wrong"


@pytest.mark.parametrize("key", ["Enter", "Tab"])
def test_a_tick_is_not_replaced_by_another_blanks_cross(show, key):
    page = show(viz.worksheet(viz.formula(ADD_MULTIPLY), "values"))
    answer(page, "f", "5")
    page.get_by_label("q", exact=True).fill("3")
    page.keyboard.press(key)
    assert page.get_attribute(".verdict", "data-verdict") == "right"


def test_the_hint_is_in_sight_on_a_tall_exercise(show):
    page = show(
        viz.worksheet(viz.formula("((a+b)*(c+d))*((g+h)*(i+j)); a=1 b=2 c=3 d=4 g=5 h=6 i=7 j=8")),
        height=400,
    )
    answer(page, "∂f/∂a", "1")
    hint = page.locator(".verdict").bounding_box()
    assert page.locator(".circuit").first.bounding_box()["height"] > 400
    assert 0 < hint["y"] < 400 - hint["height"]


@pytest.mark.parametrize("given", ["0.125", "123456", "0.00001234", "-12345.678"])
def test_givens_are_shown_exactly(given):
    key = viz.worksheet(viz.formula(f"w*x+b; w={given} x=8 b=1")).key.svg
    assert re.search(f">{given.replace('-', '−')}(.00)?<", key)


def test_entries_survive_a_reload_and_are_handed_in(show, tmp_path):
    sheet = viz.worksheet([viz.formula(ADD_MULTIPLY), viz.formula("x*y; x=2 y=3")], "values")
    page = show(sheet.save(tmp_path / "exam.html", key=False).read_text("utf-8"))
    assert answer(page, "q", "1,000")[0] == "wrong" and "thousands" in page.text_content(".verdict")
    assert answer(page, "q", "14/2")[0] == "entered"
    page.keyboard.type("-28")
    page.fill("#student", '=Zoë "Z", jr')
    page.reload()
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "in" / download.value.suggested_filename)
    (result,) = viz.grade(sheet, tmp_path / "in").results
    assert (result.student, result.exercise) == ('=Zoë "Z", jr', sheet.identifiers[0])
    assert [mark.verdict for mark in result.marks.values()] == ["wrong", "follows"]
    page.dblclick("#clear")
    page.reload()
    assert page.input_value("#student") == page.locator("input.blank").first.input_value() == ""


@pytest.mark.parametrize("make", [viz.worksheet, viz.walkthrough])
def test_a_quiz_on_matrices(show, make):
    X, W = Tensor([[1, 2], [3, -1]]), Tensor([[2, 0, 1], [-1, 3, 4]])
    Y = X @ W
    page = show(make(Y.sum()))
    if make is viz.walkthrough:
        page.click("#mode-quiz")
    assert answer(page, "Y[1,0]", "7")[0] == answer(page, "dW[1,2]", "1")[0] == "right"
    assert answer(page, "Y[0,2]", "7")[0] == "wrong"
    boxes = [page.get_by_label(x, exact=True).bounding_box() for x in ("Y[1,0]", "Y[0,2]")]
    assert boxes[0]["x"] < boxes[1]["x"] and boxes[0]["y"] > boxes[1]["y"]


def test_a_walkthroughs_quiz_marks_from_the_inputs_as_they_are_now(show):
    page = show("q=x/y; f=q*z; x=1 y=2 z=6")
    type_in(page, y=3, z=0.125)
    page.click("#mode-quiz")
    assert answer(page, "q", "0.33")[0] == answer(page, "∂f/∂q", "0.125")[0] == "right"
    type_in(page, x=24)
    assert answer(page, "q", "8")[0] == "right" and answer(page, "f", "0.96")[0] == "wrong"


def test_a_late_exercise_of_a_long_sheet_is_found_by_its_identifier(show):
    sheet = viz.worksheet(viz.exercises(25, seed=1, size=2))
    page = show(sheet)
    assert page.locator("article svg").count() < 25
    page.fill("#find", sheet.identifiers[-1].lower())
    page.press("#find", "Enter")
    page.locator("article").last.locator("input.blank").first.fill("77")
    page.reload()
    assert page.locator("article").last.locator("input.blank").first.input_value() == "77"


def test_each_browser_marks_a_worksheet(visit):
    page = visit(viz.worksheet(viz.formula("q=x/y; f=q*z; x=1 y=3 z=6")))
    entries = {"q": "0,33", "f": "1.98", "∂f/∂q": "5", "∂f/∂x": "5/3"}
    verdicts = [answer(page, name, entry)[0] for name, entry in entries.items()]
    assert verdicts == ["right", "right", "wrong", "follows"]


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
    assert page.locator("text.gw-name:visible").count() == 5
    page.get_by_text("Answers").click()
    assert page.locator("text:visible", has_text="−12.00").count() == 1


@pytest.mark.parametrize("suffix", [".html", ".svg", ".pdf", ".tex"])
def test_a_handout_holds_no_answer(tmp_path, program, suffix):
    sheet = viz.worksheet(viz.formula("q = x*y; f = q*q + x; x=1.37 y=5.93"))

    def answers(key):
        path = sheet.save(tmp_path / f"sheet{suffix}", key=key)
        text = pdf_text(program, path) if suffix == ".pdf" else path.read_text(encoding="utf-8")
        return {number for number in ("8.12", "67.37", "97.35", "22.26") if number in text}

    assert answers(False) == set()
    assert len(answers(True)) == len(answers("only")) == 4


def test_the_size_of_a_blank_gives_no_answer_away(tmp_path):
    sheet = viz.worksheet((Tensor([[1, -20]]) @ Tensor([[2, 0], [9, 0]])).sum())
    page = sheet.save(tmp_path / "exam.html", key=False).read_text("utf-8")
    widths = re.findall(r'\]","kind":"number","box":\[[^,]+,[^,]+,([^,]+)', page)
    assert len(widths) == 10 and len(set(widths)) == 1


def pdf_text(program, path):
    return subprocess.check_output([program("pdftotext"), path, "-"], text=True)


def test_each_student_gets_an_a4_page_and_the_keys_share_pages(tmp_path, program):
    path = viz.worksheet(viz.exercises(6, seed=3)).save(tmp_path / "class.pdf")
    pages = [
        re.findall(r"Exercise \d+(?:: answers)?", page)
        for page in pdf_text(program, path).split("\f")[:-1]
    ]
    assert pages[:6] == [[f"Exercise {n}"] for n in range(1, 7)]
    assert sorted(sum(pages[6:], [])) == [f"Exercise {n}: answers" for n in range(1, 7)]
    assert len(pages) <= 8
    sizes = subprocess.check_output([program("pdfinfo"), "-l", "99", path], text=True)
    assert len(set(re.findall(r"size: +(\d+)\S* x (\d+).*\(A4\)", sizes))) == 1
    assert sizes.count("(A4)") == len(pages)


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
        (ValueError, "1 to 1000", lambda: viz.worksheet([])),
        (ValueError, "needs a gate", lambda: viz.worksheet(x)),
        (ValueError, "up to 150", lambda: viz.worksheet(sum([x] * 500))),
        (ValueError, "numbers=False", lambda: viz.worksheet(Tensor([1.0] * 5).sum())),
        (ValueError, "no tensor", lambda: viz.worksheet(x * x, numbers=False)),
        (ValueError, "holds the key", lambda: viz.worksheet(x * x).save(tmp_path / "a.csv", False)),
        (TypeError, "Value", lambda: viz.worksheet("x*y")),
        (ValueError, '"only"', lambda: viz.worksheet(x * x).save(tmp_path / "a.pdf", key="no")),
        (ValueError, r"\.pdf", lambda: viz.worksheet(x * x).save(tmp_path / "a.docx")),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert list(tmp_path.iterdir()) == []
