"""Walkthroughs and worksheets: the steps of a lesson on the picture of its circuit.

- `storyboard` says when each number appears and what a step lights up; `cards` colours its text.
- `views`, `program`, `quiz` and `export` make the data for the scripts in `web`.
- `slides`, `paper` and `printing` make the files that do not move.
"""

from .sheets import Worksheet, worksheet
from .walking import Walkthrough, walkthrough

__all__ = ["Walkthrough", "Worksheet", "walkthrough", "worksheet"]
