"""Opening gradwire's pages in real browsers, and reading them as a student would."""

import json
from functools import cache

import pytest

from gradwire import viz

NEURON = "1/(1 + exp(-(w0*x0 + w1*x1 + w2))); w0=2 x0=-1 w1=-3 x1=-2 w2=-3"
ADD_MULTIPLY = "q = x+y; f = q*z; x=-2 y=5 z=-4"
MAX_ROUTES = "2*(x*y + max(z, w)); x=3 y=-4 z=2 w=-1"
FORKS = "(x + σ(y)) / (σ(x) + (x+y)^2); x=3 y=-4"
AWKWARD = ["</script>", "<!--<script>", "50%_{a}", "a\"b'&amp;", "$5 ${x}", "<w>\\", "重み"]

VISIBLE = """(role) => [...document.querySelectorAll(`#picture text.gw-${role}`)]
  .filter((text) => getComputedStyle(text).visibility === "visible" && text.checkVisibility())
  .map((text) => [text.dataset.of, text.textContent])"""
READY = """async () => {
  for (let tries = 0; document.querySelector("main:not(.ready) #stage"); tries++) {
    if (tries > 1000) throw new Error("the page did not start");
    await new Promise((later) => setTimeout(later, 10));
  }
}"""


def saved(what, folder):
    """The address of a formula's walkthrough, a page, or a file's text."""
    if isinstance(what, str) and not what.startswith("<"):
        what = viz.walkthrough(viz.formula(what))
    path = folder / f"page{len([*folder.iterdir()])}.html"
    path.write_text(what if isinstance(what, str) else what.html, encoding="utf-8")
    return path.as_uri()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page in Chromium. The test fails if the page logs anything, throws, or asks for
    anything but its own file."""
    complaints, contexts = [], []

    def show(what, width=1100, height=720, **settings):
        address = saved(what, tmp_path)
        settings = {"reduced_motion": "reduce", "offline": True, **settings}
        contexts.append(browser.new_context(viewport=dict(width=width, height=height), **settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda got: got.url == address or complaints.append(got.url))
        page.goto(address)
        for frame in page.frames:
            frame.evaluate(READY)
        return page

    yield show
    for context in contexts:
        context.close()
    assert complaints == []


@pytest.fixture(scope="module")
def firefox(program):
    programs = program("firefox-esr", "firefox"), program("geckodriver")
    from firefox_page import launch

    driver = launch(*programs)
    yield driver
    driver.quit()


@cache
def tab_of(browser):
    """One tab for many tests, since a new one takes longer than most of them."""
    page = browser.new_page(reduced_motion="reduce", offline=True)
    page.set_default_timeout(15_000)
    return page


@pytest.fixture(params=["chromium", "firefox"])
def visit(request, tmp_path):
    """Opens a page in each browser, in place of the one before. It must throw no error."""
    complaints = []
    if request.param == "chromium":
        yield from in_chromium(tab_of(request.getfixturevalue("browser")), tmp_path, complaints)
    else:
        yield from in_firefox(request.getfixturevalue("firefox"), tmp_path, complaints)
    assert complaints == []


def in_chromium(page, tmp_path, complaints):
    def visit(what, width=1100, height=720):
        page.set_viewport_size({"width": width, "height": height})
        page.goto(saved(what, tmp_path))
        page.evaluate(READY)
        return page

    def complain(error):
        complaints.append(error.stack)

    page.on("pageerror", complain)
    yield visit
    page.remove_listener("pageerror", complain)


def in_firefox(driver, tmp_path, complaints):
    from firefox_page import FirefoxPage

    def visit(what, width=1100, height=720):
        page = FirefoxPage(driver, saved(what, tmp_path), width, height)
        page.evaluate(READY)
        return page

    handler = driver.script.add_javascript_error_handler(complaints.append)
    yield visit
    driver.script.remove_javascript_error_handler(handler)


def visible(page, role):
    """Each number in sight, with the id of its wire or branch."""
    return [tuple(pair) for pair in page.evaluate(VISIBLE, role)]


def numbers(page, role):
    """The numbers in sight by the name of their wire."""
    names = dict(visible(page, "name"))
    return {names[of]: text for of, text in visible(page, role) if of in names}


def lines(page):
    return page.locator("#step .line").all_text_contents()


def labelled(page, label):
    return page.locator(f"[aria-label={json.dumps(label, ensure_ascii=False)}]")


def type_in(page, **inputs):
    for name, number in inputs.items():
        labelled(page, name).fill(str(number))
    page.evaluate("document.activeElement.blur()")


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)


def in_sight(page, selector):
    """Whether all that `selector` finds lies within the stage."""
    return page.locator(selector).evaluate_all(
        """(all) => all.length > 0 && all.every((shape) => {
          const [box, stage] = [shape, byId("stage")].map((x) => x.getBoundingClientRect());
          return box.left >= stage.left && box.right <= stage.right
            && box.top >= stage.top && box.bottom <= stage.bottom;
        })"""
    )
