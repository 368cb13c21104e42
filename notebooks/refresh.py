"""Run the course and store its outputs: `python notebooks/refresh.py`, or with `3 7` for two."""

import argparse
import base64
import io
import os
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).resolve().parent
NOTEBOOKS = {int(path.name[:2]): path for path in sorted(FOLDER.glob("[0-9][0-9]-*.ipynb"))}


def run(notebook):
    """Execute every cell in a new kernel. The first error stops the run."""
    client = NotebookClient(notebook, timeout=600, record_timing=False, coalesce_streams=True)
    inline = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    return client.execute(cwd=FOLDER, env=os.environ | inline)


def tidy(notebook):
    """Leave out what a reader on a git host cannot use, and what differs between machines."""
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "live" in tags:
            cell.outputs = []
        if "prediction" in tags:  # JupyterLab keeps the answer folded until the cell is run
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = with_palette(output.data["image/png"])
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
