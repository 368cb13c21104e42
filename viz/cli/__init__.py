"""The `gradwire` command."""

from .command_line import main

__all__ = ["main"]
