"""Checking many submissions, each in a process of its own."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from .sources import SUFFIXES, engine_classes, parse


def find_submissions(paths: Sequence[Path]) -> list[Path]:
    """Each file, and in each folder each of its files and the engine in each of its folders."""
    found = []
    for path in paths:
        if path.is_dir():
            entries = [x for x in sorted(path.iterdir()) if _is_visible(x.name)]
            inside = [_engine_in(x) if x.is_dir() else x for x in entries if _may_hold_code(x)]
            if not inside:
                raise ValueError(f"{path} holds no .py file or notebook")
            found += inside
        elif not path.is_file():
            raise ValueError(f"there is no file or folder {path}")
        elif path.suffix.lower() not in SUFFIXES:
            raise ValueError(f"{path} is not a .py file, a notebook or a folder of them")
        else:
            found.append(path)
    return list(dict.fromkeys(found))


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__pycache__", "__MACOSX", "venv")


def _may_hold_code(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in SUFFIXES


def _engine_in(folder: Path) -> Path:
    """The file of one student's folder that defines the engine, or the folder if it has none."""
    files = []
    for place, folders, names in os.walk(folder):
        folders[:] = filter(_is_visible, folders)
        files += [Path(place, x) for x in names if _is_visible(x) and _may_hold_code(Path(x))]
    files.sort(key=lambda x: (x.stem.lower() not in ("engine", "value"), len(x.parts), x))
    for file in files:
        try:
            if engine_classes(parse(file)):
                return file
        except OSError:
            continue
        except (SyntaxError, ValueError):
            if b"__add__" in file.read_bytes():
                return file
    return files[0] if files else folder


def check_all(files: Sequence[Path], class_name: str, seconds: float) -> Iterator[dict[str, Any]]:
    """The results in the order of `files`, with as many at work as there are processors."""
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        yield from pool.map(lambda file: check_one(file, class_name, seconds), files)
    finally:
        pool.shutdown(cancel_futures=True)


def check_one(file: Path, class_name: str, seconds: float) -> dict[str, Any]:
    """It runs in an empty folder, with no input, and what it prints is dropped."""
    blank = {"file": str(file), "class": None, "passed": False, "problem": None, "findings": []}
    if file.is_dir():
        return blank | {"problem": "it holds no .py file or notebook"}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        answer, nothing = Path(folder, "report.json"), subprocess.DEVNULL
        worker = [sys.executable, "-B", "-m", f"{__package__}.worker"]
        process = subprocess.Popen(
            [*worker, file.resolve(), class_name, answer],
            cwd=folder,
            env=os.environ | {"MPLBACKEND": "Agg"},  # so that plt.show() does not wait
            stdin=nothing,
            stdout=nothing,
            stderr=nothing,
            start_new_session=True,
        )
        try:
            problem = f"it ended the process, with status {process.wait(seconds)}"
        except subprocess.TimeoutExpired:
            problem = f"it did not finish in {seconds:g} s"
        finally:
            _stop(process)
        with suppress(OSError, ValueError):
            return blank | json.loads(answer.read_bytes())
    return blank | {"problem": problem}


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Along with any process that it started, where the system can."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
