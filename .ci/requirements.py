"""What pyproject.toml asks for. As a program, prints it with each lower bound made exact."""

import re
import tomllib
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

if __name__ == "__main__":
    print("\n".join(re.sub(r"^([\w-]+)>=", r"\1==", requirement) for requirement in ALL))
