"""From a formula's text to its circuit: inputs, named stages, and the one output."""

from __future__ import annotations

import graphlib
import math
import random
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, overload

from ...autograd import Value, gates
from ...autograd.plumbing.coercion import is_collection
from ...autograd.scope import recording
from ..lessons.spelling import key
from ..readers.roots import trace
from ..traces.tex import Tex
from ..traces.trace import Trace
from .parser import CONSTANTS, Parser, function_named, unknown_function, written
from .places import placing_errors
from .statements import Stage, entries, finished, statements, uncalled, without_data
from .tokens import FormulaError, MissingInputs, Token, plain, tokenize
from .typeset import typeset_names

_LINKS = ("at", "for", "when", "if", "given")  # as in x² at x = 3
_SAMPLES = 30  # sets of numbers that are tried, for a formula that has none


@overload
def formula(text: str, /, *, numbers: Literal[False], **inputs: Any) -> Trace: ...  # pyright: ignore[reportOverlappingOverload]
@overload
def formula(text: str, /, **inputs: Any) -> Value: ...
def formula(text: str, /, **inputs: Any) -> Value | Trace:
    """The circuit of a formula, with every input and stage labelled. Nothing is run as Python.

    Inputs are numbers, Values, or lists of them for `w[0]`, `w[1]`; the text may give them too.
    The statement `data x, y` says that those inputs get no gradient.

    >>> f = viz.formula("q = x + y; f = q*z", x=-2, y=5, z=-4)
    >>> f.label, f.data
    ('f', -12.0)
    >>> viz.formula("2x² − √y where x = 3, y = 4").data
    16.0

    With `numbers=False` the inputs need no values, and the result is a Trace that shows symbols.

    >>> print(viz.explain(viz.formula("h = tanh(z)", numbers=False)).steps[-1].lines[0])
    ∂h/∂z = 1 − tanh(z)² = 1 − h²
    """
    if not isinstance(text, str):
        raise TypeError(f"a formula is text, such as '(x+y)*z'; got {type(text).__name__}")
    numbers = inputs.pop("numbers") if isinstance(inputs.get("numbers"), bool) else True
    program = Formula(text, inputs, numbers)
    if numbers:
        return program.run({})
    # The Trace needs numbers, which it never shows: formulas are checked against them.
    rng = random.Random(0)
    for attempt in range(_SAMPLES):
        low, high = [(0.1, 0.9), (1.1, 3.0), (-3.0, 3.0)][attempt % 3]
        root = program.run({name: rng.uniform(low, high) for name in program.unknown})
        sampled = trace(root, names={})
        if all(math.isfinite(wire.value + (wire.gradient or 0)) for wire in sampled.order):
            break
    return replace(sampled, numbers=False)  # pyright: ignore[reportPossiblyUnboundVariable]


class Formula:
    """A formula whose names are sorted out. Inputs and stages are known by their `key`."""

    def __init__(self, text: str, inputs: Mapping[str, Any], needs_values: bool) -> None:
        self.text = text
        with placing_errors(text):
            self._read(text, inputs, needs_values)

    def _read(self, text: str, inputs: Mapping[str, Any], needs_values: bool) -> None:
        spelled = [name.latex if isinstance(name, Tex) else name for name in inputs]
        pairs = zip((plain(name).strip() for name in spelled), inputs.values())
        given = [entry for name, number in pairs for entry in _given(name, number)]
        tokens, data = without_data(tokenize(text), "data" in inputs)
        stages = [entry for stage in statements(tokens) for entry in entries(stage)]
        names: dict[str, str] = {}
        for name in [stage.name for stage in stages if stage.name] + [name for name, _ in given]:
            if key(name) in names:
                raise FormulaError(
                    f"{name} is given twice; give each input or stage one value", name
                )
            names[key(name)] = name
        self.unknown = [] if needs_values else _unknown(stages, names)
        arguments = {key(stage.name): stage.arguments for stage in stages if stage.arguments}
        for stage in stages:
            stage.tokens = list(_separated(list(uncalled(stage.tokens, arguments)), names))
        stages = [kept for stage in stages for kept in finished(stage)]
        _check_given(stages, names, any_given=bool(given))
        self.needs = {key(stage.name): _needs(stage, names) for stage in stages}
        self.output, self.order = _output(stages, self.needs, names)
        self.stages = {key(stage.name): stage for stage in stages}
        self.given = {key(name): number for name, number in given}
        self.data = _data(data, names, self.needs)
        words = [token.text for stage in stages for token in stage.tokens if token.kind == "name"]
        self.labels = names | {key(word): word for word in reversed(words)}
        for source in [*spelled, text]:
            typeset = {key(plain(x.latex)): x for x in typeset_names(source)}
            self.labels |= {name: label for name, label in typeset.items() if name in names}

    def run(self, samples: Mapping[str, float]) -> Value:
        known = {name: self._input(x, name) for name, x in {**self.given, **samples}.items()}
        with recording(), placing_errors(self.text):
            for name in (name for name in self.order if name in self.stages):
                result = Parser(self.stages[name].tokens, known).read()
                if not isinstance(result, Value):
                    result = Value(result, requires_grad=name not in self.data)
                elif any(result is known[other] for other in self.needs[name]):
                    result = gates.identity(result)  # a second name needs a wire of its own
                result.label, known[name] = self.labels.get(name, ""), result
        root, spare = known[self.output], (x for x in ("f", "L", "out") if x not in self.labels)
        root.label = root.label or next(spare, "")
        return root

    def _input(self, number: Any, name: str) -> Value:
        if not isinstance(number, Value):
            return Value(number, self.labels[name], requires_grad=name not in self.data)
        if name in self.data and number.requires_grad:
            return Value(number.data, number.label or self.labels[name], requires_grad=False)
        number.label = number.label or self.labels[name]
        return number


def _data(marked: list[str], names: dict[str, str], needs: dict[str, list[str]]) -> set[str]:
    """The keys of the inputs that are data. A list stands for its entries."""
    data = set()
    for word in marked:
        found = [x for x, name in names.items() if key(word) in (x, key(name.partition("[")[0]))]
        if not found or any(needs.get(name) for name in found):
            raise FormulaError(
                f"{word} is marked as data, but it is not an input of the formula", word
            )
        data.update(found)
    return data


def _unknown(stages: list[Stage], names: dict[str, str]) -> list[str]:
    """Adds the inputs that have no value to `names`. With w and x among them, wx is a product."""
    tokens = [token for stage in stages for token in stage.tokens]
    calls = {a.text for a, b in zip(tokens, tokens[1:]) if b.text == "(" and not b.spaced}
    words = [token.text for token in tokens if token.kind == "name" and token.text not in calls]
    unknown = []
    for word in sorted(words, key=len):
        if not (_is_known(word, names) or hasattr(math, word) or _parts(word, names)):
            names[key(word)] = word
            unknown.append(key(word))
    return unknown


def _given(name: str, number: Any) -> Iterator[tuple[str, Any]]:
    if is_collection(number):
        for index, entry in enumerate(number):
            yield from _given(f"{name}[{index}]", entry)
    else:
        yield name, number


def _is_known(word: str, names: Container[str]) -> bool:
    return key(word) in names or key(word) in CONSTANTS or function_named(word) is not None


def _separated(tokens: list[Token], names: Container[str]) -> Iterator[Token]:
    """Reads `xy` as x·y and `sinx` as sin x, where only the parts have a meaning."""
    for token in tokens:
        whole = token.kind != "name" or _is_known(token.text, names) or hasattr(math, token.text)
        parts = [] if whole else _parts(token.text, names)
        if token.kind == "name" and key(token.text) not in names:
            _check_one_reading(token.text, parts, names)
        link = token is tokens[-1] and token.text in _LINKS and not (whole or parts)
        if not link:
            yield from [Token("name", part, place=token.place) for part in parts] or [token]


def _check_one_reading(word: str, parts: list[str], names: Container[str]) -> None:
    for part in parts[:-1]:
        if function_named(part) and (based := re.fullmatch(r"([a-z]+)([0-9]+)", part)):
            rest = word[word.index(part) + len(part) :]
            first, second = f"{part}({rest})", f"{based[1]}({based[2]}{rest})"
            raise FormulaError(f"{word} can mean {first} or {second}; add the brackets", word)
    if function_named(word) and word[0] in names and function_named(word[1:]):
        product, name = f"{word[0]}*{word[1:]}", function_named(word)
        raise FormulaError(f"{word} can mean {product} or {name}; write one of those", word)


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
        raise FormulaError(f"{word} can mean {first} or {second}; write the * signs", word)
    parts = ways[-1][0] if ways[-1] else []
    # `xe` is more likely a slip or a name without a value than x times Euler's number.
    return [] if len(parts) > 2 and "e" in parts and "e" not in names else parts


def _needs(stage: Stage, names: Container[str]) -> list[str]:
    used = (key(token.text) for token in stage.tokens if token.kind == "name")
    return [name for name in used if name in names]


def _check_given(stages: list[Stage], names: dict[str, str], any_given: bool) -> None:
    tokens = [token for stage in stages for token in stage.tokens]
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
                    f"{name} is a list; use its entries, as in {name}[0]*2 + {name}[1]", token
                )
            if name.swapcase() in names:
                hint = f" ({name.swapcase()} is another name)"
            elif following.text == "(" and not following.spaced:
                hint = f" (it is no function, so {name}(…) is a product)"
    if missing:
        example = " ".join(f"{name}=1" for name in list(missing)[:3])
        error = MissingInputs(
            f"no value for {_listed([*missing])}{hint}; add it, as in {example}",
            next(iter(missing)),
        )
        uses_names = (any(_may_be_input(x, names) for x in stage.tokens) for stage in stages)
        error.all_missing = not any_given and all(uses_names)
        raise error


def _may_be_input(token: Token, names: Container[str]) -> bool:
    return token.kind == "name" and (key(token.text) in names or not _is_known(token.text, names))


def _output(
    stages: list[Stage], needs: dict[str, list[str]], names: dict[str, str]
) -> tuple[str, list[str]]:
    """The one stage that nothing else uses, and the order in which to work the stages out."""
    unnamed = [repr(written(stage.tokens)[:40]) for stage in stages if not stage.name]
    if len(unnamed) > 1:
        raise FormulaError(
            f"{_listed(unnamed)} are separate formulas; name stages and inputs, "
            "as in q = x+y; f = q*z; x = 1",
            [stage for stage in stages if not stage.name][1].tokens[0],
        )
    order = _in_order(needs, names)
    used = {name for found in needs.values() for name in found}
    ends = [name for name in needs if name not in used and (needs[name] or not name)]
    if not ends or not needs[output := "" if unnamed else ends[-1]]:
        for stage in stages:
            Parser(stage.tokens, dict.fromkeys(names, 1.0)).read()  # a slip may be the cause
        raise FormulaError("there is no formula with an input; try (x+y)*z with x=-2 y=5 z=-4")
    unused = [names[name] for name in names if name not in used and name != output]
    if unused:
        raise FormulaError(
            f"the formula does not use {_listed(unused)}; use it or leave it out", unused[0]
        )
    return output, order


def _in_order(needs: dict[str, list[str]], names: dict[str, str]) -> list[str]:
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        name = names[error.args[1][0]]
        raise FormulaError(
            f"{name} is defined by itself; give the new value a new name", name
        ) from None


def _listed(words: list[str]) -> str:
    return ", ".join(words[:6]) + (f" and {len(words) - 6} more" if len(words) > 6 else "")
