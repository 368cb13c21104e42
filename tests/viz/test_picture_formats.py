"""Files, notebooks, matplotlib and micrograd's draw_dot."""

import base64
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import graphviz
import pytest
from matplotlib.figure import Figure
from optional import needs
from picture_cases import GALLERY, LABELS
from PIL import Image

from gradwire import nn, viz
from gradwire.autograd import Value
from gradwire.viz.paint.theme import INKS

SVG = "{http://www.w3.org/2000/svg}"


def words_in(svg):
    return {text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")}


def labelled(labels=LABELS):
    return sum(Value(1.0, label) for label in labels)


def test_the_svg_stands_alone_and_speaks_to_screen_readers():
    svg = GALLERY["first"]().svg
    root = ElementTree.fromstring(svg)
    assert root.get("role") == "img"
    assert root.findtext(f"{SVG}title") == "Circuit of f"
    assert "q is gate + of x, y: value 3.00, gradient −4.00." in root.findtext(f"{SVG}desc")
    assert not any(outside in svg for outside in ("href", "url(", "@import", "<script"))


def test_a_notebook_gets_an_image():
    diagram = GALLERY["first"]()
    following = GALLERY["first"](theme="auto").svg
    assert "prefers-color-scheme" in following
    assert "prefers-color-scheme" not in diagram.svg
    assert base64.b64encode(following.encode()).decode() in diagram._repr_html_()
    assert '<img src="data:image/svg+xml;base64,' in diagram._repr_html_()


def test_labels_stay_text_in_svg_and_dot(tmp_path):
    root = labelled()
    diagram = viz.draw(root, open=True)
    source = diagram.save(tmp_path / "a.dot").read_text(encoding="utf-8")
    laid_out = needs("pygraphviz").AGraph(string=source).draw(format="svg", prog="dot")
    for svg in diagram.svg, laid_out, viz.draw_dot(root).pipe():
        assert set(LABELS) <= words_in(svg)


def test_characters_that_xml_forbids_are_spelt_out():
    svg = viz.draw(labelled(["a\0b", "line\nbreak", "\ud800"])).svg
    assert {r"a\x00b", r"line\nbreak", r"\ud800"} <= words_in(svg.encode())


def test_labels_stay_text_in_a_pdf(tmp_path, program):
    labels = [label for label in LABELS if label != "重み"]  # which needs a Japanese font
    path = viz.draw(labelled(labels)).save(tmp_path / "a.pdf")
    text = subprocess.check_output([program("pdftotext"), path, "-"], encoding="utf-8")
    assert [label for label in labels if label not in text] == []


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_png_has_twice_the_pixels_and_the_themes_colours(tmp_path, theme):
    diagram = GALLERY["first"](theme=theme)
    with Image.open(diagram.save(tmp_path / "a.PNG")) as image:
        assert image.size == (2 * diagram.picture.width, 2 * diagram.picture.height)
        colours = {
            "#{:02x}{:02x}{:02x}".format(*rgb) for _, rgb in image.convert("RGB").getcolors(10**6)
        }
    assert {INKS[ink][theme == "dark"] for ink in ("paper", "value", "gradient")} <= colours


def test_text_has_enough_contrast_on_every_ground():
    def luminance(colour):
        parts = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    for ink in "ink", "muted", "value", "gradient", "local", "title":
        for ground in "paper", "box", "inner box":
            for pair in zip(INKS[ink], INKS[ground]):
                dark, light = sorted(map(luminance, pair))
                assert light / dark >= 4.5, (ink, ground)


def test_painting_into_axes_scales_the_text():
    sizes = []
    for inches in 4, 8:
        figure = Figure((inches, inches))
        ax = figure.add_subplot()
        GALLERY["first"](ax=ax)
        figure.draw_without_rendering()
        (text,) = (text for text in ax.texts if text.get_text() == "−12.00")
        sizes.append(text.get_fontsize())
    assert sizes[1] == pytest.approx(2 * sizes[0])


@pytest.mark.parametrize("suffix", [".svg", ".png", ".pdf", ".dot"])
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, suffix):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / f"kept{suffix}"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="kept.*No space"):
        GALLERY["first"]().save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_an_unknown_suffix_lists_the_known_ones(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf"):
        GALLERY["first"]().save(tmp_path / "a.jpg")
    assert list(tmp_path.iterdir()) == []


def test_every_run_gives_the_same_bytes_with_no_dot_on_the_path(tmp_path):
    script = """
import hashlib, os
from picture_cases import GALLERY, expression
from gradwire import viz
made = [draw().svg.encode() for draw in GALLERY.values()]
made += [viz.draw(expression(n, 8 * n, groups=True), names={}).svg.encode() for n in range(1, 9)]
made += [GALLERY["first"]().save("a" + s).read_bytes() for s in (".png", ".pdf", ".dot")]
made.append(viz.draw_dot(expression(0)).pipe())
print([hashlib.sha256(x).hexdigest()[:8] for x in made])
"""
    env = os.environ | {"PATH": "", "PYTHONPATH": str(Path(__file__).parent.parent)}
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=env | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second


def test_draw_dot_shows_the_stored_numbers(tmp_path, monkeypatch):
    needs("pygraphviz")
    monkeypatch.setenv("PATH", "")
    x = Value(3.0)
    y = x * x
    y.backward()
    y.backward()
    dot = viz.draw_dot(y, rankdir="TB")
    assert isinstance(dot, graphviz.Digraph)
    assert dot.graph_attr["rankdir"] == "TB"
    assert {"data 3.0000", "grad 12.0000", "×"} <= words_in(
        dot._repr_mimebundle_()["image/svg+xml"]
    )
    assert Path(dot.render(tmp_path / "gout")) == tmp_path / "gout.svg"
    assert "grad 12.0000" in words_in((tmp_path / "gout.svg").read_bytes())
    made = viz.draw_dot(y, format="png").render("p", tmp_path, cleanup=True)
    assert Path(made).read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "p").exists()


@pytest.fixture
def no_graphviz(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)


def test_draw_dot_shows_itself_and_renders_with_no_graphviz(no_graphviz, tmp_path):
    x = Value(3.0)
    y = x * x
    y.backward()
    y.backward()
    x.data = 2.5
    dot = viz.draw_dot(y)
    assert {"2.5000", "12.0000", "9.0000", "×"} <= words_in(
        dot._repr_mimebundle_()["image/svg+xml"]
    )
    assert "3.0000" not in words_in(dot.pipe())
    for format, start in (
        ("svg", b"<svg"),
        ("png", b"\x89PNG"),
        ("pdf", b"%PDF"),
        ("gv", b"digraph"),
    ):
        assert Path(dot.render(tmp_path / "a", format=format)).read_bytes().startswith(start)


def test_what_only_graphviz_can_do_names_the_remedy(no_graphviz):
    dot = viz.draw_dot(Value(1.0) * 2)
    with pytest.raises(RuntimeError, match="'jpg' needs Graphviz: run `pip install pygraphviz`"):
        dot.pipe("jpg")
    dot.node("mine")
    with pytest.raises(RuntimeError, match="has been changed needs Graphviz"):
        dot.pipe()


def test_draw_dot_prints_no_warning():
    needs("pygraphviz")
    script = "from gradwire import viz, autograd as ag; viz.draw_dot(ag.Value(1) * 2).pipe('png')"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr
        == b""
    )


def test_draw_dot_refuses_what_graphviz_cannot_finish():
    model = nn.MLP(2, [16, 16, 1])
    with pytest.raises(ValueError, match="1,000 gates; use viz.draw"):
        viz.draw_dot(sum(model([1.0, 2.0]) for _ in range(10)))
