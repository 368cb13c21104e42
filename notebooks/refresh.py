"""Run the course and store its outputs: `python notebooks/refresh.py`, or with `3 7` for two."""

import argparse
import base64
import io
import os
import tempfile
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).resolve().parent
NOTEBOOKS = {int(path.name[:2]): path for path in sorted(FOLDER.glob("[0-9][0-9]-*.ipynb"))}
COVER = "Predict first. Then run this cell, or click here to see what it gives.\n"
LARGEST_SVG = 100_000  # in characters; a circuit with many heat maps is smaller as a PNG


def run(notebook, **environment):
    """Execute every cell in a new kernel, in an empty folder. The first error stops the run."""
    client = NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True)
    inline = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    with tempfile.TemporaryDirectory() as empty:
        return client.execute(cwd=empty, env=os.environ | inline | environment)


def tidy(notebook):
    """Leave out what a reader on a git host cannot use, and what differs between machines."""
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "live" in tags:
            cell.outputs = []
        if "prediction" in tags:  # Until the cell is run, JupyterLab shows only its first line.
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
            cell.outputs.insert(0, nbformat.v4.new_output("display_data", {"text/plain": COVER}))
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if len(data.get("text/html", "")) > LARGEST_SVG:
                del data["text/html"]
            if "text/html" in data:  # A circuit comes as an SVG and as a PNG, and one is enough.
                data.pop("image/png", None)
                output.metadata.pop("image/png", None)
            elif "image/png" in data:
                data["image/png"] = with_palette(data["image/png"])
    return notebook


def with_palette(png):
    """The same plot in 256 colours, a third of the size. Its 64 commonest colours stay exact."""
    image, file = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"), io.BytesIO()
    counts = image.getcolors(image.width * image.height) or []
    exact = [colour for _, colour in sorted(counts)[-64:]]
    rough = image.quantize(192, Image.Quantize.MAXCOVERAGE)
    pixels, indices = np.array(image), np.array(rough) + len(exact)
    for index, colour in enumerate(exact):
        indices[(pixels == colour).all(axis=2)] = index
    small = Image.fromarray(indices)
    small.putpalette(np.array(exact, np.uint8).tobytes() + bytes(rough.getpalette() or []))
    small.save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def refresh(path):
    """Replace the file only once the whole notebook has run."""
    notebook = tidy(run(nbformat.read(path, as_version=4)))
    draft = path.with_name(f".{path.name}.new")
    try:
        nbformat.write(notebook, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="which notebooks; all by default")
    numbers = parser.parse_args().numbers or list(NOTEBOOKS)
    if unknown := set(numbers) - set(NOTEBOOKS):
        parser.error(f"there is no notebook {min(unknown)}; choose from {list(NOTEBOOKS)}")
    for number in numbers:
        refresh(NOTEBOOKS[number])
        print(f"{NOTEBOOKS[number].name}: {NOTEBOOKS[number].stat().st_size // 1000} kB")
