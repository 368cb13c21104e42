"""Cutting a formula's tokens into statements: its stages and inputs, and what is marked as data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..lessons.spelling import key
from .parser import BRACKETS, function_named, written
from .tokens import FormulaError, Token


@dataclass
class Stage:
    """`name = tokens`. The output may have no name. `g(x, y) =` has the `arguments` "(x,y)"."""

    name: str
    tokens: list[Token]
    arguments: str = ""


def statements(tokens: list[Token]) -> Iterator[Stage]:
    """A stage ends at a semicolon, at a line's end, or where the next `name =` begins."""
    stage, depth, position = Stage("", []), 0, 0
    while position < len(tokens):
        token, body = tokens[position], stage.tokens
        after = _after_heading(tokens, position)
        unfinished = not body or depth > 0 or body[-1].text in "+-*/^"
        if after or token.text == ";" or (token.text == "\n" and not unfinished):
            if after and body and not (token.spaced or body[-1].text == ","):
                left = written([*body[-6:], token])
                raise FormulaError(
                    f"in {left!r}: only a name can stand before =", tokens[after - 1]
                )
            yield from finished(stage)
            stage, depth = Stage(token.text if after else "", []), 0
            stage.arguments = _spelled(tokens[position + 1 : after - 1]) if after else ""
        elif token.text != "\n":
            body.append(token)
            depth += (token.text in BRACKETS) - (token.text in BRACKETS.values())
        position = after or position + 1
    yield from finished(stage)


def _after_heading(tokens: list[Token], start: int) -> int | None:
    """Where the right side begins, if `f =` or `f(x, y) =` stands at `start`."""
    if tokens[start].kind != "name":
        return None
    end = start + 1
    if end < len(tokens) and tokens[end].text == "(" and not function_named(tokens[start].text):
        end += 1
        while end < len(tokens) and (tokens[end].kind == "name" or tokens[end].text == ","):
            end += 1
        end += 1
    return end + 1 if end < len(tokens) and tokens[end].text == "=" else None


def finished(stage: Stage) -> Iterator[Stage]:
    body = stage.tokens
    while body and body[-1].text in (",", "where", "with", "and"):
        body.pop()
    if body:
        yield stage
    elif stage.name:
        raise FormulaError(
            f"{stage.name} has no value after its =; write it as {stage.name}=1.5", stage.name
        )


def entries(stage: Stage) -> Iterator[Stage]:
    """`w = [2, -3]` stands for `w[0] = 2; w[1] = -3`."""
    first, *inside = stage.tokens
    flat = not any(token.text in BRACKETS for token in inside)
    if not (stage.name and flat and first.text == "[" and inside and inside.pop().text == "]"):
        yield stage
        return
    commas = [-1, *(i for i, token in enumerate(inside) if token.text == ","), len(inside)]
    for index, (start, end) in enumerate(zip(commas, commas[1:])):
        yield from finished(Stage(f"{stage.name}[{index}]", inside[start + 1 : end]))


def without_data(tokens: list[Token], is_input: bool) -> tuple[list[Token], list[str]]:
    """The names that a `data x, y` or a `data x=1, y=2` marks, and the tokens without the mark."""
    following = [*(token.text for token in tokens[1:]), ""]
    if is_input or ("data", "=") in zip((token.text for token in tokens), following):
        return tokens, []
    kept, data, position = [], [], 0
    while position < len(tokens):
        start = position = position + 1
        if tokens[start - 1].text != "data":
            kept.append(tokens[start - 1])
            continue
        while position < len(tokens) and tokens[position].text not in (";", "\n"):
            position += 1
        statement = [at for at in range(start, position) if tokens[at].text not in ("data", "and")]
        names = [at for at in statement if tokens[at].kind == "name"]
        valued = [at for at in names if following[at] == "="]
        listed = valued or all(at in names or tokens[at].text == "," for at in statement)
        if not names or not listed or (valued and valued[0] != statement[0]):
            raise FormulaError(
                "data marks inputs that get no gradient: data x, y or data x=1, y=2",
                tokens[start - 1],
            )
        data += [tokens[at].text for at in valued or names]
        kept += [Token("sign", ";"), *(tokens[at] for at in statement if valued)]
    return kept, data


def _spelled(tokens: list[Token]) -> str:
    return "".join(key(token.text) for token in tokens)


def uncalled(tokens: list[Token], arguments: dict[str, str]) -> Iterator[Token]:
    """After `g(x) = …`, g(x) is that stage and not g times x."""
    position = 0
    while position < len(tokens):
        token, position = tokens[position], position + 1
        yield token
        own = arguments.get(key(token.text))
        if own and _spelled(tokens[position : position + 1]) == "(":
            end = position + 2 * own.count(",") + 3
            if _spelled(tokens[position:end]) != own:
                raise FormulaError(
                    f"{token.text}{own} is a stage with one value, not a function to call; "
                    "write its formula out again for other arguments",
                    token,
                )
            position = end
