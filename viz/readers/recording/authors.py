"""Whose code a function is: the user's, a library's, or Python's and ours."""

from __future__ import annotations

import inspect
import sysconfig
from enum import Enum, auto
from functools import cache
from pathlib import Path
from types import FrameType

_PRODUCT = __name__.partition(".")[0]
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_PASSES_ON = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_NOT_CALLS = "__new__ __post_init__ __enter__ __exit__ __getattr__ __setattr__ __del__".split()
# A custom Function, the making of a batch, and an optimizer's update.
_UNSEEN = ("Function.apply", "_BaseDataLoaderIter.__next__", "_single_tensor_", "_multi_tensor_")
LAYER_METHODS = ("forward", "__call__")


class Role(Enum):
    """What a recording does about a call."""

    NONE = auto()
    BOX = auto()  # a function of the user's
    LAYER = auto()  # `forward` or `__call__` in a library, such as micrograd's or a model's
    CONSTRUCTOR = auto()  # may make a node
    GATE = auto()  # a method of a node's own class, such as `__add__`
    CUSTOM = auto()  # PyTorch's, and not to be looked into, as a custom `autograd.Function`


def role_of(frame: FrameType, home: str) -> Role:
    """`home` is the package that the `with` block is in, which is the user's wherever it lies."""
    code, package = frame.f_code, package_of(frame)
    name = code.co_name
    if package == "torch":
        if code.co_qualname.startswith(_UNSEEN):
            return Role.CUSTOM
        return Role.LAYER if name == "forward" and code.co_argcount else Role.NONE
    author = _author(code.co_filename)
    if author == "python" or (package == _PRODUCT and not code.co_filename.startswith("<doctest")):
        return Role.NONE
    if name == "__init__":
        return Role.CONSTRUCTOR if code.co_argcount else Role.NONE
    decorates = not code.co_argcount and code.co_flags & _PASSES_ON == _PASSES_ON
    if decorates or name.startswith("<") or name in _NOT_CALLS or code.co_flags & _SUSPENDS:
        return Role.NONE
    if not code.co_flags & inspect.CO_OPTIMIZED:  # the body of a class
        return Role.NONE
    if author == "user" or package == home:
        return Role.BOX
    return Role.LAYER if name in LAYER_METHODS and code.co_argcount else Role.NONE


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


@cache
def _author(filename: str) -> str:
    if filename.startswith("<"):
        return "python" if filename.startswith("<frozen") else "user"
    folders = Path(filename).parents
    installed = {"site-packages", "dist-packages"} & {folder.name for folder in folders}
    if installed:
        return "library"
    return "python" if Path(sysconfig.get_path("stdlib")) in folders else "user"
