"""Laying the calls of one function over each other, so that its inside is drawn once.

A GPT in scalars calls `gpt` for each token. Its author sketches one call, on all the tokens.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby
from typing import Any

from ..traces.trace import TracedGroup
from .part import Part


def find_twins(part: Part) -> dict[TracedGroup, TracedGroup]:
    """For each group in such calls, the first group that does the same.

    Calls are laid over each other if they have the same weights and make the same calls.
    """
    inner: dict[TracedGroup | None, list[TracedGroup]] = defaultdict(list)
    for group in part.groups:
        inner[group.parent].append(group)
    twins: dict[TracedGroup, TracedGroup] = {}
    for _, level in groupby(sorted(part.groups, key=part.groups.__getitem__), part.groups.get):
        alike: dict[Any, list[TracedGroup]] = defaultdict(list)
        for group in level:
            weights = part.vectors.matrices_of(group)
            if group.parent in twins:
                # A plain function with no weights is told from its like by its turn.
                turn = 0 if weights or group in inner else part.trace.turns[group] or 1
                alike[twins[group.parent], group.name, weights, turn].append(group)
            elif group in inner and part.trace.turns[group] and not group.is_step:
                made = frozenset(other.name for other in inner[group])
                alike[group.parent, group.name, weights, made].append(group)
        for calls in alike.values():
            if len(calls) > 1 or calls[0].parent in twins:
                twins |= dict.fromkeys(calls, calls[0])
    return twins
