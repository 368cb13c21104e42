"""A walkthrough as slides: frames, a PDF, a GIF, Beamer and PowerPoint."""

import io
import random
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from optional import needs
from page_checks import ADD_MULTIPLY, AWKWARD, FORKS, show  # noqa: F401
from picture_checks import faults
from PIL import Image, ImageSequence

from gradwire import nn, viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.layout.picture import Rect, Text, text_width
from gradwire.viz.paint.fonts import lettering, mathematics
from gradwire.viz.print.window import clipped

# ruff: noqa: F811

NUMBERS = {"gw-value", "gw-gradient", "gw-upstream", "gw-local"}


def shapes(path, kind):
    return list(ElementTree.parse(path).getroot().iterfind(f"{{*}}{kind}"))


def net():
    random.seed(0)
    return (nn.MLP(3, [4, 4, 1])([2.0, 3.0, -1.0]) - 1) ** 2


def tensor_program():
    rng = np.random.default_rng(0)
    h = Tensor(rng.normal(size=(3, 3)), "x")
    for layer in range(10):
        h = (h @ Tensor(rng.normal(size=(3, 3)), f"W{layer}") + 1).tanh()
    return h.sum()


def test_frames_are_numbered_and_share_one_layout(tmp_path):
    first = viz.walkthrough(viz.formula(ADD_MULTIPLY)).save(tmp_path / "step.svg")
    frames = sorted(tmp_path.iterdir())
    assert [path.name for path in frames] == [f"step-0{n}.svg" for n in range(1, 7)]
    assert first == frames[0]
    layouts = {
        (*(str(x.attrib) for x in shapes(path, "rect") if x.get("class") == "gw-gate"),)
        for path in frames
    }
    assert [len(gates) for gates in layouts] == [2]
    on_wires = [[x.text for x in shapes(path, "text") if x.get("data-of")] for path in frames]
    assert ["−12.00" in texts for texts in on_wires] == [False, False, True, True, True, True]
    assert [texts.count("−4.00") for texts in on_wires] == [1, 1, 1, 1, 2, 4]
    assert "prefers-color-scheme" not in first.read_text(encoding="utf-8")


@pytest.mark.parametrize("aspect", ["16:9", "4:3"])
@pytest.mark.parametrize("make", [lambda: viz.formula(FORKS), net, tensor_program])
def test_every_number_projects_at_20_px(make, aspect, tmp_path):
    walk = viz.walkthrough(make(), open=True)
    walk.save(tmp_path / "step.svg", aspect=aspect)
    frames = sorted(tmp_path.iterdir())
    assert len(frames) == len(walk.steps)
    for path in frames:
        root = ElementTree.parse(path).getroot()
        width, height = float(root.get("width")), float(root.get("height"))
        assert width / height == pytest.approx(16 / 9 if aspect == "16:9" else 4 / 3)
        texts = [x for x in root.iterfind("{*}text") if NUMBERS & {*x.get("class").split()}]
        assert any(x.get("data-of") for x in texts), path.name
        assert min(float(x.get("font-size")) for x in texts) * 1080 / height >= 20


@pytest.mark.parametrize("make", [lambda: viz.formula(FORKS), tensor_program])
def test_no_text_of_a_frame_leaves_it_or_lies_on_another(make, tmp_path, show):
    viz.walkthrough(make()).save(tmp_path / "step.svg")
    page = show("<!doctype html>")
    for path in sorted(tmp_path.glob("*.svg"))[::3]:
        page.set_content(path.read_text(encoding="utf-8"))
        found = faults(page)
        if make is tensor_program:  # its slides show a part, and wires leave through the frame
            found = [fault for fault in found if not fault.endswith("end in the air")]
        assert found == [], path.name


def test_a_gate_that_the_window_cuts_keeps_its_rim_and_loses_its_words():
    gate, words = Rect("gate", "g", 80, 0, 40, 40, 20), Text("delta", "w", "δ", 90, 20, 12)
    (rim,) = clipped([gate, words], (0, -10, 100, 50))
    assert rim.bounds == pytest.approx((80, 0, 100, 40))


def test_a_long_card_loses_no_line_while_there_is_room_beside_them(tmp_path, program):
    total = viz.formula("z = a*b + c*d + e*g; L = z^2; a=1 b=2 c=3 d=4 e=5 g=6")
    walk = viz.walkthrough(total, detail="names")
    (page,) = pages_of(walk.save(tmp_path / "a.pdf", steps=[len(walk.steps)]), program)
    assert "more" not in page and all(f"∂z/∂{name}" in page for name in "abcdeg")


def test_a_typeset_name_is_written_along_the_line_at_a_fork(tmp_path):
    path = viz.walkthrough(viz.formula(LOGISTIC)).save(tmp_path / "step.svg").parent
    names = [x for file in path.iterdir() for x in shapes(file, "path") if x.get("data-label")]
    routes = [x for x in names if "via" in x.get("data-label")]
    for route in routes:
        heights = [float(y) for y in re.findall(r"[\d.]+", route.get("d"))[1::2]]
        assert max(heights) - min(heights) < 30
    assert routes


def pages_of(path, program):
    text = subprocess.check_output([program("pdftotext"), "-layout", path, "-"]).decode()
    return ["".join(page.split()) for page in text.split("\f")[:-1]]


def test_a_pdf_has_a_page_for_each_step(tmp_path, program):
    walk = viz.walkthrough(viz.formula(ADD_MULTIPLY))
    pages = pages_of(walk.save(tmp_path / "steps.pdf"), program)
    assert len(pages) == 6
    assert "∂f/∂x=∂f/∂q·∂q/∂x=−4·1=−4" in pages[5] and "Adddistributes" in pages[5]
    some = pages_of(walk.save(tmp_path / "b.pdf", title="Lecture 2", steps=range(4, 7)), program)
    assert [("Lecture2" in page, f"{n}of6" in page) for n, page in enumerate(some, 4)] == [
        (True, True)
    ] * 3


def test_a_gif_has_a_frame_for_each_step(tmp_path):
    path = viz.walkthrough(viz.formula("x*x; x=3"), theme="dark").save(tmp_path / "steps.gif")
    with Image.open(path) as gif:
        assert (gif.n_frames, gif.info["loop"]) == (5, 0)
        assert max(gif.convert("RGB").getpixel((2, 2))) < 40


def test_a_gifs_card_keeps_its_colour(tmp_path):
    path = viz.walkthrough(viz.formula("x*y + x; x=3, y=2")).save(tmp_path / "steps.gif")
    with Image.open(path) as gif:
        for frame in ImageSequence.Iterator(gif):
            commonest = sorted(frame.convert("RGB").getcolors(), reverse=True)[:2]
            assert {colour for _, colour in commonest} == {(255, 255, 255), (0xF5, 0xF7, 0xFA)}


def awkward():
    labels = [*AWKWARD, "50% & #1_{a}^~\\", "重み", viz.tex(r"w^{(1)}_{12}")]
    return sum(Value(1.0, label) for label in labels)


def test_labels_stay_text_in_frames(tmp_path):
    first = viz.walkthrough(sum(Value(1.0, x) for x in AWKWARD)).save(tmp_path / "step.svg")
    assert set(AWKWARD) <= {text.text for text in shapes(first, "text")}


def compiled(path, program):
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", path.name]
    done = subprocess.run(command, cwd=path.parent, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]
    assert b"Overfull" not in done.stdout
    return pages_of(path.with_suffix(".pdf"), program)


def test_beamer_compiles_with_awkward_labels(tmp_path, program):
    walk = viz.walkthrough(awkward())
    last = len(walk.steps)
    path = walk.save(tmp_path / "talk.tex", title="100% $&_{^}\\ #1", steps=[1, 2, last])
    assert path.read_text(encoding="utf-8").startswith(r"\documentclass[aspectratio=169]{beamer}")
    pages = compiled(path, program)
    assert len(pages) == 3
    assert "100%" in pages[0] and "Adddistributes" in pages[2]


def test_a_formula_of_awkward_labels_heads_a_beamer_frame(tmp_path, program):
    walk = viz.walkthrough(Value(1e-7, "50% & #1_^") * Value(2.0, "$a\\") + Value(1.0, "~"))
    path = walk.save(tmp_path / "talk.tex", steps=[len(walk.steps)], aspect="4:3")
    assert r"\times}10^" not in path.read_text(encoding="utf-8").partition(r"\parbox")[0]
    (page,) = compiled(path, program)
    assert page.count("50%&#1") >= 3


LOGISTIC = (
    r"data x, y; z = w*x + b; \hat{y} = σ(z); L = -(y*log(\hat{y}) + (1-y)*log(1-\hat{y})); "
    "w=0.5 x=2 b=-0.25 y=1"
)


@pytest.mark.parametrize(
    ("make", "aspect"),
    [(lambda: viz.formula(LOGISTIC), "16:9"), (tensor_program, "4:3"), (net, "16:9")],
)
def test_beamers_numbers_project_at_20_px(make, aspect, tmp_path, program):
    walk = viz.walkthrough(make())
    longest = sorted(range(len(walk.steps)), key=lambda at: len(walk.steps[at].text))[-3:]
    path = walk.save(tmp_path / "talk.tex", aspect=aspect, steps=[at + 1 for at in longest])
    compiled(path, program)
    command = [program("pdftohtml"), "-xml", "-stdout", "-zoom", "3", path.with_suffix(".pdf")]
    pages = ElementTree.fromstring(subprocess.check_output(command))
    sizes = {font.get("id"): float(font.get("size")) for font in pages.iter("fontspec")}
    numbers = [x for x in pages.iter("text") if re.search(r"\d\.?\d\d", "".join(x.itertext()))]
    least = min(sizes[x.get("font")] for x in numbers) + 0.5  # pdftohtml rounds sizes
    assert least * 1080 / float(pages.find("page").get("height")) >= 20


def test_beamer_has_the_wires_colours_and_a_typeset_heading(tmp_path):
    source = viz.walkthrough(viz.formula(LOGISTIC), detail="names").save(tmp_path / "a.tex")
    source = source.read_text(encoding="utf-8")
    assert r"\textcolor{gw-upstream}{-0.32}" in source or r"{gw-upstream}{(-0.32)}" in source
    assert r"\textcolor{gw-gradient}{-0.64}" in source
    titles = re.findall(r"\\frametitle.*", source)
    assert len(titles) == 8 and all(r"\sigma" in x and r"w \cdot x" in x for x in titles)


def test_a_card_is_large_where_a_wide_circuit_leaves_room(tmp_path):
    viz.walkthrough(viz.formula(LOGISTIC)).save(tmp_path / "step.svg")
    for path in tmp_path.iterdir():
        card = [x for x in shapes(path, "text") if not x.get("data-of")]
        assert min(float(x.get("font-size")) for x in card) >= 17, path.name


@pytest.mark.parametrize(
    "latex", [r"\hat{y}", "w^{(1)}_{12}", "W_{hh}", r"\delta^{[2]}", "x_i", "b^{(1)}/w^{(1)}_{12}"]
)
def test_a_typeset_name_has_the_room_that_it_takes(latex):
    assert text_width(viz.tex(latex), 1) == pytest.approx(mathematics(latex)[1], abs=0.3)


def test_a_typeset_letter_is_the_size_of_a_plain_one():
    typeset, plain = mathematics("y")[0].get_extents(), lettering("y")[0].get_extents()
    assert typeset.size == pytest.approx(plain.size, rel=0.03)


def test_powerpoint_keeps_simple_maths_as_text(tmp_path):
    pptx = needs("pptx")
    walk = viz.walkthrough(viz.formula(LOGISTIC), detail="names")
    for slide in pptx.Presentation(walk.save(tmp_path / "a.pptx", steps=[7])).slides:
        assert any("∂L/∂z = ∂L/∂ŷ · ∂ŷ/∂z" in shape.text_frame.text for shape in slide.shapes)
        assert len({shape.shape_id for shape in slide.shapes}) == len(slide.shapes)


def test_tikz_compiles_alone_and_as_input(tmp_path, program):
    path = viz.draw(awkward()).save(tmp_path / "figure.tex")
    source = path.read_text(encoding="utf-8")
    assert "gw gate/.style" in source and "$w^{(1)}_{12}$" in source
    (alone,) = compiled(path, program)
    assert "50%&#1" in alone
    viz.draw(viz.formula(FORKS), theme="dark", direction="TB").save(tmp_path / "other.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{tikz,amsmath,amssymb}\begin{document}Before\par"
        r"\noindent\input{figure}\par\noindent\input{other}\par\noindent\input{figure}\par After"
        r"\end{document}"
    )
    text = "".join(compiled(tmp_path / "paper.tex", program))
    assert text.startswith("Before") and "After" in text and text.count("50%&#1") == 2


def test_powerpoint_has_native_shapes_a_title_and_notes(tmp_path, program):
    pptx = needs("pptx")
    walk = viz.walkthrough(viz.formula(ADD_MULTIPLY))
    path = walk.save(tmp_path / "talk.pptx", title="<A & B>")
    deck = pptx.Presentation(path)
    assert deck.slide_width / deck.slide_height == pytest.approx(16 / 9)
    assert [slide.shapes.title.text for slide in deck.slides] == ["<A & B>"] * 6
    last = deck.slides[5]
    assert "Add distributes" in last.notes_slide.notes_text_frame.text
    assert "−12.00" in [shape.text_frame.text for shape in last.shapes]
    assert not any(shape.shape_type == 13 for shape in last.shapes)  # no picture
    viz.draw(awkward()).save(tmp_path / "figure.pptx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = [program("soffice"), profile, "--headless", "--convert-to", "pdf"]
    subprocess.run([*convert, path, "figure.pptx"], cwd=tmp_path, check=True, capture_output=True)
    pages = pages_of(tmp_path / "talk.pdf", program)
    assert len(pages) == 6 and "∂f/∂x=∂f/∂q·∂q/∂x=−4·1=−4" in pages[5]
    assert "50%&#1_{a}^~\\" in pages_of(tmp_path / "figure.pdf", program)[0]


def test_a_tex_label_is_typeset_and_a_plain_one_is_not(tmp_path):
    diagram = viz.draw(Value(2.0, viz.tex(r"\hat{y}")) * Value(3.0, r"\hat{y}"))
    path = diagram.save(tmp_path / "a.svg")
    assert [x.get("data-label") for x in shapes(path, "path") if x.get("data-label")] == ["ŷ"]
    assert r"\hat{y}" in [x.text for x in shapes(path, "text")]
    for suffix in ("png", "pdf", "pptx"):
        assert diagram.save(tmp_path / f"a.{suffix}").stat().st_size > 1_000
    with pytest.raises(ValueError, match=r"cannot be typeset.*nonsense"):
        viz.draw(-Value(2.0, viz.tex(r"\nonsense"))).save(tmp_path / "b.svg")


def test_a_notebooks_png_is_on_white():
    png, _ = viz.worksheet(viz.formula(LOGISTIC), detail="names")._repr_png_()
    colours = Image.open(io.BytesIO(png)).convert("RGB").getcolors()
    assert max(colours)[1] == (255, 255, 255)


def test_the_pages_card_sets_the_scripts_of_a_typeset_name(show):
    product = Value(2.0, viz.tex("W_{hh}^{(1)}")) * Value(3.0, "W_xh")
    page = show(viz.walkthrough(product).html)
    page.wait_for_selector("main.ready")
    page.keyboard.press("End")
    scripts = page.locator(".line .scripts").all()
    assert {tuple(x.locator("span").all_text_contents()) for x in scripts} == {("(1)", "hh")}
    above, below = (x.bounding_box() for x in scripts[0].locator("span").all())
    assert above["x"] == below["x"] and above["y"] < below["y"]
    assert [page.locator(f"{at} .scripts").count() for at in ("#home", "#inputs")] == [1, 1]
    assert "∂W_xh" in page.locator(".lines").text_content()


def test_bad_options_name_the_remedy(tmp_path):
    x = Value(2.0)
    walk, long = viz.walkthrough(x * x), viz.walkthrough(sum([x] * 170), open=True)
    for error, words, call in [
        (ValueError, r"\.html, \.svg", lambda: walk.save(tmp_path / "a.mp4")),
        (ValueError, "4:3", lambda: walk.save(tmp_path / "a.pdf", aspect="wide")),
        (ValueError, "from 1 to 5", lambda: walk.save(tmp_path / "a.pdf", steps=range(5))),
        (ValueError, "from 1 to 5", lambda: walk.save(tmp_path / "a.pdf", steps=range(1, 10**12))),
        (ValueError, "from 1 to 5", lambda: walk.save(tmp_path / "a.pdf", steps="2-4")),
        (ValueError, r"steps=range", lambda: long.save(tmp_path / "a.gif")),
        (OSError, "no folder", lambda: walk.save(tmp_path / "no" / "a.svg")),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert list(tmp_path.iterdir()) == []
