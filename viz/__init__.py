"""Pictures, explanations, walkthroughs and plots."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    for part in () if name.startswith("_") else ("pictures", "lessons", "page", "plots"):
        if name == part:
            break
        try:
            package = importlib.import_module(f"{__name__}.{part}")
        except ModuleNotFoundError:
            continue
        if name in getattr(package, "__all__", ()):
            return getattr(package, name)
    raise AttributeError(name)
