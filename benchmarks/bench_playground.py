"""The playground, in Chromium from a local server.

It needs GRADWIRE_RUNTIME: see .ci/pyodide.sh.
"""

import functools
import os
import shutil
import statistics
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import Row

from gradwire.viz.playground.playground import write_playground

VISITS, KEYS = 3, 20

# Notes each key, each picture once the next frame is painted, and when Python first is idle.
WATCH = """if (window === top) {
  window.times = { pictures: [] };
  const painted = () => setTimeout(() => times.pictures.push(performance.now()));
  addEventListener("keydown", (event) => (times.key = event.timeStamp), true);
  addEventListener("message", ({ data }) => data.shown && requestAnimationFrame(painted));
  new MutationObserver(() => {
    if (document.body.dataset.status === "idle") times.ready ??= performance.now();
  }).observe(document, { subtree: true, attributeFilter: ["data-status"] });
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *unused):
        pass


def until(page, condition):
    while not page.evaluate(condition):
        page.wait_for_timeout(250)


def opening(page):
    """Seconds from the start of navigation to the first picture, and to Python's being ready."""
    until(page, "times.ready")
    return page.evaluate("[times.pictures[0] / 1000, times.ready / 1000]")


def keystrokes(page):
    """Seconds from each key to its picture, as the neuron's first number is typed over."""
    page.select_option("#examples", label="A sigmoid neuron, gate by gate")
    page.click("#formula .cm-content")
    page.keyboard.press("Home")
    for _ in "f = 1":
        page.keyboard.press("ArrowRight")
    for turn in range(KEYS):
        page.keyboard.press("Shift+ArrowLeft")
        page.wait_for_timeout(200)
        page.keyboard.press(str(2 + turn % 8))
        page.wait_for_timeout(200)
        until(page, "times.pictures.at(-1) > times.key")
        yield page.evaluate("(times.pictures.at(-1) - times.key) / 1000")


def rows():
    from playwright.sync_api import sync_playwright

    chromium, runtime = shutil.which("chromium"), os.environ.get("GRADWIRE_RUNTIME")
    if not (chromium and runtime):
        print("The playground needs chromium on PATH, and GRADWIRE_RUNTIME", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "index.html")
        write_playground(path, runtime=Path(runtime))
        yield Row("The page, before the runtime", path.stat().st_size, "allowed", 1.5e6, 1, "B")
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser, visits = playwright.chromium.launch(executable_path=chromium), []
        for visit in range(VISITS):  # each with empty caches
            page = browser.new_page(viewport={"width": 1366, "height": 700})
            page.add_init_script(WATCH)
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            visits.append(opening(page))
            if visit < VISITS - 1:
                page.close()
        picture, ready = map(min, zip(*visits))
        yield Row("The first picture", picture, "allowed", 0.5, 1)
        yield Row("Ready to type, on a first visit", ready, "allowed", 5, 1)
        typing = statistics.median(keystrokes(page))
        yield Row("From a key to the sigmoid neuron's picture", typing, "allowed", 0.1, 1)
        page.goto("about:blank")
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        yield Row("Ready to type, on a later visit", opening(page)[1], "allowed", 5, 1)
        browser.close()
        server.shutdown()
