"""Draws the pictures of drawing.md and the README into docs/img: `python docs/gallery.py`."""

from pathlib import Path

from gradwire import autograd as ag
from gradwire import viz
from gradwire.autograd import Value


def neuron(**options):
    w0, x0, w1, x1, w2 = map(Value, (2, -1, -3, -2, -3))
    f = 1 / (1 + ag.exp(-(w0 * x0 + w1 * x1 + w2)))
    return viz.draw(f, **options)


if __name__ == "__main__":
    print(neuron().save(Path(__file__).parent / "img" / "neuron.svg"))
