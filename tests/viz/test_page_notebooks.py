"""Pages in marimo, and in a notebook that is exported to LaTeX."""

import base64
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter
from nbconvert import LatexExporter
from optional import needs
from page_checks import ADD_MULTIPLY, READY, numbers, press

from gradwire import viz

MARIMO = f"""import marimo
app = marimo.App()

@app.cell
def _():
    from gradwire import viz
    viz.walkthrough(viz.formula({ADD_MULTIPLY!r}))
"""


@pytest.mark.parametrize("make", [viz.walkthrough, viz.worksheet])
def test_latex_takes_the_still_picture_with_no_converter(make, monkeypatch):
    monkeypatch.setenv("PATH", "")
    data, metadata = DisplayFormatter().format(make(viz.formula(ADD_MULTIPLY)))
    data["image/png"] = base64.b64encode(data["image/png"]).decode()
    output = nbformat.v4.new_output("display_data", data, metadata=metadata)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("", outputs=[output])])
    latex, resources = LatexExporter().from_notebook_node(notebook)
    ((name, image),) = resources["outputs"].items()
    assert f"{{{name}}}" in latex and image.startswith(b"\x89PNG")


def test_marimo_shows_the_live_page_alone(browser, tmp_path, monkeypatch):
    needs("marimo")
    (tmp_path / "app.py").write_text(MARIMO, encoding="utf-8")
    for folder in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(folder, str(tmp_path))
    monkeypatch.setenv("MARIMO_SKIP_UPDATE_CHECK", "1")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [sys.executable, "-m", "marimo", "run", "--headless", f"--port={port}", "app.py"]
    log = tmp_path / "log"
    with open(log, "w") as file:
        server = subprocess.Popen(command, cwd=tmp_path, stdout=file, stderr=file)
    page = browser.new_page()
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    try:
        deadline = time.monotonic() + 90
        while f":{port}" not in log.read_text(encoding="utf-8"):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        time.sleep(0.5)  # the address is printed just before it listens
        page.goto(f"http://127.0.0.1:{port}")
        frame = page.wait_for_selector("iframe", timeout=90_000).content_frame()
        frame.wait_for_selector("#next")
        frame.evaluate(READY)
        frame.click("#next")
        press(page, "End")
        assert numbers(frame, "gradient")["x"] == "−4.00"
        assert page.locator("img[src^='data:image/svg'][alt^='Circuit']").count() == 0
    finally:
        page.close()
        server.terminate()
        server.wait(60)
