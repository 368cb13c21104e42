"""Where the page gets Python: Pyodide's public distribution, or a copy beside the page."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

PYODIDE = "314.0.8"
FOLDER = "pyodide"  # of the copy, beside the page
_LOCK = "pyodide-lock.json"
_CORE = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", _LOCK]
_PACKAGES = ["numpy", "sympy", "mpmath"]
_HOW = "the manual's page on the playground says how to get a copy"


@dataclass
class Runtime:
    """`wheels` has the file of each package. Where it lacks one, Pyodide's own list names it."""

    address: str = f"https://cdn.jsdelivr.net/pyodide/v{PYODIDE}/full/"
    wheels: dict[str, str] = field(default_factory=dict)
    to_copy: list[Path] = field(default_factory=list)

    @property
    def for_page(self) -> dict[str, object]:
        return {"address": self.address, "core": _CORE, "wheels": self.wheels}


def local_runtime(folder: Path) -> Runtime:
    """The runtime in `folder`: Pyodide's files, and the wheels of NumPy, SymPy and mpmath."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; {_HOW}")
    if missing := [name for name in _CORE if not (folder / name).is_file()]:
        raise ValueError(f"{folder} lacks {', '.join(missing)} of Pyodide {PYODIDE}; {_HOW}")
    try:
        abi = json.loads((folder / _LOCK).read_bytes())["info"]["abi_version"]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{folder / _LOCK} is not Pyodide's list of packages; {_HOW}") from None
    wheels = {package: _wheel(folder, package, abi) for package in _PACKAGES}
    return Runtime(f"{FOLDER}/", wheels, [folder / name for name in [*_CORE, *wheels.values()]])


def _wheel(folder: Path, package: str, abi: str) -> str:
    names = sorted(path.name for path in folder.glob(f"{package}-*.whl"))
    fitting = [name for name in names if name.endswith(("-none-any.whl", f"_{abi}_wasm32.whl"))]
    if len(fitting) > 1:
        raise ValueError(f"{folder} has {' and '.join(fitting)}; keep one")
    if not fitting:
        other = f" ({names[0]} is for another platform)" if names else ""
        raise ValueError(f"{folder} has no wheel of {package} for this Pyodide{other}; {_HOW}")
    return fitting[0]
