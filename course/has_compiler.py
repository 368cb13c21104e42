"""`has_compiler`, with which a notebook gets through where `ag.jit` cannot run."""

from .. import autograd as ag


def has_compiler() -> bool:
    """Whether `ag.jit` works here. If it does not, this prints how to get it.

    >>> from gradwire.course import has_compiler
    >>> has_compiler()
    True
    """
    w = ag.Value(1.0)
    try:
        ag.jit(lambda: w * w, [w])
    except ImportError as error:
        print(f"This cell does without the compiler, and you can go on. To get it:\n{error}")
        return False
    return True
