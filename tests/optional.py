"""Optional packages: a test file that needs one skips without it, but fails where CI is set."""

import importlib
import os

import pytest


def needs(package):
    return (
        importlib.import_module(package) if os.environ.get("CI") else pytest.importorskip(package)
    )
