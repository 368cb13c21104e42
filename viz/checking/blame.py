"""The line of a student's source at which a slip most likely is."""

from __future__ import annotations

import ast
import inspect
import linecache
import traceback
from collections.abc import Iterator
from pathlib import PurePath
from types import FunctionType
from typing import Any, NamedTuple

from ..readers.homemade.fields import OWN_GRADIENT
from ..readers.homemade.identify import gates_called
from .examination import Slip
from .subject import Subject


class SourceLine(NamedTuple):
    file: str
    number: int
    text: str

    def __str__(self) -> str:
        place = "" if "ipykernel" in self.file or self.file[:1] == "<" else PurePath(self.file).name
        return f"{place}{', ' if place else ''}line {self.number}: {self.text}"


def _functions(kind: type) -> dict[str, FunctionType]:
    members = (item for base in kind.__mro__[::-1] for item in vars(base).items())
    found = {name: inspect.unwrap(x) for name, x in members if isinstance(x, FunctionType)}
    return {name: x for name, x in found.items() if isinstance(x, FunctionType)}


def raised_in(subject: Subject, error: BaseException) -> tuple[str | None, SourceLine | None]:
    """The operation whose code raised, if one's did, and the student's line."""
    files = {function.__code__.co_filename for function in _functions(subject.kind).values()}
    op = line = None
    for frame, number in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename in files:
            line = _line(frame.f_code.co_filename, number) or line
            named = (x for part in frame.f_code.co_qualname.split(".") for x in gates_called(part))
            op = next((x for x in named if x in subject.methods), op)
    return op, line


def blame(subject: Subject, slip: Slip) -> SourceLine | None:
    """None where the source cannot be read, or does not point to one line."""
    functions = _functions(subject.kind)
    if slip.operation:
        name = subject.methods[slip.operation]
        name = subject.reflection(slip.operation) if slip.case == "reflected" else name
    else:
        early = slip.case in ("not zero", "unlisted")
        name = "__init__" if early else subject.backward_method or ""
    function = functions.get(name)
    if function and slip.operation and slip.case != "reflected":
        function = _delegate(function, slip.operation, slip.kind == "forward") or function
    if function is None or (tree := _tree(function)) is None:
        return None
    if slip.kind == "error":  # no line of theirs raised, so the method gave the wrong thing
        return _line(function.__code__.co_filename, tree.lineno)
    writes = list(_gradient_writes(tree))
    if slip.kind == "forward" or slip.case == "unlisted":
        writes = []
    elif slip.operation and not writes and (branch := _branch_for(functions, slip.operation)):
        function, tree = branch
        writes = list(_gradient_writes(tree))
    if slip.kind == "fork":
        writes = [x for x in writes if isinstance(x, ast.Assign) and not _sets_a_constant(x)]
    elif slip.kind == "seed":
        writes = [x for x in writes if isinstance(x.value, (ast.Constant, ast.UnaryOp))]
    else:
        writes = [x for x in writes if not _sets_a_constant(x) or slip.operation]
    chosen: Any = tree
    if writes and slip.kind not in ("order", "cut"):
        chosen = writes[min(slip.operand, len(writes) - 1)]
    elif (
        slip.operation
        and slip.case not in ("nothing sent", "misplaced")
        and isinstance(tree, ast.FunctionDef)
    ):
        chosen = _making(tree, slip.kind == "forward") or tree
    return _line(function.__code__.co_filename, chosen.lineno)


def _delegate(method: FunctionType, op: str, forward: bool) -> FunctionType | None:
    """The function or class, named after `op`, to which its method leaves the work."""
    for name in method.__code__.co_names:
        held = method.__globals__.get(name) if op in gates_called(name) else None
        if isinstance(held, type):
            held = getattr(held, "forward" if forward else "backward", None)
        if isinstance(held, FunctionType):
            return held
    return None


def _line(file: str, number: int) -> SourceLine | None:
    text = linecache.getline(file, number).strip()
    return SourceLine(file, number, text) if text else None


def _tree(function: FunctionType) -> Any:
    """The function's definition, with the line numbers of its file."""
    try:
        lines, first = inspect.getsourcelines(function)
        indented = lines[0][0].isspace()  # under an `if`, any depth of indentation parses
        module = ast.parse(("if 1:\n" if indented else "") + "".join(lines))
    except (OSError, SyntaxError):
        return None
    ast.increment_lineno(module, first - 1 - indented)
    return next((x for x in ast.walk(module) if isinstance(x, ast.FunctionDef)), None)


def _gradient_writes(tree: ast.AST) -> Iterator[ast.Assign | ast.AugAssign]:
    found = [x for x in ast.walk(tree) if isinstance(x, (ast.Assign, ast.AugAssign))]
    for write in sorted(found, key=lambda x: x.lineno):
        target = write.targets[0] if isinstance(write, ast.Assign) else write.target
        if isinstance(target, ast.Attribute) and OWN_GRADIENT.fullmatch(target.attr):
            yield write


def _sets_a_constant(write: ast.Assign | ast.AugAssign) -> bool:
    return isinstance(write, ast.Assign) and isinstance(write.value, ast.Constant)


def _branch_for(functions: dict[str, FunctionType], op: str) -> tuple[FunctionType, Any] | None:
    """In an engine that keeps all of its rules together, the `if` or `case` for one of them."""
    for function in functions.values():
        for branch in ast.walk(_tree(function) or ast.Pass()):
            if isinstance(branch, (ast.If, ast.match_case)):
                test = branch.test if isinstance(branch, ast.If) else branch.pattern
                words = (x.value for x in ast.walk(test) if isinstance(x, ast.Constant))
                if any(isinstance(word, str) and gates_called(word)[:1] == (op,) for word in words):
                    return function, ast.If(test, branch.body, [], lineno=test.lineno)  # pyright: ignore
    return None


def _making(method: ast.FunctionDef, by_its_value: bool) -> ast.stmt | None:
    """The statement that makes the new node, or the one that works out its number."""
    plain = [x for x in method.body if isinstance(x, (ast.Assign, ast.Return)) and x.value]
    plain = [x for x in plain if "isinstance" not in ast.unparse(x)]
    makers = [x for x in plain if isinstance(x.value, ast.Call) and len(x.value.args) > 1]
    maker = makers[-1] if makers else plain[-1] if plain else None
    if maker and by_its_value and isinstance(maker.value, ast.Call) and maker.value.args:
        number = ast.unparse(maker.value.args[0])
        assigned = (x for x in plain if isinstance(x, ast.Assign))
        return next((x for x in assigned if ast.unparse(x.targets[0]) == number), maker)
    return maker
