"""Opening gradwire's pages in a real browser, and reading them as a student would."""

import pytest

from gradwire import viz

NEURON = "1/(1 + exp(-(w0*x0 + w1*x1 + w2))); w0=2 x0=-1 w1=-3 x1=-2 w2=-3"
ADD_MULTIPLY = "q = x+y; f = q*z; x=-2 y=5 z=-4"
MAX_ROUTES = "2*(x*y + max(z, w)); x=3 y=-4 z=2 w=-1"
FORKS = "(x + σ(y)) / (σ(x) + (x+y)^2); x=3 y=-4"
AWKWARD = ["</script>", "<!--<script>", "50%_{a}", "a\"b'&amp;", "$5 ${x}", "<w>\\", "重み"]

VISIBLE = """(role) => [...document.querySelectorAll(`#picture text.${role}`)]
  .filter((text) => getComputedStyle(text).visibility === "visible" && text.checkVisibility())
  .map((text) => [text.dataset.of, text.textContent])"""


@pytest.fixture
def show(browser, tmp_path):
    """Opens a formula's walkthrough, a page or a file's text from a file. The test fails if the
    page logs anything, throws, or asks for anything but that file."""
    complaints, contexts = [], []

    def show(what, width=1100, height=720, **settings):
        if isinstance(what, str) and not what.startswith("<"):
            what = viz.walkthrough(viz.formula(what))
        path = tmp_path / f"page{len(contexts)}.html"
        path.write_text(what if isinstance(what, str) else what.html, encoding="utf-8")
        settings = {"reduced_motion": "reduce", "offline": True, **settings}
        contexts.append(browser.new_context(viewport=dict(width=width, height=height), **settings))
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda got: got.url == path.as_uri() or complaints.append(got.url))
        page.goto(path.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert complaints == []


def visible(page, role):
    """Each number in sight, with the id of its wire or branch."""
    return [tuple(pair) for pair in page.evaluate(VISIBLE, role)]


def numbers(page, role):
    """The numbers in sight by the name of their wire."""
    names = dict(visible(page, "name"))
    return {names[of]: text for of, text in visible(page, role) if of in names}


def lines(page):
    return page.locator("#step .line").all_text_contents()


def type_in(page, **inputs):
    for name, number in inputs.items():
        page.locator("#inputs").get_by_label(name, exact=True).fill(str(number))
    page.evaluate("document.activeElement.blur()")


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)
