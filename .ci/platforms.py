"""The dependencies resolve from wheels alone on the machines that a class has. Needs uv."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from requirements import ALL, PLAIN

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
