"""The playground in Chromium, on the runtime that GRADWIRE_RUNTIME names (see .ci/pyodide.sh).

Python takes seconds to start, so most tests share one page.
"""

import json
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from page_checks import FORKS, NEURON, VISIBLE
from playwright.sync_api import expect

from gradwire import viz
from gradwire.viz.cli import main
from gradwire.viz.playground.runtime import Runtime
from gradwire.viz.playground.typed_circuit import VIEWS

SETTLED = """async () => {
  const python = pythons[state.tab];
  if (!["idle", "failed"].includes(python.status)) return false;
  await Promise.all([circuit.drawn, result.drawn]);
  return !python.waiting.length && !address.pending;
}"""


@pytest.fixture(scope="module")
def runtime():
    if not (folder := os.environ.get("GRADWIRE_RUNTIME")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GRADWIRE_RUNTIME is not set")
    return Path(folder)


@pytest.fixture(scope="module")
def site(runtime, tmp_path_factory):
    """index.html has its own runtime, and public.html uses the default."""
    folder, asked = tmp_path_factory.mktemp("site"), []
    assert main(["playground", "-o", str(folder / "index.html"), "--runtime", str(runtime)]) == 0
    assert main(["playground", "-o", str(folder / "public.html")]) == 0

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def log_message(self, *unused):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        yield SimpleNamespace(url=url, folder=folder, asked=asked)
        server.shutdown()


def new_page(browser, errors):
    page = browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error.stack))
    return page


@pytest.fixture(scope="module")
def shared(browser, site):
    errors = []
    page = new_page(browser, errors)
    page.goto(site.url)
    yield page, errors
    page.close()


@pytest.fixture
def page(shared):
    page, errors = shared
    page.select_option("#examples", index=2)
    page.select_option("#examples", index=1)
    yield settled(page)
    assert errors == []


@pytest.fixture
def public(browser, runtime):
    """A page whose requests for the public distribution are answered here, while it is `online`."""
    errors, network = [], SimpleNamespace(online=True, asked=[])
    lock = json.loads((runtime / "pyodide-lock.json").read_bytes())["packages"]

    def answer(route):
        name = route.request.url.removeprefix(Runtime().address)
        network.asked.append(name)
        if not network.online:
            return route.abort()
        if name.endswith(".whl"):  # Pyodide's own build of that package
            package = name.partition("-")[0]
            assert name == lock[package]["file_name"]
            name = next(runtime.glob(f"{package}-*.whl")).name
        route.fulfill(path=runtime / name, headers={"Access-Control-Allow-Origin": "*"})

    page = new_page(browser, errors)
    page.route(lambda url: urlsplit(url).scheme == "https", answer)
    yield page, network
    page.close()
    assert errors == []


def settled(page):
    for _ in range(2400):
        if page.evaluate(SETTLED):
            return page
        page.wait_for_timeout(50)
    raise TimeoutError(page.inner_text("#status"))


def frame(page, viewer="circuit"):
    return page.wait_for_selector(f"#{viewer} .shown").content_frame()


def fill(page, editor, text):
    page.click(f"#{editor} .cm-content")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)
    return settled(page)


def run(page, code, button="#run"):
    page.click("#python-tab")
    fill(page, "code", code).click(button)
    return settled(page)


def numbers(page, viewer="circuit"):
    """Each input's value and the output's gradient by it, at full precision."""
    read = "inputs.all.map(({name, wire}) => [name, [graph.value[wire], graph.gradient[wire]]])"
    return dict(frame(page, viewer).evaluate(read))


def gradients(page):
    return sorted(text for _, text in frame(page).evaluate(VISIBLE, "gradient"))


def downloaded(page, button):
    with page.expect_download() as coming:
        page.click(button)
    return coming.value.path().read_text(encoding="utf-8")


@pytest.mark.parametrize("text", [NEURON, FORKS, "tanh(a)^b / log(c) + gelu(a); a=.3 b=2.5 c=7"])
def test_its_numbers_are_pythons(page, text, tmp_path):
    root = viz.formula(text)
    wires = viz.trace(root)
    found = numbers(fill(page, "formula", text))
    assert len(found) > 1
    for name, pair in found.items():
        assert pair == pytest.approx([wires[name].value, wires[name].gradient], rel=1e-12)
    assert downloaded(page, "#svg") == viz.draw(root).svg
    assert downloaded(page, "#tikz") == viz.draw(root).save(tmp_path / "a.tex").read_text("utf-8")


def test_the_circuit_follows_each_key_and_outlives_an_error(page):
    page.click("#formula .cm-content")
    page.keyboard.press("End")
    page.keyboard.type(" * w")
    assert numbers(settled(page))["w"] == [2, -12]
    assert gradients(page) == ["1.00", "2.00", "6.00", "−12.00", "−8.00", "−8.00", "−8.00"]
    page.keyboard.type(" ? 1")
    assert "has no meaning" in settled(page).inner_text("#formula-problem")
    assert page.inner_text("#formula .fault") == "?"
    assert numbers(page)["w"] == [2, -12]
    assert fill(page, "formula", "𝑥 + 𝑦 ) ").inner_text("#formula .fault") == ")"
    assert fill(page, "formula", "x * z").inner_text("#formula-problem") == ""
    assert numbers(page) == {"x": [-2, -4], "z": [-4, -2]}


def test_a_new_circuit_keeps_nothing_of_the_last(page):
    fill(page, "formula", NEURON)
    frame(page).click("#mode-quiz")
    frame(page).fill("#inputs [aria-label=w0]", "1")
    fill(page, "formula", "g = a*b; a = 2; b = 5")
    assert frame(page).inner_text("#home") == "g = a · b"
    assert gradients(page) == ["1.00", "2.00", "5.00"]
    assert frame(page).locator("input.blank").count() == 0
    frame(page).click("#play")
    page.select_option("#examples", index=2)
    assert frame(settled(page)).inner_text("#play") == "Play"


def test_every_example_and_view_shows(page):
    for index in range(1, 8):
        page.select_option("#examples", index=index)
        assert settled(page).inner_text("#formula-problem") == ""
    signs = {
        "Gates": "tanh",
        "Named steps": "h1",
        "Network": "δ",
        "Formulas": "∂L",
        "Forward mode": "with respect to w1",
        "Quiz": "Fill in a blank",
    }
    seen = set()
    for view, sign in signs.items():
        page.click(f"#views >> text={view}")
        assert settled(page).inner_text("#formula-problem") == ""
        seen.add(text := frame(page).inner_text("body"))
        assert sign in text
    assert len(seen) == len(signs)


def test_a_fresh_exercise_is_a_quiz_that_marks(page):
    page.click("#exercise")
    settled(page)
    typed = page.evaluate("state")
    root = viz.formula(typed["formula"], **{x: float(n) for x, n in typed["numbers"].items()})
    output = "input.blank[aria-label='f']"
    blank = frame(page).locator(output)
    blank.fill(str(root.data))
    blank.press("Enter")
    assert blank.get_attribute("data-verdict") == "right"
    page.reload()
    assert frame(settled(page)).input_value(output) == str(root.data)


def test_the_address_follows_and_back_returns(page):
    fill(page, "formula", "w[1]*x + w[0]*y + b; w = [1, 1/2]; b = 3")
    for name, number in ("w[1]", "4"), ("b", "-1"), ("x", "7"):
        frame(page).fill(f"#inputs [aria-label='{name}']", number)
    page.wait_for_url("**at.x=7**")
    edited = "w[1]*x + w[0]*y + b; w = [1, 4]; b = -1"
    assert parse_qs(urlsplit(page.url).fragment)["formula"] == [edited]
    page.select_option("#examples", index=4)
    settled(page).go_back()
    assert settled(page).inner_text("#formula .cm-content") == edited
    assert numbers(page)["x"] == [7, 4]
    page.go_back()
    assert numbers(settled(page)) == {"x": [-2, -4], "y": [5, -4], "z": [-4, 3]}


def test_code_runs_and_an_engine_is_checked(page):
    page.select_option("#examples", label="Your own engine: find the fault")
    page.click("#check")
    assert "__mul__ overwrites a gradient" in frame(settled(page), "result").inner_text("body")
    assert "other.data * out.grad" in "".join(page.locator("#code .fault").all_inner_texts())
    mended = page.evaluate("state.code").replace(".grad = other", ".grad += other")
    run(page, mended.replace(".grad = self", ".grad += self"), "#check")
    assert "Value is right" in frame(page, "result").inner_text("body")
    page.click("#run")
    assert numbers(settled(page), "result") == {"x": [3, -1], "y": [-2, 3]}
    run(page, "print('<b>', end='')\n1 / 0")
    assert page.inner_text("#printed") == "<b>"
    assert page.inner_text("#python-problem").startswith("Line 2: ZeroDivisionError")


def test_tensors_and_models_run(page):
    code = """from gradwire import autograd as ag, nn, viz
import numpy as np
W = ag.Tensor(np.arange(6.0).reshape(2, 3), requires_grad=True)
loss = (W @ np.ones(3)).sum()
loss.backward()
print(W.grad.sum())
model = nn.MLP(2, [3, 1])
viz.network((model([1.0, -2.0]) - 0.5) ** 2)"""
    assert run(page, code).inner_text("#python-problem") == ""
    assert page.inner_text("#printed").strip() == "6.0"
    assert frame(page, "result").get_attribute("img", "alt") == "A 2-3-1 network"


def test_stop_ends_a_loop_and_the_page_lives_on(page):
    page.click("#python-tab")
    fill(page, "code", "while True: print('again')").keyboard.press("Shift+Enter")
    page.wait_for_selector("#printed:has-text('the rest is not shown')")
    page.click("#formula-tab")
    assert numbers(fill(page, "formula", "x*x"))["x"] == [-2, -4]
    page.click("#python-tab")
    page.click("#stop")
    assert run(page, "6 * 7").inner_text("#printed").strip() == "42"


def test_code_from_a_link_waits_for_run_and_is_shut_in(page, site):
    code = f"""import js
from pyodide.code import run_js
print(js.origin, hasattr(js, "document"))
for attempt in [
    "indexedDB.open('site')",
    "var x = new XMLHttpRequest(); x.open('GET', '{site.url}leak', false); x.send()",
]:
    try:
        run_js(attempt)
    except Exception:
        print("refused")
run_js("import('{site.url}leak').catch(() => 0)")
run_js("WorkerGlobalScope.prototype.fetch.call(self, '{site.url}leak').catch(() => 0)")
class Page:
    def _repr_html_(self):
        return '''<p>plain</p><img src="{site.url}leak"><script>document.write("ran")</script>'''
Page()"""
    page.goto(f"{site.url}#{urlencode({'code': code})}")
    assert settled(page).evaluate("codeEditor.text") == code
    assert page.inner_text("#printed") == "" and not page.query_selector("#result .shown")
    page.click("#run")
    assert settled(page).inner_text("#printed").split() == ["null", "False", "refused", "refused"]
    assert frame(page, "result").inner_text("body").strip() == "plain"
    assert frame(page, "result").evaluate("origin") == "null"
    with page.expect_console_message(lambda message: "frame-src" in message.text):
        frame(page, "result").evaluate(f"setTimeout(() => location.assign('{site.url}leak'))")
    assert [x for x in site.asked if x != "/" and not x.startswith("/pyodide/")] == []


def test_the_keyboard_reaches_everything_and_a_phone_fits(page):
    page.focus("#formula-tab")
    reached = []
    name = "(x => x.id || x.ariaLabel || x.title || x.value)(document.activeElement)"
    for _ in range(14):
        page.keyboard.press("Tab")
        # A sandboxed frame is another process, so the focus takes a moment to arrive in it.
        page.wait_for_function("() => document.activeElement !== document.body")
        reached.append(page.evaluate(name))
    tools = ["python-tab", "examples", "exercise", "share", "svg", "tikz", "Formula"]
    assert reached == [*tools, *VIEWS, "The circuit"]
    page.keyboard.press("ArrowRight")
    expect(frame(page).locator("#count")).to_have_text("2 / 6")
    page.set_viewport_size({"width": 340, "height": 640})
    for tab in "python", "formula":
        page.click(f"#{tab}-tab")
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.set_viewport_size({"width": 1280, "height": 720})


def test_the_public_runtime_may_fail_and_then_opens_a_link(public, site):
    page, network = public
    network.online = False
    page.goto(f"{site.url}public.html")
    assert "could not be fetched from cdn.jsdelivr.net" in settled(page).inner_text("#status")
    frame(page).click("#next")
    assert frame(page).inner_text("#count") == "2 / 6"
    page.wait_for_function("() => circuit.step === 1")
    page.reload()
    assert frame(settled(page)).inner_text("#count") == "2 / 6"
    frame(page).fill("#inputs [aria-label=x]", "1")
    page.wait_for_url("**at.x=1**")
    fill(page, "formula", "x^3 * y").reload()
    assert settled(page).inner_text("#formula .cm-content") == "x^3 * y"
    network.online = True
    page.click("#retry")
    assert numbers(settled(page)) == {"x": [1, 15], "y": [5, 1]}
    assert not any(name.startswith("sympy") for name in network.asked)
    network.online = False
    page.click("#views >> text=Formulas")
    assert "need SymPy" in settled(page).inner_text("#formula-problem")
    page.click("#views >> text=Quiz")
    assert "Fill in a blank" in frame(settled(page)).inner_text("body")


def test_a_site_that_is_opened_as_a_file_says_what_to_do(public, site):
    page, _ = public
    page.goto((site.folder / "index.html").as_uri())
    assert "must be served" in settled(page).inner_text("#status")
    assert frame(page).inner_text("#count") == "1 / 6"
