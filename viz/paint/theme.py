"""Colours. Values are blue and gradients orange, which colour-blind readers tell apart."""

from __future__ import annotations

from functools import cache

from ..layout.picture import Line, Shape

FONTS = ("Arial", "Helvetica", "Liberation Sans", "Arimo", "Nimbus Sans")  # alike in widths

INKS = {  # in the light theme, and in the dark one
    "paper": ("#ffffff", "#15181d"),
    "ink": ("#1b1f24", "#e8ebf0"),
    "wire": ("#4b525b", "#a3acb8"),
    "muted": ("#646c77", "#98a1ad"),
    "value": ("#0f5fb8", "#7dbbff"),
    "gradient": ("#c43e00", "#ffa26e"),
    "upstream": ("#00786a", "#5fd7c2"),
    "local": ("#7a3fb0", "#cfa9f5"),
    "box": ("#f5f7fa", "#1c2129"),
    "inner box": ("#eaeff6", "#242b36"),
    "frame": ("#b9c4d4", "#465266"),
    "title": ("#4a5b78", "#a5b5d1"),
    "alarm": ("#c4002f", "#ff7b8e"),
    "glow": ("#ffe680", "#5a4510"),
}

PAINT: dict[str, tuple[str | None, str | None]] = {  # each role's fill and outline
    "paper": ("paper", None),
    "box": ("box", "frame"),
    "title": ("title", None),
    "wire": (None, "wire"),
    "branch": (None, "wire"),
    "fork": ("wire", None),
    "gate": ("paper", "ink"),
    "stack": ("paper", "muted"),
    "symbol": ("ink", None),
    "detail": ("muted", None),
    "name": ("ink", None),
    "shape": ("muted", None),
    "value": ("value", None),
    "gradient": ("gradient", None),
    "local": ("local", None),
    "note": ("muted", None),
    "link": ("title", None),
    "theirs": ("alarm", None),
    "remark": ("alarm", None),
    "cut": (None, "alarm"),
    "gap": ("paper", None),
    "overview": (None, "frame"),
    "overview-gate": ("paper", "muted"),
    "input": ("inner box", "wire"),
    "tag": ("paper", "frame"),
    "delta": ("gradient", None),
    "key": (None, "wire"),
    # Classes, which win over the role:
    "nested": ("inner box", "frame"),
    "closed": ("paper", "title"),
    "trouble": ("glow", "alarm"),
    "marked": ("paper", "alarm"),
    "negative": ("muted", None),
    "positive-weight": (None, "value"),
    "negative-weight": (None, "alarm"),
    "nonfinite": ("alarm", None),
    "outline": (None, "frame"),
    "held": (None, "frame"),
    # What a walkthrough lights up:
    "upstream": ("upstream", None),
    "lit-value": (None, "value"),
    "lit-gradient": (None, "gradient"),
    "lit-upstream": (None, "upstream"),
}


def colours(shape: Shape, theme: str) -> tuple[str, str]:
    """The fill and the outline of `shape`, each a colour or "none"."""
    return paint(style_of(shape), theme)


def style_of(shape: Shape) -> str:
    return style_for(shape.role, shape.classes)


def style_for(role: str, classes: tuple[str, ...]) -> str:
    """A shape's entry in `PAINT`: the last of its classes that has one, or else its role."""
    for name in reversed(classes):
        if name in PAINT:
            return name
    return role if role in PAINT else "name"


@cache
def paint(name: str, theme: str) -> tuple[str, str]:
    fill, outline = (INKS[ink][theme == "dark"] if ink else "none" for ink in PAINT[name])
    return fill, outline


def outline_width(shape: Shape) -> float:
    if isinstance(shape, Line):
        return shape.width
    alarming = "trouble" in shape.classes or "marked" in shape.classes
    return 3.0 if alarming else 1.5 if shape.role == "gate" else 1.0
