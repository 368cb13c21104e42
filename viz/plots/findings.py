"""What `diagnose` gives back."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    """One problem. `where` names the layers, parameters or gates.

    `kind` is "vanishing", "exploding", "dead", "saturated", "unreached", "not finite",
    "broadcast", "double softmax", "double sigmoid" or "unregistered".
    """

    kind: str
    where: tuple[str, ...]
    problem: str
    advice: str

    def __str__(self) -> str:
        return "\n".join(
            [*textwrap.wrap(self.problem, 88), *("  " + x for x in textwrap.wrap(self.advice, 86))]
        )


class Diagnosis(list[Finding]):
    """A list of findings that shows as text. It is empty, and prints nothing, for a healthy net."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def __repr__(self) -> str:
        return str(self) or "No problems found."


def listed(names: Any) -> str:
    names = [*names[:3], f"{len(names) - 3} more"] if len(names) > 4 else list(names)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
