"""The dependencies resolve from wheels alone on the machines that a class has. Needs uv."""

import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

SETTINGS = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))


def expanded(requirements):
    """With each mention of one of gradwire's own extras replaced by what it holds."""
    for requirement in requirements:
        if own := re.fullmatch(r"gradwire\[(.*)\]", requirement):
            for extra in own[1].split(","):
                yield from expanded(SETTINGS["project"]["optional-dependencies"][extra])
        else:
            yield requirement


PLAIN = SETTINGS["project"]["dependencies"]
ALL = [*PLAIN, *expanded(SETTINGS["dependency-groups"]["test"])]  # the README's three commands
PLATFORMS = {
    "x86_64-pc-windows-msvc": ALL,
    "aarch64-pc-windows-msvc": PLAIN,
    "aarch64-apple-darwin": ALL,
    "x86_64-apple-darwin": ALL,
    "x86_64-unknown-linux-musl": PLAIN,
}


def resolves(platform, python):
    target = ["--python-platform", platform, "--python-version", python]
    command = ["uv", "pip", "compile", "--quiet", "--only-binary", ":all:", *target, "-"]
    wanted = "\n".join(PLATFORMS[platform])
    done = subprocess.run(command, input=wanted, capture_output=True, text=True)
    print(platform, python, done.stderr if done.returncode else "resolves")
    return done.returncode == 0


with ThreadPoolExecutor(4) as pool:
    results = list(pool.map(lambda x: resolves(*x), product(PLATFORMS, ("3.11", "3.14"))))
sys.exit(not all(results))
