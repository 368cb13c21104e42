"""Walkthroughs and worksheets: building them in Python, and using the page in Chromium."""

import itertools
import random
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
from harness import Row, race

from gradwire import autograd as ag
from gradwire import nn, viz

BUILD, FRAME = 0.5, 0.016  # seconds allowed for a page of 100 gates, and for a step or a drag
SLIDES = {".svg": None, ".pdf": 1.3 / 3, ".gif": 2.7 / 3, ".tex": None, ".pptx": None}  # seconds
NEURON = "1/(1 + exp(-(w0*x0 + w1*x1 + w2))); w0=2 x0=-1 w1=-3 x1=-2 w2=-3"

# One action in each frame, timed from the event until that frame has been laid out and painted.
TIMED = """async (action) => {
  const slider = document.querySelector("#inputs input[type=range]");
  const seconds = [];
  for (let turn = 0; turn < 60; turn++) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    if (action === "step") {
      byId("next").click();
    } else {
      slider.value = slider.max * Math.sin(turn) / 2;
      slider.dispatchEvent(new Event("input"));
    }
    await new Promise((painted) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = painted;
      port2.postMessage(0);
    });
    seconds.push((performance.now() - start) / 1000);
  }
  return seconds;
}"""
INTO_A_WEIGHT = """() => {
  while (!inputs.all.length) {
    const doors = visit.view.doors.filter((door) => door.parts.length);
    enter(visit, doors.find((door) => /linear|×|neuron|MLP/.test(door.label)) ?? doors[0], 0);
  }
}"""


def tangle(gates, seed=7):
    """A random circuit of exactly that many gates, with forks."""
    rng = random.Random(seed)
    loose, used = [ag.Value(rng.uniform(-1, 1)) for _ in range(gates // 3)], []
    for left in range(gates, 0, -1):
        used.append(loose.pop(0))
        if loose and rng.random() < len(loose) / left:
            loose.append(rng.choice([ag.maximum, np.add, np.multiply])(used[-1], loose.pop(0)))
        elif rng.random() < 0.25:
            loose.append(used[-1] * rng.choice(used[-6:]))
        else:
            loose.append(rng.choice([ag.tanh, ag.sigmoid, ag.sin])(used[-1]))
    return loose[0]


def network(sizes, examples=1):
    random.seed(0)
    model = nn.MLP(2, sizes, activation=ag.tanh)
    outputs = [model([ag.Value(random.random()), ag.Value(1.0)]) for _ in range(examples)]
    return outputs[0] if examples == 1 else sum((y - 1) ** 2 for y in outputs)


def best(work, function, allowed=None, rounds=5):
    seconds = race({"": function}, rounds=rounds)[""]
    return Row(work, seconds, "allowed", allowed, allowed and 1)


def busy(tools):
    metrics = tools.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def in_browser(circuits):
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        for (name, root), action in itertools.product(circuits.items(), ["step", "drag"]):
            page.goto("about:blank")
            page.set_content(viz.walkthrough(root).html)
            page.wait_for_selector("main.ready")
            if not page.locator("#inputs input").count():
                page.evaluate(INTO_A_WEIGHT)
            page.keyboard.press("End")
            if action == "step":
                page.evaluate("goTo(Math.max(lastStep() - 60, 0))")
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            before, seconds = busy(tools), page.evaluate(TIMED, action)
            work = (busy(tools) - before) / len(seconds)
            tools.detach()
            yield Row(
                f"a {action}, {name}: median", statistics.median(seconds), "allowed", FRAME, 1
            )
            yield Row(f"a {action}, {name}: main thread's CPU time", work, "allowed", FRAME, 1)
        browser.close()


def rows():
    neuron = viz.formula(NEURON)
    hundred = {"100 gates": tangle(100), "100 gates in groups": network([7, 7, 1])}
    size = len(viz.walkthrough(neuron).html.encode())
    yield Row("page size, sigmoid neuron", size, "allowed", 150_000, 1, "B")
    yield best("page, sigmoid neuron", lambda: viz.walkthrough(neuron).html)
    for name, root in hundred.items():
        yield best(f"page, {name}", lambda root=root: viz.walkthrough(root).html, BUILD)
    loss = network([16, 16, 1], examples=100)
    yield best("page, 2-16-16-1 net on 100 examples", lambda: viz.walkthrough(loss).html, rounds=3)
    size = len(viz.walkthrough(loss).html.encode())
    yield Row("page size, 2-16-16-1 net on 100 examples", size, "allowed", 1_000_000, 1, "B")
    yield from in_browser(hundred | {"2-16-16-1 net on 100 examples": loss})
    with tempfile.TemporaryDirectory() as folder:
        walk = viz.walkthrough(neuron)
        for suffix, allowed in SLIDES.items():
            path = Path(folder, f"steps{suffix}")
            yield best(f"18 steps as {suffix}", lambda path=path: walk.save(path), allowed, 3)
        sheet = viz.worksheet(viz.exercises(30, seed=1))
        yield best("30 exercises and keys as .pdf", lambda: sheet.save(f"{folder}/a.pdf"), rounds=1)
