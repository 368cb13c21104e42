"""Makes the images of the pages on walkthroughs, slides, exercises and networks.

It needs Playwright and Chromium.
"""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from gradwire import viz

IMAGES = Path(__file__).parent / "img"


def main():
    neuron = viz.formula("1/(1 + exp(-(w0*x0 + w1*x1 + w2))); w0=2 x0=-1 w1=-3 x1=-2 w2=-3")
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(
            viewport={"width": 1040, "height": 660}, device_scale_factor=2, reduced_motion="reduce"
        )
        page.set_content(viz.walkthrough(neuron).html)
        page.wait_for_selector("main.ready")
        page.keyboard.press("End")
        page.keyboard.press("ArrowLeft")
        page.screenshot(path=IMAGES / "walkthrough.png")
        browser.close()
    with tempfile.TemporaryDirectory() as folder:
        walk = viz.walkthrough(viz.formula("σ(w0*x0 + w1*x1 + w2); w0=2 x0=-1 w1=-3 x1=-2 w2=-3"))
        walk.save(Path(folder, "slide.png"), title="A sigmoid neuron", steps=[len(walk.steps)])
        shutil.copy(next(Path(folder).iterdir()), IMAGES / "slide.png")
    sheet = viz.worksheet(viz.formula("f = x*y + max(x, z); x=3 y=-4 z=2"))
    sheet.save(IMAGES / "worksheet.svg", key=False)
    examples = re.findall(
        r"```python\n(.*?)```", (IMAGES.parent / "networks.md").read_text("utf-8"), re.S
    )
    with contextlib.chdir(IMAGES):  # That page's examples save its pictures.
        exec("".join(examples), {})


if __name__ == "__main__":
    main()
