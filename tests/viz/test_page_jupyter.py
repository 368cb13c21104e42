"""A walkthrough inside a real JupyterLab, which this test starts on localhost and stops again."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from page_checks import ADD_MULTIPLY, numbers, press, type_in

from gradwire import viz

PATIENCE = 120  # seconds


@pytest.fixture
def lab(tmp_path):
    """The address of a server that has `tmp_path` for its notebooks, its settings and its keys."""
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    token = secrets.token_hex()
    settings = {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with open(tmp_path / "log", "w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in (tmp_path / "log").read_text():
            assert server.poll() is None and time.monotonic() < deadline, (
                tmp_path / "log"
            ).read_text()
            time.sleep(0.2)
        (info,) = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        port = json.loads(info.read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/{{}}?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE)


def test_untrusted_shows_the_still_and_running_the_cell_shows_the_page(browser, lab, tmp_path):
    source = f"from gradwire import viz\nviz.walkthrough(viz.formula({ADD_MULTIPLY!r}))"
    stored = {"text/html": viz.walkthrough(viz.formula(ADD_MULTIPLY))._repr_html_()}
    cell = nbformat.v4.new_code_cell(
        source, outputs=[nbformat.v4.new_output("display_data", stored)]
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "a.ipynb")

    page = browser.new_page(viewport={"width": 1300, "height": 950}, color_scheme="null")
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(lab.format("a.ipynb"))
    output = page.locator(".jp-OutputArea-output")
    still = output.locator("img")
    still.wait_for()
    assert still.evaluate("(image) => image.decode().then(() => image.naturalWidth)") > 200
    assert output.locator("iframe").count() == 0 and output.inner_text().strip() == ""

    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").click()
    press(page, "Control+Enter")
    frame = output.locator("iframe").element_handle().content_frame()
    frame.wait_for_selector("main.ready")
    frame.click("#next")
    press(page, "End")
    assert not still.is_visible()
    type_in(frame, z=2)
    assert (numbers(frame, "value")["f"], numbers(frame, "gradient")["x"]) == ("6.00", "2.00")
    assert frame.evaluate("document.documentElement.scrollHeight <= innerHeight")
    page.close()
