"""Pictures as the pages of a PDF or the frames of a GIF. matplotlib is loaded only here."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Sequence

from ..layout.picture import Picture

GIF_PIXELS = 1_500_000  # in one frame, at most


def pdf(pages: Iterable[Picture], title: str, theme: str, inches: float | None = None) -> bytes:
    """A page for each picture: of its own size, or with its longer side `inches` long."""
    from matplotlib.backends.backend_pdf import PdfPages

    from .canvas import figure, plain_style

    file = io.BytesIO()
    with plain_style(), PdfPages(file, metadata={"Title": title, "CreationDate": None}) as book:
        for page in pages:
            painted = figure(page, theme)
            if inches:
                scale = inches / max(page.width, page.height)
                painted.set_size_inches(page.width * scale, page.height * scale)
            book.savefig(painted)
    return file.getvalue()


def png(picture: Picture, theme: str, scale: float = 2.0) -> bytes:
    from .canvas import to_bytes

    return to_bytes(picture, "png", theme, scale)


def gif(frames: Iterable[Picture], seconds: Sequence[float], theme: str) -> bytes:
    """An animation that loops, and shows each frame for its number of `seconds`."""
    from PIL import Image

    def painted(frame: Picture) -> Image.Image:
        scale = min(1.5, math.sqrt(GIF_PIXELS / (frame.width * frame.height)))
        image = Image.open(io.BytesIO(png(frame, theme, scale))).convert("RGB")
        # Median cut keeps the colours of large areas exact, so that they do not flicker.
        return image.quantize(255, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)

    first, *rest = map(painted, frames)
    file, times = io.BytesIO(), [round(1000 * time) for time in seconds]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    return file.getvalue()
