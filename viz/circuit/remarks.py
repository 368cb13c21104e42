"""What a picture says is wrong: a reader's remarks, cut gradients, and a student's own numbers."""

from __future__ import annotations

from ..traces.trace import TracedWire
from .circuit import Wire

MOST_REMARKS = 6
THEIRS = "The right gradient stands above each wrong .grad."


def remarks_of(remarked: list[TracedWire], shown: list[Wire]) -> list[str]:
    """The sentences for `remarked`, nearest the output first, as the backward pass meets them."""
    sentences: dict[str, None] = {}
    for wire in reversed(remarked):
        if wire.remark:
            sentences[wire.remark] = None
        if wire.cut:
            sentences[f"The gradient is cut at {wire.cut}"] = None
    said = list(sentences)[:MOST_REMARKS]
    if len(sentences) > len(said):
        said.append(f"And {len(sentences) - len(said):,} more.")
    return [*said, THEIRS] if any(wire.theirs is not None for wire in shown) else said
