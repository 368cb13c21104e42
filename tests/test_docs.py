"""The manual's examples run, and its links lead somewhere.

A page's `python` blocks run in order in one namespace; its `pycon` blocks are doctests there.
"""

import doctest
import re
from pathlib import Path

import pytest
from optional import needs

from gradwire import autograd as ag
from gradwire import nn, viz

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHERS = [ROOT / "CHANGELOG.md", *sorted((ROOT / "notebooks").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    text = page.read_text(encoding="utf-8")
    for kind, code in re.findall(r"^```(python|pycon)\n(.*?)^```", text, re.S | re.M):
        if "import torch" in code:
            needs("torch")
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            test = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def leads_somewhere(link, page):
    """The file exists, and has the heading that follows a #, as GitHub spells it."""
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.M)
    return anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", [*PAGES, *OTHERS], ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@pytest.mark.parametrize("package", [ag, nn, viz], ids=lambda package: package.__name__)
def test_the_manual_has_every_public_name(package):
    words = set(re.findall(r"\w+", "".join(page.read_text(encoding="utf-8") for page in PAGES)))
    assert set(package.__all__) - words == set()
