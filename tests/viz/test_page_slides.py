"""A walkthrough as files: frames, a PDF and a GIF."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from page_checks import ADD_MULTIPLY, AWKWARD, FORKS, show  # noqa: F401
from picture_checks import faults
from PIL import Image, ImageSequence

from gradwire import autograd as ag
from gradwire import viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.page import views

# ruff: noqa: F811


def shapes(path, kind):
    return list(ElementTree.parse(path).getroot().iterfind(f"{{*}}{kind}"))


def test_frames_are_numbered_and_share_one_layout(tmp_path):
    first = viz.walkthrough(viz.formula(ADD_MULTIPLY)).save(tmp_path / "step.svg")
    frames = sorted(tmp_path.iterdir())
    assert [path.name for path in frames] == [f"step-0{n}.svg" for n in range(1, 7)]
    assert first == frames[0]
    layouts = {
        (
            ElementTree.parse(path).getroot().get("viewBox"),
            *(str(x.attrib) for x in shapes(path, "rect") if x.get("class") in ("gate", "box")),
        )
        for path in frames
    }
    assert len(layouts) == 1
    on_wires = [[x.text for x in shapes(path, "text") if x.get("data-of")] for path in frames]
    assert ["−12.00" in texts for texts in on_wires] == [False, False, True, True, True, True]
    assert [texts.count("−4.00") for texts in on_wires] == [1, 1, 1, 1, 2, 4]


def test_no_text_of_a_frame_leaves_it_or_lies_on_another(tmp_path, show):
    viz.walkthrough(viz.formula(FORKS)).save(tmp_path / "step.svg")
    page = show("<!doctype html>")
    for path in sorted(tmp_path.glob("*.svg")):
        page.set_content(path.read_text(encoding="utf-8"))
        assert faults(page) == [], path.name


def test_a_pdf_has_a_page_for_each_step(tmp_path, program):
    path = viz.walkthrough(viz.formula(ADD_MULTIPLY)).save(tmp_path / "steps.pdf")
    text = subprocess.check_output([program("pdftotext"), "-layout", path, "-"], text=True)
    pages = ["".join(page.split()) for page in text.split("\f")[:-1]]
    assert len(pages) == 6
    assert "∂f/∂x=∂f/∂q·∂q/∂x=−4·1=−4" in pages[5] and "Adddistributes" in pages[5]


def test_a_gif_has_a_frame_for_each_step(tmp_path):
    path = viz.walkthrough(viz.formula("x*x; x=3"), theme="dark").save(tmp_path / "steps.gif")
    with Image.open(path) as gif:
        assert (gif.n_frames, gif.info["loop"]) == (5, 0)
        assert max(gif.convert("RGB").getpixel((2, 2))) < 40


def test_a_gifs_card_keeps_its_colour(tmp_path):
    path = viz.walkthrough(viz.formula("x*y + x; x=3, y=2")).save(tmp_path / "steps.gif")
    with Image.open(path) as gif:
        corner = gif.width - 70, gif.height - 70
        colours = {frame.convert("RGB").getpixel(corner) for frame in ImageSequence.Iterator(gif)}
    assert colours == {(0xF5, 0xF7, 0xFA)}


def test_labels_stay_text_in_frames(tmp_path):
    first = viz.walkthrough(sum(Value(1.0, x) for x in AWKWARD)).save(tmp_path / "step.svg")
    assert set(AWKWARD) <= {text.text for text in shapes(first, "text")}


def test_the_same_program_gives_the_same_page():
    code = (
        "import hashlib, random; from gradwire import nn, viz; random.seed(0);"
        "html = viz.walkthrough(nn.MLP(2, [2, 1])([1.0, 2.0])).html;"
        "print(hashlib.sha256(html.encode()).hexdigest())"
    )
    runs = [{**os.environ, "PYTHONHASHSEED": seed} for seed in "12"]
    assert len({subprocess.check_output([sys.executable, "-c", code], env=x) for x in runs}) == 1


def test_no_grad_is_touched_and_depth_is_no_limit():
    y = x = Value(1.0)
    for _ in range(1_500):
        y = y * 1.001
    assert '"live":{' in viz.walkthrough(y).html
    assert x.grad == y.grad == 0.0


def test_bad_input_names_the_remedy(tmp_path, monkeypatch):
    x = Value(2.0)
    with ag.no_grad():
        unrecorded = x * x
    long = viz.walkthrough(sum([x] * 150))
    monkeypatch.setattr(views, "MOST_WIRES", 1_000)
    for error, words, call in [
        (TypeError, "Value", lambda: viz.walkthrough(3.0)),
        (TypeError, "pick one", lambda: viz.walkthrough([x, x])),
        (ValueError, "no_grad", lambda: viz.walkthrough(unrecorded)),
        (ValueError, "upstream=", lambda: viz.walkthrough(Tensor([1.0, 2.0]) * 2)),
        (ValueError, "precision", lambda: viz.walkthrough(x * x, precision="2")),
        (ValueError, "theme", lambda: viz.walkthrough(x * x, theme="blue")),
        (ValueError, "no group", lambda: viz.walkthrough(x * x, open="layer 9")),
        (ValueError, "one example", lambda: viz.walkthrough(sum([x] * 1_000))),
        (ValueError, r"\.html, \.pdf", lambda: long.save(tmp_path / "a.mp4")),
        (ValueError, r"save the page as \.html", lambda: long.save(tmp_path / "a.gif")),
        (OSError, "no folder", lambda: viz.walkthrough(x * x).save(tmp_path / "no" / "a.svg")),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert list(tmp_path.iterdir()) == []


def test_plain_arrays_keep_the_names_of_their_variables():
    data, W = Tensor([[1.0, 2.0]]).data, Tensor([[3.0], [4.0]])
    assert viz.walkthrough((data @ W).sum()).title == "f = sum(data · W)"
