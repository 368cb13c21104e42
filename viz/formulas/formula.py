"""From a formula's text to its circuit: inputs, named stages, and the one output."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from ...autograd import Value, gates
from ...autograd.gate import is_collection
from ...autograd.scope import recording
from .parser import BRACKETS, CONSTANTS, Parser, function_named, unknown_function, written
from .tokens import FormulaError, Token, key, tokenize

_LINKS = ("at", "for", "when", "if", "given")  # as in x² at x = 3


@dataclass
class Stage:
    """`name = tokens`. The output may have no name. `g(x, y) =` has the `arguments` "(x,y)"."""

    name: str
    tokens: list[Token]
    arguments: str = ""


def formula(text: str, /, **inputs: Any) -> Value:
    """The circuit of a formula, with every input and stage labelled. Nothing is run as Python.

    Inputs are numbers, Values, or lists of them for `w[0]`, `w[1]`; the text may give them too.

    >>> f = viz.formula("q = x + y; f = q*z", x=-2, y=5, z=-4)
    >>> f.label, f.data
    ('f', -12.0)
    >>> viz.formula("2x² − √y where x = 3, y = 4").data
    16.0
    """
    if not isinstance(text, str):
        raise TypeError(f"a formula is text, such as '(x+y)*z'; got {type(text).__name__}")
    stages = [entry for stage in _stages(tokenize(text)) for entry in _entries(stage)]
    given = [entry for name, number in inputs.items() for entry in _given(name, number)]
    names: dict[str, str] = {}
    for name in [stage.name for stage in stages if stage.name] + [name for name, _ in given]:
        if key(name) in names:
            raise FormulaError(f"{name} is given twice; give each input or stage one value")
        names[key(name)] = name
    arguments = {key(stage.name): stage.arguments for stage in stages if stage.arguments}
    for stage in stages:
        stage.tokens = list(_separated(list(_uncalled(stage.tokens, arguments)), names))
    stages = [kept for stage in stages for kept in _finished(stage)]
    words = [token.text for stage in stages for token in stage.tokens if token.kind == "name"]
    spelling = {key(word): word for word in reversed(words)}
    needs = {key(stage.name): _needs(stage, names) for stage in stages}
    _check_given([token for stage in stages for token in stage.tokens], names)
    output = _output(stages, needs, names)

    known = {key(name): _input(number, spelling[key(name)]) for name, number in given}
    by_key = {key(stage.name): stage for stage in stages}
    with recording():
        for name in _in_order(needs, names):
            if name in by_key:
                result = Parser(by_key[name].tokens, known).read()
                if not isinstance(result, Value):
                    result = Value(result)
                elif any(result is known[other] for other in needs[name]):
                    result = gates.identity(result)  # a second name needs a wire of its own
                result.label = spelling.get(name, by_key[name].name)
                known[name] = result
    root = known[output]
    root.label = root.label or next((name for name in ("f", "L", "out") if name not in names), "")
    return root


def _stages(tokens: list[Token]) -> Iterator[Stage]:
    """A stage ends at a semicolon, at a line's end, or where the next `name =` begins."""
    stage, depth, position = Stage("", []), 0, 0
    while position < len(tokens):
        token, body = tokens[position], stage.tokens
        after = _after_heading(tokens, position)
        unfinished = not body or depth > 0 or body[-1].text in "+-*/^"
        if after or token.text == ";" or (token.text == "\n" and not unfinished):
            if after and body and not (token.spaced or body[-1].text == ","):
                left = written([*body[-6:], token])
                raise FormulaError(f"in {left!r}: only a name can stand before =")
            yield from _finished(stage)
            stage, depth = Stage(token.text if after else "", []), 0
            stage.arguments = _spelled(tokens[position + 1 : after - 1]) if after else ""
        elif token.text != "\n":
            body.append(token)
            depth += (token.text in BRACKETS) - (token.text in BRACKETS.values())
        position = after or position + 1
    yield from _finished(stage)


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


def _finished(stage: Stage) -> Iterator[Stage]:
    body = stage.tokens
    while body and body[-1].text in (",", "where", "with", "and"):
        body.pop()
    if body:
        yield stage
    elif stage.name:
        raise FormulaError(f"{stage.name} has no value after its =; write it as {stage.name}=1.5")


def _entries(stage: Stage) -> Iterator[Stage]:
    """`w = [2, -3]` stands for `w[0] = 2; w[1] = -3`."""
    first, *inside = stage.tokens
    flat = not any(token.text in BRACKETS for token in inside)
    if not (stage.name and flat and first.text == "[" and inside and inside.pop().text == "]"):
        yield stage
        return
    commas = [-1, *(i for i, token in enumerate(inside) if token.text == ","), len(inside)]
    for index, (start, end) in enumerate(zip(commas, commas[1:])):
        yield from _finished(Stage(f"{stage.name}[{index}]", inside[start + 1 : end]))


def _given(name: str, number: Any) -> Iterator[tuple[str, Any]]:
    if is_collection(number):
        for index, entry in enumerate(number):
            yield from _given(f"{name}[{index}]", entry)
    else:
        yield name, number


def _input(number: Any, name: str) -> Value:
    value = number if isinstance(number, Value) else Value(number)
    value.label = value.label or name
    return value


def _spelled(tokens: list[Token]) -> str:
    return "".join(key(token.text) for token in tokens)


def _uncalled(tokens: list[Token], arguments: dict[str, str]) -> Iterator[Token]:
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
                    "write its formula out again for other arguments"
                )
            position = end


def _is_known(word: str, names: Container[str]) -> bool:
    return key(word) in names or key(word) in CONSTANTS or function_named(word) is not None


def _separated(tokens: list[Token], names: Container[str]) -> Iterator[Token]:
    """Reads `xy` as x·y and `sinx` as sin x, where only the parts have a meaning."""
    for token in tokens:
        whole = token.kind != "name" or _is_known(token.text, names) or hasattr(math, token.text)
        parts = [] if whole else _parts(token.text, names)
        link = token is tokens[-1] and token.text in _LINKS and not (whole or parts)
        if not link:
            yield from [Token("name", part) for part in parts] or [token]


def _parts(word: str, names: Container[str]) -> list[str]:
    if len(word) > 24:
        return []
    ways: list[list[list[str]]] = [[[]]]  # at most two ways to cut up each beginning of the word
    for end in range(1, len(word) + 1):
        pieces = [(start, word[start:end]) for start in range(end)]
        usable = [(start, piece) for start, piece in pieces if _is_known(piece, names)]
        ways.append([[*way, piece] for start, piece in usable for way in ways[start]][:2])
    if len(ways[-1]) > 1:
        first, second = ("*".join(way) for way in ways[-1])
        raise FormulaError(f"{word} can mean {first} or {second}; write the * signs")
    parts = ways[-1][0] if ways[-1] else []
    # `xe` is more likely a slip or a name without a value than x times Euler's number.
    return [] if len(parts) > 2 and "e" in parts and "e" not in names else parts


def _needs(stage: Stage, names: Container[str]) -> list[str]:
    used = (key(token.text) for token in stage.tokens if token.kind == "name")
    return [name for name in used if name in names]


def _check_given(tokens: list[Token], names: dict[str, str]) -> None:
    missing: dict[str, None] = {}
    hint = ""
    for token, following in zip(tokens, [*tokens[1:], Token("end", "")]):
        if token.kind == "name" and not _is_known(token.text, names):
            if len(token.text) > 1 and following.text == "(" or hasattr(math, token.text):
                raise unknown_function(token.text)
            name = token.text
            missing[name] = None
            if f"{name}[0]" in names.values():
                raise FormulaError(
                    f"{name} is a list; use its entries, as in {name}[0]*2 + {name}[1]"
                )
            if name.swapcase() in names:
                hint = f" ({name.swapcase()} is another name)"
            elif following.text == "(" and not following.spaced:
                hint = f" (it is no function, so {name}(…) is a product)"
    if missing:
        example = " ".join(f"{name}=1" for name in list(missing)[:3])
        raise FormulaError(f"no value for {_listed(list(missing))}{hint}; add it, as in {example}")


def _output(stages: list[Stage], needs: dict[str, list[str]], names: dict[str, str]) -> str:
    """The one stage that nothing else uses."""
    unnamed = [repr(written(stage.tokens)[:40]) for stage in stages if not stage.name]
    if len(unnamed) > 1:
        raise FormulaError(
            f"{_listed(unnamed)} are separate formulas; name stages and inputs, "
            "as in q = x+y; f = q*z; x = 1"
        )
    _in_order(needs, names)
    used = {name for found in needs.values() for name in found}
    ends = [name for name in needs if name not in used and (needs[name] or not name)]
    if not ends or not needs[output := "" if unnamed else ends[-1]]:
        for stage in stages:
            Parser(stage.tokens, dict.fromkeys(names, 1.0)).read()  # a slip may be the cause
        raise FormulaError("there is no formula with an input; try (x+y)*z with x=-2 y=5 z=-4")
    unused = [names[name] for name in names if name not in used and name != output]
    if unused:
        raise FormulaError(f"the formula does not use {_listed(unused)}; use it or leave it out")
    return output


def _in_order(needs: dict[str, list[str]], names: dict[str, str]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        name = names[error.args[1][0]]
        raise FormulaError(f"{name} is defined by itself; give the new value a new name") from None


def _listed(words: list[str]) -> str:
    return ", ".join(words[:6]) + (f" and {len(words) - 6} more" if len(words) > 6 else "")
