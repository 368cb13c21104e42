"""Painting pictures as pixels, for PNG and GIF, straight onto matplotlib's Agg renderer."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgb
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image, PngImagePlugin

from ..layout.picture import Picture, Rect, Shape, Text, runs_of
from .fonts import lettering
from .theme import INKS, colours, outline_width, paint
from .typesetting import placement, plain_shapes

MOST_PIXELS, LONGEST_SIDE = 40_000_000, 60_000  # a larger PNG is made at a lower resolution


def to_png(picture: Picture, theme: str, scale: float = 2.0, few_colours: bool = False) -> bytes:
    """With `scale` pixels to one of the picture's own. `few_colours` makes a smaller file."""
    file, about = io.BytesIO(), PngImagePlugin.PngInfo()
    about.add_text("Title", picture.title)
    image = _image(picture, theme, scale)
    image = _with_few_colours(image, theme) if few_colours else image
    image.save(file, "PNG", pnginfo=about, dpi=(96 * scale,) * 2, compress_level=4)
    return file.getvalue()


def _with_few_colours(image: Image.Image, theme: str) -> Image.Image:
    return image.quantize(palette=_palette(theme), dither=Image.Dither.NONE)


def to_gif(frames: Sequence[Picture], theme: str) -> bytes:
    """An animation that loops. A frame with more to read stays longer."""
    first, *rest = (_with_few_colours(_image(frame, theme, 1.0), theme) for frame in frames)
    times = [min(1000 + 10 * len(frame.description), 4000) for frame in frames]
    file = io.BytesIO()
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=times, loop=0, optimize=False
    )
    return file.getvalue()


@cache
def _palette(theme: str) -> Image.Image:
    """One for all frames, so that nothing flickers: each ink, and its steps toward the paper.

    A heat map's inks also step toward a box's colour, or a pale cell there would lose its sign.
    """
    inks = {name: np.array([*bytes.fromhex(x[theme == "dark"][1:])]) for name, x in INKS.items()}
    pairs = [(x, "paper") for x in inks if np.abs(inks[x] - inks["paper"]).max() > 80]
    pairs += product(("value", "gradient", "muted"), ("box", "inner box"))
    steps = np.linspace(0.08, 0.93, 14)[:, None]
    blends = [inks[ground] + (inks[ink] - inks[ground]) * steps for ink, ground in pairs]
    image = Image.new("P", (1, 1))
    image.putpalette(np.vstack([*inks.values(), *blends]).round().astype(np.uint8).tobytes())
    return image


def _image(picture: Picture, theme: str, scale: float) -> Image.Image:
    width, height = picture.width, picture.height
    scale = min(scale, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))
    size = max(int(width * scale), 1), max(int(height * scale), 1)
    renderer = RendererAgg(*size, 72)
    pixels = np.asarray(renderer.buffer_rgba())
    paper = bytes.fromhex(paint("paper", theme)[0][1:] + "ff")
    pixels.view(np.uint32).fill(np.frombuffer(paper, np.uint32)[0])
    to_pixels = np.array([[scale, 0, 0], [0, -scale, size[1]], [0, 0, 1]])
    pen, whole = renderer.new_gc(), Affine2D(to_pixels)
    pen.set_capstyle("round")
    pen.set_joinstyle("round")
    pen.set_snap(False)
    for shape in plain_shapes(picture):
        fill, outline = _rgba(colours(shape, theme), shape.opacity)
        pen.set_linewidth(scale * outline_width(shape) if outline else 0)
        if isinstance(shape, Text):
            letters, length = lettering(shape.text)
            a, b, c, d, x, y = placement(shape, length)
            place = Affine2D(to_pixels @ [[a, c, x], [b, d, y], [0, 0, 1]])
            renderer.draw_path(pen, letters, place, fill)
        elif isinstance(shape, Rect) and not (shape.radius or outline):  # a heat map's many cells
            left, top = scale * shape.x, size[1] - scale * shape.y
            place = Affine2D.from_values(
                scale * shape.width, 0, 0, -scale * shape.height, left, top
            )
            renderer.draw_path(pen, Path.unit_rectangle(), place, fill)
        else:
            pen.set_foreground(outline or (0, 0, 0, 0), isRGBA=True)
            renderer.draw_path(pen, path_of(shape), whole, fill)
    return Image.frombytes("RGB", size, pixels.data, "raw", "RGBX")


@cache
def _rgba(pair: tuple[str, str], opacity: float) -> list[tuple[float, float, float, float] | None]:
    return [None if colour == "none" else (*to_rgb(colour), opacity) for colour in pair]


def path_of(shape: Shape) -> Path:
    points, codes = [], []
    for run in runs_of(shape):
        points.append(run[0][0])
        codes.append(Path.MOVETO)
        for _, *rest in run:
            points += rest
            codes += [Path.LINETO] if len(rest) == 1 else [Path.CURVE4] * 3
    return Path(np.reshape(points, (-1, 2)), codes or None)
