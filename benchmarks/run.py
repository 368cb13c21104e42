"""Print the table of ratios: `python benchmarks/run.py`, or name parts, as in `run.py scalar jit`.

Each `bench_<part>.py` has a docstring for a title and a generator `rows()`. Each runs in a
process of its own, so that one part's imports and threads do not slow the next.
"""

import importlib
import os
import subprocess
import sys
from pathlib import Path

PARTS = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)


def table(part):
    module = importlib.import_module(f"bench_{part}")
    print(f"### {module.__doc__.splitlines()[0].rstrip('.')}\n")
    print("| Work | gradwire | Peer | Peer ÷ gradwire | Target |\n|---|---|---|---|---|")
    for row in module.rows():
        print("| " + " | ".join(row.cells()) + " |", flush=True)
    print()


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # start-up times are with bytecode cached
    parts = sys.argv[1:] or PARTS
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"no benchmark named {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    if len(parts) == 1:
        table(parts[0])
    else:
        sys.exit(max(subprocess.call([sys.executable, __file__, part]) for part in parts))
