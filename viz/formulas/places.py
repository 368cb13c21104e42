"""Where an error lies in a formula as it was typed, before its spelling was made plain."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import SequenceMatcher

from ..lessons.spelling import key
from .tokens import FormulaError, Token, plain, tokenize

_MOST_COMPARED = 1000  # characters; matching two texts takes time with the square of their length


@contextmanager
def placing_errors(text: str) -> Iterator[None]:
    """Gives a FormulaError that is raised inside its `place` in `text`."""
    try:
        yield
    except FormulaError as error:
        error.place = _place(error.culprit, text)
        raise


def _place(culprit: Token | str | None, text: str) -> tuple[int, int] | None:
    if isinstance(culprit, str):
        with suppress(FormulaError):
            return _place(_defining(culprit, tokenize(text)), text)
        return (text.index(culprit), text.index(culprit) + 1) if culprit in text else None
    return culprit and culprit.place and _as_typed(*culprit.place, plain(text), text)


def _defining(name: str, tokens: list[Token]) -> Token | None:
    """The last `name =`, or else the name's first use."""
    found = [at for at, token in enumerate(tokens) if key(token.text) == key(name)]
    given = [at for at in found if at + 1 < len(tokens) and tokens[at + 1].text == "="]
    return tokens[given[-1] if given else found[0]] if found else None


def _as_typed(start: int, end: int, spelled: str, text: str) -> tuple[int, int] | None:
    if spelled[:end] == text[:end]:
        return start, end
    if len(text) > _MOST_COMPARED:
        return None
    places = []
    for kind, a, a_end, b, b_end in SequenceMatcher(None, spelled, text, False).get_opcodes():
        if a < end and start < a_end:
            same = kind == "equal" or a_end - a == b_end - b
            places += [b + max(start - a, 0), b + min(end, a_end) - a] if same else [b, b_end]
    return min(places[0], max(places[-1], 1) - 1), max(places[-1], 1)
