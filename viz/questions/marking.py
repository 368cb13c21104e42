"""Marking the entries of one exercise. page/web/marking.js does the same, and a test compares them.

A question is marked by its *scheme*, which is plain JSON:

- `id`, `precision`, the `answer`, and the answer as it is `shown`; or `id` and a `shape`;
- `reads`, the numbers at its gate: each is the id of an earlier question, or [exact, shown];
- `workings`, the right ways to work it out, and `slips`, each a name and a wrong way.

A way is a number, ["read", index], ["round", way], or a gate's name and the ways to its operands.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

from ...autograd import GATES
from .entries import read_number, read_shape

# A student may take each number at a gate exact, as shown or as entered. Every mixture is tried for
# up to this many numbers; beyond that, all are taken the same way.
MOST_MIXED = 4

Scheme = dict[str, Any]


class EntryMark(NamedTuple):
    """`verdict` is "right", "follows" (right working from an earlier wrong entry), "wrong",
    "unreadable" or "empty". `why` has the slips that give a wrong entry, the ids of the wrong
    entries that one follows from, or the key of the advice for an unreadable one."""

    verdict: str
    why: tuple[str, ...] = ()


class _WorkedFrom(NamedTuple):
    """The numbers that a student may rightly work from, and the entry if that was a wrong one."""

    right: tuple[float, float, float]  # exact, as shown, as entered
    wrong: float | None = None


def mark(schemes: Sequence[Scheme], entries: Sequence[str]) -> list[EntryMark]:
    """A mark for each entry. The questions come in the order of the steps."""
    marks, earlier = [], {}
    for scheme, typed in zip(schemes, entries, strict=True):
        entry: Any = (read_shape if "shape" in scheme else read_number)(typed)
        if not typed.strip():
            found = EntryMark("empty")
        elif isinstance(entry, str):
            found = EntryMark("unreadable", (entry,))
        elif "shape" in scheme:
            found = _mark_shape(scheme, entry)
        else:
            found = _mark_number(scheme, entry, earlier)
        marks.append(found)
        if "shape" not in scheme:
            exact, shown = float(scheme["answer"]), float(scheme["shown"])
            right: Any = exact, shown, entry if found.verdict == "right" else shown
            wrong: Any = entry if found.verdict in ("wrong", "follows") else None
            earlier[scheme["id"]] = _WorkedFrom(right, wrong)
    return marks


def _mark_shape(scheme: Scheme, entry: list[int]) -> EntryMark:
    if entry == scheme["shape"]:
        return EntryMark("right")
    return EntryMark("wrong", tuple(name for name, shape in scheme["slips"] if shape == entry))


def _given(exact: float | str, shown: float | str) -> _WorkedFrom:
    return _WorkedFrom((float(exact), float(shown), float(shown)))


def _mark_number(scheme: Scheme, entry: float, earlier: dict[str, _WorkedFrom]) -> EntryMark:
    answer, precision = float(scheme["answer"]), scheme["precision"]
    operands = [
        earlier[read] if isinstance(read, str) else _given(*read) for read in scheme["reads"]
    ]
    right = [x.right for x in operands]
    # With the student's wrong entries in place of the right numbers.
    own = [x.right if x.wrong is None else (x.wrong,) * 3 for x in operands]

    def gives(number: float, ways: Sequence[Any], *choices: Any) -> bool:
        found = (x for way in ways for choice in choices for x in results(way, choice, precision))
        return any(agrees(number, x, precision) for x in found)

    workings = [answer, *scheme["workings"]]
    if entry == float(scheme["shown"]) or gives(entry, workings, right):
        return EntryMark("right")
    if gives(entry, workings, own):
        used = {at for way in workings for at in _reads_of(way) if operands[at].wrong is not None}
        return EntryMark("follows", tuple(scheme["reads"][at] for at in sorted(used)))
    slips = ["sign"] if gives(-entry, workings, right, own) else []
    slips += [name for name, way in scheme["slips"] if gives(entry, [way], right, own)]
    near = abs(entry - answer) <= (_last_place(entry) / 2 if entry else 10.0**-precision)
    if not slips and near and answer % 1:
        slips = ["digits"]
    return EntryMark("wrong", tuple(dict.fromkeys(slips)))


def agrees(entry: float, number: float, precision: int) -> bool:
    """Whether `entry` is `number`, rounded to `precision` decimals or more, or cut off after more.

    >>> [agrees(x, 2 / 3, 2) for x in (0.67, 0.667, 0.666, 0.66, 0.7)]
    [True, True, True, False, False]
    """
    if not (math.isfinite(number) and math.isfinite(entry)):
        return entry == number or (math.isnan(entry) and math.isnan(number))
    off, size = abs(entry - number), abs(number)
    if entry == 0 or off <= 1e-11 * size:
        return off <= max(1e-11 * size, 1e-12)  # a small number is not 0
    asked = 10.0**-precision
    if size >= 1e5 and (number % 1 or size >= 1e12):
        asked = size / 1000  # four significant digits will do
    if off > asked:
        return False
    last = _last_place(entry)
    cut_short = last < 0.5 * asked and abs(entry) < size and off < 0.999 * last
    return cut_short or off <= 0.500001 * min(last, asked)


def _last_place(number: float) -> float:
    """0.01 for 3.25, and 100 for 1200."""
    if not math.isfinite(number):
        return 0.0
    return float(f"1e{Decimal(repr(number)).normalize().as_tuple().exponent}")


def results(way: Any, choices: Sequence[Sequence[float]], precision: int) -> Iterator[float]:
    """What `way` comes to, for each choice among the numbers that it reads."""
    used = sorted(set(_reads_of(way)))
    options = [choices[at] for at in used]
    picks = product(*map(dict.fromkeys, options)) if len(used) <= MOST_MIXED else zip(*options)
    return (_worked_out(way, dict(zip(used, pick)), precision) for pick in picks)


def _reads_of(way: Any) -> list[int]:
    if not isinstance(way, list):
        return []
    return [way[1]] if way[0] == "read" else [at for part in way[1:] for at in _reads_of(part)]


def _worked_out(way: Any, reads: dict[int, float], precision: int) -> float:
    if not isinstance(way, list):
        return float(way)
    name, *parts = way
    if name == "read":
        return reads[parts[0]]
    operands = [_worked_out(part, reads, precision) for part in parts]
    if name == "round":  # as by hand, where a half goes away from zero; but never to 0
        scaled = abs(operands[0]) * 10.0**precision
        if not 0.5 <= scaled < 1e15:
            return operands[0]
        return math.copysign(math.floor(scaled + 0.5) / 10.0**precision, operands[0])
    return sum(operands) if name == "total" else float(GATES[name](*operands))


def from_shown(schemes: Sequence[Scheme]) -> list[float | None]:
    """The answers of a student who rounds each before using it, or None where that is the key's."""
    found: list[float | None] = []
    entries: dict[str, float] = {}
    for scheme in schemes:
        reads = [entries[x] if isinstance(x, str) else float(x[1]) for x in scheme["reads"]]
        shown, precision = float(scheme["shown"]), scheme["precision"]
        way = ["round", next(iter(scheme["workings"]), scheme["answer"])]
        number = _worked_out(way, dict(enumerate(reads)), precision)
        same = not math.isfinite(number) or number == shown
        same = same or agrees(number, float(scheme["answer"]), precision)
        entries[scheme["id"]] = shown if same else number
        found.append(None if same else number)
    return found
