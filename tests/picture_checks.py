"""Checks of a drawn circuit, made on what a real browser has laid out."""

from pathlib import Path

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def faults(page, selector="svg.gradwire"):
    """Each overlap, clipped text and wire through a gate in the page's first circuit, in words."""
    return page.eval_on_selector(selector, SCRIPT)["faults"]


def inspect(page, svg):
    """Shows `svg` in `page`. Gives its `faults`, its count of `crossings`, and its `texts`."""
    page.set_content(svg)
    return page.eval_on_selector("svg.gradwire", SCRIPT)
