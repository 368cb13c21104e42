"""Read one expression by recursive descent, applying each gate as it is met."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any, NoReturn

from ...autograd import gates, leaky_relu
from ..lessons.spelling import key
from ..traces.operations import RECORDS, Operation
from .tokens import FormulaError, Token

MAX_DEPTH = 50
CONSTANTS = {"e": math.e, "π": math.pi, "inf": math.inf, "nan": math.nan}
BRACKETS = {"(": ")", "[": "]", "{": "}"}

Function = tuple[Callable[..., Any], int, float]  # with its fewest and most arguments


def _function(record: Operation) -> Function:
    if record.routes and record.commutes:  # max(a, b, c)
        return lambda *numbers: reduce(record.rule, numbers), 2, math.inf
    return record.rule, len(record.rule.derivatives), len(record.rule.derivatives)


_CALLED = [record for record in RECORDS.values() if record.spellings]
FUNCTIONS = {record.spellings[0]: _function(record) for record in _CALLED}
FUNCTIONS |= {"leaky_relu": (leaky_relu, 1, 2), "frac": (gates.div, 2, 2)}
_ALIASES = {key(alias): record.spellings[0] for record in _CALLED for alias in record.spellings}
_SUMS = {"+": gates.add, "-": gates.sub}
_PRODUCTS = {"*": gates.mul, "/": gates.div}
_COMPARISONS = {
    "<": gates.less, "<=": gates.less_equal, ">": gates.greater, ">=": gates.greater_equal,
    "==": gates.equal, "!=": gates.not_equal,
}  # fmt: skip
_UNCLEAR = "it is unclear where the function's argument ends; put it in brackets"


@lru_cache(maxsize=1024)
def function_named(name: str) -> str | None:
    name = key(name.lower() if name.isascii() else name)
    name = _ALIASES.get(name, name)
    return name if name in FUNCTIONS else None


class Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(self, tokens: list[Token], known: Mapping[str, Any]) -> None:
        self.tokens, self.known = [*tokens, Token("end", "")], known
        self.position = self.depth = 0
        self.in_bars = False

    def read(self) -> Any:
        result = self.comparison()
        if self.next.kind != "end":
            self.unexpected()
        return result

    def comparison(self) -> Any:
        left = self.sum()
        if self.next.text in _COMPARISONS:
            return _COMPARISONS[self.take().text](left, self.sum())
        return left

    def sum(self) -> Any:
        total = self.product()
        while self.next.text in _SUMS:
            total = _SUMS[self.take().text](total, self.product())
        return total

    def product(self) -> Any:
        result = self.signed(self.side_by_side)
        while self.next.text in _PRODUCTS:
            sign = self.take().text
            operand = self.signed(self.side_by_side if sign == "*" else self.power)
            result = _PRODUCTS[sign](result, operand)
            if self.factor_follows():
                fraction = self.tokens[max(0, self.position - 3) : self.position : 2]
                if not self.next.spaced or any(token.kind != "number" for token in fraction):
                    self.fail("a/bc can mean a/(b*c) or (a/b)*c; add brackets")
                result = gates.mul(result, self.side_by_side())  # as in 1/2 (y − t)²
        return result

    def signed(self, operand: Callable[[], Any]) -> Any:
        signs = []
        while self.next.text in _SUMS:
            signs.append(self.take().text)
        result = operand()
        for _ in range(signs.count("-")):
            result = gates.neg(result)
        return result

    def side_by_side(self, argument: bool = False) -> Any:
        """A product with no sign, as in 2x. The `argument` of sin ends at the next function."""
        result = self.power()
        while self.factor_follows() and not (argument and self.function_follows()):
            spaced = self.next.spaced and type(result) is not float  # sin 2 x has but one reading
            if argument and (spaced or self.next.text in BRACKETS):
                self.fail(_UNCLEAR)
            result = gates.mul(result, self.power())
        return result

    def power(self) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"the formula nests more than {MAX_DEPTH} deep; name its parts, as in q = …;")
        result = self.atom()
        while self.accept("."):  # a method, as in (w*x).tanh()
            dot, method = self.tokens[self.position - 1], self.take()
            if not function_named(method.text) or self.next.text != "(":
                self.fail("a dot has no meaning here; to multiply, write *", dot)
            result = self.call(method, [result, *self.arguments()])
        if self.accept("^"):
            constant = type(result) is float
            exponent = self.signed(self.power)
            closed = self.tokens[self.position - 1].text in BRACKETS.values()
            plain = type(exponent) is float and not constant  # x^2y is x²·y to everyone
            if self.factor_follows() and not (closed or plain or self.next.spaced):
                self.fail("it is unclear where the exponent ends; put it in brackets")
            natural = result is CONSTANTS["e"]
            result = gates.exp(exponent) if natural else gates.power(result, exponent)
        self.depth -= 1
        return result

    def atom(self) -> Any:
        if self.function_follows():
            return self.function()
        token = self.next
        if token.text in BRACKETS or token.text == "|":
            inside = self.enclosed(self.comparison)
            return gates.absolute(inside) if token.text == "|" else inside
        if token.kind == "number":
            return float(self.take().text)
        if token.kind != "name":
            self.unexpected()
        name = key(self.take().text)
        return self.known[name] if name in self.known else CONSTANTS[name]

    def function(self) -> Any:
        called = self.take()
        name, exponent = called.text, None
        if self.accept("^"):  # sin²(x)
            exponent = self.signed(self.atom) if not self.function_follows() else None
            if type(exponent) is not float or exponent <= 0:
                self.fail(f"this power of {name} is ambiguous; write {name}(x)^n or 1/{name}(x)")
        if self.next.text == "[" and function_named(name) == "sqrt":
            self.fail("write an n-th root as x^(1/n)")
        if self.next.text in BRACKETS:
            arguments = self.arguments()
            if name == "frac" and self.next.text == "{":
                arguments += self.arguments()
        elif function_named(name) == "sqrt":
            arguments = [self.signed(self.power)]
            apart = self.function_follows() or (self.next.spaced and name == "√")
            runs_on = name != "√" and self.next.text in _PRODUCTS and self.may_continue(*arguments)
            if runs_on or (self.factor_follows() and not apart):
                self.fail("it is unclear where √ ends; put its argument in brackets")
        else:
            arguments = [self.signed(lambda: self.side_by_side(argument=True))]
            if self.next.text in _PRODUCTS and self.may_continue(arguments[0]):
                self.fail(_UNCLEAR)
        result = self.call(called, arguments)
        return result if exponent is None else gates.power(result, exponent)

    def may_continue(self, argument: Any) -> bool:
        """Whether the * or / that comes next may belong to an argument, as in sin 2*x."""
        sign, after = self.next, self.tokens[self.position + 1]
        return not function_named(after.text) and (type(argument) is float or not sign.spaced)

    def arguments(self) -> list[Any]:
        def listed() -> list[Any]:
            found = [] if self.next.text == ")" else [self.comparison()]
            while self.accept(","):
                found.append(self.comparison())
            return found

        return self.enclosed(listed)

    def call(self, called: Token, arguments: list[Any]) -> Any:
        name = called.text
        function, fewest, most = FUNCTIONS[str(function_named(name))]
        if not fewest <= len(arguments) <= most:
            wanted = fewest if fewest == most else f"{fewest} or {'more' if most > 3 else most}"
            plural = "s" if most > 1 else ""
            self.fail(f"{name} takes {wanted} argument{plural} but has {len(arguments)}", called)
        return function(*arguments)

    def enclosed(self, inside: Callable[[], Any]) -> Any:
        opening, outer = self.take(), self.in_bars
        self.in_bars = opening.text == "|"
        result = inside()
        self.in_bars = outer
        if self.next.kind == "end":
            self.fail(f"a {opening.text!r} is never closed", opening)
        if not self.accept(BRACKETS.get(opening.text, "|")):
            self.unexpected()
        return result

    # Looking at the tokens

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        token = self.next
        self.position += token.kind != "end"
        return token

    def accept(self, text: str) -> bool:
        return self.next.text == text and bool(self.take())

    def function_follows(self) -> bool:
        """An input may be called σ or max; then only a bracket after it makes it the function."""
        name = self.next.text
        if not function_named(name):
            return False
        return key(name) not in self.known or self.tokens[self.position + 1].text == "("

    def factor_follows(self) -> bool:
        if self.next.text == "|":
            return not self.in_bars
        return self.next.kind == "name" or self.next.text in (*BRACKETS, "√")

    def unexpected(self) -> NoReturn:
        token = self.next
        if token.kind == "end":
            self.fail("a number or a name is missing at the end")
        if token.kind == "number":
            self.fail(f"an operator is missing before {token.text}")
        if token.text == "," and self.tokens[self.position + 1].kind == "number":
            self.fail("a comma cannot stand in a number; write 1.5 with a point, and 1000 plain")
        self.fail(f"{token.text!r} is not expected here")

    def fail(self, cause: str, culprit: Token | None = None) -> NoReturn:
        near = self.tokens[max(0, self.position - 8) : self.position + 4]
        last = self.tokens[min(self.position, len(self.tokens) - 2)]  # the end has no place
        raise FormulaError(f"in {written(near)!r}: {cause}", culprit or last)


def written(tokens: list[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def unknown_function(name: str) -> FormulaError:
    names = [name for name in FUNCTIONS if name != "frac"]
    close = difflib.get_close_matches(name.lower(), names, 1, cutoff=0.8)
    hint = f"did you mean {close[0]}?" if close and not hasattr(math, name) else ""
    return FormulaError(
        f"unknown function {name}; {hint or 'the functions are ' + ' '.join(names)}", name
    )
